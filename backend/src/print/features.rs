//! The x86 features, as other languages name and test them.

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

/// The bits that must be set for some features, by Intel's manual: volume 2, CPUID, and volume 1, 14.3 and 15.2.
pub struct Cpuid {
    pub leaf_1_ecx: u32,
    pub leaf_7_ebx: u32,
    /// The registers that the system must save.
    pub xcr0: u32,
}

impl Cpuid {
    pub fn of(features: &[String]) -> Self {
        const OSXSAVE: u32 = 1 << 27;
        const LEAF_1_ECX: [(&str, u32); 7] = [
            ("sse3", 0),
            ("ssse3", 9),
            ("fma", 12),
            ("sse4.1", 19),
            ("sse4.2", 20),
            ("popcnt", 23),
            ("avx", 28),
        ];
        const LEAF_7_EBX: [(&str, u32); 8] = [
            ("bmi", 3),
            ("avx2", 5),
            ("bmi2", 8),
            ("avx512f", 16),
            ("avx512dq", 17),
            ("avx512cd", 28),
            ("avx512bw", 30),
            ("avx512vl", 31),
        ];
        let bits = |table: &[(&str, u32)]| {
            table
                .iter()
                .filter(|(name, _)| features.iter().any(|it| it == name))
                .map(|(_, bit)| 1 << bit)
                .sum::<u32>()
        };
        let has = |prefix: &str| features.iter().any(|feature| feature.starts_with(prefix));
        let xcr0 = match () {
            () if has("avx512") => 0xe6,
            () if has("avx") || has("fma") => 0x6,
            () => 0,
        };
        let leaf_1_ecx = bits(&LEAF_1_ECX) | if xcr0 == 0 { 0 } else { OSXSAVE };
        Self { leaf_1_ecx, leaf_7_ebx: bits(&LEAF_7_EBX), xcr0 }
    }
}

pub fn rust_name(feature: &str) -> &str {
    if feature == "bmi" { "bmi1" } else { feature }
}
