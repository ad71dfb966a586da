//! Variables, fields and constants from outside the nest.

use proc_macro2::Span;
use syn::spanned::Spanned;

use super::places::Place;
use super::{Reader, Value, check_hygiene};
use crate::declared::{Holding, Length, MAX_GUESS, Outline, Variable, as_name, bare, is_same_name, spelling};
use crate::nest::{Container, Expr, Kind, Root};
use crate::refusal::{Refusal, Result, ensure};
use crate::types::{Primitive, Sort, TypeId};

/// The expression that a chain of fields starts from.
pub fn base(expr: &syn::Expr) -> &syn::Expr {
    match bare(expr) {
        syn::Expr::Field(field) => base(&field.base),
        other => other,
    }
}

impl Root {
    fn new(name: String, span: Span, element: TypeId) -> Self {
        Self {
            path: None,
            name,
            span,
            element,
            container: Container::Slices,
            rank: None,
            depth: 0,
            extents: Vec::new(),
            is_touched: false,
            is_written: false,
            is_reborrowed: false,
            is_in_variable: false,
            is_literal: false,
        }
    }
}

impl<'a> Reader<'a> {
    /// The declaration of the variable that a path starts from, and its position.
    fn declaration(&self, path: &syn::Expr) -> Option<(usize, &'a Variable)> {
        let name = as_name(base(path))?;
        self.surroundings
            .variables
            .iter()
            .enumerate()
            .rfind(|(_, variable)| is_same_name(&variable.name, name))
    }

    fn outline(&self, path: &syn::Expr) -> Outline {
        let items = self.surroundings.items;
        let outline = match (bare(path), self.declaration(path)) {
            (syn::Expr::Field(field), _) => {
                let owner = self
                    .outline(&field.base)
                    .element_name
                    .and_then(|name| if name == "Self" { items.own_type() } else { Some(name) });
                items.field(owner.as_deref(), &field.member)
            }
            (_, Some((_, variable))) => Some(variable.outline.clone()),
            _ => as_name(path).and_then(|name| items.constant(name)).map(|(outline, _)| outline.clone()),
        };
        items.resolved(outline.unwrap_or_default())
    }

    /// The value of a constant in the file, if it is a small literal and no variable hides it.
    fn constant_value(&self, path: &syn::Expr) -> Option<i128> {
        let name = as_name(path).filter(|_| self.declaration(path).is_none())?;
        self.surroundings.items.constant(name)?.1.filter(|value| *value < MAX_GUESS)
    }

