//! A program as events in time.
//!
//! A time has one coordinate for each band member and each sequence on the way to a leaf, and is
//! padded with zeros. Working on times turns the floors of a tiled schedule into plain dimensions,
//! and tells the runs of an extension's instance apart.

use polyloom_presburger::{Aff, Dim, Map, Set, Space};
use polyloom_schedule_tree::{Kind, Node};
use polyloom_scop::{Access, LoopMark, Program, Statement, Subscript};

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
    pub path: Vec<Option<usize>>,
    /// The coordinates whose iterations may run at once.
    pub concurrent: Vec<(usize, LoopMark)>,
    /// The first coordinate below the outermost mark of a register tile.
    pub tile: Option<usize>,
    /// The coordinates that are marked to be unrolled.
    pub unrolled: Vec<usize>,
    /// The instances, and their values of the band members down to each of several depths.
    values: Vec<Map>,
    /// The instances, without regard to when they run.
    pub domain: Set,
}

pub struct Timeline<'a> {
    pub program: &'a Program,
    pub parameters: &'a Set,
    pub leaves: Vec<Leaf>,
    pub time: Space,
}

/// The instances of a statement that reach a node.
#[derive(Clone)]
struct Present {
    statement: usize,
    origin: Option<usize>,
    domain: Set,
    /// Their values of the band members above, after each band. Only the last obeys every filter.
    values: Vec<Map>,
}

impl Present {
    fn now(&mut self) -> &mut Map {
        self.values.last_mut().expect("the root gives each statement values")
    }
}

/// What is known on the way down the tree.
#[derive(Clone, Default)]
struct Descent {
    present: Vec<Present>,
    path: Vec<Option<usize>>,
    concurrent: Vec<(usize, LoopMark)>,
    tile: Option<usize>,
    unrolled: Vec<usize>,
}

fn width(node: &Node) -> usize {
    let own =
        node.as_band().map_or(usize::from(matches!(node.kind(), Kind::Sequence)), |band| band.members.len());
    own + node.children().iter().map(width).max().unwrap_or(0)
}

impl Leaf {
    /// From the instances, or a superset, to the values of the `depth` outermost band members.
    pub fn outer_values(&self, depth: usize) -> Result<Map> {
        let values = self.values.iter().rfind(|values| values.dim(Dim::Out) == depth);
        let values =
            values.ok_or_else(|| Error::invalid("a copy does not run next to its extension node"))?;
        Ok(values.set_tuple_id(Dim::In, self.domain.tuple_id().unwrap_or(&"".into())))
    }

