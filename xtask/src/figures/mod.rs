//! The figures of the manual.
//!
//! A page holds each between `<!-- figure: NAME -->` and `<!-- end -->`. The tables stand in
//! the manual, and a sentence that sums some of them up stands in the README.

mod as_written;
mod bindings;
mod engine;
mod loops;
mod model;
mod peaks;
mod roofline;
mod shortfall;
mod table;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use clap::ValueEnum;

use self::peaks::Peaks;
use crate::Result;
use crate::process::{command, cores, output, polyloom};

pub const ROUNDS: u32 = 3;

#[derive(Clone, Copy, ValueEnum)]
pub enum Figure {
    /// `polyloom try examples/gemm.c`
    Gemm,
    /// Unmarked programs under `polyloom cc gcc -O2`: small sizes, whole runs and build time
    DefaultFlags,
    /// How often the cost model chooses the best recipe
    CostModel,
    /// The most that one core can compute, and move from each cache and from memory
    Peaks,
    /// Marked kernels against gcc, clang, Polly and BLAS; needs $BLAS_LIB
    Kernels,
    /// The speed of LLVM and Rust output, and of threads
    Backends,
    /// A large product against a threaded BLAS; needs $BLAS_LIB
    LargeGemm,
    /// Set operations against isl
    Sets,
    /// Hard parametric integer programs against isl
    Cliffs,
    /// Dataflow, scheduling and loop generation against isl
    Trees,
    /// Counting against barvinok; needs `iscc`, or $ISCC
    Counts,
    /// Rust kernels with and without the attribute: speed, instructions and build time; needs valgrind
    Rust,
    /// The Python package against islpy
    Python,
}

pub struct Settings {
    polyloom: PathBuf,
    only: String,
    rounds: u32,
}

impl Settings {
    pub fn new(only: String, rounds: u32) -> Result<Self> {
        Ok(Self { polyloom: polyloom()?, only, rounds })
    }
}

/// What a figure puts on each of its pages.
#[derive(Default)]
struct Measured {
    headline: Option<String>,
    tables: Option<String>,
    /// The compilers and the peers, with their versions.
    tools: Vec<String>,
}

/// The first line of what a program says about its version.
fn version(program: &str) -> Result<String> {
    Ok(output(command(program).arg("--version"))?.stdout.lines().next().unwrap_or_default().to_owned())
}

fn variable(name: &str, meaning: &str) -> Result<String> {
    std::env::var(name).map_err(|_| format!("set ${name} to {meaning}").into())
}

fn machine() -> Result<String> {
    let info = fs::read_to_string("/proc/cpuinfo")?;
    let field = |key| {
        info.lines().find_map(|line| Some(line.strip_prefix(key)?.trim_start().strip_prefix(':')?.trim()))
    };
    let vectors =
        ["avx512f", "avx2"].into_iter().find(|name| field("flags").is_some_and(|all| all.contains(name)));
    let details = [field("cpu family").map(|family| format!("family {family}")), vectors.map(String::from)];
    let details: Vec<String> = details.into_iter().flatten().chain([format!("{} cores", cores())]).collect();
    Ok(format!("{} ({})", field("model name").unwrap_or(std::env::consts::ARCH), details.join(", ")))
}

fn gemm(settings: &Settings) -> Result<Measured> {
    let printed =
        output(Command::new(&settings.polyloom).args(["try", "examples/gemm.c"]).env("CC", "gcc"))?.stdout;
    let lines: String = printed.lines().map(|line| format!("    {line}\n")).collect();
    let headline = format!(
        "\n\n    $ polyloom try examples/gemm.c\n{lines}\nOn one core of {}, against `gcc -O3 -march=native -ffp-contract=off`.\n",
        machine()?
    );
    Ok(Measured { headline: Some(headline), ..Measured::default() })
}

fn peaks(settings: &Settings) -> Result<Measured> {
    let tables = Peaks::measure(&settings.polyloom, settings.rounds)?.tables();
    Ok(Measured { headline: None, tables: Some(tables), tools: vec![version("gcc")?] })
}

impl Figure {
    fn name(self) -> String {
        self.to_possible_value().expect("no figure is hidden").get_name().to_owned()
    }

    /// Those of its headline and of its tables.
    fn pages(self) -> [&'static str; 2] {
        [
            "README.md",
            match self {
                Self::Rust => "docs/rust.md",
                Self::Python => "docs/python.md",
                _ => "docs/performance.md",
            },
        ]
    }

    /// The text for each of its pages.
    fn measure(self, settings: &Settings) -> Result<[Option<String>; 2]> {
        let Measured { headline, tables, tools } = match self {
            Self::Gemm => gemm(settings),
            Self::DefaultFlags => loops::default_flags(settings),
            Self::CostModel => loops::cost_model(settings),
            Self::Peaks => peaks(settings),
            Self::Kernels => loops::against_peers(settings),
            Self::Backends => loops::backends(settings),
            Self::LargeGemm => loops::large_gemm(settings),

            Self::Sets => engine::sets(settings),
            Self::Cliffs => engine::cliffs(settings),
            Self::Trees => engine::trees(settings),
            Self::Counts => engine::counts(settings),
            Self::Rust => bindings::rust(),
            Self::Python => bindings::python(settings),
        }?;
        let caption =
            format!("`cargo xtask figures {}` on {}, with {}.", self.name(), machine()?, tools.join("; "));
        Ok([headline, tables.map(|tables| format!("\n\n{caption}\n\n{}\n\n", tables.trim_end()))])
    }

    pub fn print(self, settings: &Settings) -> Result {
        self.measure(settings)?.iter().flatten().for_each(|text| println!("{text}"));
        Ok(())
    }
}

/// `page` with `text` in the place of a figure.
fn spliced(page: &str, name: &str, text: &str) -> Option<String> {
    let marker = format!("<!-- figure: {name} -->");
    let (before, rest) = page.split_once(&marker)?;
    Some(format!("{before}{marker}{text}{}", &rest[rest.find("<!-- end -->")?..]))
}

pub fn publish(figures: &[Figure]) -> Result {
    let settings = Settings::new(String::new(), ROUNDS)?;
    for figure in if figures.is_empty() { Figure::value_variants() } else { figures } {
        let name = figure.name();
        eprintln!("measuring {name}");
        for (page, text) in figure.pages().iter().zip(figure.measure(&settings)?) {
            let Some(text) = text else { continue };
            println!("{text}");
            let new = spliced(&fs::read_to_string(page)?, &name, &text);
            fs::write(page, new.ok_or_else(|| format!("{page} has no place for the figure `{name}`"))?)?;
        }
        if let Figure::Kernels = figure {
            let mut chart = command("bench/chart.sh docs/performance.md");
            chart.args(["times the compiler", "times Polly"]).envs([("ROWS", "^loops/"), ("TABLE", "2")]);
            fs::write("docs/pictures/speed.svg", output(&mut chart)?.stdout)?;
        }
    }
    Ok(())
}

#[test]
fn a_figure_replaces_only_its_own_text() {
    let page = "<!-- figure: a -->1<!-- end --> <!-- figure: b -->2<!-- end --> <!-- figure: c -->3";
    assert_eq!(spliced(page, "b", "two").unwrap(), page.replace('2', "two"));
    assert!(spliced(page, "c", "").is_none() && spliced(page, "d", "").is_none());
}

#[test]
fn each_figure_has_a_place() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for figure in Figure::value_variants() {
        let pages = figure.pages().map(|page| fs::read_to_string(root.join(page)).unwrap());
        assert!(pages.iter().any(|page| spliced(page, &figure.name(), "").is_some()), "{}", figure.name());
    }
}
