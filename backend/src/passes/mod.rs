//! The passes over the IR, in the order in which they run.

mod alias;
mod collapse;
mod contract;
pub mod dead;
mod fields;
mod flatten;
mod forward;
mod masks;
mod prefetch;
mod promote;
mod realign;
mod rows;
mod slp;
#[cfg(test)]
mod tests;
mod transpose;
pub mod unroll;
mod window;

use crate::ir::Function;
use crate::{Error, Options, Result};

/// Changes the function, and adds what is worth telling the user.
type Pass = fn(&mut Function, &Options, &mut Vec<String>) -> Result<()>;

/// The passes that `options` ask for, with their names.
fn passes(options: &Options) -> impl Iterator<Item = (&'static str, Pass)> {
    macro_rules! infallible {
        ($pass:ident) => {
            |function, _, _| {
                $pass::run(function);
                Ok(())
            }
        };
    }
    let slp: Pass = |function, options, remarks| {
        let vector_bytes = options.target.vector_bits / 8;
        let settings = slp::Settings { vector_bytes, reassociate: options.reassociate, store_roots: true };
        remarks.extend(slp::run(function, settings)?);
        Ok(())
    };
    let all: [(&str, bool, Pass); 14] = [
        ("forwarding", true, |function, _, _| forward::run(function)),
        ("cleanup", true, infallible!(dead)),
        ("masks", true, |function, _, _| masks::run(function)),
        ("fields", options.vectorize, infallible!(fields)),
        ("slp", options.vectorize, slp),
        ("realignment", options.vectorize, infallible!(realign)),
        ("windows", true, infallible!(window)),
        ("promotion", true, |function, _, _| promote::run(function)),
        ("transposition", true, |function, _, _| transpose::run(function)),
        ("contraction", options.contract, infallible!(contract)),
        ("rows", true, infallible!(rows)),
        ("collapsing", true, infallible!(collapse)),
        ("flattening", true, infallible!(flatten)),
        ("cleanup", true, infallible!(dead)),
    ];
    all.into_iter().filter_map(|(name, is_wanted, pass)| is_wanted.then_some((name, pass)))
}

/// Returns what is worth telling the user. A debug build verifies after each pass, so that a fault is
/// found where it is made.
pub fn run(function: &mut Function, options: &Options) -> Result<Vec<String>> {
    let (mut remarks, mut previous) = (Vec::new(), "lowering");
    for (name, pass) in passes(options) {
        if cfg!(any(test, debug_assertions)) {
            verify(function, previous)?;
        }
        pass(function, options, &mut remarks)?;
        previous = name;
    }
    verify(function, "the last pass")?;
    Ok(remarks)
}

fn verify(function: &Function, after: &str) -> Result<()> {
    function.verify().map_err(|fault| Error::unsupported(format!("internal error after {after}: {fault}")))
}
