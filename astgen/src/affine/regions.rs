//! Hulls and differences of conjunctions, within a context.

use polyloom_presburger::{Int, Optimum, tick};

use super::{Conjunction, Constraint, Context, tidy};
use crate::Result;

/// How far a hull may shift a constraint. A bound that holds only thanks to the range of a parameter's
/// type would make a loop run through billions of empty iterations.
const MAX_SHIFT: i64 = 8;

impl Context {
    /// A conjunction that holds in each of `shapes`: their inequalities, each shifted as far as it
    /// must be, and the congruences that hold in all.
    pub fn hull(&mut self, shapes: &[&[Constraint]]) -> Conjunction {
        if let [only] = shapes {
            return only.to_vec();
        }
        // For each direction: the loosest bound that a shape states, and how far it must shift.
        let mut candidates: Vec<(Constraint, Int)> = Vec::new();
        for half in shapes.iter().copied().flatten().flat_map(Constraint::halves) {
            let is_alike = |known: &Constraint| {
                if half.is_inequality() {
                    known.is_inequality() && known.expr.terms == half.expr.terms
                } else {
                    *known == half
                }
            };
            match candidates.iter_mut().find(|(known, _)| is_alike(known)) {
                Some((known, _)) if known.expr.constant < half.expr.constant => *known = half,
                Some(_) => {}
                None => candidates.push((half, Int::ZERO)),
            }
        }
        for shape in shapes {
            self.assuming(*shape, |context| {
                candidates.retain_mut(|(candidate, shift)| {
                    if shape.iter().any(|constraint| constraint.plainly_implies(candidate)) {
                        return true;
                    }
                    if !candidate.is_inequality() {
                        return context.implies(candidate);
                    }
                    match context.least(&candidate.expr) {
                        Optimum::Finite(least) => *shift = shift.clone().max(-least),
                        Optimum::Empty => {}
                        Optimum::Unbounded => return false,
                    }
                    *shift <= MAX_SHIFT
                });
            });
        }
        let shifted = candidates
            .into_iter()
            .map(|(candidate, shift)| Constraint { expr: candidate.expr.shifted(shift), ..candidate });
        tidy(shifted).unwrap_or_else(|| vec![Constraint::constant(false)])
    }

    /// Disjoint conjunctions that together hold the points of `shape` outside `hole`.
    pub fn subtract(&mut self, shape: &[Constraint], hole: &[Constraint]) -> Result<Vec<Conjunction>> {
        tick(1)?;
        if self.excludes(shape.iter().chain(hole)) {
            return Ok(vec![shape.to_vec()]);
        }
        let cuts = self.assuming(shape, |context| context.gist(hole.to_vec()));
        let mut parts = Vec::new();
        for (position, cut) in cuts.iter().enumerate() {
            for negation in self.variables.negations(cut) {
                let part = tidy(shape.iter().chain(&cuts[..position]).cloned().chain([negation]));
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
                self.assuming([negation], |context| context.is_empty() || context.search_cover(others, cells))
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
        self.assuming(&hull, |context| context.is_covered_by(shapes)).then_some(hull)
    }
}
