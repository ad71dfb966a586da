//! Masks in C, through the built-in functions that gcc and clang share.
//!
//! GNU C has no operator for them. The pass for masks leaves only those that the target has instructions for.

use polyloom_scop::Type;

use super::c_expression::Expressions;
use crate::ir::{Masked, Ty, Value};

impl Expressions<'_> {
    pub(super) fn any(&self, mask: Value) -> String {
        let bytes = self.function.ty(mask).bytes();
        let signs = if bytes == 64 { "cvtb2mask" } else { "pmovmskb" };
        format!("(__builtin_ia32_{signs}{}({}) != 0)", 8 * bytes, self.as_chars(mask))
    }

    /// A vector as the built-in functions take bytes: of plain `char`.
    pub(super) fn as_chars(&self, vector: Value) -> String {
        format!(
            "(char __attribute__((__vector_size__({})))){}",
            self.function.ty(vector).bytes(),
            self.value(vector)
        )
    }

    /// Integers move as floats of their width, which copies their bits.
    pub(super) fn masked(&mut self, access: &Masked) -> String {
        let ty = self.function.ty(access.value);
        let (scalar, kind, word) =
            if ty.scalar.bytes() == 4 { (Type::F32, "ps", 'd') } else { (Type::F64, "pd", 'q') };
        let (name, floats) = (self.ty(ty), self.ty(Ty { scalar, ..ty }));
        let (at, mask) = (self.pointer(&access.address), self.value(access.mask));
        let value = format!("({floats}){}", self.value(access.value));
        let bits = format!("__builtin_ia32_cvt{word}2mask512({mask})");
        let width = if ty.bytes() == 32 { "256" } else { "" };
        match (ty.bytes(), access.is_store) {
            (64, true) => format!("__builtin_ia32_storeu{kind}512_mask({at}, {value}, {bits})"),
            (64, false) => {
                format!("({name})__builtin_ia32_loadu{kind}512_mask({at}, ({floats}){{0}}, {bits})")
            }
            (_, true) => format!("__builtin_ia32_maskstore{kind}{width}({at}, {mask}, {value})"),
            (_, false) => format!("({name})__builtin_ia32_maskload{kind}{width}({at}, {mask})"),
        }
    }
}
