//! A version as loops: the contract between the cost model and the backend.
//!
//! Marks are attached to their loops, and subscripts are in terms of the counters. Whether a loop runs
//! in vectors, as a sum, as a search or as a register tile is decided here, once. The cost model prices that, reports
//! tell it, and the backend does it.

#![allow(missing_docs, reason = "only polyloom's own crates use this")]

mod index;
mod narrow;
mod register_tile;
mod search;
mod vectors;

use std::collections::HashMap;

use polyloom_astgen::{self as astgen, Ast, Expr as Index, Hooks, Site};
use polyloom_presburger::{Dim, Set};

pub use self::index::{as_literal, is_invariant, slope};
pub use self::narrow::{Widening, narrowed};
pub use self::register_tile::{RegisterTile, Shape};
pub use self::search::{SEARCHED_VECTORS, Search};
pub use self::vectors::{MAX_INTERLEAVED, Sum};
use crate::error::Result;
use crate::{Array, Body, Error, Expr, ExprKind, LoopMark, Prefetch, Program, Statement, Subscript};

pub enum Nest<'a> {
    Sequence(Vec<Nest<'a>>),
    Loop(Box<Loop<'a>>),
    If(Index, Box<Nest<'a>>, Box<Nest<'a>>),
    Call(Instance<'a>),
}

pub struct Loop<'a> {
    pub depth: usize,
    pub lower: Index,
    pub upper: Index,
    pub step: i64,
    pub is_parallel: bool,
    /// The width of its vectors, if it is marked and can run in them.
    pub lanes: Option<u32>,
    /// Whether its mark is `Lockstep`, so that a later part of its body may use what an earlier one has stored.
    pub is_lockstep: bool,
    sum_lanes: Option<u32>,
    search_lanes: Option<u32>,
    pub unroll: Option<u32>,
    /// Whether it takes steps of a marked register tile.
    is_tile_step: bool,
    pub prefetches: Vec<Prefetch>,
    pub body: Nest<'a>,
}

/// A statement at one place in the code.
pub struct Instance<'a> {
    pub statement: &'a Statement,
    pub body: &'a Body,
    arrays: &'a [Array],
    /// The counters of the source, in terms of those of the loops.
    coordinates: Vec<Index>,
    /// For each access and dimension, the subscript unless it depends on data.
    pub subscripts: Vec<Vec<Option<Index>>>,
    /// The value of each `Affine` and `Holds` in the statement, by the address of the node.
    affine_values: HashMap<*const ExprKind, Index>,
}

impl<'a> Instance<'a> {
    /// The value of an `Affine` or `Holds` of the statement.
    pub fn affine_value(&self, expr: &Expr) -> &Index {
        &self.affine_values[&std::ptr::from_ref(expr.kind())]
    }

    /// The array that it stores to.
    pub fn target(&self) -> &'a Array {
        &self.arrays[self.statement.accesses[self.body.target].array.0]
    }

    pub fn indices(&self) -> impl Iterator<Item = &Index> {
        self.subscripts.iter().flatten().flatten().chain(self.affine_values.values())
    }

    /// Whether two accesses evidently name the same element.
    pub fn same_element(&self, a: usize, b: usize) -> bool {
        let accesses = &self.statement.accesses;
        let affine = self.subscripts[a].iter().all(Option::is_some);
        a == b
            || (affine && accesses[a].array == accesses[b].array && self.subscripts[a] == self.subscripts[b])
    }

    fn at(statement: &'a Statement, arrays: &'a [Array], site: &mut Site) -> Result<Self> {
        let missing = || Error::new(format!("statement {} has accesses but no body", statement.name));
        let body = statement.body.as_ref().ok_or_else(missing)?;
        let mut pending: Vec<&Expr> = body.guard.iter().chain([&body.value]).collect();
        let mut subscripts = Vec::new();
        for access in &statement.accesses {
            let each = access.subscripts.iter().map(|subscript| match subscript {
                Subscript::Affine(function) => Ok(Some(site.value(function)?)),
                Subscript::Data(expr) => {
                    pending.push(expr);
                    Ok(None)
                }
            });
            subscripts.push(each.collect::<Result<_>>()?);
        }
        let mut affine_values = HashMap::new();
        while let Some(expr) = pending.pop() {
            pending.extend(expr.operands());
            let value = match expr.kind() {
                ExprKind::Affine(function) => site.value(function)?,
                ExprKind::Holds(set) => site.condition(set)?,
                _ => continue,
            };
            affine_values.insert(std::ptr::from_ref(expr.kind()), value);
        }
        Ok(Self { statement, body, arrays, coordinates: Vec::new(), subscripts, affine_values })
    }
}

impl Loop<'_> {
    /// The name of a counter of the source that this loop moves.
    pub fn source_counter(&self) -> Option<&str> {
        self.body.instances().filter(|call| call.statement.line > 0).find_map(|call| {
            let moved = call.coordinates.iter().position(|index| !is_invariant(index, self.depth))?;
            call.statement.domain.space().dim_id(Dim::Set, moved).map(|id| id.name())
        })
    }
}

