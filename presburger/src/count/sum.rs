//! The sum of a quasi-polynomial over the integer points of a conjunct, as a function of its parameters.
//!
//! Variables are summed away in groups, and each step splits the *parameters* alone. So the pieces
//! of the result are disjoint as they come, and none is ever added to another.
//!
//! Most loop nests have, at each step, a variable whose bounds are integer expressions of the
//! others, plus floors of the parameters, and whose rival bounds differ only in the parameters.
//! Faulhaber's formula sums it. The bounds are compared as rationals: rounding keeps their order,
//! and a range that holds no integer has the sum zero, so no floor enters a constraint.
//!
//! Where there is no such variable, a connected group goes at once: `barvinok.rs` sums it on each
//! chamber of its vertices, in time that is polynomial in the digits of the coefficients.

use num_integer::Integer;

use super::barvinok::Cones;
use super::bernoulli::Bernoulli;
use super::polynomial::Polynomial;
use super::region::Region;
use crate::arith::{Matrix, Row};
use crate::conjunct::Conjunct;
use crate::polytope::{Decomposition, is_bounded, on_parameters};
use crate::{Error, ErrorKind, Int, Result, tick};

/// Disjoint conjuncts on the first `n_param` variables of `part`, each with the sum over the
/// others. The sum is zero elsewhere. `part` has an integer point, and no existentials.
pub(super) fn sum(
    part: &Conjunct,
    n_param: usize,
    weight: &Polynomial,
) -> Result<Vec<(Conjunct, Polynomial)>> {
    let (mut pending, mut pieces) = (vec![Region::new(part, n_param, weight)?], Vec::new());
    let mut bernoulli = Bernoulli::default();
    while let Some(mut region) = pending.pop() {
        tick(region.conjunct.cost())?;
        region.solve_equalities()?;
        sum_windows(&mut region);
        let mut next = simplest_variable(&region).filter(|(n_case, _)| *n_case <= 1);
        if next.is_none() && !region.live.is_empty() {
            if !region.reduce()? {
                continue;
            }
            sum_windows(&mut region);
            next = simplest_variable(&region);
        }
        match next {
            Some((0, _)) => return Err(infinite()),
            Some((_, column)) => pending.extend(by_faulhaber(&region, column, &mut bernoulli)?),
            None if region.live.is_empty() => {
                pieces.push((on_parameters(&region.conjunct, n_param), region.weight))
            }
            None => pending.extend(by_chambers(&region, &mut bernoulli)?),
        }
    }
    Ok(pieces)
}

/// A ray of any region is the shadow of a ray of the conjunct, and that has an integer point.
fn infinite() -> Error {
    Error::new(ErrorKind::Unbounded, "there are infinitely many points to count or to sum over")
}

/// The rows that bound a column from below, for a `sign` of 1, or from above.
fn bounds(rows: &Matrix, column: usize, sign: i32) -> Vec<Row<'_>> {
    rows.rows().filter(|row| row.sign(column) == sign).collect()
}

/// Sums each variable that has the same number of values everywhere, and that the weight lacks.
///
/// Such is the number of a tile, or a floor that nothing else uses: `0 <= e - a x < a m` has `m` solutions.
fn sum_windows(region: &mut Region) {
    for column in region.live.clone().into_iter().rev() {
        let rows = &region.conjunct.inequalities;
        if let ([lower], [upper]) = (&bounds(rows, column, 1)[..], &bounds(rows, column, -1)[..])
            && lower.tail(1).is_opposite(upper.tail(1))
            && let (size, rest) = (lower.get(0) + upper.get(0) + 1).div_rem(&lower.get(column))
            && size.is_positive()
            && rest.is_zero()
            && !region.weight.involves(&|var| var == column - 1)
        {
            region.conjunct.inequalities.retain(|_, row| row.sign(column) == 0);
            region.live.retain(|live| *live != column);
            region.weight = region.weight.scaled(&size, &Int::ONE);
        }
    }
}

