//! The `polyloom` command: a thin shell over the library.

mod calc;
mod cc;
mod codegen;
mod completions;
mod flow;
mod job;
mod opt;
mod output;
mod plot;
mod schedule;
mod settings;
mod summary;
mod target;
mod trial;
mod tune;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// How a command ends. An error is printed, and gives status 1.
type Outcome = Result<ExitCode, Box<dyn std::error::Error>>;

/// A polyhedral engine and loop optimizer.
#[derive(Parser)]
#[command(name = "polyloom", version)]
enum Command {
    /// Optimize the loops of a C, SCoP or JSCoP file
    Opt(opt::Args),
    /// Build a program before and after `opt`, compare the results and show the times
    Try(trial::Args),
    /// Time the best few recipes of each region in a program, and store the winners for later builds
    Tune(tune::Args),
    /// Stand in for the C compiler, as in make CC="polyloom cc"
    Cc(cc::Args),
    /// The part of `cc` that runs in a process of its own
    #[command(hide = true)]
    CcAgain(cc::Args),
    /// Run a build, and sum up what became of its loops and why
    Summary(summary::Args),
    /// Print what is known about a processor, as TOML
    Target(target::Args),
    /// Calculate with integer sets and maps
    Calc(calc::Args),
    /// Print the loops that scan a schedule
    Codegen(codegen::Args),
    /// Compute a schedule tree from schedule constraints
    Schedule(schedule::Args),
    /// Compute the dataflow between accesses
    Flow(flow::Args),
    /// Draw a set, or a statement's iterations with their dependences and tiles, as SVG
    Plot(plot::Args),
    /// Print a script that completes these commands in a shell
    Completions(completions::Args),
}

/// Runs the command line `words`, of which the first is the program's name.
///
/// `relaunch` gives a command that starts this program again, to which `cc` adds its arguments.
/// Bad usage, `--help` and `--version` end the process.
pub fn run(
    words: impl IntoIterator<Item = OsString>,
    relaunch: &dyn Fn() -> io::Result<std::process::Command>,
) -> ExitCode {
    let outcome = match Command::parse_from(words) {
        Command::Opt(args) => opt::run(&args),
        Command::Try(args) => trial::run(&args),
        Command::Tune(args) => tune::run(&args),
        Command::Cc(args) => cc::run(&args, relaunch),
        Command::CcAgain(args) => cc::run_again(&args),
        Command::Summary(args) => summary::run(&args),
        Command::Target(args) => target::run(&args),
        Command::Calc(args) => calc::run(&args),
        Command::Codegen(args) => codegen::run(&args),
        Command::Schedule(args) => schedule::run(&args),
        Command::Flow(args) => flow::run(&args),
        Command::Plot(args) => plot::run(&args),
        Command::Completions(args) => completions::run(&args),
    };
    outcome.unwrap_or_else(|error| {
        // Unlike `eprintln!`, this does not panic if nobody reads it.
        _ = writeln!(io::stderr(), "error: {error}");
        ExitCode::FAILURE
    })
}
