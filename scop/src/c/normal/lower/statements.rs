//! Statements. Each forward jump becomes the exit of a block that ends at its target.

use super::{Binding, Lowered, Lowering};
use crate::c::normal::{Label, Otherwise, Step};
use crate::c::syntax::{self, Binary, ExprId, ExprKind, Loop, Obstacle, Stmt, StmtKind, Storage, SymbolId};

/// The most labels in one block, and the most cases in one `switch`.
const MAX_LABELS: usize = 64;

fn refuse<T>(stmt: &Stmt, what: &str, help: &'static str) -> Lowered<T> {
    Err(Obstacle::new(stmt.tokens.start, format!("{what} is not modelled")).help(help))
}

impl Lowering<'_> {
    pub(super) fn block(&mut self, items: &[Stmt]) -> Lowered<()> {
        self.block_with_cases(items, None)
    }

    /// With the value of a `switch`, the items are its body.
    fn block_with_cases(&mut self, items: &[Stmt], tested: Option<ExprId>) -> Lowered<()> {
        let (first, visible) = (self.steps.len(), self.frame.labels.len());
        let (mut labels, mut default, mut jumps) = (Vec::new(), self.frame.on_break, Vec::new());
        for item in items {
            let StmtKind::Label(kind) = &item.kind else { continue };
            let (label, token) = (self.code.label(), item.tokens.start);
            match (kind, tested) {
                _ if labels.len() == MAX_LABELS => {
                    return refuse(item, "so many labels", "mark the loops further in");
                }
                (syntax::Label::Name(name), _) => self.frame.labels.push((name.clone(), label)),
                (syntax::Label::Default, Some(_)) => default = Some(label),
                (&syntax::Label::Case(least, most), Some(tested)) => {
                    let matches = self.is_case(tested, least, most)?;
                    jumps.push(Step::branch(matches, vec![Step::Exit(label, token)], Vec::new()));
                }
                (_, None) => {
                    return refuse(item, "a `case` apart from its `switch`", "mark the loops further in");
                }
            }
            labels.push(label);
        }
        self.steps.extend(jumps);
        self.steps
            .extend(tested.zip(default).map(|(tested, label)| Step::Exit(label, self.code[tested].token)));
        let mut labels = labels.into_iter();
        let result = items.iter().try_for_each(|item| {
            let (StmtKind::Label(_), Some(label)) = (&item.kind, labels.as_slice().first().copied()) else {
                return self.statement(item);
            };
            labels.next();
            self.frame.labels.retain(|known| known.1 != label);
            let before = self.steps.split_off(first);
            self.steps.push(Step::Block(label, before));
            Ok(())
        });
        self.frame.labels.truncate(visible);
        result
    }

    fn is_case(&mut self, tested: ExprId, least: ExprId, most: ExprId) -> Lowered<ExprId> {
        let ty = self.code[tested].ty.clone();
        let [low, high] = [self.value(least)?, self.value(most)?].map(|end| self.code.convert(end, &ty));
        if least == most {
            return Ok(self.code.binary(Binary::Eq, tested, low));
        }
        let (above, below) =
            (self.code.binary(Binary::Ge, tested, low), self.code.binary(Binary::Le, tested, high));
        Ok(self.code.binary(Binary::And, above, below))
    }

    /// A block that `lower` fills, and that is given its label.
    pub(super) fn labelled(&mut self, lower: impl FnOnce(&mut Self, Label) -> Lowered<()>) -> Lowered<()> {
        let label = self.code.label();
        let outer = (self.frame.on_break, self.frame.on_continue);
        let lowered = self.apart(|this| lower(this, label));
        (self.frame.on_break, self.frame.on_continue) = outer;
        self.steps.push(Step::Block(label, lowered?.1));
        Ok(())
    }

    pub(super) fn statement(&mut self, stmt: &Stmt) -> Lowered<()> {
        const FURTHER_IN: &str = "mark the loops further in";
        let token = stmt.tokens.start;
        self.check_size(token)?;
        let (label, what) = match &stmt.kind {
            StmtKind::Expr(expr) => return self.effect(*expr),
            StmtKind::Declaration(declared) => {
                return declared.iter().try_for_each(|&(symbol, assignment)| {
                    self.declaration(symbol)?;
                    // A `static` variable got its value before the program started.
                    let assignment = assignment.filter(|_| self.unit[symbol].storage != Storage::Static);
                    assignment.map_or(Ok(()), |assignment| self.effect(assignment))
                });
            }
            StmtKind::Block(items) => return self.block(items),
            StmtKind::If(condition, then, otherwise) => {
                let arms = [Some(&**then), otherwise.as_deref()];
                let is_final = arms.map(|arm| arm.is_some_and(|arm| self.is_final(arm)));
                return self.branch(*condition, is_final, |this, side| {
                    arms[side].map_or(Ok(()), |arm| this.statement(arm))
                });
            }
            StmtKind::For(the_loop) => return self.for_loop(the_loop, token),
            StmtKind::Do(body, condition) => {
                return self.repeat(token, |this, label| {
                    this.loop_body(body, label)?;
                    this.exit_unless(*condition, label)
                });
            }
            StmtKind::Once(body) => return self.labelled(|this, label| this.loop_body(body, label)),
            StmtKind::Switch(value, body) => {
                let value = self.value(*value)?;
                let items = if let StmtKind::Block(items) = &body.kind {
                    items
                } else {
                    std::slice::from_ref(&**body)
                };
                return self.labelled(|this, label| {
                    this.frame.on_break = Some(label);
                    this.block_with_cases(items, Some(value))
                });
            }
            StmtKind::Continue => (self.frame.on_continue, "a `continue` out of the region"),
            StmtKind::Break => (self.frame.on_break, "a `break` out of the region"),
            StmtKind::Goto(name) => (
                self.frame.labels.iter().rfind(|known| known.0 == *name).map(|known| known.1),
                "a `goto` that leads backwards, into a block or out of the region",
            ),
            StmtKind::Return(value) => {
                match (self.frame.on_return, *value) {
                    (Some((_, Some(result))), Some(value)) => self.store_converted(result, value)?,
                    (Some(_), Some(value)) => self.effect(value)?,
                    _ => {}
                }
                (self.frame.on_return.map(|(label, _)| label), "a `return`")
            }
            StmtKind::Label(_) => (None, "this label"),
            StmtKind::Unsupported(what, _) => (None, *what),
        };
        label.map_or_else(
            || refuse(stmt, what, FURTHER_IN),
            |label| {
                self.steps.push(Step::Exit(label, token));
                Ok(())
            },
        )
    }

    fn declaration(&mut self, symbol: SymbolId) -> Lowered<()> {
        let variable = &self.unit[symbol];
        let (ty, token) = (self.ty(&variable.ty)?, variable.scope.start);
        match variable.storage {
            Storage::Automatic if !variable.aliased => {
                let object = self.declare(variable.name, ty, token, variable.escapes);
                self.frame.bindings.insert(symbol, Binding::Object(object));
            }
            Storage::Typedef => {}
            Storage::Static if !self.calls.is_empty() => {}
            _ => {
                let cause = format!("`{}` is not a plain local variable", variable.name);
                return Err(Obstacle::new(token, cause).help("declare it before the region"));
            }
        }
        Ok(())
    }

    /// An `if` whose arms `lower` makes. One that `is_final` reports an error or the like, and so is not
    /// expected to run: it need not be understood.
    pub(super) fn branch(
        &mut self,
        condition: ExprId,
        is_final: [bool; 2],
        lower: impl Fn(&mut Self, usize) -> Lowered<()>,
    ) -> Lowered<()> {
        let condition = self.value(condition)?;
        let mut arm = |side: usize| match self.apart(|this| lower(this, side)) {
            Err(obstacle) if !is_final[side] => Err(obstacle),
            arm => Ok(arm.map(|((), steps)| steps)),
        };
        let (expected, steps, obstacle) = match [arm(0)?, arm(1)?] {
            [Ok(then), Ok(otherwise)] => {
                {
                    self.steps.push(Step::branch(condition, then, otherwise));
                    return Ok(());
                };
            }
            [Ok(steps), Err(obstacle)] => (condition, steps, obstacle),
            [Err(obstacle), steps] => (self.code.opposite(condition), steps?, obstacle),
        };
        self.steps.push(Step::Expect(expected, Otherwise::Depart(obstacle)));
        self.steps.extend(steps);
        Ok(())
    }

    fn is_final(&self, arm: &Stmt) -> bool {
        // A `switch` can enter an arm whatever its condition says.
        let has_case = || {
            let tokens = &self.around.tokens.list[arm.tokens.clone()];
            tokens.iter().any(|token| matches!(token.text, "case" | "default"))
        };
        arm.loop_depth() == 0 && self.leaves_function(arm) && !has_case()
    }

    fn leaves_function(&self, stmt: &Stmt) -> bool {
        match &stmt.kind {
            StmtKind::Return(_) | StmtKind::Goto(_) => true,
            StmtKind::Expr(expr) => self.never_returns(*expr),
            StmtKind::Block(items) => items.last().is_some_and(|last| self.leaves_function(last)),
            StmtKind::Once(body) => self.leaves_function(body),
            _ => false,
        }
    }

    pub(super) fn never_returns(&self, expr: ExprId) -> bool {
        match self.unit[expr].kind {
            ExprKind::Call(function, _) => self.unit[function].never_returns,
            ExprKind::Cast(last) | ExprKind::Comma(_, last) => self.never_returns(last),
            _ => {
                let name = self.around.tokens.list[self.unit[expr].token].text;
                matches!(name, "__builtin_unreachable" | "__builtin_trap" | "__builtin_abort")
            }
        }
    }

    fn for_loop(&mut self, the_loop: &Loop, token: usize) -> Lowered<()> {
        self.statement(&the_loop.init)?;
        self.repeat(token, |this, label| {
            the_loop.condition.map_or(Ok(()), |condition| this.exit_unless(condition, label))?;
            this.loop_body(&the_loop.body, label)?;
            the_loop.step.map_or(Ok(()), |step| this.effect(step))
        })
    }

    /// A loop whose body `lower` makes, given the label that leaves it.
    pub(super) fn repeat(
        &mut self,
        token: usize,
        lower: impl FnOnce(&mut Self, Label) -> Lowered<()>,
    ) -> Lowered<()> {
        let label = self.code.label();
        let ((), body) = self.apart(|this| lower(this, label))?;
        self.steps.push(Step::Loop(label, body, token));
        Ok(())
    }

    fn loop_body(&mut self, body: &Stmt, exit: Label) -> Lowered<()> {
        self.labelled(|this, next| {
            (this.frame.on_break, this.frame.on_continue) = (Some(exit), Some(next));
            this.statement(body)
        })
    }

    fn exit_unless(&mut self, condition: ExprId, label: Label) -> Lowered<()> {
        let condition = self.value(condition)?;
        if self.code.constant(condition).is_none_or(|constant| constant == 0) {
            let exit = Step::Exit(label, self.code[condition].token);
            self.steps.push(Step::branch(condition, Vec::new(), vec![exit]));
        }
        Ok(())
    }
}
