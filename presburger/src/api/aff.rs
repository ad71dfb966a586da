//! Quasi-affine functions that are defined on a whole space.

use super::{Aff, BasicMap, BasicSet, MultiAff, Point, Set};
use crate::conjunct::Expr;
use crate::function::{Affine, Comparison, Multi};
use crate::{Dim, Error, Id, Int, Rational, Result, Space};

wrapper!(Aff(Affine), MultiAff(Multi));

macro_rules! comparisons {
    ($($name:ident, $comparison:ident, $result:ident, $symbol:literal;)*) => {$(
        #[doc = concat!("The points where `self ", $symbol, " other`.")]
        pub fn $name(&self, other: &Self) -> Result<$result> {
            self.0.compare(Comparison::$comparison, &other.0).map($result)
        }
    )*};
}
pub(super) use comparisons;

impl Aff {
    /// The function 0 on `domain`. A map space is wrapped.
    pub fn zero(domain: &Space) -> Self {
        Self::from_constant(domain, 0)
    }

    /// A constant function on `domain`.
    pub fn from_constant(domain: &Space, value: impl Into<Int>) -> Self {
        Self(Affine::new(domain.wrap(), Expr::constant(domain.n_var(), value.into())))
    }

    /// A parameter or dimension of `domain`. In a map space, inputs and outputs are told apart.
    pub fn var(domain: &Space, kind: Dim, position: usize) -> Result<Self> {
        let kind = if domain.is_map() { kind } else { kind.in_set() };
        let var = domain.vars(kind, position, 1)?.start;
        Ok(Self(Affine::new(domain.wrap(), Expr::var(domain.n_var(), var))))
    }

    /// The parameter `id`, which is added to `domain` if it is missing.
    pub fn param(domain: &Space, id: &Id) -> Self {
        let domain = domain.add_param(id).wrap();
        let var = domain.param_ids().iter().take_while(|param| *param != id).count();
        let expr = Expr::var(domain.n_var(), var);
        Self(Affine::new(domain, expr))
    }

    /// The affine function with the row `[constant, parameters.., dimensions..]`.
    pub fn from_row(domain: &Space, row: &[Int]) -> Result<Self> {
        if row.len() != 1 + domain.n_var() {
            return Err(Error::invalid(format!("a row of {} does not fit {domain}", row.len())));
        }
        Ok(Self(Affine::new(domain.wrap(), Expr::linear(row.iter().cloned().collect()))))
    }

    /// The space on which the function is defined.
    pub fn domain_space(&self) -> &Space {
        &self.0.domain
    }

    /// The number of parameters or dimensions of the domain.
    pub fn dim(&self, kind: Dim) -> usize {
        self.0.domain.dim(kind.in_set())
    }

    /// The positive common denominator of all terms.
    pub fn denominator(&self) -> Int {
        self.0.expr.denominator.clone()
    }

    /// The function times its denominator.
    pub fn numerator(&self) -> Self {
        self.scale(self.denominator())
    }

    /// The constant term of the numerator.
    pub fn constant(&self) -> Int {
        self.0.expr.numerator.get(0)
    }

    /// The coefficient of a variable in the numerator, outside floors.
    ///
    /// # Panics
    /// If there is no such variable.
    pub fn coefficient(&self, kind: Dim, position: usize) -> Int {
        assert!(position < self.dim(kind), "no dimension {position} in {}", self.0.domain);
        self.0.expr.numerator.get(1 + self.0.domain.offset(kind.in_set()) + position)
    }

    /// The terms `coefficient * floor(argument)` of the numerator. No coefficient is zero.
    pub fn floors(&self) -> Vec<(Int, Aff)> {
        let floors = self.0.expr.floors().into_iter();
        floors.map(|(coefficient, argument)| (coefficient, self.with(argument))).collect()
    }

    /// The value, if no variable occurs.
    pub fn as_constant(&self) -> Option<Rational> {
        self.0.expr.as_constant()
    }

    /// Whether no variable occurs.
    pub fn is_constant(&self) -> bool {
        self.0.expr.is_constant()
    }

    /// Whether the function is written as 0.
    pub fn plain_is_zero(&self) -> bool {
        self.0.expr.numerator.row().is_zero()
    }

    /// The value at `point`, which must give a value to every parameter.
    pub fn eval(&self, point: &Point) -> Result<Rational> {
        self.0.eval(point.space(), &point.values)
    }

    /// Replaces the constant term of the numerator.
    pub fn set_constant(&self, value: impl Into<Int>) -> Self {
        self.with_entry(0, value.into())
    }

    /// Replaces the coefficient of a variable in the numerator, outside floors.
    pub fn set_coefficient(&self, kind: Dim, position: usize, value: impl Into<Int>) -> Result<Self> {
        Ok(self.with_entry(1 + self.0.domain.vars(kind.in_set(), position, 1)?.start, value.into()))
    }

    fn with_entry(&self, column: usize, value: Int) -> Self {
        let Expr { locals, mut numerator, denominator } = self.0.expr.clone();
        numerator.set(column, value);
        self.with(Expr::new(locals, numerator, denominator))
    }

    pub(super) fn with(&self, expr: Expr) -> Self {
        Self(Affine::new(self.0.domain.clone(), expr))
    }

