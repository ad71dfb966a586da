//! Prints sets, maps and functions so that isl, and the parser here, read the same meaning.

use std::collections::HashSet;
use std::fmt::{self, Formatter, Write};

use super::lexer::{Token, classify};
use crate::arith::{Row, Vector};
use crate::conjunct::{Conjunct, Expr, Locals, Part, Piece};
use crate::function::{Affine, Multi, Piecewise, UnionPiecewise};
use crate::relation::{Family, Member, Relation};
use crate::space::Tuple;
use crate::{Dim, Id, Int, Rational, Space};

mod polynomial;

pub(crate) trait Print {
    fn print(&self, out: &mut Formatter) -> fmt::Result;
}

/// What can stand between braces, also as a member of a union.
trait Pieces: Member {
    fn print_pieces(&self, out: &mut Formatter) -> fmt::Result;
}

macro_rules! in_braces {
    ($($type:ty),*) => {$(
        impl Print for $type {
            fn print(&self, out: &mut Formatter) -> fmt::Result {
                braces(out, Member::space(self), |out| self.print_pieces(out))
            }
        }
    )*};
}

in_braces!(Relation, Piecewise, Family<Relation>, Family<Piecewise>);

impl Print for Multi {
    fn print(&self, out: &mut Formatter) -> fmt::Result {
        Piecewise::from(self.clone()).print(out)
    }
}

impl Print for Affine {
    fn print(&self, out: &mut Formatter) -> fmt::Result {
        Multi::from(self.clone()).print(out)
    }
}

impl fmt::Display for Space {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.is_params() {
            return braces(out, self, |out| out.write_char(':'));
        }
        Relation::universe(self.clone()).print(out)
    }
}

