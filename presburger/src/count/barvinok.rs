//! Sums over a simple polytope, vertex by vertex (Barvinok, 1994).
//!
//! By Brion's theorem, the sum of `w(x) e^(t c.x)` over a polytope is the sum of the same over the
//! cone at each vertex, each taken as a meromorphic function of `t`. The sum that we want is the
//! constant term at `t = 0`, for any direction `c` that is orthogonal to no edge of a cone.
//!
//! A cone is `A x >= A v`. If `A` is unimodular, its points are `A^-1 (ceil(A v) + k)` for all
//! natural vectors `k`, and the sum is a product of geometric series. Otherwise a short vector of
//! the lattice replaces each row of `A` in turn, which gives a signed sum of cones with at most
//! half the determinant, and mostly far less. Cones with dependent rows are left out of it: they
//! hold lines, so their functions are zero.

use std::collections::BTreeMap;

use num_integer::Integer;

use super::bernoulli::{Bernoulli, Series, rising};
use super::polynomial::{Atom, Polynomial};
use crate::arith::{Matrix, Row, Vector};
use crate::conjunct::Locals;
use crate::polytope::Vertex;
use crate::solve::reduced_basis;
use crate::{Int, Result, tick};

/// A unimodular cone, which counts `sign` times.
struct Cone {
    sign: i32,
    normals: Matrix,
    /// The columns of the inverse of `normals`, as rows.
    edges: Matrix,
}

/// The cones of the vertices of a polytope.
pub(super) struct Cones<'a> {
    columns: &'a [usize],
    vertices: &'a [Vertex],
    cones: Vec<Vec<Cone>>,
    direction: Vector,
}

impl<'a> Cones<'a> {
    /// For the polytope that `rows` define in `columns`.
    pub fn new(rows: &Matrix, columns: &'a [usize], vertices: &'a [Vertex]) -> Result<Self> {
        let mut cones = Vec::with_capacity(vertices.len());
        for vertex in vertices {
            let mut normals = Matrix::new(columns.len());
            for &facet in &vertex.facets {
                let at = normals
                    .push(columns.iter().map(|&column| rows.get(facet, column)).collect::<Vector>().row());
                normals.reduce_row(at);
            }
            cones.push(unimodular_cones(normals)?);
        }
        let direction = generic_direction(&cones, columns.len())?;
        Ok(Self { columns, vertices, cones, direction })
    }

    /// What each vertex adds to the sum of `weight`, wherever it is a vertex.
    pub fn shares(
        &self,
        locals: &Locals,
        weight: &Polynomial,
        bernoulli: &mut Bernoulli,
    ) -> Result<Vec<Polynomial>> {
        let powers = weight.collected(|atom| self.axis(atom).is_some());
        let degree = powers.iter().map(|(monomial, _)| monomial.len()).max().unwrap_or(0);
        let n_term = self.columns.len() + degree + 1;
        let series = (0..=degree)
            .map(|power| bernoulli.geometric_series(power, n_term))
            .collect::<Result<Vec<_>>>()?;
        let mut shares = Vec::with_capacity(self.vertices.len());
        for (vertex, cones) in self.vertices.iter().zip(&self.cones) {
            let coordinate =
                |(row, denominator): &(Vector, Int)| Polynomial::of_row(locals, row.row(), denominator);
            let apex = vertex.coordinates.iter().map(coordinate).collect::<Result<Vec<_>>>()?;
            let addends = cones.iter().map(|cone| self.constant_term(cone, &apex, weight, &series));
            shares.push(Polynomial::sum(&addends.collect::<Result<Vec<_>>>()?)?);
        }
        Ok(shares)
    }

    /// Which variable of the polytope an atom is.
    fn axis(&self, atom: &Atom) -> Option<usize> {
        self.columns.iter().position(|column| *atom == Atom::Var(column - 1))
    }

    fn constant_term(
        &self,
        cone: &Cone,
        apex: &[Polynomial],
        weight: &Polynomial,
        series: &[Series],
    ) -> Result<Polynomial> {
        let levels =
            cone.normals.rows().map(|normal| dot(normal, apex)?.ceil()).collect::<Result<Vec<_>>>()?;
        let slopes: Vector = cone.edges.rows().map(|edge| edge.dot(self.direction.row())).collect();
        // From here on, the variable of each axis counts the steps `k` along the edge of that number.
        let on_cone = weight.with_atoms(|atom| {
            let Some(axis) = self.axis(atom) else {
                return Ok(None);
            };
            let steps = levels
                .iter()
                .zip(self.columns)
                .map(|(level, column)| level.plus(&Polynomial::var(column - 1)));
            let along: Vector = cone.edges.rows().map(|edge| edge.get(axis)).collect();
            dot(along.row(), &steps.collect::<Result<Vec<_>>>()?).map(Some)
        })?;
        // The factor `e^(t c.x)` of the first point gives each power of `c.x` a share of the pole.
        let mut by_power: BTreeMap<usize, Vec<Polynomial>> = BTreeMap::new();
        for (monomial, coefficient) in on_cone.collected(|atom| self.axis(atom).is_some()) {
            let mut exponents = vec![0; self.columns.len()];
            monomial.iter().filter_map(|atom| self.axis(atom)).for_each(|axis| exponents[axis] += 1);
            let pole = principal_part(&exponents, slopes.row(), series)?;
            for (power, factor) in pole.coefficients.iter().rev().enumerate() {
                let share = coefficient
                    .scaled(&(factor * i64::from(cone.sign)), &(&pole.denominator * rising(0, power)));
                by_power.entry(power).or_default().push(share);
            }
        }
        let coefficients = by_power.values().map(Polynomial::sum).collect::<Result<Vec<_>>>()?;
        dot(slopes.row(), &levels)?.horner(&coefficients)
    }
}

