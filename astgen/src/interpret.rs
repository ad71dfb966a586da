//! Running an AST, with unbounded integers.

use num_integer::Integer;
use polyloom_presburger::{Int, tick};

use crate::{Ast, BinaryOp, Call, Comparison, Counter, Error, Expr, Result};

/// The values of the parameters and of the enclosing counters.
///
/// ```
/// use polyloom_astgen::{Expr, Values};
/// use polyloom_presburger::Id;
///
/// let values = Values::new(&[("n", 5.into())]);
/// assert_eq!(values.evaluate(&Expr::Param(Id::new("n")))?, 5);
/// # Ok::<(), polyloom_astgen::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Values {
    parameters: Vec<(String, Int)>,
    counters: Vec<(Counter, Int)>,
}

impl Values {
    /// The given parameters, outside any loop.
    pub fn new(parameters: &[(&str, Int)]) -> Self {
        let parameters = parameters.iter().map(|(name, value)| ((*name).to_owned(), value.clone()));
        Self { parameters: parameters.collect(), counters: Vec::new() }
    }

    /// The value of `expr`. Division and remainder truncate, as in C.
    pub fn evaluate(&self, expr: &Expr) -> Result<Int> {
        let unknown = || Error::new(format!("`{expr}` has no value"));
        let truth = |holds: bool| Int::from(i64::from(holds));
        Ok(match expr {
            Expr::Int(value) => value.clone(),
            Expr::Param(id) => {
                self.parameters.iter().find(|(name, _)| name == id.name()).ok_or_else(unknown)?.1.clone()
            }
            Expr::Counter(own) => {
                self.counters.iter().find(|(counter, _)| counter == own).ok_or_else(unknown)?.1.clone()
            }
            Expr::Neg(a) => -self.evaluate(a)?,
            Expr::Binary(operator, a, b) => {
                let (a, b) = (self.evaluate(a)?, self.evaluate(b)?);
                match operator {
                    BinaryOp::Add => &a + &b,
                    BinaryOp::Sub => &a - &b,
                    BinaryOp::Mul => &a * &b,
                    BinaryOp::Min => a.min(b),
                    BinaryOp::Max => a.max(b),
                    _ if b.is_zero() => return Err(unknown()),
                    BinaryOp::Div => &a / &b,
                    BinaryOp::Rem => &a % &b,
                    BinaryOp::FloorDiv => a.div_floor(&b),
                }
            }
            Expr::Compare(comparison, a, b) => {
                let order = self.evaluate(a)?.cmp(&self.evaluate(b)?);
                truth(match comparison {
                    Comparison::Eq => order.is_eq(),
                    Comparison::Ne => order.is_ne(),
                    Comparison::Lt => order.is_lt(),
                    Comparison::Le => order.is_le(),
                    Comparison::Gt => order.is_gt(),
                    Comparison::Ge => order.is_ge(),
                })
            }
            Expr::And(a, b) => truth(self.holds(a)? && self.holds(b)?),
            Expr::Or(a, b) => truth(self.holds(a)? || self.holds(b)?),
            Expr::Select(condition, then, otherwise) => {
                self.evaluate(if self.holds(condition)? { then } else { otherwise })?
            }
        })
    }

    fn holds(&self, condition: &Expr) -> Result<bool> {
        Ok(!self.evaluate(condition)?.is_zero())
    }

    fn run<T>(&mut self, ast: &Ast<T>, visit: &mut impl FnMut(&Call<T>, &[Int], &Values)) -> Result<()> {
        tick(1)?;
        match ast {
            Ast::Block(statements) => {
                statements.iter().try_for_each(|statement| self.run(statement, visit))?
            }
            Ast::For(scan) => {
                let mut value = self.evaluate(&scan.lower)?;
                let last = scan.upper.as_ref().map(|upper| self.evaluate(upper)).transpose()?;
                while last.as_ref().is_none_or(|last| value <= *last) {
                    self.counters.push((scan.counter, value.clone()));
                    self.run(&scan.body, visit)?;
                    self.counters.pop();
                    value += &scan.step;
                }
            }
            Ast::If(branch) if self.holds(&branch.condition)? => self.run(&branch.then, visit)?,
            Ast::If(branch) => {
                branch.otherwise.iter().try_for_each(|otherwise| self.run(otherwise, visit))?
            }
            Ast::Mark(mark) => self.run(&mark.body, visit)?,
            Ast::Call(call) => {
                let arguments: Result<Vec<_>> =
                    call.arguments.iter().map(|argument| self.evaluate(argument)).collect();
                visit(call, &arguments?, self);
            }
        }
        Ok(())
    }
}

impl<T> Ast<T> {
    /// Runs the code, and passes each call to `visit` with the values of its arguments and of the
    /// variables. Each statement that runs costs a step of the [`Budget`](polyloom_presburger::Budget).
    ///
    /// ```
    /// let tree = r#"domain: "[n] -> { S[i] : 0 <= i < n }""#.parse()?;
    /// let ast = polyloom_astgen::generate(&tree, &"{ : }".parse()?)?;
    /// let mut trace = Vec::new();
    /// ast.run(&[("n", 2.into())], |call, arguments, _| trace.push(format!("{}({})", call.name(), arguments[0])))?;
    /// assert_eq!(trace, ["S(0)", "S(1)"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run(
        &self,
        parameters: &[(&str, Int)],
        mut visit: impl FnMut(&Call<T>, &[Int], &Values),
    ) -> Result<()> {
        Values::new(parameters).run(self, &mut visit)
    }
}
