//! Reads pointers and objects as paths.

use super::definitions::{Meaning, Scope};
use super::formula::{Formula, Term};
use super::paths::{Data, Level, Path, Root, Size};
use super::polynomial::Poly;
use super::{Extractor, Lesson, Outcome, Stop};
use crate::c::liveness;
use crate::c::syntax::{Binary, ExprId, ExprKind, SymbolId};
use crate::c::types::{Extent, Kind, Type};
use crate::{Expr, ExprKind as Op, Type as Scalar};

impl Extractor<'_> {
    /// The path to an object. Its indices may depend on data only if `allow_data`.
    pub(super) fn path(&mut self, object: ExprId, allow_data: bool) -> Outcome<Path> {
        if self.code[object].ty.volatile {
            return self.refuse(object, "accesses to `volatile` or atomic objects must stay as they are");
        }
        self.descend(object, |this| this.path_at_root(object, allow_data))
    }

    fn path_at_root(&mut self, object: ExprId, allow_data: bool) -> Outcome<Path> {
        let code = self.code;
        match code[object].kind {
            ExprKind::Variable(symbol) => self.variable_path(object, symbol),
            ExprKind::Deref(pointer) => {
                let mut path = self.pointer(pointer, allow_data)?;
                if !matches!(code[object].ty.kind, Kind::Record(_)) {
                    path.level(self.size_of(object, &code[object].ty)?);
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
                let size = self.size_of(object, &code[object].ty)?;
                self.advance(path.level(size), Binary::Add, index, allow_data)?;
                Ok(path)
            }
            _ => self.unsupported(object),
        }
    }

    pub(super) fn lane_path(&mut self, vector: ExprId, lane: usize) -> Outcome<Path> {
        let mut path = self.path(vector, true)?;
        if let Kind::Vector(element, _) = &self.code[vector].ty.kind {
            let level = path.level(self.size_of(vector, element)?);
            level.index = level.index.plus(lane as i128);
        }
        Ok(path)
    }

    pub(super) fn variable_path(&mut self, at: ExprId, symbol: SymbolId) -> Outcome<Path> {
        self.note_extents(symbol);
        let variable = &self.code[symbol];
        let is_live_in = match self.code.plain_variable(at) {
            Some(_) => self.normal.live_in.contains(&symbol),
            None => liveness::is_live_in(self.function, variable, &self.region),
        };
        let is_local = self.code.is_own(symbol)
            || !is_live_in && !liveness::is_live_out(self.function, variable, &self.region);
        let root = if is_local { Root::Local(symbol) } else { Root::Input(self.address_of(at, symbol)?) };
        let has_size = is_local || matches!(variable.ty.kind, Kind::Vector(..));
        let whole = has_size.then(|| self.size_of(at, &variable.ty)).transpose()?;
        Ok(Path { variable: Some(symbol), whole, ..Path::new(root) })
    }

    /// The path to what a pointer points at.
    pub(super) fn pointer(&mut self, pointer: ExprId, allow_data: bool) -> Outcome<Path> {
        self.descend(pointer, |this| this.pointer_at_root(pointer, allow_data))
    }

    fn pointer_at_root(&mut self, pointer: ExprId, allow_data: bool) -> Outcome<Path> {
        let code = self.code;
        let Some(pointee) = code[pointer].ty.pointee() else {
            return self.unsupported(pointer);
        };
        match code[pointer].kind {
            ExprKind::Cast(operand) if code[operand].ty.pointee().is_some() => {
                self.pointer(operand, allow_data)
            }
            ExprKind::Address(object) => self.path(object, allow_data),
            ExprKind::Steady(operand) => self.ahead(|this| this.pointer(operand, false)),
            ExprKind::Offset(operator, base, index) => {
                let mut path = self.pointer(base, allow_data)?;
                let size = self.size_of(pointer, pointee)?;
                self.advance(path.level(size), operator, index, allow_data)?;
                let is_subscript = matches!(code[base].kind, ExprKind::Address(array) if matches!(code[array].ty.kind, Kind::Array(..)));
                path.may_leave_rows |=
                    path.levels.iter().filter(|level| level.size.bytes > 0).count() > 1 && !is_subscript;
                Ok(path)
            }
            ExprKind::Load(object) => {
                if let ExprKind::Variable(symbol) = code[object].kind {
                    match self.definition_of(symbol)?.map(|definition| (definition.meaning, definition.point))
                    {
                        Some((Meaning::Assigned { value, .. }, point)) => {
                            let allow_data = allow_data && !self.must_stay(value);
                            return self.moved_from(point, value, |this| this.pointer(value, allow_data));
                        }
                        Some((Meaning::Either(condition, arms), _)) => {
                            return match self
                                .in_arms(symbol, &condition, arms, |this| this.pointer(pointer, false))?
                            {
                                (only, None) => Ok(only),
                                (a, Some(b)) => self.either_path(pointer, condition, a, b),
                            };
                        }
                        _ => self.note_extents(symbol),
                    }
                } else if let Some(row) = self.row(object)? {
                    return Ok(row);
                }
                Ok(Path::new(Root::Input(self.invariant_object(object)?)))
            }
            ExprKind::Conditional(condition, a, b) => {
                let condition = self.formula(condition)?;
                let a = self.under(Some(condition.clone()), |this| this.pointer(a, false))?;
                let b = self.under(Some(condition.not()), |this| this.pointer(b, false))?;
                self.either_path(pointer, condition, a, b)
            }
            _ => self.unsupported(pointer),
        }
    }

    /// The path to the row that an entry in a table of pointers leads to, if the region picks among those.
    fn row(&mut self, entry: ExprId) -> Outcome<Option<Path>> {
        let first = self.pending.len();
        if let Ok(Path { root: Root::Input(table), offset, levels, .. }) =
            self.attempt(|this| this.path(entry, false))?
            && let [Level { index, size: Size { bytes: 8, factors }, .. }] = &levels[..]
            && factors.is_empty()
            && !self.invariant
        {
            let lesson = Lesson::RowTable(self.inputs[table.0].input.name.clone());
            if self.lessons.contains(&lesson) {
                let level =
                    Level { index: index.clone(), data: None, size: Size { bytes: 0, factors: Vec::new() } };
                return Ok(Some(Path { levels: vec![level], ..Path::new(Root::Rows(table, offset)) }));
            } else if index.depth() > 0 {
                return Err(Stop::Again(vec![lesson]));
            }
        }
        self.pending.truncate(first);
        Ok(None)
    }

    fn either_path(&mut self, at: ExprId, condition: Formula, mut a: Path, mut b: Path) -> Outcome<Path> {
        let size = self.size_of(at, self.code[at].ty.pointee().unwrap_or(&Type::unknown()))?;
        let [first, second] =
            [&mut a, &mut b].map(|path| std::mem::take(&mut path.level(size.clone()).index));
        let (true, Some(first), Some(second)) =
            (a.is_same_as(&b), self.linear(&first)?, self.linear(&second)?)
        else {
            return self.refuse_with(
                at,
                "this pointer may lead into one array or another",
                "choose it before the region",
            );
        };
        a.level(size).index = self.term(Term::Select(condition, first, second));
        Ok(Path { may_leave_rows: a.may_leave_rows || b.may_leave_rows, ..a })
    }

    fn advance(
        &mut self,
        level: &mut Level,
        operator: Binary,
        index: ExprId,
        allow_data: bool,
    ) -> Outcome<()> {
        // Addresses are computed modulo 2^64 too, so an index of that width may wrap around.
        let is_wide = self.code[index].ty.integer().is_some_and(|ty| ty.bits == 64);
        let poly =
            self.attempt(|this| if is_wide { Ok(this.congruent(index)?.poly) } else { this.exact(index) })?;
        match poly {
            Ok(poly) => {
                level.index = level.index.add(&if operator == Binary::Sub { poly.neg() } else { poly })
            }
            Err(_) if allow_data => {
                self.writing_out(true, None, |this| this.advance_by_data(level, operator, index))?
            }
            Err(obstacle) => return Err(obstacle.into()),
        }
        Ok(())
    }

    /// Takes a sum apart, so that its affine terms still show how the counters move it.
    fn advance_by_data(&mut self, level: &mut Level, operator: Binary, index: ExprId) -> Outcome<()> {
        let code = self.code;
        let is_exact = |expr: ExprId| {
            code[expr]
                .ty
                .integer()
                .is_some_and(|ty| ty.bits == 64 || ty.signed && ty.bits == 32 && !code.signed_wraps)
        };
        let symbol = code.loaded_variable(index);
        let definition = symbol.map_or(Ok(None), |symbol| self.definition_of(symbol))?;
        let part = |this: &mut Self, level: &mut Level, operator, part| {
            this.descend(part, |this| this.advance(level, operator, part, true))
        };
        match (&code[index].kind, symbol.zip(definition).map(|(symbol, it)| (symbol, it.meaning, it.point))) {
            (&ExprKind::Binary(own @ (Binary::Add | Binary::Sub), a, b), _) if is_exact(index) => {
                part(self, level, operator, a)?;
                part(self, level, if own == operator { Binary::Add } else { Binary::Sub }, b)?;
            }
            (&ExprKind::Exact(operand), _) => part(self, level, operator, operand)?,
            (&ExprKind::Cast(operand), _)
                if is_exact(operand) && code[index].ty.integer().is_some_and(|ty| ty.bits == 64) =>
            {
                part(self, level, operator, operand)?;
            }
            (_, Some((_, Meaning::Beyond { start, point, distance, condition }, _))) => {
                level.index = if operator == Binary::Sub {
                    level.index.sub(&distance.into())
                } else {
                    level.index.add(&distance.into())
                };
                self.moved_from(point, condition, |this| part(this, level, operator, start))?;
            }
            (_, Some((symbol, Meaning::Assigned { value, .. }, point))) if self.makes_room(symbol, value) => {
                self.moved_from(point, value, |this| part(this, level, operator, value))?;
            }
            _ => {
                let value = self.value(index, 0)?;
                let mut range = value.range();
                let mut value = super::expressions::convert(value, Scalar::I64);
                if operator == Binary::Sub {
                    value = Expr::new(Scalar::I64, Op::Unary(crate::UnaryOp::Neg, value));
                    range = range.map(|(low, high)| (-high, -low));
                }
                level.add_data(Data { value, range });
            }
        }
        Ok(())
    }

    pub(super) fn size_of(&mut self, at: ExprId, mut ty: &Type) -> Outcome<Size> {
        let mut size = Size { bytes: 1, factors: Vec::new() };
        loop {
            let (count, inner) = match (&ty.kind, ty.layout(&self.code.unit.records)) {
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
        let variable = &self.code[symbol];
        if self.code.is_own(symbol) {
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
        let poly = if self.code.has_made(extent) {
            match self.affine(extent)? {
                poly if poly.depth() == 0 => poly,
                _ => return self.refuse(extent, "the length of this array changes inside the region"),
            }
        } else if self.is_unchanged(extent) {
            self.seeing(Scope::default(), |this| this.affine(extent))?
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
        let node = &self.code[expr];
        match node.kind {
            ExprKind::Variable(symbol) => {
                self.is_argument(symbol)
                    && self.is_visible(symbol)
                    && !self.code[symbol].is_written_in(&(node.token..usize::MAX))
            }
            ExprKind::Int(_) | ExprKind::Load(_) | ExprKind::Cast(_) | ExprKind::Binary(..) => {
                node.kind.operands().into_iter().all(|operand| self.is_unchanged(operand))
            }
            _ => false,
        }
    }
}
