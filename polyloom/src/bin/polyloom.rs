//! The `polyloom` command.

#![forbid(unsafe_code)]

use std::env;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    polyloom::cli::run(env::args_os(), &|| env::current_exe().map(Command::new))
}
