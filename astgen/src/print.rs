//! The AST as C text.

use std::collections::HashSet;
use std::fmt::{self, Formatter};

use polyloom_presburger::Int;

use crate::express::binary;
use crate::{Ast, BinaryOp, Comparison, Counter, Expr, For, If};

/// Counters are `c0`, `c1` and so on, with underscores after the `c` if those names are taken.
impl<T> fmt::Display for Ast<T> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut names = HashSet::new();
        self.collect_names(&mut names);
        Printer::avoiding(&names, out).statement(self, 0)
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut names = HashSet::new();
        self.collect_names(&mut names);
        Printer::avoiding(&names, out).expr(self, Binding::Select)
    }
}

/// C's precedence levels, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Select,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Sign,
    Atom,
}

struct Printer<'a, 'b> {
    out: &'a mut Formatter<'b>,
    counter_prefix: String,
}

impl<'a, 'b> Printer<'a, 'b> {
    fn avoiding(names: &HashSet<&str>, out: &'a mut Formatter<'b>) -> Self {
        let mut counter_prefix = String::from("c");
        let is_number = |text: &str| text.parse::<usize>().is_ok();
        while names.iter().any(|name| name.strip_prefix(&counter_prefix).is_some_and(is_number)) {
            counter_prefix.push('_');
        }
        Self { out, counter_prefix }
    }

    fn statement<T>(&mut self, ast: &Ast<T>, indent: usize) -> fmt::Result {
        write!(self.out, "{:indent$}", "")?;
        match ast {
            Ast::Block(_) => {
                self.braced(ast, indent)?;
                writeln!(self.out)
            }
            Ast::For(scan) => {
                self.loop_header(scan)?;
                self.body(&scan.body, indent)
            }
            Ast::If(branch) => self.branch(branch, indent),
            Ast::Mark(mark) => {
                // Escaped and closed by a quote, a name can neither end the comment nor continue it.
                match mark.id.name() {
                    name if name.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c)) => {
                        writeln!(self.out, "// {name}")?
                    }
                    name => writeln!(self.out, "// {name:?}")?,
                }
                self.statement(&mark.body, indent)
            }
            Ast::Call(call) => {
                self.call(call.name(), &call.arguments)?;
                writeln!(self.out, ";")
            }
        }
    }

    fn loop_header<T>(&mut self, scan: &For<T>) -> fmt::Result {
        let counter = format!("{}{}", self.counter_prefix, scan.counter.0);
        write!(self.out, "for (int {counter} = ")?;
        self.expr(&scan.lower, Binding::Select)?;
        match scan.upper.as_ref().map(|upper| (upper, successor(upper))) {
            None => write!(self.out, "; 1")?,
            Some((upper, (limit, saved))) => {
                write!(self.out, "; {counter} {} ", if saved > 0 { "<" } else { "<=" })?;
                self.expr(if saved > 0 { &limit } else { upper }, Binding::Sum)?;
            }
        }
        write!(self.out, "; {counter} += {})", scan.step)
    }

    fn branch<T>(&mut self, branch: &If<T>, indent: usize) -> fmt::Result {
        write!(self.out, "if (")?;
        self.expr(&branch.condition, Binding::Select)?;
        write!(self.out, ")")?;
        let Some(otherwise) = &branch.otherwise else {
            return self.body(&branch.then, indent);
        };
        write!(self.out, " ")?;
        self.braced(&branch.then, indent)?;
        write!(self.out, " else ")?;
        if let Ast::If(chained) = otherwise {
            return self.branch(chained, indent);
        }
        self.braced(otherwise, indent)?;
        writeln!(self.out)
    }

    fn body<T>(&mut self, body: &Ast<T>, indent: usize) -> fmt::Result {
        // Without braces, a nested `else` would be correct but draw a warning.
        if matches!(body, Ast::Block(_) | Ast::Mark(_))
            || matches!(body, Ast::If(inner) if inner.otherwise.is_some())
        {
            write!(self.out, " ")?;
            self.braced(body, indent)?;
            return writeln!(self.out);
        }
        writeln!(self.out)?;
        self.statement(body, indent + 2)
    }

    fn braced<T>(&mut self, body: &Ast<T>, indent: usize) -> fmt::Result {
        writeln!(self.out, "{{")?;
        match body {
            Ast::Block(statements) => {
                statements.iter().try_for_each(|statement| self.statement(statement, indent + 2))?
            }
            _ => self.statement(body, indent + 2)?,
        }
        write!(self.out, "{:indent$}}}", "")
    }

    fn call<'e>(&mut self, name: &str, arguments: impl IntoIterator<Item = &'e Expr>) -> fmt::Result {
        write!(self.out, "{name}(")?;
        for (position, argument) in arguments.into_iter().enumerate() {
            write!(self.out, "{}", if position > 0 { ", " } else { "" })?;
            self.expr(argument, Binding::Select)?;
        }
        write!(self.out, ")")
    }

    /// Prints `expr` where an operator must bind at least as tightly as `needed`.
    fn expr(&mut self, expr: &Expr, needed: Binding) -> fmt::Result {
        if binding(expr) < needed {
            write!(self.out, "(")?;
            self.expr(expr, Binding::Select)?;
            return write!(self.out, ")");
        }
        let (left, left_needs, symbol, right, right_needs) = match expr {
            Expr::Int(value) => return write!(self.out, "{value}"),
            Expr::Param(id) => return write!(self.out, "{}", id.name()),
            Expr::Counter(Counter(depth)) => {
                return write!(self.out, "{}{depth}", self.counter_prefix);
            }
            Expr::Neg(operand) => {
                write!(self.out, "-")?;
                return self.expr(operand, Binding::Atom);
            }
            Expr::Select(condition, then, otherwise) => {
                self.expr(condition, Binding::Or)?;
                write!(self.out, " ? ")?;
                (then, Binding::Or, ":", otherwise, Binding::Select)
            }
            Expr::Binary(operator, a, b) => match operator {
                BinaryOp::Add => (a, Binding::Sum, "+", b, Binding::Product),
                BinaryOp::Sub => (a, Binding::Sum, "-", b, Binding::Product),
                BinaryOp::Mul => (a, Binding::Product, "*", b, Binding::Sign),
                BinaryOp::Div => (a, Binding::Product, "/", b, Binding::Sign),
                BinaryOp::Rem => (a, Binding::Product, "%", b, Binding::Sign),
                BinaryOp::FloorDiv => return self.call("floord", [&**a, b]),
                BinaryOp::Min => return self.call("min", [&**a, b]),
                BinaryOp::Max => return self.call("max", [&**a, b]),
            },
            Expr::Compare(comparison, a, b) => (a, Binding::Sum, comparison.symbol(), b, Binding::Sum),
            Expr::And(a, b) => (a, Binding::And, "&&", b, Binding::And),
            Expr::Or(a, b) => {
                let needs = |operand: &Expr| {
                    if matches!(operand, Expr::Or(..)) { Binding::Or } else { Binding::Comparison }
                };
                (a, needs(a), "||", b, needs(b))
            }
        };
        self.expr(left, left_needs)?;
        write!(self.out, " {symbol} ")?;
        self.expr(right, right_needs)
    }
}

