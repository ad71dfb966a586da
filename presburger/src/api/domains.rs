//! Changes to the space on which a function is defined.

use super::{Aff, MultiAff, MultiId, MultiPwAff, PwAff, PwMultiAff, Set};
use crate::function::{Multi, Reshaping};
use crate::{Dim, Id, Result, Space};

/// For the five types of function in one space. `$domain` gives the space of the domain.
macro_rules! function_domains {
    ($($type:ident: $domain:expr, $reshape:expr, $pull_back:expr;)*) => {$(
        impl $type {
            fn reshape(&self, plan: impl Fn(&Space) -> Result<Reshaping>) -> Result<Self> {
                let reshape: fn(&Self, &Reshaping) -> Result<Self> = $reshape;
                reshape(self, &plan(&$domain(self))?)
            }

            fn after(&self, inner: MultiAff) -> Result<Self> {
                let pull_back: fn(&Self, MultiAff) -> Result<Self> = $pull_back;
                pull_back(self, inner)
            }

            /// Inserts dimensions in the domain, which loses its name and nesting.
            pub fn insert_inputs(&self, position: usize, n: usize) -> Result<Self> {
                self.reshape(|old| Reshaping::insert(old, Dim::Set, position, n))
            }

            /// Removes parameters, or dimensions of the domain. It is an error if one of them occurs.
            pub fn drop_domain_dims(&self, kind: Dim, first: usize, n: usize) -> Result<Self> {
                let kind = kind.in_set();
                self.reshape(|old| Ok(Reshaping::remove(old, old.vars(kind, first, n)?, old.drop_dims(kind, first, n)?)))
            }

            /// Moves variables between the parameters and the domain. New parameters need distinct names.
            pub fn move_domain_dims(&self, to: Dim, position: usize, from: Dim, first: usize, n: usize) -> Result<Self> {
                self.reshape(|old| Reshaping::moved(old, to.in_set(), position, from.in_set(), first, n))
            }

            /// Names a dimension of the domain, or renames a parameter.
            pub fn set_domain_dim_id(&self, kind: Dim, position: usize, id: &Id) -> Result<Self> {
                self.reshape(|old| Ok(Reshaping::extend(old, old.set_dim_id(kind.in_set(), position, id)?)))
            }

            /// Names the tuple of the domain.
            pub fn set_domain_tuple_id(&self, id: &Id) -> Result<Self> {
                self.reshape(|old| Ok(Reshaping::extend(old, old.set_tuple_id(Dim::Set, id))))
            }

            /// A function of the parameters alone, as one on the set space `domain`.
            pub fn insert_domain(&self, domain: &Space) -> Result<Self> {
                let old = $domain(self);
                old.expect_equal_tuples(&old.params())?;
                self.after(MultiAff::zero(&Space::map_from_domain_and_range(&domain.wrap(), &Space::set(0))?))
            }

            /// The function of the parameters alone. It is an error if a dimension of the domain occurs.
            pub fn project_domain_on_params(&self) -> Result<Self> {
                self.reshape(|old| Ok(Reshaping::remove(old, old.params.len()..old.n_var(), old.params())))
            }

            /// The function on `[b -> a]`, from one on `[a -> b]`.
            pub fn domain_reverse(&self) -> Result<Self> {
                self.reshape(Reshaping::reverse)
            }

            /// The function of the parameters in which those of `tuple` stand for the domain.
            pub fn bind_domain(&self, tuple: &MultiId) -> Result<Self> {
                $domain(self).expect_equal_tuples(tuple.space())?;
                self.after(tuple.to_multi_aff()?)
            }

            /// The function on `b`, from one on `[a -> b]`, in which the parameters of `tuple` stand for `a`.
            pub fn bind_domain_wrapped_domain(&self, tuple: &MultiId) -> Result<Self> {
                let domain = $domain(self);
                let pair = domain.unwrap()?;
                pair.expect_tuple(Dim::In, tuple.space(), Dim::Set)?;
                let fixed = tuple.to_multi_aff()?.insert_domain(&pair.range())?;
                let both = fixed.range_product(&MultiAff::identity(&pair.range())?)?;
                self.after(MultiAff::new(&Space::map_from_domain_and_range(&pair.range(), &domain)?, &both.affs())?)
            }

            /// The converse of [`bind_domain`](Self::bind_domain), for distinct identifiers.
            pub fn unbind_params_insert_domain(&self, tuple: &MultiId) -> Result<Self> {
                self.reshape(|old| Reshaping::unbind(old, tuple.elements(), &tuple.labelled_space()))
            }
        }
    )*};
}

function_domains! {
    Aff: |f: &Aff| f.domain_space().clone(),
        |f, plan| Ok(Aff(Multi::from(f.0.clone()).reshaped(plan)?.into_scalar())),
        |f, inner| f.pullback(&inner);
    MultiAff: |f: &MultiAff| f.space().domain(), |f, plan| f.0.reshaped(plan).map(MultiAff), |f, inner| f.pullback(&inner);
    PwAff: PwAff::domain_space, |f, plan| f.0.reshaped(plan).map(PwAff), |f, inner| f.pullback(&inner.into());
    PwMultiAff: PwMultiAff::domain_space, |f, plan| f.0.reshaped(plan).map(PwMultiAff), |f, inner| f.pullback(&inner.into());
    MultiPwAff: MultiPwAff::domain_space, reshape_slots, |f, inner| f.pullback(&inner.into());
}

fn reshape_slots(function: &MultiPwAff, plan: &Reshaping) -> Result<MultiPwAff> {
    let slots: Vec<PwAff> =
        function.slots.iter().map(|slot| slot.0.reshaped(plan).map(PwAff)).collect::<Result<_>>()?;
    let range = function.space.with_params(slots[0].space().params.clone());
    MultiPwAff::assemble(&range, slots)
}

macro_rules! wrapped_domains {
    ($($type:ident),*) => {$(
        impl $type {
            /// Restricts a function on `[a -> b]` to the `a` in `set`.
            pub fn intersect_domain_wrapped_domain(&self, set: &Set) -> Result<Self> {
                self.intersect_domain(&Set::universe(&self.domain_space()).intersect_factor_domain(set)?)
            }

            /// Restricts a function on `[a -> b]` to the `b` in `set`.
            pub fn intersect_domain_wrapped_range(&self, set: &Set) -> Result<Self> {
                self.intersect_domain(&Set::universe(&self.domain_space()).intersect_factor_range(set)?)
            }
        }
    )*};
}

wrapped_domains!(PwAff, PwMultiAff, MultiPwAff);
