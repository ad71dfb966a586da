//! The invariants of a tree.

use polyloom_presburger::{Dim, Set, UnionSet};

use crate::{Band, Error, Kind, Node, Result};

/// The most nodes on a path from the root. Traversals recurse, so this bounds their stacks.
pub(crate) const MAX_HEIGHT: usize = 256;

/// What is asked of the filters of a sequence or set.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Filters {
    Partition,
    Any,
}

/// A broken invariant, and the node at fault.
pub(crate) struct Fault {
    pub error: Error,
    /// Child positions, from the node at fault upwards.
    pub path: Vec<usize>,
}

/// Checks a subtree that `instances` reach under `depth` band members and `height` nodes.
pub(crate) fn check(
    node: &Node,
    instances: &UnionSet,
    depth: usize,
    height: usize,
    filters: Filters,
) -> Result<(), Fault> {
    let here = |error| Fault { error, path: Vec::new() };
    if height >= MAX_HEIGHT {
        return Err(here(Error::new(format!("the tree is more than {MAX_HEIGHT} nodes deep"))));
    }
    check_shape(node).map_err(here)?;
    check_meaning(node, instances, depth, filters).map_err(here)?;
    let passed = passed_on(node, instances).map_err(here)?;
    for (position, child) in node.children().iter().enumerate() {
        check(child, &passed, depth + node.member_count(), height + 1, filters).map_err(|mut fault| {
            fault.path.push(position);
            fault
        })?;
    }
    Ok(())
}

/// The instances that reach the children of `node`, if `instances` reach it.
pub(crate) fn passed_on(node: &Node, instances: &UnionSet) -> Result<UnionSet> {
    Ok(match node.kind() {
        Kind::Domain(domain) => domain.clone(),
        Kind::Filter(filter) => instances.intersect(filter)?,
        Kind::Extension(extension) => instances.union(&extension.range()?)?,
        Kind::Expansion { expansion, .. } => instances.apply(expansion)?,
        _ => instances.clone(),
    })
}

fn check_shape(node: &Node) -> Result<()> {
    let children = node.children();
    let is_filter = |child: &Node| matches!(child.kind(), Kind::Filter(_));
    let complaint = match node.kind() {
        Kind::Domain(_) => "only the root can be a domain node",
        Kind::Leaf if children.is_empty() => return Ok(()),
        Kind::Leaf => "a leaf has no children",
        Kind::Sequence | Kind::Set if children.iter().all(is_filter) => return Ok(()),
        Kind::Sequence | Kind::Set => "the children of a sequence or set must be filters",
        _ if children.len() == 1 => return Ok(()),
        _ => "this kind of node has exactly one child",
    };
    Err(Error::new(complaint))
}

fn check_meaning(node: &Node, instances: &UnionSet, depth: usize, filters: Filters) -> Result<()> {
    match node.kind() {
        Kind::Band(band) => check_band(band, instances, depth),
        Kind::Context(set) => check_outer_values("context", set, depth),
        Kind::Guard(set) => check_outer_values("guard", set, depth),
        Kind::Sequence | Kind::Set if filters == Filters::Partition => check_partition(node, instances),
        Kind::Extension(extension) => {
            for map in extension.maps() {
                check_dimensions("domain of the extension", map.space().dim(Dim::In), depth)?;
            }
            require_none(&extension.range()?.intersect(instances)?, "the extension adds instances that exist")
        }
        Kind::Expansion { contraction, expansion } => {
            let used = expansion.intersect_domain(instances)?;
            if used.reverse().is_subset(&contraction.to_union_map()?)? {
                return Ok(());
            }
            Err(Error::new("the contraction does not undo the expansion"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn check_band(band: &Band, instances: &UnionSet, depth: usize) -> Result<()> {
    for (position, member) in band.members.iter().enumerate() {
        let left_out = instances.subtract(&member.schedule.domain())?;
        require_none(&left_out, &format!("member {position} of the band has no value for"))?;
        // An instance with a fraction for a value would have no time, and so no dependence.
        if !member.schedule.floor().plain_is_equal(&member.schedule) {
            let between = instances.subtract(&member.schedule.to_union_map()?.domain()?)?;
            require_none(&between, &format!("member {position} of the band is not an integer for"))?;
        }
    }
    band.isolate.iter().try_for_each(|set| {
        check_dimensions("isolated set", set.space().dim(Dim::Set), depth + band.members.len())
    })
}

fn check_partition(node: &Node, instances: &UnionSet) -> Result<()> {
    let mut selected = UnionSet::empty();
    for child in node.children() {
        let part = passed_on(child, instances)?;
        require_none(&part.intersect(&selected)?, "more than one filter selects")?;
        selected = selected.union(&part)?;
    }
    require_none(&instances.subtract(&selected)?, "no filter selects")
}

fn check_outer_values(what: &str, set: &Set, depth: usize) -> Result<()> {
    if set.space().is_params() {
        return Ok(());
    }
    check_dimensions(what, set.space().dim(Dim::Set), depth)
}

fn check_dimensions(what: &str, found: usize, members: usize) -> Result<()> {
    if found == members {
        return Ok(());
    }
    Err(Error::new(format!("the {what} has {found} dimensions, but there are {members} band members")))
}

fn require_none(instances: &UnionSet, complaint: &str) -> Result<()> {
    if instances.is_empty()? {
        return Ok(());
    }
    Err(Error::new(format!("{complaint}: {instances}")))
}
