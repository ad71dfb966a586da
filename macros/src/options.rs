//! The arguments of the attribute.

use polyloom_optimizer::RECIPES;
use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;

use crate::types::Primitive;

const TARGETS: [&str; 4] = ["x86-64-v2", "x86-64-v3", "x86-64-v4", "portable"];

#[derive(Default)]
pub struct Options {
    pub strict: bool,
    pub contract: bool,
    pub reassociate: bool,
    pub parallel: bool,
    pub report: bool,
    pub element: Option<Primitive>,
    pub target: Option<String>,
    pub recipe: Option<String>,
    pub budget: Option<u64>,
    pub observe: Option<syn::Path>,
}

fn one_of(option: &ParseNestedMeta, names: &[&str]) -> syn::Result<String> {
    let name: syn::LitStr = option.value()?.parse()?;
    if names.contains(&name.value().as_str()) {
        return Ok(name.value());
    }
    Err(syn::Error::new(name.span(), format!("expected one of {}", names.join(", "))))
}

impl Options {
    pub fn parse(arguments: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        syn::meta::parser(|option| options.set(&option)).parse2(arguments)?;
        Ok(options)
    }

    fn set(&mut self, option: &ParseNestedMeta) -> syn::Result<()> {
        match option.path.get_ident().map(ToString::to_string).unwrap_or_default().as_str() {
            "strict" => self.strict = true,
            "contract" => self.contract = true,
            "reassociate" => self.reassociate = true,
            "parallel" => self.parallel = true,
            "report" => self.report = true,
            "target" => self.target = Some(one_of(option, &TARGETS)?),
            "recipe" => self.recipe = Some(one_of(option, &RECIPES)?),
            "budget" => self.budget = Some(option.value()?.parse::<syn::LitInt>()?.base10_parse()?),
            "observe" => self.observe = Some(option.value()?.parse()?),
            "element" => {
                let name: syn::Ident = option.value()?.parse()?;
                let unknown = || syn::Error::new(name.span(), "expected a number type, such as `f32`");
                self.element = Some(Primitive::named(&name.to_string()).ok_or_else(unknown)?);
            }
            _ => {
                return Err(option.error(
                    "unknown option; expected strict, contract, reassociate, parallel, element, target, budget, \
                     recipe, report or observe",
                ));
            }
        }
        Ok(())
    }
}
