//! The x86 features, as other languages name and test them.

use crate::ir::{Function, Ty};

/// Each feature with its bit in `__cpu_model`, which libgcc and compiler-rt fill in at start-up.
const BITS: [(&str, u32); 15] = [
    ("popcnt", 2),
    ("sse3", 5),
    ("ssse3", 6),
    ("sse4.1", 7),
    ("sse4.2", 8),
    ("avx", 9),
    ("avx2", 10),
    ("fma", 14),
    ("avx512f", 15),
    ("bmi", 16),
    ("bmi2", 17),
    ("avx512vl", 20),
    ("avx512bw", 21),
    ("avx512dq", 22),
    ("avx512cd", 23),
];

pub fn bit(feature: &str) -> Option<u32> {
    BITS.iter().find(|known| known.0 == feature).map(|known| 1 << known.1)
}

/// Whether the function's features promise a register that `ty` fills.
pub fn has_register(function: &Function, ty: Ty) -> bool {
    let feature = match ty.bytes() {
        16 => "sse4.1",
        32 => "avx2",
        64 => "avx512f",
        _ => return false,
    };
    function.features.iter().any(|known| known == feature)
}

pub fn rust_name(feature: &str) -> &str {
    if feature == "bmi" { "bmi1" } else { feature }
}
