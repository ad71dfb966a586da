//! The methods of slices, of ndarray's arrays and of numbers.

use proc_macro2::Span;
use syn::spanned::Spanned;

use super::places::Place;
use super::{Reader, Value};
use crate::declared::bare;
use crate::nest::{Expr, Kind, Statement};
use crate::normalize::methods::arity;
use crate::refusal::{Refusal, Result};
use crate::types::{Primitive, Sort};

const WITH_MUT_FORM: [&str; 7] = ["iter", "chunks", "chunks_exact", "split_at", "row", "rows", "outer_iter"];

impl<'a> Reader<'a> {
    pub(super) fn method_call(&mut self, call: &'a syn::ExprMethodCall) -> Result<Value<'a>> {
        self.check_method(&call.method)?;
        let (name, span) = (call.method.to_string(), call.method.span());
        let receiver = match self.value(&call.receiver)? {
            Value::Iter(items) => return self.adapt(*items, call),
            Value::Place(place) if let Some(value) = self.container_method(&place, call)? => {
                return Ok(value);
            }
            number => number,
        };
        if arity(&name).is_none() {
            return Err(Refusal::unsupported(span, format!("the method `{name}`")));
        }
        let mut operands = vec![self.as_number(receiver, span)?];
        for argument in &call.args {
            operands.push(self.number(argument)?);
        }
        self.number_method(&name, operands, span).map(Value::Number)
    }

    fn container_method(
        &mut self,
        place: &Place,
        call: &'a syn::ExprMethodCall,
    ) -> Result<Option<Value<'a>>> {
        let name = call.method.to_string();
        let arguments: Vec<_> = call.args.iter().collect();
        let stem = name.strip_suffix("_mut").filter(|stem| WITH_MUT_FORM.contains(stem));
        Ok(Some(match (stem.unwrap_or(&name), &arguments[..]) {
            ("len", []) => Value::Number(self.require_sequence(place).and_then(|()| self.length(place))?),
            ("iter", []) => self.require_sequence(place).and_then(|()| self.elements(place))?.into(),
            ("into_iter", []) => self.as_iter(Value::Place(place.clone()), place.span)?.into(),
            ("chunks" | "chunks_exact" | "windows", [size]) => {
                self.require_sequence(place)?;
                let size = self.size(size)?;
                self.slices(place, &name, size)?.into()
            }
            ("split_at", [middle]) => {
                let middle = self.size(middle)?;
                let front = self.slice(place, &Expr::exact(0, place.span), Some(&middle))?;
                Value::Tuple(vec![Value::Place(front), Value::Place(self.slice(place, &middle, None)?)])
            }
            (side @ ("nrows" | "ncols"), []) => {
                self.require_ndarray(place, 2)?;
                Value::Number(self.extent(place, usize::from(side == "ncols")))
            }
            (form @ ("dim" | "shape"), []) => {
                let dimensions = 0..self.ndarray_dimensions(place)?;
                let mut extents: Vec<_> =
                    dimensions.map(|inside| Value::Number(self.extent(place, inside))).collect();
                if form == "dim" && extents.len() == 1 { extents.remove(0) } else { Value::Tuple(extents) }
            }
            ("row", [index]) => {
                self.require_ndarray(place, 2)?;
                let index = self.size(index)?;
                Value::Place(Place { is_reference: true, ..self.element(place, &index)? })
            }
            ("rows", []) => self.require_ndarray(place, 2).and_then(|()| self.elements(place))?.into(),
            ("outer_iter", []) => self.ndarray_dimensions(place).and_then(|_| self.elements(place))?.into(),
            _ => return Ok(None),
        }))
    }

    fn number_method(&mut self, name: &str, operands: Vec<Expr>, span: Span) -> Result<Expr> {
        if arity(name) != Some(operands.len()) {
            return Err(Refusal::unsupported(span, format!("this call of `{name}`")));
        }
        let ty = if name == "into" { self.nest.types.fresh(Sort::Any) } else { operands[0].ty };
        if !matches!(name, "pow" | "powi" | "into") {
            operands.iter().try_for_each(|operand| self.nest.types.unify(ty, operand.ty, span))?;
        }
        if let ("clamp", [_, least, greatest]) = (name, &operands[..]) {
            self.emit(Statement::AtMost(least.clone(), greatest.clone()))?;
        }
        Ok(Expr::new(Kind::Method(name.to_owned()), operands, ty, span))
    }

    /// A call of a function such as `f32::max`, `u32::from` or `std::cmp::min`.
    pub(super) fn call(&mut self, function: &syn::Expr, arguments: Vec<Value<'a>>) -> Result<Expr> {
        let span = function.span();
        let path: Vec<_> = match bare(function) {
            syn::Expr::Path(it) if it.qself.is_none() => {
                it.path.segments.iter().map(|it| it.ident.to_string()).collect()
            }
            _ => Vec::new(),
        };
        let (owner, name) = match &path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["std" | "core", "cmp", name @ ("min" | "max")] => (None, *name),
            [ty, name] if let Some(owner) = Primitive::named(ty) => (Some(owner), *name),
            _ => {
                let reason = format!("it calls `{}`, whose body the attribute cannot see", path.join("::"));
                return Err(Refusal::new(span, reason, "write its body in the loop"));
            }
        };
        let operands = arguments.into_iter().map(|it| self.as_number(it, span)).collect::<Result<_>>()?;
        let result = self.number_method(if name == "from" { "into" } else { name }, operands, span)?;
        let ty = self.nest.types.fresh(owner.map_or(Sort::Integer, Sort::Known));
        self.nest.types.unify(result.ty, ty, span).map(|()| result)
    }
}
