//! `memset`, `memcpy` and `memmove`, as loops over the elements that their pointers had before they became `void *`.

use std::rc::Rc;

use super::{Lowered, Lowering};
use crate::c::normal::{Otherwise, Step};
use crate::c::syntax::{Binary, ExprId, ExprKind, Obstacle};
use crate::c::types::{Extent, Integer, Kind, Type};

/// Where the bytes come from.
#[derive(Clone, Copy)]
enum Source {
    Byte(ExprId),
    Pointer(ExprId),
}

fn obstacle(token: usize, what: &str) -> Obstacle {
    Obstacle::new(token, format!("{what} is not modelled")).help("write it as a loop over the elements")
}

fn unclear<T>(token: usize, what: &str) -> Lowered<T> {
    Err(obstacle(token, what))
}

fn expect(condition: ExprId, token: usize, otherwise: &str) -> Step {
    Step::Expect(condition, Otherwise::Decline(obstacle(token, otherwise)))
}

impl Lowering<'_> {
    pub(super) fn memory_function(&mut self, name: &str, arguments: &[ExprId], token: usize) -> Lowered<()> {
        let values = self.unsequenced(arguments, |this, argument| Ok(vec![this.value(argument)?]))?.concat();
        let (to, bytes) =
            (self.typed_pointer(values[0]), self.code.convert(values[2], &Integer::SIZE.into()));
        let bytes = self.saved(bytes);
        let source = match name {
            "memset" => {
                let byte = self.code.convert(values[1], &Integer { bits: 8, signed: false }.into());
                Source::Byte(self.saved(byte))
            }
            _ => Source::Pointer(self.typed_pointer(values[1])),
        };
        let Some(element) = self.code[to].ty.pointee().cloned() else {
            return unclear(token, "this pointer");
        };
        let size = self.size_of(&element, token)?;
        let [count, rest] =
            [Binary::Div, Binary::Rem].map(|operator| self.code.binary(operator, bytes, size));
        let whole = self.code.not(rest);
        self.steps.push(expect(whole, token, "a number of bytes that is no number of elements"));
        if name != "memmove" {
            return self.fill(to, source, count);
        }
        // All is read before anything is written.
        let length = self.code.long(count);
        let length = self.saved(length);
        self.code.extents.extend(self.code.loaded_variable(length));
        let ty = Kind::Array(Rc::new(element.unqualified()), Extent::Variable(length)).into();
        let buffer = self.declare("moved", ty, token, true);
        let buffer = self.first_element(buffer);
        self.fill(buffer, source, count)?;
        self.fill(to, Source::Pointer(buffer), count)
    }

    fn typed_pointer(&mut self, mut pointer: ExprId) -> ExprId {
        let is_void = |ty: &Type| ty.pointee().is_some_and(|pointee| matches!(pointee.kind, Kind::Void));
        while let ExprKind::Cast(inner) = self.code[pointer].kind
            && is_void(&self.code[pointer].ty)
            && self.code[inner].ty.pointee().is_some()
        {
            pointer = inner;
        }
        if is_void(&self.code[pointer].ty) {
            pointer = self.code.convert(pointer, &Type::from(Integer { bits: 8, signed: false }).pointer());
        }
        self.saved(pointer)
    }

    fn size_of(&mut self, ty: &Type, token: usize) -> Lowered<ExprId> {
        match (&ty.kind, ty.layout(&self.unit.records)) {
            (_, Some(layout)) if layout.size > 0 => {
                Ok(self.code.int(layout.size.into(), Integer::SIZE, token))
            }
            (Kind::Array(element, extent), None) => {
                let (length, each) = (self.length(*extent, token)?, self.size_of(element, token)?);
                Ok(self.code.binary(Binary::Mul, length, each))
            }
            _ => unclear(token, "an element of unknown size"),
        }
    }

    fn length(&mut self, extent: Extent, token: usize) -> Lowered<ExprId> {
        match extent {
            Extent::Constant(length) => Ok(self.code.int(length.into(), Integer::SIZE, token)),
            Extent::Variable(length) => {
                Ok(self.code.node(ExprKind::Extent(length), Integer::SIZE.into(), token))
            }
            Extent::Unknown => unclear(token, "an array of unknown length"),
        }
    }

    fn first_element(&mut self, array: ExprId) -> ExprId {
        let element = if let Kind::Array(element, _) = &self.code[array].ty.kind {
            (**element).clone()
        } else {
            Type::unknown()
        };
        self.code.node(ExprKind::Address(array), element.pointer(), self.code[array].token)
    }

    /// A loop that gives so many elements their values.
    fn fill(&mut self, to: ExprId, source: Source, count: ExprId) -> Lowered<()> {
        let token = self.code[to].token;
        let counter = self.declare("element", Integer::SIZE.into(), token, false);
        let [zero, one] = [0, 1].map(|number| self.code.int(number, Integer::SIZE, token));
        self.steps.push(Step::Assign(counter, zero));
        self.repeat(token, |this, label| {
            let index = this.code.load(counter);
            let goes_on = this.code.binary(Binary::Lt, index, count);
            this.steps.push(Step::branch(goes_on, Vec::new(), vec![Step::Exit(label, token)]));
            let target = this.code.element(to, index);
            let from =
                if let Source::Pointer(from) = source { Some(this.code.element(from, index)) } else { None };
            this.fill_element(target, from, source)?;
            let next = this.code.binary(Binary::Add, index, one);
            this.steps.push(Step::Assign(counter, next));
            Ok(())
        })
    }

    fn fill_element(&mut self, target: ExprId, from: Option<ExprId>, source: Source) -> Lowered<()> {
        let (ty, token) = (self.code[target].ty.clone(), self.code[target].token);
        let other = from.map(|from| self.code[from].ty.clone());
        if let Kind::Array(_, extent) = ty.kind {
            let (length, first) = (self.length(extent, token)?, self.first_element(target));
            let source = match (from, other.map(|other| other.kind)) {
                (Some(from), Some(Kind::Array(_, extent))) => {
                    let other = self.length(extent, token)?;
                    let is_same = self.code.binary(Binary::Eq, length, other);
                    self.steps.push(expect(is_same, token, "a copy between rows of two lengths"));
                    Source::Pointer(self.first_element(from))
                }
                (Some(_), _) => return unclear(token, "a copy between two types"),
                (None, _) => source,
            };
            return self.fill(first, source, length);
        }
        let leaves = self.leaves(target)?;
        let parts = match (from, source) {
            (Some(from), _) if other.is_some_and(|other| other.computes_like(&ty)) => {
                self.loaded_parts(from)?
            }
            (None, Source::Byte(byte)) => {
                leaves.iter().map(|leaf| self.repeated_byte(byte, *leaf)).collect::<Lowered<_>>()?
            }
            _ => return unclear(token, "a copy between two types"),
        };
        self.steps.extend(leaves.into_iter().zip(parts).map(|(leaf, part)| Step::Assign(leaf, part)));
        Ok(())
    }

    /// The value of `object` if each of its bytes is this one.
    fn repeated_byte(&mut self, byte: ExprId, object: ExprId) -> Lowered<ExprId> {
        let ty = self.code[object].ty.unqualified();
        let bits = self.code.constant(byte).map(|byte| u64::from_ne_bytes([byte as u8; 8]));
        let kind = match (&ty.kind, bits) {
            (Kind::Integer(Integer { bits: 8, .. }), _) | (Kind::Bool, Some(0)) => {
                return Ok(self.code.convert(byte, &ty));
            }
            (Kind::Integer(integer), Some(bits)) => ExprKind::Int(integer.wrap(bits.into())),
            (Kind::Float, Some(bits)) if bits != u64::MAX => {
                ExprKind::Float(f32::from_bits(bits as u32).into())
            }
            (Kind::Double, Some(bits)) if bits != u64::MAX => ExprKind::Float(f64::from_bits(bits)),
            _ => return unclear(self.code[object].token, "this filling of bytes"),
        };
        Ok(self.code.node(kind, ty, self.code[object].token))
    }
}
