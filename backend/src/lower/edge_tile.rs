//! Register tiles: tells whole ones from partial ones, and keeps the partial ones in vectors.
//!
//! The elements of a partial tile are copied into a whole one on the stack. That is computed, and the
//! same elements are copied back. The checker has proved that the extra points do no harm.

use polyloom_scop::nest::{Loop, Nest, RegisterTile, Shape};
use polyloom_scop::{BinaryOp, Comparison, Prefetch, Type};

use super::{Lowering, Mode};
use crate::Result;
use crate::ir::{Address, Inst, Linear, MemoryId, Op, Ty, Value};

/// A block with more runs long enough to pay for a call, and gcc would study its addresses anew for each loop around it.
const MAX_INLINE_ACCUMULATORS: u32 = 12;

/// The first and the last row and column that have a point. They cross if none has.
struct Occupied {
    rows: [Linear; 2],
    columns: [Linear; 2],
}

impl Lowering<'_> {
    pub(super) fn edge_tile(&mut self, tile: &RegisterTile) -> Result<()> {
        let lower = |this: &mut Self| {
            let is_whole = this.fills(tile, tile.block, tile.whole)?;
            this.branch(
                is_whole,
                |this| this.whole_block(tile, &tile.outer, tile.whole, &0.into(), None),
                |this| this.narrow_or_copied(tile),
            )
        };
        let accumulators = tile.whole.rows * tile.whole.columns / tile.lanes;
        if accumulators > MAX_INLINE_ACCUMULATORS { self.outlined(lower) } else { lower(self) }
    }

    /// Gives code a function of its own. A compiler's time grows faster than a function does.
    pub(super) fn outlined(&mut self, lower: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.builder.open_sealed();
        lower(self)?;
        let body = self.builder.close(Vec::new());
        self.builder.push(Inst::Checked(body));
        Ok(())
    }

    /// A block with all its rows and whole vectors needs no copy. It runs in pairs of vectors, and a last one.
    fn narrow_or_copied(&mut self, tile: &RegisterTile) -> Result<()> {
        let [single, pair] = [1, 2].map(|vectors| Shape { columns: vectors * tile.lanes, ..tile.whole });
        let [mut is_narrow, mut is_odd] = [self.builder.int(Type::Bool, 0); 2];
        let mut last = self.builder.int(Type::I64, 0);
        for vectors in 1..tile.whole.columns / tile.lanes {
            let fills =
                self.fills(tile, tile.block, Shape { columns: vectors * tile.lanes, ..tile.whole })?;
            is_narrow = self.builder.binary(BinaryOp::Or, is_narrow, fills);
            if vectors % 2 == 1 {
                is_odd = self.builder.binary(BinaryOp::Or, is_odd, fills);
            }
            let start = self.builder.int(Type::I64, ((vectors - 1) * tile.lanes).into());
            last = if vectors == 1 { start } else { self.builder.select(fills, start, last) };
        }
        // The first column of the last vector.
        let last = self.builder.as_int(last).map_or(last.into(), |known| Linear::from(known as i64));
        let in_place = |this: &mut Self| {
            if pair.columns < tile.whole.columns {
                this.counted(0.into(), last.clone() + -1, pair.columns.into(), |this, first| {
                    this.whole_block(tile, &tile.outer, pair, &first, None)
                })?;
            }
            let single = |this: &mut Self| this.whole_block(tile, &tile.outer, single, &last, None);
            if is_odd == is_narrow { single(this) } else { this.when(is_odd, single) }
        };
        self.branch(is_narrow, in_place, |this| this.outlined(|this| this.copied(tile)))
    }

    /// Whether `nest`, a part of the block, runs exactly the points of `shape`.
    fn fills(&mut self, tile: &RegisterTile, nest: &Nest, shape: Shape) -> Result<Value> {
        let mut tests = Vec::new();
        match nest {
            Nest::Loop(scan) => {
                let is_rows = scan.depth == tile.rows.depth;
                let count = i64::from(if is_rows { shape.rows } else { shape.columns });
                for (bound, wanted) in [(&scan.lower, 0), (&scan.upper, count - 1)] {
                    let bound = self.index(bound)?;
                    tests.push(self.builder.compare_indices(Comparison::Eq, bound, wanted.into()));
                }
                for row in (0..count).filter(|_| is_rows) {
                    self.set_counter(scan.depth, row.into());
                    tests.push(self.fills(tile, &scan.body, shape)?);
                }
            }
            Nest::If(condition, then, _) if then.instances().count() == 1 => {
                tests.extend([self.condition(condition)?, self.fills(tile, then, shape)?]);
            }
            _ => tests.push(self.builder.int(Type::Bool, 0)),
        }
        tests.sort_unstable();
        tests.dedup();
        let always = self.builder.int(Type::Bool, 1);
        Ok(tests.into_iter().fold(always, |all, test| self.builder.binary(BinaryOp::And, all, test)))
    }

    fn copied(&mut self, tile: &RegisterTile) -> Result<()> {
        let occupied = self.occupied(tile)?;
        let mut bounds = vec![
            (0.into(), occupied.rows[0].clone()),
            (0.into(), occupied.columns[0].clone()),
            (occupied.rows[0].clone(), occupied.rows[1].clone()),
        ];
        for scan in &tile.outer {
            bounds.push((self.index(&scan.lower)?, self.index(&scan.upper)?));
        }
        let runs = self.all_ordered(bounds);
        let mut variants = Vec::new();
        let mut any = self.builder.int(Type::Bool, 0);
        for shape in tile.shapes() {
            let last = |count: u32| Linear::from(i64::from(count) - 1);
            let mut bounds = vec![
                (occupied.rows[1].clone(), last(shape.rows)),
                (occupied.columns[1].clone(), last(shape.columns)),
            ];
            if !tile.is_padded {
                bounds.extend([
                    (occupied.columns[0].clone(), 0.into()),
                    (last(shape.columns), occupied.columns[1].clone()),
                ]);
            }
            let fits = self.all_ordered(bounds);
            any = self.builder.binary(BinaryOp::Or, any, fits);
            variants.push((shape, fits));
        }
        let usable = self.builder.binary(BinaryOp::And, runs, any);
        let as_block = |this: &mut Self| {
            let element = tile.instance.body.value.ty();
            let scratch = this.scratch("block", element, tile.whole.rows, tile.whole.columns);
            this.copy(tile, scratch, true)?;
            this.first_fitting(tile, &variants, &occupied, scratch)?;
            this.copy(tile, scratch, false)
        };
        let as_written = |this: &mut Self| {
            this.in_mode(Mode { rolled: true, ..Mode::default() }, |this| {
                this.marked_loop(tile.outer[0], &|this| this.nest(&tile.outer[0].body))
            })
        };
        self.branch(usable, as_block, as_written)
    }

    fn all_ordered(&mut self, pairs: Vec<(Linear, Linear)>) -> Value {
        let always = self.builder.int(Type::Bool, 1);
        pairs.into_iter().fold(always, |all, (low, high)| {
            let ordered = self.builder.compare_indices(Comparison::Le, low, high);
            self.builder.binary(BinaryOp::And, all, ordered)
        })
    }

    /// Lowers the block once, with `row` in the place of the loop over the columns.
    fn for_each_row(
        &mut self,
        tile: &RegisterTile,
        nest: &Nest,
        row: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let inside = |this: &mut Self, nest| this.for_each_row(tile, nest, row);
        match nest {
            Nest::Loop(scan) if scan.depth == tile.columns.depth => row(self),
            Nest::Loop(scan) => self.in_mode(Mode { rolled: true, ..Mode::default() }, |this| {
                this.marked_loop(scan, &|this| inside(this, &scan.body))
            }),
            Nest::If(condition, then, otherwise) => {
                let condition = self.condition(condition)?;
                self.branch(condition, |this| inside(this, then), |this| inside(this, otherwise))
            }
            _ => nest.children().into_iter().try_for_each(|part| inside(self, part)),
        }
    }

    fn occupied(&mut self, tile: &RegisterTile) -> Result<Occupied> {
        let memory = self.scratch("occupied", Type::I64, 2, 2);
        let cell = |axis: i64, end: i64| Address { memory, subscripts: vec![axis.into(), end.into()] };
        let read =
            |this: &mut Self, axis, end| Linear::from(this.builder.op(Ty::INDEX, Op::Load(cell(axis, end))));
        let write = |this: &mut Self, axis, ends: [Linear; 2]| {
            for (end, form) in (0..).zip(ends) {
                let value = this.builder.index(form);
                this.builder.push(Inst::Store(cell(axis, end), value));
            }
        };
        (0..2).for_each(|axis| write(self, axis, [(1 << 60).into(), (-1 << 60).into()]));
        self.for_each_row(tile, tile.block, &|this| {
            let row = this.counters[tile.rows.depth].clone();
            let (lower, upper) = (this.index(&tile.columns.lower)?, this.index(&tile.columns.upper)?);
            let has_points = this.all_ordered(vec![(lower.clone(), upper.clone())]);
            this.when(has_points, |this| {
                for (axis, (low, high)) in (0..).zip([(row.clone(), row), (lower, upper)]) {
                    let (least, greatest) = (read(this, axis, 0), read(this, axis, 1));
                    let ends = [this.builder.min(least, low), this.builder.max(greatest, high)];
                    write(this, axis, ends);
                }
                Ok(())
            })
        })?;
        let [rows, columns] = [0, 1].map(|axis| [0, 1].map(|end| read(self, axis, end)));
        Ok(Occupied { rows, columns })
    }

    fn copy(&mut self, tile: &RegisterTile, scratch: MemoryId, inward: bool) -> Result<()> {
        let element = |this: &mut Self, column| {
            this.set_counter(tile.columns.depth, column);
            let subscripts = [tile.rows, tile.columns].map(|scan| this.counters[scan.depth].clone());
            let accumulator = Some(Address { memory: scratch, subscripts: subscripts.to_vec() });
            let mut modes = [Mode { accumulator, ..this.mode.clone() }, this.mode.clone()];
            modes.rotate_left(inward.into());
            let [from, to] = modes;
            let value = this.in_mode(from, |this| this.load_target(tile.instance))?;
            this.in_mode(to, |this| this.store_target(tile.instance, value))
        };
        // The target ignores the outer counters, but its subscripts may still mention them.
        tile.outer.iter().for_each(|scan| self.set_counter(scan.depth, 0.into()));
        // Where partial blocks are rare, a second loop would only add to the compiler's time.
        let is_vectorized = tile.is_often_partial()
            && tile.instance.is_contiguous(tile.instance.body.target, tile.columns.depth);
        self.for_each_row(tile, tile.block, &|this| {
            let (lower, upper) = (this.index(&tile.columns.lower)?, this.index(&tile.columns.upper)?);
            let scalars = |this: &mut Self| this.counted(lower.clone(), upper.clone(), 1, element);
            if !is_vectorized {
                return scalars(this);
            }
            // The last vector ends with the row. What it shares with the one before is copied twice.
            let last = upper.clone() + (1 - i64::from(tile.lanes));
            let vectors = |this: &mut Self| {
                this.counted(lower.clone(), upper.clone(), tile.lanes.into(), |this, column| {
                    let column = this.builder.min(column, last.clone());
                    this.in_lanes(tile.columns, tile.lanes, &|this| element(this, column.clone()))?;
                    let prefetches = tile.outer[0].prefetches.contains(&Prefetch::Accumulators);
                    if inward && prefetches { this.prefetch_block_below(tile) } else { Ok(()) }
                })
            };
            let has_vector = this.all_ordered(vec![(lower.clone(), last.clone())]);
            this.branch(has_vector, vectors, scalars)
        })
    }

    /// Requests the element that takes the current one's place in the next block of rows.
    fn prefetch_block_below(&mut self, tile: &RegisterTile) -> Result<()> {
        let row = self.counters[tile.rows.depth].clone();
        self.set_counter(tile.rows.depth, row.clone() + i64::from(tile.whole.rows));
        let address = self.target_address(tile.instance)?;
        self.builder.push(Inst::Prefetch(address));
        self.set_counter(tile.rows.depth, row);
        Ok(())
    }

    fn first_fitting(
        &mut self,
        tile: &RegisterTile,
        variants: &[(Shape, Value)],
        occupied: &Occupied,
        scratch: MemoryId,
    ) -> Result<()> {
        let [(shape, fits), others @ ..] = variants else { return Ok(()) };
        let compute = |this: &mut Self| {
            let strip = tile.strip(*shape);
            let block = |this: &mut Self, first: Linear| {
                this.whole_block(tile, &tile.outer, strip, &first, Some((occupied, scratch)))
            };
            if strip == *shape {
                return block(this, 0.into());
            }
            let width = i64::from(strip.columns);
            let skipped = this.builder.floor_div(&occupied.columns[0], width);
            this.counted(skipped * width, occupied.columns[1].clone(), width, block)
        };
        if others.is_empty() {
            return compute(self);
        }
        self.branch(*fits, compute, |this| this.first_fitting(tile, others, occupied, scratch))
    }

    fn whole_block(
        &mut self,
        tile: &RegisterTile,
        outer: &[&Loop],
        shape: Shape,
        first_column: &Linear,
        copy: Option<(&Occupied, MemoryId)>,
    ) -> Result<()> {
        if let [scan, inner @ ..] = outer {
            return self.marked_loop(scan, &|this| this.whole_block(tile, inner, shape, first_column, copy));
        }
        for row in 0..i64::from(shape.rows) {
            let mut nearest = row.into();
            if let Some((occupied, _)) = copy {
                nearest = self.builder.max(occupied.rows[0].clone(), nearest);
                nearest = self.builder.min(occupied.rows[1].clone(), nearest);
            }
            self.set_counter(tile.rows.depth, nearest);
            for column in (0..i64::from(shape.columns)).step_by(tile.lanes as usize) {
                let column = first_column.clone() + column;
                self.set_counter(tile.columns.depth, column.clone());
                let accumulator =
                    copy.map(|(_, memory)| Address { memory, subscripts: vec![row.into(), column] });
                self.in_mode(Mode { accumulator, ..Mode::default() }, |this| {
                    this.in_lanes(tile.columns, tile.lanes, &|this| this.statement(tile.instance))
                })?;
            }
        }
        Ok(())
    }
}
