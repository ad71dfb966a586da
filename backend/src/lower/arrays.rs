//! Gives each array of a version its memory.

use polyloom_presburger::Set;
use polyloom_scop::{Array, BinaryOp, Comparison, Layout, Storage, Type};

use super::{Lowering, identifier};
use crate::ir::{Address, Inst, Linear, Memory, MemoryId, Op, Place, Ty, Value};
use crate::{Error, Result};

/// Larger local arrays come from the heap, since a thread's stack may be small.
const MAX_STACK_BYTES: i64 = 512;
/// No allocator has more, and no size below it wraps.
const MAX_HEAP_BYTES: i64 = 1 << 46;
/// A cache line, which is also the widest vector.
const ALIGNMENT: i64 = 64;

const NO_MEMORY: &str = "there is no memory for a buffer";

#[derive(Clone)]
pub struct Binding {
    pub memory: MemoryId,
    /// The address of its first element, counted in elements, unless it is on the stack.
    pub position: Option<Value>,
    pub is_private: bool,
    /// Whether the number of the thread is an additional first subscript.
    pub is_per_thread: bool,
}

/// Where an array of a version is to be.
enum Home {
    Caller(Value),
    Stack(u32),
    /// At this offset in the one block from the heap, with so many elements.
    Heap {
        offset: Value,
        count: Value,
    },
}

/// The bytes of the block from the heap: as they wrap around, and as they are.
struct Block {
    bytes: Value,
    true_bytes: Value,
}

