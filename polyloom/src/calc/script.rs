//! Splits a script into statements, so that one that fails does not stop the next.

use polyloom_presburger::Location;

use super::Error;

/// One statement of a script, and where it starts.
///
/// ```
/// let complete: Vec<_> = polyloom::calc::statements("{ [0] }; { [1]").map(|s| s.is_complete()).collect();
/// assert_eq!(complete, [true, false]);
/// ```
#[derive(Clone, Debug)]
pub struct Statement<'a> {
    pub(super) text: &'a str,
    start: Location,
    complete: bool,
}

impl Statement<'_> {
    /// Whether it ends in its `;`. Only the last statement of a script may not.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    pub(super) fn error(&self, offset: usize, cause: impl Into<String>) -> Error {
        Error {
            location: self.start.after(&self.text[..offset]),
            cause: cause.into(),
            is_budget_exhausted: false,
        }
    }

    /// An error in a file that this statement uses at `offset`.
    pub(super) fn nested(&self, offset: usize, error: Error) -> Error {
        Error { location: self.start.after(&self.text[..offset]), ..error }
    }
}

/// The statements of `script`: each ends at a `;` outside braces, strings and comments.
pub fn statements(script: &str) -> impl Iterator<Item = Statement<'_>> {
    let mut rest = script.trim_start_matches('\u{feff}');
    let mut start = Location::START;
    std::iter::from_fn(move || {
        if skip_blanks(rest).is_empty() {
            return None;
        }
        let end = end_outside_braces(rest, b';');
        let (text, after) = rest.split_at(end.unwrap_or(rest.len()));
        let statement = Statement { text, start, complete: end.is_some() };
        (rest, start) = (after, start.after(text));
        Some(statement)
    })
}

/// `text` from its first token on.
pub(super) fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        match text.strip_prefix('#') {
            Some(comment) => text = comment.split_once(['\n', '\r']).map_or("", |(_, after)| after),
            None => return text,
        }
    }
}

/// The offset after the first `mark` that leaves no brace open, and is in no string or comment.
pub(super) fn end_outside_braces(text: &str, mark: u8) -> Option<usize> {
    let (mut depth, mut in_comment, mut in_string) = (0_usize, false, false);
    let at = text.bytes().position(|byte| {
        match byte {
            b'\n' | b'\r' => (in_comment, in_string) = (false, false),
            _ if in_comment => return false,
            b'"' => in_string = !in_string,
            _ if in_string => return false,
            b'#' => in_comment = true,
            b'{' => depth += 1,
            b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        byte == mark && depth == 0
    })?;
    Some(at + 1)
}
