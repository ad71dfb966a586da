//! The command line of gcc and clang, as far as a wrapper must understand it.

use std::ffi::OsString;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A file in C.
    Source,
    /// Any other input, and what only the linker reads.
    Link,
    /// Says what to produce, or in which form.
    Output,
    /// Asks for a dependency file on the side.
    Dependencies,
    /// Means that no code is produced, or that the command cannot be run twice or be seen in full.
    Bypass,
    /// May change what the source means.
    Flag,
}

/// The options whose value is the next word.
fn takes_value(word: &str) -> bool {
    matches!(
        word,
        "-o" | "-x"
            | "-I"
            | "-D"
            | "-U"
            | "-A"
            | "-B"
            | "-F"
            | "-L"
            | "-l"
            | "-T"
            | "-u"
            | "-z"
            | "-e"
            | "-MF"
            | "-MT"
            | "-MQ"
            | "-MJ"
            | "-include"
            | "-imacros"
            | "-isystem"
            | "-iquote"
            | "-idirafter"
            | "-iprefix"
            | "-iwithprefix"
            | "-iwithprefixbefore"
            | "-isysroot"
            | "-imultilib"
            | "--sysroot"
            | "--param"
            | "-Xlinker"
            | "-Xassembler"
            | "-Xpreprocessor"
            | "-Xclang"
            | "-mllvm"
            | "-target"
            | "-arch"
            | "-framework"
            | "-aux-info"
            | "-dumpbase"
            | "-dumpdir"
            | "-specs"
            | "-include-pch"
            | "--output"
    )
}

fn role_of_option(word: &str, value: &str) -> Role {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| word.starts_with(prefix));
    match word {
        "-" | "-E" | "-M" | "-MM" | "-fsyntax-only" | "-###" | "--help" | "--version" => Role::Bypass,
        "-c" | "-S" | "-P" | "-C" | "-CC" | "-v" | "-H" | "-dM" | "-dN" => Role::Output,
        "-Xlinker" | "-framework" | "-shared" | "-u" | "-z" | "-e" => Role::Link,
        _ if starts(&["-o", "--output"]) && (value == "-" || value.starts_with("/dev/")) => Role::Bypass,
        _ if starts(&["-o", "--output", "-x", "-save-temps"]) => Role::Output,
        _ if starts(&["-M", "-Wp,-M"]) => Role::Dependencies,
        _ if starts(&["-l", "-L", "-T", "-Wl,"]) => Role::Link,
        _ => Role::Flag,
    }
}

/// One role for each word.
pub fn roles(words: &[OsString]) -> Vec<Role> {
    let texts: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let mut roles = Vec::new();
    let mut language = "none";
    while let Some(word) = texts.get(roles.len()) {
        let next = texts.get(roles.len() + 1).filter(|_| takes_value(word));
        let value = next.map_or(word.get(2..).unwrap_or_default(), |next| next);
        if word.starts_with("-x") {
            language = value;
        }
        let role = match word.as_bytes() {
            [b'@', ..] => Role::Bypass,
            [b'-', ..] => role_of_option(word, value),
            _ if language == "c"
                || language == "none" && Path::new(&**word).extension() == Some("c".as_ref()) =>
            {
                Role::Source
            }
            _ => Role::Link,
        };
        roles.extend(std::iter::repeat_n(role, 1 + usize::from(next.is_some())));
    }
    roles
}

/// Those of a compiler's arguments that can change what a source file means.
///
/// ```
/// let arguments = ["-O2", "-D", "N=9", "-c", "a.c", "-MD", "-o", "a.o"].map(Into::into);
/// assert_eq!(polyloom::driver::preprocessor_flags(&arguments), ["-O2", "-D", "N=9"]);
/// ```
pub fn preprocessor_flags(arguments: &[OsString]) -> Vec<OsString> {
    let words = arguments.iter().zip(roles(arguments));
    words.filter(|(_, role)| *role == Role::Flag).map(|(word, _)| word.clone()).collect()
}
