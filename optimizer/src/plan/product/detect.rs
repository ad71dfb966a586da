//! Recognizes a product by its accesses.

use polyloom_presburger::{Dim, Set};
use polyloom_scop::{BinaryOp, Expr, ExprKind, Type};

use crate::plan::Planner;
use crate::plan::group::Group;
use crate::plan::matrix::unit;
use crate::plan::strides::{Footprint, Stride, same_value};

/// Which of the two parallel sides of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Rows,
    Columns,
}

/// The roles of a statement's dimensions.
#[derive(Clone, Debug)]
pub struct Product {
    pub statement: usize,
    /// The position of the write.
    pub target: usize,
    pub batch: Vec<usize>,
    /// The last of these, and of the columns, spans the register tile.
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
    /// In the order of the source, each with whether it counts upwards.
    pub reduction: Vec<(usize, bool)>,
    /// The largest parts of the value that vary with one side only; `None` if they cannot be packed.
    pub operands: Option<Vec<(Side, Expr)>>,
}

impl Product {
    pub fn side(&self, side: Side) -> &[usize] {
        if side == Side::Rows { &self.rows } else { &self.columns }
    }

    pub fn register_dimension(&self, side: Side) -> usize {
        self.side(side)[self.side(side).len() - 1]
    }

    pub fn operands_of(&self, side: Side) -> impl Iterator<Item = &Expr> {
        self.operands.iter().flatten().filter(move |operand| operand.0 == side).map(|operand| &operand.1)
    }
}

/// Whether the value is one multiply-add into the accumulator, which needs no register of its own.
pub fn is_multiply_add(value: &Expr, operands: usize) -> bool {
    let is_product = |term: &&Expr| matches!(term.kind(), ExprKind::Binary(BinaryOp::Mul, ..));
    let is_sum = matches!(value.kind(), ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, ..));
    value.ty().is_float() && operands == 2 && is_sum && value.operands().iter().any(is_product)
}

/// Floors of parameters alone are only bounds.
fn has_strides(domain: &Set) -> bool {
    let dense = || domain.remove_divs_involving_dims(Dim::Set, 0, domain.dim(Dim::Set))?.is_subset(domain);
    domain.involves_locals() && !dense().unwrap_or(false)
}

