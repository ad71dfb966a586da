//! Piecewise functions in several spaces.

use super::Piecewise;
use crate::conjunct::Expr;
use crate::relation::{Family, Member, Relation, Union};
use crate::{Result, Space};

pub(crate) type UnionPiecewise = Family<Piecewise>;

impl UnionPiecewise {
    /// The [`union_add`](Piecewise::union_add) of `members`, with at least the parameters of `space`.
    pub fn new(space: &Space, mut members: Vec<Piecewise>) -> Result<Self> {
        members.retain(|member| !member.is_void());
        Self::gather(space, members, |into, member| {
            *into = into.union_add(&member)?;
            Ok(())
        })
    }

    pub fn extract(&self, space: &Space) -> Piecewise {
        self.find(space).cloned().unwrap_or_else(|| Piecewise::empty(space.align_params(self.space())))
    }

    /// The union of what `results` gives for each member.
    fn flat_map<'a, Results: IntoIterator<Item = Result<Piecewise>>>(
        &'a self,
        results: impl FnMut(&'a Piecewise) -> Results,
    ) -> Result<Self> {
        Self::new(self.space(), self.members().iter().flat_map(results).collect::<Result<_>>()?)
    }

    pub fn map_exprs(&self, transform: impl Fn(usize, &Expr) -> Expr) -> Self {
        self.map_members(|member| member.map_exprs(&transform))
    }

    pub fn domain(&self) -> Union {
        Union::new(self.space(), self.members().iter().map(Piecewise::domain).collect())
    }

    pub fn graph(&self) -> Result<Union> {
        Ok(Union::new(self.space(), self.members().iter().map(Piecewise::graph).collect::<Result<_>>()?))
    }

    pub fn at(&self, position: usize) -> Result<Self> {
        self.flat_map(|member| [member.at(position)])
    }

    pub fn add(&self, other: &Self) -> Result<Self> {
        self.flat_map(|member| other.find(&member.space).map(|same| member.add(same)))
    }

    pub fn sub(&self, other: &Self) -> Result<Self> {
        self.flat_map(|member| other.find(&member.space).map(|same| member.sub(same)))
    }

    pub fn union_add(&self, other: &Self) -> Result<Self> {
        Self::new(self.space(), self.members().iter().chain(other.members()).cloned().collect())
    }

    pub fn range_product(&self, other: &Self) -> Result<Self> {
        self.flat_map(|member| {
            other.with_input(member.space.input.as_ref()).map(|partner| member.range_product(partner))
        })
    }

    pub fn flat_range_product(&self, other: &Self) -> Result<Self> {
        self.flat_map(|member| {
            other.with_input(member.space.input.as_ref()).map(|partner| member.flat_range_product(partner))
        })
    }

    pub fn intersect_domain(&self, set: &Union) -> Result<Self> {
        self.flat_map(|member| set.its_domain(&member.space).map(|domain| member.intersect_domain(domain)))
    }

    pub fn subtract_domain(&self, set: &Union) -> Result<Self> {
        self.flat_map(|member| {
            [set.its_domain(&member.space)
                .map_or_else(|| Ok(member.clone()), |domain| member.subtract_domain(domain))]
        })
    }

    pub fn intersect_params(&self, params: &Relation) -> Result<Self> {
        self.flat_map(|member| [member.intersect_params(params)])
    }

    pub fn gist(&self, context: &Union) -> Result<Self> {
        self.flat_map(|member| context.its_domain(&member.space).map(|domain| member.gist(domain)))
    }

    pub fn gist_params(&self, context: &Relation) -> Result<Self> {
        self.flat_map(|member| [member.gist_params(context)])
    }

    pub fn coalesce(&self) -> Result<Self> {
        self.flat_map(|member| [member.coalesce()])
    }

    pub fn pullback(&self, inner: &Self) -> Result<Self> {
        inner.flat_map(|first| {
            self.with_input(first.space.output.as_ref()).map(|second| second.pullback(first))
        })
    }

    pub fn is_equal(&self, other: &Self) -> Result<bool> {
        let only_theirs = other.members().iter().filter(|member| self.find(&member.space).is_none());
        for member in self.members().iter().chain(only_theirs) {
            if !self.extract(&member.space).is_equal(&other.extract(&member.space))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn plain_is_equal(&self, other: &Self) -> bool {
        let same =
            |(a, b): (&Piecewise, &Piecewise)| a.space.has_equal_tuples(&b.space) && a.plain_is_equal(b);
        self.members().len() == other.members().len() && self.members().iter().zip(other.members()).all(same)
    }
}
