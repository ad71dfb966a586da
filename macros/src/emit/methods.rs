//! Has the compiler confirm that each method call of a nest means the standard method.
//!
//! A trait in scope takes a call if its receiver comes earlier in Rust's search. So a copy of the nest, which
//! never runs, repeats each call with a trait of ours in scope, whose receiver is the last before the standard
//! method's. The type of the result tells whether the search got that far. `support/methods.rs` has the ranks.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};

use super::{never, variable};
use crate::declared::{bare, spelling};
use crate::nest::{Nest, Root};
use crate::normalize::methods::arity;

/// A method's name, and the number of its arguments.
pub type Signature = (String, usize);

pub struct Confirmation {
    /// The nest with the repeated calls.
    pub copy: syn::Expr,
    /// Variables whose types say whether each call is the standard one. The copy decides those types.
    pub verdicts: Vec<Ident>,
    pub signatures: BTreeSet<Signature>,
    /// The roots that are fields of variables.
    fields: Vec<String>,
}

/// The methods of a family have the same ranks. `into` and the methods of iterators need none: a standard trait
/// has them at the first rank, where the compiler rejects a rival.
fn family(method: &str) -> Option<&'static str> {
    Some(match method {
        "into" => return None,
        "min" | "max" | "clamp" => "Ordering",
        _ if arity(method).is_some() => "Arithmetic",
        "len" => "Counting",
        "iter" | "windows" => "Reading",
        "iter_mut" | "fill" | "swap" => "Writing",
        "into_iter" => "Consuming",
        // Only slices have these.
        "chunks" | "chunks_exact" | "split_at" => "Cutting",
        "chunks_mut" | "chunks_exact_mut" | "split_at_mut" | "copy_from_slice" => "CuttingMut",
        // Only ndarray has these.
        "nrows" | "ncols" | "dim" | "shape" => "Shaping",
        "row" | "rows" | "outer_iter" => "Viewing",
        "row_mut" | "rows_mut" | "outer_iter_mut" => "ViewingMut",
        _ => return None,
    })
}

/// Whether `operand` is the root of this name, or an element of it.
fn is_part_of(operand: &syn::Expr, root: &str) -> bool {
    match bare(operand) {
        syn::Expr::Index(element) => is_part_of(&element.expr, root),
        other => spelling(other) == root,
    }
}

fn module_name((method, arguments): &Signature) -> Ident {
    format_ident!("{method}_{arguments}")
}

/// A module with our traits for a method.
pub fn traits(signature: &Signature) -> String {
    let (module, (method, arguments)) = (module_name(signature), signature);
    let family = family(method).expect("only calls with a family are repeated");
    let parameters = ", _: impl Sized".repeat(*arguments);
    let body = format!("{{ fn {method}(self {parameters}) -> Unclaimed {{ Unclaimed }} }}");
    format!(
        "pub mod {module} {{
            use {{::core::marker::Sized, super::{{{family}, Last, Owner, Unclaimed}}}};
            pub trait AfterBorrow: Sized {body}
            impl<T: Owner> AfterBorrow for &mut &mut T {{}}
            pub trait BeforeStandard: Sized {body}
            impl<T: Last<{family}>> BeforeStandard for T {{}}
        }}"
    )
}

impl Confirmation {
    pub fn of(source: &syn::Expr, nest: &Nest) -> Self {
        let is_field = |root: &&Root| root.is_in_variable && matches!(root.path, Some(syn::Expr::Field(_)));
        let fields = nest.roots.iter().filter(is_field).map(|root| root.name.clone()).collect();
        let mut copy = source.clone();
        WithoutExpectations.visit_expr_mut(&mut copy);
        let mut this =
            Self { copy: source.clone(), verdicts: Vec::new(), signatures: BTreeSet::new(), fields };
        this.visit_expr_mut(&mut copy);
        Self { copy, ..this }
    }

    /// No reference may point into a packed struct, and no raw pointer into a constant.
    fn address(&self, operand: &syn::Expr) -> TokenStream {
        let is_in_field = self.fields.iter().any(|field| is_part_of(operand, field));
        if is_in_field { quote!(&raw const #operand) } else { quote!(&(#operand)) }
    }

    /// An expression that does nothing but decide the type of a new verdict.
    fn repeat(&mut self, call: &syn::ExprMethodCall) -> Option<TokenStream> {
        let signature = (call.method.to_string(), call.args.len());
        let (family, module) = (format_ident!("{}", family(&signature.0)?), module_name(&signature));
        let verdict = variable(&format!("verdict{}", self.verdicts.len()));
        self.verdicts.push(verdict.clone());
        self.signatures.insert(signature);

        let at_call = |name: &str| Ident::new(name, Span::mixed_site().located_at(call.method.span()));
        let (method, judge) = (at_call(&call.method.to_string()), at_call("judge"));
        let (receiver, arguments) =
            (self.address(&call.receiver), call.args.iter().map(|it| self.address(it)));
        let (ty, result, never) = (variable("receiver"), variable("result"), never());
        let (attributes, turbofish) = (&call.attrs, &call.turbofish);
        let types: Vec<_> = (0..call.args.len()).map(|at| variable(&format!("argument{at}"))).collect();
        let again = quote!((*__polyloom::place(#ty)).#method #turbofish(#(*__polyloom::place(#types)),*));
        let probe = quote!(__polyloom::Probe::<__polyloom::#family, _>::new((#ty, #result)));
        Some(quote!(#(#attributes)* if #never {
            use __polyloom::Doubt as _;
            let #ty = __polyloom::type_of(#receiver);
            #(let #types = __polyloom::type_of(#arguments);)*
            // The method that the source means may decide the types of its arguments.
            let _ = #again;
            let #result = { use __polyloom::#module::AfterBorrow as _; __polyloom::type_of(&#again) };
            let #ty = #probe.owner();
            let #result = { use __polyloom::#module::BeforeStandard as _; __polyloom::type_of(&#again) };
            let _ = [#verdict, #probe.#judge()];
        }))
    }
}

impl VisitMut for Confirmation {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        let repetition = if let syn::Expr::MethodCall(call) = expr { self.repeat(call) } else { None };
        visit_mut::visit_expr_mut(self, expr);
        if let Some(repetition) = repetition {
            *expr = syn::Expr::Verbatim(quote!((#repetition, #expr).1));
        }
    }
}

/// Some lints pass over code that never runs, where an `expect` would stay unfulfilled.
struct WithoutExpectations;

impl VisitMut for WithoutExpectations {
    fn visit_meta_list_mut(&mut self, attribute: &mut syn::MetaList) {
        if attribute.path.is_ident("expect") {
            attribute.path = syn::parse_quote!(allow);
        }
    }
}
