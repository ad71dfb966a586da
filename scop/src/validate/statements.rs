//! Whether the relations of a statement say what its body does.

use polyloom_presburger::{Dim, Id, Map, Set, Space, tick};

use super::expressions::{Scope, check_integral};
use super::hazards::example;
use super::{MAX_DEPTH, Validator};
use crate::error::{Error, Part, Result, require};
use crate::model::Bounds;
use crate::{Access, AccessKind, Body, Expr, ExprKind, Statement, Subscript, Type};

/// The instances that evaluate something, between two bounds since data may decide.
#[derive(Clone)]
struct Reach {
    possible: Set,
    certain: Set,
}

impl Reach {
    fn exactly(instances: Set) -> Self {
        Self { possible: instances.clone(), certain: instances }
    }

    fn union(&self, other: &Self) -> Result<Self> {
        let possible = self.possible.union(&other.possible)?.coalesce()?;
        Ok(Self { possible, certain: self.certain.union(&other.certain)?.coalesce()? })
    }

    /// The parts in which `condition` is true, and false. Boxes keep the frames of this recursion small.
    fn split(&self, condition: &Expr) -> Result<Box<[Self; 2]>> {
        let ExprKind::Select(test, a, b) = condition.kind() else { return self.split_plainly(condition) };
        let sides = self.split(test)?;
        let (a, b) = (sides[0].split(a)?, sides[1].split(b)?);
        Self::unions(&a, &b)
    }

    fn unions(a: &[Self; 2], b: &[Self; 2]) -> Result<Box<[Self; 2]>> {
        Ok(Box::new([a[0].union(&b[0])?, a[1].union(&b[1])?]))
    }

    fn split_plainly(&self, condition: &Expr) -> Result<Box<[Self; 2]>> {
        let none = Set::empty(self.possible.space());
        Ok(Box::new(match condition.kind() {
            ExprKind::Int(0) => [Self::exactly(none), self.clone()],
            ExprKind::Int(_) => [self.clone(), Self::exactly(none)],
            ExprKind::Holds(set) => [
                Self { possible: self.possible.intersect(set)?, certain: self.certain.intersect(set)? },
                Self { possible: self.possible.subtract(set)?, certain: self.certain.subtract(set)? },
            ],
            _ => [(); 2].map(|()| Self { possible: self.possible.clone(), certain: none.clone() }),
        }))
    }
}

fn data_subscripts(access: &Access) -> impl Iterator<Item = &Expr> {
    access.subscripts.iter().filter_map(|s| if let Subscript::Data(expr) = s { Some(expr) } else { None })
}

/// For each access, those of `instances` that make it.
fn reaches(statement: &Statement, body: &Body, instances: Set) -> Result<Vec<Reach>> {
    let mut found = vec![Reach::exactly(Set::empty(instances.space())); statement.accesses.len()];
    let all = Reach::exactly(instances);
    let stored = match &body.guard {
        Some(guard) => all.split(guard)?[0].clone(),
        None => all.clone(),
    };
    let mut pending: Vec<_> = body.guard.iter().map(|guard| (guard, all.clone(), 0)).collect();
    let stored_parts = data_subscripts(&statement.accesses[body.target]).chain([&body.value]);
    pending.extend(stored_parts.map(|expr| (expr, stored.clone(), 0)));
    found[body.target] = stored;
    while let Some((expr, reach, depth)) = pending.pop() {
        tick(1)?;
        require(depth <= MAX_DEPTH, || "a subscript depends on its own access, or is too deep".into())?;
        match expr.kind() {
            ExprKind::Load(access) => {
                found[*access] = found[*access].union(&reach)?;
                let subscripts = data_subscripts(&statement.accesses[*access]);
                pending.extend(subscripts.map(|expr| (expr, reach.clone(), depth + 1)));
            }
            ExprKind::Select(condition, a, b) => {
                let [then, otherwise] = *reach.split(condition)?;
                pending
                    .extend([(condition, reach), (a, then), (b, otherwise)].map(|(e, r)| (e, r, depth + 1)));
            }
            _ => pending.extend(expr.operands().into_iter().map(|expr| (expr, reach.clone(), depth + 1))),
        }
    }
    Ok(found)
}

