//! Adding, moving and removing dimensions.

use std::ops::Range;

use super::Relation;
use crate::arith::Matrix;
use crate::conjunct::{Columns, Conjunct, map_parts};
use crate::space::Tuple;
use crate::{Dim, Error, Id, Result, Space};

/// Where the constant and `n_var` variables go when the variables `moved` are taken out and put
/// back at `target`, counted without them.
pub(crate) fn moving(n_var: usize, moved: &Range<usize>, target: usize) -> Columns {
    let place = |var: usize| {
        if moved.contains(&var) {
            return target + var - moved.start;
        }
        let without = if var < moved.start { var } else { var - moved.len() };
        if without < target { without } else { without + moved.len() }
    };
    std::iter::once(0).chain((0..n_var).map(|var| 1 + place(var))).collect()
}

/// The space after `n` dimensions move to another kind, and where the constant and the variables go.
pub(crate) fn moved(
    space: &Space,
    to: Dim,
    position: usize,
    from: Dim,
    first: usize,
    n: usize,
) -> Result<(Space, Columns)> {
    let vars = space.vars(from, first, n)?;
    let without = space.drop_dims(from, first, n)?;
    let target = without.vars(to, position, 0)?.start;
    let with = without.splice(to, position..position, space.dim_ids(from)[first..first + n].to_vec())?;
    Ok((with, moving(space.n_var(), &vars, target)))
}

impl Relation {
    /// Quantifies `vars`, which `space` lacks.
    fn without_vars(&self, space: Space, vars: Range<usize>) -> Result<Self> {
        let columns = moving(self.space.n_var(), &vars, space.n_var());
        self.projected(space, &columns)
    }

    /// Adds the unconstrained variables `vars` of `space`.
    fn with_vars(&self, space: Space, vars: Range<usize>) -> Self {
        let columns = moving(space.n_var(), &(self.space.n_var()..space.n_var()), vars.start);
        self.rearranged(space, &columns[..=self.space.n_var()])
    }

    pub fn project_out(&self, kind: Dim, first: usize, n: usize) -> Result<Self> {
        self.without_vars(self.space.drop_dims(kind, first, n)?, self.space.vars(kind, first, n)?)
    }

    pub fn project_out_param(&self, id: &Id) -> Result<Self> {
        match self.space.find_dim_by_id(Dim::Param, id) {
            Some(position) => self.project_out(Dim::Param, position, 1),
            None => Ok(self.clone()),
        }
    }

    pub fn project_out_all_params(&self) -> Result<Self> {
        self.project_out(Dim::Param, 0, self.space.params.len())
    }

    pub fn eliminate(&self, kind: Dim, first: usize, n: usize) -> Result<Self> {
        Ok(self.project_out(kind, first, n)?.with_vars(self.space.clone(), self.space.vars(kind, first, n)?))
    }

    pub fn eliminate_rational(&self, kind: Dim, first: usize, n: usize) -> Result<Self> {
        let vars = self.space.vars(kind, first, n)?;
        self.map_parts(|part| {
            part.clone().eliminated_rationally(&part.locals.dependent_columns(vars.clone()))
        })
    }

    pub fn project_out_rational(&self, kind: Dim, first: usize, n: usize) -> Result<Self> {
        self.eliminate_rational(kind, first, n)?.project_out(kind, first, n)
    }

    pub fn remove_divs_involving_dims(&self, kind: Dim, first: usize, n: usize) -> Result<Self> {
        let vars = self.space.vars(kind, first, n)?;
        self.map_parts(|part| {
            // Simplifying an existential, or an equality, can bring about another floor.
            let mut part = part.clone();
            loop {
                let dependent = part.locals.dependent_columns(vars.clone());
                let locals = part.locals.clone();
                let goes = |local| dependent[locals.column(local)] || !locals.is_floor(local);
                if !(0..locals.len()).any(goes) {
                    return Ok(Some(part));
                }
                match part.without_locals(goes)? {
                    Some(simpler) => part = simpler,
                    None => return Ok(None),
                }
            }
        })
    }

    pub fn drop_constraints_involving_dims(&self, kind: Dim, first: usize, n: usize) -> Result<Self> {
        self.keep_constraints(self.space.vars(kind, first, n)?, false)
    }

