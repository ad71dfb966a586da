//! Turns a syntax tree into constraints and expressions.
//!
//! The variables are those of the space, then one for each quantified variable in scope.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::syntax::{Definition, Form, Node, Operator, PieceSyntax, Relator};
use crate::conjunct::{self, Columns, Conjunct, Expr, Parts, Piece, best_of};
use crate::function::{Comparison, Piecewise};
use crate::limits::{MAX_DIGITS, MAX_EXPANSION};
use crate::relation::Relation;
use crate::solve::Goal;
use crate::{Dim, Error, Int, Result, tick};

/// A value of an expression, and where it has it; `None` is everywhere.
#[derive(Clone)]
struct Case {
    guard: Option<Box<Conjunct>>,
    value: Expr,
}

/// Cases that overlap have the same value there.
type Cases = SmallVec<[Case; 1]>;

struct Evaluator<'a> {
    text: &'a str,
    n_free: usize,
    n_var: usize,
    /// For each quantified variable, the expression that stands for it, if it has one.
    bound: Vec<Option<Expr>>,
}

pub(super) fn relation(text: &str, piece: &PieceSyntax) -> Result<Relation> {
    let mut evaluator = Evaluator::new(text, piece);
    let region = evaluator.region(&piece.definitions, piece.condition.as_ref())?;
    Ok(Relation { space: piece.space.clone(), parts: hide(region, piece.n_bound)? })
}

pub(super) fn function(text: &str, piece: &PieceSyntax) -> Result<Piecewise> {
    match explicit_pieces(text, piece, 0..piece.space.dim(Dim::Out))? {
        Some(pieces) => Ok(Piecewise { space: piece.space.clone(), pieces }),
        None => relation(text, piece)?.as_pw_multi_aff().map_err(|error| {
            if error.is_budget_exhausted() {
                error
            } else {
                Error::parse(text, piece.offset, "expected a function")
            }
        }),
    }
}

/// The pieces of the `wanted` outputs, if the tuple gives each output in terms of the inputs.
pub(super) fn explicit_pieces(
    text: &str,
    piece: &PieceSyntax,
    wanted: Range<usize>,
) -> Result<Option<Vec<Piece>>> {
    let (n_in, n_out) = (piece.space.offset(Dim::Out), piece.space.dim(Dim::Out));
    let (on_inputs, outputs) =
        piece.definitions.split_at(piece.definitions.partition_point(|definition| definition.var < n_in));
    if outputs.len() != n_out || outputs.iter().any(|output| output.comparison != Comparison::Eq) {
        return Ok(None);
    }
    let mut evaluator = Evaluator::new(text, piece);
    let mut tuples = vec![(evaluator.region(on_inputs, piece.condition.as_ref())?, Vec::new())];
    for output in &outputs[wanted] {
        let (cases, mut longer) = (evaluator.cases(&output.value)?, Vec::new());
        evaluator.check_expansion(&output.value, tuples.len() * cases.len())?;
        for (region, values) in &tuples {
            for Case { guard, value } in &cases {
                let region = region
                    .iter()
                    .map(|part| guard.as_ref().map_or_else(|| part.clone(), |guard| part.conjunction(guard)));
                longer.push((region.collect(), values.iter().chain([value]).cloned().collect::<Vec<Expr>>()));
            }
        }
        tuples = longer;
    }
    let (mut pieces, later) = (Vec::new(), n_in..n_in + n_out);
    for (region, values) in tuples {
        if values.iter().any(|value| value.involves(later.clone()))
            || region.iter().any(|part| part.involves(later.clone()))
        {
            return Ok(None);
        }
        let columns: Columns = (0..=evaluator.n_var).collect();
        let values = values.iter().map(|value| value.rearranged(&columns, n_in)).collect();
        let domain = hide(region, n_out + piece.n_bound)?;
        if !domain.is_empty() {
            pieces = best_of(pieces, vec![Piece { domain, values }], Goal::Min)?;
        }
    }
    Ok(Some(pieces))
}

/// Quantifies the last `n` variables.
fn hide(region: Vec<Conjunct>, n: usize) -> Result<Parts> {
    region
        .into_iter()
        .filter_map(|part| part.quantified(n).map(|part| part.map(conjunct::Part::from)).transpose())
        .collect()
}

fn both(a: &Option<Box<Conjunct>>, b: &Option<Box<Conjunct>>) -> Option<Box<Conjunct>> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.conjunction(b).into()),
        _ => a.as_ref().or(b.as_ref()).cloned(),
    }
}

impl<'a> Evaluator<'a> {
    fn new(text: &'a str, piece: &PieceSyntax) -> Self {
        let n_free = piece.space.n_var();
        Self { text, n_free, n_var: n_free + piece.n_bound, bound: vec![None; piece.n_bound] }
    }

