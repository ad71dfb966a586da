//! Whether a value of a variable can cross the edge of a region.
//!
//! The analysis is structural. A read is *covered* if it lies in a range of tokens that can only be
//! entered through an assignment to the variable. Every other read counts.

use std::ops::Range;

use super::syntax::{Access, Function, Symbol};

/// Whether `reads` holds a read that no assignment covers for which `usable` holds.
fn has_uncovered_read(
    function: &Function,
    symbol: &Symbol,
    reads: &Range<usize>,
    usable: impl Fn(&Range<usize>) -> bool,
) -> bool {
    let is_jumped_into = |range: &Range<usize>| {
        let first = function.jumps.partition_point(|jump| jump.to < range.start);
        let mut inside = function.jumps[first..].iter().take_while(|jump| jump.to < range.end);
        inside.any(|jump| !range.contains(&jump.from))
    };
    let mut ranges = symbol.assigned_in.iter().peekable();
    let mut covered_until = 0;
    symbol.uses_in(reads).iter().any(|&(token, access)| {
        while let Some(range) = ranges.next_if(|range| range.start <= token) {
            if usable(range) && !is_jumped_into(range) {
                covered_until = covered_until.max(range.end);
            }
        }
        access != Access::Write && token >= covered_until
    })
}

/// Whether the region may read the value that the variable had before it.
pub fn is_live_in(function: &Function, symbol: &Symbol, region: &Range<usize>) -> bool {
    has_uncovered_read(function, symbol, region, |range| range.start > region.start)
}

/// Whether a value that the region stores may be read after it.
pub fn is_live_out(function: &Function, symbol: &Symbol, region: &Range<usize>) -> bool {
    let around = function.loops.iter().filter(|l| l.start < region.start && region.end <= l.end);
    let jumps_back = function.jumps.iter().any(|jump| jump.to <= jump.from);
    let repeats_from = if jumps_back { Some(0) } else { around.map(|l| l.start).min() };
    let apart = |range: &Range<usize>| range.end <= region.start || range.start > region.end;
    let is_read_in = |tokens| has_uncovered_read(function, symbol, &tokens, apart);
    !symbol.is_private()
        || symbol.observed
        || is_read_in(region.end..usize::MAX)
        || repeats_from
            .is_some_and(|start| is_read_in(start..region.start) || is_live_in(function, symbol, region))
}
