//! The command line of gcc and clang, cut into arguments.
//!
//! Only known options are given a role. Of any other, not even the number of words is known.

use std::ffi::OsString;
use std::path::Path;

use super::flags::Effect;

/// What an [`Argument`] is for. See there for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// A file that is C by its name or by `-x c`.
    Source,
    /// Any other file.
    Input,
    /// `-o` and its file.
    OutputFile,
    /// `-x` and its language.
    Language,
    /// Stops before linking.
    Stage,
    /// Only the linker reads it.
    Linker,
    /// Asks for something beside the code, such as a dependency file.
    SideOutput,
    /// Changes which text the preprocessor gives.
    Preprocessor,
    /// Changes how that text is compiled, in a known way.
    Flag,
    /// No code is produced.
    Query,
    /// Anything else.
    Unknown,
}

/// A file, or an option with its value.
///
/// ```
/// use polyloom_scop::c::{Argument, Role};
///
/// let arguments = Argument::all(&["-I", "include", "-O2", "a.c", "-fnew"].map(Into::into));
/// let roles: Vec<Role> = arguments.iter().map(|argument| argument.role).collect();
/// assert_eq!(roles, [Role::Preprocessor, Role::Flag, Role::Source, Role::Unknown]);
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Argument {
    /// What it is for.
    pub role: Role,
    /// The words that say it. Each part of a `-Wp,` list is an `-Xpreprocessor` of its own.
    pub words: Vec<OsString>,
    /// The file, or the value of the option; empty if it has none.
    pub value: OsString,
}

/// Options that are one whole word.
const PLAIN: [(Role, &str); 5] = [
    (Role::Stage, "-c -S"),
    (Role::Query, "-E -M -MM -fsyntax-only -### --help --version -dumpversion -dumpmachine -dumpspecs"),
    (Role::SideOutput, "-MD -MMD -MP -v -H -time -ftime-report"),
    (Role::Preprocessor, "-nostdinc -nostdlibinc -undef -fpch-preprocess -fpch-deps"),
    (
        Role::Linker,
        "-shared -static -static-pie -static-libgcc -static-libstdc++ -shared-libgcc -pie -no-pie -rdynamic \
         -s -r -nostartfiles -dynamiclib -bundle -headerpad_max_install_names",
    ),
];

/// Options whose value is the next word, or else the rest of the word.
const WITH_VALUE: [(Role, &str); 6] = [
    (Role::OutputFile, "--output -o"),
    (Role::Language, "--language -x"),
    (Role::SideOutput, "-MF -MT -MQ -MJ --serialize-diagnostics -aux-info"),
    (
        Role::Preprocessor,
        "--include-directory --include --imacros --define-macro --undefine-macro -imacros -isystem -iquote \
         -idirafter -iprefix -iwithprefixbefore -iwithprefix -imultilib -I -D -U -F",
    ),
    (Role::Linker, "-Xlinker -rpath -framework -install_name --library-directory -Wl, -L -l -T -z -u"),
    (Role::Flag, "--param --sysroot -isysroot -target -arch -B -Xassembler"),
];

impl Argument {
    /// The arguments in `words`, which do not include the compiler.
    pub fn all(words: &[OsString]) -> Vec<Self> {
        let (mut arguments, mut rest) = (Vec::new(), words);
        let (mut language, mut forwarded) = (OsString::from("none"), Forwarded::default());
        while let Some(word) = rest.first() {
            let mut argument = Self::first_of(rest);
            rest = &rest[argument.words.len()..];
            match (argument.role, word.to_str()) {
                (_, Some("-Xpreprocessor")) => argument = forwarded.part(&argument.value.to_string_lossy()),
                (_, Some(word)) if let Some(list) = word.strip_prefix("-Wp,") => {
                    arguments.extend(list.split(',').map(|part| forwarded.part(part)));
                    continue;
                }
                (Role::Language, _) => language.clone_from(&argument.value),
                (Role::Input, _) if is_c(word.as_ref(), &language) => argument.role = Role::Source,
                _ => {}
            }
            arguments.push(argument);
        }
        arguments
    }

