//! The error of this crate.

use crate::yaml::Position;

/// Why a tree could not be read, built or edited.
///
/// An error in text prints as `line:column: cause`.
///
/// ```
/// use polyloom_schedule_tree::ScheduleTree;
///
/// let error = "domain: \"{ S[] }\"\nchild:\n  loop: 1".parse::<ScheduleTree>().unwrap_err();
/// assert_eq!(error.position().map(|at| (at.line, at.column)), Some((3, 3)));
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{cause}", position.map_or_else(String::new, |at| format!("{at}: ")))]
pub struct Error {
    position: Option<Position>,
    cause: Cause,
}

#[derive(Clone, Debug, thiserror::Error)]
enum Cause {
    #[error("{0}")]
    Message(String),
    #[error("{0}")]
    Sets(polyloom_presburger::Error),
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { position: None, cause: Cause::Message(message.into()) }
    }

    /// Adds a position, unless a more precise one is known.
    pub(crate) fn at(mut self, position: Position) -> Self {
        self.position.get_or_insert(position);
        self
    }

    /// Where in the text the error is, if it comes from reading.
    pub fn position(&self) -> Option<Position> {
        self.position
    }

    /// The failed operation on sets, such as one that ran out of budget, if that is the cause.
    pub fn set_error(&self) -> Option<&polyloom_presburger::Error> {
        match &self.cause {
            Cause::Message(_) => None,
            Cause::Sets(error) => Some(error),
        }
    }
}

impl From<polyloom_presburger::Error> for Error {
    fn from(error: polyloom_presburger::Error) -> Self {
        Self { position: None, cause: Cause::Sets(error) }
    }
}