fn binding(expr: &Expr) -> Binding {
    match expr {
        Expr::Select(..) => Binding::Select,
        Expr::Or(..) => Binding::Or,
        Expr::And(..) => Binding::And,
        Expr::Compare(..) => Binding::Comparison,
        Expr::Binary(BinaryOp::Add | BinaryOp::Sub, ..) => Binding::Sum,
        Expr::Binary(BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem, ..) => Binding::Product,
        Expr::Neg(_) => Binding::Sign,
        Expr::Int(value) if value.is_negative() => Binding::Sign,
        _ => Binding::Atom,
    }
}

impl Comparison {
    /// The operator in C and Rust.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Eq => "==",
            Self::Ne => "!=",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
        }
    }
}

/// `expr + 1`, and how many operations fewer than `expr` it has.
fn successor(expr: &Expr) -> (Expr, isize) {
    let one = Int::ONE;
    match expr {
        Expr::Int(value) => (Expr::Int(value + &one), 0),
        Expr::Binary(operator @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
            let ((a, saved_in_a), (b, saved_in_b)) = (successor(a), successor(b));
            (binary(*operator, a, b), saved_in_a + saved_in_b)
        }
        Expr::Binary(operator, a, b) => match (operator, &**a, &**b) {
            (BinaryOp::Sub, _, Expr::Int(value)) if value.is_one() => ((**a).clone(), 1),
            (BinaryOp::Sub, _, Expr::Int(value)) => {
                (binary(*operator, (**a).clone(), Expr::Int(value - &one)), 0)
            }
            (BinaryOp::Add, _, Expr::Int(value)) => {
                (binary(*operator, (**a).clone(), Expr::Int(value + &one)), 0)
            }
            (BinaryOp::Sub, Expr::Int(value), _) => {
                (binary(*operator, Expr::Int(value + &one), (**b).clone()), 0)
            }
            _ => (binary(BinaryOp::Add, expr.clone(), 1.into()), -1),
        },
        _ => (binary(BinaryOp::Add, expr.clone(), 1.into()), -1),
    }
}

impl<T> Ast<T> {
    fn collect_names<'a>(&'a self, names: &mut HashSet<&'a str>) {
        match self {
            Ast::Block(statements) => statements.iter().for_each(|statement| statement.collect_names(names)),
            Ast::For(scan) => {
                scan.upper.iter().chain([&scan.lower]).for_each(|bound| bound.collect_names(names));
                scan.body.collect_names(names);
            }
            Ast::If(branch) => {
                branch.condition.collect_names(names);
                branch.otherwise.iter().chain([&branch.then]).for_each(|body| body.collect_names(names));
            }
            Ast::Mark(mark) => mark.body.collect_names(names),
            Ast::Call(call) => {
                names.insert(call.name());
                call.arguments.iter().for_each(|argument| argument.collect_names(names));
            }
        }
    }
}

impl Expr {
    fn collect_names<'a>(&'a self, names: &mut HashSet<&'a str>) {
        if let Expr::Param(id) = self {
            names.insert(id.name());
        }
        self.operands().for_each(|operand| operand.collect_names(names));
    }
}
