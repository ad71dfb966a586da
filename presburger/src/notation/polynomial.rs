//! Reads piecewise quasi-polynomials, and extrema of them.
//!
//! Where pieces overlap, polynomials add up and extrema combine, as they do in isl.

use super::parser::Parser;
use super::syntax::{Braces, Form, Node, Operator};
use super::{evaluate, expect_one_space};
use crate::count::{Cells, Extremum, Polynomial, Value};
use crate::limits::{MAX_DEGREE, MAX_DIGITS, MAX_TERMS};
use crate::relation::Family;
use crate::solve::Goal;
use crate::{Error, ErrorKind, Int, Result};

type Rule<V> = fn(&str, &Node) -> Result<V>;

pub(crate) fn read_polynomial(text: &str) -> Result<Cells<Polynomial>> {
    read_one(text, polynomial)
}

pub(crate) fn read_polynomials(text: &str) -> Result<Family<Cells<Polynomial>>> {
    cells(text, &Parser::read(text, Parser::valued_braces)?, polynomial)
}

pub(crate) fn read_fold(text: &str) -> Result<Cells<Extremum>> {
    read_one(text, extremum)
}

pub(crate) fn read_folds(text: &str) -> Result<Family<Cells<Extremum>>> {
    cells(text, &Parser::read(text, Parser::valued_braces)?, extremum)
}

fn read_one<V: Value>(text: &str, rule: Rule<V>) -> Result<Cells<V>> {
    let syntax = Parser::read(text, Parser::valued_braces)?;
    expect_one_space(text, &syntax.0)?;
    Ok(cells(text, &syntax, rule)?.extract(&syntax.0.pieces[0].space))
}

fn cells<V: Value>(
    text: &str,
    (braces, values): &(Braces, Vec<Node>),
    rule: Rule<V>,
) -> Result<Family<Cells<V>>> {
    let mut members = Vec::with_capacity(values.len());
    for (piece, value) in braces.pieces.iter().zip(values) {
        members.push(Cells::on_set(&evaluate::relation(text, piece)?, rule(text, value)?));
    }
    let all = located(text, braces.offset, Family::merging(&braces.params, members))?;
    for (_, value) in all.members().iter().flat_map(Cells::split) {
        located(text, braces.offset, value.try_map(|sum| checked(sum.clone())))?;
    }
    Ok(all)
}

fn extremum(text: &str, node: &Node) -> Result<Extremum> {
    let (goal, operands) = match &node.form {
        Form::Min(operands) => (Goal::Min, operands),
        Form::Max(operands) => (Goal::Max, operands),
        _ => return Err(Error::parse(text, node.offset, "expected `min` or `max`")),
    };
    Ok(Extremum::new(goal, operands.iter().map(|operand| polynomial(text, operand)).collect::<Result<_>>()?))
}

/// Gives a refusal its place in the text.
fn located<T>(text: &str, offset: usize, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error.kind() {
        ErrorKind::Limit | ErrorKind::InvalidArgument => Error::parse(text, offset, error.cause()),
        _ => error,
    })
}

fn polynomial(text: &str, node: &Node) -> Result<Polynomial> {
    let value = match &node.form {
        Form::Number(value) => Ok(value.clone().into()),
        Form::Variable(var) => Ok(Polynomial::var(*var)),
        Form::Negate(operand) => Ok(polynomial(text, operand)?.negated()),
        Form::Floor(operand) => affine(polynomial(text, operand)?).and_then(|argument| argument.floor()),
        Form::Ceil(operand) => affine(polynomial(text, operand)?).and_then(|argument| argument.ceil()),
        Form::Power(base, exponent) => power(&polynomial(text, base)?, exponent),
        Form::Chain(first, rest) => {
            // A long sum is added up at once.
            let mut addends = vec![polynomial(text, first)?];
            for (operator, operand) in rest {
                let right = polynomial(text, operand)?;
                match operator {
                    Operator::Add => addends.push(right),
                    Operator::Subtract => addends.push(right.negated()),
                    _ => {
                        let result =
                            Polynomial::sum(&addends).and_then(|left| apply(&left, *operator, &right));
                        addends = vec![located(text, operand.offset, result.and_then(checked))?];
                    }
                }
            }
            Polynomial::sum(&addends)
        }
        _ => Err(Error::invalid("expected a polynomial")),
    };
    located(text, node.offset, value.and_then(checked))
}

fn affine(value: Polynomial) -> Result<Polynomial> {
    if value.degree() > 1 {
        Err(Error::invalid("only an affine expression can be rounded"))
    } else {
        Ok(value)
    }
}

fn checked(value: Polynomial) -> Result<Polynomial> {
    if value.bits() > MAX_DIGITS * 3 {
        return Err(Error::invalid("the numbers in this expression grow too large"));
    }
    Ok(value)
}

fn product(left: &Polynomial, right: &Polynomial) -> Result<Polynomial> {
    if left.terms().len() * right.terms().len() > MAX_TERMS {
        return Err(Error::invalid(format!("this expands to more than {MAX_TERMS} terms")));
    }
    checked(left.times(right)?)
}

fn power(base: &Polynomial, exponent: &Int) -> Result<Polynomial> {
    match exponent.to_i64().filter(|exponent| *exponent <= MAX_DEGREE as i64) {
        Some(exponent) => (0..exponent).try_fold(Polynomial::one(), |power, _| product(&power, base)),
        None => Err(Error::invalid(format!("a polynomial may have degree {MAX_DEGREE}"))),
    }
}

fn apply(left: &Polynomial, operator: Operator, right: &Polynomial) -> Result<Polynomial> {
    if operator == Operator::Multiply {
        return product(left, right);
    }
    let divisor = (right.as_constant().filter(|value| value.is_integer() && value.numer().is_positive()))
        .ok_or_else(|| Error::invalid("a divisor must be a positive integer constant"))?;
    let quotient = left.scaled(&Int::ONE, divisor.numer());
    match operator {
        Operator::FloorDivide => affine(quotient)?.floor(),
        Operator::Modulo => left.minus(&affine(quotient)?.floor()?.times(right)?),
        _ => Ok(quotient),
    }
}
