//! PolyBench/C 4.2.1, which is other people's work and not in this repository.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::peaks::Peaks;
use super::roofline::Work;
use super::table::{Ratios, cell, race};
use super::{Measured, Settings, variable, version};
use crate::Result;
use crate::process::{clang, command, output};

const FLAGS: &str = "-O3 -march=native -DLARGE_DATASET -DPOLYBENCH_TIME -DPOLYBENCH_USE_RESTRICT -Iutilities";

pub fn measure(settings: &Settings) -> Result<Measured> {
    let (suite, folder) = (variable("POLYBENCH", "the folder of PolyBench/C 4.2.1")?, tempfile::tempdir()?);
    // All builds share gcc's timer, since clang deletes its cache flush.
    let timer = folder.path().join("timer.o");
    output(command(&format!("gcc {FLAGS} -c utilities/polybench.c -o")).arg(&timer).current_dir(&suite))?;
    let list = fs::read_to_string(Path::new(&suite).join("utilities/benchmark_list"))?;
    let mut sources: Vec<_> =
        list.lines().filter_map(|line| Some((Path::new(line).file_stem()?.to_str()?, line))).collect();
    sources.sort();

    let mut ratios = Ratios::new(["gcc", "clang", "polyloom", "times the compiler", "of its limit"]);
    let (peaks, mut limits) = (Peaks::measure(&settings.polyloom, settings.rounds)?, Vec::new());
    for (name, source) in sources.into_iter().filter(|(name, _)| name.contains(&settings.only)) {
        let mut wrapper = Command::new(&settings.polyloom);
        wrapper.args(["cc", "gcc"]);
        let mut programs = Vec::new();
        for (number, mut build) in [command("gcc"), command(&clang()), wrapper].into_iter().enumerate() {
            let program = folder.path().join(number.to_string());
            output(
                build
                    .args(FLAGS.split(' '))
                    .arg(source)
                    .arg(&timer)
                    .args(["-lm", "-o"])
                    .arg(&program)
                    .current_dir(&suite),
            )?;
            programs.push(Command::new(program));
        }
        // Most runs are either long, and are not repeated, or very short.
        let best =
            race(&mut programs, 3 * settings.rounds, |run| Ok(1000.0 * run.stdout.trim().parse::<f64>()?))?;
        // With constant bounds the model has no parameters. The timer flushes the caches.
        let mut opt = Command::new(&settings.polyloom);
        opt.args(["opt", source, "-DLARGE_DATASET", "-DPOLYBENCH_USE_SCALAR_LB", "-Iutilities"])
            .current_dir(&suite);
        let (seconds, cause) = Work::of(opt, &[])?.limit(&peaks, true);
        limits.push(cause);
        let (speedup, share) = (best[0].min(best[1]) / best[2], 1000.0 * seconds / best[2]);
        ratios.push(name, [best[0], best[1], best[2], speedup, share].map(Some));
    }
    let headline = format!(
        "Its {} kernels run {} times as fast as with the better of gcc and clang, as a geometric mean. The least is {}.",
        ratios.rows.len(),
        cell(ratios.mean("", 3)),
        ratios.least(3),
    );
    Ok(Measured {
        headline: Some(headline),
        tables: Some(ratios.by_program_with("limit", limits)),
        tools: vec![version("gcc")?, version(&clang())?],
    })
}
