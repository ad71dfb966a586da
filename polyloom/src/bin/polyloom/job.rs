//! What the commands that turn one text file into another have in common.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use polyloom::presburger::Budget;

#[derive(clap::Args)]
pub struct Job {
    /// The input; `-` for standard input
    file: PathBuf,
    /// Write the result to this file
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Refuse an input that takes more steps of work than this
    #[arg(long, value_name = "STEPS", default_value_t = 200_000_000)]
    max_steps: u64,
    /// Print the time that the work took on standard error
    #[arg(long)]
    time: bool,
}

impl Job {
    /// An error of `read` begins with its line and column.
    pub fn run<Input, Output: Display, E: Display, F: Display>(
        &self,
        read: impl FnOnce(&str) -> Result<Input, E>,
        work: impl FnOnce(&Input) -> Result<Output, F>,
    ) -> crate::Outcome {
        let name = self.file.display();
        let text = match self.file.to_str() {
            Some("-") => io::read_to_string(io::stdin()),
            _ => std::fs::read_to_string(&self.file),
        };
        let text = text.map_err(|error| format!("{name}: {error}"))?;
        let budget = Budget::new().with_steps(self.max_steps);
        let input = budget.run(|| read(&text)).map_err(|error| format!("{name}:{error}"))?;
        let start = Instant::now();
        let output = budget.run(|| work(&input)).map_err(|error| format!("{name}: {error}"))?;
        if self.time {
            eprintln!("time_ns={}", start.elapsed().as_nanos());
        }
        crate::opt::write(self.output.as_deref(), output.to_string().as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}
