//! Runs the user's compiler as the preprocessor.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use super::Error;

/// A C compiler and its flags. It must understand gcc's `-E -dD`, as clang does.
///
/// ```
/// use polyloom_scop::c::Compiler;
///
/// let compiler = Compiler::new(["cc"]).with_flags(["-DN=100"]);
/// let text = compiler.preprocess(None, b"int a[N];")?;
/// assert!(text.contains("int a[100];"));
/// # Ok::<(), polyloom_scop::c::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Compiler {
    words: Vec<OsString>,
}

impl Compiler {
    /// The program and its first arguments. No words at all mean `cc`.
    pub fn new(words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let words: Vec<_> = words.into_iter().map(Into::into).collect();
        Self { words: if words.is_empty() { vec!["cc".into()] } else { words } }
    }

    /// The words of an environment variable such as `CC`, or else `cc`.
    pub fn from_variable(name: &str) -> Self {
        Self::new(std::env::var(name).unwrap_or_default().split_whitespace())
    }

    /// The same with more flags.
    #[must_use]
    pub fn with_flags(mut self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.words.extend(flags.into_iter().map(Into::into));
        self
    }

    /// A command that runs it.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        command
    }

    /// The preprocessed text of the file at `path`, or else of `source`, with macro definitions kept.
    ///
    /// # Errors
    /// If the compiler cannot be run, or fails. The error holds what it printed.
    pub fn preprocess(&self, path: Option<&Path>, source: &[u8]) -> Result<String, Error> {
        let mut command = self.command();
        command.args(["-E", "-dD", "-x", "c"]).stdout(Stdio::piped()).stderr(Stdio::piped());
        match path {
            // The compiler must not take the name for an option or a response file.
            Some(path) if matches!(path.as_os_str().as_encoded_bytes(), [b'-' | b'@', ..]) => {
                command.arg(Path::new(".").join(path)).stdin(Stdio::null())
            }
            Some(path) => command.arg(path).stdin(Stdio::null()),
            None => command.arg("-").stdin(Stdio::piped()),
        };
        let program = self.words[0].display();
        let output = command.spawn().and_then(|mut child| {
            let input = child.stdin.take();
            std::thread::scope(|scope| {
                // If it stops reading, its status tells why.
                scope.spawn(|| input.map(|mut input| input.write_all(source)));
                child.wait_with_output()
            })
        });
        let output = output.map_err(|error| Error(format!("cannot run `{program}`: {error}")))?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            return Err(Error(format!("`{program} -E` failed:\n{}", message.trim_end())));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Whether the flags define signed overflow.
    pub(super) fn signed_wraps(&self) -> bool {
        self.words.iter().any(|word| word == "-fwrapv" || word == "-fno-strict-overflow")
    }

    /// A flag under which C means something that the reader does not model.
    pub(super) fn foreign_flag(&self) -> Option<&str> {
        const FOREIGN: [&str; 9] = [
            "-ftrapv",
            "-fshort-enums",
            "-fpack-struct",
            "-fsingle-precision-constant",
            "-frounding-math",
            "-fsignaling-nans",
            "-mms-bitfields",
            "-fsso-struct",
            "-fexec-charset",
        ];
        let mut words = self.words.iter().filter_map(|word| word.to_str());
        words.find(|word| FOREIGN.iter().any(|flag| word.starts_with(flag)))
    }
}
