//! Between schedule trees, and a function from each statement's instances to their times.

use std::collections::BTreeMap;

use polyloom_presburger::{
    Aff, Dim, Map, MultiAff, PwAff, PwMultiAff, Rational, Set, Space, UnionPwAff, UnionSet, tick,
};
use polyloom_schedule_tree::{Band, Kind, Node, ScheduleTree};

use crate::error::Result;

/// The instances of a statement, and each dimension of their time. Missing dimensions are zero.
pub type Timed<'a> = (&'a Set, &'a [PwAff]);

/// A dimension that is constant in each statement becomes a sequence, and any other a band.
pub fn to_tree(statements: &[Timed]) -> Result<ScheduleTree> {
    let instances = statements.iter().map(|statement| statement.0.clone()).collect();
    Ok(ScheduleTree::new(instances, subtree(statements, 0)?)?)
}

fn subtree(statements: &[Timed], dimension: usize) -> Result<Node> {
    tick(statements.len() as u64)?;
    if statements.iter().all(|(_, times)| times.len() <= dimension) {
        return Ok(Node::leaf());
    }
    let time = |(domain, times): &Timed| {
        times.get(dimension).cloned().unwrap_or_else(|| Aff::zero(domain.space()).into())
    };
    let mut groups = BTreeMap::<Rational, Vec<Timed>>::new();
    for statement in statements {
        let pieces = time(statement).pieces();
        let Some(position) =
            pieces.first().filter(|_| pieces.len() == 1).and_then(|only| only.1.as_constant())
        else {
            let all = statements
                .iter()
                .try_fold(UnionPwAff::empty(), |all, one| all.union_add(&time(one).into()))?;
            return Ok(Node::band(Band::new([all]), subtree(statements, dimension + 1)?));
        };
        groups.entry(position).or_default().push(*statement);
    }
    if groups.len() == 1 {
        return subtree(statements, dimension + 1);
    }
    let branch = |group: &Vec<Timed>| {
        let filter: UnionSet = group.iter().map(|statement| Set::universe(statement.0.space())).collect();
        Ok((filter, subtree(group, dimension + 1)?))
    };
    Ok(Node::sequence(groups.values().map(branch).collect::<Result<Vec<_>>>()?))
}

/// The instances of a statement that run, and their times as a function. `times` is its part of the
/// tree's flat schedule.
pub fn to_function(tree: &ScheduleTree, times: &Map) -> Result<(Set, PwMultiAff)> {
    let instances = tree.domain().extract_set(&times.space().domain());
    let start = MultiAff::zero(&Space::map_from_domain_and_range(instances.space(), &Space::set(0))?);
    let mut function = PwMultiAff::empty(times.space());
    if !instances.plain_is_empty() && collect(tree.root(), &instances, start.into(), &mut function)? {
        return Ok((instances.clone(), function.gist(&instances)?.coalesce()?));
    }
    from_relation(times)
}

/// Adds the times of `instances` below a node, in the words of its bands, which are plainer than any
/// that a relation gives back. Returns false if a node adds or drops instances.
fn collect(node: &Node, instances: &Set, mut time: PwMultiAff, all: &mut PwMultiAff) -> Result<bool> {
    let space = instances.space();
    let append = |time: &PwMultiAff, value: usize| {
        time.flat_range_product(&PwAff::from(Aff::from_constant(space, value)).into())
    };
    let mut instances = instances.clone();
    match node.kind() {
        Kind::Expansion { .. } | Kind::Guard(_) => return Ok(false),
        Kind::Filter(filter) => instances = instances.intersect(&filter.extract_set(space))?,
        Kind::Band(band) => {
            for member in &band.members {
                time = time.flat_range_product(&member.schedule.extract_pw_aff(space).into())?;
            }
        }
        Kind::Leaf => {
            let padded =
                (time.dim(Dim::Out)..all.dim(Dim::Out)).try_fold(time, |time, _| append(&time, 0))?;
            *all = all.union_add(&padded.intersect_domain(&instances)?)?;
            return Ok(true);
        }
        _ => {}
    }
    let is_branching = matches!(node.kind(), Kind::Sequence | Kind::Set);
    for (position, child) in node.children().iter().enumerate().filter(|_| !instances.plain_is_empty()) {
        if !collect(
            child,
            &instances,
            if is_branching { append(&time, position)? } else { time.clone() },
            all,
        )? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Each dimension of time that the instance does not determine is appended to the instance.
fn from_relation(times: &Map) -> Result<(Set, PwMultiAff)> {
    let (id, mut times) = (times.tuple_id(Dim::In).cloned(), times.clone());
    if !times.is_single_valued()? {
        let count = times.dim(Dim::Out);
        for dimension in 0..count {
            if !times.project_out(Dim::Out, dimension + 1, count - dimension - 1)?.is_single_valued()? {
                let added = times.dim(Dim::In);
                times = times.add_dims(Dim::In, 1)?.equate(Dim::In, added, Dim::Out, dimension)?;
            }
        }
    }
    let times = id.map_or(times.clone(), |id| times.set_tuple_id(Dim::In, &id));
    let instances = times.domain()?.coalesce()?.remove_redundancies()?;
    let function = times.as_pw_multi_aff()?.coalesce()?.gist(&instances)?;
    Ok((instances, function))
}
