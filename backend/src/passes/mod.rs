//! The passes over the IR, in the order in which they run.

mod alias;
mod dead;
mod flatten;
mod forward;
mod promote;

use crate::Result;
use crate::ir::Function;

pub fn run(function: &mut Function) -> Result<()> {
    forward::run(function)?;
    dead::run(function);
    promote::run(function)?;
    flatten::run(function);
    dead::run(function);
    Ok(())
}
