//! The grammar of expressions. Their meaning is in `typing`.

use super::{Parsed, Parser};
use crate::c::literals;
use crate::c::scanner::Class;
use crate::c::syntax::{Access, Binary, ExprId, ExprKind, Storage, SymbolId, Unary};
use crate::c::tokens::{C17, Token};
use crate::c::types::{Extent, Integer, Kind, Type};

/// The largest array whose initializer is analysed.
const MAX_LISTED_ELEMENTS: u64 = 64;

/// How many numbers make an object, if it holds nothing else.
fn count_of_numbers(ty: &Type) -> Option<u64> {
    match &ty.kind {
        Kind::Array(element, Extent::Constant(extent)) => extent.checked_mul(count_of_numbers(element)?),
        _ => ty.is_arithmetic().then_some(1),
    }
}

/// With its precedence.
fn binary_operator(text: &str) -> Option<(Binary, u8)> {
    Some(match text {
        "||" => (Binary::Or, 1),
        "&&" => (Binary::And, 2),
        "|" => (Binary::BitOr, 3),
        "^" => (Binary::BitXor, 4),
        "&" => (Binary::BitAnd, 5),
        "==" => (Binary::Eq, 6),
        "!=" => (Binary::Ne, 6),
        "<" => (Binary::Lt, 7),
        "<=" => (Binary::Le, 7),
        ">" => (Binary::Gt, 7),
        ">=" => (Binary::Ge, 7),
        "<<" => (Binary::Shl, 8),
        ">>" => (Binary::Shr, 8),
        "+" => (Binary::Add, 9),
        "-" => (Binary::Sub, 9),
        "*" => (Binary::Mul, 10),
        "/" => (Binary::Div, 10),
        "%" => (Binary::Rem, 10),
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<ExprId> {
        let mut left = self.assignment()?;
        while self.eat(",") {
            let token = self.at - 1;
            let right = self.assignment()?;
            let right = self.value(right)?;
            left = self.node(ExprKind::Comma(left, right), self.unit[right].ty.clone(), token)?;
        }
        Ok(left)
    }

    pub(super) fn assignment(&mut self) -> Parsed<ExprId> {
        let target = self.conditional()?;
        let token = self.at;
        let operator = match self.peek().strip_suffix('=').map(|text| (text, binary_operator(text))) {
            Some(("", _)) => None,
            Some((_, Some((operator, _)))) => Some(operator),
            _ => return Ok(target),
        };
        self.at += 1;
        let value = self.nested(Self::assignment)?;
        self.assign(operator, target, value, token)
    }

    pub(super) fn conditional(&mut self) -> Parsed<ExprId> {
        let condition = self.binary_above(0)?;
        let token = self.at;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = if self.peek() == ":" { None } else { Some(self.nested(Self::expression)?) };
        self.expect(":")?;
        let otherwise = self.nested(Self::conditional)?;
        match then {
            Some(then) => self.choose(condition, then, otherwise, token),
            None => self.unsupported("`?:` without a middle operand", &[condition, otherwise], token),
        }
    }

    fn binary_above(&mut self, floor: u8) -> Parsed<ExprId> {
        let mut left = self.unary()?;
        while let Some((operator, precedence)) = binary_operator(self.peek()).filter(|op| op.1 > floor) {
            let token = self.at;
            self.at += 1;
            let right = self.binary_above(precedence)?;
            left = self.binary(operator, left, right, token)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<ExprId> {
        self.nested(Self::prefixed)
    }

    fn at_parenthesized_type(&self) -> bool {
        self.peek() == "(" && self.is_type_word(self.look(1))
    }

    fn parenthesized_type(&mut self) -> Parsed<Type> {
        self.expect("(")?;
        let ty = self.type_name()?;
        self.expect(")")?;
        Ok(ty)
    }

    fn prefixed(&mut self) -> Parsed<ExprId> {
        let token = self.at;
        if self.at_parenthesized_type() {
            let ty = self.parenthesized_type()?;
            if self.peek() == "{" {
                let literal = self.braced(&ty)?;
                return self.suffixed(literal);
            }
            let operand = self.unary()?;
            return self.cast(operand, &ty);
        }
        let operator = self.peek();
        match operator {
            "sizeof" | "_Alignof" => self.size_of(),
            "&&" => {
                self.at += 2;
                self.unsupported("the address of a label", &[], token)
            }
            "+" | "-" | "~" | "!" | "*" | "&" | "++" | "--" | "__extension__" | "__real__" | "__real"
            | "__imag__" | "__imag" => {
                self.at += 1;
                let operand = self.unary()?;
                match operator {
                    "+" => self.promote(operand),
                    "-" => self.apply_unary(Unary::Negate, operand, token),
                    "~" => self.apply_unary(Unary::Complement, operand, token),
                    "!" => self.apply_unary(Unary::Not, operand, token),
                    "*" => self.dereference(operand, token),
                    "&" => self.address(operand, self.unit[operand].ty.clone(), token),
                    "++" | "--" => self.increment(operator, operand, token),
                    "__extension__" => Ok(operand),
                    _ => self.unsupported("a part of a complex number", &[operand], token),
                }
            }
            _ => {
                let primary = self.primary()?;
                self.suffixed(primary)
            }
        }
    }

    fn size_of(&mut self) -> Parsed<ExprId> {
        let token = self.at;
        let is_size = self.bump() == "sizeof";
        let names_type = self.at_parenthesized_type()
            && self.tokens.list.get(self.closers[self.at] + 1).is_none_or(|next| next.text != "{");
        let ty = if names_type {
            self.parenthesized_type()?
        } else {
            let operand = self.unary()?;
            self.unit[operand].ty.clone()
        };
        let kind = match ty.layout(&self.unit.records) {
            Some(layout) if is_size => ExprKind::Int(layout.size.into()),
            Some(layout) if names_type && ty.has_plain_alignment() => ExprKind::Int(layout.align.into()),
            _ => ExprKind::Unsupported("a size or alignment that is not a known constant"),
        };
        self.node(kind, Integer::SIZE.into(), token)
    }

    fn increment(&mut self, operator: &str, target: ExprId, token: usize) -> Parsed<ExprId> {
        let one = self.node(ExprKind::Int(1), Integer::INT.into(), token)?;
        self.assign(Some(if operator == "++" { Binary::Add } else { Binary::Sub }), target, one, token)
    }

    fn suffixed(&mut self, mut expr: ExprId) -> Parsed<ExprId> {
        loop {
            let token = self.at;
            expr = match self.bump() {
                "[" => {
                    let index = self.expression()?;
                    self.expect("]")?;
                    self.subscript(expr, index, token)?
                }
                "(" => {
                    let arguments = self.list(")", Self::assignment)?;
                    self.call(expr, arguments)?
                }
                operator @ ("." | "->") => {
                    let whole = if operator == "." { expr } else { self.dereference(expr, token)? };
                    let name = self.word()?;
                    self.member(whole, name, token + 1)?
                }
                operator @ ("++" | "--") => {
                    let assignment = self.increment(operator, expr, token)?;
                    self.node(ExprKind::Postfix(assignment), self.unit[assignment].ty.clone(), token)?
                }
                _ => {
                    self.at = token;
                    return Ok(expr);
                }
            };
        }
    }

    fn list(&mut self, closer: &str, item: fn(&mut Self) -> Parsed<ExprId>) -> Parsed<Vec<ExprId>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            let expr = item(self)?;
            items.push(self.value(expr)?);
            if self.peek() != closer {
                self.expect(",")?;
            }
        }
        Ok(items)
    }

    fn primary(&mut self) -> Parsed<ExprId> {
        let token = self.at;
        let (kind, ty) = match self.class() {
            Some(Class::Word) => return self.name(),
            Some(Class::Number) => literals::number(self.bump())
                .unwrap_or((ExprKind::Unsupported("a constant of this type or precision"), Type::unknown())),
            Some(Class::Character) => match literals::character(self.bump(), self.char_type) {
                Some(value) => (ExprKind::Int(value), Integer::INT.into()),
                None => (ExprKind::Unsupported("a wide or multi-byte character"), Type::unknown()),
            },
            Some(Class::String) => {
                while self.class() == Some(Class::String) {
                    self.at += 1;
                }
                (ExprKind::Unsupported("a string"), Type::unknown())
            }
            _ if self.eat("(") => {
                let expr = if self.peek() == "{" {
                    self.statement()?;
                    self.unsupported("a statement expression", &[], token)?
                } else {
                    self.expression()?
                };
                self.expect(")")?;
                return Ok(expr);
            }
            _ => return self.expected("an expression"),
        };
        self.node(kind, ty, token)
    }

    fn name(&mut self) -> Parsed<ExprId> {
        let token = self.at;
        let name = self.bump();
        let symbol = match self.lookup(name) {
            Some(symbol) => symbol,
            None if self.peek() == "(" && (name == "_Generic" || name.starts_with("__builtin_")) => {
                return self.built_in(name, token);
            }
            None if matches!(name, "true" | "false") && self.standard > C17 => {
                return self.node(ExprKind::Int((name == "true").into()), Kind::Bool.into(), token);
            }
            None => return self.unsupported("a name without a readable declaration", &[], token),
        };
        self.unit.symbols[symbol.0].uses.push((token, Access::Read));
        let kind = match self.unit[symbol].storage {
            Storage::Enumerator(value) => ExprKind::Int(value),
            Storage::Typedef => {
                self.at = token;
                return self.expected("an expression");
            }
            _ => ExprKind::Variable(symbol),
        };
        self.node(kind, self.unit[symbol].ty.clone(), token)
    }

    fn built_in(&mut self, name: &str, token: usize) -> Parsed<ExprId> {
        let name = name.trim_start_matches("__builtin_");
        // These take types, or yield an object.
        let operands = if let "_Generic" | "choose_expr" | "va_arg" | "offsetof" | "types_compatible_p"
        | "convertvector" | "bit_cast" | "has_attribute" | "assoc_barrier" = name
        {
            self.skip_opaque("(")?;
            Vec::new()
        } else {
            self.expect("(")?;
            self.list(")", Self::assignment)?
        };
        let infinity = ExprKind::Float(f64::INFINITY);
        match (name, &operands[..]) {
            ("expect", &[value, hint]) if self.unit.constant(hint).is_some() => {
                self.convert(value, &Integer::LONG.into())
            }
            ("isnan", &[value]) => self.binary(Binary::Ne, value, value, token),
            ("inff" | "huge_valf", []) => self.node(infinity, Kind::Float.into(), token),
            ("inf" | "huge_val", []) => self.node(infinity, Kind::Double.into(), token),
            _ => self.unsupported("this built-in function", &[], token),
        }
    }

    /// An item of an initializer list, which is parsed for the variables that it uses.
    fn designated_item(&mut self) -> Parsed<ExprId> {
        loop {
            match (self.peek(), self.look(1)) {
                (".", _) | (_, ":") => self.at += 2,
                ("[", _) => _ = self.skip_brackets("[")?,
                _ => break,
            }
        }
        self.eat("=");
        if self.peek() == "{" {
            self.nested(|parser| parser.braced(&Type::unknown()))
        } else {
            self.assignment()
        }
    }

    /// Whether a list opens here that has no designators and no lists inside.
    fn at_plain_list(&self) -> bool {
        let is_plain = |pair: &[Token]| !matches!((pair[0].text, pair[1].text), ("{" | ",", "{" | "[" | "."));
        self.peek() == "{" && self.tokens.list[self.at..self.closers[self.at]].windows(2).all(is_plain)
    }

    /// The plain list for a small array of numbers, as one assignment for each element.
    fn element_assignments(&mut self, symbol: SymbolId, count: usize) -> Parsed<ExprId> {
        let (token, ty) = (self.unit[symbol].scope.start, self.unit[symbol].ty.clone());
        self.expect("{")?;
        let mut values = self.list("}", Self::assignment)?;
        let zero = self.node(ExprKind::Int(0), Integer::INT.into(), token)?;
        values.resize(count, zero);
        let mut targets = vec![self.node(ExprKind::Variable(symbol), ty, token)?];
        while let Kind::Array(_, Extent::Constant(extent)) = self.unit[targets[0]].ty.kind {
            for row in std::mem::take(&mut targets) {
                for index in 0..extent {
                    let index = self.node(ExprKind::Int(index.into()), Integer::INT.into(), token)?;
                    targets.push(self.subscript(row, index, token)?);
                }
            }
        }
        targets.into_iter().zip(values).try_fold(zero, |earlier, (target, value)| {
            let assignment = self.assign(None, target, value, token)?;
            self.node(ExprKind::Comma(earlier, assignment), self.unit[assignment].ty.clone(), token)
        })
    }

    /// A list in braces. Only those of scalars and vectors are analysed.
    fn braced(&mut self, ty: &Type) -> Parsed<ExprId> {
        let token = self.at;
        match &ty.kind {
            Kind::Vector(lane, lanes) if self.at_plain_list() => {
                self.at += 1;
                let mut items = self.list("}", Self::assignment)?;
                let zero = self.node(ExprKind::Int(0), Integer::INT.into(), token)?;
                items.resize(items.len().max(*lanes as usize), zero);
                let items =
                    items.into_iter().map(|item| self.convert(item, lane)).collect::<Parsed<Vec<_>>>()?;
                if items.len() as u64 == *lanes {
                    return self.node(ExprKind::Vector(items), ty.unqualified(), token);
                }
            }
            _ if self.level == 0 => _ = self.skip_brackets("{")?,
            _ => {
                self.at += 1;
                self.list("}", Self::designated_item)?;
            }
        }
        self.node(ExprKind::Unsupported("a list in braces"), ty.clone(), token)
    }

    /// The initializer of `symbol`, as an assignment.
    /// If its type is `inferred`, it becomes that of the value.
    pub(super) fn initializer(&mut self, symbol: SymbolId, inferred: bool) -> Parsed<ExprId> {
        let (token, mut ty) = (self.unit[symbol].scope.start, self.unit[symbol].ty.clone());
        if let (Kind::Array(..), Storage::Automatic) = (&ty.kind, self.unit[symbol].storage)
            && let Some(count @ 1..=MAX_LISTED_ELEMENTS) = count_of_numbers(&ty)
            && self.at_plain_list()
        {
            return self.element_assignments(symbol, count as usize);
        }
        let value = if self.peek() == "{" { self.braced(&ty)? } else { self.assignment()? };
        let value = self.value(value)?;
        if inferred {
            let Type { kind, depth, .. } = self.unit[value].ty.clone();
            ty = Type { kind, depth, ..ty };
            self.unit.symbols[symbol.0].ty = ty.clone();
        }
        let value = self.convert(value, &ty)?;
        self.unit.symbols[symbol.0].initializer = Some(value);
        let target = self.node(ExprKind::Variable(symbol), ty.clone(), token)?;
        self.node(ExprKind::Assign(target, value), ty.unqualified(), token)
    }
}
