//! Reads regions of C files into the model, and puts generated code back.
//!
//! The user's compiler preprocesses the file. The result is parsed, and the statements between
//! `#pragma scop` and `#pragma endscop` become a [`Scop`], or a [`Refusal`] that says why not.
//!
//! ```
//! use polyloom_scop::c::{Options, SourceFile};
//!
//! let text = "
//! void transpose(int n, float *b, const float *a) {
//! #pragma scop
//!   for (int i = 0; i < n; i++)
//!     for (int j = 0; j < n; j++)
//!       b[j * n + i] = a[i * n + j];
//! #pragma endscop
//! }";
//! let file = SourceFile::from_bytes("transpose.c", text.into(), &Options::default())?;
//! let scop = &file.regions()[0].model.as_ref().unwrap().scop;
//! let write = &scop.program.statements[0].accesses[1].relation;
//! assert!(write.is_equal(&"[n] -> { S0[i, j] -> b[j, i] : 0 <= i < n and 0 <= j < n }".parse()?)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod command_line;
mod compiler;
mod extract;
mod flags;
mod literals;
mod liveness;
mod normal;
mod parser;
mod pragmas;
mod regions;
mod scanner;
mod source_map;
mod splice;
mod staleness;
mod stand_ins;
mod survey;
mod syntax;
mod tokens;
mod types;
mod unit_text;

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::ops::Range;
use std::path::Path;

pub use self::build::Build;
pub use self::command_line::{Argument, Role};
pub use self::compiler::Compiler;
use self::source_map::{Lines, SourceMap};
pub use self::splice::Replacement;
use self::staleness::Settings;
use self::syntax::{Function, Symbol, Unit};
use self::tokens::Tokens;
use self::unit_text::UnitText;
use crate::Scop;

/// The stack for parsing and extraction, several times what their limits on nesting allow them to use.
const STACK_BYTES: usize = 64 << 20;

/// A file that cannot be read or preprocessed, or whose pragmas do not pair up.
///
/// ```
/// use polyloom_scop::c::{Options, SourceFile};
///
/// let error = SourceFile::from_bytes("a.c", "\n#pragma endscop\n".into(), &Options::default()).unwrap_err();
/// assert_eq!(error.to_string(), "a.c:2:1: `#pragma endscop` without `#pragma scop`");
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// How to read a file.
///
/// ```
/// use polyloom_scop::c::{Compiler, Options};
///
/// let mut options = Options::default();
/// options.compiler = Compiler::new(["gcc", "-Iinclude"]);
/// options.auto = true;
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The preprocessor, with the flags that the file is built with. By default `cc`.
    pub compiler: Compiler,
    /// Whether to look for regions in a file that marks none.
    pub auto: bool,
    /// The budget for modelling one region.
    pub steps: u64,
    /// Whether [`SourceFile::rewrite`] is to give the preprocessed unit instead of the file. Regions
    /// may then start and end inside macros.
    pub rewrites_unit: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { compiler: Compiler::new(["cc"]), auto: false, steps: 100_000_000, rewrites_unit: false }
    }
}

/// A place in the user's file. See [`Refusal`] for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// Counted from one.
    pub line: u32,
    /// In characters, counted from one.
    pub column: u32,
    /// The bytes to point at.
    pub bytes: Range<usize>,
}

/// Why a region has no model.
///
/// ```
/// use polyloom_scop::c::{Options, SourceFile};
///
/// let text = "int rand(void);\nvoid f(int *a) {\n#pragma scop\n  a[0] = rand();\n#pragma endscop\n}";
/// let file = SourceFile::from_bytes("f.c", text.into(), &Options::default())?;
/// let refusal = file.regions()[0].model.as_ref().unwrap_err();
/// assert_eq!(refusal.cause, "the call of `rand` may have side effects");
/// assert_eq!((refusal.location.line, refusal.location.column), (4, 10));
/// # Ok::<(), polyloom_scop::c::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// The construct that is in the way.
    pub location: Location,
    /// What is wrong with it.
    pub cause: String,
    /// What would help.
    pub help: Option<String>,
}

/// Where a region is in the text that gets rewritten.
#[derive(Clone, Debug)]
struct Site {
    statements: Range<usize>,
    line: u32,
    /// Macros and the spellings that they had.
    settings: Vec<(String, String)>,
}

/// The model of a region, tied to its place in the file. See the [module](self) for an example.
#[derive(Clone, Debug)]
pub struct Model {
    /// What the region does.
    pub scop: Scop,
    /// What code that stands in for it may do.
    pub build: Build,
    /// A model of the same region for the data that it usually gets, if that makes it simpler: a product
    /// that skips zero factors, for factors that are not zero. Its code should be tried first.
    pub usual: Option<Box<Model>>,
    /// A C expression for each input that is an argument.
    arguments: Vec<String>,
    stand_ins: Vec<stand_ins::StandIn>,
    site: Result<Site, Refusal>,
}

