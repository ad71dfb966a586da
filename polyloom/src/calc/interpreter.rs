//! Evaluates one expression as it reads it.

use std::time::{Duration, Instant};

use polyloom_presburger::UnionMap;
use polyloom_presburger::limits::MAX_NESTING;

use super::cursor::Cursor;
use super::operations::{self, Failure, Operation};
use super::{Calculator, Error, Grouping, Value};

/// The binary operators, each with how tightly it binds. All associate to the left.
/// One that starts with another comes before it.
#[rustfmt::skip]
const OPERATORS: &[(&str, u8)] = &[
    ("->*", 3), ("->-", 2), ("->", 1),
    ("<<=", 1), (">>=", 1), ("<<", 1), (">>", 1),
    ("<=", 0), (">=", 0), ("<", 0), (">", 0), ("==", 0), ("=", 0),
    ("+", 2), ("-", 2),
    ("*", 3), ("%", 3), (".", 3), ("@", 3), ("cross", 3), ("cross_range", 3), ("before", 3), ("after", 3),
];

pub(super) struct Interpreter<'a, 'b> {
    pub cursor: Cursor<'a, 'b>,
    calculator: &'b Calculator,
    depth: usize,
    /// The time spent in operations.
    pub elapsed: Duration,
}

impl<'a, 'b> Interpreter<'a, 'b> {
    pub fn new(cursor: Cursor<'a, 'b>, calculator: &'b Calculator) -> Self {
        Self { cursor, calculator, depth: 0, elapsed: Duration::ZERO }
    }

    /// Calls an operation that is written at `offset`, and counts its time.
    fn call(&mut self, offset: usize, name: &str, arguments: &[Value]) -> Result<Value, Error> {
        let (operation, start) = (Operation::named(name), Instant::now());
        let result =
            operation.as_ref().map_or(Err(Failure::UnknownName), |operation| operation.call(arguments));
        self.elapsed += start.elapsed();
        result.map_err(|failure| self.explain(offset, name, arguments, failure))
    }

    fn explain(&self, offset: usize, name: &str, arguments: &[Value], failure: Failure) -> Error {
        let error = |cause: String| self.cursor.statement.error(offset, cause);
        match failure {
            Failure::UnknownName => error(format!("unknown operation `{name}`")),
            Failure::WrongArguments => {
                let kinds: Vec<_> = arguments.iter().map(Value::kind).collect();
                error(format!("`{name}` does not apply to these arguments ({})", kinds.join(", ")))
            }
            Failure::Refused { cause, is_budget_exhausted } => {
                Error { is_budget_exhausted, ..error(format!("`{name}`: {cause}")) }
            }
        }
    }

    pub fn expression(&mut self) -> Result<Value, Error> {
        self.binary(0)
    }

    /// Operands joined by the operators that bind at least as tightly as `level`.
    fn binary(&mut self, level: u8) -> Result<Value, Error> {
        let mut value = self.operand()?;
        while let Some(&(operator, own_level)) = OPERATORS.iter().find(|(name, _)| self.cursor.is_at(name)) {
            let own_level = if self.calculator.grouping == Grouping::LeftToRight { 0 } else { own_level };
            if own_level < level {
                break;
            }
            let offset = self.cursor.offset();
            self.cursor.advance(operator.len());
            let right = self.binary(own_level + 1)?;
            value = self.call(offset, operator, &[value, right])?;
        }
        Ok(value)
    }

    fn operand(&mut self) -> Result<Value, Error> {
        if self.depth == MAX_NESTING {
            return Err(self.cursor.error(format!("nesting is limited to {MAX_NESTING} levels")));
        }
        self.depth += 1;
        let value = self.primary()?;
        let value = self.suffixes(value);
        self.depth -= 1;
        value
    }

    /// Any closures `^+`, powers `^n`, applications `(set)` and positions `[n]`.
    fn suffixes(&mut self, mut value: Value) -> Result<Value, Error> {
        loop {
            let offset = self.cursor.offset();
            let (name, argument) = if self.cursor.eat("^") {
                if self.cursor.eat("+") { ("^+", None) } else { ("^", Some(self.primary()?)) }
            } else if self.cursor.is_at("(") {
                ("after", Some(self.primary()?))
            } else if self.cursor.eat("[") {
                let position = self.expression()?;
                self.cursor.expect("]")?;
                ("[]", Some(position))
            } else {
                return Ok(value);
            };
            value = self.call(offset, name, &[value].into_iter().chain(argument).collect::<Vec<_>>())?;
        }
    }

