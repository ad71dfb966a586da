//! `polyloom cc`.
//!
//! The optimizer runs in a child process, so that the build outlives whatever becomes of it.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, ExitCode, ExitStatus};

use crate::driver::{Wrapper, split_compiler};
use crate::scop::c::Compiler;
use clap::Parser;

use super::settings::Settings;

/// The status with which the child asks for the original outputs, once it has said why.
const RESTORE: u8 = 3;

/// Names a file to which each report is added, as a line of JSON.
pub const LOG: &str = "POLYLOOM_LOG";

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// The real compiler, unless it is $POLYLOOM_CC or cc, and its arguments. Options of `opt` go into $POLYLOOM_FLAGS
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// The options in `$POLYLOOM_FLAGS`.
#[derive(Parser)]
#[command(name = "POLYLOOM_FLAGS", no_binary_name = true)]
struct Flags {
    #[command(flatten)]
    settings: Settings,
}

impl Args {
    fn with_wrapper(&self, work: impl FnOnce(&Wrapper, &Settings) -> super::Outcome) -> super::Outcome {
        let Flags { settings } =
            Flags::parse_from(std::env::var("POLYLOOM_FLAGS").unwrap_or_default().split_whitespace());
        let (programs, arguments) = split_compiler(&self.arguments);
        let compiler = match programs {
            [] => Compiler::from_variable("POLYLOOM_CC"),
            _ => Compiler::new(programs),
        };
        work(&Wrapper::new(&compiler, arguments, &settings.options()?), &settings)
    }
}

pub fn exit_code(status: ExitStatus) -> ExitCode {
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}

pub fn run(args: &Args, relaunch: &dyn Fn() -> io::Result<Command>) -> super::Outcome {
    args.with_wrapper(|wrapper, _| {
        let cannot_run =
            |error| format!("cannot run `{}`: {error}", wrapper.original().get_program().display());
        let status = wrapper.original().status().map_err(cannot_run)?;
        if !status.success() || !wrapper.has_sources() {
            return Ok(exit_code(status));
        }
        let child = |mut again: Command| again.arg("cc-again").args(&args.arguments).status();
        let cause = match relaunch().and_then(child) {
            Ok(status) if status.success() => return Ok(ExitCode::SUCCESS),
            Ok(status) => (status.code() != Some(RESTORE.into())).then(|| status.to_string()),
            Err(error) => Some(error.to_string()),
        };
        if let Some(cause) = cause {
            _ = writeln!(io::stderr(), "warning: polyloom failed ({cause}), so the sources stay as written");
        }
        let restored = wrapper.original().output().map_err(cannot_run)?;
        if !restored.status.success() {
            _ = io::stderr().write_all(&restored.stderr);
        }
        Ok(exit_code(restored.status))
    })
}

pub fn run_again(args: &Args) -> super::Outcome {
    args.with_wrapper(|wrapper, settings| {
        let is_whole = wrapper.optimize(|file, report| {
            settings.show(file.bytes(), report);
            if let Some(log) = std::env::var_os(LOG).filter(|log| !log.is_empty()) {
                // One write in append mode stays whole beside those of other jobs.
                let opened = std::fs::File::options().append(true).create(true).open(&log);
                if let Err(error) =
                    opened.and_then(|mut file| file.write_all((report.to_json() + "\n").as_bytes()))
                {
                    _ = writeln!(io::stderr(), "warning: cannot write {}: {error}", log.display());
                }
            }
        });
        Ok(if is_whole { ExitCode::SUCCESS } else { RESTORE.into() })
    })
}
