//! The parameters and tuples in which a set or map lives.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use crate::limits::{MAX_DIMENSIONS, MAX_TUPLES};
use crate::{Error, ErrorKind, Id, Result};

mod tuple;

pub(crate) use tuple::Tuple;

/// A kind of dimension.
///
/// ```
/// # use polyloom_presburger::{Dim, Space};
/// assert_eq!(Space::map(2, 3).dim(Dim::In), 2);
/// assert_eq!(Space::set(3).dim(Dim::Set), 3);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dim {
    /// A symbolic constant.
    Param,
    /// An input of a map.
    In,
    /// An output of a map, or a dimension of a set.
    Out,
}

impl Dim {
    /// A dimension of a set.
    #[allow(non_upper_case_globals)]
    pub const Set: Dim = Dim::Out;

    /// The kind within the domain of a function, which is a set.
    pub(crate) fn in_set(self) -> Self {
        if self == Self::Param { self } else { Self::Set }
    }
}

/// Named parameters and no tuple (a parameter space), one (a set space) or two (a map space).
///
/// A tuple has an optional name, and either dimensions or two nested tuples. `==` compares
/// parameters in order, and tuples; the names of dimensions do not count.
///
/// ```
/// # use polyloom_presburger::{Id, Space};
/// let space = Space::named_set(&Id::new("S"), 2).add_param(&Id::new("n"));
/// assert_eq!(space.to_string(), "[n] -> { S[i0, i1] }");
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Space {
    pub(crate) params: Arc<[Id]>,
    /// Present only if `output` is.
    pub(crate) input: Option<Tuple>,
    pub(crate) output: Option<Tuple>,
}

impl Space {
    /// The parameter space without parameters.
    pub fn unit() -> Self {
        Self::default()
    }

    /// A parameter space. Repeated identifiers count once.
    pub fn from_params(ids: impl IntoIterator<Item = Id>) -> Self {
        let mut seen = std::collections::HashSet::new();
        let params = ids.into_iter().filter(|id| seen.insert(id.clone())).collect();
        Self { params, input: None, output: None }
    }

    /// The space of an unnamed tuple, without parameters.
    pub fn set(n: usize) -> Self {
        Self::unit().with_tuples(None, Some(Tuple::anonymous(n)))
    }

    /// The space of a named tuple, without parameters.
    pub fn named_set(id: &Id, n: usize) -> Self {
        Self::set(n).set_tuple_id(Dim::Set, id)
    }

    /// The space of a map between unnamed tuples, without parameters.
    pub fn map(n_in: usize, n_out: usize) -> Self {
        Self::unit().with_tuples(Some(Tuple::anonymous(n_in)), Some(Tuple::anonymous(n_out)))
    }

    /// The space of a map between two set spaces, with the parameters of both.
    pub fn map_from_domain_and_range(domain: &Self, range: &Self) -> Result<Self> {
        if !domain.is_set() || !range.is_set() {
            return Err(Error::mismatch(domain, range));
        }
        let params = domain.merged_params(range);
        Self { params, input: domain.output.clone(), output: range.output.clone() }.checked()
    }

    /// The space of an unnamed tuple, with these parameters.
    pub fn set_from_params(&self, n: usize) -> Self {
        self.with_tuples(None, Some(Tuple::anonymous(n)))
    }

    /// The space of a map from the range of this space to itself.
    pub fn map_from_set(&self) -> Self {
        let tuple = self.tuple_or_empty(Dim::Out);
        self.with_tuples(Some(tuple.clone()), Some(tuple))
    }

    /// Whether there is no tuple.
    pub fn is_params(&self) -> bool {
        self.output.is_none()
    }

    /// Whether there is one tuple.
    pub fn is_set(&self) -> bool {
        self.input.is_none() && self.output.is_some()
    }

    /// Whether there are two tuples.
    pub fn is_map(&self) -> bool {
        self.input.is_some()
    }

    /// Whether this is the space of a set of pairs.
    pub fn is_wrapping(&self) -> bool {
        self.is_set() && self.tuple_is_wrapping(Dim::Set)
    }

    /// Whether the input or output tuple is a nested pair.
    pub fn tuple_is_wrapping(&self, kind: Dim) -> bool {
        self.factors(kind).is_some()
    }

    /// The number of dimensions of a kind.
    #[inline]
    pub fn dim(&self, kind: Dim) -> usize {
        match kind {
            Dim::Param => self.params.len(),
            _ => self.tuple(kind).map_or(0, Tuple::len),
        }
    }