    fn primary(&mut self) -> Result<Value, Error> {
        let (offset, word) = (self.cursor.offset(), self.cursor.word());
        if self.cursor.eat("(") {
            return match <[Value; 1]>::try_from(self.items()?) {
                Ok([value]) => Ok(value),
                Err(items) => {
                    operations::new_list(items).map_err(|failure| self.explain(offset, ",", &[], failure))
                }
            };
        }
        if word.is_empty() {
            return self.cursor.constant();
        }
        self.cursor.advance(word.len());
        if let Some(value) = self.calculator.bindings.get(word) {
            return Ok(value.clone());
        }
        let (name, arguments) = match word {
            "True" | "False" => return Ok(Value::Truth(word == "True")),
            "read" => {
                let path = self.cursor.string()?;
                return self
                    .calculator
                    .read(path)
                    .map_err(|error| self.cursor.statement.nested(offset, error));
            }
            "any" | "last" => self.dataflow(word)?,
            "schedule" => (word, self.with_clauses(&["respecting", "minimizing"])?),
            "codegen" => {
                let mut arguments = vec![self.expression()?];
                arguments.extend(self.cursor.eat("using").then(|| self.expression()).transpose()?);
                (word, arguments)
            }
            _ if Operation::named(word).is_some() => (word, self.arguments()?),
            _ => return Err(self.cursor.statement.error(offset, format!("unknown name `{word}`"))),
        };
        self.call(offset, name, &arguments)
    }

    /// Expressions between commas, and the closing `)`.
    fn items(&mut self) -> Result<Vec<Value>, Error> {
        let mut items = vec![self.expression()?];
        while self.cursor.eat(",") {
            items.push(self.expression()?);
        }
        self.cursor.expect(")")?;
        Ok(items)
    }

    fn arguments(&mut self) -> Result<Vec<Value>, Error> {
        if !self.cursor.eat("(") {
            return Ok(vec![self.operand()?]);
        }
        match <[Value; 1]>::try_from(self.items()?) {
            // iscc has no calls: in `dom (M)^-1`, the parentheses only begin the operand.
            Ok([only]) if self.calculator.grouping == Grouping::LeftToRight => Ok(vec![self.suffixes(only)?]),
            Ok(only) => Ok(only.into()),
            Err(several) => Ok(several),
        }
    }

    /// An operand, and a map for each of the keywords, which come in any order or not at all.
    fn with_clauses(&mut self, keywords: &[&str]) -> Result<Vec<Value>, Error> {
        let first = self.operand()?;
        let mut clauses = vec![None; keywords.len()];
        while let Some(at) =
            (0..keywords.len()).find(|at| clauses[*at].is_none() && self.cursor.eat(keywords[*at]))
        {
            clauses[at] = Some(self.operand()?);
        }
        let clauses = clauses.into_iter().map(|clause| clause.unwrap_or(Value::Map(UnionMap::empty())));
        Ok([first].into_iter().chain(clauses).collect())
    }

    /// The rest of `any M last M before M under T`, which needs one of its first two parts, in either order.
    fn dataflow(&mut self, first_word: &str) -> Result<(&'static str, Vec<Value>), Error> {
        let first = Some(self.operand()?);
        let has_both = self.cursor.eat(if first_word == "any" { "last" } else { "any" });
        let second = has_both.then(|| self.operand()).transpose()?;
        let (may, must) = if first_word == "any" { (first, second) } else { (second, first) };
        let must = must.unwrap_or(Value::Map(UnionMap::empty()));
        self.cursor.expect("before")?;
        let sinks = self.operand()?;
        self.cursor.expect("under")?;
        let order = self.operand()?;
        Ok(match may {
            Some(may) => ("any", vec![may, must, sinks, order]),
            None => ("last", vec![must, sinks, order]),
        })
    }
}
