//! Types and expressions in GNU C. Every expression is parenthesized unless it is a primary one.

use std::collections::{BTreeSet, HashMap, HashSet};

use polyloom_scop::{BinaryOp, Type, UnaryOp};

use super::c_extremes::{Extreme, extremes};
use super::{comma_separated, comparison_sign};
use crate::ir::{Address, Function, Linear, MemoryId, Op, SMALL_ALLOCATION, Ty, Value, interval};

pub fn scalar_name(scalar: Type) -> &'static str {
    match scalar {
        Type::Bool | Type::I32 => "int",
        Type::I8 => "signed char",
        Type::I16 => "short",
        Type::I64 => "long long",
        Type::U8 => "unsigned char",
        Type::U16 => "unsigned short",
        Type::U32 => "unsigned",
        Type::U64 => "unsigned long long",
        Type::F32 => "float",
        Type::F64 => "double",
        _ => "void *",
    }
}

/// Whether a conversion is written lane by lane. gcc 12 makes one instruction of that, and three or
/// more of `__builtin_convertvector`.
pub fn widens(to: Ty, from: Ty) -> bool {
    to.is_vector() && to.bytes() > from.bytes() && to.scalar.is_float() == from.scalar.is_float()
}

pub struct Expressions<'a> {
    pub function: &'a Function,
    variable_prefix: String,
    /// Values that are written out where they are used.
    pub inlined: HashMap<Value, String>,
    /// The vector types that need a typedef.
    pub vector_types: BTreeSet<Ty>,
    /// The same for the elements of arrays.
    pub element_types: BTreeSet<Type>,
    pub has_shuffle: bool,
    /// The results of [`Op::DotPairs`].
    dot_types: BTreeSet<Ty>,
    never_wrapping: HashSet<Value>,
    extremes: HashMap<Value, Extreme>,
}

impl<'a> Expressions<'a> {
    pub fn new(function: &'a Function, variable_prefix: Option<String>) -> Self {
        let never_wrapping = interval::never_wrapping(function);
        Self {
            function,
            variable_prefix: variable_prefix.unwrap_or_else(|| format!("{}_", function.name)),
            inlined: HashMap::new(),
            vector_types: BTreeSet::new(),
            element_types: BTreeSet::new(),
            has_shuffle: false,
            dot_types: BTreeSet::new(),
            never_wrapping,
            extremes: extremes(function),
        }
    }

    pub fn ty(&mut self, ty: Ty) -> String {
        if !ty.is_vector() {
            return scalar_name(ty.scalar).to_owned();
        }
        self.vector_types.insert(ty);
        format!("{}_{}x{}", self.function.name, format!("{:?}", ty.scalar).to_lowercase(), ty.lanes)
    }

    /// A type that may alias any other. The user's may differ from ours, as `long` does from `long long`.
    pub fn element_type(&mut self, scalar: Type) -> String {
        self.element_types.insert(scalar);
        format!("{}_{}", self.function.name, format!("{scalar:?}").to_lowercase())
    }

    pub fn value(&self, value: Value) -> String {
        self.inlined.get(&value).cloned().unwrap_or_else(|| match self.function.names.get(&value) {
            Some(name) => format!("{}{name}_v{}", self.variable_prefix, value.0),
            None => format!("{}v{}", self.variable_prefix, value.0),
        })
    }

    pub fn memory(&self, memory: MemoryId) -> String {
        format!("{}{}_m{}", self.variable_prefix, self.function.memories[memory.0].name, memory.0)
    }

    /// A sum with no parentheses around it.
    pub fn linear(&self, form: &Linear) -> String {
        form.to_text(|value| self.value(value))
    }

    /// The lvalue of type `ty` at a flattened address.
    pub fn element(&mut self, address: &Address, ty: Ty) -> String {
        let element = format!("{}[{}]", self.memory(address.memory), self.linear(&address.subscripts[0]));
        if ty.is_vector() { format!("*({} *)&{element}", self.ty(ty)) } else { element }
    }

