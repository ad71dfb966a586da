//! Tuples of piecewise functions, in which each output has pieces of its own.
//!
//! A tuple without outputs still has a domain. So it keeps one hidden slot, the function 0 on that
//! domain, and an operation treats all slots alike.

use super::constants::{expect_size, paired_range};
use super::{
    Aff, Map, MultiAff, MultiVal, PwAff, PwMultiAff, Set, UnionMap, UnionPwAff, UnionPwMultiAff, UnionSet,
};
use crate::conjunct::Expr;
use crate::function::{Affine, Piecewise, UnionPiecewise};
use crate::space::Tuple;
use crate::{Dim, Error, Id, Int, Optimum, Rational, Result, Space};

/// A tuple of [`PwAff`]s on one space. Unlike in a [`PwMultiAff`], their pieces do not multiply.
///
/// ```
/// # use polyloom_presburger::MultiPwAff;
/// let clamp: MultiPwAff = "{ [i, j] -> A[max(i, 0), (j : j < 8; 7 : j >= 8)] }".parse()?;
/// assert_eq!((clamp.at(1)?.n_piece(), clamp.to_pw_multi_aff()?.n_piece()), (2, 4));
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct MultiPwAff {
    pub(crate) space: Space,
    /// On the domain of `space`, with its parameters.
    pub(crate) slots: Vec<PwAff>,
}

/// A tuple of [`UnionPwAff`]s, such as the members of a band. Its space is that of its range.
///
/// An output that is a function of the parameters alone holds in every space that it meets.
///
/// ```
/// # use polyloom_presburger::MultiUnionPwAff;
/// let band: MultiUnionPwAff = "[{ S[i] -> [(i)]; T[i, j] -> [(i)] }, { S[i] -> [(0)]; T[i, j] -> [(j)] }]".parse()?;
/// let skewed = band.apply_multi_aff(&"{ [a, b] -> [a + b] }".parse()?)?;
/// assert!(skewed.to_union_map()?.is_equal(&"{ S[i] -> [i]; T[i, j] -> [i + j] }".parse()?)?);
/// # Ok::<(), polyloom_presburger::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct MultiUnionPwAff {
    pub(crate) space: Space,
    /// With the parameters of `space`.
    pub(crate) slots: Vec<UnionPwAff>,
}

/// Declares methods that call the method of the same name on each slot, with the same arguments.
macro_rules! slot_wise {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident: $type:ty),*);)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, $($arg: $type),*) -> Result<Self> {
            self.try_map(|slot| slot.$name($($arg),*))
        }
    )*};
}

