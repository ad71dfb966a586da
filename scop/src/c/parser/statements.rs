//! Statements.

use super::attributes::Attributes;
use super::{Parsed, Parser};
use crate::c::scanner::Class;
use crate::c::syntax::{Access, ExprId, ExprKind, Loop, Stmt, StmtKind};

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Parsed<Stmt> {
        let start = self.at;
        self.note_pragmas();
        let kind = self.nested(|parser| parser.scoped(Self::statement_kind))?;
        Ok(Stmt { kind, tokens: start..self.at })
    }

    fn statement_kind(&mut self) -> Parsed<StmtKind> {
        let start = self.at;
        if self.label()? {
            while self.label()? {}
            return self.holding("a label");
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
                self.parenthesized()?;
                return self.holding("a `switch`");
            }
            "for" | "while" | "do" => {
                let kind = self.iteration(keyword)?;
                self.notes.loops.push(start..self.at);
                return Ok(kind);
            }
            "continue" => StmtKind::Continue,
            "break" => StmtKind::Break,
            "goto" => {
                self.notes.has_goto = true;
                if self.eat("*") {
                    self.expression().map(drop)?
                } else {
                    self.word().map(drop)?
                }
                StmtKind::Unsupported("a `goto`", None)
            }
            "return" => {
                let value = self.optional_value(";")?;
                self.notes.returns.extend(value.map(|value| (start, value)));
                StmtKind::Unsupported("a `return`", None)
            }
            "asm" => {
                while self.class() == Some(Class::Word) {
                    self.notes.has_goto |= self.bump() == "goto";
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
                StmtKind::Unsupported("a label", None)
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

    fn label(&mut self) -> Parsed<bool> {
        let start = self.at;
        if self.eat("case") {
            self.conditional()?;
            if self.eat("...") {
                self.conditional()?;
            }
        } else if self.class() == Some(Class::Word) && self.look(1) == ":" {
            self.at += 1;
        } else {
            return Ok(false);
        }
        self.notes.labels.push(start);
        self.expect(":")?;
        Ok(true)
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
            let kind = if self.label()? {
                StmtKind::Label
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

    /// Notes the variables that `first` assigns, for the tokens from its end up to here.
    fn note_assignments(&mut self, first: &Stmt) {
        let mut pending = match &first.kind {
            StmtKind::Expr(expr) => vec![*expr],
            StmtKind::For(the_loop) => match the_loop.init.kind {
                StmtKind::Expr(expr) => vec![expr],
                _ => return,
            },
            _ => return,
        };
        // A jump into the loop would pass over its first clause.
        if self.notes.labels.last().is_some_and(|&label| label >= first.tokens.start) {
            return;
        }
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
            self.parenthesized()?;
            return self.holding("a `while` loop");
        }
        if keyword == "do" {
            let body = Box::new(self.statement()?);
            self.expect("while")?;
            let condition = self.parenthesized()?;
            self.expect(";")?;
            return Ok(match self.unit.constant(condition) {
                Some(0) => StmtKind::Once(body),
                _ => StmtKind::Unsupported("a `do` loop", Some(body)),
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
