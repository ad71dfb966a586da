//! `polyloom completions`.

use std::process::ExitCode;

use clap::CommandFactory;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> super::Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Command::command(), "polyloom", &mut script);
    super::output::write(None, &script)?;
    Ok(ExitCode::SUCCESS)
}
