//! Evaluates one statement as it reads it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use polyloom_presburger::Literal;
use polyloom_presburger::limits::{MAX_DIGITS, MAX_NESTING};

use super::operations::{Failure, call};
use super::script::{end_outside_braces, skip_blanks};
use super::value::IntoValue;
use super::{Answer, Error, Statement, Value};

/// The binary operators, each with how tightly it binds. All associate to the left.
/// One that starts with another comes before it.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 20] = [
    ("->*", 3), ("->-", 2), ("->", 1),
    ("<<=", 1), (">>=", 1), ("<<", 1), (">>", 1),
    ("<=", 0), (">=", 0), ("<", 0), (">", 0), ("=", 0),
    ("+", 2), ("-", 2),
    ("*", 3), ("%", 3), (".", 3), ("cross", 3), ("before", 3), ("after", 3),
];

/// The value of a statement, and the name that it binds.
pub(super) fn run<'a>(
    statement: &Statement<'a>,
    bindings: &HashMap<String, Value>,
) -> Result<(Option<&'a str>, Answer), Error> {
    let mut interpreter = Interpreter {
        statement,
        bindings,
        rest: skip_blanks(statement.text),
        depth: 0,
        elapsed: Duration::ZERO,
    };
    let word = interpreter.word();
    let name =
        (!word.is_empty() && skip_blanks(&interpreter.rest[word.len()..]).starts_with(":=")).then_some(word);
    if let Some(name) = name {
        interpreter.advance(name.len());
        interpreter.expect(":=")?;
    }
    let value = interpreter.expression(0)?;
    interpreter.expect(";")?;
    Ok((name, Answer { value, elapsed: interpreter.elapsed }))
}

struct Interpreter<'a, 'b> {
    statement: &'b Statement<'a>,
    bindings: &'b HashMap<String, Value>,
    /// The text from the next token on.
    rest: &'a str,
    depth: usize,
    elapsed: Duration,
}

impl<'a> Interpreter<'a, '_> {
    fn offset(&self) -> usize {
        self.statement.text.len() - self.rest.len()
    }

    fn advance(&mut self, len: usize) {
        self.rest = skip_blanks(&self.rest[len..]);
    }

    /// The name that starts here, or nothing.
    fn word(&self) -> &'a str {
        let len = self.rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        if self.rest.starts_with(|c: char| c.is_ascii_digit()) { "" } else { &self.rest[..len] }
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest.starts_with(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let found = self.rest.chars().next().map_or("the end of the text".to_owned(), |c| format!("{c:?}"));
        self.statement.error(self.offset(), format!("expected {wanted}, found {found}"))
    }

    fn expect(&mut self, token: &str) -> Result<(), Error> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    /// Calls an operation that is written at `offset`, and counts its time.
    fn call(&mut self, offset: usize, name: &str, arguments: &[Value]) -> Result<Value, Error> {
        let start = Instant::now();
        let result = call(name, arguments);
        self.elapsed += start.elapsed();
        result.map_err(|failure| {
            let kinds: Vec<_> = arguments.iter().map(Value::kind).collect();
            let cause = match failure {
                Failure::UnknownName => format!("unknown operation `{name}`"),
                Failure::WrongArguments => {
                    format!("`{name}` does not apply to these arguments ({})", kinds.join(", "))
                }
                Failure::Refused(error) => {
                    return self.statement.set_failure(offset, &format!("`{name}`: "), &error);
                }
            };
            self.statement.error(offset, cause)
        })
    }

    /// Operands joined by the operators that bind at least as tightly as `level`.
    fn expression(&mut self, level: u8) -> Result<Value, Error> {
        let mut value = self.operand()?;
        loop {
            let word = self.word();
            let is_next = |operator: &str| {
                if word.is_empty() { self.rest.starts_with(operator) } else { word == operator }
            };
            let next = OPERATORS.iter().find(|(operator, _)| is_next(operator));
            let Some(&(operator, own_level)) = next.filter(|(_, own_level)| *own_level >= level) else {
                return Ok(value);
            };
            let offset = self.offset();
            self.advance(operator.len());
            let right = self.expression(own_level + 1)?;
            value = self.call(offset, operator, &[value, right])?;
        }
    }

    /// A primary, then any powers `^n` and applications `(set)`.
    fn operand(&mut self) -> Result<Value, Error> {
        if self.depth == MAX_NESTING {
            return Err(self
                .statement
                .error(self.offset(), format!("nesting is limited to {MAX_NESTING} levels")));
        }
        self.depth += 1;
        let mut value = self.primary()?;
        loop {
            let offset = self.offset();
            let (name, argument) = if self.eat("^") {
                ("^", self.primary()?)
            } else if self.rest.starts_with('(') {
                ("after", self.primary()?)
            } else {
                self.depth -= 1;
                return Ok(value);
            };
            value = self.call(offset, name, &[value, argument])?;
        }
    }

    fn primary(&mut self) -> Result<Value, Error> {
        let (offset, word) = (self.offset(), self.word());
        if self.eat("(") {
            let value = self.expression(0)?;
            self.expect(")")?;
            return Ok(value);
        }
        if word.is_empty() {
            return if self.rest.starts_with(['{', '[']) { self.literal() } else { self.integer() };
        }
        self.advance(word.len());
        if let Some(value) = self.bindings.get(word) {
            return Ok(value.clone());
        }
        if matches!(call(word, &[]), Err(Failure::UnknownName)) {
            return Err(self.statement.error(offset, format!("unknown name `{word}`")));
        }
        let arguments = if self.eat("(") { self.arguments()? } else { vec![self.operand()?] };
        self.call(offset, word, &arguments)
    }

    fn arguments(&mut self) -> Result<Vec<Value>, Error> {
        let mut arguments = vec![self.expression(0)?];
        while self.eat(",") {
            arguments.push(self.expression(0)?);
        }
        self.expect(")")?;
        Ok(arguments)
    }

    fn literal(&mut self) -> Result<Value, Error> {
        let len = end_outside_braces(self.rest, b'}').unwrap_or(self.rest.len());
        let literal = self.rest[..len].parse::<Literal>().map_err(|error| {
            self.statement.set_failure(self.offset() + error.offset().unwrap_or(0), "", &error)
        })?;
        self.advance(len);
        Ok(literal.into_value())
    }

    fn integer(&mut self) -> Result<Value, Error> {
        let sign = usize::from(self.rest.starts_with('-'));
        let digits = self.rest[sign..].bytes().take_while(u8::is_ascii_digit).count();
        if digits > MAX_DIGITS {
            return Err(self
                .statement
                .error(self.offset(), format!("a number may have {MAX_DIGITS} digits")));
        }
        let value = self.rest[..sign + digits].parse().map_err(|_| self.unexpected("an expression"))?;
        self.advance(sign + digits);
        Ok(Value::Integer(value))
    }
}
