//! How accesses move through memory: what the cost model knows about a statement.

use polyloom_presburger::{Aff, Dim, PwAff};
use polyloom_scop::nest::MAX_INTERLEAVED;
use polyloom_scop::{Access, Array, Expr, ExprKind, Statement, Storage, Subscript};

use super::axis::linear_part;
use super::matrix::{Row, dot, restrict};

/// A row of at most so many bytes is a tuple, such as a pixel, and not a dimension to loop over.
const TUPLE_BYTES: i64 = 64;

/// What one step in some direction does to an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// To the same element.
    Zero,
    /// To the next element.
    Unit,
    /// To the previous element.
    Backward,
    /// To a nearby element that is no neighbour.
    Near,
    /// To another cache line.
    Far,
}

/// One subscript as a function of the statement's dimensions.
#[derive(Clone, Debug)]
pub struct Movement {
    pub linear: Row,
    /// The dimensions that it also depends on through floors, pieces or data.
    pub irregular: Vec<bool>,
}

/// The function without the rounding of its outermost floors: zero for a remainder.
fn trend(function: &Aff) -> polyloom_presburger::Result<Aff> {
    let mut floors = function.floors().into_iter();
    floors.try_fold(function.clone(), |sum, (factor, quotient)| {
        sum.add(&quotient.sub(&quotient.floor())?.scale(factor))
    })
}

/// Whether a dimension of the statement may change a value. A scalar can be anything in each instance.
fn depends_on(statement: &Statement, value: &Expr, dimension: usize) -> bool {
    let in_function = |function: &PwAff| function.involves_dims(Dim::In, dimension, 1).unwrap_or(true);
    value.any(&mut |part| match part.kind() {
        ExprKind::Affine(function) => in_function(function),
        ExprKind::Holds(set) => set.involves_dims(Dim::Set, dimension, 1).unwrap_or(true),
        ExprKind::Load(access) => {
            let subscripts = &statement.accesses[*access].subscripts;
            subscripts.is_empty()
                || subscripts.iter().any(|subscript| match subscript {
                    Subscript::Data(inner) => depends_on(statement, inner, dimension),
                    Subscript::Affine(function) => in_function(function),
                    _ => true,
                })
        }
        _ => false,
    })
}

impl Movement {
    fn of(function: Option<&PwAff>, dimensions: usize) -> Self {
        let pieces: Vec<Aff> = function.iter().flat_map(|f| f.pieces()).map(|piece| piece.1).collect();
        let (linear, hidden) = match &pieces[..] {
            [only] => (
                linear_part(&trend(only).unwrap_or(only.clone())),
                only.floors().into_iter().map(|floor| floor.1).collect(),
            ),
            _ => (vec![0; dimensions], pieces),
        };
        let involves = |d| {
            function.is_none()
                || hidden.iter().any(|aff: &Aff| aff.involves_dims(Dim::In, d, 1).unwrap_or(true))
        };
        Self { linear, irregular: (0..dimensions).map(involves).collect() }
    }

    pub fn of_data(statement: &Statement, value: &Expr) -> Self {
        let dimensions = statement.domain.dim(Dim::Set);
        Self {
            linear: vec![0; dimensions],
            irregular: (0..dimensions).map(|d| depends_on(statement, value, d)).collect(),
        }
    }

    pub fn step(&self, direction: &[i64]) -> Option<i64> {
        let is_regular =
            self.irregular.iter().zip(direction).all(|(irregular, step)| !irregular || *step == 0);
        is_regular.then(|| dot(&self.linear, direction))
    }
}

#[derive(Clone, Debug)]
pub struct Footprint {
    pub array: usize,
    pub is_write: bool,
    pub bytes: i64,
    /// The subscripts, where they are functions of the instance.
    pub functions: Vec<Option<PwAff>>,
    pub subscripts: Vec<Movement>,
    /// Bytes from one subscript to the next, for the dimensions where that is a constant.
    pitches: Vec<Option<i64>>,
}

impl Footprint {
    pub fn all(statement: &Statement, arrays: &[Array]) -> Vec<Self> {
        statement.accesses.iter().map(|access| Self::of(statement, access, &arrays[access.array.0])).collect()
    }

