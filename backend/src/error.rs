//! Why a region could not be turned into code.

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a region could not be turned into code.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Cause);

#[derive(Clone, Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Sets(polyloom_presburger::Error),
    #[error(transparent)]
    Loops(polyloom_astgen::Error),
    #[error("{0}")]
    Unsupported(String),
}

impl Error {
    pub(crate) fn unsupported(reason: impl Into<String>) -> Self {
        Self(Cause::Unsupported(reason.into()))
    }
}

impl From<polyloom_presburger::Error> for Error {
    fn from(error: polyloom_presburger::Error) -> Self {
        Self(Cause::Sets(error))
    }
}

impl From<polyloom_astgen::Error> for Error {
    fn from(error: polyloom_astgen::Error) -> Self {
        Self(Cause::Loops(error))
    }
}
