//! Packing: the shape of each operand's buffer, and the loops that fill it.

use polyloom_presburger::{Aff, Map, PwAff, Space, UnionMap, UnionSet};
use polyloom_schedule_tree::Node;
use polyloom_scop::{Expr, LoopMark, Storage};

use super::detect::Side;
use super::nest::Layout;
use crate::Result;
use crate::plan::Planner;
use crate::plan::axis::marked;
use crate::plan::copy::Coordinate;
use crate::plan::group::Group;
use crate::plan::matrix::unit;
use crate::plan::strides::{Stride, single_piece};
use crate::rewrite::loads;

/// Source rows that are copied side by side: enough to fill each panel's cache lines in one visit.
const ROWS_AT_ONCE: i64 = 8;

/// The copies into the buffers of one side.
pub(super) struct Copies {
    extension: UnionMap,
    branches: Vec<(UnionSet, Node)>,
}

impl Copies {
    /// The copies, and then `child`, which runs `group`.
    pub(super) fn before(mut self, group: &Group, child: Node) -> Node {
        if self.branches.is_empty() {
            return child;
        }
        self.branches.push((group.statement_filter(), child));
        Node::extension(self.extension, Node::sequence(self.branches))
    }
}

impl Layout<'_> {
    /// The place of a dimension within its cache block, counted in units of `unit` values.
    fn coordinate(&self, dimension: usize, unit: i64, may_shrink: bool) -> Result<Option<Coordinate>> {
        let value = self.nest.axes[dimension].of(self.nest.product.statement);
        let [least, greatest] = &self.ranges[dimension];
        let number = |value: i64| PwAff::from(Aff::from_constant(&least.domain_space(), value));
        let (position, extent) = match self.blocks[dimension] {
            Some(block) => {
                let position = value.scale_down(unit)?.floor().modulo(block / unit)?;
                let is_from_zero = least.lt_set(&number(0))?.is_empty()?;
                let needed = greatest.scale_down(unit)?.floor().add_constant(1);
                (
                    position,
                    if may_shrink && is_from_zero {
                        needed.min(&number(block / unit))?
                    } else {
                        number(block / unit)
                    },
                )
            }
            None => {
                let Some(start) = single_piece(least) else { return Ok(None) };
                (value.sub(&start.on_domain(value.domain_space())?)?, greatest.sub(least)?.add_constant(1))
            }
        };
        Ok(Some(Coordinate { position, extent: extent.union_max(&number(1))?.coalesce()? }))
    }

    /// The dimensions of a buffer: panels of register width, or else plain rows along the reduction.
    fn coordinates(
        &self,
        side: Side,
        in_panels: bool,
        element_bytes: u32,
    ) -> Result<Option<Vec<Coordinate>>> {
        let product = &self.nest.product;
        let width = self.blocking.register[side as usize];
        let mut all = Vec::new();
        for &dimension in product.side(side) {
            let unit = if in_panels && dimension == product.register_dimension(side) { width } else { 1 };
            all.push(self.coordinate(dimension, unit, true)?);
        }
        for (dimension, _) in &product.reduction {
            all.push(self.coordinate(*dimension, 1, in_panels)?);
        }
        let Some(mut all) = all.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };
        if in_panels {
            let position = self.lane(side)?.of(product.statement).clone();
            all.push(Coordinate { position, extent: Aff::from_constant(&Space::unit(), width).into() });
        } else if let ([_], Some(row)) = (&product.reduction[..], all.last_mut()) {
            // One more cache line, so that the rows of a register tile fall into different sets.
            row.extent = row.extent.add_constant(i64::from(64 / element_bytes));
        }
        Ok(Some(all))
    }
}

