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
    Assumption(Assumption, Box<Step>),
    Mark(Id, Box<Step>),
    Leaf,
}

/// A context node. It holds where instances reach it, and the loops may come there more often than
/// that. So it must not replace a test of anything that the instances depend on.
pub(crate) struct Assumption {
    /// What it says of the parameters that first appear in it, which holds regardless.
    pub facts: Conjunction,
    /// All that it says, which may serve to bound the values of instances.
    pub hints: Conjunction,
}

/// How to scan one schedule dimension.
#[derive(Default)]
pub(crate) struct Member {
    pub coincident: bool,
    /// The loop type outside the option domains.
    pub loop_type: LoopType,
    pub option_domains: Vec<OptionDomain>,
    /// Whether the option domains apply only inside an option domain of the previous member.
    pub continues_option_domain: bool,
}

/// A part of a dimension that gets code of its own.
pub(crate) struct OptionDomain {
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
pub(crate) struct OpenPiece {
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
    /// Also adds what `assumption` and the contexts at the root say to the facts of `context`.
    pub fn of_tree(tree: &ScheduleTree, assumption: &Set, context: &mut Context) -> Result<Self> {
        let mut assumption = assumption.params()?;
        let mut node = &tree.root().children()[0];
        while let Kind::Context(more) = node.kind() {
            assumption = assumption.intersect(&more.params()?)?;
            node = &node.children()[0];
        }
        let mut planner = Planner::new(&assumption, context)?;
        let mut open_pieces = Vec::new();
        for set in tree.domain().sets() {
            let mut system = System::default();
            system.coordinates = (0..set.space().dim(Dim::Set)).map(|_| system.fresh().into()).collect();
            let disjuncts = planner.context.variables.import_set(&set, &system.coordinates)?;
            planner.split(
                OpenPiece { space: set.space().clone(), system, origin: None },
                disjuncts,
                &mut open_pieces,
            )?;
        }
        let root = planner.visit(node, open_pieces, 0)?;
        Ok(planner.finish(root))
    }
}

impl<'a> Planner<'a> {
    pub fn new(assumption: &Set, context: &'a mut Context) -> Result<Self> {
        let cases = context.assume_parameters(assumption)?;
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

    fn visit(&mut self, node: &Node, open_pieces: Vec<OpenPiece>, depth: usize) -> Result<Step> {
        tick(1)?;
        let child = || &node.children()[0];
        if self.drops == Some(false) {
            self.drops = Some(self.may_drop(node, &open_pieces)?);
        }
        Ok(match node.kind() {
            Kind::Leaf => self.leaf(open_pieces, depth)?,
            Kind::Band(band) => self.band(band, child(), open_pieces, depth)?,
            Kind::Sequence | Kind::Set => {
                let mut children = Vec::new();
                for filter in node.children() {
                    let (first, selected) = (self.leaves, self.filtered(filter, &open_pieces)?);
                    let step = self.visit(&filter.children()[0], selected, depth)?;
                    children.push((first..self.leaves, step));
                }
                Step::Branches { ordered: matches!(node.kind(), Kind::Sequence), children }
            }
            Kind::Filter(_) => {
                let selected = self.filtered(node, &open_pieces)?;
                self.visit(child(), selected, depth)?
            }
            Kind::Guard(guard) => {
                let open_pieces = self.guarded(guard, open_pieces)?;
                self.guards.push(guard.clone());
                let step = self.visit(child(), open_pieces, depth)?;
                self.guards.pop();
                step
            }
            Kind::Extension(extension) => self.extension(extension, child(), open_pieces, depth)?,
            Kind::Expansion { expansion, .. } => {
                let open_pieces = self.expanded(expansion, &open_pieces)?;
                self.visit(child(), open_pieces, depth)?
            }
            Kind::Context(assumption) => {
                let known = self.context.variables.parameters().len();
                let (hints, _) = self.context.hull_of(assumption, &times(depth))?;
                let is_new = |var: Var| var.level() == 0 && !var.is_floor() && var.index() >= known;
                let facts = hints.iter().filter(|hint| hint.expr.vars().all(is_new)).cloned().collect();
                Step::Assumption(
                    Assumption { facts, hints },
                    Box::new(self.visit(child(), open_pieces, depth)?),
                )
            }
            Kind::Mark(id) => Step::Mark(id.clone(), Box::new(self.visit(child(), open_pieces, depth)?)),
            _ => {
                return Err(Error::new("the tree has a kind of node that loop generation does not know"));
            }
        })
    }

    fn extension(
        &mut self,
        extension: &UnionMap,
        child: &Node,
        reaching: Vec<OpenPiece>,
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

    /// Whether some instance of `open_pieces` may reach none of the children of `node`.
    fn may_drop(&mut self, node: &Node, open_pieces: &[OpenPiece]) -> Result<bool> {
        let filters = match node.kind() {
            Kind::Guard(_) | Kind::Expansion { .. } => return Ok(true),
            Kind::Sequence | Kind::Set => node.children(),
            Kind::Filter(_) => std::slice::from_ref(node),
            _ => return Ok(false),
        };
        for OpenPiece { space, system, .. } in open_pieces {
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

    pub fn leaf(&mut self, open_pieces: Vec<OpenPiece>, depth: usize) -> Result<Step> {
        for OpenPiece { space, system, origin } in open_pieces {
            require_depth(depth)?;
            if let Some(shadows) = system.into_shadows(depth, self.context)? {
                require_depth(shadows.levels.len() - 1)?;
                self.pieces.push(Piece { leaf: self.leaves, space, shadows, origin, end: None });
            }
        }
        self.leaves += 1;
        Ok(Step::Leaf)
    }

    fn band(
        &mut self,
        band: &Band,
        child: &Node,
        mut open_pieces: Vec<OpenPiece>,
        depth: usize,
    ) -> Result<Step> {
        let inner_depth = depth + band.members.len();
        require_depth(inner_depth)?;
        for (member, depth) in band.members.iter().zip(depth..) {
            for mut open_piece in std::mem::take(&mut open_pieces) {
                let function = member.schedule.extract_pw_aff(&open_piece.space);
                let mut cells =
                    self.context.variables.import_function(&function, &open_piece.system.coordinates)?;
                let equation = |value: Linear| Constraint::zero(value.minus(&Var::time(depth).into()));
                // A band has a value for each instance, so a single cell restricts nothing.
                if cells.len() == 1 {
                    open_piece.system.constraints.extend(cells.pop().map(|(_, value)| equation(value)));
                    open_pieces.push(open_piece);
                    continue;
                }
                let cells = cells
                    .into_iter()
                    .map(|(cell, value)| cell.into_iter().chain([equation(value)]).collect());
                self.split(open_piece, cells.collect(), &mut open_pieces)?;
            }
        }
        let isolated = match &band.isolate {
            Some(set) => self.shadows_of(set, inner_depth)?,
            None => Vec::new(),
        };
        let mut step = self.visit(child, open_pieces, inner_depth)?;
        for (position, member) in band.members.iter().enumerate().rev() {
            let shapes: Vec<_> = isolated.iter().map(|shadows| shadows.range(depth + position)).collect();
            let shapes: Vec<_> = shapes.iter().map(Vec::as_slice).collect();
            let option_domain = (!shapes.is_empty()).then(|| OptionDomain {
                shape: self.context.hull(&shapes),
                loop_type: member.isolated_loop_type,
            });
            let (coincident, loop_type) = (member.coincident, member.loop_type);
            let member = Member {
                coincident,
                loop_type,
                option_domains: option_domain.into_iter().collect(),
                continues_option_domain: position > 0,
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

    /// The open pieces of a relation from schedule dimensions to instances.
    pub fn scheduled(&mut self, relation: &UnionMap, origin: Option<usize>) -> Result<Vec<OpenPiece>> {
        let mut open_pieces = Vec::new();
        for map in relation.maps() {
            self.apply(&map, System::default(), times(map.space().dim(Dim::In)), origin, &mut open_pieces)?;
        }
        Ok(open_pieces)
    }

    fn expanded(&mut self, expansion: &UnionMap, open_pieces: &[OpenPiece]) -> Result<Vec<OpenPiece>> {
        let mut expanded = Vec::new();
        for map in expansion.maps() {
            let source = map.space().domain();
            for OpenPiece { system, origin, .. } in
                open_pieces.iter().filter(|open_piece| open_piece.space.has_equal_tuples(&source))
            {
                self.apply(&map, system.clone(), system.coordinates.clone(), *origin, &mut expanded)?;
            }
        }
        Ok(expanded)
    }

    /// Adds the open pieces of the instances that `map` relates `inputs` to.
    fn apply(
        &mut self,
        map: &Map,
        mut system: System,
        mut inputs: Vec<Linear>,
        origin: Option<usize>,
        open_pieces: &mut Vec<OpenPiece>,
    ) -> Result<()> {
        system.coordinates = (0..map.space().dim(Dim::Out)).map(|_| system.fresh().into()).collect();
        inputs.extend(system.coordinates.iter().cloned());
        let disjuncts = self.context.variables.import_set(&map.wrap(), &inputs)?;
        self.split(OpenPiece { space: map.space().range(), system, origin }, disjuncts, open_pieces)
    }

    fn filtered(&mut self, node: &Node, open_pieces: &[OpenPiece]) -> Result<Vec<OpenPiece>> {
        let mut selected = Vec::new();
        for set in filter_of(node).sets() {
            for open_piece in
                open_pieces.iter().filter(|open_piece| open_piece.space.has_equal_tuples(set.space()))
            {
                let disjuncts = self.context.variables.import_set(&set, &open_piece.system.coordinates)?;
                self.split(open_piece.clone(), disjuncts, &mut selected)?;
            }
        }
        Ok(selected)
    }

    fn guarded(&mut self, guard: &Set, open_pieces: Vec<OpenPiece>) -> Result<Vec<OpenPiece>> {
        let disjuncts = self.context.variables.import_set(guard, &times(guard.space().dim(Dim::Set)))?;
        let mut kept = Vec::new();
        for open_piece in open_pieces {
            self.split(open_piece, disjuncts.clone(), &mut kept)?;
        }
        Ok(kept)
    }

    /// Adds the parts of `open_piece` in each of the disjoint `cells`.
    fn split(
        &mut self,
        open_piece: OpenPiece,
        cells: Vec<Conjunction>,
        open_pieces: &mut Vec<OpenPiece>,
    ) -> Result<()> {
        tick(cells.len() as u64)?;
        let count = cells.len();
        for (mut part, cell) in std::iter::repeat_n(open_piece, count).zip(cells) {
            part.system.constraints.extend(cell);
            if count == 1 || !self.context.excludes(&part.system.constraints) {
                open_pieces.push(part);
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
