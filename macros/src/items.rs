//! Structs, aliases, constants and traits in the file around the function.
//!
//! An attribute is given its function alone, so these come from the file on disk, and are found by name
//! whatever their module. That is good enough for guesses.

use std::collections::{HashMap, HashSet};

use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};

use crate::declared::{Holding, Length, Outline, as_integer};

#[derive(Default)]
pub struct Items {
    /// The function's name.
    function: String,
    /// The types that have a method of that name.
    owners: Vec<String>,
    /// By the name of the field, each with that of its struct.
    fields: HashMap<String, Vec<(String, Outline)>>,
    aliases: HashMap<String, Vec<Outline>>,
    /// With their values, if those are literals.
    constants: HashMap<String, Vec<(Outline, Option<i128>)>>,
    /// The methods that traits declare and implementations define, by the name of the trait.
    trait_methods: HashMap<String, Vec<syn::Signature>>,
    /// The traits that numbers or containers have, each with whether the type is a plain number.
    extensions: HashSet<(String, bool)>,
}

fn only<T>(all: impl IntoIterator<Item = T>) -> Option<T> {
    let mut all = all.into_iter();
    all.next().filter(|_| all.next().is_none())
}

/// Without what the emitted code could not confirm, or could not name.
fn as_guess(ty: &syn::Type) -> Outline {
    let mut outline = Outline { holding: Holding::Unknown, ..Outline::of_type(ty) };
    for length in outline.levels.iter_mut().flatten().filter(|it| matches!(it, Length::Constant(_))) {
        *length = Length::Computed;
    }
    outline
}

impl Items {
    pub fn around(function: &syn::Ident) -> Self {
        let mut items = Self { function: function.to_string(), ..Self::default() };
        let text = function.span().unwrap().local_file().and_then(|path| std::fs::read_to_string(path).ok());
        if let Some(mut file) = text.and_then(|text| syn::parse_file(&text).ok()) {
            items.visit_file_mut(&mut file);
        }
        items
    }

    /// The name of the type of `self`.
    pub fn own_type(&self) -> Option<String> {
        only(&self.owners).cloned()
    }

    /// A field of the struct of that name, or else the only field of its name.
    pub fn field(&self, owner: Option<&str>, member: &syn::Member) -> Option<Outline> {
        let all = self.fields.get(&member.to_token_stream().to_string())?;
        let own = only(all.iter().filter(|(name, _)| Some(name.as_str()) == owner));
        own.or(only(all)).map(|(_, outline)| outline.clone())
    }

    pub fn constant(&self, name: &syn::Ident) -> Option<&(Outline, Option<i128>)> {
        only(self.constants.get(&name.to_string())?)
    }

    /// Whether a trait may take a call of a method of `core`. It does if its receiver needs fewer
    /// dereferences, which cannot be if that is a number by value.
    pub fn may_shadow(&self, method: &syn::Ident) -> bool {
        self.extensions.iter().any(|(name, is_number)| {
            let methods = self.trait_methods.get(name).into_iter().flatten().filter(|it| it.ident == *method);
            let mut receivers = methods.filter_map(syn::Signature::receiver);
            receivers.any(|it| !(*is_number && matches!(it.kind, syn::ReceiverKind::Value)))
        })
    }

    fn note_extension(&mut self, block: &syn::ItemImpl) {
        let Some(name) = block.trait_.as_ref().and_then(|it| it.0.segments.last()) else { return };
        let outline = Outline::of_type(&block.self_ty);
        let is_blanket = block
            .generics
            .type_params()
            .any(|it| outline.element_name.as_ref().is_some_and(|name| it.ident == name));
        if outline.element.is_some() || !outline.levels.is_empty() || is_blanket {
            let is_number = outline.as_primitive().is_some() && outline.holding == Holding::Owned;
            self.extensions.insert((name.ident.to_string(), is_number));
            let methods = block.items.iter().filter_map(|it| match it {
                syn::ImplItem::Fn(method) => Some(method.sig.clone()),
                _ => None,
            });
            self.trait_methods.entry(name.ident.to_string()).or_default().extend(methods);
        }
    }

    /// The outline with an alias at its end replaced.
    pub fn resolved(&self, outline: Outline) -> Outline {
        let Some(inner) = outline.element_name.as_ref().and_then(|name| only(self.aliases.get(name)?)) else {
            return outline;
        };
        let (levels, ndarray) =
            ([&outline.levels[..], &inner.levels].concat(), outline.ndarray.or(inner.ndarray.clone()));
        Outline { holding: outline.holding, levels, ndarray, ..inner.clone() }
    }
}

impl VisitMut for Items {
    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        let constant = |it: &mut Self, name: &syn::Ident, ty, value| {
            it.constants.entry(name.to_string()).or_default().push((as_guess(ty), value));
        };
        match &*item {
            syn::Item::Struct(it) => {
                for (member, field) in it.fields.members().zip(&it.fields) {
                    let all = self.fields.entry(member.to_token_stream().to_string()).or_default();
                    all.push((it.ident.to_string(), as_guess(&field.ty)));
                }
            }
            syn::Item::Impl(it) => {
                let is_ours = |item: &syn::ImplItem| matches!(item, syn::ImplItem::Fn(it) if it.sig.ident == self.function);
                let owner =
                    Outline::of_type(&it.self_ty).element_name.filter(|_| it.items.iter().any(is_ours));
                self.owners.extend(owner);
                self.note_extension(it);
            }
            syn::Item::Trait(it) => {
                let methods = it.items.iter().filter_map(|it| match it {
                    syn::TraitItem::Fn(method) => Some(method.sig.clone()),
                    _ => None,
                });
                self.trait_methods.entry(it.ident.to_string()).or_default().extend(methods);
            }
            syn::Item::Type(it) => {
                self.aliases.entry(it.ident.to_string()).or_default().push(as_guess(&it.ty))
            }
            syn::Item::Const(it) => constant(self, &it.ident, &it.ty, as_integer(&it.expr)),
            syn::Item::Static(it) => constant(self, &it.ident, &it.ty, None),
            _ => {}
        }
        visit_mut::visit_item_mut(self, item);
    }
}
