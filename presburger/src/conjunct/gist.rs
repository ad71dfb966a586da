//! Simplifying a set within a context.

use super::{Conjunct, Part, Parts, Probe, is_subset, simple_hull};
use crate::Result;
use crate::arith::{Row, Vector};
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
    part.inequalities.retain(|_, row| !context.conjunct.plain_implies(row));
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

    drop_integer_redundant(&mut part, context)?;
    part.simplified()
}

/// Drops the equalities, and the inequalities among locals, that hold at all integer points of
/// the context and the other constraints.
fn drop_integer_redundant(part: &mut Conjunct, mut context: Probe) -> Result<()> {
    let first_local = part.locals.first_column();
    let has_locals = |row: Row| !row.tail(first_local).is_zero();
    if part.equalities.is_empty() && !part.inequalities.rows().any(has_locals) {
        return Ok(());
    }
    // Each constraint that is in doubt, and whether it is an equality.
    let mut doubtful: Vec<(Vector, bool)> =
        part.equalities.rows().map(|row| (row.to_vector(), true)).collect();
    doubtful
        .extend(part.inequalities.rows().filter(|row| has_locals(*row)).map(|row| (row.to_vector(), false)));
    part.equalities.truncate(0);
    part.inequalities.retain(|_, row| !has_locals(row));
    part.inequalities.rows().try_for_each(|row| context.add_inequality(row))?;
    let add = |probe: &mut Probe, (row, is_equality): &(Vector, bool)| {
        if *is_equality { probe.add_equality(row.row()) } else { probe.add_inequality(row.row()) }
    };
    while let Some(constraint) = doubtful.pop() {
        let mut others = context.fork()?;
        doubtful.iter().try_for_each(|other| add(&mut others, other))?;
        let (row, is_equality) = (constraint.0.row(), constraint.1);
        if !others.implies(row)? || (is_equality && !others.implies(row.negated().row())?) {
            add(&mut context, &constraint)?;
            if is_equality { &mut part.equalities } else { &mut part.inequalities }.push(row);
        }
    }
    Ok(())
}
