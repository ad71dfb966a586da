//! Why a region could not be turned into code.

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a region could not be turned into code.
///
/// ```
/// use polyloom_scop::{Target, c};
///
/// let text = "void f(int *a) {\n#pragma scop\n  *a = 0;\n#pragma endscop\n}";
/// let file = c::SourceFile::from_bytes("f.c", text.into(), &c::Options::default())?;
/// let scop = &file.regions()[0].model.as_ref().unwrap().scop;
/// let options = polyloom_backend::Options::new("two words", Target::native());
/// let error = polyloom_backend::lower(scop, &[], &options).unwrap_err();
/// assert_eq!(error.to_string(), "\"two words\" is not an identifier");
/// # Ok::<(), c::Error>(())
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Cause);

#[derive(Clone, Debug, thiserror::Error)]
enum Cause {
    #[error("{0}")]
    Sets(#[source] polyloom_presburger::Error),
    #[error("{0}")]
    Loops(#[source] polyloom_astgen::Error),
    #[error("{0}")]
    Model(#[source] polyloom_scop::Error),
    #[error("{0}")]
    Unsupported(String),
}

impl Error {
    pub(crate) fn unsupported(reason: impl Into<String>) -> Self {
        Self(Cause::Unsupported(reason.into()))
    }

    /// Whether the budget ran out.
    pub fn is_budget_exhausted(&self) -> bool {
        match &self.0 {
            Cause::Sets(error) => error.is_budget_exhausted(),
            Cause::Loops(error) => error.is_budget_exhausted(),
            Cause::Model(error) => error.is_budget_exhausted(),
            Cause::Unsupported(_) => false,
        }
    }
}

impl From<polyloom_presburger::Error> for Error {
    fn from(error: polyloom_presburger::Error) -> Self {
        Self(Cause::Sets(error))
    }
}

impl From<polyloom_scop::Error> for Error {
    fn from(error: polyloom_scop::Error) -> Self {
        Self(Cause::Model(error))
    }
}

impl From<polyloom_astgen::Error> for Error {
    fn from(error: polyloom_astgen::Error) -> Self {
        Self(Cause::Loops(error))
    }
}
