//! Stands in for a C compiler.
//!
//! The real compiler first runs on the user's own command, which gives the diagnostics, the
//! dependency files and the status. Only if something was optimized does it run again, silently, on
//! rewritten copies of the sources. If that fails, the outputs of the user's command are restored.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::ExitStatus;

use polyloom_scop::c::{self, Compiler, SourceFile};

use super::arguments::{Role, preprocessor_flags, roles};
use crate::{Emit, Options, Report};

/// Runs `compiler` on `arguments`, with each C source optimized. Files that mark no region are
/// searched for some. `observe` gets the report on each source.
///
/// ```no_run
/// use polyloom::scop::{Target, c::Compiler};
///
/// let arguments = ["-O2", "-c", "solver.c"].map(Into::into);
/// let options = polyloom::Options::new(Target::native());
/// let status = polyloom::driver::compile(&Compiler::new(["gcc"]), &arguments, &options, |file, report| {
///     eprint!("{}", report.warnings(file.bytes()));
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
/// If the compiler cannot be started, or temporary files cannot be written.
pub fn compile(
    compiler: &Compiler,
    arguments: &[OsString],
    options: &Options,
    mut observe: impl FnMut(&SourceFile, &Report),
) -> io::Result<ExitStatus> {
    let status = compiler.command().args(arguments).status()?;
    let roles = roles(arguments);
    if !status.success() || roles.contains(&Role::Bypass) || !roles.contains(&Role::Source) {
        return Ok(status);
    }
    let mut reading = c::Options::default();
    reading.compiler = compiler.clone().with_flags(preprocessor_flags(arguments)).with_flags(["-w"]);
    reading.auto = true;

    let folder = tempfile::tempdir()?;
    let (mut words, mut extra, mut sources) = (Vec::<OsString>::new(), Vec::new(), Vec::new());
    let mut reports = Vec::new();
    for (word, role) in arguments.iter().zip(roles).filter(|(_, role)| *role != Role::Dependencies) {
        let mut word = word.clone();
        if role == Role::Source {
            let original = Path::new(&word).to_owned();
            if let Ok(file) = SourceFile::read(&original, &reading) {
                let output = crate::source::c_file::optimize(&file, Emit::C, false, options);
                if output.report.optimized() > 0 {
                    let (copy, flags) = super::write_copy(
                        &folder.path().join(words.len().to_string()),
                        &original,
                        &output.text,
                    )?;
                    word = copy.into();
                    extra.extend(flags);
                }
                reports.push((file, output.report));
            }
            sources.push((original, word.clone()));
        }
        words.push(word);
    }

    let mut failure = None;
    if !extra.is_empty() {
        let moved = compiler.clone().with_flags(&extra).with_flags(preprocessor_flags(arguments));
        if sources
            .iter()
            .any(|(original, copy)| headers(&reading.compiler, original) != headers(&moved, copy.as_ref()))
        {
            failure = Some("a copy of the file would include other headers".to_owned());
        } else {
            let mut command = compiler.command();
            command.args(extra).args(words).arg("-w").args(options.optimizer.parallel.then_some("-fopenmp"));
            let second = command.output()?;
            if !second.status.success() {
                failure = Some(format!(
                    "the compiler rejected the optimized code:\n{}",
                    String::from_utf8_lossy(&second.stderr)
                ));
                let restored = compiler.command().args(arguments).output()?.status;
                if !restored.success() {
                    return Ok(restored);
                }
            }
        }
    }
    for (file, mut report) in reports {
        failure.iter().for_each(|cause| report.withdraw(cause));
        observe(&file, &report);
    }
    Ok(status)
}

/// The headers that a source includes, in the words of a rule for make.
fn headers(compiler: &Compiler, source: &Path) -> Option<Vec<String>> {
    let output = compiler.command().args(["-w", "-M", "-MT", "rule", "-x", "c"]).arg(source).output().ok()?;
    let rule = String::from_utf8_lossy(&output.stdout).replace("\\ ", "_");
    let words = rule.split_whitespace().filter(|word| *word != "\\").skip(2);
    Some(words.map(|word| word.trim_start_matches("./").to_owned()).collect())
}