impl fmt::Debug for Space {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// Each identifier is spelled as it would be as a parameter.
pub(crate) fn print_ids(out: &mut Formatter, space: &Space, ids: &[Id]) -> fmt::Result {
    let all = Space::from_params(space.params.iter().chain(ids).cloned());
    let names = Names::of(&all);
    let name = |id| &names.vars[all.params.iter().take_while(|param| *param != id).count()];
    braces(out, space, |out| {
        tuples(out, space, &mut |out, var| out.write_str(name(&ids[var - space.params.len()])))
    })
}

pub(crate) fn print_constraint(out: &mut Formatter, aff: &Affine, is_equality: bool) -> fmt::Result {
    let mut conjunct = Conjunct::universe(aff.domain.n_var());
    conjunct.constrain(&aff.expr, is_equality);
    Relation::of(Some(conjunct), aff.domain.clone()).print(out)
}

/// `range` with an element of `list` for each dimension, and with `domain` unless that is every parameter value.
pub(crate) fn print_function_list(
    out: &mut Formatter,
    range: &Space,
    list: &[&UnionPiecewise],
    domain: Option<&Family<Relation>>,
) -> fmt::Result {
    fn bare(out: &mut Formatter, pieces: &impl Pieces) -> fmt::Result {
        braces(out, &Space::unit(), |out| pieces.print_pieces(out))
    }
    let range = list.iter().fold(range.clone(), |all, item| all.with_params(all.merged_params(item.space())));
    let domain = domain
        .filter(|domain| !domain.only().is_ok_and(|only| only.space.is_params() && only.plain_is_universe()));
    parameters(out, &range)?;
    out.write_str(if domain.is_some() { "(" } else { "" })?;
    tuples(out, &range, &mut |out, var| bare(out, &*list[var - range.params.len()].over(&range.params)))?;
    domain.map_or(Ok(()), |domain| {
        out.write_str(" : ")?;
        bare(out, domain)?;
        out.write_char(')')
    })
}

pub(crate) fn print_values(out: &mut Formatter, space: &Space, values: &[Rational]) -> fmt::Result {
    braces(out, space, |out| {
        tuples(out, space, &mut |out, var| write!(out, "{}", values[var - space.params.len()]))
    })
}

/// A function whose outputs have their own pieces. Without outputs, `slots` holds a function on its domain.
pub(crate) fn print_outputs(out: &mut Formatter, space: &Space, slots: &[&Piecewise]) -> fmt::Result {
    let (names, first_out) = (Names::of(&space.domain()), space.offset(Dim::Out));
    let piece = |out: &mut Formatter, piece: &Piece| {
        value(out, &names, &piece.values[0])?;
        condition(out, &names, &piece.domain)
    };
    braces(out, space, |out| {
        tuples(
            out,
            space,
            &mut |out, var| match var.checked_sub(first_out).map(|at| &slots[at].pieces[..]) {
                None => out.write_str(&names.vars[var]),
                Some([]) => out.write_str("(0 : false)"),
                Some([only]) if only.domain.iter().any(|part| part.is_universe()) => piece(out, only),
                Some(pieces) => {
                    out.write_char('(')?;
                    joined(out, "; ", pieces, piece)?;
                    out.write_char(')')
                }
            },
        )?;
        if space.dim(Dim::Out) == 0 { condition(out, &names, &slots[0].domain().parts) } else { Ok(()) }
    })
}

/// The value of an output, in parentheses.
fn value(out: &mut Formatter, names: &Names, Expr { locals, numerator, denominator }: &Expr) -> fmt::Result {
    let rows = Rows { names, locals, local_names: Vec::new() };
    out.write_char('(')?;
    if denominator.is_one() {
        rows.sum(out, numerator.row())
    } else {
        rows.quotient(out, numerator.row(), "/", denominator)
    }?;
    out.write_char(')')
}

/// ` : condition`, unless the domain is plainly everything.
fn condition(out: &mut Formatter, names: &Names, domain: &[Part]) -> fmt::Result {
    if domain.iter().any(|part| part.is_universe()) {
        return Ok(());
    }
    out.write_str(if domain.is_empty() { " : false" } else { " : " })?;
    joined(out, " or ", domain, |out, part| conjunction(out, names, part, &[]))
}

fn joined<T>(
    out: &mut Formatter,
    separator: &str,
    items: impl IntoIterator<Item = T>,
    mut print: impl FnMut(&mut Formatter, T) -> fmt::Result,
) -> fmt::Result {
    for (at, item) in items.into_iter().enumerate() {
        out.write_str(if at > 0 { separator } else { "" })?;
        print(out, item)?;
    }
    Ok(())
}

fn parameters(out: &mut Formatter, space: &Space) -> fmt::Result {
    if space.params.is_empty() {
        return Ok(());
    }
    write!(out, "[{}] -> ", Names::of(&space.params()).vars.join(", "))
}

fn braces(
    out: &mut Formatter,
    space: &Space,
    content: impl FnOnce(&mut Formatter) -> fmt::Result,
) -> fmt::Result {
    parameters(out, space)?;
    out.write_str("{ ")?;
    content(out)?;
    out.write_str(" }")
}

/// A name as one word of the notation: other characters are escaped.
fn word(name: &str) -> String {
    let stem = name.trim_end_matches('\'');
    let mut word = String::with_capacity(name.len());
    for (at, c) in stem.char_indices() {
        if c.is_ascii_alphabetic() || c == '_' || (at > 0 && c.is_ascii_digit()) {
            word.push(c);
        } else {
            word += &format!("_x{:x}_", u32::from(c));
        }
    }
    if word.is_empty() {
        word.push('_');
    }
    word + &name[stem.len()..]
}

/// A distinct name for each variable of a space.
struct Names {
    vars: Vec<String>,
    taken: HashSet<String>,
}

impl Names {
    fn of(space: &Space) -> Self {
        let mut names = Self { vars: Vec::new(), taken: HashSet::new() };
        let output_stem = if space.is_map() { "o" } else { "i" };
        for (kind, stem) in [(Dim::Param, "p"), (Dim::In, "i"), (Dim::Out, output_stem)] {
            for position in 0..space.dim(kind) {
                let wanted = space
                    .dim_id(kind, position)
                    .map_or_else(|| format!("{stem}{position}"), |id| word(id.name()));
                // isl drops primes from the names that it keeps, so parameters differ otherwise.
                let name = names.unused(wanted, if kind == Dim::Param { '_' } else { '\'' });
                names.taken.insert(name.clone());
                names.vars.push(name);
            }
        }
        names
    }

