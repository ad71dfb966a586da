//! What only a look at the data can settle: how long the loops are whose bounds are data, and whether
//! a condition holds throughout. Each becomes a parameter.

use polyloom_presburger::Dim;

use super::definitions::{Meaning, Point};
use super::drafts::Order;
use super::expressions::{constant, convert, select};
use super::formula::Formula;
use super::paths::{Path, Root};
use super::polynomial::{Atom, Poly};
use super::{Certainty, Extractor, Lesson, Outcome};
use crate::c::syntax::{Binary, ExprId, ExprKind, Head, Unary};
use crate::{AccessKind, BinaryOp, Comparison, Expr, ExprKind as Op, InputId, Type};

/// All rows run as long as the longest, so that may be only so many times the shortest, and so much more.
const MAX_SKEW: i128 = 4;
const SKEW_SLACK: i128 = 8;

/// The draft whose greatest value an input is.
pub struct Survey {
    pub input: InputId,
    pub draft: usize,
    /// What does without the survey if it must stay in place.
    expr: ExprId,
}

/// A loop whose bounds are data: a dynamic counted loop (Zhao, Kruse and Cohen, CC 2018).
#[derive(Clone, Copy)]
pub struct Dynamic {
    start: ExprId,
    end: ExprId,
    is_inclusive: bool,
    pub point: Point,
}

