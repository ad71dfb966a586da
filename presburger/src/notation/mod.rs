//! isl's notation.
//!
//! Text becomes tokens, then a syntax tree with resolved names, then constraints.

use crate::conjunct::{Expr, coalesce};
use crate::function::{Comparison, Multi, Piecewise, UnionPiecewise};
use crate::relation::{Relation, Union};
use crate::{Dim, Error, Id, Int, Rational, Result, Space};

mod evaluate;
mod lexer;
mod matrix;
mod parser;
mod polynomial;
mod print;
mod syntax;

use parser::Parser;
pub(crate) use polynomial::{read_fold, read_folds, read_polynomial, read_polynomials};
pub(crate) use print::{
    Print, print_constraint, print_function_list, print_ids, print_outputs, print_values,
};
use syntax::{Braces, Form, PieceSyntax};

/// Sets or maps, and which they are unless there is no piece. Empty pieces keep their spaces.
pub(crate) fn read_either(text: &str) -> Result<(Union, Option<Kind>)> {
    let braces = Parser::read(text, Parser::braces)?;
    let kind = braces.pieces.first().map(|first| if first.space.is_map() { Kind::Map } else { Kind::Set });
    Ok((relations(text, &braces, kind.unwrap_or(Kind::Set))?, kind))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Set,
    Map,
}

/// One relation for each space, also where it is empty.
fn relations(text: &str, braces: &Braces, kind: Kind) -> Result<Union> {
    let mut members = Vec::with_capacity(braces.pieces.len());
    for piece in &braces.pieces {
        if piece.space.is_map() != (kind == Kind::Map) {
            let cause =
                if kind == Kind::Map { "expected a map, found a set" } else { "expected a set, found a map" };
            return Err(Error::parse(text, piece.offset, cause));
        }
        members.push(evaluate::relation(text, piece)?);
    }
    Ok(Union::with_empty_members(&braces.params, members))
}

fn expect_one_space(text: &str, braces: &Braces) -> Result<()> {
    match braces.pieces.iter().find(|piece| !piece.space.has_equal_tuples(&braces.pieces[0].space)) {
        Some(other) => Err(Error::parse(
            text,
            other.offset,
            Error::mismatch(&braces.pieces[0].space, &other.space).cause(),
        )),
        None if braces.pieces.is_empty() => {
            Err(Error::parse(text, braces.offset, "expected a piece that gives the space"))
        }
        None => Ok(()),
    }
}

pub(crate) fn read_union(text: &str, kind: Kind) -> Result<Union> {
    if matrix::starts_with_number(text) {
        return read_relation(text, kind).map(Union::from);
    }
    let union = relations(text, &Parser::read(text, Parser::braces)?, kind)?;
    Ok(Union::new(union.space(), union.members().to_vec()))
}

pub(crate) fn read_relation(text: &str, kind: Kind) -> Result<Relation> {
    if matrix::starts_with_number(text) {
        return matrix::read(text, kind == Kind::Map);
    }
    let braces = Parser::read(text, Parser::braces)?;
    if braces.pieces.is_empty() && kind == Kind::Set {
        return Ok(Relation::empty(braces.params));
    }
    expect_one_space(text, &braces)?;
    relations(text, &braces, kind)?.only().cloned()
}

pub(crate) fn read_conjunction(text: &str, kind: Kind) -> Result<Relation> {
    let mut relation = read_relation(text, kind)?;
    if relation.parts.len() > 1 {
        relation.parts = coalesce(&relation.parts)?;
    }
    if relation.parts.len() > 1 {
        return Err(Error::parse(text, 0, "expected a conjunction, found a disjunction"));
    }
    Ok(relation)
}

/// The functions of the pieces, which have one unnamed output each if `scalar`.
fn functions(text: &str, braces: &Braces, scalar: bool) -> Result<UnionPiecewise> {
    let mut members = Vec::with_capacity(braces.pieces.len());
    for piece in &braces.pieces {
        if piece.space.is_params() || (scalar && piece.space.dim(Dim::Out) != 1) {
            let cause = if scalar { "expected one output" } else { "expected a tuple of outputs" };
            return Err(Error::parse(text, piece.offset, cause));
        }
        let function = evaluate::function(text, piece)?;
        members.push(if scalar { function.at(0)? } else { function });
    }
    UnionPiecewise::new(&braces.params, members)
}

