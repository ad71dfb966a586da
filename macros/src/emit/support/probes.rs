// Text for the user's crate: it has the compiler confirm the types that the attribute has guessed.
//
// A method call prefers an inherent method whose bounds hold to a trait's. So a probe of the expected type
// gives a view of the data, and any other compiles too, with a warning, and gives `None`.

use core::marker::PhantomData;

pub struct Probe<View, Borrow>(Borrow, PhantomData<View>);

// Types whose indexing and iteration are known to do nothing else.
pub trait Read<View> {
    fn view(&self) -> Option<View>;
}

pub trait Write<View> {
    fn view_mut(&mut self) -> Option<View>;
}

impl<View, Borrow> Probe<View, Borrow> {
    #[inline(always)]
    pub fn new(borrow: Borrow) -> Self {
        Self(borrow, PhantomData)
    }
}

impl<View, T: ?Sized + Read<View>> Probe<View, &T> {
    #[inline(always)]
    pub fn read(self) -> Option<View> {
        self.0.view()
    }
}

impl<View, T: ?Sized + Write<View>> Probe<View, &mut T> {
    #[inline(always)]
    pub fn write(self) -> Option<View> {
        self.0.view_mut()
    }
}

impl<T> Probe<*mut T, &mut T> {
    #[inline(always)]
    pub fn variable(self) -> Option<*mut T> {
        Some(self.0)
    }
}

// As a receiver, a `&mut` is reborrowed, and all else is borrowed as a `&`, which no probe writes through.
pub trait Reborrow: Sized {
    #[inline(always)]
    fn __polyloom_reborrow(self) -> Self {
        self
    }
}

impl<T: ?Sized> Reborrow for &T {}
impl<T: ?Sized> Reborrow for &mut T {}

// No reference may point to a field of a packed struct, unless that happens to be aligned.
#[inline(always)]
pub fn field<'a, T: ?Sized>(address: *const T) -> Probe<&'a T, *const T> {
    Probe::new(address)
}

#[inline(always)]
pub fn field_mut<'a, T: ?Sized>(address: *mut T) -> Probe<&'a mut T, *mut T> {
    Probe::new(address)
}

impl<'a, T> Probe<&'a T, *const T> {
    #[inline(always)]
    pub unsafe fn aligned(self) -> Option<&'a T> {
        if self.0.is_aligned() { Some(unsafe { &*self.0 }) } else { None }
    }
}

impl<'a, T> Probe<&'a mut T, *mut T> {
    #[inline(always)]
    pub unsafe fn aligned(self) -> Option<&'a mut T> {
        if self.0.is_aligned() { Some(unsafe { &mut *self.0 }) } else { None }
    }
}

// A field that is reached through the user's `Deref` could be another place each time.
pub trait Pointer: core::ops::Deref {}
impl<T: ?Sized> Pointer for &T {}
impl<T: ?Sized> Pointer for &mut T {}

pub fn type_of<T: ?Sized>(_: *const T) -> PhantomData<T> {
    PhantomData
}

impl<T: Pointer> Probe<(), PhantomData<T>> {
    #[inline(always)]
    pub fn pointee(self) -> Probe<(), PhantomData<T::Target>> {
        Probe::new(PhantomData)
    }
}

impl<T: ?Sized + core::ops::Deref> Probe<(), PhantomData<T>> {
    #[deprecated(
        note = "this loop is left as written: this field may be reached through `Deref`; help: bind it before the loop"
    )]
    pub fn has_deref(self) -> bool {
        true
    }
}

pub trait Mismatch<View>: Sized {
    #[deprecated(
        note = "this loop is left as written: this is no number, slice, array, `Vec` or array of ndarray \
        of the expected type; help: bind it before the loop, with its type"
    )]
    fn read(self) -> Option<View> {
        None
    }

    #[deprecated(
        note = "this loop is left as written: this is no mutable slice, array, `Vec` or array of ndarray \
        of the expected type; help: bind it before the loop, with its type"
    )]
    fn write(self) -> Option<View> {
        None
    }

    #[deprecated(note = "this loop is left as written: this is no number \
        of the expected type; help: bind it before the loop, with its type")]
    fn variable(self) -> Option<View> {
        None
    }

    #[deprecated(note = "this loop is left as written: this field is unsized; help: borrow it before the loop")]
    unsafe fn aligned(self) -> Option<View> {
        None
    }

    #[inline(always)]
    fn pointee(self) -> Self {
        self
    }

    #[inline(always)]
    fn has_deref(self) -> bool {
        false
    }
}

