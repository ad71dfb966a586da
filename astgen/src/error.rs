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
#[error("{message}")]
pub struct Error {
    message: String,
    set_error: Option<polyloom_presburger::Error>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), set_error: None }
    }

    /// The failed operation on sets, such as one that ran out of budget, if that is the cause.
    pub fn set_error(&self) -> Option<&polyloom_presburger::Error> {
        self.set_error.as_ref()
    }
}

impl From<polyloom_presburger::Error> for Error {
    fn from(error: polyloom_presburger::Error) -> Self {
        Self { message: error.to_string(), set_error: Some(error) }
    }
}