    fn unused(&self, mut name: String, suffix: char) -> String {
        while classify(name.trim_end_matches('\'')) != Token::Name {
            name.insert(0, '_');
        }
        while self.taken.contains(&name) {
            name.push(if name.ends_with('\'') { '\'' } else { suffix });
        }
        name
    }
}

/// Prints the tuples of `space`, with `element` in charge of each variable.
fn tuples(
    out: &mut Formatter,
    space: &Space,
    element: &mut dyn FnMut(&mut Formatter, usize) -> fmt::Result,
) -> fmt::Result {
    fn tuple(
        out: &mut Formatter,
        of: &Tuple,
        first: usize,
        element: &mut dyn FnMut(&mut Formatter, usize) -> fmt::Result,
    ) -> fmt::Result {
        write!(out, "{}[", of.id().map(|id| word(id.name())).unwrap_or_default())?;
        if let Some((left, right)) = of.factors() {
            tuple(out, left, first, element)?;
            out.write_str(" -> ")?;
            tuple(out, right, first + left.len(), element)?;
        } else {
            joined(out, ", ", first..first + of.len(), |out, var| element(out, var))?;
        }
        out.write_char(']')
    }
    let present =
        [Dim::In, Dim::Out].into_iter().filter_map(|kind| Some((space.tuple(kind)?, space.offset(kind))));
    joined(out, " -> ", present, |out, (of, first)| tuple(out, of, first, element))
}

/// Prints rows over the variables and some locals.
struct Rows<'a> {
    names: &'a Names,
    locals: &'a Locals,
    /// The names of the locals. Without them, each floor is written out where it is used.
    local_names: Vec<String>,
}

