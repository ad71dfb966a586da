//! Takes each region of a C file through the optimizer and the backend.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use polyloom_backend::Kernel;
use polyloom_presburger::{Budget, Set, Space};
use polyloom_scop::c::{Model, Region, Replacement, SourceFile};
use polyloom_scop::{Scop, Target, Version};

use crate::report::{Note, RegionReport, Report, Status};

/// The stack for one region, several times what the limits on nesting allow it to use.
const STACK_BYTES: usize = 256 << 20;

/// What to print. See [`Options`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Emit {
    /// The whole file, with fast code in front of each region
    C,
    /// A Rust module for each region
    Rust,
    /// LLVM IR with a function for each region
    Llvm,
    /// The loops of each region's main version
    Ast,
    /// The schedule tree of each region's main version, in isl's YAML
    Tree,
    /// The dependences of each region
    Deps,
}

impl Emit {
    /// Whether the output is code in another language, which a C program can link.
    pub fn is_module(self) -> bool {
        matches!(self, Self::Rust | Self::Llvm)
    }
}

/// How to optimize a file.
///
/// ```
/// use polyloom::{Emit, Options, scop::Target};
///
/// let mut options = Options::new(Target::native());
/// options.optimizer.parallel = true;
/// options.emit = Emit::Ast;
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The target, and what the optimizer may do.
    pub optimizer: polyloom_optimizer::Options,
    /// What to print.
    pub emit: Emit,
    /// Whether LLVM IR and Rust output may fuse multiply-adds.
    pub contract: bool,
    /// Whether a C program will call the LLVM IR or Rust output: see [`Output::host`].
    pub host: bool,
    /// The budget for each region. Steps are counted, not timed, so the output is reproducible.
    pub steps: u64,
}

impl Options {
    /// The default of [`steps`](Self::steps).
    pub const DEFAULT_STEPS: u64 = 200_000_000;

    /// C that computes the same bits as the original, on one thread.
    pub fn new(target: Target) -> Self {
        let optimizer = polyloom_optimizer::Options::new(target);
        Self { optimizer, emit: Emit::C, contract: false, host: false, steps: Self::DEFAULT_STEPS }
    }
}

/// The result of [`optimize`], which has an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// What [`Options::emit`] asked for.
    pub text: Vec<u8>,
    /// If [`Options::host`] asked for it, the C file with a call of each function in `text`.
    pub host: Option<Vec<u8>>,
    /// What was done to each region, and why not more.
    pub report: Report,
    /// The time that optimizing and lowering took.
    pub work: Duration,
}

/// What became of one modelled region.
#[derive(Default)]
struct Product {
    kernel: Option<Kernel>,
    listing: String,
    is_changed: bool,
    notes: Vec<Note>,
}

/// Optimizes the regions of a file. One that cannot be improved stays as it was written.
///
/// ```
/// use polyloom::scop::{Target, c};
///
/// let text = "
/// void product(int n, double C[n][n], double A[n][n], double B[n][n]) {
/// #pragma scop
///   for (int i = 0; i < n; i++)
///     for (int j = 0; j < n; j++)
///       for (int k = 0; k < n; k++)
///         C[i][j] += A[i][k] * B[k][j];
/// #pragma endscop
/// }";
/// let file = c::SourceFile::from_bytes("product.c", text.into(), &c::Options::default())?;
/// let output = polyloom::optimize(&file, &polyloom::Options::new(Target::native()));
/// assert_eq!(output.report.regions[0].status, polyloom::Status::Optimized);
/// # Ok::<(), c::Error>(())
/// ```
pub fn optimize(file: &SourceFile, options: &Options) -> Output {
    let (mut regions, mut listing, mut kernels) = (Vec::new(), String::new(), Vec::new());
    let start = Instant::now();
    for (index, region) in file.regions().iter().enumerate() {
        let name = function_name(file, region, index, options);
        let (status, notes) = match &region.model {
            Err(refusal) => (Status::Refused, vec![Note::from(refusal)]),
            Ok(model) => match within_limits(options, || transform(region, model, &name, options)) {
                Ok(product) => {
                    listing += &product.listing;
                    kernels.extend(product.kernel.map(|kernel| (model, name, kernel)));
                    (if product.is_changed { Status::Optimized } else { Status::Unchanged }, product.notes)
                }
                Err(cause) => (Status::Failed, vec![Note::missed(cause)]),
            },
        };
        regions.push(RegionReport::new(region, status, notes));
    }
    let work = start.elapsed();
    let host =
        (options.host && options.emit.is_module()).then(|| splice(file, &kernels, Kernel::c_declaration));
    let text = match options.emit {
        Emit::C => splice(file, &kernels, Kernel::to_c),
        Emit::Llvm => {
            let kernels: Vec<_> = kernels.into_iter().map(|(.., kernel)| kernel).collect();
            polyloom_backend::llvm_module(&kernels).into_bytes()
        }
        _ => listing.into_bytes(),
    };
    Output { text, host, report: Report { file: file.name().to_owned(), regions }, work }
}