impl Validator<'_> {
    pub(super) fn check_statement(&self, position: usize) -> Result<()> {
        let statement = &self.program.statements[position];
        let domain = &statement.domain;
        require(
            domain.tuple_id() == Some(&Id::new(&statement.name)) && !domain.space().is_wrapping(),
            || format!("its domain must be a flat tuple called `{}`", statement.name),
        )?;
        self.inputs.check_parameters(domain.space())?;
        let each_access = |check: &dyn Fn(usize, &Access) -> Result<()>| {
            statement.accesses.iter().enumerate().try_for_each(|(at, access)| {
                let name = || format!("access {at} of `{}`", statement.name);
                check(at, access).map_err(|error| error.about(Part::Access(position, at), name()))
            })
        };
        let scope = Scope { inputs: self.inputs, statement: Some((statement, &self.program.arrays)) };
        each_access(&|_, access| self.check_relation(access, statement, scope))?;
        each_access(&|_, access| data_subscripts(access).try_for_each(|expr| scope.expect(expr, Type::I64)))?;
        let Some(body) = &statement.body else { return Ok(()) };
        let made = self.check_body(statement, body, scope).map_err(|error| {
            error.about(Part::Body(position), format!("the body of `{}`", statement.name))
        })?;
        each_access(&|at, access| self.check_coverage(access, &made[at]))
    }

    fn check_relation(&self, access: &Access, statement: &Statement, scope: Scope) -> Result<()> {
        let array = self.program.arrays.get(access.array.0).ok_or_else(|| Error::new("it has no array"))?;
        let space = access.relation.space();
        scope.check_instances(&space.domain())?;
        let elements = Space::named_set(&Id::new(&array.name), array.rank());
        require(space.tuple_is_equal(Dim::Out, &elements, Dim::Set), || {
            format!("expected a relation to {elements}, not to {}", space.range())
        })?;
        let count = if statement.body.is_some() { array.rank() } else { 0 };
        require(access.subscripts.len() == count, || format!("expected {count} subscripts"))?;
        for subscript in &access.subscripts {
            if let Subscript::Affine(function) = subscript {
                scope.check_instances(&function.domain_space())?;
                check_integral(function)?;
            }
        }
        let outside = access.relation.domain()?.intersect_params(&self.known)?.subtract(&statement.domain)?;
        example(&outside)?.map_or(Ok(()), |one| Err(Error::new(format!("the domain does not have {one}"))))
    }

    fn check_body(&self, statement: &Statement, body: &Body, scope: Scope) -> Result<Vec<Reach>> {
        let mut accesses = statement.accesses.iter().enumerate();
        let has_one_write = accesses.all(|(at, access)| access.is_write() == (at == body.target));
        require(has_one_write && body.target < statement.accesses.len(), || {
            "the statement must have exactly one write, which is its target".into()
        })?;
        scope.expect(&body.value, self.program.arrays[statement.accesses[body.target].array.0].element)?;
        body.guard.iter().try_for_each(|guard| scope.expect(guard, Type::Bool))?;
        let instances = statement.domain.intersect_params(&self.known)?;
        let mut pending: Vec<&Expr> = body.guard.iter().chain([&body.value]).collect();
        pending.extend(statement.accesses.iter().flat_map(data_subscripts));
        while let Some(expr) = pending.pop() {
            pending.extend(expr.operands());
            if let ExprKind::Affine(function) = expr.kind() {
                require(instances.is_subset(&function.domain())?, || {
                    format!("{function} has no value for some instances")
                })?;
            }
        }
        reaches(statement, body, instances)
    }

    /// The relation must hold each element that the subscripts can name, and claim no more than that.
    fn check_coverage(&self, access: &Access, made: &Reach) -> Result<()> {
        let array = &self.program.arrays[access.array.0];
        let instances = made.possible.space();
        let mut named = Map::from_domain(&made.possible);
        for (subscript, extent) in access.subscripts.iter().zip(&array.extents) {
            let values = match subscript {
                Subscript::Affine(function) => {
                    require(made.possible.is_subset(&function.domain())?, || {
                        format!("{function} has no value for some instances")
                    })?;
                    function.to_map()?
                }
                Subscript::Data(expr) => {
                    let values = Bounds::of(expr, self.inputs.0, instances)?.values(&made.possible)?;
                    match extent {
                        Some(extent) => values.intersect_range(&super::hazards::within(extent)?)?,
                        None => values,
                    }
                }
            };
            named = named.flat_range_product(&values)?;
        }
        let named = named.set_tuple_id(Dim::Out, &Id::new(&array.name));
        let relation = access.relation.intersect_params(&self.known)?;
        let refuse = |instances: Set, what: &str| {
            example(&instances)?.map_or(Ok(()), |one| Err(Error::new(format!("{what} {one}"))))
        };
        refuse(named.subtract(&relation)?.domain()?, "its relation lacks the element of its subscripts, in")?;
        let is_affine = data_subscripts(access).next().is_none();
        if is_affine {
            let surplus = relation.intersect_domain(&made.possible)?.subtract(&named)?;
            refuse(surplus.domain()?, "its relation contradicts its subscripts, in")?;
        }
        require(access.kind != AccessKind::Write || is_affine, || {
            "a write whose subscript depends on data is not certain".into()
        })?;
        if access.kind == AccessKind::Write || !access.conditional {
            refuse(relation.domain()?.subtract(&made.certain)?, "the body does not certainly make it, in")?;
        }
        Ok(())
    }
}