impl Model {
    /// The bytes that a call copies, to keep the addresses of local variables to itself.
    pub fn copied_bytes(&self) -> u64 {
        self.stand_ins.iter().map(|it| it.bytes * (1 + u64::from(it.is_written))).sum()
    }

    /// Why no call can be put in front of the region, so that [`SourceFile::rewrite`] leaves it alone.
    pub fn misplacement(&self) -> Option<&Refusal> {
        self.site.as_ref().err()
    }
}

/// Consecutive statements of one block. See the [module](self) for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Region {
    /// The name of the function around it; empty if there is none.
    pub function: String,
    /// Its pragma, or else its first token.
    pub location: Location,
    /// If it lies in an included file: that file and the line there, as `a.h:12`.
    pub in_header: Option<String>,
    /// Whether pragmas mark it.
    pub marked: bool,
    /// Its model, or why it has none.
    pub model: Result<Model, Refusal>,
}

/// A C file and its regions. See the [module](self) for an example.
#[derive(Clone, Debug)]
pub struct SourceFile {
    name: String,
    bytes: Vec<u8>,
    lines: Lines,
    prefix: String,
    /// The macros whose names are not reserved for the compiler.
    macros: HashSet<String>,
    is_char_signed: bool,
    can_trace: bool,
    /// With [`Options::rewrites_unit`].
    unit: Option<UnitText>,
    regions: Vec<Region>,
}

impl SourceFile {
    /// The largest file that is read.
    pub const MAX_BYTES: usize = 64 << 20;

    /// Reads and preprocesses a file.
    ///
    /// # Errors
    /// See [`Error`]. A region that cannot be modelled is no error.
    pub fn read(path: impl AsRef<Path>, options: &Options) -> Result<Self, Error> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        let is_regular = std::fs::File::open(path)
            .and_then(|file| {
                (&file).take(Self::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).and(file.metadata())
            })
            .map_err(|error| Error(format!("cannot read {name}: {error}")))?
            .is_file();
        // A pipe cannot be read a second time.
        Self::preprocess(&name, is_regular.then_some(path), bytes, options)
    }

    /// Preprocesses text that is in no file. `#include "..."` starts in the current directory.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn from_bytes(name: &str, bytes: Vec<u8>, options: &Options) -> Result<Self, Error> {
        Self::preprocess(name, None, bytes, options)
    }

    fn preprocess(name: &str, path: Option<&Path>, bytes: Vec<u8>, options: &Options) -> Result<Self, Error> {
        if bytes.len() > Self::MAX_BYTES {
            return Err(Error(format!("{name}: the file is larger than {} MiB", Self::MAX_BYTES >> 20)));
        }
        // A wrapper lets the compiler choose the language: to `g++`, a `.c` file is C++.
        let is_named = options.rewrites_unit && path.and_then(Path::extension).is_some_and(|it| it == "c");
        let flags: &[&str] = if is_named { &["-dD"] } else { &["-dD", "-x", "c"] };
        let expanded = options.compiler.expand(flags, path, &bytes)?;
        Self::from_preprocessed(name, bytes, &expanded, options)
    }

    /// Does not preprocess: `expanded` is what [`Compiler::preprocess`] makes of `bytes`.
    ///
    /// # Errors
    /// If the pragmas do not pair up.
    pub fn from_preprocessed(
        name: &str,
        bytes: Vec<u8>,
        expanded: impl AsRef<[u8]>,
        options: &Options,
    ) -> Result<Self, Error> {
        let expanded = expanded.as_ref();
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let thread = thread.spawn_scoped(scope, || analyse(name, bytes, expanded, options));
            let thread = thread.map_err(|error| Error(format!("cannot start a thread: {error}")))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// A file of which only the name is known.
    pub fn unread(name: &str) -> Self {
        let (name, lines, prefix) = (name.to_owned(), Lines::new(&[]), Tokens::default().unused_prefix());
        Self {
            name,
            bytes: Vec::new(),
            lines,
            prefix,
            macros: HashSet::new(),
            is_char_signed: true,
            can_trace: false,
            unit: None,
            regions: Vec::new(),
        }
    }

    /// Makes [`rewrite`](Self::rewrite) give a unit that starts threads, whatever its flags. It must
    /// then be linked with libgomp or libomp.
    #[must_use]
    pub fn with_threads(mut self) -> Self {
        self.unit = self.unit.map(UnitText::with_threads);
        self
    }

    /// The name that messages and `#line` directives use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file as it was written.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// A prefix that no identifier or macro of the translation unit starts with.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// Whether generated code can reach the C library's `getenv` and `write` from this file.
    pub fn can_trace(&self) -> bool {
        self.can_trace
    }

    /// The regions in the order of the file. A marked one is cut in two at a declaration that
    /// later code needs, and left out if it is empty.
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }
}

