//! From syntax to a [`Nest`].
//!
//! The reader evaluates the source symbolically. References, slices, tuples and iterators exist only
//! here; what is left of them are subscripts and loop bounds.

mod expressions;
mod iterators;
mod methods;
mod places;
mod roots;
mod statements;

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Ident, Pat};

pub use self::expressions::attributes;
use self::iterators::Iter;
pub use self::iterators::is_consumer;
use self::places::Place;
use crate::declared::{Holding, Outline, Variable, bare, is_same_name, words};
use crate::items::Items;
use crate::nest::{Expr, Kind, MAX_DEPTH, Nest, Statement};
use crate::refusal::{Refusal, Result, ensure};
use crate::types::{Primitive, Sort, Types};

const MAX_STATEMENTS: usize = 2000;

/// What is known around a nest.
pub struct Surroundings<'a> {
    pub variables: &'a [Variable],
    /// How many of them are declared outside the closure that the nest is in, if it is in one.
    pub captured: Option<usize>,
    pub type_parameters: &'a [String],
    pub items: &'a Items,
    /// The type of the nest's value.
    pub expected: Option<Primitive>,
    /// The type of what nothing else gives a type.
    pub element: Option<Primitive>,
}

#[derive(Clone)]
enum Value<'a> {
    Number(Expr),
    Place(Place),
    Tuple(Vec<Value<'a>>),
    Iter(Box<Iter<'a>>),
}

#[derive(Clone)]
struct Binding<'a> {
    name: Ident,
    is_mutable: bool,
    value: Value<'a>,
}

struct Reader<'a> {
    surroundings: &'a Surroundings<'a>,
    nest: Nest,
    /// The names that the nest declares, innermost last.
    bindings: Vec<Binding<'a>>,
    block: Vec<Statement>,
    /// Inside an operand, the first local that may be assigned. Operands are evaluated after the
    /// statements inside their neighbours, so those must change nothing older.
    barrier: Option<usize>,
    /// Roots of which the source may have copied a part, while the reader refers to the original.
    copied: Vec<(usize, Span)>,
    counters: usize,
    statements: usize,
    depth: usize,
}

pub fn read(source: &syn::Expr, surroundings: &Surroundings) -> Result<Nest> {
    let nest = Nest {
        body: Vec::new(),
        roots: Vec::new(),
        locals: Vec::new(),
        types: Types::new(),
        guesses: Vec::new(),
        result: None,
    };
    let mut reader = Reader {
        surroundings,
        nest,
        bindings: Vec::new(),
        block: Vec::new(),
        barrier: None,
        copied: Vec::new(),
        counters: 0,
        statements: 0,
        depth: 0,
    };
    match source {
        syn::Expr::MethodCall(call) if call.method != "for_each" => {
            let value = reader.number(source)?;
            surroundings.expected.iter().for_each(|ty| reader.nest.types.suggest(value.ty, *ty));
            let target = reader.result(value.ty, call.method.span());
            reader.emit(Statement::Assign { target, value, is_definition: false })?;
        }
        _ => reader.statement(source)?,
    }
    reader.settle_roots()?;
    Ok(Nest { body: reader.block, ..reader.nest })
}

/// Fails if two names that are spelt alike come from different macros, where they may differ.
fn check_hygiene(used: &Ident, declared: &Ident) -> Result<()> {
    let moved = used.span().resolved_at(declared.span());
    ensure(format!("{moved:?}") == format!("{:?}", used.span()), || {
        Refusal::new(used.span(), format!("`{used}` may be two variables of different macros"), "rename one")
    })
}

/// An attribute may remove or change the code that it stands on.
fn check_attributes(attributes: &[syn::Attribute]) -> Result<()> {
    let is_harmless = |it: &&syn::Attribute| {
        let first = it.path().segments.first();
        first.is_some_and(|first| {
            ["allow", "expect", "warn", "deny", "doc", "rustfmt"].iter().any(|name| first.ident == name)
        })
    };
    attributes
        .iter()
        .find(|it| !is_harmless(it))
        .map_or(Ok(()), |it| Err(Refusal::unsupported(it.span(), "this attribute")))
}

impl<'a> Reader<'a> {
    fn emit(&mut self, statement: Statement) -> Result<()> {
        self.statements += 1;
        for expr in statement.parts().0 {
            ensure(self.statements <= MAX_STATEMENTS, || Refusal::too_large(expr.span))?;
            expr.clone().within_limits()?;
        }
        self.block.push(statement);
        Ok(())
    }

    /// Reads one level deeper in the syntax.
    fn descend<T>(&mut self, source: &syn::Expr, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        ensure(self.depth < MAX_DEPTH, || Refusal::too_large(source.span()))?;
        polyloom_presburger::tick(1)?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.bindings.len();
        let result = read(self);
        self.bindings.truncate(outer);
        result
    }

