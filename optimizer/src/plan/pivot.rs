//! Splits a loop that writes, in one iteration, an element that all its iterations read.
//!
//! The order stays the same, and the iterations on either side of that one are independent.

use polyloom_presburger::Aff;
use polyloom_schedule_tree::Node;
use polyloom_scop::LoopMark;

use super::Planner;
use super::axis::{Axis, linear_part};
use super::group::{Group, Part, sequence};
use super::matrix::dot;
use super::nest::direction;
use super::original::same_body;
use super::strides::Stride;
use super::tiles::THREAD_ROWS;
use crate::{Remark, Result};

impl Planner<'_> {
    /// Splits an innermost loop, for vectors.
    pub(super) fn line_around_pivot(
        &mut self,
        row: &Group,
        axis: &Axis,
        lanes: Option<u32>,
    ) -> Result<Option<Node>> {
        self.around_pivot(row, std::slice::from_ref(axis), |this, side, is_pivot| {
            this.last_loop(side, axis, lanes.filter(|_| !is_pivot).map(LoopMark::Vector))
        })
    }

    /// Splits the outermost loop of a band that spans the group, for threads.
    pub(super) fn rows_around_pivot(&mut self, group: &Group, band: &[Axis]) -> Result<Option<Node>> {
        if !self.wants_threads(group)
            || band.len() < 2
            || !group.tiled.is_empty()
            || group.carried(&band[0])?.is_none()
        {
            return Ok(None);
        }
        self.around_pivot(group, band, |this, side, is_pivot| {
            let strips = if is_pivot { Vec::new() } else { vec![(band[0].clone(), THREAD_ROWS)] };
            let side = Group { is_threaded: is_pivot, ..side.clone() };
            this.tiled(&side, &strips, |this, strip| this.outer_loop(strip, &band[0]))
        })
    }

    /// Splits the first axis of `band`. `plan` is told whether a part is the pivot.
    fn around_pivot(
        &mut self,
        group: &Group,
        band: &[Axis],
        plan: impl Fn(&mut Self, &Group, bool) -> Result<Node>,
    ) -> Result<Option<Node>> {
        let Some(offset) = self.offset_from_pivot(group, band) else { return Ok(None) };
        let mut sides = Vec::new();
        for side in [Aff::lt_set, Aff::eq_set, Aff::gt_set] {
            let side = group.restrict(|_, domain| {
                let offset = offset.on_domain(domain.space())?;
                Ok(domain.intersect(&side(&offset, &Aff::zero(offset.domain_space()))?)?)
            })?;
            if side.carried(&band[0])?.is_some() {
                return Ok(None);
            }
            sides.push(side);
        }
        let mut branches = Vec::new();
        for (position, side) in sides.iter().enumerate().filter(|side| !side.1.parts.is_empty()) {
            branches.push((side.filter(), plan(self, side, position == 1)?));
        }
        self.remark(Remark::done(
            self.line(group),
            "split at the iteration that writes what the others read",
        ));
        Ok(Some(sequence(branches)))
    }

    /// How far an instance is past the one whose write meets a read that does not move.
    fn offset_from_pivot(&self, group: &Group, band: &[Axis]) -> Option<Aff> {
        let first = group.statements().next()?;
        let step = direction(group, first, band, 0)?;
        let is_alike = |(s, part): (&usize, &Part)| {
            part.free == group.parts[&first].free && same_body(&self.levels, first, *s)
        };
        if !group.parts.iter().all(is_alike) {
            return None;
        }
        let footprints =
            || group.statements().flat_map(|s| &self.footprints[s]).filter(|f| !self.is_scalar(f.array));
        let space = group.parts[&first].domain.space();
        footprints().filter(|f| f.is_write).find_map(|write| {
            let moving = write.subscripts.iter().position(|at| at.step(&step) == Some(1))?;
            let read = footprints().find(|f| f.array == write.array && f.stride(&step) == Stride::Zero)?;
            let [written, read] = [write, read].map(|f| f.subscript(moving)?.on_domain(space).ok());
            let offset = written?.sub(&read?).ok()?;
            // The sides must not depend on the other loops of the band, or they would interleave.
            let is_along = |at: usize| {
                direction(group, first, band, at).map(|d| dot(&linear_part(&offset), &d))
                    == Some((at == 0).into())
            };
            (0..band.len()).all(is_along).then_some(offset)
        })
    }
}
