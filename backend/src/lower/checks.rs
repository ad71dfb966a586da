//! Obtains the inputs, and tests the assumptions about them.

use polyloom_presburger::{Aff, Id, PwAff, Set, Space};
use polyloom_scop::{BinaryOp, Comparison, Expr, Input, Origin, Type, Version};

use super::{Lowering, identifier};
use crate::ir::{Op, Ty, Value};
use crate::{Error, Result};

/// A parameter beyond this sends the region to the original code: 64-bit counters need headroom for
/// tile bounds and skewed sums.
const MAX_PARAMETER: i128 = 1 << 40;

const NO_GAIN: &str = "nothing is gained at these sizes";

impl<'a> Lowering<'a> {
    /// Returns the parameter values that get past the tests.
    pub(super) fn check_inputs(&mut self, versions: &[Version], remarks: &mut Vec<String>) -> Result<Set> {
        let scop = self.scop;
        let mut known = Set::universe(&Space::unit());
        let mut overlaps = self.overlap_tests()?;
        remarks.extend(overlaps.description());
        let nowhere = Set::empty(&Space::unit());
        let wanted =
            versions.iter().try_fold(nowhere, |all, version| all.union(&version.condition))?.coalesce()?;
        let mut tested = None;
        for (position, input) in scop.inputs.iter().enumerate() {
            let so_far = |set: &Set| {
                scop.inputs[position..]
                    .iter()
                    .try_fold(set.clone(), |set, later| set.project_out_param(&Id::new(&later.name)))
            };
            let is_total = match &input.origin {
                Origin::Computed { value, when } => {
                    when.plain_is_universe() && !value.any(&mut Expr::can_trap)
                }
                origin => matches!(origin, Origin::Argument),
            };
            let is_survey = matches!(input.origin, Origin::Survey(_));
            remarks.extend(is_survey.then(|| format!("surveys the data for `{}`", input.name)));
            // A call that is too small pays for no load and no survey.
            if is_survey || !is_total && tested.is_none() {
                self.test_sizes(so_far(&wanted)?.coalesce()?, &mut tested, &known)?;
            }
            if !is_total {
                // Only under the assumptions does the model say when the original gets this far.
                self.assume(&so_far(&scop.assumptions)?, &mut known)?;
                // And only if the region leaves the earlier loads alone.
                self.check_overlap(&mut overlaps, &known)?;
            }
            let value = self.obtain(input, &known)?;
            self.builder.name(value, identifier(&input.name));
            self.inputs.push(value);
            if input.ty.range().is_some() {
                self.add_parameter(input, value, &mut known)?;
            }
        }
        // The cheapest test comes first, so that a tiny call pays for no other.
        self.test_sizes(wanted, &mut tested, &known)?;
        let open = scop.assumptions.gist(&known)?;
        if !open.plain_is_universe() {
            remarks
                .push(format!("tests at run time: {}", polyloom_astgen::parameter_condition(&open, &known)?));
        }
        self.assume(&scop.assumptions, &mut known)?;
        let valid = known.intersect(&scop.context)?;
        self.check_overlap(&mut overlaps, &valid)?;
        Ok(valid)
    }

    /// Leaves the function outside `wanted`, unless the last such test was the same.
    fn test_sizes(&mut self, wanted: Set, last: &mut Option<Set>, known: &Set) -> Result<()> {
        if !last.as_ref().map_or(Ok(false), |last| last.is_subset(&wanted))? {
            let is_wanted = self.parameter_condition(&wanted, known)?;
            self.require(is_wanted, NO_GAIN);
        }
        *last = Some(wanted);
        Ok(())
    }

    fn assume(&mut self, assumption: &Set, known: &mut Set) -> Result<()> {
        let holds = self.parameter_condition(assumption, known)?;
        self.require(
            holds,
            format!("this does not hold: {}", polyloom_astgen::parameter_condition(assumption, known)?),
        );
        *known = known.intersect(&assumption.unshifted_simple_hull()?.into())?;
        Ok(())
    }

