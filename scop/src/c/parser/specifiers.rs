//! Declaration specifiers.

use super::attributes::Attributes;
use super::{Parsed, Parser};
use crate::c::syntax::Storage;
use crate::c::tokens::{C17, C23};
use crate::c::types::{Integer, Kind, Type};

pub struct Specifiers {
    pub base: Type,
    pub attributes: Attributes,
    pub typedef: bool,
    pub is_static: bool,
    pub external: bool,
    pub register: bool,
    pub inline: bool,
    pub is_per_thread: bool,
    /// Whether the type is that of the initializer.
    pub inferred: bool,
}

/// The types that the compilers build in and that are not analysed.
fn opaque_type(word: &str) -> Option<&'static str> {
    Some(match word {
        "__int128" | "__int128_t" | "__uint128_t" => "a 128-bit integer",
        "_Imaginary" => "an imaginary number",
        "__builtin_va_list" | "__builtin_ms_va_list" | "__builtin_sysv_va_list" => "`va_list`",
        "_Float16" | "_Float32" | "_Float64" | "_Float128" | "_Float32x" | "_Float64x" | "__fp16"
        | "__bf16" | "__float80" | "__float128" | "_Decimal32" | "_Decimal64" | "_Decimal128" => {
            "an extended floating type"
        }
        "_BitInt" | "_ExtInt" => "a bit-precise integer",
        _ => return None,
    })
}

fn is_specifier_keyword(word: &str) -> bool {
    matches!(
        word,
        "void"
            | "char"
            | "short"
            | "int"
            | "long"
            | "float"
            | "double"
            | "signed"
            | "unsigned"
            | "_Bool"
            | "_Complex"
            | "struct"
            | "union"
            | "enum"
            | "typeof"
            | "__auto_type"
            | "const"
            | "volatile"
            | "restrict"
            | "_Atomic"
            | "typedef"
            | "static"
            | "extern"
            | "auto"
            | "register"
            | "inline"
            | "_Noreturn"
            | "_Thread_local"
            | "_Alignas"
            | "__attribute__"
    )
}

