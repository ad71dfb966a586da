//! Copies an operand into a buffer in another order, where that is all that a vector loop lacks.
//!
//! The copy is made once, before the nest, and pays because a whole loop of the nest reads it again.

use polyloom_presburger::{Aff, Dim, Map, PwAff, Space, UnionMap};
use polyloom_schedule_tree::Node;
use polyloom_scop::{Expr, ExprKind, Storage};

use super::Planner;
use super::axis::{Axis, marked};
use super::copy::{Coordinate, Copy};
use super::group::Group;
use super::matrix::unit;
use super::strides::{Footprint, Stride, single_piece};
use crate::rewrite::drop_unused_reads;
use crate::{Remark, Result};

/// The side of the squares in which it is copied, so that both arrays use whole cache lines.
const SQUARE: i64 = 16;

impl Planner<'_> {
    /// The nest of a group that `band` spans, after copies of its strided operands, if it needs any.
    pub(super) fn with_transposed_operands(&mut self, group: &Group, band: &[Axis]) -> Result<Option<Node>> {
        let is_wanted = self.recipe.transposes;
        if !is_wanted
            || !group.outer.is_empty()
            || group.depth() < 3
            || self.order(group, band)?.becomes_vectors
        {
            return Ok(None);
        }
        let mut changed = self.clone();
        let mut copies = Vec::new();
        for statement in group.deepest() {
            while let Some(copy) = changed.transpose_one(group, statement)? {
                copies.push(copy);
            }
        }
        if copies.is_empty() || !changed.order(group, band)?.becomes_vectors {
            return Ok(None);
        }
        *self = changed;
        let (mut extension, mut branches) = (UnionMap::empty(), Vec::new());
        for (copy, axes) in copies {
            let copies = self.group_of(&copy);
            let (planes, square) = axes.split_at(axes.len() - 2);
            let blocks = square.iter().map(|axis| axis.block(SQUARE)).collect::<Result<Vec<_>>>()?;
            let points = copies.loops(square, Node::leaf())?;
            let threads = self.thread_mark(group, self.wants_threads(group));
            let node = marked(threads, copies.band(planes.iter().chain(&blocks))?, points);
            branches.push((copies.statement_filter(), node));
            extension = extension.add_map(&Map::from_range(&self.statements[copy.statement].domain))?;
        }
        self.remark(Remark::done(
            self.line(group),
            "reads a transposed copy of an operand, to have it in rows",
        ));
        branches.push((group.statement_filter(), self.nest(group, band)?));
        Ok(Some(Node::extension(extension, Node::sequence(branches))))
    }

    /// Makes the statement read one more operand from a buffer. Returns the copy and its loops.
    fn transpose_one(&mut self, group: &Group, statement: usize) -> Result<Option<(Copy, Vec<Axis>)>> {
        let Some((access, kept, order)) = self.strided_operand(group, statement) else { return Ok(None) };
        let domain = self.source[statement].domain.clone();
        let mut coordinates = Vec::new();
        for &dimension in &order {
            let Some(least) = single_piece(&domain.dim_min(dimension)?.coalesce()?) else { return Ok(None) };
            let counter = Aff::var(domain.space(), Dim::Set, dimension)?;
            let count = domain.dim_max(dimension)?.sub(&least.clone().into())?.add_constant(1);
            let one = PwAff::from(Aff::from_constant(&Space::unit(), 1));
            let (position, extent) =
                (counter.sub(&least.on_domain(domain.space())?)?, count.union_max(&one)?);
            coordinates.push(Coordinate { position, extent: extent.coalesce()? });
        }
        let element = self.arrays[self.footprints[statement][access].array].element;
        let operand = Expr::new(element, ExprKind::Load(access));
        let copy = self.add_copy(statement, &operand, &kept, coordinates, Storage::Local)?;
        drop_unused_reads(&mut self.statements[statement]);
        self.source[statement] = self.statements[statement].clone();
        self.footprints[statement] = Footprint::all(&self.source[statement], &self.arrays);
        let axes = order.iter().map(|d| copy.axis(&Aff::var(domain.space(), Dim::Set, *d)?));
        let axes = axes.collect::<Result<_>>()?;
        Ok(Some((copy, axes)))
    }

    /// A read that crosses rows where the write walks along one, and that some loop does not move.
    /// Also the dimensions that do move it: in their order, and in the order of its buffer.
    fn strided_operand(&self, group: &Group, statement: usize) -> Option<(usize, Vec<usize>, Vec<usize>)> {
        let (source, footprints) = (&self.source[statement], &self.footprints[statement]);
        let body = source.body.as_ref().filter(|body| body.guard.is_none())?;
        let width = source.domain.dim(Dim::Set);
        let is_regular = |f: &Footprint| (0..f.functions.len()).all(|d| f.subscript(d).is_some());
        let is_whole = group.parts[&statement].domain.plain_is_equal(&source.domain);
        if !is_whole || group.parts[&statement].free.len() < width || !footprints.iter().all(is_regular) {
            return None;
        }
        let along = |f: &Footprint, d: usize| f.stride(&unit(d, width));
        let lane = (0..width).find(|d| along(&footprints[body.target], *d) == Stride::Unit)?;
        let is_written = |array| {
            group.statements().flat_map(|s| &self.footprints[s]).any(|f| f.is_write && f.array == array)
        };
        footprints.iter().enumerate().find_map(|(position, read)| {
            let access = &source.accesses[position];
            let kept: Vec<usize> = (0..width).filter(|d| read.involves(*d)).collect();
            let repeats = read.reuse(&group.parts[&statement].free).len();
            let fits = along(read, lane) == Stride::Far
                && !is_written(read.array)
                && (2..width).contains(&kept.len())
                && repeats == width - kept.len()
                && !access.conditional
                && access.relation.domain().and_then(|made| source.domain.is_subset(&made)).unwrap_or(false);
            let mut order = kept.clone();
            order.sort_by_key(|d| (*d == lane, along(read, *d) == Stride::Unit));
            fits.then_some((position, kept, order))
        })
    }
}
