//! Structures, unions and enumerations. A layout is given only where it is the natural one.

use std::ops::Range;

use super::attributes::Attributes;
use super::{Parsed, Parser};
use crate::c::scanner::Class;
use crate::c::syntax::Storage;
use crate::c::tokens::{C17, Tokens};
use crate::c::types::{Extent, Field, Integer, Kind, Layout, Record, Type};

/// The ranges of tokens for which a pragma may change the layout of records.
pub fn packed_ranges(tokens: &Tokens) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let (mut packed, mut stack, mut lost) = (false, Vec::new(), false);
    for pragma in &tokens.pragmas {
        let was_packed = packed;
        match pragma.words[..] {
            ["pack", "(", ")"] => packed = false,
            ["pack", "(", "pop", ")"] => packed = stack.pop().unwrap_or(packed),
            ["pack", "(", "push", next, ..] => {
                stack.push(packed);
                packed |= next != ")";
            }
            ["pack", "(", _, ")"] => packed = true,
            ["pack" | "ms_struct" | "scalar_storage_order", ..] => lost = true,
            _ => {}
        }
        packed |= lost;
        match ranges.last_mut() {
            Some(range) if was_packed && !packed => range.end = pragma.before,
            _ if packed && !was_packed => ranges.push(pragma.before..usize::MAX),
            _ => {}
        }
    }
    ranges
}

struct Member<'a> {
    name: Option<&'a str>,
    ty: Type,
    bit_field: bool,
}

