//! The loop nest of a product.
//!
//! ```text
//! batches
//!   blocks of rows, blocks of the reduction:  pack the rows' operands, for L3
//!     blocks of columns:                      pack the columns' operands, for L2
//!       panels of rows:                       prologue, panels of columns, epilogue
//!         the reduction, in the source's order
//!           the register tile
//! ```
//!
//! Successive register tiles lie along the rows of the result, where the processor prefetches.

use polyloom_presburger::{Aff, BasicSet, Constraint, Dim, Int, Set, Space};
use polyloom_schedule_tree::{LoopType, Node};
use polyloom_scop::{LoopMark, Prefetch};

use super::attach::ProductNest;
use super::blocking::Blocking;
use super::border::window;
use super::detect::Side;
use crate::plan::axis::{Axis, isolated, marked};
use crate::plan::group::{Group, sequence};
use crate::plan::strides::{Footprint, constant};
use crate::plan::{MIN_PREFETCHING_ACCUMULATORS, Planner};
use crate::recipe::Packing;
use crate::rewrite::drop_unused_reads;
use crate::{Remark, Result};

/// The extent that a dimension is taken to have, if it shares its role and is only known at run time.
const ASSUMED_EXTENT: i64 = 32;
/// With fewer, a step has no load port to spare for a prefetch of each line that it reads.
const MIN_STREAMING_ACCUMULATORS: i64 = 16;
/// A tile with fewer is over before the request for a row of a copy is worked out.
const MIN_PREFETCHED_STEPS: i64 = 32;

/// A product with its sizes chosen.
pub struct Layout<'a> {
    pub nest: &'a ProductNest,
    pub blocking: Blocking,
    /// For each dimension, its cache block; none where it is not blocked.
    pub blocks: Vec<Option<i64>>,
    /// For each dimension, the least and the greatest value of its axis.
    pub ranges: Vec<[polyloom_presburger::PwAff; 2]>,
}

impl Layout<'_> {
    fn block_loops(&self, dimensions: &[usize]) -> Result<Vec<Axis>> {
        dimensions.iter().filter_map(|d| self.blocks[*d].map(|size| self.nest.axes[*d].block(size))).collect()
    }

    /// The loops within a cache block, down to the one over register tiles.
    fn panel_loops(&self, side: Side) -> Result<Vec<Axis>> {
        let mut axes: Vec<Axis> =
            self.nest.product.side(side).iter().map(|d| self.nest.axes[*d].clone()).collect();
        let last = axes.len() - 1;
        axes[last] = axes[last].block(self.blocking.register[side as usize])?;
        Ok(axes)
    }

    /// The position within the register tile.
    pub fn lane(&self, side: Side) -> Result<Axis> {
        self.nest.axes[self.nest.product.register_dimension(side)]
            .within(self.blocking.register[side as usize])
    }

    fn extent(&self, dimension: usize) -> Result<polyloom_presburger::PwAff> {
        Ok(self.ranges[dimension][1].sub(&self.ranges[dimension][0])?.add_constant(1))
    }

    /// Shares `total` points among the dimensions of one role, the innermost first.
    fn share(&mut self, dimensions: &[usize], mut total: i64) -> Result<()> {
        for (position, &dimension) in dimensions.iter().enumerate().rev() {
            let extent = constant(&self.extent(dimension)?).unwrap_or(ASSUMED_EXTENT).max(1);
            let is_register = position + 1 == dimensions.len();
            self.blocks[dimension] =
                Some(if is_register || position == 0 { total } else { total.min(extent) });
            total = (total / extent).max(1);
        }
        Ok(())
    }
}

fn descend(group: &Group, axes: &[Axis]) -> Group {
    Group { outer: group.outer.iter().chain(axes).cloned().collect(), ..group.clone() }
}

