//! A dense matrix of integers in one flat buffer.

use std::cmp::Ordering;
use std::ops::Range;

use num_integer::Integer;

use super::cells::{Cells, buffer};
use super::{Int, Positions, Row, small};

#[derive(Clone, Debug)]
pub(crate) struct Matrix {
    cells: Cells,
    height: usize,
    width: usize,
}

impl Matrix {
    /// A matrix without rows.
    pub fn new(width: usize) -> Self {
        Self::with_capacity(0, width)
    }

    pub fn with_capacity(rows: usize, width: usize) -> Self {
        Self { cells: Cells::with_capacity(rows * width), height: 0, width }
    }

    /// The rows that pick each of `columns`.
    pub fn selection(columns: Range<usize>, width: usize) -> Self {
        let mut matrix = Self::with_capacity(columns.len(), width);
        for column in columns {
            let row = matrix.push_zero();
            matrix.set(row, column, Int::ONE);
        }
        matrix
    }

    /// A copy with room for `extra` more rows.
    pub fn clone_with_room(&self, extra: usize) -> Self {
        let mut copy = Self::with_capacity(self.height + extra, self.width);
        copy.append(self);
        copy
    }

    #[inline]
    pub fn height(&self) -> usize {
        self.height
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.height == 0
    }

    pub fn has_big_numbers(&self) -> bool {
        matches!(self.cells, Cells::Big(_))
    }

    /// The budget steps that one pass over the entries costs.
    #[inline]
    pub fn cost(&self) -> u64 {
        let work = match &self.cells {
            Cells::Small(buffer) => buffer.len(),
            Cells::Big(buffer) => buffer.iter().map(|entry| 4 * entry.words().pow(2)).sum(),
        };
        1 + work as u64 / 256
    }

    #[inline(always)]
    fn span(&self, row: usize) -> Range<usize> {
        row * self.width..(row + 1) * self.width
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> Row<'_> {
        self.cells.row(self.span(row))
    }

    #[inline]
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = Row<'_>> + ExactSizeIterator + Clone {
        (0..self.height).map(|row| self.row(row))
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> Int {
        self.cells.all().get(row * self.width + column)
    }

    #[inline(always)]
    pub fn sign(&self, row: usize, column: usize) -> i32 {
        self.cells.all().sign(row * self.width + column)
    }

    /// All entries, row by row, while they are machine integers.
    #[inline(always)]
    pub fn as_small(&self) -> Option<&[i64]> {
        match &self.cells {
            Cells::Small(buffer) => Some(buffer),
            Cells::Big(_) => None,
        }
    }

    /// [`as_small`](Self::as_small), to be changed.
    #[inline(always)]
    pub fn small_cells(&mut self) -> Option<&mut [i64]> {
        match &mut self.cells {
            Cells::Small(buffer) => Some(buffer),
            Cells::Big(_) => None,
        }
    }

    #[inline(always)]
    pub fn set(&mut self, row: usize, column: usize, value: Int) {
        self.cells.set(row * self.width + column, value);
    }

    #[inline]
    pub fn add_at(&mut self, row: usize, column: usize, value: &Int) {
        self.set(row, column, self.get(row, column) + value);
    }

    #[inline]
    pub fn uses_column(&self, column: usize) -> bool {
        buffer!(&self.cells, |buffer| (0..self.height).any(|row| buffer[row * self.width + column] != 0))
    }

    #[inline]
    pub fn count_using(&self, column: usize) -> usize {
        buffer!(&self.cells, |cells| (0..self.height)
            .filter(|row| cells[row * self.width + column] != 0)
            .count())
    }

    /// The rows whose entries in `column` are not zero.
    #[inline(always)]
    pub fn rows_using(&self, column: usize) -> Positions {
        match &self.cells {
            Cells::Small(cells) => Positions::in_column(cells, self.shape(), column, |entry| *entry != 0),
            Cells::Big(cells) => self.big_rows(cells, column, &|entry| !entry.is_zero()),
        }
    }

    /// The rows whose entries in `column` have `sign`, which is 1 or -1.
    #[inline(always)]
    pub fn rows_with_sign(&self, column: usize, sign: i32) -> Positions {
        match &self.cells {
            Cells::Small(cells) => {
                Positions::in_column(cells, self.shape(), column, |entry| entry * i64::from(sign) > 0)
            }
            Cells::Big(cells) => self.big_rows(cells, column, &|entry| entry.sign() == sign),
        }
    }

