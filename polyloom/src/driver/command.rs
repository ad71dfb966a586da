//! What a wrapper must know of a compiler's command, beyond the roles of its arguments.

use std::ffi::OsString;
use std::path::Path;

use polyloom_scop::c::{Argument, Role};

/// New code moves the user's loops, and a short one that straddles a cache line takes a third longer.
pub(super) const ALIGN_LOOPS: &str = "-falign-loops=64";

/// Those of a compiler's arguments that can change what a source file means.
///
/// ```
/// let arguments = ["-O2", "-D", "N=9", "-c", "a.c", "-MD", "-o", "a.o"].map(Into::into);
/// assert_eq!(polyloom::driver::preprocessor_flags(&arguments), ["-O2", "-D", "N=9"]);
/// ```
pub fn preprocessor_flags(arguments: &[OsString]) -> Vec<OsString> {
    let is_kept =
        |argument: &Argument| matches!(argument.role, Role::Preprocessor | Role::Flag | Role::Unknown);
    Argument::all(arguments).into_iter().filter(is_kept).flat_map(|argument| argument.words).collect()
}

/// The programs that a launcher puts in front of a compiler's arguments, and those arguments.
///
/// ```
/// let words = ["cc", "-O2", "a.c"].map(Into::into);
/// assert_eq!(polyloom::driver::split_compiler(&words), (&words[..1], &words[1..]));
/// assert!(polyloom::driver::split_compiler(&words[2..]).0.is_empty());
/// ```
pub fn split_compiler(words: &[OsString]) -> (&[OsString], &[OsString]) {
    words.split_at(words.iter().take_while(|word| is_program(word.as_ref())).count())
}

fn is_program(word: &Path) -> bool {
    // A shared library is executable too, as is every file on some mounts.
    const INPUTS: &str = "c h i s S o obj lo a so dylib dll lib bc ll cc cp cpp cxx C m f f90 F90 ld lds";
    let name = word.file_name().unwrap_or_default().to_string_lossy();
    let is_input = name.split('.').skip(1).any(|part| INPUTS.split(' ').any(|known| known == part));
    !is_input && which::which(word).is_ok()
}

/// Whether a path is a device, a pipe or an open descriptor, and so cannot be read or written twice.
///
/// ```
/// assert!(polyloom::driver::is_stream("/dev/stdout".as_ref()));
/// assert!(!polyloom::driver::is_stream("not-written-yet.o".as_ref()));
/// ```
pub fn is_stream(path: &Path) -> bool {
    ["-", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
        .iter()
        .any(|it| path.starts_with(it))
        || path.metadata().is_ok_and(|found| !found.is_file())
}