macro_rules! tuple_of_functions {
    ($($type:ident, $element:ident, $set:ident, $joint:ident;)*) => {$(
        impl $type {
            /// The tuple with the range of `range` and at least its parameters.
            pub(crate) fn assemble(range: &Space, mut slots: Vec<$element>) -> Result<Self> {
                if range.dim(Dim::Out) == 0 {
                    slots = vec![slots[0].scale(0)];
                }
                let (domain, slots) = Self::on_one_domain(range.params(), slots)?;
                let space = domain.with_tuples(domain.output.clone(), range.output.clone()).checked()?;
                Ok(Self { space, slots })
            }

            pub(super) fn try_map(&self, change: impl FnMut(&$element) -> Result<$element>) -> Result<Self> {
                Self::assemble(&self.space, self.slots.iter().map(change).collect::<Result<_>>()?)
            }

            fn zip(&self, other: &Self, combine: fn(&$element, &$element) -> Result<$element>) -> Result<Self> {
                self.space.expect_tuple(Dim::Out, &other.space, Dim::Out)?;
                let mut theirs = other.slots.iter();
                self.try_map(|ours| combine(ours, theirs.next().expect("equal ranges have as many slots")))
            }

            /// Combines two slots of which one may be a function of the parameters alone.
            fn together(a: &$element, b: &$element, combine: fn(&$element, &$element) -> Result<$element>) -> Result<$element> {
                let (_, both) = Self::on_one_domain(Space::unit(), vec![a.clone(), b.clone()])?;
                combine(&both[0], &both[1])
            }

            pub(super) fn map_outputs(&self, transform: impl Fn(usize, &Expr) -> Expr) -> Self {
                let mut changed = self.clone();
                for (at, element) in self.elements().iter().enumerate() {
                    changed.slots[at] = $element(element.0.map_exprs(|_, expr| transform(at, expr)));
                }
                changed
            }

            /// The outputs `elements` of `range`, or this domain if there are none.
            fn with_elements(&self, range: &Space, elements: Vec<$element>) -> Result<Self> {
                if !elements.is_empty() {
                    return Self::assemble(range, elements);
                }
                Self::assemble(range, vec![self.zero_on_domain()?])
            }

            /// 0 where all outputs are defined.
            fn zero_on_domain(&self) -> Result<$element> {
                let sum = |all: $element, slot: &$element| all.add(&slot.scale(0))?.coalesce();
                self.slots[1..].iter().try_fold(self.slots[0].scale(0), sum)
            }

            /// The parameters and tuples.
            pub fn space(&self) -> &Space {
                &self.space
            }

            /// The number of dimensions of a kind.
            pub fn dim(&self, kind: Dim) -> usize {
                self.space.dim(kind)
            }

            /// The outputs.
            pub fn elements(&self) -> &[$element] {
                &self.slots[..self.dim(Dim::Out)]
            }

            /// One output.
            pub fn at(&self, position: usize) -> Result<$element> {
                self.space.vars(Dim::Out, position, 1)?;
                Ok(self.slots[position].clone())
            }

            /// Replaces one output.
            pub fn set_at(&self, position: usize, element: &$element) -> Result<Self> {
                self.space.vars(Dim::Out, position, 1)?;
                let mut slots = self.slots.clone();
                slots[position] = element.clone();
                Self::assemble(&self.space, slots)
            }

            /// The same outputs in the range of `space`, which must have as many.
            pub fn reset_range(&self, space: &Space) -> Result<Self> {
                expect_size(space, self.dim(Dim::Out))?;
                Self::assemble(space, self.slots.clone())
            }

            /// Names the output tuple.
            pub fn set_range_tuple_id(&self, id: &Id) -> Self {
                Self { space: self.space.set_tuple_id(Dim::Out, id), slots: self.slots.clone() }
            }

            /// Puts the parameters of `model` first, adding those that are missing.
            pub fn align_params(&self, model: &Space) -> Self {
                let slots = self.slots.iter().map(|slot| slot.align_params(model)).collect();
                Self { space: self.space.align_params(model), slots }
            }

            /// The points where all outputs are defined.
            pub fn domain(&self) -> Result<$set> {
                self.slots[1..].iter().try_fold(self.slots[0].domain(), |all, slot| all.intersect(&slot.domain()))
            }

            /// Restricts the function to `set`.
            pub fn intersect_domain(&self, set: &$set) -> Result<Self> {
                self.try_map(|slot| Self::restricted(slot, set))
            }

            /// A function that agrees with `self` on `context`, and may be simpler.
            pub fn gist(&self, context: &$set) -> Result<Self> {
                let spaces = Self::spaces_of(context);
                self.try_map(|slot| Self::restricted(slot, &spaces)?.gist(context))
            }

            /// The sum, output by output, where both are defined.
            pub fn add(&self, other: &Self) -> Result<Self> {
                self.zip(other, |a, b| Self::together(a, b, $element::add))
            }

            /// The difference, output by output, where both are defined.
            pub fn sub(&self, other: &Self) -> Result<Self> {
                self.zip(other, |a, b| Self::together(a, b, $element::sub))
            }

            /// For each output, the sum where both are defined, and elsewhere the one that is.
            pub fn union_add(&self, other: &Self) -> Result<Self> {
                self.zip(other, $element::union_add)
            }

            /// Whether each output has the same domain and the same values in both.
            pub fn is_equal(&self, other: &Self) -> Result<bool> {
                self.space.expect_tuple(Dim::Out, &other.space, Dim::Out)?;
                let mut answers = self.slots.iter().zip(&other.slots).map(|(a, b)| a.is_equal(b));
                answers.find(|answer| !matches!(answer, Ok(true))).unwrap_or(Ok(true))
            }

            /// Whether both are written alike. `false` proves nothing.
            pub fn plain_is_equal(&self, other: &Self) -> bool {
                self.space.has_equal_tuples(&other.space)
                    && self.slots.iter().zip(&other.slots).all(|(a, b)| a.plain_is_equal(b))
            }

            fn concatenate(&self, other: &Self, pair: fn(&Tuple, &Tuple) -> Tuple) -> Result<Self> {
                let range = paired_range(&self.space, &other.space, pair)?;
                match (self.elements(), other.elements()) {
                    (_, []) => Self::assemble(&range, self.intersect_domain(&other.domain()?)?.slots),
                    ([], _) => Self::assemble(&range, other.intersect_domain(&self.domain()?)?.slots),
                    (ours, theirs) => Self::assemble(&range, [ours, theirs].concat()),
                }
            }

            /// `x -> [self(x) -> other(x)]`.
            pub fn range_product(&self, other: &Self) -> Result<Self> {
                self.concatenate(other, Tuple::pair)
            }

            /// `x -> [self(x), other(x)]`.
            pub fn flat_range_product(&self, other: &Self) -> Result<Self> {
                self.concatenate(other, Tuple::concatenation)
            }

            /// `x -> a` from `x -> [a -> b]`.
            pub fn range_factor_domain(&self) -> Result<Self> {
                let pair = self.space.range().unwrap()?;
                self.with_elements(&pair.domain(), self.elements()[..pair.dim(Dim::In)].to_vec())
            }

            /// `x -> b` from `x -> [a -> b]`.
            pub fn range_factor_range(&self) -> Result<Self> {
                let pair = self.space.range().unwrap()?;
                self.with_elements(&pair.range(), self.elements()[pair.dim(Dim::In)..].to_vec())
            }

            /// Removes `n` outputs. The range loses its name and nesting.
            pub fn drop_outputs(&self, first: usize, n: usize) -> Result<Self> {
                let (range, all) = (self.space.drop_dims(Dim::Out, first, n)?, self.elements());
                self.with_elements(&range, [&all[..first], &all[first + n..]].concat())
            }

            /// The least value of each output where it is defined, for any parameters.
            pub fn min_multi_val(&self) -> Result<Vec<Optimum<Rational>>> {
                self.elements().iter().map($element::min_val).collect()
            }

            /// The greatest value of each output where it is defined, for any parameters.
            pub fn max_multi_val(&self) -> Result<Vec<Optimum<Rational>>> {
                self.elements().iter().map($element::max_val).collect()
            }

            /// The points where all outputs are zero.
            pub fn zero_set(&self) -> Result<$set> {
                self.slots[1..].iter().try_fold(self.slots[0].zero_set()?, |all, slot| all.intersect(&slot.zero_set()?))
            }

            /// All outputs as one function, in an unnamed flat range.
            fn joint(&self) -> Result<$joint> {
                let first = $joint(self.slots[0].0.clone());
                self.slots[1..].iter().try_fold(first, |all, slot| all.flat_range_product(&$joint(slot.0.clone())))
            }

            slot_wise! {
                /// Restricts the function to a parameter set.
                fn intersect_params(params: &Set);
                /// [`gist`](Self::gist) within a parameter set.
                fn gist_params(context: &Set);
                /// The same function, with pieces merged where possible.
                fn coalesce();
            }
        }

        impl From<$element> for $type {
            fn from(element: $element) -> Self {
                let domain = element.space();
                Self { space: domain.with_tuples(domain.input.clone(), Some(Tuple::anonymous(1))), slots: vec![element] }
            }
        }
    )*};
}

