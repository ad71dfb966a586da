//! An incremental simplex tableau over the rationals.
//!
//! The unknowns are the variables, which are free, and one slack for each inequality, which must
//! not be negative. Some unknowns label the columns; each of the others labels a row
//! `[denominator, constant, coefficients..]` that expresses it in them. Setting the columns to zero
//! gives the *sample*. The invariant is that the sample satisfies all constraints, unless the
//! tableau is marked empty.
//!
//! An equality is pivoted into a column, which is then deleted. A variable that has reached a row
//! never leaves it, and among slacks Bland's rule picks the pivot, so no search cycles.
//!
//! Every constraint has integer coefficients and is asked about at integer points only. So a row
//! that stays above -1 is never negative, and one that stays below 1 is never positive; the
//! queries use that.
//!
//! A snapshot is a clone: copying one small flat buffer is cheaper than pivoting back.

use num_integer::Integer;

use super::Optimum;
use crate::arith::{Matrix, Row, small};
use crate::{Int, Rational, Result, tick};

const DENOMINATOR: usize = 0;
const CONSTANT: usize = 1;
/// The matrix column of the first unknown.
const FIRST: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Variable(u32),
    Slack(u32),
    /// The row that is being optimized, or made zero. It does not restrict the others.
    Objective,
}

#[derive(Clone, Copy, Debug)]
enum Place {
    Row(u32),
    /// An index into the matrix.
    Column(u32),
}

/// Names an inequality of a tableau. They are numbered from 0 as they are added.
pub(crate) type Slack = u32;

#[derive(Debug)]
pub(crate) struct Tableau {
    matrix: Matrix,
    rows: Vec<Label>,
    columns: Vec<Label>,
    variables: Vec<Place>,
    n_slack: Slack,
    empty: bool,
}

/// Where the integer points lie to a half-space `h >= 0`, as far as the rational points show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    /// `h >= 0`.
    Inside,
    /// `h = -1`.
    Beside,
    /// `h >= -1`.
    Nearly,
    /// `h <= -1`.
    Outside,
    /// `h <= -2`.
    Apart,
    /// None of those.
    Across,
}

/// What stops a column that moves so as to improve a row.
enum Step {
    /// No column improves the row.
    Optimal,
    Unbounded {
        column: usize,
    },
    Blocked {
        column: usize,
        by: usize,
    },
}

impl Clone for Tableau {
    fn clone(&self) -> Self {
        const ROOM: usize = 6;
        let mut rows = Vec::with_capacity(self.rows.len() + ROOM);
        rows.extend_from_slice(&self.rows);
        let (columns, variables) = (self.columns.clone(), self.variables.clone());
        Self { matrix: self.matrix.clone_with_room(ROOM), rows, columns, variables, ..*self }
    }
}

impl Tableau {
    /// All points with `n_var` coordinates, with room for `n_row` constraints.
    pub fn new(n_var: usize, n_row: usize) -> Self {
        Self {
            matrix: Matrix::with_capacity(n_row + 4, FIRST + n_var),
            rows: Vec::with_capacity(n_row + 4),
            columns: (0..n_var as u32).map(Label::Variable).collect(),
            variables: (0..n_var).map(|var| Place::Column((FIRST + var) as u32)).collect(),
            n_slack: 0,
            empty: false,
        }
    }

    /// The tableau of a system. Inequality `i` gets slack `i`.
    pub fn of(equalities: &Matrix, inequalities: &Matrix) -> Result<Self> {
        Self::with_room(equalities, inequalities, 0)
    }

    /// [`of`](Self::of), with room for `extra` more constraints.
    pub fn with_room(equalities: &Matrix, inequalities: &Matrix, extra: usize) -> Result<Self> {
        let n_row = equalities.height() + inequalities.height() + extra;
        let mut tableau = match Self::of_solved(equalities, n_row) {
            Some(tableau) => tick(equalities.height() as u64).map(|()| tableau)?,
            None => {
                let mut tableau = Self::new(equalities.width() - 1, n_row);
                equalities.rows().try_for_each(|row| tableau.add_equality(row))?;
                tableau
            }
        };
        inequalities.rows().try_for_each(|row| tableau.add_inequality(row).map(drop))?;
        Ok(tableau)
    }

