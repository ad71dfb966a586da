//! The programs of `bench/kernels` with NEON code, cross-compiled and run under an emulator.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Result;
use crate::kernels::{Kernel, Route, arguments, kernels};
use crate::process::{command, on_all_cores, output};

/// Every AArch64 processor can fuse multiply-adds. A static program needs no libraries at run time.
const COMPILER: &str = "aarch64-linux-gnu-gcc -O2 -ffp-contract=off -static";
const EMULATOR: &str = "timeout 600 qemu-aarch64";
/// The emulator needs a few seconds for so many.
const MAX_FLOPS: u64 = 300_000_000;
/// What `POLYLOOM_TRACE` makes generated code say.
const RAN: &str = "the fast code ran";

/// The cost model leaves most of the small sizes that are compared to the source, and this leaves none.
const EVERYWHERE: &str = "--target neon --recipe blocked";
const AS_CHOSEN: &str = "--target neon";

fn is_in(kernel: &Kernel, groups: &[&str]) -> bool {
    kernel.name.split_once('/').is_some_and(|(group, _)| groups.contains(&group))
}

fn affordable_sizes(kernel: &Kernel) -> Result<Vec<&str>> {
    let mut sizes = Vec::new();
    for size in kernel.header("check") {
        let flops =
            kernel.header("flops").first().map(|formula| kernel.evaluate(formula, size)).transpose()?;
        sizes.extend(flops.is_none_or(|flops| flops <= MAX_FLOPS).then_some(size));
    }
    Ok(sizes)
}

/// Fails unless the program prints the same before and after. Returns in how many runs generated code ran.
fn check(kernel: &Kernel, polyloom: &Path, sizes: &[&str]) -> Result<usize> {
    let folder = tempfile::tempdir()?;
    let [before, after] = ["before", "after"].map(|name| folder.path().join(name));
    let run = |program: &Path, size: &str| {
        let run = output(command(EMULATOR).arg(program).args(arguments(size)).env("POLYLOOM_TRACE", "1"));
        run.map_err(|error| format!("{}: {error}", kernel.name))
    };
    kernel.build(polyloom, Route::Direct, COMPILER, &before)?;
    let expected = sizes.iter().map(|size| run(&before, size)).collect::<std::result::Result<Vec<_>, _>>()?;
    let compare = |options| -> Result<usize> {
        kernel.build(polyloom, Route::Opt(options), COMPILER, &after)?;
        let mut ran = 0;
        for (size, expected) in sizes.iter().zip(&expected) {
            let found = run(&after, size)?;
            kernel.expect_same(size, expected, &found).map_err(|error| format!("with {options}, {error}"))?;
            ran += usize::from(found.stderr.contains(RAN));
        }
        Ok(ran)
    };
    let ran = compare(EVERYWHERE)?;
    // Some traps are there to make generated code decline.
    let has_code = String::from_utf8_lossy(&std::fs::read(after.with_extension("c"))?).contains(RAN);
    if ran == 0 && (is_in(kernel, &["loops", "matmul"]) || has_code && !is_in(kernel, &["traps"])) {
        return Err(format!("{}: no generated code ran", kernel.name).into());
    }
    // These two groups are about the reader, for which the choice of a recipe changes nothing.
    Ok(ran + if is_in(kernel, &["idioms", "traps"]) { 0 } else { compare(AS_CHOSEN)? })
}

pub fn check_all(polyloom: &Path) -> Result {
    let (programs, runs) = (AtomicUsize::new(0), AtomicUsize::new(0));
    on_all_cores(&kernels(&[])?, |kernel| {
        match &affordable_sizes(kernel)?[..] {
            [] => println!("aarch64: {} is too large to emulate", kernel.name),
            sizes => {
                runs.fetch_add(check(kernel, polyloom, sizes)?, Ordering::Relaxed);
                programs.fetch_add(1, Ordering::Relaxed);
            }
        }
        Ok(())
    })?;
    let [programs, runs] = [programs, runs].map(AtomicUsize::into_inner);
    println!("aarch64: {programs} programs print the same, with generated code in {runs} runs");
    Ok(())
}
