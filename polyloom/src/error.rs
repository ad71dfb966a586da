//! The error of the facade.

use std::fmt::{self, Display};
use std::sync::Arc;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a program was refused, or could not be turned into code.
///
/// It prints as a whole message. Its source is the error of the layer that objected, if one did.
///
/// ```
/// use polyloom::{Source, scop::c};
///
/// let error = Source::from_bytes("a.jscop", r#"{ "nmae": 1 }"#.into(), &c::Options::default()).unwrap_err();
/// assert!(error.to_string().starts_with("a.jscop:1:3: unknown key \"nmae\""));
/// ```
#[derive(Clone)]
pub struct Error {
    message: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
    is_budget_exhausted: bool,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), source: None, is_budget_exhausted: false }
    }

    pub(crate) fn caused_by(source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self { message: source.to_string(), source: Some(Arc::new(source)), is_budget_exhausted: false }
    }

    pub(crate) fn prefixed(self, prefix: impl Display) -> Self {
        Self { message: format!("{prefix}{}", self.message), ..self }
    }

    /// Whether [`Options::budget`](crate::Options::budget) ran out.
    pub fn is_budget_exhausted(&self) -> bool {
        self.is_budget_exhausted
    }

    /// If a schedule was refused for a dependence, one pair of instances whose order it does not keep.
    pub fn broken_dependence(&self) -> Option<&polyloom_presburger::Map> {
        let source = self.source.as_deref()?;
        match source.downcast_ref::<polyloom_optimizer::Error>() {
            Some(error) => error.broken_dependence(),
            None => source.downcast_ref::<polyloom_scheduling::Error>()?.broken_dependence(),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Shows the message, as `main` and `unwrap` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Error").field(&format_args!("{self}")).finish()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

macro_rules! from_layers {
    ($($layer:ident),*) => {$(
        impl From<$layer::Error> for Error {
            fn from(source: $layer::Error) -> Self {
                Self { is_budget_exhausted: source.is_budget_exhausted(), ..Self::caused_by(source) }
            }
        }
    )*};
}

from_layers!(
    polyloom_presburger,
    polyloom_schedule_tree,
    polyloom_astgen,
    polyloom_scheduling,
    polyloom_scop,
    polyloom_optimizer,
    polyloom_backend
);

impl From<polyloom_scop::c::Error> for Error {
    fn from(source: polyloom_scop::c::Error) -> Self {
        Self::caused_by(source)
    }
}