impl Planner<'_> {
    /// The roles of the loops that are still free. The error says why a statement that is deep
    /// enough, and accumulates, is no product.
    pub fn product(&self, group: &Group, statement: usize) -> Result<Product, Option<String>> {
        let (part, footprints) = (&group.parts[&statement], &self.footprints[statement]);
        let source = &self.source[statement];
        let width = part.domain.dim(Dim::Set);
        let free: Vec<usize> = (0..width).filter(|d| part.free.contains(&unit(*d, width))).collect();
        let [target] = (0..footprints.len()).filter(|a| footprints[*a].is_write).collect::<Vec<_>>()[..]
        else {
            return Err(None);
        };
        let written = &footprints[target];
        let (accumulators, reads): (Vec<_>, Vec<_>) =
            footprints.iter().filter(|f| !f.is_write).partition(|f| f.same_element(written));
        if !self.recipe.micro_kernels
            || free.len() < 3
            || free.len() < part.free.len()
            || accumulators.is_empty()
        {
            return Err(None);
        }
        let name = |footprint: &Footprint| &self.arrays[footprint.array].name;
        let miss = |reason: String| Err(Some(reason));
        let (mut parallel, summed): (Vec<usize>, Vec<usize>) =
            free.iter().partition(|d| written.involves(**d));
        let is_irregular = |f: &&Footprint| {
            f.functions.iter().any(Option::is_none)
                || f.subscripts.iter().any(|s| free.iter().any(|d| s.irregular[*d]))
        };
        // A loop that indexes nothing only repeats the product inside it.
        let is_read = |dimension: &usize| reads.iter().any(|read| read.involves(*dimension));
        // Nor is it one if only the bounds tell its results apart, as for a window that slides.
        let is_window = parallel.len() >= 2 && !parallel.iter().rev().take(2).any(is_read);
        if !summed.first().is_some_and(is_read) || is_window {
            return Err(None);
        } else if parallel.len() < 2 {
            return miss(format!("fewer than two of its loops index `{}`", name(written)));
        } else if let Some(footprint) = footprints.iter().find(is_irregular) {
            return miss(format!("a subscript of `{}` is not linear in its counters", name(footprint)));
        } else if written.reuse(&part.free).len() != summed.len() {
            return miss(format!("different rows and columns share an element of `{}`", name(written)));
        } else if source.body.as_ref().is_some_and(|body| body.guard.is_some()) {
            return miss("it runs under a condition on data".into());
        } else if has_strides(&source.domain) {
            return miss("one of its loops has a step other than one".into());
        }

        // Sorted by the subscript that each indexes, so that the contiguous one comes last.
        parallel.sort_by_key(|d| {
            (
                written.stride(&unit(*d, width)) == Stride::Unit,
                written.subscripts.iter().rposition(|s| s.linear[*d] != 0),
            )
        });
        let column = parallel[parallel.len() - 1];
        let meet = |a: usize, b: usize| reads.iter().find(|read| read.involves(a) && read.involves(b));
        let Some(&row) = parallel.iter().rfind(|d| **d != column && meet(**d, column).is_none()) else {
            let both = meet(parallel[parallel.len() - 2], column).map_or("an operand", |read| name(read));
            return miss(format!(
                "`{both}` varies with both the rows and the columns of `{}`",
                name(written)
            ));
        };
        let columns: Vec<usize> = parallel
            .iter()
            .copied()
            .filter(|d| *d != row && meet(*d, row).is_none() && (*d == column || meet(*d, column).is_some()))
            .collect();
        let is_row =
            |d: &usize| *d != row && !columns.contains(d) && columns.iter().all(|c| meet(*d, *c).is_none());
        let rows: Vec<usize> = parallel.iter().copied().filter(is_row).chain([row]).collect();
        let batch = parallel.iter().copied().filter(|d| !rows.contains(d) && !columns.contains(d)).collect();

        let mut reduction = Vec::new();
        for level in self.levels.iter().map(|level| level.row(statement)) {
            let moved =
                summed.iter().filter(|d| level[**d] != 0 && !reduction.iter().any(|(known, _)| known == *d));
            match moved.collect::<Vec<_>>()[..] {
                [] => {}
                [&d] => reduction.push((d, level[d] > 0)),
                _ => return miss("its reduction is skewed".into()),
            }
        }
        if reduction.len() != summed.len() {
            return Err(None);
        }
        let mut product = Product { statement, target, batch, rows, columns, reduction, operands: None };
        product.operands = source.body.as_ref().and_then(|body| {
            let mut operands = Vec::new();
            collect_operands(&body.value, &product, footprints, false, &mut operands).map(|()| operands)
        });
        Ok(product)
    }
}

/// Fails for an operand that the source does not always evaluate.
fn collect_operands(
    expr: &Expr,
    product: &Product,
    footprints: &[Footprint],
    is_optional: bool,
    found: &mut Vec<(Side, Expr)>,
) -> Option<()> {
    let loads = |test: &dyn Fn(&Footprint) -> bool| {
        expr.any(&mut |part| matches!(part.kind(), ExprKind::Load(access) if test(&footprints[*access])))
    };
    let varies = |side: Side| loads(&|footprint| product.side(side).iter().any(|d| footprint.involves(*d)));
    let is_plain = !expr.any(&mut |part| matches!(part.kind(), ExprKind::Affine(_) | ExprKind::Holds(_)));
    let side = match (varies(Side::Rows), varies(Side::Columns)) {
        (false, false) => return Some(()),
        (true, false) => Some(Side::Rows),
        (false, true) => Some(Side::Columns),
        (true, true) => None,
    };
    if let Some(side) = side.filter(|_| is_plain && expr.ty() != Type::Bool) {
        if !found.iter().any(|known| same_value(&known.1, expr, footprints)) {
            found.push((side, Some(expr.clone()).filter(|_| !is_optional)?));
        }
        return Some(());
    }
    let is_choice = matches!(expr.kind(), ExprKind::Select(..));
    let mut operands = expr.operands().into_iter().enumerate();
    operands.try_for_each(|(position, operand)| {
        collect_operands(operand, product, footprints, is_optional || (is_choice && position > 0), found)
    })
}
