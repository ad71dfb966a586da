//! Integer vectors, and bases of the directions that rows leave free.

use num_integer::Integer;
use polyloom_presburger::Int;

pub type Vector = Vec<Int>;

pub fn dot(a: &[Int], b: &[Int]) -> Int {
    a.iter().zip(b).filter(|(x, y)| !x.is_zero() && !y.is_zero()).map(|(x, y)| x * y).sum()
}

/// Divides by the common factor of the entries.
fn normalize(vector: &mut [Int]) {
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
fn combine(a: &Int, x: &[Int], b: &Int, y: &[Int]) -> Vector {
    let mut result: Vector = x.iter().zip(y).map(|(x, y)| a * x - b * y).collect();
    normalize(&mut result);
    result
}

/// Removes a vector of `basis` along which `row` grows, if there is one, and makes `row` constant
/// along the others.
pub fn eliminate(basis: &mut Vec<Vector>, row: &[Int]) -> Option<Vector> {
    let mut pivot = basis.remove(basis.iter().position(|vector| !dot(vector, row).is_zero())?);
    if dot(&pivot, row).is_negative() {
        pivot.iter_mut().for_each(|entry| *entry = -&*entry);
    }
    let slope = dot(&pivot, row);
    for vector in basis {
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
