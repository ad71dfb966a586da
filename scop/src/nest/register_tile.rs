//! The loops that a [`RegisterTile`](crate::LoopMark::RegisterTile) mark has become.
//!
//! The checker has proved that a partial tile may be computed as a whole one. That takes loops of a
//! certain form: the steps do not change the tile's shape, a missing row can load what the nearest real
//! row loads, and a missing column loads padding. The steps that cross a triangle's edge have another
//! form, and run as they are.

use polyloom_astgen::{Counter, Expr as Index};

use super::index::{as_literal, is_invariant, slope};
use super::{Instance, Loop, Nest};
use crate::Storage;

/// A register tile that may be partial.
pub struct RegisterTile<'a, 'b> {
    /// The plain loops, outermost first.
    pub outer: Vec<&'b Loop<'a>>,
    /// The body of the innermost of them.
    pub block: &'b Nest<'a>,
    pub rows: &'b Loop<'a>,
    pub columns: &'b Loop<'a>,
    pub instance: &'b Instance<'a>,
    pub whole: Shape,
    pub lanes: u32,
    /// Whether every load that moves with the columns may run past the last one.
    pub is_padded: bool,
}

/// Rows and columns of accumulators.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub rows: u32,
    pub columns: u32,
}

impl RegisterTile<'_, '_> {
    /// The part of a partial tile that runs at once: as many sums as two vectors in every row of a
    /// whole tile. They keep the multipliers busy, and code for each wider shape would double the
    /// time that a compiler needs.
    pub fn strip(&self, shape: Shape) -> Shape {
        let columns = 2 * self.lanes * (self.whole.rows / shape.rows);
        let is_divided = shape.columns.is_multiple_of(columns) && !self.is_often_partial();
        if is_divided { Shape { columns, ..shape } } else { shape }
    }

    /// A sum over several loops is a contraction, whose dimensions are short.
    pub fn is_often_partial(&self) -> bool {
        self.outer.len() > 1
    }

    /// The shapes that get code for partial tiles, smallest first.
    pub fn shapes(&self) -> Vec<Shape> {
        let mut shapes = vec![Shape { columns: self.lanes, ..self.whole }, self.whole];
        if self.whole.rows >= 4 {
            shapes.push(Shape { rows: self.whole.rows / 2, ..self.whole });
        }
        if self.is_often_partial() && 2 * self.lanes < self.whole.columns {
            shapes.push(Shape { columns: 2 * self.lanes, ..self.whole });
        }
        shapes.sort_by_key(|shape| shape.rows * shape.columns);
        shapes.dedup();
        shapes
    }
}

impl<'a> Loop<'a> {
    fn is_plain(&self) -> bool {
        self.is_tile_step && self.lanes.is_none() && !self.is_parallel
    }

    /// The register tile whose reduction begins with this loop.
    pub fn as_register_tile(&self) -> Option<RegisterTile<'a, '_>> {
        let mut outer = vec![Some(self).filter(|scan| scan.is_plain())?];
        while let Nest::Loop(inner) = &outer[outer.len() - 1].body
            && inner.is_plain()
        {
            outer.push(inner);
        }
        let block = &outer[outer.len() - 1].body;
        let [rows, columns] = block.loops().collect::<Vec<_>>()[..] else { return None };
        let Nest::Call(instance) = &columns.body else { return None };
        let (whole, lanes) = (Shape { rows: rows.unroll?, columns: columns.unroll? }, columns.lanes?);

        let is_fixed = |index: &Index| outer.iter().all(|scan| is_invariant(index, scan.depth));
        let is_literal = |scan: &Loop| as_literal(&scan.lower).and(as_literal(&scan.upper)).is_some();
        let target = instance.body.target;
        let fits = !(is_literal(rows) && is_literal(columns))
            && rows.body.loops().count() == 1
            && block.instances().count() == 1
            && (rows.step, rows.lanes, whole.columns % lanes) == (1, None, 0)
            && block.nodes().into_iter().flat_map(Nest::controls).all(is_fixed)
            && outer.iter().all(|scan| is_fixed(&scan.lower) && is_fixed(&scan.upper))
            && instance.subscripts[target].iter().flatten().all(is_fixed);
        if !fits {
            return None;
        }

        let mut is_padded = true;
        let accesses = &instance.statement.accesses;
        for operand in (0..accesses.len()).filter(|operand| !instance.same_element(*operand, target)) {
            let subscripts = || instance.subscripts[operand].iter().flatten();
            // What lies between two elements of a row, or of a linear walk, is in the array too.
            let is_broadcast = instance.stays(operand, columns.depth)
                && subscripts().all(|index| slope(index, rows.depth).is_some());
            let is_vector =
                instance.stays(operand, rows.depth) && instance.is_contiguous(operand, columns.depth);
            if accesses[operand].array == accesses[target].array || !(is_broadcast || is_vector) {
                return None;
            }
            let array = instance.array(operand);
            let row = array.constant_extent(array.rank().saturating_sub(1));
            is_padded &= is_broadcast
                || (array.storage == Storage::Padded
                    && row >= Some(whole.columns.into())
                    && subscripts().next_back() == Some(&Index::Counter(Counter(columns.depth))));
        }
        Some(RegisterTile { outer, block, rows, columns, instance, whole, lanes, is_padded })
    }
}
