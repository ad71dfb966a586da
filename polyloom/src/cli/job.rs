//! What the commands that turn one text file into another have in common.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use crate::presburger::Budget;

pub const DEFAULT_STEPS: u64 = 200_000_000;
const MAX_BYTES: usize = 64 << 20;

pub fn assignment<T: std::str::FromStr>(text: &str) -> Result<(String, T), &'static str> {
    let pair = text
        .split_once('=')
        .and_then(|(name, value)| Some((name.trim().to_owned(), value.trim().parse().ok()?)));
    pair.ok_or("expected NAME=INTEGER")
}

/// A file that was read.
pub struct Text {
    /// What to call it in a message.
    pub name: String,
    pub content: String,
}

impl Text {
    /// Reads standard input for `-`. A comment need not be UTF-8.
    pub fn read(path: &Path) -> Result<Self, String> {
        let (name, source): (_, io::Result<Box<dyn Read>>) = match path.to_str() {
            Some("-") => ("<stdin>".to_owned(), Ok(Box::new(io::stdin()))),
            _ => (path.display().to_string(), File::open(path).map(|file| Box::new(file) as _)),
        };
        let mut bytes = Vec::new();
        match source.and_then(|source| source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)) {
            Ok(..=MAX_BYTES) => Ok(Self { name, content: String::from_utf8_lossy(&bytes).into_owned() }),
            Ok(_) => Err(format!("{name}: the file is larger than {} MiB", MAX_BYTES >> 20)),
            Err(error) => Err(format!("cannot read {name}: {error}")),
        }
    }
}

#[derive(clap::Args)]
pub struct Job {
    /// The input; `-` for standard input
    file: PathBuf,
    /// Write the result to this file
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Refuse an input that takes more steps of work than this
    #[arg(long, value_name = "STEPS", default_value_t = DEFAULT_STEPS)]
    budget: u64,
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
    ) -> super::Outcome {
        let Text { name, content } = Text::read(&self.file)?;
        let budget = Budget::new().with_steps(self.budget);
        let input = budget.run(|| read(&content)).map_err(|error| format!("{name}:{error}"))?;
        let start = Instant::now();
        let output = budget.run(|| work(&input)).map_err(|error| format!("{name}: {error}"))?;
        if self.time {
            _ = writeln!(io::stderr(), "time_ns={}", start.elapsed().as_nanos());
        }
        super::output::write(self.output.as_deref(), output.to_string().as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}
