//! `polyloom opt`.

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use polyloom::scop::c::{self, Compiler, SourceFile};
use polyloom::{Emit, Options, Output, Status};

use crate::tuning::Tuning;

/// The file to optimize, and how.
#[derive(clap::Args)]
pub struct Job {
    /// A C file, or - for standard input
    file: PathBuf,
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
    pub tuning: Tuning,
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
    /// With --emit llvm or rust, also write the C file that calls the output
    #[arg(long, value_name = "OUT.c")]
    host: Option<PathBuf>,
    /// Fuse multiply-adds in LLVM and Rust output
    #[arg(long)]
    contract: bool,
    /// Print time_ns=N on standard error
    #[arg(long)]
    time: bool,
}

impl Job {
    /// `$CC` with the job's directories and macros.
    pub fn compiler(&self) -> Compiler {
        let includes = self.includes.iter().flat_map(|directory| ["-I".into(), directory.clone()]);
        let defines = self.defines.iter().flat_map(|definition| ["-D".into(), definition.clone()]);
        Compiler::from_variable("CC").with_flags(includes.chain(defines))
    }

    /// Reads and optimizes the file, and reports on it.
    pub fn run(&self, compiler: Compiler, options: &Options) -> Result<(SourceFile, Output), Box<dyn Error>> {
        let mut reading = c::Options::default();
        (reading.compiler, reading.auto) = (compiler, self.auto);
        if self.tuning.budget != Options::DEFAULT_STEPS {
            reading.steps = self.tuning.budget;
        }
        let file = if self.file == Path::new("-") {
            let mut bytes = Vec::new();
            io::stdin().take(SourceFile::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            SourceFile::from_bytes("<stdin>", bytes, &reading)?
        } else {
            SourceFile::read(&self.file, &reading)?
        };
        let output = polyloom::optimize(&file, options);
        self.tuning.show(&file, &output.report);
        if file.regions().is_empty() && !self.tuning.wants_json() {
            let advice = if self.auto { "" } else { "; mark one with `#pragma scop`, or pass --auto" };
            eprintln!("warning: {} has no region{advice}", file.name());
        }
        let refused =
            output.report.regions.iter().find(|region| region.marked && region.status == Status::Refused);
        match refused.filter(|_| self.strict) {
            Some(region) => Err(format!(
                "{}:{}:{}: this region cannot be modelled",
                file.name(),
                region.line,
                region.column
            )
            .into()),
            None => Ok((file, output)),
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

pub fn run(args: &Args) -> crate::Outcome {
    if let Some(mistake) = args.mistake() {
        clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{mistake}\n")).exit();
    }
    let mut options = args.job.tuning.options()?;
    (options.emit, options.contract, options.host) = (args.emit, args.contract, args.host.is_some());
    let (_, output) = args.job.run(args.job.compiler(), &options)?;
    write(args.output.as_deref(), &output.text)?;
    if let Some(host) = &output.host {
        write(args.host.as_deref(), host)?;
    }
    if args.time {
        eprintln!("time_ns={}", output.work.as_nanos());
    }
    Ok(ExitCode::SUCCESS)
}

/// Writes to a file, or else to standard output, whose reader may have lost interest.
pub fn write(path: Option<&Path>, text: &[u8]) -> Result<(), String> {
    match path.filter(|&path| path != Path::new("-")) {
        Some(path) => {
            replace(path, text).map_err(|error| format!("cannot write {}: {error}", path.display()))
        }
        None => match io::stdout().write_all(text).and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(format!("cannot write the output: {error}"))
            }
            _ => Ok(()),
        },
    }
}

/// Replaces a regular file all at once or not at all. Links are followed and permissions kept.
fn replace(path: &Path, text: &[u8]) -> io::Result<()> {
    let old = std::fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return std::fs::write(path, text);
    }
    let path = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let mut temporary = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    temporary.write_all(text)?;
    old.map_or(Ok(()), |old| temporary.as_file().set_permissions(old.permissions()))?;
    temporary.persist(&path)?;
    Ok(())
}
