//! Stands in for a C compiler.
//!
//! The real compiler first runs on the user's own command, which gives the diagnostics, the
//! dependency files and the status. From then on the build has all that it needs. Only if something
//! was optimized does the compiler run again, silently, on the rewritten preprocessed units. If that
//! fails, the user's command runs once more, to restore its outputs.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use polyloom_scop::c::{self, Argument, Compiler, Role, SourceFile};

use super::command::{ALIGN_LOOPS, is_stream, preprocessor_flags};
use crate::{Emit, Options, Report};

/// The processor time after which a compiler is taken to have stalled on generated code.
const MAX_COMPILER_SECONDS: u32 = 300;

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
/// If the compiler cannot be started.
pub fn compile(
    compiler: &Compiler,
    arguments: &[OsString],
    options: &Options,
    observe: impl FnMut(&SourceFile, &Report),
) -> io::Result<ExitStatus> {
    let wrapper = Wrapper::new(compiler, arguments, options);
    let status = wrapper.original().status()?;
    if status.success() && !wrapper.optimize(observe) {
        return Ok(wrapper.original().output()?.status);
    }
    Ok(status)
}

/// The steps of [`compile`], for a caller that runs the optimizer in a process of its own.
///
/// ```no_run
/// use polyloom::scop::{Target, c::Compiler};
///
/// let (compiler, options) = (Compiler::new(["gcc"]), polyloom::Options::new(Target::native()));
/// let arguments = ["-O2", "-c", "solver.c"].map(Into::into);
/// let wrapper = polyloom::driver::Wrapper::new(&compiler, &arguments, &options);
/// if wrapper.original().status()?.success() && wrapper.has_sources() && !wrapper.optimize(|_, _| {}) {
///     wrapper.original().output()?;
/// }
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Wrapper<'a> {
    compiler: &'a Compiler,
    words: &'a [OsString],
    arguments: Vec<Argument>,
    options: &'a Options,
}

impl<'a> Wrapper<'a> {
    /// Runs nothing yet.
    pub fn new(compiler: &'a Compiler, arguments: &'a [OsString], options: &'a Options) -> Self {
        Self { compiler, words: arguments, arguments: Argument::all(arguments), options }
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(move |argument| argument.role == role)
    }

    fn has(&self, role: Role) -> bool {
        self.with_role(role).next().is_some()
    }

    /// Whether the command makes code from C files.
    pub fn has_sources(&self) -> bool {
        self.has(Role::Source) && !self.has(Role::Query)
    }

    /// The user's own command.
    pub fn original(&self) -> Command {
        let mut command = self.compiler.command();
        command.args(self.words).args(self.thread_library());
        command
    }

    /// What a command that links needs for the threads of generated code, here or in its objects.
    fn thread_library(&self) -> Option<&str> {
        let has_openmp = self.words.iter().any(|word| word == "-fopenmp" || word == "-fopenmp=libomp");
        let has_inputs = [Role::Source, Role::Input, Role::Unknown].into_iter().any(|role| self.has(role));
        let links = has_inputs && !self.has(Role::Stage) && !self.has(Role::Query);
        (self.options.optimizer.parallel && links && !has_openmp).then_some("-lgomp")
    }

    /// Why no source is even read.
    fn reason_to_skip(&self, compiler: &Compiler) -> Option<String> {
        let is_file =
            |argument: &&Argument| matches!(argument.role, Role::Source | Role::Input | Role::OutputFile);
        if let Some(unknown) = self.with_role(Role::Unknown).next() {
            Some(format!("the option `{}` is not known", unknown.words.join(" ".as_ref()).display()))
        } else if let Some(stream) =
            self.arguments.iter().filter(is_file).find(|it| is_stream(it.value.as_ref()))
        {
            Some(format!("`{}` is no regular file, so the compiler cannot run twice", stream.value.display()))
        } else {
            compiler.reason_to_stay()
        }
    }