    /// The parameters.
    pub fn param_ids(&self) -> &[Id] {
        &self.params
    }

    /// The name of a dimension, if it has one.
    pub fn dim_id(&self, kind: Dim, position: usize) -> Option<&Id> {
        match kind {
            Dim::Param => self.params.get(position),
            _ => self.tuple(kind)?.dim_id(position),
        }
    }

    /// The position of the first dimension with this identifier.
    pub fn find_dim_by_id(&self, kind: Dim, id: &Id) -> Option<usize> {
        (0..self.dim(kind)).find(|&position| self.dim_id(kind, position) == Some(id))
    }

    /// The position of the first dimension with this name.
    pub fn find_dim_by_name(&self, kind: Dim, name: &str) -> Option<usize> {
        (0..self.dim(kind)).find(|&at| self.dim_id(kind, at).is_some_and(|id| id.name() == name))
    }

    /// The name of the input or output tuple.
    pub fn tuple_id(&self, kind: Dim) -> Option<&Id> {
        self.tuple(kind)?.id()
    }

    /// Names the input or output tuple. Without such a tuple, nothing changes.
    pub fn set_tuple_id(&self, kind: Dim, id: &Id) -> Self {
        self.map_tuple(kind, |tuple| tuple.named(Some(id.clone())))
    }

    /// Removes the name of the input or output tuple.
    pub fn reset_tuple_id(&self, kind: Dim) -> Self {
        self.map_tuple(kind, |tuple| tuple.named(None))
    }

    /// Names a dimension, or renames a parameter.
    pub fn set_dim_id(&self, kind: Dim, position: usize, id: &Id) -> Result<Self> {
        self.vars(kind, position, 1)?;
        match kind {
            Dim::Param => self.splice(kind, position..position + 1, vec![Some(id.clone())]),
            _ => Ok(self.map_tuple(kind, |tuple| tuple.with_dim_id(position, id))),
        }
    }

    /// Appends the parameter `id`, unless it is there.
    pub fn add_param(&self, id: &Id) -> Self {
        self.with_params(self.merged_params(&Self::from_params([id.clone()])))
    }

    /// Puts the parameters of `model` first, adding those that are missing.
    pub fn align_params(&self, model: &Self) -> Self {
        self.with_params(model.merged_params(self))
    }

    /// The parameter space.
    pub fn params(&self) -> Self {
        self.with_tuples(None, None)
    }

    /// The set space of the inputs; for a set space, the parameter space.
    pub fn domain(&self) -> Self {
        self.with_tuples(None, self.input.clone())
    }

    /// The set space of the outputs.
    pub fn range(&self) -> Self {
        self.with_tuples(None, self.output.clone())
    }

    /// Swaps the tuples of a map space. Other spaces stay.
    pub fn reverse(&self) -> Self {
        if self.is_map() { self.with_tuples(self.output.clone(), self.input.clone()) } else { self.clone() }
    }

    /// The set space of the pairs of a map space. Other spaces stay.
    pub fn wrap(&self) -> Self {
        match (&self.input, &self.output) {
            (Some(input), Some(output)) => self.with_tuples(None, Some(Tuple::pair(input, output))),
            _ => self.clone(),
        }
    }

    /// The map space of which this set space holds the pairs.
    pub fn unwrap(&self) -> Result<Self> {
        match self.factors(Dim::Set) {
            Some((input, output)) if self.is_set() => {
                Ok(self.with_tuples(Some(input.clone()), Some(output.clone())))
            }
            _ => Err(Error::invalid(format!("{self} does not wrap a map"))),
        }
    }

    /// Inserts unnamed dimensions in a tuple, which loses its name and nesting.
    pub fn insert_dims(&self, kind: Dim, position: usize, n: usize) -> Result<Self> {
        self.vars(kind, position, 0)?;
        self.splice(kind, position..position, vec![None; n.min(MAX_DIMENSIONS + 1)])
    }

    /// Appends unnamed dimensions to a tuple, which loses its name and nesting.
    pub fn add_dims(&self, kind: Dim, n: usize) -> Result<Self> {
        self.insert_dims(kind, self.dim(kind), n)
    }

    /// Removes dimensions. Their tuple loses its name and nesting.
    pub fn drop_dims(&self, kind: Dim, first: usize, n: usize) -> Result<Self> {
        self.vars(kind, first, n)?;
        self.splice(kind, first..first + n, Vec::new())
    }

