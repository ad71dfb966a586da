//! The printers, and what they share.

pub mod c;
pub mod c_dialect;
mod c_expression;
mod c_extremes;
mod c_threads;
mod captures;
pub mod features;
pub mod llvm;
mod recurrences;
pub mod rust;

use polyloom_scop::Comparison;

use crate::ir::{Linear, Value};

fn comma_separated<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `form` in the notation of C and Rust, with no parentheses around it.
fn sum(form: &Linear, name_of: impl Fn(Value) -> String) -> String {
    let mut text = String::new();
    let mut append = |negative: bool, term: String| {
        text += match (text.is_empty(), negative) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        text += &term;
    };
    for &(value, factor) in form.terms() {
        let name = name_of(value);
        append(factor < 0, if factor.abs() == 1 { name } else { format!("{} * {name}", factor.abs()) });
    }
    if form.constant() != 0 || form.terms().is_empty() {
        append(form.constant() < 0, form.constant().unsigned_abs().to_string());
    }
    text
}

fn comparison_sign(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Eq => "==",
        Comparison::Ne => "!=",
        Comparison::Lt => "<",
        Comparison::Le => "<=",
        Comparison::Gt => ">",
        Comparison::Ge => ">=",
    }
}
