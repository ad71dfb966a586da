//! Transitive closures and powers of maps.

use super::{Map, UnionMap};
use crate::Result;

macro_rules! closures {
    ($($map:ident),*) => {$(
        impl $map {
            forward! {
                /// The pairs that a path of one or more steps connects.
                ///
                /// It fails with [`ErrorKind::Inexact`](crate::ErrorKind::Inexact) if it finds no
                /// closure that it can prove exact. There may be none, as for `[i] -> [2i]`.
                ///
                /// ```
                #[doc = concat!("# use polyloom_presburger::", stringify!($map), ";")]
                #[doc = concat!("let step: ", stringify!($map), " = \"[n] -> { [i] -> [i + 1] : 0 <= i < n }\".parse()?;")]
                /// let paths = step.transitive_closure()?;
                /// assert!(paths.is_equal(&"[n] -> { [i] -> [j] : 0 <= i < j <= n }".parse()?)?);
                /// # Ok::<(), polyloom_presburger::Error>(())
                /// ```
                fn transitive_closure() -> Result<Self>;
                /// A superset of the [`transitive_closure`](Self::transitive_closure), and whether
                /// it is proved to be exact.
                fn transitive_closure_overapproximation() -> Result<(Self, bool)>;
                /// `[k] -> [x -> y]` where a path of `k >= 1` steps leads from `x` to `y`. It fails
                /// as [`transitive_closure`](Self::transitive_closure) does.
                fn power() -> Result<Self>;
                /// A superset of the [`power`](Self::power), and whether it is proved to be exact.
                fn power_overapproximation() -> Result<(Self, bool)>;
            }
        }
    )*};
}

closures!(Map, UnionMap);
