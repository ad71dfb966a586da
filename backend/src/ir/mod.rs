//! The kernel IR: structured SSA with vector types.
//!
//! A value is defined once, and is visible in the rest of its block and in the blocks nested there.
//! Integer arithmetic wraps, except in a [`Linear`], which is known not to overflow. Inside a
//! [`Inst::Checked`] block, two memories share no byte that either of them writes.

mod builder;
#[cfg(any(test, feature = "fuzzing"))]
pub mod interpret;
pub mod interval;
mod linear;
mod text;
mod verify;
mod visit;

use std::collections::HashMap;

pub use builder::Builder;
pub use linear::Linear;
use polyloom_scop::{BinaryOp, Comparison, MathFunction, Prefetch, Type, UnaryOp};

/// Bytes in a line of the caches. Only prefetches and alignment depend on it.
pub const CACHE_LINE: i64 = 64;
/// An allocation of at most so many bytes is on the stack: one page, so that it cannot skip a guard page.
pub const SMALL_ALLOCATION: i64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub usize);

/// A scalar or a vector. There is no vector of `Bool`: see [`Op::Compare`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ty {
    pub scalar: Type,
    pub lanes: u32,
}

impl Ty {
    pub const BOOL: Self = Self::scalar(Type::Bool);
    pub const INDEX: Self = Self::scalar(Type::I64);

    pub const fn scalar(scalar: Type) -> Self {
        Self { scalar, lanes: 1 }
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub fn bytes(self) -> u32 {
        self.scalar.bytes() * self.lanes
    }

    /// The integer type of the same shape.
    pub fn as_integer(self, signed: bool) -> Self {
        Self { scalar: Type::integer(self.scalar.bytes(), signed).unwrap_or(self.scalar), ..self }
    }

    /// The type of a comparison of two such values.
    pub fn condition(self) -> Self {
        if self.is_vector() { self.as_integer(true) } else { Self::BOOL }
    }
}

/// The value of an integer type that has the same low bits as `number`.
pub fn wrap(scalar: Type, number: i128) -> i128 {
    let (least, greatest) = scalar.range().expect("only integers wrap");
    (number.wrapping_sub(least) & (greatest - least)) + least
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MemoryId(pub usize);

/// An array as the code sees it.
#[derive(Clone, Debug)]
pub struct Memory {
    /// A hint for printers: letters, digits and underscores.
    pub name: String,
    pub element: Type,
    pub place: Place,
    /// Elements from one subscript to the next, for each dimension.
    pub strides: Vec<Linear>,
    /// The number of lanes, if the source has it as one variable of a vector type.
    pub variable_lanes: Option<u32>,
    /// Whether only the lowering knows it, so that no report should name it.
    pub is_scratch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The address of the element whose subscripts are all zero.
    Pointer(Value),
    /// The first subscript picks a pointer from the table, and the others count from `offset` bytes behind that.
    Rows { table: Value, offset: i64 },
    /// So many elements, zeroed by [`Inst::Declare`].
    Stack(u32),
}

/// An element. A vector access also covers the following elements of the last dimension.
///
/// Different subscripts name different elements. After the last pass there is one subscript: the
/// offset in elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub memory: MemoryId,
    pub subscripts: Vec<Linear>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A scalar integer, `Bool` or null pointer.
    Int(i128),
    /// A scalar, as the bits of an `f64` that its type represents exactly.
    Float(u64),
    Linear(Linear),
    Min(Linear, Linear),
    Max(Linear, Linear),
    /// The quotient by a positive constant, rounded down.
    FloorDiv(Linear, i64),
    Unary(UnaryOp, Value),
    /// On `Bool`s, only `And`, `Or` and `Xor`.
    Binary(BinaryOp, Value, Value),
    /// `a * b + c` on floats, rounded once or twice.
    MulAdd(Value, Value, Value),
    /// For vectors, a mask: signed lanes of the operands' width that are all ones or all zeros.
    Compare(Comparison, Value, Value),
    /// The condition has the type [`Ty::condition`] of the result.
    Select(Value, Value, Value),
    /// C's conversion, lane by lane; also from a pointer to an integer.
    Cast(Value),
    /// On scalars only.
    Call(MathFunction, Vec<Value>),
    Splat(Value),
    Build(Vec<Value>),
    Extract(Value, u32),
    /// For each lane, a position among the lanes of the first vector and then the second. Both have
    /// the type of the result.
    Shuffle(Value, Value, Vec<u32>),
    /// The products of `I16` lanes, added in pairs to the `I32` lanes of the third operand.
    DotPairs(Value, Value, Value),
    /// The distances between `U8` lanes, added in eights to give every other `I32` lane. The others are zero.
    Distances(Value, Value),
    /// Whether some lane of a mask is set.
    Any(Value),
    Load(Address),
    /// A load through a pointer about which nothing has been checked.
    Fetch(Value),
    /// A pointer plus a number of bytes, with no claim that the result is valid.
    Offset(Value, Value),
    /// So many bytes until the end of the block, or null. Only more than [`SMALL_ALLOCATION`] need the heap.
    Allocate(Value),
    /// Whether the processor has [`Function::features`].
    HasFeatures,
    /// How many threads the program may use: at least one.
    Threads,
}

#[derive(Clone, Debug)]
pub enum Inst {
    Let(Value, Op),
    Store(Address, Value),
    Masked(Masked),
    /// A hint that the element will be needed soon. It need not exist.
    Prefetch(Address),
    /// Starts the life of a stack memory, or of one whose pointer was found in this block. It lasts to the end of that.
    Declare(MemoryId),
    /// Releases what [`Op::Allocate`] returned, null included.
    Free(Value),
    For(Box<For>),
    If(Box<If>),
    /// Code that runs once every check has passed. Only scalars enter it, and it does not return.
    /// It is printed as a function of its own, also where it is nested in another.
    Checked(Block),
    Parallel(Box<Parallel>),
    /// Leaves the function, saying whether it ran.
    Return(bool),
}

/// A load or a store of the lanes that a mask has set. The elements of the others need not exist, and
/// a load gives any value for them.
#[derive(Clone, Debug)]
pub struct Masked {
    pub address: Address,
    /// Of the type [`Ty::condition`] of the value.
    pub mask: Value,
    /// What a store uses, and a load defines.
    pub value: Value,
    pub is_store: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub insts: Vec<Inst>,
    /// What the block hands to the instruction that holds it.
    pub yields: Vec<Value>,
}

/// `for counter in (lower..=upper).step_by(step)`
#[derive(Clone, Debug)]
pub struct For {
    pub counter: Value,
    pub lower: Linear,
    pub upper: Linear,
    pub step: i64,
    /// Whether it runs too few iterations for vectors to pay. Only a hint.
    pub is_short: bool,
    /// Whether it takes a square of elements from several rows in each iteration. Only a hint.
    pub transposes: bool,
    /// What it should request, once its accumulators are in registers.
    pub prefetches: Vec<Prefetch>,
    /// One for each value that the body yields.
    pub carried: Vec<Carried>,
    pub body: Block,
}

/// A value that each iteration hands to the next.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    pub initial: Value,
    /// Its name inside the body.
    pub current: Value,
    /// Its name after the loop.
    pub result: Value,
}