/// Why C means something else for this compiler than the reader takes it to mean.
fn foreign_dialect(tokens: &Tokens, unit: &Unit, compiler: &Compiler) -> Option<String> {
    const EXPECTED: [(&str, &[&str]); 5] = [
        ("__SIZEOF_INT__", &["4"]),
        ("__SIZEOF_LONG__", &["8"]),
        ("__SIZEOF_POINTER__", &["8"]),
        ("__SIZEOF_DOUBLE__", &["8"]),
        ("__FLT_EVAL_METHOD__", &["0", "16"]),
    ];
    if let Some(cause) = &compiler.flags().foreign {
        return Some(cause.clone());
    }
    if tokens.macros.contains_key("__cplusplus") || tokens.macros.contains_key("__OBJC__") {
        return Some("the compiler does not take this file for C".to_owned());
    }
    let is_called = |name| tokens.list.iter().any(|token| !token.origin.included && token.text == name);
    if let Some(name) =
        ["feenableexcept", "fetestexcept", "fegetexceptflag"].into_iter().find(|f| is_called(*f))
    {
        return Some(format!("the file observes floating-point exceptions, with `{name}`"));
    }
    let is_allocator = |symbol: &&Symbol| symbol.user_defined && matches!(symbol.name, "malloc" | "free");
    if let Some(symbol) = unit.symbols.iter().find(is_allocator) {
        return Some(format!("the file defines `{}`, which generated code may call", symbol.name));
    }
    EXPECTED.iter().find_map(|(name, values)| {
        let value = tokens.macros.get(name)?.value;
        (!values.contains(&value)).then(|| format!("targets on which `{name}` is {value} are not supported"))
    })
}

fn analyse(name: &str, bytes: Vec<u8>, expanded: &[u8], options: &Options) -> Result<SourceFile, Error> {
    let tokens = Tokens::new(expanded);
    let map = SourceMap::new(&bytes, &tokens);
    let marked = regions::marked(name, &tokens, &map)?;
    let auto = options.auto && marked.is_empty();
    let unit = parser::parse(&tokens);
    let foreign = foreign_dialect(&tokens, &unit, &options.compiler);
    let settings = if options.rewrites_unit { Settings::default() } else { Settings::of(&bytes, &tokens) };
    let mut finder = regions::Finder {
        tokens: &tokens,
        unit: &unit,
        map: &map,
        options,
        foreign,
        builds: HashMap::new(),
        settings,
        auto,
        regions: Vec::new(),
    };
    for (range, pragma) in marked {
        finder.read_marked(range, pragma);
    }
    if auto {
        let is_wanted = |function: &&Function| {
            let symbol = &unit[function.symbol];
            let is_used = || {
                !function.is_static
                    || unit.symbols.iter().any(|it| it.name == symbol.name && !it.uses.is_empty())
            };
            !tokens.list[function.tokens.start].origin.included
                || options.rewrites_unit && !function.external_inline && is_used()
        };
        unit.functions.iter().filter(is_wanted).for_each(|function| finder.discover(function));
    }
    let mut regions = finder.regions;
    regions.sort_by_key(|region| region.location.bytes.start);
    let is_char_signed = !tokens.macros.contains_key("__CHAR_UNSIGNED__");
    let macros =
        tokens.macros.keys().filter(|name| !name.starts_with('_')).map(|name| name.to_string()).collect();
    let (lines, prefix) = (map.lines, tokens.unused_prefix());
    let is_own = |symbol: &Symbol| symbol.user_defined || !matches!(symbol.ty.kind, types::Kind::Function(_));
    let hides_library = |symbol: &Symbol| {
        matches!(symbol.name, "getenv" | "write")
            && symbol.storage == syntax::Storage::Static
            && is_own(symbol)
    };
    let can_trace = tokens.macros.contains_key("__ELF__") && !unit.symbols.iter().any(hides_library);
    let unit = options.rewrites_unit.then(|| UnitText::new(expanded, &tokens, &options.compiler));
    Ok(SourceFile {
        name: name.to_owned(),
        bytes,
        lines,
        prefix,
        macros,
        is_char_signed,
        can_trace,
        unit,
        regions,
    })
}
