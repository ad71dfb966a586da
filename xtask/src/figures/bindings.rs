//! The speed of the attribute for Rust and of the Python package, which are outside the workspace's build.

use super::{Measured, Settings, version};
use crate::Result;
use crate::process::{command, output};

pub fn rust() -> Result<Measured> {
    let in_folder = |words: &str| -> Result<String> {
        // The scripts look for the build beside them.
        Ok(output(command(words).current_dir("bench/rust").env_remove("CARGO_TARGET_DIR"))?.stdout)
    };
    let tables =
        ["cargo run --release", "python3 instructions.py 3 4", "python3 build_times.py"].map(in_folder);
    let tables = tables.into_iter().collect::<Result<Vec<_>>>()?.join("\n");
    Ok(Measured { headline: None, tables: Some(tables), tools: vec![version("rustc")?] })
}

pub fn python(settings: &Settings) -> Result<Measured> {
    let folder = tempfile::tempdir()?;
    output(command("python3 -m venv").arg(folder.path()))?;
    let python = || std::process::Command::new(folder.path().join("bin/python"));
    output(python().args(["-m", "pip", "install", "./python", "islpy==2025.2.*", "loopy==2025.2"]))?;
    let printed =
        output(python().arg("python/bench/against_islpy.py").arg(settings.rounds.to_string()))?.stdout;
    let (libraries, tables) = printed.split_once("\n\n").ok_or("the script names no libraries")?;
    Ok(Measured {
        headline: None,
        tables: Some(tables.to_owned()),
        tools: vec![version("python3")?, libraries.to_owned()],
    })
}
