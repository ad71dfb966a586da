//! Times the best few recipes of each region in a program, at the sizes that the program gives it.
//!
//! A first run of the untuned program shows those sizes. Each further build gives every region its next
//! challenger, through the table of winners that later builds read, so the code that is timed is the code that
//! they get. The best of many noisy times flatters, so the winners must win again, together. At last their
//! results are compared with the source's.

mod contest;
mod probe;
mod race;
mod workshop;

use std::ffi::OsString;
use std::io;

use polyloom_scop::c::{self, Compiler, SourceFile};

pub use self::contest::Contest;
use self::race::Race;
use self::workshop::Workshop;
use super::command::preprocessor_flags;
use crate::{Options, Report, Tuned};

/// How to tune a program.
///
/// ```no_run
/// use polyloom::{Options, Target, driver::Tuner, scop::c::Compiler};
///
/// let mut tuner = Tuner::new(Compiler::new(["cc", "-O2"]), Vec::new(), Options::new(Target::native()));
/// tuner.runs = vec![vec!["500".into()], vec!["2000".into()]];
/// let tuning = tuner.tune(&tuner.read("solver.c")?, |done, all, doing| eprintln!("{done}/{all} {doing}"))?;
/// tuning.contests.iter().for_each(|contest| print!("{contest}"));
/// std::fs::write("tuned.toml", tuning.winners.to_string())?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuner {
    compiler: Compiler,
    arguments: Vec<OsString>,
    options: Options,
    /// The arguments for each run of the program. By default it runs once, without any.
    pub runs: Vec<Vec<OsString>>,
    /// How many recipes are timed at each list of sizes, besides the source.
    pub recipes: usize,
    /// How often each is timed.
    pub rounds: usize,
}

/// What a [`Tuner`] found. See there for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// There is at least one.
    pub contests: Vec<Contest>,
    /// A sentence for each region that could not be timed, with the reason.
    pub untimed: Vec<String>,
    /// The winner of each contest. With them, the program printed what its source does.
    pub winners: Tuned,
    /// What becomes of the file with those winners.
    pub report: Report,
}

impl Tuner {
    /// The default of [`recipes`](Self::recipes).
    pub const DEFAULT_RECIPES: usize = 4;
    /// The default of [`rounds`](Self::rounds).
    pub const DEFAULT_ROUNDS: usize = 5;

    /// `arguments` follow the source on the compiler's command line. [`Options::tuned`] plays no part.
    pub fn new(compiler: Compiler, arguments: Vec<OsString>, options: Options) -> Self {
        let options = Options { tuned: Tuned::default(), ..options };
        let (recipes, rounds) = (Self::DEFAULT_RECIPES, Self::DEFAULT_ROUNDS);
        Self { compiler, arguments, options, runs: vec![Vec::new()], recipes, rounds }
    }

    /// Reads a file as [the wrapper](super::compile) does.
    ///
    /// # Errors
    /// If it cannot be read, or the wrapper would leave a build with these flags alone.
    pub fn read(&self, path: impl AsRef<std::path::Path>) -> io::Result<SourceFile> {
        let mut reading = c::Options::default();
        reading.compiler =
            self.compiler.clone().with_flags(preprocessor_flags(&self.arguments)).with_flags(["-w"]);
        (reading.auto, reading.rewrites_unit) = (true, true);
        if let Some(cause) = reading.compiler.reason_to_stay() {
            return Err(io::Error::other(format!("nothing can be tuned: {cause}")));
        }
        let file = SourceFile::read(path, &reading).map_err(io::Error::other)?;
        Ok(if self.options.optimizer.parallel { file.with_threads() } else { file })
    }

    /// Tunes a file from [`read`](Self::read). `progress` gets the steps that are done, the most that there
    /// can be, and what comes next.
    ///
    /// # Errors
    /// If a program cannot be built or fails, no region runs long enough to be timed, or the results
    /// cannot be compared or differ.
    pub fn tune(
        &self,
        file: &SourceFile,
        mut progress: impl FnMut(usize, usize, &str),
    ) -> io::Result<Tuning> {
        if self.options.optimizer.has_overrides() {
            return Err(io::Error::other(
                "nothing can be tuned: an option makes one recipe run at all sizes",
            ));
        }
        let (compiler, options, runs) = (&self.compiler, &self.options, &self.runs);
        let arguments = self.arguments.iter().cloned().chain(self.thread_library().map(Into::into)).collect();
        let workshop = Workshop { compiler, arguments, file, options, runs, folder: tempfile::tempdir()? };
        let (mut done, all) = (0, 7 + self.recipes + (self.recipes + 3) * self.rounds);
        let mut step = |doing: &str| {
            progress(done, all, doing);
            done += 1;
        };
        step("optimizing");
        let sites = workshop.sites(Tuned::default());
        if sites.is_empty() {
            return Err(io::Error::other(format!("{} has no region that can be modelled", file.name())));
        }
        let mut race = Race::new(workshop, &sites, self.rounds, &mut step);
        let expected = race.source_results()?;
        let untuned = race.find_contests(&sites, self.recipes)?;
        race.run_heats(&untuned)?;
        race.confirm(&untuned)?;
        let winners = race.table(|contest| contest.leader);
        let report = race.compare(&expected, winners.clone())?;
        Ok(Tuning { contests: race.contests, untimed: race.untimed, winners, report })
    }

    fn thread_library(&self) -> Option<&str> {
        let command = self.compiler.command();
        let mut words = command.get_args().chain(self.arguments.iter().map(OsString::as_os_str));
        let has_openmp = words.any(|word| word.as_encoded_bytes().starts_with(b"-fopenmp"));
        (self.options.optimizer.parallel && !has_openmp).then_some("-lgomp")
    }
}
