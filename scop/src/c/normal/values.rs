//! Runs steps on symbols: the value of each plain variable, in terms of the values before them.
//!
//! Stores to memory are passed over. Whoever moves a value past them must see to it that they do no harm.

use std::collections::{BTreeMap, BTreeSet};

use super::{Code, If, Step, any_step};
use crate::c::syntax::{ExprId, SymbolId};

/// The largest value when it is written out. It could otherwise double with each step.
const MAX_NODES: usize = 2048;

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Known(ExprId),
    /// It must not be read.
    Undefined,
    Unknown,
}

/// A variable without an entry has not changed.
#[derive(Clone, Default)]
pub struct Values(BTreeMap<SymbolId, Value>);

/// Whether the steps do nothing but choose values for plain variables.
pub fn only_sets_variables(code: &Code, steps: &[Step]) -> bool {
    !any_step(steps, &mut |step| match step {
        Step::Assign(target, _) => code.plain_variable(*target).is_none(),
        Step::Declare(_) | Step::If(_) => false,
        _ => true,
    })
}

impl Values {
    pub fn after(code: &mut Code, steps: &[Step]) -> Self {
        let mut values = Self::default();
        values.run(code, steps);
        values
    }

    pub fn with(pairs: impl IntoIterator<Item = (SymbolId, ExprId)>) -> Self {
        Self(pairs.into_iter().map(|(symbol, value)| (symbol, Value::Known(value))).collect())
    }

    /// The variables that have a new value, and that value.
    pub fn known(&self) -> impl Iterator<Item = (SymbolId, ExprId)> + '_ {
        self.0.iter().filter_map(|(symbol, value)| match value {
            Value::Known(expr) => Some((*symbol, *expr)),
            _ => None,
        })
    }

    /// The expression in terms of the values before the steps. The error is a variable that has none.
    pub fn evaluate(&self, code: &mut Code, expr: ExprId) -> Result<ExprId, Option<SymbolId>> {
        let mut missing = None;
        let value = code.rewrite(expr, &mut |code, part| {
            let symbol = code.loaded_variable(part)?;
            let Value::Known(value) = self.0.get(&symbol)? else {
                missing = Some(symbol);
                return None;
            };
            Some(*value)
        });
        if missing.is_none() && code.size(value) <= MAX_NODES { Ok(value) } else { Err(missing) }
    }

    fn run(&mut self, code: &mut Code, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Declare(symbol) => _ = self.0.insert(*symbol, Value::Undefined),
                Step::Assign(target, value) => {
                    if let Some(symbol) = code.plain_variable(*target) {
                        let value = self.evaluate(code, *value).map_or(Value::Unknown, Value::Known);
                        self.0.insert(symbol, value);
                    }
                }
                Step::If(branch) => self.branch(code, branch),
                _ => {
                    let written = code.written(std::slice::from_ref(step));
                    self.0.extend(written.into_iter().map(|symbol| (symbol, Value::Unknown)));
                }
            }
        }
    }

    fn branch(&mut self, code: &mut Code, branch: &If) {
        let condition = self.evaluate(code, branch.condition);
        let mut sides = [self.clone(), std::mem::take(self)];
        sides.iter_mut().zip(&branch.arms).for_each(|(side, arm)| side.run(code, arm));
        let symbols: BTreeSet<SymbolId> = sides.iter().flat_map(|side| side.0.keys().copied()).collect();
        for symbol in symbols {
            let [a, b] = sides.each_ref().map(|side| {
                let unchanged = || Value::Known(code.value_of(symbol, code[branch.condition].token));
                side.0.get(&symbol).copied().unwrap_or_else(unchanged)
            });
            let joined = match (a, b, condition) {
                _ if a == b => a,
                (Value::Undefined, only, _) | (only, Value::Undefined, _) => only,
                (Value::Known(a), Value::Known(b), Ok(condition))
                    if code.size(a) + code.size(b) <= MAX_NODES =>
                {
                    Value::Known(code.choice(condition, a, b))
                }
                _ => Value::Unknown,
            };
            self.0.insert(symbol, joined);
        }
    }
}
