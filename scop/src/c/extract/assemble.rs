//! Puts the model together from the drafts.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;

use polyloom_presburger::{Aff, Dim, PwAff, Set, UnionPwAff, UnionSet};
use polyloom_schedule_tree::{Band, Node, ScheduleTree};

use super::arrays::Accesses;
use super::drafts::{Draft, Order, statement_id};
use super::paths::Root;
use super::{Extracted, Extractor, Outcome};
use crate::c::syntax::Obstacle;
use crate::{
    AccessKind, Array, ArrayId, Body, Expr, ExprKind, InputId, Origin, Program, Scop, Statement, Storage,
    Subscript,
};

fn renumber(expr: &Expr, ids: &[InputId]) -> Expr {
    match expr.kind() {
        ExprKind::Input(input) => Expr::new(expr.ty(), ExprKind::Input(ids[input.0])),
        _ => {
            let Ok(expr) = expr.map_operands(|operand| Ok::<_, Infallible>(renumber(operand, ids)));
            expr
        }
    }
}

/// The tree for some of the original order, and the domains of the statements in it.
pub fn schedule(order: &[Order], depth: usize, domains: &BTreeMap<usize, Set>) -> Outcome<(Vec<Set>, Node)> {
    let mut branches = Vec::new();
    for item in order {
        match item {
            Order::Statement(index) => {
                branches.extend(domains.get(index).map(|domain| (vec![domain.clone()], Node::leaf())))
            }
            Order::Loop { step, body } => {
                let (inside, child) = schedule(body, depth + 1, domains)?;
                let mut time = UnionPwAff::empty();
                for domain in &inside {
                    let counter = Aff::var(domain.space(), Dim::Set, depth)?;
                    time =
                        time.union_add(&PwAff::from(if *step < 0 { counter.neg() } else { counter }).into())?;
                }
                if !inside.is_empty() {
                    branches.push((inside, Node::band(Band::new([time]), child)));
                }
            }
        }
    }
    if branches.len() <= 1 {
        return Ok(branches.pop().unwrap_or_else(|| (Vec::new(), Node::leaf())));
    }
    let filter = |sets: &[Set]| sets.iter().map(|set| Set::universe(set.space())).collect::<UnionSet>();
    let node = Node::sequence(branches.iter().map(|(sets, node)| (filter(sets), node.clone())));
    Ok((branches.into_iter().flat_map(|(sets, _)| sets).collect(), node))
}

/// Drops the arrays that only surveys use.
fn drop_unused(arrays: &mut Vec<Array>, statements: &mut [Statement]) {
    let used: BTreeSet<ArrayId> =
        statements.iter().flat_map(|it| &it.accesses).map(|access| access.array).collect();
    for access in statements.iter_mut().flat_map(|statement| &mut statement.accesses) {
        access.array = ArrayId(used.range(..access.array).count());
    }
    *arrays = used.iter().map(|id| arrays[id.0].clone()).collect();
}

