//! Statements, and the pairs between them that the schedule so far leaves tied.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use polyloom_presburger::{Aff, BasicSet, Constraint, Dim, Generators, Int, Map, Set, Space, UnionMap};

use super::vector::{self, Vector, eliminate};
use super::{Constraints, Options};
use crate::Result;

/// Parameters are bounded this far out by their types only, which tells the scheduler nothing.
const TYPE_BOUND_BITS: usize = 30;

pub struct Problem<'a> {
    pub constraints: &'a Constraints,
    pub options: &'a Options,
    /// The instances of each statement. All sets here have the same parameters.
    pub domains: Vec<Set>,
    pub parameters: usize,
}

/// The kinds of schedule constraint that a set of pairs belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kinds {
    pub validity: bool,
    pub proximity: bool,
    pub coincidence: bool,
    pub conditional: bool,
    pub condition: bool,
}

#[derive(Clone)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub kinds: Kinds,
    /// A wrapped relation with one disjunct.
    pub pairs: BasicSet,
    /// Whether the band being built must keep each pair in one iteration.
    pub is_local: bool,
    generators: Rc<OnceCell<Generators>>,
}

#[derive(Clone, Default)]
pub struct Graph {
    /// For each statement, a basis of the directions that the outer band members leave free.
    pub free: BTreeMap<usize, Vec<Vector>>,
    pub edges: Vec<Edge>,
}

/// For each statement, `[constant, parameters.., counters..]`.
pub type Rows = BTreeMap<usize, Vector>;

fn coefficients(constraint: &Constraint) -> Vector {
    let aff = constraint.aff();
    let of = |kind| (0..aff.dim(kind)).map(move |position| aff.coefficient(kind, position));
    [constraint.constant()].into_iter().chain(of(Dim::Param)).chain(of(Dim::Set)).collect()
}

/// The pairs of instances of a relation whose sides may be tagged.
pub fn untagged(pairs: &Map, is_statement: impl Fn(&Space) -> bool) -> Result<Map> {
    let is_tagged = pairs.space().tuple_is_wrapping(Dim::In) && pairs.space().tuple_is_wrapping(Dim::Out);
    Ok(if is_tagged && !is_statement(&pairs.space().domain()) {
        pairs.factor_domain()?
    } else {
        pairs.clone()
    })
}

impl<'a> Problem<'a> {
    pub fn new(constraints: &'a Constraints, options: &'a Options) -> Result<(Self, Graph)> {
        let relations = [
            (&constraints.validity, Kinds { validity: true, ..Kinds::default() }),
            (&constraints.proximity, Kinds { proximity: true, ..Kinds::default() }),
            (&constraints.coincidence, Kinds { coincidence: true, ..Kinds::default() }),
            (&constraints.conditional_validity, Kinds { conditional: true, ..Kinds::default() }),
            (&constraints.condition, Kinds { condition: true, ..Kinds::default() }),
        ];
        let model = relations
            .iter()
            .fold(constraints.domain.space().align_params(constraints.context.space()), |model, kind| {
                model.align_params(kind.0.space())
            });
        let mut known =
            constraints.context.params()?.unshifted_simple_hull()?.remove_divs()?.constraints()?;
        known.retain(|constraint| constraint.constant().bits() <= TYPE_BOUND_BITS);
        let known = Set::universe(constraints.context.params()?.space()).add_constraints(&known)?;

        let (mut domains, mut graph) = (Vec::new(), Graph::default());
        for domain in constraints.domain.intersect_params(&known)?.align_params(&model).sets() {
            let mut free = vector::identity(domain.dim(Dim::Set));
            for equality in domain.affine_hull()?.remove_divs()?.constraints()? {
                eliminate(&mut free, &coefficients(&equality)[1 + domain.dim(Dim::Param)..]);
            }
            graph.free.insert(domains.len(), free);
            domains.push(domain);
        }
        let problem = Self { constraints, options, parameters: model.dim(Dim::Param), domains };
        let positions: HashMap<Space, usize> =
            problem.domains.iter().map(|domain| domain.space().clone()).zip(0..).collect();
        let mut between: BTreeMap<(usize, usize), Vec<(BasicSet, Kinds)>> = BTreeMap::new();
        for (relation, kinds) in relations {
            for pairs in UnionMap::align_params(relation, &model).maps() {
                let pairs = untagged(&pairs, |space| positions.contains_key(space))?;
                let Some((from, to)) =
                    positions.get(&pairs.space().domain()).zip(positions.get(&pairs.space().range()))
                else {
                    continue;
                };
                let pieces = between.entry((*from, *to)).or_default();
                for piece in pairs.wrap().basic_sets() {
                    match pieces.iter_mut().find(|known| known.0.plain_is_equal(&piece)) {
                        Some(known) => known.1 = known.1.and(kinds),
                        None => pieces.push((piece, kinds)),
                    }
                }
            }
        }
        for ((from, to), pieces) in between {
            let inside = Map::from_domain_and_range(&problem.domains[from], &problem.domains[to])?.wrap();
            for (piece, kinds) in pieces {
                let pairs = Set::from(piece).intersect(&inside)?;
                graph.add_edges(
                    &Edge {
                        from,
                        to,
                        kinds,
                        pairs: BasicSet::empty(pairs.space()),
                        is_local: false,
                        generators: Rc::default(),
                    },
                    &pairs,
                )?;
            }
        }
        Ok((problem, graph))
    }

