//! What the scanner works from: a tree of steps, and the convex pieces that pass through it.

use std::ops::Range;

use polyloom_presburger::{Dim, Id, Map, Set, Space, UnionMap, UnionSet, tick};
use polyloom_schedule_tree::{Band, Kind, LoopType, Node, ScheduleTree};

use crate::affine::{Conjunction, Constraint, Context, Linear, Var};
use crate::shadows::{Shadows, System};
use crate::{Error, Result};

/// The most schedule dimensions of an instance. Scanning recurses, so this bounds its stack.
const MAX_DEPTH: usize = 128;

/// A convex part of one statement at one leaf. The pieces of a leaf are disjoint.
pub(crate) struct Piece {
    /// Leaves are numbered from left to right.
    pub leaf: usize,
    pub space: Space,
    pub shadows: Shadows,
    /// The extension step that adds the piece, if it is not there from the root on.
    pub origin: Option<usize>,
    /// The extension step at which the piece ends, if it only serves to bring the loops there.
    pub end: Option<usize>,
}

pub(crate) enum Step {
    Member(Member, Box<Step>),
    /// Each child comes with the leaves under it.
    Branches {
        ordered: bool,
        children: Vec<(Range<usize>, Step)>,
    },
    /// Adds the pieces that have this number as their origin.
    Extension(usize, Box<Step>),
    Promise(Promise, Box<Step>),
    Mark(Id, Box<Step>),
    Leaf,
}

/// A context node. It holds where instances reach it, and the loops may come there more often than
/// that. So it must not replace a test of anything that the instances depend on.
pub(crate) struct Promise {
    /// What it says of the parameters that first appear in it, which holds regardless.
    pub facts: Conjunction,
    /// All that it says, which may serve to bound the values of instances.
    pub hints: Conjunction,
}

/// How to scan one schedule dimension.
#[derive(Default)]
pub(crate) struct Member {
    pub coincident: bool,
    /// The loop type outside the zones.
    pub loop_type: LoopType,
    pub zones: Vec<Zone>,
    /// Whether the zones apply only inside a zone of the previous member.
    pub continues_zone: bool,
}

/// A part of a dimension that gets code of its own.
pub(crate) struct Zone {
    /// Constraints on the dimensions up to this one.
    pub shape: Conjunction,
    pub loop_type: LoopType,
}

pub(crate) struct Plan {
    pub root: Step,
    pub pieces: Vec<Piece>,
    /// The context as a union; only its hull is among the facts.
    pub cases: Vec<Conjunction>,
}

/// A piece on its way down the tree.
#[derive(Clone)]
pub(crate) struct Draft {
    space: Space,
    system: System,
    origin: Option<usize>,
}

pub(crate) struct Planner<'a> {
    pub context: &'a mut Context,
    pieces: Vec<Piece>,
    cases: Vec<Conjunction>,
    /// The guards above the current node.
    guards: Vec<Set>,
    pub leaves: usize,
    extensions: usize,
    /// Whether instances may have been dropped since the nearest extension above; `None` if there is none.
    drops: Option<bool>,
}

pub(crate) fn times(depth: usize) -> Vec<Linear> {
    (0..depth).map(|depth| Var::time(depth).into()).collect()
}

impl Plan {
    /// Also adds what `promise` and the contexts at the root say to the facts of `context`.
    pub fn of_tree(tree: &ScheduleTree, promise: &Set, context: &mut Context) -> Result<Self> {
        let mut promise = promise.params()?;
        let mut node = &tree.root().children()[0];
        while let Kind::Context(more) = node.kind() {
            promise = promise.intersect(&more.params()?)?;
            node = &node.children()[0];
        }
        let mut planner = Planner::new(&promise, context)?;
        let mut drafts = Vec::new();
        for set in tree.domain().sets() {
            let mut system = System::default();
            system.coordinates = (0..set.space().dim(Dim::Set)).map(|_| system.fresh().into()).collect();
            let disjuncts = planner.context.variables.import_set(&set, &system.coordinates)?;
            planner.split(
                Draft { space: set.space().clone(), system, origin: None },
                disjuncts,
                &mut drafts,
            )?;
        }
        let root = planner.visit(node, drafts, 0)?;
        Ok(planner.finish(root))
    }
}

impl<'a> Planner<'a> {
    pub fn new(promise: &Set, context: &'a mut Context) -> Result<Self> {
        let cases = context.promise(promise)?;
        Ok(Self {
            context,
            pieces: Vec::new(),
            cases,
            guards: Vec::new(),
            leaves: 0,
            extensions: 0,
            drops: None,
        })
    }

    pub fn finish(self, root: Step) -> Plan {
        Plan { root, pieces: self.pieces, cases: self.cases }
    }

