//! Proves that two accesses touch different elements.

use std::collections::HashMap;

use crate::ir::{Address, Function, Inst, Linear, Op, Ty, Value};

/// How many bounds one proof may substitute. The work can double with each.
const MAX_SUBSTITUTIONS: u32 = 8;

/// A load or a store.
#[derive(Clone, Debug)]
pub struct Reference {
    pub address: Address,
    pub ty: Ty,
    /// What was loaded or stored.
    pub value: Value,
    pub is_store: bool,
}

impl Reference {
    pub fn of(inst: &Inst, function: &Function) -> Option<Self> {
        let (address, value, is_store) = match inst {
            Inst::Let(value, Op::Load(address)) => (address, *value, false),
            Inst::Store(address, value) => (address, *value, true),
            _ => return None,
        };
        Some(Self { address: address.clone(), ty: function.ty(value), value, is_store })
    }

    pub fn same_elements(&self, other: &Self) -> bool {
        self.ty == other.ty && self.address == other.address
    }
}

enum Bounds {
    Between(Linear, Linear),
    Min(Linear, Linear),
    Max(Linear, Linear),
}

/// What is known about each counter, minimum and maximum wherever it is visible.
pub struct Ranges(HashMap<Value, Bounds>);

impl Ranges {
    pub fn of(function: &Function) -> Self {
        let mut known = HashMap::new();
        function.body.walk(&mut |inst| {
            known.extend(match inst {
                Inst::For(scan) => {
                    Some((scan.counter, Bounds::Between(scan.lower.clone(), scan.upper.clone())))
                }
                Inst::Let(value, Op::Min(a, b)) => Some((*value, Bounds::Min(a.clone(), b.clone()))),
                Inst::Let(value, Op::Max(a, b)) => Some((*value, Bounds::Max(a.clone(), b.clone()))),
                _ => None,
            });
        });
        Self(known)
    }

    /// Whether the two share no element when both see the same value under each name.
    pub fn disjoint(&self, a: &Reference, b: &Reference) -> bool {
        let rank = a.address.subscripts.len();
        let mut pairs = a.address.subscripts.iter().zip(&b.address.subscripts).zip(1..);
        a.address.memory != b.address.memory
            || pairs.any(|((x, y), dimension)| {
                let width = |of: &Reference| if dimension == rank { of.ty.lanes.into() } else { 1i64 };
                match x.offset_from(y) {
                    Some(offset) => offset >= width(b) || -offset >= width(a),
                    None => {
                        let difference = x.clone() - y.clone();
                        self.not_negative(&(difference.clone() - width(b)), MAX_SUBSTITUTIONS)
                            || self.not_negative(&(difference * -1 - width(a)), MAX_SUBSTITUTIONS)
                    }
                }
            })
    }

    /// Replaces the newest value by a bound, which mentions older values only, until a constant is left.
    fn not_negative(&self, form: &Linear, fuel: u32) -> bool {
        let Some(&(value, factor)) = form.terms().last() else {
            return form.constant() >= 0;
        };
        let with = |bound| self.not_negative(&form.substitute(value, bound), fuel - 1);
        match self.0.get(&value).filter(|_| fuel > 0) {
            None => false,
            Some(Bounds::Between(lower, upper)) => with(if factor > 0 { lower } else { upper }),
            Some(Bounds::Max(a, b)) if factor > 0 => with(a) || with(b),
            Some(Bounds::Min(a, b)) if factor < 0 => with(a) || with(b),
            Some(Bounds::Min(a, b) | Bounds::Max(a, b)) => with(a) && with(b),
        }
    }
}
