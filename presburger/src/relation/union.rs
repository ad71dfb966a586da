//! Relations in several spaces: each operation of [`Relation`], on the spaces that it fits.

use std::cmp::Ordering;
use std::convert::Infallible;

use super::{Family, Located, Member, Relation};
use crate::{Dim, Id, Result, Space, tick};

pub(crate) type Union = Family<Relation>;

/// Methods that apply the method of the same name to each member whose space satisfies `$fits`.
macro_rules! member_wise {
    ($($($name:ident)* : if $fits:expr;)*) => {$($(
        pub fn $name(&self) -> Result<Self> {
            self.filter_map($fits, Relation::$name)
        }
    )*)*};
}

/// Methods that apply the method of the same name to each member and those that `$partners` picks.
macro_rules! pair_wise {
    ($($($name:ident)* : with $partners:ident;)*) => {$($(
        pub fn $name(&self, other: &Self) -> Result<Self> {
            self.pairs(other, |member| other.$partners(&member.space), Relation::$name)
        }
    )*)*};
}

impl Union {
    /// The union of `members`, with at least the parameters of `space`.
    pub fn new(space: &Space, mut members: Vec<Relation>) -> Self {
        let mut space = space.clone();
        members.retain(|member| {
            if member.is_void() {
                space.params = space.merged_params(&member.space);
            }
            !member.is_void()
        });
        Self::with_empty_members(&space, members)
    }

    /// Like [`new`](Self::new), but a member without disjuncts keeps its space.
    pub fn with_empty_members(space: &Space, members: Vec<Relation>) -> Self {
        let Ok(union) = Self::gather::<Infallible>(space, members, |into, member| {
            into.add_parts(&member);
            Ok(())
        });
        union
    }

    pub fn extract(&self, space: &Space) -> Relation {
        self.find(space).cloned().unwrap_or_else(|| Relation::empty(space.align_params(self.space())))
    }

    fn map(&self, transform: impl Fn(&Relation) -> Relation) -> Self {
        Self::new(self.space(), self.members().iter().map(transform).collect())
    }

    pub fn filter_map(
        &self,
        fits: impl Fn(&Space) -> bool,
        transform: impl Fn(&Relation) -> Result<Relation>,
    ) -> Result<Self> {
        let mut members = Vec::with_capacity(self.members().len());
        for member in self.members().iter().filter(|member| fits(&member.space)) {
            members.push(transform(member)?);
        }
        Ok(Self::new(self.space(), members))
    }

    fn pairs<'a, Partners: IntoIterator<Item = &'a Relation>>(
        &'a self,
        other: &Self,
        partners: impl Fn(&'a Relation) -> Partners,
        combine: impl Fn(&Relation, &Relation) -> Result<Relation>,
    ) -> Result<Self> {
        let mut members = Vec::with_capacity(self.members().len());
        for member in self.members() {
            for partner in partners(member) {
                tick(1)?;
                members.push(combine(member, partner)?);
            }
        }
        Ok(Self::new(&self.space().with_params(self.space().merged_params(other.space())), members))
    }

    /// Combines each member with its partner, and keeps those that have none.
    fn reduce<'a>(
        &'a self,
        partner: impl Fn(&'a Space) -> Option<&'a Relation>,
        combine: impl Fn(&Relation, &Relation) -> Result<Relation>,
    ) -> Result<Self> {
        let reduced = |member: &'a Relation| {
            partner(&member.space).map_or_else(|| Ok(member.clone()), |other| combine(member, other))
        };
        Ok(Self::new(self.space(), self.members().iter().map(reduced).collect::<Result<_>>()?))
    }

    fn all(&self, test: impl Fn(&Relation) -> Result<bool>) -> Result<bool> {
        self.members().iter().map(test).find(|answer| !matches!(answer, Ok(true))).unwrap_or(Ok(true))
    }

    // The members of `self` that are partners of a member in `space`.

    /// A parameter set is the partner of every space.
    fn or_params<'a>(&'a self, found: Option<&'a Relation>) -> Option<&'a Relation> {
        found.or_else(|| self.only().ok().filter(|only| only.space.is_params()))
    }

    fn same_space(&self, space: &Space) -> Option<&Relation> {
        self.or_params(self.find(space))
    }