    fn visit(&mut self, node: &Node, drafts: Vec<Draft>, depth: usize) -> Result<Step> {
        tick(1)?;
        let child = || &node.children()[0];
        if self.drops == Some(false) {
            self.drops = Some(self.may_drop(node, &drafts)?);
        }
        Ok(match node.kind() {
            Kind::Leaf => self.leaf(drafts, depth)?,
            Kind::Band(band) => self.band(band, child(), drafts, depth)?,
            Kind::Sequence | Kind::Set => {
                let mut children = Vec::new();
                for filter in node.children() {
                    let (first, selected) = (self.leaves, self.filtered(filter, &drafts)?);
                    let step = self.visit(&filter.children()[0], selected, depth)?;
                    children.push((first..self.leaves, step));
                }
                Step::Branches { ordered: matches!(node.kind(), Kind::Sequence), children }
            }
            Kind::Filter(_) => {
                let selected = self.filtered(node, &drafts)?;
                self.visit(child(), selected, depth)?
            }
            Kind::Guard(guard) => {
                let drafts = self.guarded(guard, drafts)?;
                self.guards.push(guard.clone());
                let step = self.visit(child(), drafts, depth)?;
                self.guards.pop();
                step
            }
            Kind::Extension(extension) => self.extension(extension, child(), drafts, depth)?,
            Kind::Expansion { expansion, .. } => {
                let drafts = self.expanded(expansion, &drafts)?;
                self.visit(child(), drafts, depth)?
            }
            Kind::Context(promise) => {
                let known = self.context.variables.parameters().len();
                let (hints, _) = self.context.hull_of(promise, &times(depth))?;
                let is_new = |var: Var| var.level() == 0 && !var.is_floor() && var.index() >= known;
                let facts = hints.iter().filter(|hint| hint.expr.vars().all(is_new)).cloned().collect();
                Step::Promise(Promise { facts, hints }, Box::new(self.visit(child(), drafts, depth)?))
            }
            Kind::Mark(id) => Step::Mark(id.clone(), Box::new(self.visit(child(), drafts, depth)?)),
            _ => {
                return Err(Error::new("the tree has a kind of node that loop generation does not know"));
            }
        })
    }

    fn extension(
        &mut self,
        extension: &UnionMap,
        child: &Node,
        reaching: Vec<Draft>,
        depth: usize,
    ) -> Result<Step> {
        let origin = self.extensions;
        self.extensions += 1;
        let mut added = self.scheduled(extension, Some(origin))?;
        for guard in self.guards.clone() {
            added = self.guarded(&guard, added)?;
        }
        let outer_drops = self.drops.replace(false);
        let step = self.visit(child, [&reaching[..], &added].concat(), depth)?;
        let drops = self.drops == Some(true);
        self.drops = outer_drops.map(|outer| outer || drops);
        // The outer loops follow the pieces at the leaves, but they must come here even for
        // instances that get no further.
        if drops {
            let first = self.pieces.len();
            self.leaf(reaching, depth)?;
            self.pieces[first..].iter_mut().for_each(|piece| piece.end = Some(origin));
        }
        Ok(Step::Extension(origin, Box::new(step)))
    }

