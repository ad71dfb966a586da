//! Proves that a version computes what its region does. It shares no logic with the transformations.
//!
//! # Why it is sound
//!
//! A run of the region is a sequence of instances. Each applies its expression to the values that it
//! reads, and writes the result. Suppose that in the version
//!
//! 1. each instance runs exactly once;
//! 2. it has the same expression, once each load from a buffer is replaced by what was copied there;
//! 3. each of its reads sees the write of the same instance as in the region, or the same first value;
//! 4. each element that is live afterwards is written last by the same instance;
//! 5. nothing else that runs can trap, or touches memory that the region does not.
//!
//! By induction on the version's order, every instance then reads the same values and writes the same
//! bits, and by (4) the caller sees the same memory. The parts below establish these five:
//!
//! | premise | by |
//! |---|---|
//! | 1 | the tree's domain is the region's, and a tree runs each point of its domain once |
//! | 2, 5 | [`bodies`] matches the expressions, and [`copies`] shows that a buffer holds what was just copied |
//! | 3, 4, for accesses that have not moved | any two that conflict keep their order, also in threads, lanes and [`lockstep`] |
//! | 3, for a read that a copy makes before the element changes | [`snapshots`] |
//! | 3, 4, but for the partial results of integer reductions, which nothing else reads | [`updates`] |
//! | 3, 4, for those that have, as an expanded scalar's do | [`witness`] |
//! | 3, 4, 5, for a partial register tile, which is copied into a whole one | [`register_tiles`] |
//!
//! Each step asks whether a set is empty. None searches for a lexicographic maximum under the version's
//! schedule, whose floors can make that take minutes. Where a step needs an answer that is hard to find, it
//! takes a guess from untrusted code and verifies it, so a wrong guess can only refuse a right version.
//!
//! The proof ends at the schedule tree. Tests that compile and run the output cover what follows it.

mod bodies;
mod copies;
mod events;
mod lockstep;
mod register_tiles;
mod snapshots;
pub mod updates;
mod witness;

use std::collections::BTreeSet;

use polyloom_presburger::{Dim, Map, Set, UnionMap};
use polyloom_scop::{Access, AccessKind, Program, Scop, Storage, Version};

use self::events::Timeline;
use self::updates::Operator;
use self::witness::{Witness, final_writes};
use crate::{Error, Result};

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
            && a.layout == b.layout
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
    let (unfolded, snapshots) = bodies::unfold(source, &timeline)?;
    let (before, after) = (Timeline::of(source, &parameters)?, Timeline::of(&unfolded, &parameters)?);
    let moved = moved_arrays(source, &unfolded);
    same_values([&before, &after, &timeline], &moved)?;
    if snapshots.is_empty() {
        check_order(&timeline, &unfolded, source.arrays.len())?;
    } else {
        let (tree, conflicts) = snapshots::conflicts(&timeline, &unfolded, &snapshots)?;
        lockstep::keeps_order(&tree, &conflicts)?;
        check_order(&timeline, &snapshots::without_their_reads(&unfolded, &snapshots)?, source.arrays.len())?;
    }

    timeline.check_register_tiles()?;
    for (id, array) in program.arrays.iter().enumerate().skip(source.arrays.len()) {
        require(!matches!(array.storage, Storage::Memory { .. }), || {
            format!("`{}` is the caller's memory", array.name)
        })?;
        timeline.check_bounds(id)?;
        if timeline.copy_into(id).is_none() {
            timeline.check_concurrency(id)?;
        }
    }
    Ok(())
}

