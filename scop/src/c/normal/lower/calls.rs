//! Calls: those of the unit's functions are written out, and those of known library functions stay.

use super::{Binding, Lowered, Lowering};
use crate::MathFunction;
use crate::c::normal::values::{Values, only_sets_variables};
use crate::c::normal::{Step, any_step, exits};
use crate::c::syntax::{ExprId, ExprKind, Function, Obstacle, Stmt, SymbolId};
use crate::c::types::Kind;

/// The longest function that is written out, in tokens, and the most calls inside each other.
const MAX_TOKENS: usize = 4096;
const MAX_DEPTH: usize = 16;
/// A call becomes one value only if that has at most so many operations, or no more than its steps.
const MAX_FOLDED: usize = 128;

fn is_pure(name: &str) -> bool {
    let mut spellings = [name].into_iter().chain(name.strip_suffix('f'));
    matches!(name, "abs" | "labs" | "llabs") || spellings.any(|name| MathFunction::named(name).is_some())
}

impl<'a> Lowering<'a> {
    /// Returns the parts of the result if it `is_used`.
    pub(super) fn call(
        &mut self,
        expr: ExprId,
        function: SymbolId,
        arguments: &[ExprId],
        is_used: bool,
    ) -> Lowered<Vec<ExprId>> {
        let (symbol, node) = (&self.unit[function], &self.unit[expr]);
        let is_library = !symbol.user_defined && !symbol.aliased && self.around.flags.is_builtin(symbol.name);
        let is_complex = |position: usize| self.unit[arguments[position]].ty.part().is_some();
        match (symbol.name, arguments.len()) {
            _ if !is_library => {}
            ("memset" | "memcpy" | "memmove", 3) if !is_used => {
                self.storing_calls += 1;
                return self.memory_function(symbol.name, arguments, node.token).map(|()| Vec::new());
            }
            ("creal" | "crealf" | "cimag" | "cimagf" | "conj" | "conjf", 1) if is_complex(0) => {
                let (parts, ty) =
                    (self.parts(arguments[0])?, node.ty.part().unwrap_or(&node.ty).clone().complex());
                let parts = self.converted(parts, &self.unit[arguments[0]].ty, &ty);
                return Ok(match &symbol.name[..3] {
                    "cre" => vec![parts[0]],
                    "cim" => vec![parts[1]],
                    _ => vec![parts[0], self.negated(parts[1])],
                });
            }
            (name, _)
                if is_pure(name)
                    && is_used
                    && arguments.iter().all(|it| self.unit[*it].ty.is_arithmetic()) =>
            {
                let arguments = self.unsequenced(arguments, Self::parts)?.concat();
                return Ok(vec![self.code.node(
                    ExprKind::Call(function, arguments),
                    node.ty.clone(),
                    node.token,
                )]);
            }
            _ => {}
        }
        let (callee, parameters, body) =
            self.definition(function, arguments.len()).map_err(|(cause, help)| {
                Obstacle::new(node.token, format!("the call of `{}` {cause}", symbol.name)).help(help)
            })?;
        let values = self.unsequenced(arguments, Self::parts)?;
        let first_own = self.code.next_symbol();
        let outer = std::mem::take(&mut self.frame);
        self.calls.push(callee.symbol);
        let lowered = self.apart(|this| {
            for ((parameter, argument), parts) in parameters.iter().zip(arguments).zip(values) {
                this.bind(*parameter, *argument, parts)?;
            }
            this.function_body(callee, body)
        });
        self.calls.pop();
        self.written_calls += 1;
        let has_extents = !std::mem::replace(&mut self.frame, outer).extents.is_empty();
        let (result, mut steps) = lowered?;
        exits::run(&mut self.code, &mut steps)?;
        self.storing_calls += usize::from(self.stores_into_memory(&steps, first_own));

        // A function that only computes a value becomes that value.
        let is_all_own = self.code.written(&steps).iter().all(|symbol| *symbol >= first_own);
        if !has_extents && is_all_own && only_sets_variables(&self.code, &steps) {
            let values = Values::after(&mut self.code, &steps);
            let folded = result.iter().map(|part| values.evaluate(&mut self.code, *part));
            if let Ok(folded) = folded.collect::<Result<Vec<_>, _>>()
                && !folded.iter().any(|part| self.reads_variable_from(*part, first_own))
                && folded
                    .iter()
                    .all(|part| self.code.size(*part) <= MAX_FOLDED.max(self.size_of_steps(&steps)))
            {
                self.code.joins_products |= folded.iter().any(|part| self.code.is_product(*part));
                return Ok(folded);
            }
        }
        self.steps.extend(steps);
        Ok(result)
    }

    fn size_of_steps(&self, steps: &[Step]) -> usize {
        let mut size = 0;
        any_step(steps, &mut |step| {
            size += step.exprs().into_iter().map(|expr| self.code.size(expr)).sum::<usize>();
            false
        });
        size
    }

    fn reads_variable_from(&self, expr: ExprId, first: SymbolId) -> bool {
        self.code.any(
            expr,
            &mut |part| matches!(self.code[part].kind, ExprKind::Variable(symbol) if symbol >= first),
        )
    }

