//! Types, constants and operations in LLVM IR.

use polyloom_scop::{BinaryOp, Comparison, MathFunction, Type, UnaryOp};

use super::Printer;
use crate::ir::{Address, Linear, Masked, Op, Ty, Value};
use crate::print::{comma_separated, features};

/// The math functions that IEEE 754 defines exactly, so that LLVM's intrinsics agree with any library.
const INTRINSICS: [&str; 10] =
    ["ceil", "copysign", "fabs", "floor", "fma", "nearbyint", "rint", "round", "sqrt", "trunc"];

pub fn type_name(ty: Ty) -> String {
    let scalar = match ty.scalar {
        Type::Bool => "i1".to_owned(),
        Type::F32 => "float".to_owned(),
        Type::F64 => "double".to_owned(),
        Type::Pointer => "ptr".to_owned(),
        integer => format!("i{}", 8 * integer.bytes()),
    };
    if ty.is_vector() { format!("<{} x {scalar}>", ty.lanes) } else { scalar }
}

fn integer(scalar: Type, constant: i128) -> String {
    match scalar {
        Type::Bool => (constant != 0).to_string(),
        Type::Pointer => "null".to_owned(),
        _ => {
            let unused = 128 - 8 * scalar.bytes();
            (constant << unused >> unused).to_string()
        }
    }
}

fn opcode(op: BinaryOp, scalar: Type) -> &'static str {
    let [float, signed, unsigned] = match op {
        BinaryOp::Add => ["fadd", "add", "add"],
        BinaryOp::Sub => ["fsub", "sub", "sub"],
        BinaryOp::Mul => ["fmul", "mul", "mul"],
        BinaryOp::Div => ["fdiv", "sdiv", "udiv"],
        BinaryOp::Rem => ["frem", "srem", "urem"],
        BinaryOp::And => ["and"; 3],
        BinaryOp::Or => ["or"; 3],
        BinaryOp::Xor => ["xor"; 3],
        BinaryOp::Shl => ["shl"; 3],
        _ => ["", "ashr", "lshr"],
    };
    by_kind(scalar, float, signed, unsigned)
}

fn predicate(comparison: Comparison, scalar: Type) -> &'static str {
    let [float, signed, unsigned] = match comparison {
        Comparison::Eq => ["fcmp oeq", "icmp eq", "icmp eq"],
        Comparison::Ne => ["fcmp une", "icmp ne", "icmp ne"],
        Comparison::Lt => ["fcmp olt", "icmp slt", "icmp ult"],
        Comparison::Le => ["fcmp ole", "icmp sle", "icmp ule"],
        Comparison::Gt => ["fcmp ogt", "icmp sgt", "icmp ugt"],
        Comparison::Ge => ["fcmp oge", "icmp sge", "icmp uge"],
    };
    by_kind(scalar, float, signed, unsigned)
}

fn by_kind<T>(scalar: Type, float: T, signed: T, unsigned: T) -> T {
    match scalar {
        _ if scalar.is_float() => float,
        _ if scalar.is_signed() => signed,
        _ => unsigned,
    }
}

fn conversion(from: Type, to: Type) -> &'static str {
    let bits = |scalar: Type| if scalar == Type::Bool { 1 } else { 8 * scalar.bytes() };
    match (from.is_float(), to.is_float()) {
        _ if from == Type::Pointer => "ptrtoint",
        (true, false) => by_kind(to, "", "fptosi", "fptoui"),
        (false, true) => by_kind(from, "", "sitofp", "uitofp"),
        _ if bits(from) == bits(to) => "bitcast",
        _ if bits(from) < bits(to) => by_kind(from, "fpext", "sext", "zext"),
        _ => by_kind(from, "fptrunc", "trunc", "trunc"),
    }
}

