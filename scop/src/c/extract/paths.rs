//! Addresses as paths: a root, a constant offset, and scaled indices.

use super::polynomial::Poly;
use crate::c::syntax::SymbolId;
use crate::{BinaryOp, Expr, ExprKind as Op, InputId, Type as Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    /// The memory behind a pointer.
    Input(InputId),
    /// The rows behind a table of pointers, which lies at this offset. The first level picks one.
    Rows(InputId, i64),
    /// A variable whose value neither enters nor leaves the region.
    Local(SymbolId),
    Temporary(usize),
}

/// A number of bytes times the extents of variable-length arrays.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    pub bytes: i128,
    pub factors: Vec<Poly>,
}

/// An index that is only known at run time, and bounds on it if any are known.
#[derive(Clone, Debug)]
pub struct Data {
    pub value: Expr,
    pub range: Option<(i128, i128)>,
}

/// Adds `(index + data) * size` to an address.
#[derive(Clone, Debug)]
pub struct Level {
    pub index: Poly,
    pub data: Option<Data>,
    pub size: Size,
}

impl Level {
    pub fn is_zero(&self) -> bool {
        self.index.is_zero() && self.data.is_none()
    }

    pub fn add_data(&mut self, data: Data) {
        self.data = Some(match self.data.take() {
            None => data,
            Some(old) => Data {
                value: Expr::new(Scalar::I64, Op::Binary(BinaryOp::Add, old.value, data.value)),
                range: old.range.zip(data.range).map(|(a, b)| (a.0 + b.0, a.1 + b.1)),
            },
        });
    }
}

#[derive(Clone, Debug)]
pub struct Path {
    pub root: Root,
    pub offset: i64,
    pub levels: Vec<Level>,
    /// The variable of which it is a part, if it was reached by name.
    pub variable: Option<SymbolId>,
    /// The size of that variable, if it is local to the region or a vector.
    pub whole: Option<Size>,
    /// Whether an inner level has moved by pointer arithmetic, which programs carry past the end of a row.
    pub may_leave_rows: bool,
}

impl Path {
    pub fn new(root: Root) -> Self {
        Self { root, offset: 0, levels: Vec::new(), variable: None, whole: None, may_leave_rows: false }
    }

    pub fn has_data(&self) -> bool {
        self.levels.iter().any(|level| level.data.is_some())
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let levels =
            |path: &Self| path.levels.iter().map(|l| (l.index.clone(), l.size.clone())).collect::<Vec<_>>();
        (self.root, self.offset) == (other.root, other.offset)
            && !(self.has_data() || other.has_data())
            && levels(self) == levels(other)
    }

    /// The distance from the root. The path must have no data.
    pub fn bytes(&self) -> Option<Poly> {
        if let Root::Rows(..) = self.root {
            return None;
        }
        self.levels.iter().try_fold(Poly::from(i128::from(self.offset)), |sum, Level { index, size, .. }| {
            let scaled = index.mul(&size.bytes.into())?;
            Some(sum.add(&size.factors.iter().try_fold(scaled, |product, factor| product.mul(factor))?))
        })
    }

    pub fn constant_offset(&self) -> Option<i64> {
        let mut levels = self.levels.iter().filter(|level| !level.is_zero());
        levels.try_fold(self.offset, |offset, Level { index, data, size }| {
            let index = index.as_constant().filter(|_| data.is_none() && size.factors.is_empty())?;
            offset.checked_add(index.checked_mul(size.bytes)?.try_into().ok()?)
        })
    }

    /// The last level, after making sure that it counts in `size`.
    pub fn level(&mut self, size: Size) -> &mut Level {
        if self.levels.last().is_none_or(|last| last.size != size) {
            self.levels.push(Level { index: Poly::default(), data: None, size });
        }
        let last = self.levels.len() - 1;
        &mut self.levels[last]
    }
}