    /// Whether the tuples are the same, whatever the parameters.
    pub fn has_equal_tuples(&self, other: &Self) -> bool {
        self.input == other.input && self.output == other.output
    }

    /// Whether one tuple of this space is the same as one of `other`.
    pub fn tuple_is_equal(&self, kind: Dim, other: &Self, other_kind: Dim) -> bool {
        self.tuple(kind) == other.tuple(other_kind)
    }

    /// The number of parameters, inputs and outputs, which are the variables in this order.
    #[inline]
    pub(crate) fn n_var(&self) -> usize {
        self.offset(Dim::Out) + self.dim(Dim::Out)
    }

    /// The first variable of a kind.
    #[inline]
    pub(crate) fn offset(&self, kind: Dim) -> usize {
        match kind {
            Dim::Param => 0,
            Dim::In => self.params.len(),
            Dim::Out => self.params.len() + self.dim(Dim::In),
        }
    }

    #[cold]
    fn lacks(&self, kind: Dim, position: usize) -> Error {
        let what = match kind {
            Dim::Param => "parameter",
            Dim::In => "input",
            Dim::Out if self.is_map() => "output",
            Dim::Out => "dimension",
        };
        Error::invalid(format!("{self} has no {what} at position {position}"))
    }

    /// The variables of `n` dimensions, which must exist.
    pub(crate) fn vars(&self, kind: Dim, first: usize, n: usize) -> Result<Range<usize>> {
        if first.checked_add(n).is_none_or(|end| end > self.dim(kind)) {
            return Err(self.lacks(kind, first.saturating_add(n.saturating_sub(1))));
        }
        let start = self.offset(kind) + first;
        Ok(start..start + n)
    }

    #[inline]
    pub(crate) fn tuple(&self, kind: Dim) -> Option<&Tuple> {
        match kind {
            Dim::Param => None,
            Dim::In => self.input.as_ref(),
            Dim::Out => self.output.as_ref(),
        }
    }

    pub(crate) fn tuple_or_empty(&self, kind: Dim) -> Tuple {
        self.tuple(kind).cloned().unwrap_or_else(|| Tuple::anonymous(0))
    }

    pub(crate) fn factors(&self, kind: Dim) -> Option<(&Tuple, &Tuple)> {
        self.tuple(kind)?.factors()
    }

    pub(crate) fn with_tuples(&self, input: Option<Tuple>, output: Option<Tuple>) -> Self {
        Self { params: self.params.clone(), input, output }
    }

    pub(crate) fn with_params(&self, params: Arc<[Id]>) -> Self {
        Self { params, input: self.input.clone(), output: self.output.clone() }
    }

    /// With `[]` as the output if there is none.
    pub(crate) fn with_range(&self) -> Self {
        self.with_tuples(self.input.clone(), Some(self.tuple_or_empty(Dim::Out)))
    }

    /// With `[]` for each missing tuple.
    pub(crate) fn as_map(&self) -> Self {
        self.with_tuples(Some(self.tuple_or_empty(Dim::In)), Some(self.tuple_or_empty(Dim::Out)))
    }

    /// The space of a function with one value on this set space or parameter space.
    pub(crate) fn with_scalar_range(&self) -> Self {
        self.with_tuples(self.output.clone(), Some(Tuple::anonymous(1)))
    }

    /// A map space whose tuples can be compared on the first `n` dimensions, or else on all.
    pub(crate) fn as_endomorphism(&self, n: Option<usize>) -> Result<Self> {
        let space = if self.is_map() { self.clone() } else { self.map_from_set() };
        let (n_in, n_out) = (space.dim(Dim::In), space.dim(Dim::Out));
        if n.map_or(n_in != n_out, |n| n > n_in.min(n_out)) {
            return Err(Error::mismatch(&space.domain(), &space.range()));
        }
        Ok(space)
    }

    pub(crate) fn map_tuple(&self, kind: Dim, change: impl Fn(&Tuple) -> Tuple) -> Self {
        match kind {
            Dim::Param => self.clone(),
            Dim::In => self.with_tuples(self.input.as_ref().map(change), self.output.clone()),
            Dim::Out => self.with_tuples(self.input.clone(), self.output.as_ref().map(change)),
        }
    }

    pub(crate) fn dim_ids(&self, kind: Dim) -> Vec<Option<Id>> {
        (0..self.dim(kind)).map(|position| self.dim_id(kind, position).cloned()).collect()
    }

