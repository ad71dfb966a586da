//! Hooks, and the expressions that an embedder can ask for.

use std::fmt;

use polyloom_presburger::{Dim, Id, PwAff, Set, Space, tick};

use crate::affine::{Conjunction, Linear};
use crate::code::Guard;
use crate::express::Writer;
use crate::{Error, Expr, Result};

/// Attaches user data to calls and marks. The hooks run in the order of the text, once for each
/// node of the final AST. `()` attaches nothing.
///
/// ```
/// use polyloom_astgen::{Ast, Error, Expr, Hooks, Site, generate_with};
///
/// struct Subscripts;
///
/// impl Hooks for Subscripts {
///     type Data = Expr;
///     type Error = Error;
///
///     fn statement(&mut self, site: &mut Site) -> Result<Expr, Error> {
///         site.value(&"{ S[j] -> [(j mod 8)] }".parse()?)
///     }
/// }
///
/// let tree = r#"
/// domain: "{ S[j] : 0 <= j < 64 }"
/// child:
///   schedule: "[{ S[j] -> [(floor(j/8))] }, { S[j] -> [(j mod 8)] }]"
/// "#.parse()?;
/// let Ast::For(tiles) = generate_with(&tree, &"{ : }".parse()?, &mut Subscripts)? else { unreachable!() };
/// let Ast::For(points) = tiles.body else { unreachable!() };
/// let Ast::Call(call) = points.body else { unreachable!() };
/// assert_eq!(call.data.to_string(), "c1");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Hooks {
    /// What the nodes carry.
    type Data;
    /// What a hook, or the generation as a whole, fails with.
    type Error: From<Error>;

    /// The data of a [`Call`](crate::Call).
    fn statement(&mut self, site: &mut Site<'_>) -> Result<Self::Data, Self::Error>;

    /// The data of a [`Mark`](crate::Mark). It runs before the hooks of the mark's body.
    fn mark(&mut self, site: &mut Site<'_>) -> Result<Option<Self::Data>, Self::Error> {
        let _ = site;
        Ok(None)
    }
}

impl Hooks for () {
    type Data = ();
    type Error = Error;

    fn statement(&mut self, _: &mut Site<'_>) -> Result<()> {
        Ok(())
    }
}

/// The place of a call or mark in the code. It writes expressions in the enclosing counters,
/// simplified by all that the enclosing loops and conditions enforce.
///
/// ```
/// use polyloom_astgen::{Expr, Result, Site};
///
/// /// For [`Hooks::statement`]: whether the instance is on the diagonal.
/// fn on_diagonal(site: &mut Site) -> Result<Expr> {
///     site.condition(&"{ S[i, i] }".parse()?)
/// }
/// ```
pub struct Site<'a> {
    writer: &'a mut Writer,
    id: Option<&'a Id>,
    /// The space of the statement and the coordinates of its instance.
    instance: Option<(&'a Space, &'a [Linear])>,
}

impl fmt::Debug for Site<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Site").field("id", &self.id).finish_non_exhaustive()
    }
}

impl<'a> Site<'a> {
    pub(crate) fn at_call(writer: &'a mut Writer, space: &'a Space, coordinates: &'a [Linear]) -> Self {
        Self { writer, id: space.tuple_id(Dim::Set), instance: Some((space, coordinates)) }
    }

    pub(crate) fn at_mark(writer: &'a mut Writer, id: &'a Id) -> Self {
        Self { writer, id: Some(id), instance: None }
    }

