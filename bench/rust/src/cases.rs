//! The data of each kernel, for a size `n`.

use std::fmt::Debug;
use std::hint::black_box;

use ndarray::Array2;

use crate::{Layer, Run};

/// A name, the size that counts toward the mean, and the kernel as written and optimized.
pub type Case = (&'static str, usize, fn(usize) -> [Run<'static>; 2]);

/// Numbers from 0 to 1.
pub fn floats<T: From<f32>>(count: usize) -> Vec<T> {
    bytes::<f32>(count).into_iter().map(|byte| T::from(byte / 255.0)).collect()
}

fn bytes<T: From<u8>>(count: usize) -> Vec<T> {
    let states = std::iter::successors(Some(count as u64), |it| {
        Some(it.wrapping_mul(6364136223846793005).wrapping_add(1))
    });
    states.skip(2).take(count).map(|state| T::from((state >> 56) as u8)).collect()
}

fn rows(n: usize) -> Vec<Vec<f64>> {
    floats(n * n).chunks(n).map(<[f64]>::to_vec).collect()
}

/// Both work on the same memory, since its alignment matters.
fn pair<I: 'static, O: Clone + Debug + 'static>(
    input: I,
    output: O,
    kernels: [fn(&I, &mut O); 2],
) -> [Run<'static>; 2] {
    let [written, optimized] = kernels.map(|kernel| {
        let mut output = output.clone();
        kernel(&input, &mut output);
        // The text of a float tells its bits, and ndarray prints all elements in the alternate form.
        format!("{output:#?}")
    });
    assert!(written == optimized, "the results differ");
    let data = std::rc::Rc::new(std::cell::RefCell::new((input, output)));
    kernels.map(|kernel| {
        let data = data.clone();
        Box::new(move |count: u32| {
            let (input, output) = &mut *data.borrow_mut();
            (0..count).for_each(|_| kernel(black_box(input), output));
        }) as Run
    })
}

macro_rules! cases {
    ($($name:ident, $n:ident = $size:expr, $input:pat = $given:expr, $output:ident = $initial:expr => $call:expr;)*) => {
        vec![$((stringify!($name), $size, |$n| {
            pair($given, $initial, [
                |$input, $output| {
                    use crate::written::$name;
                    $call
                },
                |$input, $output| {
                    use crate::optimized::$name;
                    $call
                },
            ])
        })),*]
    };
}

fn dominant(n: usize) -> Vec<f64> {
    floats::<f64>(n * n)
        .iter()
        .enumerate()
        .map(|(at, x)| if at % (n + 1) == 0 { x + n as f64 } else { *x })
        .collect()
}

pub fn all() -> Vec<Case> {
    cases! {
        gemm, n = 500, (n, a, b) = (n, floats(n * n), floats(n * n + 1)), c = floats(n * n) => gemm(*n, a, b, c);
        gemm_of_rows, n = 500, (a, b) = (rows(n), rows(n)), c = rows(n) => gemm_of_rows(a, b, c);
        dense_layer, n = 500,
            (layer, x) = (Layer { width: n, units: n, weights: floats(n * n), biases: floats(n) }, floats(n * n)),
            y = floats(n * n) => dense_layer(layer, x, y);
        gram_matrix, n = 500, x = Array2::from_shape_vec((n, n), floats(n * n)).unwrap(), gram = Array2::zeros((n, n))
            => gram_matrix(x, gram);
        matrix_vector, n = 500, (a, x) = (floats(n * n), floats(n)), y = floats(n) => matrix_vector(a, x, y);
        jacobi, n = 500, (n, a) = (n, floats(n * n)), b = floats(n * n) => jacobi(*n, *n, a, b);
        heat, n = 100, (n, a) = (n, floats(n * n * n)), b = floats(n * n * n) => heat(*n, a, b);
        convolution, n = 58, (n, input, weights) = (n, floats(n * n * n), floats(9 * n * n)), output = floats(n * n * n)
            => convolution(*n, *n, input, weights, output);
        fir_filter, n = 200, (signal, taps) = (floats(n * n + n - 1), floats(n)), output = floats(n * n)
            => fir_filter(signal, taps, output);
        distances, n = 500, (n, a, b) = (n, floats(n * n), floats(n * n + 1)), result = floats(n * n)
            => distances(*n, *n, a, b, result);
        shortest_paths, n = 500, (n, edges) = (n, bytes::<u32>(n * n)), distance = bytes(n * n) => {
            distance.copy_from_slice(edges);
            shortest_paths(*n, distance)
        };
        lu, n = 500, (n, matrix) = (n, dominant(n)), a = dominant(n) => {
            a.copy_from_slice(matrix);
            lu(*n, a)
        };
        box_blur, n = 1000, (n, image) = (n, bytes(n * n)), blurred = bytes(n * n) => box_blur(*n, *n, image, blurred);
        sobel, n = 1000, (n, image) = (n, bytes(n * n)), edges = bytes(n * n) => sobel(*n, *n, image, edges);
        grayscale, n = 1000, rgb = bytes(3 * n * n), gray = bytes(n * n) => grayscale(rgb, gray);
    }
}
