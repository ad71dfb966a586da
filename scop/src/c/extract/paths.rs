//! Reads pointers and objects as paths: a root, a constant offset, and scaled indices.

use super::formula::Formula;
use super::polynomial::Poly;
use super::{Extractor, Outcome, View};
use crate::c::liveness;
use crate::c::syntax::{Binary, ExprId, ExprKind, SymbolId};
use crate::c::types::{Extent, Kind, Type};
use crate::{BinaryOp, Expr, ExprKind as Op, InputId, Type as Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    /// The memory behind a pointer.
    Input(InputId),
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
    /// Whether an inner level has moved by pointer arithmetic, which programs carry past the end of a row.
    pub may_leave_rows: bool,
}

impl Path {
    pub fn new(root: Root) -> Self {
        Self { root, offset: 0, levels: Vec::new(), variable: None, may_leave_rows: false }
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

    pub fn constant_offset(&self) -> Option<i64> {
        let mut levels = self.levels.iter().filter(|level| !level.is_zero());
        levels.try_fold(self.offset, |offset, Level { index, data, size }| {
            let index = index.as_constant().filter(|_| data.is_none() && size.factors.is_empty())?;
            offset.checked_add(index.checked_mul(size.bytes)?.try_into().ok()?)
        })
    }

    /// The last level, after making sure that it counts in `size`.
    fn level(&mut self, size: Size) -> &mut Level {
        if self.levels.last().is_none_or(|last| last.size != size) {
            self.levels.push(Level { index: Poly::default(), data: None, size });
        }
        let last = self.levels.len() - 1;
        &mut self.levels[last]
    }
}

impl Extractor<'_> {
    /// The path to an object. Its indices may depend on data only if `allow_data`.
    pub(super) fn path(&mut self, object: ExprId, allow_data: bool) -> Outcome<Path> {
        if self.unit[object].ty.volatile {
            return self.refuse(object, "accesses to `volatile` or atomic objects must stay as they are");
        }
        self.descend(object, |this| this.path_at_root(object, allow_data))
    }

    fn path_at_root(&mut self, object: ExprId, allow_data: bool) -> Outcome<Path> {
        let unit = self.unit;
        match unit[object].kind {
            ExprKind::Variable(symbol) => self.variable_path(object, symbol),
            ExprKind::Deref(pointer) => {
                let mut path = self.pointer(pointer, allow_data)?;
                if !matches!(unit[object].ty.kind, Kind::Record(_)) {
                    path.level(self.size_of(object, &unit[object].ty)?);
                }
                Ok(path)
            }
            ExprKind::Member(whole, offset) => {
                let mut path = self.path(whole, allow_data)?;
                match i64::try_from(offset).ok().and_then(|offset| path.offset.checked_add(offset)) {
                    Some(offset) => path.offset = offset,
                    None => return self.refuse(object, "the offset of this member is too large"),
                }
                Ok(path)
            }
            ExprKind::Lane(vector, index) => {
                let mut path = self.path(vector, allow_data)?;
                let size = self.size_of(object, &unit[object].ty)?;
                self.advance(path.level(size), Binary::Add, index, allow_data)?;
                Ok(path)
            }
            _ => self.unsupported(object),
        }
    }

    pub(super) fn lane_path(&mut self, vector: ExprId, lane: usize) -> Outcome<Path> {
        let mut path = self.path(vector, true)?;
        if let Kind::Vector(element, _) = &self.unit[vector].ty.kind {
            let level = path.level(self.size_of(vector, element)?);
            level.index = level.index.plus(lane as i128);
        }
        Ok(path)
    }

    pub(super) fn variable_path(&mut self, at: ExprId, symbol: SymbolId) -> Outcome<Path> {
        self.note_extents(symbol);
        let variable = &self.unit[symbol];
        let is_scratch = || {
            !liveness::is_live_in(self.function, variable, &self.region)
                && !liveness::is_live_out(self.function, variable, &self.region)
        };
        let root = if self.is_declared_inside(symbol) || is_scratch() {
            Root::Local(symbol)
        } else {
            Root::Input(self.address_of(at, symbol)?)
        };
        Ok(Path { variable: Some(symbol), ..Path::new(root) })
    }

    /// The path to what a pointer points at.
    pub(super) fn pointer(&mut self, pointer: ExprId, allow_data: bool) -> Outcome<Path> {
        self.descend(pointer, |this| this.pointer_at_root(pointer, allow_data))
    }

    fn pointer_at_root(&mut self, pointer: ExprId, allow_data: bool) -> Outcome<Path> {
        let unit = self.unit;
        let Some(pointee) = unit[pointer].ty.pointee() else {
            return self.unsupported(pointer);
        };
        match unit[pointer].kind {
            ExprKind::Cast(operand) if unit[operand].ty.pointee().is_some() => {
                self.pointer(operand, allow_data)
            }
            ExprKind::Address(object) => {
                if unit.root_variable(object).is_some_and(|symbol| self.counting.contains_key(&symbol)) {
                    return self.refuse(pointer, "the address of a loop counter is taken");
                }
                self.path(object, allow_data)
            }
            ExprKind::Offset(operator, base, index) => {
                let mut path = self.pointer(base, allow_data)?;
                let size = self.size_of(pointer, pointee)?;
                self.advance(path.level(size), operator, index, allow_data)?;
                let is_subscript = matches!(unit[base].kind, ExprKind::Address(array) if matches!(unit[array].ty.kind, Kind::Array(..)));
                path.may_leave_rows |= path.levels.len() > 1 && !is_subscript;
                Ok(path)
            }
            ExprKind::Load(object) => {
                if let ExprKind::Variable(symbol) = unit[object].kind {
                    // Memory may have changed since the definition, so it may not read data.
                    if let Some(definition) = self.definition_of(symbol) {
                        return self.seeing(definition.view, |this| this.pointer(definition.value, false));
                    }
                    self.note_extents(symbol);
                }
                Ok(Path::new(Root::Input(self.invariant_object(object)?)))
            }
            _ => self.unsupported(pointer),
        }
    }

