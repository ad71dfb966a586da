//! What the function says about its variables outside the nests.
//!
//! Types and values here are guesses, which the emitted code confirms. Whether a variable may be written
//! is exact, since a borrow that the compiler refuses would break the build.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Expr, GenericArgument, Ident, Lit, PathArguments, Type};

use crate::types::{Primitive, Sort};

/// Larger literals are no sizes, and stay values from outside.
pub const MAX_GUESS: i128 = 1 << 16;

/// How a variable holds its data.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Holding {
    #[default]
    Unknown,
    Owned,
    Shared,
    Exclusive,
}

/// The length of an array, as its type has it.
#[derive(Clone)]
pub enum Length {
    Literal(i128),
    Constant(Box<Expr>),
    /// Any other constant expression.
    Computed,
}

/// The outline of a type.
#[derive(Clone, Default)]
pub struct Outline {
    pub holding: Holding,
    /// One for each level of slices, vectors and arrays, outermost first.
    pub levels: Vec<Option<Length>>,
    /// The name of its type in ndarray, if it is from there.
    pub ndarray: Option<String>,
    /// The type at the end of the levels, if that is a number.
    pub element: Option<Sort>,
    /// Else its name, which may be an alias or a type parameter.
    pub element_name: Option<String>,
}

#[derive(Clone)]
pub struct Variable {
    pub name: Ident,
    pub is_mutable: bool,
    pub is_initialized: bool,
    /// A constant has no address. In a pattern, only its spelling tells it from a variable.
    pub may_be_constant: bool,
    pub outline: Outline,
    /// For a size such as `let plane = h * w`: its value, and the number of variables before it.
    pub formula: Option<(Expr, usize)>,
}

/// All words in a piece of code, whatever they name.
pub fn words(code: &impl ToTokens) -> Vec<Ident> {
    let of_token = |token| match token {
        TokenTree::Ident(word) => vec![word],
        TokenTree::Group(group) => words(&group.stream()),
        _ => Vec::new(),
    };
    code.to_token_stream().into_iter().flat_map(of_token).collect()
}

/// The expression without parentheses, also without those that a macro leaves invisible.
pub fn bare(mut expr: &Expr) -> &Expr {
    while let Expr::Paren(syn::ExprParen { expr: inner, .. })
    | Expr::Group(syn::ExprGroup { expr: inner, .. }) = expr
    {
        expr = inner;
    }
    expr
}

pub fn as_name(expr: &Expr) -> Option<&Ident> {
    match bare(expr) {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

/// `r#x` is `x`.
pub fn is_same_name(a: &Ident, b: &Ident) -> bool {
    a.unraw() == b.unraw()
}

pub fn as_integer(expr: &Expr) -> Option<i128> {
    match bare(expr) {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(literal), .. }) => literal.base10_parse().ok(),
        _ => None,
    }
}

pub fn sort_of_literal(literal: &Lit) -> Option<Sort> {
    let (suffix, sort) = match literal {
        Lit::Int(it) => (it.suffix(), Sort::Integer),
        Lit::Float(it) => (it.suffix(), Sort::Float),
        Lit::Bool(_) => ("bool", Sort::Any),
        Lit::Byte(_) => ("u8", Sort::Any),
        _ => return None,
    };
    if suffix.is_empty() { Some(sort) } else { Primitive::named(suffix).map(Sort::Known) }
}

impl Length {
    fn of(expr: &Expr) -> Self {
        match (as_integer(expr), bare(expr)) {
            (Some(length), _) => Self::Literal(length),
            (_, Expr::Path(_)) => Self::Constant(Box::new(expr.clone())),
            _ => Self::Computed,
        }
    }
}

impl Outline {
    fn number(sort: Sort) -> Self {
        Self { holding: Holding::Owned, element: Some(sort), ..Self::default() }
    }

    fn within(mut self, length: Option<Length>) -> Self {
        self.levels.insert(0, length);
        Self { holding: Holding::Owned, ..self }
    }

    pub fn as_primitive(&self) -> Option<Primitive> {
        match self.element {
            Some(Sort::Known(primitive)) if self.levels.is_empty() => Some(primitive),
            _ => None,
        }
    }

    pub fn of_type(ty: &Type) -> Self {
        match ty {
            Type::Paren(it) => Self::of_type(&it.elem),
            Type::Group(it) => Self::of_type(&it.elem),
            Type::Reference(it) => {
                let holding = if it.mutability.is_some() { Holding::Exclusive } else { Holding::Shared };
                Self { holding, ..Self::of_type(&it.elem) }
            }
            Type::Slice(it) => Self::of_type(&it.elem).within(None),
            Type::Array(it) => Self::of_type(&it.elem).within(Some(Length::of(&it.len))),
            Type::Path(it) => it.path.segments.last().map(Self::of_segment).unwrap_or_default(),
            _ => Self::default(),
        }
    }

