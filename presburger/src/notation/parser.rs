//! Recursive descent from tokens to a syntax tree.

use std::collections::HashMap;

use super::lexer::{Lexeme, Token, tokenize};
use super::syntax::{Braces, Definition, Form, FunctionList, Node, Operator, PieceSyntax, Relator};
use crate::function::Comparison;
use crate::limits::{MAX_DIGITS, MAX_DIMENSIONS, MAX_NESTING};
use crate::space::Tuple;
use crate::{Error, Id, Int, Result, Space, tick};

mod polynomial;

const EQUALS: Token = Token::Compare(Comparison::Eq);

#[derive(Clone, Copy)]
enum Binding {
    Variable(usize),
    Bound(usize),
}

/// Whether a comma continues a list of compared expressions, or ends the expression.
#[derive(Clone, Copy, PartialEq)]
enum Commas {
    Continue,
    End,
}

/// `[n, m = 4] ->`.
#[derive(Clone, Default)]
struct Parameters<'a> {
    names: Vec<&'a str>,
    /// The parameters that have a value or a range, each with the token at which that starts.
    values: Vec<(usize, usize)>,
}

pub(super) struct Parser<'a> {
    text: &'a str,
    lexemes: Vec<Lexeme<'a>>,
    next: usize,
    depth: usize,
    /// The names in scope, innermost last.
    scope: Vec<(&'a str, Binding)>,
    /// One identifier for each name, so that comparing them is quick.
    ids: HashMap<&'a str, Id>,
    n_var: usize,
    n_bound: usize,
    max_bound: usize,
    definitions: Vec<Definition>,
    /// In a polynomial, the value of each piece so far.
    values: Option<Vec<Node>>,
}

impl<'a> Parser<'a> {
    /// Reads all of `text` with one rule.
    pub fn read<T>(text: &'a str, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        let lexemes = tokenize(text)?;
        tick(lexemes.len() as u64 / 16)?;
        let (scope, ids, definitions) = Default::default();
        let mut parser = Self {
            text,
            lexemes,
            next: 0,
            depth: 0,
            scope,
            ids,
            n_var: 0,
            n_bound: 0,
            max_bound: 0,
            definitions,
            values: None,
        };
        let result = rule(&mut parser)?;
        parser.expect(Token::End, "the end of the text")?;
        Ok(result)
    }

