//! The duality between a set and the affine constraints that hold on it (Farkas' lemma).

use super::{BasicSet, Set, UnionSet};
use crate::arith::{Matrix, Row, Vector};
use crate::conjunct::Conjunct;
use crate::relation::Relation;
use crate::solve::generators;
use crate::space::Tuple;
use crate::{Dim, Error, Id, Result, Space};

/// What the name of a coefficient starts with.
const PREFIX: &str = "c_";

impl Set {
    /// The coefficients `[[constant, parameters] -> [dimensions]]` of the affine functions that are not negative
    /// on the rational polyhedra of the constraints. An error if there is a floor or an existential.
    ///
    /// ```
    /// # use polyloom_presburger::Set;
    /// let range: Set = "[n] -> { [i] : 0 <= i <= n }".parse()?;
    /// let valid = Set::from(range.coefficients()?);
    /// assert!(valid.is_equal(&"{ coefficients[[c, n] -> [i]] : c >= 0 and n >= 0 and n + i >= 0 }".parse()?)?);
    /// assert!(range.is_equal(&valid.solutions()?.into())?);
    /// # Ok::<(), polyloom_presburger::Error>(())
    /// ```
    pub fn coefficients(&self) -> Result<BasicSet> {
        let space = self.space();
        let prefixed = |id: &Id| Id::new(format!("{PREFIX}{id}"));
        let first = [Id::new("cst")].iter().chain(space.param_ids()).map(|id| Some(prefixed(id))).collect();
        let second = renamed(&space.tuple_or_empty(Dim::Set), prefixed);
        let pair = Tuple::pair(&Tuple::flat(None, first), &second).named(Some(Id::new("coefficients")));
        // A generator's denominator multiplies the constant of the function, which is the first dimension.
        self.dual(Space::unit().with_tuples(None, Some(pair)).checked()?, |generator| {
            let mut row = Vector::zero(1);
            row.extend(generator);
            row
        })
    }

    /// The integer points at which no affine function is negative whose coefficients, as
    /// [`coefficients`](Self::coefficients) lists them, are in the rational polyhedra of this set.
    pub fn solutions(&self) -> Result<BasicSet> {
        let space = self.space();
        let Some((first, second)) =
            space.factors(Dim::Set).filter(|(first, _)| first.len() > 0 && space.params.is_empty())
        else {
            return Err(Error::invalid(format!("{space} is not `[[constant, parameters] -> [dimensions]]`")));
        };
        let bare = |id: &Id| Id::new(id.name().strip_prefix(PREFIX).unwrap_or(id.name()));
        let params = (1..first.len()).map(|at| first.dim_id(at).map(bare)).collect();
        let space =
            Space::unit().with_tuples(None, Some(renamed(second, bare))).splice(Dim::Param, 0..0, params)?;
        self.dual(space, |generator| generator.tail(1).to_vector())
    }

    /// The conjunction in `space` of one constraint for each vertex, ray and line.
    fn dual(&self, space: Space, constraint: impl Fn(Row) -> Vector) -> Result<BasicSet> {
        if self.0.involves_locals() {
            return Err(Error::invalid("only a set without floors and existentials has a dual"));
        }
        let mut dual = Conjunct::universe(space.n_var());
        let add = |rows: &mut Matrix, from: &Matrix| {
            from.rows().for_each(|row| _ = rows.push(constraint(row).row()))
        };
        for part in &self.0.parts {
            let cone = generators(part.system())?;
            // Without a vertex there is no point, whatever the rays are.
            if cone.inequalities.uses_column(0) {
                add(&mut dual.equalities, &cone.equalities);
                add(&mut dual.inequalities, &cone.inequalities);
            }
        }
        Ok(BasicSet(Relation::of(dual.irredundant()?, space)))
    }
}

fn renamed(tuple: &Tuple, rename: impl Fn(&Id) -> Id) -> Tuple {
    let named = (0..tuple.len()).filter_map(|at| Some((at, rename(tuple.dim_id(at)?))));
    named.fold(tuple.clone(), |renamed, (at, id)| renamed.with_dim_id(at, &id))
}

impl UnionSet {
    /// [`Set::coefficients`] in each space.
    pub fn coefficients(&self) -> Result<Self> {
        self.sets().iter().map(|set| set.coefficients().map(Set::from)).collect()
    }

    /// [`Set::solutions`] in each space.
    pub fn solutions(&self) -> Result<Self> {
        self.sets().iter().map(|set| set.solutions().map(Set::from)).collect()
    }
}
