//! The instances that reach one point of the tree being built, and what is left to order among them.

use std::collections::{BTreeMap, BTreeSet};

use polyloom_presburger::{Aff, Dim, Map, MultiAff, Optimum, Set, Space, UnionSet};
use polyloom_schedule_tree::{Band, Node};

use super::axis::{Axis, linear_part};
use super::matrix::{self, Row};
use crate::{Result, components};

/// Pairs of instances that must keep their order.
#[derive(Clone, Debug)]
pub struct Dependence {
    pub from: usize,
    pub to: usize,
    /// A wrapped relation.
    pub pairs: Set,
    /// The two sides of a pair.
    pub sides: [MultiAff; 2],
    /// Whether it only keeps two statements in the same iteration, and no data stands behind it.
    pub is_artificial: bool,
}

impl Dependence {
    pub fn new(from: usize, to: usize, pairs: &Map) -> Result<Self> {
        let sides = [MultiAff::domain_map(pairs.space())?, MultiAff::range_map(pairs.space())?];
        Ok(Self { from, to, pairs: pairs.wrap(), sides, is_artificial: false })
    }

    pub fn distance(&self, axis: &Axis) -> Result<Aff> {
        Ok(axis.of(self.to).pullback(&self.sides[1])?.sub(&axis.of(self.from).pullback(&self.sides[0])?)?)
    }

    fn compared(&self, axis: &Axis, keep: fn(&Aff, &Aff) -> polyloom_presburger::Result<Set>) -> Result<Set> {
        let distance = self.distance(axis)?;
        Ok(self.pairs.intersect(&keep(&distance, &Aff::zero(distance.domain_space()))?)?)
    }

    pub fn forward(&self, axis: &Axis) -> Result<Set> {
        self.compared(axis, Aff::gt_set)
    }

    pub fn backward(&self, axis: &Axis) -> Result<Set> {
        self.compared(axis, Aff::lt_set)
    }

    pub fn tied(&self, axis: &Axis) -> Result<Self> {
        Ok(Self { pairs: self.compared(axis, Aff::eq_set)?, ..self.clone() })
    }

    /// The least and the greatest distance, if both are small constants.
    pub fn distance_range(&self, axis: &Axis) -> Result<Option<(i64, i64)>> {
        const NEAR: u64 = 16;
        let near = |optimum| match optimum {
            Optimum::Finite(value) => polyloom_presburger::Rational::to_integer(&value)
                .to_i64()
                .filter(|d| d.unsigned_abs() <= NEAR),
            _ => None,
        };
        let distance = self.distance(axis)?;
        let Some(least) = near(self.pairs.min_val(&distance)?) else { return Ok(None) };
        Ok(near(self.pairs.max_val(&distance)?).map(|greatest| (least, greatest)))
    }
}

#[derive(Clone, Debug)]
pub struct Part {
    pub domain: Set,
    /// A basis of the directions in which instances with the same outer counters differ.
    pub free: Vec<Row>,
}

impl Part {
    pub fn new(domain: Set) -> Result<Self> {
        let equalities = domain.affine_hull()?.remove_divs()?.constraints()?;
        let rows: Vec<_> = equalities.iter().map(|equality| linear_part(equality.aff())).collect();
        Ok(Self { free: matrix::kernel(domain.dim(Dim::Set), &rows), domain })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Group {
    /// By the position of the statement.
    pub parts: BTreeMap<usize, Part>,
    /// At least the pairs that the outer loops leave unordered. Loops over tiles are not counted as
    /// ordering any, which keeps floors out of these sets.
    pub dependences: Vec<Dependence>,
    /// The band members above, outermost first.
    pub outer: Vec<Axis>,
    /// Those of them that are not loops over tiles.
    pub fixed: Vec<Axis>,
    /// The axes that outer loops cut into tiles.
    pub tiled: Vec<Axis>,
    pub is_threaded: bool,
}

impl Group {
    pub fn statements(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        self.parts.keys().copied()
    }

    /// The number of loops that the deepest statement still needs.
    pub fn depth(&self) -> usize {
        self.parts.values().map(|part| part.free.len()).max().unwrap_or(0)
    }

    pub fn deepest(&self) -> impl Iterator<Item = usize> + '_ {
        let depth = self.depth();
        self.statements().filter(move |s| self.parts[s].free.len() == depth)
    }

    pub fn filter(&self) -> UnionSet {
        self.parts.values().map(|part| part.domain.clone()).collect()
    }

    /// A filter that tells these statements from others, and says nothing about their instances.
    pub fn statement_filter(&self) -> UnionSet {
        self.filter().universe()
    }

    pub fn select(&self, keep: impl Fn(usize) -> bool) -> Self {
        let mut group = self.clone();
        group.parts.retain(|statement, _| keep(*statement));
        group.dependences.retain(|dependence| keep(dependence.from) && keep(dependence.to));
        group
    }

    /// The group with each domain replaced by a subset.
    pub fn restrict(&self, subset: impl Fn(usize, &Set) -> Result<Set>) -> Result<Self> {
        let mut group = Self { parts: BTreeMap::new(), dependences: Vec::new(), ..self.clone() };
        for (statement, part) in &self.parts {
            let domain = subset(*statement, &part.domain)?;
            if !domain.is_empty()? {
                group.parts.insert(*statement, Part { domain, free: part.free.clone() });
            }
        }
        group.dependences = self.dependences_between(&group, &group)?;
        Ok(group)
    }

    /// The dependences of this group from instances of `sources` to instances of `sinks`.
    pub fn dependences_between(&self, sources: &Self, sinks: &Self) -> Result<Vec<Dependence>> {
        let mut found = Vec::new();
        for dependence in &self.dependences {
            let Some((from, to)) = sources.parts.get(&dependence.from).zip(sinks.parts.get(&dependence.to))
            else {
                continue;
            };
            let pairs = dependence
                .pairs
                .unwrap()?
                .intersect_domain(&from.domain)?
                .intersect_range(&to.domain)?
                .wrap();
            if !pairs.is_empty()? {
                found.push(Dependence { pairs, ..dependence.clone() });
            }
        }
        Ok(found)
    }

    /// The statements at each value of `axis`, in order, if it is a constant for all.
    pub fn by_position(&self, axis: &Axis) -> Option<Vec<Self>> {
        let positions: BTreeSet<_> =
            self.statements().map(|s| axis.of(s).as_constant()).collect::<Option<_>>()?;
        Some(
            positions
                .iter()
                .map(|at| self.select(|s| axis.of(s).as_constant().as_ref() == Some(at)))
                .collect(),
        )
    }

    /// The group as a loop over `axis` leaves it to its body.
    pub fn inside(&self, axis: &Axis) -> Result<Self> {
        let mut group = Self { dependences: Vec::new(), ..self.clone() };
        for dependence in &self.dependences {
            let tied = dependence.tied(axis)?;
            if !tied.pairs.is_empty()? {
                group.dependences.push(tied);
            }
        }
        for (statement, part) in &mut group.parts {
            part.free = matrix::restrict(std::mem::take(&mut part.free), &axis.row(*statement));
        }
        group.outer.push(axis.clone());
        group.fixed.push(axis.clone());
        Ok(group)
    }

    pub fn inside_all<'a>(&self, axes: impl IntoIterator<Item = &'a Axis>) -> Result<Self> {
        axes.into_iter().try_fold(self.clone(), |group, axis| group.inside(axis))
    }

