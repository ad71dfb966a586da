//! Surveys: passes over data that a region only reads, which give it a parameter.
//!
//! With one, the longest row of a sparse matrix bounds a loop, and the greatest entry of a table bounds
//! what is gathered through it. This is the inspector of Saltz, Mirchandaney and Crowley (1991).

use std::convert::Infallible;

use polyloom_presburger::{Aff, Dim, Id, Map, PwAff, Result, Set, Space, UnionPwAff};
use polyloom_schedule_tree::{Band, Node, ScheduleTree};

use crate::model::Bounds;
use crate::{
    Access, AccessKind, Array, ArrayId, Body, Comparison, Expr, ExprKind, Input, InputId, Layout, Origin,
    Program, Scop, Statement, Storage, Subscript, Type, UnaryOp,
};

fn choose(comparison: Comparison, a: &Expr, b: &Expr, otherwise: Expr) -> Expr {
    let condition = Expr::new(Type::Bool, ExprKind::Compare(comparison, a.clone(), b.clone()));
    Expr::new(b.ty(), ExprKind::Select(condition, b.clone(), otherwise))
}

/// Whether evaluating `value` always makes this access, if only for a subscript.
fn always_makes(statement: &Statement, value: &Expr, access: usize) -> bool {
    value.always_loads(&|load| {
        let in_subscript =
            |it: &Subscript| matches!(it, Subscript::Data(it) if always_makes(statement, it, access));
        load == access || statement.accesses[load].subscripts.iter().any(in_subscript)
    })
}

/// The part of a statement that some expressions need.
struct Slice<'a> {
    source: &'a Statement,
    all_arrays: &'a [Array],
    /// The accesses by their positions in the source, and their arrays.
    accesses: Vec<(usize, Access)>,
    arrays: Vec<Array>,
    functions: Vec<PwAff>,
    sets: Vec<Set>,
}

impl Slice<'_> {
    fn take(&mut self, expr: &Expr) -> Expr {
        match expr.kind() {
            ExprKind::Load(position) => return Expr::new(expr.ty(), ExprKind::Load(self.access(*position))),
            ExprKind::Affine(function) => self.functions.push(function.clone()),
            ExprKind::Holds(set) => self.sets.push(set.clone()),
            _ => {}
        }
        let Ok(expr) = expr.map_operands(|operand| Ok::<_, Infallible>(self.take(operand)));
        expr
    }

    fn access(&mut self, position: usize) -> usize {
        if let Some(known) = self.accesses.iter().position(|(at, _)| *at == position) {
            return known;
        }
        let mut access = self.source.accesses[position].clone();
        for subscript in &mut access.subscripts {
            match subscript {
                Subscript::Affine(function) => self.functions.push(function.clone()),
                Subscript::Data(value) => *value = self.take(value),
            }
        }
        let array = &self.all_arrays[access.array.0];
        access.array =
            ArrayId(self.arrays.iter().position(|known| known.name == array.name).unwrap_or_else(|| {
                self.arrays.push(array.clone());
                self.arrays.len() - 1
            }));
        self.accesses.push((position, access));
        self.accesses.len() - 1
    }

    /// One instance for each value of the counters that matter.
    fn instances(&self) -> Result<Set> {
        let mut instances = self.source.domain.clone();
        for dimension in (0..instances.dim(Dim::Set)).rev() {
            let in_function =
                |function: &PwAff| function.involves_dims(Dim::In, dimension, 1).unwrap_or(true);
            let in_set = |set: &Set| set.involves_dims(Dim::Set, dimension, 1).unwrap_or(true);
            if !self.functions.iter().any(in_function) && !self.sets.iter().any(in_set) {
                let mut later = Map::from_domain_and_range(&instances, &instances)?.order_lt(
                    Dim::In,
                    dimension,
                    Dim::Out,
                    dimension,
                )?;
                for other in (0..instances.dim(Dim::Set)).filter(|other| *other != dimension) {
                    later = later.equate(Dim::In, other, Dim::Out, other)?;
                }
                instances = instances.subtract(&later.range()?)?.coalesce()?;
            }
        }
        Ok(instances)
    }
}