    /// Replaces the dimensions `old` by ones named `new`.
    pub(crate) fn splice(&self, kind: Dim, old: Range<usize>, new: Vec<Option<Id>>) -> Result<Self> {
        let mut ids = self.dim_ids(kind);
        ids.splice(old, new);
        match kind {
            Dim::Param => {
                let count = ids.len();
                let params = Self::from_params(ids.into_iter().flatten()).params;
                if params.len() != count {
                    return Err(Error::invalid("parameters need distinct names"));
                }
                self.with_params(params)
            }
            Dim::In if !self.is_map() => {
                return Err(Error::invalid(format!("{self} has no inputs")));
            }
            Dim::In => self.with_tuples(Some(Tuple::flat(None, ids)), self.output.clone()),
            Dim::Out => self.with_tuples(self.input.clone(), Some(Tuple::flat(None, ids))),
        }
        .checked()
    }

    /// Refuses a space that is past the limits.
    pub(crate) fn checked(self) -> Result<Self> {
        let tuples: usize = self.input.iter().chain(&self.output).map(Tuple::count).sum();
        if self.n_var() > MAX_DIMENSIONS || tuples > MAX_TUPLES {
            let cause = format!("a space may have {MAX_DIMENSIONS} dimensions and {MAX_TUPLES} tuples");
            return Err(Error::new(ErrorKind::Limit, cause));
        }
        Ok(self)
    }

    /// These parameters, then those that only `other` has.
    pub(crate) fn merged_params(&self, other: &Self) -> Arc<[Id]> {
        if self.has_params(&other.params) || other.params.iter().all(|id| self.params.contains(id)) {
            return self.params.clone();
        }
        if other.params.starts_with(&self.params) {
            return other.params.clone();
        }
        let added = other.params.iter().filter(|id| !self.params.contains(id));
        self.params.iter().chain(added).cloned().collect()
    }

    #[inline]
    pub(crate) fn has_params(&self, params: &Arc<[Id]>) -> bool {
        Arc::ptr_eq(&self.params, params) || self.params == *params
    }

    /// Where each parameter is among `params`, which must include it.
    pub(crate) fn param_positions<'a>(&'a self, params: &'a [Id]) -> impl Iterator<Item = usize> {
        self.params.iter().enumerate().map(move |(at, id)| {
            if params.get(at) == Some(id) { at } else { params.iter().take_while(|p| *p != id).count() }
        })
    }

    /// The order of the members of a union: by input tuple, then output tuple.
    pub(crate) fn order(&self, other: &Self) -> Ordering {
        Tuple::order(self.input.as_ref(), other.input.as_ref())
            .then_with(|| Tuple::order(self.output.as_ref(), other.output.as_ref()))
    }

    pub(crate) fn expect_equal_tuples(&self, other: &Self) -> Result<()> {
        if self.has_equal_tuples(other) { Ok(()) } else { Err(Error::mismatch(self, other)) }
    }

    pub(crate) fn expect_tuple(&self, kind: Dim, other: &Self, other_kind: Dim) -> Result<()> {
        if self.tuple_is_equal(kind, other, other_kind) { Ok(()) } else { Err(Error::mismatch(self, other)) }
    }
}

impl Hash for Space {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.params.hash(state);
        for kind in [Dim::In, Dim::Out] {
            (self.tuple_id(kind), self.dim(kind)).hash(state);
        }
    }
}

impl Error {
    #[cold]
    pub(crate) fn mismatch(left: &Space, right: &Space) -> Self {
        if left == right {
            let cause = format!("the space {left} does not have the tuples that this operation needs");
            return Self::new(ErrorKind::SpaceMismatch, cause);
        }
        let mut ids = Vec::new();
        let tuples = [left, right].into_iter().flat_map(|space| space.input.iter().chain(&space.output));
        tuples.for_each(|tuple| tuple.collect_ids(&mut ids));
        ids.sort_by_key(|id| id.name());
        // The notation does not show user data.
        let twins = ids.windows(2).find(|pair| pair[0].name() == pair[1].name() && pair[0] != pair[1]);
        let hint = twins.map_or(String::new(), |pair| {
            let how =
                if pair[0].has_user() && pair[1].has_user() { "each has its own" } else { "only one has" };
            format!(": two identifiers are named `{}`, and {how} user data", pair[0])
        });
        Self::new(ErrorKind::SpaceMismatch, format!("the spaces {left} and {right} do not match{hint}"))
    }
}
