//! A program as events in time, and the dataflow between them.
//!
//! A time has one coordinate for each band member and each sequence on the way to a leaf, and is
//! padded with zeros. Working on times turns the floors of a tiled schedule into plain dimensions,
//! and tells the runs of an extension's instance apart.

use std::cell::RefCell;

use polyloom_presburger::{Aff, Dim, Map, Set, Space, UnionMap};
use polyloom_schedule_tree::{Kind, Node};
use polyloom_scop::{Access, AccessKind, LoopMark, Program, Statement};

use super::require;
use crate::{Error, Result};

/// The instances of one statement at one leaf of the tree.
pub struct Leaf {
    pub statement: usize,
    /// The statement that these instances were at the root; none if an extension added them.
    pub origin: Option<usize>,
    /// From times to instances.
    pub instances: Map,
    /// For each coordinate that a sequence gives, its value.
    path: Vec<Option<usize>>,
    /// The coordinates whose iterations may run at once.
    concurrent: Vec<(usize, LoopMark)>,
    /// The times of a copy whose value some read has been found to use.
    used: RefCell<Set>,
}

pub struct Timeline<'a> {
    pub program: &'a Program,
    pub parameters: &'a Set,
    pub leaves: Vec<Leaf>,
    time: Space,
}

/// What is known on the way down the tree.
#[derive(Clone, Default)]
struct Descent {
    /// For each statement that gets here: its origin, and its instances' values of the band members.
    present: Vec<(usize, Option<usize>, Map)>,
    path: Vec<Option<usize>>,
    concurrent: Vec<(usize, LoopMark)>,
}

fn width(node: &Node) -> usize {
    let own =
        node.as_band().map_or(usize::from(matches!(node.kind(), Kind::Sequence)), |band| band.members.len());
    own + node.children().iter().map(width).max().unwrap_or(0)
}

impl Leaf {
    /// The number of leading coordinates that belong to the same nodes in both.
    fn common(&self, other: &Self) -> usize {
        self.path.iter().zip(&other.path).take_while(|(a, b)| a == b).count()
    }
}

impl<'a> Timeline<'a> {
    pub fn of(program: &'a Program, parameters: &'a Set) -> Result<Self> {
        let mut timeline = Self {
            program,
            parameters,
            leaves: Vec::new(),
            time: Space::set(width(program.schedule.root())),
        };
        timeline.descend(program.schedule.root(), Descent::default())?;
        Ok(timeline)
    }

    fn position(&self, instances: &Space) -> Result<usize> {
        let name = instances.tuple_id(Dim::Set).map_or("", |id| id.name());
        self.program
            .statements
            .iter()
            .position(|s| s.name == name)
            .ok_or_else(|| Error::invalid(format!("the tree runs {name}, which is no statement")))
    }