    fn of(statement: &Statement, access: &Access, array: &Array) -> Self {
        let derived = access.subscripts.is_empty().then(|| access.relation.as_pw_multi_aff().ok()).flatten();
        let function = |dimension: usize| match access.subscripts.get(dimension) {
            Some(Subscript::Affine(function)) => Some(function.clone()),
            _ => derived.as_ref()?.at(dimension).ok(),
        };
        let functions: Vec<_> = (0..array.rank()).map(function).collect();
        let bytes = i64::from(array.element.bytes());
        let mut pitch =
            Some(if let Storage::Memory { pitch, .. } = array.storage { pitch.into() } else { bytes });
        let mut pitches = vec![None; array.rank()];
        for (slot, extent) in pitches.iter_mut().zip(&array.extents).rev() {
            *slot = pitch;
            pitch = pitch
                .zip(extent.as_ref().and_then(constant))
                .and_then(|(pitch, extent)| pitch.checked_mul(extent));
        }
        let dimensions = access.relation.dim(Dim::In);
        let movement = |(dimension, function): (usize, &Option<PwAff>)| match access.subscripts.get(dimension)
        {
            Some(Subscript::Data(value)) => Movement::of_data(statement, value),
            _ => Movement::of(function.as_ref(), dimensions),
        };
        let subscripts = functions.iter().enumerate().map(movement).collect();
        Self { array: access.array.0, is_write: access.is_write(), bytes, functions, subscripts, pitches }
    }

    pub fn stride(&self, direction: &[i64]) -> Stride {
        let steps: Vec<_> = self.subscripts.iter().map(|subscript| subscript.step(direction)).collect();
        let Some(moving) = steps.iter().position(|step| *step != Some(0)) else { return Stride::Zero };
        let is_last = moving + 1 == steps.len();
        match steps[moving].zip(self.pitches[moving]).map(|(step, pitch)| step.saturating_mul(pitch)) {
            Some(bytes) if bytes == self.bytes && is_last => Stride::Unit,
            Some(bytes) if bytes == -self.bytes && is_last => Stride::Backward,
            Some(bytes) if (-TUPLE_BYTES..=TUPLE_BYTES).contains(&bytes) => Stride::Near,
            _ => Stride::Far,
        }
    }

    /// Whether a step in this direction skips a few elements of a dense row.
    pub fn is_interleaved(&self, direction: &[i64]) -> bool {
        let Some((last, rows)) = self.subscripts.split_last() else { return false };
        rows.iter().all(|row| row.step(direction) == Some(0))
            && last.step(direction).is_some_and(|step| (2..=MAX_INTERLEAVED).contains(&step))
            && self.pitches.last() == Some(&Some(self.bytes))
    }

    /// Tells apart the buffers of an array whose first subscript takes turns, as `t % 2` does.
    pub fn buffer(&self) -> Option<String> {
        let turns = self.subscripts.len() > 1 && self.subscripts[0].irregular.contains(&true);
        turns.then(|| self.subscript(0))?.map(|subscript| subscript.to_string())
    }

    pub fn involves(&self, dimension: usize) -> bool {
        self.subscripts.iter().any(|s| s.linear[dimension] != 0 || s.irregular[dimension])
    }

    /// The directions within `free` along which it keeps returning to the same elements.
    pub fn reuse(&self, free: &[Row]) -> Vec<Row> {
        self.subscripts.iter().fold(free.to_vec(), |free, subscript| restrict(free, &subscript.linear))
    }

    /// The one affine expression of a subscript, if it has only one.
    pub fn subscript(&self, dimension: usize) -> Option<Aff> {
        single_piece(self.functions[dimension].as_ref()?)
    }

    /// Whether the two evidently name the same element in each instance.
    pub fn same_element(&self, other: &Self) -> bool {
        let same = |d| {
            self.subscript(d)
                .zip(other.subscript(d))
                .is_some_and(|(a, b)| a.sub(&b).is_ok_and(|d| d.plain_is_zero()))
        };
        self.array == other.array && (0..self.functions.len()).all(same)
    }
}

pub fn single_piece(function: &PwAff) -> Option<Aff> {
    let mut pieces = function.pieces().into_iter().map(|piece| piece.1);
    let first = pieces.next()?;
    pieces.all(|other| other.plain_is_equal(&first)).then_some(first)
}

pub fn constant(function: &PwAff) -> Option<i64> {
    single_piece(function)?.as_constant()?.to_integer().to_i64()
}

/// Whether the two compute the same from the same elements.
pub fn same_value(a: &Expr, b: &Expr, footprints: &[Footprint]) -> bool {
    let same_root = match (a.kind(), b.kind()) {
        (ExprKind::Load(x), ExprKind::Load(y)) => {
            x == y || footprints.get(*x).zip(footprints.get(*y)).is_some_and(|(x, y)| x.same_element(y))
        }
        _ => a.has_operation_of(b),
    };
    same_root
        && a.ty() == b.ty()
        && a.operands().into_iter().zip(b.operands()).all(|(a, b)| same_value(a, b, footprints))
}
