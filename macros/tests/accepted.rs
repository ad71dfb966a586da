//! Each accepted way to hold data and to write a loop runs optimized code, with the result of the source.
//!
//! A recipe makes code in a debug build too. Floats print all their bits.

#![allow(clippy::needless_range_loop, clippy::unnecessary_cast)]

use std::cell::Cell;

use ndarray::{Array1, Array2, Array3, ArrayRef2, ArrayView2, ArrayViewMut2, Axis, Slice};

thread_local!(static RUNS: Cell<[usize; 2]> = const { Cell::new([0; 2]) });

fn observe(has_run: bool) {
    let mut runs = RUNS.get();
    runs[usize::from(has_run)] += 1;
    RUNS.set(runs);
}

fn floats(count: usize) -> Vec<f32> {
    (0..count).map(|at| (at * at % 23) as f32 / 7.0 - 1.0).collect()
}

fn matrix(rows: usize, columns: usize) -> Array2<f32> {
    Array2::from_shape_vec((rows, columns), floats(rows * columns)).unwrap()
}

#[derive(Debug)]
struct Grid {
    width: u32,
    height: usize,
    cells: Vec<f32>,
    inner: Box<(Vec<Vec<f32>>, [f32; 3])>,
    total: f32,
}

fn grid() -> Grid {
    Grid {
        width: 37,
        height: 5,
        cells: floats(185),
        inner: Box::new((vec![floats(37); 5], [0.5, 2.0, 3.0])),
        total: 0.0,
    }
}

/// `f` is the function. After the arrow stand the numbers of nests that run as written and optimized.
macro_rules! cases {
    ($($name:ident($($option:tt)*): $function:item $call:expr => $runs:expr;)*) => {$(
        #[test]
        fn $name() {
            let written = {
                $function
                format!("{:#?}", $call)
            };
            #[polyloom_macros::optimize(strict, recipe = "blocked", target = "portable", observe = observe, $($option)*)]
            $function
            assert_eq!(format!("{:#?}", $call), written);
            assert_eq!(RUNS.get(), $runs);
        }
    )*};
}

