//! Everything that must hold on main.
//!
//! The steps on the source run in turn, beside the release build. Then those on the built program share the
//! cores: the C programs of `bench/kernels`, here and on AArch64, and each script in `.ci` other than `run`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use crate::process::{command, entries, on_all_cores, output, polyloom, run};
use crate::{Result, aarch64, kernels};

type Step = (&'static str, fn() -> Result);

const ON_SOURCE: &[Step] = &[
    ("format", || {
        let others = ["fuzz", "bench/rust"]
            .map(|folder| format!("cargo fmt --manifest-path {folder}/Cargo.toml --check"));
        run_all(&["cargo fmt --all --check", &others[0], &others[1]])
    }),
    ("python-lints", || {
        run_all(&["ruff check --line-length 120 .", "mypy --strict --ignore-missing-imports bench .ci"])
    }),
    ("pure-rust", no_dependency_builds_c),
    ("clippy", || run_all(&["cargo clippy --workspace --all-targets --all-features -- -D warnings"])),
    ("rustdoc", || {
        let mut doc = command("cargo doc --workspace --exclude build-gemm --no-deps --all-features");
        run(doc.env("RUSTDOCFLAGS", "-D warnings"))
    }),
    ("fuzz-targets", || run_all(&["cargo check --manifest-path fuzz/Cargo.toml"])),
    ("tests", || run_all(&["cargo test --workspace"])),
    ("big-integers", || {
        let mut test =
            command("cargo test --package polyloom-presburger --tests --features early-promotion,serde");
        run(test.env("PROPTEST_CASES", "8"))
    }),
];

/// The steps that build the programs of `bench/kernels` with a given polyloom.
type KernelStep = (&'static str, fn(&Path) -> Result);

const ON_KERNELS: &[KernelStep] = &[("kernels", kernels::check_all), ("aarch64", aarch64::check_all)];

fn run_all(commands: &[&str]) -> Result {
    commands.iter().try_for_each(|words| run(&mut command(words)))
}

fn no_dependency_builds_c() -> Result {
    let tree =
        output(&mut command("cargo tree --workspace --all-features --edges all --prefix none"))?.stdout;
    let mut names = tree.lines().filter_map(|line| line.split(' ').next());
    if let Some(tool) = names.find(|name| ["cc", "cmake", "bindgen", "pkg-config", "vcpkg"].contains(name)) {
        return Err(format!("a dependency builds C, with the crate `{tool}`").into());
    }
    let packages = output(&mut command(
        "cargo metadata --format-version 1 --all-features --filter-platform host-tuple",
    ))?;
    match packages.stdout.split("\"links\":\"").nth(1).and_then(|rest| rest.split('"').next()) {
        Some(library) => Err(format!("a dependency links the library `{library}`").into()),
        None => Ok(()),
    }
}

/// The scripts, each with its name as a step.
fn scripts() -> Result<Vec<(String, PathBuf)>> {
    let named = |path: PathBuf| Some((path.file_stem()?.to_str()?.to_owned(), path));
    let files = entries(".ci")?.into_iter().filter(|path| path.is_file());
    Ok(files.filter_map(named).filter(|(name, _)| name != "run").collect())
}

fn names() -> Result<Vec<String>> {
    let own = ON_SOURCE
        .iter()
        .map(|(name, _)| *name)
        .chain(ON_KERNELS.iter().map(|(name, _)| *name))
        .map(String::from);
    Ok(own.chain(scripts()?.into_iter().map(|(name, _)| name)).collect())
}

pub fn list() -> Result {
    println!("{}", names()?.join("\n"));
    Ok(())
}

pub fn check(only: &[String], skipped: &[String]) -> Result {
    let mut wanted = names()?;
    if let Some(unknown) = only.iter().chain(skipped).find(|name| !wanted.contains(name)) {
        return Err(format!("there is no step `{unknown}`, only {}", wanted.join(", ")).into());
    }
    wanted.retain(|name| (only.is_empty() || only.contains(name)) && !skipped.contains(name));
    let is_wanted = |name: &str| wanted.iter().any(|own| own == name);
    let on_source: Vec<_> = ON_SOURCE.iter().filter(|(name, _)| is_wanted(name)).collect();

    let binary = thread::scope(|scope| {
        let build = (on_source.len() < wanted.len()).then(|| scope.spawn(polyloom));
        for (name, step) in &on_source {
            // The scope ends only with the build, so the failure is shown at once.
            step().inspect_err(|_| eprintln!("the step `{name}` failed"))?;
        }
        build.map(|build| build.join().expect("the build does not panic")).transpose()
    })?;
    let Some(binary) = binary else { return Ok(()) };

    let scripts: Vec<_> = scripts()?.into_iter().filter(|(name, _)| is_wanted(name)).collect();
    on_all_cores(&scripts, |(name, path)| {
        let seconds = output(Command::new(path).env("POLYLOOM", &binary))?.seconds;
        println!("{name}: passed in {seconds:.0} s");
        Ok(())
    })?;
    ON_KERNELS.iter().filter(|(name, _)| is_wanted(name)).try_for_each(|(_, step)| step(&binary))
}
