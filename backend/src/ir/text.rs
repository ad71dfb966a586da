//! The IR as text, for tests and for people who look into the backend.

use std::fmt::{self, Display, Formatter};

use super::{Address, Block, Function, Inst, Linear, MemoryId, Op, Place, Ty, Value};

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{:?}", self.scalar).to_lowercase())?;
        if self.is_vector() { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let text = Text(self);
        writeln!(f, "function {}({})", self.name, list(&self.parameters, |value| text.typed(*value)))?;
        for (id, memory) in self.memories.iter().enumerate() {
            let place = match memory.place {
                Place::Pointer(pointer) => format!("at {}", text.value(pointer)),
                Place::Rows { table, offset } => format!("in rows from {} + {offset}", text.value(table)),
                Place::Stack(count) => format!("x {count} on the stack"),
            };
            let strides = list(&memory.strides, |stride| text.linear(stride));
            let (name, element) = (text.memory(MemoryId(id)), Ty::scalar(memory.element));
            writeln!(f, "  memory {name}: {element} {place}, strides [{strides}]")?;
        }
        text.block(f, &self.body, 1)
    }
}

fn list<T>(items: &[T], each: impl Fn(&T) -> String) -> String {
    items.iter().map(each).collect::<Vec<_>>().join(", ")
}

struct Text<'a>(&'a Function);

impl Text<'_> {
    fn value(&self, value: Value) -> String {
        self.0.names.get(&value).map_or(format!("%{}", value.0), |name| format!("%{name}.{}", value.0))
    }

    fn values(&self, values: &[Value]) -> String {
        list(values, |value| self.value(*value))
    }

    fn typed(&self, value: Value) -> String {
        format!("{}: {}", self.value(value), self.0.ty(value))
    }

    fn memory(&self, id: MemoryId) -> String {
        format!("{}.{}", self.0.memories[id.0].name, id.0)
    }

    fn linear(&self, form: &Linear) -> String {
        form.to_text(|value| self.value(value))
    }

    fn address(&self, address: &Address) -> String {
        format!("{}[{}]", self.memory(address.memory), list(&address.subscripts, |form| self.linear(form)))
    }

    fn op(&self, op: &Op) -> String {
        let named = |name: &dyn fmt::Debug, operands: &[Value]| {
            format!("{} {}", format!("{name:?}").to_lowercase(), self.values(operands))
        };
        match op {
            Op::Int(constant) => constant.to_string(),
            Op::Float(bits) => format!("{:?}", f64::from_bits(*bits)),
            Op::Linear(form) => self.linear(form),
            Op::Min(a, b) => format!("min {}, {}", self.linear(a), self.linear(b)),
            Op::Max(a, b) => format!("max {}, {}", self.linear(a), self.linear(b)),
            Op::FloorDiv(dividend, divisor) => format!("floordiv {}, {divisor}", self.linear(dividend)),
            Op::Unary(op, a) => named(op, &[*a]),
            Op::Binary(op, a, b) => named(op, &[*a, *b]),
            Op::Compare(comparison, a, b) => named(comparison, &[*a, *b]),
            Op::Call(function, arguments) => named(function, arguments),
            Op::MulAdd(a, b, c) => format!("muladd {}", self.values(&[*a, *b, *c])),
            Op::Select(mask, a, b) => format!("select {}", self.values(&[*mask, *a, *b])),
            Op::Cast(a) => format!("cast {}", self.value(*a)),
            Op::Splat(a) => format!("splat {}", self.value(*a)),
            Op::Build(lanes) => format!("build {}", self.values(lanes)),
            Op::Extract(a, lane) => format!("extract {}, {lane}", self.value(*a)),
            Op::Shuffle(a, b, picks) => format!("shuffle {}, {picks:?}", self.values(&[*a, *b])),
            Op::DotPairs(a, b, c) => format!("dotpairs {}", self.values(&[*a, *b, *c])),
            Op::Distances(a, b) => format!("distances {}", self.values(&[*a, *b])),
            Op::Any(mask) => format!("any {}", self.value(*mask)),
            Op::Load(address) => format!("load {}", self.address(address)),
            Op::Fetch(pointer) => format!("fetch {}", self.value(*pointer)),
            Op::Offset(pointer, bytes) => format!("offset {}", self.values(&[*pointer, *bytes])),
            Op::Allocate(bytes) => format!("allocate {}", self.value(*bytes)),
            Op::HasFeatures => "has_features".to_owned(),
            Op::Threads => "threads".to_owned(),
        }
    }

    /// The first line of an instruction.
    fn head(&self, inst: &Inst) -> String {
        match inst {
            Inst::Let(value, op) => format!("{} = {}", self.typed(*value), self.op(op)),
            Inst::Store(address, value) => {
                format!("store {} = {}", self.address(address), self.value(*value))
            }
            Inst::Masked(access) => {
                let (address, mask) = (self.address(&access.address), self.value(access.mask));
                match access.is_store {
                    true => format!("store {address} = {} where {mask}", self.value(access.value)),
                    false => format!("{} = load {address} where {mask}", self.typed(access.value)),
                }
            }
            Inst::Prefetch(address) => format!("prefetch {}", self.address(address)),
            Inst::Declare(memory) => format!("declare {}", self.memory(*memory)),
            Inst::Free(pointer) => format!("free {}", self.value(*pointer)),
            Inst::For(scan) => {
                let (lower, upper) = (self.linear(&scan.lower), self.linear(&scan.upper));
                let carried = scan.carried.iter().map(|carried| {
                    let [initial, result] = [carried.initial, carried.result].map(|value| self.value(value));
                    format!(", carrying {} from {initial} to {result}", self.typed(carried.current))
                });
                format!("for {} in {lower} ..= {upper} step {}", self.value(scan.counter), scan.step)
                    + &carried.collect::<String>()
                    + &scan
                        .prefetches
                        .iter()
                        .map(|what| format!(", prefetching {what:?}").to_lowercase())
                        .collect::<String>()
            }
            Inst::If(branch) if branch.results.is_empty() => format!("if {}", self.value(branch.condition)),
            Inst::If(branch) => {
                format!(
                    "{} = if {}",
                    list(&branch.results, |value| self.typed(*value)),
                    self.value(branch.condition)
                )
            }
            Inst::Checked(_) => "checked".to_owned(),
            Inst::Parallel(team) => {
                format!("parallel {} of {}", self.value(team.worker), self.value(team.count))
            }
            Inst::Return(ran) => format!("return {ran}"),
        }
    }

    fn block(&self, f: &mut Formatter<'_>, block: &Block, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for inst in &block.insts {
            writeln!(f, "{indent}{}", self.head(inst))?;
            match inst {
                Inst::For(scan) => self.block(f, &scan.body, depth + 1)?,
                Inst::Checked(body) => self.block(f, body, depth + 1)?,
                Inst::Parallel(team) => self.block(f, &team.body, depth + 1)?,
                Inst::If(branch) => {
                    self.block(f, &branch.then, depth + 1)?;
                    if !branch.otherwise.insts.is_empty() || !branch.results.is_empty() {
                        writeln!(f, "{indent}else")?;
                        self.block(f, &branch.otherwise, depth + 1)?;
                    }
                }
                _ => {}
            }
        }
        if block.yields.is_empty() {
            Ok(())
        } else {
            writeln!(f, "{indent}yield {}", self.values(&block.yields))
        }
    }
}
