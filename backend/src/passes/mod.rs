//! The passes over the IR, in the order in which they run.

mod alias;
mod collapse;
mod contract;
pub mod dead;
mod fields;
mod flatten;
mod forward;
mod promote;
mod realign;
mod slp;
pub mod unroll;

use crate::ir::Function;
use crate::{Error, Options, Result};

/// Returns what is worth telling the user.
pub fn run(function: &mut Function, options: &Options) -> Result<Vec<String>> {
    let mut remarks = Vec::new();
    step(function, "lowering", |_| Ok(()))?;
    step(function, "forwarding", forward::run)?;
    step(function, "dead code removal", infallible(dead::run))?;
    if options.vectorize {
        let vector_bytes = options.target.vector_bits / 8;
        let settings = slp::Settings { vector_bytes, reassociate: options.reassociate, store_roots: true };
        step(function, "joining fields", infallible(fields::run))?;
        remarks = step(function, "SLP", |function| slp::run(function, settings))?;
        step(function, "realignment", infallible(realign::run))?;
    }
    step(function, "promotion", promote::run)?;
    if options.contract {
        step(function, "contraction", infallible(contract::run))?;
    }
    step(function, "collapsing", infallible(collapse::run))?;

    step(function, "flattening", infallible(flatten::run))?;
    dead::run(function);
    verify(function, "the last pass")?;
    Ok(remarks)
}

/// Runs a pass. A debug build then verifies, so that a fault is found where it is made.
fn step<T>(function: &mut Function, name: &str, pass: impl FnOnce(&mut Function) -> Result<T>) -> Result<T> {
    let result = pass(function)?;
    if cfg!(any(test, debug_assertions)) {
        verify(function, name)?;
    }
    Ok(result)
}

fn infallible(pass: fn(&mut Function)) -> impl FnOnce(&mut Function) -> Result<()> {
    move |function| {
        pass(function);
        Ok(())
    }
}

fn verify(function: &Function, after: &str) -> Result<()> {
    function.verify().map_err(|fault| Error::unsupported(format!("internal error after {after}: {fault}")))
}