/// A name in a C file has the file's unused prefix. One that is linked to it also has a digest of
/// the file, since static functions in different files can have the same name.
fn function_name(file: &SourceFile, region: &Region, index: usize, options: &Options) -> String {
    let function = region.function.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    match (options.emit.is_module(), options.host) {
        (false, _) => format!("{}{index}", file.prefix()),
        (true, false) => format!("{function}_region{index}"),
        (true, true) => {
            let mut digest = DefaultHasher::new();
            (file.name(), file.bytes()).hash(&mut digest);
            format!("{}{function}_{index}_{:016x}", file.prefix(), digest.finish())
        }
    }
}

fn splice(file: &SourceFile, kernels: &[(&Model, String, Kernel)], print: fn(&Kernel) -> String) -> Vec<u8> {
    let texts: Vec<String> = kernels.iter().map(|(.., kernel)| print(kernel)).collect();
    let replacements =
        kernels.iter().zip(&texts).map(|((model, name, _), text)| Replacement::new(model, name, text));
    file.rewrite(&replacements.collect::<Vec<_>>())
}

/// Runs `work` under the budget and on a thread of its own, so that no failure spreads further.
fn within_limits(
    options: &Options,
    work: impl FnOnce() -> Result<Product, Box<dyn Error>> + Send,
) -> Result<Product, String> {
    let budgeted = || Budget::new().with_steps(options.steps).run(work).map_err(|error| error.to_string());
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, budgeted);
        let thread = thread.map_err(|error| format!("cannot start a thread: {error}"))?;
        thread.join().unwrap_or_else(|_| Err("internal error; please report it, with this file".to_owned()))
    })
}

fn transform(
    region: &Region,
    model: &Model,
    name: &str,
    options: &Options,
) -> Result<Product, Box<dyn Error>> {
    let scop = &model.scop;
    let mut product = Product::default();
    if options.emit == Emit::Deps {
        let found = polyloom_optimizer::dependences(scop)?;
        for (kind, relation) in [("flow", found.flow), ("anti", found.anti), ("output", found.output)] {
            product.listing += &format!("{kind}: \"{relation}\"\n");
        }
        return Ok(product);
    }
    let optimized = polyloom_optimizer::optimize(scop, &options.optimizer)?;
    product.is_changed = !optimized.versions.is_empty() && (region.marked || optimized.profitable);
    let remarks = optimized.remarks.iter().filter(|remark| product.is_changed || remark.is_missed);
    product.notes = remarks.map(Note::from).collect();
    if !product.is_changed && product.notes.is_empty() {
        product.notes.push(Note::missed("the cost model expects no gain".to_owned()));
    }
    let main = || {
        optimized.versions.first().filter(|_| product.is_changed).cloned().unwrap_or_else(|| as_written(scop))
    };
    match options.emit {
        Emit::Ast => product.listing = polyloom_backend::loop_text(scop, &main())?,
        Emit::Tree => product.listing = main().program.schedule.to_string(),
        _ if product.is_changed => {
            let mut lowering = polyloom_backend::Options::new(name, options.optimizer.target.clone());
            lowering.contract = options.contract && options.emit.is_module();
            lowering.vectorize = options.optimizer.vectorize;
            lowering.reassociate = options.optimizer.reassociate;
            let kernel = polyloom_backend::lower(scop, &optimized.versions, &lowering)?;
            product.notes.extend(kernel.remarks().iter().cloned().map(Note::done));
            if options.emit == Emit::Rust {
                product.listing = kernel.to_rust();
            }
            product.kernel = Some(kernel);
        }
        _ => {}
    }
    Ok(product)
}

fn as_written(scop: &Scop) -> Version {
    Version::new("original", Set::universe(&Space::unit()), scop.program.clone())
}
