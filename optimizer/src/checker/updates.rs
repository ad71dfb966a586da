//! Updates of integers that give the same result in any order.
//!
//! An update replaces an element by `element ⊕ term`, where `⊕` is associative and commutative. That is true of
//! the least and the greatest of integers, of bitwise operations, and of sums, as generated code lets them wrap.
//! Two updates with one operator may swap. If all other accesses keep their order with each update, those
//! see the same set of updates before them, and so the same value.

use polyloom_scop::{Access, AccessKind, Array, BinaryOp, Comparison, Expr, ExprKind, Statement, Storage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Binary(BinaryOp),
    Least,
    Greatest,
}

/// For each access of the statement: the operator, if it is the write or a read of an update's own element.
pub fn operators(statement: &Statement, arrays: &[Array]) -> Vec<Option<Operator>> {
    let update =
        statement.body.as_ref().map(|body| &statement.accesses[body.target]).zip(operator(statement, arrays));
    let each =
        statement.accesses.iter().map(|access| update.filter(|it| is_same(it.0, access)).map(|it| it.1));
    each.collect()
}

fn is_same(a: &Access, b: &Access) -> bool {
    a.array == b.array && a.relation.plain_is_equal(&b.relation)
}

fn operator(statement: &Statement, arrays: &[Array]) -> Option<Operator> {
    let (body, accesses) = (statement.body.as_ref()?, &statement.accesses);
    let (write, array) = (&accesses[body.target], &arrays[accesses[body.target].array.0]);
    // No thread or lane has a copy of such an array.
    let is_shared = array.rank() > 0 && !array.is_private && matches!(array.storage, Storage::Memory { .. });
    let is_affine = accesses.iter().all(|access| access.data_subscripts().next().is_none());
    let is_plain = body.guard.is_none() && write.kind == AccessKind::Write && body.value.ty().is_integer();
    (is_shared && is_affine && is_plain).then_some(())?;

    let is_element =
        |expr: &Expr| matches!(*expr.kind(), ExprKind::Load(at) if is_same(&accesses[at], write));
    let is_update =
        |element: &Expr, term: &Expr| is_element(element) && !term.any(&mut |part| is_element(part));
    match body.value.kind() {
        ExprKind::Binary(BinaryOp::Sub, a, b) => is_update(a, b).then_some(Operator::Binary(BinaryOp::Add)),
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor), a, b) => {
            (is_update(a, b) || is_update(b, a)).then_some(Operator::Binary(*op))
        }
        ExprKind::Select(test, first, second) if is_update(first, second) || is_update(second, first) => {
            let (less, greater) = match test.kind() {
                ExprKind::Compare(Comparison::Lt | Comparison::Le, a, b) => (a, b),
                ExprKind::Compare(Comparison::Gt | Comparison::Ge, a, b) => (b, a),
                _ => return None,
            };
            let chooses = |a, b| is_equal(first, a, accesses) && is_equal(second, b, accesses);
            chooses(less, greater)
                .then_some(Operator::Least)
                .or(chooses(greater, less).then_some(Operator::Greatest))
        }
        _ => None,
    }
}

fn is_equal(a: &Expr, b: &Expr, accesses: &[Access]) -> bool {
    let same_root = match (a.kind(), b.kind()) {
        (ExprKind::Load(x), ExprKind::Load(y)) => is_same(&accesses[*x], &accesses[*y]),
        _ => a.has_operation_of(b),
    };
    same_root && a.operands().into_iter().zip(b.operands()).all(|(a, b)| is_equal(a, b, accesses))
}