impl Rows<'_> {
    fn column(&self, out: &mut Formatter, column: usize) -> fmt::Result {
        match column.checked_sub(self.locals.first_column()) {
            None => out.write_str(&self.names.vars[column - 1]),
            Some(local) if self.local_names.is_empty() => self.floor(out, local),
            Some(local) => out.write_str(&self.local_names[local]),
        }
    }

    fn floor(&self, out: &mut Formatter, local: usize) -> fmt::Result {
        out.write_str("floor(")?;
        self.quotient(out, self.locals.numerators.row(local), "/", &self.locals.denominators[local])?;
        out.write_char(')')
    }

    /// `row operator divisor`, with parentheses unless the row is one variable.
    fn quotient(&self, out: &mut Formatter, row: Row, operator: &str, divisor: &Int) -> fmt::Result {
        let bare =
            row.count_nonzero() == 1 && row.terms().all(|(column, entry)| column > 0 && entry.is_one());
        out.write_str(if bare { "" } else { "(" })?;
        self.sum(out, row)?;
        write!(out, "{}{operator}{divisor}", if bare { "" } else { ")" })
    }

    fn term(&self, out: &mut Formatter, column: usize, magnitude: &Int) -> fmt::Result {
        if column == 0 {
            return write!(out, "{magnitude}");
        }
        if !magnitude.is_one() {
            let is_call = column >= self.locals.first_column() && self.local_names.is_empty();
            write!(out, "{magnitude}{}", if is_call { "*" } else { "" })?;
        }
        self.column(out, column)
    }

    fn sum(&self, out: &mut Formatter, row: Row) -> fmt::Result {
        let variables = row.terms().filter(|(column, _)| *column > 0);
        for (at, (column, entry)) in variables.chain(row.slice(0..1).terms()).enumerate() {
            out.write_str(
                [["", "-"], [" + ", " - "]][usize::from(at > 0)][usize::from(entry.is_negative())],
            )?;
            self.term(out, column, &entry.abs())?;
        }
        out.write_str(if row.is_zero() { "0" } else { "" })
    }

    fn equality(&self, out: &mut Formatter, row: Row) -> fmt::Result {
        let (column, coefficient, rest) = isolate(row);
        let local = column.checked_sub(self.locals.first_column()).filter(|_| self.local_names.is_empty());
        if local.is_some_and(|local| {
            self.locals.denominators[local] == coefficient && self.locals.numerators.row(local) == rest.row()
        }) {
            self.quotient(out, rest.row(), " mod ", &coefficient)?;
            return out.write_str(" = 0");
        }
        self.term(out, column, &coefficient)?;
        out.write_str(" = ")?;
        self.sum(out, rest.row())
    }

    /// `lower <= term <= upper`, for rows that end in the same term; one may be missing.
    fn bounds(&self, out: &mut Formatter, lower: Option<Row>, upper: Option<Row>) -> fmt::Result {
        // `i < n` reads better than `i <= n - 1`.
        let side = |row: Row, step: i64| {
            let (_, _, bound) = isolate(row);
            let strict = bound.get(0) == step && !bound.row().is_constant();
            (if strict { bound.plus(&Int::from(-step)) } else { bound }, if strict { "" } else { "=" })
        };
        let Some((column, coefficient, _)) = lower.or(upper).map(isolate) else {
            return Ok(());
        };
        let (lower, upper) = (lower.map(|row| side(row, 1)), upper.map(|row| side(row, -1)));
        if let (Some((bound, or_equal)), Some(_)) = (&lower, &upper) {
            self.sum(out, bound.row())?;
            write!(out, " <{or_equal} ")?;
        }
        self.term(out, column, &coefficient)?;
        let operator = if upper.is_some() { '<' } else { '>' };
        upper.or(lower).map_or(Ok(()), |(bound, or_equal)| {
            write!(out, " {operator}{or_equal} ")?;
            self.sum(out, bound.row())
        })
    }
}

/// The last column of a row, the size of its coefficient, and what that term equals where the
/// row is zero.
fn isolate(row: Row) -> (usize, Int, Vector) {
    let column = row.last_nonzero().unwrap_or(0);
    let mut rest = if row.sign(column) > 0 { row.negated() } else { row.to_vector() };
    rest.set(column, Int::ZERO);
    (column, row.get(column).abs(), rest)
}

/// Prints the constraints of a conjunct, other than the equalities in `skip`.
fn conjunction(out: &mut Formatter, names: &Names, part: &Conjunct, skip: &[Option<usize>]) -> fmt::Result {
    let locals = &part.locals;
    let mut rows = Rows { names, locals, local_names: Vec::new() };
    let is_nested =
        locals.numerators.rows().any(|numerator| !numerator.tail(locals.first_column()).is_zero());
    if is_nested || locals.has_existentials() {
        rows.local_names = (0..locals.len()).map(|local| names.unused(format!("e{local}"), '_')).collect();
        out.write_str("exists (")?;
        joined(out, ", ", 0..locals.len(), |out, local| {
            out.write_str(&rows.local_names[local])?;
            if locals.is_floor(local) {
                out.write_str(" = ").and_then(|()| rows.floor(out, local))
            } else {
                Ok(())
            }
        })?;
        out.write_str(": ")?;
    }
    let equalities: Vec<Row> = part
        .equalities
        .rows()
        .enumerate()
        .filter(|(at, _)| !skip.contains(&Some(*at)))
        .map(|(_, row)| row)
        .collect();
    joined(out, " and ", equalities.iter().rev(), |out, row| rows.equality(out, *row))?;
    out.write_str(if equalities.is_empty() || part.inequalities.is_empty() { "" } else { " and " })?;

    let last_term = |row: &Row| row.last_nonzero().map(|column| (column, row.get(column).abs()));
    let mut inequalities: Vec<Row> = part.inequalities.rows().collect();
    inequalities.sort_by_cached_key(last_term);
    let mut pairs = Vec::new();
    for group in inequalities.chunk_by(|a, b| last_term(a) == last_term(b)) {
        let (lower, upper): (Vec<Row>, Vec<Row>) =
            group.iter().partition(|row| row.sign(row.last_nonzero().unwrap_or(0)) >= 0);
        pairs.extend(
            (0..lower.len().max(upper.len())).map(|at| (lower.get(at).copied(), upper.get(at).copied())),
        );
    }
    joined(out, " and ", pairs, |out, (lower, upper)| rows.bounds(out, lower, upper))?;
    out.write_str(if rows.local_names.is_empty() { "" } else { ")" })
}