cases! {
    fields(element = f32):
    fn f(mut grid: Grid) -> Grid {
        for y in 0..grid.height {
            for x in 0..grid.width as usize {
                grid.cells[y * grid.width as usize + x] += grid.inner.0[y][x] * grid.inner.1[1];
                grid.total += grid.inner.1[2];
            }
        }
        grid
    }
    f(grid()) => [0, 1];

    fields_beside_one_that_is_borrowed_or_moved():
    fn f(mut grid: Grid) -> Vec<f32> {
        let total: &mut f32 = &mut grid.total;
        for y in 0..grid.height {
            *total += grid.cells[y];
        }
        let mut cells: Vec<f32> = grid.cells;
        for y in 0..grid.height {
            cells[y] += *total;
        }
        cells
    }
    f(grid()) => [0, 2];

    fields_of_packed_structs_and_of_constants():
    fn f(mut a: Vec<f32>) -> Vec<f32> {
        #[repr(C, packed)]
        struct Header { first: u32, tag: u8, second: u32 }
        #[repr(align(4))]
        struct Aligned(Header);
        const LIMITS: (usize, usize) = (1, 9);
        let header = &Aligned(Header { first: 7, tag: 0, second: 5 }).0;
        for i in LIMITS.0.min(8)..header.first.max(header.first) as usize {
            a[i] += 1.0;
        }
        for i in 0..header.second as usize {
            a[i] *= 3.0;
        }
        a
    }
    f(floats(9)) => [1, 1];

    raw_names_and_literals_under_casts():
    fn f(mut a: Vec<u64>) -> Vec<u64> {
        let x = 1_u64;
        for i in x as usize..a.len() {
            let r#x = a[i] & !0x8000_0000 as u64;
            a[i] = x;
        }
        a
    }
    f(vec![u64::MAX; 9]) => [0, 1];

    const_generics():
    fn f<const N: usize>(a: &[[f32; N]; N], points: &[[f32; 2]]) -> [[f32; N]; N] {
        let mut c = [[0.0; N]; N];
        for i in 0..N {
            for j in 0..N {
                let (_, y) = (0, 1);
                c[i][j] = a[j][i] * points[j][y];
            }
        }
        c
    }
    f(&[[1.5, 2.5, 3.5]; 3], &[[1.0, 2.0], [3.0, 4.0], [5.0, 7.0]]) => [0, 1];

    nested_vectors():
    fn f(mut rows: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
        for (i, row) in rows.iter_mut().enumerate().skip(1) {
            for x in row {
                *x += i as f32;
            }
        }
        rows
    }
    (f(vec![floats(40); 3]), f(vec![floats(4), floats(4), floats(5)]), f(Vec::new())) => [2, 1];

    views_of_ndarray():
    fn f(a: ArrayView2<f32>, b: &ArrayRef2<f32>, mut c: ArrayViewMut2<f32>) -> Array2<f32> {
        for i in 0..a.nrows() {
            for j in 0..c.shape()[1] {
                c[[i, j]] = a[(i, j)] - b.row(i)[j];
            }
        }
        c.to_owned()
    }
    (
        f(matrix(9, 50).slice_each_axis(|it| [Slice::new(1, Some(8), 2), (3..40).into()][it.axis.0]), &matrix(4, 37), matrix(4, 37).view_mut()),
        f(matrix(37, 4).t(), &matrix(4, 37), matrix(4, 37).view_mut()),
        f(matrix(4, 37).slice_axis(Axis(0), Slice::new(0, None, -1)), &matrix(4, 37), matrix(4, 37).view_mut()),
    ) => [2, 1];

    arrays_of_ndarray():
    fn f(cube: &Array3<f32>, weights: &Array1<f32>) -> Array2<f32> {
        let mut out = Array2::<f32>::zeros((3, 20));
        for (i, mut row) in out.rows_mut().into_iter().enumerate() {
            for (j, x) in row.iter_mut().enumerate() {
                *x = cube[[i, 1, j]] * weights[j];
            }
        }
        out
    }
    f(&matrix(6, 21).into_shape_with_order((3, 2, 21)).unwrap(), &floats(20).into()) => [0, 1];

    methods_through_references():
    fn f(rows: &mut [&mut [f32]], arrays: &mut [[f32; 4]], mut boxed: Box<[f32; 4]>, k: &[u8]) -> String {
        for row in rows.iter_mut() {
            for j in 0..row.len() {
                row[j] = row[j].abs();
            }
            row.swap(0, 1);
        }
        for array in arrays.iter_mut() {
            for (x, y) in array.iter_mut().zip(boxed.iter()) {
                *x = x.max(*y).sqrt();
            }
        }
        for (x, y) in boxed[1..].iter_mut().zip(k.windows(2)) {
            *x = f32::from(y[0].abs_diff(y[1]));
        }
        let from = &mut boxed[..];
        for array in arrays[1..].iter_mut() {
            array.copy_from_slice(from);
        }
        format!("{rows:?} {arrays:?} {boxed:?}")
    }
    f(&mut [&mut floats(5), &mut floats(5)], &mut [[0.5; 4]; 3], Box::new([0.0, 1.0, 2.0, 3.0]), &[1, 9, 4, 4]) => [0, 4];

    methods_of_ndarray():
    fn f(mut a: Array2<f32>, b: &mut Array2<f32>, c: &mut ArrayRef2<f32>, w: &Array1<f32>) -> String {
        for i in 0..a.dim().0.min(b.nrows()).min(c.ncols()).min(w.len()) {
            a.row_mut(i).fill(b.row(i)[0] + c.row(i)[1]);
            c.row_mut(i).swap(0, 1);
        }
        for (mut to, from) in b.outer_iter_mut().zip(a.outer_iter()) {
            for ((x, y), z) in to.iter_mut().zip(from.iter()).zip(w.iter()) {
                *x = y * z;
            }
        }
        format!("{a:?} {b:?} {c:?}")
    }
    f(matrix(4, 4), &mut matrix(4, 4), &mut matrix(4, 4), &floats(4).into()) => [0, 2];

    reductions_as_values():
    fn f(a: &[f32], b: Box<[f32]>) -> (f32, f32, f32) {
        let dot: f32 = a.iter().zip(&b).map(|(x, y)| x * y).sum();
        let most = a.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        (dot, most, a.iter().rev().map(|&x| x + 2.0).product::<f32>().sqrt())
    }
    f(&floats(30), floats(40).into()) => [0, 3];

    inferred_types_and_sizes_as_data():
    fn f(n: usize, is_on: bool, step: isize, scale: &f64) -> (Vec<Vec<f64>>, f64) {
        const WEIGHTS: [f64; 2] = [0.25, 3.0];
        let (mut rows, offset) = (vec![vec![0.0; n]; n], 0.5);
        let mut total = 0.0;
        for i in 0..n {
            for j in 0..n {
                rows[i][j] = n as f64 * scale + step as f64 * WEIGHTS[j % 2] + offset;
                total += if is_on && rows[i][j] > 0.0 { 0.0 } else { rows[i][j] };
            }
        }
        (rows, total)
    }
    f(9, true, -3, &0.5) => [0, 1];

    sums_start_from_negative_zero():
    fn f(a: &[f32]) -> f32 {
        a.iter().sum()
    }
    (f(&[-0.0; 9]), f(&[])) => [1, 1];

    sizes_from_formulas():
    fn f(h: usize, w: usize, a: &[f32]) -> Vec<f32> {
        const CHANNELS: usize = 2;
        let plane = h * w;
        let mut out = vec![0.0; CHANNELS * plane];
        let h = h.min(2);
        let plane_again = h * w;
        for c in 0..CHANNELS {
            for y in 0..h {
                for x in 0..w {
                    out[c * plane_again + y * w + (w - 1 - x)] = a[c * plane + x];
                }
            }
        }
        out
    }
    f(3, 20, &floats(120)) => [0, 1];

    signed_windows():
    fn f(h: i32, w: i32, image: &[u8]) -> Vec<u8> {
        let mut out = vec![0u8; image.len()];
        for y in 0..h {
            for x in 0..w {
                let mut most = u8::MIN;
                for d in -1..=1 {
                    if x + d < 0 || x + d >= w {
                        continue;
                    }
                    most = most.max(image[(y * w + x + d) as usize]);
                }
                out[(y * w + x) as usize] = (u16::from(most) * 3 / 4) as u8;
            }
        }
        out
    }
    f(3, 40, &(0..120_u8).map(|it| it.wrapping_mul(37)).collect::<Vec<_>>()) => [0, 1];

    methods_of_slices():
    fn f(a: &[f32], n: usize) -> Vec<f32> {
        let mut out = a.to_vec();
        out.chunks_mut(2 * n).zip(a.chunks_exact(n)).for_each(|(to, from)| {
            to[..n].copy_from_slice(from);
            to[n..].fill(from[0]);
            to.swap(0, 1);
        });
        out
    }
    (f(&floats(40), 5), f(&floats(47), 5)) => [1, 1];

    closures_of_for_each():
    fn f(a: &[f32], scale: f32) -> Vec<Vec<f32>> {
        let mut out = vec![floats(20); 2];
        out.iter_mut().for_each(|row| row.iter_mut().zip(a).for_each(|(x, y)| *x = (*x * y).exp().clamp(0.5, scale)));
        out
    }
    f(&floats(25), 2.0) => [0, 1];

    a_value_is_read_before_it_is_overwritten():
    fn f(mut a: Vec<f32>, mut b: Vec<f32>) -> [Vec<f32>; 2] {
        for i in 1..a.len() {
            let (old, is_positive) = (a[i], a[i] > 0.0);
            a[i] = -b[i];
            if is_positive {
                b[i] = old;
                b[i - 1] += if a[i] < 0.0 { let half = old / 2.0; half * half } else { 1.0 };
            }
        }
        [a, b]
    }
    f(floats(33), floats(40)[7..].to_vec()) => [0, 1];
}

