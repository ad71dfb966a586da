//! Runs the compiler on a text that uses the attribute.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The macro as Cargo has built it for this test.
fn library() -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let files = std::fs::read_dir(test.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    let is_macro = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with(&format!("{DLL_PREFIX}polyloom_macros-")) && name.ends_with(DLL_SUFFIX)
    };
    files.filter(is_macro).max_by_key(|path| path.metadata().unwrap().modified().unwrap()).unwrap()
}

/// Builds `text` as `folder/main`. Returns whether that succeeded, and the messages.
pub fn compile(folder: &Path, text: &str, flags: &str) -> (bool, String) {
    std::fs::write(folder.join("main.rs"), text).unwrap();
    let output = Command::new("rustc")
        .current_dir(folder)
        .args(["main.rs", "--extern", &format!("polyloom_macros={}", library().display())])
        .args((!flags.contains("--edition")).then_some("--edition=2024"))
        .args(flags.split_whitespace())
        // Sanitizers are unstable.
        .envs(flags.contains("-Z").then_some(("RUSTC_BOOTSTRAP", "1")))
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

/// Runs what was built, under the command in `POLYLOOM_RUNNER` if there is one, and returns its output.
pub fn run(folder: &Path) -> String {
    let (runner, program) = (std::env::var("POLYLOOM_RUNNER").unwrap_or_default(), folder.join("main"));
    let mut words = runner.split_whitespace().chain(program.to_str());
    let output = Command::new(words.next().unwrap()).args(words).output().unwrap();
    assert!(output.status.success(), "{}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
