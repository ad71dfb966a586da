//! Sizes, and tests of them, as Rust. All are `i64`, and an overflow leaves the function with `None`.

use std::collections::BTreeSet;

use polyloom_astgen::{BinaryOp, Comparison, Expr as Index, parameter_condition, parameter_value};
use polyloom_presburger::{Aff, Optimum, Set, Space};

use crate::model::{Argument, Greatest, Model};
use crate::nest::Nest;
use crate::polynomial::{Atom, Operation, Polynomial};
use crate::refusal::{Refusal, Result};
use crate::types::Primitive;

pub struct Sizes<'a> {
    pub nest: &'a Nest,
    pub model: &'a Model,
    /// The roots that were printed as sizes. Until they are tested, they may have wrapped around.
    pub converted: BTreeSet<usize>,
    /// The positions of the parameters that were printed.
    pub parameters: BTreeSet<usize>,
}

fn literal(value: impl TryInto<i64>) -> Result<String> {
    let too_large =
        |_| Refusal::new(None, "a constant in an index does not fit in 64 bits", "use smaller strides");
    value.try_into().map(|value| format!("({value}_i64)")).map_err(too_large)
}

fn checked(operation: &str, a: &str, b: &str) -> String {
    format!("{a}.checked_{operation}({b})?")
}