    forward! {
        /// `self + other`.
        fn add(other: &Self) -> Result<Self>;
        /// `self - other`.
        fn sub(other: &Self) -> Result<Self>;
        /// `self * other`, one of which must be constant.
        fn mul(other: &Self) -> Result<Self>;
        /// `self(inner(x))`.
        fn pullback(inner: &MultiAff) -> Result<Self>;
        /// Replaces a parameter or dimension by `value`, a function on the same domain.
        fn substitute(kind: Dim, position: usize, value: &Self) -> Result<Self>;
        /// A function that agrees with `self` on `context`, and may be simpler.
        fn gist(context: &Set) -> Result<Self>;
        /// Whether one of the variables occurs, also inside a floor.
        fn involves_dims(kind: Dim, first: usize, n: usize) -> Result<bool>;
        /// Whether both are written alike. `false` proves nothing.
        fn plain_is_equal(other: &Self) -> bool;
        /// Puts the parameters of `model` first, adding those that are missing.
        fn align_params(model: &Space) -> Self;
        /// The same expression on another domain: parameters match by name, dimensions by position.
        /// It is an error if a dimension that occurs is missing there.
        fn on_domain(domain: &Space) -> Result<Self>;
    }

    comparisons! {
        eq_set, Eq, Set, "=";
        ne_set, Ne, Set, "!=";
        lt_set, Lt, Set, "<";
        le_set, Le, Set, "<=";
        gt_set, Gt, Set, ">";
        ge_set, Ge, Set, ">=";
        eq_basic_set, Eq, BasicSet, "=";
        lt_basic_set, Lt, BasicSet, "<";
        le_basic_set, Le, BasicSet, "<=";
        gt_basic_set, Gt, BasicSet, ">";
        ge_basic_set, Ge, BasicSet, ">=";
    }
}

impl MultiAff {
    /// The function with one [`Aff`] for each output of `space`.
    ///
    /// `space` is a map space, or a set space for a function of the parameters alone.
    pub fn new(space: &Space, affs: &[Aff]) -> Result<Self> {
        Multi::from_affs(space, affs.iter().map(|aff| &aff.0).collect()).map(Self)
    }

    /// The function whose outputs are all 0.
    pub fn zero(space: &Space) -> Self {
        let domain = space.domain();
        let zero = Expr::constant(domain.n_var(), Int::ZERO);
        Self(Multi { space: space.with_range(), exprs: vec![zero; space.dim(Dim::Out)] })
    }

    /// The identity on a set space, or between the equally large tuples of a map space.
    pub fn identity(space: &Space) -> Result<Self> {
        let space = space.as_endomorphism(None)?;
        Ok(Self(Multi::selection(space, 0)))
    }

    /// `[x -> y] -> x` for a map space `x -> y`.
    pub fn domain_map(space: &Space) -> Result<Self> {
        let projection = Space::map_from_domain_and_range(&space.wrap(), &space.domain())?;
        Ok(Self(Multi::selection(projection, 0)))
    }

    /// `[x -> y] -> y` for a map space `x -> y`.
    pub fn range_map(space: &Space) -> Result<Self> {
        let projection = Space::map_from_domain_and_range(&space.wrap(), &space.range())?;
        Ok(Self(Multi::selection(projection, space.dim(Dim::In))))
    }

    /// The map space, or the set space of the range if the domain is a parameter space.
    pub fn space(&self) -> &Space {
        &self.0.space
    }

    /// The number of dimensions of a kind.
    pub fn dim(&self, kind: Dim) -> usize {
        self.0.space.dim(kind)
    }

    /// The outputs.
    pub fn affs(&self) -> Vec<Aff> {
        let domain = self.0.space.domain();
        self.0.exprs.iter().map(|expr| Aff(Affine::new(domain.clone(), expr.clone()))).collect()
    }

    /// Names the input or output tuple.
    pub fn set_tuple_id(&self, kind: Dim, id: &Id) -> Self {
        Self(Multi { space: self.0.space.set_tuple_id(kind, id), exprs: self.0.exprs.clone() })
    }

    /// `[x -> y] -> [self(x) -> other(y)]`.
    pub fn product(&self, other: &Self) -> Result<Self> {
        let pairs = Space::map_from_domain_and_range(&self.space().domain(), &other.space().domain())?;
        self.pullback(&Self::domain_map(&pairs)?)?.range_product(&other.pullback(&Self::range_map(&pairs)?)?)
    }

    /// The graph. An output that is not an integer has no image.
    pub fn to_basic_map(&self) -> Result<BasicMap> {
        Ok(BasicMap(self.0.graph()?.as_range()))
    }

    /// The graph. An output that is not an integer has no image.
    pub fn to_map(&self) -> Result<super::Map> {
        self.to_basic_map().map(Into::into)
    }

    forward! {
        /// One output.
        fn at(position: usize) -> Result<Aff>;
        /// Replaces one output.
        fn set_at(position: usize, aff: &Aff) -> Result<Self>;
        /// The sum, output by output.
        fn add(other: &Self) -> Result<Self>;
        /// The difference, output by output.
        fn sub(other: &Self) -> Result<Self>;
        /// `self(inner(x))`.
        fn pullback(inner: &Self) -> Result<Self>;
        /// `x -> [self(x) -> other(x)]`.
        fn range_product(other: &Self) -> Result<Self>;
        /// `x -> [self(x), other(x)]`.
        fn flat_range_product(other: &Self) -> Result<Self>;
        /// A function that agrees with `self` on `context`, and may be simpler.
        fn gist(context: &Set) -> Result<Self>;
        /// Whether both are written alike. `false` proves nothing.
        fn plain_is_equal(other: &Self) -> bool;
        /// Puts the parameters of `model` first, adding those that are missing.
        fn align_params(model: &Space) -> Self;
    }
}

impl From<Aff> for MultiAff {
    fn from(aff: Aff) -> Self {
        Self(aff.0.into())
    }
}
