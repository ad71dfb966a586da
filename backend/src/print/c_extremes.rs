//! The minimum and the maximum of vectors in C.
//!
//! GNU C can only write them as a comparison and a blend. clang makes one instruction of that again;
//! gcc does not, and has built-in functions instead.

use std::collections::HashMap;

use polyloom_scop::{Comparison, Type};

use crate::ir::{Function, Inst, Op, Ty, Value};

/// `a < b ? a : b` or `a > b ? a : b`. That is what x86 computes for NaNs and signed zeros too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Extreme {
    pub ty: Ty,
    is_minimum: bool,
}

/// The choices that are one, if the target has an instruction for it.
pub fn extremes(function: &Function) -> HashMap<Value, Extreme> {
    let (mut comparisons, mut found) = (HashMap::new(), HashMap::new());
    function.body.walk(&mut |inst| match *inst {
        Inst::Let(mask, Op::Compare(comparison, x, y)) => drop(comparisons.insert(mask, (comparison, x, y))),
        Inst::Let(result, Op::Select(mask, a, b)) => {
            let ty = function.ty(result);
            let Some(&(comparison, x, y)) = comparisons.get(&mask).filter(|_| has_instruction(function, ty))
            else {
                return;
            };
            let is_less = match comparison {
                Comparison::Lt | Comparison::Gt => comparison == Comparison::Lt,
                Comparison::Le | Comparison::Ge if ty.scalar.is_integer() => comparison == Comparison::Le,
                _ => return,
            };
            if (a, b) == (x, y) || (a, b) == (y, x) {
                found.insert(result, Extreme { ty, is_minimum: is_less == (a == x) });
            }
        }
        _ => {}
    });
    found
}

fn has_instruction(function: &Function, ty: Ty) -> bool {
    matches!(ty.scalar, Type::F32 | Type::F64 | Type::I32 | Type::U32) && function.has_register(ty)
}

impl Extreme {
    fn operation(self) -> &'static str {
        if self.is_minimum { "min" } else { "max" }
    }

    /// The macro that takes the mask and the two choices. `vector` names their type.
    pub fn name(self, vector: &str) -> String {
        format!("{vector}_{}", self.operation())
    }

    /// `signed` names the type of the mask, and `blend` is the portable form.
    pub fn definition(self, vector: &str, signed: &str, blend: &str) -> String {
        let (operation, bits, is_float) = (self.operation(), 8 * self.ty.bytes(), self.ty.scalar.is_float());
        let stem = match self.ty.scalar {
            Type::F32 => format!("{operation}ps"),
            Type::F64 => format!("{operation}pd"),
            Type::I32 => format!("p{operation}sd"),
            _ => format!("p{operation}ud"),
        };
        let cast = if is_float { vector } else { signed };
        // The widest take what masked lanes get, a mask of all lanes, and for floats the current rounding.
        let (suffix, more) = match (bits, is_float) {
            (512, true) => ("512_mask".to_owned(), ", a, -1, 4".to_owned()),
            (512, false) => ("512_mask".to_owned(), format!(", ({cast})a, -1")),
            (128, true) => Default::default(),
            _ => (bits.to_string(), String::new()),
        };
        let builtin =
            format!("((void)mask, ({vector})__builtin_ia32_{stem}{suffix}(({cast})a, ({cast})b{more}))");
        let head = format!("#define {}(mask, a, b)", self.name(vector));
        format!("#ifdef __clang__\n{head} {blend}\n#else\n{head} {builtin}\n#endif\n")
    }
}
