//! Builds the schedule tree of one version, from the outside in.
//!
//! A group of instances is split into strongly connected components. Products get their own nest,
//! neighbours that share data are fused again, and each of the rest gets a permutable band that is
//! tiled and put in its best order. Where no band spans a component, its outermost loop stays and
//! the body is planned anew.

pub mod axis;
mod band;
pub mod copy;
mod fusion;
pub mod group;
mod innermost;
mod lanes;
pub mod matrix;
mod nest;
pub mod original;
mod pivot;
mod product;
pub mod short;
mod steps;
pub mod strides;
mod tiles;
mod transpose;
mod triangle;

use polyloom_presburger::{Dim, Map, Set};
use polyloom_schedule_tree::{Node, ScheduleTree};
use polyloom_scop::{Array, LoopMark, Program, Statement};

use self::axis::{Axis, marked};
use self::group::{Dependence, Group, Part, sequence};
use self::innermost::MIN_PREFETCHING_ACCUMULATORS;
pub use self::lanes::widths;
use self::matrix::unit;
use self::short::ShortLoops;
use self::strides::{Footprint, Stride};
pub use self::tiles::cache_bytes;
use crate::recipe::{Expansion, Recipe};
use crate::{Options, Remark, Result};

#[derive(Clone)]
pub struct Planner<'a> {
    pub options: &'a Options,
    pub recipe: Recipe,
    /// The region's, and then the buffers.
    pub arrays: Vec<Array>,
    /// The region's, and then the copies.
    pub statements: Vec<Statement>,
    /// The same before any was made to read a buffer.
    pub source: Vec<Statement>,
    pub footprints: Vec<Vec<Footprint>>,
    /// The order of the source.
    pub levels: Vec<Axis>,
    /// By statement; those beyond its end have none.
    pub short: Vec<ShortLoops>,
    pub root: Group,
    pub outcome: Outcome,
}

/// What planning has found out, beside the tree.
#[derive(Clone, Default)]
pub struct Outcome {
    pub remarks: Vec<Remark>,
    pub has_products: bool,
    /// Whether independent chains of operations have been jammed.
    pub has_jammed_chains: bool,
    /// Whether the sweeps of a stencil could share their innermost loop.
    pub has_stencil: bool,
    /// Whether a scalar has become a matrix that outgrows the caches at some sizes.
    pub has_growing_scalars: bool,
    /// Parameter values outside these sets must not run the tree.
    pub requirements: Vec<Set>,
}

impl<'a> Planner<'a> {
    /// `together` lists statements of one loop body that must stay in one loop body.
    pub fn new(
        program: &Program,
        levels: Vec<Axis>,
        short: Vec<ShortLoops>,
        together: &[Vec<usize>],
        known: &Set,
        options: &'a Options,
        recipe: Recipe,
    ) -> Result<Self> {
        let statements = program.statements.clone();
        let mut root = Group {
            dependences: original::conflicts(&statements, &levels, known, |_| false)?,
            ..Group::default()
        };
        for (position, statement) in statements.iter().enumerate() {
            if !statement.domain.is_empty()? {
                let (mut part, width) =
                    (Part::new(statement.domain.clone())?, statement.domain.dim(Dim::Set));
                for dimension in width - short.get(position).map_or(0, Vec::len)..width {
                    part.free = matrix::restrict(part.free, &unit(dimension, width));
                }
                root.parts.insert(position, part);
            }
        }
        let mut planner = Self {
            options,
            recipe,
            arrays: program.arrays.clone(),
            footprints: statements
                .iter()
                .map(|statement| Footprint::all(statement, &program.arrays))
                .collect(),
            source: statements.clone(),
            statements,
            levels,
            short,
            root,
            outcome: Outcome::default(),
        };
        for bundle in together.iter().chain(&planner.tuple_bodies()) {
            for (position, &later) in bundle.iter().enumerate() {
                // A statement under a condition ties its neighbours only where it runs.
                for &earlier in bundle[..position].iter().rev() {
                    planner.keep_together(earlier, later)?;
                    let [a, b] = [earlier, later].map(|s| planner.source[s].domain.reset_tuple_id());
                    if a.dim(Dim::Set) != b.dim(Dim::Set) || b.is_subset(&a)? {
                        break;
                    }
                }
            }
        }
        Ok(planner)
    }