impl Planner<'_> {
    pub fn product_nest(&mut self, nest: &ProductNest) -> Result<Node> {
        let layout = self.layout(nest)?;
        let (product, group) = (&nest.product, &nest.group);
        let packing = self.recipe.packing;
        let batches: Vec<Axis> = product.batch.iter().map(|d| nest.axes[*d].clone()).collect();
        let mut outer_blocks = layout.block_loops(&product.rows)?;
        if nest.depth.is_none() {
            outer_blocks.extend(layout.block_loops(&[product.reduction[0].0])?);
        }
        let column_blocks = layout.block_loops(&product.columns)?;

        // Threads take the outermost loop that is sure to be long: a skinny product has one block
        // of columns, and so may a panel of a factorization.
        let wants_threads = self.wants_threads(group);
        let threads_on_batch = wants_threads && !batches.is_empty();
        let is_wide = packing == Packing::Both && nest.depth.is_none();
        let threads_on_columns = wants_threads && !threads_on_batch && is_wide;
        let mut at_rows = descend(&descend(group, &batches), &outer_blocks);
        at_rows.is_threaded |= threads_on_batch;
        let mut at_columns = descend(&at_rows, &column_blocks);
        at_columns.is_threaded |= threads_on_columns;

        let mut copies =
            |side, at, is_wanted: bool| is_wanted.then(|| self.packing(&layout, side, at)).transpose();
        let column_copies = copies(Side::Columns, &at_columns, packing != Packing::Neither)?;
        let row_copies = copies(Side::Rows, &at_rows, packing == Packing::Both)?;
        drop_unused_reads(&mut self.statements[product.statement]);

        let mut node = self.panels(&layout, &at_columns)?;
        if let Some(copies) = column_copies {
            node = copies.before(&at_columns, node);
        }
        node = self.maybe_threaded(group, &column_blocks, threads_on_columns, node)?;
        if let Some(copies) = row_copies {
            node = copies.before(&at_rows, node);
        }
        node = group.loops(&outer_blocks, node)?;
        self.report(&layout, packing)?;
        self.maybe_threaded(group, &batches, threads_on_batch, node)
    }

    fn maybe_threaded(
        &mut self,
        group: &Group,
        axes: &[Axis],
        is_parallel: bool,
        child: Node,
    ) -> Result<Node> {
        Ok(if axes.is_empty() {
            child
        } else {
            marked(self.thread_mark(group, is_parallel), group.band(axes)?, child)
        })
    }

    fn layout<'a>(&self, nest: &'a ProductNest) -> Result<Layout<'a>> {
        let product = &nest.product;
        let mut blocking = self.blocking(product, nest.depth);
        blocking.cache = nest.tile.map_or(blocking.cache, |side| [side; 2]);
        // The whole statement gives plainer bounds than the part of it in one block.
        let mut whole = ProductNest::new(nest.group.select(|s| s == product.statement), product.clone())?;
        whole
            .group
            .parts
            .values_mut()
            .for_each(|part| part.domain = self.source[product.statement].domain.clone());
        let mut ranges: Vec<_> =
            (0..nest.axes.len()).map(|dimension| whole.range(dimension)).collect::<Result<_>>()?;
        // A window is given its whole size, though small parameters cut it.
        for &(dimension, is_upwards) in &product.reduction[1..] {
            if let Some([first, last]) = window(&self.source[product.statement].domain, dimension)? {
                let ends = if is_upwards { [first, last] } else { [-last, -first] };
                ranges[dimension] = ends.map(|end| Aff::from_constant(&Space::unit(), end).into());
            }
        }
        let mut layout = Layout { nest, blocking, blocks: vec![None; nest.axes.len()], ranges };
        if self.recipe.tiles {
            layout.share(&product.rows, blocking.cache[0])?;
            layout.share(&product.columns, blocking.cache[1])?;
            // L2 is the tighter limit, so here a row that is longer than assumed is cut.
            if let [_, .., last] = product.columns[..]
                && constant(&layout.extent(last)?).is_none()
            {
                let width = blocking.register[1];
                layout.blocks[last] = Some(blocking.cache[1].min((ASSUMED_EXTENT / width).max(1) * width));
            }
            // Blocks of an inner reduction loop would change the order of the sum.
            let mut depth = blocking.depth;
            for (dimension, _) in &product.reduction[1..] {
                depth /= constant(&layout.extent(*dimension)?).unwrap_or(ASSUMED_EXTENT).max(1);
            }
            layout.blocks[product.reduction[0].0] = Some(depth.max(1));
        }
        Ok(layout)
    }

    /// Everything within one block of columns.
    fn panels(&mut self, layout: &Layout, group: &Group) -> Result<Node> {
        let (nest, lanes) = (layout.nest, layout.blocking.lanes);
        let (rows, columns) = (layout.panel_loops(Side::Rows)?, layout.panel_loops(Side::Columns)?);
        let mut branches = Vec::new();
        for &statement in nest.prologue.iter().chain([&nest.product.statement]).chain(&nest.epilogue) {
            let part = descend(group, &rows).select(|s| s == statement);
            let node = if statement == nest.product.statement {
                part.loops(&columns, self.register_nest(layout, &descend(&part, &columns))?)?
            } else {
                let mut axes = vec![layout.lane(Side::Rows)?];
                axes.extend(nest.product.columns.iter().map(|d| nest.axes[*d].clone()));
                let (outer, line) = axes.split_at(axes.len() - 1);
                part.loops(outer, marked(self.vector_of(lanes), part.band(line)?, Node::leaf()))?
            };
            branches.push((part.statement_filter(), node));
        }
        self.maybe_threaded(group, &rows, self.wants_threads(group), sequence(branches))
    }

    pub(super) fn vector_of(&self, lanes: i64) -> Option<LoopMark> {
        (self.options.vectorize && lanes > 1).then_some(LoopMark::Vector(lanes as u32))
    }

    /// Loops over `rows` around a short vector loop over `lane`, whose full rows are isolated.
    /// The group has one statement, and does not list the `unlisted` outermost loops.
    pub(super) fn panel_rows(
        &self,
        group: &Group,
        unlisted: usize,
        rows: &[Axis],
        lane: Axis,
        width: i64,
        lanes: i64,
    ) -> Result<Node> {
        let all: Vec<Axis> = rows.iter().chain([&lane]).cloned().collect();
        let full = group.full_blocks(&all, &[width])?.insert_dims(Dim::Set, 0, unlisted)?;
        let (outer, last) = rows.split_at(rows.len() - 1);
        let band = isolated(group.band(last)?, full);
        let inner = marked(self.lane_marks(width, lanes), group.band([&lane])?, Node::leaf());
        group.loops(outer, Node::band(band, inner))
    }

    fn lane_marks(&self, width: i64, lanes: i64) -> impl Iterator<Item = LoopMark> {
        self.vector_of(lanes).into_iter().chain([LoopMark::Unroll(width as u32)])
    }

    /// The reduction around the register tile.
    fn register_nest(&self, layout: &Layout, group: &Group) -> Result<Node> {
        let (nest, [height, width]) = (layout.nest, layout.blocking.register);
        let reduction: Vec<Axis> =
            nest.product.reduction.iter().map(|(d, _)| nest.axes[*d].clone()).collect();
        let block = [layout.lane(Side::Rows)?, layout.lane(Side::Columns)?];
        let all: Vec<Axis> = reduction.iter().chain(&block).cloned().collect();
        let mut band = group.band(&reduction)?;
        if !self.options.vectorize {
            let full = group.full_blocks(&all, &[height, width])?;
            let mut unrolled = group.band(&block)?.with_isolate(full.add_dims(Dim::Set, 2)?);
            unrolled.members.iter_mut().for_each(|member| member.isolated_loop_type = LoopType::Unroll);
            return Ok(Node::band(isolated(band, full), Node::band(unrolled, Node::leaf())));
        }
        // The backend tells full blocks from partial ones, once their shape is the same at every step.
        let values = group.values(nest.product.statement, &all)?.range()?.detect_equalities()?.coalesce()?;
        if let Some(steady) = steady_steps(&values, reduction.len(), layout.blocking.register)? {
            band = isolated(band, steady);
        }
        let columns =
            marked(self.lane_marks(width, layout.blocking.lanes), group.band(&block[1..])?, Node::leaf());
        let rows = marked([LoopMark::Unroll(height as u32)], group.band(&block[..1])?, columns);
        let tile = self.may_compute_whole_tiles(nest.product.statement).then_some(LoopMark::RegisterTile);
        Ok(marked(self.prefetches(layout).map(LoopMark::Prefetch).chain(tile), band, rows))
    }

    /// Whether the statement, as it reads its buffers, does no harm at points beyond its domain.
    fn may_compute_whole_tiles(&self, statement: usize) -> bool {
        let statement = &self.statements[statement];
        statement.body.as_ref().is_some_and(|body| {
            let footprints = Footprint::all(statement, &self.arrays);
            let target = &footprints[body.target];
            let is_table =
                |f: &Footprint| matches!(self.arrays[f.array].layout, polyloom_scop::Layout::Rows { .. });
            (statement.domain.n_basic_set() == 1 || !footprints.iter().any(is_table))
                && !body.value.any(&mut |part| part.can_trap() || part.divides_by_data())
                && footprints.iter().all(|other| other.array != target.array || other.same_element(target))
        })
    }

    fn prefetches(&self, layout: &Layout) -> impl Iterator<Item = Prefetch> + use<> {
        let (Blocking { register: [height, width], lanes, .. }, packing) =
            (layout.blocking, self.recipe.packing);
        let accumulators = height * width / lanes;
        let packs_rows = packing == Packing::Both && layout.nest.product.operands.is_some();
        // A request in each step would take an eighth of a smaller tile's time.
        let rows =
            if accumulators >= MIN_STREAMING_ACCUMULATORS { Prefetch::Rows } else { Prefetch::RowStarts };
        let wanted = [
            // A tile cannot start until they arrive.
            (true, Prefetch::Accumulators),
            // Short rows of the caller's arrays end before the processor has noticed the walk along them.
            (!packs_rows && accumulators >= MIN_PREFETCHING_ACCUMULATORS, rows),
            // Where each vector is a whole line, a tile drains its panel faster than L1 fills by itself.
            (self.recipe.vector_bits >= 512 && accumulators >= MIN_STREAMING_ACCUMULATORS, Prefetch::Panel),
            // A copy has no arithmetic to hide its misses behind.
            (packing != Packing::Neither && layout.blocking.depth >= MIN_PREFETCHED_STEPS, Prefetch::Copy),
        ];
        wanted.into_iter().filter_map(|(is_wanted, what)| is_wanted.then_some(what))
    }

    fn report(&mut self, layout: &Layout, packing: Packing) -> Result<()> {
        let (nest, Blocking { register, cache, depth, lanes }) = (layout.nest, layout.blocking);
        let product = &nest.product;
        let mut message = format!("a product, with a {} x {} register tile", register[0], register[1]);
        if self.recipe.tiles {
            message += &format!(" in cache blocks of {} x {} x {depth}", cache[0], cache[1]);
        }
        if packing == Packing::Both && product.operands.is_some() {
            message += " and packed operands";
        }
        self.remark(Remark::done(self.source[product.statement].line, message));

        self.outcome.has_products = true;
        // Without a buffer there is no padding, so columns that do not fill their vectors would be scalar.
        if packing == Packing::Neither && !self.options.has_overrides() {
            let columns = layout.extent(product.register_dimension(Side::Columns))?;
            self.outcome.requirements.push(columns.modulo(lanes)?.zero_set()?);
        }
        Ok(())
    }
}

/// The steps of the reduction that no bound between it and the register tile cuts short, if there
/// is such a bound. `values` ends with the reduction's dimensions and the two of the block.
fn steady_steps(values: &Set, reduction: usize, block: [i64; 2]) -> Result<Option<Set>> {
    let row = values.dim(Dim::Set) - 2;
    let hull = values.unshifted_simple_hull()?.remove_divs()?.remove_redundancies()?;
    let mut steady = Vec::new();
    for bound in hull.constraints()? {
        if bound.involves_dims(Dim::Set, row, 2)?
            && bound.involves_dims(Dim::Set, row - reduction, reduction)?
        {
            let mut worst = bound.aff().clone();
            for (position, size) in (row..).zip(block) {
                let end = if bound.coefficient(Dim::Set, position) < Int::from(0) { size - 1 } else { 0 };
                worst = worst.substitute(Dim::In, position, &Aff::from_constant(hull.space(), end))?;
            }
            steady.push(Constraint::inequality(&worst));
        }
    }
    let set = BasicSet::universe(hull.space()).add_constraints(&steady)?.project_out(Dim::Set, row, 2)?;
    Ok((!steady.is_empty()).then(|| set.into()))
}
