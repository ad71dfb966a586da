//! The speed of the programs in `bench/kernels`.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::peaks::Peaks;
use super::roofline::Work;
use super::shortfall::Shortfalls;
use super::table::{Ratios, cell, race, reported};
use super::{Measured, Settings, variable, version};
use crate::Result;
use crate::kernels::{Kernel, Route, at_size, kernels};
use crate::process::{Output, clang, command, cores, output};

const NATIVE: &str = "-O3 -march=native";
/// Plain tiling often beats Polly's own GEMM, so both are tried.
const POLLY: [&str; 2] = [
    "-mllvm -polly",
    "-mllvm -polly -mllvm -polly-vectorizer=stripmine -mllvm -polly-invariant-load-hoisting \
     -mllvm -polly-pattern-matching-based-opts=false",
];
/// For how long the harness repeats a kernel: at its benchmark size, and at a small one.
const SECONDS: [&str; 2] = ["0.1", "0.01"];

/// The programs of these groups that have a benchmark size, each with that size.
fn timed(settings: &Settings, groups: &[&str]) -> Result<Vec<(Kernel, String)>> {
    let chosen = kernels(groups)?.into_iter().filter(|kernel| kernel.name.contains(&settings.only));
    let sized = chosen.filter_map(|kernel| {
        kernel.header("bench").first().map(|size| size.to_string()).map(|size| (kernel, size))
    });
    Ok(Some(sized.collect::<Vec<_>>()).filter(|all| !all.is_empty()).ok_or("no such program is timed")?)
}

fn repeated(program: &Path, size: &str, seconds: &str) -> Command {
    let mut run = at_size(program, size);
    run.env("KERNEL_SECONDS", seconds);
    run
}

fn kernel_seconds(run: &Output) -> Result<f64> {
    Ok(reported(run, "time_s=")?.iter().sum())
}

/// Builds a program in each way, in `folder`. Returns the commands that time those.
fn contenders(
    settings: &Settings,
    (kernel, size): &(Kernel, String),
    ways: &[(Route, String)],
    folder: &Path,
) -> Result<Vec<Command>> {
    let build = |(number, (route, compiler)): (usize, &(Route, String))| {
        let program = folder.join(format!("program_{number}"));
        kernel.build(&settings.polyloom, *route, compiler, &program)?;
        Ok(repeated(&program, size, SECONDS[0]))
    };
    ways.iter().enumerate().map(build).collect()
}

pub fn default_flags(settings: &Settings) -> Result<Measured> {
    let mut ratios = Ratios::new(["kernel", "whole run", "worst small or thin size", "build time"]);
    for (kernel, size) in timed(settings, &["loops", "matmul", "shapes"])? {
        let folder = tempfile::tempdir()?;
        let [before, after] = ["before", "after"].map(|name| folder.path().join(name));
        let plain_build = kernel.build(&settings.polyloom, Route::Direct, "gcc -O2", &before)?;
        let our_build = kernel.build(&settings.polyloom, Route::Wrapper, "gcc -O2", &after)?;
        let speedup = |size: &str, seconds| -> Result<f64> {
            let best = race(
                &mut [&before, &after].map(|program| repeated(program, size, seconds)),
                settings.rounds,
                kernel_seconds,
            )?;
            Ok(best[0] / best[1])
        };
        let [plain_run, our_run] = kernel.compare(&before, &after, &size)?;
        let small = kernel
            .header("shapes")
            .iter()
            .map(|shape| speedup(shape, SECONDS[1]))
            .collect::<Result<Vec<_>>>()?;
        let (worst, large) = (small.into_iter().reduce(f64::min), speedup(&size, SECONDS[0])?);
        ratios.push(
            &kernel.name,
            [Some(large), Some(plain_run / our_run), worst, Some(our_build / plain_build)],
        );
    }
    let headline = format!(
        "{} programs run their loops {} times as fast, as a geometric mean, and take {} times as long to build. The \
         least speedup at a small or thin size is {}.",
        ratios.rows.len(),
        cell(ratios.mean("", 0)),
        cell(ratios.mean("", 3)),
        ratios.least(2),
    );
    let tables = format!("{}\n{}", ratios.by_group(), ratios.by_program());
    Ok(Measured { headline: Some(headline), tables: Some(tables), tools: vec![version("gcc")?] })
}

pub fn cost_model(settings: &Settings) -> Result<Measured> {
    let mut script = command("python3 bench/model.py --flags=-O2 --bin");
    script
        .arg(&settings.polyloom)
        .args(timed(settings, &["shapes"])?.into_iter().map(|(kernel, _)| kernel.path));
    let tables = output(&mut script)?.stdout.lines().last().map(|total| format!("{total}."));
    Ok(Measured { headline: None, tables, tools: vec![version("gcc")?] })
}

/// The library, and the program that times it.
fn blas(folder: &Path) -> Result<(String, PathBuf)> {
    let (library, program) = (variable("BLAS_LIB", "the path of libopenblas.so.0")?, folder.join("blas"));
    let mut build = command("gcc -O2 -Ibench/kernels bench/blas.c -lm -o");
    let search_path = Path::new(&library).parent().ok_or("$BLAS_LIB is no file")?;
    output(build.arg(&program).args([&library, "-Xlinker", "-rpath", "-Xlinker"]).arg(search_path))?;
    Ok((output(&mut Command::new(&program))?.stdout.trim().to_owned(), program))
}

