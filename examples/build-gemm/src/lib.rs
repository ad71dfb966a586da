//! A matrix product that `build.rs` generates.

mod generated {
    include!(concat!(env!("OUT_DIR"), "/gemm.rs"));
}

/// `c = beta * c + alpha * a * b` for row-major matrices of `m × p`, `p × n` and `m × n` elements.
///
/// # Panics
/// If a slice is too short.
pub fn gemm([m, n, p]: [u32; 3], alpha: f64, beta: f64, a: &[f64], b: &[f64], c: &mut [f64]) {
    let [m, n, p] = [m, n, p].map(i64::from);
    let has_run = generated::fast::run(m, n, p, alpha, beta, a, b, c)
        || generated::plain::run(m, n, p, alpha, beta, a, b, c);
    assert!(has_run, "a slice is too short");
}

#[cfg(test)]
mod tests {
    use super::generated::{fast, plain};

    #[test]
    fn every_shape_gets_the_bits_of_the_plain_loops() {
        for [m, n, p] in
            [[0, 3, 3], [3, 3, 0], [1, 1, 1], [5, 4, 3], [16, 16, 16], [67, 9, 41], [13, 530, 300]]
        {
            let matrix = |len: usize| (0..len).map(|at| (at as f64).sin()).collect::<Vec<_>>();
            let (a, b, mut expected) = (matrix(m * p), matrix(p * n), matrix(m * n));
            for (at, sum) in expected.iter_mut().enumerate() {
                *sum = (0..p).fold(0.5 * *sum, |sum, k| sum + 1.5 * a[at / n * p + k] * b[k * n + at % n]);
            }
            for run in [fast::run, plain::run] {
                let mut c = matrix(m * n);
                assert!(run(m as i64, n as i64, p as i64, 1.5, 0.5, &a, &b, &mut c), "{m} x {n} x {p}");
                assert!(c == expected, "{m} x {n} x {p}");
            }
        }
    }

    #[test]
    #[should_panic = "too short"]
    fn a_short_slice_is_refused() {
        super::gemm([2, 2, 2], 1.0, 1.0, &[0.0; 4], &[0.0; 3], &mut [0.0; 4]);
    }
}