/// Accesses to the first `arrays` arrays that conflict in `unfolded` must keep their order in the version.
fn check_order(version: &Timeline, unfolded: &Program, arrays: usize) -> Result<()> {
    let check = |operators: &[Vec<Option<Operator>>]| -> Result<()> {
        let conflicts = conflicts(unfolded, arrays, operators, version.parameters)?;
        lockstep::keeps_order(&version.program.schedule, &conflicts)
    };
    let Err(refusal) = check(&[]) else { return Ok(()) };
    let operators: Vec<_> =
        unfolded.statements.iter().map(|it| updates::operators(it, &unfolded.arrays)).collect();
    let accesses = unfolded.statements.iter().flat_map(|statement| &statement.accesses);
    let updated: BTreeSet<usize> =
        accesses.zip(operators.iter().flatten()).filter(|it| it.1.is_some()).map(|it| it.0.array.0).collect();
    if updated.is_empty() {
        return Err(refusal);
    }
    // Updates may swap, but not run at once.
    check(&operators)?;
    updated.into_iter().try_for_each(|array| version.check_concurrency(array))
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

/// Compares the region with itself where some accesses have moved, and for new arrays with the version.
fn same_values([before, after, version]: [&Timeline; 3], moved: &BTreeSet<usize>) -> Result<()> {
    for (position, (old, new)) in before.program.statements.iter().zip(&after.program.statements).enumerate()
    {
        for (a, b) in old.accesses.iter().zip(&new.accesses).filter(|(a, _)| moved.contains(&a.array.0)) {
            require(a.kind != AccessKind::MayWrite, || {
                format!("{} may or may not write an array whose accesses have moved", old.name)
            })?;
            if !a.is_write() {
                let witness = Witness::guess(before, position, a)?;
                witness.check(before, a)?;
                // On the region's arrays the version keeps the order of `after`, which is checked apart.
                witness.check(if b.array.0 < before.program.arrays.len() { after } else { version }, b)?;
            }
        }
    }
    for id in moved.iter().filter(|id| before.program.arrays.get(**id).is_some_and(|array| array.live_out)) {
        let name = &before.program.arrays[*id].name;
        require(final_writes(before, *id)?.is_equal(&final_writes(after, *id)?)?, || {
            format!("`{name}` ends with another value")
        })?;
    }
    Ok(())
}

/// The pairs of instances that touch one element of the first `arrays` arrays, at least one of them
/// writing, in the program's order. Accesses that have the same entry of `operators` do not conflict.
fn conflicts(
    program: &Program,
    arrays: usize,
    operators: &[Vec<Option<Operator>>],
    parameters: &Set,
) -> Result<UnionMap> {
    let relation = |wanted: &dyn Fn(&Access, Option<Operator>) -> bool| -> Result<UnionMap> {
        let mut distinct: Vec<Map> = Vec::new();
        for (position, statement) in program.statements.iter().enumerate() {
            for (at, access) in statement.accesses.iter().enumerate() {
                if access.array.0 >= arrays
                    || !wanted(access, operators.get(position).and_then(|all| all[at]))
                {
                    continue;
                }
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
    let (mut from_writes, mut done) = (UnionMap::empty(), Vec::new());
    for &class in [&None].into_iter().chain(operators.iter().flatten()) {
        if !done.contains(&class) {
            let writes = relation(&|access, own| access.is_write() && own == class)?;
            let others = relation(&|_, own| class.is_none() || own != class)?;
            from_writes = from_writes.union(&writes.apply_range(&others.reverse())?)?;
            done.push(class);
        }
    }
    in_source_order(program, &from_writes.union(&from_writes.reverse())?)
}

/// Those of `pairs` whose first runs earlier in the program.
fn in_source_order(program: &Program, pairs: &UnionMap) -> Result<UnionMap> {
    let times = program.schedule.flat_schedule()?;
    let mut ordered = Vec::new();
    for pairs in pairs.maps() {
        let time = |side: Dim| {
            let instances = if side == Dim::In { pairs.space().domain() } else { pairs.space().range() };
            times.intersect_domain(&Set::universe(&instances).into())
        };
        let earlier = time(Dim::In)?.lex_lt(&time(Dim::Out)?)?.extract_map(pairs.space());
        ordered.push(pairs.intersect(&earlier)?.coalesce()?);
    }
    Ok(ordered.into_iter().collect())
}
