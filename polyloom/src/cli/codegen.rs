//! `polyloom codegen`.

use crate::astgen::{self, Ast};
use crate::presburger::{Set, Space, UnionMap};
use crate::schedule_tree::{self, ScheduleTree, yaml};

use super::job::Job;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: Job,
    /// Print the tree for Graphviz instead of its loops
    #[arg(long)]
    dot: bool,
}

/// What `isl_codegen` reads.
enum Input {
    Tree(ScheduleTree),
    Map { schedule: UnionMap, context: Set, options: UnionMap },
}

pub fn run(args: &Args) -> super::Outcome {
    if args.dot {
        return args.job.run(Input::read, |input| match input {
            Input::Tree(tree) => Ok(tree.to_dot()),
            Input::Map { .. } => Err("--dot needs a schedule tree, not a schedule map"),
        });
    }
    args.job.run(Input::read, Input::generate)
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
            Self::Map { schedule, context, options } => {
                astgen::generate_from_map(schedule, context, options, &mut ())
            }
        }
    }
}
