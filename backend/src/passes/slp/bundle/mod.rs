//! Makes the vector instructions that compute given scalars in given lanes.
//!
//! The user of a bundle says in which type it wants the lanes. That may be a narrower integer than
//! they are, and the low bits of most operations need only the low bits of their operands. The others
//! work in the narrowest type that holds their operands' [values](super::bounds).

mod arithmetic;
mod memory;

use std::collections::{BTreeSet, HashMap};

use polyloom_scop::Type;

use super::bounds::Bounds;
use super::graph::Graph;
use super::shape::Shape;
use crate::ir::{Function, Inst, MemoryId, Op, Ty, Value, wrap};

/// Operands further from the root stay scalar.
const MAX_DEPTH: u32 = 48;
/// With more shapes in one bundle, blending them cannot pay.
const MAX_SHAPES: usize = 3;

/// Scalars of one type. A lane that is `None` may hold anything.
type Lanes = [Option<Value>];

pub struct Addition {
    pub inst: Inst,
    /// The position of the old instruction near which it belongs.
    pub near: usize,
    /// The positions of the scalar accesses that it performs.
    pub performs: Vec<usize>,
}

/// What to add to the code of a graph, and what to change in it.
#[derive(Default)]
pub struct Plan {
    pub additions: Vec<Addition>,
    /// The new way to compute each root.
    pub redefined: HashMap<Value, Op>,
    /// For a scalar that a vector also holds, the extract that gets it from there.
    pub extracts: HashMap<Value, Op>,
    pub crossed: BTreeSet<MemoryId>,
}

pub struct Bundler<'a> {
    graph: &'a Graph<'a>,
    function: &'a mut Function,
    plan: Plan,
    bounds: Bounds,
    bundles: HashMap<(Vec<Option<Value>>, Type), Value>,
    emitted: HashMap<(Ty, Op), Value>,
    /// The integer constants that are not in the graph.
    integers: HashMap<Value, i128>,
    windows: Vec<memory::Window>,
    near: usize,
    depth: u32,
}

fn used(lanes: &Lanes) -> impl Iterator<Item = Value> + '_ {
    lanes.iter().flatten().copied()
}

/// Gives each free lane what a neighbour has, which makes bundles that differ in free lanes alike.
fn filled<T: Copy>(lanes: impl IntoIterator<Item = Option<T>>) -> Vec<T> {
    let lanes: Vec<_> = lanes.into_iter().collect();
    let mut latest = *lanes.iter().flatten().next().expect("a bundle has a lane");
    let fill = |lane: Option<T>| {
        latest = lane.unwrap_or(latest);
        latest
    };
    lanes.into_iter().map(fill).collect()
}

impl<'a> Bundler<'a> {
    pub fn new(graph: &'a Graph<'a>, function: &'a mut Function) -> Self {
        let (plan, bounds, bundles, emitted, integers, windows) = Default::default();
        Self { graph, function, plan, bounds, bundles, emitted, integers, windows, near: 0, depth: 0 }
    }

    pub fn finish(self) -> Plan {
        self.plan
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.function.ty(value)
    }

    /// Says that what follows is for the root `value`.
    pub fn start_at(&mut self, value: Value) {
        self.near = self.graph.positions[&value];
    }

    pub fn redefine(&mut self, value: Value, op: Op) {
        self.plan.redefined.insert(value, op);
    }

    /// Adds a pure operation, unless it has been added before.
    pub fn emit(&mut self, ty: Ty, op: Op) -> Value {
        *self.emitted.entry((ty, op)).or_insert_with_key(|(_, op)| {
            let value = self.function.new_value(ty);
            self.plan.additions.push(Addition {
                inst: Inst::Let(value, op.clone()),
                near: self.near,
                performs: Vec::new(),
            });
            value
        })
    }

    /// The vector of these scalars.
    pub fn whole(&mut self, scalars: &[Value]) -> Value {
        self.vector(&scalars.iter().copied().map(Some).collect::<Vec<_>>(), self.ty(scalars[0]).scalar)
    }

    /// The lanes converted to `want`, which is their own type or an integer that is no wider.
    fn vector(&mut self, lanes: &Lanes, want: Type) -> Value {
        let key = (lanes.to_vec(), want);
        if let Some(known) = self.bundles.get(&key) {
            return *known;
        }
        self.depth += 1;
        let ty = Ty { scalar: want, lanes: lanes.len() as u32 };
        let vector = self.bundle(lanes, ty).unwrap_or_else(|| self.gather(lanes, ty));
        self.depth -= 1;
        self.bundles.insert(key, vector);
        vector
    }

