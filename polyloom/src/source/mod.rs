//! Whole files, as `polyloom opt` takes them: C, polyloom's own format, and JSCoP.

pub(crate) mod c_file;
mod listing;
mod models;

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use polyloom_scop::c::{self, SourceFile};

use self::models::ModelFile;
use crate::{Error, Options, Report, Result};

/// What to print. See [`Source`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Emit {
    /// The C file with fast code in front of each region; for another input, a function for each
    C,
    /// A Rust module for each region
    Rust,
    /// LLVM IR with a function for each region
    Llvm,
    /// The loops of each region's main version
    Ast,
    /// The schedule tree of each region's main version, in isl's YAML
    Tree,
    /// The same tree as a picture, for Graphviz
    Dot,
    /// The dependences of each region
    Deps,
    /// Each region with its versions, in polyloom's own format
    Scop,
    /// Each region's main version, in Polly's format
    Jscop,
}

impl Emit {
    /// Whether the output is code in another language, which a C program can link.
    pub fn is_module(self) -> bool {
        matches!(self, Self::Rust | Self::Llvm)
    }

    fn is_code(self) -> bool {
        self == Self::C || self.is_module()
    }
}

/// What [`Source::optimize`] made of a file. See [`Source`] for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// What was asked for. A C file keeps its bytes, so this need not be UTF-8.
    pub text: Vec<u8>,
    /// From [`Source::optimize_with_host`], the C file with a call of each function in `text`.
    pub host: Option<Vec<u8>>,
    /// What was done to each region, and why not more.
    pub report: Report,
    /// The time that optimizing and lowering took.
    pub work: Duration,
}

/// A file that holds regions: C, what [`Emit::Scop`] wrote, or JSCoP.
///
/// ```
/// use polyloom::{Emit, Options, Source, Status, Target, scop::c};
///
/// let text = "
/// void scale(int n, double A[n][n]) {
/// #pragma scop
///   for (int i = 0; i < n; i++)
///     for (int j = 0; j < n; j++)
///       A[j][i] *= 2;
/// #pragma endscop
/// }";
/// let source = Source::from_bytes("scale.c", text.into(), &c::Options::default())?;
/// let output = source.optimize(Emit::Ast, &Options::new(Target::native()))?;
/// assert_eq!(output.report.regions[0].status, Status::Optimized);
/// assert!(String::from_utf8_lossy(&output.text).contains("S0(c1, c0);"));
/// # Ok::<(), polyloom::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Source(Content);

#[derive(Clone, Debug)]
enum Content {
    C(Box<SourceFile>),
    Models(ModelFile),
}

/// No C file begins with a brace.
fn is_json(name: &str, bytes: &[u8]) -> bool {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    text.starts_with(b"{") || [".scop", ".jscop"].iter().any(|extension| name.ends_with(extension))
}

impl Source {
    /// The largest file that is read.
    pub const MAX_BYTES: usize = SourceFile::MAX_BYTES;

    /// Reads a file of any of the three kinds. Of `options`, the two that are not C use only the steps.
    ///
    /// # Errors
    /// If it cannot be read or is damaged, with the place and the cause. A region of C that cannot
    /// be modelled is no error.
    pub fn read(path: impl AsRef<Path>, options: &c::Options) -> Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let name = path.display().to_string();
        std::fs::File::open(path)
            .and_then(|file| file.take(Self::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::caused_by(error).prefixed(format_args!("cannot read {name}: ")))?;
        // The preprocessor looks for headers beside a file, but a pipe cannot be read a second time.
        if path.is_file() && !is_json(&name, &bytes) {
            return Ok(SourceFile::read(path, options)?.into());
        }
        Self::from_bytes(&name, bytes, options)
    }

    /// As [`read`](Self::read), for a text that is in no file. Messages call it `name`.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn from_bytes(name: &str, bytes: Vec<u8>, options: &c::Options) -> Result<Self> {
        if is_json(name, &bytes) {
            return Ok(Self(Content::Models(ModelFile::read(name, bytes, options.steps)?)));
        }
        Ok(SourceFile::from_bytes(name, bytes, options)?.into())
    }

    /// The name that messages use.
    pub fn name(&self) -> &str {
        match &self.0 {
            Content::C(file) => file.name(),
            Content::Models(file) => &file.name,
        }
    }

    /// The file as it was written.
    pub fn bytes(&self) -> &[u8] {
        match &self.0 {
            Content::C(file) => file.bytes(),
            Content::Models(file) => &file.bytes,
        }
    }

    /// The C file, if it is one.
    pub fn as_c(&self) -> Option<&SourceFile> {
        if let Content::C(file) = &self.0 { Some(file) } else { None }
    }

    /// A JSCoP that takes its order from another, of which nothing but the schedules counts.
    /// [`optimize`](Self::optimize) checks that order against this one's dependences.
    ///
    /// # Errors
    /// Unless both are JSCoP, with the same number of regions.
    pub fn with_schedule(self, schedule: Self) -> Result<Self> {
        let complaint = |name: &str| Error::new(format!("{name}: only JSCoP can give or take a schedule"));
        match (self.0, schedule.0) {
            (Content::Models(file), Content::Models(schedule)) if file.is_jscop() && schedule.is_jscop() => {
                Ok(Self(Content::Models(file.with_schedule(schedule)?)))
            }
            (Content::Models(file), other) if file.is_jscop() => Err(complaint(Self(other).name())),
            (other, _) => Err(complaint(Self(other).name())),
        }
    }

    /// A file that polyloom wrote keeps the order that it holds. This lets the optimizer choose anew.
    #[must_use]
    pub fn afresh(mut self) -> Self {
        if let Content::Models(file) = &mut self.0 {
            file.is_afresh = true;
        }
        self
    }

    /// Optimizes each region. One that cannot be improved stays as it was written.
    ///
    /// # Errors
    /// If an order that the file gives is wrong, or code is asked of statements that have no bodies.
    /// A C file always has an output: what fails in it is in the report.
    pub fn optimize(&self, emit: Emit, options: &Options) -> Result<Output> {
        match &self.0 {
            Content::C(file) => Ok(c_file::optimize(file, emit, false, options)),
            Content::Models(file) => file.optimize(emit, options),
        }
    }

    /// As [`optimize`](Self::optimize), and also rewrites the C file to call the Rust or LLVM output.
    ///
    /// # Errors
    /// Unless the file is C, and `emit` [is a module](Emit::is_module).
    pub fn optimize_with_host(&self, emit: Emit, options: &Options) -> Result<Output> {
        let file = self.as_c().filter(|_| emit.is_module()).ok_or_else(|| {
            Error::new(format!(
                "{}: only a C file can be a host, and only to Rust or LLVM output",
                self.name()
            ))
        })?;
        Ok(c_file::optimize(file, emit, true, options))
    }
}

impl From<SourceFile> for Source {
    fn from(file: SourceFile) -> Self {
        Self(Content::C(Box::new(file)))
    }
}
