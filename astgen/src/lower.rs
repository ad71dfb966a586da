//! From the scanner's code to the public AST. The context follows the walk, so that each expression
//! and each hook sees all that holds at its place.

use num_integer::Integer;
use polyloom_presburger::{Dim, Int, tick};

use crate::affine::{Constraint, Context, Linear, Var};
use crate::code::{Code, Guard, Limit, Loop, certain_bounds};
use crate::express::{Spacing, Writer, binary};
use crate::plan::Plan;
use crate::scan::scan;
use crate::{Ast, BinaryOp, Call, Counter, Error, Expr, For, Hooks, If, Mark, Result, Site};

pub(crate) fn generate<H: Hooks>(
    plan: &Plan,
    mut context: Context,
    hooks: &mut H,
) -> Result<Ast<H::Data>, H::Error> {
    let code = scan(plan, &mut context)?;
    let ast = Lowering { plan, writer: Writer { context, spacings: Vec::new() }, hooks }.block(&code, &[])?;
    tick(0).map_err(Error::from)?;
    Ok(ast)
}

struct Lowering<'a, H> {
    plan: &'a Plan,
    writer: Writer,
    hooks: &'a mut H,
}

impl<H: Hooks> Lowering<'_, H> {
    fn block(&mut self, code: &[Code], facts: &[Constraint]) -> Result<Ast<H::Data>, H::Error> {
        let count = self.writer.context.facts().len();
        self.writer.context.assume(facts);
        let mut statements = Vec::with_capacity(code.len());
        for node in code {
            match self.node(node)? {
                Ast::Block(inner) => statements.extend(inner),
                statement => statements.push(statement),
            }
        }
        self.writer.context.truncate(count);
        Ok(if statements.len() == 1 { statements.remove(0) } else { Ast::Block(statements) })
    }

    fn node(&mut self, code: &Code) -> Result<Ast<H::Data>, H::Error> {
        tick(1).map_err(Error::from)?;
        Ok(match code {
            Code::Loop(scan) => self.scan(scan)?,
            Code::If { condition, then, otherwise } => self.branch(condition, then, otherwise)?,
            Code::Assumption(facts, body) => self.block(body, facts)?,
            Code::Mark { id, depth, body } => {
                let data = self.hooks.mark(&mut Site::at_mark(&mut self.writer, id))?;
                Ast::Mark(Box::new(Mark {
                    id: id.clone(),
                    depth: *depth,
                    data,
                    body: self.block(body, &[])?,
                }))
            }
            Code::Call { statement, coordinates } => {
                let space = &self.plan.pieces[*statement].space;
                let data = self.hooks.statement(&mut Site::at_call(&mut self.writer, space, coordinates))?;
                let arguments = coordinates.iter().map(|coordinate| self.writer.value(coordinate)).collect();
                Ast::Call(Call { statement: space.tuple_id(Dim::Set).cloned(), arguments, data })
            }
        })
    }

    fn branch(&mut self, guard: &Guard, then: &[Code], otherwise: &[Code]) -> Result<Ast<H::Data>, H::Error> {
        let condition = self.writer.guard(guard);
        let then = self.block(then, &guard.all)?;
        let otherwise = match otherwise {
            [] => None,
            code => {
                let opposite = self.writer.context.opposite(guard);
                Some(self.block(code, opposite.as_slice())?)
            }
        };
        Ok(Ast::If(Box::new(If { condition, then, otherwise })))
    }

    /// One end of a loop. `tightest` picks among the bounds of a limit, and `loosest` among the limits.
    fn end(
        &mut self,
        limits: &[Limit],
        depth: usize,
        spacing: &Spacing,
        [tightest, loosest]: [BinaryOp; 2],
    ) -> Option<Expr> {
        let mut values: Vec<Expr> = Vec::new();
        for Limit { bounds, condition } in limits {
            let each = bounds.iter().map(|bound| self.writer.bound(&bound.expr, depth, spacing));
            let value = each.reduce(|a, b| binary(tightest, a, b))?;
            values.push(match values.first() {
                Some(first) if !condition.is_empty() => {
                    let condition = self.writer.guard(&condition.clone().into());
                    Expr::Select(Box::new(condition), Box::new(value), Box::new(first.clone()))
                }
                _ => value,
            });
        }
        values.into_iter().reduce(|a, b| binary(loosest, a, b))
    }

    fn scan(&mut self, scan: &Loop) -> Result<Ast<H::Data>, H::Error> {
        // The counter takes the values of the band member unless the calls would have to divide it.
        let is_spaced =
            !scan.stride.is_one() && only_uses_multiples(&scan.body, Var::time(scan.depth), &scan.stride);
        let spacing = if is_spaced {
            Spacing { stride: scan.stride.clone(), offset: scan.offset.clone() }
        } else {
            Spacing { stride: Int::ONE, offset: Linear::default() }
        };
        let lower = self.end(&scan.lower, scan.depth, &spacing, [BinaryOp::Max, BinaryOp::Min]);
        let lower = lower.expect("the scanner refuses loops without a start");
        let upper = self.end(&scan.upper, scan.depth, &spacing, [BinaryOp::Min, BinaryOp::Max]);
        let facts = certain_bounds(&scan.lower, &scan.upper);
        let (step, outer) = (spacing.stride.clone(), self.writer.spacings.len());
        self.writer.spacings.resize(scan.depth, None);
        self.writer.spacings.push(is_spaced.then_some(spacing));
        let body = self.block(&scan.body, &facts)?;
        self.writer.spacings.truncate(outer);
        let (counter, coincident) = (Counter(scan.depth), scan.coincident);
        Ok(Ast::For(Box::new(For { counter, lower, upper, step, coincident, body })))
    }
}

/// Whether the coordinates of all calls have only multiples of `stride` as factors of `var`.
fn only_uses_multiples(block: &[Code], var: Var, stride: &Int) -> bool {
    let holds_in = |block| only_uses_multiples(block, var, stride);
    block.iter().all(|code| match code {
        Code::Loop(scan) => holds_in(&scan.body),
        Code::If { then, otherwise, .. } => holds_in(then) && holds_in(otherwise),
        Code::Mark { body, .. } | Code::Assumption(_, body) => holds_in(body),
        Code::Call { coordinates, .. } => coordinates
            .iter()
            .filter_map(|value| value.coefficient(var))
            .all(|factor| factor.is_multiple_of(stride)),
    })
}