    /// Whether some instance of `drafts` may reach none of the children of `node`.
    fn may_drop(&mut self, node: &Node, drafts: &[Draft]) -> Result<bool> {
        let filters = match node.kind() {
            Kind::Guard(_) | Kind::Expansion { .. } => return Ok(true),
            Kind::Sequence | Kind::Set => node.children(),
            Kind::Filter(_) => std::slice::from_ref(node),
            _ => return Ok(false),
        };
        for Draft { space, system, .. } in drafts {
            let mut cells = Vec::new();
            for filter in filters {
                let selected = filter_of(filter).extract_set(space);
                cells.extend(self.context.variables.import_cases(&selected, &system.coordinates)?);
            }
            let cells: Vec<_> = cells.iter().map(Vec::as_slice).collect();
            if !cells.contains(&&[][..])
                && !self.context.assuming(&system.constraints, |c| c.is_covered_by(&cells))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn leaf(&mut self, drafts: Vec<Draft>, depth: usize) -> Result<Step> {
        for Draft { space, system, origin } in drafts {
            require_depth(depth)?;
            if let Some(shadows) = system.into_shadows(depth, self.context)? {
                require_depth(shadows.levels.len() - 1)?;
                self.pieces.push(Piece { leaf: self.leaves, space, shadows, origin, end: None });
            }
        }
        self.leaves += 1;
        Ok(Step::Leaf)
    }

    fn band(&mut self, band: &Band, child: &Node, mut drafts: Vec<Draft>, depth: usize) -> Result<Step> {
        let inner_depth = depth + band.members.len();
        require_depth(inner_depth)?;
        for (member, depth) in band.members.iter().zip(depth..) {
            for mut draft in std::mem::take(&mut drafts) {
                let function = member.schedule.extract_pw_aff(&draft.space);
                let mut cells =
                    self.context.variables.import_function(&function, &draft.system.coordinates)?;
                let equation = |value: Linear| Constraint::zero(value.minus(&Var::time(depth).into()));
                // A band has a value for each instance, so a single cell restricts nothing.
                if cells.len() == 1 {
                    draft.system.constraints.extend(cells.pop().map(|(_, value)| equation(value)));
                    drafts.push(draft);
                    continue;
                }
                let cells = cells
                    .into_iter()
                    .map(|(cell, value)| cell.into_iter().chain([equation(value)]).collect());
                self.split(draft, cells.collect(), &mut drafts)?;
            }
        }
        let isolated = match &band.isolate {
            Some(set) => self.shadows_of(set, inner_depth)?,
            None => Vec::new(),
        };
        let mut step = self.visit(child, drafts, inner_depth)?;
        for (position, member) in band.members.iter().enumerate().rev() {
            let shapes: Vec<_> = isolated.iter().map(|shadows| shadows.range(depth + position)).collect();
            let shapes: Vec<_> = shapes.iter().map(Vec::as_slice).collect();
            let zone = (!shapes.is_empty())
                .then(|| Zone { shape: self.context.hull(&shapes), loop_type: member.isolated_loop_type });
            let (coincident, loop_type) = (member.coincident, member.loop_type);
            let member = Member {
                coincident,
                loop_type,
                zones: zone.into_iter().collect(),
                continues_zone: position > 0,
            };
            step = Step::Member(member, Box::new(step));
        }
        Ok(step)
    }

    /// The disjuncts of a set over `depth` schedule dimensions.
    pub fn shadows_of(&mut self, set: &Set, depth: usize) -> Result<Vec<Shadows>> {
        let mut found = Vec::new();
        for disjunct in self.context.variables.import_set(set, &times(depth))? {
            if !self.context.excludes(&disjunct) {
                found.extend(System::new(disjunct).into_shadows(depth, self.context)?);
            }
        }
        Ok(found)
    }

    /// The drafts of a relation from schedule dimensions to instances.
    pub fn scheduled(&mut self, relation: &UnionMap, origin: Option<usize>) -> Result<Vec<Draft>> {
        let mut drafts = Vec::new();
        for map in relation.maps() {
            self.apply(&map, System::default(), times(map.space().dim(Dim::In)), origin, &mut drafts)?;
        }
        Ok(drafts)
    }

    fn expanded(&mut self, expansion: &UnionMap, drafts: &[Draft]) -> Result<Vec<Draft>> {
        let mut expanded = Vec::new();
        for map in expansion.maps() {
            let source = map.space().domain();
            for Draft { system, origin, .. } in
                drafts.iter().filter(|draft| draft.space.has_equal_tuples(&source))
            {
                self.apply(&map, system.clone(), system.coordinates.clone(), *origin, &mut expanded)?;
            }
        }
        Ok(expanded)
    }

    /// Adds the drafts of the instances that `map` relates `inputs` to.
    fn apply(
        &mut self,
        map: &Map,
        mut system: System,
        mut inputs: Vec<Linear>,
        origin: Option<usize>,
        drafts: &mut Vec<Draft>,
    ) -> Result<()> {
        system.coordinates = (0..map.space().dim(Dim::Out)).map(|_| system.fresh().into()).collect();
        inputs.extend(system.coordinates.iter().cloned());
        let disjuncts = self.context.variables.import_set(&map.wrap(), &inputs)?;
        self.split(Draft { space: map.space().range(), system, origin }, disjuncts, drafts)
    }

    fn filtered(&mut self, node: &Node, drafts: &[Draft]) -> Result<Vec<Draft>> {
        let mut selected = Vec::new();
        for set in filter_of(node).sets() {
            for draft in drafts.iter().filter(|draft| draft.space.has_equal_tuples(set.space())) {
                let disjuncts = self.context.variables.import_set(&set, &draft.system.coordinates)?;
                self.split(draft.clone(), disjuncts, &mut selected)?;
            }
        }
        Ok(selected)
    }

    fn guarded(&mut self, guard: &Set, drafts: Vec<Draft>) -> Result<Vec<Draft>> {
        let disjuncts = self.context.variables.import_set(guard, &times(guard.space().dim(Dim::Set)))?;
        let mut kept = Vec::new();
        for draft in drafts {
            self.split(draft, disjuncts.clone(), &mut kept)?;
        }
        Ok(kept)
    }

    /// Adds the parts of `draft` in each of the disjoint `cells`.
    fn split(&mut self, draft: Draft, cells: Vec<Conjunction>, drafts: &mut Vec<Draft>) -> Result<()> {
        tick(cells.len() as u64)?;
        let count = cells.len();
        for (mut part, cell) in std::iter::repeat_n(draft, count).zip(cells) {
            part.system.constraints.extend(cell);
            if count == 1 || !self.context.excludes(&part.system.constraints) {
                drafts.push(part);
            }
        }
        Ok(())
    }
}

impl Shadows {
    /// Constraints on the dimensions up to `depth` that allow an interval of that dimension.
    pub fn range(&self, depth: usize) -> Conjunction {
        let constraints = self.levels[..=depth + 1].iter().flatten();
        constraints.filter(|constraint| constraint.is_convex_in(Var::time(depth))).cloned().collect()
    }
}

fn filter_of(node: &Node) -> &UnionSet {
    let Kind::Filter(filter) = node.kind() else { unreachable!("the children of a sequence are filters") };
    filter
}

pub(crate) fn require_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(Error::new(format!("a statement has more than {MAX_DEPTH} schedule dimensions")));
    }
    Ok(())
}
