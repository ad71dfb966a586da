//! Lets times that were measured overrule the cost model, at exactly the sizes at which they were taken.
//!
//! A winner gets a version of its own in front of the others. Theirs then keep their plain conditions,
//! which small calls have to test, and its code may use that the sizes are known.

use polyloom_presburger::{Set, Space};
use polyloom_scop::{Scop, Version};

use super::sizes::Sizes;
use crate::apply::Candidate;
use crate::{Remark, Result, SOURCE, Winner};

/// The versions of a region once the winners are among them, each with the position of its candidate.
#[derive(Default)]
pub struct Overruled {
    /// For the sizes that were timed. They have not been proved yet.
    pub timed: Vec<(usize, Version)>,
    /// What is left of the cost model's choice.
    pub estimated: Vec<(usize, Version)>,
    /// One for each winner, with the candidate on whose proof it rests.
    pub remarks: Vec<(Option<usize>, Remark)>,
}

/// The recipe that runs for these parameters, or [`SOURCE`].
pub fn taker<'a>(versions: &'a [(usize, Version)], parameters: &Set) -> Result<&'a str> {
    for (_, version) in versions {
        if !version.condition.is_disjoint(parameters)? {
            return Ok(&version.label);
        }
    }
    Ok(SOURCE)
}

pub fn overrule(
    scop: &Scop,
    candidates: &[&Candidate],
    chosen: &[(usize, Version)],
    winners: &[Winner],
) -> Result<Overruled> {
    let sizes = Sizes::of(scop)?;
    let mut result = Overruled { estimated: chosen.to_vec(), ..Overruled::default() };
    for winner in winners {
        let (recipe, at) = (&winner.recipe, winner.describe_sizes());
        let ignored = |cause: &str| {
            let remark = Remark::missed(0, format!("the tuned recipe `{recipe}`{at} is ignored: {cause}"));
            (None, remark.with_help("run `polyloom tune` again"))
        };
        let Some(exact) = sizes.exactly(&winner.sizes)? else {
            result.remarks.push(ignored("the region has other sizes"));
            continue;
        };
        let valid = sizes.valid.intersect(&exact)?;
        let position = candidates.iter().position(|candidate| candidate.version.label == *recipe);
        let won = |who: &str| Remark::done(0, format!("{who} won when it was timed{at}, and runs there"));
        result.remarks.push(match position {
            None if recipe == SOURCE => {
                for (_, version) in &mut result.estimated {
                    version.condition = version.condition.subtract(&exact)?.coalesce()?;
                }
                (None, Remark { is_missed: true, ..won("the source") })
            }
            None => ignored("it is not proposed for this region"),
            Some(position) if candidates[position].version.condition.is_disjoint(&valid)? => {
                ignored("it cannot run at these sizes")
            }
            Some(position) => {
                if taker(chosen, &valid)? != recipe {
                    add_sizes(&mut result.timed, position, &candidates[position].version, &exact)?;
                }
                (Some(position), won(&format!("the recipe `{recipe}`")))
            }
        });
    }
    for (position, version) in std::mem::take(&mut result.estimated) {
        if !version.condition.is_disjoint(&sizes.valid)? {
            result.estimated.push((position, version));
        }
    }
    Ok(result)
}

fn add_sizes(timed: &mut Vec<(usize, Version)>, position: usize, own: &Version, sizes: &Set) -> Result<()> {
    let index = timed.iter().position(|(known, _)| *known == position).unwrap_or_else(|| {
        timed.push((position, Version::new(&own.label, Set::empty(&Space::unit()), own.program.clone())));
        timed.len() - 1
    });
    let condition = &mut timed[index].1.condition;
    *condition = condition.union(&own.condition.intersect(sizes)?)?;
    Ok(())
}
