//! Edits of statements that several transformations need.

use std::convert::Infallible;

use polyloom_presburger::{Aff, Id, MultiAff, Set, Space};
use polyloom_scop::{Access, AccessKind, Array, ArrayId, Expr, ExprKind, Statement, Subscript};

use crate::Result;

/// `stem`, with a number appended if that is needed to differ from all of `taken`.
pub fn fresh_name<'a>(stem: &str, taken: impl Iterator<Item = &'a String> + Clone) -> String {
    let mut candidates =
        std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}_{number}")));
    candidates.find(|name| taken.clone().all(|other| other != name)).unwrap_or_default()
}

pub fn affine_access(
    kind: AccessKind,
    id: ArrayId,
    array: &Array,
    domain: &Set,
    subscripts: &[Aff],
) -> Result<Access> {
    let elements = Space::named_set(&Id::new(&array.name), subscripts.len());
    let function = MultiAff::new(&Space::map_from_domain_and_range(domain.space(), &elements)?, subscripts)?;
    let subscripts = subscripts.iter().map(|aff| Subscript::Affine(aff.clone().into())).collect();
    Ok(Access::new(kind, id, function.to_map()?.intersect_domain(domain)?, subscripts))
}

/// The accesses that `expr` loads through, from left to right.
pub fn loads(expr: &Expr) -> Vec<usize> {
    match expr.kind() {
        ExprKind::Load(access) => vec![*access],
        _ => expr.operands().into_iter().flat_map(loads).collect(),
    }
}

pub fn map_loads<E>(expr: &Expr, change: &mut impl FnMut(usize) -> Result<usize, E>) -> Result<Expr, E> {
    match expr.kind() {
        ExprKind::Load(access) => Ok(Expr::new(expr.ty(), ExprKind::Load(change(*access)?))),
        _ => expr.map_operands(|operand| map_loads(operand, change)),
    }
}

/// `expr` with the largest parts replaced for which there is a `replacement`.
pub fn replaced(expr: &Expr, replacement: &impl Fn(&Expr) -> Option<Expr>) -> Expr {
    replacement(expr).unwrap_or_else(|| {
        let Ok(result) = expr.map_operands::<Infallible>(|operand| Ok(replaced(operand, replacement)));
        result
    })
}

/// For a statement with no guard and no subscript that depends on data.
pub fn drop_unused_reads(statement: &mut Statement) {
    let Some(body) = &mut statement.body else { return };
    let mut used = loads(&body.value);
    used.push(body.target);
    used.sort_unstable();
    used.dedup();
    let position = |access: usize| used.partition_point(|other| *other < access);
    let Ok(value) = map_loads::<Infallible>(&body.value, &mut |access| Ok(position(access)));
    (body.value, body.target) = (value, position(body.target));
    statement.accesses = used.iter().map(|access| statement.accesses[*access].clone()).collect();
}
