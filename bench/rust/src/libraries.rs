//! The products beside matrixmultiply and faer, on one thread. Both fuse multiply-adds.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use crate::cases::floats;
use crate::{Run, seconds};

macro_rules! products {
    ($($module:ident: $ty:ident, $gemm:ident;)*) => {$(
        mod $module {
            use super::*;

            products!(@function same_bits: $ty, strict);
            products!(@function fused: $ty, strict, contract);

            fn by_matrixmultiply(n: usize, a: &[$ty], b: &[$ty], c: &mut [$ty]) {
                let row = n as isize;
                assert!([a.len(), b.len(), c.len()] == [n * n; 3]);
                // Each matrix has `n` rows of `n` elements.
                unsafe { matrixmultiply::$gemm(n, n, n, 1.0, a.as_ptr(), row, 1, b.as_ptr(), row, 1, 1.0, c.as_mut_ptr(), row, 1) }
            }

            fn by_faer(n: usize, a: &[$ty], b: &[$ty], c: &mut [$ty]) {
                let [a, b] = [a, b].map(|it| MatRef::from_row_major_slice(it, n, n));
                matmul(MatMut::from_row_major_slice_mut(c, n, n), Accum::Add, a, b, 1.0, Par::Seq);
            }

            pub fn print_row(n: usize) {
                let (a, b) = (&floats::<$ty>(n * n), &floats::<$ty>(n * n));
                let times = seconds([same_bits, fused, by_matrixmultiply, by_faer].map(|product| {
                    let mut c = floats(n * n);
                    Box::new(move |count: u32| (0..count).for_each(|_| product(n, a, b, &mut c))) as Run
                }));
                let rates: String = times.iter().map(|time| format!(" {:.0} |", 2e-9 * n.pow(3) as f64 / time)).collect();
                println!("| `{}` | {n} |{rates}", stringify!($ty));
            }
        }
    )*};
    (@function $name:ident: $ty:ident, $($option:ident),*) => {
        #[polyloom_macros::optimize($($option),*)]
        fn $name(n: usize, a: &[$ty], b: &[$ty], c: &mut [$ty]) {
            for i in 0..n {
                for j in 0..n {
                    for k in 0..n {
                        c[i * n + j] += a[i * n + k] * b[k * n + j];
                    }
                }
            }
        }
    };
}

products! {
    single: f32, sgemm;
    double: f64, dgemm;
}

pub fn compare_products() {
    println!(
        "\n| GFLOP/s | n | `optimize` | `optimize(contract)` | matrixmultiply | faer |\n|---|--:|--:|--:|--:|--:|"
    );
    for print_row in [single::print_row, double::print_row] {
        [64, 256, 1000].into_iter().for_each(print_row);
    }
}
