//! One integer point.

use std::fmt;

use super::{BasicSet, Point, Set, UnionSet, Wrap};
use crate::relation::{Located, Relation};
use crate::{Dim, Error, Int, Result, Space};

impl Point {
    /// The point with `values` for the parameters, then the dimensions.
    pub fn new(space: &Space, values: impl IntoIterator<Item = impl Into<Int>>) -> Result<Self> {
        let values: Vec<Int> = values.into_iter().map(Into::into).collect();
        if values.len() != space.n_var() {
            return Err(Error::invalid(format!("{} values do not fit {space}", values.len())));
        }
        Ok(Self { space: space.wrap(), values })
    }

    /// The parameters and the tuple.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The values of the parameters or of the set dimensions.
    pub fn coordinates(&self, kind: Dim) -> &[Int] {
        &self.values[self.space.offset(kind)..][..self.space.dim(kind)]
    }

    /// The set of this point alone, with the parameters fixed.
    pub fn to_set(&self) -> Set {
        Set(Relation::point(self.space.clone(), &self.values))
    }
}

impl Wrap<Located> for Point {
    fn wrap(Located { space, values }: Located) -> Self {
        Self { space, values }
    }
}

macro_rules! from_point {
    ($($set:ident),*) => {$(
        impl From<Point> for $set {
            fn from(point: Point) -> Self {
                BasicSet(point.to_set().0).into()
            }
        }
    )*};
}

from_point!(Set, UnionSet);

impl fmt::Display for Point {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.to_set(), out)
    }
}

impl fmt::Debug for Point {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
