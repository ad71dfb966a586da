//! Dataflow through a buffer that a statement of an extension node fills.
//!
//! A copy has some of the counters of the statement that reads the buffer. Which ones is guessed;
//! what is then proved is that this instance ran just before, wrote the element that is read, was
//! the only one to write it, and read nothing that has changed since. Where the last may not hold, the
//! copy is a [snapshot](super::snapshots).

use polyloom_presburger::{Aff, Dim, Map, MultiAff, Space};
use polyloom_scop::{Access, AccessKind, LoopMark, Statement, Subscript};

use super::events::{Leaf, Timeline};
use super::require;
use crate::{Error, Result};

/// The copy that fills what an access reads.
pub struct Source<'a> {
    pub copy: &'a Statement,
    /// The instance of it that each of the reader's sees.
    pub seen: Map,
    /// Whether its operands may change before the reader runs.
    pub is_snapshot: bool,
}

impl<'a> Timeline<'a> {
    /// Whether an extension's statement does nothing but fill one of the arrays from `first_new` on.
    pub fn is_copy(&self, leaf: &Leaf, first_new: usize) -> bool {
        let is_buffer = |array: usize| array >= first_new && self.writes(array).count() == 1;
        let writes: Vec<_> =
            self.statement(leaf).accesses.iter().filter(|access| access.is_write()).collect();
        matches!(writes[..], [write] if write.kind == AccessKind::Write && is_buffer(write.array.0))
    }

    /// The leaf that fills the array, if it is a buffer.
    pub fn copy_into(&self, array: usize) -> Option<(&Leaf, &'a Access)> {
        self.writes(array).find(|write| write.0.origin.is_none())
    }

    /// If `read` goes to a buffer: its source.
    pub fn copy_behind(&self, leaf: &Leaf, read: &Access) -> Result<Option<Source<'a>>> {
        let Some((copy, write)) = self.copy_into(read.array.0) else { return Ok(None) };
        let buffer = &self.program.arrays[read.array.0];
        let fault = |what: &str| format!("`{}` {what}", buffer.name);
        let common = copy.common(leaf);
        let is_before =
            matches!((copy.path.get(common), leaf.path.get(common)), (Some(Some(a)), Some(Some(b))) if a < b);
        require(is_before, || fault("is not filled before it is read"))?;
        let depth = copy.path[..common].iter().filter(|position| position.is_none()).count();
        let (copied, used) = (copy.outer_values(depth)?, leaf.outer_values(depth)?);

        // A copy that the source's reads do not cover might touch memory that does not exist.
        let (filler, reader) = (self.statement(copy), self.statement(leaf));
        let mut seen = None;
        for choice in choices_of_counters(reader.domain.space(), filler.domain.space())? {
            if seen.is_none() && same_subscripts(write, &choice, read)? {
                let instance = choice.to_map()?.intersect_domain(&reader.domain)?;
                let fits = used.apply_domain(&instance)?.is_subset(&copied)?
                    && copied.domain()?.is_subset(&instance.range()?)?;
                seen = fits.then_some(instance);
            }
        }
        let seen = seen.ok_or_else(|| Error::invalid(fault("is not filled with exactly what is read")))?;
        require(is_injective(&copied, write)?, || fault("has an element that is filled twice"))?;

        let mut is_snapshot = false;
        for operand in filler.accesses.iter().filter(|access| !access.is_write()) {
            for (other, change) in self.writes(operand.array.0).filter(|write| write.0.common(copy) >= common)
            {
                let (loaded, stored) = (
                    copied.reverse().apply_range(&operand.relation)?,
                    other.outer_values(depth)?.reverse().apply_range(&change.relation)?,
                );
                is_snapshot |= !loaded.is_disjoint(&stored)?;
            }
        }
        // Threads around both need a buffer each; threads around only one of them must share it.
        let is_threaded = |side: &Leaf, around_both: bool| {
            side.concurrent.iter().any(|c| c.1 == LoopMark::Parallel && (c.0 < common) == around_both)
        };
        let is_split = is_threaded(copy, false) || is_threaded(leaf, false);
        let in_lanes = copy.concurrent.iter().any(|c| c.1 != LoopMark::Parallel && c.0 < common);
        let is_safe = if buffer.is_private { !is_split } else { !is_threaded(copy, true) };
        require(is_safe && !in_lanes && buffer.rank() > 0, || fault("is shared by the wrong threads"))?;
        Ok(Some(Source { copy: filler, seen, is_snapshot }))
    }
}

/// The functions that pick the counters of `part` from those of `whole`, in order.
fn choices_of_counters(whole: &Space, part: &Space) -> Result<Vec<MultiAff>> {
    let mut choices: Vec<Vec<usize>> = vec![Vec::new()];
    for _ in 0..part.dim(Dim::Set) {
        polyloom_presburger::tick(choices.len() as u64)?;
        let extensions = |chosen: &Vec<usize>| {
            let next = chosen.last().map_or(0, |last| last + 1);
            (next..whole.dim(Dim::Set)).map(|d| [&chosen[..], &[d]].concat()).collect::<Vec<_>>()
        };
        choices = choices.iter().flat_map(extensions).collect();
    }
    let space = Space::map_from_domain_and_range(whole, part)?;
    let function = |chosen: &Vec<usize>| {
        let counters = chosen.iter().map(|d| Aff::var(whole, Dim::Set, *d)).collect::<Result<Vec<_>, _>>()?;
        Ok(MultiAff::new(&space, &counters)?)
    };
    choices.iter().map(function).collect()
}

fn same_subscripts(write: &Access, instance: &MultiAff, read: &Access) -> Result<bool> {
    for pair in write.subscripts.iter().zip(&read.subscripts) {
        let (Subscript::Affine(written), Subscript::Affine(read)) = pair else { return Ok(false) };
        let difference = written.pullback(&instance.clone().into())?.sub(read)?;
        if !difference.as_aff().is_some_and(|difference| difference.plain_is_zero()) {
            return Ok(false);
        }
    }
    Ok(!write.subscripts.is_empty() && write.subscripts.len() == read.subscripts.len())
}

/// Whether instances with the same outer values write different elements.
fn is_injective(outer_values: &Map, write: &Access) -> Result<bool> {
    Ok(outer_values.flat_range_product(&write.relation)?.is_injective()?)
}
