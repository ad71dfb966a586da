//! Copies that generated code gets in place of local variables.
//!
//! Once a call has seen a variable's address, the compiler must take any store for one to that variable. The
//! source would lose its registers and its vectors, even at the sizes at which it still runs.

use super::syntax::{Function, Storage, Symbol, Unit};
use super::tokens::Tokens;
use super::types::{Kind, Type};
use crate::{InputId, Origin, Scop};

/// More would take too long to copy, and too much of the stack.
const MAX_BYTES: u64 = 32 << 10;

#[derive(Clone, Debug)]
pub struct StandIn {
    /// The position of the variable's address among the arguments.
    pub argument: usize,
    pub variable: String,
    pub is_written: bool,
    pub bytes: u64,
}

/// The stand-ins for the `arguments` of a region that starts at this token.
pub fn of(
    (tokens, unit, function): (&Tokens, &Unit, &Function),
    start: usize,
    scop: &Scop,
    arguments: &[String],
) -> Vec<StandIn> {
    // Threads may share a variable, and these words can take an address without `&` beside the name.
    let has_threads = ["_OPENMP", "_OPENACC"].iter().any(|name| tokens.macros.contains_key(name))
        && !tokens.pragmas_before(function.tokens.clone()).is_empty();
    let hides_address = |text: &str| {
        text.contains("asm") || ["_Generic", "__builtin_choose_expr", "__builtin_addressof"].contains(&text)
    };
    if has_threads || tokens.list[function.tokens.clone()].iter().any(|token| hides_address(token.text)) {
        return Vec::new();
    }
    let inputs = (0..scop.inputs.len()).filter(|at| matches!(scop.inputs[*at].origin, Origin::Argument));
    let stand_in = |(argument, (text, input)): (usize, (&String, usize))| {
        let name = text.strip_prefix("(void *)&")?;
        let own = unit.symbols[function.symbols.clone()].iter();
        let symbol = own.rev().find(|symbol| symbol.name == name && symbol.scope.contains(&start))?;
        let bytes = symbol.ty.layout(&unit.records)?.size;
        // Another argument may be an address within it.
        let is_alone = arguments.iter().filter(|other| other.contains(text)).count() == 1;
        let mut accesses = scop.program.statements.iter().flat_map(|statement| &statement.accesses);
        let is_written = accesses.any(|access| {
            let storage = scop.program.arrays[access.array.0].storage;
            access.is_write()
                && matches!(storage, crate::Storage::Memory { base, .. } if base == InputId(input))
        });
        (is_alone && is_reached_only_by_name(tokens, symbol)).then(|| StandIn {
            argument,
            variable: name.to_owned(),
            is_written,
            bytes,
        })
    };
    let mut room = MAX_BYTES;
    let fits = |it: &StandIn| room.checked_sub(it.bytes).inspect(|left| room = *left).is_some();
    arguments.iter().zip(inputs).enumerate().filter_map(stand_in).filter(fits).collect()
}

/// Whether no pointer to a local variable can exist: for an array, that each use names one of its numbers.
fn is_reached_only_by_name(tokens: &Tokens, symbol: &Symbol) -> bool {
    let (mut element, mut rank): (&Type, _) = (&symbol.ty, 0);
    while let Kind::Array(inner, _) = &element.kind {
        (element, rank) = (inner, rank + 1);
    }
    if rank == 0 {
        return symbol.is_private() && !element.is_aggregate();
    }
    let names_element = |token: usize| {
        let mut before = tokens.list[..token].iter().rev().map(|it| it.text);
        let mut after = tokens.list[token + 1..].iter().map(|it| it.text);
        let mut skips_subscript = || {
            let mut depth = 0;
            let mut closes = |text: &str| {
                depth += i32::from(text == "[") - i32::from(text == "]");
                depth < 0
            };
            after.next() == Some("[") && after.any(&mut closes)
        };
        before.find(|text| *text != "(" && !text.starts_with("__")) != Some("&")
            && (0..rank).all(|_| skips_subscript())
    };
    symbol.storage == Storage::Automatic
        && !symbol.aliased
        && element.is_arithmetic()
        && symbol.uses.iter().all(|(token, _)| names_element(*token))
}
