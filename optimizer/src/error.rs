//! Why an analysis or a transformation failed.

use polyloom_presburger::Map;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an analysis or a transformation failed. Its source is the error of a lower layer, if any.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Cause);

#[derive(Clone, Debug, thiserror::Error)]
enum Cause {
    #[error("{0}")]
    Model(#[source] polyloom_scop::Error),
    #[error("{0}")]
    Invalid(String),
    /// Also holds the errors of sets and trees.
    #[error(transparent)]
    Scheduling(polyloom_scheduling::Error),
}

impl Error {
    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self(Cause::Invalid(reason.into()))
    }

    /// If a schedule was refused for a dependence, one pair of instances whose order it does not keep.
    pub fn broken_dependence(&self) -> Option<&Map> {
        if let Cause::Scheduling(error) = &self.0 { error.broken_dependence() } else { None }
    }

    /// Whether the budget ran out.
    pub fn is_budget_exhausted(&self) -> bool {
        match &self.0 {
            Cause::Model(error) => error.is_budget_exhausted(),
            Cause::Scheduling(error) => error.is_budget_exhausted(),
            Cause::Invalid(_) => false,
        }
    }
}

impl From<polyloom_presburger::Error> for Error {
    fn from(error: polyloom_presburger::Error) -> Self {
        Self(Cause::Scheduling(error.into()))
    }
}

impl From<polyloom_schedule_tree::Error> for Error {
    fn from(error: polyloom_schedule_tree::Error) -> Self {
        Self(Cause::Scheduling(error.into()))
    }
}

impl From<polyloom_scop::Error> for Error {
    fn from(error: polyloom_scop::Error) -> Self {
        Self(Cause::Model(error))
    }
}

impl From<polyloom_scheduling::Error> for Error {
    fn from(error: polyloom_scheduling::Error) -> Self {
        Self(Cause::Scheduling(error))
    }
}
