//! Makes loads and stores under masks few and cheap.
//!
//! A masked store takes a dozen cycles on some processors, and a load of its elements then waits for it.
//! So [`merge`] leaves one store for each address, and [`branch`] goes around that where it can.

mod branch;
mod merge;

use super::alias::Ranges;
use crate::Result;
use crate::ir::{Block, Function, Inst};

pub fn run(function: &mut Function) -> Result<()> {
    let ranges = Ranges::of(function);
    let mut body = std::mem::take(&mut function.body);
    visit(function, &ranges, &mut body)?;
    branch::lane_by_lane(function, &mut body);
    function.body = body;
    Ok(())
}

fn visit(function: &mut Function, ranges: &Ranges, block: &mut Block) -> Result<()> {
    for inner in block.insts.iter_mut().flat_map(Inst::blocks_mut) {
        visit(function, ranges, inner)?;
    }
    if block.insts.iter().any(|inst| matches!(inst, Inst::Masked(_))) {
        merge::run(function, ranges, block)?;
        branch::around_stores(function, block)?;
        branch::around_loads(function, &mut block.insts, None);
    }
    Ok(())
}
