//! The statements that turn the roots of a nest into views.
//!
//! They must compile wherever the nest does, so they borrow nothing that the nest does not.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use super::{never, tokens, variable, view};
use crate::declared::bare;
use crate::nest::{Nest, Root};
use crate::types::Primitive;

/// The statements, and the variables that they define. `decline` leaves them.
pub fn of(nest: &Nest, decline: &TokenStream) -> (TokenStream, Vec<Ident>) {
    let (mut statements, mut views, mut owners) = (TokenStream::new(), Vec::new(), Vec::new());
    for (id, root) in nest.roots.iter().enumerate() {
        let (Some(path), Some(view)) = (&root.path, view(root, nest)) else { continue };
        let mut chain: Vec<_> = std::iter::successors(field_owner(path), |it| field_owner(it)).collect();
        chain.retain(|owner| !owners.contains(&quote!(#owner).to_string()));
        for owner in chain.into_iter().rev() {
            statements.extend(without_deref(root, owner, decline));
            owners.push(quote!(#owner).to_string());
        }
        let name = variable(&format!("r{id}"));
        let (borrow, probe) = (borrow(root, path, &name, decline), probe(root, nest, &view, &name));
        statements
            .extend(quote!(#borrow let ::core::option::Option::Some(#name) = #probe else { #decline };));
        views.push(name);
    }
    (statements, views)
}

/// What a field belongs to.
fn field_owner(path: &syn::Expr) -> Option<&syn::Expr> {
    if let syn::Expr::Field(field) = bare(path) { Some(&field.base) } else { None }
}

/// A method whose warning points at the root.
fn method(name: &str, root: &Root) -> Ident {
    Ident::new(name, Span::mixed_site().located_at(root.span))
}

/// Other fields of the owner may be borrowed or moved. So it is named in dead code only, whose types are
/// checked, but not its borrows.
fn without_deref(root: &Root, owner: &syn::Expr, decline: &TokenStream) -> TokenStream {
    let (ty, test, never) = (variable("owner"), method("has_deref", root), never());
    let address = if root.is_in_variable { quote!(&raw const) } else { quote!(&) };
    quote! {
        let #ty = if #never { __polyloom::type_of(#address #owner) } else { ::core::marker::PhantomData };
        if __polyloom::Probe::<(), _>::new(#ty).pointee().#test() { #decline }
    }
}

/// Defines `name` as a reference to the root.
fn borrow(root: &Root, path: &syn::Expr, name: &Ident, decline: &TokenStream) -> TokenStream {
    if root.is_in_variable && field_owner(path).is_some() {
        let field =
            if root.is_written { quote!(field_mut(&raw mut #path)) } else { quote!(field(&raw const #path)) };
        let aligned = method("aligned", root);
        return quote! {
            let #name = __polyloom::#field;
            let ::core::option::Option::Some(#name) = (unsafe { #name.#aligned() }) else { #decline };
        };
    }
    // A constant is a temporary, which lives on only if a `let` borrows it.
    match (root.is_written, root.is_reborrowed) {
        (false, _) => quote!(let #name = &#path;),
        (true, false) => quote!(let #name = &mut #path;),
        (true, true) => quote!(let #name = #path.__polyloom_reborrow();),
    }
}

/// An `Option` with the view of what `name` refers to.
fn probe(root: &Root, nest: &Nest, view: &str, name: &Ident) -> TokenStream {
    let module = if view.starts_with(char::is_uppercase) { "__polyloom::" } else { "" };
    let view = tokens(&format!("{module}{view}"));
    if root.is_literal && nest.types.get(root.element) != Primitive::ANY_INTEGER {
        let value = if root.is_written { quote!(&raw mut *#name) } else { quote!(*#name) };
        return quote!(__polyloom::same_type::<_, #view>(::core::option::Option::Some(#value)));
    }
    let access = match (root.is_written, root.dimensions()) {
        (false, _) => method("read", root),
        (true, 0) => method("variable", root),
        (true, _) => method("write", root),
    };
    quote!(__polyloom::Probe::<#view, _>::new(#name).#access())
}