    /// The number of leading coordinates that belong to the same nodes in both.
    pub fn common(&self, other: &Self) -> usize {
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
                    let (statement, domain) =
                        (self.position(instances.space())?, instances.intersect_params(self.parameters)?);
                    at.present.push(Present {
                        statement,
                        origin: Some(statement),
                        values: vec![Map::from_domain(&domain)],
                        domain,
                    });
                }
            }
            Kind::Filter(filter) => {
                for present in &mut at.present {
                    let kept = filter.extract_set(present.domain.space());
                    *present.now() = present.now().intersect_domain(&kept)?;
                    present.domain = present.domain.intersect(&kept)?;
                }
                at.present.retain(|present| !present.domain.plain_is_empty());
            }
            Kind::Band(band) => {
                for present in &mut at.present {
                    let mut values = present.now().clone();
                    for member in &band.members {
                        values = values.flat_range_product(
                            &member.schedule.extract_pw_aff(present.domain.space()).to_map()?,
                        )?;
                    }
                    present.values.push(values);
                }
                at.path.extend(band.members.iter().map(|_| None));
            }
            Kind::Extension(extension) => {
                for added in extension.intersect_params(self.parameters)?.maps() {
                    let statement = self.position(&added.space().range())?;
                    at.present.push(Present {
                        statement,
                        origin: None,
                        domain: added.range()?,
                        values: vec![added.reverse()],
                    });
                }
            }
            Kind::Expansion { expansion, .. } => {
                let renaming = expansion.as_map()?;
                let [present] = &mut at.present[..] else {
                    return Err(Error::invalid("an expansion of several statements"));
                };
                let same_counters =
                    Map::equal_first(renaming.space(), renaming.dim(Dim::In).max(renaming.dim(Dim::Out)))?;
                require(renaming.is_equal(&same_counters)?, || "an expansion does more than rename".into())?;
                present.statement = self.position(&renaming.space().range())?;
                present.domain = present.domain.apply(&renaming)?;
                *present.now() = present.now().apply_domain(&renaming)?;
            }
            Kind::Mark(id) => match LoopMark::from_id(id) {
                Some(mark @ (LoopMark::Parallel | LoopMark::Vector(_) | LoopMark::Lockstep(_))) => {
                    at.concurrent.push((at.path.len(), mark))
                }
                Some(LoopMark::RegisterTile) => at.tile = at.tile.or(Some(at.path.len())),
                Some(LoopMark::Unroll(_)) => at.unrolled.push(at.path.len()),
                _ => {}
            },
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
        for mut present in at.present {
            // What never runs needs no proof, and may have lost its copies.
            if present.domain.is_empty()? {
                continue;
            }
            let mut times = present.now().clone();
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
            let (Present { statement, origin, domain, values }, path, concurrent) =
                (present, at.path.clone(), at.concurrent.clone());
            self.leaves.push(Leaf {
                statement,
                origin,
                instances: times.reverse(),
                path,
                concurrent,
                tile: at.tile,
                unrolled: at.unrolled.clone(),
                values,
                domain,
            });
        }
        Ok(())
    }

    pub fn statement(&self, leaf: &Leaf) -> &'a Statement {
        &self.program.statements[leaf.statement]
    }

    fn accesses(&self, array: usize) -> impl Iterator<Item = (&Leaf, &'a Access)> {
        let all = self
            .leaves
            .iter()
            .flat_map(|leaf| self.statement(leaf).accesses.iter().map(move |access| (leaf, access)));
        all.filter(move |(_, access)| access.array.0 == array)
    }

    pub fn writes(&self, array: usize) -> impl Iterator<Item = (&Leaf, &'a Access)> {
        self.accesses(array).filter(|(_, access)| access.is_write())
    }

    /// From the times of the first access to those at which the second touches the same element.
    pub fn meetings(first: (&Leaf, &Access), second: (&Leaf, &Access)) -> Result<Map> {
        let [a, b] = [first, second].map(|(leaf, access)| leaf.instances.apply_range(&access.relation));
        Ok(a?.apply_range(&b?.reverse())?)
    }

    /// The instance at each time, under the name that it had at the root.
    pub fn origins(&self, leaf: &Leaf) -> Map {
        let name = &self.program.statements[leaf.origin.unwrap_or(leaf.statement)].name;
        leaf.instances.set_tuple_id(Dim::Out, &name[..].into())
    }

    pub fn check_bounds(&self, array: usize) -> Result<()> {
        let declared = &self.program.arrays[array];
        let complaint = || format!("`{}` is written out of its bounds", declared.name);
        for (leaf, write) in self.writes(array) {
            let instances = &leaf.domain;
            require(write.subscripts.len() == declared.rank(), complaint)?;
            for pair in write.subscripts.iter().zip(&declared.extents) {
                let (Subscript::Affine(subscript), Some(extent)) = pair else {
                    return Err(Error::invalid(complaint()));
                };
                let mut outside = subscript.lt_set(&Aff::zero(instances.space()).into())?;
                outside =
                    outside.union(&instances.subtract(&instances.intersect_params(&extent.domain())?)?)?;
                for (when, size) in extent.pieces() {
                    outside = outside.union(
                        &subscript
                            .ge_set(&size.on_domain(instances.space())?.into())?
                            .intersect_params(&when)?,
                    )?;
                }
                require(instances.is_disjoint(&outside)?, complaint)?;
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

    /// No value may enter, leave or cross an iteration that has its own copy of the array. `flow` leads
    /// from times of the writer to times of the reader.
    pub fn check_private_flow(&self, array: usize, leaves: [&Leaf; 2], flow: &Map) -> Result<()> {
        let own = leaves
            .into_iter()
            .flat_map(|leaf| leaf.concurrent.iter().filter(move |c| self.is_private(array, leaf, **c)));
        let Some(coordinate) = own.map(|concurrent| concurrent.0).max() else { return Ok(()) };
        require(flow.is_subset(&Map::equal_first(&self.time, coordinate + 1)?)?, || {
            format!("a value of the private `{}` passes between iterations", self.program.arrays[array].name)
        })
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
