//! Drives the user's C compiler: as a wrapper in a build, or to compare a program before and after.

mod arguments;
mod trial;
mod wrapper;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

pub use self::arguments::preprocessor_flags;
pub use self::trial::{Trial, try_program};
pub use self::wrapper::compile;

/// Writes the rewritten text of `original` into `folder`, under the same name. Returns its path, and
/// the flags with which it finds the headers beside the original and leaves no trace of the folder.
fn write_copy(folder: &Path, original: &Path, text: &[u8]) -> io::Result<(PathBuf, [OsString; 3])> {
    std::fs::create_dir_all(folder)?;
    let copy = folder.join(original.file_name().unwrap_or_default());
    std::fs::write(&copy, text)?;
    let home = original.parent().filter(|home| !home.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut prefix_map = OsString::from("-fdebug-prefix-map=");
    [folder.as_os_str(), "=".as_ref(), home.as_os_str()].iter().for_each(|part| prefix_map.push(part));
    Ok((copy, ["-iquote".into(), home.into(), prefix_map]))
}