    fn error(&self, node: &Node, cause: impl Into<String>) -> Error {
        Error::parse(self.text, node.offset, cause)
    }

    fn check_expansion(&self, node: &Node, count: usize) -> Result<()> {
        if count > MAX_EXPANSION {
            return Err(self.error(node, format!("this expands to more than {MAX_EXPANSION} disjuncts")));
        }
        tick(count as u64 * (1 + self.n_var as u64 / 64))
    }

    fn universe(&self) -> Vec<Conjunct> {
        vec![Conjunct::universe(self.n_var)]
    }

    fn everywhere(value: Expr) -> Cases {
        smallvec![Case { guard: None, value }]
    }

    fn region(&mut self, definitions: &[Definition], condition: Option<&Node>) -> Result<Vec<Conjunct>> {
        let mut region = self.universe();
        for Definition { var, comparison, value } in definitions {
            let (left, right) = (Self::everywhere(Expr::var(self.n_var, *var)), self.cases(value)?);
            region = self.compare(region, &left, *comparison, &right, value)?;
        }
        condition.map_or(Ok(region.clone()), |condition| self.restrict(region, condition))
    }

    /// The part of `region` in which `condition` holds.
    fn restrict(&mut self, mut region: Vec<Conjunct>, condition: &Node) -> Result<Vec<Conjunct>> {
        match &condition.form {
            Form::Truth(holds) => Ok(if *holds { region } else { Vec::new() }),
            Form::And(operands) => {
                operands.iter().try_fold(region, |region, operand| self.restrict(region, operand))
            }
            Form::Or(operands) => {
                let mut alternatives = Vec::new();
                for operand in operands {
                    alternatives.append(&mut self.restrict(self.universe(), operand)?);
                }
                self.intersect(&region, &alternatives, condition)
            }
            Form::Not(operand) => {
                let inside = self.restrict(self.universe(), operand)?;
                self.intersect(&region, &self.complement(inside)?, condition)
            }
            Form::Exists { first, definitions, body } => {
                let inside = self.exists(*first, definitions, body)?;
                self.intersect(&region, &inside, condition)
            }
            Form::Compare(first, rest) => {
                let mut left = first;
                for (relator, right) in rest {
                    region = self.compare_lists(region, left, *relator, right)?;
                    left = right;
                }
                Ok(region)
            }
            _ => Err(self.error(condition, "expected a condition, found an expression")),
        }
    }

    fn intersect(
        &self,
        region: &[Conjunct],
        alternatives: &[Conjunct],
        node: &Node,
    ) -> Result<Vec<Conjunct>> {
        self.check_expansion(node, region.len() * alternatives.len())?;
        let pairs = region.iter().flat_map(|part| alternatives.iter().map(|other| part.conjunction(other)));
        Self::pruned(pairs, region.len() > 1 && alternatives.len() > 1)
    }

    /// If `check`, without the parts that have no rational point.
    fn pruned(parts: impl Iterator<Item = Conjunct>, check: bool) -> Result<Vec<Conjunct>> {
        let keep = |part: Conjunct| match check {
            true => match part.simplified()? {
                Some(part) if !part.tableau()?.is_empty() => Ok(Some(part)),
                _ => Ok(None),
            },
            false => Ok(Some(part)),
        };
        parts.filter_map(|part| keep(part).transpose()).collect()
    }

    fn complement(&self, region: Vec<Conjunct>) -> Result<Vec<Conjunct>> {
        let outside = conjunct::subtract(&hide(self.universe(), 0)?, &hide(region, 0)?)?;
        Ok(outside.into_iter().map(conjunct::Part::into_conjunct).collect())
    }

    fn exists(&mut self, first: usize, definitions: &[Option<Node>], body: &Node) -> Result<Vec<Conjunct>> {
        let mut region = self.universe();
        for (index, definition) in (first..).zip(definitions) {
            self.bound[index] = None;
            let Some(definition) = definition else {
                continue;
            };
            match &self.cases(definition)?[..] {
                [Case { guard: None, value }] if value.denominator.is_one() => {
                    self.bound[index] = Some(value.clone())
                }
                cases => {
                    let variable = Self::everywhere(Expr::var(self.n_var, self.n_free + index));
                    region = self.compare(region, &variable, Comparison::Eq, cases, definition)?;
                }
            }
        }
        let n_outer = self.n_free + first;
        let columns: Columns = (0..=n_outer).collect();
        let inside = hide(self.restrict(region, body)?, self.n_var - n_outer)?;
        Ok(inside.iter().map(|part| part.rearranged(&columns, self.n_var)).collect())
    }

