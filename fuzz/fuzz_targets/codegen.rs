//! Code for a random tree must run exactly the tree's instances, in its order.

#![no_main]

#[path = "../../astgen/tests/model/mod.rs"]
mod model;

use model::Route;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((first, rest)) = bytes.split_first() {
        let routes = [Route::Direct, Route::Direct, Route::Reprinted, Route::Flat];
        model::check(rest, routes[usize::from(*first) % routes.len()]);
    }
});