impl<'a> Parser<'a> {
    /// Reads `struct`, `union` or `enum`, attributes, and the tag if there is one.
    fn tag(&mut self, attributes: &mut Attributes) -> Parsed<Option<&'a str>> {
        self.at += 1;
        self.attributes(attributes)?;
        let tag = (self.class() == Some(Class::Word)).then(|| self.bump());
        if self.peek() == "{" || self.peek() == ":" && self.is_type_word(self.look(1)) {
            self.notes.tags.push(self.at);
        }
        Ok(tag)
    }

    pub(super) fn record(&mut self) -> Parsed<Type> {
        let (start, is_union) = (self.at, self.peek() == "union");
        let mut attributes = Attributes::default();
        let tag = self.tag(&mut attributes)?;
        let declares = matches!(self.peek(), "{" | ";");
        let index = match tag.and_then(|tag| self.tags.get(tag)) {
            Some((level, Type { kind: Kind::Record(index), .. })) if !declares || *level == self.level => {
                *index
            }
            _ => {
                let index = self.unit.records.len();
                self.unit.records.push(Record::default());
                if let Some(tag) = tag {
                    self.tags.declare(self.level, tag, Kind::Record(index).into());
                }
                index
            }
        };
        if self.eat("{") {
            let members = self.members()?;
            self.attributes(&mut attributes)?;
            let next_packed = self.packed.get(self.packed.partition_point(|range| range.end <= start));
            let natural = !attributes.realigned
                && !attributes.opaque
                && next_packed.is_none_or(|range| range.start >= self.at);
            self.unit.records[index] =
                Record { tagged: tag.is_some(), ..self.lay_out(members, is_union, natural) };
        }
        Ok(Kind::Record(index).into())
    }

    fn members(&mut self) -> Parsed<Vec<Member<'a>>> {
        let mut members = Vec::new();
        while !self.eat("}") {
            if self.eat("_Static_assert") {
                self.skip_brackets("(")?;
            }
            if self.eat(";") {
                continue;
            }
            let specifiers = self.specifiers()?;
            loop {
                let declarator = self.declarator(&specifiers)?;
                let bit_field = self.eat(":");
                if bit_field {
                    self.conditional()?;
                    self.attributes(&mut Attributes::default())?;
                }
                let name = declarator.name.map(|(name, _)| name);
                members.push(Member { name, ty: declarator.ty, bit_field });
                if !self.eat(",") {
                    break;
                }
            }
            if self.peek() != "}" {
                self.expect(";")?;
            }
        }
        Ok(members)
    }

    fn lay_out(&self, members: Vec<Member<'a>>, is_union: bool, natural: bool) -> Record<'a> {
        let records = &self.unit.records;
        let mut record =
            Record { is_union, layout: natural.then_some(Layout { size: 0, align: 1 }), ..Record::default() };
        for Member { name, ty, bit_field } in members {
            let anonymous = match ty.kind {
                Kind::Record(inner) if name.is_none() && !records[inner].tagged => Some(&records[inner]),
                _ => None,
            };
            let layout = match &ty.kind {
                _ if bit_field || !ty.has_plain_alignment() || name.is_none() && anonymous.is_none() => None,
                Kind::Array(element, Extent::Unknown) => {
                    element.layout(records).map(|l| Layout { size: 0, ..l })
                }
                _ => ty.layout(records),
            };
            let mut offset = None;
            record.layout = record.layout.zip(layout).and_then(|(whole, member)| {
                let start = if is_union { 0 } else { whole.size.checked_next_multiple_of(member.align)? };
                offset = Some(start);
                let size = whole.size.max(start.checked_add(member.size)?);
                Some(Layout { size, align: whole.align.max(member.align) })
            });
            for (&name, field) in anonymous.iter().flat_map(|inner| &inner.fields) {
                let offset = offset.zip(field.offset).and_then(|(outer, inner)| outer.checked_add(inner));
                let ty = Type { volatile: ty.volatile || field.ty.volatile, ..field.ty.clone() };
                record.fields.insert(name, Field { ty, offset });
            }
            let field = Field { ty: if bit_field { Kind::Opaque("a bit-field").into() } else { ty }, offset };
            record.fields.extend(name.map(|name| (name, field.clone())));
            record.members.push((name, field));
        }
        record.layout = record.layout.and_then(|whole| {
            Some(Layout { size: whole.size.checked_next_multiple_of(whole.align)?, ..whole })
        });
        record
    }

    /// As in gcc and clang, the type is `unsigned` unless an enumerator is negative.
    pub(super) fn enumeration(&mut self) -> Parsed<Type> {
        let opaque = || Type::from(Kind::Opaque("an enumeration that is not an `int`"));
        let mut attributes = Attributes::default();
        let tag = self.tag(&mut attributes)?;
        let has_base = self.peek() == ":" && self.is_type_word(self.look(1));
        let fixed =
            if has_base && self.eat(":") { Some(self.specifiers()?.base.unqualified()) } else { None };
        let mut ty = fixed.clone();
        if self.eat("{") {
            ty = self.enumerators(fixed)?;
            self.attributes(&mut attributes)?;
        } else if !has_base {
            return Ok(tag.and_then(|tag| self.tags.get(tag)).map_or_else(opaque, |(_, ty)| ty.clone()));
        }
        let ty = ty.filter(|_| !attributes.realigned && !attributes.opaque).unwrap_or_else(opaque);
        if let Some(tag) = tag {
            self.tags.declare(self.level, tag, ty.clone());
        }
        Ok(ty)
    }

    /// The list up to its brace. Returns the type of the enumeration, if it is known.
    fn enumerators(&mut self, fixed: Option<Type>) -> Parsed<Option<Type>> {
        let each = fixed.clone().unwrap_or(Integer::INT.into());
        let (mut next, mut declared, mut is_known, mut signed) = (Some(0), Vec::new(), true, false);
        while !self.eat("}") {
            let token = self.at;
            let name = self.word()?;
            self.attributes(&mut Attributes::default())?;
            if self.eat("=") {
                let value = self.conditional()?;
                next = self.unit.constant(value);
            }
            let value = next.filter(|&value| each.integer().is_some_and(|each| each.holds(value)));
            let symbol = self.declare(name, token, each.clone(), Storage::Enumerator(value.unwrap_or(0)));
            if value.is_none() {
                self.forget(symbol);
            }
            declared.push(symbol);
            (is_known, signed) = (is_known && value.is_some(), signed || value < Some(0));
            next = next.map(|value| value + 1);
            if self.peek() != "}" {
                self.expect(",")?;
            }
        }
        // In C23, one value beyond `int` changes the type of all.
        if !is_known && fixed.is_none() && self.standard > C17 {
            declared.into_iter().for_each(|symbol| self.forget(symbol));
        }
        Ok(fixed.or(is_known.then(|| Integer { bits: 32, signed }.into())))
    }
}
