//! The vertices, rays and lines of a polyhedron, by the double description method.
//!
//! An affine function is not negative on a polyhedron exactly if it is not negative at each vertex,
//! does not fall along a ray, and is constant along each line. That is Farkas' lemma with no
//! multipliers to eliminate.

use num_integer::Integer;
use polyloom_presburger::{Int, Result, tick};
use smallvec::SmallVec;

/// Homogeneous coordinates: the first entry is positive for a point and zero for a direction.
pub type Vector = Vec<Int>;

#[derive(Clone, Debug, Default)]
pub struct Generators {
    /// Vertices and rays.
    pub rays: Vec<Vector>,
    pub lines: Vec<Vector>,
}

pub fn dot(a: &[Int], b: &[Int]) -> Int {
    a.iter().zip(b).filter(|(x, y)| !x.is_zero() && !y.is_zero()).map(|(x, y)| x * y).sum()
}

/// Divides by the common factor of the entries.
pub fn normalize(vector: &mut [Int]) {
    let mut divisor = Int::from(0);
    for entry in vector.iter().filter(|entry| !entry.is_zero()) {
        divisor = divisor.gcd(entry);
        if divisor.is_one() {
            return;
        }
    }
    vector.iter_mut().filter(|entry| !entry.is_zero()).for_each(|entry| *entry = &*entry / &divisor);
}

/// `a * x - b * y`, without a common factor.
pub fn combine(a: &Int, x: &[Int], b: &Int, y: &[Int]) -> Vector {
    let mut result: Vector = x.iter().zip(y).map(|(x, y)| a * x - b * y).collect();
    normalize(&mut result);
    result
}

/// Removes a vector of `basis` along which `row` grows, if there is one, and makes `row` constant
/// along the others and along `also`.
pub fn eliminate<'a>(
    basis: &'a mut Vec<Vector>,
    also: impl Iterator<Item = &'a mut Vector>,
    row: &[Int],
) -> Option<Vector> {
    let mut pivot = basis.remove(basis.iter().position(|vector| !dot(vector, row).is_zero())?);
    if dot(&pivot, row).is_negative() {
        pivot.iter_mut().for_each(|entry| *entry = -&*entry);
    }
    let slope = dot(&pivot, row);
    for vector in basis.iter_mut().chain(also) {
        let value = dot(vector, row);
        if !value.is_zero() {
            *vector = combine(&slope, vector, &value, &pivot);
        }
    }
    Some(pivot)
}

pub fn identity(width: usize) -> Vec<Vector> {
    (0..width).map(|i| (0..width).map(|j| Int::from(i32::from(i == j))).collect()).collect()
}

/// One bit for each inequality that holds with equality.
type Tight = SmallVec<[u64; 2]>;

/// The generators of the points where the rows, each a constant and coefficients, are zero or not negative.
pub fn of(width: usize, equalities: &[Vector], inequalities: &[Vector]) -> Result<Generators> {
    let mut lines = identity(width);
    let is_point = lines[0].clone();
    for row in equalities {
        eliminate(&mut lines, std::iter::empty(), row);
    }
    let mut rays: Vec<(Vector, Tight)> = Vec::new();
    let mut all_tight = Tight::from_elem(0, (inequalities.len() + 1).div_ceil(64));
    for (number, row) in [&is_point].into_iter().chain(inequalities).enumerate() {
        let mark = |tight: &mut Tight| tight[number / 64] |= 1 << (number % 64);
        if let Some(pivot) = eliminate(&mut lines, rays.iter_mut().map(|ray| &mut ray.0), row) {
            rays.iter_mut().for_each(|ray| mark(&mut ray.1));
            rays.push((pivot, all_tight.clone()));
        } else {
            let values: Vec<Int> = rays.iter().map(|ray| dot(&ray.0, row)).collect();
            let mut crossings = Vec::new();
            for outside in (0..rays.len()).filter(|at| values[*at].is_negative()) {
                for inside in (0..rays.len()).filter(|at| values[*at].is_positive()) {
                    tick(1 + rays.len() as u64 / 16)?;
                    // Two rays span an edge if no third is tight wherever both are.
                    let mut both: Tight =
                        rays[inside].1.iter().zip(&rays[outside].1).map(|(a, b)| a & b).collect();
                    let covers = |at: usize| {
                        at != inside
                            && at != outside
                            && rays[at].1.iter().zip(&both).all(|(a, b)| a & b == *b)
                    };
                    if !(0..rays.len()).any(covers) {
                        mark(&mut both);
                        crossings.push((
                            combine(&values[inside], &rays[outside].0, &values[outside], &rays[inside].0),
                            both,
                        ));
                    }
                }
            }
            rays.iter_mut()
                .zip(&values)
                .filter(|(_, value)| value.is_zero())
                .for_each(|(ray, _)| mark(&mut ray.1));
            let mut values = values.iter();
            rays.retain(|_| values.next().is_some_and(|value| !value.is_negative()));
            rays.append(&mut crossings);
        }
        mark(&mut all_tight);
    }
    Ok(Generators { rays: rays.into_iter().map(|ray| ray.0).collect(), lines })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows<const N: usize>(rows: &[[i64; N]]) -> Vec<Vector> {
        rows.iter().map(|row| row.map(Int::from).to_vec()).collect()
    }

    #[test]
    fn a_cut_square_has_five_vertices() {
        let mut found =
            of(3, &[], &rows(&[[0, 1, 0], [0, 0, 1], [2, -1, 0], [2, 0, -1], [3, -1, -1]])).unwrap();
        found.rays.sort();
        assert_eq!(found.rays, rows(&[[1, 0, 0], [1, 0, 2], [1, 1, 2], [1, 2, 0], [1, 2, 1]]));
        assert!(found.lines.is_empty());
    }

    #[test]
    fn a_half_plane_has_a_line_and_a_ray() {
        let found = of(3, &[], &rows(&[[-1, 1, 0]])).unwrap();
        assert_eq!((found.rays, found.lines), (rows(&[[1, 1, 0], [0, 1, 0]]), rows(&[[0, 0, 1]])));
    }
}