    /// If each equality solves for a variable, as in a normal form, it is that variable's row, and needs no pivot.
    fn of_solved(equalities: &Matrix, n_row: usize) -> Option<Self> {
        let (cells, width) = (equalities.as_small()?, equalities.width());
        let (mut rows, mut variables) = (Vec::with_capacity(n_row + 4), vec![Place::Column(0); width - 1]);
        for row in 0..equalities.height() {
            let var = equalities.solved_column(row)? - 1;
            variables[var] = Place::Row(row as u32);
            rows.push(Label::Variable(var as u32));
        }
        let mut columns = Vec::with_capacity(width - 1 - rows.len());
        for (var, place) in variables.iter_mut().enumerate() {
            if let Place::Column(column) = place {
                *column = (FIRST + columns.len()) as u32;
                columns.push(Label::Variable(var as u32));
            }
        }
        let mut matrix = Matrix::with_capacity(n_row + 4, FIRST + columns.len());
        matrix.truncate(rows.len());
        let targets = matrix.small_cells()?.chunks_exact_mut(FIRST + columns.len());
        for (target, equality) in targets.zip(cells.chunks_exact(width)) {
            let sign = -equality.iter().rfind(|entry| **entry != 0)?;
            (target[DENOMINATOR], target[CONSTANT]) = (1, sign * equality[0]);
            for (place, entry) in variables.iter().zip(&equality[1..]) {
                if let Place::Column(column) = place {
                    target[*column as usize] = sign * entry;
                }
            }
        }
        Some(Self { matrix, rows, columns, variables, n_slack: 0, empty: false })
    }

    /// Whether there is no rational point.
    pub fn is_empty(&self) -> bool {
        self.empty
    }

    pub fn has_big_numbers(&self) -> bool {
        self.matrix.has_big_numbers()
    }

    pub fn n_var(&self) -> usize {
        self.variables.len()
    }

    pub fn n_slack(&self) -> Slack {
        self.n_slack
    }

    /// The budget steps that a clone or a pivot costs.
    pub fn cost(&self) -> u64 {
        self.matrix.cost()
    }

    pub fn add_variable(&mut self) {
        self.columns.push(Label::Variable(self.variables.len() as u32));
        self.variables.push(Place::Column(self.matrix.width() as u32));
        self.matrix.widen(self.matrix.width() + 1);
    }

    pub fn add_all(&mut self, equalities: &Matrix, inequalities: &Matrix) -> Result<()> {
        equalities.rows().try_for_each(|row| self.add_equality(row))?;
        inequalities.rows().try_for_each(|row| self.add_inequality(row).map(drop))
    }

    pub fn add_inequality(&mut self, inequality: Row) -> Result<Slack> {
        let slack = self.n_slack;
        self.n_slack += 1;
        if !self.empty {
            let row = self.express(inequality, Label::Slack(slack));
            if self.matrix.sign(row, CONSTANT) < 0 {
                self.raise_to_zero(row)?;
            }
        }
        Ok(slack)
    }

    pub fn add_equality(&mut self, equality: Row) -> Result<()> {
        if let Some(column) = self.pivot_equality(equality)? {
            self.matrix.remove_column(column);
            self.columns.remove(column - FIRST);
            for (at, label) in self.columns.iter().enumerate().skip(column - FIRST) {
                if let Label::Variable(var) = label {
                    self.variables[*var as usize] = Place::Column((FIRST + at) as u32);
                }
            }
        }
        Ok(())
    }

    /// Pivots an equality into a column, which is returned unless the others imply or contradict it.
    fn pivot_equality(&mut self, equality: Row) -> Result<Option<usize>> {
        if self.empty {
            return Ok(None);
        }
        let row = self.express(equality, Label::Objective);
        if self.matrix.sign(row, CONSTANT) > 0 {
            self.matrix.negate_row(row);
            self.matrix.set(row, DENOMINATOR, self.matrix.get(row, DENOMINATOR).abs());
        }
        if self.matrix.sign(row, CONSTANT) < 0 {
            return self.raise_to_zero(row);
        }
        // The row is zero at the sample, so any pivot in it leaves the sample where it is.
        let column = self.entering(row, 1).or_else(|| self.entering(row, -1));
        match column {
            Some(column) => self.pivot(row, column)?,
            None => self.remove_row(row),
        }
        Ok(column)
    }

    /// Whether `expression >= target` at some rational point.
    pub fn reaches(&mut self, expression: Row, target: i64) -> Result<bool> {
        self.with_objective(expression, false, |this, row| this.row_reaches(row, 1, target))
    }

