//! Drives the user's C compiler: as a wrapper in a build, to compare a program before and after, or to tune it.

mod command;
mod program;
mod trial;
mod tune;
mod wrapper;

pub use self::command::{is_stream, preprocessor_flags, split_compiler};
pub use self::trial::{Trial, try_program};
pub use self::tune::{Contest, Tuner, Tuning};
pub use self::wrapper::{Wrapper, compile};
