//! Builds the program with given winners, as the wrapper would, and runs it.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use polyloom_scop::c::{Compiler, SourceFile};

use super::probe::{self, Probe, Times};
use crate::driver::command::ALIGN_LOOPS;
use crate::driver::program;
use crate::pipeline::Caller;
use crate::source::c_file::{self, Site};
use crate::{Emit, Options, Tuned};

/// Two builds that may fuse or reorder need not do so in the same places. For clang, the first two flags also
/// reset the last.
const NO_LIBERTIES: [&str; 3] = ["-fno-fast-math", "-fno-unsafe-math-optimizations", "-ffp-contract=off"];

pub struct Workshop<'a> {
    pub compiler: &'a Compiler,
    /// What follows the source on the compiler's command line.
    pub arguments: Vec<OsString>,
    pub file: &'a SourceFile,
    pub options: &'a Options,
    /// The arguments of each run of the program.
    pub runs: &'a [Vec<OsString>],
    pub folder: tempfile::TempDir,
}

/// A program that was built.
pub struct Program {
    pub label: String,
    path: PathBuf,
}

impl<'a> Workshop<'a> {
    /// What becomes of each model in the file.
    pub fn sites(&self, tuned: Tuned) -> Vec<Site<'a>> {
        let options = Options { tuned, ..self.options.clone() };
        c_file::transform_all(self.file, Emit::C, false, &options).sites
    }

    fn build(&self, label: &str, unit: &[u8], runtime: &str, flags: &[&str]) -> io::Result<Program> {
        let path = self.folder.path().join(label.replace(' ', "-"));
        let [source, probes] = ["i", "c"].map(|ending| path.with_extension(ending));
        std::fs::write(&source, unit)?;
        std::fs::write(&probes, runtime)?;
        let mut command = self.compiler.command();
        command.args([ALIGN_LOOPS, "-w", "-x", "cpp-output"]).arg(source).args(["-x", "c"]).arg(probes);
        let arguments = self.arguments.iter().cloned().chain(flags.iter().map(OsString::from));
        program::build(command, &arguments.collect::<Vec<_>>(), &path, label)?;
        Ok(Program { label: label.to_owned(), path })
    }

    /// The program with the generated code of `sites`, and for each its probe, if it has one.
    pub fn build_timed(&self, label: &str, sites: &[Site], probes: &[Option<Probe>]) -> io::Result<Program> {
        let texts: Vec<_> = sites.iter().map(Site::definition).collect();
        let mut replacements = Vec::new();
        for ((site, text), probe) in sites.iter().zip(&texts).zip(probes) {
            let around = probe.as_ref().map(|probe| probe.around(site));
            let code = text.as_ref().map(|text| site.replacement(text));
            replacements.extend([around.map(|it| it[0]), code, around.map(|it| it[1])].into_iter().flatten());
        }
        self.build(label, &self.file.rewrite(&replacements), probe::RUNTIME, &[])
    }

    /// The program with the versions of `sites`, in which every bit of every result is determined.
    pub fn build_exact(&self, label: &str, mut sites: Vec<Site>) -> io::Result<Program> {
        for Site { name, compiled, .. } in &mut sites {
            if let Some(compiled) = compiled {
                let plan = compiled.plan().without_liberties();
                *compiled = plan.lower_for(name, Caller::HasTheLoops).map_err(io::Error::other)?;
            }
        }
        self.build(label, &c_file::splice(self.file, &sites, true), "", &NO_LIBERTIES)
    }

    /// What each run prints.
    pub fn outputs(&self, program: &Program) -> io::Result<Vec<Output>> {
        let run = |arguments| program::run(Command::new(&program.path).args(arguments), &program.label);
        self.runs.iter().map(run).collect()
    }

    /// The sums over all runs.
    pub fn times(&self, program: &Program) -> io::Result<Times> {
        let log = self.folder.path().join("times");
        std::fs::write(&log, "")?;
        for arguments in self.runs {
            let mut command = Command::new(&program.path);
            command.args(arguments).env(probe::TIMES_VARIABLE, &log).stdout(Stdio::null());
            program::run(&mut command, &program.label)?;
        }
        probe::read_times(&std::fs::read_to_string(log)?)
    }
}
