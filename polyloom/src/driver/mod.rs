//! Drives the user's C compiler: as a wrapper in a build, or to compare a program before and after.

mod command;
mod trial;
mod wrapper;

pub use self::command::{is_stream, preprocessor_flags, split_compiler};
pub use self::trial::{Trial, try_program};
pub use self::wrapper::{Wrapper, compile};