/// The survey for the greatest of zero and the `I64` that `value` is in each instance of the statement
/// that passes `guard`. Also returns whether some loop around the statement does not matter to it.
pub(crate) fn greatest(
    source: &Statement,
    guard: Option<&Expr>,
    value: &Expr,
    all_arrays: &[Array],
) -> crate::error::Result<(Program, bool)> {
    let (accesses, arrays, functions, sets) = Default::default();
    let mut slice = Slice { source, all_arrays, accesses, arrays, functions, sets };
    let guard = guard.map(|guard| slice.take(guard));
    let (value, domain) = (slice.take(value), slice.instances()?);
    let Slice { accesses, mut arrays, .. } = slice;
    let mut accesses: Vec<Access> = accesses.into_iter().map(|(_, access)| access).collect();
    for access in &mut accesses {
        access.relation = access.relation.intersect_domain(&domain)?;
    }
    let mut name = "greatest".to_owned();
    while arrays.iter().any(|array| array.name == name) {
        name.push('_');
    }
    let result = Map::from_domain_and_range(&domain, &Set::universe(&Space::named_set(&Id::new(&name), 0)))?;
    let so_far = Expr::new(Type::I64, ExprKind::Load(accesses.len()));
    for kind in [AccessKind::Read, if guard.is_some() { AccessKind::MayWrite } else { AccessKind::Write }] {
        accesses.push(Access {
            conditional: guard.is_some(),
            ..Access::new(kind, ArrayId(arrays.len()), result.clone(), Vec::new())
        });
    }
    arrays.push(Array::new(name, Type::I64, Vec::new(), Storage::Local));
    let body = Body {
        guard,
        ..Body::new(accesses.len() - 1, choose(Comparison::Lt, &so_far, &value, so_far.clone()))
    };
    let counter = |depth| Ok(UnionPwAff::from(PwAff::from(Aff::var(domain.space(), Dim::Set, depth)?)));
    let counters = (0..domain.dim(Dim::Set)).map(counter).collect::<Result<Vec<_>>>()?;
    let loops = counters
        .into_iter()
        .rev()
        .fold(Node::leaf(), |inside, counter| Node::band(Band::new([counter]), inside));
    let is_shorter = !domain.is_equal(&source.domain)?;
    let schedule = ScheduleTree::new([domain.clone()].into_iter().collect(), loops)?;
    Ok((
        Program::new(arrays, vec![Statement::new(&source.name, domain, accesses, Some(body))], schedule),
        is_shorter,
    ))
}

impl Scop {
    /// Gives bounds to the subscripts that depend on data and have no extent, so that overlap can be tested.
    pub(crate) fn bound_subscripts(&mut self) -> crate::error::Result<()> {
        for position in 0..self.program.statements.len() {
            for at in 0..self.program.statements[position].accesses.len() {
                for dimension in 0..self.program.statements[position].accesses[at].subscripts.len() {
                    self.bound_subscript(position, at, dimension)?;
                }
            }
        }
        Ok(())
    }

