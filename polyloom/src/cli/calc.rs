//! `polyloom calc`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use crate::calc::{Calculator, Grouping, statements};
use crate::presburger::Budget;
use rustyline::error::ReadlineError;

use super::job::Text;

#[derive(clap::Args)]
pub struct Args {
    /// The script, or `-` for standard input; on a terminal, none starts a dialogue
    file: Option<PathBuf>,
    /// Write the results to this file, unless the script stops at an error
    #[arg(short, value_name = "OUT", requires = "file")]
    output: Option<PathBuf>,
    /// Print `error` for a statement that fails, and go on
    #[arg(long)]
    keep_going: bool,
    /// Group all operators from left to right, as iscc does; implied by a file that ends in `.iscc`
    #[arg(long)]
    iscc: bool,
    /// Print the time of each result on standard error
    #[arg(long)]
    time: bool,
    /// Refuse a statement that takes more steps than this
    #[arg(long, value_name = "STEPS", default_value_t = 50_000_000)]
    budget: u64,
    /// Refuse a statement that takes longer than this
    #[arg(long, value_name = "MILLISECONDS")]
    timeout: Option<u64>,
}

impl Args {
    fn calculator(&self) -> Calculator {
        let is_iscc =
            self.iscc || self.file.as_deref().and_then(Path::extension).is_some_and(|end| end == "iscc");
        Calculator::new().with_files().with_grouping(if is_iscc {
            Grouping::LeftToRight
        } else {
            Grouping::Precedence
        })
    }
}

pub fn run(args: &Args) -> super::Outcome {
    if args.file.is_none() && io::stdin().is_terminal() {
        return converse(args);
    }
    let Text { name, content } = Text::read(args.file.as_deref().unwrap_or(Path::new("-")))?;
    let (mut stdout, mut results) = (io::stdout(), Vec::new());
    let out: &mut dyn Write = if args.output.is_some() { &mut results } else { &mut stdout };
    let all_ran = match run_script(&mut args.calculator(), &name, &content, args, out) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => true,
        outcome => outcome?,
    };
    if args.output.is_some() && (all_ran || args.keep_going) {
        super::output::write(args.output.as_deref(), &results)?;
    }
    Ok(if all_ran { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints the answers and the errors, and returns whether there was no error.
fn run_script(
    calculator: &mut Calculator,
    name: &str,
    script: &str,
    args: &Args,
    out: &mut dyn Write,
) -> io::Result<bool> {
    let mut all_ran = true;
    for statement in statements(script) {
        let budget = Budget::new().with_steps(args.budget);
        let budget = args.timeout.map(Duration::from_millis).into_iter().fold(budget, Budget::with_timeout);
        match budget.run(|| calculator.run(&statement)) {
            Ok(None) => {}
            Ok(Some(answer)) => {
                write_line(&mut *out, &answer.value)?;
                if args.time {
                    _ = write_line(io::stderr(), format_args!("time_ns={}", answer.elapsed.as_nanos()));
                }
            }
            Err(error) => {
                _ = write_line(io::stderr(), format_args!("error: {name}:{error}"));
                all_ran = false;
                if !args.keep_going {
                    break;
                }
                write_line(&mut *out, "error")?;
            }
        }
    }
    Ok(all_ran)
}

/// Writes a line in one piece.
fn write_line(mut out: impl Write, line: impl std::fmt::Display) -> io::Result<()> {
    out.write_all(format!("{line}\n").as_bytes())
}

/// Reads statements from the terminal, with line editing and history, until its end.
fn converse(args: &Args) -> super::Outcome {
    let mut editor = rustyline::DefaultEditor::new()?;
    let (mut calculator, mut script) = (args.calculator(), String::new());
    loop {
        match editor.readline(if script.is_empty() { "> " } else { ". " }) {
            Ok(line) => script = script + &line + "\n",
            Err(ReadlineError::Interrupted) => script.clear(),
            Err(ReadlineError::Eof) => return Ok(ExitCode::SUCCESS),
            Err(error) => return Err(error.into()),
        }
        if statements(&script).all(|statement| statement.is_complete()) {
            editor.add_history_entry(script.trim_end())?;
            run_script(&mut calculator, "<terminal>", &script, args, &mut io::stdout())?;
            script.clear();
        }
    }
}