    pub fn drop_constraints_not_involving_dims(&self, kind: Dim, first: usize, n: usize) -> Result<Self> {
        self.keep_constraints(self.space.vars(kind, first, n)?, true)
    }

    /// Keeps the constraints that mention `vars` if `involving`, and else the others.
    fn keep_constraints(&self, vars: Range<usize>, involving: bool) -> Result<Self> {
        self.map_parts(|part| {
            let (dependent, mut part) = (part.locals.dependent_columns(vars.clone()), part.clone());
            for rows in [&mut part.equalities, &mut part.inequalities] {
                rows.retain(|_, row| row.terms().any(|(column, _)| dependent[column]) == involving);
            }
            part.simplified()
        })
    }

    pub fn insert_dims(&self, kind: Dim, position: usize, n: usize) -> Result<Self> {
        let space = self.space.insert_dims(kind, position, n)?;
        let vars = space.vars(kind, position, n)?;
        let n_row: usize = self.parts.iter().map(|part| part.n_constraint() + part.locals.len()).sum();
        crate::Charge::default().grow(n_row * n * size_of::<i64>())?;
        Ok(self.with_vars(space, vars))
    }

    pub fn add_dims(&self, kind: Dim, n: usize) -> Result<Self> {
        self.insert_dims(kind, self.space.dim(kind), n)
    }

    pub fn move_dims(&self, to: Dim, position: usize, from: Dim, first: usize, n: usize) -> Result<Self> {
        let (space, columns) = moved(&self.space, to, position, from, first, n)?;
        Ok(self.rearranged(space, &columns))
    }

    pub fn lift(&self) -> Result<Self> {
        let (n_var, n_local) =
            (self.space.n_var(), self.parts.iter().map(|part| part.locals.len()).max().unwrap_or(0));
        let local = Tuple::anonymous(n_local).named(Some("local".into()));
        let lifted = Tuple::pair(&self.space.tuple_or_empty(Dim::Set), &local).named(Some("lifted".into()));
        let space = self.space.with_tuples(None, Some(lifted)).checked()?;
        let parts = map_parts(&self.parts, |part| {
            let (system, columns): (_, Columns) = (part.system(), (0..part.width()).collect());
            let mut flat = Conjunct::universe(n_var + n_local);
            flat.equalities = Matrix::selection(part.width()..flat.width(), flat.width());
            flat.equalities.append_scattered(&system.equalities, &columns);
            flat.inequalities.append_scattered(&system.inequalities, &columns);
            flat.simplified()
        })?;
        Ok(Self { space, parts })
    }

    pub fn set_dim_id(&self, kind: Dim, position: usize, id: &Id) -> Result<Self> {
        Ok(self.with_space(self.space.set_dim_id(kind, position, id)?))
    }

    pub fn reset_space(&self, space: &Space) -> Result<Self> {
        let same_size = |kind| self.space.dim(kind) == space.dim(kind);
        if self.space.is_map() != space.is_map()
            || ![Dim::Param, Dim::In, Dim::Out].into_iter().all(same_size)
        {
            return Err(Error::mismatch(&self.space, space));
        }
        Ok(self.with_space(space.clone()))
    }

    pub(super) fn uses_param(&self, position: usize) -> bool {
        let column = 1 + position;
        self.parts.iter().any(|part| {
            [&part.equalities, &part.inequalities, &part.locals.numerators]
                .iter()
                .any(|rows| rows.uses_column(column))
        })
    }

    /// Keeps the parameters of `model`, which must include all that are used.
    pub(super) fn keep_params(&self, model: &Space) -> Self {
        let mut columns = super::aligning_columns(&self.space, &model.params);
        // An unused column is zero, so it can go anywhere.
        (0..self.space.params.len()).filter(|&at| !self.uses_param(at)).for_each(|at| columns[1 + at] = 0);
        self.rearranged(self.space.with_params(model.params.clone()), &columns)
    }

    pub fn drop_unused_params(&self) -> Self {
        let used = self.space.params.iter().enumerate().filter(|(at, _)| self.uses_param(*at));
        self.keep_params(&Space::from_params(used.map(|(_, id)| id.clone())))
    }
}
