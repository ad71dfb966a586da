//! The order that a tree describes, as relations.

use polyloom_presburger::{Dim, Map, Set, Space, UnionMap, UnionSet};

use crate::{Band, Cursor, Kind, Node, Result};

impl Band {
    /// Extends `outer`, a relation from instances to an unnamed tuple, with the members' values.
    fn appended_to(&self, outer: &UnionMap) -> Result<UnionMap> {
        self.members.iter().try_fold(outer.clone(), |values, member| {
            Ok(values.flat_range_product(&member.schedule.to_union_map()?)?)
        })
    }
}

impl Cursor {
    /// Maps the instances that reach this node to the values of the band members above it.
    ///
    /// An instance of an extension has values for each of its runs.
    pub fn prefix_schedule(&self) -> Result<UnionMap> {
        let start = UnionMap::from_domain(self.tree().domain());
        let mut depth = 0;
        self.ancestors.iter().try_fold(start, |prefix, (node, _)| {
            depth += node.member_count();
            prefix_below(node, &prefix, depth)
        })
    }

    /// Maps the instances that reach this band to the values of its members.
    pub fn partial_schedule(&self) -> Result<UnionMap> {
        self.band()?.appended_to(&UnionMap::from_domain(&self.domain()?))
    }

    /// Maps the instances that run in this subtree to their times among those with the same outer
    /// values. The layout is that of [`ScheduleTree::flat_schedule`](crate::ScheduleTree::flat_schedule).
    pub fn subtree_schedule(&self) -> Result<UnionMap> {
        let outer = self.schedule_depth();
        let mut flattener =
            Flattener { outer, width: width(self.node()), positions: Vec::new(), times: UnionMap::empty() };
        flattener.visit(self.node(), &self.prefix_schedule()?, outer)?;
        Ok(flattener.times)
    }
}

/// The prefix schedule of the children of `node`, which have `depth` members above them.
fn prefix_below(node: &Node, prefix: &UnionMap, depth: usize) -> Result<UnionMap> {
    Ok(match node.kind() {
        Kind::Band(band) => band.appended_to(prefix)?,
        Kind::Filter(filter) => prefix.intersect_domain(filter)?,
        Kind::Guard(guard) if guard.space().is_params() => prefix.intersect_params(guard)?,
        Kind::Guard(guard) => prefix.intersect_range(&guard.clone().into())?,
        Kind::Expansion { expansion, .. } => prefix.apply_domain(expansion)?,
        Kind::Extension(extension) => {
            let reached =
                if depth == 0 { UnionSet::from(Set::universe(&Space::set(0))) } else { prefix.range()? };
            prefix.union(&extension.intersect_domain(&reached)?.reverse())?
        }
        _ => prefix.clone(),
    })
}

/// The most time dimensions on a path through the subtree.
fn width(node: &Node) -> usize {
    let below = node.children().iter().map(width).max().unwrap_or(0);
    below + node.member_count() + usize::from(node.is_branching())
}

struct Flattener {
    /// The number of band members above the subtree, which the result leaves out.
    outer: usize,
    width: usize,
    /// For each sequence or set on the current path: its time dimension, and the child taken.
    positions: Vec<(usize, usize)>,
    times: UnionMap,
}

impl Flattener {
    fn visit(&mut self, node: &Node, prefix: &UnionMap, depth: usize) -> Result<()> {
        if let Kind::Leaf = node.kind() {
            for map in prefix.maps() {
                self.times = self.times.union(&self.laid_out(&map)?.into())?;
            }
            return Ok(());
        }
        let depth = depth + node.member_count();
        let prefix = prefix_below(node, prefix, depth)?;
        let above = self.positions.len();
        for (position, child) in node.children().iter().enumerate() {
            if node.is_branching() {
                self.positions.push((depth - self.outer + above, position));
            }
            self.visit(child, &prefix, depth)?;
            self.positions.truncate(above);
        }
        Ok(())
    }

    fn laid_out(&self, band_values: &Map) -> Result<Map> {
        let mut map = band_values.project_out(Dim::Out, 0, self.outer)?;
        let used = map.space().dim(Dim::Out) + self.positions.len();
        let padding = (used..self.width).map(|dimension| (dimension, 0));
        for (dimension, value) in self.positions.iter().copied().chain(padding) {
            map = map.insert_dims(Dim::Out, dimension, 1)?.fix(Dim::Out, dimension, value)?;
        }
        Ok(map)
    }
}
