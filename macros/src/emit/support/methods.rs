// Text for a function whose nests call methods.
//
// For a receiver of type `T`, Rust looks for a method whose `self` is `T`, `&T` or `&mut T`, in this order, and then
// goes on with what `T` dereferences to. At each of these ranks, an inherent method comes before a trait's.

// The families of methods. A rank is for no call if its family does not apply.
pub struct Arithmetic;
pub struct Ordering;
pub struct Counting;
pub struct Consuming;
pub struct Cutting;
pub struct CuttingMut;
pub struct Shaping;
pub struct Reading<const APPLIES: bool = true>;
pub struct Writing<const APPLIES: bool = true>;
pub struct Viewing<const APPLIES: bool = true>;
pub struct ViewingMut<const APPLIES: bool = true>;

// What our methods return.
pub struct Unclaimed;

// The last rank before the standard method's.
pub trait Last<Family> {}

// A receiver whose call is the standard one, if the result has this type.
pub trait Standard<Family, Result> {}

// `&mut Vec` is the last rank of a `Vec`, but the first of a `&mut Vec`. That receiver is searched in two halves.
pub trait Owner {}

// `first` has the receivers for which no rank comes before the standard method's, and `searched` those for which
// the search passes all such ranks before it gets to one in `last`.
macro_rules! ranks {
    ($generics:tt $($family:ty)|+: $lists:tt) => { $(ranks!(@family $generics $family, $lists);)+ };
    (@family $generics:tt $family:ty, { $($list:ident: $($ty:ty),+;)+ }) => {
        $($(ranks!(@$list $generics $family, $ty);)+)+
    };
    (@first [$($generics:tt)*] $family:ty, $ty:ty) => { impl<Any, $($generics)*> Standard<$family, Any> for $ty {} };
    (@searched [$($generics:tt)*] $family:ty, $ty:ty) => { impl<$($generics)*> Standard<$family, Unclaimed> for $ty {} };
    (@last [$($generics:tt)*] $family:ty, $ty:ty) => { impl<$($generics)*> Last<$family> for $ty {} };
}

macro_rules! ranks_of_numbers {
    ($($float:ty)*; $($integer:ty)*) => {
        $(ranks!([] Arithmetic | Ordering: {
            first: $float; searched: &$float, &&$float, &mut $float; last: &mut &$float, &mut &mut $float;
        });)*
        $(ranks!([] Arithmetic: {
            first: $integer; searched: &$integer, &&$integer, &mut $integer; last: &mut &$integer, &mut &mut $integer;
        });
        ranks!([] Ordering: { first: $integer, &$integer, &&$integer, &mut $integer; });)*
    };
}

ranks_of_numbers!(f32 f64; i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

impl<E> Owner for &mut [E] {}
ranks!([E] Counting | Reading | Cutting: {
    first: [E], &[E]; searched: &&[E], &mut [E], &&mut [E]; last: &mut &&[E], &mut &mut [E];
});
ranks!([E] Writing | CuttingMut: { first: &mut [E]; searched: [E]; last: &[E]; });
ranks!([E] Consuming: { first: [E]; });
ranks!([T: IntoIterator] Consuming: { first: T; });

impl<E, const N: usize> Owner for [E; N] {}
ranks!([E, const N: usize] Counting | Reading | Cutting: { searched: [E; N], &[E; N], &&[E; N]; last: &mut [E; N]; });
ranks!([E, const N: usize] Writing | CuttingMut: { searched: [E; N], &mut [E; N]; });

pub fn place<'a, T: ?Sized>(_: PhantomData<T>) -> &'a mut T {
    loop {}
}

pub struct Verdict<const IS_STANDARD: bool>;

#[inline(always)]
pub fn is_standard<const IS_STANDARD: bool>(_: PhantomData<Verdict<IS_STANDARD>>) -> bool {
    IS_STANDARD
}

impl<Family, T: Owner> Probe<Family, (PhantomData<&mut T>, PhantomData<Unclaimed>)> {
    pub fn owner(self) -> PhantomData<T> {
        PhantomData
    }
}

impl<Family, T: ?Sized + Standard<Family, Result>, Result> Probe<Family, (PhantomData<T>, PhantomData<Result>)> {
    pub fn judge(self) -> PhantomData<Verdict<true>> {
        PhantomData
    }
}

pub trait Doubt<T: ?Sized>: Sized {
    fn owner(self) -> PhantomData<T> {
        PhantomData
    }

    #[deprecated(note = "this loop is left as written: this may call a trait's method, not the standard one; \
        help: call it on the number or the slice itself, as in `(*x).abs()` or `v[..].iter()`")]
    fn judge(self) -> PhantomData<Verdict<false>> {
        PhantomData
    }
}

impl<Family, T: ?Sized, Result> Doubt<T> for Probe<Family, (PhantomData<T>, Result)> {}
