//! Whether a tree runs each instance once, and orders all that touch one element.

use std::collections::HashMap;

use polyloom_presburger::{Dim, Map, UnionMap, UnionSet};
use polyloom_schedule_tree::{Kind, Node, ScheduleTree};

use super::Validator;
use super::hazards::example;
use crate::error::{Error, Result, require};
use crate::{LoopMark, Statement};

type Statements<'a> = HashMap<&'a str, &'a Statement>;

fn refuse(instances: &UnionSet, complaint: impl Fn(String) -> String) -> Result<()> {
    let sets = instances.sets();
    sets.iter().try_for_each(|set| example(set)?.map_or(Ok(()), |one| Err(Error::new(complaint(one)))))
}

impl Validator<'_> {
    pub(super) fn check_order(&self) -> Result<()> {
        let (tree, statements) = (&self.program.schedule, &self.program.statements);
        let child = &tree.root().children()[0];
        // A tree that was read may have filters that overlap, or that leave instances out.
        ScheduleTree::new(tree.domain().clone(), child.clone())?;
        self.inputs.check_parameters(tree.domain().space())?;
        let instances = tree.domain().intersect_params(&self.known)?;
        if self.is_source {
            let all: UnionSet = statements.iter().map(|statement| statement.domain.clone()).collect();
            refuse(&all.intersect_params(&self.known)?.subtract(&instances)?, |one| {
                format!("it lacks {one}")
            })?;
        }
        let by_name = statements.iter().map(|statement| (&statement.name[..], statement)).collect();
        self.visit(child, UnionMap::from_domain(&instances), false, &by_name)
    }

    /// `values` maps the instances that reach the node to the values of the band members above.
    fn visit(
        &self,
        node: &Node,
        mut values: UnionMap,
        is_branch: bool,
        statements: &Statements,
    ) -> Result<()> {
        let in_version = |what: &str| require(!self.is_source, || format!("only a version can have {what}"));
        match node.kind() {
            Kind::Band(band) => {
                for member in &band.members {
                    self.inputs.check_parameters(member.schedule.space())?;
                    member.schedule.pw_affs().iter().try_for_each(super::expressions::check_integral)?;
                    values = values.flat_range_product(&member.schedule.to_union_map()?)?;
                }
            }
            Kind::Filter(filter) => {
                self.inputs.check_parameters(filter.space())?;
                if !is_branch {
                    refuse(&values.domain()?.subtract(filter)?, |one| format!("a filter drops {one}"))?;
                }
                values = values.intersect_domain(filter)?;
            }
            Kind::Extension(extension) => {
                in_version("an extension node")?;
                self.inputs.check_parameters(extension.space())?;
                let anonymous = |map: &Map| map.flatten_domain().reset_tuple_id(Dim::In).reverse();
                let added: UnionMap = extension.maps().iter().map(anonymous).collect();
                values = values.union(&added.intersect_params(&self.known)?)?;
            }
            Kind::Expansion { expansion, .. } => {
                in_version("an expansion node")?;
                values = values.apply_domain(expansion)?;
            }
            Kind::Mark(id) if LoopMark::from_id(id).is_some() => in_version(&format!("the mark `{id}`"))?,
            Kind::Mark(_) | Kind::Sequence => {}
            Kind::Leaf => return check_leaf(&values, statements),
            _ => return Err(Error::new("a program's tree has no context, guard or set nodes")),
        }
        let is_sequence = matches!(node.kind(), Kind::Sequence);
        node.children()
            .iter()
            .try_for_each(|child| self.visit(child, values.clone(), is_sequence, statements))
    }
}

fn check_leaf(values: &UnionMap, statements: &Statements) -> Result<()> {
    let mut present = Vec::new();
    for map in values.maps() {
        let name = map.tuple_id(Dim::In).map_or("", |id| id.name());
        let statement = statements.get(name);
        let statement =
            statement.ok_or_else(|| Error::new(format!("it runs `{name}`, which is no statement")))?;
        let surplus = UnionSet::from(map.domain()?).subtract(&statement.domain.clone().into())?;
        refuse(&surplus, |one| format!("it runs {one}, which is not in the domain of `{name}`"))?;
        present.push(*statement);
    }
    if values.is_injective()? {
        return Ok(());
    }
    let tied = values.apply_range(&values.reverse())?.subtract(&values.domain()?.identity()?)?;
    let accesses = present.iter().flat_map(|statement| &statement.accesses);
    let all: UnionMap = accesses.clone().map(|access| access.relation.clone()).collect();
    let writes: UnionMap = accesses.filter(|access| access.is_write()).map(|a| a.relation.clone()).collect();
    refuse(&writes.apply_range(&all.reverse())?.intersect(&tied)?.wrap(), |pair| {
        format!("it leaves a dependence unordered, between {pair}")
    })
}
