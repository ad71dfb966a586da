//! The flat buffer behind vectors and matrices.
//!
//! Entries are machine integers until one of them overflows. Then the whole buffer is promoted,
//! and the operation goes on from the entry where it stopped.

use std::ops::Range;

use super::buffer::Buffer;
use super::{Int, Row, small};

#[derive(Clone, Debug)]
pub(super) enum Cells {
    Small(Buffer<i64>),
    Big(Buffer<Int>),
}

/// Evaluates `$body` on the buffer, in either form.
macro_rules! buffer {
    ($cells:expr, |$buffer:ident| $body:expr) => {
        match $cells {
            Cells::Small($buffer) => $body,
            Cells::Big($buffer) => $body,
        }
    };
}
pub(super) use buffer;

impl Cells {
    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        Self::Small(Buffer::with_capacity(capacity))
    }

    #[inline]
    pub fn len(&self) -> usize {
        buffer!(self, |buffer| buffer.len())
    }

    #[inline(always)]
    pub fn row(&self, range: Range<usize>) -> Row<'_> {
        match self {
            Self::Small(buffer) => Row::Small(&buffer[range]),
            Self::Big(buffer) => Row::Big(&buffer[range]),
        }
    }

    #[inline(always)]
    pub fn all(&self) -> Row<'_> {
        match self {
            Self::Small(buffer) => Row::Small(buffer),
            Self::Big(buffer) => Row::Big(buffer),
        }
    }

    #[cold]
    pub fn promote(&mut self) -> &mut Buffer<Int> {
        if let Self::Small(buffer) = self {
            *self = Self::Big(buffer.iter().map(|&entry| Int::from_small(entry)).collect::<Vec<_>>().into());
        }
        match self {
            Self::Big(buffer) => buffer,
            Self::Small(_) => unreachable!("the buffer was just promoted"),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, value: Int) {
        match (&mut *self, value.small()) {
            (Self::Small(buffer), Some(small)) => buffer[index] = small,
            _ => self.set_big(index, value),
        }
    }

    #[cold]
    fn set_big(&mut self, index: usize, value: Int) {
        self.promote()[index] = value;
    }

    #[inline]
    pub fn reserve(&mut self, extra: usize) {
        buffer!(self, |buffer| buffer.reserve(extra));
    }

    #[inline]
    pub fn resize(&mut self, len: usize) {
        buffer!(self, |buffer| buffer.resize(len));
    }

    #[inline]
    pub fn extend(&mut self, row: Row) {
        match (&mut *self, row) {
            (Self::Small(buffer), Row::Small(entries)) => buffer.extend_from_slice(entries),
            (Self::Small(buffer), Row::Big(entries)) if entries.iter().all(|e| e.small().is_some()) => {
                buffer.extend(entries.iter().map(|entry| entry.small().unwrap_or_default()));
            }
            _ => self.promote().extend(row.iter()),
        }
    }

    #[inline]
    pub fn negate(&mut self, range: Range<usize>) {
        buffer!(self, |buffer| buffer[range].iter_mut().for_each(|entry| *entry = -&*entry));
    }

    /// Divides entries that are multiples of the positive `divisor`.
    pub fn divide(&mut self, range: Range<usize>, divisor: &Int) {
        match (&mut *self, divisor.small()) {
            (Self::Small(buffer), Some(divisor)) => small::divide(&mut buffer[range], divisor),
            _ => self.promote()[range].iter_mut().for_each(|entry| *entry /= divisor),
        }
    }

    pub fn scale(&mut self, range: Range<usize>, factor: &Int) {
        if !factor.is_one() {
            range.for_each(|index| self.set(index, self.all().get(index) * factor));
        }
    }

    /// `entries = a * entries + b * source` for as many entries from `start` as `source` has.
    #[inline]
    pub fn combine(&mut self, start: usize, a: &Int, source: Row, b: &Int) {
        let mut done = 0;
        if let (Self::Small(buffer), Some(a), Row::Small(source), Some(b)) =
            (&mut *self, a.small(), source, b.small())
        {
            match small::combine(&mut buffer[start..], a, source, b) {
                Ok(()) => return,
                Err(stopped) => done = stopped,
            }
        }
        self.combine_big(start + done, a, source.tail(done), b);
    }

    #[cold]
    pub fn combine_big(&mut self, start: usize, a: &Int, source: Row, b: &Int) {
        for (entry, other) in self.promote()[start..].iter_mut().zip(source.iter()) {
            if !other.is_zero() || !a.is_one() {
                *entry = entry.combined(a, &other, b);
            }
        }
    }
}
