//! Maps the boundaries of preprocessed tokens back to bytes of the user's file.
//!
//! The file is cut into *groups* of lines that no comment, splice or macro call crosses. The
//! preprocessed tokens on a group's lines are then exactly its expansion, so the two ends of the
//! group correspond. From each end, tokens correspond one to one up to the first macro. Between
//! two macros of one group, a token is known if no macro has added one that is spelled alike.

use std::ops::Range;

use super::Location;
use super::scanner::{Class, Scanner};
use super::tokens::{Tokens, canonical};

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

struct SourceToken {
    bytes: Range<usize>,
    text: String,
    may_expand: bool,
}

struct Group {
    lines: Range<u32>,
    written: Range<usize>,
    expanded: Range<usize>,
    /// How many tokens correspond one to one from the start, and from the end.
    same_prefix: usize,
    same_suffix: usize,
}

/// The offsets at which the lines of a file start.
#[derive(Clone, Debug)]
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn new(bytes: &[u8]) -> Self {
        let first = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let ends_line =
            |&at: &usize| bytes[at] == b'\n' || bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
        Self([first].into_iter().chain((0..bytes.len()).filter(ends_line).map(|at| at + 1)).collect())
    }

    /// Lines count from 1.
    pub fn line_of(&self, offset: usize) -> u32 {
        self.0.partition_point(|&start| start <= offset).max(1) as u32
    }

    pub fn start_of(&self, line: u32) -> usize {
        self.0[(line as usize).clamp(1, self.0.len()) - 1]
    }
}

pub struct SourceMap<'a> {
    source: &'a [u8],
    tokens: &'a Tokens<'a>,
    pub lines: Lines,
    written: Vec<SourceToken>,
    groups: Vec<Group>,
    /// The line of the first `#line` directive. From there on, nothing is mapped.
    pub renumbered_at: Option<u32>,
}

/// The text without backslash-newline pairs, and for each: where it was, and the bytes lost so far.
fn remove_splices(source: &[u8], mut at: usize) -> (Vec<u8>, Vec<(usize, usize)>) {
    let (mut text, mut gaps) = (Vec::with_capacity(source.len()), vec![(0, at)]);
    while let Some(&byte) = source.get(at) {
        at += 1;
        if byte == b'\\' {
            let blanks = source[at..].iter().take_while(|b| matches!(b, b' ' | b'\t')).count();
            if let rest @ [b'\n' | b'\r', ..] = &source[at + blanks..] {
                at += blanks + if rest.starts_with(b"\r\n") { 2 } else { 1 };
                gaps.push((text.len(), at - text.len()));
                continue;
            }
        }
        text.push(byte);
    }
    (text, gaps)
}

impl<'a> SourceMap<'a> {
    pub fn new(source: &'a [u8], tokens: &'a Tokens<'a>) -> Self {
        let mut map = Self {
            source,
            tokens,
            lines: Lines::new(source),
            written: Vec::new(),
            groups: Vec::new(),
            renumbered_at: None,
        };
        map.cut_into_groups();
        map.pair_with_expansions();
        map
    }

    fn cut_into_groups(&mut self) {
        let (text, gaps) = remove_splices(self.source, self.lines.start_of(1));
        let offset = |at: usize| at + gaps[gaps.partition_point(|gap| gap.0 <= at) - 1].1;
        let mut scanner = Scanner::new(&text).peekable();
        let (mut at_line_start, mut after_macro, mut open_parentheses) = (true, false, 0_usize);
        while let Some((class, range)) = scanner.next() {
            if class == Class::Newline {
                at_line_start = true;
                continue;
            }
            let word = String::from_utf8_lossy(&text[range.clone()]);
            let word = canonical(&word);
            let bytes = offset(range.start)..offset(range.end - 1) + 1;
            let line = self.lines.line_of(bytes.start);
            if at_line_start && word == "#" {
                let renumbers = |(class, name): &(Class, Range<usize>)| {
                    *class == Class::Number || &text[name.clone()] == b"line"
                };
                if scanner.peek().is_some_and(renumbers) {
                    self.renumbered_at = Some(line);
                    return;
                }
                while scanner.next_if(|(class, _)| *class != Class::Newline).is_some() {}
                continue;
            }
            let in_call = open_parentheses > 0 || after_macro && word == "(";
            let index = self.written.len();
            let end_line = self.lines.line_of(bytes.end - 1) + 1;
            match self.groups.last_mut() {
                Some(group) if in_call || !at_line_start => {
                    (group.lines.end, group.written.end) = (end_line, index + 1);
                }
                _ => self.groups.push(Group {
                    lines: line..end_line,
                    written: index..index + 1,
                    expanded: 0..0,
                    same_prefix: 0,
                    same_suffix: 0,
                }),
            }
            match word {
                "(" if in_call => open_parentheses += 1,
                ")" if in_call => open_parentheses -= 1,
                _ => {}
            }
            // Built-in macros such as `__LINE__` are not listed with the others.
            let spelled = String::from_utf8_lossy(&text[range]);
            let is_macro = self.tokens.macros.contains_key(&*spelled)
                || word.starts_with("__") && word != "__attribute__"
                || word == "_Pragma";
            after_macro = in_call || is_macro;
            self.written.push(SourceToken { bytes, text: word.to_owned(), may_expand: after_macro });
            at_line_start = false;
        }
    }

