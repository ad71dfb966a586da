//! Hulls and differences of conjunctions, within a context.

use polyloom_presburger::{Int, Optimum, tick};

use super::{Conjunction, Constraint, Context, Linear, tidy};
use crate::Result;

impl Context {
    /// A conjunction that holds in each of `shapes`: their inequalities, each shifted as far as it
    /// must be, and the congruences that hold in all.
    pub fn hull(&mut self, shapes: &[&[Constraint]]) -> Conjunction {
        if let [only] = shapes {
            return only.to_vec();
        }
        let mut candidates: Vec<(Constraint, Option<Int>)> = Vec::new();
        for mut half in shapes
            .iter()
            .copied()
            .flatten()
            .flat_map(Constraint::halves)
        {
            if half.is_inequality() {
                half.expr.constant = Int::default();
            }
            if candidates.iter().all(|(known, _)| *known != half) {
                candidates.push((half, None));
            }
        }
        for shape in shapes {
            self.assuming(*shape, |context| {
                candidates.retain_mut(|(candidate, lowest)| {
                    if !candidate.is_inequality() {
                        return context.implies(candidate);
                    }
                    let stated = shape
                        .iter()
                        .find_map(|constraint| constraint.least_of(&candidate.expr));
                    if stated.is_some() && lowest.is_some() && stated >= *lowest {
                        return true;
                    }
                    match context.least(&candidate.expr) {
                        Optimum::Finite(least) => {
                            *lowest = lowest.take().into_iter().chain([least]).min()
                        }
                        Optimum::Empty => {}
                        Optimum::Unbounded => return false,
                    }
                    true
                });
            });
        }
        let shifted = candidates
            .into_iter()
            .map(|(candidate, lowest)| match lowest {
                Some(lowest) => Constraint::non_negative(Linear::shifted(candidate.expr, -lowest)),
                None if candidate.is_inequality() => Constraint::constant(false),
                None => candidate,
            });
        tidy(shifted).unwrap_or_else(|| vec![Constraint::constant(false)])
    }

    /// Disjoint conjunctions that together hold the points of `shape` outside `hole`.
    pub fn subtract(
        &mut self,
        shape: &[Constraint],
        hole: &[Constraint],
    ) -> Result<Vec<Conjunction>> {
        tick(1)?;
        if self.excludes(shape.iter().chain(hole)) {
            return Ok(vec![shape.to_vec()]);
        }
        let cuts = self.assuming(shape, |context| context.gist(hole.to_vec()));
        let mut parts = Vec::new();
        for (position, cut) in cuts.iter().enumerate() {
            for negation in self.variables.negations(cut) {
                let part = tidy(
                    shape
                        .iter()
                        .chain(&cuts[..position])
                        .cloned()
                        .chain([negation]),
                );
                parts.extend(part.filter(|part| !self.excludes(part)));
            }
        }
        Ok(parts)
    }

    /// Whether the facts are shown to imply one of `shapes` at each point.
    pub fn is_covered_by(&mut self, shapes: &[&[Constraint]]) -> bool {
        /// The search is exponential in the number of shapes, and a missed cover costs only code size.
        const MAX_CELLS: usize = 256;
        self.search_cover(shapes, &mut { MAX_CELLS })
    }

    fn search_cover(&mut self, shapes: &[&[Constraint]], cells: &mut usize) -> bool {
        let Some((shape, others)) = shapes.split_first().filter(|_| *cells > 0) else {
            return false;
        };
        *cells -= 1;
        if self.excludes(*shape) {
            return self.search_cover(others, cells);
        }
        let base = self.facts().len();
        let covered = shape.iter().all(|cut| {
            if self.implies(cut) {
                return true;
            }
            let outside_is_covered = self.variables.negations(cut).iter().all(|negation| {
                self.assuming([negation], |context| {
                    context.is_empty() || context.search_cover(others, cells)
                })
            });
            self.assume([cut]);
            outside_is_covered
        });
        self.truncate(base);
        covered
    }

    /// The hull of `shapes`, if it has no other points than theirs.
    pub fn convex_union(&mut self, shapes: &[&[Constraint]]) -> Option<Conjunction> {
        let hull = self.hull(shapes);
        self.assuming(&hull, |context| context.is_covered_by(shapes))
            .then_some(hull)
    }
}
