//! `polyloom try`.

use std::ffi::OsString;
use std::process::ExitCode;

use crate::Emit;
use crate::driver::{preprocessor_flags, try_program};

/// The build that `opt` expects if `$CC` says nothing.
pub const STRONGEST_FLAGS: [&str; 2] = ["-O3", "-march=native"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: super::opt::Job,
    /// More arguments for the compiler, after -O3 -march=native -ffp-contract=off
    #[arg(last = true, value_name = "CC ARGS")]
    arguments: Vec<OsString>,
}

pub fn run(args: &Args) -> super::Outcome {
    let settings = &args.job.settings;
    // Two builds that may both fuse need not do so in the same places.
    let exact = (!settings.contract).then_some("-ffp-contract=off");
    let flags = STRONGEST_FLAGS.into_iter().chain(exact).chain(settings.parallel.then_some("-fopenmp"));
    let compiler = args.job.compiler().with_flags(flags);
    let preprocessor = compiler.clone().with_flags(preprocessor_flags(&args.arguments));
    let source = args.job.read(&args.job.file, preprocessor)?;
    let file = source.as_c().ok_or_else(|| format!("{}: only a C program can be run", source.name()))?;
    let output = source.optimize(Emit::C, &args.job.settings.options()?)?;
    args.job.judge(&source, &output.report)?;
    let trial = try_program(&compiler, &args.arguments, file, &output.text)?;
    if let Some((line, before, after)) = trial.difference {
        return Err(format!(
            "the results differ, first in line {line}\n  original:  {before}\n  optimized: {after}"
        )
        .into());
    }
    let (before, after) = (trial.original.as_secs_f64(), trial.optimized.as_secs_f64());
    let verdict = match trial.compared {
        0 => "not compared: the program prints nothing".to_owned(),
        bytes => format!("match ({bytes} bytes of output)"),
    };
    let summary = format!(
        "regions    {} of {} optimized\nresults    {verdict}\noriginal   {before:.3} s\noptimized  {after:.3} s\nspeedup    {:.1}x\n",
        output.report.optimized(),
        output.report.regions.len(),
        before / after,
    );
    super::output::write(None, summary.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
