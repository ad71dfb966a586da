//! PolyLib's matrices, which isl reads in place of braces.
//!
//! A matrix starts with a line `rows columns`, or `rows columns outputs inputs existentials parameters`.
//! Each row has 0 for an equality or 1 for an inequality, a coefficient for each variable in the order of
//! that line, and the constant. A line with a count may stand first, for a union of so many matrices.

use super::lexer::{Lexeme, Token, tokenize};
use crate::conjunct::Conjunct;
use crate::limits::MAX_DIMENSIONS;
use crate::relation::Relation;
use crate::{Dim, Error, Id, Int, Result, Space, tick};

pub(super) fn starts_with_number(text: &str) -> bool {
    let mut lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim_start);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
    first.is_some_and(|line| line.starts_with(|c: char| c.is_ascii_digit()))
}

struct Reader<'a> {
    text: &'a str,
    /// Ends with [`Token::End`].
    rest: &'a [Lexeme<'a>],
}

/// A map if `is_map`, and else a set, whose inputs must number none.
pub(super) fn read(text: &str, is_map: bool) -> Result<Relation> {
    let lexemes = tokenize(text)?;
    let mut reader = Reader { text, rest: &lexemes };
    let count = if reader.tokens_on_line() == 1 { reader.size(usize::MAX)? } else { 1 };
    let mut union = reader.matrix(is_map, count > 0)?;
    for _ in 1..count {
        let offset = reader.rest[0].offset;
        let next = reader.matrix(is_map, true)?;
        if next.space != union.space {
            return Err(Error::parse(text, offset, Error::mismatch(&union.space, &next.space).cause()));
        }
        union.parts.extend(next.parts);
    }
    if reader.rest[0].token == Token::End {
        Ok(union)
    } else {
        Err(reader.error("expected the end of the text"))
    }
}

impl Reader<'_> {
    fn error(&self, cause: impl Into<String>) -> Error {
        Error::parse(self.text, self.rest[0].offset, cause)
    }

    fn tokens_on_line(&self) -> usize {
        let is_on_line = |pair: &&[Lexeme]| {
            pair[1].token != Token::End && !self.text[pair[0].offset..pair[1].offset].contains(['\n', '\r'])
        };
        1 + self.rest.windows(2).take(6).take_while(is_on_line).count()
    }

    fn number(&mut self) -> Result<Int> {
        let is_negative = self.rest[0].token == Token::Mark(b'-');
        self.rest = &self.rest[usize::from(is_negative)..];
        if self.rest[0].token != Token::Number {
            return Err(self.error("expected a number"));
        }
        let magnitude: Int = self.rest[0].text.parse()?;
        self.rest = &self.rest[1..];
        Ok(if is_negative { -magnitude } else { magnitude })
    }

    fn size(&mut self, most: usize) -> Result<usize> {
        let offset = self.rest[0].offset;
        let size = self.number()?.to_i64().and_then(|size| usize::try_from(size).ok());
        let complaint = || Error::parse(self.text, offset, format!("expected a number from 0 to {most}"));
        size.filter(|size| *size <= most).ok_or_else(complaint)
    }

    fn matrix(&mut self, is_map: bool, is_present: bool) -> Result<Relation> {
        let (offset, is_extended) = (self.rest[0].offset, self.tokens_on_line() > 2);
        if !is_present {
            return Ok(Relation::empty(if is_map { Space::map(0, 0) } else { Space::set(0) }));
        }
        let (height, width) = (self.size(self.rest.len())?, self.size(2 + MAX_DIMENSIONS)?);
        let mut sizes = [width.saturating_sub(2), 0, 0, 0];
        if is_extended {
            for size in &mut sizes {
                *size = self.size(MAX_DIMENSIONS)?;
            }
        }
        let [n_out, n_in, n_hidden, n_param] = sizes;
        if 2 + sizes.iter().sum::<usize>() != width {
            return Err(Error::parse(self.text, offset, "expected a column for each variable, and two more"));
        }
        if n_in > 0 && !is_map {
            return Err(Error::parse(self.text, offset, "expected a set, found a map"));
        }
        tick(width as u64)?;
        let params = Space::from_params((0..n_param).map(|at| Id::new(format!("p{at}"))));
        let space = if is_map { Space::map(n_in, n_out) } else { Space::set(n_out) }.align_params(&params);
        let firsts = [space.offset(Dim::Out), space.offset(Dim::In), space.n_var(), 0];
        let variables = firsts.into_iter().zip(sizes).flat_map(|(first, size)| 1 + first..1 + first + size);
        let columns: Vec<usize> = variables.chain([0]).collect();

        let mut conjunct = Conjunct::universe(width - 2);
        for _ in 0..height {
            tick(1 + width as u64 / 16)?;
            let rows = if self.size(1)? == 0 { &mut conjunct.equalities } else { &mut conjunct.inequalities };
            let row = rows.push_zero();
            for column in &columns {
                rows.set(row, *column, self.number()?);
            }
        }
        Ok(Relation::of(conjunct.quantified(n_hidden)?, space))
    }
}
