//! The search for last writes.
//!
//! An access is an event `[time, element]`. The sources that share most of a sink's time are the
//! latest, so the search goes outwards, one coordinate at a time, for the sinks that are still open.

use std::collections::HashMap;

use polyloom_presburger::{Aff, Constraint, Dim, Int, Map, Set, Space, UnionMap, tick};

use super::{Accesses, Flow, Ties};
use crate::Result;

/// The accesses of one statement to one array.
struct Events {
    /// From `[instance -> element]` to events.
    of_access: Map,
    all: Set,
    /// The coordinates of the time that are the same for all, such as positions in sequences.
    fixed: Vec<Option<Int>>,
    role: Role,
}

impl Events {
    fn statement(&self) -> Space {
        self.of_access.space().domain().unwrap().map_or_else(|_| Space::unit(), |access| access.domain())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Must,
    May,
    Kill,
}

/// Each statement's times, all in one space.
struct Times {
    by_statement: HashMap<Space, Map>,
    length: usize,
}

/// The space without its parameters, which play no part in what it names.
fn key(space: &Space) -> Space {
    Set::universe(space).drop_unused_params().space().clone()
}

impl Times {
    fn new(times: &UnionMap) -> Result<Self> {
        let length = times.maps().iter().map(|map| map.dim(Dim::Out)).max().unwrap_or(0);
        let mut by_statement: HashMap<Space, Map> = HashMap::new();
        for map in times.maps() {
            let own = map.dim(Dim::Out);
            let padded = map.flatten_range().reset_tuple_id(Dim::Out).add_dims(Dim::Out, length - own)?;
            let padded = (own..length).try_fold(padded, |map, position| map.fix(Dim::Out, position, 0))?;
            let statement = key(&map.space().domain());
            let all =
                by_statement.get(&statement).map_or(Ok(padded.clone()), |other| other.union(&padded))?;
            by_statement.insert(statement, all);
        }
        Ok(Self { by_statement, length })
    }

    fn events(&self, access: &Map, role: Role) -> Result<Option<Events>> {
        let Some(time) = self.by_statement.get(&key(&access.space().domain())) else { return Ok(None) };
        let of_access = access
            .domain_map()?
            .apply_range(time)?
            .flat_range_product(&Map::universe(access.space()).range_map()?)?;
        let fixed = (0..self.length).map(|position| time.plain_fixed_value(Dim::Out, position)).collect();
        Ok(Some(Events { all: of_access.range()?, of_access, fixed, role }))
    }
}

pub fn flow(accesses: &Accesses, times: &UnionMap) -> Result<Flow> {
    let times = Times::new(times)?;
    let sinks = accesses.sinks.maps();
    let mut by_array: HashMap<Space, Vec<Events>> =
        sinks.iter().map(|sink| (key(&sink.space().range()), Vec::new())).collect();
    // What is certain is possible too, and need not be said twice.
    let only_possible = accesses.may_sources.subtract(&accesses.must_sources)?;
    let only_kills = accesses.kills.subtract(&accesses.must_sources)?;
    for (relation, role) in
        [(&accesses.must_sources, Role::Must), (&only_possible, Role::May), (&only_kills, Role::Kill)]
    {
        for access in relation.maps().iter().filter(|access| !access.plain_is_empty()) {
            if let Some(sources) = by_array.get_mut(&key(&access.space().range())) {
                sources.extend(times.events(access, role)?);
            }
        }
    }
    let mut found = Found::default();
    for access in &sinks {
        if let Some(sink) = times.events(access, Role::May)? {
            Search { sink: &sink, sources: &by_array[&key(&access.space().range())], ties: accesses.ties }
                .run(&mut found)?;
        }
    }
    let [must, may, must_no_source, may_no_source] =
        [found.must, found.may, found.must_no_source, found.may_no_source].map(UnionMap::from_iter);
    Ok(Flow { must, may, must_no_source, may_no_source })
}

#[derive(Default)]
struct Found {
    must: Vec<Map>,
    may: Vec<Map>,
    must_no_source: Vec<Map>,
    may_no_source: Vec<Map>,
}

struct Search<'a> {
    sink: &'a Events,
    sources: &'a [Events],
    ties: Ties,
}

/// The first coordinate at which the two have different fixed values.
fn parting(a: &Events, b: &Events) -> Option<usize> {
    a.fixed.iter().zip(&b.fixed).position(|pair| matches!(pair, (Some(x), Some(y)) if x != y))
}

