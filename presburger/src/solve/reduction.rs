//! A change of variables after which a polytope is thin along the first (Lenstra, 1983).
//!
//! Let `w_i` be the range of inequality `a_i` over the polytope. Two of its points differ by a
//! vector with every `|a_i v| <= w_i`; and at its centroid, inequality `i` has a slack of at least
//! `w_i / (n + 1)`. So in the norm `|v|^2 = sum (a_i v / w_i)^2` the polytope is a ball, up to a
//! factor that depends only on its size. In a basis that is LLL-reduced for that norm, either the
//! ball holds an integer point, or few values of the last coordinate meet the polytope.
//!
//! This takes one linear program for each inequality, where generalized basis reduction takes
//! several, of twice the dimension, for each swap.

use num_integer::Integer;

use crate::arith::Matrix;
use crate::{Int, Result, tick};

/// Changes the first `n` variables of `targets`, given the positive range of each of `rows`.
pub(crate) fn reduce_basis(
    mut rows: Matrix,
    ranges: &[Int],
    n: usize,
    targets: &mut [&mut Matrix],
) -> Result<()> {
    // Powers of two are close enough to `1 / w_i`, and keep the norm integral.
    let widest = ranges.iter().map(Int::bits).max().unwrap_or(0);
    for (row, range) in ranges.iter().enumerate() {
        rows.scale_row(row, &Int::from(2).pow((widest - range.bits()) as u32));
    }
    shorten_columns(&rows, n, targets)?;
    for matrix in targets {
        (0..n / 2).for_each(|var| matrix.swap_columns(1 + var, n - var));
    }
    Ok(())
}

/// Finds the column operations that LLL-reduce columns `1..=n` of `vectors`, which must be
/// independent, and applies them to `targets`. The short vectors come first.
pub(super) fn shorten_columns(vectors: &Matrix, n: usize, targets: &mut [&mut Matrix]) -> Result<()> {
    let mut basis = Orthogonalized::new(vectors, n)?;
    let mut k = 1;
    while k < n {
        tick(n as u64 * (1 + (basis.minors[n].bits() as u64 / 256).pow(2)))?;
        basis.shorten(k, k - 1, targets);
        if basis.swap_if_shorter(k) {
            targets.iter_mut().for_each(|matrix| matrix.swap_columns(k, k + 1));
            k = (k - 1).max(1);
        } else {
            (0..k - 1).rev().for_each(|earlier| basis.shorten(k, earlier, targets));
            k += 1;
        }
    }
    Ok(())
}

/// Short rows that generate the same lattice as the independent `rows`.
pub(crate) fn reduced_basis(rows: &Matrix) -> Result<Matrix> {
    let n = rows.height();
    let mut columns = rows.transposed().scattered(&(1..=n).collect::<Vec<_>>(), 1 + n);
    shorten_columns(&columns.clone(), n, &mut [&mut columns])?;
    columns.remove_column(0);
    Ok(columns.transposed())
}

/// The Gram-Schmidt data of a basis, in integers (de Weger, 1987).
struct Orthogonalized {
    /// `minors[i]` is the Gram determinant of the first `i` vectors.
    minors: Vec<Int>,
    /// `projections[i][j]`, for `j < i`, is `minors[j + 1]` times the Gram-Schmidt coefficient.
    projections: Vec<Vec<Int>>,
}

impl Orthogonalized {
    /// For the columns of the first `n` variables, which must be independent.
    fn new(vectors: &Matrix, n: usize) -> Result<Self> {
        let mut basis = Self { minors: vec![Int::ONE], projections: Vec::new() };
        for i in 0..n {
            tick(vectors.cost() * (1 + i as u64))?;
            let mut own: Vec<Int> = Vec::new();
            for j in 0..=i {
                let mut product: Int = vectors.rows().map(|row| row.get(1 + i) * row.get(1 + j)).sum();
                let other = basis.projections.get(j).unwrap_or(&own);
                for l in 0..j {
                    product = (product * &basis.minors[l + 1] - &own[l] * &other[l]) / &basis.minors[l];
                }
                own.push(product);
            }
            basis.minors.extend(own.pop());
            basis.projections.push(own);
        }
        Ok(basis)
    }

    /// Subtracts from vector `k` the multiple of an earlier one that leaves it shortest.
    fn shorten(&mut self, k: usize, earlier: usize, targets: &mut [&mut Matrix]) {
        let minor = &self.minors[earlier + 1];
        let multiple = (&self.projections[k][earlier] * 2 + minor).div_floor(&(minor * 2));
        if multiple.is_zero() {
            return;
        }
        self.projections[k][earlier] -= &multiple * minor;
        for l in 0..earlier {
            let change = &multiple * &self.projections[earlier][l];
            self.projections[k][l] -= change;
        }
        for matrix in targets {
            matrix.add_column(1 + k, 1 + earlier, &-&multiple);
        }
    }

    /// Swaps vectors `k - 1` and `k` if that shrinks their minor by a quarter.
    fn swap_if_shorter(&mut self, k: usize) -> bool {
        let Self { minors, projections } = self;
        let between = projections[k][k - 1].clone();
        let minor = (&minors[k - 1] * &minors[k + 1] + &between * &between) / &minors[k];
        if &minor * 4 >= &minors[k] * 3 {
            return false;
        }
        projections.swap(k - 1, k);
        projections[k - 1].pop();
        projections[k].push(between.clone());
        for later in &mut projections[k + 1..] {
            let old = later[k].clone();
            later[k] = (&minors[k + 1] * &later[k - 1] - &between * &old) / &minors[k];
            later[k - 1] = (&minor * old + &between * &later[k]) / &minors[k + 1];
        }
        minors[k] = minor;
        true
    }
}