tuple_of_functions! {
    MultiPwAff, PwAff, Set, PwMultiAff;
    MultiUnionPwAff, UnionPwAff, UnionSet, UnionPwMultiAff;
}

/// The slots of a function with any number of outputs.
fn slots_of(function: &Piecewise) -> Vec<Piecewise> {
    let zero = Expr::constant(function.space.offset(Dim::Out), Int::ZERO);
    let space = function.space.domain().with_scalar_range();
    let slot = |at: usize| {
        function.map_values(space.clone(), |values| vec![values.get(at).unwrap_or(&zero).clone()])
    };
    (0..function.space.dim(Dim::Out).max(1)).map(slot).collect()
}

/// The first outputs of `function`, as the range of `range`.
fn in_range(function: &Piecewise, range: &Space) -> Piecewise {
    let space = function.space.with_tuples(function.space.input.clone(), range.output.clone());
    function.map_values(space, |values| values[..range.dim(Dim::Out)].to_vec())
}

impl MultiPwAff {
    /// The function with one [`PwAff`] for each output of `space`.
    ///
    /// `space` is a map space, or a set space for a function of the parameters alone.
    pub fn new(space: &Space, elements: &[PwAff]) -> Result<Self> {
        expect_size(space, elements.len())?;
        let function = Self::from(MultiAff::zero(space)).with_elements(space, elements.to_vec())?;
        let function = function.intersect_domain(&Set::universe(&space.domain()))?;
        function.space.expect_equal_tuples(space).map(|()| function)
    }

    fn on_one_domain(params: Space, slots: Vec<PwAff>) -> Result<(Space, Vec<PwAff>)> {
        let widen = |domain, slot: &PwAff| Affine::common_domain(&domain, &slot.domain_space());
        let domain = slots.iter().try_fold(params, widen)?;
        let slots = slots.iter().map(|slot| PwAff(slot.0.embedded(domain.with_scalar_range()))).collect();
        Ok((domain, slots))
    }

