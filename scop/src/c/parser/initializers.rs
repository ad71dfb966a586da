//! Initializers and compound literals, after C11 6.7.9.

use super::{Parsed, Parser};
use crate::c::syntax::{ExprId, ExprKind, SymbolId};
use crate::c::types::{Extent, Integer, Kind, Type};

/// The longest array whose initializer is analysed.
const MAX_LISTED_ELEMENTS: u64 = 64;

enum Designator<'a> {
    Member(&'a str),
    Index(Option<i128>),
}

enum Initializer<'a> {
    Value(ExprId),
    List(Vec<Item<'a>>),
}

type Item<'a> = (Vec<Designator<'a>>, Initializer<'a>);
type Items<'i, 'a> = std::iter::Peekable<std::slice::Iter<'i, Item<'a>>>;

/// A member or an element: its name, its offset and its type.
type Slot<'a> = (Option<&'a str>, u64, Type);

impl<'a> Parser<'a> {
    fn designators(&mut self) -> Parsed<Vec<Designator<'a>>> {
        let mut designators = Vec::new();
        loop {
            designators.push(if self.eat(".") {
                Designator::Member(self.word()?)
            } else if self.look(1) == ":" {
                let name = self.bump();
                self.at += 1;
                Designator::Member(name)
            } else if self.eat("[") {
                let index = self.conditional()?;
                let is_range = self.eat("...") && self.conditional().map(|_| true)?;
                self.expect("]")?;
                Designator::Index(self.unit.constant(index).filter(|_| !is_range))
            } else {
                self.eat("=");
                return Ok(designators);
            });
        }
    }

    fn initializer_tree(&mut self) -> Parsed<Initializer<'a>> {
        if !self.eat("{") {
            let value = self.assignment()?;
            return self.value(value).map(Initializer::Value);
        }
        let mut items = Vec::new();
        while !self.eat("}") {
            items.push((self.designators()?, self.nested(Self::initializer_tree)?));
            if self.peek() != "}" {
                self.expect(",")?;
            }
        }
        Ok(Initializer::List(items))
    }

    fn slots(&self, ty: &Type) -> Option<Vec<Slot<'a>>> {
        match &ty.kind {
            Kind::Array(element, Extent::Constant(count @ 1..=MAX_LISTED_ELEMENTS)) => {
                let size = element.layout(&self.unit.records)?.size;
                (0..*count).map(|index| Some((None, index.checked_mul(size)?, (**element).clone()))).collect()
            }
            Kind::Record(record) if !self.unit.records[*record].is_union => {
                let members = self.unit.records[*record].members.iter();
                members.map(|(name, field)| Some((*name, field.offset?, field.ty.clone()))).collect()
            }
            _ => None,
        }
    }

    /// Gives the items to the slots of an aggregate at `offset`. Where its braces are left out, it takes
    /// only as many as it needs. `None` for what is not understood, such as a slot that is set twice.
    fn fill(
        &mut self,
        (ty, offset): (&Type, u64),
        items: &mut Items<'_, 'a>,
        has_braces: bool,
        values: &mut Vec<(u64, ExprId)>,
    ) -> Option<()> {
        let mut slots: Vec<_> = self.slots(ty)?.into_iter().map(Some).collect();
        let mut next = 0;
        while let Some((designators, initializer)) = items.peek().copied() {
            next = match designators[..] {
                [] if next == slots.len() && !has_braces => break,
                [] => next,
                _ if !has_braces => break,
                [Designator::Index(index)] => index?.try_into().ok()?,
                [Designator::Member(name)] => {
                    slots.iter().position(|slot| slot.as_ref().is_some_and(|slot| slot.0 == Some(name)))?
                }
                _ => return None,
            };
            let (_, within, ty) = slots.get_mut(next)?.take()?;
            let (slot, is_whole) =
                ((&ty, offset.checked_add(within)?), !ty.is_aggregate() || ty.part().is_some());
            next += 1;
            match initializer {
                Initializer::List(inner) => self.fill(slot, &mut inner.iter().peekable(), true, values)?,
                Initializer::Value(value) if is_whole || self.unit[*value].ty.computes_like(&ty) => {
                    values.push((slot.1, self.convert(*value, &ty).ok()?));
                }
                Initializer::Value(_) if designators.is_empty() && !self.slots(&ty)?.is_empty() => {
                    self.nested(|parser| Ok(parser.fill(slot, items, false, values))).ok()??;
                    continue;
                }
                Initializer::Value(_) => return None,
            }
            items.next();
        }
        Some(())
    }

    /// A list in braces, as a value of type `ty`.
    pub(super) fn braced(&mut self, ty: &Type) -> Parsed<ExprId> {
        let token = self.at;
        let kind = if self.level == 0 {
            self.skip_brackets("{").map(|_| None)?
        } else {
            let Initializer::List(items) = self.initializer_tree()? else { return self.expected("`{`") };
            self.list_value(ty, &items, token)
        };
        self.node(kind.unwrap_or(ExprKind::Unsupported("this list in braces")), ty.clone(), token)
    }

    fn list_value(&mut self, ty: &Type, items: &[Item<'a>], token: usize) -> Option<ExprKind> {
        let Kind::Vector(lane, lanes) = &ty.kind else {
            let mut values = Vec::new();
            self.fill((ty, 0), &mut items.iter().peekable(), true, &mut values)?;
            return Some(ExprKind::List(values));
        };
        let zero = self.node(ExprKind::Int(0), Integer::INT.into(), token).ok()?;
        let each = (0..items.len().max(*lanes as usize)).map(|position| match items.get(position) {
            Some((designators, Initializer::Value(value))) if designators.is_empty() => {
                self.convert(*value, lane).ok()
            }
            Some(_) => None,
            None => self.convert(zero, lane).ok(),
        });
        each.collect::<Option<Vec<_>>>().filter(|all| all.len() as u64 == *lanes).map(ExprKind::Vector)
    }

    /// The initializer of `symbol`, as an assignment.
    /// If its type is `inferred`, it becomes that of the value.
    pub(super) fn initializer(&mut self, symbol: SymbolId, inferred: bool) -> Parsed<ExprId> {
        let (token, mut ty) = (self.unit[symbol].scope.start, self.unit[symbol].ty.clone());
        let value = if self.peek() == "{" {
            self.braced(&ty)?
        } else {
            let value = self.assignment()?;
            let value = self.value(value)?;
            if inferred {
                let Type { kind, depth, .. } = self.unit[value].ty.clone();
                ty = Type { kind, depth, ..ty };
                self.unit.symbols[symbol.0].ty = ty.clone();
            }
            self.convert(value, &ty)?
        };
        self.unit.symbols[symbol.0].initializer = Some(value);
        let target = self.node(ExprKind::Variable(symbol), ty.clone(), token)?;
        self.node(ExprKind::Assign(target, value), ty.unqualified(), token)
    }
}