    /// Whether `expression <= target` at some rational point.
    pub fn falls_to(&mut self, expression: Row, target: i64) -> Result<bool> {
        self.with_objective(expression, false, |this, row| this.row_reaches(row, -1, -target))
    }

    /// Whether the rational points show that `inequality` holds at all integer points.
    pub fn implies(&mut self, inequality: Row) -> Result<bool> {
        Ok(!self.falls_to(inequality, -1)?)
    }

    /// Whether the rational points show that `equality` holds at all integer points.
    pub fn implies_equality(&mut self, equality: Row) -> Result<bool> {
        self.with_objective(equality, true, |this, row| {
            Ok(!this.row_reaches(row, 1, 1)? && !this.row_reaches(row, -1, 1)?)
        })
    }

    pub fn position(&mut self, half_space: Row) -> Result<Position> {
        self.with_objective(half_space, Position::Inside, |this, row| {
            Ok(if !this.row_reaches(row, -1, 1)? {
                Position::Inside
            } else if !this.row_reaches(row, -1, 2)? {
                if this.row_reaches(row, 1, 0)? { Position::Nearly } else { Position::Beside }
            } else if this.row_reaches(row, 1, 0)? {
                Position::Across
            } else if this.row_reaches(row, 1, -1)? {
                Position::Outside
            } else {
                Position::Apart
            })
        })
    }

    /// The rational minimum. If it is finite, the sample attains it.
    pub fn minimum(&mut self, objective: Row) -> Result<Optimum<Rational>> {
        self.with_objective(objective, Optimum::Empty, |this, row| this.optimize(row, -1))
    }

    /// The rational maximum. If it is finite, the sample attains it.
    pub fn maximum(&mut self, objective: Row) -> Result<Optimum<Rational>> {
        self.with_objective(objective, Optimum::Empty, |this, row| this.optimize(row, 1))
    }

    /// Whether the rational points show that an inequality is zero at all integer points.
    pub fn is_tight(&mut self, slack: Slack) -> Result<bool> {
        Ok(match self.move_to_row(slack, 1)? {
            Some(row) => !self.row_reaches(row, 1, 1)?,
            None => false,
        })
    }

    /// Removes an inequality if the others imply it, and returns whether they do.
    pub fn remove_if_redundant(&mut self, slack: Slack) -> Result<bool> {
        let Some(row) = self.move_to_row(slack, -1)? else {
            return Ok(false);
        };
        let needed = self.row_reaches(row, -1, 1)?;
        if !needed {
            self.remove_row(row);
        } else if self.matrix.sign(row, CONSTANT) < 0 {
            self.raise_to_zero(row)?;
        }
        Ok(!needed)
    }

    /// The value of a variable at the sample.
    pub fn value(&self, var: usize) -> Rational {
        match self.variables[var] {
            Place::Column(_) => Int::ZERO.into(),
            Place::Row(row) => self.row_value(row as usize),
        }
    }

    /// The last variable that is not an integer at the sample. Late variables are floors and tile
    /// numbers, and once those are fixed, what is left is often unimodular.
    pub fn fractional_variable(&self) -> Option<usize> {
        self.variables.iter().rposition(|place| match *place {
            Place::Column(_) => false,
            Place::Row(row) => {
                let row = self.matrix.row(row as usize);
                !row.is_unit(DENOMINATOR) && !row.get(CONSTANT).is_multiple_of(&row.get(DENOMINATOR))
            }
        })
    }

    /// The sample, rounded up.
    pub fn rounded_sample(&self) -> Vec<Int> {
        (0..self.n_var()).map(|var| ceil(&self.value(var))).collect()
    }

    /// Not in lowest terms.
    fn row_value(&self, row: usize) -> Rational {
        Rational::new_raw(self.matrix.get(row, CONSTANT), self.matrix.get(row, DENOMINATOR))
    }

    fn with_objective<T>(
        &mut self,
        objective: Row,
        if_empty: T,
        query: impl FnOnce(&mut Self, usize) -> Result<T>,
    ) -> Result<T> {
        if self.empty {
            return Ok(if_empty);
        }
        tick(1)?;
        let row = self.express(objective, Label::Objective);
        let answer = query(self, row);
        self.remove_row(row);
        answer
    }

