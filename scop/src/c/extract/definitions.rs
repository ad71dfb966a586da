//! What each plain variable stands for at each point of the region.
//!
//! A use looks through to the assignment that reaches it. So most integers and all pointers are never
//! stored, and a value that is cheap to compute again can move into the statement that uses it.

use std::collections::HashSet;
use std::ops::Range;

use polyloom_presburger::tick;

use super::formula::Formula;
use super::paths::Root;
use super::polynomial::{Atom, Poly};
use super::{Extractor, Lesson, Outcome};
use crate::AccessKind;
use crate::c::syntax::{ExprId, SymbolId};

/// The largest definition that is looked through. Each assignment could otherwise double it.
pub const MAX_DEFINITION: usize = 4096;

/// The definitions in force: the latest one, which leads to the others.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Scope(Option<usize>);

/// A point that the walk has passed.
#[derive(Clone, Copy, Default)]
pub struct Point {
    pub scope: Scope,
    /// Whether data decides if it is reached.
    pub is_guarded: bool,
    pub loops: usize,
    pub drafts: usize,
}

#[derive(Clone)]
pub enum Meaning {
    Undefined,
    Counter(Poly),
    /// The counter of a loop whose bounds are data: so far from the value that `start` had at `point`.
    Beyond {
        start: ExprId,
        point: Point,
        distance: Atom,
        condition: ExprId,
    },
    Assigned {
        target: ExprId,
        value: ExprId,
        /// Whether it is known that the value is no polynomial.
        is_data: bool,
        /// Its operations, with those of the definitions that it leads to.
        size: usize,
    },
    /// What it is at the end of either arm of an affine `if`.
    Either(Formula, [Scope; 2]),
    /// Only its memory tells. It is what it was in one of these scopes.
    Stored([Scope; 2]),
}

#[derive(Clone)]
pub struct Definition {
    symbol: SymbolId,
    pub meaning: Meaning,
    pub point: Point,
}

/// A read that happens later than in the source, because `expr` was moved.
pub struct Moved {
    expr: ExprId,
    root: Root,
    /// The statements that may run in between.
    passed: Range<usize>,
    /// The loops around the place that it comes from.
    loops: usize,
}