    fn descend(&mut self, node: &Node, mut at: Descent) -> Result<()> {
        match node.kind() {
            Kind::Domain(domain) => {
                for instances in domain.sets() {
                    let statement = self.position(instances.space())?;
                    at.present.push((
                        statement,
                        Some(statement),
                        Map::from_domain(&instances.intersect_params(self.parameters)?),
                    ));
                }
            }
            Kind::Filter(filter) => {
                for (_, _, values) in &mut at.present {
                    *values = values.intersect_domain(&filter.extract_set(&values.space().domain()))?;
                }
                at.present.retain(|present| !present.2.plain_is_empty());
            }
            Kind::Band(band) => {
                for member in &band.members {
                    for (_, _, values) in &mut at.present {
                        *values = values.flat_range_product(
                            &member.schedule.extract_pw_aff(&values.space().domain()).to_map()?,
                        )?;
                    }
                    at.path.push(None);
                }
            }
            Kind::Extension(extension) => {
                for added in extension.maps() {
                    at.present.push((
                        self.position(&added.space().range())?,
                        None,
                        added.reverse().intersect_params(self.parameters)?,
                    ));
                }
            }
            Kind::Expansion { expansion, .. } => {
                let renaming = expansion.as_map()?;
                let [(statement, _, values)] = &mut at.present[..] else {
                    return Err(Error::invalid("an expansion of several statements"));
                };
                require(
                    renaming.is_equal(&Map::equal_first(
                        renaming.space(),
                        renaming.dim(Dim::In).max(renaming.dim(Dim::Out)),
                    )?)?,
                    || "an expansion does more than rename".into(),
                )?;
                (*statement, *values) =
                    (self.position(&renaming.space().range())?, values.apply_domain(&renaming)?);
            }
            Kind::Mark(id) => at.concurrent.extend(
                LoopMark::from_id(id)
                    .filter(|m| !matches!(m, LoopMark::Unroll(_)))
                    .map(|mark| (at.path.len(), mark)),
            ),
            Kind::Leaf => return self.add_leaves(at),
            Kind::Sequence | Kind::Context(_) => {}
            _ => return Err(Error::invalid("the tree has a node that the checker does not know")),
        }
        for (position, child) in node.children().iter().enumerate() {
            let mut below = at.clone();
            below.path.extend(matches!(node.kind(), Kind::Sequence).then_some(Some(position)));
            self.descend(child, below)?;
        }
        Ok(())
    }

    fn add_leaves(&mut self, at: Descent) -> Result<()> {
        for (statement, origin, mut times) in at.present {
            let padding = std::iter::repeat(Some(0));
            for (coordinate, value) in
                at.path.iter().copied().chain(padding).take(self.time.dim(Dim::Set)).enumerate()
            {
                if let Some(value) = value {
                    times = times.insert_dims(Dim::Out, coordinate, 1)?.fix(
                        Dim::Out,
                        coordinate,
                        value as i64,
                    )?;
                }
            }
            let (path, concurrent, used) =
                (at.path.clone(), at.concurrent.clone(), RefCell::new(Set::empty(&self.time)));
            self.leaves.push(Leaf { statement, origin, instances: times.reverse(), path, concurrent, used });
        }
        Ok(())
    }

