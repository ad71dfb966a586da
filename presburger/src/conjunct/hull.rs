//! Single conjuncts that contain a disjunction. Each hull is `None` if there is no point.

use super::{Conjunct, Part, Probe};
use crate::arith::{Matrix, Vector};
use crate::solve::{Optimum, System, ceil, dual_cone};
use crate::{Int, Result, tick};

/// The equalities of the smallest affine space around the integer points seen so far.
struct Span(Option<Matrix>);

impl Span {
    /// Grows to hold the first `n` coordinates of all integer points of `probe`.
    fn include(&mut self, probe: &mut Probe, n: usize) -> Result<()> {
        let Some(mut sample) = probe.point()? else {
            return Ok(());
        };
        let equalities = self.0.get_or_insert_with(|| {
            let has_moved = probe.conjunct.walk_axes(&mut sample);
            let mut fixed = Matrix::selection(1..1 + n, 1 + n);
            (0..n).for_each(|var| fixed.set(var, 0, -&sample[var]));
            fixed.retain(|var, _| !has_moved[var]);
            fixed
        });
        let mut proved = 0;
        while proved < equalities.height() {
            let equality = equalities.row(proved);
            let mut outside = (!equality.eval(&sample).is_zero()).then(|| sample.clone());
            if outside.is_none() {
                outside = probe.point_with(equality.to_vector().plus(&Int::MINUS_ONE).row())?;
            }
            if outside.is_none() {
                outside = probe.point_with(equality.complement().row())?;
            }
            let Some(point) = outside else {
                proved += 1;
                continue;
            };
            // The combinations that vanish at the new point are the equalities that remain.
            tick(equalities.cost())?;
            let pivot = equality.eval(&point);
            for row in proved + 1..equalities.height() {
                let value = equalities.row(row).eval(&point);
                if !value.is_zero() {
                    equalities.combine_rows(row, &pivot, proved, &-value);
                    equalities.reduce_row(row);
                }
            }
            equalities.swap_remove(proved);
        }
        Ok(())
    }
}

impl Conjunct {
    /// Moves an integer point by one along each axis that allows it. No equality can hold such a variable.
    /// Returns for each coordinate whether it has moved.
    fn walk_axes(&self, point: &mut [Int]) -> Vec<bool> {
        let mut has_moved = vec![false; point.len()];
        let mut slacks: Vec<Int> = self.inequalities.rows().map(|row| row.eval(point)).collect();
        // A step along one axis can make room for a step along another.
        for var in (0..self.n_var()).chain((0..self.n_var()).rev()) {
            let column = 1 + var;
            if has_moved[var]
                || self.equalities.uses_column(column)
                || self.locals.numerators.uses_column(column)
            {
                continue;
            }
            let after =
                |row: usize, slack: &Int, step: i64| self.inequalities.get(row, column) * step + slack;
            let users = self.inequalities.rows_using(column);
            let stays_inside =
                |&step: &i64| users.clone().all(|row| !after(row, &slacks[row], step).is_negative());
            if let Some(step) = [1, -1].into_iter().find(stays_inside) {
                users.for_each(|row| slacks[row] = after(row, &slacks[row], step));
                point[var] += step;
                has_moved[var] = true;
            }
        }
        has_moved
    }

    /// The same points, with all equalities that hold among the variables and locals.
    pub fn with_all_equalities(&self) -> Result<Option<Self>> {
        let (mut core, mut definitions) = (self.clone(), Matrix::new(self.width()));
        if self.equalities_only_define() {
            std::mem::swap(&mut core.equalities, &mut definitions);
        }
        let (mut span, mut probe) = (Span(None), Probe::new(core)?);
        span.include(&mut probe, self.width() - 1)?;
        let Span(Some(equalities)) = span else {
            return Ok(None);
        };
        probe.conjunct.equalities.append(&definitions);
        probe.conjunct.equalities.append(&equalities);
        probe.conjunct.simplified()
    }
}

pub(crate) fn affine_hull(parts: &[Part]) -> Result<Option<Conjunct>> {
    let mut span = Span(None);
    for part in parts {
        if span.0.as_ref().is_none_or(|equalities| !equalities.is_empty()) {
            span.include(&mut Probe::new(Conjunct::clone(part))?, part.n_var())?;
        }
    }
    let Span(Some(equalities)) = span else {
        return Ok(None);
    };
    Conjunct { equalities, ..Conjunct::universe(parts[0].n_var()) }.simplified()
}

/// The constraints of the parts that hold on all of them, after relaxing their constants if `shift`.
pub(crate) fn simple_hull(parts: &[Part], shift: bool) -> Result<Option<Conjunct>> {
    let first = match parts {
        [] => return Ok(None),
        [only] => return Ok(Some(Conjunct::clone(only))),
        [first, ..] => first,
    };
    let mut hull = Conjunct::universe(first.n_var());
    let mut known = Vec::new();
    for part in parts {
        if let Some(part) = part.without_existentials()? {
            hull.import(&part.locals);
            known.push(part);
        }
    }
    let mut probes = Vec::new();
    for part in &known {
        let mut aligned = hull.clone();
        aligned.conjoin(part);
        let probe = Probe::new(aligned)?;
        if probe.has_point()? {
            probes.push(probe);
        }
    }
    if probes.is_empty() {
        return Ok(None);
    }
    let mut candidates = Matrix::new(hull.width());
    for probe in &probes {
        for row in probe.conjunct.half_spaces().rows() {
            tick(candidates.cost())?;
            if !candidates.rows().any(|seen| seen.tail(usize::from(shift)) == row.tail(usize::from(shift))) {
                candidates.push(row);
            }
        }
    }
    for candidate in candidates.rows() {
        if let Some(valid) = relaxed(candidate.to_vector(), &mut probes, shift)? {
            hull.inequalities.push(valid.row());
        }
    }
    if shift && let Some(span) = affine_hull(parts)? {
        hull.conjoin(&span);
    }
    hull.irredundant()
}

/// `inequality`, or a translate if `shift`, that holds on all probes.
fn relaxed(mut inequality: Vector, probes: &mut [Probe], shift: bool) -> Result<Option<Vector>> {
    for Probe { conjunct, tableau } in probes {
        if conjunct.plain_implies(inequality.row()) || tableau.implies(inequality.row())? {
            continue;
        }
        match if shift { tableau.minimum(inequality.row())? } else { Optimum::Unbounded } {
            Optimum::Finite(least) => inequality.add_at(0, &-ceil(&least)),
            _ => return Ok(None),
        }
    }
    Ok(Some(inequality))
}

/// Collects the vertices, rays and lines of the parts, and finds the facets around them.
pub(crate) fn convex_hull(parts: &[Part]) -> Result<Option<Conjunct>> {
    let mut polyhedra = Vec::new();
    for part in parts {
        if let Some(tight) = part.with_all_equalities()?
            && let Some(plain) = tight.without_locals(|_| true)?
            && let Some(plain) = plain.irredundant()?
        {
            polyhedra.push(plain);
        }
    }
    if polyhedra.len() < 2 {
        return Ok(polyhedra.pop());
    }
    let width = polyhedra[0].width();
    let mut generators = System { equalities: Matrix::new(width), inequalities: Matrix::new(width) };
    for polyhedron in &polyhedra {
        let own = crate::solve::generators(polyhedron.system())?;
        generators.equalities.append(&own.equalities);
        generators.inequalities.append(&own.inequalities);
    }
    let System { equalities, inequalities } = dual_cone(&generators)?;
    Conjunct { equalities, inequalities, ..Conjunct::universe(width - 1) }.simplified()
}