pub(crate) fn read_functions(text: &str, scalar: bool) -> Result<UnionPiecewise> {
    functions(text, &Parser::read(text, Parser::braces)?, scalar)
}

pub(crate) fn read_piecewise(text: &str, scalar: bool) -> Result<Piecewise> {
    let braces = Parser::read(text, Parser::braces)?;
    expect_one_space(text, &braces)?;
    let space = &braces.pieces[0].space;
    Ok(functions(text, &braces, scalar)?.extract(&if scalar {
        space.domain().with_scalar_range()
    } else {
        space.clone()
    }))
}

pub(crate) fn read_total(text: &str, scalar: bool) -> Result<Multi> {
    let function = read_piecewise(text, scalar)?.as_total();
    function.ok_or_else(|| Error::parse(text, 0, "expected a function without pieces or conditions"))
}

/// The range, its outputs, and the domain if one is given.
pub(crate) fn read_function_list(text: &str) -> Result<(Space, Vec<UnionPiecewise>, Option<Union>)> {
    let list = Parser::read(text, Parser::list)?;
    let elements = list.elements.iter().map(|braces| functions(text, braces, true)).collect::<Result<_>>()?;
    Ok((list.range, elements, list.domain.map(|domain| relations(text, &domain, Kind::Set)).transpose()?))
}

fn read_piece(text: &str) -> Result<PieceSyntax> {
    let mut braces = Parser::read(text, Parser::braces)?;
    expect_one_space(text, &braces)?;
    match braces.pieces.get(1) {
        Some(second) => Err(Error::parse(text, second.offset, "expected only one piece")),
        None => Ok(braces.pieces.swap_remove(0)),
    }
}

pub(crate) fn read_space(text: &str) -> Result<Space> {
    let piece = read_piece(text)?;
    if !evaluate::relation(text, &piece)?.plain_is_universe() {
        return Err(Error::parse(text, piece.offset, "expected a space without constraints"));
    }
    Ok(piece.space)
}

/// The space, and each output with its own pieces. Without outputs, the function 0 on the domain.
pub(crate) fn read_outputs(text: &str) -> Result<(Space, Vec<Piecewise>)> {
    let piece = read_piece(text)?;
    let n_out = piece.space.dim(Dim::Out);
    let output = |at: usize| {
        let pieces = evaluate::explicit_pieces(text, &piece, at..n_out.min(at + 1))?
            .filter(|_| !piece.space.is_params());
        let complaint = || Error::parse(text, piece.offset, "expected outputs in terms of the inputs");
        let mut pieces = pieces.ok_or_else(complaint)?;
        pieces
            .iter_mut()
            .for_each(|own| own.values.resize(1, Expr::constant(piece.space.offset(Dim::Out), Int::ZERO)));
        Ok(Piecewise { space: piece.space.domain().with_scalar_range(), pieces })
    };
    Ok((piece.space.clone(), (0..n_out.max(1)).map(output).collect::<Result<_>>()?))
}

pub(crate) fn read_values(text: &str) -> Result<(Space, Vec<Rational>)> {
    let Multi { space, exprs } = read_total(text, false)?;
    let values = exprs.iter().map(Expr::as_constant).collect::<Option<_>>().filter(|_| space.is_set());
    Ok((space, values.ok_or_else(|| Error::parse(text, 0, "expected one tuple of numbers"))?))
}

pub(crate) fn read_ids(text: &str) -> Result<(Space, Vec<Id>)> {
    let PieceSyntax { space, definitions, condition, offset, .. } = read_piece(text)?;
    let complaint = || Error::parse(text, offset, "expected one tuple of identifiers");
    if !space.is_set() || condition.is_some() {
        return Err(complaint());
    }
    let mut ids = [Dim::Param, Dim::Set].map(|kind| space.dim_ids(kind)).concat();
    // A name that is in scope already has been read as the value of its dimension.
    for definition in definitions {
        match (definition.value.form, definition.comparison, &ids[definition.var]) {
            (Form::Variable(earlier), Comparison::Eq, None) => ids[definition.var] = ids[earlier].clone(),
            _ => return Err(complaint()),
        }
    }
    let ids = ids.drain(space.params.len()..).collect::<Option<_>>();
    Ok((space, ids.ok_or_else(complaint)?))
}
