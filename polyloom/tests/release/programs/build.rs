// Generates a matrix product in Rust. No C compiler takes part.

use std::error::Error;
use std::path::Path;

use polyloom::{Builder, Options, Plan, Scop, Target, Type};

/// `C = beta * C + alpha * A * B`
fn gemm() -> Result<Scop, polyloom::scop::Error> {
    let b = Builder::new();
    let [m, n, p] = ["m", "n", "p"].map(|name| b.parameter(name));
    let [alpha, beta] = ["alpha", "beta"].map(|name| b.scalar(name, Type::F64));
    let left = b.array("A", Type::F64, [m, p]);
    let right = b.array("B", Type::F64, [p, n]);
    let result = b.array("C", Type::F64, [m, n]);
    b.for_range("i", 0, m, |i| {
        b.for_range("j", 0, n, |j| {
            let sum = result.at([i, j]);
            b.assign(sum, beta * sum);
            b.for_range("k", 0, p, |k| b.assign(sum, sum + alpha * left.at([i, k]) * right.at([k, j])));
        });
    });
    b.finish()
}

fn main() -> Result<(), Box<dyn Error>> {
    let scop = gemm()?;
    let fast = polyloom::optimize("fast", &scop, &Options::new(Target::native()))?;

    // The same loops as they are written, for a processor that lacks a feature of this one.
    let mut anywhere = Target::native();
    anywhere.features.clear();
    let plain = Plan::new(&scop, &Options::new(anywhere))?.lower("plain")?;

    std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("gemm.rs"), fast.to_rust() + &plain.to_rust())?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