    fn shape(&self, value: Value, ty: Ty) -> Shape {
        Shape::of(value, self.graph, self.function, ty.lanes)
    }

    fn bundle(&mut self, lanes: &Lanes, ty: Ty) -> Option<Value> {
        let scalars: Vec<_> = used(lanes).collect();
        let is_exhausted = self.depth > MAX_DEPTH || self.bundles.len() > 4 * self.graph.insts.len();
        if is_exhausted
            || scalars.iter().all(|scalar| *scalar == scalars[0])
            || !self.graph.are_independent(&scalars)
        {
            return None;
        }
        let mut shapes = Vec::new();
        for shape in scalars.iter().map(|scalar| self.shape(*scalar, ty)) {
            shapes.extend((!shapes.contains(&shape)).then_some(shape));
        }
        let first = *shapes.iter().find(|shape| shape.is_bundle())?;
        let vector = match shapes[..] {
            [Shape::Load(_)] => return self.load(lanes, ty),
            [Shape::Extract(source)] => {
                let lane = |scalar| {
                    if let Some(Op::Extract(_, lane)) = self.graph.op(scalar) { Some(*lane) } else { None }
                };
                let shuffled =
                    self.shuffle(source, source, lanes.iter().map(|scalar| lane((*scalar)?)).collect());
                return Some(self.convert(shuffled, ty.scalar));
            }
            [only] => self.uniform(only, lanes, ty)?,
            _ if shapes.len() > MAX_SHAPES => return None,
            _ => match self.mixed(&shapes, lanes, ty) {
                Some(vector) => vector,
                None => return Some(self.blend(first, lanes, ty)),
            },
        };
        for (lane, scalar) in (0..).zip(lanes) {
            // Loading an element again is as cheap as extracting it.
            let is_computed = |s: &Value| !matches!(self.shape(*s, ty), Shape::Load(_));
            if let Some(scalar) = scalar.filter(|s| self.ty(*s).scalar == ty.scalar && is_computed(s)) {
                self.plan.extracts.entry(scalar).or_insert(Op::Extract(vector, lane));
            }
        }
        Some(vector)
    }

    /// Takes the lanes of one shape from one vector, and the others from another.
    fn blend(&mut self, shape: Shape, lanes: &Lanes, ty: Ty) -> Value {
        let sides: Vec<_> =
            lanes.iter().map(|lane| lane.map(|scalar| u32::from(self.shape(scalar, ty) != shape))).collect();
        let [a, b] = [0, 1].map(|side| {
            let own = lanes.iter().zip(&sides).map(|(lane, on)| lane.filter(|_| *on == Some(side)));
            self.vector(&own.collect::<Vec<_>>(), ty.scalar)
        });
        self.shuffle(
            a,
            b,
            (0..).zip(sides).map(|(lane, side)| Some(lane + side.unwrap_or(0) * ty.lanes)).collect(),
        )
    }

    fn shuffle(&mut self, a: Value, b: Value, picks: Vec<Option<u32>>) -> Value {
        if (0..).zip(&picks).all(|(lane, pick)| pick.is_none_or(|pick| pick == lane)) {
            return a;
        }
        self.emit(self.ty(a), Op::Shuffle(a, b, filled(picks)))
    }

    /// Puts the scalars into their lanes one by one.
    fn gather(&mut self, lanes: &Lanes, ty: Ty) -> Value {
        let scalars: Vec<_> =
            filled(lanes.iter().copied()).into_iter().map(|s| self.convert(s, ty.scalar)).collect();
        let is_uniform = scalars.iter().all(|scalar| *scalar == scalars[0]);
        self.emit(ty, if is_uniform { Op::Splat(scalars[0]) } else { Op::Build(scalars) })
    }

    fn convert(&mut self, value: Value, scalar: Type) -> Value {
        let ty = self.ty(value);
        match self.graph.integer(value).or(self.integers.get(&value).copied()) {
            Some(constant) => self.integer(scalar, constant),
            None if ty.scalar == scalar => value,
            None => self.emit(Ty { scalar, ..ty }, Op::Cast(value)),
        }
    }

    fn integer(&mut self, scalar: Type, constant: i128) -> Value {
        let value = self.emit(Ty::scalar(scalar), Op::Int(wrap(scalar, constant)));
        self.integers.insert(value, wrap(scalar, constant));
        value
    }
}
