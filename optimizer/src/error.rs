//! Why an analysis or a transformation failed.

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an analysis or a transformation failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Cause);

#[derive(Clone, Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Sets(polyloom_presburger::Error),
    #[error(transparent)]
    Tree(polyloom_schedule_tree::Error),
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self(Cause::Invalid(reason.into()))
    }

    /// Whether the budget ran out.
    pub fn is_budget_exhausted(&self) -> bool {
        match &self.0 {
            Cause::Sets(error) => error.is_budget_exhausted(),
            Cause::Tree(error) => error.is_budget_exhausted(),
            Cause::Invalid(_) => false,
        }
    }
}

impl From<polyloom_presburger::Error> for Error {
    fn from(error: polyloom_presburger::Error) -> Self {
        Self(Cause::Sets(error))
    }
}

impl From<polyloom_schedule_tree::Error> for Error {
    fn from(error: polyloom_schedule_tree::Error) -> Self {
        Self(Cause::Tree(error))
    }
}
