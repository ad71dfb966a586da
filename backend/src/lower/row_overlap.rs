//! The test for overlap where rows have their own addresses: the written ones are sorted, and all
//! else is searched for among them.

use polyloom_scop::{BinaryOp, Comparison, Type};

use super::Lowering;
use crate::Result;
use crate::ir::{Address, Inst, Linear, MemoryId, Op, Ty, Value};

const POINTER_BYTES: i64 = 8;
/// No parameter has more bits, and so no number of rows.
const COUNT_BITS: i64 = 42;

/// Ranges of addresses that have one length.
#[derive(Clone, Copy)]
pub struct Pieces {
    pub count: Value,
    /// Where the pointers to them are. Without it, there is at most one.
    pub table: Option<Value>,
    /// Added to each pointer.
    pub start: Value,
    pub length: Value,
}

impl Lowering<'_> {
    /// Leaves the function if a written piece overlaps another one, or any of the `others`.
    pub(super) fn require_pieces_apart(
        &mut self,
        written: Pieces,
        others: &[Pieces],
        name: &str,
    ) -> Result<()> {
        let count = Linear::from(written.count);
        let zero = self.builder.number(Type::I64, 0);
        // Element 0 says whether a fault was found. The starts follow it.
        let fault = self.with_result(count.clone(), |this, starts| {
            this.put(starts, 0.into(), zero);
            this.counted(1.into(), count.clone(), 1, |this, row| {
                let start = this.start_of(written, row.clone() - 1);
                this.put(starts, row, start);
                Ok(())
            })?;
            let bits = this.bits_of(written.count)?;
            this.note_close_neighbours(starts, written)?;
            let is_unsorted = this.has_fault(starts);
            this.when(is_unsorted, |this| {
                this.put(starts, 0.into(), zero);
                this.sort(starts, written.count, bits)?;
                this.note_close_neighbours(starts, written)
            })?;
            let has_any = this.builder.compare(Comparison::Gt, written.count, zero);
            this.when(has_any, |this| {
                others.iter().try_for_each(|other| this.search(starts, written, *other, bits))
            })
        })?;
        let is_apart = self.builder.compare(Comparison::Eq, fault, zero);
        self.require(is_apart, format!("a row of `{name}` overlaps another row or array"));
        Ok(())
    }

    fn get(&mut self, memory: MemoryId, position: Linear) -> Value {
        self.builder.op(Ty::INDEX, Op::Load(self.element_at(memory, position)))
    }

    fn put(&mut self, memory: MemoryId, position: Linear, value: Value) {
        self.builder.push(Inst::Store(self.element_at(memory, position), value));
    }

    fn element_at(&self, memory: MemoryId, position: Linear) -> Address {
        let rows = vec![0.into(); self.builder.memory(memory).strides.len() - 1];
        Address { memory, subscripts: [rows, vec![position]].concat() }
    }

    fn start_of(&mut self, pieces: Pieces, row: Linear) -> Value {
        let Some(table) = pieces.table else { return pieces.start };
        let distance = self.builder.index(row * POINTER_BYTES);
        let entry = self.builder.op(Ty::scalar(Type::Pointer), Op::Offset(table, distance));
        let address = self.builder.op(Ty::INDEX, Op::Fetch(entry));
        self.builder.binary(BinaryOp::Add, address, pieces.start)
    }

    fn has_fault(&mut self, starts: MemoryId) -> Value {
        let (fault, zero) = (self.get(starts, 0.into()), self.builder.number(Type::I64, 0));
        self.builder.compare(Comparison::Ne, fault, zero)
    }

    fn note_fault(&mut self, starts: MemoryId, is_found: Value) -> Result<()> {
        let one = self.builder.number(Type::I64, 1);
        self.when(is_found, |this| {
            this.put(starts, 0.into(), one);
            Ok(())
        })
    }

    /// Whether the piece from `start` on ends above `address`.
    fn ends_above(&mut self, start: Value, pieces: Pieces, address: Value) -> Value {
        let end = self.builder.binary(BinaryOp::Add, start, pieces.length);
        self.builder.compare(Comparison::Gt, end, address)
    }

    fn note_close_neighbours(&mut self, starts: MemoryId, pieces: Pieces) -> Result<()> {
        self.counted(2.into(), pieces.count.into(), 1, |this, row| {
            let (earlier, later) = (this.get(starts, row.clone() - 1), this.get(starts, row));
            let collides = this.ends_above(earlier, pieces, later);
            this.note_fault(starts, collides)
        })
    }

    fn power_of_two(&mut self, exponent: Linear) -> Value {
        let (one, exponent) = (self.builder.number(Type::I64, 1), self.builder.index(exponent));
        self.builder.binary(BinaryOp::Shl, one, exponent)
    }

    /// The least exponent for which the power of two is at least `count`.
    fn bits_of(&mut self, count: Value) -> Result<Value> {
        let bits = self.scratch("bits", Type::I64, 1, 1);
        self.counted(0.into(), COUNT_BITS.into(), 1, |this, exponent| {
            let power = this.power_of_two(exponent);
            let is_short = this.builder.compare(Comparison::Lt, power, count);
            let (so_far, more) = (this.get(bits, 0.into()), this.builder.cast(is_short, Type::I64));
            let sum = this.builder.binary(BinaryOp::Add, so_far, more);
            this.put(bits, 0.into(), sum);
            Ok(())
        })?;
        Ok(self.get(bits, 0.into()))
    }

    /// Batcher's merge exchange (Knuth, volume 3, section 5.2.2), whose loops do not depend on the data.
    fn sort(&mut self, starts: MemoryId, count: Value, bits: Value) -> Result<()> {
        let bits = Linear::from(bits);
        self.counted(0.into(), bits.clone() - 1, 1, |this, round| {
            let bit = this.power_of_two(bits.clone() - 1 - round.clone());
            this.counted(0.into(), round, 1, |this, pass| {
                let is_first = this.builder.compare_indices(Comparison::Eq, pass.clone(), 0.into());
                let (reach, zero) =
                    (this.power_of_two(bits.clone() - pass), this.builder.number(Type::I64, 0));
                let far = this.builder.binary(BinaryOp::Sub, reach, bit);
                let (distance, wanted) =
                    (this.builder.select(is_first, bit, far), this.builder.select(is_first, zero, bit));
                this.counted(0.into(), Linear::from(count) - distance - 1, 1, |this, position| {
                    let index = this.builder.index(position.clone());
                    let own = this.builder.binary(BinaryOp::And, index, bit);
                    let takes_part = this.builder.compare(Comparison::Eq, own, wanted);
                    let places = [position.clone() + 1, position + distance + 1];
                    this.when(takes_part, |this| {
                        let [a, b] = places.clone().map(|place| Linear::from(this.get(starts, place)));
                        let ordered = [this.builder.min(a.clone(), b.clone()), this.builder.max(a, b)];
                        for (place, value) in places.into_iter().zip(ordered) {
                            let value = this.builder.index(value);
                            this.put(starts, place, value);
                        }
                        Ok(())
                    })
                })
            })
        })
    }

    /// Finds the last written piece that starts below the end of each other piece. Only that can overlap it.
    fn search(&mut self, starts: MemoryId, written: Pieces, other: Pieces, bits: Value) -> Result<()> {
        let (lowest, highest) = (self.get(starts, 1.into()), self.get(starts, written.count.into()));
        self.counted(0.into(), Linear::from(other.count) - 1, 1, |this, row| {
            let start = this.start_of(other, row);
            let (above, below) =
                (this.ends_above(start, other, lowest), this.ends_above(highest, written, start));
            let is_among = this.builder.binary(BinaryOp::And, above, below);
            this.when(is_among, |this| {
                let skipped = this.scratch("skipped", Type::I64, 1, 1);
                this.counted(1.into(), bits.into(), 1, |this, step| {
                    let (so_far, leap) =
                        (this.get(skipped, 0.into()), this.power_of_two(Linear::from(bits) - step));
                    let probe =
                        this.builder.min(Linear::from(so_far) + leap, Linear::from(written.count) - 1);
                    let candidate = this.get(starts, probe.clone() + 1);
                    let (is_below, probe) =
                        (this.ends_above(start, other, candidate), this.builder.index(probe));
                    let further = this.builder.select(is_below, probe, so_far);
                    this.put(skipped, 0.into(), further);
                    Ok(())
                })?;
                let position = Linear::from(this.get(skipped, 0.into())) + 1;
                let nearest = this.get(starts, position);
                let collides = this.ends_above(nearest, written, start);
                this.note_fault(starts, collides)
            })
        })
    }
}
