//! Matches what a version's statements compute against the source, through copies.

use polyloom_presburger::{Dim, Id, Map};
use polyloom_scop::{Access, Expr, ExprKind, Program, Statement, Subscript};

use super::copies::Source;
use super::events::{Leaf, Timeline};
use super::require;
use super::snapshots::Snapshot;
use crate::{Error, Result};

/// The source program, with each access going where the version's goes. A read that the version
/// makes through a copy counts as made by the statement that uses the copy; those through snapshots are listed.
pub fn unfold(source: &Program, timeline: &Timeline) -> Result<(Program, Vec<Snapshot>)> {
    let mut snapshots = Vec::new();
    let program = timeline.program;
    let mut unfolded =
        Program::new(program.arrays.clone(), source.statements.clone(), source.schedule.clone());
    let mut settled: Vec<Vec<bool>> =
        source.statements.iter().map(|s| vec![false; s.accesses.len()]).collect();
    for leaf in &timeline.leaves {
        let statement = &program.statements[leaf.statement];
        statement.accesses.iter().try_for_each(|access| check_subscripts(statement, access))?;
        let Some(origin) = leaf.origin else {
            require(timeline.is_copy(leaf, source.arrays.len()), || {
                format!("{} is no copy", statement.name)
            })?;
            continue;
        };
        let original =
            source.statements.get(origin).filter(|original| original.name == program.statements[origin].name);
        let original =
            original.ok_or_else(|| Error::invalid(format!("{} is not in the region", statement.name)))?;
        let mut matcher = Matcher { timeline, original, leaf, found: Vec::new(), copies: Vec::new() };
        require(matcher.statement(statement)?, || format!("{} computes something else", statement.name))?;

        matcher.check_speculation()?;

        let id = Id::new(&original.name);
        let instances = leaf.domain.set_tuple_id(&id);
        for Found { position, snapshot, .. } in &matcher.found {
            if let Some(seen) = snapshot {
                let is_sole =
                    matcher.found.iter().all(|other| other.position != *position || other.snapshot.is_some());
                let seen = seen.set_tuple_id(Dim::In, &id).intersect_domain(&instances)?;
                snapshots.push(Snapshot { statement: origin, access: *position, seen, is_sole });
            }
        }
        for Found { position, access, touched, .. } in matcher.found {
            let (slot, touched) =
                (&mut unfolded.statements[origin].accesses[position], touched.set_tuple_id(Dim::In, &id));
            let fits = |slot: &Access| -> Result<bool> {
                Ok(slot.array == access.array
                    && (touched.plain_is_equal(&slot.relation)
                        || touched
                            .intersect_domain(&instances)?
                            .is_equal(&slot.relation.intersect_domain(&instances)?)?))
            };
            require(slot.kind == access.kind, || {
                format!("an access of {} has changed its kind", statement.name)
            })?;
            if !fits(slot)? {
                let is_whole = slot
                    .relation
                    .domain()?
                    .intersect_params(timeline.parameters)?
                    .is_subset(&touched.domain()?)?;
                require(is_whole && !settled[origin][position], || {
                    format!("parts of {} disagree on an access", original.name)
                })?;
                (slot.array, slot.relation) = (access.array, touched);
            }
            settled[origin][position] = true;
        }
    }
    for (array, copy) in
        (0..program.arrays.len()).filter_map(|array| Some((array, timeline.copy_into(array)?.0)))
    {
        let is_read = |leaf: &Leaf| {
            leaf.origin.is_some()
                && timeline.statement(leaf).accesses.iter().any(|access| access.array.0 == array)
        };
        require(timeline.leaves.iter().any(is_read), || {
            format!("nothing reads what {} copies", timeline.statement(copy).name)
        })?;
    }
    Ok((unfolded, snapshots))
}

/// Code is printed from the subscripts, and proofs are about the relation.
fn check_subscripts(statement: &Statement, access: &Access) -> Result<()> {
    for (dimension, subscript) in access.subscripts.iter().enumerate() {
        if let Subscript::Affine(function) = subscript {
            let after = access.subscripts.len() - dimension - 1;
            let graph = function.to_map()?.insert_dims(Dim::Out, 0, dimension)?.add_dims(Dim::Out, after)?;
            let named = access
                .relation
                .tuple_id(Dim::Out)
                .map_or(graph.clone(), |id| graph.set_tuple_id(Dim::Out, id));
            require(access.relation.is_subset(&named)?, || {
                format!("a subscript of {} contradicts its relation", statement.name)
            })?;
        }
    }
    Ok(())
}

struct Matcher<'a> {
    timeline: &'a Timeline<'a>,
    original: &'a Statement,
    leaf: &'a Leaf,
    found: Vec<Found<'a>>,
    copies: Vec<CopyUse<'a>>,
}

