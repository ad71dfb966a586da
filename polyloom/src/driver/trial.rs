//! Builds a program before and after optimization, and compares the two.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use polyloom_scop::c::{Compiler, SourceFile};

use super::program::{build, first_difference, results, run};

/// How a program and its optimized form compare. See [`try_program`] for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// The first line of output that differs: its number, the original and the optimized text.
    pub difference: Option<(usize, String, String)>,
    /// How many bytes of output were compared.
    pub compared: usize,
    /// The best time of a whole run of the original.
    pub original: Duration,
    /// The same for the optimized program.
    pub optimized: Duration,
}

/// Builds the program in `file` and the one in `optimized`, runs both, and compares what they
/// print: on standard output, or on standard error if the original prints nothing else.
///
/// The builds that are compared are those that are timed. `arguments` follow the source on the
/// compiler's command line.
///
/// ```no_run
/// use polyloom::{Emit, Options, Source, Target, scop::c};
///
/// let file = c::SourceFile::read("gemm.c", &c::Options::default())?;
/// let output = Source::from(file.clone()).optimize(Emit::C, &Options::new(Target::native()))?;
/// let trial = polyloom::driver::try_program(&c::Compiler::new(["cc", "-O3"]), &[], &file, &output.text)?;
/// assert!(trial.difference.is_none());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If either program cannot be built, or does not end with status 0.
pub fn try_program(
    compiler: &Compiler,
    arguments: &[OsString],
    file: &SourceFile,
    optimized: &[u8],
) -> io::Result<Trial> {
    let folder = tempfile::tempdir()?;
    let mut runs = Vec::new();
    for (label, text) in [("original", file.bytes()), ("optimized", optimized)] {
        let (source, flags) = write_copy(&folder.path().join(label), file.name().as_ref(), text)?;
        let program = folder.path().join(format!("{label}-program"));
        let mut command = compiler.command();
        command.args(&flags).args(["-x", "c"]).arg(&source);
        build(command, arguments, &program, label)?;
        let printed = run(&mut Command::new(&program), label)?;
        runs.push((printed, best_time(&program, label)?));
    }
    let ((before, original), (after, optimized)) = (&runs[0], &runs[1]);
    let (before, after) = results(before, after);
    Ok(Trial {
        difference: first_difference(before, after),
        compared: before.len(),
        original: *original,
        optimized: *optimized,
    })
}

/// Writes a text for `original` into `folder`, under the same name. Returns its path, and the flags
/// with which it finds the headers beside the original, and has the same `__FILE__`.
fn write_copy(folder: &Path, original: &Path, text: &[u8]) -> io::Result<(PathBuf, [OsString; 3])> {
    std::fs::create_dir_all(folder)?;
    let copy = folder.join(original.file_name().unwrap_or_default());
    std::fs::write(&copy, text)?;
    let home = original.parent().filter(|home| !home.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let parts = ["-fmacro-prefix-map=".as_ref(), copy.as_os_str(), "=".as_ref(), original.as_os_str()];
    let same_name = parts.into_iter().collect();
    Ok((copy, ["-iquote".into(), home.into(), same_name]))
}

/// The best of up to five runs; fewer once they have taken two seconds.
fn best_time(program: &Path, label: &str) -> io::Result<Duration> {
    let (first, mut best) = (Instant::now(), Duration::MAX);
    for _ in 0..5 {
        let start = Instant::now();
        run(Command::new(program).stdout(Stdio::null()), label)?;
        best = best.min(start.elapsed());
        if first.elapsed() > Duration::from_secs(2) {
            break;
        }
    }
    Ok(best)
}
