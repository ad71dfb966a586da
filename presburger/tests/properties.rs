//! Every operation against enumeration, and the laws on unbounded sets. See `oracle`.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give a longer or a different run.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::any;
use proptest::test_runner::{Config, RngSeed, TestRunner};

mod oracle;

const STEPS: u64 = 300_000;

fn check(property: oracle::Check, cases: u32) {
    let mut config = Config { failure_persistence: None, max_shrink_iters: 300, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let (cases, finished) = (config.cases, Cell::new(0));
    let outcome = TestRunner::new(config).run(&vec(any::<u8>(), 160), |bytes| {
        finished.set(finished.get() + u32::from(oracle::run(property, &bytes, STEPS)));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(
        finished.get() * 4 >= cases * 3,
        "only {} of {cases} cases ended within the budget",
        finished.get()
    );
}

macro_rules! properties {
    ($($name:ident: $cases:literal),*) => {$(
        #[test]
        fn $name() {
            check(oracle::$name, $cases);
        }
    )*};
}

properties! {
    boolean_algebra: 100, simplification: 100, hulls: 150, projection: 40,
    shadows: 300, optimization: 40,
    composition: 50, functions: 40, round_trip: 150, laws: 100,
    counts: 100, sums: 30, bounds: 40, polynomial_arithmetic: 15, vertices: 60, closures: 40, powers: 30
}
