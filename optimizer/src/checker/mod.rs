//! Proves that a version computes what its region does. It shares no logic with the transformations.
//!
//! 1. Each instance runs once, with the source's expression once copies are substituted ([`bodies`]).
//! 2. Where an access has moved to another element, reads still see the same writes in the source's
//!    order, and live elements end with the same write.
//! 3. On the region's own arrays, the tree keeps the order of any two accesses that conflict.
//! 4. On new arrays, the tree gives each read the write that the source's order gives it, or a copy
//!    that nothing can have outdated; and threads and lanes do not meet ([`copies`], [`events`]).

mod bodies;
mod copies;
mod events;

use std::collections::BTreeSet;

use polyloom_presburger::{Dim, Map, Set, UnionMap};
use polyloom_scop::{Access, AccessKind, LoopMark, Program, Scop, Storage, Version};

use self::events::Timeline;
use crate::{Error, Result, legality};

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(complaint())) }
}

/// Succeeds if `version` gives every read, and every element that is live after the region, the
/// value that the region gives it.
///
/// The region must be [valid](Scop::validate); the version need not be. See the [crate](crate) for an example.
///
/// # Errors
/// Says what is wrong or could not be proved, or that the budget ran out.
pub fn verify(scop: &Scop, version: &Version) -> Result<()> {
    version.validate(scop)?;
    prove(scop, version)
}

/// As [`verify`], for a version that is valid by construction.
pub(crate) fn prove(scop: &Scop, version: &Version) -> Result<()> {
    let (source, program) = (&scop.program, &version.program);
    let parameters = scop.facts(&version.condition)?;
    let same_array = |(a, b): (&polyloom_scop::Array, &polyloom_scop::Array)| {
        let same_extent = |(x, y): (&Option<_>, &Option<_>)| {
            x.as_ref()
                .zip(y.as_ref())
                .map_or(x.is_none() == y.is_none(), |(x, y)| polyloom_presburger::PwAff::plain_is_equal(x, y))
        };
        (&a.name, a.element, a.storage, a.rank(), a.is_private)
            == (&b.name, b.element, b.storage, b.rank(), b.is_private)
            && a.extents.iter().zip(&b.extents).all(same_extent)
    };
    require(
        program.arrays.len() >= source.arrays.len()
            && source.arrays.iter().zip(&program.arrays).all(same_array),
        || "the region's arrays have changed".into(),
    )?;
    let instances = source.statements.iter().map(|statement| statement.domain.clone()).collect();
    require(
        program
            .schedule
            .domain()
            .intersect_params(&parameters)?
            .is_equal(&polyloom_presburger::UnionSet::intersect_params(&instances, &parameters)?)?,
        || "the tree has other instances".into(),
    )?;

    let timeline = Timeline::of(program, &parameters)?;
    let unfolded = bodies::unfold(source, &timeline)?;
    let (before, after) = (Timeline::of(source, &parameters)?, Timeline::of(&unfolded, &parameters)?);
    let moved = moved_arrays(source, &unfolded);
    same_values(&before, &after, &moved)?;
    let frees_loop = |id: &_| matches!(LoopMark::from_id(id), Some(LoopMark::Parallel | LoopMark::Vector(_)));
    let conflicts = conflicts(&unfolded, source.arrays.len(), &parameters)?;
    legality::check_with_marks(&program.schedule, &conflicts, frees_loop)?;

    for (id, array) in program.arrays.iter().enumerate().skip(source.arrays.len()) {
        require(!matches!(array.storage, Storage::Memory { .. }), || {
            format!("`{}` is the caller's memory", array.name)
        })?;
        timeline.check_bounds(id)?;
        if timeline.copy_into(id).is_none() {
            timeline.check_concurrency(id)?;
        }
        if moved.contains(&id) {
            for (position, statement) in unfolded.statements.iter().enumerate() {
                for read in
                    statement.accesses.iter().filter(|access| !access.is_write() && access.array.0 == id)
                {
                    let (expected, found) =
                        (after.sources(position, read)?, timeline.sources(position, read)?);
                    require(expected.is_equal(&found)?, || {
                        format!("{} reads another value of `{}`", statement.name, array.name)
                    })?;
                }
            }
        }
    }
    Ok(())
}

/// The arrays that some access has left or joined.
fn moved_arrays(source: &Program, unfolded: &Program) -> BTreeSet<usize> {
    let pairs = source
        .statements
        .iter()
        .zip(&unfolded.statements)
        .flat_map(|(a, b)| a.accesses.iter().zip(&b.accesses));
    pairs
        .filter(|(a, b)| !a.relation.plain_is_equal(&b.relation))
        .flat_map(|(a, b)| [a.array.0, b.array.0])
        .collect()
}

/// Compares two programs that differ only in where some accesses go.
fn same_values(before: &Timeline, after: &Timeline, moved: &BTreeSet<usize>) -> Result<()> {
    for (position, (old, new)) in before.program.statements.iter().zip(&after.program.statements).enumerate()
    {
        for (a, b) in old.accesses.iter().zip(&new.accesses).filter(|(a, _)| moved.contains(&a.array.0)) {
            require(a.kind != AccessKind::MayWrite, || {
                format!("{} may or may not write an array whose accesses have moved", old.name)
            })?;
            if !a.is_write() {
                require(before.sources(position, a)?.is_equal(&after.sources(position, b)?)?, || {
                    format!("{} reads another value", old.name)
                })?;
            }
        }
    }
    for id in moved.iter().filter(|id| before.program.arrays.get(**id).is_some_and(|array| array.live_out)) {
        let name = &before.program.arrays[*id].name;
        require(before.final_writes(*id)?.is_equal(&after.final_writes(*id)?)?, || {
            format!("`{name}` ends with another value")
        })?;
    }
    Ok(())
}

/// The pairs of instances that touch one element of the first `arrays` arrays, at least one of them
/// writing, in the program's order.
fn conflicts(program: &Program, arrays: usize, parameters: &Set) -> Result<UnionMap> {
    let relation = |wanted: fn(&Access) -> bool| -> Result<UnionMap> {
        let mut distinct: Vec<Map> = Vec::new();
        for statement in &program.statements {
            for access in statement.accesses.iter().filter(|access| access.array.0 < arrays && wanted(access))
            {
                let touched =
                    access.relation.intersect_domain(&statement.domain)?.intersect_params(parameters)?;
                if !distinct
                    .iter()
                    .any(|known| known.space() == touched.space() && known.plain_is_equal(&touched))
                {
                    distinct.push(touched);
                }
            }
        }
        Ok(distinct.into_iter().collect())
    };
    let from_writes = relation(Access::is_write)?.apply_range(&relation(|_| true)?.reverse())?;
    let times = program.schedule.flat_schedule()?;
    let mut ordered = Vec::new();
    for pairs in from_writes.union(&from_writes.reverse())?.maps() {
        let time = |side: Dim| {
            let instances = if side == Dim::In { pairs.space().domain() } else { pairs.space().range() };
            times.intersect_domain(&Set::universe(&instances).into())
        };
        let earlier = time(Dim::In)?.lex_lt(&time(Dim::Out)?)?.extract_map(pairs.space());
        ordered.push(pairs.intersect(&earlier)?.coalesce()?);
    }
    Ok(ordered.into_iter().collect())
}
