//! What the optimizer tells the user.

/// Something that was done to a statement's loops, or the reason why it was not.
///
/// See the [crate](crate) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// The statement's line in the source; zero if the remark is about the whole region.
    pub line: u32,
    /// Whether it explains what was not done.
    pub is_missed: bool,
    /// What happened, as a phrase in lower case.
    pub message: String,
    /// What the user could change.
    pub help: Option<String>,
}

impl Remark {
    pub(crate) fn done(line: u32, message: impl Into<String>) -> Self {
        Self { line, is_missed: false, message: message.into(), help: None }
    }

    pub(crate) fn missed(line: u32, message: impl Into<String>) -> Self {
        Self { is_missed: true, ..Self::done(line, message) }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}
