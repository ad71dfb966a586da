//! How generated C follows the build that compiles it: in its instructions, and in fusing.
//!
//! A function with a `target` attribute has instructions that the rest of the file may lack. Those
//! for 512-bit vectors always include fused multiply-adds, so fusing is turned off by name.

use super::features::Cpuid;
use crate::ir::Function;

/// Whether a C compiler may fuse a multiplication and an addition in generated code.
///
/// ```
/// use polyloom_backend::{Fusing, Options};
///
/// let mut options = Options::new("kernel", polyloom_scop::Target::native());
/// options.c.fusing = Fusing::Never;
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fusing {
    /// Nowhere.
    Never,
    /// If it may in the rest of the file, by its flags and by the instructions that they give it.
    #[default]
    AsInFile,
    /// If its flags allow it, even where the rest of the file lacks the instructions.
    AsFlagsSay,
    /// Wherever it can.
    Always,
}

/// What only C output needs to know. See [`Fusing`] for an example.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CDialect {
    /// Whether multiply-adds may be fused.
    pub fusing: Fusing,
    /// Whether each product gets a statement of its own, which clang by default does not fuse with a sum.
    pub rounds_products: bool,
    /// Options for the `target` attribute of each function with loops, such as `arch=haswell`.
    pub target_attribute: Vec<String>,
    /// Whether gcc is told to vectorize the loops that are left to it, as it would only at `-O3`.
    pub vectorizes: bool,
    /// What the names of variables begin with, if not the function's name. No macro may begin with it.
    pub variable_prefix: Option<String>,
    /// What to call the region in the messages that `POLYLOOM_TRACE` asks for. Without it there are none,
    /// and the code needs neither `getenv` nor `write`.
    pub traced_as: Option<String>,
    /// The name for one more static function, which says whether the sizes alone let the first run.
    pub size_test: Option<String>,
}

impl CDialect {
    /// An option that could mean something else inside a string literal.
    pub(crate) fn unsafe_option(&self) -> Option<&String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "=.+-_".contains(c);
        self.target_attribute.iter().find(|option| !option.chars().all(is_plain))
    }

    /// The mode to set, and the condition of the preprocessor under which it is not set.
    fn contraction(&self, function: &Function) -> Option<(&str, Option<&str>)> {
        let adds_fma = function.features.iter().any(|feature| feature == "fma" || feature == "avx512f");
        match self.fusing {
            _ if !function.types.iter().any(|ty| ty.scalar.is_float()) => None,
            Fusing::Never => Some(("off", None)),
            Fusing::AsInFile if adds_fma => Some(("off", Some("defined __FMA__ || defined __FP_FAST_FMA"))),
            Fusing::AsInFile | Fusing::AsFlagsSay => None,
            Fusing::Always => Some(("fast", None)),
        }
    }

    /// Defines the macros that the other methods use. gcc takes an attribute, and clang a pragma.
    pub(super) fn definitions(&self, function: &Function) -> String {
        let Some((mode, unless)) = self.contraction(function) else { return String::new() };
        let name = &function.name;
        let define = |attribute: &str, pragma: &str| {
            let [attribute, pragma] = [("attribute", attribute), ("pragma", pragma)]
                .map(|(kind, text)| format!("#define {name}_fusing_{kind} {text}").trim_end().to_owned());
            format!("{attribute}\n{pragma}\n")
        };
        let opening =
            unless.map_or("#if".to_owned(), |unless| format!("#if {unless}\n{}#elif", define("", "")));
        format!(
            "{opening} defined __clang__\n{}#else\n{}#endif\n",
            define("", &format!("_Pragma(\"clang fp contract({mode})\")")),
            define(&format!("__attribute__((__optimize__(\"fp-contract={mode}\")))"), ""),
        )
    }

    /// What goes before a function, and what goes first in its body. Only one `with_loops` has the
    /// target's features.
    pub(super) fn around(&self, function: &Function, with_loops: bool) -> (String, String) {
        let (mut before, mut inside) = (String::new(), String::new());
        let features = function.features.iter().filter(|_| with_loops);
        let options: Vec<&str> = self.target_attribute.iter().chain(features).map(String::as_str).collect();
        if !options.is_empty() {
            before += &format!("__attribute__((__target__(\"{}\")))\n", options.join(","));
        }
        if with_loops && self.vectorizes {
            // Older versions would forget the other flags of the build.
            before += "#if __GNUC__ >= 12\n__attribute__((__optimize__(\"tree-vectorize\", \"vect-cost-model=dynamic\")))\n#endif\n";
        }
        if self.contraction(function).is_some() && (with_loops || self.fusing != Fusing::AsInFile) {
            before += &format!("{}_fusing_attribute\n", function.name);
            inside += &format!("  {}_fusing_pragma\n", function.name);
        }
        (before, inside)
    }
}

/// The function that tests for the target's features, unless the whole file is compiled for them.
///
/// It asks the processor itself, once. `__builtin_cpu_supports` needs a library that a link may leave out.
pub(super) fn feature_test(function: &Function) -> String {
    let name = &function.name;
    let is_given = |feature: &String| format!("defined __{}__", feature.to_uppercase().replace('.', "_"));
    let are_given = function.features.iter().map(is_given).collect::<Vec<_>>().join(" && ");
    let Cpuid { leaf_1_ecx, leaf_7_ebx, xcr0 } = Cpuid::of(&function.features);
    let word = |register: char| format!("{name}_e{register}x");
    let ([a, b, c, d], state) = (['a', 'b', 'c', 'd'].map(word), format!("{name}_state"));
    let cpuid = |leaf: u32| {
        format!(
            "__asm__ __volatile__(\"cpuid\" : \"=a\"({a}), \"=b\"({b}), \"=c\"({c}), \"=d\"({d}) : \"a\"({leaf}), \"c\"(0));"
        )
    };
    let lacks = |word: &str, bits: u32| format!("if (({word} & {bits:#x}U) != {bits:#x}U) return 0;");
    let mut steps = vec![cpuid(1), lacks(&c, leaf_1_ecx)];
    if xcr0 != 0 {
        steps.push(format!("__asm__ __volatile__(\"xgetbv\" : \"=a\"({a}), \"=d\"({d}) : \"c\"(0));"));
        steps.push(lacks(&a, xcr0));
    }
    if leaf_7_ebx != 0 {
        steps.extend([cpuid(0), format!("if ({a} < 7) return 0;"), cpuid(7), lacks(&b, leaf_7_ebx)]);
    }
    format!(
        "#if {are_given}
static int {name}_supported(void) {{ return 1; }}
#else
static int {name}_detect(void) {{
  unsigned {a}, {b}, {c}, {d};
  {}
  return 1;
}}
static int {name}_supported(void) {{
  static int {state};
  if (!__atomic_load_n(&{state}, 0)) __atomic_store_n(&{state}, 1 + {name}_detect(), 0);
  return __atomic_load_n(&{state}, 0) == 2;
}}
#endif
",
        steps.join("\n  ")
    )
}
