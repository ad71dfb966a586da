//! `polyloom calc`.

use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use polyloom::calc::{Calculator, statements};
use polyloom::presburger::Budget;
use rustyline::error::ReadlineError;

#[derive(clap::Args)]
pub struct Args {
    /// The script, or `-` for standard input; on a terminal, none starts a dialogue
    file: Option<PathBuf>,
    /// Print `error` for a statement that fails, and go on
    #[arg(long)]
    keep_going: bool,
    /// Print the time of each result on standard error
    #[arg(long)]
    time: bool,
    /// Refuse a statement that takes more steps than this
    #[arg(long, value_name = "N", default_value_t = 50_000_000)]
    steps: u64,
    /// Refuse a statement that takes longer than this
    #[arg(long, value_name = "MILLISECONDS")]
    timeout: Option<u64>,
}

pub fn run(args: &Args) -> crate::Outcome {
    if args.file.is_none() && io::stdin().is_terminal() {
        return converse(args);
    }
    let (name, bytes) = match args.file.as_ref().filter(|path| path.as_os_str() != "-") {
        Some(path) => (path.display().to_string(), std::fs::read(path)),
        None => {
            let mut bytes = Vec::new();
            ("<stdin>".to_owned(), io::stdin().read_to_end(&mut bytes).map(|_| bytes))
        }
    };
    let bytes = bytes.map_err(|error| format!("{name}: {error}"))?;
    let all_ran = run_script(&mut Calculator::new(), &name, &String::from_utf8_lossy(&bytes), args)?;
    Ok(if all_ran { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints the answers and the errors, and returns whether there was no error.
fn run_script(calculator: &mut Calculator, name: &str, script: &str, args: &Args) -> io::Result<bool> {
    let mut all_ran = true;
    for statement in statements(script) {
        let budget = Budget::new().with_steps(args.steps);
        calculator.set_budget(
            args.timeout.map(Duration::from_millis).into_iter().fold(budget, Budget::with_timeout),
        );
        match calculator.run(&statement) {
            Ok(None) => {}
            Ok(Some(answer)) => {
                write_line(io::stdout(), &answer.value)?;
                if args.time {
                    write_line(io::stderr(), format_args!("time_ns={}", answer.elapsed.as_nanos()))?;
                }
            }
            Err(error) => {
                write_line(io::stderr(), format_args!("error: {name}:{error}"))?;
                all_ran = false;
                if !args.keep_going {
                    break;
                }
                write_line(io::stdout(), "error")?;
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
fn converse(args: &Args) -> crate::Outcome {
    let mut editor = rustyline::DefaultEditor::new()?;
    let (mut calculator, mut script) = (Calculator::new(), String::new());
    loop {
        match editor.readline(if script.is_empty() { "> " } else { ". " }) {
            Ok(line) => script = script + &line + "\n",
            Err(ReadlineError::Interrupted) => script.clear(),
            Err(ReadlineError::Eof) => return Ok(ExitCode::SUCCESS),
            Err(error) => return Err(error.into()),
        }
        if statements(&script).all(|statement| statement.is_complete()) {
            editor.add_history_entry(script.trim_end())?;
            run_script(&mut calculator, "<terminal>", &script, args)?;
            script.clear();
        }
    }
}