    pub fn its_domain(&self, space: &Space) -> Option<&Relation> {
        self.or_params(self.find_tuples(None, space.input.as_ref()))
    }

    fn its_range(&self, space: &Space) -> Option<&Relation> {
        self.or_params(self.find_tuples(None, space.output.as_ref()))
    }

    fn starting_at_its_range<'a>(&'a self, space: &'a Space) -> impl Iterator<Item = &'a Relation> {
        self.with_input(space.output.as_ref())
    }

    fn same_domain<'a>(&'a self, space: &'a Space) -> impl Iterator<Item = &'a Relation> {
        self.with_input(space.input.as_ref())
    }

    fn same_range<'a>(&'a self, space: &'a Space) -> impl Iterator<Item = &'a Relation> {
        self.members().iter().filter(|member| member.space.output == space.output)
    }

    fn its_range_factor_domain(&self, space: &Space) -> Option<&Relation> {
        self.find_tuples(space.input.as_ref(), Some(space.factors(Dim::Out)?.0))
    }

    fn its_range_factor_range(&self, space: &Space) -> Option<&Relation> {
        self.find_tuples(space.input.as_ref(), Some(space.factors(Dim::Out)?.1))
    }

    fn its_range_wrapped_domain(&self, space: &Space) -> Option<&Relation> {
        self.find_tuples(None, Some(space.factors(Dim::Out)?.0))
    }

    fn every(&self, _: &Space) -> &[Relation] {
        self.members()
    }

    member_wise! {
        coalesce detect_equalities remove_redundancies compute_divs make_disjoint
        remove_divs remove_unknown_divs affine_hull simple_hull unshifted_simple_hull convex_hull
        domain range domain_map range_map identity lift: if |_| true;
        unwrap: if Space::is_wrapping;
        deltas deltas_map: if |space| space.input == space.output;
        curry domain_factor_domain domain_factor_range: if |space| space.tuple_is_wrapping(Dim::In);
        uncurry range_reverse range_factor_domain range_factor_range: if |space| space.tuple_is_wrapping(Dim::Out);
        range_curry: if |space| space.factors(Dim::Out).is_some_and(|(left, _)| left.factors().is_some());
        zip factor_domain factor_range: if |space| space.tuple_is_wrapping(Dim::In) && space.tuple_is_wrapping(Dim::Out);
    }

    pair_wise! {
        gist: with same_space;
        intersect_domain gist_domain: with its_domain;
        intersect_range gist_range: with its_range;
        apply apply_range: with starting_at_its_range;
        apply_domain range_product flat_range_product: with same_domain;
        domain_product flat_domain_product preimage: with same_range;
        intersect_range_factor_domain: with its_range_factor_domain;
        intersect_range_factor_range: with its_range_factor_range;
        intersect_range_wrapped_domain: with its_range_wrapped_domain;
        product pair_with: with every;
    }

    pub fn intersect(&self, other: &Self) -> Result<Self> {
        let is_params = |union: &Self| union.or_params(None).is_some();
        let (a, b) = if is_params(self) && !is_params(other) { (other, self) } else { (self, other) };
        a.pairs(b, |member| b.same_space(&member.space), Relation::intersect)
    }

    pub(super) fn compare(&self, other: &Self, order: Ordering, or_equal: bool) -> Result<Self> {
        self.pairs(other, |member| other.same_range(&member.space), |a, b| a.compare(b, order, or_equal))
    }

    pub fn union(&self, other: &Self) -> Result<Self> {
        let space = self.space().with_params(self.space().merged_params(other.space()));
        let both = Self::new(&space, self.members().iter().chain(other.members()).cloned().collect());
        tick(1 + both.members().iter().map(|member| member.parts.len() as u64).sum::<u64>() / 64)?;
        Ok(both)
    }

    pub fn subtract(&self, other: &Self) -> Result<Self> {
        self.reduce(|space| other.find(space), Relation::subtract)
    }

    pub fn subtract_domain(&self, set: &Self) -> Result<Self> {
        self.reduce(|space| set.its_domain(space), Relation::subtract_domain)
    }

    pub fn subtract_range(&self, set: &Self) -> Result<Self> {
        self.reduce(|space| set.its_range(space), Relation::subtract_range)
    }

