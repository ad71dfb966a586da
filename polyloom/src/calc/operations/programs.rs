//! Dataflow, scheduling and loop generation.

use polyloom_astgen::{generate, generate_from_map};
use polyloom_presburger::{Set, Space, UnionMap, UnionSet};
use polyloom_schedule_tree::ScheduleTree;
use polyloom_scheduling::dataflow::{Accesses, Flow, Order, Ties};
use polyloom_scheduling::scheduler::{Constraints, Options};

use super::Failure;
use super::kinds::{map, set};
use crate::calc::Value;

fn tree(value: &Value) -> Option<&ScheduleTree> {
    if let Value::Schedule(tree) = value { Some(tree) } else { None }
}

fn order(value: &Value) -> Option<Order> {
    tree(value).map(|tree| Order::Tree(tree.clone())).or_else(|| Some(Order::Map(map(value)?.into_owned())))
}

fn flow(may: &UnionMap, must: &UnionMap, sinks: &UnionMap, order: &Order) -> Result<Flow, Failure> {
    let mut accesses = Accesses::new(sinks.clone());
    (accesses.may_sources, accesses.must_sources, accesses.ties) = (may.clone(), must.clone(), Ties::AsIsl);
    Ok(accesses.flow(order)?)
}

fn schedule(domain: &UnionSet, validity: &UnionMap, proximity: &UnionMap) -> Result<Value, Failure> {
    let mut constraints = Constraints::new(domain.clone());
    (constraints.validity, constraints.proximity) = (validity.clone(), proximity.clone());
    // Only a loop that carries no dependence is then called coincident.
    constraints.coincidence = validity.clone();
    Ok(Value::Schedule(constraints.schedule(&Options::default())?))
}

fn any_parameters() -> Set {
    Set::universe(&Space::unit())
}

fn loops(times: &UnionMap, options: &UnionMap) -> Result<Value, Failure> {
    Ok(Value::Listing(generate_from_map(times, &any_parameters(), options, &mut ())?.to_string()))
}

operations! {
    "last" (sources: map, sinks: map, times: order) => {
        let found = flow(&UnionMap::empty(), &sources, &sinks, &times)?;
        Value::List(vec![Value::Map(found.must_pairs()?), Value::Map(found.must_no_source.coalesce()?)])
    };
    "any" (may: map, must: map, sinks: map, times: order) => flow(&may, &must, &sinks, &times)?.may_pairs()?;
    "schedule" (domain: set, validity: map, proximity: map) => schedule(&domain, &validity, &proximity)?;
    "codegen" (a: tree) => Value::Listing(generate(a, &any_parameters())?.to_string());
    "codegen" (a: map) => loops(&a, &UnionMap::empty())?;
    "codegen" (a: map, options: map) => loops(&a, &options)?;
    "codegen" (a: set) => loops(&a.identity()?, &UnionMap::empty())?;
    "codegen" (a: set, options: map) => loops(&a.identity()?, &options)?;
    "domain" | "dom" (a: tree) => a.domain().clone();
    "map" (a: tree) => a.flat_schedule()?;
}