    #[cold]
    fn big_rows(&self, cells: &[Int], column: usize, test: &dyn Fn(&Int) -> bool) -> Positions {
        Positions::in_column(cells, self.shape(), column, test)
    }

    #[inline(always)]
    fn shape(&self) -> [usize; 2] {
        [self.height, self.width]
    }

    /// The column that an equality solves for: its last, if that has a unit entry and no other row uses it.
    #[inline]
    pub fn solved_column(&self, row: usize) -> Option<usize> {
        let equality = self.row(row);
        equality
            .last_nonzero()
            .filter(|&column| column > 0 && equality.is_unit(column) && self.count_using(column) == 1)
    }

    /// Appends a row, padded with zeros, and returns its index.
    #[inline]
    pub fn push(&mut self, row: Row) -> usize {
        debug_assert!(row.len() <= self.width);
        if self.height == 0 {
            // A first row is seldom the last.
            self.cells.reserve(4 * self.width);
        }
        self.cells.extend(row);
        self.push_zero()
    }

    #[inline]
    pub fn push_zero(&mut self) -> usize {
        self.height += 1;
        self.cells.resize(self.height * self.width);
        self.height - 1
    }

    /// Appends the rows of a matrix that is no wider.
    pub fn append(&mut self, other: &Self) {
        if other.width == self.width {
            self.cells.extend(other.cells.all());
            self.height += other.height;
        } else {
            other.rows().for_each(|row| _ = self.push(row));
        }
    }

    /// Appends the rows of `other`, whose column `c` is added to column `columns[c]`.
    pub fn append_scattered(&mut self, other: &Self, columns: &[usize]) {
        if other.is_empty() {
            return;
        }
        let first = self.height;
        self.height += other.height;
        self.cells.resize(self.height * self.width);
        if let (Cells::Small(buffer), Cells::Small(sources)) = (&mut self.cells, &other.cells) {
            let targets = &mut buffer[first * self.width..];
            if small::scatter(targets, self.width, sources, other.width, columns) {
                return;
            }
            targets.fill(0);
        }
        for (row, source) in (first..).zip(other.rows()) {
            source.terms().for_each(|(column, entry)| self.add_at(row, columns[column], &entry));
        }
    }

    /// A matrix of `width` columns in which column `c` has moved to `columns[c]`.
    pub fn scattered(&self, columns: &[usize], width: usize) -> Self {
        let mut result = Self::with_capacity(self.height, width);
        result.append_scattered(self, columns);
        result
    }

    pub fn set_row(&mut self, row: usize, entries: Row) {
        self.cells.combine(row * self.width, &Int::ZERO, entries, &Int::ONE);
    }

    #[inline]
    pub fn truncate(&mut self, height: usize) {
        self.height = height;
        self.cells.resize(height * self.width);
    }

    pub fn swap_rows(&mut self, a: usize, b: usize) {
        if a != b {
            let (low, high, width) = (self.span(a.min(b)), self.span(a.max(b)), self.width);
            buffer!(&mut self.cells, |buffer| {
                let (head, tail) = buffer.split_at_mut(high.start);
                head[low].swap_with_slice(&mut tail[..width]);
            });
        }
    }

    /// Puts the later row `from` in the place of `to`. What is left in `from` has no meaning.
    #[inline]
    fn move_row(&mut self, from: usize, to: usize) {
        let source = self.span(from);
        match &mut self.cells {
            _ if from == to => {}
            Cells::Small(buffer) => buffer.copy_within(source, to * self.width),
            Cells::Big(_) => self.swap_rows(from, to),
        }
    }

    /// Removes a row, and puts the last in its place.
    #[inline]
    pub fn swap_remove(&mut self, row: usize) {
        self.move_row(self.height - 1, row);
        self.truncate(self.height - 1);
    }

    /// Keeps, in order, the rows for which `keep(index, row)` holds.
    pub fn retain(&mut self, mut keep: impl FnMut(usize, Row) -> bool) {
        let mut kept = 0;
        for row in 0..self.height {
            if keep(row, self.row(row)) {
                self.move_row(row, kept);
                kept += 1;
            }
        }
        self.truncate(kept);
    }