impl Extractor<'_> {
    pub(super) fn here(&self) -> Point {
        let (loops, drafts) = (self.first_values.len(), self.drafts.len());
        Point { scope: self.scope, is_guarded: !self.guards.is_empty(), loops, drafts }
    }

    pub(super) fn define(&mut self, symbol: SymbolId, meaning: Meaning) {
        self.definitions.push(Definition { symbol, meaning, point: self.here() });
        self.scope = Scope(Some(self.definitions.len() - 1));
    }

    /// Tells the definitions at the head of a loop that the body has ended here.
    pub(super) fn close_cycle(&mut self, at_head: Range<usize>) {
        for definition in &mut self.definitions[at_head] {
            if let Meaning::Stored([_, last]) = &mut definition.meaning {
                *last = self.scope;
            }
        }
    }

    /// `None` if the variable still has the value with which the region started.
    pub(super) fn definition_in(&self, mut scope: Scope, symbol: SymbolId) -> Outcome<Option<Definition>> {
        while let Scope(Some(index)) = scope {
            tick(1)?;
            let definition = &self.definitions[index];
            if definition.symbol == symbol {
                return Ok(Some(definition.clone()));
            }
            scope = definition.point.scope;
        }
        let undefined = Definition { symbol, meaning: Meaning::Undefined, point: Point::default() };
        Ok(self.code.is_own(symbol).then_some(undefined))
    }

    pub(super) fn loops_around_declaration(&self, symbol: SymbolId) -> Option<usize> {
        self.definitions
            .iter()
            .find(|definition| {
                definition.symbol == symbol && matches!(definition.meaning, Meaning::Undefined)
            })
            .map(|definition| definition.point.loops)
    }

    pub(super) fn definition_of(&self, symbol: SymbolId) -> Outcome<Option<Definition>> {
        self.definition_in(self.view.unwrap_or(self.scope), symbol)
    }

    /// The operations of a value, with those of the definitions that are looked through in it.
    pub(super) fn size_with_definitions(&self, value: ExprId) -> Outcome<usize> {
        let (mut size, mut loaded) = (self.code.size(value), Vec::new());
        self.code.any(value, &mut |part| {
            loaded.extend(self.code.loaded_variable(part));
            false
        });
        for symbol in loaded {
            let meaning = self.definition_of(symbol)?.map(|definition| definition.meaning);
            if let Some(Meaning::Assigned { size: inner @ ..=MAX_DEFINITION, .. }) = meaning {
                size += inner;
            }
        }
        Ok(size)
    }

    pub(super) fn seeing<T>(
        &mut self,
        scope: Scope,
        read: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        let outer = self.view.replace(scope);
        let result = read(self);
        self.view = outer;
        result
    }

    /// Reads an expression that the source has evaluated at `point`.
    pub(super) fn looking_back<T>(
        &mut self,
        point: Point,
        read: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        let outer = self.certainty;
        self.certainty = super::Certainty::at(point.is_guarded);
        let result = self.seeing(point.scope, read);
        self.certainty = outer;
        result
    }

    /// Like `looking_back`, for an expression that may load data. No store in between may change that.
    pub(super) fn moved_from<T>(
        &mut self,
        point: Point,
        expr: ExprId,
        read: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        let outer = self.moving.replace((expr, point));
        let result = self.looking_back(point, read);
        self.moving = outer;
        result
    }

    pub(super) fn note_moved_read(&mut self, root: Root) {
        if let Some((expr, Point { drafts, loops, .. })) = self.moving {
            self.moved.push(Moved { expr, root, passed: drafts..self.drafts.len(), loops });
        }
    }

    /// A read that moved into the loop that ends here passes all of it. Those from `first` on are inside.
    pub(super) fn pass_whole_loop(&mut self, first: usize) {
        let (loops, end) = (self.first_values.len(), self.drafts.len());
        self.moved[first..]
            .iter_mut()
            .filter(|moved| moved.loops <= loops)
            .for_each(|moved| moved.passed.end = end);
    }

    /// Takes back each move past a store to the same root. Other roots are tested for overlap.
    pub(super) fn check_moves(&self) -> Outcome<Vec<Lesson>> {
        let mut lessons = Vec::new();
        for Moved { expr, root, passed, .. } in &self.moved {
            tick(passed.len() as u64)?;
            let mut accesses = self.drafts[passed.clone()].iter().flat_map(|draft| &draft.accesses);
            if accesses.any(|access| access.kind != AccessKind::Read && access.path.root == *root) {
                lessons.push(Lesson::Stays(*expr));
            }
        }
        Ok(lessons)
    }

    /// The assignments that were not stored, and whose values are read from memory all the same.
    pub(super) fn check_stores(&self) -> Outcome<Vec<Lesson>> {
        let (mut pending, mut seen, mut lessons) = (self.reloaded.clone(), HashSet::new(), Vec::new());
        while let Some((symbol, scope)) = pending.pop() {
            match self.definition_in(scope, symbol)?.map(|definition| definition.meaning) {
                _ if !seen.insert((symbol, scope)) => {}
                Some(Meaning::Assigned { target, value, .. }) if self.unstored.contains(&(target, value)) => {
                    lessons.push(Lesson::Stored(target, value));
                }
                Some(Meaning::Either(_, scopes) | Meaning::Stored(scopes)) => {
                    pending.extend(scopes.map(|scope| (symbol, scope)));
                }
                _ => {}
            }
        }
        Ok(lessons)
    }

    /// Reads a variable in the arms of an affine `if`. Only one result is given if the other cannot matter.
    pub(super) fn in_arms<T>(
        &mut self,
        symbol: SymbolId,
        condition: &Formula,
        arms: [Scope; 2],
        mut read: impl FnMut(&mut Self) -> Outcome<T>,
    ) -> Outcome<(T, Option<T>)> {
        let mut sides = vec![(condition.clone(), arms[0]), (condition.not(), arms[1])];
        for side in 0..2 {
            let (formula, scope) = &sides[side];
            let is_undefined = |definition: Definition| matches!(definition.meaning, Meaning::Undefined);
            if self.definition_in(*scope, symbol)?.is_some_and(is_undefined)
                || self.is_certain(&formula.not())?
            {
                sides.remove(side);
                break;
            }
        }
        let mut results = sides
            .into_iter()
            .map(|(formula, scope)| self.under(Some(formula), |this| this.seeing(scope, &mut read)));
        let first = results.next().expect("at most one side was removed")?;
        Ok((first, results.next().transpose()?))
    }
}
