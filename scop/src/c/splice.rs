//! Adds generated code to the user's file. Text is only ever inserted.

use std::collections::BTreeSet;

use super::literals::quoted;
use super::stand_ins::StandIn;
use super::{Model, Site, SourceFile, staleness};

const MAX_BYTES_IN_FRAME: u64 = 64;

/// Generated code for one region.
///
/// See [`SourceFile::rewrite`] for an example.
#[derive(Clone, Copy, Debug)]
pub struct Replacement<'a> {
    pub(super) model: &'a Model,
    function: &'a str,
    pub(super) definition: &'a str,
    size_test: Option<&'a str>,
    cleanup: Option<&'a str>,
}

impl<'a> Replacement<'a> {
    /// `definition` is file-scope C that defines or declares `function`, which takes the model's
    /// arguments, pointers as `void *`, and returns an `int` that says whether it did the work.
    /// All the names in it should start with [`SourceFile::prefix`].
    pub fn new(model: &'a Model, function: &'a str, definition: &'a str) -> Self {
        Self { model, function, definition, size_test: None, cleanup: None }
    }

    /// Names a second function of the definition. It takes the same arguments, looks at no pointer, and
    /// returns 0 only if the first would. Local variables are then [copied](Model::copied_bytes) for the first.
    #[must_use]
    pub fn with_size_test(self, function: &'a str) -> Self {
        Self { size_test: Some(function), ..self }
    }

    /// Names a function `void (char *)` of the definition, which is called when the region is done, whichever code ran it.
    #[must_use]
    pub fn with_cleanup(self, function: &'a str) -> Self {
        Self { cleanup: Some(function), ..self }
    }

    /// Each replacement that has a place, with that place.
    pub(super) fn placed(all: &[Self]) -> impl Iterator<Item = (&Self, &'a Site)> {
        all.iter().filter_map(|one| Some((one, one.model.site.as_ref().ok()?)))
    }

    /// What goes in front of the region's statements, which also run if `test` says so.
    /// [`CLOSER`] goes after them.
    pub(super) fn opener(&self, test: &str) -> String {
        let (Self { function, .. }, mut arguments) = (self, self.model.arguments.clone());
        let watch =
            |cleanup| format!("char {cleanup}_due __attribute__((__cleanup__({cleanup}), __unused__)); ");
        let watch = self.cleanup.map(watch).unwrap_or_default();
        let Some(size_test) = self.size_test.filter(|_| !self.model.stand_ins.is_empty()) else {
            return format!("{{ {watch}if ({test}!{function}({})) {{", arguments.join(", "));
        };
        let (mut sizes, mut copies, mut inward, mut outward) =
            (arguments.clone(), String::new(), String::new(), String::new());
        for StandIn { argument, variable, is_written, bytes } in &self.model.stand_ins {
            let copy = format!("{function}_copy{argument}");
            // With a length that the compiler cannot see, an array leaves the stack after the call. The
            // function may go on to call itself.
            let length = if *bytes > MAX_BYTES_IN_FRAME {
                copies += &format!("long {copy}_length = {bytes}; __asm__(\"\" : \"+r\"({copy}_length)); ");
                format!("{copy}_length")
            } else {
                bytes.to_string()
            };
            copies += &format!("char {copy}[{length}] __attribute__((__aligned__(16))); ");
            inward += &format!("__builtin_memcpy({copy}, &{variable}, {bytes}); ");
            if *is_written {
                outward += &format!("__builtin_memcpy(&{variable}, {copy}, {bytes}); ");
            }
            (sizes[*argument], arguments[*argument]) = ("0".to_owned(), copy);
        }
        let (sizes, arguments, ran) = (sizes.join(", "), arguments.join(", "), format!("{function}_ran"));
        let call = format!("{copies}int {ran}; {inward}{ran} = {function}({arguments}); {outward}{ran};");
        format!("{{ {watch}if ({test}!({size_test}({sizes}) && __extension__({{ {call} }}))) {{")
    }
}

pub(super) const CLOSER: &str = " } }";

/// `code`, with these macros put aside meanwhile.
fn without_macros(code: String, hidden: &BTreeSet<&str>) -> String {
    hidden.iter().fold(code, |code, name| {
        format!("#pragma push_macro(\"{name}\")\n#undef {name}\n{code}\n#pragma pop_macro(\"{name}\")")
    })
}

