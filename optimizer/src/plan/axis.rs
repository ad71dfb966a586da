//! One loop of a schedule that is being built.

use std::collections::BTreeMap;

use polyloom_presburger::{Aff, Dim, Set, UnionPwAff};
use polyloom_schedule_tree::{Band, LoopType, Member, Node};
use polyloom_scop::LoopMark;

use super::matrix::Row;
use crate::Result;

/// A function of the instances of each statement, by the statement's position.
#[derive(Clone, Debug, Default)]
pub struct Axis(pub BTreeMap<usize, Aff>);

/// The coefficients of the statement's dimensions outside floors.
pub fn linear_part(aff: &Aff) -> Row {
    (0..aff.dim(Dim::In)).map(|d| aff.coefficient(Dim::In, d).to_i64().unwrap_or(i64::MAX)).collect()
}

impl Axis {
    pub fn of(&self, statement: usize) -> &Aff {
        &self.0[&statement]
    }

    pub fn row(&self, statement: usize) -> Row {
        linear_part(self.of(statement))
    }

    pub fn map(&self, change: impl Fn(&Aff) -> polyloom_presburger::Result<Aff>) -> Result<Self> {
        Ok(Self(self.0.iter().map(|(s, aff)| Ok((*s, change(aff)?))).collect::<Result<_>>()?))
    }

    /// The sum, for the statements that have both.
    pub fn plus(&self, other: &Self) -> Result<Self> {
        let both = self.0.iter().filter_map(|(s, aff)| Some((s, aff, other.0.get(s)?)));
        Ok(Self(both.map(|(s, a, b)| Ok((*s, a.add(b)?))).collect::<Result<_>>()?))
    }

    /// The number of the block of `size` values.
    pub fn block(&self, size: i64) -> Result<Self> {
        self.map(|aff| Ok(aff.scale_down(size)?.floor()))
    }

    /// The position within the block of `size` values.
    pub fn within(&self, size: i64) -> Result<Self> {
        self.map(|aff| aff.modulo(size))
    }

    /// A band member that keeps all its statements in one loop.
    pub fn member(&self, statements: impl IntoIterator<Item = usize>) -> Result<Member> {
        let mut all = UnionPwAff::empty();
        for statement in statements {
            all = all.union_add(&self.of(statement).clone().into())?;
        }
        Ok(Member::new(all).with_loop_type(LoopType::Atomic))
    }
}

/// A band of one member below marks for it.
pub fn marked(marks: impl IntoIterator<Item = LoopMark>, band: Band, child: Node) -> Node {
    marks.into_iter().fold(Node::band(band, child), |node, mark| Node::mark(mark.to_id(), node))
}

/// The band with code of its own for `part`, which keeps its statements in one loop there too.
pub fn isolated(mut band: Band, part: Set) -> Band {
    band.members.iter_mut().for_each(|member| member.isolated_loop_type = LoopType::Atomic);
    band.with_isolate(part)
}
