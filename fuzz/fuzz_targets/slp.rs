//! Random straight-line code gives the same results before and after SLP and the other passes.

#![no_main]

libfuzzer_sys::fuzz_target!(|choices: &[u8]| {
    polyloom_backend::fuzzing::check_passes(choices);
});
