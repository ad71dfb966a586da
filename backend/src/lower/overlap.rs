//! The run-time test that nothing which the region writes has a second name.

use polyloom_presburger::{Aff, Dim, PwAff, Set};
use polyloom_scop::{Array, BinaryOp, Comparison, InputId, Layout, Origin, Storage, Type};

use super::Lowering;
use super::row_overlap::Pieces;
use crate::ir::{Linear, Op, Ty, Value};
use crate::{Error, Result};

/// No object is this large, and a few such offsets add up without wrapping.
const MAX_OFFSET: i64 = 1 << 57;

/// Memory that the region reaches through one pointer.
struct Object<'a> {
    name: &'a str,
    base: InputId,
    offset: i64,
    /// Zero for a single value.
    pitch: i64,
    bytes: i64,
    is_written: bool,
    reach: Reach<'a>,
}

enum Reach<'a> {
    /// The elements, and whether some may never be touched, so that their offsets can be anything.
    Elements { array: &'a Array, touched: Set, is_speculative: bool },
    /// One value, for these parameters.
    Input(&'a Set),
    /// These entries of a table of pointers.
    Table(Set),
}

/// The addresses `start..end`, if `is_used`.
#[derive(Clone, Copy)]
struct Span {
    is_used: Value,
    start: Value,
    end: Value,
}

/// The tests that are still to be made.
pub struct Overlaps<'a> {
    objects: Vec<Object<'a>>,
    spans: Vec<Option<Span>>,
    pending: Vec<[usize; 2]>,
    /// The written objects that may overlap themselves.
    own: Vec<usize>,
}

impl Overlaps<'_> {
    pub fn description(&self) -> Option<String> {
        let pair =
            |[a, b]: &[usize; 2]| format!("`{}` and `{}`", self.objects[*a].name, self.objects[*b].name);
        let pairs: Vec<String> = self.pending.iter().map(pair).collect();
        (!pairs.is_empty())
            .then(|| format!("tests at run time that these do not overlap: {}", pairs.join(", ")))
    }
}

