//! Elements, rows and slices of what is outside the nest.

use proc_macro2::Span;
use syn::spanned::Spanned;

use super::{Reader, Value};
use crate::declared::{as_integer, bare};
use crate::nest::{Container, Expr, Kind, Statement};
use crate::refusal::{Refusal, Result, ensure};
use crate::types::TypeId;

/// A part of a root. Whether it is a number or a container may show only in its use.
#[derive(Clone)]
pub struct Place {
    pub root: usize,
    pub subscripts: Vec<Expr>,
    /// Where it starts in the next dimension, if it is a slice of that.
    pub offset: Option<Expr>,
    /// Its length, unless it runs to the end.
    pub length: Option<Expr>,
    pub is_reference: bool,
    pub span: Span,
}

impl Place {
    pub fn whole(root: usize, span: Span) -> Self {
        Self { root, subscripts: Vec::new(), offset: None, length: None, is_reference: false, span }
    }

    pub fn is_whole(&self) -> bool {
        self.subscripts.is_empty() && self.offset.is_none()
    }

    /// The subscript in the root of its element at `index`.
    fn position(&self, index: &Expr) -> Expr {
        self.offset.as_ref().map_or(index.clone(), |offset| offset.plus(index))
    }

    /// A slice that is known to lie within this one.
    pub fn slice(&self, start: &Expr, length: Option<Expr>) -> Self {
        Self { offset: Some(self.position(start)), length, is_reference: true, ..self.clone() }
    }
}

impl<'a> Reader<'a> {
    fn mixed_use(&self, place: &Place) -> Refusal {
        let name = &self.nest.roots[place.root].name;
        Refusal::new(
            place.span,
            format!("this use does not fit the dimensions of `{name}`"),
            "index it down to numbers",
        )
    }

    /// Whether the place is known to be no number.
    pub(super) fn is_container(&self, place: &Place) -> bool {
        let root = &self.nest.roots[place.root];
        place.offset.is_some() || place.subscripts.len() < root.dimensions().max(root.extents.len())
    }

    pub(super) fn as_number(&mut self, value: Value, span: Span) -> Result<Expr> {
        match value {
            Value::Number(number) => Ok(number),
            Value::Place(place) => {
                ensure(!self.is_container(&place), || self.mixed_use(&place))?;
                let root = &mut self.nest.roots[place.root];
                (root.rank, root.is_touched) = (Some(place.subscripts.len()), true);
                Ok(Expr::new(Kind::Load(place.root), place.subscripts, root.element, place.span))
            }
            _ => Err(Refusal::new(span, "this is no number", "use a variable for each number")),
        }
    }

    pub(super) fn as_place(&self, value: Value, span: Span) -> Result<Place> {
        match value {
            Value::Place(place) => Ok(Place { span, ..place }),
            _ => Err(Refusal::new(
                span,
                "this is not known to be a slice from outside the loop",
                "declare it before the loop with its type, and borrow it with `&`",
            )),
        }
    }

    /// Notes that the place has a further dimension, and returns its number.
    fn open(&mut self, place: &Place) -> Result<usize> {
        let dimension = place.subscripts.len();
        ensure(self.nest.roots[place.root].rank.is_none_or(|rank| dimension < rank), || {
            self.mixed_use(place)
        })?;
        let root = &mut self.nest.roots[place.root];
        root.depth = root.depth.max(dimension + 1);
        Ok(dimension)
    }

    /// Fails for an array of ndarray with several dimensions, whose methods go over all its elements.
    pub(super) fn require_sequence(&self, place: &Place) -> Result<()> {
        let root = &self.nest.roots[place.root];
        ensure(
            root.container != Container::Ndarray || root.dimensions() == place.subscripts.len() + 1,
            || {
                Refusal::new(
                    place.span,
                    "this goes over several dimensions at once",
                    "loop over `rows()`, or index it",
                )
            },
        )
    }

    /// Notes that the place is used as an array of ndarray with so many dimensions.
    pub(super) fn require_ndarray(&mut self, place: &Place, dimensions: usize) -> Result<()> {
        let root = &mut self.nest.roots[place.root];
        if root.rank.is_none() && root.depth == 0 && root.extents.is_empty() {
            (root.container, root.rank) = (Container::Ndarray, Some(dimensions));
        }
        let fits =
            root.container == Container::Ndarray && root.rank == Some(place.subscripts.len() + dimensions);
        ensure(fits && place.offset.is_none(), || self.mixed_use(place))
    }

