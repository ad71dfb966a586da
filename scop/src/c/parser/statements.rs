//! Statements.

use super::attributes::Attributes;
use super::{Parsed, Parser};
use crate::c::scanner::Class;
use crate::c::syntax::{Access, ExprId, ExprKind, Jump, Label, Loop, Stmt, StmtKind};

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Parsed<Stmt> {
        let start = self.at;
        self.note_pragmas();
        let kind = self.nested(|parser| parser.scoped(Self::statement_kind))?;
        Ok(Stmt { kind, tokens: start..self.at })
    }

    fn statement_kind(&mut self) -> Parsed<StmtKind> {
        let start = self.at;
        let mut items = Vec::new();
        while let Some(label) = self.label()? {
            items.push(label);
        }
        if !items.is_empty() {
            items.push(self.statement()?);
            return Ok(StmtKind::Block(items));
        }
        if !self.attributes_of_statement()? {
            return self.holding("a statement with an attribute that is not known");
        }
        let keyword = self.bump();
        let kind = match keyword {
            "{" => return self.block(),
            ";" => return Ok(StmtKind::Block(Vec::new())),
            "if" => {
                let condition = self.parenthesized()?;
                let then = Box::new(self.statement()?);
                let otherwise = if self.eat("else") { Some(Box::new(self.statement()?)) } else { None };
                return Ok(StmtKind::If(condition, then, otherwise));
            }
            "switch" => {
                let value = self.parenthesized()?;
                let value = self.promote(value)?;
                self.notes.switches.push(start);
                let body = self.statement();
                self.notes.switches.pop();
                return Ok(StmtKind::Switch(value, Box::new(body?)));
            }
            "for" | "while" | "do" => {
                let kind = self.iteration(keyword)?;
                self.notes.loops.push(start..self.at);
                return Ok(kind);
            }
            "continue" => StmtKind::Continue,
            "break" => StmtKind::Break,
            "goto" if self.eat("*") => {
                self.notes.has_computed_goto = true;
                self.expression()?;
                StmtKind::Unsupported("a computed `goto`", None)
            }
            "goto" => {
                let name = self.word()?;
                self.notes.gotos.entry(name).or_insert([start; 2])[1] = start;
                StmtKind::Goto(name.to_owned())
            }
            "return" => StmtKind::Return(self.optional_value(";")?),
            "asm" => {
                while self.class() == Some(Class::Word) {
                    self.notes.has_computed_goto |= self.bump() == "goto";
                }
                self.skip_opaque("(")?;
                StmtKind::Unsupported("inline assembly", None)
            }
            "_Static_assert" => {
                self.skip_opaque("(")?;
                StmtKind::Declaration(Vec::new())
            }
            "__label__" => {
                while self.word().map(|_| self.eat(","))? {}
                StmtKind::Unsupported("a local label", None)
            }
            _ => {
                self.at -= 1;
                StmtKind::Expr(self.expression()?)
            }
        };
        self.expect(";")?;
        Ok(kind)
    }

    /// Returns whether all are known.
    fn attributes_of_statement(&mut self) -> Parsed<bool> {
        let mut attributes = Attributes::default();
        if self.peek() != "asm" {
            self.attributes(&mut attributes)?;
        }
        Ok(!attributes.opaque)
    }

    fn holding(&mut self, what: &'static str) -> Parsed<StmtKind> {
        Ok(StmtKind::Unsupported(what, Some(Box::new(self.statement()?))))
    }

    fn label(&mut self) -> Parsed<Option<Stmt>> {
        let start = self.at;
        let label = if self.eat("case") {
            let least = self.conditional()?;
            Label::Case(least, if self.eat("...") { self.conditional()? } else { least })
        } else if self.class() != Some(Class::Word) || self.look(1) != ":" {
            return Ok(None);
        } else if self.eat("default") {
            Label::Default
        } else {
            let name = self.bump();
            self.notes.labels.entry(name).or_default().push(start);
            Label::Name(name.to_owned())
        };
        if !matches!(label, Label::Name(_)) {
            self.notes.jumps.extend(self.notes.switches.last().map(|&from| Jump { from, to: start }));
        }
        self.expect(":")?;
        Ok(Some(Stmt { kind: StmtKind::Label(label), tokens: start..self.at }))
    }

    fn starts_declaration(&mut self) -> bool {
        while self.eat("__extension__") {}
        let mut ahead = 0;
        while (self.look(ahead), self.look(ahead + 1)) == ("[", "[") {
            ahead = self.closers[self.at + ahead] + 1 - self.at;
        }
        self.is_type_word(self.look(ahead))
    }

    fn block(&mut self) -> Parsed<StmtKind> {
        let mut items = Vec::new();
        loop {
            self.note_pragmas();
            let start = self.at;
            if self.eat("}") {
                break;
            }
            let kind = if let Some(label) = self.label()? {
                label.kind
            } else if self.starts_declaration() {
                self.local_declaration()?.kind
            } else {
                self.statement()?.kind
            };
            items.push(Stmt { kind, tokens: start..self.at });
        }
        items.iter().for_each(|item| self.note_assignments(item));
        Ok(StmtKind::Block(items))
    }

    /// Notes the variables that the pragmas here name. They count as used just before this token.
    fn note_pragmas(&mut self) {
        let first = std::mem::replace(&mut self.next_pragma_at, self.at + 1).max(self.at);
        let pragmas = self.tokens.pragmas_before(first..self.at + 1);
        for word in pragmas.iter().flat_map(|pragma| pragma.mentions(self.tokens)) {
            if let Some(symbol) = self.lookup(word) {
                let symbol = &mut self.unit.symbols[symbol.0];
                symbol.observed = true;
                symbol.uses.push((self.at - 1, Access::Read));
            }
        }
    }

    /// Notes the variables that `first`, or its first clause, assigns: for the tokens from there up to here.
    fn note_assignments(&mut self, first: &Stmt) {
        let first = if let StmtKind::For(the_loop) = &first.kind { &the_loop.init } else { first };
        let StmtKind::Expr(expr) = first.kind else { return };
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            match self.unit[expr].kind {
                ExprKind::Comma(left, right) => pending.extend([left, right]),
                ExprKind::Cast(operand) => pending.push(operand),
                ExprKind::Assign(target, value) => {
                    if let ExprKind::Variable(symbol) = self.unit[target].kind {
                        self.unit.symbols[symbol.0].assigned_in.push(first.tokens.end..self.at);
                    }
                    pending.push(value);
                }
                _ => {}
            }
        }
    }

    fn parenthesized(&mut self) -> Parsed<ExprId> {
        self.expect("(")?;
        let expr = self.expression()?;
        self.expect(")")?;
        self.value(expr)
    }

    fn optional_value(&mut self, closer: &str) -> Parsed<Option<ExprId>> {
        if self.peek() == closer {
            return Ok(None);
        }
        let expr = self.expression()?;
        self.value(expr).map(Some)
    }

    fn iteration(&mut self, keyword: &str) -> Parsed<StmtKind> {
        if keyword == "while" {
            let init = Stmt { kind: StmtKind::Block(Vec::new()), tokens: self.at..self.at };
            let (condition, body) = (Some(self.parenthesized()?), self.statement()?);
            return Ok(StmtKind::For(Box::new(Loop { init, condition, step: None, body })));
        }
        if keyword == "do" {
            let body = Box::new(self.statement()?);
            self.expect("while")?;
            let condition = self.parenthesized()?;
            self.expect(";")?;
            return Ok(match self.unit.constant(condition) {
                Some(0) => StmtKind::Once(body),
                _ => StmtKind::Do(body, condition),
            });
        }
        self.expect("(")?;
        let init = if self.starts_declaration() {
            self.local_declaration()?
        } else {
            let start = self.at;
            let kind = self.optional_value(";")?.map_or(StmtKind::Block(Vec::new()), StmtKind::Expr);
            self.expect(";")?;
            Stmt { kind, tokens: start..self.at }
        };
        let condition = self.optional_value(";")?;
        self.expect(";")?;
        let step = self.optional_value(")")?;
        self.expect(")")?;
        let body = self.statement()?;
        self.note_assignments(&init);
        Ok(StmtKind::For(Box::new(Loop { init, condition, step, body })))
    }
}