    /// Appends a row for an affine expression in the first variables.
    fn express(&mut self, expression: Row, label: Label) -> usize {
        let row = self.matrix.push_zero();
        self.rows.push(label);
        if self.express_small(expression, row).is_none() {
            self.matrix.scale_row(row, &Int::ZERO);
            self.express_exactly(expression, row);
        }
        row
    }

    /// Fills a row of zeros, unless a number is too large for a machine integer.
    #[inline]
    fn express_small(&mut self, expression: Row, row: usize) -> Option<()> {
        let width = self.matrix.width();
        let (Row::Small(terms), Some(cells)) = (expression, self.matrix.small_cells()) else {
            return None;
        };
        let (sources, target) = cells.split_at_mut(row * width);
        let mut denominator = 1_i64;
        target[CONSTANT] = terms[0];
        for var in Row::Small(&terms[1..]).support() {
            let coefficient = terms[1 + var];
            match self.variables[var] {
                Place::Column(column) => {
                    let entry = &mut target[column as usize];
                    *entry = small::multiply_add(*entry, coefficient, denominator)?;
                }
                Place::Row(source) => {
                    let source = &sources[source as usize * width..][..width];
                    let (theirs, ours) = small::cancel(source[DENOMINATOR], denominator);
                    small::combine(&mut target[1..], theirs, &source[1..], coefficient.checked_mul(ours)?)
                        .ok()?;
                    denominator = small::multiply_add(0, denominator, theirs)?;
                }
            }
        }
        target[DENOMINATOR] = denominator;
        if denominator != 1 {
            small::reduce_fraction(target);
        }
        Some(())
    }

    #[cold]
    fn express_exactly(&mut self, expression: Row, row: usize) {
        self.matrix.set(row, CONSTANT, expression.get(0));
        let mut denominator = Int::ONE;
        for (var, coefficient) in expression.tail(1).terms() {
            match self.variables[var] {
                Place::Column(column) => {
                    self.matrix.add_at(row, column as usize, &(coefficient * &denominator))
                }
                Place::Row(source) => {
                    let theirs = self.matrix.get(source as usize, DENOMINATOR);
                    let common = denominator.gcd(&theirs);
                    let (a, b) = (theirs / &common, coefficient * (&denominator / &common));
                    self.matrix.combine_rows(row, &a, source as usize, &b);
                    denominator *= a;
                }
            }
        }
        self.matrix.set(row, DENOMINATOR, denominator);
        self.matrix.reduce_row(row);
    }

    fn remove_row(&mut self, row: usize) {
        self.matrix.swap_remove(row);
        self.rows.swap_remove(row);
        if let Some(Label::Variable(var)) = self.rows.get(row) {
            self.variables[*var as usize] = Place::Row(row as u32);
        }
    }

    fn pivot(&mut self, row: usize, column: usize) -> Result<()> {
        tick(self.matrix.cost())?;
        self.matrix.pivot(row, column);
        std::mem::swap(&mut self.rows[row], &mut self.columns[column - FIRST]);
        if let Label::Variable(var) = self.rows[row] {
            self.variables[var as usize] = Place::Row(row as u32);
        }
        Ok(())
    }

    /// A column that can move `row` in `direction`.
    ///
    /// A variable with a unit coefficient is best, as it keeps the tableau integral.
    fn entering(&self, row: usize, direction: i32) -> Option<usize> {
        let entries = self.matrix.row(row).tail(FIRST);
        let mut best = (u64::MAX, None);
        for at in entries.support() {
            let rank = match self.columns[at] {
                Label::Variable(_) if entries.is_unit(at) => u64::from(u32::MAX - at as u32),
                Label::Variable(var) => 1 << 32 | u64::from(var),
                Label::Slack(slack) if entries.sign(at) == direction => 2 << 32 | u64::from(slack),
                _ => u64::MAX,
            };
            best = if rank < best.0 { (rank, Some(FIRST + at)) } else { best };
        }
        best.1
    }

    /// The slack that first reaches zero as `column` moves in `direction`, other than `except`.
    fn blocking(&self, column: usize, direction: i32, except: Option<usize>) -> Option<usize> {
        let mut best: Option<usize> = None;
        for row in self.matrix.rows_with_sign(column, -direction) {
            let label = self.rows[row];
            if matches!(label, Label::Slack(_)) && Some(row) != except {
                let is_better = |other| {
                    let order = self.matrix.compare_ratios(row, other, [CONSTANT, column]);
                    order.then_with(|| label.cmp(&self.rows[other])).is_lt()
                };
                if best.is_none_or(is_better) {
                    best = Some(row);
                }
            }
        }
        best
    }