impl<'a> Nest<'a> {
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Nest::Sequence(parts) => parts.iter().collect(),
            Nest::Loop(scan) => vec![&scan.body],
            Nest::If(_, then, otherwise) => vec![then, otherwise],
            Nest::Call(_) => Vec::new(),
        }
    }

    /// The bounds or the condition of this node itself.
    pub fn controls(&self) -> Vec<&Index> {
        match self {
            Nest::Loop(scan) => vec![&scan.lower, &scan.upper],
            Nest::If(condition, ..) => vec![condition],
            _ => Vec::new(),
        }
    }

    /// This node and all below it, each before its children.
    pub fn nodes(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children().into_iter().flat_map(Self::nodes)).collect()
    }

    pub fn loops(&self) -> impl Iterator<Item = &Loop<'a>> {
        self.nodes()
            .into_iter()
            .filter_map(|node| if let Nest::Loop(scan) = node { Some(&**scan) } else { None })
    }

    pub fn instances(&self) -> impl Iterator<Item = &Instance<'a>> {
        self.nodes()
            .into_iter()
            .filter_map(|node| if let Nest::Call(call) = node { Some(call) } else { None })
    }

    pub fn has_parallel_loop(&self) -> bool {
        self.loops().any(|scan| scan.is_parallel)
    }
}

/// The loops of a program, for parameters in `known`.
pub fn of<'a>(program: &'a Program, known: &Set) -> Result<Nest<'a>> {
    let by_name = program.statements.iter().map(|statement| (&statement.name[..], statement));
    let mut hooks = Statements(by_name.collect(), &program.arrays);
    convert(astgen::generate_with(&program.schedule, known, &mut hooks)?, &mut Vec::new())
}

/// The loops of a survey, which can rely only on the tests that have led to `known`.
pub fn of_survey<'a>(program: &'a Program, known: &Set) -> Result<Nest<'a>> {
    of(program, &crate::model::plain_facts(&[known])?)
}

struct Statements<'a>(HashMap<&'a str, &'a Statement>, &'a [Array]);

impl<'a> Hooks for Statements<'a> {
    type Data = Instance<'a>;
    type Error = Error;

    fn statement(&mut self, site: &mut Site) -> Result<Instance<'a>> {
        let name = site.id().map_or("", |id| id.name());
        let unknown = || Error::new(format!("the schedule runs {name}, which is no statement"));
        Instance::at(self.0.get(name).ok_or_else(unknown)?, self.1, site)
    }
}

fn convert<'a>(ast: Ast<Instance<'a>>, marks: &mut Vec<(usize, LoopMark)>) -> Result<Nest<'a>> {
    Ok(match ast {
        Ast::Block(parts) => {
            let mut parts = parts.into_iter().map(|part| convert(part, marks)).collect::<Result<Vec<_>>>()?;
            if parts.len() == 1 { parts.remove(0) } else { Nest::Sequence(parts) }
        }
        Ast::For(scan) => {
            let depth = scan.counter.0;
            let mut result = Loop {
                depth,
                lower: scan.lower,
                upper: scan.upper.ok_or_else(|| Error::new("a loop never ends"))?,
                step: scan.step.to_i64().ok_or_else(|| Error::new("a step does not fit in 64 bits"))?,
                is_parallel: false,
                lanes: None,
                is_lockstep: false,
                sum_lanes: None,
                search_lanes: None,
                unroll: None,
                is_tile_step: false,
                prefetches: Vec::new(),
                body: convert(scan.body, marks)?,
            };
            for (_, mark) in marks.iter().filter(|mark| mark.0 == depth) {
                let width = |lanes: u32| Some(lanes).filter(|n| *n > 1 && n.is_power_of_two());
                match *mark {
                    LoopMark::Parallel => result.is_parallel = true,
                    LoopMark::Vector(lanes) => result.lanes = width(lanes),
                    LoopMark::Lockstep(lanes) => (result.lanes, result.is_lockstep) = (width(lanes), true),
                    LoopMark::Sum(lanes) => result.sum_lanes = width(lanes),
                    LoopMark::Search(lanes) => result.search_lanes = width(lanes),
                    LoopMark::Unroll(count) => result.unroll = Some(count),
                    LoopMark::RegisterTile | LoopMark::Prefetch(_) => {}
                }
            }
            for (_, mark) in marks.iter().filter(|_| result.unroll.is_none()) {
                match *mark {
                    LoopMark::RegisterTile => result.is_tile_step = true,
                    LoopMark::Prefetch(what) => result.prefetches.push(what),
                    _ => {}
                }
            }
            result.lanes = result.lanes.filter(|_| result.fits_lanes());
            Nest::Loop(Box::new(result))
        }
        Ast::If(branch) => {
            let then = convert(branch.then, marks)?;
            let otherwise =
                branch.otherwise.map_or(Ok(Nest::Sequence(Vec::new())), |ast| convert(ast, marks))?;
            Nest::If(branch.condition, Box::new(then), Box::new(otherwise))
        }
        Ast::Mark(mark) => {
            let outer = marks.len();
            marks.extend(LoopMark::from_id(&mark.id).map(|meaning| (mark.depth, meaning)));
            let body = convert(mark.body, marks)?;
            marks.truncate(outer);
            body
        }
        Ast::Call(call) => Nest::Call(Instance { coordinates: call.arguments, ..call.data }),
        _ => return Err(Error::new("a loop AST node of an unknown kind")),
    })
}
