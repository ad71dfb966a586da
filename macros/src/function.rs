//! Finds the nests of a function, and keeps track of the variables around each.

use std::panic::{AssertUnwindSafe, catch_unwind};

use proc_macro2::{Span, TokenStream};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Pat, Stmt};

use crate::declared::{Holding, Outline, Variable, is_formula};
use crate::emit::{self, Emitter};
use crate::invocation::Invocation;
use crate::items::Items;
use crate::kernel::{self, within};
use crate::model::{Argument, model};
use crate::normalize;
use crate::options::Options;
use crate::read::{Surroundings, attributes, is_consumer, read};
use crate::refusal::{Refusal, Result};
use crate::types::Primitive;

/// The steps for one function. One takes about 4 µs in a macro that is compiled without optimization.
const DEFAULT_BUDGET: u64 = 1_000_000;

struct Visitor<'a> {
    options: &'a Options,
    invocation: &'a Invocation,
    emitter: Emitter<'a>,
    type_parameters: Vec<String>,
    items: Items,
    /// Innermost last.
    variables: Vec<Variable>,
    /// How many of them are declared outside the innermost closure.
    captured: Option<usize>,
    /// Those of the statements and expressions around this place.
    attributes: Vec<syn::Attribute>,
    /// The type of the next expression, if it is declared.
    expected: Option<Primitive>,
    /// Why no loop here can be replaced.
    obstacle: Option<(&'static str, &'static str)>,
    /// The messages for the loops around this place, which an inner loop need not repeat.
    given: Vec<String>,
    diagnostics: TokenStream,
    steps_left: u64,
}

pub fn optimize(function: &mut syn::ItemFn, options: &Options, invocation: &Invocation) {
    let emitter = Emitter::new(options, invocation, function);
    let signature = &mut function.sig;
    let mut visitor = Visitor {
        options,
        invocation,
        emitter,
        type_parameters: signature.generics.type_params().map(|it| it.ident.to_string()).collect(),
        items: Items::around(&signature.ident),
        variables: Vec::new(),
        captured: None,
        attributes: Vec::new(),
        expected: None,
        obstacle: None,
        given: Vec::new(),
        diagnostics: TokenStream::new(),
        steps_left: options.budget.unwrap_or(DEFAULT_BUDGET),
    };
    if let syn::Safety::Unsafe(_) = signature.safety {
        visitor.obstacle = Some(("it is in an unsafe function", "move it into a safe one"));
    }
    for parameter in signature.generics.const_params() {
        visitor.declare(&parameter.ident, false, Outline::of_type(&parameter.ty));
    }
    signature.inputs.iter_mut().for_each(|input| visitor.visit_fn_arg_mut(input));
    let returned = match &signature.output {
        syn::ReturnType::Type(_, ty) => Outline::of_type(ty).as_primitive(),
        syn::ReturnType::Default => None,
    };

    for statement in &mut function.block.stmts {
        visitor.expected = returned.filter(|_| matches!(statement, Stmt::Expr(_, None)));
        visitor.visit_stmt_mut(statement);
    }
    let preamble = TokenStream::from_iter([visitor.emitter.module(), visitor.diagnostics]);
    function.block.stmts.insert(0, Stmt::Item(syn::Item::Verbatim(preamble)));
}

/// Where a loop is, and its attributes.
fn as_loop(expr: &mut Expr) -> Option<(Span, &mut Vec<syn::Attribute>)> {
    match expr {
        Expr::ForLoop(it) => Some((it.for_token.span, &mut it.attrs)),
        Expr::While(it) => Some((it.while_token.span, &mut it.attrs)),
        Expr::Loop(it) => Some((it.loop_token.span, &mut it.attrs)),
        Expr::MethodCall(it) if is_consumer(it) => Some((it.method.span(), &mut it.attrs)),
        _ => None,
    }
}

/// How far a nest got.
enum Outcome {
    /// The code to put in front of it, unless this build is left alone.
    Accepted(Option<TokenStream>),
    /// The loops inside it would gain even less.
    NoGain(Refusal),
}