    /// Returns the statements that `read` emits, in a scope of their own.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<(Vec<Statement>, T)> {
        let outer = std::mem::take(&mut self.block);
        let result = self.scoped(read)?;
        Ok((std::mem::replace(&mut self.block, outer), result))
    }

    fn as_operand<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.barrier.replace(self.nest.locals.len());
        let result = self.scoped(read);
        self.barrier = outer;
        result
    }

    fn lookup(&self, name: &Ident) -> Result<Option<Value<'a>>> {
        let binding = self.bindings.iter().rfind(|binding| is_same_name(&binding.name, name));
        binding.map(|it| check_hygiene(name, &it.name).map(|()| it.value.clone())).transpose()
    }

    /// A `move` closure works on copies, which the reader would take for the variables themselves.
    fn check_captures(&self, function: &syn::Expr) -> Result<()> {
        let syn::Expr::Closure(closure @ syn::ExprClosure { capture: Some(_), .. }) = bare(function) else {
            return Ok(());
        };
        let may_change = |name: &Ident| {
            let is_value =
                |it: &Variable| !matches!(it.outline.holding, Holding::Shared | Holding::Exclusive);
            let mut outer = self.surroundings.variables.iter().filter(|it| it.is_mutable && is_value(it));
            self.bindings.iter().any(|it| it.is_mutable && is_same_name(&it.name, name))
                || outer.any(|it| is_same_name(&it.name, name))
        };
        words(&closure.body).into_iter().find(may_change).map_or(Ok(()), |name| {
            Err(Refusal::new(name.span(), format!("a `move` closure may copy `{name}`"), "leave out `move`"))
        })
    }

    /// Fails if the call may go to a trait of the user's.
    fn check_method(&self, method: &Ident) -> Result<()> {
        ensure(!self.surroundings.items.may_shadow(method), || {
            let reason = format!("a trait in this file gives numbers or slices another method `{method}`");
            Refusal::new(method.span(), reason, "rename that method")
        })
    }

    fn define(&mut self, value: Expr) -> Result<Expr> {
        let target = self.nest.new_local(value.ty, value.span);
        self.emit(Statement::Assign { target: target.clone(), value, is_definition: true })?;
        Ok(target)
    }

    /// The value as a variable holds it: numbers are computed now, and references stay references.
    fn hold(&mut self, value: Value<'a>) -> Result<Value<'a>> {
        Ok(match value {
            Value::Place(place) if place.is_reference => Value::Place(place),
            Value::Place(place) if self.is_container(&place) => {
                self.copied.push((place.root, place.span));
                Value::Place(Place { is_reference: true, ..place })
            }
            Value::Tuple(parts) => {
                Value::Tuple(parts.into_iter().map(|it| self.hold(it)).collect::<Result<_>>()?)
            }
            Value::Iter(_) => value,
            Value::Place(Place { span, .. }) => {
                let number = self.as_number(value, span)?;
                Value::Number(self.define(number)?)
            }
            Value::Number(number) => Value::Number(self.define(number)?),
        })
    }

    fn discard(&mut self, value: Value<'a>) -> Result<()> {
        match value {
            Value::Number(number) => self.emit(Statement::Evaluate(number)),
            Value::Tuple(parts) => parts.into_iter().try_for_each(|part| self.discard(part)),
            Value::Place(_) | Value::Iter(_) => Ok(()),
        }
    }

    fn bind(&mut self, pattern: &Pat, value: Value<'a>) -> Result<()> {
        match (pattern, value) {
            (Pat::Ident(it), value) if it.by_ref.is_none() && it.subpat.is_none() => {
                let value = self.hold(value)?;
                self.bindings.push(Binding {
                    name: it.ident.clone(),
                    is_mutable: it.mutability.is_some(),
                    value,
                });
                Ok(())
            }
            (Pat::Wild(_), value) => self.discard(value),
            (Pat::Paren(it), value) => self.bind(&it.pat, value),
            (Pat::Reference(it), value) => self.bind(&it.pat, value.dereferenced()),
            (Pat::Type(it), value) => {
                let Some(primitive) = Outline::of_type(&it.ty).as_primitive() else {
                    self.check_ascription(&value, &it.ty)?;
                    return self.bind(&it.pat, value);
                };
                let ty = self.nest.types.known(primitive);
                let own = self.as_number(value.clone(), pattern.span())?.ty;
                self.nest.types.unify(own, ty, pattern.span())?;
                self.bind(&it.pat, value)
            }
            (Pat::Tuple(it), Value::Tuple(parts)) if it.elems.len() == parts.len() => {
                it.elems.iter().zip(parts).try_for_each(|(pattern, part)| self.bind(pattern, part))
            }
            _ => Err(Refusal::new(pattern.span(), "this pattern is not supported", "use names and tuples")),
        }
    }

    /// A type that the reader does not know could give a number another meaning.
    fn check_ascription(&mut self, value: &Value, ty: &syn::Type) -> Result<()> {
        match (value, Outline::of_type(ty).element) {
            (Value::Place(place), Some(Sort::Known(element))) => {
                self.nest.types.suggest(self.nest.roots[place.root].element, element);
                Ok(())
            }
            (Value::Place(_), _) => Ok(()),
            _ => Err(Refusal::new(
                ty.span(),
                "this type is not known to the attribute",
                "write a primitive type",
            )),
        }
    }

    fn literal(&mut self, kind: Kind, sort: Sort, span: Span) -> Expr {
        Expr::new(kind, [], self.nest.types.fresh(sort), span)
    }
}

impl Value<'_> {
    fn dereferenced(self) -> Self {
        match self {
            Self::Place(place) => Self::Place(Place { is_reference: false, ..place }),
            other => other,
        }
    }
}
