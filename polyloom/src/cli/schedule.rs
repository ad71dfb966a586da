//! `polyloom schedule`.

use crate::scheduling::Fusion;
use crate::scheduling::scheduler::{Constraints, Cost, Options};

use super::job::Job;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: Job,
    /// Which components share a band
    #[arg(long, value_name = "min|smart|max", default_value = "smart", value_parser = super::settings::fusion)]
    fusion: Fusion,
    /// What each band member minimizes
    #[arg(long, value_name = "distance|coefficients|uncarried", default_value = "distance", value_parser = cost)]
    cost: Cost,
    /// Begin each band with a coincident member
    #[arg(long)]
    outer_coincidence: bool,
    /// The largest coefficient of a counter in a permutable band
    #[arg(long, value_name = "N", default_value_t = Options::default().max_coefficient)]
    max_coefficient: u32,
}

fn cost(text: &str) -> Result<Cost, &'static str> {
    match text {
        "distance" => Ok(Cost::Distance),
        "coefficients" => Ok(Cost::Coefficients),
        "uncarried" => Ok(Cost::Uncarried),
        _ => Err("expected distance, coefficients or uncarried"),
    }
}

pub fn run(args: &Args) -> super::Outcome {
    let mut options = Options::default();
    (options.fusion, options.cost) = (args.fusion, args.cost);
    (options.outer_coincidence, options.max_coefficient) = (args.outer_coincidence, args.max_coefficient);
    args.job.run(Constraints::from_yaml, |constraints| constraints.schedule(&options))
}