    fn spaces_of(set: &Set) -> Set {
        Set::universe(set.space())
    }

    fn restricted(slot: &PwAff, set: &Set) -> Result<PwAff> {
        slot.intersect_domain(set)
    }

    /// The space on which the function is defined.
    pub fn domain_space(&self) -> Space {
        self.space.domain()
    }

    /// `self(inner(x))`.
    pub fn pullback(&self, inner: &PwMultiAff) -> Result<Self> {
        self.try_map(|slot| slot.pullback(inner))
    }

    /// `[x -> y] -> [self(x) -> other(y)]`.
    pub fn product(&self, other: &Self) -> Result<Self> {
        let (left, right) = self.on_pairs(other)?;
        left.range_product(&right)
    }

    /// `[x -> y] -> self(x)` and `[x -> y] -> other(y)`.
    pub(super) fn on_pairs(&self, other: &Self) -> Result<(Self, Self)> {
        let pairs = Space::map_from_domain_and_range(&self.domain_space(), &other.domain_space())?;
        Ok((
            self.pullback(&MultiAff::domain_map(&pairs)?.into())?,
            other.pullback(&MultiAff::range_map(&pairs)?.into())?,
        ))
    }

    /// The smaller of both for each output, where both are defined.
    pub fn min(&self, other: &Self) -> Result<Self> {
        self.zip(other, PwAff::min)
    }

    /// The greater of both for each output, where both are defined.
    pub fn max(&self, other: &Self) -> Result<Self> {
        self.zip(other, PwAff::max)
    }

    /// The function where all outputs are defined.
    pub fn to_pw_multi_aff(&self) -> Result<PwMultiAff> {
        Ok(PwMultiAff(in_range(&self.joint()?.0, &self.space)))
    }

    /// The graph. A value that is not an integer gives no image.
    pub fn to_map(&self) -> Result<Map> {
        self.to_pw_multi_aff()?.to_map()
    }

    /// The graph of a function of the parameters alone, or else the wrapped graph.
    pub fn to_set(&self) -> Result<Set> {
        self.to_pw_multi_aff()?.to_set()
    }

    /// The function, if each output has one piece that is plainly the whole space.
    pub fn as_multi_aff(&self) -> Option<MultiAff> {
        let affs: Vec<Aff> = self.slots.iter().map(PwAff::as_aff).collect::<Option<_>>()?;
        MultiAff::new(&self.space, &affs[..self.dim(Dim::Out)]).ok()
    }
}

impl MultiUnionPwAff {
    /// The function with one [`UnionPwAff`] for each dimension of the set space `range`.
    ///
    /// Without any, it is defined for all parameters, until `intersect_domain` gives it instances.
    pub fn new(range: &Space, elements: &[UnionPwAff]) -> Result<Self> {
        expect_size(range, elements.len())?;
        let everywhere = || vec![Aff::zero(&range.params()).into()];
        Self::assemble(range, if elements.is_empty() { everywhere() } else { elements.to_vec() })
    }

    /// The constant function `values` on `domain`.
    pub fn from_constant(domain: &UnionSet, values: &MultiVal) -> Result<Self> {
        Self::from(values.to_multi_aff()?).intersect_domain(domain)
    }

    fn on_one_domain(params: Space, slots: Vec<UnionPwAff>) -> Result<(Space, Vec<UnionPwAff>)> {
        let params = slots.iter().fold(params, |all, slot| all.with_params(all.merged_params(slot.space())));
        let members = || slots.iter().flat_map(|slot| slot.0.members()).map(|member| &member.space);
        let is_mixed = members().any(Space::is_set) && members().any(Space::is_map);
        let spaces = members().filter(|space| space.is_map()).map(|space| Set::universe(&space.domain()));
        let spaces: Option<UnionSet> = is_mixed.then(|| spaces.collect());
        let place = |slot: &UnionPwAff| match &spaces {
            Some(spaces) if slot.0.members().iter().all(|member| member.space.is_set()) => {
                Ok(Self::restricted(slot, spaces)?.align_params(&params))
            }
            _ => Ok(slot.align_params(&params)),
        };
        let slots = slots.iter().map(place).collect::<Result<_>>()?;
        Ok((params, slots))
    }

    fn spaces_of(set: &UnionSet) -> UnionSet {
        set.universe()
    }

