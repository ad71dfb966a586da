//! Builds and runs a whole program, and compares what two print.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};

/// Finishes a compiler's `command`, which names the sources, and runs it. Messages speak of the `label` program.
pub fn build(mut command: Command, arguments: &[OsString], program: &Path, label: &str) -> io::Result<()> {
    command.args(["-x", "none"]).args(arguments).args(["-lm", "-o"]).arg(program);
    succeed(&mut command, &format!("building the {label} program")).map(drop)
}

pub fn run(command: &mut Command, label: &str) -> io::Result<Output> {
    succeed(command, &format!("the {label} program"))
}

fn succeed(command: &mut Command, what: &str) -> io::Result<Output> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|error| io::Error::other(format!("{what} failed: {error}")))?;
    if output.status.success() {
        return Ok(output);
    }
    let message = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(format!("{what} failed ({})\n{}", output.status, message.trim_end())))
}

/// What two runs printed: on standard output, or on standard error if they print nothing else.
pub fn results<'a>(before: &'a Output, after: &'a Output) -> (&'a [u8], &'a [u8]) {
    if before.stdout.is_empty() && after.stdout.is_empty() {
        (&before.stderr, &after.stderr)
    } else {
        (&before.stdout, &after.stdout)
    }
}

/// The number of the first line that differs, and its two texts.
pub fn first_difference(before: &[u8], after: &[u8]) -> Option<(usize, String, String)> {
    let same = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let number = before[..same].iter().filter(|&&byte| byte == b'\n').count();
    let line = |text: &[u8]| {
        String::from_utf8_lossy(text.split(|&byte| byte == b'\n').nth(number).unwrap_or_default())
            .into_owned()
    };
    (before != after).then(|| (number + 1, line(before), line(after)))
}
