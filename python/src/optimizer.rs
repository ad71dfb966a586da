//! The loop optimizer, and the `polyloom` command.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use clap::ValueEnum;
use polyloom::scop::c::{self, Compiler};
use polyloom::{Emit, Options, Source, Target};
use pyo3::prelude::*;

use crate::failure::{Failure, Result, refuse};
use crate::work;

/// The keywords of `polyloom.optimize`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    name: String,
    emit: String,
    target: String,
    cflags: Vec<String>,
    auto: bool,
    parallel: bool,
    reassociate: bool,
    contract: bool,
    tile_sizes: Vec<u32>,
}

impl Request {
    fn options(&self) -> Result<Options> {
        let Some(target) = Target::named(&self.target) else {
            return refuse(format!(
                "{:?} is none of native, x86-64-v2, x86-64-v3, x86-64-v4 and neon",
                self.target
            ));
        };
        if !self.tile_sizes.iter().all(|size| (1..=1 << 24).contains(size)) {
            return refuse("a tile size must be from 1 to 2^24");
        }
        let mut options = Options::new(target);
        options.contract = self.contract;
        options.optimizer.parallel = self.parallel;
        options.optimizer.reassociate = self.reassociate;
        options.optimizer.tile_sizes.clone_from(&self.tile_sizes);
        Ok(options)
    }
}

/// The code, the report as text, and the report as JSON.
#[pyfunction]
pub fn optimize(py: Python, text: String, request: Request) -> PyResult<(String, String, String)> {
    work::run_in_stages(py, Options::DEFAULT_STEPS, move |budget| {
        let emit = Emit::from_str(&request.emit, false)
            .or_else(|_| refuse(format!("cannot emit {:?}", request.emit)))?;
        let mut options = request.options()?;
        options.budget = budget;
        let mut reading = c::Options::default();
        reading.compiler = Compiler::from_variable("CC").with_flags(&request.cflags);
        reading.auto = request.auto;
        let refused = |error: polyloom::Error| Failure::Refused(error.to_string());
        let source = Source::from_bytes(&request.name, text.into_bytes(), &reading).map_err(refused)?;
        let output = source.optimize(emit, &options).map_err(refused)?;
        let code = String::from_utf8_lossy(&output.text).into_owned();
        Ok((code, output.report.to_text(source.bytes()), output.report.to_json()))
    })
}

/// Runs a command line, and gives its status. `interpreter` with `script` starts the command again.
#[pyfunction]
pub fn run_command(py: Python, words: Vec<OsString>, interpreter: OsString, script: OsString) -> u8 {
    let relaunch = || {
        let mut command = Command::new(&interpreter);
        command.arg(&script);
        Ok(command)
    };
    let status = py.detach(|| polyloom::cli::run(words, &relaunch));
    // An `ExitCode` can be compared, but not read.
    (0..=u8::MAX).find(|&number| ExitCode::from(number) == status).unwrap_or(1)
}
