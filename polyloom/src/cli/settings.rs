//! The options that `opt`, `try`, `tune` and `cc` share.

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::job::Text;
use crate::optimizer::{Fusion, MicroKernel};
use crate::presburger::Budget;
use crate::{Options, Report, Tuned};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct Settings {
    /// native, x86-64-v2, x86-64-v3, x86-64-v4, neon, or a TOML file
    #[arg(long, default_value = "native", value_parser = super::target::choice)]
    target: String,
    /// Use threads, from the OpenMP runtime
    #[arg(long)]
    pub parallel: bool,
    /// Allow floating-point reductions to be reordered
    #[arg(long)]
    reassociate: bool,
    /// Fuse multiply-adds, even where the build would not
    #[arg(long)]
    pub contract: bool,
    /// Which loop nests to fuse
    #[arg(long, default_value = "smart", value_name = "min|smart|max", value_parser = fusion)]
    fusion: Fusion,
    /// Tile with these sizes, outermost first
    #[arg(long, value_name = "A,B,..", value_delimiter = ',', conflicts_with = "no_tile")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    tile_sizes: Vec<u32>,
    /// Neither block for the caches nor pack
    #[arg(long)]
    no_tile: bool,
    /// Give matrix products no register tile
    #[arg(long)]
    no_patterns: bool,
    /// Do not copy operands into buffers
    #[arg(long)]
    no_pack: bool,
    /// Generate no vector code
    #[arg(long)]
    no_vectorize: bool,
    /// The register tile of a product
    #[arg(long, default_value = "full", value_name = "full|latency|MRxNR", value_parser = micro_kernel)]
    micro_kernel: MicroKernel,
    /// Run this recipe at all sizes, whatever the cost model expects
    #[arg(long, value_name = "NAME", value_parser = crate::optimizer::RECIPES)]
    recipe: Option<String>,
    /// The file of winners to read. `polyloom tune` writes it, or polyloom-tuned.toml if none is named
    #[arg(long, value_name = "FILE")]
    pub tuned: Option<PathBuf>,
    /// The most steps of work for one stage of one region; without it, each stage has its own limit
    #[arg(long, value_name = "STEPS")]
    pub budget: Option<u64>,
    /// Say on standard error what was done to each region, and why not more
    #[arg(long, value_name = "FORMAT")]
    report: Option<Format>,
}

pub fn fusion(text: &str) -> Result<Fusion, &'static str> {
    match text {
        "min" => Ok(Fusion::Min),
        "smart" => Ok(Fusion::Smart),
        "max" => Ok(Fusion::Max),
        _ => Err("expected min, smart or max"),
    }
}

fn micro_kernel(text: &str) -> Result<MicroKernel, &'static str> {
    let side = |text: &str| text.parse().ok().filter(|side| (1..=256).contains(side));
    match (text, text.split_once('x').and_then(|(rows, columns)| side(rows).zip(side(columns)))) {
        ("full", _) => Ok(MicroKernel::Full),
        ("latency", _) => Ok(MicroKernel::Latency),
        (_, Some((rows, columns))) => Ok(MicroKernel::Size { rows, columns }),
        _ => Err("expected full, latency, or two sizes from 1 to 256 such as 6x8"),
    }
}

pub fn read_tuned(path: &Path) -> Result<Tuned, Box<dyn Error>> {
    let Text { name, content } = Text::read(path)?;
    Ok(Tuned::parse(&name, &content)?)
}

impl Settings {
    pub fn options(&self) -> Result<Options, Box<dyn Error>> {
        let mut options = self.untuned_options()?;
        options.tuned = self.tuned.as_deref().map(read_tuned).transpose()?.unwrap_or_default();
        Ok(options)
    }

    pub fn untuned_options(&self) -> Result<Options, Box<dyn Error>> {
        let mut options = Options::new(super::target::load(&self.target)?);
        options.budget = Budget::new().with_steps(self.budget.unwrap_or(Options::DEFAULT_STEPS));
        options.contract = self.contract;
        let optimizer = &mut options.optimizer;
        optimizer.steps = self.budget.unwrap_or(optimizer.steps);
        optimizer.recipe.clone_from(&self.recipe);
        optimizer.parallel = self.parallel;
        optimizer.reassociate = self.reassociate;
        optimizer.fusion = self.fusion;
        optimizer.tile_sizes.clone_from(&self.tile_sizes);
        optimizer.tile = !self.no_tile;
        optimizer.patterns = !self.no_patterns;
        optimizer.pack = !self.no_pack;
        optimizer.vectorize = !self.no_vectorize;
        optimizer.micro_kernel = self.micro_kernel;
        Ok(options)
    }

    /// Prints the report that was asked for, or else the warnings.
    pub fn show(&self, source: &[u8], report: &Report) {
        let text = match self.report {
            Some(Format::Json) => report.to_json() + "\n",
            Some(Format::Text) => report.to_text(source),
            None => report.warnings(source),
        };
        _ = io::stderr().write_all(text.as_bytes());
    }

    pub fn wants_json(&self) -> bool {
        matches!(self.report, Some(Format::Json))
    }
}