impl Planner<'_> {
    /// The copies of one side's operands for `group`, whose product then reads their buffers.
    pub(super) fn packing(&mut self, layout: &Layout, side: Side, group: &Group) -> Result<Copies> {
        let product = &layout.nest.product;
        let mut extension = UnionMap::empty();
        let mut branches = Vec::new();
        for operand in product.operands_of(side) {
            if let Some((instances, node)) = self.pack(layout, side, operand, group)? {
                let instances = UnionMap::from(instances);
                branches.push((instances.range()?.universe(), node));
                extension = extension.union(&instances)?;
            }
        }
        Ok(Copies { extension, branches })
    }

    /// The instances of the copy for each value of the outer loops, and their order.
    fn pack(
        &mut self,
        layout: &Layout,
        side: Side,
        operand: &Expr,
        group: &Group,
    ) -> Result<Option<(Map, Node)>> {
        let product = &layout.nest.product;

        let footprints = self.footprints[product.statement].clone();
        let width = layout.nest.axes.len();
        let mostly_contiguous = |dimension: usize| {
            let reads = |wanted| {
                loads(operand).iter().any(|read| footprints[*read].stride(&unit(dimension, width)) == wanted)
            };
            reads(Stride::Unit) && !reads(Stride::Far)
        };
        let (last_step, is_upwards) = product.reduction[product.reduction.len() - 1];
        let in_panels = side == Side::Columns || !is_upwards || !mostly_contiguous(last_step);
        let Some(coordinates) = layout.coordinates(side, in_panels, operand.ty().bytes())? else {
            return Ok(None);
        };

        // The copy has the product's dimensions, but for those of the other side.
        let other = product.side(if side == Side::Rows { Side::Columns } else { Side::Rows });
        let kept: Vec<usize> = (0..width).filter(|d| !other.contains(d)).collect();
        let storage = if side == Side::Columns { Storage::Padded } else { Storage::Local };
        let copy = self.add_copy(product.statement, operand, &kept, coordinates, storage)?;
        self.arrays[copy.buffer].is_private = group.is_threaded;
        let mut values = group.values(product.statement, &[])?;
        if values.domain()?.involves_locals() {
            // A bound on the block of a step is one on the loop over those blocks.
            values = values.detect_equalities()?;
        }
        let instances = values.apply_domain(&copy.of_reader.to_map()?)?.reverse().coalesce()?;

        let axes = |dimensions: &[usize]| {
            dimensions
                .iter()
                .map(|d| copy.axis(layout.nest.axes[*d].of(product.statement)))
                .collect::<Result<Vec<_>>>()
        };
        let mut own = axes(product.side(side))?;
        // A copy may run in any order. In that of the source's subscripts it reads along the cache lines.
        let subscript = |dimension: &usize| {
            let moved = |read: usize| {
                footprints[read].subscripts.iter().position(|at| at.step(&unit(*dimension, width)) != Some(0))
            };
            loads(operand).into_iter().filter_map(moved).min()
        };
        let mut steps: Vec<usize> = product.reduction.iter().map(|step| step.0).collect();
        // Isolation needs no outer values here: only the edge of the whole domain makes a panel partial.
        let mut copies = self.group_of(&copy);
        let lanes = i64::from(self.recipe.vector_bits / 8 / operand.ty().bytes());
        let node = if in_panels {
            let (last, register) = (own.len() - 1, layout.blocking.register[side as usize]);
            let is_gathered = !mostly_contiguous(product.register_dimension(side));
            // More source rows at once than fill a line of the panel would evict each other.
            let line = 64 / i64::from(operand.ty().bytes());
            let width = if is_gathered && register % line == 0 { line } else { register };
            let across = own[last].clone();
            steps.sort_by_key(subscript);
            own[last] = across.block(register)?;
            if width < register {
                own.push(across.within(register)?.block(width)?);
            }
            if !is_gathered && steps.len() == 1 {
                own.insert(last, axes(&steps)?[0].block(ROWS_AT_ONCE)?);
            }
            own.extend(axes(&steps)?);
            copies.outer.push(own[0].clone());
            self.panel_rows(&copies, group.outer.len(), &own[1..], across.within(width)?, width, lanes)?
        } else {
            let mut between = [&product.side(side)[1..], &steps[..steps.len() - 1]].concat();
            between.sort_by_key(subscript);
            let row = marked(self.vector_of(lanes), copies.band(&axes(&[last_step])?)?, Node::leaf());
            copies.loops(&axes(&between)?, row)?
        };
        let threads = self.wants_threads(group).then_some(LoopMark::Parallel);
        Ok(Some((instances, marked(threads, copies.band(&own[..1])?, node))))
    }
}
