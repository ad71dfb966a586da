//! The operations on sets, maps and functions agree with enumeration.

#![no_main]

#[path = "../../presburger/tests/oracle/mod.rs"]
mod oracle;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((&which, choices)) = bytes.split_first() {
        oracle::run(oracle::CHECKS[usize::from(which) % oracle::CHECKS.len()], choices, 200_000);
    }
});
