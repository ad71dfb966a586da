//! Chooses which candidates get code, and the sizes at which each runs.

mod crossing;
mod sizes;
pub mod timed;

use polyloom_presburger::{Aff, Set, Space};
use polyloom_scop::nest::{self, Nest};
use polyloom_scop::{Scop, Version};

use self::crossing::{Choice, Crossing, Priced};
use self::sizes::Sizes;
use crate::apply::Candidate;
use crate::cost::{Model, Point};
use crate::{Options, Result, SOURCE};

/// The sizes of a region: independent functions of its parameters that decide its trip counts, each with a name.
///
/// ```
/// use polyloom_scop::{Type, builder::Builder};
///
/// let b = Builder::new();
/// let n = b.parameter("n");
/// let x = b.array("x", Type::F64, [n]);
/// b.for_range("i", 1, n, |i| b.assign(x.at(i), 0.0));
/// assert_eq!(polyloom_optimizer::sizes(&b.finish()?)?[0].0, "n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the budget runs out.
pub fn sizes(scop: &Scop) -> Result<Vec<(String, Aff)>> {
    Sizes::of(scop)?.named()
}

/// What the cost model expects at one of [`Options::estimate_at`]. See [`Winner`](crate::Winner) for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Estimates {
    /// The recipe that it chooses there, or [`SOURCE`].
    pub chosen: String,
    /// The cycles of the source, and of each recipe that can run there.
    pub cycles: Vec<(String, f64)>,
}

/// What the cost model makes of some candidates.
pub struct Selection {
    /// The main one first, each with the position of its candidate.
    pub versions: Vec<(usize, Version)>,
    /// For each candidate, the most that it is expected to gain.
    pub speedups: Vec<f64>,
    /// Whether one of them is worth its code.
    pub pays: bool,
    /// For each of [`Options::estimate_at`], if it is valid.
    pub asked: Vec<Option<Estimates>>,
}

/// `nests` has the loops of each candidate. `prove` is asked about each version before it is taken; a
/// candidate that it refuses is left out, and the others are chosen anew.
pub fn select(
    scop: &Scop,
    candidates: &[&Candidate],
    nests: &[Nest],
    options: &Options,
    mut prove: impl FnMut(usize, &Version) -> Result<bool>,
) -> Result<Selection> {
    let (sizes, anything) = (Sizes::of(scop)?, Set::universe(&Space::unit()));
    let program = scop.hand_tiled.as_deref().unwrap_or(&scop.program);
    let written = nest::of(program, &scop.facts(&anything)?)?;
    let source = Model::of_source(scop, program, &written, options);
    let surveys = scop.programs().skip(1).map(|program| nest::of_survey(program, &scop.assumptions));
    let surveys = surveys.collect::<Result<Vec<_>, _>>()?;
    let mut priced = Vec::new();
    for (candidate, nest) in candidates.iter().zip(nests) {
        let applies = polyloom_astgen::parameter_condition(&candidate.version.condition, &anything);
        let applies = applies.map_err(polyloom_scop::Error::from)?;
        let model = Model::of_version(&candidate.version.program, nest, options)
            .after_surveys(scop, &surveys, options);
        priced.push(Priced { model, applies });
    }
    let mut crossing = Crossing::new(&sizes, &source, &priced)?;
    let mut proved: Vec<Option<bool>> = vec![None; candidates.len()];
    let versions = loop {
        let versions = if options.has_overrides() {
            candidates
                .iter()
                .take(usize::from(proved.first() != Some(&Some(false))))
                .map(|one| (0, one.version.clone()))
                .collect()
        } else {
            let choices = crossing.choices(options.steps / 4, |one| proved[one] != Some(false))?;
            conditions(scop, &sizes, candidates, &choices)?
        };
        for (position, _) in &versions {
            if proved[*position].is_none() {
                // A proof for all the sizes that it allows holds wherever it is chosen.
                proved[*position] = Some(prove(*position, &candidates[*position].version)?);
            }
        }
        if versions.iter().all(|(position, _)| proved[*position] == Some(true)) {
            break versions;
        }
    };
    let pays = versions.iter().any(|(position, _)| crossing.pays(*position))
        && (options.has_overrides() || crossing.is_worth_building(scop.program.statements.len()));
    let estimates = |values: &Vec<(String, i64)>| {
        let parameters = sizes.with_values(values.iter().map(|(name, value)| (name, value)))?;
        let parameters = parameters.intersect(&sizes.valid)?;
        let Some(point) = parameters.sample_point()?.map(Point::from) else { return Ok(None) };
        let applying = candidates.iter().zip(&priced).filter(|(_, one)| point.holds(&one.applies));
        let each =
            applying.map(|(candidate, one)| (candidate.version.label.clone(), one.model.cost(&point).total));
        let cycles = [(SOURCE.to_owned(), source.cost(&point).total)].into_iter().chain(each).collect();
        Ok(Some(Estimates { chosen: timed::taker(&versions, &parameters)?.to_owned(), cycles }))
    };
    let asked = options.estimate_at.iter().map(estimates).collect::<Result<_>>()?;
    Ok(Selection {
        asked,
        versions,
        speedups: (0..candidates.len()).map(|one| crossing.best_speedup(one)).collect(),
        pays,
    })
}

/// Each chosen candidate with the parameters for which it is the last choice that applies. Versions are
/// tried in order, so a condition need not leave out what an earlier one takes.
fn conditions(
    scop: &Scop,
    sizes: &Sizes,
    candidates: &[&Candidate],
    choices: &[Choice],
) -> Result<Vec<(usize, Version)>> {
    let mut versions: Vec<(usize, Version)> = Vec::new();
    for choice in choices {
        let own = &candidates[choice.candidate].version;
        let taken = sizes.between(&choice.low, &choice.high)?.intersect(&own.condition)?;
        let position =
            versions.iter().position(|(known, _)| *known == choice.candidate).unwrap_or_else(|| {
                let nowhere = Set::empty(&Space::unit());
                versions.push((choice.candidate, Version::new(&own.label, nowhere, own.program.clone())));
                versions.len() - 1
            });
        for (_, earlier) in &mut versions[..position] {
            earlier.condition = earlier.condition.subtract(&taken)?.coalesce()?;
        }
        let condition = &mut versions[position].1.condition;
        *condition = condition.union(&taken)?.coalesce()?;
    }
    let mut reachable = Vec::new();
    let valid = scop.context.intersect(&scop.assumptions)?;
    let instances = scop.program.schedule.domain().intersect_params(&valid)?;
    for (position, version) in versions {
        if !instances.intersect_params(&version.condition)?.is_empty()? {
            reachable.push((position, version));
        }
    }
    Ok(reachable)
}
