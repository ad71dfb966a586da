//! Adds generated code to the preprocessed unit.
//!
//! That is the very text that was modelled, so no second preprocessing can differ from the first.
//! Its line markers keep the user's names in diagnostics, debug information and objects.

use super::Compiler;
use super::literals::quoted;
use super::splice::{CLOSER, Replacement};
use super::tokens::Tokens;

#[derive(Clone, Debug)]
pub struct UnitText {
    text: Vec<u8>,
    /// Preprocesses generated code, out of reach of the user's macros.
    compiler: Compiler,
}

impl UnitText {
    pub fn new(expanded: &[u8], tokens: &Tokens, compiler: &Compiler) -> Self {
        let mut text = expanded.to_vec();
        // clang expands macros even in preprocessed text. Only those in pragmas are still to be expanded.
        if tokens.macros.contains_key("__clang__") {
            let needed = tokens.macros_behind(tokens.pragmas.iter().flat_map(|p| p.words.iter().copied()));
            let spent = tokens.macros.iter().filter(|(name, _)| !needed.contains(*name));
            for line in spent.flat_map(|(_, known)| &known.definitions) {
                text[line.clone()].fill(b' ');
            }
        }
        Self { text, compiler: compiler.bare() }
    }

    pub fn with_threads(self) -> Self {
        Self { compiler: self.compiler.with_flags(["-D_OPENMP"]), ..self }
    }

    /// A replacement whose definition cannot be preprocessed keeps it as it is, for the compiler to reject.
    pub fn rewrite(&self, name: &str, replacements: &[Replacement]) -> Vec<u8> {
        // The first line names the file. gcc may add one for the working directory, which ends in `//`.
        let mut lines = self.text.split_inclusive(|&byte| byte == b'\n');
        let first = lines.next().unwrap_or_default();
        let directory = lines.next().filter(|line| line.trim_ascii_end().ends_with(b"//\""));
        let mut copied = first.len() + directory.map_or(0, <[u8]>::len);
        let mut output = self.text[..copied].to_vec();
        let mut insertions = Vec::new();
        for (replacement, site) in Replacement::placed(replacements) {
            let definition = replacement.definition.as_bytes();
            let code = self.compiler.expand(&["-w", "-P", "-x", "c"], None, definition);
            // Debuggers and profilers then lead from each generated line to its region. gcc copies the name into its
            // assembly without escapes, beside each `asm` statement.
            let name = name.replace(|c: char| matches!(c, '"' | '\\') || c.is_control(), "_");
            let marker = format!("# {} {}\n", site.line, quoted(&name));
            for line in code.as_deref().unwrap_or(definition).split_inclusive(|&byte| byte == b'\n') {
                output.extend([marker.as_bytes(), line.trim_ascii_end(), b"\n"].concat());
            }
            insertions.push((site.statements.end, CLOSER.to_owned()));
            insertions.push((site.statements.start, format!(" {}", replacement.opener(""))));
        }
        output.extend(first);
        // At one offset, a region closes before the next one opens.
        insertions.sort_by_key(|(offset, text)| (*offset, text != CLOSER));
        for (offset, text) in insertions {
            output.extend([&self.text[copied..offset], text.as_bytes()].concat());
            copied = offset;
        }
        output.extend(&self.text[copied..]);
        output
    }
}