    fn of_segment(segment: &syn::PathSegment) -> Self {
        let name = segment.ident.to_string();
        let inner = match &segment.arguments {
            PathArguments::AngleBracketed(list) => list.args.iter().find_map(|argument| match argument {
                GenericArgument::Type(ty) => Some(Self::of_type(ty)),
                _ => None,
            }),
            _ => None,
        };
        let (family, rank) = name.split_at(name.trim_end_matches(['1', '2', '3']).len());
        match (family, rank.parse::<usize>()) {
            ("Vec", Err(_)) => inner.unwrap_or_default().within(None),
            ("Box", Err(_)) => Self { holding: Holding::Owned, ..inner.unwrap_or_default() },
            ("Array" | "ArrayView" | "ArrayViewMut" | "ArrayRef", Ok(rank @ 1..=3)) => {
                let (levels, ndarray) = (vec![None; rank], Some(family.to_owned()));
                Self { holding: Holding::Owned, levels, ndarray, ..inner.unwrap_or_default() }
            }
            _ => match Primitive::named(&name) {
                Some(primitive) => Self::number(Sort::Known(primitive)),
                None => Self { element_name: Some(name), ..Self::default() },
            },
        }
    }

    /// What the value of a `let` shows, given the variables before it.
    pub fn of_value(expr: &Expr, scope: &[Variable]) -> Self {
        let of = |expr| Self::of_value(expr, scope);
        match bare(expr) {
            Expr::Lit(it) => sort_of_literal(&it.lit).map(Self::number).unwrap_or_default(),
            Expr::Cast(it) => Self::of_type(&it.ty),
            Expr::Unary(it) if matches!(it.op, syn::UnOp::Neg(_)) => of(&it.expr),
            Expr::Repeat(it) => of(&it.expr).within(Some(Length::of(&it.len))),
            Expr::Array(it) => {
                let length = Length::Literal(it.elems.len() as i128);
                it.elems.first().map(of).unwrap_or_default().within(Some(length))
            }
            Expr::Macro(it) if it.mac.path.is_ident("vec") => {
                let first = |input: syn::parse::ParseStream| {
                    input
                        .parse::<Expr>()
                        .and_then(|first| input.parse::<proc_macro2::TokenStream>().map(|_| first))
                };
                it.mac
                    .parse_body_with(first)
                    .map(|first| Self::of_value(&first, scope))
                    .unwrap_or_default()
                    .within(None)
            }
            Expr::MethodCall(it) if ["len", "nrows", "ncols"].iter().any(|name| it.method == name) => {
                Self::number(Sort::Known(Primitive::USIZE))
            }
            Expr::MethodCall(it) if it.method == "min" || it.method == "max" => of(&it.receiver)
                .as_primitive()
                .map(|same| Self::number(Sort::Known(same)))
                .unwrap_or_default(),
            Expr::Call(it) => match &*it.func {
                Expr::Path(function) if function.path.segments.len() > 1 => {
                    let owner = Self::of_segment(&function.path.segments[function.path.segments.len() - 2]);
                    if owner.ndarray.is_some() { owner } else { Self::default() }
                }
                _ => Self::default(),
            },
            Expr::Reference(it) => {
                let holding = if it.mutability.is_some() { Holding::Exclusive } else { Holding::Shared };
                match bare(&it.expr) {
                    Expr::Index(part) if matches!(bare(&part.index), Expr::Range(_)) => {
                        let mut whole = of(&part.expr);
                        whole.levels.iter_mut().take(1).for_each(|outermost| *outermost = None);
                        Self { holding, ..whole }
                    }
                    whole => Self { holding, ..of(whole) },
                }
            }
            Expr::Binary(_) if is_formula(expr, scope) => Self::number(Sort::Integer),
            other => find(other, scope).map(|variable| variable.outline.clone()).unwrap_or_default(),
        }
    }
}

/// The text of a path or a chain of fields.
pub fn spelling(path: &syn::Expr) -> String {
    match bare(path) {
        syn::Expr::Field(field) => format!("{}.{}", spelling(&field.base), field.member.to_token_stream()),
        other => other.to_token_stream().to_string().replace(' ', ""),
    }
    .replace("r#", "")
}

fn find<'a>(expr: &Expr, scope: &'a [Variable]) -> Option<&'a Variable> {
    as_name(expr).and_then(|name| scope.iter().rfind(|variable| is_same_name(&variable.name, name)))
}

/// Whether `expr` is a polynomial in small literals and in sizes that cannot change or move.
pub fn is_formula(expr: &Expr, scope: &[Variable]) -> bool {
    let is_size = |it: &Variable| it.outline.as_primitive() == Some(Primitive::USIZE) || it.formula.is_some();
    match bare(expr) {
        Expr::Binary(it) => {
            matches!(it.op, syn::BinOp::Add(_) | syn::BinOp::Sub(_) | syn::BinOp::Mul(_))
                && is_formula(&it.left, scope)
                && is_formula(&it.right, scope)
        }
        Expr::Lit(it) => {
            sort_of_literal(&it.lit)
                .is_some_and(|sort| [Sort::Integer, Sort::Known(Primitive::USIZE)].contains(&sort))
                && as_integer(expr).is_some_and(|value| value < MAX_GUESS)
        }
        _ => find(expr, scope).is_some_and(|it| {
            is_size(it) && !it.is_mutable && it.is_initialized && it.outline.holding == Holding::Owned
        }),
    }
}