#[derive(Clone, Debug)]
pub struct If {
    pub condition: Value,
    pub then: Block,
    pub otherwise: Block,
    /// One for each value that both blocks yield.
    pub results: Vec<Value>,
}

/// Runs the body for each `worker` in `0..count`, in any order or at once. Only scalars enter it.
#[derive(Clone, Debug)]
pub struct Parallel {
    pub worker: Value,
    pub count: Value,
    pub body: Block,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<Value>,
    /// The type of each value.
    pub types: Vec<Ty>,
    pub memories: Vec<Memory>,
    /// The x86 features that checked blocks may use.
    pub features: Vec<String>,
    /// The parameters that point to a table with a pointer for each row. The addresses of their memories
    /// keep both subscripts. Only embedded Rust has any.
    pub row_tables: Vec<Value>,
    /// Whether a sum uses a product that another statement stored, and so rounded.
    pub rounds_products: bool,
    /// What the source calls some values: letters, digits and underscores.
    pub names: HashMap<Value, String>,
    /// What some loops do, by their counters; none of those holds a `*` or a line break. And what it
    /// means that a condition leaves the function.
    pub comments: HashMap<Value, String>,
    pub body: Block,
}

impl Function {
    pub fn ty(&self, value: Value) -> Ty {
        self.types[value.0]
    }

    pub fn has_feature(&self, feature: &str) -> bool {
        self.features.iter().any(|known| known == feature)
    }

    /// Whether the features promise a register that `ty` fills, with instructions for lanes of all widths.
    pub fn has_register(&self, ty: Ty) -> bool {
        match ty.bytes() {
            16 => self.has_feature("sse4.1"),
            32 => self.has_feature("avx2"),
            64 => ["avx512f", "avx512bw", "avx512dq"].iter().all(|feature| self.has_feature(feature)),
            _ => false,
        }
    }

    pub fn has_row_table(&self, memory: MemoryId) -> bool {
        matches!(self.memories[memory.0].place, Place::Pointer(pointer) if self.row_tables.contains(&pointer))
    }

    pub fn new_value(&mut self, ty: Ty) -> Value {
        self.types.push(ty);
        Value(self.types.len() - 1)
    }

    /// Appends `op` to `insts`, and names its result.
    pub fn define(&mut self, insts: &mut Vec<Inst>, ty: Ty, op: Op) -> Value {
        let value = self.new_value(ty);
        insts.push(Inst::Let(value, op));
        value
    }
}