impl Sizes<'_> {
    /// The value of a root that is a number, in its own type.
    pub fn number(&self, root: usize) -> String {
        let is_wrapped = self.nest.types.get(self.nest.roots[root].element) == Primitive::ANY_INTEGER;
        format!("r{root}{}", if is_wrapped { ".0" } else { "" })
    }

    pub fn atom(&mut self, atom: &Atom) -> Result<String> {
        let operands =
            atom.operands().iter().map(|operand| self.polynomial(operand)).collect::<Result<Vec<_>>>()?;
        Ok(match (atom, &operands[..]) {
            (Atom::Root(root), _) => {
                self.converted.insert(*root);
                format!("({} as i64)", self.number(*root))
            }
            (Atom::Extent(root, dimension), _) => format!("r{root}.shape[{dimension}]"),
            (Atom::Pitch(root, dimension), _) => format!("r{root}.pitch[{dimension}]"),
            (Atom::RowDistance, _) => "(1_i64 << 40)".to_owned(),
            (Atom::Compound(Operation::Quotient, _), [a, b]) => checked("div", a, b),
            (Atom::Compound(Operation::Min, _), [a, b]) => format!("{a}.min({b})"),
            (Atom::Compound(Operation::Max, _), [a, b]) => format!("{a}.max({b})"),
            (Atom::Compound(Operation::Choice, _), [a, b, c]) => {
                format!("(if {a} != 0 {{ {b} }} else {{ {c} }})")
            }
            (Atom::Compound(Operation::IsZero, _), [a]) => format!("i64::from({a} == 0)"),
            (Atom::Compound(Operation::IsNonNegative, _), [a]) => format!("i64::from({a} >= 0)"),
            _ => unreachable!("a size has no counter"),
        })
    }

    pub fn polynomial(&mut self, polynomial: &Polynomial) -> Result<String> {
        let mut terms = Vec::new();
        for (monomial, coefficient) in polynomial.terms() {
            let mut factors = monomial.iter().map(|atom| self.atom(atom)).collect::<Result<Vec<_>>>()?;
            if coefficient != 1 || factors.is_empty() {
                factors.push(literal(coefficient)?);
            }
            terms.extend(factors.into_iter().reduce(|a, b| checked("mul", &a, &b)));
        }
        terms.into_iter().reduce(|a, b| checked("add", &a, &b)).map_or(literal(0), Ok)
    }

    fn index(&mut self, index: &Index) -> Result<String> {
        let unknown = || Refusal::of_engine(false, "a test has an operation of an unknown kind");
        Ok(match index {
            Index::Int(number) => literal(number.to_i64().map_or(i128::MAX, i128::from))?,
            Index::Param(id) => {
                let position = self
                    .model
                    .scop
                    .inputs
                    .iter()
                    .position(|input| input.name == id.name())
                    .ok_or_else(unknown)?;
                self.parameters.insert(position);
                format!("p{position}")
            }
            Index::Neg(a) => checked("neg", &self.index(a)?, ""),
            Index::Binary(op, a, b) => {
                let (a, b) = (self.index(a)?, self.index(b)?);
                match op {
                    BinaryOp::Add => checked("add", &a, &b),
                    BinaryOp::Sub => checked("sub", &a, &b),
                    BinaryOp::Mul => checked("mul", &a, &b),
                    BinaryOp::Div | BinaryOp::FloorDiv => checked("div_euclid", &a, &b),
                    BinaryOp::Rem => checked("rem_euclid", &a, &b),
                    BinaryOp::Min => format!("{a}.min({b})"),
                    BinaryOp::Max => format!("{a}.max({b})"),
                    _ => return Err(unknown()),
                }
            }
            Index::Select(a, b, c) => {
                format!("(if {} {{ {} }} else {{ {} }})", self.truth(a)?, self.index(b)?, self.index(c)?)
            }
            Index::Compare(..) | Index::And(..) | Index::Or(..) => {
                format!("i64::from({})", self.truth(index)?)
            }
            _ => return Err(unknown()),
        })
    }

    fn truth(&mut self, index: &Index) -> Result<String> {
        Ok(match index {
            Index::And(a, b) => format!("({} && {})", self.truth(a)?, self.truth(b)?),
            Index::Or(a, b) => format!("({} || {})", self.truth(a)?, self.truth(b)?),
            Index::Compare(comparison, a, b) => {
                let sign = match comparison {
                    Comparison::Eq => "==",
                    Comparison::Lt => "<",
                    Comparison::Le => "<=",
                    Comparison::Gt => ">",
                    Comparison::Ge => ">=",
                    _ => "!=",
                };
                format!("({} {sign} {})", self.index(a)?, self.index(b)?)
            }
            _ => format!("({} != 0)", self.index(index)?),
        })
    }

    /// Whether the parameters are in `set`, if they meet the assumptions. Kernels test those themselves.
    pub fn condition(&mut self, set: &Set) -> Result<String> {
        self.truth(&parameter_condition(&set.coalesce()?, &self.model.scop.assumptions)?)
    }

    /// One comparison that turns away most calls which are too small for `set`: the sum of the parameters
    /// printed so far. Only speed rests on it, so it needs no checks and no divisions.
    pub fn quick_test(&mut self, set: &Set) -> Result<String> {
        let (model, mut sum, mut text) = (self.model, Aff::zero(&Space::unit()), literal(0)?);
        for position in self.parameters.clone() {
            sum = sum.add(&Aff::param(&Space::unit(), &model.scop.inputs[position].name.as_str().into()))?;
            let Argument::Parameter(monomial) = &model.arguments[position] else { continue };
            text +=
                &format!(".wrapping_add({})", self.roughly(&Polynomial::from_iter([(monomial.clone(), 1)]))?);
        }
        Ok(match set.intersect(&model.scop.assumptions)?.min_val(&sum)? {
            Optimum::Finite(least) => format!("{text} >= {}", self.index(&Index::Int(least.to_integer()))?),
            _ => "true".to_owned(),
        })
    }

    /// At least the value of a size, if nothing in it is negative or huge.
    fn roughly(&mut self, size: &Polynomial) -> Result<String> {
        let mut text = literal(0)?;
        for (monomial, coefficient) in size.terms() {
            let mut product = literal(coefficient)?;
            for atom in monomial {
                let factor = match atom {
                    _ if coefficient < 0 && !atom.operands().is_empty() => literal(0)?,
                    Atom::Compound(Operation::Quotient, operands) => {
                        let (a, b) = (self.roughly(&operands[0])?, self.roughly(&operands[1])?);
                        format!("({a} >> ({b} as u64 | 1).ilog2())")
                    }
                    Atom::Compound(Operation::Min, sides) => {
                        self.roughly(&sides[usize::from(sides[1].size() < sides[0].size())])?
                    }
                    _ => self.atom(atom)?,
                };
                product += &format!(".wrapping_mul({factor})");
            }
            text += &format!(".wrapping_add({product})");
        }
        Ok(text)
    }

    /// It is `i64::MIN` if the index is never computed.
    pub fn greatest(&mut self, greatest: &Greatest) -> Result<String> {
        let (mut sum, mut reached) = (self.polynomial(&greatest.offset)?, "true".to_owned());
        for (stride, function) in &greatest.terms {
            let domain = function.domain();
            let known = self.model.scop.assumptions.intersect(&domain)?;
            if known.is_empty()? {
                return Ok("i64::MIN".to_owned());
            }
            let value = self.index(&parameter_value(function, &known.unshifted_simple_hull()?.into())?)?;
            sum = checked("add", &sum, &checked("mul", &value, &self.polynomial(stride)?));
            reached = self.condition(&domain)?;
        }
        Ok(format!("(if {reached} {{ {sum} }} else {{ i64::MIN }})"))
    }

    /// Statements that define the parameters printed so far.
    pub fn definitions(&mut self) -> Result<String> {
        let mut text = String::new();
        for position in std::mem::take(&mut self.parameters) {
            if let Argument::Parameter(monomial) = &self.model.arguments[position] {
                text += &format!(
                    "let p{position} = {};",
                    self.polynomial(&Polynomial::from_iter([(monomial.clone(), 1)]))?
                );
            }
        }
        Ok(text)
    }
}