    fn ahead(&self, distance: usize) -> Lexeme<'a> {
        self.lexemes[(self.next + distance).min(self.lexemes.len() - 1)]
    }

    fn peek(&self) -> Token {
        self.ahead(0).token
    }

    fn offset(&self) -> usize {
        self.ahead(0).offset
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.peek() == token;
        self.next += usize::from(found);
        found
    }

    fn eat_mark(&mut self, mark: u8) -> bool {
        self.eat(Token::Mark(mark))
    }

    fn error(&self, cause: impl Into<String>) -> Error {
        Error::parse(self.text, self.offset(), cause)
    }

    fn unexpected(&self, wanted: &str) -> Error {
        match self.ahead(0) {
            Lexeme { token: Token::End, .. } => {
                self.error(format!("expected {wanted}, found the end of the text"))
            }
            Lexeme { text, .. } => self.error(format!("expected {wanted}, found `{text}`")),
        }
    }

    fn expect(&mut self, token: Token, wanted: &str) -> Result<&'a str> {
        let text = self.ahead(0).text;
        if self.eat(token) { Ok(text) } else { Err(self.unexpected(wanted)) }
    }

    fn expect_mark(&mut self, mark: u8) -> Result<()> {
        if self.eat_mark(mark) { Ok(()) } else { Err(self.unexpected(&format!("`{}`", mark as char))) }
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.error(format!("nesting is limited to {MAX_NESTING} levels")));
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    /// One or more of `rule`, between `separator`s.
    fn separated<T>(
        &mut self,
        separator: Token,
        mut rule: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(separator) {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    /// Any number of `rule`, between commas, and the closing `]`.
    fn elements<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.eat_mark(b']') {
            return Ok(Vec::new());
        }
        let items = self.separated(Token::Mark(b','), rule)?;
        self.expect(Token::Mark(b']'), "`,` or `]`")?;
        Ok(items)
    }

    fn id(&mut self, name: &'a str) -> Id {
        self.ids.entry(name).or_insert_with(|| Id::new(name)).clone()
    }

    fn lookup(&self, name: &str) -> Option<Binding> {
        self.scope.iter().rev().find(|(known, _)| *known == name).map(|(_, binding)| *binding)
    }

    fn check_dimensions(&self, count: usize) -> Result<()> {
        if count > MAX_DIMENSIONS {
            Err(self.error(format!("a piece may have {MAX_DIMENSIONS} variables")))
        } else {
            Ok(())
        }
    }

    /// How far ahead a tuple's `[` is, if one starts here: its name may be any word.
    fn tuple_start(&self) -> Option<usize> {
        let is_word = self.ahead(0).text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        (self.ahead(usize::from(is_word)).token == Token::Mark(b'[')).then_some(usize::from(is_word))
    }

    /// The token after the `->`, if a tuple starts here and `->` follows it.
    fn after_tuple_and_arrow(&self) -> Option<Token> {
        let (start, mut depth) = (self.tuple_start()?, 0);
        let close = self.lexemes[self.next + start..].iter().position(|lexeme| {
            depth +=
                i32::from(lexeme.token == Token::Mark(b'[')) - i32::from(lexeme.token == Token::Mark(b']'));
            depth == 0
        })?;
        (self.ahead(start + close + 1).token == Token::Arrow).then(|| self.ahead(start + close + 2).token)
    }

    /// Adds the parameters of a prefix `[..] ->`, if there is one.
    fn prefix(&mut self, params: Parameters<'a>, is_present: bool) -> Result<Parameters<'a>> {
        if !is_present {
            return Ok(params);
        }
        let params = self.parameters(params)?;
        self.expect(Token::Arrow, "`->`").map(|_| params)
    }

    fn parameter_space(&mut self, params: &Parameters<'a>) -> Space {
        Space::from_params(params.names.iter().map(|name| self.id(name)).collect::<Vec<_>>())
    }

    /// Adds the parameters of a list `[..]`.
    fn parameters(&mut self, mut params: Parameters<'a>) -> Result<Parameters<'a>> {
        self.expect_mark(b'[')?;
        let n_outer = params.names.len();
        self.elements(|this| {
            let name = this.ahead(0).text;
            if params.names[n_outer..].contains(&name) {
                return Err(this.error(format!("the parameter `{name}` is listed twice")));
            }
            this.expect(Token::Name, "the name of a parameter")?;
            let position = params.names.iter().position(|known| *known == name).unwrap_or(params.names.len());
            if position == params.names.len() {
                params.names.push(name);
                this.check_dimensions(params.names.len())?;
            }
            if this.eat(EQUALS) {
                params.values.push((position, this.next));
                this.start_piece(&params.names);
                this.value_or_range(position)?;
            }
            Ok(())
        })?;
        Ok(params)
    }

    fn start_piece(&mut self, params: &[&'a str]) {
        self.scope.clear();
        self.definitions.clear();
        self.scope.extend(params.iter().enumerate().map(|(var, name)| (*name, Binding::Variable(var))));
        (self.n_var, self.max_bound) = (params.len(), 0);
    }

    pub fn braces(&mut self) -> Result<Braces> {
        self.braces_within(Parameters::default())
    }

    fn braces_within(&mut self, params: Parameters<'a>) -> Result<Braces> {
        let mut params = self.prefix(params, self.peek() == Token::Mark(b'['))?;
        let offset = self.offset();
        self.expect_mark(b'{')?;
        // The Omega calculator declares parameters inside the braces.
        if self.ahead(0).text == "Sym" && self.ahead(1).token == EQUALS {
            self.next += 2;
            params = self.parameters(params)?;
        }
        let space = self.parameter_space(&params);
        let mut pieces = Vec::new();
        while !self.eat_mark(b'}') {
            pieces.push(self.piece(&params, &space)?);
            if self.peek() != Token::Mark(b'}') {
                self.expect(Token::Mark(b';'), "`;` or `}`")?;
            }
        }
        Ok(Braces { offset, params: space, pieces })
    }

    /// `[params] -> name[braces, ..]`, perhaps as `[params] -> (name[..] : domain)`.
    pub fn list(&mut self) -> Result<FunctionList> {
        let params = self.prefix(Parameters::default(), self.after_tuple_and_arrow().is_some())?;
        let has_domain = self.eat_mark(b'(');
        let params = self.prefix(params, has_domain && self.after_tuple_and_arrow().is_some())?;
        let (offset, mut elements) = (self.offset(), Vec::new());
        let tuple = self.tuple_of(&mut |this| {
            this.braces_within(params.clone()).map(|element| elements.push(element)).map(|()| None)
        })?;
        let range = self.parameter_space(&params).with_tuples(None, Some(tuple)).checked();
        let range = range.map_err(|error| Error::parse(self.text, offset, error.cause()))?;
        if !has_domain {
            return Ok(FunctionList { range, elements, domain: None });
        }
        self.expect_mark(b':')?;
        let domain = Some(self.braces_within(params)?);
        self.expect_mark(b')')?;
        Ok(FunctionList { range, elements, domain })
    }

    fn piece(&mut self, params: &Parameters<'a>, space: &Space) -> Result<PieceSyntax> {
        self.start_piece(&params.names);
        let (offset, resume) = (self.offset(), self.next);
        for &(var, start) in &params.values {
            self.next = start;
            self.value_or_range(var)?;
        }
        self.next = resume;
        let (mut input, mut output) = (None, None);
        if self.values.is_some() {
            output = self.valued_tuple()?;
        } else if self.peek() != Token::Mark(b':') {
            output = Some(self.tuple()?);
            if self.eat(Token::Arrow) {
                input = output.replace(self.tuple()?);
            }
        }
        let has_colon = self.eat_mark(b':') || (self.ahead(0).text == "|" && self.eat(Token::Or));
        let has_condition = has_colon && !matches!(self.peek(), Token::Mark(b';' | b'}'));
        let condition = has_condition.then(|| self.expression(Commas::Continue)).transpose()?;
        let space = space
            .with_tuples(input, output)
            .checked()
            .map_err(|error| Error::parse(self.text, offset, error.cause()))?;
        Ok(PieceSyntax {
            offset,
            space,
            definitions: std::mem::take(&mut self.definitions),
            condition,
            n_bound: self.max_bound,
        })
    }

    fn tuple(&mut self) -> Result<Tuple> {
        self.tuple_of(&mut Self::dimension)
    }

    /// A tuple in which `element` reads each dimension, and returns its name.
    fn tuple_of(&mut self, element: &mut dyn FnMut(&mut Self) -> Result<Option<Id>>) -> Result<Tuple> {
        let start = self.tuple_start().ok_or_else(|| self.unexpected("a tuple"))?;
        let id = (start == 1).then(|| self.id(self.ahead(0).text));
        self.next += start + 1;
        // Before braces, `[..] ->` is a list of parameters.
        if self.after_tuple_and_arrow().is_none_or(|next| next == Token::Mark(b'{')) {
            return Ok(Tuple::flat(id, self.elements(element)?));
        }
        self.nested(|this| {
            let left = this.tuple_of(element)?;
            this.expect(Token::Arrow, "`->`")?;
            let pair = Tuple::pair(&left, &this.tuple_of(element)?);
            this.expect_mark(b']')?;
            Ok(if id.is_some() { pair.named(id) } else { pair })
        })
    }

    /// `name`, `*`, `value`, `low:high`, or `name =` one of the last two. Returns the name.
    fn dimension(&mut self) -> Result<Option<Id>> {
        let var = self.n_var;
        self.n_var += 1;
        self.check_dimensions(self.n_var)?;
        let Lexeme { token, text: name, .. } = self.ahead(0);
        let declares = token == Token::Name
            && self.lookup(name).is_none()
            && matches!(self.ahead(1).token, Token::Mark(b',' | b']') | EQUALS);
        self.next += usize::from(declares);
        if if declares { self.eat(EQUALS) } else { !self.eat_mark(b'*') } {
            self.value_or_range(var)?;
        }
        Ok(declares.then(|| {
            self.scope.push((name, Binding::Variable(var)));
            self.id(name.trim_end_matches('\''))
        }))
    }

    /// `value` or `low:high`, where either bound may be missing.
    fn value_or_range(&mut self, var: usize) -> Result<()> {
        let has_low = self.peek() != Token::Mark(b':');
        if has_low {
            self.define(var, Comparison::Eq)?;
        }
        let is_range =
            has_low && self.definitions.last().is_some_and(|last| last.comparison != Comparison::Eq);
        if !is_range && self.eat_mark(b':') {
            if let Some(low) = self.definitions.last_mut().filter(|_| has_low) {
                low.comparison = Comparison::Ge;
            }
            if !matches!(self.peek(), Token::Mark(b',' | b']')) {
                self.define(var, Comparison::Le)?;
            }
        }
        Ok(())
    }

    fn define(&mut self, var: usize, comparison: Comparison) -> Result<()> {
        let mut value = self.value()?;
        match &mut value.form {
            // `(low:high)` looks like one piece until its second half turns out to be no condition.
            Form::Pieces(pieces)
                if comparison == Comparison::Eq
                    && matches!(&pieces[..], [(_, Some(high))] if !high.is_condition()) =>
            {
                let (low, high) = pieces.swap_remove(0);
                let bounds =
                    [(Comparison::Ge, low)].into_iter().chain(high.map(|high| (Comparison::Le, high)));
                self.definitions.extend(bounds.map(|(comparison, value)| Definition {
                    var,
                    comparison,
                    value,
                }));
            }
            _ => self.definitions.push(Definition { var, comparison, value }),
        }
        Ok(())
    }

    fn value(&mut self) -> Result<Node> {
        self.expression(Commas::End)
    }

    /// A disjunction, perhaps followed by `implies ..` or `? .. : ..`.
    fn expression(&mut self, commas: Commas) -> Result<Node> {
        self.nested(|this| {
            let offset = this.offset();
            let first = this.junction(Token::Or, Form::Or, |this| {
                this.junction(Token::And, Form::And, |this| this.negation(commas))
            })?;
            let form = if this.eat(Token::Implies) {
                Form::Or(vec![Node { offset, form: Form::Not(first.into()) }, this.expression(commas)?])
            } else if this.eat_mark(b'?') {
                let then = this.value()?;
                this.expect_mark(b':')?;
                Form::Conditional([first, then, this.value()?].into())
            } else {
                return Ok(first);
            };
            Ok(Node { offset, form })
        })
    }

    fn junction(
        &mut self,
        token: Token,
        form: fn(Vec<Node>) -> Form,
        rule: impl Fn(&mut Self) -> Result<Node>,
    ) -> Result<Node> {
        let first = rule(self)?;
        if !self.eat(token) {
            return Ok(first);
        }
        let mut operands = self.separated(token, rule)?;
        operands.insert(0, first);
        Ok(Node { offset: operands[0].offset, form: form(operands) })
    }

    fn negation(&mut self, commas: Commas) -> Result<Node> {
        let offset = self.offset();
        if self.eat(Token::Not) {
            Ok(Node { offset, form: Form::Not(self.nested(|this| this.negation(commas))?.into()) })
        } else if self.eat(Token::Exists) {
            Ok(Node { offset, form: self.exists(commas)? })
        } else {
            self.comparison(commas)
        }
    }

    fn exists(&mut self, commas: Commas) -> Result<Form> {
        let (first, n_scope) = (self.n_bound, self.scope.len());
        let parenthesized = self.eat_mark(b'(');
        let definitions = self.separated(Token::Mark(b','), |this| {
            let name = this.expect(Token::Name, "the name of a variable")?;
            this.n_bound += 1;
            this.max_bound = this.max_bound.max(this.n_bound);
            this.check_dimensions(this.n_var + this.n_bound)?;
            let definition = this.eat(EQUALS).then(|| this.value()).transpose()?;
            this.scope.push((name, Binding::Bound(this.n_bound - 1)));
            Ok(definition)
        })?;
        self.expect_mark(b':')?;
        let body = self.expression(if parenthesized { Commas::Continue } else { commas })?.into();
        if parenthesized {
            self.expect_mark(b')')?;
        }
        self.scope.truncate(n_scope);
        self.n_bound = first;
        Ok(Form::Exists { first, definitions, body })
    }

    fn comparison(&mut self, commas: Commas) -> Result<Node> {
        let first = self.sum()?;
        let continues = |this: &Self| commas == Commas::Continue && this.peek() == Token::Mark(b',');
        if !continues(self) && !matches!(self.peek(), Token::Compare(_) | Token::LexCompare(_)) {
            return Ok(first);
        }
        let list = |this: &mut Self, first| {
            let mut list = vec![first];
            while continues(this) {
                this.next += 1;
                list.push(this.sum()?);
            }
            Ok(list)
        };
        let (offset, first, mut rest) = (first.offset, list(self, first)?, Vec::new());
        while let token @ (Token::Compare(comparison) | Token::LexCompare(comparison)) = self.peek() {
            self.next += 1;
            let next = self.sum()?;
            rest.push((
                Relator { comparison, lexicographic: matches!(token, Token::LexCompare(_)) },
                list(self, next)?,
            ));
        }
        if rest.is_empty() {
            return Err(self.unexpected("a comparison"));
        }
        Ok(Node { offset, form: Form::Compare(first, rest) })
    }

    fn sum(&mut self) -> Result<Node> {
        let (first, mut rest) = (self.term()?, Vec::new());
        while let Token::Mark(sign @ (b'+' | b'-')) = self.peek() {
            self.next += 1;
            rest.push((if sign == b'+' { Operator::Add } else { Operator::Subtract }, self.term()?));
        }
        Ok(chain(first, rest))
    }

    /// A sign or a numeric factor applies to all that follows: `2i mod 5` is `2 * (i mod 5)`.
    fn term(&mut self) -> Result<Node> {
        let offset = self.offset();
        if self.peek() == Token::Mark(b'-') && self.ahead(1).token != Token::Number {
            self.next += 1;
            return Ok(Node { offset, form: Form::Negate(self.nested(Self::term)?.into()) });
        }
        let starts_with_number = matches!(self.peek(), Token::Number | Token::Mark(b'-'));
        let (first, mut rest) = (self.power()?, Vec::new());
        let juxtaposed = matches!(self.peek(), Token::Name | Token::Floor | Token::Ceil | Token::Mark(b'('));
        if starts_with_number && (juxtaposed || self.eat_mark(b'*')) {
            return Ok(chain(first, vec![(Operator::Multiply, self.nested(Self::term)?)]));
        }
        loop {
            let operator = match self.peek() {
                Token::Mark(b'*') => Operator::Multiply,
                Token::Mark(b'/') => Operator::Divide,
                Token::FloorDivide => Operator::FloorDivide,
                Token::Mod => Operator::Modulo,
                _ if self.at_implicit_factor() => {
                    rest.push((Operator::Multiply, self.power()?));
                    continue;
                }
                _ => return Ok(chain(first, rest)),
            };
            self.next += 1;
            rest.push((operator, self.power()?));
        }
    }

    /// `digits` or `digits ^ digits`.
    fn number(&mut self) -> Result<Int> {
        let base: Int = self.expect(Token::Number, "a number")?.parse()?;
        if !self.eat_mark(b'^') {
            return Ok(base);
        }
        let too_large = self.error(format!("a number may have {MAX_DIGITS} digits"));
        let exponent = self.expect(Token::Number, "an exponent")?.parse::<u32>().ok();
        let fits = |exponent: &u32| *exponent as usize * base.bits().saturating_sub(1) <= MAX_DIGITS * 10 / 3;
        exponent.filter(fits).map(|exponent| base.pow(exponent)).ok_or(too_large)
    }

    fn primary(&mut self) -> Result<Node> {
        let Lexeme { token, text, offset } = self.ahead(0);
        let form = match token {
            Token::Number => {
                return Ok(Node { offset, form: Form::Number(self.number()?) });
            }
            Token::Name => match self.lookup(text) {
                Some(Binding::Variable(var)) => Form::Variable(var),
                Some(Binding::Bound(index)) => Form::Bound(index),
                None => return Err(self.error(format!("unknown identifier `{text}`"))),
            },
            Token::True | Token::False => Form::Truth(token == Token::True),
            Token::Mark(b'-' | b'(' | b'[')
            | Token::Min
            | Token::Max
            | Token::Floor
            | Token::Ceil
            | Token::FloorD
            | Token::CeilD => {
                self.next += 1;
                return Ok(Node { offset, form: self.compound(token)? });
            }
            _ => return Err(self.unexpected("an expression")),
        };
        self.next += 1;
        Ok(Node { offset, form })
    }

    /// The rest of a primary that starts with `opener`.
    fn compound(&mut self, opener: Token) -> Result<Form> {
        if opener == Token::Mark(b'-') {
            return Ok(Form::Number(-self.number()?));
        }
        if !matches!(opener, Token::Mark(_)) {
            self.expect_mark(b'(')?;
        }
        let form = match opener {
            Token::Min => Form::Min(self.separated(Token::Mark(b','), Self::value)?),
            Token::Max => Form::Max(self.separated(Token::Mark(b','), Self::value)?),
            Token::Floor | Token::Mark(b'[') => Form::Floor(self.value()?.into()),
            Token::Ceil => Form::Ceil(self.value()?.into()),
            Token::FloorD | Token::CeilD => {
                let dividend = self.value()?;
                self.expect_mark(b',')?;
                let quotient = chain(dividend, vec![(Operator::Divide, self.value()?)]).into();
                if opener == Token::FloorD { Form::Floor(quotient) } else { Form::Ceil(quotient) }
            }
            _ => self.parenthesized()?,
        };
        self.expect_mark(if opener == Token::Mark(b'[') { b']' } else { b')' })?;
        Ok(form)
    }

    /// An expression or a condition, or pieces `value : condition; value : condition`.
    fn parenthesized(&mut self) -> Result<Form> {
        let mut pieces = self.separated(Token::Mark(b';'), |this| {
            let value = this.expression(Commas::Continue)?;
            Ok((value, this.eat_mark(b':').then(|| this.expression(Commas::Continue)).transpose()?))
        })?;
        Ok(if let [(_, None)] = pieces[..] { pieces.swap_remove(0).0.form } else { Form::Pieces(pieces) })
    }
}

fn chain(first: Node, rest: Vec<(Operator, Node)>) -> Node {
    if rest.is_empty() { first } else { Node { offset: first.offset, form: Form::Chain(first.into(), rest) } }
}