impl SourceFile {
    /// The user's macros that would change `code`, such as `#define double float`.
    fn macros_in<'c>(&self, code: &'c str) -> BTreeSet<&'c str> {
        let words = code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        words.filter(|word| self.macros.contains(*word)).collect()
    }

    /// The call in front of a region, out of reach of all macros but those that it tests.
    fn opener(&self, replacement: &Replacement, site: &Site) -> String {
        let call = replacement.opener("");
        let hidden = self.macros_in(&call);
        let settings = site.settings.iter().filter(|(name, _)| !hidden.contains(&**name));
        without_macros(replacement.opener(&staleness::test(&self.prefix, settings)), &hidden)
    }

    /// The file with each of these regions run only if its generated function declines.
    ///
    /// `#line` directives keep diagnostics, `__FILE__` and `__LINE__` as they were. With no
    /// replacement, the result is the file itself. Definitions go to the top, where none of the
    /// user's pragmas reaches them.
    ///
    /// Replacements for one region are tried in their order. With [`rewrites_unit`](super::Options::rewrites_unit), the result is preprocessed C.
    ///
    /// ```
    /// use polyloom_scop::c::{Options, Replacement, SourceFile};
    ///
    /// let text = "void clear(int n, int *a) {\n#pragma scop\n  for (int i = 0; i < n; i++) a[i] = 0;\n#pragma endscop\n}\n";
    /// let file = SourceFile::from_bytes("clear.c", text.into(), &Options::default())?;
    /// let model = file.regions()[0].model.as_ref().unwrap();
    /// let definition = "static int pl_clear(int n, void *a) { return 0; }";
    /// let output = file.rewrite(&[Replacement::new(model, "pl_clear", definition)]);
    /// assert!(String::from_utf8(output).unwrap().contains("!pl_clear(n, (void *)a)"));
    /// # Ok::<(), polyloom_scop::c::Error>(())
    /// ```
    pub fn rewrite(&self, replacements: &[Replacement]) -> Vec<u8> {
        if let Some(unit) = &self.unit {
            return unit.rewrite(&self.name, replacements);
        }
        let resume = |line: u32| format!("#line {line} {}\n", quoted(&self.name));
        // At one offset, a region closes before the next one opens.
        let mut insertions: Vec<(usize, u8, String)> = Vec::new();
        if !replacements.is_empty() {
            let definitions: Vec<_> = replacements.iter().map(|one| one.definition.trim_end()).collect();
            let tests = staleness::definitions(&self.prefix, self.is_char_signed);
            let code = format!("#line 1 \"<polyloom>\"\n{tests}\n{}", definitions.join("\n\n"));
            let generated = without_macros(code.clone(), &self.macros_in(&code));
            insertions.push((self.lines.start_of(1), 0, format!("{generated}\n{}", resume(1))));
        }
        for (replacement, site) in Replacement::placed(replacements) {
            let text = self.opener(replacement, site);
            let line = self.lines.line_of(site.statements.start);
            let line_start = self.lines.start_of(line);
            let before = &self.bytes[line_start..site.statements.start];
            let is_continued = self.bytes[..line_start].trim_ascii_end().ends_with(b"\\");
            insertions.push(if before.trim_ascii().is_empty() && !is_continued {
                (line_start, 2, format!("{}{text}\n{}", String::from_utf8_lossy(before), resume(line)))
            } else {
                (site.statements.start, 2, format!("\n{text}\n{}", resume(line)))
            });
            insertions.push((site.statements.end, 1, CLOSER.to_owned()));
        }
        insertions.sort_by_key(|&(offset, rank, _)| (offset, rank));
        let first_line = self.bytes.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        let newline = if first_line.ends_with(b"\r\n") { "\r\n" } else { "\n" };
        let (mut output, mut copied) = (Vec::new(), 0);
        for (offset, _, text) in insertions {
            output.extend_from_slice(&self.bytes[copied..offset]);
            output.extend_from_slice(text.replace('\n', newline).as_bytes());
            copied = offset;
        }
        output.extend_from_slice(&self.bytes[copied..]);
        output
    }
}