impl Extractor<'_> {
    pub(super) fn assemble(mut self, mut order: Vec<Order>) -> Outcome<Extracted> {
        let (written_order, written) = (order.clone(), self.numbered_drafts());
        self.move_accumulators(&order)?;
        self.join_counters(&order, 0)?;
        let mut drafts = self.numbered_drafts();
        let (mut shapes, mut hand_tiled) = (self.arrays(&drafts)?, None);
        if self.untile(&mut order, &mut drafts, &shapes.1)? {
            shapes = self.arrays(&drafts)?;
            // Those loops never run, so their shapes need no test.
            let assumptions = self.assumptions.clone();
            hand_tiled = self.arrays(&written).ok().map(|shapes| (written, shapes));
            self.assumptions = assumptions;
        }
        let ids = self.input_order();
        let hand_tiled =
            hand_tiled.map(|(drafts, shapes)| self.program(&written_order, drafts, shapes, &ids));
        let program = self.program(&order, drafts, shapes, &ids)?;
        let assumptions = self.assumptions.gist(&self.context)?.coalesce()?;
        let mut slots: Vec<_> = ids.iter().zip(self.inputs).collect();
        slots.sort_by_key(|(id, _)| **id);
        let (mut inputs, mut arguments) = (Vec::new(), Vec::new());
        for (_, mut slot) in slots {
            match &mut slot.input.origin {
                Origin::Argument => arguments.extend(slot.text),
                Origin::Survey(_) => {}
                Origin::Load { base, .. } => *base = ids[base.0],
                Origin::Computed { value, .. } => *value = renumber(value, &ids),
            }
            inputs.push(slot.input);
        }
        let mut scop = Scop::new(inputs, self.context, assumptions, program);
        scop.hand_tiled = hand_tiled.transpose()?.map(Box::new);
        scop.bound_subscripts()?;
        Ok(Extracted { scop, arguments, joins_products: self.joins_products, skips: self.skips })
    }

    fn program(
        &mut self,
        order: &[Order],
        drafts: Vec<(usize, Draft)>,
        (mut arrays, mut accesses): (Vec<Array>, Accesses),
        ids: &[InputId],
    ) -> Outcome<Program> {
        let mut domains = BTreeMap::new();
        let mut statements = Vec::new();
        let mut anything_runs = drafts.len() == self.surveys.len();
        let mut surveys = Vec::new();
        for (index, draft) in drafts {
            let Some(mut body) = draft.body else { continue };
            let instances = &draft.accesses[body.target].place.instances;
            let survey = self.surveys.iter().find(|survey| survey.draft == index);
            anything_runs = anything_runs || survey.is_none() && self.can_happen(instances)?;
            let domain = self.tidy(instances)?.set_tuple_id(&statement_id(index));
            let mut accesses: Vec<_> =
                (0..draft.accesses.len()).filter_map(|at| accesses.remove(&(index, at))).collect();
            for subscript in accesses.iter_mut().flat_map(|access| &mut access.subscripts) {
                if let Subscript::Data(value) = subscript {
                    *value = renumber(value, ids);
                }
            }
            body.value = renumber(&body.value, ids);
            body.guard = body.guard.map(|guard| renumber(&guard, ids));
            let Body { guard, value, .. } = body.clone();
            let statement = Statement::new(statement_id(index).name(), domain.clone(), accesses, Some(body));
            if let Some(survey) = survey {
                surveys.push((survey.input, statement, guard, value));
                continue;
            }
            domains.insert(index, domain);
            // A region in a header counts its lines there.
            let in_header =
                self.tokens.place_in_header(self.region.start).and(self.tokens.place_in_header(draft.token));
            let line = in_header.map_or(self.tokens.list[draft.token].origin.line, |(_, line)| line);
            statements.push(Statement { line, ..statement });
        }
        if !anything_runs {
            let cause = "whenever this runs, a value wraps around or a subscript leaves its row";
            return Err(self.obstacle_at_start(cause).into());
        }
        for array in &mut arrays {
            if let Storage::Memory { base, .. } = &mut array.storage {
                *base = ids[base.0];
            }
            if let crate::Layout::Strided(strides) = &mut array.layout {
                strides.iter_mut().for_each(|stride| *stride = ids[stride.0]);
            }
        }
        for (input, statement, guard, value) in surveys {
            let (program, _) = crate::c::survey::greatest(&statement, guard.as_ref(), &value, &arrays)?;
            self.inputs[input.0].input.origin = Origin::Survey(Box::new(program));
        }
        drop_unused(&mut arrays, &mut statements);
        let (sets, node) = schedule(order, 0, &domains)?;
        let tree = ScheduleTree::new(sets.into_iter().collect(), node)?;
        Ok(Program::new(arrays, statements, tree))
    }

    /// The drafts that are left, each with its number.
    fn numbered_drafts(&self) -> Vec<(usize, Draft)> {
        self.drafts.iter().cloned().enumerate().filter(|(_, draft)| draft.body.is_some()).collect()
    }

    /// Empties the drafts that cannot run, or whose result cannot be seen.
    pub(super) fn drop_useless_drafts(&mut self) -> Outcome<()> {
        let mut drafts = Vec::new();
        for (index, draft) in self.drafts.iter_mut().map(std::mem::take).enumerate() {
            let Some(write) = draft.accesses.last() else {
                continue;
            };
            let is_survey = self.surveys.iter().any(|survey| survey.draft == index);
            if is_survey || !write.place.instances.intersect_params(&self.context)?.is_empty()? {
                drafts.push((index, draft));
            }
        }
        let mut writers = BTreeMap::<Root, Vec<&Draft>>::new();
        for (_, draft) in &drafts {
            writers.entry(draft.accesses[draft.accesses.len() - 1].path.root).or_default().push(draft);
        }
        let mut pending: Vec<Root> = writers
            .keys()
            .copied()
            .filter(|root| !matches!(root, Root::Local(_) | Root::Temporary(_)))
            .collect();
        let mut seen = BTreeSet::new();
        while let Some(root) = pending.pop() {
            if seen.insert(root) {
                let accesses = writers.get(&root).into_iter().flatten().flat_map(|draft| &draft.accesses);
                pending.extend(accesses.map(|access| access.path.root));
            }
        }
        let mut sets_errno = |part: &Expr| matches!(part.kind(), ExprKind::Call(..)) && part.can_trap();
        for (index, draft) in drafts {
            if self.surveys.iter().any(|survey| survey.draft == index)
                || draft.accesses.iter().any(|a| a.kind != AccessKind::Read && seen.contains(&a.path.root))
            {
                self.drafts[index] = draft;
            } else if draft.body.is_some_and(|body| body.value.any(&mut sets_errno)) {
                let obstacle =
                    Obstacle::new(draft.token, "this value is not used, but its call may set `errno`");
                return Err(obstacle.help("remove the call").into());
            }
        }
        Ok(())
    }

    /// The set without the pieces that types rule out, and without unused parameters.
    pub(super) fn tidy(&self, set: &Set) -> Outcome<Set> {
        let mut kept = Set::empty(set.space());
        for piece in set.basic_sets() {
            let piece = Set::from(piece);
            if set.n_basic_set() == 1 || !piece.intersect_params(&self.context)?.is_empty()? {
                kept = kept.union(&piece)?;
            }
        }
        Ok(kept.coalesce()?.remove_redundancies()?.drop_unused_params())
    }

    /// New numbers for the inputs, by which each comes after those that it needs.
    fn input_order(&self) -> Vec<InputId> {
        let mut ids: Vec<Option<InputId>> = vec![None; self.inputs.len()];
        let prerequisites: Vec<_> = (0..ids.len()).map(|input| self.prerequisites(InputId(input))).collect();
        // A survey also needs the strides of its arrays, which were found after it. So it waits for all that can go first.
        let is_survey = |input: usize| self.surveys.iter().any(|survey| survey.input.0 == input);
        // Arguments come first, so that sizes can be tested before anything is loaded.
        let is_argument = |input: usize| matches!(self.inputs[input].input.origin, Origin::Argument);
        for next in 0..ids.len() {
            let is_ready = |input: &usize| {
                ids[*input].is_none() && prerequisites[*input].iter().all(|it| ids[it.0].is_some())
            };
            let ready =
                (0..ids.len()).filter(is_ready).min_by_key(|input| (is_survey(*input), !is_argument(*input)));
            ids[ready.expect("no input needs itself")] = Some(InputId(next));
        }
        ids.into_iter().flatten().collect()
    }
}
