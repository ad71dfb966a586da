//! The passes over the IR, in the order in which they run.

mod alias;
mod contract;
mod dead;
mod flatten;
mod forward;
mod promote;

use crate::ir::Function;
use crate::{Options, Result};

pub fn run(function: &mut Function, options: &Options) -> Result<()> {
    forward::run(function)?;
    dead::run(function);
    promote::run(function)?;
    if options.contract {
        contract::run(function);
    }
    flatten::run(function);
    dead::run(function);
    Ok(())
}
