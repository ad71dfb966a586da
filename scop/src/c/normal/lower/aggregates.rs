//! Structs, small arrays and complex numbers, as lists of their *parts*: the numbers and pointers in them.
//!
//! The padding of a struct counts as bytes, so that a copy leaves memory just as the compiler's does.

use super::{Binding, Lowered, Lowering};
use crate::c::liveness;
use crate::c::normal::Step;
use crate::c::syntax::{ExprId, ExprKind, Obstacle, SymbolId};
use crate::c::types::{Extent, Integer, Kind, Type};

/// The largest aggregate that is copied part by part, in bytes.
const MAX_BYTES: u64 = 4096;

/// The members of a struct or a complex number with their offsets, and integers that fill the gaps.
fn members(ty: &Type, records: &[crate::c::types::Record]) -> Option<Vec<(u64, Type)>> {
    let size = ty.layout(records)?.size;
    let declared: Vec<(u64, Type)> = match &ty.kind {
        Kind::Complex(part) => vec![(0, (**part).clone()), (size / 2, (**part).clone())],
        Kind::Record(record) if !records[*record].is_union => {
            let members = records[*record].members.iter();
            members.map(|(_, field)| Some((field.offset?, field.ty.clone()))).collect::<Option<_>>()?
        }
        _ => return None,
    };
    let (mut all, mut end) = (Vec::new(), 0_u64);
    for (offset, member) in declared.into_iter().map(|(offset, ty)| (offset, Some(ty))).chain([(size, None)])
    {
        while end < offset {
            let bytes = 1 << end.trailing_zeros().min((offset - end).ilog2()).min(3);
            all.push((end, Integer { bits: 8 * bytes, signed: false }.into()));
            end += u64::from(bytes);
        }
        let Some(member) = member else { break };
        end += member.layout(records)?.size;
        all.push((offset, member));
    }
    Some(all)
}

