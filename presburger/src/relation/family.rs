//! Values in several spaces that share their parameters.

use std::borrow::Cow;
use std::sync::Arc;

use crate::space::Tuple;
use crate::{Error, Id, Result, Space};

/// A value in one space.
pub(crate) trait Member: Clone {
    fn space(&self) -> &Space;

    /// Whether it is plainly empty, or defined nowhere.
    fn is_void(&self) -> bool;

    /// The same value over `params`, which must include its own.
    fn with_params(&self, params: &Arc<[Id]>) -> Self;

    /// [`with_params`](Self::with_params), without a copy where nothing changes.
    fn over(&self, params: &Arc<[Id]>) -> Cow<'_, Self> {
        if self.space().has_params(params) {
            Cow::Borrowed(self)
        } else {
            Cow::Owned(self.with_params(params))
        }
    }

    /// Both values over the same parameters.
    fn aligned<'a, Other: Member>(&'a self, other: &'a Other) -> (Cow<'a, Self>, Cow<'a, Other>) {
        if self.space().has_params(&other.space().params) {
            return (Cow::Borrowed(self), Cow::Borrowed(other));
        }
        let params = self.space().merged_params(other.space());
        (self.over(&params), other.over(&params))
    }
}

/// At most one member for each pair of tuples, sorted by [`Space::order`].
#[derive(Clone, Debug)]
pub(crate) struct Family<T> {
    space: Space,
    members: Arc<Vec<T>>,
}

impl<T> Default for Family<T> {
    fn default() -> Self {
        Self { space: Space::unit(), members: Arc::default() }
    }
}

impl<T: Member> From<T> for Family<T> {
    fn from(member: T) -> Self {
        let space = member.space().params();
        Self { space, members: Arc::new(if member.is_void() { Vec::new() } else { vec![member] }) }
    }
}

impl<T: Member> Member for Family<T> {
    fn space(&self) -> &Space {
        &self.space
    }

    fn is_void(&self) -> bool {
        self.members.iter().all(T::is_void)
    }

    fn with_params(&self, params: &Arc<[Id]>) -> Self {
        let members = self.members.iter().map(|member| member.with_params(params)).collect();
        Self { space: self.space.with_params(params.clone()), members: Arc::new(members) }
    }
}

impl<T: Member> Family<T> {
    /// Aligns and sorts `members`, and lets `merge` combine those with the same tuples.
    pub fn gather<E>(
        space: &Space,
        mut members: Vec<T>,
        mut merge: impl FnMut(&mut T, T) -> Result<(), E>,
    ) -> Result<Self, E> {
        let mut space = space.params();
        for member in &members {
            if !member.space().has_params(&space.params) {
                space.params = space.merged_params(member.space());
            }
        }
        for member in members.iter_mut().filter(|member| !member.space().has_params(&space.params)) {
            *member = member.with_params(&space.params);
        }
        if members.is_sorted_by(|a, b| a.space().order(b.space()).is_lt()) {
            return Ok(Self { space, members: Arc::new(members) });
        }
        members.sort_by(|a, b| a.space().order(b.space()));
        let mut distinct: Vec<T> = Vec::with_capacity(members.len());
        for member in members {
            let mut ties =
                distinct.iter_mut().rev().take_while(|other| other.space().order(member.space()).is_eq());
            match ties.find(|other| other.space().has_equal_tuples(member.space())) {
                Some(same) => merge(same, member)?,
                None => distinct.push(member),
            }
        }
        Ok(Self { space, members: Arc::new(distinct) })
    }

    /// The parameter space.
    pub fn space(&self) -> &Space {
        &self.space
    }

    pub fn members(&self) -> &[T] {
        &self.members
    }

    pub fn align_params(&self, model: &Space) -> Self {
        self.with_params(&model.merged_params(&self.space))
    }

    /// The member with these tuples.
    pub fn find_tuples(&self, input: Option<&Tuple>, output: Option<&Tuple>) -> Option<&T> {
        let order = |member: &T| {
            let space = member.space();
            Tuple::order(space.input.as_ref(), input)
                .then_with(|| Tuple::order(space.output.as_ref(), output))
        };
        let first = self.members.partition_point(|member| order(member).is_lt());
        let is_it =
            |member: &&T| member.space().input.as_ref() == input && member.space().output.as_ref() == output;
        self.members[first..].iter().take_while(|member| is_it(member) || order(member).is_eq()).find(is_it)
    }

    /// The member with the tuples of `space`.
    pub fn find(&self, space: &Space) -> Option<&T> {
        self.find_tuples(space.input.as_ref(), space.output.as_ref())
    }

    /// The members with this input tuple.
    pub fn with_input<'a>(&'a self, input: Option<&'a Tuple>) -> impl Iterator<Item = &'a T> {
        let order = move |member: &T| Tuple::order(member.space().input.as_ref(), input);
        let first = self.members.partition_point(|member| order(member).is_lt());
        let ties = self.members[first..].iter().take_while(move |member| order(member).is_eq());
        ties.filter(move |member| member.space().input.as_ref() == input)
    }

    pub fn only(&self) -> Result<&T> {
        match self.members() {
            [only] => Ok(only),
            members => Err(Error::invalid(format!("expected one space, found {}", members.len()))),
        }
    }

    /// Transforms each member without changing its space.
    pub fn map_members(&self, transform: impl FnMut(&T) -> T) -> Self {
        Self { space: self.space.clone(), members: Arc::new(self.members.iter().map(transform).collect()) }
    }
}
