//! Runs the user's compiler: as the preprocessor, and to learn what its flags are.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use super::flags::{Effect, Flags};
use super::{Argument, Error, Role};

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
    flags: OnceLock<Flags>,
}

impl Compiler {
    /// The program and its first arguments. No words at all mean `cc`.
    pub fn new(words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let words: Vec<_> = words.into_iter().map(Into::into).collect();
        Self { words: if words.is_empty() { vec!["cc".into()] } else { words }, flags: OnceLock::new() }
    }

    /// The words of an environment variable such as `CC`, or else `cc`.
    pub fn from_variable(name: &str) -> Self {
        Self::new(std::env::var(name).unwrap_or_default().split_whitespace())
    }

    /// The same with more flags.
    #[must_use]
    pub fn with_flags(mut self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.words.extend(flags.into_iter().map(Into::into));
        Self::new(self.words)
    }

    /// With one of these in its environment, each run of gcc adds to a dependency file.
    pub const DEPENDENCY_VARIABLES: [&str; 2] = ["DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"];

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
        Ok(String::from_utf8_lossy(&self.expand(&["-dD", "-x", "c"], path, source)?).into_owned())
    }

    /// What `-E` and `options` make of the file at `path`, or else of `source`.
    pub(super) fn expand(
        &self,
        options: &[&str],
        path: Option<&Path>,
        source: &[u8],
    ) -> Result<Vec<u8>, Error> {
        let mut command = self.command();
        for variable in Self::DEPENDENCY_VARIABLES {
            command.env_remove(variable);
        }
        command.arg("-E").args(options).stdout(Stdio::piped()).stderr(Stdio::piped());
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
        Ok(output.stdout)
    }

    /// The words before the first option, as in `ccache gcc`, and the arguments from there on.
    fn parts(&self) -> (&[OsString], Vec<Argument>) {
        let is_program = |word: &&OsString| !matches!(word.as_encoded_bytes(), [b'-' | b'@', ..]);
        let (programs, rest) = self.words.split_at(1 + self.words[1..].iter().take_while(is_program).count());
        (programs, Argument::all(rest))
    }

    /// The same with no macros and no headers of the user's.
    pub(super) fn bare(&self) -> Self {
        let (programs, arguments) = self.parts();
        let flags = arguments.into_iter().filter(|argument| argument.role == Role::Flag);
        Self::new(programs).with_flags(flags.flat_map(|argument| argument.words))
    }

    /// Why a wrapper should leave what this compiles as it is: it is not compiled for speed, or may
    /// lack the C library.
    ///
    /// ```
    /// use polyloom_scop::c::Compiler;
    ///
    /// assert_eq!(Compiler::new(["cc", "-O2"]).reason_to_stay(), None);
    /// assert_eq!(Compiler::new(["cc", "-Os"]).reason_to_stay().unwrap(), "`-Os` does not ask for speed");
    /// ```
    pub fn reason_to_stay(&self) -> Option<String> {
        self.flags().reason_to_stay()
    }

    pub(super) fn flags(&self) -> &Flags {
        self.flags.get_or_init(|| {
            let mut flags = Flags::default();
            for Argument { role, words, .. } in self.parts().1 {
                let text = words.join(" ".as_ref()).to_string_lossy().into_owned();
                match (role, Effect::of(&text)) {
                    (Role::Unknown, _) => flags.foreign = Some(format!("the option `{text}` is not known")),
                    (Role::Flag, Some(effect)) => flags.add(&text, effect),
                    _ => {}
                }
            }
            if flags.foreign.is_none() {
                self.add_implied(&mut flags);
            }
            flags
        })
    }

    /// Adds what the driver passes to the compiler proper. That shows what one flag implies, and what
    /// a script, a specs file or a configuration file adds.
    fn add_implied(&self, flags: &mut Flags) {
        let mut command = self.bare().command();
        let Ok(output) = command.args(["-###", "-S", "-x", "c", "-o", "-", "-"]).output() else { return };
        let text = String::from_utf8_lossy(&output.stderr);
        let line = text.lines().find(|line| line.starts_with(' ') && line.contains("cc1"));
        for word in line.unwrap_or_default().split_whitespace().map(|word| word.trim_matches('"')) {
            match Effect::of(word) {
                // gcc always names a processor here.
                None | Some(Effect::Processor(_)) => {}
                Some(effect) => flags.add(word, effect),
            }
        }
    }
}