    fn compare_lists(
        &mut self,
        mut region: Vec<Conjunct>,
        left: &[Node],
        relator: Relator,
        right: &[Node],
    ) -> Result<Vec<Conjunct>> {
        let Relator { comparison, lexicographic } = relator;
        let is_less = matches!(comparison, Comparison::Lt | Comparison::Le);
        if !lexicographic {
            // A bound by a minimum from above, or a maximum from below, is a conjunction.
            let ordered = !matches!(comparison, Comparison::Eq | Comparison::Ne);
            let (left, right) =
                (self.operands(left, ordered, !is_less)?, self.operands(right, ordered, is_less)?);
            for (a, _) in &left {
                for (b, node) in &right {
                    region = self.compare(region, a, comparison, b, node)?;
                }
            }
            return Ok(region);
        }
        if left.len() != right.len() {
            return Err(self.error(&right[0], "a lexicographic comparison needs lists of the same length"));
        }
        let mut decided = Vec::new();
        for (at, (a, node)) in left.iter().zip(right).enumerate() {
            let (a, b) = (self.cases(a)?, self.cases(node)?);
            let strict = if is_less { Comparison::Lt } else { Comparison::Gt };
            let here = if at + 1 == left.len() { comparison } else { strict };
            decided.append(&mut self.compare(region.clone(), &a, here, &b, node)?);
            self.check_expansion(node, decided.len())?;
            region = self.compare(region, &a, Comparison::Eq, &b, node)?;
        }
        Ok(decided)
    }

