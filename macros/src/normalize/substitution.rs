//! Puts the value of a local that is assigned once in place of its uses.
//!
//! Indices must be, to be affine. Others then make longer statements with no temporaries between them.

use crate::nest::{Expr, Kind, Nest, Statement};
use crate::refusal::Result;

/// The most operations that a value which is no index may add to its uses.
const MAX_GROWTH: usize = 400;

pub fn substitute(body: &mut [Statement], nest: &Nest) -> Result<()> {
    let mut assignments = vec![0; nest.locals.len()];
    for target in body.iter().flat_map(Statement::targets) {
        if let Kind::Local(local) = target.kind {
            assignments[local] += 1;
        }
    }
    substitute_in(body, nest, &assignments)
}

fn substitute_in(block: &mut [Statement], nest: &Nest, assignments: &[usize]) -> Result<()> {
    for position in 0..block.len() {
        let (statement, rest) = block[position..].split_first_mut().expect("the position is in the block");
        if let Statement::Assign { target, value, is_definition: true } = statement
            && matches!(target.kind, Kind::Local(local) if assignments[local] == 1)
            && stays_valid(target, value, rest)
            && (is_index(value, nest) || is_cheap(target, value, rest))
        {
            for later in rest {
                polyloom_presburger::tick(1)?;
                later.rewrite(&mut |expr| Ok(if expr == *target { value.clone() } else { expr }))?;
            }
            *statement = Statement::Evaluate(value.clone());
        }
        statement.parts_mut().1.into_iter().try_for_each(|inner| substitute_in(inner, nest, assignments))?;
    }
    Ok(())
}

fn uses(statement: &Statement, local: &Expr) -> usize {
    statement
        .all()
        .into_iter()
        .flat_map(|it| it.parts().0)
        .map(|expr| expr.count(&|part| part == local))
        .sum()
}

/// Whether nothing that `value` reads is written before the last use of `local`.
fn stays_valid(local: &Expr, value: &Expr, rest: &[Statement]) -> bool {
    let changes_value =
        |it: &Statement| it.targets().any(|target| value.any(&|part| part.kind == target.kind));
    let Some(first) = rest.iter().position(changes_value) else { return true };
    // An assignment reads before it writes.
    let stale = first + usize::from(matches!(rest[first], Statement::Assign { .. }));
    rest[stale..].iter().all(|later| uses(later, local) == 0)
}

fn is_index(value: &Expr, nest: &Nest) -> bool {
    !value.any(&|part| match part.kind {
        Kind::Load(_) if !part.operands.is_empty() => true,
        _ => matches!(part.kind, Kind::Local(_)) || nest.type_of(part).ty.is_float(),
    })
}

/// Whether the uses stay small, and no arithmetic moves into a loop.
fn is_cheap(local: &Expr, value: &Expr, rest: &[Statement]) -> bool {
    fn operations(value: &Expr) -> usize {
        match value.kind {
            Kind::Load(_) => 0,
            Kind::Cast => operations(&value.operands[0]),
            _ => value
                .operands
                .iter()
                .map(operations)
                .fold(usize::from(!value.operands.is_empty()), |a, b| a + b),
        }
    }
    let mut loops = rest.iter().flat_map(Statement::all).filter(|it| matches!(it, Statement::For { .. }));
    let copies = rest.iter().map(|later| uses(later, local)).sum::<usize>();
    operations(value) == 0
        || copies.saturating_sub(1) * operations(value) <= MAX_GROWTH && loops.all(|it| uses(it, local) == 0)
}