    fn first_of(words: &[OsString]) -> Self {
        let word = words[0].to_string_lossy();
        let new = |role, count: usize, value: &str| match words.get(..count) {
            Some([_, next]) => Self { role, words: words[..2].to_vec(), value: next.clone() },
            Some(words) => Self { role, words: words.to_vec(), value: value.into() },
            None => Self { role: Role::Unknown, words: words.to_vec(), value: OsString::new() },
        };
        if word == "-" || !word.starts_with(['-', '@']) {
            return Self { value: words[0].clone(), ..new(Role::Input, 1, "") };
        }
        if let Some((role, _)) = PLAIN.iter().find(|(_, names)| names.split_whitespace().any(|n| n == word)) {
            return new(*role, 1, "");
        }
        let is_neutral = |flag: &OsString| flag.to_str().and_then(Effect::of) == Some(Effect::Neutral);
        match &*word {
            "-include" | "-Xpreprocessor" => return new(Role::Preprocessor, 2, ""),
            "-Xclang" if words.get(1).is_some_and(is_neutral) => return new(Role::Flag, 2, ""),
            _ if word.starts_with("-print-") => return new(Role::Query, 1, ""),
            _ if Effect::of(&word).is_some() => return new(Role::Flag, 1, ""),
            _ => {}
        }
        for (role, names) in WITH_VALUE {
            for (name, rest) in names.split_whitespace().filter_map(|n| Some((n, word.strip_prefix(n)?))) {
                match rest.strip_prefix('=') {
                    _ if rest.is_empty() => return new(role, 2, ""),
                    Some(value) if name.starts_with("--") => return new(role, 1, value),
                    // Other options begin with these two.
                    _ if name.starts_with("--") || name == "-u" => {}
                    _ => return new(role, 1, rest),
                }
            }
        }
        new(Role::Unknown, 1, "")
    }
}

fn is_c(file: &Path, language: &OsString) -> bool {
    language == "c" || language == "none" && file.extension().is_some_and(|extension| extension == "c")
}

/// The words that go to the preprocessor directly.
#[derive(Default)]
struct Forwarded {
    /// The role of an option that waits for its value.
    waiting: Option<Role>,
}

impl Forwarded {
    fn part(&mut self, word: &str) -> Argument {
        let role = self.waiting.take().unwrap_or_else(|| {
            let option = Argument::first_of(&[word.into(), OsString::new()]);
            // Here, unlike in the driver, these two name their file.
            let waits = option.words.len() == 2 || matches!(word, "-MD" | "-MMD");
            let is_known = matches!(option.role, Role::Preprocessor | Role::SideOutput);
            let role = if is_known { option.role } else { Role::Unknown };
            self.waiting = waits.then_some(role);
            role
        });
        Argument { role, words: vec!["-Xpreprocessor".into(), word.into()], value: word.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::{Argument, Role};

    fn words_of(line: &str, role: Role) -> String {
        let words: Vec<_> = line.split_whitespace().map(Into::into).collect();
        let arguments = Argument::all(&words).into_iter().filter(|argument| argument.role == role);
        let words: Vec<_> = arguments.flat_map(|argument| argument.words).collect();
        words.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn values_stay_with_their_options() {
        let line = "--include-directory a.c -rpath b.c --define-macro=K=5 -o c.c d.c -x c e -xnone f -MF g.c";
        assert_eq!(words_of(line, Role::Source), "d.c e");
        assert_eq!(words_of(line, Role::Preprocessor), "--include-directory a.c --define-macro=K=5");
    }

    #[test]
    fn forwarded_lists_are_taken_apart() {
        let line = "-Wp,-MD,x.d,-DK=5 -Xpreprocessor -MF -Xpreprocessor y.d -Wp,-fwrapv";
        assert_eq!(words_of(line, Role::Preprocessor), "-Xpreprocessor -DK=5");
        assert_eq!(words_of(line, Role::SideOutput).replace("-Xpreprocessor ", ""), "-MD x.d -MF y.d");
        assert_eq!(words_of(line, Role::Unknown), "-Xpreprocessor -fwrapv");
    }

    #[test]
    fn what_is_not_listed_is_unknown() {
        for line in ["@file", "-fnew", "-mnew", "-Xclang", "--optimize", "-include-pch", "-unwindlib=x", "-o"]
        {
            assert_eq!(words_of(line, Role::Unknown), line);
        }
    }
}
