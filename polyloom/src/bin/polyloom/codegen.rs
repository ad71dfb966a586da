//! `polyloom codegen`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use polyloom::astgen::{self, Ast};
use polyloom::presburger::{Budget, Set, Space, UnionMap};
use polyloom::schedule_tree::{self, ScheduleTree, yaml};

#[derive(clap::Args)]
pub struct Args {
    /// A schedule tree in isl's YAML, or a schedule map, a context and options; `-` for standard input
    file: PathBuf,
    /// Write the loops to this file
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Refuse an input that takes more steps of work than this
    #[arg(long, value_name = "STEPS", default_value_t = 200_000_000)]
    max_steps: u64,
    /// Print the time that generation took on standard error
    #[arg(long)]
    time: bool,
}

enum Input {
    Tree(ScheduleTree),
    Map { schedule: UnionMap, context: Set, options: UnionMap },
}

pub fn run(args: &Args) -> crate::Outcome {
    let name = args.file.display();
    let text = match args.file.to_str() {
        Some("-") => io::read_to_string(io::stdin()),
        _ => std::fs::read_to_string(&args.file),
    };
    let text = text.map_err(|error| format!("{name}: {error}"))?;
    let budget = Budget::new().with_steps(args.max_steps);
    let input = budget.run(|| Input::read(&text)).map_err(|error| format!("{name}:{error}"))?;
    let start = Instant::now();
    let ast = budget.run(|| input.generate()).map_err(|error| format!("{name}: {error}"))?;
    if args.time {
        eprintln!("time_ns={}", start.elapsed().as_nanos());
    }
    match &args.output {
        Some(path) => std::fs::write(path, ast.to_string()).map_err(|error| format!("{}: {error}", path.display()))?,
        None => io::stdout().write_all(ast.to_string().as_bytes())?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Input {
    fn read(text: &str) -> Result<Self, schedule_tree::Error> {
        if yaml::starts_with_key(text) {
            return Ok(Self::Tree(text.parse()?));
        }
        let literals = yaml::parse_literals(text)?;
        let [schedule, context, options] = &literals[..] else {
            let complaint = "expected a schedule tree, or exactly a schedule map, a context and options";
            return Err(literals[3.min(literals.len() - 1)].error(complaint));
        };
        Ok(Self::Map { schedule: schedule.parse()?, context: context.parse()?, options: options.parse()? })
    }

    fn generate(&self) -> Result<Ast, astgen::Error> {
        match self {
            Self::Tree(tree) => astgen::generate(tree, &Set::universe(&Space::unit())),
            Self::Map { schedule, context, options } => astgen::generate_from_map(schedule, context, options, &mut ()),
        }
    }
}
