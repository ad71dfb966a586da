//! The `polyloom` command: a thin shell over the library.

#![forbid(unsafe_code)]

mod calc;
mod codegen;
mod flow;
mod schedule;

use std::process::ExitCode;

use clap::Parser;

/// How a command ends. An error is printed, and gives status 1.
type Outcome = Result<ExitCode, Box<dyn std::error::Error>>;

/// A polyhedral engine and loop optimizer.
#[derive(Parser)]
#[command(name = "polyloom", version)]
enum Command {
    /// Calculate with integer sets and maps
    Calc(calc::Args),
    /// Print the loops that scan a schedule
    Codegen(codegen::Args),
    /// Compute a schedule tree from schedule constraints
    Schedule(schedule::Args),
    /// Compute the dataflow between accesses
    Flow(flow::Args),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Calc(args) => calc::run(&args),
        Command::Codegen(args) => codegen::run(&args),
        Command::Schedule(args) => schedule::run(&args),
        Command::Flow(args) => flow::run(&args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}