    fn pair_with_expansions(&mut self) {
        let list = &self.tokens.list;
        let mut at = 0;
        for group in &mut self.groups {
            let is_before = |at: usize, line| list.get(at).is_some_and(|t| t.origin.line < line);
            while is_before(at, group.lines.start)
                || is_before(at, group.lines.end) && list[at].origin.included
            {
                at += 1;
            }
            let start = at;
            while is_before(at, group.lines.end) && !list[at].origin.included {
                at += 1;
            }
            group.expanded = start..at;
            let (written, expanded) = (&self.written[group.written.clone()], &list[start..at]);
            let same = |(a, b): &(&SourceToken, &super::tokens::Token)| !a.may_expand && a.text == b.text;
            group.same_prefix = written.iter().zip(expanded).take_while(same).count();
            group.same_suffix = written.iter().rev().zip(expanded.iter().rev()).take_while(same).count();
        }
        // A group that starts or ends with plain tokens that did not come out is not understood.
        let written = &self.written;
        self.groups.retain(|group| {
            !group.expanded.is_empty()
                && (group.same_prefix > 0 || written[group.written.start].may_expand)
                && (group.same_suffix > 0 || written[group.written.end - 1].may_expand)
        });
    }

    fn group_of(&self, token: usize) -> Option<&Group> {
        let group = self.groups.get(self.groups.partition_point(|g| g.expanded.end <= token))?;
        group.expanded.contains(&token).then_some(group)
    }

    /// The index of the written token that follows the boundary before expanded token `boundary`.
    fn written_boundary(group: &Group, boundary: usize) -> Option<usize> {
        let (ahead, behind) = (boundary - group.expanded.start, group.expanded.end - boundary);
        if ahead <= group.same_prefix && behind > 0 {
            Some(group.written.start + ahead)
        } else {
            (behind <= group.same_suffix).then(|| group.written.end - behind)
        }
    }

    /// The written token that is this one. Each plain token comes out, so equal counts pair them off.
    fn counterpart(&self, group: &Group, token: usize) -> Option<usize> {
        let (list, text) = (&self.tokens.list, self.tokens.list[token].text);
        let written: Vec<_> = group
            .written
            .clone()
            .filter(|at| !self.written[*at].may_expand && self.written[*at].text == text)
            .collect();
        let count = |range: Range<usize>| list[range].iter().filter(|other| other.text == text).count();
        (written.len() == count(group.expanded.clone())).then(|| written[count(group.expanded.start..token)])
    }

    /// The offset at which text can be put so that it comes directly before this token.
    pub fn before(&self, token: usize) -> Option<usize> {
        let group = self.group_of(token)?;
        let index = Self::written_boundary(group, token).or_else(|| self.counterpart(group, token))?;
        group.written.contains(&index).then(|| self.written[index].bytes.start)
    }

    /// The offset at which text can be put so that it comes directly after this token.
    pub fn after(&self, token: usize) -> Option<usize> {
        let group = self.group_of(token)?;
        let index = Self::written_boundary(group, token + 1)
            .map_or_else(|| self.counterpart(group, token), |next| next.checked_sub(1))?;
        group.written.contains(&index).then(|| self.written[index].bytes.end)
    }

    /// Where to point a message about a token: at it, or else at a macro that may have made it.
    pub fn locate(&self, token: usize) -> Location {
        let Some(group) = self.group_of(token) else {
            let token = self.tokens.list.get(token).or(self.tokens.list.last());
            return self.locate_line(token.map_or(1, |token| token.origin.line));
        };
        let index = Self::written_boundary(group, token).unwrap_or_else(|| {
            let first_macro = group.written.start + group.same_prefix;
            let text = self.tokens.list[token].text;
            let earlier = &self.tokens.list[group.expanded.start + group.same_prefix..token];
            let rank = earlier.iter().filter(|token| token.text == text).count();
            let mut alike = (first_macro..group.written.end).filter(|&i| self.written[i].text == text);
            alike.nth(rank).unwrap_or(first_macro)
        });
        self.locate_bytes(self.written[index.min(group.written.end - 1)].bytes.clone())
    }

    /// The text of a line, without the blanks around it.
    pub fn locate_line(&self, line: u32) -> Location {
        let start = self.lines.start_of(line);
        let text = self.source[start..].split(|b| matches!(b, b'\n' | b'\r')).next().unwrap_or_default();
        let start = start + text.len() - text.trim_ascii_start().len();
        self.locate_bytes(start..start + text.trim_ascii().len())
    }

    fn locate_bytes(&self, bytes: Range<usize>) -> Location {
        let line = self.lines.line_of(bytes.start);
        let before = &self.source[self.lines.start_of(line).min(bytes.start)..bytes.start];
        let column = String::from_utf8_lossy(before).chars().count() as u32 + 1;
        Location { line, column, bytes }
    }
}
