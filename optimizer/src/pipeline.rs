//! From a region to its checked versions.
//!
//! Each recipe is applied, priced and, if it is chosen, proved. Each of those has a share of the budget.
//! A recipe that runs out of it, or that the checker refuses, drops out, and the others go on.

use polyloom_presburger::{Budget, Dim, Set, Space, UnionMap};
use polyloom_scop::nest::{self, Nest};
use polyloom_scop::{AccessKind, Scop, Version};

use crate::apply::{Applier, Candidate};
use crate::checker::prove;
use crate::dataflow::{Dependences, Order};
use crate::recipe::Recipe;
use crate::versions::timed::{self, Overruled};
use crate::versions::{self, Estimates, Selection};
use crate::{Options, Remark, Result};

/// Dependences are computed for each pair of statements, so a region with more keeps its order.
const MAX_STATEMENTS: usize = 256;

/// What [`optimize`] made of a region.
///
/// See the [crate](crate) for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// The first is the main one. Where no condition holds, the original code should run.
    pub versions: Vec<Version>,
    /// What was done, and why not more.
    pub remarks: Vec<Remark>,
    /// Whether the cost model expects a gain over what a compiler does with the source.
    pub profitable: bool,
    /// For each of [`Options::estimate_at`], unless a test at run time fails there. Empty if a statement has no body.
    pub estimates: Vec<Option<Estimates>>,
}

/// Finds faster orders for a region. Each version has passed [`verify`](crate::verify).
///
/// # Errors
/// If an option is out of its range, or the budget runs out.
pub fn optimize(scop: &Scop, options: &Options) -> Result<Optimized> {
    options.check()?;
    let start = Budget::steps_taken();
    let mut search = Search { scop, options, start, remarks: Vec::new(), estimates: Vec::new() };
    let candidates = search.candidates()?;
    let has_bodies = scop.program.statements.iter().all(|statement| statement.body.is_some());
    let (versions, profitable) =
        if has_bodies { search.cheapest(&candidates)? } else { search.first(&candidates)? };
    let mut result = Optimized { versions, remarks: search.remarks, profitable, estimates: search.estimates };
    if result.versions.is_empty() {
        result.versions.push(Version::new("as written", Set::universe(&Space::unit()), scop.program.clone()));
    }
    Ok(result)
}

/// The value-based dependences of a region.
///
/// # Errors
/// If the budget runs out.
pub fn dependences(scop: &Scop) -> Result<Dependences> {
    let accesses = |kind: AccessKind| -> UnionMap {
        let all = scop.program.statements.iter().flat_map(|statement| &statement.accesses);
        all.filter(|access| access.kind == kind).map(|access| access.relation.clone()).collect()
    };
    let [reads, must_writes, may_writes] =
        [AccessKind::Read, AccessKind::Write, AccessKind::MayWrite].map(accesses);
    Ok(Dependences::of(&reads, &must_writes, &may_writes, &Order::Tree(scop.program.schedule.clone()))?)
}

struct Search<'a> {
    scop: &'a Scop,
    options: &'a Options,
    /// The steps that the thread had taken before.
    start: u64,
    remarks: Vec<Remark>,
    estimates: Vec<Option<Estimates>>,
}