impl Lowering<'_> {
    /// Whether each part of such an aggregate can be a variable of its own.
    pub(super) fn can_split(&self, ty: &Type) -> bool {
        let records = &self.unit.records;
        let is_plain = |(_, member): &(u64, Type)| {
            !member.volatile
                && (member.is_arithmetic() || member.pointee().is_some() || self.can_split(member))
        };
        ty.layout(records).is_some_and(|layout| layout.size <= MAX_BYTES)
            && members(ty, records).is_some_and(|members| !ty.volatile && members.iter().all(is_plain))
    }

    pub(super) fn variable(&mut self, symbol: SymbolId, token: usize) -> ExprId {
        let variable = &self.unit[symbol];
        match self.frame.bindings.get(&symbol) {
            Some(&Binding::Object(object)) => {
                return self.code.node(self.code[object].kind.clone(), self.code[object].ty.clone(), token);
            }
            Some(&Binding::Value(value)) => {
                let copy = self.declare(variable.name, self.code[value].ty.clone(), token, false);
                self.steps.push(Step::Assign(copy, value));
                return copy;
            }
            None => {}
        }
        let object = self.code.variable(symbol, token);
        // A struct of the function that only the region needs gives way to one of its own.
        let is_scratch = self.calls.is_empty()
            && self.can_split(&variable.ty)
            && variable.is_written_in(&self.region)
            && !liveness::is_live_out(self.around.function, variable, &self.region);
        let copied = is_scratch.then(|| {
            self.apart(|this| {
                let (copy, parts) = (
                    this.declare(variable.name, variable.ty.clone(), token, false),
                    this.loaded_parts(object)?,
                );
                this.store(copy, parts).map(|()| copy)
            })
        });
        let Some(Ok((copy, steps))) = copied else { return object };
        self.prologue.extend(steps);
        self.frame.bindings.insert(symbol, Binding::Object(copy));
        copy
    }

    pub(super) fn member(&mut self, whole: ExprId, offset: u64, ty: Type, token: usize) -> ExprId {
        let (mut outermost, mut total) = (whole, offset);
        while let ExprKind::Member(outer, within) = self.code[outermost].kind {
            (outermost, total) = (outer, total + within);
        }
        match self.code[outermost].kind {
            ExprKind::Variable(symbol) if self.split.contains(&symbol) && !ty.is_aggregate() => {
                let (code, name) = (&mut self.code, ty.unqualified());
                let new = || code.local(code[symbol].name, name, code[symbol].scope.start, false);
                let part = *self.members.entry((symbol, total)).or_insert_with(new);
                self.code.variable(part, token)
            }
            _ => self.code.node(ExprKind::Member(whole, offset), ty, token),
        }
    }

    /// The objects that are the parts of an object, in the order of their addresses.
    pub(super) fn leaves(&mut self, object: ExprId) -> Lowered<Vec<ExprId>> {
        let (ty, token) = (self.code[object].ty.clone(), self.code[object].token);
        if !ty.is_aggregate() && !ty.volatile {
            return Ok(vec![object]);
        }
        let is_small =
            !ty.volatile && ty.layout(&self.unit.records).is_some_and(|layout| layout.size <= MAX_BYTES);
        let inner: Vec<ExprId> = match (&ty.kind, members(&ty, &self.unit.records)) {
            (Kind::Array(element, Extent::Constant(count)), _) if is_small => {
                let first = self.code.node(ExprKind::Address(object), (**element).clone().pointer(), token);
                let each = (0..(*count).min(MAX_BYTES)).map(|index| {
                    let index = self.code.int(index.into(), Integer::INT, token);
                    self.code.element(first, index)
                });
                each.collect()
            }
            (_, Some(members)) if is_small => {
                members.into_iter().map(|(offset, ty)| self.member(object, offset, ty, token)).collect()
            }
            _ => {
                let cause =
                    "a copy of a union, or of a large, packed or `volatile` aggregate, is not modelled";
                return Err(Obstacle::new(token, cause).help("copy the members that are needed"));
            }
        };
        self.check_size(token)?;
        Ok(inner.into_iter().map(|part| self.leaves(part)).collect::<Lowered<Vec<_>>>()?.concat())
    }

    pub(super) fn loaded_parts(&mut self, object: ExprId) -> Lowered<Vec<ExprId>> {
        Ok(self.leaves(object)?.into_iter().map(|leaf| self.code.load(leaf)).collect())
    }

    /// The same aggregate, at an address that the stores to its parts cannot change.
    pub(super) fn pinned(&mut self, object: ExprId) -> ExprId {
        let (ty, token) = (self.code[object].ty.clone(), self.code[object].token);
        let is_stable = |symbol| !self.members.values().any(|member| *member == symbol);
        if !ty.is_aggregate()
            || !self.code.reads_memory(object) && !self.code.mentions(object, |it| !is_stable(it))
        {
            return object;
        }
        let address = self.code.node(ExprKind::Address(object), ty.clone().pointer(), token);
        let address = self.saved(address);
        self.code.node(ExprKind::Deref(address), ty, token)
    }

    /// The parts of a value. A number, a vector or a pointer is its own only part.
    pub(super) fn parts(&mut self, expr: ExprId) -> Lowered<Vec<ExprId>> {
        let node = &self.unit[expr];
        match node.kind {
            _ if !node.ty.is_aggregate() && !matches!(node.ty.kind, Kind::Void) => {
                Ok(vec![self.value(expr)?])
            }
            ExprKind::Load(object) => {
                let object = self.object(object)?;
                let object = self.pinned(object);
                self.loaded_parts(object)
            }
            ExprKind::List(ref items) => self.listed(&node.ty, items, node.token),
            ExprKind::Cast(_) | ExprKind::Unary(..) | ExprKind::Binary(..) if node.ty.part().is_some() => {
                self.complex_operation(expr)
            }
            ExprKind::Unsupported(_) | ExprKind::Postfix(_) => self.unsupported(expr),
            _ => self.sequenced(expr),
        }
    }

    fn listed(&mut self, ty: &Type, items: &[(u64, ExprId)], token: usize) -> Lowered<Vec<ExprId>> {
        let operands: Vec<ExprId> = items.iter().map(|item| item.1).collect();
        let values = self.unsequenced(&operands, Self::parts)?;
        let model = self.code.node(ExprKind::List(Vec::new()), ty.clone(), token);
        let (mut parts, mut offset, mut given) = (Vec::new(), 0, Vec::new());
        for leaf in self.leaves(model)? {
            // An empty struct has the offset of the member after it.
            let mut each = items.iter().zip(&values);
            if let Some((_, value)) = each.find(|(item, value)| item.0 == offset && !value.is_empty()) {
                given = value.iter().rev().copied().collect();
            }
            let (ty, zero) = (self.code[leaf].ty.clone(), self.code.int(0, Integer::INT, token));
            offset += ty.layout(&[]).map_or(0, |layout| layout.size);
            parts.push(given.pop().unwrap_or_else(|| self.code.convert(zero, &ty)));
        }
        Ok(parts)
    }

    /// Stores the parts as if all were read before any is written.
    pub(super) fn store(&mut self, object: ExprId, mut parts: Vec<ExprId>) -> Lowered<()> {
        let leaves = self.leaves(object)?;
        if leaves.len() != parts.len() {
            return Err(Obstacle::new(
                self.code[object].token,
                "this conversion of an aggregate is not modelled",
            ));
        }
        for (position, part) in parts.iter_mut().enumerate().skip(1) {
            let (code, own) = (&self.code, leaves[position]);
            let is_earlier =
                |symbol| leaves[..position].iter().any(|leaf| code.plain_variable(*leaf) == Some(symbol));
            // Two aggregates of one type are the same or do not overlap, so the same part of another is safe.
            let mut may_be_earlier = |load: ExprId| match code[load].kind {
                ExprKind::Load(other) if code.plain_variable(other).is_none() => {
                    !self.is_same_part(object, own, other)
                }
                _ => false,
            };
            let is_in_memory = code.plain_variable(own).is_none();
            if code.mentions(*part, is_earlier) || is_in_memory && code.any(*part, &mut may_be_earlier) {
                *part = self.saved(*part);
            }
        }
        self.steps.extend(leaves.into_iter().zip(parts).map(|(leaf, part)| Step::Assign(leaf, part)));
        Ok(())
    }

    /// Whether `b` lies in an aggregate of the type of `whole` just where `a` lies in `whole`.
    fn is_same_part(&self, whole: ExprId, a: ExprId, b: ExprId) -> bool {
        match (&self.code[a].kind, &self.code[b].kind) {
            (&ExprKind::Member(x, i), &ExprKind::Member(y, j)) => {
                i == j
                    && self.code[x].ty.computes_like(&self.code[y].ty)
                    && (x == whole || self.is_same_part(whole, x, y))
            }
            _ => false,
        }
    }

    /// The parts of a value, converted as if by assignment.
    pub(super) fn converted(&mut self, parts: Vec<ExprId>, from: &Type, to: &Type) -> Vec<ExprId> {
        match (to.part(), &parts[..]) {
            (Some(part), &[real, ..]) => {
                let zero = self.code.int(0, Integer::INT, self.code[real].token);
                [real, parts.get(1).copied().unwrap_or(zero)].map(|one| self.code.convert(one, part)).to_vec()
            }
            (None, &[only, ..]) if !to.is_aggregate() && (from.part().is_none() || to.is_floating()) => {
                vec![self.code.convert(only, to)]
            }
            _ => parts,
        }
    }

    pub(super) fn store_converted(&mut self, object: ExprId, value: ExprId) -> Lowered<()> {
        let parts = self.parts(value)?;
        let parts = self.converted(parts, &self.unit[value].ty, &self.code[object].ty.clone());
        self.store(object, parts)
    }
}