impl Extractor<'_> {
    fn survey(
        &mut self,
        expr: ExprId,
        name: &str,
        value: impl FnOnce(&mut Self) -> Outcome<Expr>,
    ) -> Outcome<Poly> {
        let (draft, result) = (self.drafts.len(), Path::new(Root::Temporary(self.temporary())));
        let mut unordered: Vec<Order> = Vec::new();
        self.store(self.code[expr].token, None, &mut unordered, |this| {
            Ok((this.writing_out(true, None, value)?, result))
        })?;
        let input = self.survey_input(name);
        self.surveys.push(Survey { input, draft, expr });
        let parameter = self.parameter(input)?;
        self.context = self.restrict(&self.context, &[Formula::NonNegative(parameter.clone())])?;
        Ok(parameter)
    }

    fn assume_always(&mut self, formula: Formula) -> Outcome<()> {
        self.assumptions = self.restrict(&self.assumptions, &[formula])?;
        Ok(())
    }

    /// Assumes that a condition on data has this outcome wherever it is reached. `whole` is what it is a part of.
    pub(super) fn assume_throughout(&mut self, whole: ExprId, condition: ExprId, holds: bool) -> Outcome<()> {
        match self.code[condition].kind {
            ExprKind::Unary(Unary::Not, operand) => self.assume_throughout(whole, operand, !holds),
            // The parts may each depend on fewer counters than the whole.
            ExprKind::Binary(operator, a, b) if operator == if holds { Binary::And } else { Binary::Or } => {
                self.assume_throughout(whole, a, holds).and_then(|()| self.assume_throughout(whole, b, holds))
            }
            _ => {
                let [then, otherwise] =
                    [!holds, holds].map(|is_exception| constant(Type::I64, is_exception.into()));
                let exception = self.survey(whole, "has_exception", |this| {
                    Ok(select(this.truth(condition)?, then, otherwise))
                })?;
                self.assume_always(Formula::Zero(exception))
            }
        }
    }

    /// The loop, if it counts up by one to a bound of the counter's type.
    pub(super) fn as_dynamic(&self, head: &Head) -> Option<Dynamic> {
        let code = self.code;
        let ExprKind::Binary(operator @ (Binary::Lt | Binary::Le), mut counter, end) =
            code[head.condition].kind
        else {
            return None;
        };
        if let ExprKind::Cast(narrow) = code[counter].kind {
            let (from, to) = (code[narrow].ty.integer()?, code[counter].ty.integer()?);
            counter = (to.holds(from.min()) && to.holds(from.max()) && !head.may_wrap).then_some(narrow)?;
        }
        let is_inclusive = operator == Binary::Le;
        let fits = head.step == 1
            && code.loaded_variable(counter) == Some(head.counter)
            && !code.mentions(end, |symbol| symbol == head.counter)
            && !(is_inclusive && head.may_wrap)
            && !self.must_stay(head.condition);
        fits.then_some(Dynamic { start: head.start, end, is_inclusive, point: self.here() })
    }

    /// The number of iterations, as an `I64`.
    pub(super) fn length(&mut self, dynamic: Dynamic) -> Outcome<Expr> {
        let end = self.value(dynamic.end, 0)?;
        let start = convert(self.value(dynamic.start, 0)?, end.ty());
        let comparison = if dynamic.is_inclusive { Comparison::Le } else { Comparison::Lt };
        let runs = Expr::new(Type::Bool, Op::Compare(comparison, start.clone(), end.clone()));
        let [start, end] = [start, end].map(|bound| convert(bound, Type::I64));
        let mut length = Expr::new(Type::I64, Op::Binary(BinaryOp::Sub, end, start));
        if dynamic.is_inclusive {
            length = Expr::new(Type::I64, Op::Binary(BinaryOp::Add, length, constant(Type::I64, 1)));
        }
        Ok(select(runs, length, constant(Type::I64, 0)))
    }

    /// Moves the walk into a loop over the iterations of the longest run. A guard is to stop the others.
    pub(super) fn enter_dynamic(&mut self, head: &Head, dynamic: Dynamic) -> Outcome<Atom> {
        let length =
            |this: &mut Self| this.moved_from(dynamic.point, head.condition, |this| this.length(dynamic));
        let longest = self.survey(head.condition, "longest", length)?;
        let spread = self.survey(head.condition, "spread", |this| {
            let longest =
                Expr::new(Type::I64, Op::Affine(this.function_of(&longest, &this.statement_space())?));
            Ok(Expr::new(Type::I64, Op::Binary(BinaryOp::Sub, longest, length(this)?)))
        })?;
        let most = longest.sub(&spread).mul(&MAX_SKEW.into()).expect("a parameter is tame").plus(SKEW_SLACK);
        self.assume_always(Formula::at_most(&longest, &most))?;
        let counter = self.push_counter(head, 0.into())?;
        self.place =
            self.map_place(|this, set| this.restrict(set, &[Formula::within(&counter.into(), &longest)]))?;
        self.define(
            head.counter,
            Meaning::Beyond {
                start: head.start,
                point: dynamic.point,
                distance: counter,
                condition: head.condition,
            },
        );
        self.certainty = Certainty::Guarded;
        Ok(counter)
    }

    /// Takes back the surveys of what the region writes, and those that would hardly be quicker than it.
    pub(super) fn check_surveys(&self) -> Vec<Lesson> {
        let writes = || self.drafts.iter().filter_map(|draft| draft.accesses.last());
        let is_scatter =
            writes().any(|write| write.path.has_data() && !matches!(write.path.root, Root::Local(_)));
        let fails = |survey: &&Survey| {
            let accesses = &self.drafts[survey.draft].accesses;
            let reads = || accesses.iter().filter(|access| access.kind == AccessKind::Read);
            let is_unsteady = |root: Root| {
                matches!(root, Root::Local(_) | Root::Temporary(_))
                    || writes().any(|write| write.path.root == root)
            };
            let depth = |write: &super::drafts::DraftAccess| write.place.instances.dim(Dim::Set);
            let deepest = writes().map(depth).max().unwrap_or(0);
            let mut atoms: Vec<Atom> = reads()
                .flat_map(|read| &read.path.levels)
                .flat_map(|level| level.index.terms())
                .flat_map(|term| term.0)
                .collect();
            atoms.retain(|atom| atom.depth() > 0);
            atoms.sort_unstable();
            atoms.dedup();
            // It relies on the tests for overlap before it, and those cannot cover a store through a table.
            atoms.len() >= deepest
                || reads().any(|read| is_unsteady(read.path.root) || is_scatter && read.conditional)
        };
        self.surveys.iter().filter(fails).map(|survey| Lesson::Stays(survey.expr)).collect()
    }
}