    /// A pointer to a flattened address, with no claim that the element exists.
    pub fn pointer(&self, address: &Address) -> String {
        let (array, offset) = (self.memory(address.memory), self.linear(&address.subscripts[0]));
        format!("(void *)((__UINTPTR_TYPE__){array} + sizeof *{array} * (__UINTPTR_TYPE__)({offset}))")
    }

    pub fn op(&mut self, result: Value, op: &Op) -> String {
        let ty = self.function.ty(result);
        // Only in signed arithmetic does gcc follow small negative numbers, and choose narrow lanes.
        let may_be_signed = ty.bytes() >= 4 && self.never_wrapping.contains(&result);
        let name = self.ty(ty);
        let list = |values: &[Value]| comma_separated(values.iter().map(|v| self.value(*v)));
        match op {
            Op::Int(constant) => integer(ty.scalar, *constant),
            Op::Float(bits) => float(ty.scalar, f64::from_bits(*bits)),
            Op::Linear(form) => match form.as_constant() {
                Some(constant) => integer(Type::I64, constant.into()),
                None => format!("({})", self.linear(form)),
            },
            Op::Min(a, b) | Op::Max(a, b) => {
                let (a, b) = (self.linear(a), self.linear(b));
                format!("({a} {} {b} ? {a} : {b})", if matches!(op, Op::Min(..)) { '<' } else { '>' })
            }
            Op::FloorDiv(dividend, divisor) => {
                let dividend = self.linear(dividend);
                if divisor.count_ones() == 1 {
                    format!("(({dividend}) >> {})", divisor.trailing_zeros())
                } else {
                    format!("(({dividend}) / {divisor} - (({dividend}) % {divisor} < 0))")
                }
            }
            Op::Unary(UnaryOp::Neg, a) if ty.scalar.is_float() || may_be_signed => {
                format!("(-{})", self.value(*a))
            }
            Op::Unary(op, a) => {
                let sign = if *op == UnaryOp::Neg { '-' } else { '~' };
                format!("(({name}){sign}{})", self.unsigned(*a))
            }
            Op::Binary(BinaryOp::Xor, a, b) if ty == Ty::BOOL && self.value(*b) == "1" => {
                format!("(!{})", self.value(*a))
            }
            Op::Binary(op, a, b) => self.binary(ty, *op, [*a, *b], may_be_signed),
            Op::MulAdd(a, b, c) => format!("({} * {} + {})", self.value(*a), self.value(*b), self.value(*c)),
            Op::Compare(comparison, a, b) => {
                let test =
                    format!("({} {} {})", self.value(*a), comparison_sign(*comparison), self.value(*b));
                if ty.is_vector() { format!("(({name}){test})") } else { test }
            }
            Op::Select(mask, a, b) => {
                let [mask, a, b] = [mask, a, b].map(|value| self.value(*value));
                if !ty.is_vector() {
                    return format!("({mask} ? {a} : {b})");
                }
                let blend = self.blend(ty, [&mask, &a, &b]);
                self.extremes
                    .get(&result)
                    .map_or(blend, |extreme| format!("{}({mask}, {a}, {b})", extreme.name(&name)))
            }
            Op::Cast(a) if widens(ty, self.function.ty(*a)) => {
                let lane = |lane| format!("({}){}[{lane}]", scalar_name(ty.scalar), self.value(*a));
                format!("(({name}){{{}}})", comma_separated((0..ty.lanes).map(lane)))
            }
            Op::Cast(a) if ty.is_vector() => format!("__builtin_convertvector({}, {name})", self.value(*a)),
            Op::Cast(a) if self.function.ty(*a).scalar == Type::Pointer => {
                format!("(({name})(__UINTPTR_TYPE__){})", self.value(*a))
            }
            Op::Cast(a) => format!("(({name}){})", self.value(*a)),
            Op::Call(function, arguments) => {
                let suffix = if ty.scalar == Type::F32 { "f" } else { "" };
                let mut arguments: Vec<_> = arguments.iter().map(|value| self.value(*value)).collect();
                // In vectors, gcc takes this power for a square root, which differs at -0 and -infinity.
                if function.name() == "pow" && arguments[1] == float(ty.scalar, 0.5) {
                    arguments[1] = format!("(volatile {name}){{0.5}}");
                }
                format!("__builtin_{}{suffix}({})", function.name(), arguments.join(", "))
            }
            Op::Splat(a) => format!("(({name}){{{}}})", list(&vec![*a; ty.lanes as usize])),
            Op::Build(lanes) => format!("(({name}){{{}}})", list(lanes)),
            Op::Extract(a, lane) => format!("{}[{lane}]", self.value(*a)),
            Op::Shuffle(a, b, picks) => {
                let (operands, picks) = (list(&[*a, *b]), comma_separated(picks));
                self.has_shuffle = true;
                format!("{}_shuffle({}, {operands}, {picks})", self.function.name, self.ty(ty.condition()))
            }
            Op::DotPairs(a, b, c) => {
                let operands = list(&[*a, *b, *c]);
                self.dot_types.insert(ty);
                format!("{name}_dot({operands})")
            }
            Op::Distances(a, b) => {
                let [a, b] = [a, b].map(|bytes| self.as_chars(*bytes));
                format!("(({name})__builtin_ia32_psadbw{}({a}, {b}))", 8 * ty.bytes())
            }
            Op::Any(mask) => self.any(*mask),
            Op::Load(address) => self.element(address, ty),
            Op::Fetch(pointer) => {
                // The bytes may have been stored as another type of pointer.
                let field = format!(
                    "struct __attribute__((__packed__, __may_alias__)) {{ {name} {}; }}",
                    self.function.name
                );
                format!("((const {field} *){})->{}", self.value(*pointer), self.function.name)
            }
            Op::Offset(pointer, bytes) => {
                format!(
                    "((void *)((__UINTPTR_TYPE__){} + (__UINTPTR_TYPE__){}))",
                    self.value(*pointer),
                    self.value(*bytes)
                )
            }
            Op::Allocate(bytes) => {
                let (pointer, bytes) = (self.value(result), self.value(*bytes));
                format!(
                    "{bytes} <= {SMALL_ALLOCATION} ? (void *){pointer}_stack : __builtin_malloc((__SIZE_TYPE__){bytes})"
                )
            }
            Op::HasFeatures => format!("{}_supported()", self.function.name),
            Op::Threads => format!("((long long){}_threads())", self.function.name),
        }
    }

