//! Times each kernel with and without the attribute, and checks that both give the same bits.
//!
//! Usage: `cargo run --release [-- PART_OF_A_NAME]`. With `--once SIZE`, it only calls each kernel, for a profiler.

mod cases;
#[cfg(feature = "libraries")]
mod libraries;

use std::time::{Duration, Instant};

pub struct Layer {
    width: usize,
    units: usize,
    weights: Vec<f32>,
    biases: Vec<f32>,
}

macro_rules! kernels {
    ($($name:ident)*) => {$(
        #[allow(clippy::needless_range_loop)]
        mod $name {
            use {crate::Layer, ndarray::Array2};
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
        }
    )*};
}

kernels!(written optimized);

const SMALL_SIZES: [usize; 6] = [3, 4, 8, 16, 32, 64];

/// Runs a kernel so many times.
pub type Run<'a> = Box<dyn FnMut(u32) + 'a>;

/// The least seconds of one call of each. They take turns, so that a disturbance meets all alike.
pub fn seconds<const N: usize>(mut runs: [Run; N]) -> [f64; N] {
    let time = |run: &mut Run, count| {
        let start = Instant::now();
        run(count);
        start.elapsed()
    };
    let is_long = |run: &mut Run, count| time(run, count).min(time(run, count)) > Duration::from_micros(100);
    let counts =
        runs.each_mut().map(|run| (0..24).map(|power| 1 << power).find(|it| is_long(run, *it)).unwrap());
    let (start, mut least) = (Instant::now(), [f64::INFINITY; N]);
    for _ in (0..).take_while(|round| *round < 3 || start.elapsed() < Duration::from_millis(100)) {
        for ((run, count), least) in runs.iter_mut().zip(counts).zip(&mut least) {
            *least = least.min(time(run, count).as_secs_f64() / f64::from(count));
        }
    }
    least
}

fn main() {
    let wanted = std::env::args().nth(1).unwrap_or_default();
    if wanted == "--once" {
        let size =
            std::env::args().nth(2).and_then(|size| size.parse().ok()).expect("a size follows `--once`");
        return cases::all().into_iter().for_each(|(_, _, case)| drop(case(size)));
    }
    let small: String = SMALL_SIZES.iter().map(|size| format!(" at {size} |")).collect();
    println!("| kernel | size | as written, ms | optimized, ms | speedup |{small}");
    println!("|---{}|", "|--:".repeat(4 + SMALL_SIZES.len()));
    let (mut logarithms, mut lowest) = (Vec::new(), f64::INFINITY);
    for (name, size, case) in cases::all().into_iter().filter(|case| case.0.contains(&wanted)) {
        let [written, optimized] = seconds(case(size));
        let small =
            SMALL_SIZES.map(|size| seconds(case(size))).map(|[written, optimized]| written / optimized);
        let cells: String = small.iter().map(|speedup| format!(" {speedup:.2} |")).collect();
        let speedup = written / optimized;
        println!(
            "| `{name}` | {size} | {:.3} | {:.3} | {speedup:.2} |{cells}",
            1e3 * written,
            1e3 * optimized
        );
        logarithms.push(speedup.ln());
        lowest = small.into_iter().fold(lowest.min(speedup), f64::min);
    }
    let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    println!("\nGeometric mean of the speedups: {mean:.1}. The lowest at any size: {lowest:.2}.");
    #[cfg(feature = "libraries")]
    if wanted.is_empty() {
        libraries::compare_products();
    }
}
