//! The rules that only a piecewise quasi-polynomial has.

use super::{Braces, Form, Node, Parser, Token, Tuple};
use crate::{Error, Result};

impl Parser<'_> {
    /// Braces whose pieces are `tuple -> value : condition`, and the value of each.
    pub fn valued_braces(&mut self) -> Result<(Braces, Vec<Node>)> {
        self.values = Some(Vec::new());
        Ok((self.braces()?, self.values.take().unwrap_or_default()))
    }

    /// `tuple -> value`, or a value alone.
    pub(super) fn valued_tuple(&mut self) -> Result<Option<Tuple>> {
        let tuple = self.after_tuple_and_arrow().is_some().then(|| self.tuple()).transpose()?;
        self.next += usize::from(tuple.is_some());
        let (is_bracketed, value) = (self.peek() == Token::Mark(b'['), self.sum()?);
        if is_bracketed && matches!(value.form, Form::Floor(_)) {
            // Otherwise a mistaken mixture of sets and maps could pass for a polynomial.
            return Err(Error::parse(self.text, value.offset, "expected a polynomial, found a tuple"));
        }
        self.values.get_or_insert_default().push(value);
        Ok(tuple)
    }

    /// A primary, and in a polynomial also `primary ^ digits`.
    pub(super) fn power(&mut self) -> Result<Node> {
        let base = self.primary()?;
        if self.values.is_none() || !self.eat_mark(b'^') {
            return Ok(base);
        }
        let exponent = self.expect(Token::Number, "an exponent")?.parse()?;
        Ok(Node { offset: base.offset, form: Form::Power(base.into(), exponent) })
    }

    /// Whether a factor of a polynomial follows a number without a `*`, as in `1/2 n`.
    pub(super) fn at_implicit_factor(&self) -> bool {
        self.values.is_some()
            && self.lexemes[self.next - 1].token == Token::Number
            && matches!(self.peek(), Token::Name | Token::Floor | Token::Ceil | Token::Mark(b'('))
    }
}
