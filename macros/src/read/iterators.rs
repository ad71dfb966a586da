//! Iterators, as the range of a counter and the item for each of its values.

use polyloom_scop::{BinaryOp, Comparison};
use proc_macro2::Span;
use syn::spanned::Spanned;

use super::places::Place;
use super::{Binding, Reader, Value};
use crate::declared::{Outline, bare};
use crate::nest::{Expr, Kind, Statement};
use crate::refusal::{Refusal, Result, ensure};
use crate::types::{Sort, TypeId};

#[derive(Clone)]
pub struct Iter<'a> {
    start: Expr,
    /// It may be less than `start`.
    end: Expr,
    is_reversed: bool,
    item: Item<'a>,
}

/// A function of the counter.
#[derive(Clone)]
enum Item<'a> {
    Counter(TypeId),
    Element(Place),
    /// The slice of this length that starts at the counter.
    Slice(Place, Expr),
    /// The item at `offset + factor * counter`.
    Moved {
        offset: Expr,
        factor: Expr,
        item: Box<Item<'a>>,
    },
    Pair(Box<[Item<'a>; 2]>),
    Copied(Box<Item<'a>>),
    /// With the names that the function sees.
    Mapped(Box<Item<'a>>, &'a syn::Expr, Vec<Binding<'a>>),
}

/// Whether a method runs an iterator to its end.
pub fn is_consumer(call: &syn::ExprMethodCall) -> bool {
    matches!(
        (call.method.to_string().as_str(), call.args.len()),
        ("sum" | "product", 0) | ("for_each", 1) | ("fold", 2)
    )
}

fn least(a: &Expr, b: &Expr) -> Expr {
    a.exactly(Kind::Extreme(Comparison::Lt), b)
}

fn quotient(dividend: &Expr, divisor: &Expr) -> Expr {
    dividend.exactly(Kind::Binary(BinaryOp::Div), divisor)
}

impl<'a> From<Iter<'a>> for Value<'a> {
    fn from(items: Iter<'a>) -> Self {
        Self::Iter(Box::new(items))
    }
}

impl<'a> Item<'a> {
    fn moved(self, offset: Expr, factor: Expr) -> Self {
        Self::Moved { offset, factor, item: Box::new(self) }
    }

    fn any(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Moved { item, .. } | Self::Copied(item) | Self::Mapped(item, ..) => item.any(test),
                Self::Pair(sides) => sides.iter().any(|side| side.any(test)),
                _ => false,
            }
    }
}

impl<'a> Iter<'a> {
    fn counting(count: Expr, item: Item<'a>) -> Self {
        Self { start: Expr::exact(0, count.span), end: count, is_reversed: false, item }
    }

    /// `item` at the position of each of its own items.
    fn by_position(&self, item: Item<'a>) -> Item<'a> {
        let number = |value| Expr::exact(value, self.start.span);
        match self.is_reversed {
            true => item.moved(self.end.offset(-1), number(-1)),
            false => item.moved(number(0).minus(&self.start), number(1)),
        }
    }

    /// The same items, from a counter that goes up from zero.
    fn zero_based(self) -> Self {
        let number = |value| Expr::exact(value, self.start.span);
        let item = match self.is_reversed {
            true => self.item.moved(self.end.offset(-1), number(-1)),
            false => self.item.moved(self.start.clone(), number(1)),
        };
        Self::counting(self.end.minus(&self.start), item)
    }

    /// Adapters may compute items that they drop, and the closure of a `map` could panic on those.
    fn without_map(self, adapter: &syn::Ident) -> Result<Self> {
        let mut parts = 0;
        let is_mapped = self.item.any(&mut |item| {
            parts += 1;
            matches!(item, Item::Mapped(..))
        });
        ensure(parts < 100, || Refusal::too_large(adapter.span()))?;
        ensure(!is_mapped, || {
            Refusal::new(adapter.span(), format!("`{adapter}` follows a `map`"), "map afterwards")
        })?;
        Ok(self)
    }
}

impl<'a> Reader<'a> {
    pub(super) fn range(&mut self, range: &'a syn::ExprRange) -> Result<Value<'a>> {
        let (Some(start), Some(end)) = (&range.start, &range.end) else {
            return Err(Refusal::new(
                range.span(),
                "this range has no end",
                "give it one, or use `enumerate`",
            ));
        };
        let (start, end, ty) = (self.number(start)?, self.number(end)?, self.nest.types.fresh(Sort::Integer));
        for bound in [&start, &end] {
            self.nest.types.unify(ty, bound.ty, bound.span)?;
            self.emit(Statement::Evaluate(bound.clone()))?;
        }
        let end = end.offset(matches!(range.limits, syn::RangeLimits::Closed(_)).into());
        Ok(Iter { start, end, is_reversed: false, item: Item::Counter(ty) }.into())
    }

    pub(super) fn elements(&mut self, place: &Place) -> Result<Iter<'a>> {
        Ok(Iter::counting(self.length(place)?, Item::Element(place.clone())))
    }

    /// `windows`, `chunks_exact`, or `chunks` where the last one is whole.
    pub(super) fn slices(&mut self, place: &Place, method: &str, size: Expr) -> Result<Iter<'a>> {
        let (length, item) = (self.length(place)?, Item::Slice(place.clone(), size.clone()));
        self.emit(Statement::AtMost(size.like(1), size.clone()))?;
        if method == "windows" {
            return Ok(Iter::counting(length.minus(&size).offset(1), item));
        }
        let count = quotient(&length, &size);
        if !method.starts_with("chunks_exact") {
            self.emit(Statement::AtMost(length, count.times(&size)))?;
        }
        Ok(Iter::counting(count, item.moved(Expr::exact(0, size.span), size)))
    }

    /// What `IntoIterator` makes of a value.
    pub(super) fn as_iter(&mut self, value: Value<'a>, span: Span) -> Result<Iter<'a>> {
        if let Value::Iter(items) = value {
            return Ok(*items);
        }
        let place = self.as_place(value, span)?;
        self.require_sequence(&place)?;
        if !place.is_reference {
            self.copied.push((place.root, place.span));
        }
        self.elements(&place)
    }

    fn item(&mut self, item: &Item<'a>, counter: &Expr) -> Result<Value<'a>> {
        polyloom_presburger::tick(1)?;
        Ok(match item {
            Item::Counter(ty) => Value::Number(counter.cast(*ty)),
            Item::Element(place) => {
                Value::Place(Place { is_reference: true, ..self.element(place, counter)? })
            }
            Item::Slice(place, length) => Value::Place(place.slice(counter, Some(length.clone()))),
            Item::Moved { offset, factor, item } => self.item(item, &offset.plus(&factor.times(counter)))?,
            Item::Pair(sides) => {
                Value::Tuple(vec![self.item(&sides[0], counter)?, self.item(&sides[1], counter)?])
            }
            Item::Copied(item) => self.item(item, counter).and_then(|item| self.hold(item.dereferenced()))?,
            Item::Mapped(item, function, visible) => {
                let argument = self.item(item, counter)?;
                let outer = std::mem::replace(&mut self.bindings, visible.clone());
                let result = self.apply(function, vec![argument]);
                self.bindings = outer;
                result?
            }
        })
    }

    fn apply(&mut self, function: &'a syn::Expr, arguments: Vec<Value<'a>>) -> Result<Value<'a>> {
        let syn::Expr::Closure(closure) = bare(function) else {
            return self.call(function, arguments).map(Value::Number);
        };
        ensure(
            closure.inputs.len() == arguments.len() && matches!(closure.output, syn::ReturnType::Default),
            || {
                Refusal::new(
                    closure.span(),
                    "this closure has a return type or other arguments",
                    "give it neither",
                )
            },
        )?;
        self.as_operand(|this| {
            closure
                .inputs
                .iter()
                .zip(arguments)
                .try_for_each(|(pattern, argument)| this.bind(pattern, argument))?;
            this.value(&closure.body)
        })
    }

    pub(super) fn counted(
        &mut self,
        start: Expr,
        end: Expr,
        is_reversed: bool,
        body: impl FnOnce(&mut Self, Expr) -> Result<()>,
    ) -> Result<()> {
        let counter = self.counters;
        self.counters += 1;
        let (body, ()) =
            self.nested(|this| body(this, Expr::new(Kind::Counter(counter), [], TypeId::EXACT, start.span)))?;
        self.emit(Statement::For { counter, start, end, is_reversed, body })
    }

    pub(super) fn for_each(
        &mut self,
        items: &Iter<'a>,
        body: impl FnOnce(&mut Self, Value<'a>) -> Result<()>,
    ) -> Result<()> {
        self.counted(items.start.clone(), items.end.clone(), items.is_reversed, |this, counter| {
            this.item(&items.item, &counter).and_then(|item| body(this, item))
        })
    }

    /// The argument of an adapter, which is computed even if there is no item.
    fn amount(&mut self, source: &'a syn::Expr) -> Result<Expr> {
        let amount = self.size(source)?;
        self.emit(Statement::Evaluate(amount.clone())).map(|()| amount)
    }

    /// A method of an iterator.
    pub(super) fn adapt(&mut self, items: Iter<'a>, call: &'a syn::ExprMethodCall) -> Result<Value<'a>> {
        let (method, arguments) = (&call.method, call.args.iter().collect::<Vec<_>>());
        let forwards = |items: Iter<'a>| if items.is_reversed { items.zero_based() } else { items };
        Ok(Value::from(match (method.to_string().as_str(), &arguments[..]) {
            ("into_iter", []) => items,
            ("rev", []) => Iter { is_reversed: !items.is_reversed, ..items },
            ("copied" | "cloned", []) => Iter { item: Item::Copied(Box::new(items.item)), ..items },
            ("map", [function]) => {
                self.check_captures(function)?;
                Iter { item: Item::Mapped(Box::new(items.item), function, self.bindings.clone()), ..items }
            }
            ("enumerate", []) => {
                let position = items.by_position(Item::Counter(TypeId::USIZE));
                Iter { item: Item::Pair(Box::new([position, items.item])), ..items }
            }
            ("skip", [amount]) => {
                let items = forwards(items.without_map(method)?);
                Iter { start: items.start.plus(&self.amount(amount)?), ..items }
            }
            ("take", [amount]) => {
                let items = forwards(items.without_map(method)?);
                Iter { end: least(&items.end, &items.start.plus(&self.amount(amount)?)), ..items }
            }
            ("step_by", [step]) => {
                let (items, step) = (items.without_map(method)?.zero_based(), self.size(step)?);
                self.emit(Statement::AtMost(step.like(1), step.clone()))?;
                // A negative count stays at most zero, whichever way the quotient is rounded.
                Iter::counting(
                    quotient(&items.end.plus(&step).offset(-1), &step),
                    items.item.moved(items.start, step),
                )
            }
            ("zip", [other]) => {
                let other = self.value(other).and_then(|it| self.as_iter(it, method.span()))?;
                let (a, b) =
                    (items.without_map(method)?.zero_based(), other.without_map(method)?.zero_based());
                Iter::counting(least(&a.end, &b.end), Item::Pair(Box::new([a.item, b.item])))
            }
            ("sum" | "product", []) => return self.reduce(&items, call).map(Value::Number),
            ("fold", [initial, function]) => return self.fold(&items, initial, function).map(Value::Number),
            (name, _) => {
                return Err(Refusal::new(
                    method.span(),
                    format!("the adapter `{name}` is not supported"),
                    "use a `for` loop",
                ));
            }
        }))
    }

    fn reduce(&mut self, items: &Iter<'a>, call: &syn::ExprMethodCall) -> Result<Expr> {
        let span = call.method.span();
        let named = call.turbofish.iter().flat_map(|list| &list.args).find_map(|argument| match argument {
            syn::GenericArgument::Type(ty) => Outline::of_type(ty).as_primitive(),
            _ => None,
        });
        ensure(named.is_some() || call.turbofish.is_none(), || {
            Refusal::new(span, "this type is not known to the attribute", "write a primitive type")
        })?;
        let ty = self.nest.types.fresh(named.map_or(Sort::Any, Sort::Known));
        let total = self.define(Expr::new(Kind::Method(call.method.to_string()), [], ty, span))?;
        self.for_each(items, |this, item| {
            let op = if call.method == "sum" { BinaryOp::Add } else { BinaryOp::Mul };
            let value =
                this.as_number(item, span).and_then(|term| this.binary(op, total.clone(), term, span))?;
            this.assign(total.clone(), value)
        })?;
        Ok(total)
    }

    fn fold(&mut self, items: &Iter<'a>, initial: &'a syn::Expr, function: &'a syn::Expr) -> Result<Expr> {
        self.check_captures(function)?;
        let total = self.number(initial).and_then(|initial| self.define(initial))?;
        self.for_each(items, |this, item| {
            let value = this.apply(function, vec![Value::Number(total.clone()), item])?;
            this.as_number(value, function.span()).and_then(|value| this.assign(total.clone(), value))
        })?;
        Ok(total)
    }
}
