//! Decides which components share loops.
//!
//! Components are fused along axes of their own bands, shifted by constants, if the data that they
//! share is then a few iterations apart. What is fused along some axes only meets in strips.

use polyloom_schedule_tree::Node;

use super::Planner;
use super::axis::Axis;
use super::group::{Dependence, Group, same_axis};
use super::original::sharing;
use super::product::ProductNest;
use crate::{Fusion, Remark, Result};

pub enum Cluster {
    Alone(Group),
    Fused(Fused),
    Product(Box<ProductNest>),
}

pub struct Fused {
    group: Group,
    /// A permutable band of the whole group.
    shared: Vec<Axis>,
    /// The first component, and the axis that it wants innermost.
    leader: (Group, Axis),
}

impl Cluster {
    pub fn group(&self) -> &Group {
        match self {
            Cluster::Alone(group) | Cluster::Fused(Fused { group, .. }) => group,
            Cluster::Product(nest) => &nest.group,
        }
    }
}

impl Fused {
    fn is_inner(&self, axis: &Axis) -> bool {
        same_axis(&self.leader.0, axis, &self.leader.1)
    }
}

/// How many components may be passed over in the search for a partner.
const LOOKAHEAD: usize = 24;

fn feeds(whole: &Group, source: &Group, sink: &Group) -> bool {
    whole.dependences.iter().any(|d| source.parts.contains_key(&d.from) && sink.parts.contains_key(&d.to))
}