    /// Appends columns of zeros, up to `width`.
    pub fn widen(&mut self, width: usize) {
        let old = std::mem::replace(&mut self.width, width);
        if old != width {
            self.cells.resize(self.height * width);
            buffer!(&mut self.cells, |buffer| {
                for row in (1..self.height).rev() {
                    (0..old).rev().for_each(|at| buffer.swap(row * old + at, row * width + at));
                }
            });
        }
    }

    /// Keeps the columns listed, which are in increasing order.
    pub fn keep_columns(&mut self, columns: &[usize]) {
        if let Cells::Small(buffer) = &mut self.cells
            && columns.last().is_some_and(|last| last + 1 == columns.len())
        {
            // Only the last columns go.
            let old = std::mem::replace(&mut self.width, columns.len());
            (1..self.height)
                .for_each(|row| buffer.copy_within(row * old..row * old + self.width, row * self.width));
            return buffer.truncate(self.height * self.width);
        }
        buffer!(&mut self.cells, |buffer| {
            let mut next = 0;
            for start in (0..self.height).map(|row| row * self.width) {
                for column in columns {
                    buffer[next] = std::mem::take(&mut buffer[start + column]);
                    next += 1;
                }
            }
            buffer.truncate(next);
        });
        self.width = columns.len();
    }

    pub fn remove_column(&mut self, column: usize) {
        let (width, len) = (self.width, self.cells.len());
        match &mut self.cells {
            Cells::Small(buffer) => {
                for row in 0..self.height {
                    let start = row * width + column + 1;
                    buffer.copy_within(start..len.min(start + width - 1), start - row - 1);
                }
                buffer.truncate(len - self.height);
                self.width -= 1;
            }
            Cells::Big(_) => self.keep_columns(&(0..width).filter(|&c| c != column).collect::<Vec<_>>()),
        }
    }

    pub fn swap_columns(&mut self, a: usize, b: usize) {
        if a != b {
            buffer!(&mut self.cells, |buffer| buffer
                .chunks_exact_mut(self.width)
                .for_each(|row| row.swap(a, b)));
        }
    }

    pub fn transposed(&self) -> Self {
        let mut result = Self::with_capacity(self.width, self.height);
        result.truncate(self.width);
        for (row, entries) in self.rows().enumerate() {
            entries.terms().for_each(|(column, entry)| result.set(column, row, entry));
        }
        result
    }

    pub fn negate_column(&mut self, column: usize) {
        self.rows_using(column).for_each(|row| self.set(row, column, -self.get(row, column)));
    }

    pub fn clear_column(&mut self, column: usize) {
        (0..self.height).for_each(|row| self.set(row, column, Int::ZERO));
    }

    /// `column[target] += factor * column[source]`.
    pub fn add_column(&mut self, target: usize, source: usize, factor: &Int) {
        for row in self.rows_using(source) {
            self.add_at(row, target, &(self.get(row, source) * factor));
        }
    }

    #[inline]
    pub fn negate_row(&mut self, row: usize) {
        self.cells.negate(self.span(row));
    }

    pub fn scale_row(&mut self, row: usize, factor: &Int) {
        self.cells.scale(self.span(row), factor);
    }

    /// Divides a row by a positive divisor of its coefficients, and rounds the constant down.
    pub fn divide_row(&mut self, row: usize, divisor: &Int) {
        self.set(row, 0, self.get(row, 0).div_floor(divisor));
        let span = self.span(row);
        self.cells.divide(span.start + 1..span.end, divisor);
    }

    /// Divides a row by the gcd of all its entries.
    #[inline]
    pub fn reduce_row(&mut self, row: usize) {
        let divisor = self.row(row).gcd();
        if divisor > 1 {
            self.cells.divide(self.span(row), &divisor);
        }
    }

    /// Makes the coefficients of an inequality coprime, keeping its integer solutions.
    /// Returns whether there is a coefficient that is not zero.
    #[inline]
    pub fn tighten_row(&mut self, row: usize) -> bool {
        let divisor = self.row(row).tail(1).gcd();
        if divisor > 1 {
            self.divide_row(row, &divisor);
        }
        !divisor.is_zero()
    }

    /// [`tighten_row`](Self::tighten_row), and then the fingerprint of the coefficients, unless all are zero.
    #[inline]
    pub fn tightened_fingerprint(&mut self, row: usize) -> Option<i64> {
        if let Row::Small(entries) = self.row(row).tail(1) {
            let step = |(has_unit, hash), &entry| (has_unit | small::is_unit(entry), small::mix(hash, entry));
            if let (true, fingerprint) = entries.iter().fold((false, 0), step) {
                return Some(fingerprint);
            }
        }
        self.tighten_row(row).then(|| self.row(row).tail(1).fingerprint())
    }