    fn advance(
        &mut self,
        level: &mut Level,
        operator: Binary,
        index: ExprId,
        allow_data: bool,
    ) -> Outcome<()> {
        // Addresses are computed modulo 2^64 too, so an index of that width may wrap around.
        let is_wide = self.unit[index].ty.integer().is_some_and(|ty| ty.bits == 64);
        let poly =
            self.attempt(|this| if is_wide { Ok(this.congruent(index)?.poly) } else { this.exact(index) })?;
        match poly {
            Ok(poly) => {
                level.index = level.index.add(&if operator == Binary::Sub { poly.neg() } else { poly })
            }
            Err(_) if allow_data => {
                let value = self.value(index, 0)?;
                let mut range = value.range();
                let mut value = super::values::convert(value, Scalar::I64);
                if operator == Binary::Sub {
                    value = Expr::new(Scalar::I64, Op::Unary(crate::UnaryOp::Neg, value));
                    range = range.map(|(low, high)| (-high, -low));
                }
                level.add_data(Data { value, range });
            }
            Err(obstacle) => return Err(obstacle.into()),
        }
        Ok(())
    }

    pub(super) fn size_of(&mut self, at: ExprId, mut ty: &Type) -> Outcome<Size> {
        let mut size = Size { bytes: 1, factors: Vec::new() };
        loop {
            let (count, inner) = match (&ty.kind, ty.layout(&self.unit.records)) {
                (_, Some(layout)) => (layout.size, None),
                (Kind::Array(element, Extent::Constant(count)), _) => (*count, Some(element)),
                (Kind::Array(element, Extent::Variable(extent)), _) => {
                    let extent = self.extent(*extent)?;
                    let count = extent.as_constant().and_then(|count| count.try_into().ok());
                    size.factors.extend(count.is_none().then_some(extent));
                    (count.unwrap_or(1), Some(element))
                }
                (Kind::Opaque(what), _) => {
                    return self.refuse(at, format!("{what} is not modelled"));
                }
                _ => {
                    return self.refuse(at, format!("the size of {} is not known here", ty.describe()));
                }
            };
            size.bytes *= i128::from(count);
            if !(1..1 << 56).contains(&size.bytes) {
                return self.refuse(at, "the size of this type is zero or too large");
            }
            match inner {
                Some(element) => ty = element,
                None => return Ok(size),
            }
        }
    }

    /// Notes how to ask C for the extents in the type of `symbol`, in case they cannot be recomputed.
    fn note_extents(&mut self, symbol: SymbolId) {
        let variable = &self.unit[symbol];
        if self.is_declared_inside(symbol) {
            return;
        }
        let (mut ty, mut text) = match variable.ty.pointee() {
            Some(pointee) => (pointee, format!("*{}", variable.name)),
            None => (&variable.ty, variable.name.to_owned()),
        };
        while let Kind::Array(element, extent) = &ty.kind {
            if let Extent::Variable(extent) = extent {
                let quotient = format!("(sizeof *{text} ? sizeof {text} / sizeof *{text} : 0)");
                self.extent_texts.entry(*extent).or_insert((symbol, quotient));
            }
            (ty, text) = (element, format!("*{text}"));
        }
    }

    /// The extent that a variable-length array got when its type was declared.
    ///
    /// C requires it to be positive. Real programs do pass zero, so that is tested, not trusted.
    pub(super) fn extent(&mut self, extent: ExprId) -> Outcome<Poly> {
        let poly = if self.region.contains(&self.unit[extent].token) || self.is_unchanged(extent) {
            self.seeing(View { counters: 0, definitions: 0 }, |this| this.affine(extent))?
        } else if let Some((symbol, text)) = self.extent_texts.get(&extent).cloned() {
            let input = self.argument(extent, symbol, text, Scalar::U64)?;
            self.parameter(input)?
        } else {
            return self.refuse(extent, "this extent may have changed since the array was declared");
        };
        let positive = Formula::NonNegative(poly.plus(-1));
        self.assumptions = self.restrict(&self.assumptions, &[positive])?;
        Ok(poly)
    }

    /// Whether an expression before the region has the same value at its start.
    fn is_unchanged(&self, expr: ExprId) -> bool {
        let node = &self.unit[expr];
        match node.kind {
            ExprKind::Variable(symbol) => {
                self.is_argument(symbol)
                    && self.is_visible(symbol)
                    && !self.unit[symbol].is_written_in(&(node.token..usize::MAX))
            }
            ExprKind::Int(_) | ExprKind::Load(_) | ExprKind::Cast(_) | ExprKind::Binary(..) => {
                node.kind.operands().into_iter().all(|operand| self.is_unchanged(operand))
            }
            _ => false,
        }
    }
}
