//! The error of this crate.

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why code could not be generated or run.
///
/// ```
/// let tree = r#"domain: "{ S[i] : i <= 0 }""#.parse()?;
/// let error = polyloom_astgen::generate(&tree, &"{ : }".parse()?).unwrap_err();
/// assert_eq!(error.to_string(), "schedule dimension 0 has no lower bound");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    is_budget_exhausted: bool,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_budget_exhausted: false }
    }

    /// Whether a [`Budget`](polyloom_presburger::Budget) ended the call.
    pub fn is_budget_exhausted(&self) -> bool {
        self.is_budget_exhausted
    }
}

impl From<polyloom_presburger::Error> for Error {
    fn from(error: polyloom_presburger::Error) -> Self {
        Self { message: error.to_string(), is_budget_exhausted: error.is_budget_exhausted() }
    }
}
