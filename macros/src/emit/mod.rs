//! The code that the attribute adds to a function.
//!
//! One module at the top of the function has the kernels and what they need. In front of each nest stands
//! a block that probes its roots and tries its kernel. In outline:
//!
//! ```text
//! match 'attempt: {
//!     let Some(r0) = Probe::<usize, _>::new(&n).read() else { break 'attempt None };
//!     let Some(r1) = Probe::<Grid<f32, 1>, _>::new(&mut *c).write() else { break 'attempt None };
//!     unsafe { nest_0::run(r0, r1) }
//! } {
//!     Some(value) => value,
//!     None => /* the nest as written */
//! }
//! ```

mod entry;
mod methods;
mod probes;
mod sizes;

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};

use self::methods::{Confirmation, Signature};
use crate::declared::words;
use crate::invocation::{Invocation, Library};
use crate::kernel::Kernel;
use crate::model::Model;
use crate::nest::{Container, Nest, Root};
use crate::options::Options;
use crate::refusal::{Refusal, Result, ensure};

/// A crate may do without the implicit one.
const PRELUDE: &str = "use ::core::{self, prelude::rust_2024::*};";

pub struct Emitter<'a> {
    options: &'a Options,
    invocation: &'a Invocation,
    /// The module of each nest.
    nests: Vec<String>,
    /// The methods that they call.
    signatures: BTreeSet<Signature>,
    /// `ArrayRef` is missing from older releases of ndarray.
    uses_array_ref: bool,
    /// Whether the function imports names, which the modules of its kernels cannot see.
    has_imports: bool,
}

fn tokens(text: &str) -> TokenStream {
    text.parse().expect("generated code is made of tokens")
}

/// Hygiene alone would not keep a variable apart from the user's constants.
fn variable(name: &str) -> Ident {
    format_ident!("__polyloom_{name}", span = Span::mixed_site())
}

/// A condition for code whose types are checked, but not its borrows: no path leads to it. The lint for
/// unreachable code does not look into the right side of `&&`, so it needs no `allow`, which a crate may forbid.
fn never() -> TokenStream {
    quote!(false && loop {})
}

/// The attributes of a loop that apply to its diagnostics too.
fn inherited(attributes: &[syn::Attribute]) -> impl Iterator<Item = &syn::Attribute> {
    attributes.iter().filter(|it| {
        matches!(it.style, syn::AttrStyle::Outer)
            && ["allow", "cfg"].iter().any(|name| it.path().is_ident(name))
    })
}

/// Stable Rust lets a macro warn only by using something deprecated.
pub fn warning(name: &str, message: &str, span: Span, attributes: &[syn::Attribute]) -> TokenStream {
    let (declared, used, attributes) =
        (format_ident!("{name}"), Ident::new(name, span), inherited(attributes));
    quote! {
        #(#attributes)*
        const _: () = {
            #[deprecated(note = #message)]
            const #declared: () = ();
            #used
        };
    }
}

