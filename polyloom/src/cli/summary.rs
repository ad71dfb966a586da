//! `polyloom summary`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use crate::Summary;

use super::job::Text;

#[derive(clap::Args)]
pub struct Args {
    /// Sum up this file of JSON reports, as $POLYLOOM_LOG collects them; `-` for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "command", required_unless_present = "command")]
    log: Option<PathBuf>,
    /// A build that uses `polyloom cc`, such as: make -j8 CC="polyloom cc gcc"
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> super::Outcome {
    let (log, status) = match (&args.log, &args.command[..]) {
        (None, [program, arguments @ ..]) => {
            let log = tempfile::NamedTempFile::new()?;
            let status = Command::new(program).args(arguments).env(super::cc::LOG, log.path()).status();
            let status = status.map_err(|error| format!("cannot run `{}`: {error}", program.display()))?;
            (Text::read(log.path())?, super::cc::exit_code(status))
        }
        (log, _) => (Text::read(log.as_deref().unwrap_or("-".as_ref()))?, ExitCode::SUCCESS),
    };
    super::output::write(None, Summary::of_log(&log.name, &log.content)?.to_string().as_bytes())?;
    Ok(status)
}
