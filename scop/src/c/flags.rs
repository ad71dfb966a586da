//! The flags of gcc and clang that are known, and what each does to a build.
//!
//! Generated code is compiled with the same flags as the source. A flag is therefore neutral if it
//! changes neither what the reader takes C to mean, nor what generated code may do.

/// What a flag does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect<'a> {
    Neutral,
    /// It changes how floating-point code is compiled, ours as much as the user's.
    FloatingPoint,
    /// An optimization level that asks for speed, or one that does not.
    Level {
        is_for_speed: bool,
    },
    /// `-Ofast`.
    FastLevel,
    FastMath(bool),
    Reassociation(bool),
    SignedZeros(bool),
    Contraction(Contraction),
    SignedWraps,
    /// This function is not the library's; if the name is empty, none is.
    NoBuiltin(&'a str),
    /// `-march`.
    Processor(&'a str),
    /// This extension of the instruction set may be used, as the predefined macros show.
    Extension,
    /// This extension may not be used.
    NoExtension(&'a str),
    /// The build is not made for speed, or may lack the C library. It is such a kind of build.
    Special(&'static str),
    /// C means something that the reader does not model.
    Foreign,
}

/// Where a multiplication and an addition may be fused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contraction {
    Off,
    /// As the language mode and the pragmas say.
    #[default]
    Default,
    /// Anywhere. clang then passes over pragmas.
    Fast,
}

/// In these lists, a name that ends in `*` is a prefix.
const NEUTRAL: &str = "-w -pipe -pthread -pthreads -ansi -std=* --std=* -pedantic -pedantic-errors -g* -W* \
    -Qunused-arguments -Qn -Qy --param=* --target=* --gcc-toolchain=* --gcc-install-dir=* --specs=* -specs=* \
    -no-canonical-prefixes -integrated-as -no-integrated-as -stdlib=* -rtlib=* --rtlib=* --ld-path=* -Rpass*";

/// After `-f` or `-fno-`. What the second line changes shows in the predefined macros.
const NEUTRAL_F: &str = "PIC PIE pic pie plt common semantic-interposition visibility* tls-model=* \
    signed-char unsigned-char short-wchar openmp* gnu89-inline hosted \
    function-sections data-sections unique-section-names addrsig ident merge-constants zero-initialized-in-bss \
    omit-frame-pointer unwind-tables asynchronous-unwind-tables exceptions dwarf2-cfi-asm \
    stack-protector* stack-clash-protection stack-check stack-usage cf-protection* strict-flex-arrays* \
    trivial-auto-var-init=* zero-call-used-regs=* zero-init-padding-bits=* hardened \
    diagnostics-* color-diagnostics ansi-escape-codes caret-diagnostics message-length=* max-errors=* \
    error-limit=* show-* macro-backtrace-limit=* opt-info* verbose-asm analyzer permissive \
    debug-* file-prefix-map=* macro-prefix-map=* canon-prefix-map file-compilation-dir=* random-seed=* \
    record-gcc-switches record-command-line var-tracking* eliminate-unused-* standalone-debug limit-debug-info \
    lto* fat-lto-objects use-ld=* use-linker-plugin integrated-as whole-program toplevel-reorder \
    strict-aliasing strict-overflow delete-null-pointer-checks aggressive-loop-optimizations \
    inline* early-inlining partial-inlining keep-inline-functions optimize-sibling-calls \
    unroll-* peel-loops split-loops unswitch-loops loop-* graphite* prefetch-loop-arrays tree-* ipa-* \
    vectorize slp-vectorize vect-cost-model=* simd-cost-model=* predictive-commoning ivopts \
    align-* sched* modulo-sched* reorder-* rename-registers web tracer gcse* cse-* crossjumping jump-tables \
    expensive-optimizations strength-reduce force-addr caller-saves defer-pop peephole* if-conversion* \
    guess-branch-probability thread-jumps code-hoisting conserve-stack devirtualize* \
    variable-expansion-in-unroller split-ivs-in-unroller finite-loops dollars-in-identifiers";

const FLOATING_POINT_F: &str = "math-errno trapping-math finite-math-only reciprocal-math honor-nans \
    honor-infinities approx-func cx-limited-range cx-fortran-rules excess-precision=* veclib=*";

/// Known to change the meaning, unless they follow `-fno-`.
const FOREIGN_F: &str = "trapv short-enums pack-struct* single-precision-constant rounding-math \
    signaling-nans sso-struct=* exec-charset=* ms-extensions non-call-exceptions";

/// After `-m` or `-mno-`. What the second line changes shows in the predefined macros.
const NEUTRAL_M: &str = "tune=* cmodel=* red-zone omit-leaf-frame-pointer stackrealign vzeroupper \
    32 64 x32 fpmath=* cpu=* little-endian general-regs-only \
    preferred-stack-boundary=* incoming-stack-boundary=* stack-alignment=* accumulate-outgoing-args \
    branch-protection=* outline-atomics fix-cortex-* strict-align tls-dialect=* indirect-branch* \
    function-return=* retpoline branches-within-32B-boundaries macosx-version-min=* macos-version-min=* \
    80387 ieee-fp align-functions=* inline-all-stringops";

const EXTENSIONS: &str = "mmx sse* ssse3 avx* amx-* evex512 fma fma4 xop f16c bmi bmi2 abm lzcnt popcnt \
    aes vaes pclmul vpclmulqdq sha gfni crc32 adx movbe cx16 sahf rdrnd rdseed rtm hle fsgsbase prfchw \
    xsave* fxsr clflushopt clwb tbm 3dnow* shstk";

const SPECIAL: [(&str, &str); 4] = [
    (
        "a build with coverage or profiles",
        "--coverage -coverage -ftest-coverage -fprofile-* -fcs-profile-* -fauto-profile* -fcoverage-mapping \
         -fbranch-probabilities -finstrument-functions* -pg -p",
    ),
    ("a freestanding build", "-ffreestanding -fno-hosted -nostdlib -nodefaultlibs -nolibc"),
    (
        "a build with a small stack",
        "-Wframe-larger-than* -Wstack-usage=* -Werror=frame-larger-than=* -Werror=stack-usage=*",
    ),
    ("a build that looks for faults", "-fsanitize=* -fsanitize-coverage=*"),
];

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace()
        .any(|entry| entry.strip_suffix('*').map_or(entry == name, |p| name.starts_with(p)))
}

impl<'a> Effect<'a> {
    /// `None` for a flag that is not known.
    pub fn of(flag: &'a str) -> Option<Self> {
        if let Some((kind, _)) = SPECIAL.iter().find(|(_, list)| is_listed(list, flag)) {
            return Some(Self::Special(kind));
        }
        Some(match flag {
            "-O" | "-O1" | "-O2" | "-O3" | "-O4" | "-O5" | "-O6" | "-O9" => {
                Self::Level { is_for_speed: true }
            }
            "-O0" | "-Og" | "-Os" | "-Oz" => Self::Level { is_for_speed: false },
            "-Ofast" => Self::FastLevel,
            "-ffp-contract=off" => Self::Contraction(Contraction::Off),
            "-ffp-contract=on" | "-ffp-contract=fast-honor-pragmas" => {
                Self::Contraction(Contraction::Default)
            }
            "-ffp-contract=fast" => Self::Contraction(Contraction::Fast),
            "-ffp-model=precise" => Self::FastMath(false),
            "-ffp-model=fast" | "-ffp-model=aggressive" => Self::FastMath(true),
            "-ffp-exception-behavior=ignore" => Self::FloatingPoint,
            "-ffp-model=strict" | "-ffp-exception-behavior=strict" | "-ffp-exception-behavior=maytrap" => {
                Self::Foreign
            }
            "-mms-bitfields" => Self::Foreign,
            "-fwrapv" | "-fno-strict-overflow" => Self::SignedWraps,
            "-fno-wrapv" | "-fwrapv-pointer" | "-fbuiltin" => Self::Neutral,
            "-fno-builtin" => Self::NoBuiltin(""),
            "-mprefer-vector-width=128" | "-mprefer-avx128" => Self::NoExtension("avx"),
            "-mprefer-vector-width=256" => Self::NoExtension("avx512f"),
            "-mprefer-vector-width=512" => Self::Neutral,
            _ if let Some(function) = flag.strip_prefix("-fno-builtin-") => Self::NoBuiltin(function),
            _ if let Some(processor) = flag.strip_prefix("-march=") => Self::Processor(processor),
            _ if let Some(name) = flag.strip_prefix("-f") => return Self::of_f(name),
            _ if let Some(name) = flag.strip_prefix("-m") => return Self::of_m(name),
            _ if is_listed(NEUTRAL, flag) && !is_listed("-Wp,* -Wl,*", flag) => Self::Neutral,
            _ => return None,
        })
    }

    fn of_f(name: &str) -> Option<Self> {
        let (name, is_on) = name.strip_prefix("no-").map_or((name, true), |name| (name, false));
        Some(match name {
            "fast-math" | "unsafe-math-optimizations" => Self::FastMath(is_on),
            "associative-math" => Self::Reassociation(is_on),
            "signed-zeros" => Self::SignedZeros(is_on),
            _ if is_listed(FOREIGN_F, name) && is_on => Self::Foreign,
            _ if is_listed(FLOATING_POINT_F, name) => Self::FloatingPoint,
            _ if is_listed(NEUTRAL_F, name) || is_listed(FOREIGN_F, name) => Self::Neutral,
            _ if is_listed("sanitize-*", name) || !is_on && is_listed("sanitize=* profile-*", name) => {
                Self::Neutral
            }
            _ => return None,
        })
    }

    fn of_m(name: &'a str) -> Option<Self> {
        match name.strip_prefix("no-") {
            Some(extension) if is_listed(EXTENSIONS, extension) => Some(Self::NoExtension(extension)),
            None if is_listed(EXTENSIONS, name) => Some(Self::Extension),
            negated => is_listed(NEUTRAL_M, negated.unwrap_or(name)).then_some(Self::Neutral),
        }
    }
}

/// What the flags of a build come to.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    /// The last optimization level, and whether it asks for speed.
    level: Option<(String, bool)>,
    special: Option<String>,
    /// Why the reader cannot tell what C means.
    pub foreign: Option<String>,
    /// Once set, it stays: to allow for wrapping is right either way.
    pub signed_wraps: bool,
    pub contraction: Contraction,
    /// Whether a function turns off the contraction that the build asks for everywhere.
    pub overrules_fast: bool,
    /// Whether any flag has loosened floating-point arithmetic.
    is_loose: bool,
    /// The last word on reordering sums, and on the sign of zero.
    reassociates: Option<bool>,
    signed_zeros: Option<bool>,
    no_builtins: Vec<String>,
    pub processor: Option<String>,
    pub ruled_out: Vec<String>,
}