    pub fn function(&self, statement: usize, row: &[Int]) -> Result<Aff> {
        Ok(Aff::from_row(self.domains[statement].space(), row)?)
    }

    /// The coefficients of the second instance's value minus the first's.
    fn distance(&self, edge: &Edge, rows: &Rows) -> Vector {
        let (from, to, shared) = (&rows[&edge.from], &rows[&edge.to], 1 + self.parameters);
        let common = to[..shared].iter().zip(from).map(|(a, b)| a - b);
        common.chain(from[shared..].iter().map(|entry| -entry)).chain(to[shared..].iter().cloned()).collect()
    }

    /// The graph below band members with these rows.
    pub fn below<'r>(&self, graph: &Graph, members: impl Iterator<Item = &'r Rows> + Clone) -> Result<Graph> {
        let mut below = Graph { free: graph.free.clone(), edges: Vec::new() };
        for (statement, free) in &mut below.free {
            for rows in members.clone() {
                eliminate(free, &rows[statement][1 + self.parameters..]);
            }
        }
        // Two runs of one statement that nothing tells apart are the same instance.
        for edge in graph
            .edges
            .iter()
            .filter(|edge| edge.from != edge.to || !below.free[&edge.from].is_empty())
            .collect::<Vec<_>>()
        {
            let distances: Vec<Vector> = members.clone().map(|rows| self.distance(edge, rows)).collect();
            let generators = edge.generators()?;
            let (mut is_always_tied, mut is_never_tied) = (true, false);
            for distance in &distances {
                let is_level =
                    generators.homogeneous_lines().iter().all(|line| vector::dot(line, distance).is_zero());
                let signs = || {
                    generators
                        .homogeneous_rays()
                        .iter()
                        .map(|ray| (vector::dot(ray, distance).sign(), ray[0].sign()))
                };
                is_always_tied &= is_level && signs().all(|(sign, _)| sign == 0);
                is_never_tied |= is_level && signs().all(|(sign, least)| sign >= least);
            }
            if is_always_tied {
                below.edges.push(edge.clone());
            } else if !is_never_tied {
                let tied =
                    edge.pairs.intersect(&BasicSet::from_rows(edge.pairs.space(), &distances, &[])?)?;
                below.add_edges(edge, &tied.into())?;
            }
        }
        Ok(below)
    }

    /// The pairs of the edge with a negative distance, or with any but zero if `either_way`.
    pub fn pairs_apart(&self, edge: &Edge, rows: &Rows, either_way: bool) -> Result<Set> {
        let distance = Aff::from_row(edge.pairs.space(), &self.distance(edge, rows))?;
        let zero = Aff::zero(edge.pairs.space());
        Ok(if either_way { distance.ne_set(&zero)? } else { distance.lt_set(&zero)? }
            .intersect(&edge.pairs.clone().into())?)
    }
}

impl Kinds {
    fn and(self, other: Self) -> Self {
        Self {
            validity: self.validity || other.validity,
            proximity: self.proximity || other.proximity,
            coincidence: self.coincidence || other.coincidence,
            conditional: self.conditional || other.conditional,
            condition: self.condition || other.condition,
        }
    }

    pub fn orders(self) -> bool {
        self.validity || self.conditional
    }
}

impl Edge {
    /// In the coordinates `[1, parameters.., first instance.., second instance..]`. They span the
    /// rational pairs, which is more than the integer ones and so is safe.
    pub fn generators(&self) -> Result<&Generators> {
        if let Some(known) = self.generators.get() {
            return Ok(known);
        }
        let found = self.pairs.generators()?;
        Ok(self.generators.get_or_init(|| found))
    }
}

impl Graph {
    /// Adds an edge like `model` for each disjunct that has a point.
    pub fn add_edges(&mut self, model: &Edge, pairs: &Set) -> Result<()> {
        for pairs in pairs.basic_sets() {
            if !pairs.is_empty()? {
                self.edges.push(Edge { pairs, generators: Rc::default(), ..model.clone() });
            }
        }
        Ok(())
    }

    pub fn rank(&self) -> usize {
        self.free.values().map(Vec::len).max().unwrap_or(0)
    }

    /// The subgraphs on the given disjoint lists of statements.
    pub fn split(&self, parts: &[Vec<usize>]) -> Vec<Self> {
        let owner: HashMap<usize, usize> =
            parts.iter().enumerate().flat_map(|(at, part)| part.iter().map(move |s| (*s, at))).collect();
        let subgraph = |part: &Vec<usize>| Self {
            free: part.iter().map(|s| (*s, self.free[s].clone())).collect(),
            edges: Vec::new(),
        };
        let mut graphs: Vec<Self> = parts.iter().map(subgraph).collect();
        for edge in &self.edges {
            if let Some(at) = owner.get(&edge.from).filter(|at| owner.get(&edge.to) == Some(at)) {
                graphs[*at].edges.push(edge.clone());
            }
        }
        graphs
    }

    /// The strongly connected components of the edges that order, sources first.
    pub fn components(&self) -> Vec<Vec<usize>> {
        let edges = self.edges.iter().filter(|edge| edge.kinds.orders()).map(|edge| (edge.from, edge.to));
        crate::components::in_order(self.free.keys().copied(), edges)
    }
}