/// What has become of the access at a position of the original.
struct Found<'a> {
    position: usize,
    access: &'a Access,
    /// What the leaf's instances touch through it.
    touched: Map,
    /// The instances of the copy that make it for them, if that is a snapshot.
    snapshot: Option<Map>,
}

/// A place where the statement takes a value from a copy.
struct CopyUse<'a> {
    copy: &'a Statement,
    can_trap: bool,
    is_optional: bool,
}

/// The statement whose expression is being matched, and for a copy the instance of it that each of
/// the leaf's instances reads.
#[derive(Clone, Copy)]
struct Context<'a, 'b> {
    statement: &'a Statement,
    through: Option<&'b Source<'a>>,
    /// Whether a guard or a choice decides if the source evaluates this part.
    is_optional: bool,
}

impl<'a> Matcher<'a> {
    /// A copy that can trap must be of something that the source evaluates whatever its choices.
    fn check_speculation(&self) -> Result<()> {
        self.copies.iter().filter(|one| one.can_trap).try_for_each(|CopyUse { copy, .. }| {
            let is_needed =
                self.copies.iter().any(|other| other.copy.name == copy.name && !other.is_optional);
            require(is_needed, || {
                format!("{} can trap, and runs where {} does not need it", copy.name, self.original.name)
            })
        })
    }

    fn statement(&mut self, statement: &'a Statement) -> Result<bool> {
        let context = Context { statement, through: None, is_optional: false };
        match (&self.original.body, &statement.body) {
            (None, None) if self.original.accesses.len() == statement.accesses.len() => {
                (0..statement.accesses.len())
                    .try_fold(true, |all, position| Ok(all && self.access(position, position, context)?))
            }
            (Some(old), Some(new)) => {
                let guards = match (&old.guard, &new.guard) {
                    (Some(a), Some(b)) => self.expr(a, b, context)?,
                    (a, b) => a.is_none() && b.is_none(),
                };
                let context = Context { is_optional: old.guard.is_some(), ..context };
                Ok(guards
                    && self.expr(&old.value, &new.value, context)?
                    && self.access(old.target, new.target, context)?)
            }
            _ => Ok(false),
        }
    }

    fn expr(&mut self, old: &Expr, new: &Expr, context: Context<'a, '_>) -> Result<bool> {
        if old.ty() != new.ty() {
            return Ok(false);
        }
        if let (ExprKind::Load(position), None) = (new.kind(), context.through)
            && let Some(through @ Source { copy, .. }) =
                self.timeline.copy_behind(self.leaf, &context.statement.accesses[*position])?
        {
            let Some(body) = copy.body.as_ref().filter(|body| body.guard.is_none()) else { return Ok(false) };
            // A copy runs whatever the choice. A load can trap too: its element need not exist.
            let can_trap =
                body.value.any(&mut |part| part.can_trap() || matches!(part.kind(), ExprKind::Load(_)));
            self.copies.push(CopyUse { copy, can_trap, is_optional: context.is_optional });
            return self.expr(
                old,
                &body.value,
                Context { statement: copy, through: Some(&through), ..context },
            );
        }
        let is_own = context.through.is_none() && context.statement.name == self.original.name;
        let same_root = match (old.kind(), new.kind()) {
            (ExprKind::Load(a), ExprKind::Load(b)) => return self.access(*a, *b, context),
            (ExprKind::Affine(a), ExprKind::Affine(b)) => is_own && a.plain_is_equal(b),
            (ExprKind::Holds(a), ExprKind::Holds(b)) => is_own && a.plain_is_equal(b),
            _ => old.has_operation_of(new),
        };
        let is_choice = matches!(old.kind(), ExprKind::Select(..));
        old.operands().into_iter().zip(new.operands()).enumerate().try_fold(
            same_root,
            |all, (position, (a, b))| {
                let is_optional = context.is_optional || is_choice && position > 0;
                Ok(all && self.expr(a, b, Context { is_optional, ..context })?)
            },
        )
    }

    fn access(&mut self, old: usize, new: usize, context: Context<'a, '_>) -> Result<bool> {
        let (original, access) = (&self.original.accesses[old], &context.statement.accesses[new]);
        let data = |access: &'a Access| {
            access
                .subscripts
                .iter()
                .enumerate()
                .filter_map(|(d, s)| if let Subscript::Data(e) = s { Some((d, e)) } else { None })
        };
        let mut same = data(original).count() == data(access).count()
            && (data(access).count() == 0 || original.array == access.array);
        for ((d, a), (e, b)) in data(original).zip(data(access)) {
            same = same && d == e && self.expr(a, b, context)?;
        }
        let touched = context
            .through
            .map_or(Ok(access.relation.clone()), |through| through.seen.apply_range(&access.relation))?;
        let snapshot = context.through.filter(|it| it.is_snapshot).map(|it| it.seen.clone());
        self.found.push(Found { position: old, access, touched, snapshot });
        Ok(same)
    }
}
