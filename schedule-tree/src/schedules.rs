//! The order that a tree describes, as relations.

use polyloom_presburger::{Dim, Map, Set, Space, UnionMap};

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
        Ok(self.prefix()?.values)
    }

    fn prefix(&self) -> Result<Prefix> {
        let start = Prefix {
            values: UnionMap::from_domain(self.tree().domain()),
            depth: 0,
            allowed: Set::universe(&Space::unit()),
        };
        self.ancestors.iter().try_fold(start, |prefix, (node, _)| prefix.below(node))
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
        flattener.visit(self.node(), &self.prefix()?)?;
        Ok(flattener.times)
    }
}

/// What the nodes above some place do.
#[derive(Clone)]
struct Prefix {
    /// From instances to the values of the `depth` band members.
    values: UnionMap,
    depth: usize,
    /// The parameter values that the guards outside all bands let through.
    allowed: Set,
}

impl Prefix {
    fn below(&self, node: &Node) -> Result<Self> {
        let Self { values, depth, mut allowed } = self.clone();
        let values = match node.kind() {
            Kind::Band(band) => band.appended_to(&values)?,
            Kind::Filter(filter) => values.intersect_domain(filter)?,
            Kind::Guard(guard) if depth == 0 || guard.is_params() => {
                allowed = allowed.intersect(&guard.params()?)?;
                values.intersect_params(&allowed)?
            }
            Kind::Guard(guard) => values.intersect_range(&unnamed(guard).into())?,
            Kind::Expansion { expansion, .. } => values.apply_domain(expansion)?,
            Kind::Extension(extension) => {
                let anonymous = |map: &Map| map.flatten_domain().reset_tuple_id(Dim::In).reverse();
                let added: UnionMap = extension.maps().iter().map(anonymous).collect();
                let added = if depth == 0 {
                    added.intersect_params(&allowed)?
                } else {
                    added.intersect_range(&values.range()?)?
                };
                values.union(&added)?
            }
            _ => values,
        };
        Ok(Self { values, depth: depth + node.member_count(), allowed })
    }
}

fn unnamed(set: &Set) -> Set {
    set.flatten().reset_tuple_id()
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
    fn visit(&mut self, node: &Node, prefix: &Prefix) -> Result<()> {
        if let Kind::Leaf = node.kind() {
            for map in prefix.values.maps() {
                self.times = self.times.union(&self.laid_out(&map)?.into())?;
            }
            return Ok(());
        }
        let prefix = prefix.below(node)?;
        let above = self.positions.len();
        for (position, child) in node.children().iter().enumerate() {
            if node.is_branching() {
                self.positions.push((prefix.depth - self.outer + above, position));
            }
            self.visit(child, &prefix)?;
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
