//! Why a program could not be built, read or accepted.

use std::fmt;
use std::sync::Arc;

use polyloom_presburger::{self as presburger, Location};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a program could not be built, read or accepted.
///
/// An error in a text prints as `line:column: cause`. One in a call of the
/// [`Builder`](crate::builder::Builder) begins with the file, line and column of that call.
///
/// ```
/// let builder = polyloom_scop::builder::Builder::new();
/// builder.parameter("two words");
/// let error = builder.finish().unwrap_err();
/// assert_eq!(error.cause(), "\"two words\" is not an identifier");
/// assert!(error.location().is_some());
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    file: Option<&'static str>,
    location: Option<Location>,
    part: Option<Part>,
    cause: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
    is_budget_exhausted: bool,
}

/// The part of a model that is at fault, by which a reader finds its place in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Input(usize),
    Context,
    Assumptions,
    Condition,
    Array(usize),
    Statement(usize),
    Access(usize, usize),
    Body(usize),
    Schedule,
}

impl Error {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self(Box::new(Details {
            file: None,
            location: None,
            part: None,
            cause: cause.into(),
            source: None,
            is_budget_exhausted: false,
        }))
    }

    /// Adds a location, unless a more precise one is known.
    pub(crate) fn at(mut self, location: Location) -> Self {
        self.0.location.get_or_insert(location);
        self
    }

    pub(crate) fn at_call(mut self, call: &'static std::panic::Location) -> Self {
        self.0.file.get_or_insert(call.file());
        self.at(location(call.line() as usize, call.column() as usize))
    }

    /// Names the part at fault, unless a smaller one is known.
    pub(crate) fn about(mut self, part: Part, name: impl fmt::Display) -> Self {
        if self.0.part.is_none() {
            (self.0.part, self.0.cause) = (Some(part), format!("{name}: {}", self.0.cause));
        }
        self
    }

    #[cfg(any(feature = "json", feature = "jscop"))]
    pub(crate) fn part(&self) -> Option<Part> {
        self.0.part
    }

    /// What is wrong, without the place.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// Where the text or the call is wrong, if there is one.
    pub fn location(&self) -> Option<Location> {
        self.0.location
    }

    /// Whether the thread's [`Budget`](presburger::Budget) ran out.
    pub fn is_budget_exhausted(&self) -> bool {
        self.0.is_budget_exhausted
    }
}

pub(crate) fn location(line: usize, column: usize) -> Location {
    let mut location = Location::START;
    (location.line, location.column) = (line, column);
    location
}

pub(crate) fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::new(cause())) }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.file.iter().try_for_each(|file| write!(f, "{file}:"))?;
        self.0.location.iter().try_for_each(|location| write!(f, "{location}: "))?;
        f.write_str(&self.0.cause)
    }
}

/// Shows the message, as `main` and `unwrap` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Error").field(&format_args!("{self}")).finish()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

macro_rules! from_lower_layers {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(source: $source) -> Self {
                // A location within a set or a tree is not one in the text around it.
                let mut error = Self::new(source.cause());
                error.0.is_budget_exhausted = source.is_budget_exhausted();
                error.0.source = Some(Arc::new(source));
                error
            }
        }
    )*};
}

from_lower_layers!(presburger::Error, polyloom_schedule_tree::Error);

impl From<polyloom_astgen::Error> for Error {
    fn from(source: polyloom_astgen::Error) -> Self {
        let mut error = Self::new(source.to_string());
        error.0.is_budget_exhausted = source.is_budget_exhausted();
        error
    }
}
