//! Block sizes from the target, after Low, Igual, Smith and Quintana-Ortí (TOMS 2016).

use polyloom_scop::Expr;

use super::detect::{Product, Side, is_multiply_add};
use crate::MicroKernel;
use crate::plan::Planner;
use crate::plan::{cache_bytes, widths};
use crate::recipe::Packing;

/// More than this of L3 is not ours alone.
const MAX_PANEL_BYTES: i64 = 2 << 20;
/// A shallower block loads and stores its accumulators too often, even if it suits L1.
const MIN_DEPTH: i64 = 256;
const MAX_DEPTH: i64 = 512;

/// Sizes in elements. Arrays of two are indexed by [`Side`].
#[derive(Clone, Copy, Debug)]
pub struct Blocking {
    pub lanes: i64,
    pub register: [i64; 2],
    pub cache: [i64; 2],
    pub depth: i64,
}

impl Planner<'_> {
    /// `depth` is the block of the reduction, if an outer loop has fixed it.
    pub(super) fn blocking(&self, product: &Product, depth: Option<i64>) -> Blocking {
        let target = &self.options.target;
        let value = self.source[product.statement].body.as_ref().map(|body| &body.value);
        let element = self.footprints[product.statement][product.target].bytes;
        let lanes = (i64::from(self.recipe.vector_bits / 8)
            / value.map_or(element, |value| widths(value).1.into()))
        .max(1);
        let counts = [Side::Rows, Side::Columns].map(|side| product.operands_of(side).count().max(1) as i64);
        let register = self.register_block(lanes, counts, value);

        // A panel of the rows stays in L1 while panels of the columns pass through.
        let bytes = [Side::Rows, Side::Columns].map(|side| {
            product.operands_of(side).map(|e| i64::from(e.ty().bytes())).sum::<i64>().max(element)
        });
        let ways = target.caches.first().map_or(8, |cache| i64::from(cache.ways).max(2));
        let fitting =
            cache_bytes(target, 0) * (ways - 1) / ways / (register[0] * bytes[0] + register[1] * bytes[1]);
        let asked = |position: usize| {
            self.options
                .tile_sizes
                .get(position)
                .or(self.options.tile_sizes.last())
                .map(|size| i64::from(*size).max(1))
        };
        // Accumulators cost more to load and store in a contraction, most of whose blocks are partial,
        // and where each is a whole line. These sum twice as deep, and keep as many rows, since each
        // block of them packs anew.
        let stretch = if product.reduction.len() > 1 || self.recipe.vector_bits >= 512 { 2 } else { 1 };
        let depth = depth.or(asked(2)).unwrap_or((fitting / 16 * 16).clamp(stretch * MIN_DEPTH, MAX_DEPTH));
        let shares = [
            (cache_bytes(target, 2) / 2).min(stretch * MAX_PANEL_BYTES),
            cache_bytes(target, 1) / if self.options.parallel { 4 } else { 2 },
        ];
        let cache = [0, 1].map(|side| {
            let size =
                asked(side).unwrap_or((shares[side] / (depth.max(MIN_DEPTH / 2) * bytes[side])).min(4096));
            (size / register[side]).max(1) * register[side]
        });
        Blocking { lanes, register, cache, depth }
    }

    fn register_block(&self, lanes: i64, operands: [i64; 2], value: Option<&Expr>) -> [i64; 2] {
        let target = &self.options.target;
        match self.options.micro_kernel {
            MicroKernel::Size { rows, columns } => [rows, columns].map(|side| side.clamp(1, 256).into()),
            MicroKernel::Latency => {
                let in_flight =
                    (lanes * i64::from(target.fma_latency) * i64::from(target.fma_per_cycle)).clamp(1, 1024);
                let side = (in_flight - 1).isqrt() + 1;
                let columns = (side + lanes - 1) / lanes * lanes;
                [(in_flight + columns - 1) / columns, columns]
            }
            MicroKernel::Full => {
                let is_fused =
                    value.is_none_or(|value| is_multiply_add(value, (operands[0] + operands[1]) as usize));
                let spare = if is_fused { 1 } else { 2 };
                let fits = |&(rows, vectors): &(i64, i64)| {
                    (rows + operands[1]) * vectors + operands[0] + spare <= target.vector_registers.into()
                };
                // A small product is mostly edges, unless the block is small and a power of two.
                let (tallest, widest) = if self.recipe.packing == Packing::Neither { (4, 2) } else { (8, 4) };
                let heights = [1, 2, 4, 6, 8].into_iter().filter(|rows| *rows <= tallest);
                let blocks = heights.flat_map(|rows| (1..=widest).map(move |vectors| (rows, vectors)));
                // The most updates for each load.
                let reuse = |&(rows, vectors): &(i64, i64)| {
                    1000 * rows * vectors / (rows * operands[0] + vectors * operands[1])
                };
                let (rows, vectors) = blocks.filter(fits).max_by_key(reuse).unwrap_or((1, 1));
                [rows, vectors * lanes]
            }
        }
    }
}