    /// The bodies of innermost loops that write the fields of tuples. They are vectorized as they stand.
    fn tuple_bodies(&self) -> Vec<Vec<usize>> {
        let mut bodies: Vec<Vec<usize>> = Vec::new();
        for statement in self.root.statements() {
            match bodies.last_mut() {
                Some(body) if original::same_body(&self.levels, body[0], statement) => body.push(statement),
                _ => bodies.push(vec![statement]),
            }
        }
        let writes_field = |statement: &usize| {
            let innermost = self
                .levels
                .iter()
                .map(|level| level.row(*statement))
                .rfind(|row| row.iter().any(|c| *c != 0));
            let direction: Vec<i64> = innermost.into_iter().flatten().map(i64::abs).collect();
            self.footprints[*statement].iter().any(|f| f.is_write && f.stride(&direction) == Stride::Near)
        };
        bodies.retain(|body| body.iter().any(writes_field));
        bodies
    }

    fn keep_together(&mut self, a: usize, b: usize) -> Result<()> {
        for (from, to) in [(a, b), (b, a)] {
            let all = Map::from_domain_and_range(&self.source[from].domain, &self.source[to].domain)?;
            let mut together = Dependence { is_artificial: true, ..Dependence::new(from, to, &all)? };
            let common = &self.levels[..original::common_levels(&self.levels, a, b)];
            for level in common.iter().filter(|level| !level.of(a).is_constant()) {
                together = together.tied(level)?;
            }
            if !together.pairs.is_empty()? {
                self.root.dependences.push(together);
            }
        }
        Ok(())
    }

    pub fn plan(mut self) -> Result<(Program, Outcome)> {
        let root = std::mem::take(&mut self.root);
        let node = match self.recipe.expansion {
            Expansion::InStrips(size) => self.in_strips(&root, 0, size)?,
            _ => self.group(&root)?,
        };
        let tree = ScheduleTree::new(root.filter(), node)?;
        Ok((Program::new(self.arrays, self.statements, tree), self.outcome))
    }

    /// Cuts each outermost loop of the source into strips, and plans one strip. The order is legal, as
    /// no dependence goes backwards along such a loop.
    fn in_strips(&mut self, group: &Group, level: usize, size: i64) -> Result<Node> {
        let Some(axis) = self.levels.get(level).cloned().filter(|_| group.depth() > 1) else {
            return self.group(group);
        };
        let Some(parts) = group.by_position(&axis) else {
            let strips = axis.block(size)?;
            let mut strip = group.clone();
            strip.outer.push(strips.clone());
            let is_parallel = self.wants_threads(group) && group.carried(&axis)?.is_none();
            strip.is_threaded = is_parallel;
            return Ok(marked(
                self.thread_mark(group, is_parallel),
                group.band([&strips])?,
                self.group(&strip)?,
            ));
        };
        let branches =
            parts.iter().map(|part| Ok((part.statement_filter(), self.in_strips(part, level + 1, size)?)));
        Ok(sequence(branches.collect::<Result<_>>()?))
    }

    pub fn group(&mut self, group: &Group) -> Result<Node> {
        polyloom_presburger::tick(1)?;
        if group.depth() == 0 {
            return self.one_iteration(group);
        }
        let mut branches = Vec::new();
        for cluster in self.clusters(group)? {
            branches.push((cluster.group().statement_filter(), self.cluster(cluster)?));
        }
        Ok(sequence(branches))
    }

