//! The attributes of GNU C and C23 that are known. Any other makes its subject opaque.

use std::rc::Rc;

use super::{Parsed, Parser};
use crate::c::pragmas::{LocalFlags, flags_of};
use crate::c::syntax::Obstacle;
use crate::c::types::{Kind, Type};

/// They change neither values, nor layout, nor how a body is compiled.
const NEUTRAL: &str = "access alloc_align alloc_size always_inline annotate artificial assume assume_aligned \
    availability cdecl common const constructor counted_by deprecated designated_init destructor diagnose_if \
    dllexport dllimport enum_extensibility error externally_visible fallthrough fd_arg fd_arg_read \
    fd_arg_write flag_enum flatten format format_arg gnu_inline hot leaf likely malloc may_alias maybe_unused \
    min_vector_width ms_abi no_icf no_instrument_function no_reorder noclone nocommon nodebug nodiscard \
    noescape nonnull nonstring noplt noreturn Noreturn nothrow null_terminated_string_arg pure \
    reproducible retain returns_nonnull returns_twice sentinel simd symver sysv_abi target_clones tls_model \
    transparent_union unavailable uninitialized unlikely unsequenced unused used visibility \
    warn_if_not_aligned warn_unused_result warning";

/// What the attributes of a declaration say.
#[derive(Clone, Default)]
pub struct Attributes {
    /// Changes alignment or packing.
    pub realigned: bool,
    /// One is not known, or changes the type in a way that is not analysed.
    pub opaque: bool,
    pub vector_bytes: Option<u64>,
    /// The definition may be another symbol's, or missing.
    pub alias: bool,
    pub cleanup: bool,
    pub noinline: bool,
    pub noreturn: bool,
    /// What `optimize` and `target` say.
    flags: Vec<String>,
    /// One that generated code would escape, since it is in another function.
    binding: Option<Obstacle>,
}

impl Attributes {
    /// The base type of a declaration that has these attributes.
    pub fn apply(&self, base: &Type) -> Type {
        let opaque = Kind::Opaque("a type with an attribute that is not known");
        let kind = match (self.vector_bytes, base.layout(&[]).filter(|_| base.is_arithmetic()).as_ref()) {
            _ if self.opaque => opaque,
            (None, _) => base.kind.clone(),
            (Some(bytes @ ..=1024), Some(lane)) if bytes.is_power_of_two() && bytes >= lane.size => {
                Kind::Vector(Rc::new(base.unqualified()), bytes / lane.size)
            }
            _ => opaque,
        };
        Type { kind, ..base.clone() }
    }

    /// What they do to the body of a function.
    pub fn local_flags(&self) -> LocalFlags {
        self.binding.clone().map_or_else(|| Ok(self.flags.clone()), Err)
    }
}

impl Parser<'_> {
    pub(super) fn at_standard_attributes(&self) -> bool {
        self.peek() == "[" && self.look(1) == "["
    }

    /// Reads any attributes and assembler names.
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        loop {
            let (opener, closer) = if self.eat("asm") {
                attributes.alias = true;
                self.skip_brackets("(")?;
                continue;
            } else if self.eat("__attribute__") {
                ("(", ")")
            } else if self.at_standard_attributes() {
                ("[", "]")
            } else {
                return Ok(());
            };
            self.expect(opener)?;
            self.expect(opener)?;
            while !self.eat(closer) {
                if !self.eat(",") {
                    self.attribute(attributes)?;
                }
            }
            self.expect(closer)?;
        }
    }

    fn attribute(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        let token = self.at;
        let mut name = self.word()?.trim_matches('_');
        if self.eat(":") {
            self.expect(":")?;
            let plain = self.word()?.trim_matches('_');
            // A compiler passes over the names of another's, so those may or may not take effect.
            let is_known = name == "gnu" || NEUTRAL.split_whitespace().any(|known| known == plain);
            name = if is_known { plain } else { name };
        }
        if name == "vector_size" {
            self.expect("(")?;
            let bytes = self.conditional()?;
            attributes.vector_bytes = self.unit.constant(bytes).and_then(|b| b.try_into().ok());
            attributes.opaque |= attributes.vector_bytes.is_none();
            return self.expect(")");
        }
        let arguments = if self.peek() == "(" { self.skip_brackets("(")? } else { 0..0 };
        match name {
            "aligned" | "packed" | "ms_struct" | "randomize_layout" => attributes.realigned = true,
            "alias" | "weak" | "weakref" | "weak_import" | "ifunc" => attributes.alias = true,
            "noinline" | "noipa" => attributes.noinline = true,
            "noreturn" | "Noreturn" => attributes.noreturn = true,
            "cleanup" => attributes.cleanup = true,
            "optimize" | "target" => {
                attributes.flags.extend(flags_of(name, self.tokens.list[arguments].iter().map(|t| t.text)));
            }
            _ if NEUTRAL.split_whitespace().any(|known| known == name) => {}
            _ => {
                attributes.opaque |= !matches!(name, "section" | "cold");
                let cause = format!("the attribute `{name}` would not hold for generated code");
                attributes.binding = Some(Obstacle::new(token, cause));
            }
        }
        Ok(())
    }
}