impl Flags {
    pub fn add(&mut self, flag: &str, effect: Effect) {
        match effect {
            Effect::Neutral | Effect::FloatingPoint | Effect::Extension => {}
            Effect::Level { is_for_speed } => self.level = Some((flag.to_owned(), is_for_speed)),
            Effect::FastLevel => (self.level, self.is_loose) = (Some((flag.to_owned(), true)), true),
            Effect::FastMath(is_on) => {
                (self.reassociates, self.signed_zeros) = (Some(is_on), Some(!is_on));
                self.is_loose |= is_on;
            }
            Effect::Reassociation(is_on) => {
                self.reassociates = Some(is_on);
                self.is_loose |= is_on;
            }
            Effect::SignedZeros(is_on) => self.signed_zeros = Some(is_on),
            Effect::Contraction(contraction) => self.contraction = contraction,
            Effect::SignedWraps => self.signed_wraps = true,
            Effect::NoBuiltin(function) => self.no_builtins.push(function.to_owned()),
            Effect::Processor(name) => self.processor = Some(name.to_owned()),
            Effect::NoExtension(name) => self.ruled_out.push(name.to_owned()),
            Effect::Special(kind) => {
                self.special = Some(format!("`{flag}` makes it {kind}"));
                self.no_builtins.extend(matches!(flag, "-ffreestanding" | "-fno-hosted").then(String::new));
            }
            Effect::Foreign => {
                self.foreign = Some(format!("the meaning of C under `{flag}` is not modelled"))
            }
        }
    }

