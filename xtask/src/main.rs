//! `cargo xtask`: the chores of this repository. All paths are from its root.

mod aarch64;
mod ci;
mod figures;
mod kernels;
mod process;

use std::process::ExitCode;

use clap::Parser;

use crate::figures::{Figure, Settings};
use crate::process::{command, output, run};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The chores of this repository. CONTRIBUTING.md names the packages that each needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Check everything that must hold on main
    Ci {
        /// Only these steps
        steps: Vec<String>,
        /// All but this step
        #[arg(long, value_name = "STEP")]
        skip: Vec<String>,
        /// Print the names of the steps
        #[arg(long)]
        list: bool,
    },
    /// Rewrite the expected output in the tests
    Snapshots,
    /// Run fuzz targets, one after the other
    Fuzz {
        /// Default: all
        targets: Vec<String>,
        /// For each target
        #[arg(long, default_value_t = 60)]
        seconds: u32,
    },
    /// Measure a figure, and print it
    Bench {
        figure: Figure,
        /// Only the C programs whose `group/name` holds this text
        #[arg(long, default_value = "", value_name = "TEXT")]
        only: String,
        /// Each time is the best of this many
        #[arg(long, default_value_t = figures::ROUNDS, value_parser = clap::value_parser!(u32).range(1..))]
        rounds: u32,
    },
    /// Measure figures, and write them into the README and the manual
    Figures {
        /// Default: all
        figures: Vec<Figure>,
    },
    /// Redraw the pictures of the manual
    Pictures,
}

fn fuzz(mut targets: Vec<String>, seconds: u32) -> Result {
    if targets.is_empty() {
        targets =
            output(&mut command("cargo +nightly fuzz list"))?.stdout.lines().map(String::from).collect();
    }
    let limit = format!("-max_total_time={seconds}");
    targets.iter().try_for_each(|target| run(command("cargo +nightly fuzz run").args([target, "--", &limit])))
}

impl Chore {
    fn run(self) -> Result {
        std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
        match self {
            Self::Ci { list: true, .. } => ci::list(),
            Self::Ci { steps, skip, .. } => ci::check(&steps, &skip),
            Self::Snapshots => run(command("cargo test --workspace").env("UPDATE_EXPECT", "1")),
            Self::Fuzz { targets, seconds } => fuzz(targets, seconds),
            Self::Bench { figure, only, rounds } => figure.print(&Settings::new(only, rounds)?),
            Self::Figures { figures } => figures::publish(&figures),
            Self::Pictures => run(command("docs/pictures/draw.sh").env("POLYLOOM", process::polyloom()?)),
        }
    }
}

fn main() -> ExitCode {
    match Chore::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
