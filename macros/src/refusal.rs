//! Why a nest is left alone.

use proc_macro2::Span;

pub type Result<T> = std::result::Result<T, Refusal>;

#[derive(Clone, Debug)]
pub struct Refusal {
    /// The code at fault, unless it is the nest as a whole.
    pub culprit: Option<Span>,
    pub reason: String,
    pub remedy: String,
}

impl Refusal {
    pub fn new(
        culprit: impl Into<Option<Span>>,
        reason: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self { culprit: culprit.into(), reason: reason.into(), remedy: remedy.into() }
    }

    pub fn unsupported(culprit: Span, what: impl std::fmt::Display) -> Self {
        Self::new(culprit, format!("{what} is not supported"), "move it out of the loop")
    }

    pub fn too_large(culprit: Span) -> Self {
        Self::new(culprit, "the code is too large or too deeply nested", "split the loop")
    }

    /// An error of the builder, the optimizer or the backend.
    pub fn of_engine(is_budget_exhausted: bool, cause: impl std::fmt::Display) -> Self {
        if is_budget_exhausted {
            Self::new(None, "the function has used up its budget", "split the function, or raise `budget`")
        } else {
            Self::new(None, cause.to_string(), "simplify its bounds and indices")
        }
    }

    pub fn message(&self) -> String {
        let place =
            self.culprit.map(|span| format!(" (at {}:{})", span.unwrap().line(), span.unwrap().column()));
        format!(
            "this loop is left as written: {}{}; help: {}",
            self.reason,
            place.unwrap_or_default(),
            self.remedy
        )
    }
}

macro_rules! from_engine {
    ($($error:ty),*) => {$(
        impl From<$error> for Refusal {
            fn from(error: $error) -> Self {
                Self::of_engine(error.is_budget_exhausted(), error)
            }
        }
    )*};
}

from_engine!(polyloom_presburger::Error, polyloom_astgen::Error);

impl From<polyloom_scop::Error> for Refusal {
    fn from(error: polyloom_scop::Error) -> Self {
        Self::of_engine(error.is_budget_exhausted(), error.cause())
    }
}

/// Fails with `refusal` unless the condition holds.
pub fn ensure(holds: bool, refusal: impl FnOnce() -> Refusal) -> Result<()> {
    if holds { Ok(()) } else { Err(refusal()) }
}