impl Search<'_> {
    /// Whether some event of `source` may first be earlier than the sink's at `level`.
    fn may_precede(&self, source: &Events, level: usize) -> bool {
        let is_open = |(theirs, ours): (&Int, &Int)| theirs < ours;
        parting(source, self.sink).is_none_or(|parting| parting >= level)
            && source.fixed[level].as_ref().zip(self.sink.fixed[level].as_ref()).is_none_or(is_open)
    }

    /// From `sinks` to the events of `source` on the same element whose time is first earlier at `level`.
    fn earlier(&self, sinks: &Set, source: &Events, level: usize) -> Result<Map> {
        let pairs = Map::from_domain_and_range(sinks, &source.all)?;
        let gap = |position| {
            Aff::var(pairs.space(), Dim::In, position)?.sub(&Aff::var(pairs.space(), Dim::Out, position)?)
        };
        let mut constraints = vec![Constraint::inequality(&gap(level)?.add_constant(-1))];
        for position in (0..level)
            .filter(|at| source.fixed[*at].is_none() || self.sink.fixed[*at].is_none())
            .chain(self.sink.fixed.len()..sinks.dim(Dim::Set))
        {
            constraints.push(Constraint::equality(&gap(position)?));
        }
        Ok(pairs.add_constraints(&constraints)?)
    }

    fn run(&self, found: &mut Found) -> Result<()> {
        let space = self.sink.all.space().map_from_set();
        let length = self.sink.fixed.len();
        let mut open = self.sink.all.clone();
        // For each source, from the sinks to those of its events that they may see.
        let mut seen = vec![Map::empty(&space); self.sources.len()];
        for level in (0..length).rev() {
            if open.plain_is_empty() || !self.sources.iter().any(|source| self.may_precede(source, level)) {
                continue;
            }
            let (mut rest, mut visible) = (Set::empty(open.space()), Vec::new());
            for sinks in open.basic_sets() {
                rest = rest.union(&self.at_level(sinks.into(), level, &seen, &mut visible)?)?;
            }
            if !rest.plain_is_equal(&open) {
                open = rest.coalesce()?;
            }
            for (position, events) in visible {
                seen[position] = seen[position].union(&events)?;
            }
        }
        self.record(&seen, &open, found)
    }

    /// Adds to `found` the events of each source that the `open` sinks see at `level`, given those that they
    /// have `seen` further in. Returns the sinks that stay open.
    fn at_level(
        &self,
        mut open: Set,
        level: usize,
        seen: &[Map],
        found: &mut Vec<(usize, Map)>,
    ) -> Result<Set> {
        let (space, length) = (self.sink.all.space().map_from_set(), self.sink.fixed.len());
        let mut candidates = Vec::new();
        for (position, source) in self.sources.iter().enumerate() {
            tick(1)?;
            if self.may_precede(source, level) {
                let earlier = self.earlier(&open, source, level)?;
                if !earlier.is_empty()? {
                    candidates.push((position, earlier));
                }
            }
        }
        let certain: Vec<_> = candidates.iter().filter(|c| self.sources[c.0].role != Role::May).collect();
        let mut last =
            certain.iter().try_fold(Map::empty(&space), |all, candidate| all.union(&candidate.1))?;
        if !certain.is_empty() {
            (last, open) = last.partial_lexmax(&open)?;
        }
        let mut since = None;
        if !certain.is_empty() && certain.len() < candidates.len() {
            let mut tied = last.apply_range(&Map::equal_first(&space, length)?)?;
            for (_, inner) in
                self.sources.iter().zip(seen).filter(|(s, _)| s.role == Role::May && self.ties == Ties::AsIsl)
            {
                tied = tied.subtract_domain(&inner.domain()?)?;
            }
            since = Some(last.apply_range(&Map::lex_lt_first(&space, length)?)?.union(&tied)?);
        }
        let rivals_a_source =
            |kill: &Events| self.sources.iter().any(|s| s.role == Role::Must && parting(s, kill).is_none());
        for (position, earlier) in &candidates {
            let source = &self.sources[*position];
            let visible = match (source.role, &since) {
                (Role::Kill, _) if !rivals_a_source(source) => continue,
                (Role::May, None) => earlier.clone(),
                (Role::May, Some(since)) => {
                    let mut since = since.clone();
                    for (_, own) in certain
                        .iter()
                        .filter(|c| self.sources[c.0].statement().has_equal_tuples(&source.statement()))
                    {
                        since = since.union(&last.intersect(own)?)?;
                    }
                    earlier.intersect(&since)?.union(&earlier.intersect_domain(&open)?)?
                }
                _ if certain.len() == 1 => last.clone(),
                _ => last.intersect_range(&source.all)?,
            };
            found.push((*position, visible));
        }
        Ok(open)
    }

    fn record(&self, seen: &[Map], open: &Set, found: &mut Found) -> Result<()> {
        let to_access = self.sink.of_access.reverse();
        let mut visible = Vec::new();
        let mut untouched = open.clone();
        for (source, events) in self.sources.iter().zip(seen).filter(|(_, events)| !events.plain_is_empty()) {
            let instances = source.of_access.domain_factor_domain()?.reverse();
            let mut is_one_each = instances.plain_is_single_valued();
            let mut instances = events.apply_range(&instances)?;
            if !is_one_each && source.role == Role::Must && self.ties == Ties::AsIsl {
                (instances, is_one_each) = (instances.lexmax()?, true);
            }
            visible.push((source, instances, is_one_each));
            if source.role == Role::May {
                untouched = untouched.subtract(&events.domain()?)?;
            }
        }
        for (position, (source, instances, is_one_each)) in
            visible.iter().enumerate().filter(|(_, entry)| entry.0.role != Role::Kill)
        {
            let full = |instances: &Map| {
                Ok::<_, polyloom_presburger::Error>(instances.apply_domain(&to_access)?.reverse())
            };
            let possible = full(instances)?;
            if source.role == Role::Must {
                let mut contested = Set::empty(open.space());
                for (_, (other, theirs, _)) in visible.iter().enumerate().filter(|(at, _)| *at != position) {
                    if other.role == Role::May || parting(source, other).is_none() {
                        contested = contested.union(&theirs.domain()?)?;
                    }
                }
                if !is_one_each {
                    let later = instances.apply_range(&Map::lex_lt_space(&instances.space().range())?)?;
                    contested = contested.union(&later.intersect(instances)?.domain()?)?;
                }
                found.must.push(if contested.plain_is_empty() {
                    possible.clone()
                } else {
                    full(&instances.subtract_domain(&contested)?)?
                });
            }
            found.may.push(possible);
        }
        let unsourced = open.apply(&to_access)?.unwrap()?;
        let is_same = visible.iter().all(|source| source.0.role != Role::May);
        found.must_no_source.push(if is_same {
            unsourced.clone()
        } else {
            untouched.apply(&to_access)?.unwrap()?
        });
        found.may_no_source.push(unsourced);
        Ok(())
    }
}
