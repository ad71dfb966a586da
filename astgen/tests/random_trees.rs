//! Random trees, run by the interpreter and compared with their enumerated schedules.

mod model;

use std::cell::Cell;

use model::Route;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

fn check_many(route: Route, seed: u64) {
    let config = Config { rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() };
    let cases = config.cases;
    let with_calls = Cell::new(0);
    let outcome = TestRunner::new(config).run(&prop::collection::vec(any::<u8>(), 0..300), |bytes| {
        with_calls.set(with_calls.get() + u32::from(model::check(&bytes, route) > Some(0)));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(4 * with_calls.get() > 3 * cases, "only {} of {cases} trees ran anything", with_calls.get());
}

#[test]
fn code_runs_each_instance_once_and_in_order() {
    check_many(Route::Direct, 1);
}

#[test]
fn a_printed_tree_means_the_same() {
    check_many(Route::Reprinted, 2);
}

#[test]
fn the_flat_schedule_means_the_same() {
    check_many(Route::Flat, 3);
}
