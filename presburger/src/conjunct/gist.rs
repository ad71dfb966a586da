//! Simplifying a set within a context.

use super::{Conjunct, Part, Parts, Probe, is_subset, simple_hull};
use crate::Result;
use crate::arith::Matrix;
use crate::solve::has_integer_point;

/// A disjunction that has the same points as `parts` within `context`.
pub(crate) fn gist(parts: &[Part], context: &[Part]) -> Result<Parts> {
    let Some(first) = parts.first() else {
        return Ok(Parts::new());
    };
    let universe = || Parts::from_iter([Conjunct::universe(first.n_var()).into()]);
    let known = match context {
        [] => return Ok(universe()),
        [only] => Conjunct::clone(only),
        // A larger context only makes the result less simple.
        _ => match simple_hull(context, false)? {
            Some(hull) => hull,
            None => return Ok(universe()),
        },
    };
    let known = Probe::new(known)?;
    let mut result = Parts::new();
    for part in parts {
        if context.len() > 1 && super::is_disjoint(std::slice::from_ref(part), context)? {
            continue;
        }
        match gist_part(part, known.fork()?)? {
            Some(simple) if simple.is_universe() => return Ok(universe()),
            Some(simple) if !result.iter().any(|earlier| simple.plain_is_subset(earlier)) => {
                result.retain(|earlier| !earlier.plain_is_subset(&simple));
                result.push(simple.into());
            }
            _ => {}
        }
    }
    let could_cover = result.len() > 1 || (context.len() > 1 && !result.is_empty());
    if could_cover
        && !result.iter().any(|part| part.locals.has_existentials())
        && is_subset(context, &result)?
    {
        return Ok(universe());
    }
    Ok(result)
}

/// Drops constraints one at a time while the context and those left imply them.
/// `None` if the part does not meet the context.
fn gist_part(part: &Conjunct, mut context: Probe) -> Result<Option<Conjunct>> {
    let mut part = context.translate(part)?;
    part.inequalities
        .retain(|_, row| !context.conjunct.plain_implies(row));
    let mut implied = Vec::new();
    for equality in part.equalities.rows() {
        implied.push(context.tableau.implies_equality(equality)?);
    }
    part.equalities.retain(|row, _| !implied[row]);

    let mut both = context.tableau.clone();
    let first = both.n_slack();
    both.add_all(&part.equalities, &part.inequalities)?;
    let system = || {
        let mut system = context.conjunct.system();
        system.equalities.append(&part.equalities);
        system.inequalities.append(&part.inequalities);
        system
    };
    if !has_integer_point(&both, system)? {
        return Ok(None);
    }
    // Of two constraints that imply each other, the one with more terms should go.
    let mut order: Vec<usize> = (0..part.inequalities.height()).rev().collect();
    order.sort_by_key(|&row| std::cmp::Reverse(part.inequalities.row(row).tail(1).count_nonzero()));
    let mut redundant = vec![false; order.len()];
    for row in order {
        redundant[row] = both.remove_if_redundant(first + row as u32)?;
    }
    part.inequalities.retain(|row, _| !redundant[row]);

    drop_integer_redundant(&mut part, &context)?;
    part.simplified()
}

/// Drops the equalities, and the inequalities among locals, that hold at all integer points of
/// the context and the other constraints.
fn drop_integer_redundant(part: &mut Conjunct, context: &Probe) -> Result<()> {
    let others = |part: &Conjunct| -> Result<Probe> {
        let mut probe = context.fork()?;
        part.equalities
            .rows()
            .try_for_each(|row| probe.add_equality(row))?;
        part.inequalities
            .rows()
            .try_for_each(|row| probe.add_inequality(row))?;
        Ok(probe)
    };
    let take = |rows: &mut Matrix, row: usize| {
        let taken = rows.row(row).to_vector();
        rows.swap_remove(row);
        taken
    };
    if !part.locals.is_empty() {
        for row in (0..part.inequalities.height()).rev() {
            let inequality = take(&mut part.inequalities, row);
            if !others(part)?.implies(inequality.row())? {
                part.inequalities.push(inequality.row());
            }
        }
    }
    for row in (0..part.equalities.height()).rev() {
        let equality = take(&mut part.equalities, row);
        let mut rest = others(part)?;
        if !rest.implies(equality.row())? || !rest.implies(equality.row().negated().row())? {
            part.equalities.push(equality.row());
        }
    }
    Ok(())
}
