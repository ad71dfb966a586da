//! The steps of tuning one program.

use std::fmt::Display;
use std::io;
use std::process::Output;

use polyloom_optimizer::SOURCE;

use super::contest::{Contender, Contest, shortlist};
use super::probe::{Probe, Times};
use super::workshop::{Program, Workshop};
use crate::driver::program::{first_difference, results};
use crate::options::within;
use crate::source::c_file::{self, Site};
use crate::tuned::{MAX_SIZE, Subject};
use crate::{Emit, Options, Report, Tuned};

/// The most lists of sizes at which one region is tuned: those that take the most time.
const MAX_CONTESTS: usize = 8;
/// Calls that take less time together mostly measure cold caches and the clock.
const MIN_NANOSECONDS: i64 = 100_000;

pub struct Race<'a> {
    rounds: usize,
    workshop: Workshop<'a>,
    /// For each site.
    subjects: Vec<Subject>,
    probes: Vec<Option<Probe>>,
    pub contests: Vec<Contest>,
    pub untimed: Vec<String>,
    step: &'a mut dyn FnMut(&str),
}

/// The first line in which the results of two lists of runs differ, with a name for each list.
fn difference(names: [&str; 2], before: &[Output], after: &[Output]) -> Option<String> {
    let mut each = before.iter().zip(after).map(|(before, after)| results(before, after));
    let (line, before, after) = each.find_map(|(before, after)| first_difference(before, after))?;
    Some(format!("first in line {line}\n  {}: {before}\n  {}: {after}", names[0], names[1]))
}

fn untimed(site: &Site, workshop: &Workshop, cause: impl Display) -> String {
    format!("{} cannot be timed: {cause}", site.describe(workshop.file))
}

impl<'a> Race<'a> {
    pub fn new(workshop: Workshop<'a>, sites: &[Site], rounds: usize, step: &'a mut dyn FnMut(&str)) -> Self {
        let subjects: Vec<_> = sites.iter().map(|site| site.subject(workshop.file)).collect();
        let (mut probes, mut causes) = (Vec::new(), Vec::new());
        for (site, own) in sites.iter().zip(&subjects) {
            // Regions that share their winners share their times.
            let number = subjects.iter().take_while(|other| !other.is_like(own)).count();
            let probe = Probe::new(site, number);
            probes.push(probe.map_err(|error| causes.push(untimed(site, &workshop, error))).ok());
        }
        Self { rounds, workshop, subjects, probes, contests: Vec::new(), untimed: causes, step }
    }

    /// What the source prints, which must be something, and the same each time.
    pub fn source_results(&mut self) -> io::Result<Vec<Output>> {
        (self.step)("running the source");
        let original = self.workshop.build_exact("original", Vec::new())?;
        let first = self.workshop.outputs(&original)?;
        if first.iter().any(|output| results(output, output).0.is_empty()) {
            return Err(io::Error::other("the program prints nothing, so no results can be compared"));
        }
        (self.step)("running the source again");
        match difference(["one run", "another"], &first, &self.workshop.outputs(&original)?) {
            None => Ok(first),
            Some(difference) => Err(io::Error::other(format!(
                "no results can be compared, as two runs of the source differ, {difference}\n\
                 print results on standard output, and times on standard error"
            ))),
        }
    }

    /// Runs the untuned program, and returns it. The sizes at which it spends its time get contests.
    pub fn find_contests(&mut self, sites: &[Site], recipes: usize) -> io::Result<Program> {
        (self.step)("finding the sizes");
        let untuned = self.workshop.build_timed("untuned", sites, &self.probes)?;
        let mut seen: Vec<_> = self.workshop.times(&untuned)?.into_iter().collect();
        let is_in_range = |sizes: &[i64]| sizes.iter().all(|size| size.unsigned_abs() <= MAX_SIZE);
        seen.retain(|((_, sizes), calls)| calls.nanoseconds >= MIN_NANOSECONDS && is_in_range(sizes));
        seen.sort_by_key(|(_, calls)| -calls.nanoseconds);
        for (number, (site, probe)) in sites.iter().zip(&self.probes).enumerate() {
            let own = seen.iter().map(|(key, _)| key).filter(|key| key.0 == number);
            let keys: Vec<_> = own.take(MAX_CONTESTS).collect();
            let Some(Probe { size_names, .. }) = probe.as_ref().filter(|_| !keys.is_empty()) else {
                continue;
            };
            let mut options = site.options.optimizer.clone();
            let named = |key: &&(_, Vec<i64>)| size_names.iter().cloned().zip(key.1.clone()).collect();
            options.estimate_at = keys.iter().map(named).collect();
            let priced = within(&site.options.budget, || {
                Ok(polyloom_optimizer::optimize(&site.model.scop, &options)?)
            });
            self.untimed.extend(priced.as_ref().err().map(|error| untimed(site, &self.workshop, error)));
            for (key, estimates) in keys.into_iter().zip(priced.map(|it| it.estimates).unwrap_or_default()) {
                let Some(estimates) = estimates else { continue };
                let chosen = if site.compiled.is_some() { &estimates.chosen } else { SOURCE };
                let mut contenders = shortlist(chosen, &estimates, recipes);
                // Behind the code for usual data lies that for other data, and not the source.
                contenders.retain(|one| !site.is_usual || one.recipe != SOURCE || chosen == SOURCE);
                self.contests.push(Contest {
                    place: site.describe(self.workshop.file),
                    key: key.clone(),
                    size_names: size_names.clone(),
                    contenders,
                    leader: 0,
                });
            }
        }
        if self.contests.is_empty() {
            let least = MIN_NANOSECONDS / 1000;
            let which = if self.untimed.is_empty() { "no" } else { "no other" };
            self.untimed.push(format!("{which} region ran for {least} microseconds at one size"));
            return Err(io::Error::other(format!("nothing can be tuned: {}", self.untimed.join("; "))));
        }
        Ok(untuned)
    }

