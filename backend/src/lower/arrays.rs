//! Gives each array of a version its memory.

use polyloom_presburger::Set;
use polyloom_scop::{Array, BinaryOp, Comparison, Storage, Type};

use super::{Lowering, identifier};
use crate::ir::{Inst, Linear, Memory, MemoryId, Op, Place, Ty, Value};
use crate::{Error, Result};

/// Larger local arrays come from the heap, since a thread's stack may be small.
const MAX_STACK_BYTES: i64 = 512;
/// No allocator has more, and no size below it wraps.
const MAX_HEAP_BYTES: i64 = 1 << 46;
/// A cache line, which is also the widest vector.
const ALIGNMENT: i64 = 64;

#[derive(Clone)]
pub struct Binding {
    pub memory: MemoryId,
    /// The address of its first element, counted in elements, unless it is on the stack.
    pub position: Option<Value>,
    pub is_private: bool,
    /// Whether the number of the thread is an additional first subscript.
    pub is_per_thread: bool,
}

impl Lowering<'_> {
    /// Leaves the function if there is not enough memory. Returns what must be freed.
    pub(super) fn bind_arrays(&mut self, arrays: &[Array], known: &Set) -> Result<Vec<Value>> {
        let mut allocations = Vec::new();
        self.arrays =
            arrays.iter().map(|array| self.bind(array, known, &mut allocations)).collect::<Result<_>>()?;
        Ok(allocations)
    }

    fn bind(&mut self, array: &Array, known: &Set, allocations: &mut Vec<Value>) -> Result<Binding> {
        let is_local = !matches!(array.storage, Storage::Memory { .. });
        let mut extents = Vec::new();
        for (dimension, extent) in array.extents.iter().enumerate() {
            extents.push(match extent {
                Some(extent) if is_local || dimension > 0 || array.is_vector => {
                    self.parameter_value(extent, known)?
                }
                _ if !is_local && dimension == 0 => 0.into(),
                _ => return Err(Error::unsupported(format!("`{}` has an unknown size", array.name))),
            });
        }
        let bytes = array.element.bytes();
        let count = extents.iter().try_fold(1, |count: i64, extent| count.checked_mul(extent.as_constant()?));
        let (mut spacing, mut is_per_thread) = (1, false);
        let place = match (array.storage, count) {
            (Storage::Memory { pitch, .. }, _) if pitch % bytes != 0 => {
                return Err(Error::unsupported(format!("the elements of `{}` are not aligned", array.name)));
            }
            (Storage::Memory { base, offset, pitch }, _) => {
                spacing = pitch / bytes;
                Place::Pointer(self.offset(self.inputs[base.0], offset))
            }
            (_, Some(count @ 1..)) if count <= MAX_STACK_BYTES / i64::from(bytes) => {
                Place::Stack(count as u32)
            }
            _ => {
                if let Some(threads) = self.threads.filter(|_| array.is_private) {
                    extents.insert(0, threads.into());
                    is_per_thread = true;
                }
                Place::Pointer(self.allocate(array, &extents, allocations))
            }
        };
        let mut strides = vec![Linear::from(i64::from(spacing)); extents.len()];
        for dimension in (1..extents.len()).rev() {
            strides[dimension - 1] =
                self.builder.product(strides[dimension].clone(), extents[dimension].clone());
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
            Place::Stack(_) => None,
        };
        Ok(Binding {
            position,
            memory: self.builder.add_memory(memory),
            is_private: array.is_private,
            is_per_thread,
        })
    }

    fn allocate(&mut self, array: &Array, extents: &[Linear], allocations: &mut Vec<Value>) -> Value {
        let builder = &mut self.builder;
        let mut bytes = builder.number(Type::I64, array.element.bytes().into());
        let mut true_bytes = builder.cast(bytes, Type::F64);
        for extent in extents {
            let extent = builder.max(extent.clone(), 0.into());
            let extent = builder.index(extent);
            bytes = builder.binary(BinaryOp::Mul, bytes, extent);
            let extent = builder.cast(extent, Type::F64);
            true_bytes = builder.binary(BinaryOp::Mul, true_bytes, extent);
        }
        let limit = builder.number(Type::F64, MAX_HEAP_BYTES);
        let possible = builder.compare(Comparison::Lt, true_bytes, limit);
        self.require_or_free(possible, allocations);

        let builder = &mut self.builder;
        let [zero, slack, mask] =
            [0, ALIGNMENT, ALIGNMENT - 1].map(|number| builder.number(Type::I64, number));
        let bytes = builder.binary(BinaryOp::Add, bytes, slack);
        let pointer = Ty::scalar(Type::Pointer);
        let block = builder.op(pointer, Op::Allocate { bytes, zeroed: array.storage == Storage::Padded });
        let address = builder.cast(block, Type::I64);
        let granted = builder.compare(Comparison::Ne, address, zero);
        self.require_or_free(granted, allocations);
        allocations.push(block);

        let negated = self.builder.binary(BinaryOp::Sub, zero, address);
        let gap = self.builder.binary(BinaryOp::And, negated, mask);
        self.builder.op(pointer, Op::Offset(block, gap))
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