impl Lowering<'_> {
    /// Leaves the function if there is not enough memory. Returns what must be freed.
    ///
    /// All buffers share one block. glibc would give several back to the system after each call, and
    /// fault their pages in again for the next.
    pub(super) fn bind_arrays(&mut self, arrays: &[Array], known: &Set) -> Result<Option<Value>> {
        let [bytes, true_bytes] = [Type::I64, Type::F64].map(|ty| self.builder.number(ty, 0));
        let mut block = Block { bytes, true_bytes };
        let mut homes = Vec::new();
        for array in arrays {
            let mut extents = self.extents(array, known)?;
            homes.push((self.home(array, &mut extents, &mut block)?, extents));
        }
        let allocation =
            homes.iter().any(|(home, _)| matches!(home, Home::Heap { .. })).then(|| self.allocate(&block));
        self.arrays.clear();
        for (array, (home, extents)) in arrays.iter().zip(homes) {
            let place = match (home, allocation) {
                (Home::Heap { offset, count }, Some((_, start))) => {
                    let pointer = self.builder.op(Ty::scalar(Type::Pointer), Op::Offset(start, offset));
                    if array.storage == Storage::Padded {
                        self.clear(array, pointer, count)?;
                    }
                    Place::Pointer(pointer)
                }
                (Home::Caller(table), _) if let Layout::Rows { offset } = array.layout => {
                    Place::Rows { table, offset }
                }
                (Home::Caller(pointer) | Home::Heap { offset: pointer, .. }, _) => Place::Pointer(pointer),
                (Home::Stack(count), _) => Place::Stack(count),
            };
            let binding = self.bind(array, place, &extents);
            self.arrays.push(binding);
        }
        Ok(allocation.map(|(pointer, _)| pointer))
    }

    fn extents(&mut self, array: &Array, known: &Set) -> Result<Vec<Linear>> {
        let is_local = !matches!(array.storage, Storage::Memory { .. });
        let extent = |(dimension, extent): (usize, &Option<_>)| match extent {
            Some(extent) if is_local || dimension > 0 || array.is_vector => {
                self.parameter_value(extent, known)
            }
            _ if !is_local && (dimension == 0 || array.layout != Layout::Dense) => Ok(0.into()),
            _ => Err(Error::unsupported(format!("`{}` has an unknown size", array.name))),
        };
        array.extents.iter().enumerate().map(extent).collect()
    }

    /// A private array on the heap gets one more extent, for the threads.
    fn home(&mut self, array: &Array, extents: &mut Vec<Linear>, block: &mut Block) -> Result<Home> {
        let bytes = array.element.bytes();
        let count = extents.iter().try_fold(1, |count: i64, extent| count.checked_mul(extent.as_constant()?));
        match (array.storage, count) {
            (Storage::Memory { pitch, .. }, _) if pitch % bytes != 0 => {
                return Err(Error::unsupported(format!("the elements of `{}` are not aligned", array.name)));
            }
            (Storage::Memory { base, offset, .. }, _) => {
                return Ok(Home::Caller(self.offset(self.inputs[base.0], offset)));
            }
            (_, Some(count @ 1..)) if count <= MAX_STACK_BYTES / i64::from(bytes) => {
                return Ok(Home::Stack(count as u32));
            }
            _ => {}
        }
        if let Some(threads) = self.threads.filter(|_| array.is_private) {
            extents.insert(0, threads.into());
        }
        let builder = &mut self.builder;
        let [mut count, mut true_count] = [Type::I64, Type::F64].map(|ty| builder.number(ty, 1));
        for extent in extents.iter() {
            let extent = builder.max(extent.clone(), 0.into());
            let extent = builder.index(extent);
            count = builder.binary(BinaryOp::Mul, count, extent);
            let extent = builder.cast(extent, Type::F64);
            true_count = builder.binary(BinaryOp::Mul, true_count, extent);
        }
        let offset = block.bytes;
        for (total, count) in [(&mut block.bytes, count), (&mut block.true_bytes, true_count)] {
            let size = builder.number(builder.ty(count).scalar, bytes.into());
            let size = builder.binary(BinaryOp::Mul, count, size);
            *total = builder.binary(BinaryOp::Add, *total, size);
        }
        let [slack, mask] = [ALIGNMENT - 1, -ALIGNMENT].map(|number| builder.number(Type::I64, number));
        let beyond = builder.binary(BinaryOp::Add, block.bytes, slack);
        block.bytes = builder.binary(BinaryOp::And, beyond, mask);
        Ok(Home::Heap { offset, count })
    }

    /// Returns the pointer to free, and the first aligned address behind it.
    fn allocate(&mut self, block: &Block) -> (Value, Value) {
        let limit = self.builder.number(Type::F64, MAX_HEAP_BYTES);
        let possible = self.builder.compare(Comparison::Lt, block.true_bytes, limit);
        self.require(possible, NO_MEMORY);

        let builder = &mut self.builder;
        let [zero, slack, mask] =
            [0, ALIGNMENT, ALIGNMENT - 1].map(|number| builder.number(Type::I64, number));
        let bytes = builder.binary(BinaryOp::Add, block.bytes, slack);
        let pointer = builder.op(Ty::scalar(Type::Pointer), Op::Allocate(bytes));
        let address = builder.cast(pointer, Type::I64);
        let granted = builder.compare(Comparison::Ne, address, zero);
        self.require(granted, NO_MEMORY);

        let negated = self.builder.binary(BinaryOp::Sub, zero, address);
        let gap = self.builder.binary(BinaryOp::And, negated, mask);
        (pointer, self.builder.op(Ty::scalar(Type::Pointer), Op::Offset(pointer, gap)))
    }

    /// Runs a block that may use memory, among the tests. It gets so many more `I64`s than the first, which is returned.
    pub(super) fn with_result(
        &mut self,
        more: Linear,
        lower: impl FnOnce(&mut Self, MemoryId) -> Result<()>,
    ) -> Result<Value> {
        let bytes = self.builder.index((more + 1) * i64::from(Type::I64.bytes()));
        let buffer = self.builder.op(Ty::scalar(Type::Pointer), Op::Allocate(bytes));
        let (address, zero) = (self.builder.cast(buffer, Type::I64), self.builder.number(Type::I64, 0));
        let granted = self.builder.compare(Comparison::Ne, address, zero);
        self.require(granted, NO_MEMORY);
        let (name, place, strides) = ("found".to_owned(), Place::Pointer(buffer), vec![1.into()]);
        let memory = self.builder.add_memory(Memory {
            name,
            element: Type::I64,
            place,
            strides,
            variable_lanes: None,
            is_scratch: true,
        });
        self.outlined(|this| lower(this, memory))?;
        let result = self.builder.op(Ty::INDEX, Op::Fetch(buffer));
        self.builder.push(Inst::Free(buffer));
        Ok(result)
    }

    /// Fills an array with zeros. Compilers make a `memset` of this.
    fn clear(&mut self, array: &Array, pointer: Value, count: Value) -> Result<()> {
        let memory = self.builder.add_memory(Memory {
            name: identifier(&array.name),
            element: array.element,
            place: Place::Pointer(pointer),
            strides: vec![1.into()],
            variable_lanes: None,
            is_scratch: true,
        });
        self.outlined(|this| {
            this.counted(0.into(), Linear::from(count) - 1, 1, |this, position| {
                let zero = this.builder.number(array.element, 0);
                this.builder.push(Inst::Store(Address { memory, subscripts: vec![position] }, zero));
                Ok(())
            })
        })
    }

    fn bind(&mut self, array: &Array, place: Place, extents: &[Linear]) -> Binding {
        let bytes = array.element.bytes();
        let spacing = if let Storage::Memory { pitch, .. } = array.storage { pitch / bytes } else { 1 };
        let mut strides = vec![Linear::from(i64::from(spacing)); extents.len()];
        for dimension in (1..extents.len()).rev() {
            strides[dimension - 1] =
                self.builder.product(strides[dimension].clone(), extents[dimension].clone());
        }
        match (&array.layout, place) {
            (Layout::Strided(inputs), _) => {
                for (stride, input) in strides.iter_mut().zip(inputs) {
                    let [input, spacing] = [
                        self.builder.cast(self.inputs[input.0], Type::I64),
                        self.builder.number(Type::I64, spacing.into()),
                    ];
                    *stride = if self.builder.as_int(spacing) == Some(1) {
                        input
                    } else {
                        self.builder.binary(BinaryOp::Mul, input, spacing)
                    }
                    .into();
                }
            }
            // No pass can tell anything from this stride.
            (_, Place::Rows { table, .. }) => strides[0] = self.builder.cast(table, Type::I64).into(),
            _ => {}
        }
        let row = extents.last().and_then(Linear::as_constant);
        let variable_lanes = row.filter(|_| array.is_vector).and_then(|lanes| lanes.try_into().ok());
        let memory = Memory {
            name: identifier(&array.name),
            element: array.element,
            place,
            strides,
            variable_lanes,
            is_scratch: false,
        };
        let position = match place {
            Place::Pointer(pointer) => {
                let address = self.builder.cast(pointer, Type::I64);
                let shift = self.builder.number(Type::I64, bytes.ilog2().into());
                Some(self.builder.binary(BinaryOp::Shr, address, shift))
            }
            Place::Stack(_) | Place::Rows { .. } => None,
        };
        let (memory, is_per_thread) = (self.builder.add_memory(memory), extents.len() > array.rank());
        Binding { position, memory, is_private: array.is_private, is_per_thread }
    }

    /// Declares the arrays that are on the stack; for a thread, fresh copies of the private ones.
    pub(super) fn declare_stack_arrays(&mut self, for_thread: bool) {
        for binding in &mut self.arrays {
            let memory = self.builder.memory(binding.memory).clone();
            if matches!(memory.place, Place::Stack(_)) && (binding.is_private || !for_thread) {
                binding.memory = self.builder.add_memory(memory);
                self.builder.push(Inst::Declare(binding.memory));
            }
        }
    }

    /// Declares a zeroed array with constant extents.
    pub(super) fn scratch(&mut self, name: &str, element: Type, rows: u32, columns: u32) -> MemoryId {
        let (name, place) = (name.to_owned(), Place::Stack(rows * columns));
        let strides = vec![i64::from(columns).into(), 1.into()];
        let memory = self.builder.add_memory(Memory {
            name,
            element,
            place,
            strides,
            variable_lanes: None,
            is_scratch: true,
        });
        self.builder.push(Inst::Declare(memory));
        memory
    }
}
