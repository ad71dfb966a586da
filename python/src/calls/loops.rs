//! Loop generation. The syntax tree travels as nested tuples, each headed by isl's name for it.

use polyloom::astgen::{self, Ast, BinaryOp, Comparison, Expr};
use polyloom::presburger::{PwAff, Set, UnionMap};
use polyloom::schedule_tree::ScheduleTree;

use crate::failure::{Result, refuse};
use crate::table::{Table, calls};
use crate::value::{Outcome, Value};

pub fn add(table: &mut Table) {
    calls!(table, Released, {
        generate(tree: &ScheduleTree, context: &Set) => statement(&astgen::generate(tree, context)?);
        generate(schedule: &UnionMap, context: &Set, options: &UnionMap) =>
            statement(&astgen::generate_from_map(schedule, context, options, &mut ())?);
        parameter_value(function: &PwAff, context: &Set) =>
            expression(&astgen::parameter_value(function, context)?);
        parameter_condition(set: &Set, context: &Set) =>
            expression(&astgen::parameter_condition(set, context)?);
    });
}

fn statement(ast: &Ast) -> Result<Value> {
    match ast {
        Ast::Block(body) => ("block", body.iter().map(statement).collect::<Vec<_>>()).into_value(),
        Ast::For(scan) => {
            let range = (expression(&scan.lower), scan.upper.as_ref().map(expression), scan.step.clone());
            ("for_", scan.counter.0, range, statement(&scan.body)).into_value()
        }
        Ast::If(branch) => {
            let otherwise = branch.otherwise.as_ref().map(statement);
            ("if_", expression(&branch.condition), statement(&branch.then), otherwise).into_value()
        }
        Ast::Mark(mark) => ("mark", mark.id.clone(), statement(&mark.body)).into_value(),
        Ast::Call(call) => {
            ("user", call.statement.clone(), call.arguments.iter().map(expression).collect::<Vec<_>>())
                .into_value()
        }
        _ => refuse("isl has no such statement"),
    }
}

fn expression(expr: &Expr) -> Result<Value> {
    let operator = match expr {
        Expr::Int(value) => return ("int", value.clone()).into_value(),
        Expr::Param(id) => return ("id", id.clone()).into_value(),
        Expr::Counter(counter) => return ("counter", counter.0).into_value(),
        Expr::Neg(_) => "minus",
        Expr::Binary(BinaryOp::Add, ..) => "add",
        Expr::Binary(BinaryOp::Sub, ..) => "sub",
        Expr::Binary(BinaryOp::Mul, ..) => "mul",
        // Any rounding will do for these two.
        Expr::Binary(BinaryOp::Div, ..) => "pdiv_q",
        Expr::Binary(BinaryOp::Rem, ..) => "pdiv_r",
        Expr::Binary(BinaryOp::FloorDiv, ..) => "fdiv_q",
        Expr::Binary(BinaryOp::Min, ..) => "min",
        Expr::Binary(BinaryOp::Max, ..) => "max",
        Expr::Compare(Comparison::Eq, ..) => "eq",
        Expr::Compare(Comparison::Ne, ..) => "ne",
        Expr::Compare(Comparison::Lt, ..) => "lt",
        Expr::Compare(Comparison::Le, ..) => "le",
        Expr::Compare(Comparison::Gt, ..) => "gt",
        Expr::Compare(Comparison::Ge, ..) => "ge",
        Expr::And(..) => "and_",
        Expr::Or(..) => "or_",
        Expr::Select(..) => "select",
        _ => return refuse("isl has no such expression"),
    };
    (operator, expr.operands().map(expression).collect::<Vec<_>>()).into_value()
}