    /// A function of the parameters alone holds in every space of `set`.
    fn restricted(slot: &UnionPwAff, set: &UnionSet) -> Result<UnionPwAff> {
        match slot.0.only() {
            Ok(only) if only.space.is_set() => {
                let members = set.0.members().iter().map(|member| only.intersect_domain(member));
                UnionPiecewise::new(slot.space(), members.collect::<Result<_>>()?).map(UnionPwAff)
            }
            _ => slot.intersect_domain(set),
        }
    }

    /// `self(inner(x))`.
    pub fn pullback(&self, inner: &UnionPwMultiAff) -> Result<Self> {
        let reached = inner.0.members().iter().map(|member| Set::universe(&member.space.range())).collect();
        self.intersect_domain(&reached)?.try_map(|slot| slot.pullback(inner))
    }

    /// `outer(self(x))`.
    pub fn apply_multi_aff(&self, outer: &MultiAff) -> Result<Self> {
        self.apply_pw_multi_aff(&outer.clone().into())
    }

    /// `outer(self(x))`.
    pub fn apply_pw_multi_aff(&self, outer: &PwMultiAff) -> Result<Self> {
        self.space.expect_tuple(Dim::Set, outer.space(), Dim::In)?;
        let composed = UnionPwMultiAff::from(outer.clone()).pullback(&self.to_union_pw_multi_aff()?)?;
        Self::from_members(outer.space(), &composed)
    }

    /// Restricts the function to the points whose value is in `set`.
    pub fn intersect_range(&self, set: &Set) -> Result<Self> {
        self.space.expect_equal_tuples(set.space())?;
        self.intersect_domain(&UnionSet::from(set.clone()).preimage(&self.to_union_pw_multi_aff()?)?)
    }

    /// The function on the set space `domain`, which may be defined nowhere.
    pub fn extract_multi_pw_aff(&self, domain: &Space) -> Result<MultiPwAff> {
        let here = self.intersect_domain(&Set::universe(domain).into())?;
        MultiPwAff::assemble(&self.space, here.slots.iter().map(|slot| slot.extract_pw_aff(domain)).collect())
    }

    /// The function where all outputs are defined.
    pub fn to_union_pw_multi_aff(&self) -> Result<UnionPwMultiAff> {
        let members = self.joint()?.0.members().iter().map(|member| in_range(member, &self.space)).collect();
        UnionPiecewise::new(&self.space, members).map(UnionPwMultiAff)
    }

    /// The graph. A value that is not an integer gives no image.
    pub fn to_union_map(&self) -> Result<UnionMap> {
        self.to_union_pw_multi_aff()?.to_union_map()
    }

    /// The outputs of `function`, all of whose members must have the range of `range`.
    fn from_members(range: &Space, function: &UnionPwMultiAff) -> Result<Self> {
        let mut slots = vec![Vec::new(); range.dim(Dim::Out).max(1)];
        for member in function.0.members() {
            member.space.expect_tuple(Dim::Out, range, Dim::Out)?;
            slots.iter_mut().zip(slots_of(member)).for_each(|(all, own)| all.push(own));
        }
        let gather = |members| UnionPiecewise::new(function.space(), members).map(UnionPwAff);
        Self::assemble(range, slots.into_iter().map(gather).collect::<Result<_>>()?)
    }
}

impl UnionPwMultiAff {
    /// The outputs one by one. It is an error unless there is exactly one range space.
    pub fn as_multi_union_pw_aff(&self) -> Result<MultiUnionPwAff> {
        let first =
            self.0.members().first().ok_or_else(|| Error::invalid("an empty function has no range space"))?;
        MultiUnionPwAff::from_members(&first.space, self)
    }
}

impl UnionMap {
    /// The function with this graph. It is an error unless the map is single-valued, with one range space.
    pub fn as_multi_union_pw_aff(&self) -> Result<MultiUnionPwAff> {
        self.as_union_pw_multi_aff()?.as_multi_union_pw_aff()
    }
}

impl From<PwMultiAff> for MultiPwAff {
    fn from(PwMultiAff(function): PwMultiAff) -> Self {
        Self { slots: slots_of(&function).into_iter().map(PwAff).collect(), space: function.space }
    }
}

impl From<MultiAff> for MultiPwAff {
    fn from(function: MultiAff) -> Self {
        PwMultiAff::from(function).into()
    }
}

impl From<MultiPwAff> for MultiUnionPwAff {
    fn from(function: MultiPwAff) -> Self {
        Self { space: function.space.range(), slots: function.slots.into_iter().map(Into::into).collect() }
    }
}

impl From<MultiAff> for MultiUnionPwAff {
    fn from(function: MultiAff) -> Self {
        MultiPwAff::from(function).into()
    }
}