    /// `row = a * row + b * source`.
    #[inline]
    pub fn combine(&mut self, row: usize, a: &Int, source: Row, b: &Int) {
        debug_assert_eq!(source.len(), self.width);
        self.cells.combine(row * self.width, a, source, b);
    }

    /// `row[target] = a * row[target] + b * row[source]`.
    #[inline]
    pub fn combine_rows(&mut self, target: usize, a: &Int, source: usize, b: &Int) {
        let (target, source, mut done) = (self.span(target), self.span(source), 0);
        if let (Cells::Small(buffer), Some(a), Some(b)) = (&mut self.cells, a.small(), b.small()) {
            let [into, from] =
                buffer.get_disjoint_mut([target.clone(), source.clone()]).expect("distinct rows");
            match small::combine(into, a, from, b) {
                Ok(()) => return,
                Err(stopped) => done = stopped,
            }
        }
        let source = self.cells.row(source).to_vector();
        self.cells.combine_big(target.start + done, a, source.row().tail(done), b);
    }

    /// Clears an entry by adding a multiple of `pivot` to a positive multiple of its row.
    /// Returns that positive factor.
    #[inline(never)]
    pub fn eliminate(&mut self, row: usize, column: usize, pivot: Row) -> Int {
        let (a, b) = cancelling(self.get(row, column), pivot.get(column));
        self.combine(row, &a, pivot, &b);
        a
    }

    /// [`eliminate`](Self::eliminate) in all rows. Returns whether one used the column.
    #[inline]
    pub fn eliminate_column(&mut self, column: usize, pivot: Row) -> bool {
        let mut is_used = false;
        for row in self.rows_using(column) {
            is_used = true;
            let span = self.span(row);
            match (&mut self.cells, pivot) {
                (Cells::Small(buffer), Row::Small(source)) if small::is_unit(source[column]) => {
                    let factor = -buffer[span.start + column] * source[column];
                    if let Err(done) = small::combine(&mut buffer[span.clone()], 1, source, factor) {
                        self.cells.combine_big(
                            span.start + done,
                            &Int::ONE,
                            pivot.tail(done),
                            &factor.into(),
                        );
                    }
                }
                _ => _ = self.eliminate(row, column, pivot),
            }
        }
        is_used
    }

    /// [`eliminate_column`](Self::eliminate_column) from the other rows, with one of them as the pivot.
    #[inline]
    pub fn eliminate_from_others(&mut self, column: usize, pivot: usize) -> bool {
        let mut is_used = false;
        for row in self.rows_using(column).filter(|row| *row != pivot) {
            let (a, b) = cancelling(self.get(row, column), self.get(pivot, column));
            self.combine_rows(row, &a, pivot, &b);
            is_used = true;
        }
        is_used
    }

    /// Appends the least combination of two rows that is zero in `column`, and returns its index.
    pub fn push_cancelled(&mut self, first: usize, second: usize, column: usize) -> usize {
        let (a, b) = cancelling(self.get(first, column), self.get(second, column));
        let (source, row) = (self.span(first), self.push_zero());
        match &mut self.cells {
            Cells::Small(buffer) => buffer.copy_within(source, row * self.width),
            Cells::Big(_) => self.combine_rows(row, &Int::ONE, first, &Int::ONE),
        }
        self.combine_rows(row, &a, second, &b);
        row
    }

    /// Runs Euclid's algorithm on `columns` until `row` has at most one entry there, in the first.
    ///
    /// The column operations are unimodular, so they are a change of integer variables; they are
    /// repeated on `others`. Returns whether an entry is left.
    pub fn gather(&mut self, row: usize, columns: Range<usize>, others: &mut [&mut Self]) -> bool {
        loop {
            let terms = self.row(row).slice(columns.clone()).terms();
            let Some((least, divisor)) = terms.min_by_key(|(_, entry)| entry.abs()) else {
                return false;
            };
            self.swap_columns(columns.start, columns.start + least);
            others.iter_mut().for_each(|other| other.swap_columns(columns.start, columns.start + least));
            if self.row(row).slice(columns.start + 1..columns.end).is_zero() {
                return true;
            }
            for column in columns.start + 1..columns.end {
                let factor = -(self.get(row, column) * 2 + &divisor).div_floor(&(&divisor * 2));
                if !factor.is_zero() {
                    self.add_column(column, columns.start, &factor);
                    others.iter_mut().for_each(|other| other.add_column(column, columns.start, &factor));
                }
            }
        }
    }

