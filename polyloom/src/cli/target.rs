//! `polyloom target`.

use std::error::Error;
use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

use crate::scop::Target;

/// Far more than any target file needs.
const MAX_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// native, x86-64-v2, x86-64-v3, x86-64-v4, neon, or a TOML file
    #[arg(default_value = "native", value_parser = choice)]
    name: String,
}

/// Accepts the name of a target, and what may be the name of a file.
pub fn choice(text: &str) -> Result<String, &'static str> {
    if Target::named(text).is_some() || text.ends_with(".toml") || Path::new(text).exists() {
        return Ok(text.to_owned());
    }
    Err("expected native, x86-64-v2, x86-64-v3, x86-64-v4, neon, or a TOML file")
}

pub fn load(name: &str) -> Result<Target, Box<dyn Error>> {
    if let Some(target) = Target::named(name) {
        return Ok(target);
    }
    let text = std::fs::File::open(name)
        .and_then(|file| std::io::read_to_string(file.take(MAX_BYTES + 1)))
        .map_err(|error| format!("cannot read {name}: {error}"))?;
    if text.len() as u64 > MAX_BYTES {
        return Err(format!("{name}: a target file may have at most {MAX_BYTES} bytes").into());
    }
    Ok(text.parse().map_err(|error| format!("{name}:{error}"))?)
}

pub fn run(args: &Args) -> super::Outcome {
    super::output::write(None, load(&args.name)?.to_string().as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
