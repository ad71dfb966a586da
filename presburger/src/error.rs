//! Why a call gave no result.

use std::fmt;

use crate::Location;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call gave no result. An error in a text prints as `line:column: cause`.
///
/// ```
/// # use polyloom_presburger::{ErrorKind, Set};
/// let error = "{ [i] : i < n }".parse::<Set>().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Parse);
/// assert_eq!(error.to_string(), "1:13: unknown identifier `n`");
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    cause: String,
    /// For a parse error, the bytes before it and its location.
    place: Option<(usize, Location)>,
}

/// The class of an [`Error`].
///
/// ```
/// # use polyloom_presburger::{ErrorKind, Set};
/// let negative: Set = "{ [i] : i < 0 }".parse()?;
/// assert_eq!(negative.lexmin().unwrap_err().kind(), ErrorKind::Unbounded);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A text is not valid notation.
    Parse,
    /// The spaces of the operands do not fit together.
    SpaceMismatch,
    /// An argument is outside what the call accepts.
    InvalidArgument,
    /// An optimum or an enumeration does not end.
    Unbounded,
    /// No result was found that is proved to be exact.
    Inexact,
    /// One of the [`limits`](crate::limits) was passed.
    Limit,
    /// The steps of a [`Budget`](crate::Budget) are used up.
    OutOfSteps,
    /// The values made under a [`Budget`](crate::Budget) take more memory than it allows.
    OutOfMemory,
    /// The deadline of a [`Budget`](crate::Budget) has passed.
    DeadlinePassed,
    /// The cancel flag of a [`Budget`](crate::Budget) is set.
    Cancelled,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, cause: cause.into(), place: None }))
    }

    pub(crate) fn invalid(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, cause)
    }

    pub(crate) fn unbounded() -> Self {
        Self::new(ErrorKind::Unbounded, "the result is unbounded")
    }

    #[cold]
    pub(crate) fn parse(text: &str, offset: usize, cause: impl Into<String>) -> Self {
        let mut error = Self::new(ErrorKind::Parse, cause);
        error.0.place = Some((offset, Location::START.after(&text[..offset])));
        error
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether a [`Budget`](crate::Budget) ended the call: by steps, memory, deadline or cancellation.
    pub fn is_budget_exhausted(&self) -> bool {
        use ErrorKind::{Cancelled, DeadlinePassed, OutOfMemory, OutOfSteps};
        matches!(self.0.kind, OutOfSteps | OutOfMemory | DeadlinePassed | Cancelled)
    }

    /// What went wrong, without the location.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// Where in the text a parse error is.
    pub fn location(&self) -> Option<Location> {
        self.0.place.map(|(_, location)| location)
    }

    /// The number of bytes before a parse error.
    pub fn offset(&self) -> Option<usize> {
        self.0.place.map(|(offset, _)| offset)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(location) = self.location() {
            write!(out, "{location}: ")?;
        }
        out.write_str(&self.0.cause)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?}({self})", self.kind())
    }
}

impl std::error::Error for Error {}