/// For each variable, the equality that can stand for it in its tuple.
fn inlined_equalities(part: &Conjunct, first_dim: usize) -> Vec<Option<usize>> {
    let mut inlined = vec![None; part.n_var()];
    for (at, row) in part.equalities.rows().enumerate() {
        let is_dim = |column: &usize| (1 + first_dim..=part.n_var()).contains(column);
        if let Some(column) = row.last_nonzero().filter(is_dim).filter(|&column| row.get(column).is_unit())
            && part
                .constraints()
                .chain(part.locals.numerators.rows())
                .filter(|user| user.sign(column) != 0)
                .count()
                == 1
        {
            inlined[column - 1] = Some(at);
        }
    }
    inlined
}

impl Pieces for Relation {
    fn print_pieces(&self, out: &mut Formatter) -> fmt::Result {
        let names = Names::of(&self.space);
        let colon = if self.space.is_params() { ": " } else { " : " };
        if self.parts.is_empty() {
            tuples(out, &self.space, &mut |out, var| out.write_str(&names.vars[var]))?;
            return write!(out, "{colon}false");
        }
        joined(out, "; ", &self.parts, |out, part| {
            let inlined = inlined_equalities(part, self.space.params.len());
            let rows = Rows { names: &names, locals: &part.locals, local_names: Vec::new() };
            tuples(out, &self.space, &mut |out, var| match inlined[var] {
                Some(at) => rows.sum(out, isolate(part.equalities.row(at)).2.row()),
                None => out.write_str(&names.vars[var]),
            })?;
            if part.n_constraint() > inlined.iter().flatten().count() {
                out.write_str(colon)?;
                conjunction(out, &names, part, &inlined)
            } else {
                out.write_str(if self.space.is_params() { ": true" } else { "" })
            }
        })
    }
}

impl Pieces for Piecewise {
    fn print_pieces(&self, out: &mut Formatter) -> fmt::Result {
        let (names, first_out) = (Names::of(&self.space.domain()), self.space.offset(Dim::Out));
        let piece = |out: &mut Formatter, values: &[Expr], domain: &[Part]| {
            tuples(out, &self.space, &mut |out, var| match var.checked_sub(first_out) {
                Some(at) => value(out, &names, &values[at]),
                None => out.write_str(&names.vars[var]),
            })?;
            condition(out, &names, domain)
        };
        if self.pieces.is_empty() {
            return piece(out, &vec![Expr::constant(first_out, Int::ZERO); self.space.dim(Dim::Out)], &[]);
        }
        joined(out, "; ", &self.pieces, |out, own| piece(out, &own.values, &own.domain))
    }
}

impl<T: Pieces> Pieces for Family<T> {
    fn print_pieces(&self, out: &mut Formatter) -> fmt::Result {
        joined(out, "; ", self.members().iter().filter(|member| !member.is_void()), |out, member| {
            member.print_pieces(out)
        })
    }
}