    /// What a path or a chain of fields names, if the nest does not declare it.
    pub(super) fn outside(&mut self, path: &syn::Expr) -> Result<Value<'a>> {
        let (root, span) = (self.root(path)?, path.span());
        let is_reference = matches!(self.outline(path).holding, Holding::Shared | Holding::Exclusive);
        let place = Value::Place(Place { is_reference, ..Place::whole(root, span) });
        if let Some(value) = self.constant_value(path) {
            let actual = self.as_number(place, span)?;
            let guess = actual.like(value);
            self.guess(actual, &guess);
            return Ok(Value::Number(guess));
        }
        let formula =
            self.declaration(path).filter(|_| as_name(path).is_some()).and_then(|it| it.1.formula.as_ref());
        let Some((formula, before)) = formula else { return Ok(place) };
        let actual = self.as_number(place, span)?;
        let Some(guess) = self.formula(formula, *before)? else { return Ok(Value::Number(actual)) };
        self.nest.types.unify(actual.ty, guess.ty, span)?;
        self.guess(actual, &guess);
        Ok(Value::Number(guess))
    }

    /// The value of a formula, unless a later variable hides one of those that it was written among.
    fn formula(&mut self, formula: &'a syn::Expr, before: usize) -> Result<Option<Expr>> {
        fn names(expr: &syn::Expr) -> Vec<&syn::Expr> {
            match bare(expr) {
                syn::Expr::Binary(it) => [names(&it.left), names(&it.right)].concat(),
                other => Vec::from_iter(as_name(other).map(|_| other)),
            }
        }
        if names(formula).into_iter().any(|name| self.declaration(name).is_none_or(|it| it.0 >= before)) {
            return Ok(None);
        }
        let inner = std::mem::take(&mut self.bindings);
        let value = self.number(formula);
        self.bindings = inner;
        value.map(Some)
    }

    fn guess(&mut self, actual: Expr, guess: &Expr) {
        if self.nest.guesses.iter().all(|known| known[0] != actual) {
            self.nest.guesses.push([actual, guess.clone()]);
        }
    }

    fn root(&mut self, path: &syn::Expr) -> Result<usize> {
        let (name, span) = (spelling(path), path.span());
        if let Some((used, (_, variable))) = as_name(base(path)).zip(self.declaration(path)) {
            check_hygiene(used, &variable.name)?;
        }
        if let Some(known) = self.nest.roots.iter().position(|root| root.name == name) {
            return Ok(known);
        }
        let variable = self.declaration(path).filter(|(_, variable)| !variable.may_be_constant);
        // To name the type of a field's owner, the closure would capture all of that.
        let is_captured = |count| variable.is_some_and(|(position, _)| position < count);
        let is_field = matches!(bare(path), syn::Expr::Field(_));
        ensure(!(is_field && self.surroundings.captured.is_some_and(is_captured)), || {
            Refusal::new(span, format!("a closure captures the field `{name}`"), "bind it before the closure")
        })?;
        let outline = self.outline(path);
        if let Some(generic) =
            outline.element_name.as_ref().filter(|it| self.surroundings.type_parameters.contains(it))
        {
            let reason = format!("`{name}` has the generic type `{generic}`");
            return Err(Refusal::new(
                span,
                reason,
                "write a function for each type, with a macro if need be",
            ));
        }
        let is_dense = outline.levels.len() > 1 && outline.levels[1..].iter().all(Option::is_some);
        let element = self.nest.types.fresh(outline.element.unwrap_or(Sort::Any));
        let id = self.nest.roots.len();
        self.nest.roots.push(Root {
            path: Some(bare(path).clone()),
            container: match (&outline.ndarray, is_dense) {
                (Some(_), _) => Container::Ndarray,
                (None, true) => Container::Arrays,
                (None, false) => Container::Slices,
            },
            rank: (outline.element.is_some() || outline.ndarray.is_some() || is_dense)
                .then_some(outline.levels.len()),
            is_in_variable: variable.is_some(),
            is_literal: outline.levels.is_empty()
                && outline.holding == Holding::Owned
                && matches!(outline.element, Some(Sort::Integer | Sort::Float)),
            ..Root::new(name, span, element)
        });
        for (dimension, length) in outline.levels.iter().enumerate() {
            let extent = match length {
                Some(Length::Literal(length)) => {
                    Some(Expr::new(Kind::Integer(*length), [], TypeId::USIZE, span))
                }
                Some(Length::Constant(constant)) => {
                    let value = self.outside(constant)?;
                    let value = self.as_number(value, span)?;
                    self.nest.types.unify(value.ty, TypeId::USIZE, span).map(|()| Some(value))?
                }
                _ => None,
            };
            if let Some(extent) = &extent {
                self.guess(Expr::new(Kind::Extent(id, dimension), [], TypeId::USIZE, span), extent);
            }
            self.nest.roots[id].extents.push(extent);
        }
        Ok(id)
    }

    /// The element that receives the value of the nest.
    pub(super) fn result(&mut self, ty: TypeId, span: Span) -> Expr {
        let id = self.nest.roots.len();
        let root = Root::new("the result".to_owned(), span, ty);
        self.nest.roots.push(Root { rank: Some(0), is_touched: true, is_written: true, ..root });
        self.nest.result = Some(id);
        Expr::new(Kind::Load(id), [], ty, span)
    }

    /// Makes sure that the emitted code can borrow a root exclusively. `is_dereferenced` says whether a
    /// number is written as `*path`.
    pub(super) fn note_write(&mut self, id: usize, is_dereferenced: bool, span: Span) -> Result<()> {
        let root = &self.nest.roots[id];
        let variable = root.path.as_ref().and_then(|path| self.declaration(path)).map(|it| it.1);
        let is_field = matches!(root.path, Some(syn::Expr::Field(_)));
        let is_reborrowed = variable.filter(|it| it.is_initialized).and_then(|variable| {
            let holding = variable.outline.holding;
            match (root.rank == Some(0), is_field) {
                _ if holding == Holding::Shared => None,
                (true, false) if is_dereferenced => (holding == Holding::Exclusive
                    || holding == Holding::Unknown && !variable.is_mutable)
                    .then_some(true),
                (true, true) if is_dereferenced => None,
                (true, false) => variable.is_mutable.then_some(false),
                (_, true) => (variable.is_mutable || holding == Holding::Exclusive).then_some(false),
                _ if variable.is_mutable => Some(false),
                // Only through a reference can a variable without `mut` be written.
                _ => (holding != Holding::Owned).then_some(true),
            }
        });
        let root = &mut self.nest.roots[id];
        root.is_reborrowed = is_reborrowed.ok_or_else(|| {
            let reason = format!("`{}` is not known to be mutable and initialized", root.name);
            Refusal::new(span, reason, "bind it before the loop, with `let mut` or to a `&mut` type")
        })?;
        root.is_written = true;
        Ok(())
    }

    /// Decides the types that the nest leaves open. Code outside may decide them otherwise, so they get no
    /// defaults.
    pub(super) fn settle_roots(&mut self) -> Result<()> {
        let (roots, types) = (&self.nest.roots, &mut self.nest.types);
        if let Some((id, span)) = self.copied.iter().find(|(id, _)| roots[*id].is_written) {
            let reason = format!("this may copy a part of `{}`, which the loop writes", roots[*id].name);
            return Err(Refusal::new(*span, reason, "borrow it with `&` or `iter`"));
        }
        let may_have_drop =
            |root: &Root| !root.is_touched && !matches!(types.sort(root.element), Sort::Known(_));
        if let Some((id, span)) = self.copied.iter().find(|(id, _)| may_have_drop(&roots[*id])) {
            let reason = format!("this may drop the elements of `{}`", roots[*id].name);
            return Err(Refusal::new(*span, reason, "borrow it with `&` or `iter`"));
        }
        // Nothing probes a dimension that the nest does not look into.
        self.nest.guesses.retain(|[actual, _]| {
            !matches!(actual.kind, Kind::Extent(id, dimension) if dimension >= roots[id].dimensions())
        });
        let is_size = |root: &Root| root.dimensions() == 0 && !root.is_written;
        let typed = || roots.iter().filter(|root| root.is_touched || root.dimensions() > 1);
        for (root, element) in typed().filter_map(|root| Some((root, self.surroundings.element?))) {
            if !is_size(root) || types.sort(root.element) == Sort::Float {
                types.suggest(root.element, element);
            }
        }
        for root in typed() {
            if is_size(root)
                && typed().all(|other| is_size(other) || matches!(types.sort(other.element), Sort::Known(_)))
            {
                types.suggest(root.element, Primitive::ANY_INTEGER);
            }
        }
        for root in typed().filter(|root| !is_size(root)).chain(typed()) {
            ensure(matches!(types.sort(root.element), Sort::Known(_)), || {
                let reason = format!("nothing in the file tells the type of `{}`", root.name);
                Refusal::new(
                    root.span,
                    reason,
                    "give it a type in a `let`, or add an option such as `element = f32`",
                )
            })?;
            let most = if root.container == Container::Slices { 2 } else { 3 };
            ensure(root.dimensions() <= most, || {
                let reason = format!("`{}` has more than {most} dimensions", root.name);
                Refusal::new(root.span, reason, "keep it in one slice")
            })?;
        }
        Ok(())
    }
}
