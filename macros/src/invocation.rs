//! How the user's crate is being built.
//!
//! Stable Rust has no `cfg` for overflow checks, the level of optimization or `no_std`. But a macro runs
//! inside the compiler, whose arguments tell. In any other process it finds no optimization.

use quote::ToTokens;

/// The largest part of the standard library that the crate certainly links.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Library {
    Core,
    Alloc,
    Std,
}

pub struct Invocation {
    /// Whether a compiler runs the macro, and not an editor.
    pub is_compiler: bool,
    pub optimizes_for_speed: bool,
    pub checks_overflow: bool,
    pub is_x86_64: bool,
    /// Whether the source may be built for more than the baseline processor.
    pub names_processor: bool,
    pub library: Library,
    pub has_ndarray: bool,
}

/// The values of an option, which may be joined to it or follow it.
fn values<'a>(arguments: &'a [String], names: &'a [&str]) -> impl DoubleEndedIterator<Item = &'a str> {
    arguments.iter().enumerate().filter_map(move |(position, argument)| {
        match names.iter().find_map(|name| argument.strip_prefix(name))? {
            "" => arguments.get(position + 1).map(String::as_str),
            joined => Some(joined.strip_prefix('=').unwrap_or(joined)),
        }
    })
}

fn library(crate_root: &str) -> Library {
    let mentions = |attributes: &[syn::Attribute], word: &str| {
        let mut others = attributes.iter().filter(|attribute| !attribute.path().is_ident("doc"));
        others.any(|attribute| attribute.to_token_stream().to_string().contains(word))
    };
    let is_heap = |item: &syn::Item| matches!(item, syn::Item::ExternCrate(it) if (it.ident == "alloc" || it.ident == "std") && !mentions(&it.attrs, "cfg"));
    match crate_root.contains("no_std").then(|| syn::parse_file(crate_root)) {
        None => Library::Std,
        Some(Ok(file)) if !mentions(&file.attrs, "no_std") => Library::Std,
        Some(Ok(file)) if file.items.iter().any(is_heap) => Library::Alloc,
        _ => Library::Core,
    }
}

impl Invocation {
    pub fn current() -> Self {
        let mut arguments = Vec::new();
        for argument in std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()) {
            match argument.strip_prefix('@').map(std::fs::read_to_string) {
                Some(Ok(file)) => arguments.extend(file.lines().map(str::to_owned)),
                Some(Err(_)) => return Self::of(&[]),
                None if argument == "-O" => arguments.push("-Copt-level=3".to_owned()),
                None => arguments.push(argument),
            }
        }
        Self::of(&arguments)
    }

    fn of(arguments: &[String]) -> Self {
        // The last one counts. Its name may have underscores, and a switch needs no value.
        let codegen = |wanted: &str| {
            let mut settings =
                values(arguments, &["-C", "--codegen"]).map(|it| it.split_once('=').unwrap_or((it, "on")));
            settings.rfind(|(name, _)| name.replace('_', "-") == wanted).map(|(_, value)| value)
        };
        let switch = |name| codegen(name).map(|value| !matches!(value, "n" | "no" | "off" | "false"));
        let level = codegen("opt-level").unwrap_or("0");
        let crate_root =
            arguments.iter().find(|argument| argument.ends_with(".rs") && !argument.starts_with('-'));
        let is_ndarray =
            |name: &str| name.split('=').next().and_then(|it| it.rsplit(':').next()) == Some("ndarray");
        Self {
            is_compiler: crate_root.is_some(),
            optimizes_for_speed: matches!(level, "1" | "2" | "3")
                && switch("instrument-coverage") != Some(true),
            checks_overflow: switch("overflow-checks").or(switch("debug-assertions")).unwrap_or(level == "0"),
            is_x86_64: values(arguments, &["--target"])
                .next()
                .map_or(cfg!(target_arch = "x86_64"), |target| target.starts_with("x86_64")),
            names_processor: codegen("target-cpu").is_some()
                || codegen("target-feature").is_some_and(|it| it.contains("+avx")),
            library: crate_root
                .and_then(|path| std::fs::read_to_string(path).ok())
                .map_or(Library::Core, |it| library(&it)),
            has_ndarray: values(arguments, &["--extern"]).any(is_ndarray),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overflow_checks_follow_the_last_flag_and_then_the_defaults() {
        for (arguments, checks) in [
            ("", true),
            ("-C opt-level=3", false),
            ("-Copt-level=3 -C debug-assertions", true),
            ("-Copt-level=3 --codegen=overflow_checks=yes", true),
            ("-C overflow-checks=on --codegen overflow-checks=off", false),
            ("-C opt-level=3 -C opt-level=0", true),
            ("-C debug-assertions=off", false),
        ] {
            let words: Vec<_> = arguments.split(' ').map(str::to_owned).collect();
            assert_eq!(Invocation::of(&words).checks_overflow, checks, "{arguments}");
        }
    }

    #[test]
    fn a_heap_is_assumed_only_where_it_is_certain() {
        assert_eq!(library("//! Not no_std.\nfn main() {}"), Library::Std);
        assert_eq!(library("#![no_std] extern crate alloc;"), Library::Alloc);
        assert_eq!(library("#![cfg_attr(not(test), no_std)]"), Library::Core);
        assert_eq!(library("#![no_std] #[cfg(feature = \"heap\")] extern crate alloc;"), Library::Core);
    }
}
