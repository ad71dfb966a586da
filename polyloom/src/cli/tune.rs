//! `polyloom tune`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::RangedU64ValueParser;
use indicatif::{ProgressBar, ProgressStyle};

use super::output::write;
use super::settings::{Settings, read_tuned};
use crate::Tuned;
use crate::driver::{Tuner, is_stream};
use crate::scop::c::Compiler;

const DEFAULT_FILE: &str = "polyloom-tuned.toml";

#[derive(clap::Args)]
pub struct Args {
    /// The C file whose regions are tuned
    file: PathBuf,
    /// Run the program with these arguments, separated by blanks; may be given several times
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    run: Vec<String>,
    /// How many recipes to time at each size, besides the source
    #[arg(long, value_name = "N", default_value_t = Tuner::DEFAULT_RECIPES)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=100))]
    recipes: usize,
    /// How often to time each
    #[arg(long, value_name = "N", default_value_t = Tuner::DEFAULT_ROUNDS)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=1000))]
    rounds: usize,
    #[command(flatten)]
    settings: Settings,
    /// The flags of your build, and the rest of the program. Without an -O flag: -O3 -march=native
    #[arg(last = true, value_name = "CC ARGS")]
    arguments: Vec<OsString>,
}

impl Args {
    fn compiler(&self) -> Compiler {
        let compiler = Compiler::from_variable("CC");
        let command = compiler.command();
        let mut words = command.get_args().chain(self.arguments.iter().map(OsString::as_os_str));
        if words.any(|word| word.as_encoded_bytes().starts_with(b"-O")) {
            return compiler;
        }
        compiler.with_flags(super::trial::STRONGEST_FLAGS)
    }
}

pub fn run(args: &Args) -> super::Outcome {
    let path = args.settings.tuned.as_deref().unwrap_or(Path::new(DEFAULT_FILE));
    let stored = || if path.exists() && !is_stream(path) { read_tuned(path) } else { Ok(Tuned::default()) };
    // A damaged file is neither overwritten nor found only after the work.
    stored()?;
    let mut tuner = Tuner::new(args.compiler(), args.arguments.clone(), args.settings.untuned_options()?);
    (tuner.recipes, tuner.rounds) = (args.recipes, args.rounds);
    if !args.run.is_empty() {
        tuner.runs =
            args.run.iter().map(|words| words.split_whitespace().map(Into::into).collect()).collect();
    }
    let file = tuner.read(&args.file)?;

    // It shows only on a terminal.
    let bar =
        ProgressBar::new(0).with_style(ProgressStyle::with_template("{bar:30} {elapsed:>3} {wide_msg}")?);
    bar.enable_steady_tick(std::time::Duration::from_secs(1));
    let tuning = tuner.tune(&file, |done, all, doing| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
        bar.set_message(doing.to_owned());
    });
    bar.finish_and_clear();
    let tuning = tuning?;
    args.settings.show(file.bytes(), &tuning.report);
    for cause in &tuning.untimed {
        _ = writeln!(io::stderr(), "warning: {cause}");
    }

    let tables: String = tuning.contests.iter().map(|contest| format!("{contest}\n")).collect();
    write(None, tables.as_bytes())?;
    // Another file may have been tuned meanwhile.
    let mut all = stored()?;
    all.update(&tuning.winners);
    write(Some(path), all.to_string().as_bytes())?;
    write(None, format!("The results match. Build with --tuned {}\n", path.display()).as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
