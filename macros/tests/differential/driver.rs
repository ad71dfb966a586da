// The start of the generated program. It calls both forms of a function with the same data.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

thread_local! {
    static MESSAGE: RefCell<String> = const { RefCell::new(String::new()) };
    static HAS_RUN: Cell<bool> = const { Cell::new(false) };
}

fn observe(has_run: bool) {
    HAS_RUN.set(HAS_RUN.get() || has_run);
}

fn record_panics() {
    std::panic::set_hook(Box::new(|info| MESSAGE.set(info.payload_as_str().unwrap_or_default().to_owned())));
}

/// Three trip counts, a stride and an offset.
#[derive(Debug)]
struct Sizes {
    n: usize,
    m: usize,
    p: usize,
    w: usize,
    o: usize,
}

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.0 >> 24
    }

    fn pick(&mut self, choices: &[usize]) -> usize {
        choices[self.next() as usize % choices.len()]
    }
}

trait Number: Copy + std::fmt::Debug {
    /// Wild ones overflow, or are not finite.
    fn random(random: &mut Random, is_wild: bool) -> Self;
    /// The bits of a NaN are not specified.
    fn bits(self) -> u64;
}

macro_rules! numbers {
    ($($float:ty)*; $($integer:ty)*) => {
        $(impl Number for $float {
            fn random(random: &mut Random, is_wild: bool) -> Self {
                match random.next() % 64 {
                    special @ 0..5 if is_wild => [Self::NAN, Self::INFINITY, -0.0, 0.0, -1e30][special as usize],
                    _ => (random.next() % 1000) as Self / 77.0 - 4.0,
                }
            }

            fn bits(self) -> u64 {
                if self.is_nan() { 1 } else { self.to_bits().into() }
            }
        })*
        $(impl Number for $integer {
            fn random(random: &mut Random, is_wild: bool) -> Self {
                match random.next() % 16 {
                    special @ 0..3 if is_wild => [Self::MIN, Self::MAX, !0][special as usize],
                    _ if is_wild => random.next() as Self,
                    small => (small % 5) as Self,
                }
            }

            fn bits(self) -> u64 {
                self as u64
            }
        })*
    };
}

numbers!(f32 f64; u8 i16 i32 u32 i64);

type Function<T> = fn(&Sizes, T, &[T], &[T], &mut [T], &mut [T], &mut [Vec<T>], &mut T);

/// The lengths of the four slices, the number of rows, and their length.
type Lengths = [usize; 6];

struct Trial<T> {
    sizes: Sizes,
    numbers: Vec<T>,
    /// A row that is one element short.
    ragged: usize,
}

impl<T: Number> Trial<T> {
    /// The message of the panic, and all that may have been written. Each slice is an allocation of its own.
    fn run(&self, function: Function<T>, lengths: Lengths) -> (Option<String>, [Vec<T>; 4]) {
        let take = |start: usize, length: usize| self.numbers[start..start + length].to_vec();
        let [a, b, mut c, mut d] = [0, 1, 2, 3].map(|at| take(7 * at, lengths[at]));
        let row = |at: usize| take(3 * at, lengths[5].saturating_sub(usize::from(at == self.ragged)));
        let (mut rows, mut total) = ((0..lengths[4]).map(row).collect::<Vec<_>>(), self.numbers[1]);
        let call = || function(&self.sizes, self.numbers[2], &a, &b, &mut c, &mut d, &mut rows, &mut total);
        let panic = catch_unwind(AssertUnwindSafe(call)).err().map(|_| MESSAGE.take());
        (panic, [c, d, rows.concat(), vec![total]])
    }

    /// The least lengths with which nothing panics.
    fn tighten(&self, function: Function<T>, mut lengths: Lengths, body: &str) -> Lengths {
        for (at, name) in ["a[", "b[", "c[", "d[", "rows[", "rows["].into_iter().enumerate().rev() {
            let (mut low, mut high) = (0, if body.contains(name) { lengths[at] } else { 0 });
            while low < high {
                lengths[at] = (low + high) / 2;
                if self.run(function, lengths).0.is_some() {
                    low = lengths[at] + 1
                } else {
                    high = lengths[at]
                }
            }
            lengths[at] = high;
        }
        lengths
    }
}

fn compare<T: Number>(seed: u64, body: &str, written: Function<T>, optimized: Function<T>) {
    let (mut random, mut has_panicked) = (Random(seed), false);
    HAS_RUN.set(false);
    for round in 0..24 {
        let counts: &[usize] = if round % 8 == 0 { &[17, 35, 70] } else { &[0, 1, 2, 3, 4, 5, 7, 9, 12] };
        let [n, m, p] = [(); 3].map(|()| random.pick(counts));
        let most = n.max(m).max(p);
        let w = random.pick(&[
            most,
            most,
            most + 1,
            2 * most + 3,
            2 * most + 3,
            2 * most + 3,
            m,
            0,
            1 << 63,
            usize::MAX,
        ]);
        let o = random.pick(&[0, 0, 1, 1, 1, 1, 1, 2, 3, usize::MAX, (1 << 32) + 1]);
        let (side, is_wild) = (2 * most + 6, round % 3 == 1);
        let length = side * (2 * side).max(80);
        let numbers = (0..length + 32).map(|_| T::random(&mut random, is_wild)).collect();
        let trial =
            Trial { sizes: Sizes { n, m, p, w, o }, numbers, ragged: random.next() as usize % (8 * side) };

        let rows = if body.contains("rows") { side } else { 0 };
        let ample = [length, length, length, length, rows, rows];
        let mut all = vec![ample];
        if trial.run(written, ample).0.is_none() && (most < 17 || round == 0) {
            let tight = trial.tighten(written, ample, body);
            all.push(tight);
            all.extend(
                (0..6)
                    .filter(|at| tight[*at] > 0)
                    .map(|at| std::array::from_fn(|it| tight[it] - usize::from(it == at))),
            );
        }
        for lengths in all {
            let [expected, actual] = [written, optimized].map(|function| trial.run(function, lengths));
            let is_same = |(a, b): (&Vec<T>, &Vec<T>)| a.iter().zip(b).all(|(a, b)| a.bits() == b.bits());
            if expected.0 != actual.0 || !expected.1.iter().zip(&actual.1).all(is_same) {
                eprintln!(
                    "{seed}: {body}\ndiffers at {:?}, {lengths:?}: {:?}, {:?}",
                    trial.sizes, expected.0, actual.0
                );
                std::process::exit(1);
            }
            has_panicked |= expected.0.is_some();
        }
    }
    println!(
        "{seed}: {} {}",
        if HAS_RUN.get() { "optimized" } else { "" },
        if has_panicked { "panicked" } else { "" }
    );
}
