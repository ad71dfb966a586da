//! The engine against isl and barvinok. The programs of `bench/isl` give isl the command line of polyloom.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::table::{cell, geometric_mean, markdown, race, reported};
use super::{Measured, Settings};
use crate::Result;
use crate::process::{command, entries, output};

/// Shorter times, in nanoseconds, are mostly the clock's own.
const SHORTEST: f64 = 1000.0;
const HEADINGS: [&str; 6] = ["inputs", "cases", "in total", "geometric mean", "worst", "cases that isl wins"];

/// Polly's build of isl, which has small integers and is the fastest.
struct Isl {
    _folder: tempfile::TempDir,
    sets: PathBuf,
    trees: PathBuf,
}

impl Isl {
    fn build() -> Result<Self> {
        let (llvm, folder) =
            (std::env::var("LLVM_DIR").unwrap_or("/usr/lib/llvm-22".into()), tempfile::tempdir()?);
        let build = |name: &str| -> Result<PathBuf> {
            let (program, mut gcc) =
                (folder.path().join(name), command(&format!("gcc -O2 bench/isl/{name}.c")));
            gcc.args([format!("-I{llvm}/include/polly"), format!("{llvm}/lib/libPollyISL.a")]);
            output(gcc.args(["-lm", "-o"]).arg(&program)).map(|_| program)
        };
        Ok(Self { sets: build("sets")?, trees: build("trees")?, _folder: folder })
    }

    fn measured(&self, headline: Option<String>, tables: String) -> Result<Measured> {
        let name = output(Command::new(&self.sets).arg("--version"))?.stdout;
        Ok(Measured {
            headline,
            tables: Some(tables),
            tools: vec![format!("Polly's build of {}", name.trim())],
        })
    }
}

/// For each result in the files, the best nanoseconds of the peer and of polyloom.
fn best_times(
    settings: &Settings,
    peer: &Path,
    subcommand: &str,
    files: &[PathBuf],
) -> Result<Vec<[f64; 2]>> {
    let mut all = Vec::new();
    for file in files {
        let mut best: Vec<[f64; 2]> = Vec::new();
        for (side, program) in
            (0..2 * settings.rounds).flat_map(|_| [peer, &settings.polyloom].into_iter().enumerate())
        {
            let times =
                reported(&output(Command::new(program).args([subcommand, "--time"]).arg(file))?, "time_ns=")?;
            if !best.is_empty() && best.len() != times.len() {
                return Err(format!("{} gives different numbers of results", file.display()).into());
            }
            best.resize(times.len(), [f64::INFINITY; 2]);
            best.iter_mut()
                .zip(times)
                .for_each(|(best, time)| best[side] = best[side].min(time.max(SHORTEST)));
        }
        all.append(&mut best);
    }
    Ok(all)
}

/// A row under [`HEADINGS`].
fn compared(name: &str, times: &[[f64; 2]]) -> Vec<String> {
    let (total, ratios) = (
        |side: usize| times.iter().map(|pair| pair[side]).sum::<f64>(),
        times.iter().map(|[peer, ours]| peer / ours),
    );
    vec![
        format!("`{name}`"),
        times.len().to_string(),
        cell(total(0) / total(1)),
        cell(geometric_mean(ratios.clone())),
        cell(ratios.clone().reduce(f64::min)),
        ratios.filter(|ratio| *ratio < 1.0).count().to_string(),
    ]
}

pub fn sets(settings: &Settings) -> Result<Measured> {
    let isl = Isl::build()?;
    let row = |name| {
        Ok(compared(
            name,
            &best_times(settings, &isl.sets, "calc", &[format!("bench/sets/{name}.calc").into()])?,
        ))
    };
    let rows = ["compiler", "random", "hard"].into_iter().map(row).collect::<Result<Vec<_>>>()?;
    let headline =
        format!("A compiler's calls are {} times as fast as with isl, as a geometric mean.", rows[0][3]);
    isl.measured(Some(headline), markdown(&HEADINGS, rows))
}

pub fn cliffs(settings: &Settings) -> Result<Measured> {
    let (isl, mut script) = (Isl::build()?, command("bench/cliffs.py --polyloom"));
    isl.measured(
        None,
        output(script.arg(&settings.polyloom).arg("--peers").args([&isl.sets, &isl.trees]))?.stdout,
    )
}

pub fn trees(settings: &Settings) -> Result<Measured> {
    let isl = Isl::build()?;
    let row = |name| {
        Ok(compared(name, &best_times(settings, &isl.trees, name, &entries(format!("bench/trees/{name}"))?)?))
    };
    let rows = ["flow", "schedule", "codegen"].into_iter().map(row).collect::<Result<Vec<_>>>()?;
    let [flow, schedule, codegen] = [0, 1, 2].map(|row| &rows[row][3]);
    let headline = format!(
        "Dataflow is {flow} times as fast, scheduling {schedule} times and loop generation {codegen} times."
    );
    let chains =
        output(command("bench/chains.sh").arg(&isl.trees).env("POLYLOOM", &settings.polyloom))?.stdout;
    isl.measured(Some(headline), format!("{}\n{chains}", markdown(&HEADINGS, rows)))
}

pub fn counts(settings: &Settings) -> Result<Measured> {
    let (iscc, mut best) = (std::env::var("ISCC").unwrap_or("iscc".into()), [f64::INFINITY; 2]);
    for _ in 0..settings.rounds {
        // Each run reads its script to the end, so it needs the file anew.
        let mut both = [command(&iscc), Command::new(&settings.polyloom)];
        both[0].stdin(File::open("bench/sets/counts.calc")?);
        both[1].args(["calc", "bench/sets/counts.calc"]);
        let seconds = race(&mut both, 1, |run| Ok(run.seconds))?;
        best = [0, 1].map(|side| best[side].min(seconds[side]));
    }
    let versions = output(command(&iscc).arg("--version"))?.stdout;
    let row = [1000.0 * best[0], 1000.0 * best[1], best[0] / best[1]].map(cell).to_vec();
    let tables = markdown(&["iscc, ms", "polyloom, ms", "times as fast"], [row]);
    Ok(Measured {
        headline: None,
        tables: Some(tables),
        tools: vec![versions.lines().take(2).collect::<Vec<_>>().join(" and ")],
    })
}