    fn step(&self, row: usize, direction: i32) -> Step {
        let Some(column) = self.entering(row, direction) else {
            return Step::Optimal;
        };
        match self.blocking(column, direction * self.matrix.sign(row, column), Some(row)) {
            Some(by) => Step::Blocked { column, by },
            None => Step::Unbounded { column },
        }
    }

    /// Raises a negative row to zero, and returns the column that it ends in.
    /// If that is impossible, the tableau is empty.
    fn raise_to_zero(&mut self, row: usize) -> Result<Option<usize>> {
        loop {
            match self.step(row, 1) {
                Step::Optimal => {
                    self.empty = true;
                    return Ok(None);
                }
                Step::Blocked { column, by }
                    if self.matrix.compare_ratios(by, row, [CONSTANT, column]).is_lt() =>
                {
                    self.pivot(by, column)?;
                }
                Step::Blocked { column, .. } | Step::Unbounded { column } => {
                    self.pivot(row, column)?;
                    return Ok(Some(column));
                }
            }
        }
    }

    fn optimize(&mut self, row: usize, direction: i32) -> Result<Optimum<Rational>> {
        loop {
            match self.step(row, direction) {
                Step::Optimal => return Ok(Optimum::Finite(self.row_value(row))),
                Step::Unbounded { .. } => return Ok(Optimum::Unbounded),
                Step::Blocked { column, by } => self.pivot(by, column)?,
            }
        }
    }

    /// Whether `direction * row` can reach `target`. The pivot that would get there is not made.
    fn row_reaches(&mut self, row: usize, direction: i32, target: i64) -> Result<bool> {
        loop {
            if self.gets_to(row, direction, target, None) {
                return Ok(true);
            }
            match self.step(row, direction) {
                Step::Optimal => return Ok(false),
                Step::Blocked { column, by } if !self.gets_to(row, direction, target, Some((by, column))) => {
                    self.pivot(by, column)?;
                }
                _ => return Ok(true),
            }
        }
    }

    /// Whether `direction * row` is at least `target`: at the sample, or after a pivot that improves it.
    #[inline]
    fn gets_to(&self, row: usize, direction: i32, target: i64, pivot: Option<(usize, usize)>) -> bool {
        if let Some(cells) = self.matrix.as_small() {
            let entry = |row: usize, column: usize| i128::from(cells[row * self.matrix.width() + column]);
            let gap =
                entry(row, DENOMINATOR) * i128::from(target) - entry(row, CONSTANT) * i128::from(direction);
            let Some((by, column)) = pivot else { return gap <= 0 };
            // The gain is below 2^126, so it loses against a product that saturates.
            return entry(by, CONSTANT) * entry(row, column).abs()
                >= gap.saturating_mul(entry(by, column).abs());
        }
        let entry = |row, column| self.matrix.get(row, column);
        let gap = entry(row, DENOMINATOR) * target - entry(row, CONSTANT) * i64::from(direction);
        let Some((by, column)) = pivot else { return !gap.is_positive() };
        entry(by, CONSTANT) * entry(row, column).abs() >= gap * entry(by, column).abs()
    }

    /// The row of a slack. If it is in a column, it is moved in `direction` to get one; `None`
    /// says that it can move by 1 or more that way.
    fn move_to_row(&mut self, slack: Slack, direction: i32) -> Result<Option<usize>> {
        tick(1)?;
        let label = Label::Slack(slack);
        let Some(at) = self.columns.iter().position(|other| *other == label) else {
            return Ok(self.rows.iter().position(|other| *other == label));
        };
        match self.blocking(FIRST + at, direction, None) {
            Some(row) if self.matrix.get(row, CONSTANT) < self.matrix.get(row, FIRST + at).abs() => {
                self.pivot(row, FIRST + at)?;
                Ok(Some(row))
            }
            _ => Ok(None),
        }
    }
}

pub(crate) fn floor(value: &Rational) -> Int {
    value.numer().div_floor(value.denom())
}

pub(crate) fn ceil(value: &Rational) -> Int {
    Integer::div_ceil(value.numer(), value.denom())
}