impl Search<'_> {
    /// Does `work` with a part of the steps that are left. If it fails, a remark begins with `failure`.
    fn attempt<T>(
        &mut self,
        part: u64,
        failure: &str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        let left = self.options.steps.saturating_sub(Budget::steps_taken() - self.start);
        match Budget::new().with_steps(left / part).run(work) {
            Ok(result) => Ok(Some(result)),
            Err(error) => {
                // It may have been the caller's budget that ran out.
                polyloom_presburger::tick(0)?;
                let remark = Remark::missed(0, format!("{failure}: {error}"));
                let help = "mark smaller regions, or raise the budget";
                self.remarks.push(if error.is_budget_exhausted() { remark.with_help(help) } else { remark });
                Ok(None)
            }
        }
    }

    /// What each recipe makes of the region, unless an earlier one has made the same.
    fn candidates(&mut self) -> Result<Vec<Candidate>> {
        let (statements, options) = (&self.scop.program.statements, self.options);
        let mut first = Recipe::blocked(options);
        if statements.len() > MAX_STATEMENTS {
            let remark = Remark::missed(0, format!("it has more than {MAX_STATEMENTS} statements"));
            self.remarks.push(remark.with_help("split the region"));
        }
        first.reorders = statements.len() <= MAX_STATEMENTS
            && statements.iter().any(|statement| statement.domain.dim(Dim::Set) > 0);
        let mut applier = Applier::new(self.scop, options)?;
        let mut apply = |recipe: Recipe, part| {
            self.attempt(part, &format!("the recipe `{recipe}` failed"), || applier.apply(recipe))
        };
        let mut candidates = Vec::from_iter(apply(first, 3)?);
        let used = candidates.first().map(|first| first.outcome.clone()).unwrap_or_default();
        let mut others = first.alternatives(&used, statements.len());
        match &options.recipe {
            Some(name) if others.iter().any(|recipe| recipe.name == name) => {
                others.retain(|recipe| recipe.name == name);
                candidates.clear();
            }
            _ if options.has_overrides() => others.clear(),
            _ => {}
        }
        let text = |candidate: &Candidate| candidate.version.program.schedule.to_string();
        let mut trees: Vec<String> = candidates.iter().map(text).collect();
        for recipe in others.into_iter().filter(|_| first.reorders) {
            if let Some(candidate) = apply(recipe, 8)?.filter(|candidate| !trees.contains(&text(candidate))) {
                trees.push(text(&candidate));
                candidates.push(candidate);
            }
        }
        Ok(candidates)
    }

    fn is_proved(&mut self, version: &Version) -> Result<bool> {
        let (scop, failure) = (self.scop, format!("the checker rejected the recipe `{}`", version.label));
        Ok(self.attempt(2, &failure, || prove(scop, version))?.is_some())
    }

    /// Statements without bodies have no price, so the first recipe that is right is taken.
    fn first(&mut self, candidates: &[Candidate]) -> Result<(Vec<Version>, bool)> {
        for candidate in candidates.iter().filter(|candidate| candidate.version.label != "source-order") {
            if self.is_proved(&candidate.version)? {
                self.remarks.extend(candidate.outcome.remarks.iter().cloned());
                return Ok((vec![candidate.version.clone()], true));
            }
        }
        Ok((Vec::new(), false))
    }

    /// The versions that the cost model chooses, and whether they are expected to gain.
    fn cheapest(&mut self, all: &[Candidate]) -> Result<(Vec<Version>, bool)> {
        let (scop, options) = (self.scop, self.options);
        let (mut candidates, mut nests) = (Vec::new(), Vec::new());
        for candidate in all {
            let Version { label, condition, program, .. } = &candidate.version;
            let loops = || Ok(nest::of(program, &scop.facts(condition)?)?);
            if let Some(nest) = self.attempt(6, &format!("the recipe `{label}` gives no loops"), loops)? {
                candidates.push(candidate);
                nests.push(nest);
            }
        }
        let Selection { versions, speedups, pays, asked } =
            versions::select(scop, &candidates, &nests, options, |_, version| self.is_proved(version))?;
        let Overruled { timed, estimated: versions, remarks } = self.overrule(&candidates, versions)?;
        match timed.first().or(versions.first()) {
            Some(&(main, _)) => {
                self.remarks.extend(candidates[main].outcome.remarks.iter().cloned());
                self.note_vectors(&nests[main]);
            }
            None => {
                let obstacles = candidates.iter().take(1).flat_map(|first| &first.outcome.remarks);
                self.remarks.extend(obstacles.filter(|remark| remark.is_missed).cloned());
            }
        }
        let has_winner = remarks.iter().any(|(candidate, _)| candidate.is_some());
        self.remarks.extend(remarks.into_iter().map(|(_, remark)| remark));
        self.note_choices(&candidates, &versions, &timed, &speedups)?;
        for (values, estimates) in options.estimate_at.iter().zip(&asked) {
            let values: Vec<_> = values.iter().map(|(name, value)| format!("{name}={value}")).collect();
            let each = estimates.iter().flat_map(|estimates| &estimates.cycles);
            let each: Vec<_> = each.map(|(name, cycles)| format!("`{name}` {cycles:.0}")).collect();
            let list = if each.is_empty() { "a test at run time fails".to_owned() } else { each.join(", ") };
            self.remarks.push(Remark::missed(0, format!("estimated cycles at {}: {list}", values.join(","))));
        }
        self.estimates = asked;
        let is_asked_for = !options.tile_sizes.is_empty() || options.recipe.is_some();
        let profitable = (pays || is_asked_for) && !versions.is_empty() || has_winner;
        Ok((timed.into_iter().chain(versions).map(|(_, version)| version).collect(), profitable))
    }

    /// The `chosen` versions, and those for the winners that the checker accepts.
    fn overrule(&mut self, candidates: &[&Candidate], chosen: Vec<(usize, Version)>) -> Result<Overruled> {
        let (scop, winners) = (self.scop, &self.options.winners);
        let with_winners = || timed::overrule(scop, candidates, &chosen, winners);
        let found = match winners.first() {
            Some(_) if self.options.has_overrides() => {
                let message = "the tuned recipes are ignored: an option makes one recipe run at all sizes";
                self.remarks.push(Remark::missed(0, message));
                None
            }
            Some(_) => self.attempt(2, "the tuned recipes are ignored", with_winners)?,
            None => None,
        };
        let Some(mut found) = found else {
            return Ok(Overruled { estimated: chosen, ..Overruled::default() });
        };
        for (position, version) in std::mem::take(&mut found.timed) {
            // As for any other version, the proof is for all the sizes that its recipe allows.
            if self.is_proved(&candidates[position].version)? {
                found.timed.push((position, version));
            } else {
                found.remarks.retain(|(rests_on, _)| *rests_on != Some(position));
            }
        }
        Ok(found)
    }

    /// Says which statements the backend will print in vectors.
    fn note_vectors(&mut self, nest: &Nest) {
        for scan in nest.loops() {
            let message = match (scan.lanes, scan.as_sum(self.options.reassociate)) {
                (Some(lanes), _) => format!("vectorized with {lanes} lanes"),
                (_, Some(_)) => "summed in vectors, in another order".to_owned(),
                _ if scan.as_search().is_some() => {
                    "searched in vectors, which skip what sets no record".to_owned()
                }
                _ => continue,
            };
            for call in scan.body.instances() {
                let remark = Remark::done(call.statement.line, &message);
                if !self.remarks.contains(&remark) {
                    self.remarks.push(remark);
                }
            }
        }
    }

    /// Says when each version runs, and what became of the other recipes.
    fn note_choices(
        &mut self,
        candidates: &[&Candidate],
        versions: &[(usize, Version)],
        timed: &[(usize, Version)],
        speedups: &[f64],
    ) -> Result<()> {
        let estimate = |position: usize| {
            format!("estimated at up to {:.1} times the speed of the source", speedups[position])
        };
        let known = self.scop.facts(&self.scop.context)?;
        for (position, Version { label, condition, .. }) in versions {
            let test = polyloom_astgen::parameter_condition(condition, &known)
                .map_err(polyloom_scop::Error::from)?;
            let when =
                if nest::as_literal(&test).is_some() { "always".to_owned() } else { format!("if {test}") };
            self.remarks
                .push(Remark::done(0, format!("the recipe `{label}`, {}, runs {when}", estimate(*position))));
        }
        let lost = (0..candidates.len())
            .filter(|position| versions.iter().chain(timed).all(|(chosen, _)| chosen != position));
        let lost: Vec<_> =
            lost.map(|at| format!("`{}` {:.1}", candidates[at].version.label, speedups[at])).collect();
        let list = format!("with their best estimates against the source: {}", lost.join(", "));
        match (versions, &lost[..]) {
            (_, []) => {}
            ([], _) if timed.is_empty() => {
                self.remarks.push(Remark::missed(0, format!("no recipe gains enough; {list}")))
            }
            _ => self.remarks.push(Remark::done(0, format!("other recipes lost; {list}"))),
        }
        Ok(())
    }
}
