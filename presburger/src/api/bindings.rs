//! Dimensions and values that become parameters, and parameters that become dimensions.

use super::{
    Aff, BasicSet, Map, MultiAff, MultiId, MultiPwAff, MultiUnionPwAff, PwAff, Set, UnionMap, UnionPwAff,
    UnionSet,
};
use crate::{Dim, Id, Result};

impl MultiId {
    /// The point whose coordinates are these parameters.
    fn point(&self) -> Result<Set> {
        Ok(Set(self.to_multi_aff()?.0.graph()?))
    }
}

impl Set {
    /// The parameter values for which the parameters of `tuple` make a point of the set.
    pub fn bind(&self, tuple: &MultiId) -> Result<Self> {
        self.space().expect_equal_tuples(tuple.space())?;
        self.intersect(&tuple.point()?)?.params()
    }

    /// The converse of [`bind`](Self::bind): the parameters of `tuple` become the dimensions.
    pub fn unbind_params(&self, tuple: &MultiId) -> Result<Self> {
        self.space().expect_equal_tuples(&self.space().params())?;
        self.unbind_params_insert_domain(tuple)?.domain()
    }

    /// The map to this set from the values of the parameters of `tuple`, which are removed.
    pub fn unbind_params_insert_domain(&self, tuple: &MultiId) -> Result<Map> {
        let point = tuple.point()?;
        let point = point.reset_space(&tuple.labelled_space().with_params(point.space().params.clone()))?;
        let map = Map::from_domain_and_range(&point, self)?;
        tuple.elements().iter().try_fold(map, |map, id| map.project_out_param(id))
    }
}

macro_rules! map_bindings {
    ($($map:ident, $set:ident;)*) => {$(
        impl $map {
            /// The images of the point that the parameters of `tuple` make.
            pub fn bind_domain(&self, tuple: &MultiId) -> Result<$set> {
                $set::from(tuple.point()?).apply(self)
            }

            /// The points that have as an image the point that the parameters of `tuple` make.
            pub fn bind_range(&self, tuple: &MultiId) -> Result<$set> {
                self.reverse().bind_domain(tuple)
            }
        }
    )*};
}

map_bindings! {
    Map, Set;
    UnionMap, UnionSet;
}

impl Aff {
    /// The points where the function equals the parameter `id`.
    pub fn bind(&self, id: &Id) -> Result<BasicSet> {
        self.eq_basic_set(&Self::param(self.domain_space(), id))
    }
}

impl PwAff {
    /// The points where the function equals the parameter `id`.
    pub fn bind(&self, id: &Id) -> Result<Set> {
        self.eq_set(&Aff::param(&self.domain_space(), id).into())
    }
}

impl UnionPwAff {
    /// The points where the function equals the parameter `id`.
    pub fn bind(&self, id: &Id) -> Result<UnionSet> {
        self.pw_affs().iter().map(|member| member.bind(id)).collect()
    }
}

impl MultiAff {
    /// The points where each output equals its parameter in `tuple`.
    pub fn bind(&self, tuple: &MultiId) -> Result<BasicSet> {
        self.space().expect_tuple(Dim::Out, tuple.space(), Dim::Set)?;
        let everywhere = BasicSet::universe(&self.space().domain());
        self.affs()
            .iter()
            .zip(tuple.elements())
            .try_fold(everywhere, |all, (aff, id)| all.intersect(&aff.bind(id)?))
    }
}

macro_rules! tuple_bindings {
    ($($function:ident, $set:ident;)*) => {$(
        impl $function {
            /// The points where each output equals its parameter in `tuple`.
            pub fn bind(&self, tuple: &MultiId) -> Result<$set> {
                self.space().expect_tuple(Dim::Out, tuple.space(), Dim::Set)?;
                let bound = self.elements().iter().zip(tuple.elements()).map(|(output, id)| output.bind(id));
                bound.reduce(|all, own| all?.intersect(&own?)).unwrap_or_else(|| self.domain())
            }
        }
    )*};
}

tuple_bindings! {
    MultiPwAff, Set;
    MultiUnionPwAff, UnionSet;
}
