//! Running other programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::Instant;
use std::{env, fs, thread};

use crate::Result;

pub const BUILD_RELEASE: &str = "cargo build --release --package polyloom";

/// What a program printed, and how long it ran.
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    pub seconds: f64,
}

/// A program and its first arguments, separated by blanks.
pub fn command(words: &str) -> Command {
    let mut words = words.split_whitespace();
    let mut command = Command::new(words.next().expect("a command has a program"));
    command.args(words);
    command
}

/// Runs a command on the terminal. It must succeed.
pub fn run(command: &mut Command) -> Result {
    eprintln!("$ {command:?}");
    let status = command.status().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?}: {status}").into()) }
}

/// Runs a command in silence. It must succeed.
pub fn output(command: &mut Command) -> Result<Output> {
    let start = Instant::now();
    let output = command
        .stdout(Stdio::piped())
        .output()
        .map_err(|error| format!("cannot run {command:?}: {error}"))?;
    let seconds = start.elapsed().as_secs_f64();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if !output.status.success() {
        return Err(format!("{command:?}: {}\n{stdout}{stderr}", output.status).into());
    }
    Ok(Output { stdout, stderr, seconds })
}

/// `$POLYLOOM`, or else a release build, which is brought up to date.
pub fn polyloom() -> Result<PathBuf> {
    if let Some(path) = env::var_os("POLYLOOM") {
        return Ok(std::path::absolute(path)?);
    }
    output(&mut command(BUILD_RELEASE))?;
    let target = env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    Ok(std::path::absolute(Path::new(&target).join("release/polyloom"))?)
}

pub fn clang() -> String {
    env::var("CLANG").unwrap_or("clang-22".into())
}

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// The entries of a folder, in order.
pub fn entries(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Does all jobs, one on each core at a time. The error is that of all that fail.
pub fn on_all_cores<T: Sync>(jobs: &[T], work: impl Fn(&T) -> Result + Sync) -> Result {
    let (pending, failures) = (Mutex::new(jobs.iter()), Mutex::new(Vec::new()));
    let next = || pending.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..cores() {
            scope.spawn(|| {
                for error in std::iter::from_fn(next).filter_map(|job| work(job).err()) {
                    failures.lock().unwrap().push(error.to_string());
                }
            });
        }
    });
    let failures = failures.into_inner()?;
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

#[test]
fn every_failure_of_a_parallel_run_is_reported() {
    let error =
        on_all_cores(&["false a", "true", "false b"], |job| output(&mut command(job)).map(drop)).unwrap_err();
    assert!(["\"a\"", "\"b\""].iter().all(|name| error.to_string().contains(name)), "{error}");
}