impl Parser<'_> {
    fn typedef_named(&self, word: &str) -> Option<&Type> {
        let symbol = &self.unit[self.lookup(word)?];
        (symbol.storage == Storage::Typedef).then_some(&symbol.ty)
    }

    /// Whether the word is a keyword among specifiers. Drafts of C23 let programs declare its new ones.
    fn is_keyword(&self, word: &str) -> bool {
        let is_new = || match word {
            "bool" | "constexpr" => self.standard > C17,
            _ => word == "typeof_unqual",
        };
        is_specifier_keyword(word) || is_new() && self.lookup(word).is_none()
    }

    pub(super) fn is_type_word(&self, word: &str) -> bool {
        self.is_keyword(word) || opaque_type(word).is_some() || self.typedef_named(word).is_some()
    }

    pub(super) fn starts_type(&self) -> bool {
        self.is_type_word(self.peek())
    }

    /// Reads one qualifier into `ty`, if there is one.
    pub(super) fn qualifier(&mut self, ty: &mut Type) -> bool {
        match self.peek() {
            "const" => ty.constant = true,
            "volatile" | "__seg_fs" | "__seg_gs" => ty.volatile = true,
            "_Atomic" if self.look(1) != "(" => (ty.volatile, ty.realigned) = (true, true),
            "restrict" => ty.restrict = true,
            "_Nonnull" | "_Nullable" | "_Null_unspecified" => {}
            _ => return false,
        }
        self.at += 1;
        true
    }

    pub(super) fn specifiers(&mut self) -> Parsed<Specifiers> {
        self.nested(Self::specifier_list)
    }

    fn specifier_list(&mut self) -> Parsed<Specifiers> {
        let mut qualifiers = Type::unknown();
        let mut attributes = Attributes::default();
        let (mut words, mut named, mut opaque) = (Vec::new(), None, None);
        let mut has_type = false;
        loop {
            self.attributes(&mut attributes)?;
            if self.qualifier(&mut qualifiers) {
                continue;
            }
            let word = self.peek();
            match word {
                "typedef" | "static" | "extern" | "auto" | "register" | "inline" | "_Noreturn"
                | "_Thread_local" | "__extension__" => {
                    words.push(self.bump());
                    continue;
                }
                "constexpr" if self.is_keyword(word) => {
                    (qualifiers.constant, self.at) = (true, self.at + 1);
                    continue;
                }
                // This declares the word, in a draft that lacks the keyword.
                "bool" if has_type => break,
                "typeof_unqual" if self.is_keyword(word) => named = Some(self.type_of()?.unqualified()),
                "_BitInt" | "_ExtInt" => {
                    opaque = opaque_type(self.bump());
                    self.skip_brackets("(")?;
                }
                "_Alignas" => {
                    self.at += 1;
                    self.skip_brackets("(")?;
                    attributes.realigned = true;
                    continue;
                }
                "struct" | "union" => named = Some(self.record()?),
                "enum" => named = Some(self.enumeration()?),
                "typeof" => named = Some(self.type_of()?),
                "_Atomic" => {
                    named = Some(self.type_of()?);
                    (qualifiers.volatile, qualifiers.realigned) = (true, true);
                }
                _ if self.is_keyword(word) => words.push(self.bump()),
                // For compilers that lack `_Float32` and its like, headers declare them.
                _ if has_type && word.starts_with("_Float") && self.look(1) == ";" => break,
                _ if opaque_type(word).is_some() => opaque = opaque_type(self.bump()),
                _ => match self.typedef_named(word) {
                    Some(ty) if !has_type => {
                        named = Some(ty.clone());
                        self.at += 1;
                    }
                    _ => break,
                },
            }
            has_type = true;
        }
        let has = |word| words.contains(&word);
        let is_auto = has("auto") && !has_type && self.standard > C17;
        let inferred = has("__auto_type") || is_auto && self.standard >= C23;
        let mut base = match (opaque, named) {
            _ if inferred || is_auto => Kind::Opaque("an inferred type").into(),
            (Some(description), _) => Kind::Opaque(description).into(),
            (None, Some(ty)) => ty,
            (None, None) => self.basic_type(&words).into(),
        };
        if has("_Complex") {
            let other = Kind::Opaque("a complex number that is not made of `float` or `double`");
            base = if base.is_floating() { base.complex() } else { other.into() };
        }
        attributes.noreturn |= has("_Noreturn");
        base.constant |= qualifiers.constant;
        base.volatile |= qualifiers.volatile;
        base.restrict |= qualifiers.restrict;
        base.realigned |= qualifiers.realigned;
        Ok(Specifiers {
            base,
            attributes,
            typedef: has("typedef"),
            is_static: has("static"),
            external: has("extern"),
            register: has("register"),
            inline: has("inline"),
            is_per_thread: has("_Thread_local"),
            inferred,
        })
    }

    fn basic_type(&self, words: &[&str]) -> Kind {
        let has = |word| words.contains(&word);
        let integer = |bits| Kind::Integer(Integer { bits, signed: !has("unsigned") });
        match () {
            () if has("void") => Kind::Void,
            () if has("_Bool") || has("bool") => Kind::Bool,
            () if has("float") => Kind::Float,
            () if has("double") && has("long") => Kind::Opaque("`long double`"),
            () if has("double") => Kind::Double,
            () if has("char") && (has("signed") || has("unsigned")) => integer(8),
            () if has("char") => Kind::Integer(self.char_type),
            () if has("short") => integer(16),
            () if has("long") => integer(64),
            () => integer(32),
        }
    }

    /// `typeof(...)` or `_Atomic(...)`.
    fn type_of(&mut self) -> Parsed<Type> {
        self.at += 1;
        self.expect("(")?;
        let ty = if self.starts_type() {
            self.type_name()?
        } else {
            let operand = self.expression()?;
            self.unit[operand].ty.clone()
        };
        self.expect(")")?;
        Ok(ty)
    }

    pub(super) fn type_name(&mut self) -> Parsed<Type> {
        let specifiers = self.specifiers()?;
        Ok(self.declarator(&specifiers)?.ty)
    }
}
