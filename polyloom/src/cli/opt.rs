//! `polyloom opt`.

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::scop::c::{self, Compiler};
use crate::{Emit, Report, Source, Status};

use super::output::write;
use super::settings::Settings;

/// The file to optimize, and how.
#[derive(clap::Args)]
pub struct Job {
    /// A C file, a JSCoP, or what --emit scop wrote; - for standard input
    pub file: PathBuf,
    /// Search DIR for headers
    #[arg(short = 'I', value_name = "DIR")]
    includes: Vec<OsString>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<OsString>,
    /// Find regions in a file that has no pragmas
    #[arg(long)]
    auto: bool,
    /// Fail if a marked region cannot be modelled
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: Job,
    /// Write here instead of to standard output
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to print
    #[arg(long, default_value = "c")]
    emit: Emit,
    /// For a JSCoP input: take the schedule of this one, once it is checked against the dependences
    #[arg(long, value_name = "B.jscop")]
    schedule: Option<PathBuf>,
    /// Optimize a file that --emit scop or jscop wrote anew, instead of keeping its order
    #[arg(long, conflicts_with = "schedule")]
    afresh: bool,
    /// With --emit llvm or rust, also write the C file that calls the output
    #[arg(long, value_name = "OUT.c")]
    host: Option<PathBuf>,
    /// With --report, also give each recipe's estimated cycles for these parameters
    #[arg(long, value_name = "NAME=VALUE,..", value_parser = assignments)]
    at: Vec<Assignments>,
    /// Print time_ns=N on standard error
    #[arg(long)]
    time: bool,
}

type Assignments = Vec<(String, i64)>;

fn assignments(text: &str) -> Result<Assignments, &'static str> {
    text.split(',').map(super::job::assignment).collect()
}

impl Job {
    /// `$CC` with the job's directories and macros.
    pub fn compiler(&self) -> Compiler {
        let includes = self.includes.iter().flat_map(|directory| ["-I".into(), directory.clone()]);
        let defines = self.defines.iter().flat_map(|definition| ["-D".into(), definition.clone()]);
        Compiler::from_variable("CC").with_flags(includes.chain(defines))
    }

    pub fn read(&self, path: &Path, compiler: Compiler) -> Result<Source, Box<dyn Error>> {
        let mut reading = c::Options::default();
        (reading.compiler, reading.auto) = (compiler, self.auto);
        reading.steps = self.settings.budget.unwrap_or(reading.steps);
        if path != Path::new("-") {
            return Ok(Source::read(path, &reading)?);
        }
        let mut bytes = Vec::new();
        io::stdin().take(Source::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(Source::from_bytes("<stdin>", bytes, &reading)?)
    }

    /// Shows the report, and fails if `--strict` objects to it.
    pub fn judge(&self, source: &Source, report: &Report) -> Result<(), String> {
        self.settings.show(source.bytes(), report);
        let name = source.name();
        if report.regions.is_empty() && !self.settings.wants_json() {
            let advice = if self.auto { "" } else { "; mark one with `#pragma scop`, or pass --auto" };
            _ = writeln!(io::stderr(), "warning: {name} has no region{advice}");
        }
        match report
            .regions
            .iter()
            .find(|region| self.strict && region.marked && region.status == Status::Refused)
        {
            Some(region) => {
                Err(format!("{name}:{}:{}: this region cannot be modelled", region.line, region.column))
            }
            None => Ok(()),
        }
    }
}

impl Args {
    fn mistake(&self) -> Option<&'static str> {
        let host = self.host.as_deref()?;
        if !self.emit.is_module() {
            return Some("--host needs --emit llvm or --emit rust");
        }
        (host == self.output.as_deref().unwrap_or(Path::new("-"))).then_some("--host and -o must differ")
    }
}

pub fn run(args: &Args) -> super::Outcome {
    if let Some(mistake) = args.mistake() {
        clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{mistake}\n")).exit();
    }
    let mut options = args.job.settings.options()?;
    options.optimizer.estimate_at.clone_from(&args.at);
    let mut source = args.job.read(&args.job.file, args.job.compiler())?;
    if let Some(schedule) = &args.schedule {
        source = source.with_schedule(args.job.read(schedule, args.job.compiler())?)?;
    } else if args.afresh {
        source = source.afresh();
    }
    let optimize = if args.host.is_some() { Source::optimize_with_host } else { Source::optimize };
    let output = optimize(&source, args.emit, &options)?;
    args.job.judge(&source, &output.report)?;
    write(args.output.as_deref(), &output.text)?;
    if let Some(host) = &output.host {
        write(args.host.as_deref(), host)?;
    }
    if args.time {
        _ = writeln!(io::stderr(), "time_ns={}", output.work.as_nanos());
    }
    Ok(ExitCode::SUCCESS)
}
