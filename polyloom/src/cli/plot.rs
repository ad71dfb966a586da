//! `polyloom plot`.

use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use crate::optimizer;
use crate::plot::{self, View};
use crate::presburger::{Budget, Dim, Int, Set};
use crate::scop::c::{self, Compiler, Region, SourceFile};
use crate::scop::{Scop, Statement};

use super::job::{DEFAULT_STEPS, Text};

#[derive(clap::Args)]
pub struct Args {
    /// A C file, if its name ends in .c or .h; else a file with a set, or - for standard input
    file: PathBuf,
    /// Write here instead of to standard output
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Values for the parameters, and for dimensions to hold fixed
    #[arg(long, value_name = "NAME=VALUE,..", value_delimiter = ',', value_parser = super::job::assignment::<Int>)]
    at: Vec<(String, Int)>,
    /// The dimensions that grow to the right and upwards [default: the first two without a value]
    #[arg(long, value_name = "RIGHT,UP", value_parser = axes)]
    axes: Option<(String, String)>,
    /// Refuse an input that takes more steps of work than this
    #[arg(long, value_name = "STEPS", default_value_t = DEFAULT_STEPS)]
    budget: u64,
    /// Draw the statement in this line [default: the first in the most loops]
    #[arg(long, value_name = "N", help_heading = "For C")]
    line: Option<u32>,
    /// Shade the tiles that `opt` makes with these sizes
    #[arg(long, value_name = "A,B,..", value_delimiter = ',', help_heading = "For C")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    tile_sizes: Vec<u32>,
    /// The processor to tile for
    #[arg(long, default_value = "native", value_parser = super::target::choice, help_heading = "For C")]
    target: String,
    /// Find regions in a file that has no pragmas
    #[arg(long, help_heading = "For C")]
    auto: bool,
    /// Search DIR for headers
    #[arg(short = 'I', value_name = "DIR", help_heading = "For C")]
    includes: Vec<OsString>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = "For C")]
    defines: Vec<OsString>,
}

fn axes(text: &str) -> Result<(String, String), &'static str> {
    let (right, up) = text.split_once(',').ok_or("expected two names, as in i,j")?;
    Ok((right.trim().into(), up.trim().into()))
}

pub fn run(args: &Args) -> super::Outcome {
    let view = args.at.iter().fold(View::new(), |view, (name, value)| view.with_value(name, value));
    let view = args.axes.iter().fold(view, |view, (right, up)| view.with_axes(right, up));
    let is_c = args.file.extension().is_some_and(|extension| extension == "c" || extension == "h");
    let draw = if is_c { draw_statement } else { draw_set };
    let svg = Budget::new().with_steps(args.budget).run(|| draw(args, &view))?;
    super::output::write(args.output.as_deref(), svg.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn draw_set(args: &Args, view: &View) -> Result<String, Box<dyn Error>> {
    let Text { name, content } = Text::read(&args.file)?;
    let set: Set = content.parse().map_err(|error| format!("{name}:{error}"))?;
    Ok(plot::set(&set, view).map_err(|error| format!("{name}: {error}"))?)
}

fn draw_statement(args: &Args, view: &View) -> Result<String, Box<dyn Error>> {
    let includes = args.includes.iter().flat_map(|directory| ["-I".into(), directory.clone()]);
    let defines = args.defines.iter().flat_map(|definition| ["-D".into(), definition.clone()]);
    let mut reading = c::Options::default();
    reading.compiler = Compiler::from_variable("CC").with_flags(includes.chain(defines));
    reading.auto = args.auto;
    let file = SourceFile::read(&args.file, &reading)?;
    let (scop, statement) =
        choose(file.regions(), args.line).map_err(|error| format!("{}:{error}", file.name()))?;
    let located = |error: &dyn Error| format!("{}:{}: {error}", file.name(), statement.line);

    let mut versions = Vec::new();
    if !args.tile_sizes.is_empty() {
        let mut options = optimizer::Options::new(super::target::load(&args.target)?);
        options.tile_sizes.clone_from(&args.tile_sizes);
        versions = optimizer::optimize(scop, &options).map_err(|error| located(&error))?.versions;
    }
    let schedule = versions.first().map(|main| &main.program.schedule);
    Ok(plot::statement(scop, &statement.name, schedule, view).map_err(|error| located(&error))?)
}

/// The first of the deepest statements, in `line` if there is one. An error follows the file's name.
fn choose(regions: &[Region], line: Option<u32>) -> Result<(&Scop, &Statement), String> {
    let scops = regions.iter().filter_map(|region| Some(&region.model.as_ref().ok()?.scop));
    let statements =
        scops.flat_map(|scop| scop.program.statements.iter().map(move |statement| (scop, statement)));
    let wanted = statements.filter(|(_, statement)| line.is_none_or(|line| line == statement.line));
    wanted.min_by_key(|(_, statement)| std::cmp::Reverse(statement.domain.dim(Dim::Set))).ok_or_else(|| {
        let around = regions.iter().rfind(|region| line.is_none_or(|line| region.location.line <= line));
        match (around.and_then(|region| region.model.as_ref().err()), line) {
            (Some(refusal), _) => {
                format!("{}:{}: {}", refusal.location.line, refusal.location.column, refusal.cause)
            }
            (None, Some(line)) => format!("{line}: no statement of a region starts in this line"),
            (None, None) => " no region has a statement; mark one with `#pragma scop`, or pass --auto".into(),
        }
    })
}