    /// Plans a group that no sequence can split.
    fn component(&mut self, group: &Group) -> Result<Node> {
        if group.depth() == 0 {
            return self.one_iteration(group);
        }
        if let Some(node) = self.tiled_table(group)? {
            return Ok(node);
        }
        if let Some(node) = self.blocked_pivots(group)? {
            return Ok(node);
        }
        if let Some(node) = self.blocked_factorization(group)? {
            return Ok(node);
        }
        if let Some(level) = self.loop_around_product(group)? {
            return self.outer_loop(group, &level);
        }
        if let Some(node) = self.rows_of_triangle(group)? {
            return Ok(node);
        }
        let band = self.band(group)?;
        if group.is_spanned_by(&band) {
            return self.with_transposed_operands(group, &band)?.map_or_else(|| self.nest(group, &band), Ok);
        }
        match self.loop_to_peel(group, &band)? {
            Some(level) => self.outer_loop(group, &level),
            None => self.as_written(group, 0),
        }
    }

    /// Orders statements that have no loops left but short ones.
    fn one_iteration(&mut self, group: &Group) -> Result<Node> {
        let mut group = group.clone();
        let has_loops = |statement: usize| self.short.get(statement).is_some_and(|short| !short.is_empty());
        group.dependences.retain(|d| !d.is_artificial || (has_loops(d.from) && has_loops(d.to)));
        let mut branches = Vec::new();
        for component in group.components() {
            let is_alone = component.parts.len() == 1
                && component.dependences.is_empty()
                && !component.statements().any(has_loops);
            branches.push((
                component.statement_filter(),
                if is_alone { Node::leaf() } else { self.as_written(&component, 0)? },
            ));
        }
        Ok(sequence(branches))
    }

    /// The order of the source from `level` on, which is legal for any group.
    pub fn as_written(&self, group: &Group, level: usize) -> Result<Node> {
        let Some(axis) = self.levels.get(level) else { return Ok(Node::leaf()) };
        let Some(parts) = group.by_position(axis) else {
            let extent = group.statements().filter_map(|s| self.short_extent(s, axis)).max();
            let unroll = extent.map(|extent| LoopMark::Unroll(extent as u32));
            let slid = if extent.is_some() { self.within_window(group, axis)? } else { None };
            return Ok(marked(
                unroll,
                group.band([slid.as_ref().unwrap_or(axis)])?,
                self.as_written(group, level + 1)?,
            ));
        };
        let branches =
            parts.iter().map(|part| Ok((part.statement_filter(), self.as_written(part, level + 1)?)));
        Ok(sequence(branches.collect::<Result<_>>()?))
    }

    pub fn add_statement(&mut self, statement: Statement) -> usize {
        self.footprints.push(Footprint::all(&statement, &self.arrays));
        self.source.push(statement.clone());
        self.statements.push(statement);
        self.statements.len() - 1
    }

    pub fn line(&self, group: &Group) -> u32 {
        group.deepest().next().map_or(0, |statement| self.source[statement].line)
    }

    pub fn remark(&mut self, remark: Remark) {
        if !self.outcome.remarks.contains(&remark) {
            self.outcome.remarks.push(remark);
        }
    }

    /// One pair of a dependence, in words.
    pub fn example(&self, dependence: &Dependence) -> Result<String> {
        let point = dependence.pairs.sample_point()?;
        let values = point.as_ref().map_or(&[][..], |point| point.coordinates(Dim::Set));
        let (first, second) =
            values.split_at(values.len().min(self.source[dependence.from].domain.dim(Dim::Set)));
        let [from, to] = [(dependence.from, first), (dependence.to, second)].map(|(statement, values)| {
            let values: Vec<_> = values.iter().map(ToString::to_string).collect();
            let statement = &self.source[statement];
            match statement.line {
                0 => format!("{}[{}]", statement.name, values.join(", ")),
                line => format!("iteration ({}) of line {line}", values.join(", ")),
            }
        });
        Ok(format!("{to} must wait for {from}"))
    }
}
