//! The error of this crate.

/// Why code could not be generated or run.
///
/// ```
/// let tree = r#"domain: "{ S[i] : i <= 0 }""#.parse()?;
/// let error = polyloom_astgen::generate(&tree, &"{ : }".parse()?).unwrap_err();
/// assert_eq!(error.to_string(), "schedule dimension 0 has no lower bound");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(Cause);

#[derive(Clone, Debug, thiserror::Error)]
enum Cause {
    #[error("{0}")]
    Message(String),
    #[error("{0}")]
    Sets(polyloom_presburger::Error),
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Cause::Message(message.into()))
    }

    /// The failed operation on sets, such as one that ran out of budget, if that is the cause.
    pub fn set_error(&self) -> Option<&polyloom_presburger::Error> {
        match &self.0 {
            Cause::Message(_) => None,
            Cause::Sets(error) => Some(error),
        }
    }
}

impl From<polyloom_presburger::Error> for Error {
    fn from(error: polyloom_presburger::Error) -> Self {
        Self(Cause::Sets(error))
    }
}
