//! Linear algebra on the small integer matrices of loop directions and subscripts.

use num_integer::Integer;

pub type Row = Vec<i64>;

pub fn dot(a: &[i64], b: &[i64]) -> i64 {
    a.iter().zip(b).fold(0, |sum, (x, y)| sum.saturating_add(x.saturating_mul(*y)))
}

/// A basis of the directions in which none of `rows` changes, each with coprime entries.
///
/// Entries saturate, so absurd coefficients mislead the cost model at worst: no proof rests on this.
pub fn kernel<'a>(width: usize, rows: impl IntoIterator<Item = &'a Row>) -> Vec<Row> {
    let identity = (0..width).map(|i| (0..width).map(|j| (i == j).into()).collect());
    rows.into_iter().fold(identity.collect(), |basis, row| restrict(basis, row))
}

/// A basis of the combinations of `basis` in which `row` does not change.
pub fn restrict(mut basis: Vec<Row>, row: &[i64]) -> Vec<Row> {
    let Some(position) = basis.iter().position(|direction| dot(direction, row) != 0) else { return basis };
    let pivot = basis.remove(position);
    let scale = dot(&pivot, row);
    for direction in &mut basis {
        let change = dot(direction, row);
        for (entry, along) in direction.iter_mut().zip(&pivot) {
            *entry = entry.saturating_mul(scale).saturating_sub(along.saturating_mul(change)).max(-i64::MAX);
        }
        let divisor = direction.iter().fold(0, |divisor, entry| entry.gcd(&divisor)).max(1);
        direction.iter_mut().for_each(|entry| *entry /= divisor * scale.signum());
    }
    basis
}

/// The direction of one dimension.
pub fn unit(dimension: usize, width: usize) -> Row {
    (0..width).map(|d| (d == dimension).into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skewed_band_leaves_the_diagonal_free() {
        assert_eq!(kernel(3, &[vec![2, 1, 0], vec![2, 0, 1]]), [vec![-1, 2, 2]]);
        assert_eq!(kernel(2, &[vec![1, 1], vec![3, 3]]), [vec![-1, 1]]);
        assert!(kernel(1, &[vec![-4]]).is_empty());
    }
}