impl Visitor<'_> {
    fn declare(&mut self, name: &syn::Ident, is_mutable: bool, outline: Outline) {
        self.variables.push(Variable {
            name: name.clone(),
            is_mutable,
            is_initialized: true,
            may_be_constant: name.to_string().starts_with(char::is_uppercase),
            outline,
            formula: None,
        });
    }

    /// Runs `declare`, and gives the variable that it adds `value` for a formula, if it is one.
    fn declare_value(&mut self, declare: impl FnOnce(&mut Self), value: Option<&Expr>) {
        let before = self.variables.len();
        let formula =
            value.filter(|value| is_formula(value, &self.variables)).map(|value| (value.clone(), before));
        declare(self);
        if let Some(variable) = self.variables.get_mut(before).filter(|variable| !variable.is_mutable) {
            variable.formula = formula;
        }
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer =
            (self.variables.len(), self.obstacle, self.given.len(), self.captured, self.attributes.len());
        visit(self);
        self.variables.truncate(outer.0);
        self.obstacle = outer.1;
        self.given.truncate(outer.2);
        self.captured = outer.3;
        self.attributes.truncate(outer.4);
    }

    fn attempt(&mut self, source: &Expr, expected: Option<Primitive>, span: Span) -> Result<Outcome> {
        if let Some((reason, remedy)) = self.obstacle {
            return Err(Refusal::new(None, reason, remedy));
        }
        let (options, invocation) = (self.options, self.invocation);
        let surroundings = Surroundings {
            variables: &self.variables,
            captured: self.captured,
            type_parameters: &self.type_parameters,
            items: &self.items,
            expected,
            element: options.element,
        };

        // A build without optimization gets the diagnostics of a release build, and no code.
        let gets_code = invocation.optimizes_for_speed || options.recipe.is_some();
        let (nest, model) = within(&mut self.steps_left, || {
            let mut nest = read(source, &surroundings)?;
            normalize::normalize(&mut nest)?;
            model(&nest, gets_code && invocation.checks_overflow).map(|model| (nest, model))
        })?;
        if !(gets_code || invocation.is_compiler && (options.strict || options.report)) {
            return Ok(Outcome::Accepted(None));
        }
        self.emitter.check_libraries(&nest)?;
        let is_table = |argument: &Argument| matches!(argument, Argument::Memory(root) if nest.roots[*root].has_row_table());
        let row_tables: Vec<_> =
            (0..model.arguments.len()).filter(|at| is_table(&model.arguments[*at])).collect();

        let kernels =
            match kernel::kernels(&model.scop, &row_tables, options, invocation, &mut self.steps_left) {
                Ok(kernels) => kernels,
                Err(refusal) => return Ok(Outcome::NoGain(refusal)),
            };
        if options.report {
            self.diagnostics.extend(emit::warning(
                "report",
                &kernels[0].report.join("\n"),
                span,
                &self.attributes,
            ));
        }
        // Kernels that have used up the budget are still worth their few tests.
        let emit = || within(&mut { DEFAULT_BUDGET }, || self.emitter.nest(source, &nest, &model, &kernels));
        Ok(Outcome::Accepted(gets_code.then(emit).transpose()?))
    }

    fn refuse(&mut self, refusal: &Refusal, span: Span) {
        let (message, attributes) = (refusal.message(), &self.attributes);
        if !self.given.contains(&message) {
            self.diagnostics.extend(match self.options.strict {
                true => emit::error(&message, span, attributes),
                false => emit::warning("left_alone", &message, span, attributes),
            });
            self.given.push(message);
        }
    }

    /// Returns whether the loops inside `expr` are dealt with.
    fn optimize_loop(&mut self, expr: &mut Expr, expected: Option<Primitive>) -> bool {
        let Some((span, attributes)) = as_loop(expr).map(|(span, attributes)| (span, attributes.clone()))
        else {
            self.attributes.extend_from_slice(attributes(expr));
            return false;
        };
        self.attributes.extend(attributes.clone());
        let outcome = catch_unwind(AssertUnwindSafe(|| self.attempt(expr, expected, span)));
        match outcome.unwrap_or_else(|_| Ok(Outcome::NoGain(kernel::internal_error()))) {
            Ok(Outcome::Accepted(None)) => {}
            Ok(Outcome::Accepted(Some(attempt))) => {
                as_loop(expr).into_iter().for_each(|(_, own)| own.clear());
                *expr = emit::before(attempt, expr, attributes);
            }
            Ok(Outcome::NoGain(refusal)) => self.refuse(&refusal, span),
            Err(refusal) => {
                self.refuse(&refusal, span);
                return false;
            }
        }
        true
    }

    fn visit_inside(&mut self, expr: &mut Expr) {
        match expr {
            Expr::ForLoop(it) => {
                self.visit_expr_mut(&mut it.expr);
                self.visit_pat_mut(&mut it.pat);
                self.visit_block_mut(&mut it.body);
            }
            Expr::If(it) => {
                self.scoped(|this| {
                    this.visit_expr_mut(&mut it.cond);
                    this.visit_block_mut(&mut it.then_branch);
                });
                it.else_branch.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
            }
            // The test before a nest borrows a little more than the nest, which a closure that lives on may not.
            Expr::MethodCall(it) if it.method == "for_each" => {
                self.visit_expr_mut(&mut it.receiver);
                self.captured = Some(self.variables.len());
                it.args.iter_mut().for_each(|function| visit_mut::visit_expr_mut(self, function));
            }
            Expr::Closure(_) | Expr::Async(_) | Expr::Const(_) | Expr::Unsafe(_) => {
                self.obstacle = Some((
                    "it is in a closure, or in an async, const or unsafe block",
                    "move it into a function",
                ));
                visit_mut::visit_expr_mut(self, expr);
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}

impl VisitMut for Visitor<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let expected = self.expected.take();
        match expr {
            // What a condition binds stays visible after it.
            Expr::Let(it) => {
                self.visit_expr_mut(&mut it.expr);
                self.visit_pat_mut(&mut it.pat);
            }
            Expr::Binary(_) => visit_mut::visit_expr_mut(self, expr),
            _ => self.scoped(|this| {
                if !this.optimize_loop(expr, expected) {
                    this.visit_inside(expr);
                }
            }),
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.scoped(|this| visit_mut::visit_block_mut(this, block));
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.scoped(|this| {
            this.attributes.extend_from_slice(&arm.attrs);
            visit_mut::visit_arm_mut(this, arm);
        });
    }

    /// Other functions have attributes of their own.
    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        if let syn::Item::Const(constant) = item {
            self.declare_value(
                |this| this.declare(&constant.ident, false, Outline::of_type(&constant.ty)),
                Some(&constant.expr),
            );
            self.variables.last_mut().expect("it was just declared").may_be_constant = true;
        }
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_receiver_mut(&mut self, receiver: &mut syn::Receiver) {
        let holding = match &receiver.kind {
            syn::ReceiverKind::Reference(.., Some(_)) => Holding::Exclusive,
            syn::ReceiverKind::Reference(..) => Holding::Shared,
            syn::ReceiverKind::Typed(_, ty) => Outline::of_type(ty).holding,
            _ => Holding::Unknown,
        };
        self.declare(
            &receiver.self_token.into(),
            receiver.mutability.is_some(),
            Outline { holding, element_name: self.items.own_type(), ..Outline::default() },
        );
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.declare(
            &pattern.ident,
            pattern.mutability.is_some() && pattern.by_ref.is_none(),
            Outline::default(),
        );
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_pat_type_mut(&mut self, pattern: &mut syn::PatType) {
        match &*pattern.pat {
            Pat::Ident(it) if it.by_ref.is_none() && it.subpat.is_none() => {
                self.declare(&it.ident, it.mutability.is_some(), Outline::of_type(&pattern.ty));
            }
            _ => self.visit_pat_mut(&mut pattern.pat),
        }
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        let is_name =
            |pattern: &Pat| matches!(pattern, Pat::Ident(it) if it.by_ref.is_none() && it.subpat.is_none());
        let (is_single, ty) = match &local.pat {
            Pat::Type(it) => (is_name(&it.pat), Some(Outline::of_type(&it.ty))),
            other => (is_name(other), None),
        };
        if let Some(init) = &mut local.init {
            self.expected = ty.as_ref().and_then(Outline::as_primitive);
            self.scoped(|this| {
                this.attributes.extend_from_slice(&local.attrs);
                this.visit_local_init_mut(init);
            });
        }
        // Under `cfg`, the name may be that of another variable.
        let is_certain =
            local.attrs.iter().all(|it| !it.path().is_ident("cfg") && !it.path().is_ident("cfg_attr"));
        let (before, value) =
            (self.variables.len(), local.init.as_ref().map(|init| &*init.expr).filter(|_| is_certain));
        let inferred = value
            .filter(|_| is_single && ty.is_none())
            .map(|value| Outline::of_value(value, &self.variables));
        self.declare_value(|this| this.visit_pat_mut(&mut local.pat), value.filter(|_| is_single));
        for variable in &mut self.variables[before..] {
            variable.is_initialized = value.is_some();
            variable.outline = inferred.clone().unwrap_or(variable.outline.clone());
        }
    }
}
