//! The error of this crate.

use polyloom_presburger::Location;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a tree could not be read, built or edited. An error in a text prints as `line:column: cause`.
///
/// ```
/// use polyloom_schedule_tree::ScheduleTree;
///
/// let error = "domain: \"{ S[] }\"\nchild:\n  loop: 1".parse::<ScheduleTree>().unwrap_err();
/// assert_eq!(error.location().map(|at| (at.line, at.column)), Some((3, 3)));
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{cause}", location.map_or_else(String::new, |at| format!("{at}: ")))]
pub struct Error {
    location: Option<Location>,
    cause: String,
    is_budget_exhausted: bool,
}

impl Error {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { location: None, cause: cause.into(), is_budget_exhausted: false }
    }

    /// Adds a location, unless a more precise one is known.
    pub(crate) fn at(mut self, location: Location) -> Self {
        self.location.get_or_insert(location);
        self
    }

    /// What went wrong, without the location.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// Where in the text the error is, if it comes from reading.
    pub fn location(&self) -> Option<Location> {
        self.location
    }

    /// Whether a [`Budget`](polyloom_presburger::Budget) ended the call.
    pub fn is_budget_exhausted(&self) -> bool {
        self.is_budget_exhausted
    }
}

impl From<polyloom_presburger::Error> for Error {
    fn from(error: polyloom_presburger::Error) -> Self {
        Self { is_budget_exhausted: error.is_budget_exhausted(), ..Self::new(error.to_string()) }
    }
}