impl Planner<'_> {
    /// The parts of a group that run one after the other.
    pub(super) fn clusters(&mut self, whole: &Group) -> Result<Vec<Cluster>> {
        let mut waiting = self.with_products(whole)?;
        let mut done = Vec::new();
        while !waiting.is_empty() {
            let first = waiting.remove(0);
            let Some(mut fused) = self.start(&first, &waiting)? else {
                done.push(first);
                continue;
            };
            // A component that is passed over runs after the cluster, and so must all that it feeds.
            let mut passed: Vec<Cluster> = Vec::new();
            for next in std::mem::take(&mut waiting) {
                let group = next.group();
                if passed.len() >= LOOKAHEAD
                    || passed.iter().any(|p| feeds(whole, p.group(), group))
                    || !matches!(next, Cluster::Alone(_))
                {
                    passed.push(next);
                } else if group.depth() < fused.group.depth() && !feeds(whole, &fused.group, group) {
                    done.push(next);
                } else if !self.join(whole, &mut fused, group)? {
                    passed.push(next);
                }
            }
            waiting = passed;
            done.push(if fused.group.parts.len() > first.group().parts.len() {
                Cluster::Fused(fused)
            } else {
                first
            });
        }
        Ok(done)
    }

    /// The components of a group, of which each product has taken in its neighbours.
    fn with_products(&mut self, whole: &Group) -> Result<Vec<Cluster>> {
        let mut clusters: Vec<Cluster> = Vec::new();
        for component in self.with_joined_chains(whole)? {
            if let Some(Cluster::Product(nest)) = clusters.last_mut()
                && self.attach(whole, nest, &component, false)?
            {
                continue;
            }
            let Some(mut nest) = self.pure_product(&component)? else {
                clusters.push(Cluster::Alone(component));
                continue;
            };
            while let Some(Cluster::Alone(previous)) = clusters.last()
                && self.attach(whole, &mut nest, previous, true)?
            {
                clusters.pop();
            }
            clusters.push(Cluster::Product(Box::new(nest)));
        }
        Ok(clusters)
    }

    /// The band of a component that passes over its data once, so that fusion is its only source of reuse.
    fn streaming_band(&self, group: &Group) -> Result<Option<Vec<Axis>>> {
        if group.depth() == 0 || (self.has_reuse(group) && self.recipe.fusion != Fusion::Max) {
            return Ok(None);
        }
        let band = self.band_of_known_axes(group)?;
        Ok(group.is_spanned_by(&band).then_some(band))
    }

    fn start(&self, first: &Cluster, later: &[Cluster]) -> Result<Option<Fused>> {
        let Cluster::Alone(group) = first else { return Ok(None) };
        if self.recipe.fusion == Fusion::Min
            || later.is_empty()
            || (!group.tiled.is_empty() && self.recipe.fusion != Fusion::Max)
        {
            return Ok(None);
        }
        let Some(shared) = self.streaming_band(group)? else { return Ok(None) };
        let inner = self.order(group, &shared)?.inner;
        Ok(Some(Fused { group: group.clone(), shared, leader: (group.clone(), inner) }))
    }

    /// The pairs of instances that touch the same element of an array that both stream through.
    fn streamed_together(&self, first: &Group, second: &Group) -> Result<Vec<Dependence>> {
        let streams = |group: &Group, s: usize, access: usize| {
            self.footprints[s][access].reuse(&group.parts[&s].free).is_empty()
        };
        let mut found = Vec::new();
        for from in first.deepest() {
            for to in second.deepest() {
                let wanted = |a, b| streams(first, from, a) && streams(second, to, b);
                let Some(pairs) = sharing(&self.source[from], &self.source[to], wanted)? else { continue };
                let tied = first
                    .fixed
                    .iter()
                    .try_fold(Dependence::new(from, to, &pairs)?, |pairs, axis| pairs.tied(axis))?;
                if !tied.pairs.is_empty()? {
                    found.push(tied);
                }
            }
        }
        Ok(found)
    }

    /// Adds `next` to the cluster if that pays.
    fn join(&self, whole: &Group, fused: &mut Fused, next: &Group) -> Result<bool> {
        let is_eager = self.recipe.fusion == Fusion::Max;
        let (depth, leader_depth) = (next.depth(), fused.group.depth());
        let streamed =
            if depth == leader_depth { self.streamed_together(&fused.group, next)? } else { Vec::new() };
        if depth > leader_depth || (depth == leader_depth && streamed.is_empty() && !is_eager) {
            return Ok(false);
        }
        let Some(mut own) = self.streaming_band(next)? else { return Ok(false) };
        let feeding = whole
            .dependences
            .iter()
            .filter(|d| fused.group.parts.contains_key(&d.from) && next.parts.contains_key(&d.to));
        let feeding: Vec<&Dependence> = feeding.collect();
        let mut shared = Vec::new();
        for axis in &fused.shared {
            for position in 0..own.len() {
                if let Some(aligned) = align(axis, &own[position], next, &feeding, &streamed)? {
                    shared.push(aligned);
                    own.remove(position);
                    break;
                }
            }
        }
        let group = whole.select(|s| fused.group.parts.contains_key(&s) || next.parts.contains_key(&s));
        let keeps_rows = shared.iter().any(|axis| leader_depth == 1 || !fused.is_inner(axis));
        let mut keeps_threads = !self.wants_threads(whole);
        for axis in &shared {
            keeps_threads = keeps_threads
                || ((leader_depth == 1 || !fused.is_inner(axis)) && group.carried(axis)?.is_none());
        }
        let pays = if is_eager { !shared.is_empty() } else { keeps_rows && keeps_threads };
        if pays {
            (fused.group, fused.shared) = (group, shared);
        }
        Ok(pays)
    }

    pub(super) fn cluster(&mut self, cluster: Cluster) -> Result<Node> {
        let fused = match cluster {
            Cluster::Alone(group) => return self.component(&group),
            Cluster::Product(nest) => return self.product_with_border(*nest),
            Cluster::Fused(fused) => fused,
        };
        let group = &fused.group;
        let components = group.components();
        let deep = components.iter().filter(|component| component.depth() == group.depth()).count();
        if deep < 2 && self.recipe.fusion != Fusion::Max {
            return self.in_turn(group);
        }
        self.remark(Remark::done(self.line(group), format!("fused {deep} nests")));
        if group.is_spanned_by(&fused.shared) {
            return self.nest(group, &fused.shared);
        }
        if self.recipe.fusion == Fusion::Max {
            return self.outer_loop(group, &fused.shared[0]);
        }
        let rows: Vec<Axis> = fused.shared.iter().filter(|axis| !fused.is_inner(axis)).cloned().collect();
        let tiling = if self.recipe.tiles {
            self.user_tiling(&rows).unwrap_or_else(|| self.strips(&rows, None))
        } else {
            Vec::new()
        };
        self.tiled(group, &tiling, |this, strip| this.in_turn(strip))
    }
}

/// `axis` extended to `next` by `own`, shifted so that no dependence goes backwards, if all pairs
/// are then close.
fn align(
    axis: &Axis,
    own: &Axis,
    next: &Group,
    feeding: &[&Dependence],
    streamed: &[Dependence],
) -> Result<Option<Axis>> {
    let extended = |shift: i64| {
        let mut both = axis.clone();
        both.0.extend(next.statements().map(|s| (s, own.of(s).add_constant(shift))));
        both
    };
    let (unshifted, mut shift) = (extended(0), 0);
    for dependence in feeding {
        let Some((least, _)) = dependence.distance_range(&unshifted)? else { return Ok(None) };
        shift = shift.max(-least);
    }
    for pairs in streamed {
        if pairs.distance_range(&unshifted)?.is_none() {
            return Ok(None);
        }
    }
    Ok(Some(extended(shift)))
}
