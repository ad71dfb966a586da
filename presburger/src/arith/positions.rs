//! The places in a row or a column that pass a test.
//!
//! Which entries of a tableau are zero is as good as random, so a loop that skips them spends most of its
//! time on mispredicted branches. Here the tests only set bits, and the loop runs over the bits.

/// Positions in increasing order. It borrows nothing, so the matrix may change during the loop.
pub(crate) struct Positions {
    /// One bit for each of the 64 positions from `base` on.
    bits: u64,
    base: usize,
    /// The later words, last first.
    later: Vec<u64>,
}

impl Positions {
    /// The positions below `len` that pass `test`.
    #[inline(always)]
    pub fn of(len: usize, test: impl Fn(usize) -> bool) -> Self {
        let word = |start: usize| {
            (start..len.min(start + 64)).rev().fold(0, |bits, at| 2 * bits + u64::from(test(at)))
        };
        let later = if len > 64 { later_words(len, &word) } else { Vec::new() };
        Self { bits: word(0), base: 0, later }
    }

    /// The rows of a flat matrix whose entries in `column` pass `test`.
    #[inline(always)]
    pub fn in_column<T>(
        cells: &[T],
        [height, width]: [usize; 2],
        column: usize,
        test: impl Fn(&T) -> bool,
    ) -> Self {
        if height > 64 {
            let word = |start| {
                rows_passing(&cells[start * width..height.min(start + 64) * width], width, column, &test)
            };
            return Self { bits: word(0), base: 0, later: later_words(height, &word) };
        }
        Self { bits: rows_passing(cells, width, column, test), base: 0, later: Vec::new() }
    }

    #[cold]
    fn next_word(&mut self) {
        while self.bits == 0
            && let Some(bits) = self.later.pop()
        {
            (self.bits, self.base) = (bits, self.base + 64);
        }
    }
}

/// One bit for each of at most 64 rows. The bounds check also ends the loop, as the index wraps around.
#[inline(always)]
fn rows_passing<T>(cells: &[T], width: usize, column: usize, test: impl Fn(&T) -> bool) -> u64 {
    let (mut bits, mut at) = (0, (cells.len() + column).wrapping_sub(width));
    while let Some(entry) = cells.get(at) {
        (bits, at) = (2 * bits + u64::from(test(entry)), at.wrapping_sub(width));
    }
    bits
}

#[cold]
fn later_words(len: usize, word: &dyn Fn(usize) -> u64) -> Vec<u64> {
    (64..len).step_by(64).rev().map(word).collect()
}

impl Clone for Positions {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { later: if self.later.is_empty() { Vec::new() } else { self.later.clone() }, ..*self }
    }
}

impl Iterator for Positions {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.bits == 0 && !self.later.is_empty() {
            self.next_word();
        }
        let rest = self.bits.checked_sub(1)?;
        let position = self.base + self.bits.trailing_zeros() as usize;
        self.bits &= rest;
        Some(position)
    }
}

#[test]
fn positions_run_across_empty_words() {
    let passes = |at: usize| at % 63 == 62 && !(64..192).contains(&at);
    assert!(Positions::of(400, passes).eq((0..400).filter(|at| passes(*at))));
    let cells: Vec<usize> = (0..400).flat_map(|row| [0, row, 0]).collect();
    for height in [0, 63, 64, 65, 400] {
        let found = Positions::in_column(&cells[..3 * height], [height, 3], 1, |row| passes(*row));
        assert!(found.eq((0..height).filter(|at| passes(*at))));
    }
}