fn dot(factors: Row, values: &[Polynomial]) -> Result<Polynomial> {
    Polynomial::sum(
        &factors.terms().map(|(at, factor)| values[at].scaled(&factor, &Int::ONE)).collect::<Vec<_>>(),
    )
}

/// The Laurent series in `t` of the sum of `k^exponents e^(t slopes.k)` over all natural vectors
/// `k`, from its pole up to its constant term.
fn principal_part(exponents: &[usize], slopes: Row, series: &[Series]) -> Result<Series> {
    let order = exponents.len() + exponents.iter().sum::<usize>();
    let mut product = Series { coefficients: vec![Int::ZERO; order + 1], denominator: Int::ONE };
    product.coefficients[0] = Int::ONE;
    for (&exponent, slope) in exponents.iter().zip(slopes.iter()) {
        tick(1 + (order * order * (1 + product.denominator.bits() / 256) / 64) as u64)?;
        let Series { coefficients, denominator } = &series[exponent];
        let factor: Vec<Int> = (0..=order).map(|j| &coefficients[j] * slope.pow(j as u32)).collect();
        for j in (0..=order).rev() {
            product.coefficients[j] = (0..=j).map(|i| &product.coefficients[i] * &factor[j - i]).sum();
        }
        product.denominator *= denominator * slope.pow(1 + exponent as u32);
    }
    Ok(product)
}

/// A direction that is orthogonal to no edge, with small entries.
fn generic_direction(cones: &[Vec<Cone>], dimension: usize) -> Result<Vector> {
    // An edge constrains only the entry at which it ends, and rules out one value of it.
    let mut direction = Vector::zero(dimension);
    for axis in 0..dimension {
        let mut taken = std::collections::BTreeSet::new();
        for cone in cones.iter().flatten() {
            tick(cone.edges.cost())?;
            for edge in cone.edges.rows().filter(|edge| edge.last_nonzero() == Some(axis)) {
                let (value, remainder) = (-edge.dot(direction.row())).div_rem(&edge.get(axis));
                taken.extend(remainder.is_zero().then_some(value));
            }
        }
        let mut value = Int::ONE;
        while taken.contains(&value) {
            value = if value.is_positive() { -value } else { -value + 1 };
        }
        direction.set(axis, value);
    }
    Ok(direction)
}

/// Barvinok's decomposition of the cone with these independent normals.
fn unimodular_cones(normals: Matrix) -> Result<Vec<Cone>> {
    let (mut pending, mut cones) = (vec![(1, normals)], Vec::new());
    while let Some((sign, normals)) = pending.pop() {
        let (inverse, denominator) = inverted(&normals)?;
        if denominator.is_one() {
            cones.push(Cone { sign, normals, edges: inverse.transposed() });
            continue;
        }
        let weights = short_combination(&inverse, &denominator)?;
        let mut short = Vector::zero(normals.width());
        weights.row().terms().for_each(|(at, weight)| short.combine(&Int::ONE, normals.row(at), &weight));
        short.divide(&short.row().gcd());
        for (at, weight) in weights.row().terms() {
            let mut smaller = normals.clone();
            smaller.set_row(at, short.row());
            pending.push((sign * weight.sign(), smaller));
        }
    }
    Ok(cones)
}

/// Weights that combine the normals to a multiple of `denominator`: none above half of it, and one
/// positive. The rows of `inverse` generate the lattice of such weights.
fn short_combination(inverse: &Matrix, denominator: &Int) -> Result<Vector> {
    let centered =
        |entry: Int| &entry - (&entry * 2 + denominator).div_floor(&(denominator * 2)) * denominator;
    let reduced = reduced_basis(inverse)?;
    let candidates = reduced.rows().map(|row| row.iter().map(centered).collect::<Vector>());
    let mut weights = (candidates.filter(|weights| !weights.row().is_zero()))
        .min_by_key(|weights| weights.row().magnitude())
        .expect("an inverse with a denominator has a row that is not integral");
    if !weights.row().iter().any(|weight| weight.is_positive()) {
        weights.negate();
    }
    Ok(weights)
}

/// The inverse of a regular matrix, over its least positive denominator.
fn inverted(matrix: &Matrix) -> Result<(Matrix, Int)> {
    let n = matrix.height();
    let mut both = matrix.clone();
    both.widen(2 * n);
    (0..n).for_each(|at| both.set(at, n + at, Int::ONE));
    for at in 0..n {
        tick(both.cost())?;
        let row = (at..n).find(|&row| both.sign(row, at) != 0).expect("the normals are independent");
        both.swap_rows(at, row);
        let pivot = both.row(at).to_vector();
        both.eliminate_column(at, pivot.row());
        both.set_row(at, pivot.row());
        (0..n).for_each(|row| both.reduce_row(row));
    }
    let denominator = (0..n).fold(Int::ONE, |common, at| common.lcm(&both.get(at, at)));
    (0..n).for_each(|at| both.scale_row(at, &(&denominator / both.get(at, at))));
    both.keep_columns(&(n..2 * n).collect::<Vec<_>>());
    Ok((both, denominator))
}