impl<View, Borrow> Mismatch<View> for Probe<View, Borrow> {}

macro_rules! forward {
    ([$($generics:tt)*] $outer:ty => $inner:ty, $($mutable:ident)?) => {
        impl<View, $($generics)*> Read<View> for $outer where $inner: Read<View> {
            #[inline(always)]
            fn view(&self) -> Option<View> {
                <$inner as Read<View>>::view(self)
            }
        }
        forward!(@write [$($generics)*] $outer => $inner, $($mutable)?);
    };
    (@write $generics:tt $outer:ty => $inner:ty,) => {};
    (@write [$($generics:tt)*] $outer:ty => $inner:ty, mutable) => {
        impl<View, $($generics)*> Write<View> for $outer where $inner: Write<View> {
            #[inline(always)]
            fn view_mut(&mut self) -> Option<View> {
                <$inner as Write<View>>::view_mut(self)
            }
        }
    };
}

forward!([T: ?Sized] &T => T,);
forward!([T: ?Sized] &mut T => T, mutable);
forward!([T, const N: usize] [T; N] => [T], mutable);

// An integer of 32 bits or more, from 0 to `i32::MAX`.
#[derive(Clone, Copy)]
pub struct AnyInteger(u32);

macro_rules! numbers {
    ($($number:ty)*; $($integer:ty)*) => {
        $(impl Read<$number> for $number {
            #[inline(always)]
            fn view(&self) -> Option<$number> {
                Some(*self)
            }
        })*
        $(impl Read<AnyInteger> for $integer {
            #[inline(always)]
            fn view(&self) -> Option<AnyInteger> {
                let value = u32::try_from(i32::try_from(*self).ok()?).ok()?;
                (<$integer>::BITS >= 32).then_some(AnyInteger(value))
            }
        })*
    };
}

numbers!(bool f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize; i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

// A slice whose elements do not matter.
#[derive(Clone, Copy)]
pub struct Length {
    shape: [i64; 1],
}

impl<T> Read<Length> for [T] {
    #[inline(always)]
    fn view(&self) -> Option<Length> {
        Some(Length { shape: [self.len().try_into().ok()?] })
    }
}

// If it is in row-major order, each dimension but the first has room for `pitch` subscripts.
#[derive(Clone, Copy)]
pub struct Grid<E, const RANK: usize> {
    first: *mut E,
    shape: [i64; RANK],
    pitch: [i64; RANK],
    is_row_major: bool,
}

macro_rules! grids {
    ($($rank:literal: $item:ty [$($extent:ident)*];)*) => {$(
        impl<E, $(const $extent: usize),*> Read<Grid<E, $rank>> for [$item] {
            #[inline(always)]
            fn view(&self) -> Option<Grid<E, $rank>> {
                let shape = [self.len() as i64, $($extent as i64),*];
                Some(Grid { first: self.as_ptr().cast_mut().cast(), shape, pitch: shape, is_row_major: true })
            }
        }

        impl<E, $(const $extent: usize),*> Write<Grid<E, $rank>> for [$item] {
            #[inline(always)]
            fn view_mut(&mut self) -> Option<Grid<E, $rank>> {
                let shape = [self.len() as i64, $($extent as i64),*];
                Some(Grid { first: self.as_mut_ptr().cast(), shape, pitch: shape, is_row_major: true })
            }
        }
    )*};
}

grids! {
    1: E [];
    2: [E; N] [N];
    3: [[E; N]; M] [M N];
}

// Confirms the type of a number without taking part in its inference. No other type has a primitive's name.
#[inline(always)]
pub fn same_type<A: Copy, B>(value: Option<A>) -> Option<B> {
    let is_same = core::any::type_name::<A>() == core::any::type_name::<B>();
    value.filter(|_| is_same).map(|value| unsafe { core::mem::transmute_copy(&value) })
}
