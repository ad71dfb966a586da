// Text for a crate that depends on ndarray.

// It has no branch, so that the compiler can move it behind the test of the sizes.
#[inline(always)]
fn grid<E, const RANK: usize>(first: *mut E, shape: &[usize], strides: &[isize]) -> Option<Grid<E, RANK>> {
    let mut grid = Grid { first, shape: [0; RANK], pitch: [0; RANK], is_row_major: strides[RANK - 1] == 1 };
    grid.shape[0] = shape[0] as i64;
    for dimension in 1..RANK {
        let (outer, inner) = (strides[dimension - 1], strides[dimension]);
        let pitch = if dimension + 1 == RANK { outer } else { outer / inner.max(1) };
        grid.is_row_major &= (pitch.wrapping_mul(inner) == outer) & (pitch >= shape[dimension] as isize);
        (grid.shape[dimension], grid.pitch[dimension]) = (shape[dimension] as i64, pitch as i64);
    }
    Some(grid)
}

pub trait HasRank<const RANK: usize>: ::ndarray::Dimension {}
impl HasRank<1> for ::ndarray::Ix1 {}
impl HasRank<2> for ::ndarray::Ix2 {}
impl HasRank<3> for ::ndarray::Ix3 {}

macro_rules! views_of_ndarray {
    (Read: $array:ty) => {
        impl<E, D: HasRank<RANK>, const RANK: usize> Read<Grid<E, RANK>> for $array {
            #[inline(always)]
            fn view(&self) -> Option<Grid<E, RANK>> {
                grid(self.as_ptr().cast_mut(), self.shape(), self.strides())
            }
        }

        impl<E, D: HasRank<1>> Read<Length> for $array {
            #[inline(always)]
            fn view(&self) -> Option<Length> {
                Some(Length { shape: [self.len() as i64] })
            }
        }
    };
    (Read Write: $array:ty) => {
        views_of_ndarray!(Read: $array);

        impl<E, D: HasRank<RANK>, const RANK: usize> Write<Grid<E, RANK>> for $array {
            #[inline(always)]
            fn view_mut(&mut self) -> Option<Grid<E, RANK>> {
                grid(self.as_mut_ptr(), self.shape(), self.strides())
            }
        }
    };
}

views_of_ndarray!(Read Write: ::ndarray::Array<E, D>);
views_of_ndarray!(Read Write: ::ndarray::ArrayViewMut<'_, E, D>);
views_of_ndarray!(Read: ::ndarray::ArrayView<'_, E, D>);