impl Object<'_> {
    fn layout(&self) -> &Layout {
        if let Reach::Elements { array, .. } = self.reach { &array.layout } else { &Layout::Dense }
    }

    fn has_rows(&self) -> bool {
        matches!(self.layout(), Layout::Rows { .. })
    }

    /// Takes in the next field of the same structs, so that one test serves for both.
    fn absorb(&mut self, next: &Self) -> bool {
        let is_alike = match (&self.reach, &next.reach) {
            (
                Reach::Elements { array: a, touched: x, is_speculative: false },
                Reach::Elements { array: b, touched: y, is_speculative: false },
            ) => a.rank() == 1 && b.rank() == 1 && x.plain_is_equal(y),
            _ => false,
        };
        let fits = is_alike && self.is_other_field(next) && next.offset == self.offset + self.bytes;
        if fits {
            self.bytes += next.bytes;
            self.is_written |= next.is_written;
        }
        fits
    }

    /// Whether the two are different fields of the same struct, or of the same array of structs.
    fn is_other_field(&self, other: &Self) -> bool {
        let distance = other.offset - self.offset;
        self.base == other.base
            && self.pitch == other.pitch
            && !(self.has_rows() || other.has_rows())
            && match self.pitch {
                0 => distance >= self.bytes || -distance >= other.bytes,
                pitch => (self.bytes..=pitch - other.bytes).contains(&distance.rem_euclid(pitch)),
            }
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn overlap_tests(&self) -> Result<Overlaps<'a>> {
        let objects = self.objects()?;
        let mut pending = Vec::new();
        for (i, a) in objects.iter().enumerate() {
            polyloom_presburger::tick(objects.len() as u64)?;
            for (j, b) in objects.iter().enumerate().skip(i + 1) {
                let provenance = |object: &Object| self.scop.inputs[object.base.0].provenance;
                // What is known of a table says nothing of its rows.
                let excluded = a.base != b.base
                    && !(a.has_rows() || b.has_rows())
                    && provenance(a).excludes(provenance(b));
                if (a.is_written || b.is_written) && !excluded && !a.is_other_field(b) {
                    pending.push([i, j]);
                }
            }
        }
        let own = (0..objects.len())
            .filter(|at| objects[*at].is_written && *objects[*at].layout() != Layout::Dense)
            .collect();
        Ok(Overlaps { spans: vec![None; objects.len()], objects, pending, own })
    }

    /// Makes the tests that need no input beyond those obtained so far.
    pub(super) fn check_overlap(&mut self, tests: &mut Overlaps, known: &Set) -> Result<()> {
        let is_ready: Vec<bool> = tests.objects.iter().map(|object| self.can_measure(object)).collect();
        let ready = tests.pending.extract_if(.., |pair| pair.iter().all(|at| is_ready[*at]));
        let (mut with_rows, plain): (Vec<_>, Vec<_>) =
            ready.partition(|pair| pair.iter().any(|at| tests.objects[*at].has_rows()));
        let own: Vec<usize> = tests.own.extract_if(.., |at| is_ready[*at]).collect();
        for &at in own.iter().filter(|at| !tests.objects[**at].has_rows()) {
            tests.spans[at] = Some(self.span(&tests.objects[at], known)?);
        }
        for pair in plain {
            let [first, second] = pair.map(|at| match tests.spans[at] {
                Some(span) => Ok(span),
                None => self.span(&tests.objects[at], known).map(|span| *tests.spans[at].insert(span)),
            });
            let apart = self.apart(first?, second?);
            let [a, b] = pair.map(|at| tests.objects[at].name);
            self.require(apart, format!("`{a}` and `{b}` may overlap"));
        }
        for (at, object) in tests.objects.iter().enumerate().filter(|(_, object)| object.is_written) {
            let partners = with_rows.extract_if(.., |pair| pair.contains(&at));
            let others = partners
                .map(|[a, b]| self.pieces(&tests.objects[a + b - at], known))
                .collect::<Result<Vec<_>>>()?;
            if !others.is_empty() || object.has_rows() && own.contains(&at) {
                let written = self.pieces(object, known)?;
                self.require_pieces_apart(written, &others, object.name)?;
            }
        }
        Ok(())
    }

    fn pieces(&mut self, object: &Object, known: &Set) -> Result<Pieces> {
        let Span { is_used, start, end } = self.span(object, known)?;
        let (length, zero) =
            (self.builder.binary(BinaryOp::Sub, end, start), self.builder.number(Type::I64, 0));
        let (Reach::Elements { array, touched, .. }, true) = (&object.reach, object.has_rows()) else {
            return Ok(Pieces { count: self.builder.cast(is_used, Type::I64), table: None, start, length });
        };
        let [first, last] = self.ends(touched, 0, array, known)?;
        let (count, distance) =
            (self.builder.index(last - first.clone() + 1), self.builder.index(first * 8 + object.offset));
        let table =
            self.builder.op(Ty::scalar(Type::Pointer), Op::Offset(self.inputs[object.base.0], distance));
        Ok(Pieces { count: self.builder.select(is_used, count, zero), table: Some(table), start, length })
    }

    /// The least and the greatest subscript in one dimension, if any element is touched.
    fn ends(&mut self, touched: &Set, dimension: usize, array: &Array, known: &Set) -> Result<[Linear; 2]> {
        let known = known.intersect(&touched.params()?.coalesce()?.unshifted_simple_hull()?.into())?;
        let [least, greatest] = limits(touched, dimension, array)?;
        Ok([self.parameter_value(&least, &known)?, self.parameter_value(&greatest, &known)?])
    }

    fn can_measure(&self, object: &Object) -> bool {
        let is_known = |set: &Set| {
            set.drop_unused_params()
                .space()
                .param_ids()
                .iter()
                .all(|id| self.parameters.contains_key(id.name()))
        };
        let has_sizes = match &object.reach {
            Reach::Input(when) => is_known(when),
            Reach::Table(entries) => is_known(entries),
            Reach::Elements { array, touched, .. } => {
                let mut extents = array.extents.iter().skip(1).flatten();
                let has_strides = !matches!(&array.layout, Layout::Strided(strides) if strides.iter().any(|it| it.0 >= self.inputs.len()));
                has_strides
                    && is_known(touched)
                    && extents.all(|extent| extent.to_set().is_ok_and(|graph| is_known(&graph)))
            }
        };
        self.inputs.len() == self.scop.inputs.len() || (object.base.0 < self.inputs.len() && has_sizes)
    }

    fn objects(&self) -> Result<Vec<Object<'a>>> {
        let mut objects: Vec<Object> = Vec::new();
        let arrays = self
            .scop
            .programs()
            .flat_map(|program| program.arrays.iter().enumerate().map(move |it| (program, it)));
        for (program, (id, array)) in arrays {
            let Storage::Memory { base, offset, pitch } = array.storage else { continue };
            let (mut touched, mut is_written, mut is_speculative) = (None::<Set>, false, false);
            for statement in &program.statements {
                for access in statement.accesses.iter().filter(|access| access.array.0 == id) {
                    let elements = access.relation.intersect_domain(&statement.domain)?.range()?;
                    touched = Some(touched.map_or(Ok(elements.clone()), |so_far| so_far.union(&elements))?);
                    is_written |= access.is_write();
                    is_speculative |= access.conditional || !access.relation.plain_is_single_valued();
                }
            }
            let Some(touched) = touched else { continue };
            let touched = touched.reset_tuple_id();
            // What a survey reads, the region mostly reads too.
            let covers = |known: &Object| {
                matches!(&known.reach, Reach::Elements { array: same, touched: all, .. }
                    if (same.storage, &same.layout, &same.name) == (array.storage, &array.layout, &array.name)
                        && touched.is_subset(all).unwrap_or(false))
            };
            if objects.iter().any(covers) {
                continue;
            }
            if let Layout::Rows { .. } = array.layout {
                let reach = Reach::Table(touched.project_out(Dim::Set, 1, array.rank() - 1)?);
                objects.push(Object {
                    name: &array.name,
                    base,
                    offset,
                    pitch: 8,
                    bytes: 8,
                    is_written: false,
                    reach,
                });
            }
            let object = Object {
                name: &array.name,
                base,
                offset,
                pitch: if array.rank() == 0 { 0 } else { pitch.into() },
                bytes: array.element.bytes().into(),
                is_written,
                reach: Reach::Elements { array, touched, is_speculative },
            };
            if !objects.iter_mut().any(|earlier: &mut Object| earlier.absorb(&object)) {
                objects.push(object);
            }
        }
        for input in &self.scop.inputs {
            if let Origin::Load { base, offset, when } = &input.origin {
                let (name, bytes, reach) = (&input.name, input.ty.bytes().into(), Reach::Input(when));
                objects.push(Object {
                    name,
                    base: *base,
                    offset: *offset,
                    pitch: 0,
                    bytes,
                    is_written: false,
                    reach,
                });
            }
        }
        Ok(objects)
    }

    /// The bytes of the smallest box around what is touched. All arithmetic here wraps.
    fn span(&mut self, object: &Object, known: &Set) -> Result<Span> {
        // Rows count from their own pointers.
        let (base, offset) = match *object.layout() {
            Layout::Rows { offset } => (self.builder.number(Type::I64, 0), offset),
            _ => (self.builder.cast(self.inputs[object.base.0], Type::I64), object.offset),
        };
        let entries = Array::new(object.name, Type::U64, vec![None], Storage::Local);
        let mut ends = [offset, offset + object.bytes].map(|offset| {
            let offset = self.builder.number(Type::I64, offset);
            self.builder.binary(BinaryOp::Add, base, offset)
        });
        let (array, touched, is_speculative) = match &object.reach {
            Reach::Input(when) => {
                return Ok(Span {
                    is_used: self.parameter_condition(when, known)?,
                    start: ends[0],
                    end: ends[1],
                });
            }
            Reach::Elements { array, touched, is_speculative } => {
                (*array, touched.coalesce()?, *is_speculative)
            }
            Reach::Table(touched) => (&entries, touched.coalesce()?, false),
        };
        // A subscript of 64 bits may wrap around in the source, where the model's does not.
        let is_wide = |input: &polyloom_scop::Input| {
            input.ty == Type::U64 && touched.space().find_dim_by_name(Dim::Param, &input.name).is_some()
        };
        let is_speculative = is_speculative || self.scop.inputs.iter().any(is_wide);
        let used = touched.params()?.coalesce()?;
        let is_used = self.parameter_condition(&used, known)?;
        if let Layout::Strided(strides) = &array.layout {
            let ranges = (0..array.rank()).map(|dimension| self.ends(&touched, dimension, array, known));
            let ranges = ranges.collect::<Result<Vec<_>>>()?;
            return Ok(self.strided_span(
                object,
                Span { is_used, start: ends[0], end: ends[1] },
                strides,
                ranges,
            ));
        }
        let mut stride = self.builder.number(Type::I64, object.pitch);
        let mut true_stride = self.builder.number(Type::F64, object.pitch);
        for (dimension, extent) in array.extents.iter().enumerate().skip(object.has_rows().into()).rev() {
            for (end, subscript) in ends.iter_mut().zip(self.ends(&touched, dimension, array, known)?) {
                if subscript == Linear::from(0) {
                    continue;
                }
                let subscript = self.builder.index(subscript);
                if is_speculative {
                    self.require_small_offset(is_used, subscript, true_stride);
                }
                let bytes = self.builder.binary(BinaryOp::Mul, subscript, stride);
                *end = self.builder.binary(BinaryOp::Add, *end, bytes);
            }
            if let Some(extent) = extent.as_ref().filter(|_| dimension > 0) {
                let extent = self.parameter_value(extent, known)?;
                let extent = self.builder.index(extent);
                stride = self.builder.binary(BinaryOp::Mul, stride, extent);
                let extent = self.builder.cast(extent, Type::F64);
                true_stride = self.builder.binary(BinaryOp::Mul, true_stride, extent);
            }
        }
        Ok(Span { is_used, start: ends[0], end: ends[1] })
    }

    /// Widens the span of the first element by each dimension. No two written elements meet if each
    /// stride passes all that the shorter ones reach together.
    fn strided_span(
        &mut self,
        object: &Object,
        mut span: Span,
        inputs: &[InputId],
        ranges: Vec<[Linear; 2]>,
    ) -> Span {
        let mut strides: Vec<Value> =
            inputs.iter().map(|input| self.builder.cast(self.inputs[input.0], Type::I64)).collect();
        strides.push(self.builder.number(Type::I64, 1));
        let [zero, pitch] = [0, object.pitch].map(|number| self.builder.number(Type::I64, number));
        let mut steps = Vec::new();
        for (stride, range) in strides.into_iter().zip(ranges) {
            let [true_stride, true_pitch] = [stride, pitch].map(|it| self.builder.cast(it, Type::F64));
            let true_bytes = self.builder.binary(BinaryOp::Mul, true_stride, true_pitch);
            let range = range.map(|end| self.builder.index(end));
            range.iter().for_each(|end| self.require_small_offset(span.is_used, *end, true_bytes));
            let builder = &mut self.builder;
            let (bytes, is_forwards) =
                (builder.binary(BinaryOp::Mul, stride, pitch), builder.compare(Comparison::Ge, stride, zero));
            let [a, b] = range.map(|end| builder.binary(BinaryOp::Mul, end, bytes));
            let (low, high) = (builder.select(is_forwards, a, b), builder.select(is_forwards, b, a));
            (span.start, span.end) = (
                builder.binary(BinaryOp::Add, span.start, low),
                builder.binary(BinaryOp::Add, span.end, high),
            );
            let backwards = builder.binary(BinaryOp::Sub, zero, bytes);
            let is_single = builder.compare(Comparison::Eq, range[0], range[1]);
            steps.push((
                builder.select(is_forwards, bytes, backwards),
                builder.binary(BinaryOp::Sub, high, low),
                is_single,
            ));
        }
        for (own, &(step, _, is_single)) in steps.iter().enumerate().filter(|_| object.is_written) {
            let (builder, mut reached) = (&mut self.builder, zero);
            for (_, &(other, reach, _)) in steps.iter().enumerate().filter(|(at, _)| *at != own) {
                let is_shorter = builder.compare(Comparison::Le, other, step);
                let reach = builder.select(is_shorter, reach, zero);
                reached = builder.binary(BinaryOp::Add, reached, reach);
            }
            let (passes, is_unused) =
                (builder.compare(Comparison::Gt, step, reached), builder.not(span.is_used));
            let is_fine = [is_single, is_unused]
                .into_iter()
                .fold(passes, |any, it| builder.binary(BinaryOp::Or, any, it));
            self.require(is_fine, format!("the strides of `{}` may lead to one element twice", object.name));
        }
        span
    }

    /// The offset of an element that is really touched cannot wrap; that of any other must be tested.
    fn require_small_offset(&mut self, is_used: Value, subscript: Value, stride: Value) {
        let builder = &mut self.builder;
        let subscript = builder.cast(subscript, Type::F64);
        let offset = builder.binary(BinaryOp::Mul, subscript, stride);
        let [low, high] = [-MAX_OFFSET, MAX_OFFSET].map(|limit| builder.number(Type::F64, limit));
        let (above, below) =
            (builder.compare(Comparison::Gt, offset, low), builder.compare(Comparison::Lt, offset, high));
        let (small, unused) = (builder.binary(BinaryOp::And, above, below), builder.not(is_used));
        let fine = builder.binary(BinaryOp::Or, unused, small);
        self.require(fine, "a subscript may be too large");
    }

    /// Differences are compared, not addresses, so a span may cross either end of the address space.
    fn apart(&mut self, a: Span, b: Span) -> Value {
        let builder = &mut self.builder;
        let both_used = builder.binary(BinaryOp::And, a.is_used, b.is_used);
        let (mut apart, zero) = (builder.not(both_used), builder.number(Type::I64, 0));
        for (first, second) in [(a, b), (b, a)] {
            let gap = builder.binary(BinaryOp::Sub, second.start, first.end);
            let follows = builder.compare(Comparison::Ge, gap, zero);
            apart = builder.binary(BinaryOp::Or, apart, follows);
        }
        apart
    }
}

/// The least and the greatest subscript in one dimension.
fn limits(touched: &Set, dimension: usize, array: &Array) -> Result<[PwAff; 2]> {
    match (touched.dim_min(dimension), touched.dim_max(dimension), &array.extents[dimension]) {
        (Ok(least), Ok(greatest), _) => Ok([least.coalesce()?, greatest.coalesce()?]),
        (Err(error), _, _) | (_, Err(error), _) if error.is_budget_exhausted() => Err(error.into()),
        (_, _, Some(extent)) if dimension > 0 => {
            Ok([Aff::zero(&extent.domain_space()).into(), extent.add_constant(-1)])
        }
        _ => Err(Error::unsupported(format!(
            "the part of `{}` that is touched has no bound, so overlap cannot be tested; `restrict` would help",
            array.name
        ))),
    }
}