    /// The values of a list. If `ordered`, a minimum that is an `upper` bound, or a maximum that
    /// is not, counts as its arguments.
    fn operands<'n>(
        &mut self,
        list: &'n [Node],
        ordered: bool,
        upper: bool,
    ) -> Result<Vec<(Cases, &'n Node)>> {
        let mut operands = Vec::with_capacity(list.len());
        for node in list {
            match (&node.form, upper) {
                (Form::Min(inner), true) | (Form::Max(inner), false) if ordered => {
                    operands.append(&mut self.operands(inner, ordered, upper)?)
                }
                _ => operands.push((self.cases(node)?, node)),
            }
        }
        Ok(operands)
    }

    fn compare(
        &self,
        mut region: Vec<Conjunct>,
        left: &[Case],
        comparison: Comparison,
        right: &[Case],
        node: &Node,
    ) -> Result<Vec<Conjunct>> {
        self.check_expansion(node, region.len().max(left.len() * right.len()))?;
        if let ([Case { guard: None, value: a }], [Case { guard: None, value: b }]) = (left, right)
            && comparison != Comparison::Ne
        {
            for (expr, is_equality) in comparison.constraints(a.minus(b)) {
                region.iter_mut().for_each(|part| part.constrain(&expr, is_equality));
            }
            return Ok(region);
        }
        let mut alternatives = Vec::new();
        for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            alternatives.extend(self.guarded(a, comparison, b));
        }
        self.intersect(&region, &alternatives, node)
    }

    /// Where both cases apply and their values compare so.
    fn guarded(&self, a: &Case, comparison: Comparison, b: &Case) -> impl Iterator<Item = Conjunct> + use<> {
        let guard = both(&a.guard, &b.guard).map_or_else(|| Conjunct::universe(self.n_var), |guard| *guard);
        comparison.constraints(a.value.minus(&b.value)).map(move |(expr, is_equality)| {
            let mut part = guard.clone();
            part.constrain(&expr, is_equality);
            part
        })
    }

    fn cases(&mut self, node: &Node) -> Result<Cases> {
        let mut unary = |operand: &Node, operation: fn(&Expr) -> Expr| {
            Ok(self
                .cases(operand)?
                .into_iter()
                .map(|case| Case { value: operation(&case.value), ..case })
                .collect())
        };
        match &node.form {
            Form::Negate(operand) => unary(operand, Expr::negated),
            Form::Floor(operand) => unary(operand, Expr::floor),
            Form::Ceil(operand) => unary(operand, Expr::ceil),
            Form::Number(value) => Ok(Self::everywhere(Expr::constant(self.n_var, value.clone()))),
            Form::Variable(var) => Ok(Self::everywhere(Expr::var(self.n_var, *var))),
            Form::Bound(index) => Ok(Self::everywhere(
                self.bound[*index].clone().unwrap_or_else(|| Expr::var(self.n_var, self.n_free + index)),
            )),
            Form::Chain(first, rest) => {
                rest.iter().try_fold(self.cases(first)?, |left, (operator, operand)| {
                    let right = self.cases(operand)?;
                    self.check_expansion(operand, left.len() * right.len())?;
                    let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
                    pairs
                        .map(|(a, b)| {
                            Ok(Case {
                                guard: both(&a.guard, &b.guard),
                                value: self.apply(&a.value, *operator, &b.value, operand)?,
                            })
                        })
                        .collect()
                })
            }
            Form::Power(..) => Err(self.error(node, "a condition cannot hold a power")),
            Form::Min(operands) => self.extremum(operands, Comparison::Le, Comparison::Gt),
            Form::Max(operands) => self.extremum(operands, Comparison::Ge, Comparison::Lt),
            Form::Conditional(parts) => {
                let [condition, then, otherwise] = &**parts;
                let holds = self.restrict(self.universe(), condition)?;
                let (then, otherwise) = (self.cases(then)?, self.cases(otherwise)?);
                let mut cases = self.within(&then, &holds, node)?;
                cases.append(&mut self.within(&otherwise, &self.complement(holds)?, node)?);
                self.check_expansion(node, cases.len()).map(|()| cases)
            }
            Form::Pieces(pieces) => pieces.iter().try_fold(Cases::new(), |sum, (value, condition)| {
                let mut cases = self.cases(value)?;
                if let Some(condition) = condition {
                    let holds = self.restrict(self.universe(), condition)?;
                    cases = self.within(&cases, &holds, value)?;
                }
                self.union_add(sum, cases, value)
            }),
            _ => Err(self.error(node, "expected an expression, found a condition")),
        }
    }

    /// The cases, defined in `region` alone.
    fn within(&self, cases: &[Case], region: &[Conjunct], node: &Node) -> Result<Cases> {
        self.check_expansion(node, cases.len() * region.len())?;
        let restricted = |case: &Case, part: &Conjunct| Case {
            guard: both(&Some(part.clone().into()), &case.guard),
            value: case.value.clone(),
        };
        Ok(cases.iter().flat_map(|case| region.iter().map(move |part| restricted(case, part))).collect())
    }

    /// The sum where both are defined, and elsewhere the one that is.
    fn union_add(&self, mut left: Cases, mut right: Cases, node: &Node) -> Result<Cases> {
        let guard =
            |case: &Case| case.guard.as_deref().cloned().unwrap_or_else(|| Conjunct::universe(self.n_var));
        self.check_expansion(node, left.len() * right.len())?;
        let mut sum = Cases::new();
        for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            let shared = guard(a).conjunction(&guard(b));
            if !shared.is_empty()? {
                sum.push(Case {
                    guard: Some(shared.into()),
                    value: self.apply(&a.value, Operator::Add, &b.value, node)?,
                });
            }
        }
        if !sum.is_empty() {
            let outside = |cases: &Cases| self.complement(cases.iter().map(guard).collect());
            (left, right) =
                (self.within(&left, &outside(&right)?, node)?, self.within(&right, &outside(&left)?, node)?);
        }
        left.extend(right.into_iter().chain(sum));
        self.check_expansion(node, left.len()).map(|()| left)
    }

    /// The operand that `wins` against the others.
    fn extremum(&mut self, operands: &[Node], wins: Comparison, loses: Comparison) -> Result<Cases> {
        operands[1..].iter().try_fold(self.cases(&operands[0])?, |best, operand| {
            let (rival, mut cases) = (self.cases(operand)?, Cases::new());
            self.check_expansion(operand, 2 * best.len() * rival.len())?;
            for (a, b) in best.iter().flat_map(|a| rival.iter().map(move |b| (a, b))) {
                for (comparison, winner) in [(wins, a), (loses, b)] {
                    let guards = Self::pruned(self.guarded(a, comparison, b), true)?;
                    cases.extend(
                        guards
                            .into_iter()
                            .map(|guard| Case { guard: Some(guard.into()), value: winner.value.clone() }),
                    );
                }
            }
            Ok(cases)
        })
    }

    fn apply(&self, left: &Expr, operator: Operator, right: &Expr, node: &Node) -> Result<Expr> {
        let divisor = || match right.as_constant() {
            Some(value) if value.is_integer() && value.numer().is_positive() => Ok(value.to_integer()),
            _ => Err(self.error(node, "a divisor must be a positive integer constant")),
        };
        let result = match operator {
            Operator::Add => left.plus(right),
            Operator::Subtract => left.minus(right),
            Operator::Multiply => {
                left.times(right).ok_or_else(|| self.error(node, "a product needs a constant factor"))?
            }
            Operator::Divide => left.scaled(&Int::ONE, &divisor()?),
            Operator::FloorDivide => left.scaled(&Int::ONE, &divisor()?).floor(),
            Operator::Modulo => left.modulo(&divisor()?),
        };
        let largest =
            result.locals.denominators.iter().chain([&result.denominator]).map(Int::bits).max().unwrap_or(0);
        if largest.max(result.numerator.row().magnitude().bits()) > 8 * MAX_DIGITS {
            return Err(self.error(node, "the numbers in this expression grow too large"));
        }
        if result.locals.len() > crate::limits::MAX_FLOORS {
            return Err(
                self.error(node, format!("an expression may have {} floors", crate::limits::MAX_FLOORS))
            );
        }
        Ok(result)
    }
}