/// Among the variables that Faulhaber's formula can sum, the one with the fewest pairs of bounds.
/// Returns that number, and its column.
fn simplest_variable(region: &Region) -> Option<(usize, usize)> {
    let cases = |column: usize| {
        let [lower, upper] = [1, -1].map(|sign| bounds(&region.conjunct.inequalities, column, sign));
        let is_unit = |row: &Row| row.get(column).abs() == region.content(*row);
        let is_parallel = |pair: &[Row]| {
            let (a, b) = (pair[0], pair[1]);
            region.live.iter().all(|&at| a.get(at) * b.get(column) == b.get(at) * a.get(column))
        };
        let is_simple = |side: &[Row]| side.iter().all(is_unit) && side.windows(2).all(is_parallel);
        let n_case = lower.len() * upper.len();
        (n_case == 0 || (is_simple(&lower) && is_simple(&upper))).then_some((n_case, column))
    };
    // Among equals the last, which in a loop nest is the innermost.
    region.live.iter().rev().filter_map(|&column| cases(column)).min_by_key(|(n_case, _)| *n_case)
}

/// One region for each pair of a lower and an upper bound, where those two are the tightest.
fn by_faulhaber(region: &Region, column: usize, bernoulli: &mut Bernoulli) -> Result<Vec<Region>> {
    let (rows, rest) = region.separated(&[column]);
    let antidifference = bernoulli.antidifference(&region.weight, column - 1)?;
    let [lower, upper] = [1, -1].map(|sign| bounds(&rows, column, sign));
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for row in &lower {
        before.push(region.solved_for(*row, column)?.ceil()?.horner(&antidifference)?.negated());
    }
    for row in &upper {
        after.push(
            region.solved_for(*row, column)?.floor()?.plus(&Polynomial::one())?.horner(&antidifference)?,
        );
    }
    let live: Vec<usize> = region.live.iter().copied().filter(|live| *live != column).collect();
    let mut regions = Vec::new();
    for (first, before) in before.iter().enumerate() {
        for (last, after) in after.iter().enumerate() {
            tick(rest.cost())?;
            let mut conjunct = rest.clone();
            // Adds that `row` holds where `tight` is zero, with room to spare if `strictly`.
            let mut require = |row: Row, tight: Row, strictly: bool| {
                let at = conjunct.inequalities.push(row);
                conjunct.inequalities.eliminate(at, column, tight);
                conjunct.inequalities.add_at(at, 0, &Int::from(-i64::from(strictly)));
                conjunct.inequalities.tighten_row(at);
            };
            require(upper[last], lower[first], false);
            for (side, chosen) in [(&lower, first), (&upper, last)] {
                (0..side.len())
                    .filter(|&at| at != chosen)
                    .for_each(|at| require(side[at], side[chosen], at < chosen));
            }
            if rows.height() == 2 || !conjunct.tableau()?.is_empty() {
                regions.push(Region { conjunct, live: live.clone(), weight: after.plus(before)? });
            }
        }
    }
    Ok(regions)
}

/// One region for each chamber of the first connected group of variables.
fn by_chambers(region: &Region, bernoulli: &mut Bernoulli) -> Result<Vec<Region>> {
    let columns = region.first_component();
    let (rows, rest) = region.separated(&columns);
    if !is_bounded(&rows, &columns)? {
        return Err(infinite());
    }
    let Decomposition { vertices, chambers } = Decomposition::new(&rest, &rows, &columns)?;
    let shares = Cones::new(&rows, &columns, &vertices)?.shares(&rest.locals, &region.weight, bernoulli)?;
    let live: Vec<usize> = region.live.iter().copied().filter(|live| !columns.contains(live)).collect();
    let mut regions = Vec::new();
    for chamber in chambers {
        let weight = Polynomial::sum(chamber.vertices.iter().map(|&vertex| &shares[vertex]))?;
        regions.push(Region { conjunct: chamber.domain, live: live.clone(), weight });
    }
    Ok(regions)
}
