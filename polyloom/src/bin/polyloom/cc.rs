//! `polyloom cc`.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use polyloom::scop::c::Compiler;

use crate::tuning::Tuning;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// The arguments of the real compiler, which is $POLYLOOM_CC or else cc. Options of `opt` go into $POLYLOOM_FLAGS
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// The options in `$POLYLOOM_FLAGS`.
#[derive(Parser)]
#[command(name = "POLYLOOM_FLAGS", no_binary_name = true)]
struct Flags {
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(args: &Args) -> crate::Outcome {
    let Flags { tuning } =
        Flags::parse_from(std::env::var("POLYLOOM_FLAGS").unwrap_or_default().split_whitespace());
    let compiler = Compiler::from_variable("POLYLOOM_CC").with_flags(tuning.parallel.then_some("-fopenmp"));
    let status = polyloom::driver::compile(&compiler, &args.arguments, &tuning.options()?, |file, report| {
        tuning.show(file.bytes(), report)
    });
    let status = status
        .map_err(|error| format!("cannot run `{}`: {error}", compiler.command().get_program().display()))?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}
