// Text for a function whose nests call methods, in a crate that depends on ndarray.

// Since release 0.17, an array dereferences to an `ArrayRef`, which has most of its methods. The glob below hides
// these two stand-ins in such a release.
pub struct ArrayRef<E, D>(E, D);
pub struct RawRef<E, D>(E, D);

impl<E, D> ArrayRef<E, D> {
    const IS_STAND_IN: bool = true;
}

trait Genuine {
    const IS_STAND_IN: bool = false;
}

impl<T: ?Sized> Genuine for T {}

macro_rules! ranks_of_arrays {
    ($($array:ty),*) => {$(
        impl<E, D> Owner for $array {}
        ranks!([E, D] Counting | Shaping | Reading<IS_OLD> | Viewing<IS_OLD>: {
            first: &$array; searched: $array, &&$array; last: $array, &mut &&$array;
        });
        ranks!([E, D] Writing<IS_OLD> | ViewingMut<IS_OLD>: { first: &mut $array; searched: $array; last: &$array; });
        ranks!([E, D] Reading<IS_NEW> | Viewing<IS_NEW>: { searched: $array, &$array, &&$array; last: &mut $array; });
        ranks!([E, D] Writing<IS_NEW> | ViewingMut<IS_NEW>: { searched: $array, &mut $array; });
    )*};
}

const _: () = {
    use ::ndarray::*;

    const IS_OLD: bool = <ArrayRef<u8, Ix1>>::IS_STAND_IN;
    const IS_NEW: bool = !IS_OLD;

    ranks_of_arrays!(Array<E, D>, ArrayViewMut<'_, E, D>, ArrayView<'_, E, D>);
    ranks!([E, D] Counting | Shaping: {
        searched: ArrayRef<E, D>, &ArrayRef<E, D>, &mut ArrayRef<E, D>; last: &mut RawRef<E, D>;
    });
    ranks!([E, D] Reading | Viewing: {
        first: ArrayRef<E, D>, &ArrayRef<E, D>; searched: &mut ArrayRef<E, D>; last: &mut &mut ArrayRef<E, D>;
    });
    ranks!([E, D] Writing | ViewingMut: { first: &mut ArrayRef<E, D>; searched: ArrayRef<E, D>; last: &ArrayRef<E, D>; });
};