    fn blend(&mut self, ty: Ty, [mask, a, b]: [&str; 3]) -> String {
        let (name, bits) = (self.ty(ty), self.ty(ty.condition()));
        format!("(({name})(({mask} & ({bits}){a}) | (~{mask} & ({bits}){b})))")
    }

    /// The macros for [`Op::DotPairs`]. clang makes one instruction of VNNI by itself; gcc is told to where the
    /// whole file has that, unless an attribute `may_lack` it.
    pub fn dot_definitions(&mut self, may_lack: bool) -> String {
        let used = self.dot_types.clone();
        let define = |ty: Ty| {
            let (name, unsigned, bits) = (self.ty(ty), self.ty(ty.as_integer(false)), 8 * ty.bytes());
            let head = format!("#define {name}_dot(a, b, c)");
            let sum = |call: String| {
                format!("{head} (({name})(({unsigned})(c) + ({unsigned})__builtin_ia32_pmaddwd{bits}{call}))")
            };
            let by_gcc =
                if bits == 512 { format!("_mask(a, b, ({name}){{0}}, -1)") } else { "(a, b)".to_owned() };
            let has_vnni = match (may_lack, bits) {
                (true, _) => "0",
                (_, 512) => "defined __AVX512VNNI__",
                _ => "defined __AVXVNNI__ || defined __AVX512VNNI__ && defined __AVX512VL__",
            };
            let vnni = format!(
                "{head} (({name})__builtin_ia32_vpdpwssd_v{}si(c, ({name})(a), ({name})(b)))",
                ty.lanes
            );
            format!(
                "#ifdef __clang__\n{}\n#elif {has_vnni}\n{vnni}\n#else\n{}\n#endif\n",
                sum("(a, b)".to_owned()),
                sum(by_gcc)
            )
        };
        used.into_iter().map(define).collect()
    }