    /// The dimensions that are left of an array that is declared to be one of ndarray.
    pub(super) fn ndarray_dimensions(&self, place: &Place) -> Result<usize> {
        let root = &self.nest.roots[place.root];
        ensure(root.container == Container::Ndarray, || {
            Refusal::new(
                place.span,
                format!("the dimensions of `{}` are not known", root.name),
                "bind it with its type",
            )
        })?;
        Ok(root.dimensions() - place.subscripts.len())
    }

    /// The extent so many dimensions inside the place.
    pub(super) fn extent(&self, place: &Place, inside: usize) -> Expr {
        let dimension = place.subscripts.len() + inside;
        let known = self.nest.roots[place.root].extents.get(dimension).cloned().flatten();
        known.unwrap_or_else(|| Expr::new(Kind::Extent(place.root, dimension), [], TypeId::USIZE, place.span))
    }

    pub(super) fn length(&mut self, place: &Place) -> Result<Expr> {
        self.open(place)?;
        Ok(match (&place.length, &place.offset) {
            (Some(length), _) => length.cast(TypeId::USIZE),
            (None, Some(offset)) => self.extent(place, 0).minus(offset).cast(TypeId::USIZE),
            (None, None) => self.extent(place, 0),
        })
    }

    /// Requires `end` to be at most the length of the place.
    fn require_within(&mut self, place: &Place, end: &Expr) -> Result<()> {
        let dimension = self.open(place)?;
        if let Some(length) = &place.length {
            self.emit(Statement::AtMost(end.clone(), length.clone()))?;
        }
        self.emit(Statement::Within { root: place.root, dimension, end: place.position(end) })
    }

    pub(super) fn element(&mut self, place: &Place, index: &Expr) -> Result<Place> {
        self.require_within(place, &index.offset(1))?;
        let subscripts = place.subscripts.iter().cloned().chain([place.position(index)]).collect();
        Ok(Place { subscripts, ..Place::whole(place.root, place.span) })
    }

    /// `place[start..end]`
    pub(super) fn slice(&mut self, place: &Place, start: &Expr, end: Option<&Expr>) -> Result<Place> {
        self.require_within(place, end.unwrap_or(start))?;
        if let Some(end) = end {
            self.emit(Statement::AtMost(start.clone(), end.clone()))?;
        }
        Ok(place.slice(start, end.or(place.length.as_ref()).map(|end| end.minus(start))))
    }

    /// A `usize`.
    pub(super) fn size(&mut self, source: &'a syn::Expr) -> Result<Expr> {
        let size = self.number(source)?;
        self.nest.types.unify(size.ty, TypeId::USIZE, size.span)?;
        Ok(size)
    }

    pub(super) fn index(&mut self, source: &'a syn::ExprIndex) -> Result<Value<'a>> {
        let span = source.span();
        let place = match (self.value(&source.expr)?, as_integer(&source.index)) {
            // The result of `shape()`.
            (Value::Tuple(extents), Some(at)) if at < extents.len() as i128 => {
                return Ok(extents[at as usize].clone());
            }
            (container, _) => self.as_place(container, span)?,
        };
        Ok(Value::Place(match bare(&source.index) {
            syn::Expr::Range(range) => {
                let start =
                    range.start.as_ref().map_or(Ok(Expr::exact(0, span)), |start| self.size(start))?;
                let end = range.end.as_ref().map(|end| self.size(end)).transpose()?;
                let is_closed = matches!(range.limits, syn::RangeLimits::Closed(_));
                self.slice(&place, &start, end.map(|end| end.offset(is_closed.into())).as_ref())?
            }
            syn::Expr::Array(syn::ExprArray { elems, .. })
            | syn::Expr::Tuple(syn::ExprTuple { elems, .. }) => {
                self.require_ndarray(&place, elems.len())?;
                elems.iter().try_fold(place, |place, index| {
                    let index = self.size(index)?;
                    self.element(&place, &index)
                })?
            }
            index => {
                self.require_sequence(&place)?;
                let index = self.size(index)?;
                self.element(&place, &index)?
            }
        }))
    }
}
