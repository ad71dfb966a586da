//! Band members: Pluto's, which carry as little as possible, and Feautrier's, which carry as much.

use std::collections::BTreeMap;

use polyloom_presburger::{Inequality, Int, LeastPoint};

use super::Cost;
use super::graph::{Edge, Graph, Problem, Rows};
use super::program::{Program, sum};
use super::vector::{Vector, dot, eliminate};
use crate::Result;

/// The cases that one search for an independent member may try. Giving up only makes the band shorter.
const MAX_CASES: usize = 4000;
/// The variables that bound the distances: the sum of the parameters' factors, and the constant.
const BOUND: usize = 2;

#[derive(Clone)]
pub struct Member {
    pub rows: Rows,
    pub is_coincident: bool,
}

#[derive(Clone, Default)]
pub struct Band {
    pub members: Vec<Member>,
    /// How many of the members are coincident and tell some instances apart.
    pub parallelism: usize,
    /// How many tell some instances apart.
    pub depth: usize,
}

/// An earlier band that the graph's statements are to join, and the edges between the two.
pub struct FusionTarget<'a> {
    pub band: &'a Band,
    pub edges: &'a [&'a Edge],
}

/// What one member must do beyond being legal.
#[derive(Clone, Copy)]
struct Goal {
    is_coincident: bool,
    bounds_distances: bool,
    /// Statements with at least so many free directions must lose one.
    min_free: usize,
}

type Free = BTreeMap<usize, Vec<Vector>>;

impl Problem<'_> {
    /// A band that is as deep as it can be, coincident members first. With a target, it has the target's
    /// members, extended to the graph; or none, if that cannot be done.
    pub fn band(&self, graph: &Graph, target: Option<&FusionTarget>) -> Result<Band> {
        let (mut band, mut free) = (Band::default(), graph.free.clone());
        let mut wants_coincident = true;
        loop {
            let rank = free.values().map(Vec::len).max().unwrap_or(0);
            let member = match target {
                Some(target) if band.members.len() < target.band.members.len() => {
                    let given = &target.band.members[band.members.len()];
                    let goal = Goal {
                        is_coincident: given.is_coincident,
                        bounds_distances: true,
                        min_free: rank.max(1),
                    };
                    let attempt = |goal| self.member(graph, &free, target.edges, &given.rows, goal);
                    let may_idle = rank < target.band.members.len() - band.members.len();
                    match attempt(goal)? {
                        None if may_idle && rank > 0 => attempt(Goal { min_free: usize::MAX, ..goal })?,
                        found => found,
                    }
                }
                None if rank > 0 => {
                    self.next_member(graph, &free, &mut wants_coincident, band.members.is_empty())?
                }
                _ => return Ok(band),
            };
            let Some(member) = member else {
                return Ok(if target.is_some() { Band::default() } else { band });
            };
            let mut is_new = false;
            for (statement, free) in &mut free {
                let is_deepest = free.len() == rank;
                is_new |=
                    eliminate(free, &member.rows[statement][1 + self.parameters..]).is_some() && is_deepest;
            }
            band.depth += usize::from(is_new);
            band.parallelism += usize::from(is_new && member.is_coincident);
            band.members.push(member);
        }
    }

    fn next_member(
        &self,
        graph: &Graph,
        free: &Free,
        wants_coincident: &mut bool,
        is_first: bool,
    ) -> Result<Option<Member>> {
        let min_free = free.values().map(Vec::len).max().unwrap_or(0);
        let has_proximity =
            self.options.cost == Cost::Distance && graph.edges.iter().any(|edge| edge.kinds.proximity);
        let has_coincidence = graph.edges.iter().any(|edge| edge.kinds.coincidence);
        loop {
            // Distances may have no affine bound, as on a domain without one.
            for bounds_distances in [true, false].into_iter().skip(usize::from(!has_proximity)) {
                let goal = Goal { is_coincident: *wants_coincident, bounds_distances, min_free };
                if let Some(member) = self.member(graph, free, &[], &Rows::new(), goal)? {
                    return Ok(Some(member));
                }
            }
            if !std::mem::take(wants_coincident)
                || !has_coincidence
                || (is_first && self.options.outer_coincidence)
            {
                return Ok(None);
            }
        }
    }

    fn member(
        &self,
        graph: &Graph,
        free: &Free,
        joining: &[&Edge],
        given: &Rows,
        goal: Goal,
    ) -> Result<Option<Member>> {
        let parameters = self.parameters;
        let mut program = Program::new(self, graph, given, BOUND, 2 * parameters);
        let factors = BOUND + 2;
        program.constraints.push(Inequality {
            terms: sum(0..1, 1).chain(sum(factors..factors + 2 * parameters, -1)).collect(),
            constant: 0.into(),
        });
        let bound = |generator: &[Int]| {
            let factors = generator[1..=parameters]
                .iter()
                .enumerate()
                .flat_map(|(at, value)| [(factors + 2 * at, -value), (factors + 2 * at + 1, value.clone())]);
            factors.chain([(1, generator[0].clone())]).collect()
        };
        for edge in graph.edges.iter().chain(joining.iter().copied()) {
            let is_outside = given.contains_key(&edge.from) || given.contains_key(&edge.to);
            let is_tied = edge.is_local || (edge.kinds.coincidence && goal.is_coincident);
            let is_forward = is_tied || edge.kinds.validity || (edge.kinds.conditional && is_outside);
            for (sign, is_required) in [(1, is_forward), (-1, is_tied)] {
                if is_required {
                    program.require(edge, sign, |_| Vec::new())?;
                } else if edge.kinds.proximity && goal.bounds_distances {
                    program.require(edge, sign, bound)?;
                }
            }
        }
        program.limit_coefficients(self.options.max_coefficient);
        program.tidy();
        let mut solution = LeastPoint::new(program.variables);
        if !solution.solve(&[&program.constraints])? {
            return Ok(None);
        }
        let mut search = Search {
            program: &program,
            free,
            min_free: goal.min_free,
            parameters,
            cases: Vec::new(),
            tried: 0,
        };
        Ok(search
            .independent(solution)?
            .map(|solution| Member { rows: program.rows(&solution), is_coincident: goal.is_coincident }))
    }

    /// A member that orders as many edges as it can, each of them wholly, unless it can order none.
    pub fn carrying_member(&self, graph: &Graph) -> Result<Option<Rows>> {
        let edges: Vec<&Edge> = graph.edges.iter().filter(|edge| edge.kinds.orders()).collect();
        let given = Rows::new();
        // One variable for each edge says that it is left to the inner loops, and the first counts those.
        let mut program = Program::new(self, graph, &given, 1, edges.len());
        let first = 3;
        program.constraints.push(Inequality {
            terms: sum(0..1, 1).chain(sum(first..first + edges.len(), -1)).collect(),
            constant: 0.into(),
        });
        for (left, edge) in (first..).zip(&edges) {
            program.require(edge, 1, |_| Vec::new())?;
            let start = program.constraints.len();
            program.require(edge, 1, |generator| vec![(left, generator[0].clone())])?;
            for constraint in &mut program.constraints[start..] {
                if let Some((_, weight)) = constraint.terms.last().filter(|term| term.0 == left) {
                    constraint.constant = &constraint.constant - weight;
                }
            }
        }
        program.tidy();
        let mut solution = LeastPoint::new(program.variables);
        let carries =
            solution.solve(&[&program.constraints])? && solution.coordinates()[0] < edges.len() as i64;
        Ok(carries.then(|| program.rows(&solution)))
    }
}

