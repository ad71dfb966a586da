//! Prints piecewise quasi-polynomials, and extrema of them.

use std::cmp::Reverse;
use std::fmt::{self, Formatter, Write};

use super::{Names, Pieces, Print, braces, conjunction, joined, tuples};
use crate::count::{Atom, Cells, Extremum, Polynomial, Value};
use crate::relation::{Family, Member};
use crate::solve::Goal;
use crate::{Int, Rational};

/// What stands between the arrow and the colon of a piece.
trait PrintValue: Value {
    /// A function without pieces.
    const NOTHING: &str;

    fn print_value(&self, out: &mut Formatter, names: &Names) -> fmt::Result;
}

impl PrintValue for Polynomial {
    const NOTHING: &str = "0";

    fn print_value(&self, out: &mut Formatter, names: &Names) -> fmt::Result {
        let (open, close) = if self.terms().len() > 1 { ("(", ")") } else { ("", "") };
        out.write_str(open)?;
        sum(out, names, self, self.denominator(), " * ")?;
        out.write_str(close)
    }
}

impl PrintValue for Extremum {
    const NOTHING: &str = "max(0) : false";

    fn print_value(&self, out: &mut Formatter, names: &Names) -> fmt::Result {
        out.write_str(if self.goal == Goal::Max { "max(" } else { "min(" })?;
        joined(out, ", ", &self.candidates, |out, own| sum(out, names, own, own.denominator(), " * "))?;
        out.write_char(')')
    }
}

/// The numerators of the terms over `denominator`, by falling degree.
fn sum(out: &mut Formatter, names: &Names, of: &Polynomial, denominator: &Int, times: &str) -> fmt::Result {
    let mut terms: Vec<_> = of.terms().iter().collect();
    terms.sort_by_key(|(monomial, _)| Reverse(monomial.len()));
    for (at, (monomial, numerator)) in terms.into_iter().enumerate() {
        out.write_str(
            [["", "-"], [" + ", " - "]][usize::from(at > 0)][usize::from(numerator.is_negative())],
        )?;
        if monomial.is_empty() || numerator.abs() != *denominator {
            let magnitude = Rational::new(numerator.abs(), denominator.clone());
            write!(out, "{magnitude}{}", if monomial.is_empty() { "" } else { times })?;
        }
        joined(out, times, monomial.chunk_by(PartialEq::eq), |out, run| {
            atom(out, names, &run[0])?;
            if run.len() > 1 { write!(out, "^{}", run.len()) } else { Ok(()) }
        })?;
    }
    out.write_str(if of.is_zero() { "0" } else { "" })
}

fn atom(out: &mut Formatter, names: &Names, atom: &Atom) -> fmt::Result {
    match atom {
        Atom::Var(var) => out.write_str(&names.vars[*var]),
        Atom::Floor(floor) => {
            let is_bare = matches!(floor.argument.terms(), [(_, coefficient)] if coefficient.is_one());
            out.write_str(if is_bare { "floor(" } else { "floor((" })?;
            sum(out, names, &floor.argument, &Int::ONE, "*")?;
            write!(out, "{}/{})", if is_bare { "" } else { ")" }, floor.argument.denominator())
        }
    }
}

impl<V: PrintValue> Pieces for Cells<V> {
    fn print_pieces(&self, out: &mut Formatter) -> fmt::Result {
        let names = Names::of(&self.space);
        let arguments = |out: &mut Formatter| {
            tuples(out, &self.space, &mut |out, var| out.write_str(&names.vars[var]))?;
            out.write_str(if self.space.is_params() { "" } else { " -> " })
        };
        if self.cells.is_empty() {
            return arguments(out).and_then(|()| out.write_str(V::NOTHING));
        }
        joined(out, "; ", &self.cells, |out, cell| {
            arguments(out)?;
            cell.value.print_value(out, &names)?;
            if cell.domain.iter().any(|part| part.is_universe()) {
                return Ok(());
            }
            out.write_str(" : ")?;
            joined(out, " or ", &cell.domain, |out, part| conjunction(out, &names, part, &[]))
        })
    }
}

impl<V: PrintValue> Print for Cells<V> {
    fn print(&self, out: &mut Formatter) -> fmt::Result {
        braces(out, &self.space, |out| self.print_pieces(out))
    }
}

impl<V: PrintValue> Print for Family<Cells<V>> {
    fn print(&self, out: &mut Formatter) -> fmt::Result {
        // Empty braces would be read as a set.
        braces(out, self.space(), |out| {
            if self.is_void() { out.write_str(V::NOTHING) } else { self.print_pieces(out) }
        })
    }
}
