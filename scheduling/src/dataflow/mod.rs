//! Value-based dataflow: which write each read sees (Feautrier, 1991).
//!
//! Accesses are relations from instances to elements. Within one instance, sinks come before sources.
//!
//! ```
//! use polyloom_scheduling::dataflow::{Accesses, Order};
//!
//! let mut accesses = Accesses::new("{ R[] -> a[] }".parse()?);
//! accesses.must_sources = "{ W[i] -> a[] : 0 <= i < 10 }".parse()?;
//! let flow = accesses.flow(&Order::Map("{ W[i] -> [0, i]; R[] -> [1, 0] }".parse()?))?;
//! assert!(flow.must_pairs()?.is_equal(&"{ W[9] -> R[] }".parse()?)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod search;

use std::fmt;

use polyloom_presburger::UnionMap;
use polyloom_schedule_tree::{ScheduleTree, yaml};

use crate::Result;

/// When each instance runs. See the [module](self) for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Order {
    /// The children of a set node count as running in turn.
    Tree(ScheduleTree),
    /// Times in lexicographic order; shorter ones are padded with zeros.
    Map(UnionMap),
}

/// The accesses between which values flow. See the [module](self) for an example.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Accesses {
    /// The accesses whose sources are wanted.
    pub sinks: UnionMap,
    /// Those that certainly give the element a value.
    pub must_sources: UnionMap,
    /// Those that may.
    pub may_sources: UnionMap,
    /// Those that end an element's value without giving it one.
    pub kills: UnionMap,
    /// What it means if sources share their time.
    pub ties: Ties,
}

/// What it means if the last certain source of a sink shares its time with another source.
/// See the [module](self) for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ties {
    /// They may run in any order: all are possible, and none is certain.
    #[default]
    Unordered,
    /// As in isl, with two exceptions to that. Certain sources of one statement run in the order of
    /// their counters. And a possible source of another statement is dropped if the sink sees another one with which it
    /// shares more of its time.
    AsIsl,
}

/// The sources of each sink. It prints as isl's YAML. See the [module](self) for an example.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Flow {
    /// `source -> [sink -> element]`, where that source is certain.
    pub must: UnionMap,
    /// The same for every source that is possible, the certain ones included.
    pub may: UnionMap,
    /// The sinks that nothing precedes.
    pub must_no_source: UnionMap,
    /// The sinks that nothing certain precedes, the former included.
    pub may_no_source: UnionMap,
}

/// All that constrains the order of a program's instances.
///
/// ```
/// use polyloom_scheduling::dataflow::{Dependences, Order};
///
/// let reads = "{ S[i] -> a[i + 1] : 0 <= i < 4 }".parse()?;
/// let writes = "{ S[i] -> a[i] : 0 <= i < 4 }".parse()?;
/// let order = Order::Map("{ S[i] -> [i] }".parse()?);
/// let found = Dependences::of(&reads, &writes, &"{ }".parse()?, &order)?;
/// assert!(found.anti.is_equal(&"{ S[i] -> S[i + 1] : 0 <= i < 3 }".parse()?)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dependences {
    /// From a write to the reads that may see it.
    pub flow: UnionMap,
    /// From a read to the writes that may be the next.
    pub anti: UnionMap,
    /// From a write to the writes that may be the next.
    pub output: UnionMap,
    /// The reads that may see a value from before the program.
    pub live_in: UnionMap,
    /// The writes whose value may outlast the program.
    pub live_out: UnionMap,
}

impl Accesses {
    /// Sinks with no sources yet.
    pub fn new(sinks: UnionMap) -> Self {
        Self { sinks, ..Self::default() }
    }

    /// Reads what `isl_flow` reads, with [`Ties::AsIsl`].
    ///
    /// # Errors
    /// Gives the line and the column of what is malformed.
    pub fn from_yaml(text: &str) -> Result<(Self, Order)> {
        let file = yaml::parse(text)?;
        file.allow_keys(&["sink", "must_source", "may_source", "kill", "schedule", "schedule_map"])?;
        let optional = |key| file.get(key).map_or(Ok(UnionMap::empty()), yaml::Value::parse);
        let order = match (file.get("schedule"), file.get("schedule_map")) {
            (Some(tree), None) => Order::Tree(ScheduleTree::from_yaml(tree)?),
            (None, Some(map)) => Order::Map(map.parse()?),
            _ => return Err(file.error("expected exactly one of `schedule` and `schedule_map`").into()),
        };
        let (sinks, must_sources) = (file.require("sink")?.parse()?, optional("must_source")?);
        Ok((
            Self {
                sinks,
                must_sources,
                may_sources: optional("may_source")?,
                kills: optional("kill")?,
                ties: Ties::AsIsl,
            },
            order,
        ))
    }

    /// The exact flow. An instance with no time makes no access.
    ///
    /// # Errors
    /// If a sink has ever later sources but no last one, or if the budget runs out.
    pub fn flow(&self, order: &Order) -> Result<Flow> {
        match order {
            Order::Tree(tree) => search::flow(self, &tree.flat_schedule()?),
            Order::Map(times) => search::flow(self, times),
        }
    }
}

impl Flow {
    /// `source -> sink`, where that source is certain.
    ///
    /// # Errors
    /// If the budget runs out.
    pub fn must_pairs(&self) -> Result<UnionMap> {
        Ok(self.must.range_factor_domain()?.coalesce()?)
    }

    /// `source -> sink`, where that source is possible.
    ///
    /// # Errors
    /// If the budget runs out.
    pub fn may_pairs(&self) -> Result<UnionMap> {
        Ok(self.may.range_factor_domain()?.coalesce()?)
    }
}

impl fmt::Display for Flow {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "must_dependence: {}", yaml::quoted(&self.must))?;
        writeln!(out, "may_dependence: {}", yaml::quoted(&self.may))?;
        writeln!(out, "must_no_source: {}", yaml::quoted(&self.must_no_source))?;
        writeln!(out, "may_no_source: {}", yaml::quoted(&self.may_no_source))
    }
}

impl Dependences {
    /// The dependences of a program with these reads, certain writes and possible writes.
    ///
    /// # Errors
    /// As for [`Accesses::flow`].
    pub fn of(
        reads: &UnionMap,
        must_writes: &UnionMap,
        may_writes: &UnionMap,
        order: &Order,
    ) -> Result<Self> {
        let writes = must_writes.union(may_writes)?;
        let from_writes = |sinks: &UnionMap| {
            let sources = (must_writes.clone(), may_writes.clone());
            Accesses { must_sources: sources.0, may_sources: sources.1, ..Accesses::new(sinks.clone()) }
                .flow(order)
        };
        let (seen, overwritten) = (from_writes(reads)?, from_writes(&writes)?);
        let anti = Accesses {
            may_sources: reads.clone(),
            kills: must_writes.clone(),
            ..Accesses::new(writes.clone())
        };
        let killed = overwritten.may.intersect_range(&must_writes.wrap())?.range_factor_range()?;
        Ok(Self {
            flow: seen.may_pairs()?,
            anti: anti.flow(order)?.may_pairs()?,
            output: overwritten.may_pairs()?,
            live_in: seen.may_no_source.coalesce()?,
            live_out: writes.subtract(&killed)?.coalesce()?,
        })
    }

    /// Flow, anti and output dependences together: what a schedule must respect.
    ///
    /// # Errors
    /// If the budget runs out.
    pub fn all(&self) -> Result<UnionMap> {
        Ok(self.flow.union(&self.anti)?.union(&self.output)?.coalesce()?)
    }
}