    /// Compares `|a[0] / a[1]|` with `|b[0] / b[1]|`, for two rows and two columns.
    #[inline]
    pub fn compare_ratios(&self, a: usize, b: usize, columns: [usize; 2]) -> Ordering {
        let at = |row: usize, which: usize| row * self.width + columns[which];
        match &self.cells {
            Cells::Small(cells) => {
                let product = |x: usize, y: usize| {
                    u128::from(cells[x].unsigned_abs()) * u128::from(cells[y].unsigned_abs())
                };
                product(at(a, 0), at(b, 1)).cmp(&product(at(b, 0), at(a, 1)))
            }
            Cells::Big(cells) => {
                (&cells[at(a, 0)] * &cells[at(b, 1)]).abs().cmp(&(&cells[at(b, 0)] * &cells[at(a, 1)]).abs())
            }
        }
    }

    /// Exchanges the unknowns of a row and a column of a simplex tableau.
    ///
    /// Each row says that its unknown is the sum of its other entries, each times the unknown of
    /// its column, divided by the positive entry in column 0.
    pub fn pivot(&mut self, row: usize, column: usize) {
        let (old_denominator, entry) = (self.get(row, 0), self.get(row, column));
        // A zero in column 0 lets the other rows scale their denominators as they add this one.
        self.set(row, 0, Int::ZERO);
        self.set(row, column, Int::ZERO);
        let mut others = self.rows_using(column);
        self.set(row, column, -old_denominator);
        if entry.is_positive() {
            self.negate_row(row);
        }
        let denominator = entry.abs();
        self.substitute_small(row, column, &denominator, &mut others);
        for other in others {
            let factor = self.get(other, column);
            self.set(other, column, Int::ZERO);
            self.combine_rows(other, &denominator, row, &factor);
            self.reduce_row(other);
        }
        self.set(row, 0, denominator);
    }

    /// The loop of [`pivot`](Self::pivot) on machine integers. It stops after the first of `others` that needs big numbers.
    #[inline]
    fn substitute_small(&mut self, row: usize, column: usize, denominator: &Int, others: &mut Positions) {
        let (Cells::Small(buffer), Some(denominator), width) =
            (&mut self.cells, denominator.small(), self.width)
        else {
            return;
        };
        let (before, rest) = buffer.split_at_mut(row * width);
        let (source, after) = rest.split_at_mut(width);
        let support = Row::Small(source).support();
        for other in others {
            let rows = if other < row {
                &mut before[other * width..]
            } else {
                &mut after[(other - row - 1) * width..]
            };
            let target = &mut rows[..width];
            let (old_denominator, entry) = (target[0], std::mem::take(&mut target[column]));
            let (scale, magnitude) =
                if denominator == 1 { (1, entry.abs()) } else { small::cancel(denominator, entry.abs()) };
            let factor = magnitude * entry.signum();
            let outcome = match scale {
                1 => small::add_multiple(target, source, factor, support.clone()),
                _ => small::combine(target, scale, source, factor),
            };
            if let Err(stopped) = outcome
                && !small::finish_wide(target, stopped, scale, source, factor, old_denominator)
            {
                let rest = Row::Small(&source[stopped..]).to_vector();
                self.cells.combine_big(other * width + stopped, &scale.into(), rest.row(), &factor.into());
                return self.reduce_row(other);
            }
            if target[0] != 1 {
                small::reduce_fraction(target);
            }
        }
    }
}

/// The least positive `a`, and the `b`, with `a * ours + b * theirs = 0`.
#[inline]
fn cancelling(ours: Int, theirs: Int) -> (Int, Int) {
    if theirs.is_unit() {
        return (Int::ONE, if theirs.is_one() { -ours } else { ours });
    }
    let divisor = ours.gcd(&theirs);
    (theirs.abs() / &divisor, ours / divisor * i64::from(-theirs.sign()))
}

impl PartialEq for Matrix {
    fn eq(&self, other: &Self) -> bool {
        self.width == other.width && self.height == other.height && self.cells.all() == other.cells.all()
    }
}