    pub fn intersect_params(&self, params: &Relation) -> Result<Self> {
        self.reduce(|_| Some(params), Relation::intersect_params)
    }

    pub fn gist_params(&self, context: &Relation) -> Result<Self> {
        self.reduce(|_| Some(context), Relation::gist_params)
    }

    pub fn params(&self) -> Result<Relation> {
        Ok(self.filter_map(|_| true, Relation::params)?.extract(self.space()))
    }

    pub fn universe(&self) -> Self {
        self.map(|member| Relation::universe(member.space.clone()))
    }

    pub fn reverse(&self) -> Self {
        self.map(Relation::reverse)
    }

    pub fn wrap(&self) -> Self {
        self.map(Relation::wrap)
    }

    pub fn as_range(&self) -> Self {
        self.map(Relation::as_range)
    }

    pub fn flatten_domain(&self) -> Self {
        self.map(Relation::flatten_domain)
    }

    pub fn flatten_range(&self) -> Self {
        self.map(Relation::flatten_range)
    }

    pub fn fixed_power(&self, exponent: i64) -> Result<Self> {
        let base = if exponent < 0 { self.reverse() } else { self.clone() };
        super::compose::power(&base, exponent, |a, b| a.apply_range(b)?.coalesce())
    }

    pub fn drop_unused_params(&self) -> Self {
        let is_used = |at| self.members().iter().any(|member| member.uses_param(at));
        let used = self.space().params.iter().enumerate().filter(|(at, _)| is_used(*at));
        let space = Space::from_params(used.map(|(_, id)| id.clone()));
        Self::new(&space, self.members().iter().map(|member| member.keep_params(&space)).collect())
    }

    pub fn project_out_param(&self, id: &Id) -> Result<Self> {
        let space = Space::from_params(self.space().params.iter().filter(|param| *param != id).cloned());
        Ok(Self::new(
            &space,
            self.members().iter().map(|member| member.project_out_param(id)).collect::<Result<_>>()?,
        ))
    }

    pub fn project_out_all_params(&self) -> Result<Self> {
        Ok(Self::new(
            &Space::unit(),
            self.members().iter().map(Relation::project_out_all_params).collect::<Result<_>>()?,
        ))
    }

    pub fn is_empty(&self) -> Result<bool> {
        self.all(Relation::is_empty)
    }

    pub fn plain_is_empty(&self) -> bool {
        self.is_void()
    }

    pub fn is_subset(&self, other: &Self) -> Result<bool> {
        self.all(|member| {
            other.find(&member.space).map_or_else(|| member.is_empty(), |outer| member.is_subset(outer))
        })
    }

    pub fn is_strict_subset(&self, other: &Self) -> Result<bool> {
        Ok(self.is_subset(other)? && !other.is_subset(self)?)
    }

    pub fn is_equal(&self, other: &Self) -> Result<bool> {
        Ok(self.is_subset(other)? && other.is_subset(self)?)
    }

    pub fn plain_is_equal(&self, other: &Self) -> bool {
        let has_twin =
            |member: &Relation| other.find(&member.space).is_some_and(|twin| member.plain_is_equal(twin));
        self.members().len() == other.members().len() && self.members().iter().all(has_twin)
    }

    pub fn is_disjoint(&self, other: &Self) -> Result<bool> {
        self.all(|member| other.find(&member.space).map_or(Ok(true), |same| member.is_disjoint(same)))
    }

    pub fn is_single_valued(&self) -> Result<bool> {
        self.all(|member| {
            // Images in different spaces differ, so their domains must not meet.
            for other in self.same_domain(&member.space).take_while(|other| !std::ptr::eq(*other, member)) {
                if !member.flat_range_product(other)?.is_empty()? {
                    return Ok(false);
                }
            }
            member.is_single_valued()
        })
    }

    pub fn sample_point(&self) -> Result<Option<Located>> {
        self.members().iter().find_map(|member| member.sample_point().transpose()).transpose()
    }

    pub fn points(&self) -> Result<Vec<Located>> {
        let (mut points, mut charge) = (Vec::new(), crate::Charge::default());
        for member in self.members() {
            points.extend(member.charged_points(&mut charge)?);
        }
        Ok(points)
    }
}