pub fn error(message: &str, span: Span, attributes: &[syn::Attribute]) -> TokenStream {
    let (error, attributes) = (syn::Error::new(span, message).into_compile_error(), inherited(attributes));
    quote!(#(#attributes)* const _: () = { #error };)
}

/// An expression that is `attempt` if that has a value, and else `written`.
pub fn before(attempt: TokenStream, written: &syn::Expr, attrs: Vec<syn::Attribute>) -> syn::Expr {
    let value = variable("value");
    let choice = quote! {
        match #attempt {
            ::core::option::Option::Some(#value) => #value,
            ::core::option::Option::None => #written,
        }
    };
    let block = syn::Block {
        brace_token: Default::default(),
        stmts: vec![syn::Stmt::Expr(syn::Expr::Verbatim(choice), None)],
    };
    syn::Expr::Block(syn::ExprBlock { attrs, label: None, block })
}

/// The type in which generated code gets a root, unless it needs nothing of it.
fn view(root: &Root, nest: &Nest) -> Option<String> {
    root.path.as_ref()?;
    let element = nest.types.get(root.element).name;
    Some(match root.dimensions() {
        0 if !root.is_touched => return None,
        0 if root.is_written => format!("*mut {element}"),
        0 => element.to_owned(),
        1 if !root.is_touched => "Length".to_owned(),
        _ if root.has_row_table() => format!("Rows<{element}>"),
        dimensions => format!("Grid<{element}, {dimensions}>"),
    })
}

impl<'a> Emitter<'a> {
    pub fn new(options: &'a Options, invocation: &'a Invocation, function: &syn::ItemFn) -> Self {
        // Other crates have an `ArrayRef` too, without a rank.
        let uses_array_ref =
            words(&function.sig).iter().any(|word| (1..=3).any(|rank| *word == format!("ArrayRef{rank}")))
                || function.sig.to_token_stream().to_string().replace(' ', "").contains("ArrayRef<");
        let has_imports = words(&function.block).iter().any(|word| word == "use");
        Self {
            options,
            invocation,
            nests: Vec::new(),
            signatures: BTreeSet::new(),
            uses_array_ref,
            has_imports,
        }
    }

    /// Fails if the probes of a nest need a crate that is not there.
    pub fn check_libraries(&self, nest: &Nest) -> Result<()> {
        ensure(!(self.has_imports && self.invocation.library != Library::Std && nest.calls_math()), || {
            let reason = "without `std`, a method of floats may come from a `use` inside the function";
            Refusal::new(None, reason, "move that `use` to the module")
        })?;
        nest.roots.iter().try_for_each(|root| {
            let refusal =
                |kind: &str, remedy| Refusal::new(root.span, format!("`{}` {kind}", root.name), remedy);
            ensure(root.container != Container::Ndarray || self.invocation.has_ndarray, || {
                refusal(
                    "is used like an array of ndarray, which is no dependency",
                    "pass its elements as a slice",
                )
            })?;
            ensure(!root.has_row_table() || self.invocation.library != Library::Core, || {
                refusal("needs a table of its rows, and the crate has no heap", "keep it in one slice")
            })
        })
    }

    /// Adds the module of a nest, and returns an `Option` that runs it.
    pub fn nest(
        &mut self,
        source: &syn::Expr,
        nest: &Nest,
        model: &Model,
        kernels: &[Kernel],
    ) -> Result<TokenStream> {
        let name = format_ident!("nest_{}", self.nests.len());
        let items = entry::module(nest, model, kernels, self.invocation.library)?;
        self.nests.push(format!("pub mod {name} {{ {items} }}"));

        let label = syn::Lifetime::new("'attempt", Span::mixed_site());
        let decline = quote!(break #label ::core::option::Option::None);
        let (probes, arguments) = probes::of(nest, &decline);
        let Confirmation { copy, verdicts, signatures, .. } = Confirmation::of(source, nest);
        self.signatures.extend(signatures);
        let outcome = variable("outcome");
        // A nest with a value writes nothing, so it can run again if that value has another type.
        let result =
            if nest.result.is_some() { quote!(__polyloom::same_type(#outcome)) } else { quote!(#outcome) };
        let (strict, observer) =
            (self.options.strict.then(|| quote!(#[deny(deprecated)])), self.options.observe.iter());
        let attempt = quote!({
            #strict
            let #outcome = #label: {
                use __polyloom::{Mismatch as _, Reborrow as _};
                #(if !__polyloom::is_standard(#verdicts) { #decline })*
                #probes
                unsafe { __polyloom::#name::run(#(#arguments),*) }
            };
            #(#observer(#outcome.is_some());)*
            #result
        });
        if verdicts.is_empty() {
            return Ok(attempt);
        }
        // As a branch, the copy gets the type that the code around it gives to the nest.
        let (never, value) = (never(), variable("value"));
        Ok(quote!({
            #(let #verdicts = ::core::marker::PhantomData;)*
            if #never { #strict let #value = { #copy }; ::core::option::Option::Some(#value) } else #attempt
        }))
    }

    /// The module with all kernels, if there are any.
    pub fn module(&self) -> TokenStream {
        let has_heap = self.invocation.library != Library::Core;
        let (has_ndarray, has_methods) = (self.invocation.has_ndarray, !self.signatures.is_empty());
        let has_array_ref = has_ndarray && self.uses_array_ref;
        let support = [
            (true, include_str!("support/probes.rs")),
            (self.invocation.is_x86_64, include_str!("support/x86.rs")),
            (has_heap, include_str!("support/heap.rs")),
            (!has_heap, include_str!("support/no_heap.rs")),
            (has_ndarray, include_str!("support/ndarray.rs")),
            (has_array_ref, "views_of_ndarray!(Read Write: ::ndarray::ArrayRef<E, D>);"),
            (has_methods, include_str!("support/methods.rs")),
            (has_methods && has_heap, include_str!("support/heap_methods.rs")),
            (has_methods && has_ndarray, include_str!("support/ndarray_methods.rs")),
        ];
        let support: String =
            support.into_iter().filter_map(|(is_needed, text)| is_needed.then_some(text)).collect();
        if self.nests.is_empty() {
            return TokenStream::new();
        }
        // Lints pass over what a macro of another crate makes, but not over what the macros in here do.
        let allowed = "#[allow(clippy::all, clippy::pedantic, clippy::nursery)]";
        let traits: String = self.signatures.iter().map(methods::traits).collect();
        tokens(&format!(
            "{allowed} mod __polyloom {{ {PRELUDE} {support} {traits} {} }}",
            self.nests.concat()
        ))
    }
}
