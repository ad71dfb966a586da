//! The integer program for one band member.
//!
//! Its variables, in the order in which they are minimized: the leading ones of the cost function;
//! the sums of the parameters' and of the counters' coefficients; and then each statement's own.
//! All are non-negative, so a counter's coefficient is the difference of two.

use std::collections::BTreeMap;

use polyloom_presburger::{Dim, Inequality, Int, LeastPoint};

use super::graph::{Edge, Graph, Problem, Rows};
use super::vector::{Vector, dot};
use crate::Result;

pub struct Program<'a> {
    problem: &'a Problem<'a>,
    /// The rows of statements outside the graph, which are given.
    given: &'a Rows,
    /// Where each statement's variables begin.
    starts: BTreeMap<usize, usize>,
    pub variables: usize,
    pub constraints: Vec<Inequality>,
}

pub fn sum(variables: impl Iterator<Item = usize>, factor: i64) -> impl Iterator<Item = (usize, Int)> {
    variables.map(move |variable| (variable, factor.into()))
}

impl<'a> Program<'a> {
    /// `leading` variables come first, and `extra` ones follow the two sums.
    pub fn new(problem: &'a Problem, graph: &Graph, given: &'a Rows, leading: usize, extra: usize) -> Self {
        let mut program = Self {
            problem,
            given,
            starts: BTreeMap::new(),
            variables: leading + 2 + extra,
            constraints: Vec::new(),
        };
        let mut totals = [leading, leading + 1]
            .map(|total| Inequality { terms: sum([total].into_iter(), 1).collect(), constant: 0.into() });
        for statement in graph.free.keys() {
            let (start, parameters) =
                (program.variables, program.variables + 2 * program.counters(*statement));
            totals[0].terms.extend(sum(parameters..parameters + problem.parameters, -1));
            totals[1].terms.extend(sum(start..parameters, -1));
            program.starts.insert(*statement, start);
            program.variables = parameters + problem.parameters + 1;
        }
        program.constraints.extend(totals);
        program
    }

    fn counters(&self, statement: usize) -> usize {
        self.problem.domains[statement].dim(Dim::Set)
    }

    /// The negative and the positive part of a counter's coefficient. Inner counters come first, so
    /// that of two equal choices the outer counter wins, and the positive sign.
    fn parts(&self, statement: usize, counter: usize) -> [usize; 2] {
        let negative = self.starts[&statement] + 2 * (self.counters(statement) - 1 - counter);
        [negative, negative + 1]
    }

    /// The change of a statement's row along a direction.
    pub fn slope(&self, statement: usize, direction: &[Int]) -> Inequality {
        let mut slope = Inequality::default();
        for (counter, step) in direction.iter().enumerate().filter(|(_, step)| !step.is_zero()) {
            slope.terms.extend(self.parts(statement, counter).into_iter().zip([-step, step.clone()]));
        }
        slope
    }

    /// A statement's row at a generator, given as its shared part and its own.
    fn value(&self, statement: usize, shared: &[Int], own: &[Int]) -> Inequality {
        if let Some(row) = self.given.get(&statement) {
            return Inequality {
                terms: Vec::new(),
                constant: dot(row, shared) + dot(&row[shared.len()..], own),
            };
        }
        let mut value = self.slope(statement, own);
        let start = self.starts[&statement] + 2 * own.len();
        value.terms.extend(
            (start..).zip(shared[1..].iter().chain(&shared[..1]).cloned()).filter(|term| !term.1.is_zero()),
        );
        value
    }

    /// The distance of the edge at a generator.
    fn distance(&self, edge: &Edge, generator: &[Int]) -> Inequality {
        let (shared, instances) = generator.split_at(1 + self.problem.parameters);
        let (first, second) = instances.split_at(self.counters(edge.from));
        if edge.from == edge.to {
            return self.slope(edge.to, &second.iter().zip(first).map(|(a, b)| a - b).collect::<Vector>());
        }
        let (mut distance, start) =
            (self.value(edge.to, shared, second), self.value(edge.from, shared, first).negated());
        distance.terms.extend(start.terms);
        distance.constant += start.constant;
        distance
    }

    /// Requires `sign * distance + slack >= 0` of all pairs. `slack` is linear in a generator's
    /// leading entries, and so is an affine function of the parameters.
    pub fn require(
        &mut self,
        edge: &Edge,
        sign: i32,
        slack: impl Fn(&[Int]) -> Vec<(usize, Int)>,
    ) -> Result<()> {
        let generators = edge.generators()?;
        for (generator, is_line) in generators
            .homogeneous_rays()
            .iter()
            .map(|ray| (ray, false))
            .chain(generators.homogeneous_lines().iter().map(|line| (line, true)))
        {
            let distance = self.distance(edge, generator);
            let mut constraint = if sign < 0 { distance.negated() } else { distance };
            constraint.terms.extend(slack(generator).into_iter().filter(|term| !term.1.is_zero()));
            if !constraint.terms.is_empty() || !constraint.constant.is_zero() {
                self.constraints.extend(is_line.then(|| constraint.negated()));
                self.constraints.push(constraint);
            }
        }
        Ok(())
    }

    pub fn limit_coefficients(&mut self, limit: u32) {
        for (statement, start) in &self.starts {
            let bound = |variable| Inequality {
                terms: sum([variable].into_iter(), -1).collect(),
                constant: limit.into(),
            };
            self.constraints.extend((*start..start + 2 * self.counters(*statement)).map(bound));
        }
    }

    /// Many generators give the same constraint, and short ones make sparse pivots.
    pub fn tidy(&mut self) {
        self.constraints.sort_unstable_by(|a, b| a.terms.len().cmp(&b.terms.len()).then_with(|| a.cmp(b)));
        self.constraints.dedup();
    }

    pub fn row(&self, statement: usize, solution: &LeastPoint) -> Vector {
        let (counters, parameters) = (self.counters(statement), self.problem.parameters);
        let start = self.starts[&statement] + 2 * counters;
        let shared = [start + parameters]
            .into_iter()
            .chain(start..start + parameters)
            .map(|variable| solution.coordinates()[variable].clone());
        let own = (0..counters).map(|counter| self.parts(statement, counter)).map(|[negative, positive]| {
            &solution.coordinates()[positive] - &solution.coordinates()[negative]
        });
        shared.chain(own).collect()
    }

    pub fn rows(&self, solution: &LeastPoint) -> Rows {
        self.starts.keys().map(|statement| (*statement, self.row(*statement, solution))).collect()
    }
}
