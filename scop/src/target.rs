//! What the cost model knows about a processor.

use std::fmt;
use std::str::FromStr;

use polyloom_presburger::Location;
use serde::Deserialize;

use crate::Error;

/// The x86 features that gcc 12 and clang accept in a `target` attribute.
/// Each level of the x86-64 psABI is a prefix of this list.
pub(crate) const FEATURES: [&str; 15] = [
    "sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "avx", "avx2", "fma", "bmi", "bmi2", "avx512f",
    "avx512vl", "avx512bw", "avx512dq", "avx512cd",
];

/// One level of data cache.
///
/// ```
/// let first = polyloom_scop::Target::named("x86-64-v3").unwrap().caches[0];
/// assert_eq!(first, polyloom_scop::Cache::new(32 << 10, 8, 64));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Cache {
    /// Its capacity.
    pub bytes: u64,
    /// Its associativity.
    pub ways: u32,
    /// The bytes in a line.
    pub line: u32,
}

impl Cache {
    /// A cache from its parts.
    pub fn new(bytes: u64, ways: u32, line: u32) -> Self {
        Self { bytes, ways, line }
    }

    fn is_plausible(&self) -> bool {
        self.line.is_power_of_two()
            && (8..=4096).contains(&self.line)
            && self.ways > 0
            && (u64::from(self.ways) * u64::from(self.line)..=1 << 40).contains(&self.bytes)
    }
}

/// A processor. It is parsed from TOML, and displayed as TOML.
///
/// ```
/// use polyloom_scop::Target;
///
/// let target = Target::native();
/// assert_eq!(target.to_string().parse::<Target>()?, target);
///
/// let error = "vector_bits = 256\nspeed = 3".parse::<Target>().unwrap_err();
/// assert!(error.to_string().starts_with("2:1: unknown field `speed`"));
/// # Ok::<(), polyloom_scop::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Target {
    /// The width of a vector register.
    pub vector_bits: u32,
    /// The number of vector registers.
    pub vector_registers: u32,
    /// Cycles from the start of a multiply-add to its result.
    pub fma_latency: u32,
    /// Vector multiply-adds that can start in one cycle.
    pub fma_per_cycle: u32,
    /// The data caches, innermost first. There is at least one.
    pub caches: Vec<Cache>,
    /// The x86 features that generated code may use, once it has tested for them.
    pub features: Vec<String>,
}

impl Target {
    /// `native`, `x86-64-v2`, `x86-64-v3`, `x86-64-v4` or `neon`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "native" => Some(Self::native()),
            "x86-64-v2" => Some(Self::x86(5)),
            "x86-64-v3" => Some(Self::x86(10)),
            "x86-64-v4" => Some(Self::x86(15)),
            "neon" => Some(Self::neon()),
            _ => None,
        }
    }

    /// Whether [`features`](Self::features) has this one.
    pub fn has_feature(&self, feature: &str) -> bool {
        self.features.iter().any(|known| known == feature)
    }

    /// Succeeds if each field is in the range that a target file allows.
    ///
    /// # Errors
    /// Names one that is not.
    pub fn validate(&self) -> Result<(), Error> {
        let reread = self.to_string().parse::<Self>();
        reread.map(drop).map_err(|error| Error::new(format!("the target: {}", error.cause())))
    }

    /// A typical core that has the first `count` features, less those that it could not make use of.
    pub(crate) fn x86(count: usize) -> Self {
        // Without FMA, a multiplication and an addition follow each other.
        let (count, vector_bits, vector_registers, fma_latency, fma_per_cycle) = match count {
            15.. => (15, 512, 32, 4, 2),
            8.. => (count.min(10), 256, 16, 5, 2),
            7 => (count, 256, 16, 8, 1),
            _ => (count, 128, 16, 8, 1),
        };
        let features = &FEATURES[..count];
        let second = if count == 15 { Cache::new(1 << 20, 16, 64) } else { Cache::new(256 << 10, 8, 64) };
        Self {
            vector_bits,
            vector_registers,
            fma_latency,
            fma_per_cycle,
            caches: vec![Cache::new(32 << 10, 8, 64), second, Cache::new(8 << 20, 16, 64)],
            features: features.iter().map(|&feature| feature.to_owned()).collect(),
        }
    }

    pub(crate) fn neon() -> Self {
        Self {
            vector_bits: 128,
            vector_registers: 32,
            fma_latency: 4,
            fma_per_cycle: 2,
            caches: vec![Cache::new(64 << 10, 4, 64), Cache::new(1 << 20, 8, 64)],
            features: Vec::new(),
        }
    }

    /// The processor that this runs on. On others than x86-64, that is taken to be `neon`.
    pub fn native() -> Self {
        #[cfg(target_arch = "x86_64")]
        return cpuid::detect();
        #[cfg(not(target_arch = "x86_64"))]
        Self::neon()
    }
}

#[cfg(target_arch = "x86_64")]
mod cpuid {
    use raw_cpuid::{CacheType, CpuId};

    use super::{Cache, Target};

    /// How many of the features are there. The standard library also asks the operating system.
    fn feature_count() -> usize {
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        let levels = [
            has!("sse3" "ssse3" "sse4.1" "sse4.2" "popcnt"),
            has!("avx" "avx2" "fma" "bmi1" "bmi2"),
            has!("avx512f" "avx512vl" "avx512bw" "avx512dq" "avx512cd"),
        ];
        5 * levels.iter().take_while(|&&present| present).count()
    }

