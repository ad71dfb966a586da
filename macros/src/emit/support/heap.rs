// Text for a crate that has a heap.

extern crate alloc;

use self::alloc::boxed::Box;
use self::alloc::vec::Vec;

forward!([T: ?Sized] Box<T> => T, mutable);
forward!([T] Vec<T> => [T], mutable);

impl<T: ?Sized> Pointer for Box<T> {}

fn filled<T: Clone>(count: usize, value: T) -> Option<Vec<T>> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(count).ok()?;
    buffer.resize(count, value);
    Some(buffer)
}

fn zeroed(bytes: usize) -> Option<Vec<u8>> {
    filled(bytes, 0)
}

// A slice of rows that have addresses of their own. The second extent is the length of the first row.
#[derive(Clone, Copy)]
pub struct Rows<E> {
    first: *mut (),
    shape: [i64; 2],
    row: unsafe fn(*mut (), usize) -> Option<Grid<E, 1>>,
}

impl<E> Rows<E> {
    #[inline(always)]
    unsafe fn new(
        first: *mut (),
        count: usize,
        row: unsafe fn(*mut (), usize) -> Option<Grid<E, 1>>,
    ) -> Option<Self> {
        let columns = if count == 0 { 0 } else { unsafe { row(first, 0) }?.shape[0] };
        Some(Self { first, shape: [count as i64, columns], row })
    }

    // The starts of the rows from `first` to `last`, if all exist and have the same length.
    unsafe fn table(&self, first: i64, last: i64) -> Option<Vec<*mut E>> {
        let end = usize::try_from(last + 1).ok().filter(|_| last < self.shape[0])?;
        let mut table = filled(end, core::ptr::null_mut())?;
        for position in usize::try_from(first).ok()?..end {
            table[position] = unsafe { (self.row)(self.first, position) }
                .filter(|row| row.is_row_major && row.shape[0] == self.shape[1])?
                .first;
        }
        Some(table)
    }
}

impl<E, Row: Read<Grid<E, 1>>> Read<Rows<E>> for [Row] {
    #[inline(always)]
    fn view(&self) -> Option<Rows<E>> {
        unsafe {
            Rows::new(self.as_ptr().cast_mut().cast(), self.len(), |first, at| {
                Row::view(&*first.cast::<Row>().add(at))
            })
        }
    }
}

impl<E, Row: Write<Grid<E, 1>>> Write<Rows<E>> for [Row] {
    #[inline(always)]
    fn view_mut(&mut self) -> Option<Rows<E>> {
        unsafe {
            Rows::new(self.as_mut_ptr().cast(), self.len(), |first, at| {
                Row::view_mut(&mut *first.cast::<Row>().add(at))
            })
        }
    }
}