/// The work of a program's region, and how often it is called while it is timed.
fn work(settings: &Settings, (kernel, size): &(Kernel, String)) -> Result<(Work, f64)> {
    let arguments: Vec<_> = kernel.header("args").into_iter().zip(size.split(',')).collect();
    let value = |wanted: &str| arguments.iter().find(|(name, _)| *name == wanted).map(|(_, value)| *value);
    let renamed = kernel.header("parameters").into_iter().filter_map(|pair| pair.split_once('='));
    let renamed = renamed.map(|(parameter, argument)| (parameter, value(argument).unwrap_or(argument)));
    let parameters: Vec<_> = renamed.chain(arguments.iter().copied()).collect();
    Ok((
        Work::of(kernel.opt(&settings.polyloom, "gcc"), &parameters)?,
        value("calls").map_or(Ok(1.0), str::parse)?,
    ))
}

pub fn against_peers(settings: &Settings) -> Result<Measured> {
    let folder = tempfile::tempdir()?;
    let (library, blas) = blas(folder.path())?;
    let [gcc, native_clang] = ["gcc", &clang()].map(|compiler| format!("{compiler} {NATIVE}"));
    let mut ways =
        vec![(Route::Opt(""), gcc.clone()), (Route::Direct, gcc), (Route::Direct, native_clang.clone())];
    ways.extend(POLLY.map(|options| (Route::Direct, format!("{native_clang} {options}"))));

    let mut ratios = Ratios::new(["GFLOP/s", "times the compiler", "times Polly", "of BLAS", "of its limit"]);
    let (peaks, mut limits) = (Peaks::measure(&settings.polyloom, settings.rounds)?, Vec::new());
    let mut shortfalls = Shortfalls::default();
    for timed in timed(settings, &["hoist", "limit", "loops", "matmul", "slp"])? {
        let (kernel, size) = &timed;
        kernel.check(&settings.polyloom, &[size])?;
        let mut commands = contenders(settings, &timed, &ways, folder.path())?;
        if let [routine, transposes, formulas] = kernel.header("blas")[..] {
            let extents = formulas.split(',').map(|formula| Ok(kernel.evaluate(formula, size)?.to_string()));
            let arguments =
                format!("{routine},{transposes},{}", extents.collect::<Result<Vec<_>>>()?.join(","));
            let mut call = repeated(&blas, &arguments, SECONDS[0]);
            call.env("OPENBLAS_NUM_THREADS", "1");
            commands.push(call);
        }
        let best = race(&mut commands, settings.rounds, kernel_seconds)?;
        let flops =
            kernel.header("flops").first().map(|formula| kernel.evaluate(formula, size)).transpose()?;
        let (work, calls) = work(settings, &timed)?;
        let (least, cause) = work.limit(&peaks);
        shortfalls.note(&kernel.name, best[1].min(best[2]) / best[0], best[0] / calls, &work, &peaks);
        limits.push(cause);
        let row = [
            flops.map(|flops| flops as f64 / 1e9),
            Some(best[1].min(best[2])),
            Some(best[3].min(best[4])),
            best.get(5).copied(),
            Some(least * calls),
        ];
        ratios.push(&kernel.name, row.map(|value| value.map(|value| value / best[0])));
    }
    let headline = format!(
        "Plain GEMM loops run at {} times the speed of OpenBLAS: {} times that of gcc or clang, and {} times Polly's. \
         Stencils, factorizations and other nests run {} times as fast as with the compiler.",
        cell(ratios.mean("matmul/", 3)),
        cell(ratios.mean("matmul/", 1)),
        cell(ratios.mean("matmul/", 2)),
        cell(ratios.mean("loops/", 1)),
    );
    let tables = [ratios.by_group(), ratios.by_program_with("limit", limits), shortfalls.table()].join("\n");
    Ok(Measured {
        headline: Some(headline),
        tables: Some(tables),
        tools: vec![version("gcc")?, version(&clang())?, library],
    })
}

pub fn backends(settings: &Settings) -> Result<Measured> {
    let folder = tempfile::tempdir()?;
    let mut ways =
        [Route::Opt(""), Route::Llvm, Route::Rust].map(|route| (route, format!("gcc {NATIVE}"))).to_vec();
    ways.push((Route::Opt("--parallel"), format!("gcc {NATIVE} -fopenmp")));
    let mut ratios = Ratios::new(["LLVM IR", "Rust", "C on all cores"]);
    for timed in timed(settings, &["loops", "matmul"])? {
        let mut commands = contenders(settings, &timed, &ways, folder.path())?;
        commands[3].env("OMP_NUM_THREADS", cores().to_string());
        let best = race(&mut commands, settings.rounds, kernel_seconds)?;
        ratios.push(&timed.0.name, [1, 2, 3].map(|way| Some(best[0] / best[way])));
    }
    let [llvm, rust, threads] = [0, 1, 2].map(|column| ratios.least(column));
    let tables = format!("{}\nThe least are {llvm}, {rust} and {threads}.", ratios.by_group());
    Ok(Measured {
        headline: None,
        tables: Some(tables),
        tools: vec![version("gcc")?, version(&clang())?, version("rustc")?],
    })
}

pub fn large_gemm(settings: &Settings) -> Result<Measured> {
    let (library, _) = blas(tempfile::tempdir()?.path())?;
    let mut script = command("bench/large_gemm.sh 4096");
    let tables = output(script.arg(settings.rounds.to_string()).env("POLYLOOM", &settings.polyloom))?.stdout;
    Ok(Measured { headline: None, tables: Some(tables), tools: vec![version("gcc")?, library] })
}