    /// Latency and throughput of multiply-adds at the full vector width.
    fn fma_timing(vendor: &str, family: u8, model: u8, bits: u32) -> Option<(u32, u32)> {
        Some(match (vendor, family, model) {
            // Haswell and Broadwell.
            ("GenuineIntel", 6, 0x3c | 0x3f | 0x45 | 0x46 | 0x3d | 0x47 | 0x4f | 0x56) => (5, 2),
            // The client cores from Cannon Lake to Rocket Lake have one 512-bit unit.
            ("GenuineIntel", 6, 0x66 | 0x7d | 0x7e | 0x8c | 0x8d | 0xa7) if bits == 512 => (4, 1),
            ("GenuineIntel", ..) => (4, 2),
            // Up to Zen 1, a 256-bit operation takes both 128-bit units.
            ("AuthenticAMD", ..0x17, _) | ("AuthenticAMD", 0x17, ..0x30) | ("HygonGenuine", ..) => (5, 1),
            ("AuthenticAMD", 0x17, _) => (5, 2),
            // Zen 4 splits 512-bit operations in the same way.
            ("AuthenticAMD", 0x19, _) if bits == 512 => (4, 1),
            ("AuthenticAMD", ..) => (4, 2),
            _ => return None,
        })
    }

    pub fn detect() -> Target {
        let mut target = Target::x86(feature_count());
        let cpu = CpuId::new();
        if let (Some(vendor), Some(info), 256..) =
            (cpu.get_vendor_info(), cpu.get_feature_info(), target.vector_bits)
            && let Some(timing) =
                fma_timing(vendor.as_str(), info.family_id(), info.model_id(), target.vector_bits)
        {
            (target.fma_latency, target.fma_per_cycle) = timing;
        }
        let mut levels: Vec<_> = cpu.get_cache_parameters().into_iter().flatten().collect();
        levels.retain(|level| matches!(level.cache_type(), CacheType::Data | CacheType::Unified));
        levels.sort_by_key(|level| level.level());
        let caches = levels.iter().map(|level| {
            let (ways, line) = (level.associativity(), level.coherency_line_size());
            let bytes = ways * line * level.physical_line_partitions() * level.sets();
            Cache::new(bytes as u64, ways as u32, line as u32)
        });
        let caches: Vec<_> = caches.take_while(Cache::is_plausible).collect();
        if !caches.is_empty() {
            target.caches = caches;
        }
        target
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TargetFile {
    version: Option<toml::Spanned<u32>>,
    vector_bits: toml::Spanned<u32>,
    vector_registers: toml::Spanned<u32>,
    fma_latency: toml::Spanned<u32>,
    fma_per_cycle: toml::Spanned<u32>,
    caches: toml::Spanned<Vec<toml::Spanned<Cache>>>,
    #[serde(default)]
    features: Vec<toml::Spanned<String>>,
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let error = |offset: usize, cause: &str| {
            Error::new(cause).at(Location::START.after(text.get(..offset).unwrap_or(text)))
        };
        let file: TargetFile =
            toml::from_str(text).map_err(|e| error(e.span().map_or(0, |span| span.start), e.message()))?;
        let checked = |value: &toml::Spanned<u32>, valid: fn(u32) -> bool, cause| {
            if valid(*value.get_ref()) { Ok(*value.get_ref()) } else { Err(error(value.span().start, cause)) }
        };
        if let Some(version) = &file.version {
            checked(version, |version| version == 1, "only version 1 is known")?;
        }
        if !(1..=8).contains(&file.caches.get_ref().len()) {
            return Err(error(file.caches.span().start, "there must be 1 to 8 caches"));
        }
        if let Some(cache) = file.caches.get_ref().iter().find(|cache| !cache.get_ref().is_plausible()) {
            let cause = "a cache needs a line that is a power of two from 8 to 4096, a line for each way, and at most 2^40 bytes";
            return Err(error(cache.span().start, cause));
        }
        if let Some(feature) =
            file.features.iter().find(|feature| !FEATURES.contains(&feature.get_ref().as_str()))
        {
            return Err(error(
                feature.span().start,
                &format!("a feature must be one of {}", FEATURES.join(", ")),
            ));
        }
        Ok(Self {
            vector_bits: checked(
                &file.vector_bits,
                |bits| bits.is_power_of_two() && (64..=2048).contains(&bits),
                "`vector_bits` must be a power of two from 64 to 2048",
            )?,
            vector_registers: checked(
                &file.vector_registers,
                |n| (4..=256).contains(&n),
                "`vector_registers` must be from 4 to 256",
            )?,
            fma_latency: checked(
                &file.fma_latency,
                |n| (1..=64).contains(&n),
                "`fma_latency` must be from 1 to 64",
            )?,
            fma_per_cycle: checked(
                &file.fma_per_cycle,
                |n| (1..=16).contains(&n),
                "`fma_per_cycle` must be from 1 to 16",
            )?,
            caches: file.caches.into_inner().into_iter().map(toml::Spanned::into_inner).collect(),
            features: file.features.into_iter().map(toml::Spanned::into_inner).collect(),
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "version = 1")?;
        writeln!(f, "vector_bits = {}", self.vector_bits)?;
        writeln!(f, "vector_registers = {}", self.vector_registers)?;
        writeln!(f, "fma_latency = {}", self.fma_latency)?;
        writeln!(f, "fma_per_cycle = {}", self.fma_per_cycle)?;
        writeln!(f, "features = {}", toml::Value::from(self.features.clone()))?;
        writeln!(f, "caches = [")?;
        for Cache { bytes, ways, line } in &self.caches {
            writeln!(f, "  {{ bytes = {bytes}, ways = {ways}, line = {line} }},")?;
        }
        writeln!(f, "]")
    }
}