    /// Replaces the outputs of the [original](Self::original) command by optimized ones, where
    /// there are any. Returns whether the outputs are whole; if not, that command must run again.
    pub fn optimize(&self, mut observe: impl FnMut(&SourceFile, &Report)) -> bool {
        if !self.has_sources() {
            return true;
        }
        let mut reading = c::Options::default();
        reading.compiler =
            self.compiler.clone().with_flags(preprocessor_flags(self.words)).with_flags(["-w"]);
        (reading.auto, reading.rewrites_unit) = (true, true);
        let skipped = self.reason_to_skip(&reading.compiler);
        let (mut units, mut reports) = (Vec::new(), Vec::new());
        for source in self.with_role(Role::Source).map(|source| Path::new(&source.value)) {
            let read = || SourceFile::read(source, &reading).map_err(|error| error.to_string());
            let (file, report, unit) = match skipped.clone().map_or_else(read, Err) {
                Ok(file) => {
                    let file = if self.options.optimizer.parallel { file.with_threads() } else { file };
                    let output = crate::source::c_file::optimize(&file, Emit::C, false, self.options);
                    let unit = (output.report.optimized() > 0).then_some(output.text);
                    (file, output.report, unit)
                }
                Err(cause) => {
                    let file = SourceFile::unread(&source.display().to_string());
                    let report = Report { skipped: Some(cause), ..Report::new(file.name(), Vec::new()) };
                    (file, report, None)
                }
            };
            units.push(unit);
            reports.push((file, report));
        }
        let failure = units.iter().any(Option::is_some).then(|| self.compile_units(&units).err()).flatten();
        for (file, mut report) in reports {
            failure.iter().for_each(|cause| report.withdraw(&cause.to_string()));
            observe(&file, &report);
        }
        failure.is_none()
    }

    /// Runs the command again. `units` has a text for each source that is to be replaced.
    fn compile_units(&self, units: &[Option<Vec<u8>>]) -> io::Result<()> {
        let folder = Scratch::new(self.folder_for_units())?;
        let (mut command, mut units) = (with_cpu_limit(&self.compiler.command()), units.iter().enumerate());
        // A later flag of the user's overrides this.
        command.arg(ALIGN_LOOPS);
        let mut language = OsString::from("none");
        for argument in self.arguments.iter().filter(|argument| argument.role != Role::SideOutput) {
            if argument.role == Role::Language {
                language.clone_from(&argument.value);
            }
            let Some((index, Some(text))) = (argument.role == Role::Source).then(|| units.next()).flatten()
            else {
                command.args(&argument.words);
                continue;
            };
            // The compiler names its outputs after the source.
            let name = Path::new(Path::new(&argument.value).file_name().unwrap_or_default());
            let unit = folder.0.join(index.to_string()).join(name.with_extension("i"));
            std::fs::create_dir(folder.0.join(index.to_string()))?;
            std::fs::write(&unit, text)?;
            if language == "none" {
                command.arg(unit);
            } else {
                command.args(["-x", "cpp-output"]).arg(unit).arg("-x").arg(&language);
            }
        }
        for variable in Compiler::DEPENDENCY_VARIABLES {
            command.env_remove(variable);
        }
        let output = command.arg("-w").args(self.thread_library()).output()?;
        let message = String::from_utf8_lossy(&output.stderr);
        let rejection = || io::Error::other(format!("the compiler rejected the optimized code:\n{message}"));
        output.status.success().then_some(()).ok_or_else(rejection)
    }

    /// The same command always gets the same path, which objects and ccache's keys may hold. It lies
    /// beside the output, where the command can write, and where no other command has this digest.
    fn folder_for_units(&self) -> PathBuf {
        let output = self.with_role(Role::OutputFile).last().map(|output| Path::new(&output.value));
        let mut digest = DefaultHasher::new();
        let files = self.with_role(Role::Source).map(|source| Path::new(&source.value)).chain(output);
        files.for_each(|file| file.file_name().hash(&mut digest));
        let beside = output.and_then(Path::parent).unwrap_or(Path::new(""));
        // Behind a leading `./`, clang would name the unit in debug information, and not the source.
        let beside = beside.strip_prefix(".").unwrap_or(beside);
        let is_option = matches!(beside.as_os_str().as_encoded_bytes(), [b'-' | b'@', ..]);
        Path::new(if is_option { "." } else { "" })
            .join(beside)
            .join(format!(".polyloom-{:016x}", digest.finish()))
    }
}

/// `command`, but ended if one of its processes stalls.
fn with_cpu_limit(command: &Command) -> Command {
    let mut limited = Command::new("sh");
    limited.arg("-c").arg(format!("ulimit -t {MAX_COMPILER_SECONDS}; exec \"$@\"")).arg("sh");
    limited.arg(command.get_program()).args(command.get_args());
    limited
}

/// A folder that is removed in the end.
struct Scratch(PathBuf);

impl Scratch {
    fn new(path: PathBuf) -> io::Result<Self> {
        // An interrupted build may have left it.
        _ = std::fs::remove_dir_all(&path);
        std::fs::create_dir(&path).map(|()| Self(path))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}
