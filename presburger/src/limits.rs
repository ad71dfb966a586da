//! The sizes past which input is refused with [`ErrorKind::Limit`](crate::ErrorKind::Limit) or
//! [`ErrorKind::Parse`](crate::ErrorKind::Parse).

/// The depth of brackets, negations, quantifiers and conditionals in a text.
pub const MAX_NESTING: usize = 100;
/// The parameters, dimensions and quantified variables of one space or one piece of text.
pub const MAX_DIMENSIONS: usize = 4096;
/// The distinct floors of one expression in a text.
pub const MAX_FLOORS: usize = 256;
/// The tuples nested in one space.
pub const MAX_TUPLES: usize = 1024;
/// The decimal digits of a number in a text, also one written as a power.
pub const MAX_DIGITS: usize = 10_000;
/// The disjuncts that one conjunction or one expression in a text may expand to.
pub const MAX_EXPANSION: usize = 100_000;
/// The degree of a quasi-polynomial.
pub const MAX_DEGREE: usize = 256;
/// The floors around one another in a quasi-polynomial.
pub const MAX_FLOOR_NESTING: usize = 30;
/// The floors within one floor of a quasi-polynomial, each as often as it is written.
pub const MAX_FLOOR_SIZE: usize = 4096;
/// The terms that one product of polynomials in a text may expand to.
pub const MAX_TERMS: usize = 100_000;
