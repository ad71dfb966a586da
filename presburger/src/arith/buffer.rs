//! A vector whose capacity counts against the budget.

use std::ops::{Deref, DerefMut};

use crate::budget::{hold, release};

/// The allocator's header, and the matrix, expression or tableau around the buffer.
const OVERHEAD: usize = 96;

#[derive(Debug)]
pub(super) struct Buffer<T>(Vec<T>);

impl<T> Buffer<T> {
    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        Self::from(Vec::with_capacity(capacity))
    }

    #[inline]
    fn bytes(&self) -> usize {
        if self.0.capacity() == 0 { 0 } else { OVERHEAD + self.0.capacity() * size_of::<T>() }
    }

    #[inline]
    pub fn reserve(&mut self, extra: usize) {
        if self.0.capacity() - self.0.len() < extra {
            self.grow(extra);
        }
    }

    #[inline(never)]
    fn grow(&mut self, extra: usize) {
        if self.0.capacity() == 0 {
            self.0 = Vec::with_capacity(extra.max(4));
        } else {
            release(self.bytes());
            self.0.reserve(extra);
        }
        hold(self.bytes());
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    #[inline]
    pub fn extend(&mut self, entries: impl ExactSizeIterator<Item = T>) {
        self.reserve(entries.len());
        self.0.extend(entries);
    }
}

impl<T: Clone + Default> Buffer<T> {
    /// Cuts off entries, or appends zeros.
    #[inline]
    pub fn resize(&mut self, len: usize) {
        self.reserve(len.saturating_sub(self.0.len()));
        self.0.resize(len, T::default());
    }

    #[inline]
    pub fn extend_from_slice(&mut self, entries: &[T]) {
        self.reserve(entries.len());
        self.0.extend_from_slice(entries);
    }
}

impl<T> From<Vec<T>> for Buffer<T> {
    #[inline]
    fn from(entries: Vec<T>) -> Self {
        let buffer = Self(entries);
        hold(buffer.bytes());
        buffer
    }
}

impl<T: Clone> Clone for Buffer<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self::from(self.0.clone())
    }
}

impl<T> Drop for Buffer<T> {
    #[inline]
    fn drop(&mut self) {
        release(self.bytes());
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}