    fn bound_subscript(&mut self, position: usize, at: usize, dimension: usize) -> crate::error::Result<()> {
        let statement = &self.program.statements[position];
        let (access, space) = (&statement.accesses[at], statement.domain.space().clone());
        let (Subscript::Data(value), array) =
            (&access.subscripts[dimension], &self.program.arrays[access.array.0])
        else {
            return Ok(());
        };
        if array.extents[dimension].is_some() || access.relation.range()?.dim_max(dimension).is_ok() {
            return Ok(());
        }
        let mut value = value.clone();
        if Bounds::of(&value, &self.inputs, &space)?.0.iter().any(Option::is_none) {
            let Some([below, above]) = self.survey_both_ways(position, at, &value)? else { return Ok(()) };
            // The clamp changes nothing. It shows the bounds to whoever reads the model.
            let (low, high) = (Expr::new(Type::I64, ExprKind::Unary(UnaryOp::Neg, below)), above);
            value =
                choose(Comparison::Lt, &value, &low, choose(Comparison::Gt, &value, &high, value.clone()));
        }
        let access = &mut self.program.statements[position].accesses[at];
        let values = Bounds::of(&value, &self.inputs, &space)?.values(&access.relation.domain()?)?;
        let after = access.subscripts.len() - dimension - 1;
        let values = values.insert_dims(Dim::Out, 0, dimension)?.add_dims(Dim::Out, after)?;
        let values = values.set_tuple_id(Dim::Out, &Id::new(&self.program.arrays[access.array.0].name));
        access.relation = access
            .relation
            .intersect(&values)?
            .gist_params(&self.context)?
            .coalesce()?
            .intersect_domain(&values.domain()?)?;
        access.subscripts[dimension] = Subscript::Data(value);
        Ok(())
    }

    /// How far a subscript goes below zero and above it, if that is much quicker to find than the region is to run.
    fn survey_both_ways(
        &mut self,
        position: usize,
        at: usize,
        value: &Expr,
    ) -> crate::error::Result<Option<[Expr; 2]>> {
        let (program, negated) =
            (&self.program, Expr::new(Type::I64, ExprKind::Unary(UnaryOp::Neg, value.clone())));
        let statement = &program.statements[position];
        let writes =
            || program.statements.iter().flat_map(|statement| &statement.accesses).filter(|it| it.is_write());
        let is_steady = |array: &Array| {
            matches!(array.storage, Storage::Memory { .. })
                && !writes().any(|write| program.arrays[write.array.0].name == array.name)
        };
        // Each survey relies on the tests for overlap that come before it.
        let is_scatter = |write: &Access| write.subscripts.iter().any(|it| matches!(it, Subscript::Data(_)));
        let has_surveys = self.inputs.iter().any(|input| matches!(input.origin, Origin::Survey(_)));
        let Some(body) = statement.body.as_ref().filter(|_| !(has_surveys && writes().any(is_scatter)))
        else {
            return Ok(None);
        };
        let makes_it = |value: &Expr| always_makes(statement, value, at);
        let guard = match (&body.guard, body.value.kind()) {
            (guard, _) if at == body.target || makes_it(&body.value) => guard.as_ref(),
            (None, ExprKind::Select(condition, then, otherwise))
                if makes_it(then) && !otherwise.any(&mut |part| makes_it(part)) =>
            {
                Some(condition)
            }
            _ => return Ok(None),
        };
        let [below, (above, is_shorter)] = [
            greatest(statement, guard, &negated, &program.arrays)?,
            greatest(statement, guard, value, &program.arrays)?,
        ];
        let is_unguarded_table =
            |array: &Array| guard.is_some() && matches!(array.layout, Layout::Rows { .. });
        let read = &above.arrays[..above.arrays.len() - 1];
        if !is_shorter || !read.iter().all(is_steady) || read.iter().any(is_unguarded_table) {
            return Ok(None);
        }
        let stem = program.arrays[statement.accesses[at].array.0].name.clone();
        Ok(Some([
            self.add_survey(format!("{stem}_below"), below.0)?,
            self.add_survey(format!("{stem}_above"), above)?,
        ]))
    }

    fn add_survey(&mut self, mut name: String, program: Program) -> Result<Expr> {
        while self.inputs.iter().any(|input| input.name == name) {
            name.push('_');
        }
        let parameter = Aff::param(&Space::unit(), &Id::new(&name));
        self.context = self.context.intersect(&PwAff::from(parameter).nonneg_set()?)?;
        self.inputs.push(Input::new(name, Type::I64, Origin::Survey(Box::new(program))));
        Ok(Expr::new(Type::I64, ExprKind::Input(InputId(self.inputs.len() - 1))))
    }
}
