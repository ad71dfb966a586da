//! The grammar of expressions. Their meaning is in `typing`.

use std::rc::Rc;

use super::{Parsed, Parser};
use crate::c::literals;
use crate::c::scanner::Class;
use crate::c::syntax::{Access, Binary, ExprId, ExprKind, StmtKind, Storage, Unary};
use crate::c::tokens::C17;
use crate::c::types::{Extent, Integer, Kind, Type};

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
                (self.at, self.notes.has_computed_goto) = (self.at + 2, true);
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
                    _ => self.complex_part(operand, operator.starts_with("__imag"), token),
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
            // C evaluates an operand of variable size.
            let ty = self.unit[operand].ty.clone();
            if ty.layout(&self.unit.records).is_none() && !self.is_plain_object(operand) {
                return self.node(
                    ExprKind::Unsupported("a size that is not known"),
                    Integer::SIZE.into(),
                    token,
                );
            }
            ty
        };
        if is_size {
            return self.size_in_bytes(&ty, token);
        }
        let kind = match ty.layout(&self.unit.records) {
            Some(layout) if names_type && ty.has_plain_alignment() => ExprKind::Int(layout.align.into()),
            _ => ExprKind::Unsupported("an alignment that is not a known constant"),
        };
        self.node(kind, Integer::SIZE.into(), token)
    }

    fn size_in_bytes(&mut self, ty: &Type, token: usize) -> Parsed<ExprId> {
        let (count, element) = match (&ty.kind, ty.layout(&self.unit.records)) {
            (_, Some(layout)) => (ExprKind::Int(layout.size.into()), None),
            (Kind::Array(element, Extent::Constant(count)), _) => {
                (ExprKind::Int((*count).into()), Some(element))
            }
            (Kind::Array(element, Extent::Variable(count)), _) => (ExprKind::Extent(*count), Some(element)),
            _ => (ExprKind::Unsupported("a size that is not known"), None),
        };
        let count = self.node(count, Integer::SIZE.into(), token)?;
        let Some(element) = element else { return Ok(count) };
        let each = self.size_in_bytes(element, token)?;
        self.binary(Binary::Mul, count, each, token)
    }

    /// Whether it is `a`, `*a`, `a[0]` or the like, which has no side effect.
    fn is_plain_object(&self, expr: ExprId) -> bool {
        use ExprKind::{Address, Deref, Int, Load, Offset, Variable};
        let kind = &self.unit[expr].kind;
        matches!(kind, Variable(_) | Int(_) | Load(_) | Deref(_) | Address(_) | Offset(..))
            && kind.operands().into_iter().all(|operand| self.is_plain_object(operand))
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

    pub(super) fn list(
        &mut self,
        closer: &str,
        item: fn(&mut Self) -> Parsed<ExprId>,
    ) -> Parsed<Vec<ExprId>> {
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
            Some(Class::Number) if let Some((value, part)) = literals::imaginary(self.peek()) => {
                self.at += 1;
                let offset = part.layout(&[]).map_or(0, |layout| layout.size);
                (ExprKind::List(vec![(offset, self.node(value, part.clone(), token)?)]), part.complex())
            }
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
                let expr = if self.peek() == "{" { self.statement_expression()? } else { self.expression()? };
                self.expect(")")?;
                return Ok(expr);
            }
            _ => return self.expected("an expression"),
        };
        self.node(kind, ty, token)
    }

    fn statement_expression(&mut self) -> Parsed<ExprId> {
        let (token, mut block, mut ty) = (self.at, self.statement()?, Kind::Void.into());
        if let StmtKind::Block(items) = &mut block.kind
            && let Some(StmtKind::Expr(last)) = items.last_mut().map(|last| &mut last.kind)
        {
            *last = self.value(*last)?;
            ty = self.unit[*last].ty.clone();
        }
        self.node(ExprKind::Statements(Rc::new(block)), ty, token)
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
        | "convertvector" | "bit_cast" | "has_attribute" | "assoc_barrier"
        | "addressof" = name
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
            ("complex", &[real, imaginary]) if self.unit[real].ty.is_floating() => {
                let part = self.unit[real].ty.clone();
                let offset = part.layout(&[]).map_or(0, |layout| layout.size);
                let parts = vec![(0, real), (offset, self.convert(imaginary, &part)?)];
                self.node(ExprKind::List(parts), part.complex(), token)
            }
            ("inff" | "huge_valf", []) => self.node(infinity, Kind::Float.into(), token),
            ("inf" | "huge_val", []) => self.node(infinity, Kind::Double.into(), token),
            _ => self.unsupported("this built-in function", &[], token),
        }
    }
}