impl Printer<'_> {
    pub(super) fn operation(&mut self, value: Value, op: &Op) {
        let ty = self.function.ty(value);
        if let Some(constant) = self.constant(ty, op) {
            self.constants.insert(value, constant);
        } else if let Op::Select(condition, a, b) = *op
            && self.unpredictable.contains(&value)
        {
            let hidden = self.temporary(format!("freeze {}", self.typed(condition)));
            let (name, a, b) = (self.value(value), self.typed(a), self.typed(b));
            self.line(format!("{name} = select i1 {hidden}, {a}, {b}, !unpredictable !{{}}"));
        } else {
            let instruction = self.instruction(value, ty, op);
            self.line(format!("{} = {instruction}", self.value(value)));
        }
    }

    fn constant(&self, ty: Ty, op: &Op) -> Option<String> {
        let is_known = |lane| self.constants.contains_key(lane);
        match op {
            Op::Int(constant) => Some(integer(ty.scalar, *constant)),
            // LLVM writes a `float` too as the bits of the equal `double`.
            Op::Float(bits) => Some(format!("{bits:#018X}")),
            Op::Splat(lane) if is_known(lane) => Some(format!("splat ({})", self.typed(*lane))),
            Op::Build(lanes) if lanes.iter().all(is_known) => {
                Some(format!("<{}>", comma_separated(lanes.iter().map(|lane| self.typed(*lane)))))
            }
            _ => None,
        }
    }

    /// Prints all instructions that `op` takes but the last, which it returns.
    fn instruction(&mut self, value: Value, ty: Ty, op: &Op) -> String {
        let name = type_name(ty);
        match op {
            Op::Int(_) | Op::Float(_) => unreachable!("constants are no instructions"),
            Op::Linear(form) => {
                format!("add nsw i64 {}, {}", self.linear(&(form.clone() - form.constant())), form.constant())
            }
            Op::Min(a, b) | Op::Max(a, b) => {
                let intrinsic = if matches!(op, Op::Min(..)) { "llvm.smin.i64" } else { "llvm.smax.i64" };
                let (a, b) = (self.linear(a), self.linear(b));
                self.call("i64", intrinsic, &[("i64", &a), ("i64", &b)], "")
            }
            Op::FloorDiv(dividend, divisor) => self.floor_div(dividend, *divisor),
            Op::Unary(UnaryOp::Neg, a) if ty.scalar.is_float() => format!("fneg {}", self.typed(*a)),
            Op::Unary(UnaryOp::Neg, a) => format!("sub {name} zeroinitializer, {}", self.value(*a)),
            Op::Unary(_, a) => {
                let ones = format!("splat ({} -1)", type_name(Ty::scalar(ty.scalar)));
                format!("xor {}, {}", self.typed(*a), if ty.is_vector() { &ones } else { "-1" })
            }
            Op::Binary(op, a, b) => {
                format!("{} {}, {}", opcode(*op, ty.scalar), self.typed(*a), self.value(*b))
            }
            Op::MulAdd(a, b, c) => self.math(ty, &intrinsic("fmuladd", ty), &[*a, *b, *c]),
            Op::Compare(comparison, a, b) => {
                let predicate = predicate(*comparison, self.function.ty(*a).scalar);
                let test = format!("{predicate} {}, {}", self.typed(*a), self.value(*b));
                if !ty.is_vector() {
                    return test;
                }
                format!("sext <{} x i1> {} to {name}", ty.lanes, self.temporary(test))
            }
            Op::Select(condition, a, b) => {
                let condition = match ty.is_vector() {
                    true => format!("<{} x i1> {}", ty.lanes, self.bits(*condition)),
                    false => self.typed(*condition),
                };
                format!("select {condition}, {}, {}", self.typed(*a), self.typed(*b))
            }
            Op::Cast(a) => {
                format!("{} {} to {name}", conversion(self.function.ty(*a).scalar, ty.scalar), self.typed(*a))
            }
            Op::Call(function, arguments) => self.math(ty, &symbol(*function, ty), arguments),
            Op::Splat(a) => {
                let first = self.temporary(format!("insertelement {name} poison, {}, i32 0", self.typed(*a)));
                format!("shufflevector {name} {first}, {name} poison, <{} x i32> zeroinitializer", ty.lanes)
            }
            Op::Build(lanes) => lanes.iter().enumerate().fold(String::new(), |earlier, (position, lane)| {
                let so_far = if position == 0 { "poison".to_owned() } else { self.temporary(earlier) };
                format!("insertelement {name} {so_far}, {}, i32 {position}", self.typed(*lane))
            }),
            Op::Extract(a, lane) => format!("extractelement {}, i32 {lane}", self.typed(*a)),
            Op::Shuffle(a, b, picks) => {
                let picks = comma_separated(picks.iter().map(|pick| format!("i32 {pick}")));
                format!(
                    "shufflevector {}, {}, <{} x i32> <{picks}>",
                    self.typed(*a),
                    self.typed(*b),
                    ty.lanes
                )
            }
            Op::DotPairs(a, b, c) => {
                let call = self.x86(["sse2.pmadd.wd", "avx2.pmadd.wd", "avx512.pmaddw.d.512"], ty, [*a, *b]);
                format!("add {}, {call}", self.typed(*c))
            }
            Op::Distances(a, b) => {
                let sums = Ty { scalar: Type::I64, lanes: ty.lanes / 2 };
                let call = self.x86(["sse2.psad.bw", "avx2.psad.bw", "avx512.psad.bw.512"], sums, [*a, *b]);
                format!("bitcast {} {call} to {name}", type_name(sums))
            }
            Op::Any(mask) => {
                let (lanes, bits) = (self.function.ty(*mask).lanes, self.bits(*mask));
                format!(
                    "icmp ne i{lanes} {}, 0",
                    self.temporary(format!("bitcast <{lanes} x i1> {bits} to i{lanes}"))
                )
            }
            Op::Load(address) => format!("load {name}, {}", self.access(address)),
            Op::Fetch(pointer) => format!("load {name}, {}, align 1", self.typed(*pointer)),
            Op::Offset(pointer, bytes) => {
                format!("getelementptr i8, {}, {}", self.typed(*pointer), self.typed(*bytes))
            }
            Op::Allocate(bytes) => self.allocate(value, *bytes),
            Op::HasFeatures => {
                let needed =
                    self.function.features.iter().flat_map(|f| features::bit(f)).fold(0, |a, b| a | b);
                self.module
                    .declarations
                    .insert("@__cpu_model = external dso_local global [4 x i32]".to_owned());
                let present = self.temporary("load i32, ptr getelementptr (i32, ptr @__cpu_model, i64 3)");
                format!("icmp eq i32 {}, {needed}", self.temporary(format!("and i32 {present}, {needed}")))
            }
            Op::Threads => self.ask_runtime("omp_get_max_threads"),
        }
    }

    /// The result of an intrinsic that has these names for 128, 256 and 512 bits.
    fn x86(&mut self, names: [&str; 3], ty: Ty, operands: [Value; 2]) -> String {
        let intrinsic = format!("llvm.x86.{}", names[(ty.bytes() / 16).ilog2() as usize]);
        let (operand, [a, b]) = (type_name(self.function.ty(operands[0])), operands.map(|it| self.value(it)));
        let call = self.call(&type_name(ty), &intrinsic, &[(&operand, &a), (&operand, &b)], "");
        self.temporary(call)
    }

    /// A mask as a vector of `i1`.
    fn bits(&mut self, mask: Value) -> String {
        self.temporary(format!("icmp slt {}, zeroinitializer", self.typed(mask)))
    }

    /// With the alignment as an operand, which later versions of LLVM still read.
    pub(super) fn masked(&mut self, access: &Masked) {
        let ty = self.function.ty(access.value);
        let (name, mask) = (type_name(ty), format!("<{} x i1>", ty.lanes));
        let kind = if ty.scalar.is_float() { 'f' } else { 'i' };
        let suffix = format!("v{}{kind}{}.p0", ty.lanes, 8 * ty.scalar.bytes());
        let (pointer, bits, value) =
            (self.element(&access.address), self.bits(access.mask), self.value(access.value));
        let place = [("ptr", &pointer[..]), ("i32", "1"), (&mask, &bits)];
        if access.is_store {
            let arguments = [&[(&name[..], &value[..])], &place[..]].concat();
            self.call_for_effect(&format!("llvm.masked.store.{suffix}"), &arguments);
        } else {
            let arguments = [&place[..], &[(&name, "zeroinitializer")]].concat();
            let call = self.call(&name, &format!("llvm.masked.load.{suffix}"), &arguments, "");
            self.line(format!("{value} = {call}"));
        }
    }

    fn math(&mut self, ty: Ty, symbol: &str, arguments: &[Value]) -> String {
        let (ty, values) = (type_name(ty), arguments.iter().map(|a| self.value(*a)).collect::<Vec<_>>());
        let arguments: Vec<_> = values.iter().map(|value| (&ty[..], &value[..])).collect();
        self.call(&ty, symbol, &arguments, " willreturn memory(none)")
    }

    fn floor_div(&mut self, dividend: &Linear, divisor: i64) -> String {
        let dividend = self.linear(dividend);
        if divisor.count_ones() == 1 {
            return format!("ashr i64 {dividend}, {}", divisor.trailing_zeros());
        }
        let quotient = self.temporary(format!("sdiv i64 {dividend}, {divisor}"));
        let remainder = self.temporary(format!("srem i64 {dividend}, {divisor}"));
        format!("add nsw i64 {quotient}, {}", self.temporary(format!("ashr i64 {remainder}, 63")))
    }

    /// Computes `form`, and returns it as an operand.
    pub(super) fn linear(&mut self, form: &Linear) -> String {
        let mut terms = Vec::new();
        for &(value, factor) in form.terms() {
            let value = self.value(value);
            terms.push(if factor == 1 {
                value
            } else {
                self.temporary(format!("mul nsw i64 {value}, {factor}"))
            });
        }
        terms.extend((form.constant() != 0).then(|| form.constant().to_string()));
        let sum = terms.into_iter().reduce(|sum, term| self.temporary(format!("add nsw i64 {sum}, {term}")));
        sum.unwrap_or_else(|| "0".to_owned())
    }

    /// It is not `inbounds`: the element whose subscripts are zero need not exist.
    pub(super) fn element(&mut self, address: &Address) -> String {
        let element = type_name(Ty::scalar(self.function.memories[address.memory.0].element));
        let offset = self.linear(&address.subscripts[0]);
        self.temporary(format!("getelementptr {element}, ptr {}, i64 {offset}", self.memory(address.memory)))
    }

    /// The end of a load or a store, from the pointer on.
    pub(super) fn access(&mut self, address: &Address) -> String {
        let alignment = self.function.memories[address.memory.0].element.bytes();
        format!("ptr {}, align {alignment}{}", self.element(address), self.scopes[&address.memory])
    }
}

fn intrinsic(name: &str, ty: Ty) -> String {
    let lanes = if ty.is_vector() { format!("v{}", ty.lanes) } else { String::new() };
    format!("llvm.{name}.{lanes}f{}", 8 * ty.scalar.bytes())
}

fn symbol(function: MathFunction, ty: Ty) -> String {
    match function.name() {
        name if INTRINSICS.contains(&name) => intrinsic(name, ty),
        name if ty.scalar == Type::F32 => format!("{name}f"),
        name => name.to_owned(),
    }
}
