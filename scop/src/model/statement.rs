//! Statements and their accesses.

use polyloom_presburger::{Dim, Map, PwAff, PwMultiAff, Set};

use super::{ArrayId, Expr};

/// At most one store, executed once for each point of a domain.
///
/// See [`Scop`](super::Scop) for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statement {
    /// An identifier: the name of the tuple of `domain`.
    pub name: String,
    /// The instances. A statement that an extension node introduces runs where that node says,
    /// and this set contains all those instances.
    pub domain: Set,
    /// Every read happens before the write.
    pub accesses: Vec<Access>,
    /// What it computes, unless the input gave the accesses alone.
    pub body: Option<Body>,
    /// The line of the source that it came from, counted from one; zero if there is none.
    pub line: u32,
}

impl Statement {
    /// A statement with no source line.
    pub fn new(name: impl Into<String>, domain: Set, accesses: Vec<Access>, body: Option<Body>) -> Self {
        Self { name: name.into(), domain, accesses, body, line: 0 }
    }
}

/// `if (guard) target = value;`
///
/// See [`Scop`](super::Scop) for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Body {
    /// A `Bool` that depends on data. Where it is false, nothing else is evaluated.
    /// Affine conditions belong in the domain instead.
    pub guard: Option<Expr>,
    /// The position of the write among the statement's accesses.
    pub target: usize,
    /// The value, of the array's element type.
    pub value: Expr,
}

impl Body {
    /// A store with no guard.
    pub fn new(target: usize, value: Expr) -> Self {
        Self { guard: None, target, value }
    }
}

/// One reference to an array.
///
/// ```
/// use polyloom_scop::{Access, AccessKind, ArrayId, Subscript};
///
/// let (element, instances) = ("{ S[i] -> A[2i] }".parse()?, "{ S[i] : 0 <= i < 4 }".parse()?);
/// let access = Access::affine(AccessKind::Read, ArrayId(0), &element, &instances)?;
/// assert!(access.relation.range()?.is_equal(&"{ A[a] : 0 <= a <= 6 and a mod 2 = 0 }".parse()?)?);
/// assert!(matches!(access.subscripts[..], [Subscript::Affine(_)]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Access {
    /// What it does.
    pub kind: AccessKind,
    /// The array.
    pub array: ArrayId,
    /// From the instances that may make the access to the elements that each may touch. Its domain
    /// lies within the statement's, and leaves out what an affine `?:`, `&&` or `||` skips. For a
    /// subscript that depends on data it holds every value that the subscript can take.
    pub relation: Map,
    /// One for each dimension; none if the statement has no body.
    pub subscripts: Vec<Subscript>,
    /// Whether data decides if the access happens, so that making it anyway might fault.
    pub conditional: bool,
}

impl Access {
    /// An access that every instance in the domain of `relation` makes.
    pub fn new(kind: AccessKind, array: ArrayId, relation: Map, subscripts: Vec<Subscript>) -> Self {
        Self { kind, array, relation, subscripts, conditional: false }
    }

    /// The access of each of `instances` to the element that a function gives it.
    ///
    /// # Errors
    /// If the function is not one of these instances.
    pub fn affine(
        kind: AccessKind,
        array: ArrayId,
        element: &PwMultiAff,
        instances: &Set,
    ) -> polyloom_presburger::Result<Self> {
        let subscripts =
            (0..element.dim(Dim::Out)).map(|dimension| element.at(dimension).map(Subscript::Affine));
        let subscripts = subscripts.collect::<Result<_, _>>()?;
        Ok(Self::new(kind, array, element.to_map()?.intersect_domain(instances)?, subscripts))
    }

    /// Its subscripts that are only known at run time.
    pub fn data_subscripts(&self) -> impl Iterator<Item = &Expr> {
        self.subscripts
            .iter()
            .filter_map(|it| if let Subscript::Data(value) = it { Some(value) } else { None })
    }

    /// Whether it may change memory.
    pub fn is_write(&self) -> bool {
        self.kind != AccessKind::Read
    }
}

/// What an [`Access`] does.
///
/// See [`Scop`](super::Scop) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AccessKind {
    /// It may read the elements.
    Read,
    /// It certainly overwrites the element.
    Write,
    /// It may overwrite any of the elements: it has a guard, or a subscript that depends on data.
    MayWrite,
}

/// One subscript of an [`Access`].
///
/// See [`Access`] for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Subscript {
    /// A function of the instance, defined wherever the access happens.
    Affine(PwAff),
    /// An `I64` that is only known at run time.
    Data(Expr),
}
