//! Where results go.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use crate::driver::is_stream;

/// Writes to a file, or else to standard output. The reader of a stream may have lost interest.
pub fn write(path: Option<&Path>, text: &[u8]) -> Result<(), String> {
    let pour = |stream: &mut dyn Write| stream.write_all(text).and_then(|()| stream.flush());
    let path = path.unwrap_or(Path::new("-"));
    // A descriptor that is opened anew has a position of its own, which its other writers would not see.
    let (name, written) = match path.to_str() {
        Some("-" | "/dev/stdout" | "/dev/fd/1" | "/proc/self/fd/1") => {
            ("the output".into(), pour(&mut io::stdout()))
        }
        Some("/dev/stderr" | "/dev/fd/2" | "/proc/self/fd/2") => {
            (path.to_string_lossy(), pour(&mut io::stderr()))
        }
        _ if is_stream(path) => {
            let opened = OpenOptions::new().append(true).open(path);
            (path.to_string_lossy(), opened.and_then(|mut stream| pour(&mut stream)))
        }
        _ => (path.to_string_lossy(), replace(path, text)),
    };
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write {name}: {error}"))
        }
        _ => Ok(()),
    }
}

/// Replaces a regular file all at once or not at all. Links are followed and permissions kept.
fn replace(path: &Path, text: &[u8]) -> io::Result<()> {
    let old = std::fs::metadata(path).ok();
    let path = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let mut temporary = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    temporary.write_all(text)?;
    old.map_or(Ok(()), |old| temporary.as_file().set_permissions(old.permissions()))?;
    temporary.persist(&path)?;
    Ok(())
}