    /// The identifier of the statement or mark.
    pub fn id(&self) -> Option<&'a Id> {
        self.id
    }

    /// The value of a function of the statement's instance, or of the parameters alone.
    /// Where the function has no value, the expression has an arbitrary one.
    pub fn value(&mut self, function: &PwAff) -> Result<Expr> {
        let dims = self.coordinates(&function.domain_space())?;
        let pieces = function.pieces();
        let mut cases = Vec::new();
        for (domain, value) in &pieces {
            let value = self.writer.context.variables.import_value(domain, value, dims)?;
            if pieces.len() == 1 {
                cases.push((Guard::default(), value));
            } else if let Some(guard) = self.guard(domain, dims)? {
                cases.push((guard, value));
            }
        }
        let mut cases = cases.iter().rev();
        let last = cases.next().map_or(0.into(), |(guard, value)| self.value_under(guard, value));
        let expr = cases.fold(last, |otherwise, (guard, value)| {
            Expr::Select(
                Box::new(self.writer.guard(guard)),
                Box::new(self.value_under(guard, value)),
                Box::new(otherwise),
            )
        });
        tick(1)?;
        Ok(expr)
    }

    /// Whether the statement's instance, or the parameters alone, are in `set`.
    pub fn condition(&mut self, set: &Set) -> Result<Expr> {
        let guard = self.guard(set, self.coordinates(set.space())?)?;
        let expr = guard.map_or(0.into(), |guard| self.writer.guard(&guard));
        tick(1)?;
        Ok(expr)
    }

    /// Simplifies without the guard's help where it comes to `/` and `%`, so that both arms of a
    /// selection may be evaluated.
    fn value_under(&mut self, guard: &Guard, value: &Linear) -> Expr {
        let value = self.writer.context.assuming(&guard.all, |context| context.simplify(value));
        self.writer.value(&value)
    }

    /// The condition for `set`; `None` if it cannot hold here.
    fn guard(&mut self, set: &Set, dims: &[Linear]) -> Result<Option<Guard>> {
        let context = &mut self.writer.context;
        let mut cases: Vec<Conjunction> = Vec::new();
        for case in context.variables.import_cases(set, dims)? {
            if let Some(case) = context.simplify_all(case).filter(|case| !context.excludes(case)) {
                cases.push(context.gist(case));
            }
        }
        Ok(if cases.len() > 1 { Some(context.any_of(cases)) } else { cases.pop().map(Guard::from) })
    }

    fn coordinates(&self, space: &Space) -> Result<&'a [Linear]> {
        match self.instance {
            Some((own, coordinates)) if own.has_equal_tuples(space) => Ok(coordinates),
            _ if space.is_params() || (space.dim(Dim::Set) == 0 && space.tuple_id(Dim::Set).is_none()) => {
                Ok(&[])
            }
            Some((own, _)) => Err(Error::new(format!("an expression over {space} was asked for at {own}"))),
            None => Err(Error::new(format!("expected only parameters, but found the space {space}"))),
        }
    }
}

/// An expression for a function of the parameters, valid for those in `context`.
///
/// ```
/// let tiles = "[n] -> { [(ceil(n/8))] }".parse()?;
/// let expr = polyloom_astgen::parameter_value(&tiles, &"[n] -> { : n >= 0 }".parse()?)?;
/// assert_eq!(expr.to_string(), "(n + 7) / 8");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn parameter_value(function: &PwAff, context: &Set) -> Result<Expr> {
    outside_loops(context, |site| site.value(function))
}

/// An expression for whether the parameters are in `set`, valid for those in `context`.
///
/// ```
/// let safe = "[n, m] -> { : 0 <= n < m }".parse()?;
/// let expr = polyloom_astgen::parameter_condition(&safe, &"[n] -> { : n >= 0 }".parse()?)?;
/// assert_eq!(expr.to_string(), "m > n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn parameter_condition(set: &Set, context: &Set) -> Result<Expr> {
    outside_loops(context, |site| site.condition(set))
}

fn outside_loops(context: &Set, ask: impl FnOnce(&mut Site) -> Result<Expr>) -> Result<Expr> {
    let mut writer = Writer::default();
    writer.context.assume_parameters(&context.params()?)?;
    ask(&mut Site { writer: &mut writer, id: None, instance: None })
}