/// A search for rows that change along a free direction. That is no convex condition, so it goes by
/// cases: which direction is the first to change, and which way.
struct Search<'a> {
    program: &'a Program<'a>,
    free: &'a Free,
    min_free: usize,
    parameters: usize,
    cases: Vec<Inequality>,
    tried: usize,
}

impl Search<'_> {
    fn independent(&mut self, relaxed: LeastPoint) -> Result<Option<LeastPoint>> {
        let is_idle = |(statement, free): &(&usize, &Vec<Vector>)| {
            let row = self.program.row(**statement, &relaxed);
            free.iter().all(|direction| dot(direction, &row[1 + self.parameters..]).is_zero())
        };
        let Some((statement, directions)) =
            self.free.iter().filter(|(_, free)| free.len() >= self.min_free).find(is_idle)
        else {
            return Ok(Some(relaxed));
        };
        let mut options: Vec<(Vec<Inequality>, LeastPoint)> = Vec::new();
        let mut unchanged = Vec::new();
        for direction in directions {
            let slope = self.program.slope(*statement, direction);
            for mut change in [slope.clone(), slope.negated()] {
                change.constant = (-1).into();
                let case = [&[change][..], &unchanged].concat();
                if let Some(solution) = self.solved(&relaxed, &case)? {
                    // Nothing can be better than one coefficient more at the same distances.
                    let is_ideal = solution.coordinates()[..=BOUND] == relaxed.coordinates()[..=BOUND]
                        && solution.coordinates()[BOUND + 1] == &relaxed.coordinates()[BOUND + 1] + 1;
                    if !is_ideal {
                        options.push((case, solution));
                    } else if let Some(found) = self.under(case, solution)? {
                        return Ok(Some(found));
                    }
                }
            }
            unchanged.extend([slope.negated(), slope]);
        }
        options.sort_by(|a, b| a.1.coordinates().cmp(b.1.coordinates()));
        for (case, solution) in options {
            if let Some(found) = self.under(case, solution)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn solved(&mut self, start: &LeastPoint, case: &[Inequality]) -> Result<Option<LeastPoint>> {
        self.tried += 1;
        let mut solution = start.clone();
        Ok((self.tried <= MAX_CASES && solution.solve(&[case, &self.cases, &self.program.constraints])?)
            .then_some(solution))
    }

    fn under(&mut self, case: Vec<Inequality>, solution: LeastPoint) -> Result<Option<LeastPoint>> {
        let outer = self.cases.len();
        self.cases.extend(case);
        let found = self.independent(solution);
        self.cases.truncate(outer);
        found
    }
}