    /// The function's definition, or why it cannot be written out and what would help.
    fn definition(
        &self,
        function: SymbolId,
        arguments: usize,
    ) -> Result<(&'a Function<'a>, &'a [SymbolId], &'a Stmt), (&'static str, &'static str)> {
        const FURTHER_IN: &str = "mark the loops inside that function instead";
        let (symbol, around) = (&self.unit[function], self.around);
        let callee = self.unit.functions.iter().find(|callee| callee.name == symbol.name);
        let Some(callee) = callee.filter(|callee| !symbol.aliased && !self.unit[callee.symbol].aliased)
        else {
            return Err((
                "may have side effects",
                "a region may call <math.h>, and functions that its file defines",
            ));
        };
        let defines = |name| around.tokens.macros.contains_key(name);
        let pragmas = around.tokens.pragmas_before(callee.tokens.start + 1..callee.tokens.end);
        let (Some(parameters), Ok(body)) = (&callee.parameters, &callee.body) else {
            return Err(("is to a function that cannot be read, or has no prototype", FURTHER_IN));
        };
        Err(match () {
            () if callee.is_never_inlined => ("is to a `noinline` function", FURTHER_IN),
            () if !callee.is_static
                && !callee.external_inline
                && defines("__PIC__")
                && !defines("__PIE__") =>
            {
                ("may go to another library's definition", "make the function `static`")
            }
            () if callee.flags.as_ref().ok() != around.function.flags.as_ref().ok()
                || !pragmas.iter().all(|pragma| pragma.is_harmless_in_region(around.tokens)) =>
            {
                ("is to a function with other pragmas or attributes", FURTHER_IN)
            }
            () if parameters.len() != arguments => {
                ("has another number of arguments than its parameters", FURTHER_IN)
            }
            () if self.calls.contains(&callee.symbol) || callee.symbol == around.function.symbol => {
                ("is recursive", FURTHER_IN)
            }
            () if callee.tokens.len() > MAX_TOKENS || self.calls.len() == MAX_DEPTH => {
                ("is too long to write out", FURTHER_IN)
            }
            () if body.loop_depth() > around.max_inlined_depth => {
                ("is to a function whose loops are optimized on their own", FURTHER_IN)
            }
            () => return Ok((callee, parameters, body)),
        })
    }

    fn bind(&mut self, parameter: SymbolId, argument: ExprId, parts: Vec<ExprId>) -> Lowered<()> {
        let variable = &self.unit[parameter];
        let ty = self.ty(&variable.ty)?;
        let parts = self.converted(parts, &self.unit[argument].ty, &ty);
        let is_kept = !variable.escapes && !variable.is_written_in(&(0..usize::MAX)) && !ty.volatile;
        // The function cannot reach the variables of its caller that this value reads.
        let binding = match parts[..] {
            [value]
                if is_kept
                    && (ty.is_integral() || ty.pointee().is_some())
                    && !self.code.reads_memory(value) =>
            {
                let address = match self.code[value].kind {
                    ExprKind::Cast(inner) if self.points_alike(inner, value) => inner,
                    _ => value,
                };
                Binding::Value(address)
            }
            _ => {
                let object = self.declare(variable.name, ty, variable.scope.start, variable.escapes);
                self.store(object, parts)?;
                Binding::Object(object)
            }
        };
        self.frame.bindings.insert(parameter, binding);
        Ok(())
    }

    fn points_alike(&self, a: ExprId, b: ExprId) -> bool {
        self.code[a].ty.pointee().zip(self.code[b].ty.pointee()).is_some_and(|(a, b)| a.computes_like(b))
    }

    /// Returns the parts of the result.
    fn function_body(&mut self, callee: &Function<'a>, body: &Stmt) -> Lowered<Vec<ExprId>> {
        let result = match &self.unit[callee.symbol].ty.kind {
            Kind::Function(result) if !matches!(result.kind, Kind::Void) => {
                Some(self.declare(callee.name, result.unqualified(), body.tokens.start, false))
            }
            _ => None,
        };
        self.labelled(|this, label| {
            this.frame.on_return = Some((label, result));
            this.statement(body)
        })?;
        result.map_or(Ok(Vec::new()), |result| self.loaded_parts(result))
    }

    /// Whether the steps may store into anything but plain variables, and those from `first_own` on.
    pub(super) fn stores_into_memory(&self, steps: &[Step], first_own: SymbolId) -> bool {
        any_step(steps, &mut |step| match *step {
            Step::Assign(mut target, _) if self.code.plain_variable(target).is_none() => loop {
                target = match self.code[target].kind {
                    ExprKind::Variable(symbol) => break symbol < first_own,
                    ExprKind::Deref(inner)
                    | ExprKind::Address(inner)
                    | ExprKind::Member(inner, _)
                    | ExprKind::Lane(inner, _)
                    | ExprKind::Offset(_, inner, _) => inner,
                    _ => break true,
                };
            },
            _ => false,
        })
    }
}