    fn statement(&self, leaf: &Leaf) -> &'a Statement {
        &self.program.statements[leaf.statement]
    }

    fn accesses(&self, array: usize) -> impl Iterator<Item = (&Leaf, &'a Access)> {
        let all = self
            .leaves
            .iter()
            .flat_map(|leaf| self.statement(leaf).accesses.iter().map(move |access| (leaf, access)));
        all.filter(move |(_, access)| access.array.0 == array)
    }

    fn writes(&self, array: usize) -> impl Iterator<Item = (&Leaf, &'a Access)> {
        self.accesses(array).filter(|(_, access)| access.is_write())
    }

    /// From the times of the first access to those at which the second touches the same element.
    fn meetings(first: (&Leaf, &Access), second: (&Leaf, &Access)) -> Result<Map> {
        let [a, b] = [first, second].map(|(leaf, access)| leaf.instances.apply_range(&access.relation));
        Ok(a?.apply_range(&b?.reverse())?)
    }

    /// From the times of a read to those of the writes that it sees, and the times that see none.
    fn last_writes(&self, leaf: &Leaf, read: &Access) -> Result<(Map, Set)> {
        require(read.relation.is_single_valued()?, || {
            format!("{} reads an unknown element", self.statement(leaf).name)
        })?;
        let mut open = leaf.instances.intersect_range(&read.relation.domain()?)?.domain()?;
        let mut seen = Map::empty(&self.time.map_from_set());
        let writes =
            self.writes(read.array.0).map(|write| Ok((write.0, Self::meetings((leaf, read), write)?)));
        let writes = writes.collect::<Result<Vec<_>>>()?;
        for level in (0..leaf.path.len()).rev() {
            let is_earlier = |writer: &Leaf| {
                writer.common(leaf) >= level
                    && (leaf.path[level].is_none() || writer.path[level] < leaf.path[level])
            };
            let mut candidates = Map::empty(seen.space());
            for (_, meetings) in writes.iter().filter(|write| is_earlier(write.0)) {
                candidates = candidates.union(meetings)?;
            }
            if candidates.plain_is_empty() || open.is_empty()? {
                continue;
            }
            let just_before =
                Map::equal_first(&self.time, level)?.intersect(&Map::lex_gt_first(&self.time, level + 1)?)?;
            let (last, rest) = candidates.intersect(&just_before)?.partial_lexmax(&open)?;
            (seen, open) = (seen.union(&last)?, rest);
        }
        Ok((seen, open))
    }

    /// The instance at each time, under the name that it had at the root.
    fn origins(&self, leaf: &Leaf) -> Map {
        let name = &self.program.statements[leaf.origin.unwrap_or(leaf.statement)].name;
        leaf.instances.set_tuple_id(Dim::Out, &name[..].into())
    }

    /// From the instances of a statement to the instance whose write a read sees, or else to the
    /// element whose first value it sees. `read` need not be one of the statement's own accesses.
    pub fn sources(&self, statement: usize, read: &Access) -> Result<UnionMap> {
        let mut sources = Vec::new();
        for leaf in self.leaves.iter().filter(|leaf| leaf.origin == Some(statement)) {
            let (reader, mut renamed) = (self.origins(leaf), read.clone());
            renamed.relation = read.relation.set_tuple_id(Dim::In, &self.statement(leaf).name[..].into());
            let (seen, unwritten) = self.last_writes(leaf, &renamed)?;
            for (writer, _) in self.writes(read.array.0) {
                sources.push(seen.apply_range(&self.origins(writer))?.apply_domain(&reader)?);
            }
            // Wrapped, so that an element is never taken for an instance of the same name.
            let first = read.relation.intersect_domain(&unwritten.apply(&reader)?)?;
            sources.push(first.range_product(&first)?);
            self.check_private_flow(leaf, read, &seen)?;
        }
        Ok(sources.into_iter().collect())
    }

    /// From each element of an array to the instance that writes it last.
    pub fn final_writes(&self, array: usize) -> Result<UnionMap> {
        let times = self
            .writes(array)
            .map(|(leaf, write)| Ok(leaf.instances.apply_range(&write.relation)?.reverse()));
        let writers: UnionMap = self.writes(array).map(|(leaf, _)| self.origins(leaf)).collect();
        Ok(times.collect::<Result<UnionMap>>()?.lexmax()?.apply_range(&writers)?)
    }

    /// Whether an extension's statement does nothing but write one of the arrays from `first_new` on.
    pub fn is_copy(&self, leaf: &Leaf, first_new: usize) -> bool {
        let is_buffer = |array: usize| array >= first_new && self.writes(array).count() == 1;
        let mut writes = self.statement(leaf).accesses.iter().filter(|access| access.is_write());
        writes.all(|write| write.kind == AccessKind::Write && is_buffer(write.array.0))
    }

    /// If `read` goes to a buffer: the copy, and which instance of it each of the leaf's instances sees.
    pub fn copy_behind(&self, leaf: &Leaf, read: &Access) -> Result<Option<(&'a Statement, Map)>> {
        let Some((copy, _)) = self.writes(read.array.0).find(|write| write.0.origin.is_none()) else {
            return Ok(None);
        };
        let name = &self.program.arrays[read.array.0].name;
        let (seen, unwritten) = self.last_writes(leaf, read)?;
        let together = Map::equal_first(&self.time, copy.common(leaf))?;
        require(unwritten.is_empty()? && seen.is_subset(&together)?, || {
            format!("`{name}` is read where it has not just been filled")
        })?;
        require(copy.instances.is_single_valued()?, || {
            format!("the order in which `{name}` is filled is open")
        })?;
        for operand in self.statement(copy).accesses.iter().filter(|access| !access.is_write()) {
            for write in
                self.writes(operand.array.0).filter(|write| write.0.common(copy) >= copy.common(leaf))
            {
                require(Self::meetings((copy, operand), write)?.is_disjoint(&together)?, || {
                    format!("`{name}` may be stale")
                })?;
            }
        }
        self.check_private_flow(leaf, read, &seen)?;
        let used = copy.used.borrow().union(&seen.range()?)?;
        copy.used.replace(used);
        Ok(Some((self.statement(copy), seen.apply_range(&copy.instances)?.apply_domain(&leaf.instances)?)))
    }

    /// A copy that nobody uses might read memory that does not exist.
    pub fn check_copy_is_used(&self, copy: &Leaf) -> Result<()> {
        require(copy.instances.domain()?.is_subset(&copy.used.borrow())?, || {
            format!("{} copies more than is read", self.statement(copy).name)
        })
    }

    pub fn check_bounds(&self, array: usize) -> Result<()> {
        let declared = &self.program.arrays[array];
        for (leaf, write) in self.writes(array) {
            let touched = leaf.instances.range()?.apply(&write.relation)?;
            for (dimension, extent) in declared.extents.iter().enumerate() {
                let complaint = || format!("`{}` is written out of its bounds", declared.name);
                let subscript = Aff::var(touched.space(), Dim::Set, dimension)?;
                let mut inside = Set::empty(touched.space());
                for (when, size) in extent.as_ref().ok_or_else(|| Error::invalid(complaint()))?.pieces() {
                    inside = inside.union(
                        &subscript.lt_set(&size.on_domain(touched.space())?)?.intersect_params(&when)?,
                    )?;
                }
                require(touched.is_subset(&inside.lower_bound(Dim::Set, dimension, 0)?)?, complaint)?;
            }
        }
        Ok(())
    }

    /// Whether each thread or lane of a loop around `leaf` has its own copy of the array.
    fn is_private(&self, array: usize, leaf: &Leaf, (coordinate, mark): (usize, LoopMark)) -> bool {
        let declared = &self.program.arrays[array];
        match mark {
            LoopMark::Parallel => declared.is_private,
            _ => declared.rank() == 0 && self.writes(array).any(|write| write.0.common(leaf) > coordinate),
        }
    }

    /// No value may enter, leave or cross an iteration that has its own copy of the array.
    fn check_private_flow(&self, reader: &Leaf, read: &Access, seen: &Map) -> Result<()> {
        let array = read.array.0;
        for (writer, _) in self.writes(array) {
            let own = [reader, writer]
                .into_iter()
                .flat_map(|leaf| leaf.concurrent.iter().filter(move |c| self.is_private(array, leaf, **c)));
            if let Some(coordinate) = own.map(|concurrent| concurrent.0).max() {
                let flow = seen.intersect_range(&writer.instances.domain()?)?;
                let stays = flow.is_subset(&Map::equal_first(&self.time, coordinate + 1)?)?;
                require(stays, || {
                    format!(
                        "a value of the private `{}` passes between iterations",
                        self.program.arrays[array].name
                    )
                })?;
            }
        }
        Ok(())
    }

    /// Threads and lanes that share the array must not meet in it.
    pub fn check_concurrency(&self, array: usize) -> Result<()> {
        for write in self.writes(array) {
            for &(coordinate, _) in
                write.0.concurrent.iter().filter(|c| !self.is_private(array, write.0, **c))
            {
                for other in self.accesses(array).filter(|other| other.0.common(write.0) > coordinate) {
                    let meetings = Self::meetings(write, other)?
                        .intersect(&Map::equal_first(&self.time, coordinate)?)?;
                    let is_safe = meetings.is_subset(&Map::equal_first(&self.time, coordinate + 1)?)?;
                    require(is_safe, || {
                        format!("iterations that run at once meet in `{}`", self.program.arrays[array].name)
                    })?;
                }
            }
        }
        Ok(())
    }
}
