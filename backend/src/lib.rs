//! From optimized versions of a region to code.
//!
//! [`lower`] generates each version's loops, puts the run-time checks in front of them, and runs the
//! passes over one structured SSA form with vector types. A printer then only prints.

#![forbid(unsafe_code)]

mod error;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod ir;
mod lower;
mod passes;
mod print;

use polyloom_scop::{Scop, Target, Version};

pub use error::{Error, Result};
pub use print::c_dialect::{CDialect, Fusing};

/// The keywords of C23 and GNU C that a user might choose, and the words that Rust cannot escape.
const KEYWORDS: &str = "alignas alignof asm auto bool break case char const constexpr continue default do \
    double else enum extern false float for goto if inline int long nullptr register restrict return short \
    signed sizeof static static_assert struct switch thread_local true typedef typeof typeof_unqual union \
    unsigned void volatile while _ crate self Self super";

/// How to turn versions into a function.
///
/// ```
/// let mut options = polyloom_backend::Options::new("kernel", polyloom_scop::Target::native());
/// options.contract = true;
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The function's name. Every other name in the output begins with it, or with [`CDialect::variable_prefix`].
    pub name: String,
    /// The machine.
    pub target: Target,
    /// Whether LLVM IR and Rust output may fuse a multiplication and an addition.
    pub contract: bool,
    /// How C output follows its build.
    pub c: CDialect,
    /// Whether to bundle straight-line code into vectors.
    pub vectorize: bool,
    /// Whether floating-point reductions may be reordered.
    pub reassociate: bool,
}

impl Options {
    /// The defaults for a function called `name`, which must be an identifier of C.
    pub fn new(name: impl Into<String>, target: Target) -> Self {
        Self {
            name: name.into(),
            target,
            c: CDialect::default(),
            contract: false,
            vectorize: true,
            reassociate: false,
        }
    }
}

/// A function that takes a region's arguments, checks the assumptions, and runs the first version
/// that fits. It returns whether it ran one; if not, it has changed nothing.
///
/// ```
/// use polyloom_backend::{Options, llvm_module, lower};
/// use polyloom_scop::{Target, Version, c};
///
/// let text = "
/// void add(float *restrict sum, const float *restrict a) {
/// #pragma scop
///   sum[0] += a[0];
///   sum[1] += a[1];
/// #pragma endscop
/// }";
/// let file = c::SourceFile::from_bytes("add.c", text.into(), &c::Options::default())?;
/// let scop = &file.regions()[0].model.as_ref().unwrap().scop;
/// let as_written = Version::new("original", scop.assumptions.clone(), scop.program.clone());
/// let kernel = lower(scop, &[as_written], &Options::new("add_pair", Target::native()))?;
/// assert_eq!(kernel.c_declaration(), "extern int add_pair(void *, void *);\n");
/// assert!(kernel.to_rust().contains("&mut [f32]"));
/// assert!(llvm_module(&[kernel]).contains("fadd <2 x float>"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Kernel {
    function: ir::Function,
    scop: Scop,
    c: CDialect,
    remarks: Vec<String>,
}

impl Kernel {
    /// Its definition in GNU C, which needs no header. All else that the text defines is static.
    pub fn to_c(&self) -> String {
        print::c::definition(&self.function, &self.c, "extern")
    }

    /// The same as a static function, to be put into the file that calls it.
    pub fn to_static_c(&self) -> String {
        print::c::definition(&self.function, &self.c, "static")
    }

    /// Its definition as a Rust module of the same name. In it, `raw` is what
    /// [`c_declaration`](Self::c_declaration) declares, and `run` is a safe function over slices.
    /// Where there can be no such function, a comment says why.
    pub fn to_rust(&self) -> String {
        print::rust::module(&self.function, print::rust::safe_function(&self.scop))
    }

    /// Its declaration in C, for a program that links it from another language.
    pub fn c_declaration(&self) -> String {
        print::c::declaration(&self.function)
    }

    /// Its IR as text, for people who look into the backend. The form may change with any release.
    pub fn to_ir(&self) -> String {
        self.function.to_string()
    }

    /// What it checks at run time and what the passes did, one sentence each.
    pub fn remarks(&self) -> &[String] {
        &self.remarks
    }
}

/// Builds the function that runs `versions` of `scop`.
///
/// It trusts them: the region must be [valid](Scop::validate), and each version its program as it
/// stands or one that the optimizer's checker accepts. See [`Kernel`] for an example.
///
/// # Errors
/// If the budget runs out, if a statement has no body, or if an assumption cannot be checked.
pub fn lower(scop: &Scop, versions: &[Version], options: &Options) -> Result<Kernel> {
    if KEYWORDS.split_whitespace().any(|keyword| keyword == options.name) {
        return Err(Error::unsupported(format!(
            "`{}` is a keyword, and cannot name a function",
            options.name
        )));
    }
    if let Some(unknown) = options.target.features.iter().find(|name| print::features::bit(name).is_none()) {
        return Err(Error::unsupported(format!("{unknown:?} is not a known feature of a processor")));
    }
    if let Some(option) = options.c.unsafe_option() {
        return Err(Error::unsupported(format!("{option:?} is no option of a `target` attribute")));
    }
    if let Some(prefix) = options
        .c
        .variable_prefix
        .as_ref()
        .filter(|prefix| !options.name.starts_with(*prefix) || prefix.is_empty())
    {
        return Err(Error::unsupported(format!("the function's name does not begin with {prefix:?}")));
    }
    let mut remarks = Vec::new();
    let mut function = lower::function(scop, versions, options, &mut remarks)?;
    remarks.extend(passes::run(&mut function, options)?);
    Ok(Kernel { function, scop: scop.clone(), c: options.c.clone(), remarks })
}

/// The items of a Rust module for a macro to put into its user's crate. They export no symbol, call no
/// C library, and need `std` only for threads.
///
/// Among them is `pub unsafe fn raw`, as in [`Kernel::to_rust`]. Its caller must have tested for the
/// target's features. The module must also define `fn zeroed(bytes: usize) -> Option<impl AsMut<[u8]>>`.
///
/// The arguments at the positions `row_tables` point to a `&[*mut T]` with the start of each row. Their
/// arrays have two dimensions, and the second extent is a parameter that nothing fixes.
///
/// # Errors
/// As for [`lower`], or if such an array has another form.
pub fn embedded_rust(
    scop: &Scop,
    versions: &[Version],
    options: &Options,
    row_tables: &[usize],
) -> Result<String> {
    let mut function = lower::function(scop, versions, options, &mut Vec::new())?;
    let tables = row_tables.iter().map(|position| function.parameters.get(*position).copied());
    function.row_tables =
        tables.collect::<Option<_>>().ok_or_else(|| Error::unsupported("no such argument"))?;
    // The passes take rows of a constant length to be adjacent.
    let has_loose_rows =
        |memory: &ir::Memory| matches!(&memory.strides[..], [row, _] if row.as_constant().is_none());
    let mut memories = function.memories.iter().enumerate();
    if !memories.all(|(id, memory)| !function.has_row_table(ir::MemoryId(id)) || has_loose_rows(memory)) {
        return Err(Error::unsupported("a table of rows needs two dimensions, and rows of any length"));
    }
    passes::run(&mut function, options)?;
    Ok(print::rust::embedded(&function))
}

/// A module of textual LLVM IR that defines each kernel, as [`Kernel::c_declaration`] declares it.
/// Their names must differ.
pub fn llvm_module<'a>(kernels: impl IntoIterator<Item = &'a Kernel>) -> String {
    print::llvm::module(kernels.into_iter().map(|kernel| &kernel.function))
}