type Real = f32;
const RADIUS: usize = 1;
const TAPS: [Real; 3] = [0.25, 0.5, 0.25];

impl Grid {
    #[polyloom_macros::optimize(strict, recipe = "blocked", target = "x86-64-v2", observe = observe)]
    fn smooth(&mut self, from: &Self) {
        for x in RADIUS..self.cells.len() - RADIUS {
            self.cells[x] = (0..=2 * RADIUS).map(|tap| TAPS[tap] * from.cells[x + tap - RADIUS]).sum();
        }
    }

    #[polyloom_macros::optimize(strict, recipe = "blocked", observe = observe, contract, reassociate, parallel)]
    fn weigh(&mut self, weights: &[f32]) {
        for (cell, weight) in self.cells.iter().zip(weights) {
            self.total += cell * weight;
        }
    }
}

#[test]
fn fields_of_self_with_all_liberties() {
    let (mut grid, weights) = (grid(), floats(185));
    grid.weigh(&weights);
    let exact: f64 = weights.iter().map(|weight| f64::from(*weight).powi(2)).sum();
    assert!((f64::from(grid.total) / exact - 1.0).abs() < 1e-5);
    assert_eq!(RUNS.get(), [0, 1]);
}

#[test]
fn types_and_constants_from_the_file() {
    let mut smoothed = grid();
    smoothed.smooth(&grid());
    let expected: Vec<_> =
        floats(185).windows(3).map(|it| 0.25 * it[0] + 0.5 * it[1] + 0.25 * it[2]).collect();
    assert_eq!((&smoothed.cells[1..184], RUNS.get()), (&expected[..], [0, 1]));
}