    /// The table in which each contest is won by the contender at its `position`.
    pub fn table(&self, position: impl Fn(&Contest) -> usize) -> Tuned {
        let mut tuned = Tuned::default();
        for contest in &self.contests {
            tuned.insert(&self.subjects[contest.key.0], contest.won_by(position(contest)));
        }
        tuned
    }

    /// Times the first contender of each contest in one program, the second in another, and so on, in turns.
    pub fn run_heats(&mut self, untuned: &Program) -> io::Result<()> {
        let mut challengers = Vec::new();
        for position in 1..self.contests.iter().map(|contest| contest.contenders.len()).max().unwrap_or(0) {
            (self.step)(&format!("building challenger {position}"));
            let sites = self.workshop.sites(self.table(|_| position));
            let program =
                self.workshop.build_timed(&format!("challenger {position}"), &sites, &self.probes)?;
            challengers.push((program, sites));
        }
        for round in 1..=self.rounds {
            (self.step)(&format!("timing, round {round}"));
            let times = self.workshop.times(untuned)?;
            for contest in &mut self.contests {
                times.get(&contest.key).into_iter().for_each(|calls| contest.contenders[0].record(*calls));
            }
            for (position, (program, sites)) in (1..).zip(&challengers) {
                (self.step)(&format!("timing, round {round}"));
                if round == 1 || self.contests.iter().any(|contest| contest.is_open_to(position)) {
                    let times = self.workshop.times(program)?;
                    for Contest { key, contenders, .. } in &mut self.contests {
                        let own = contenders.get_mut(position);
                        own.into_iter().for_each(|own| record(own, &sites[key.0], key, &times));
                    }
                }
            }
        }
        self.contests.iter_mut().for_each(Contest::decide);
        Ok(())
    }

    /// Gives each contest back to the cost model whose leader does not win again.
    pub fn confirm(&mut self, untuned: &Program) -> io::Result<()> {
        if self.contests.iter().all(|contest| contest.leader == 0) {
            return Ok(());
        }
        (self.step)("building the winners");
        let sites = self.workshop.sites(self.table(|contest| contest.leader));
        let tuned = self.workshop.build_timed("tuned", &sites, &self.probes)?;
        let afresh =
            |contest: &Contest| [0, contest.leader].map(|at| Contender::new(&contest.won_by(at).recipe));
        let mut pairs: Vec<_> = self.contests.iter().map(afresh).collect();
        for round in 1..=self.rounds {
            let mut time = |program| {
                (self.step)(&format!("confirming, round {round}"));
                self.workshop.times(program)
            };
            let (before, after) = (time(untuned)?, time(&tuned)?);
            for ([chosen, leader], Contest { key, .. }) in pairs.iter_mut().zip(&self.contests) {
                before.get(key).into_iter().for_each(|calls| chosen.record(*calls));
                record(leader, &sites[key.0], key, &after);
            }
        }
        for ([chosen, leader], contest) in pairs.iter().zip(&mut self.contests) {
            if !leader.beats(chosen) {
                contest.leader = 0;
            }
        }
        Ok(())
    }

    /// Fails unless the program with these winners prints what is `expected`.
    pub fn compare(&mut self, expected: &[Output], tuned: Tuned) -> io::Result<Report> {
        (self.step)("building for a comparison of results");
        let (file, options) = (self.workshop.file, Options { tuned, ..self.workshop.options.clone() });
        let transformed = c_file::transform_all(file, Emit::C, false, &options);
        let program = self.workshop.build_exact("compared", transformed.sites)?;
        (self.step)("comparing results");
        match difference(["original", "tuned   "], expected, &self.workshop.outputs(&program)?) {
            None => Ok(Report::new(file.name(), transformed.regions)),
            Some(difference) => Err(io::Error::other(format!("the results differ, {difference}"))),
        }
    }
}

/// Gives a challenger its time, unless the checker or a test at run time kept its code from running.
fn record(challenger: &mut Contender, site: &Site, key: &(usize, Vec<i64>), times: &Times) {
    let mut versions = site.compiled.iter().flat_map(|compiled| compiled.plan().versions());
    let has_code = versions.any(|version| version.label == challenger.recipe);
    let ran = times
        .get(key)
        .filter(|calls| challenger.recipe == SOURCE || has_code && calls.declined < calls.count);
    ran.into_iter().for_each(|calls| challenger.record(*calls));
}