    /// The flags of one function, to which pragmas and attributes have added `local` ones.
    /// Generated code is compiled without those, so they may only take liberties away.
    pub fn with_local(&self, local: &[String]) -> Result<Self, String> {
        let mut flags = self.clone();
        for flag in local {
            match Effect::of(flag) {
                Some(effect @ Effect::Level { is_for_speed: true }) if !self.is_loose => {
                    flags.add(flag, effect)
                }
                Some(
                    effect @ (Effect::Neutral
                    | Effect::SignedWraps
                    | Effect::Contraction(Contraction::Off)
                    | Effect::Processor(_)
                    | Effect::Extension
                    | Effect::NoExtension(_)),
                ) => flags.add(flag, effect),
                _ => {
                    return Err(format!(
                        "this function is compiled with `{flag}`, unlike the rest of the file"
                    ));
                }
            }
        }
        flags.overrules_fast = self.contraction == Contraction::Fast && flags.contraction == Contraction::Off;
        Ok(flags)
    }

    /// Why a wrapper should leave the build as it is.
    pub fn reason_to_stay(&self) -> Option<String> {
        self.special.clone().or_else(|| match &self.level {
            None => Some("it is compiled without optimization".to_owned()),
            Some((flag, false)) => Some(format!("`{flag}` does not ask for speed")),
            Some((_, true)) => None,
        })
    }

    /// The number after `-O`, if the flags ask for speed.
    pub fn level(&self) -> Option<u8> {
        let (flag, _) = self.level.as_ref().filter(|(_, is_for_speed)| *is_for_speed)?;
        Some(flag[2..].parse().unwrap_or(if self.is_fast() { 3 } else { 1 }))
    }

    fn is_fast(&self) -> bool {
        self.level.as_ref().is_some_and(|(flag, _)| flag == "-Ofast")
    }

    pub fn has_signed_zeros(&self) -> bool {
        self.signed_zeros.unwrap_or(!self.is_fast())
    }

    /// Both compilers reorder sums only if the sign of zero is free too.
    pub fn reassociates(&self) -> bool {
        self.reassociates.unwrap_or(self.is_fast()) && !self.has_signed_zeros()
    }

    /// Whether a function of the C library is the library's, whatever else the program defines.
    pub fn is_builtin(&self, function: &str) -> bool {
        !self.no_builtins.iter().any(|name| name.is_empty() || name == function)
    }
}
