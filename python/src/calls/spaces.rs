//! Text, identifiers, spaces and points, and the dimensions of any value.

use std::borrow::Cow;

use polyloom::presburger::*;

use crate::failure::{Result, refuse};
use crate::ids::{Renumber, given_id, with_unnamed_params};
use crate::table::{Table, calls};
use crate::value::{KINDS, Operand, Type, Value};

/// The space of any value, as isl has it: that of a function includes its one output.
struct SpaceOf<'a>(Cow<'a, Space>);

impl<'a> Operand<'a> for SpaceOf<'a> {
    const TYPE: Type = Type::Any;

    fn of(value: &'a Value) -> Result<Self> {
        let scalar_on = |domain: &Space| -> Result<Self> {
            let range = domain.set_from_params(1);
            let space =
                if domain.is_params() { range } else { Space::map_from_domain_and_range(domain, &range)? };
            Ok(Self(Cow::Owned(space)))
        };
        macro_rules! with_own_space {
            ($($class:ident)*) => {
                match value {
                    $(Value::$class(inner) => Ok(Self(Cow::Borrowed(inner.space()))),)*
                    Value::Space(space) => Ok(Self(Cow::Borrowed(space))),
                    Value::Aff(aff) => scalar_on(aff.domain_space()),
                    Value::PwAff(function) => scalar_on(&function.domain_space()),
                    Value::PwQPolynomial(count) => scalar_on(count.domain_space()),
                    Value::PwQPolynomialFold(bound) => scalar_on(bound.domain_space()),
                    _ => Err(value.is_no(Type::Space)),
                }
            };
        }
        with_own_space! {
            Point BasicSet Set UnionSet BasicMap Map UnionMap UnionPwAff MultiAff PwMultiAff UnionPwMultiAff
            MultiPwAff MultiUnionPwAff MultiVal MultiId UnionPwQPolynomial UnionPwQPolynomialFold
        }
    }
}

impl SpaceOf<'_> {
    fn id(&self, kind: Dim, position: usize) -> Result<Option<&Id>> {
        if position >= self.0.dim(kind) {
            return refuse(format!("{} has no dimension of that kind at position {position}", self.0));
        }
        Ok(given_id(&self.0, kind, position))
    }

    fn ids(&self, kind: Dim) -> impl Iterator<Item = Option<&Id>> {
        (0..self.0.dim(kind)).map(move |position| given_id(&self.0, kind, position))
    }

    fn names(&self, kind: Dim) -> Vec<Option<&str>> {
        self.ids(kind).map(|id| id.map(Id::name)).collect()
    }
}

/// `convert(value, "Set")` reads or widens a value.
macro_rules! conversions {
    ($value:ident, $name:ident: $($class:ident)*) => {
        match $name {
            $(stringify!($class) => $value.widened(Type::$class).map(Cow::into_owned),)*
            _ => refuse(format!("nothing converts to {}", $name)),
        }
    };
}

pub fn add(table: &mut Table) {
    calls!(table, Released, {
        to_text(value: &Value);
        convert(value: &Value, class: &str) => conversions! {
            value, class:
            Number Id Space Point BasicSet Set UnionSet BasicMap Map UnionMap Aff PwAff UnionPwAff MultiAff PwMultiAff
            UnionPwMultiAff MultiPwAff MultiUnionPwAff MultiVal MultiId PwQPolynomial UnionPwQPolynomial
            PwQPolynomialFold UnionPwQPolynomialFold Schedule
        };
    });
    calls!(table, Held, {
        name(id: &Id);
        is_same_id(id: &Id, other: &Id) => id == other;

        space(of: SpaceOf) => of.0.into_owned();
        dim(of: SpaceOf, kind: Dim) => of.0.dim(kind);
        dim_id(of: SpaceOf, kind: Dim, position: usize) => of.id(kind, position)?.cloned();
        dim_name(of: SpaceOf, kind: Dim, position: usize) => of.id(kind, position)?.map(Id::name);
        dim_ids(of: SpaceOf, kind: Dim) => of.ids(kind).map(|id| id.cloned()).collect::<Vec<_>>();
        dim_names(of: SpaceOf, kind: Dim) => of.names(kind);
        all_dim_names(of: SpaceOf) => KINDS.map(|kind| of.names(kind)).to_vec();
        find_dim_by_id(of: SpaceOf, kind: Dim, id: &Id) => of.0.find_dim_by_id(kind, id);
        find_dim_by_name(of: SpaceOf, kind: Dim, name: &str) =>
            of.ids(kind).position(|id| id.is_some_and(|id| id.name() == name));
        tuple_id(of: SpaceOf, kind: Dim) => of.0.tuple_id(kind).cloned();
        tuple_is_wrapping(of: SpaceOf, kind: Dim) => of.0.tuple_is_wrapping(kind);
        is_params(of: SpaceOf) => of.0.is_params();
        is_map(of: SpaceOf) => of.0.is_map();
        has_equal_tuples(of: SpaceOf, other: SpaceOf) => of.0.has_equal_tuples(&other.0);
        has_equal_params(of: SpaceOf, other: SpaceOf) => of.0.param_ids() == other.0.param_ids();
        has_equal_space(of: SpaceOf, other: SpaceOf) => of.0 == other.0;
        tuple_is_equal(a: &Space, kind: Dim, b: &Space, other_kind: Dim);

        parameter_space(ids: Vec<Id>) => Space::from_params(ids);
        map_from_domain_and_range(domain: &Space, range: &Space) =>
            Space::map_from_domain_and_range(domain, range);
        map_from_set(a: &Space);
        add_param(a: &Space, id: &Id);
        space_params(a: &Space) => a.params();
        space_domain(a: &Space) => a.domain();
        space_range(a: &Space) => a.range();
        space_reverse(a: &Space) => a.reverse();
        space_wrap(a: &Space) => a.wrap();
        space_unwrap(a: &Space) => a.unwrap();
        space_flatten(a: &Space) => a.flatten();
        space_product(a: &Space, b: &Space) => a.product(b);
        space_align_params(a: &Space, model: &Space) => a.align_params(model);
        space_set_dim_id(a: &Space, kind: Dim, position: usize, id: &Id) => a.set_dim_id(kind, position, id);
        space_set_tuple_id(a: &Space, kind: Dim, id: &Id) => a.set_tuple_id(kind, id);
        space_reset_tuple_id(a: &Space, kind: Dim) => a.reset_tuple_id(kind);
        space_drop_dims(a: &Space, kind: Dim, first: usize, n: usize) =>
            a.drop_dims(kind, first, n)?.renumbered();
        space_insert_dims(a: &Space, kind: Dim, position: usize, n: usize) => match kind {
            Dim::Param => a.align_params(&with_unnamed_params(a, position, n)?).renumbered()?,
            _ => a.insert_dims(kind, position, n)?,
        };

        point(space: &Space, values: Vec<Int>) => Point::new(space, values);
        coordinates(point: &Point, kind: Dim) => point.coordinates(kind).to_vec();
    });
}
