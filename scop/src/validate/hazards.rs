//! Accesses that have no meaning: beyond an extent, or to a local element that has no value yet.

use polyloom_presburger::{Dim, Map, PwAff, Set, Space, tick};

use crate::error::{Error, Result};
use crate::{Access, Array, Program, Storage};

/// Parameters up to this size make an example that is easy to follow.
const SMALL: i64 = 16;

/// Instances of an access that must not run.
pub(crate) struct Hazard {
    pub statement: usize,
    pub access: usize,
    pub instances: Set,
    what: String,
}

impl Hazard {
    /// Fails if it can happen for parameters in `known`.
    pub fn refuse_within(&self, known: &Set) -> Result<()> {
        let found = example(&self.instances.intersect_params(known)?)?;
        found.map_or(Ok(()), |one| Err(Error::new(format!("{}, as in {one}", self.what))))
    }
}

/// One of the instances, in words: `S[0, 3] for n = 4`.
pub(crate) fn example(instances: &Set) -> Result<Option<String>> {
    let Some(any) = instances.sample_point()? else { return Ok(None) };
    let mut small = instances.clone();
    for parameter in 0..instances.dim(Dim::Param) {
        small = small.lower_bound(Dim::Param, parameter, 1)?.upper_bound(Dim::Param, parameter, SMALL)?;
    }
    let point = small.sample_point()?.unwrap_or(any);
    let space = point.space();
    let tuples = space.unwrap().map_or(vec![space.clone()], |pair| vec![pair.domain(), pair.range()]);
    let mut coordinates = point.coordinates(Dim::Set).iter().map(ToString::to_string);
    let tuples = tuples.iter().map(|tuple| {
        let values: Vec<_> = coordinates.by_ref().take(tuple.dim(Dim::Set)).collect();
        format!("{}[{}]", tuple.tuple_id(Dim::Set).map_or("", |id| id.name()), values.join(", "))
    });
    let text = tuples.collect::<Vec<_>>().join(" and ");
    let parameters = space.param_ids().iter().zip(point.coordinates(Dim::Param));
    let parameters: Vec<_> = parameters.map(|(id, value)| format!("{id} = {value}")).collect();
    Ok(Some(if parameters.is_empty() { text } else { format!("{text} for {}", parameters.join(", ")) }))
}

/// The subscripts from zero to below `extent`.
pub(super) fn within(extent: &PwAff) -> Result<Set> {
    let below = extent.to_set()?.apply(&Map::lex_gt_first(&Space::set(1), 1)?)?;
    Ok(below.lower_bound(Dim::Set, 0, 0)?)
}

fn accesses(program: &Program) -> impl Iterator<Item = (usize, usize, &Access)> {
    program.statements.iter().enumerate().flat_map(|(position, statement)| {
        statement.accesses.iter().enumerate().map(move |(at, access)| (position, at, access))
    })
}

/// The subscripts that leave an extent which is known.
pub(crate) fn out_of_bounds(program: &Program) -> Result<Vec<Hazard>> {
    let mut hazards = Vec::new();
    for (statement, position, access) in accesses(program) {
        let array = &program.arrays[access.array.0];
        for (dimension, extent) in array.extents.iter().enumerate() {
            let Some(extent) = extent else { continue };
            let after = array.rank() - dimension - 1;
            let allowed = within(extent)?.insert_dims(Dim::Set, 0, dimension)?.add_dims(Dim::Set, after)?;
            let allowed = allowed.set_tuple_id(&array.name[..].into());
            let instances = access.relation.subtract_range(&allowed)?.domain()?;
            let what = format!("subscript {dimension} of `{}` leaves its extent", array.name);
            hazards.push(Hazard { statement, access: position, instances, what });
        }
    }
    Ok(hazards)
}

/// The reads of local arrays that no write of their element precedes.
pub(crate) fn unwritten(program: &Program, wanted: impl Fn(&Array, &Access) -> bool) -> Result<Vec<Hazard>> {
    let is_wanted = |access: &Access| {
        let array = &program.arrays[access.array.0];
        !access.is_write() && array.storage == Storage::Local && wanted(array, access)
    };
    let reads: Vec<_> = accesses(program).filter(|(.., access)| is_wanted(access)).collect();
    if reads.is_empty() {
        return Ok(Vec::new());
    }
    let times = program.schedule.flat_schedule()?;
    let time =
        |access: &Access| times.intersect_domain(&Set::universe(&access.relation.space().domain()).into());
    let mut hazards = Vec::new();
    for (statement, position, read) in reads {
        tick(program.statements.len() as u64)?;
        let mut instances = read.relation.domain()?;
        for (.., write) in
            accesses(program).filter(|(.., other)| other.is_write() && other.array == read.array)
        {
            if instances.is_empty()? {
                break;
            }
            let same = read.relation.apply_range(&write.relation.reverse())?;
            let later = time(read)?.lex_gt(&time(write)?)?.extract_map(same.space());
            instances = instances.subtract(&same.intersect(&later)?.domain()?)?.coalesce()?;
        }
        let what = format!("`{}` is read before it has a value", program.arrays[read.array.0].name);
        hazards.push(Hazard { statement, access: position, instances, what });
    }
    Ok(hazards)
}
