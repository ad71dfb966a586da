//! Declarators and parameter lists.

use std::rc::Rc;

use super::attributes::Attributes;
use super::specifiers::Specifiers;
use super::{MAX_NESTING, Parsed, Parser};
use crate::c::scanner::Class;
use crate::c::syntax::{Obstacle, Storage, SymbolId};
use crate::c::types::{Extent, Integer, Kind, Type};

pub struct Declarator<'a> {
    /// With its token.
    pub name: Option<(&'a str, usize)>,
    pub ty: Type,
    pub attributes: Attributes,
    /// If it declares a function.
    pub parameters: Vec<SymbolId>,
    /// The qualifiers between the outermost brackets, if it declares an array.
    array_qualifiers: Type,
}

/// A step from one type to the next. Its `Type` holds only qualifiers.
enum Derivation {
    Pointer(Type),
    Array(Extent, Type),
    Function(Vec<SymbolId>),
}

impl<'a> Parser<'a> {
    /// A declarator, with a name or without, and the attributes after it.
    pub(super) fn declarator(&mut self, specifiers: &Specifiers) -> Parsed<Declarator<'a>> {
        let (mut name, mut attributes) = (None, specifiers.attributes.clone());
        let derivations = self.derivations(&mut name, &mut attributes)?;
        self.attributes(&mut attributes)?;
        let mut ty = attributes.apply(&specifiers.base);
        let (mut parameters, mut array_qualifiers) = (Vec::new(), Type::unknown());
        for derivation in derivations {
            if ty.depth >= MAX_NESTING {
                return Err(Obstacle::new(self.at, "the type is nested too deeply"));
            }
            ty = match derivation {
                Derivation::Pointer(qualifiers) => {
                    Type { depth: ty.depth + 1, kind: Kind::Pointer(Rc::new(ty)), ..qualifiers }
                }
                Derivation::Array(extent, qualifiers) => {
                    array_qualifiers = qualifiers;
                    Kind::Array(Rc::new(ty), extent).into()
                }
                Derivation::Function(list) => {
                    parameters = list;
                    Kind::Function(Rc::new(ty)).into()
                }
            };
        }
        ty.realigned |= attributes.realigned;
        Ok(Declarator { name, ty, attributes, parameters, array_qualifiers })
    }

    /// The derivations in the order in which they apply to the base type.
    fn derivations(
        &mut self,
        name: &mut Option<(&'a str, usize)>,
        attributes: &mut Attributes,
    ) -> Parsed<Vec<Derivation>> {
        let mut derivations = Vec::new();
        self.attributes(attributes)?;
        while self.eat("*") {
            let mut qualifiers = Type::unknown();
            self.attributes(attributes)?;
            while self.qualifier(&mut qualifiers) {
                self.attributes(attributes)?;
            }
            derivations.push(Derivation::Pointer(qualifiers));
        }
        let mut inner = Vec::new();
        let opens_parameters = |next| next == ")" || next != "__attribute__" && self.is_type_word(next);
        if self.peek() == "(" && !opens_parameters(self.look(1)) {
            self.at += 1;
            inner = self.nested(|parser| parser.derivations(name, attributes))?;
            self.expect(")")?;
        } else if self.class() == Some(Class::Word) && self.peek() != "asm" {
            let token = self.at;
            *name = Some((self.bump(), token));
            if self.at_standard_attributes() {
                self.attributes(attributes)?;
            }
        }
        let pointers = derivations.len();
        loop {
            if self.look(1) != "[" && self.eat("[") {
                derivations.push(self.array_suffix()?);
            } else if self.eat("(") {
                derivations.push(Derivation::Function(self.scoped(|p| p.nested(Self::parameters))?));
            } else {
                break;
            }
        }
        derivations[pointers..].reverse();
        derivations.append(&mut inner);
        Ok(derivations)
    }

    fn array_suffix(&mut self) -> Parsed<Derivation> {
        let mut qualifiers = Type::unknown();
        while self.eat("static") || self.qualifier(&mut qualifiers) {}
        let extent = if self.peek() == "]" || self.look(1) == "]" && self.eat("*") {
            Extent::Unknown
        } else {
            let size = self.assignment()?;
            let size = self.value(size)?;
            match self.unit.constant(size) {
                Some(count) => count.try_into().map_or(Extent::Unknown, Extent::Constant),
                None => Extent::Variable(size),
            }
        };
        self.expect("]")?;
        Ok(Derivation::Array(extent, qualifiers))
    }

    fn parameters(&mut self) -> Parsed<Vec<SymbolId>> {
        let mut parameters = Vec::new();
        while !self.eat(")") {
            if self.starts_type() || self.peek() == "[" {
                let specifiers = self.specifiers()?;
                parameters.extend(self.parameter(&specifiers)?);
            } else if !self.eat("...") {
                // An old-style name, which is an `int` unless it is declared again.
                let token = self.at;
                let name = self.word()?;
                parameters.push(self.declare(name, token, Integer::INT.into(), Storage::Parameter));
            }
            if self.peek() != ")" {
                self.expect(",")?;
            }
        }
        Ok(parameters)
    }

    pub(super) fn parameter(&mut self, specifiers: &Specifiers) -> Parsed<Option<SymbolId>> {
        let Declarator { name, ty, array_qualifiers, .. } = self.declarator(specifiers)?;
        let Some((name, token)) = name else {
            return Ok(None);
        };
        let ty = match &ty.kind {
            Kind::Array(element, _) => {
                let element = Type { volatile: element.volatile || ty.volatile, ..(**element).clone() };
                Type { depth: ty.depth, kind: Kind::Pointer(Rc::new(element)), ..array_qualifiers }
            }
            Kind::Function(_) => ty.pointer(),
            _ => ty,
        };
        let symbol = self.declare(name, token, ty, Storage::Parameter);
        self.unit.symbols[symbol.0].register = specifiers.register;
        Ok(Some(symbol))
    }
}
