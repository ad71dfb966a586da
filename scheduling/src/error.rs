//! Why an analysis or a transformation failed.

use polyloom_presburger::Map;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an analysis or a transformation failed. Its source is the error of a lower layer, if any.
///
/// See [`legality::check`](crate::legality::check) for an example.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Cause);

#[derive(Clone, Debug, thiserror::Error)]
enum Cause {
    #[error("{0}")]
    Sets(#[source] polyloom_presburger::Error),
    #[error("{0}")]
    Tree(#[source] polyloom_schedule_tree::Error),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Broken(String, Box<Map>),
}

impl Error {
    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self(Cause::Invalid(reason.into()))
    }

    pub(crate) fn broken(reason: String, pair: Map) -> Self {
        Self(Cause::Broken(reason, Box::new(pair)))
    }

    /// If a schedule was refused for a dependence, one pair of instances whose order it does not keep.
    pub fn broken_dependence(&self) -> Option<&Map> {
        if let Cause::Broken(_, pair) = &self.0 { Some(pair) } else { None }
    }

    /// Whether the budget ran out.
    pub fn is_budget_exhausted(&self) -> bool {
        match &self.0 {
            Cause::Sets(error) => error.is_budget_exhausted(),
            Cause::Tree(error) => error.is_budget_exhausted(),
            Cause::Invalid(_) | Cause::Broken(..) => false,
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