    /// The macros for minima and maxima.
    pub fn extreme_definitions(&mut self) -> String {
        let used: BTreeSet<Extreme> = self.extremes.values().copied().collect();
        let define = |extreme: Extreme| {
            let blend = self.blend(extreme.ty, ["mask", "a", "b"]);
            extreme.definition(&self.ty(extreme.ty), &self.ty(extreme.ty.condition()), &blend)
        };
        used.into_iter().map(define).collect()
    }

    /// The value in an unsigned type that C does not promote to a signed one.
    fn unsigned(&mut self, value: Value) -> String {
        let ty = self.function.ty(value);
        let promoted = !ty.is_vector() && ty.bytes() < 4;
        let unsigned = if promoted { Ty::scalar(Type::U32) } else { ty.as_integer(false) };
        if unsigned == ty {
            self.value(value)
        } else {
            format!("({}){}", self.ty(unsigned), self.value(value))
        }
    }

    fn binary(&mut self, ty: Ty, op: BinaryOp, [a, b]: [Value; 2], may_be_signed: bool) -> String {
        let (sign, can_overflow) = match op {
            BinaryOp::Add => ("+", !may_be_signed),
            BinaryOp::Sub => ("-", !may_be_signed),
            BinaryOp::Mul => ("*", !may_be_signed),
            BinaryOp::Shl => ("<<", true),
            BinaryOp::Div => ("/", false),
            BinaryOp::Rem => ("%", false),
            BinaryOp::And => ("&", false),
            BinaryOp::Or => ("|", false),
            BinaryOp::Xor => ("^", false),
            _ => (">>", false),
        };
        if ty.scalar.is_integer() && (can_overflow || ty.bytes() < 4) {
            let [a, b] =
                [a, b].map(|value| if can_overflow { self.unsigned(value) } else { self.value(value) });
            format!("(({})({a} {sign} {b}))", self.ty(ty))
        } else {
            format!("({} {sign} {})", self.value(a), self.value(b))
        }
    }
}

fn integer(scalar: Type, constant: i128) -> String {
    let suffix = match scalar {
        Type::Bool | Type::I32 => "",
        Type::U32 => "U",
        Type::I64 => "LL",
        Type::U64 => "ULL",
        _ => return format!("(({}){constant})", scalar_name(scalar)),
    };
    match constant {
        0.. => format!("{constant}{suffix}"),
        // A literal has no sign, and the magnitude of the least value does not fit its type.
        _ if scalar.range().is_some_and(|range| range.0 == constant) => {
            format!("({}{suffix} - 1)", constant + 1)
        }
        _ => format!("({constant}{suffix})"),
    }
}

/// Rust prints the shortest decimal that reads back as the same number.
fn float(scalar: Type, number: f64) -> String {
    let suffix = if scalar == Type::F32 { "f" } else { "" };
    let magnitude = if number.is_nan() {
        format!("__builtin_nan{suffix}(\"\")")
    } else if number.is_infinite() {
        format!("__builtin_inf{suffix}()")
    } else if scalar == Type::F32 {
        format!("{:?}f", number.abs() as f32)
    } else {
        format!("{:?}", number.abs())
    };
    if number.is_sign_negative() { format!("(-{magnitude})") } else { magnitude }
}
