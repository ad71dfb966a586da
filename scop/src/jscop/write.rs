//! From a model to JSCoP.

use polyloom_presburger::{Dim, Map, MultiAff, PwAff, Set, Space, UnionMap};
use polyloom_schedule_tree::ScheduleTree;
use serde_json::{Value, json};

use super::{Region, TYPES, times};
use crate::error::{Result, require};
use crate::{Array, Scop, Statement, Type, Version};

fn times_of(statement: &Statement, all: &UnionMap) -> Result<Option<Map>> {
    Ok(all.intersect_domain(&statement.domain.clone().into())?.coalesce()?.maps().pop())
}

fn text(mut json: Value) -> String {
    json["scheduled"] = true.into();
    format!("{json:#}\n")
}

pub fn rescheduled(region: &Region, schedule: &ScheduleTree) -> Result<String> {
    let (scop, mut json) = (&region.scop, region.json.clone());
    let all = schedule.flat_schedule()?;
    let [new, old] =
        [&all.domain()?, scop.program.schedule.domain()].map(|set| set.intersect_params(&scop.context));
    require(new?.is_equal(&old?)? && all.is_single_valued()?, || {
        "the tree does not run each of the region's instances once".into()
    })?;
    let width = all.maps().first().map_or(0, |map| map.dim(Dim::Out));
    for (position, statement) in scop.program.statements.iter().enumerate() {
        let function = match times_of(statement, &all)? {
            Some(times) => times::to_function(schedule, &times)?.1,
            None => MultiAff::zero(&Space::map_from_domain_and_range(
                statement.domain.space(),
                &Space::set(width),
            )?)
            .into(),
        };
        // Polly matches parameters by their position in the context.
        json["statements"][position]["schedule"] =
            function.align_params(scop.context.space()).to_string().into();
    }
    Ok(text(json))
}

pub fn version(name: &str, scop: &Scop, version: &Version) -> Result<String> {
    let program = &version.program;
    let all = program.schedule.flat_schedule()?;
    let context = scop.context.intersect(&scop.assumptions)?.intersect(&version.condition)?;
    let context = context.coalesce()?.align_params(all.space());
    let mut statements = Vec::new();
    for statement in &program.statements {
        let Some(times) = times_of(statement, &all)? else { continue };
        let (domain, schedule) = times::to_function(&program.schedule, &times)?;
        let added = domain.dim(Dim::Set) - statement.domain.dim(Dim::Set);
        let mut accesses = Vec::new();
        for access in &statement.accesses {
            let relation =
                access.relation.add_dims(Dim::In, added)?.set_tuple_id(Dim::In, &statement.name[..].into());
            let relation = relation.intersect_domain(&domain)?.gist_domain(&domain)?;
            accesses.push(json!({
                "kind": if access.is_write() { "write" } else { "read" },
                "relation": relation.align_params(context.space()).to_string(),
            }));
        }
        statements.push(json!({
            "name": statement.name,
            "domain": domain.align_params(context.space()).to_string(),
            "schedule": schedule.align_params(context.space()).to_string(),
            "accesses": accesses,
        }));
    }
    let arrays = program.arrays.iter().filter(|array| array.rank() > 0).map(|one| array(one, &context));
    let arrays = arrays.collect::<Result<Vec<_>>>()?;
    Ok(text(
        json!({ "name": name, "context": context.to_string(), "arrays": arrays, "statements": statements }),
    ))
}

fn array(array: &Array, context: &Set) -> Result<Value> {
    let size = |extent: &Option<PwAff>| {
        let Some(extent) = extent else { return Ok("*".to_owned()) };
        let extent = extent.gist_params(context)?;
        Ok(extent
            .as_aff()
            .and_then(|aff| aff.as_constant())
            .map_or(extent.to_string(), |size| size.to_string()))
    };
    let signed = Type::integer(array.element.bytes(), true).filter(|_| array.element.is_integer());
    let ty = TYPES.iter().find(|known| known.1 == signed.unwrap_or(array.element)).map(|known| known.0);
    let sizes = array.extents.iter().map(size).collect::<Result<Vec<_>>>()?;
    Ok(json!({ "name": array.name, "sizes": sizes, "type": ty }))
}