    /// The directions of a statement that `axes` leave free.
    pub fn free_under<'a>(&self, statement: usize, axes: impl IntoIterator<Item = &'a Axis>) -> Vec<Row> {
        let free = self.parts[&statement].free.clone();
        axes.into_iter().fold(free, |free, axis| matrix::restrict(free, &axis.row(statement)))
    }

    /// Whether `axes` tell all instances of each statement apart.
    pub fn is_spanned_by(&self, axes: &[Axis]) -> bool {
        self.statements().all(|statement| self.free_under(statement, axes).is_empty())
    }

    /// Whether no dependence goes backwards along `axis`.
    pub fn allows(&self, axis: &Axis) -> Result<bool> {
        for dependence in &self.dependences {
            if !dependence.backward(axis)?.is_empty()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Some pairs that a loop over an allowed `axis` would order.
    pub fn carried(&self, axis: &Axis) -> Result<Option<Dependence>> {
        for dependence in &self.dependences {
            let pairs = dependence.forward(axis)?;
            if !pairs.is_empty()? {
                return Ok(Some(Dependence { pairs, ..dependence.clone() }));
            }
        }
        Ok(None)
    }

    /// The strongly connected components, in an order that respects the dependences and otherwise
    /// follows the source.
    pub fn components(&self) -> Vec<Self> {
        let components =
            components::in_order(self.statements(), self.dependences.iter().map(|d| (d.from, d.to)));
        components.iter().map(|members| self.select(|statement| members.contains(&statement))).collect()
    }

    pub fn band<'a>(&self, axes: impl IntoIterator<Item = &'a Axis>) -> Result<Band> {
        let members = axes.into_iter().map(|axis| axis.member(self.statements()));
        Ok(Band::from_members(members.collect::<Result<Vec<_>>>()?))
    }

    /// Loops over `axes`, if there are any, around `child`.
    pub fn loops(&self, axes: &[Axis], child: Node) -> Result<Node> {
        Ok(if axes.is_empty() { child } else { Node::band(self.band(axes)?, child) })
    }

    /// The last of `inner` are positions within blocks of these sizes. Gives the values of the loops
    /// before them at which the deepest statements fill a block. Only the corners are looked at, as
    /// nothing but speed depends on the answer.
    pub fn full_blocks(&self, inner: &[Axis], sizes: &[i64]) -> Result<Set> {
        let mut full = Set::universe(&Space::set(self.outer.len() + inner.len() - sizes.len()));
        for statement in self.deepest() {
            let mut values = self.values(statement, inner)?.range()?;
            for size in sizes.iter().rev() {
                let last = values.dim(Dim::Set) - 1;
                let [low, high] =
                    [0, size - 1].map(|end| values.fix(Dim::Set, last, end)?.project_out(Dim::Set, last, 1));
                values = low?.intersect(&high?)?.coalesce()?;
            }
            full = full.intersect(&values)?;
        }
        Ok(full.coalesce()?)
    }

    /// From the instances of a statement to the values of the outer loops and then of `inner`.
    pub fn values(&self, statement: usize, inner: &[Axis]) -> Result<Map> {
        let start = Map::from_domain(&self.parts[&statement].domain);
        self.outer.iter().chain(inner).try_fold(start, |values, axis| {
            Ok(values.flat_range_product(&MultiAff::from(axis.of(statement).clone()).to_map()?)?)
        })
    }
}

/// The branches in order, without a sequence node if there is only one.
pub fn sequence(branches: Vec<(UnionSet, Node)>) -> Node {
    Node::in_order(branches)
}

/// Whether the two axes differ by constants only.
pub fn same_axis(group: &Group, a: &Axis, b: &Axis) -> bool {
    group.statements().all(|statement| a.row(statement) == b.row(statement))
}
