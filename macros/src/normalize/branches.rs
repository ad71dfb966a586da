//! Turns branches on data into choices between values.
//!
//! An assignment that a branch skips stores the old value instead, which nobody can see behind an
//! exclusive borrow. The requirements of both sides then hold always, so either side may be evaluated.

use crate::nest::{Expr, Kind, Nest, Statement};
use crate::polynomial::Polynomial;
use crate::refusal::{Refusal, Result};
use crate::types::TypeId;

pub fn convert(block: Vec<Statement>, nest: &mut Nest) -> Result<Vec<Statement>> {
    let mut converted = Vec::new();
    for mut statement in block {
        for inner in statement.parts_mut().1 {
            *inner = convert(std::mem::take(inner), nest)?;
        }
        match statement {
            Statement::If { condition, then, otherwise }
                if Polynomial::of_affine_condition(&condition, nest).is_none() =>
            {
                converted.extend(branch_on_data(condition, [then, otherwise], nest)?);
            }
            other => converted.push(other),
        }
    }
    Ok(converted)
}

fn branch_on_data(condition: Expr, sides: [Vec<Statement>; 2], nest: &mut Nest) -> Result<Vec<Statement>> {
    if sides.iter().flatten().flat_map(Statement::all).any(|it| matches!(it, Statement::For { .. })) {
        let reason = "data decides whether an inner loop runs";
        return Err(Refusal::new(condition.span, reason, "drop the test if it only saves time"));
    }
    let mut block = vec![Statement::Evaluate(condition.clone())];
    let [mut then, mut otherwise] = sides.map(|side| {
        let (checks, effects): (Vec<_>, Vec<_>) = side.into_iter().partition(Statement::only_checks);
        block.extend(checks);
        effects
    });
    match (&mut then[..], &mut otherwise[..]) {
        ([], []) => {}
        (
            [Statement::Assign { target, value, .. }],
            [Statement::Assign { target: same, value: other, .. }],
        ) if target == same => {
            *value = condition.select(value, other).within_limits()?;
            otherwise.clear();
        }
        ([only @ Statement::Assign { .. }], []) => guard(only, &condition, true)?,
        ([], [only @ Statement::Assign { .. }]) => guard(only, &condition, false)?,
        // An assignment may change what the condition reads.
        _ => {
            let flag = nest.new_local(TypeId::BOOL, condition.span);
            block.push(Statement::Assign { target: flag.clone(), value: condition, is_definition: true });
            then.iter_mut().try_for_each(|statement| guard(statement, &flag, true))?;
            otherwise.iter_mut().try_for_each(|statement| guard(statement, &flag, false))?;
        }
    }
    Ok([block, then, otherwise].concat())
}

/// Makes a statement change nothing unless the condition is as `wanted`.
fn guard(statement: &mut Statement, condition: &Expr, wanted: bool) -> Result<()> {
    if let Statement::Assign { target, value, is_definition: false } = statement {
        let sides = if wanted { [value.clone(), target.clone()] } else { [target.clone(), value.clone()] };
        let operands = [&[condition.clone()][..], &sides].concat();
        *value = Expr::new(Kind::Select, operands, target.ty, value.span).within_limits()?;
    }
    statement.parts_mut().1.into_iter().flatten().try_for_each(|inner| guard(inner, condition, wanted))
}
