//! What the user's build lets the code for one function do.

use super::Compiler;
use super::flags::{Contraction, Flags};
use super::tokens::Tokens;
use crate::Target;
use crate::target::FEATURES;

/// The macros that say that there are vector registers.
const VECTOR_MACROS: [&str; 6] =
    ["__SSE2__", "__ARM_NEON", "__VSX__", "__VX__", "__riscv_vector", "__loongarch_sx"];

/// The liberties that flags, pragmas and attributes give the compiler in one function.
///
/// ```
/// use polyloom_scop::c::{Compiler, Options, SourceFile};
///
/// let text = "void f(float *a) {\n#pragma scop\n  a[0] += a[1] * a[2];\n#pragma endscop\n}";
/// let mut options = Options::default();
/// options.compiler = Compiler::new(["cc", "-O2", "-ffp-contract=off"]);
/// let file = SourceFile::from_bytes("f.c", text.into(), &options)?;
/// let build = &file.regions()[0].model.as_ref().unwrap().build;
/// assert!(build.forbids_fusing && !build.reassociates);
/// # Ok::<(), polyloom_scop::c::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Build {
    /// Whether a flag, a pragma or an attribute turns contraction off.
    pub forbids_fusing: bool,
    /// Whether gcc's ISO mode turns it off, as long as nobody asks for it.
    pub discourages_fusing: bool,
    /// Whether the model joins a product with an expression that it does not stand in. ISO C and clang
    /// fuse only within one expression.
    pub rounds_products: bool,
    /// Whether its instruction set has fused multiply-adds.
    pub has_fma: bool,
    /// Whether floating-point sums may be reordered.
    pub reassociates: bool,
    /// What the function's `target` attribute or pragma says, such as `avx2` or `arch=haswell`.
    pub target_attribute: Vec<String>,
    /// The number after `-O`, if the flags ask for speed.
    pub level: Option<u8>,
    /// The widest vectors that the compiler may use on its own.
    pub vector_bits: u32,
    /// Whether the compiler is clang, and not gcc.
    pub is_clang: bool,
    /// Whether OpenMP gives the source threads, which generated code is then to use as well.
    pub has_threads: bool,
    x86: Option<Levels>,
}

/// Prefixes of [`FEATURES`].
#[derive(Clone, Copy, Debug)]
struct Levels {
    /// What the compiler uses anyway.
    given: usize,
    /// What it is not forbidden.
    allowed: usize,
    /// Whether the code is meant for another processor than the one that builds it.
    is_named: bool,
}

/// The position of the first feature that `-mno-NAME` takes away.
fn first_ruled_out(name: &str) -> Option<usize> {
    let name = match name {
        "sse4" => "sse4.1",
        "evex512" => "avx512f",
        "xsave" => "avx",
        name => name,
    };
    FEATURES.iter().position(|feature| *feature == name)
}

impl Build {
    /// `flags` include the `local` ones. `unit` has the predefined macros of the file.
    pub(super) fn of(
        compiler: &Compiler,
        unit: &Tokens,
        flags: &Flags,
        local: &[String],
    ) -> Result<Self, String> {
        let machine: Vec<&String> = local.iter().filter(|flag| flag.starts_with("-m")).collect();
        if machine.is_empty() {
            return Self::with_macros(unit, flags, Vec::new());
        }
        let text = compiler.bare().with_flags(&machine).preprocess(None, b"");
        let text = text.map_err(|_| "the `target` of this function is not known")?;
        Self::with_macros(
            &Tokens::new(text.as_bytes()),
            flags,
            machine.iter().map(|f| f[2..].into()).collect(),
        )
    }

    fn with_macros(unit: &Tokens, flags: &Flags, target_attribute: Vec<String>) -> Result<Self, String> {
        let defines = |name: &str| unit.macros.contains_key(name);
        if !VECTOR_MACROS.into_iter().any(defines) {
            return Err("this is compiled without vector registers".to_owned());
        }
        let has_fma = ["__FMA__", "__FP_FAST_FMA", "__ARM_FEATURE_FMA"].into_iter().any(defines);
        let forbids_fusing = flags.contraction == Contraction::Off;
        // With this flag, nothing in the text keeps clang from fusing where the instructions exist.
        let must_fuse = defines("__clang__") && flags.contraction == Contraction::Fast;
        if flags.overrules_fast && defines("__clang__") {
            return Err("clang passes over this function's pragma under `-ffp-contract=fast`".to_owned());
        }
        let x86 = defines("__x86_64__").then(|| {
            let is_given = |name: &&&str| defines(&format!("__{}__", name.to_uppercase().replace('.', "_")));
            let given = FEATURES.iter().take_while(is_given).count();
            let limits = flags.ruled_out.iter().filter_map(|name| first_ruled_out(name));
            let limits = limits.chain(flags.processor.is_some().then_some(given));
            let limits = limits.chain(first_ruled_out("fma").filter(|_| must_fuse && !has_fma));
            let is_named = flags.processor.as_ref().is_some_and(|name| name != "native");
            Levels { given, allowed: limits.min().unwrap_or(FEATURES.len()), is_named }
        });
        // gcc withdraws the liberty if operations may trap.
        let reassociates = flags.reassociates()
            && ["__clang__", "__ASSOCIATIVE_MATH__", "__FAST_MATH__"].into_iter().any(defines);
        let vector_bits =
            [("__AVX512F__", 512), ("__AVX__", 256)].into_iter().find(|(name, _)| defines(name));
        Ok(Self {
            forbids_fusing,
            discourages_fusing: defines("__STRICT_ANSI__")
                && !defines("__clang__")
                && flags.contraction != Contraction::Fast
                && !reassociates,
            rounds_products: false,
            has_threads: false,
            has_fma,
            reassociates,
            target_attribute,
            level: flags.level(),
            vector_bits: vector_bits.map_or(128, |(_, bits)| bits),
            is_clang: defines("__clang__"),
            x86,
        })
    }

    /// The processor to write code for. The [native](Target::native) one gives way to any that the
    /// build names. Any other is kept, less the features that the build rules out.
    pub fn target(&self, wanted: &Target) -> Target {
        let is_native = *wanted == Target::native();
        let Some(Levels { given, allowed, is_named }) = self.x86 else {
            let is_x86 = !wanted.features.is_empty() || is_native && cfg!(target_arch = "x86_64");
            return if is_x86 { Target::neon() } else { wanted.clone() };
        };
        if is_native
            && (is_named || wanted.features.len() < given.min(allowed) || !cfg!(target_arch = "x86_64"))
        {
            Target::x86(given.min(allowed))
        } else if wanted.features.iter().all(|feature| FEATURES[..allowed].contains(&feature.as_str())) {
            wanted.clone()
        } else {
            Target { caches: wanted.caches.clone(), ..Target::x86(allowed) }
        }
    }
}