    fn obtain(&mut self, input: &Input, known: &Set) -> Result<Value> {
        let ty = Ty::scalar(input.ty);
        let when = match &input.origin {
            Origin::Argument => return Ok(self.builder.parameter(ty)),
            Origin::Survey(program) => return self.survey(program, known),
            Origin::Load { when, .. } | Origin::Computed { when, .. } => when,
            _ => return Err(Error::unsupported("an input of an unknown kind")),
        };
        let needed = self.parameter_condition(when, known)?;
        let get = |this: &mut Self| match &input.origin {
            Origin::Load { base, offset, .. } => {
                let pointer = this.offset(this.inputs[base.0], *offset);
                Ok(Some(this.builder.op(ty, Op::Fetch(pointer))))
            }
            Origin::Computed { value, .. } => this.invariant(value).map(Some),
            _ => Ok(None),
        };
        let value = self.choose(needed, get, |this| Ok(Some(this.builder.number(input.ty, 0))))?;
        value.ok_or_else(|| Error::unsupported("an input of an unknown kind"))
    }

    pub(super) fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.builder.number(Type::I64, bytes);
        self.builder.op(Ty::scalar(Type::Pointer), Op::Offset(pointer, bytes))
    }

    fn add_parameter(&mut self, input: &'a Input, value: Value, known: &mut Set) -> Result<()> {
        let (mut least, mut greatest) = input.ty.range().unwrap_or_default();
        if greatest > MAX_PARAMETER && self.is_parameter(&input.name)? {
            (least, greatest) = (least.max(-MAX_PARAMETER), MAX_PARAMETER);
            let [low, high] = [least, greatest].map(|limit| self.builder.int(input.ty, limit));
            let mut small = self.builder.compare(Comparison::Le, value, high);
            if input.ty.is_signed() {
                let above = self.builder.compare(Comparison::Ge, value, low);
                small = self.builder.binary(BinaryOp::And, small, above);
            }
            self.require(small, format!("`{}` is too large", input.name));
        }
        let parameter = Aff::param(&Space::unit(), &Id::new(&input.name));
        let constant = |limit: i128| Aff::from_constant(parameter.domain_space(), limit);
        *known = known
            .intersect(&parameter.ge_set(&constant(least))?)?
            .intersect(&parameter.le_set(&constant(greatest))?)?;
        let index = self.builder.cast(value, Type::I64);
        self.builder.name(index, identifier(&input.name));
        self.parameters.insert(&input.name, (index, (greatest + 1) as f64));
        Ok(())
    }

    /// Whether an affine part of the region depends on the input, which a hash seed, say, does not.
    fn is_parameter(&self, name: &str) -> Result<bool> {
        use polyloom_presburger::Dim::Param;
        use polyloom_scop::{ExprKind, Subscript};
        let position = |space: &Space| space.find_dim_by_name(Param, name);
        let in_set = |set: &Set| {
            position(set.space()).is_some_and(|at| set.involves_dims(Param, at, 1).unwrap_or(true))
        };
        let in_function =
            |f: &PwAff| position(f.space()).is_some_and(|at| f.involves_dims(Param, at, 1).unwrap_or(true));
        let in_expr = |expr: &Expr| {
            expr.any(&mut |part| match part.kind() {
                ExprKind::Affine(function) => in_function(function),
                ExprKind::Holds(set) => in_set(set),
                _ => false,
            })
        };
        let program = &self.scop.program;
        let in_origin = |input: &Input| matches!(&input.origin, Origin::Load { when, .. } | Origin::Computed { when, .. } if in_set(when));
        let in_statement = |statement: &polyloom_scop::Statement| {
            in_set(&statement.domain)
                || statement.accesses.iter().any(|access| in_set(&access.relation.wrap()))
                || statement.body.iter().any(|body| body.guard.iter().chain([&body.value]).any(in_expr))
                || statement.accesses.iter().flat_map(|access| &access.subscripts).any(|subscript| {
                    match subscript {
                        Subscript::Affine(function) => in_function(function),
                        Subscript::Data(expr) => in_expr(expr),
                        _ => true,
                    }
                })
        };
        Ok(in_set(&self.scop.assumptions)
            || self.scop.inputs.iter().any(in_origin)
            || program.arrays.iter().flat_map(|array| &array.extents).flatten().any(in_function)
            || self.scop.programs().flat_map(|program| &program.statements).any(in_statement))
    }
}
