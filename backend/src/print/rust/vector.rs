//! Vectors in stable Rust, which has no portable vector type.
//!
//! A vector that fills an x86 register has the type of `core::arch`, and its common operations are
//! intrinsics. Any other operation is written for each lane of an array, which LLVM joins again.

use std::fmt::Display;

use polyloom_scop::{BinaryOp, Comparison, Type};

use super::Printer;
use super::scalar::scalar_name;
use crate::ir::{Address, Masked, Op, Ty, Value};
use crate::print::comma_separated;

pub const ARCH: &str = "use ::core::arch::x86_64::*;\n";

const LANES: &str = "/// The vector whose lane `$lane` is `$value`.
macro_rules! lanes {
    ($lane:ident in $($position:literal)* => $value:expr) => {
        core::mem::transmute([$({ let $lane: usize = $position; $value }),*])
    };
}
";

/// It leaves the compiler less to inline than `read_unaligned` and `write_unaligned` do.
const UNALIGNED: &str = "#[repr(C, packed)]\nstruct Unaligned<T>(T);\n";

impl Printer<'_> {
    /// The prefix of the intrinsics for `ty`, if the target has registers of that size.
    fn register(&self, ty: Ty) -> Option<&'static str> {
        let (prefix, feature) = match (ty.bytes(), ty.scalar.is_float()) {
            (16, _) => ("_mm", "sse4.1"),
            (32, true) => ("_mm256", "avx"),
            (32, false) => ("_mm256", "avx2"),
            (64, true) => ("_mm512", "avx512f"),
            (64, false) => ("_mm512", "avx512bw"),
            _ => return None,
        };
        (self.function.has_feature(feature) || self.function.has_register(ty)).then_some(prefix)
    }

    pub(super) fn type_name(&mut self, ty: Ty) -> String {
        if !ty.is_vector() {
            return scalar_name(ty.scalar);
        }
        if self.register(ty).is_none() {
            return array(ty);
        }
        self.needs(ARCH);
        let kind = match ty.scalar {
            Type::F32 => "",
            Type::F64 => "d",
            _ => "i",
        };
        format!("__m{}{kind}", 8 * ty.bytes())
    }

    /// The place of the vector that starts at an element.
    pub(super) fn vector_at(&mut self, ty: Ty, address: &Address) -> String {
        self.needs(UNALIGNED);
        format!("(*({} as *mut Unaligned<{}>)).0", self.element(address), self.type_name(ty))
    }

    pub(super) fn lane(&self, vector: Value, position: impl Display) -> String {
        let ty = self.function.ty(vector);
        match self.register(ty) {
            Some(_) => {
                format!("core::mem::transmute::<_, {}>({})[{position}]", array(ty), self.value(vector))
            }
            None => format!("{}[{position}]", self.value(vector)),
        }
    }

    pub(super) fn vector(&mut self, ty: Ty, op: &Op) -> String {
        if let Some(intrinsic) = self.intrinsic(ty, op) {
            return format!("{intrinsic}({})", comma_separated(op.operands().iter().map(|a| self.value(*a))));
        }
        if let Some(text) = self
            .comparison(ty, op)
            .or_else(|| self.choice(ty, op))
            .or_else(|| self.conversion(ty, op))
            .or_else(|| self.narrow_shuffle(ty, op))
        {
            return format!("core::mem::transmute({text})");
        }
        if let (&Op::DotPairs(a, b, c), Some(prefix)) = (op, self.register(ty)) {
            let [a, b, c] = [a, b, c].map(|operand| self.value(operand));
            return format!("{prefix}_add_epi32({c}, {prefix}_madd_epi16({a}, {b}))");
        }
        let lane = |value| self.lane(value, "l");
        let each = match op {
            Op::Load(address) => return self.vector_at(ty, address),
            Op::Build(lanes) => {
                return format!(
                    "core::mem::transmute([{}])",
                    comma_separated(lanes.iter().map(|a| self.value(*a)))
                );
            }
            Op::Splat(a) => return format!("core::mem::transmute([{}; {}])", self.value(*a), ty.lanes),
            Op::Shuffle(a, b, picks) => {
                let [first, second] = [a, b].map(|side| self.lane(*side, format_args!("l % {}", ty.lanes)));
                let pick = format!("if l < {} {{ {first} }} else {{ {second} }}", ty.lanes);
                return self.for_lanes(picks.iter().copied(), &pick);
            }
            Op::Compare(..) => {
                format!("-{}::from({})", scalar_name(ty.scalar), self.arithmetic(ty.scalar, op, lane))
            }
            Op::Select(mask, a, b) => {
                format!("if {} < 0 {{ {} }} else {{ {} }}", lane(*mask), lane(*a), lane(*b))
            }
            _ => self.arithmetic(ty.scalar, op, lane),
        };
        self.for_lanes(0..ty.lanes, &each)
    }

    pub(super) fn any(&self, mask: Value) -> String {
        let signs = match self.function.ty(mask).bytes() {
            16 => "_mm_movemask_epi8",
            32 => "_mm256_movemask_epi8",
            _ => "_mm512_movepi8_mask",
        };
        format!("{signs}({}) != 0", self.value(mask))
    }

    pub(super) fn masked(&mut self, access: &Masked) {
        let ty = self.function.ty(access.value);
        let prefix = self.register(ty).expect("the pass for masks leaves only those of registers");
        let (lanes, [mask, value]) =
            (suffix(ty.scalar), [access.mask, access.value].map(|it| self.value(it)));
        let at = format!("{}.cast()", self.element(&access.address));
        let bits = format!("_mm512_mov{}_mask({mask})", suffix(ty.condition().scalar));
        let call = match (ty.bytes(), access.is_store) {
            (64, true) => format!("_mm512_mask_storeu_{lanes}({at}, {bits}, {value})"),
            (64, false) => format!("_mm512_maskz_loadu_{lanes}({bits}, {at})"),
            (_, true) => format!("{prefix}_maskstore_{lanes}({at}, {mask}, {value})"),
            (_, false) => format!("{prefix}_maskload_{lanes}({at}, {mask})"),
        };
        let line =
            if access.is_store { call } else { format!("let {} = {call}", self.declared(access.value)) };
        self.line(line + ";");
    }

    fn for_lanes(&mut self, positions: impl Iterator<Item = u32>, value: &str) -> String {
        self.needs(LANES);
        format!("lanes!(l in {} => {value})", comma_separated(positions).replace(',', ""))
    }

    /// The intrinsic that takes the operands of `op` in their order.
    fn intrinsic(&self, ty: Ty, op: &Op) -> Option<String> {
        let prefix = self.register(ty)?;
        let suffix = suffix(ty.scalar);
        let bitwise = |name| Some(format!("{prefix}_{name}_si{}", 8 * ty.bytes()));
        let name = match (op, ty.scalar.is_float()) {
            (Op::Binary(BinaryOp::Add, ..), _) => "add",
            (Op::Binary(BinaryOp::Sub, ..), _) => "sub",
            (Op::Binary(BinaryOp::Mul, ..), true) => "mul",
            (Op::Binary(BinaryOp::Mul, ..), false) if matches!(ty.scalar.bytes(), 2 | 4) => "mullo",
            (Op::Binary(BinaryOp::Div, ..), true) => "div",
            (Op::Binary(BinaryOp::And, ..), _) => return bitwise("and"),
            (Op::Binary(BinaryOp::Or, ..), _) => return bitwise("or"),
            (Op::Binary(BinaryOp::Xor, ..), _) => return bitwise("xor"),
            (Op::MulAdd(..), _) if self.function.has_feature("fma") => "fmadd",
            (Op::Distances(..), _) => return Some(format!("{prefix}_sad_epu8")),
            (Op::Splat(_), true) => "set1",
            _ => return None,
        };
        Some(format!("{prefix}_{name}_{suffix}"))
    }

    /// The prefix for `ty`, if masks of its size can be made and used.
    fn masked_register(&self, ty: Ty) -> Option<&'static str> {
        let has_masks = ty.bytes() < 64 || self.function.has_feature("avx512dq");
        self.register(ty.condition()).and(self.register(ty)).filter(|_| has_masks)
    }

    fn comparison(&self, mask: Ty, op: &Op) -> Option<String> {
        let Op::Compare(comparison, a, b) = *op else { return None };
        let ty = self.function.ty(a);
        let (prefix, lanes, [a, b]) =
            (self.masked_register(ty)?, suffix(ty.scalar), [a, b].map(|v| self.value(v)));
        let (name, predicate) = match comparison {
            Comparison::Eq => ("eq", "EQ_OQ"),
            Comparison::Ne => ("neq", "NEQ_UQ"),
            Comparison::Lt => ("lt", "LT_OQ"),
            Comparison::Le => ("le", "LE_OQ"),
            Comparison::Gt => ("gt", "GT_OQ"),
            Comparison::Ge => ("ge", "GE_OQ"),
        };
        let is_signed = ty == ty.as_integer(true);
        let spread = |bits: String| format!("_mm512_movm_{}({bits})", suffix(mask.scalar));
        Some(match (ty.bytes(), ty.scalar.is_float()) {
            (16, true) => format!("_mm_cmp{name}_{lanes}({a}, {b})"),
            (32, true) => format!("_mm256_cmp_{lanes}::<_CMP_{predicate}>({a}, {b})"),
            (_, true) => spread(format!("_mm512_cmp_{lanes}_mask::<_CMP_{predicate}>({a}, {b})")),
            (64, false) if is_signed => spread(format!("_mm512_cmp{name}_{lanes}_mask({a}, {b})")),
            (64, false) => spread(format!("_mm512_cmp{name}_{}_mask({a}, {b})", lanes.replace("epi", "epu"))),
            // Narrower integers have only these, and the widest lanes need SSE4.2.
            _ if !self.function.has_feature("sse4.2") => return None,
            _ => match comparison {
                Comparison::Eq => format!("{prefix}_cmpeq_{lanes}({a}, {b})"),
                Comparison::Gt if is_signed => format!("{prefix}_cmpgt_{lanes}({a}, {b})"),
                Comparison::Lt if is_signed => format!("{prefix}_cmpgt_{lanes}({b}, {a})"),
                _ => return None,
            },
        })
    }

    /// A lane of a mask has all its bits alike, so bytes may be chosen one by one.
    fn choice(&self, ty: Ty, op: &Op) -> Option<String> {
        let Op::Select(mask, a, b) = *op else { return None };
        let (prefix, lanes, [mask, a, b]) =
            (self.masked_register(ty)?, suffix(ty.scalar), [mask, a, b].map(|v| self.value(v)));
        Some(match (ty.bytes(), ty.scalar.is_float()) {
            (64, _) => format!(
                "_mm512_mask_blend_{lanes}(_mm512_mov{}_mask({mask}), {b}, {a})",
                suffix(ty.condition().scalar)
            ),
            (_, true) => format!("{prefix}_blendv_{lanes}({b}, {a}, core::mem::transmute({mask}))"),
            (_, false) => format!("{prefix}_blendv_epi8({b}, {a}, {mask})"),
        })
    }

    /// LLVM does not join a shuffle of bytes or shorts again. One instruction picks bytes within each half of a
    /// register, or gives zero for a negative position. So each side is tried as it is, and with its halves swapped.
    fn narrow_shuffle(&self, ty: Ty, op: &Op) -> Option<String> {
        let Op::Shuffle(a, b, picks) = op else { return None };
        let (size, bytes) = (ty.scalar.bytes(), ty.bytes());
        let prefix = self.register(ty).filter(|_| size <= 2 && bytes <= 32)?;
        let sources: Vec<u32> = picks.iter().flat_map(|pick| pick * size..(pick + 1) * size).collect();
        let term = |(side, value, is_swapped): (u32, &Value, bool)| {
            let position = |(to, from): (u32, &u32)| {
                let is_here = from / bytes == side && (from % bytes / 16 != to / 16) == is_swapped;
                if is_here { (from % 16) as i8 } else { -1 }
            };
            let positions: Vec<i8> = (0..).zip(&sources).map(position).collect();
            let value = self.value(*value);
            let value = if is_swapped { format!("_mm256_permute4x64_epi64::<0x4e>({value})") } else { value };
            let is_used = positions.iter().any(|position| *position >= 0);
            is_used.then(|| {
                format!(
                    "{prefix}_shuffle_epi8({value}, core::mem::transmute::<[i8; {bytes}], _>({positions:?}))"
                )
            })
        };
        let terms = [(0, a, false), (0, a, true), (1, b, false), (1, b, true)].into_iter().filter_map(term);
        terms.reduce(|x, y| format!("{prefix}_or_si{}({x}, {y})", 8 * bytes))
    }

    /// Integers in lanes of another width, if both vectors fill a register.
    fn resized(&self, ty: Ty, vector: Value) -> Option<String> {
        let (from, value) = (self.function.ty(vector), self.value(vector));
        let (prefix, bits, lanes) =
            (self.register(from).and(self.register(ty))?, 8 * from.scalar.bytes(), suffix(ty.scalar));
        if from.bytes() < ty.bytes() {
            let sign = if from == from.as_integer(true) { 'i' } else { 'u' };
            return Some(format!("{prefix}_cvtep{sign}{bits}_{lanes}({value})"));
        }
        if from.bytes() == 64 {
            return Some(format!("_mm512_cvtepi{bits}_{lanes}({value})"));
        }
        // Each half of the register gathers the low parts of its lanes in its first eight bytes.
        let size = ty.scalar.bytes();
        let positions: Vec<u32> = (0..32).map(|to| to % 8 / size * 2 * size + to % size).collect();
        let gathered =
            format!("_mm256_shuffle_epi8({value}, core::mem::transmute::<[i8; 32], _>({positions:?}))");
        Some(format!("_mm256_castsi256_si128(_mm256_permute4x64_epi64::<8>({gathered}))"))
    }

    /// The conversions between registers that x86 makes as Rust does.
    fn conversion(&self, ty: Ty, op: &Op) -> Option<String> {
        let Op::Cast(a) = *op else { return None };
        let from = self.function.ty(a);
        if from.bytes() == ty.bytes() && from.scalar.is_float() == ty.scalar.is_float() {
            return Some(self.value(a));
        }
        if from.scalar.is_integer() && ty.scalar.is_integer() {
            return self.resized(ty, a);
        }
        let prefix = self.register(from).filter(|_| (from.scalar, ty.scalar) == (Type::I32, Type::F32))?;
        Some(format!("{prefix}_cvtepi32_ps({})", self.value(a)))
    }
}

/// How the names of intrinsics end for such lanes.
fn suffix(scalar: Type) -> String {
    match scalar {
        Type::F32 => "ps".to_owned(),
        Type::F64 => "pd".to_owned(),
        integer => format!("epi{}", 8 * integer.bytes()),
    }
}

fn array(ty: Ty) -> String {
    format!("[{}; {}]", scalar_name(ty.scalar), ty.lanes)
}
