//! Products whose operands are computed on the way, as in LU, Cholesky and triangular solves.
//!
//! All statements are ordered by the step of the reduction that they belong to, and the steps are
//! cut into blocks. Within a block, the updates of rows and columns that lie wholly beyond it are a
//! plain product. What remains is a thin panel, which is cut once more.

use polyloom_presburger::{Aff, Dim, Id, MultiAff, Set, Space, UnionPwMultiAff};
use polyloom_schedule_tree::Node;
use polyloom_scop::{ExprKind, Statement};

use super::attach::ProductNest;
use super::detect::{Product, Side};
use crate::plan::Planner;
use crate::plan::axis::Axis;
use crate::plan::group::{Group, Part, sequence};
use crate::rewrite::{affine_access, fresh_name};
use crate::{Remark, Result};

/// About how many steps share the outer block. The panel's part of the work grows with it, and the
/// traffic of the accumulators falls.
const OUTER_STEPS: i64 = 96;
/// The same for the inner block, whose panel runs as written.
const INNER_STEPS: i64 = 8;
/// The search for the steps of the other statements is exponential in their number.
const MAX_STATEMENTS: usize = 10;

/// One block of steps: plain products, and the panel that runs before or after them.
struct Split {
    products: Vec<ProductNest>,
    panel: Group,
    is_panel_first: bool,
}

impl Planner<'_> {
    /// The tree for a component around products, if it can be blocked. If not, says why.
    pub fn blocked_factorization(&mut self, group: &Group) -> Result<Option<Node>> {
        let mut products = Vec::new();
        for statement in group.deepest().filter(|_| group.tiled.is_empty()) {
            match self.product(group, statement) {
                Ok(product) => products.push(product),
                Err(Some(reason)) => self
                    .remark(Remark::missed(self.source[statement].line, format!("not a product: {reason}"))),
                Err(None) => {}
            }
        }
        let Some(first) = products.first() else { return Ok(None) };
        let is_simple =
            |p: &Product| p.reduction.len() == 1 && p.operands.is_some() && self.has_plain_body(p.statement);
        if self.recipe.tiles && group.parts.len() <= MAX_STATEMENTS && products.iter().all(is_simple) {
            let [height, width] = self.blocking(first, None).register;
            let both = num_integer::lcm(height, width);
            let sizes = [(OUTER_STEPS / both).max(1) * both, INNER_STEPS];
            if let Some(step) = self.steps(group, &products)?
                && let Some(node) = self.blocks(group, &products, &step, &sizes)?
            {
                self.remark(Remark::done(
                    self.line(group),
                    format!("blocked by {} steps, so that most updates are plain products", sizes[0]),
                ));
                return Ok(Some(node));
            }
        }
        let alone = ProductNest::new(group.select(|s| s == first.statement), first.clone())?;
        let to_others = || {
            group
                .dependences
                .iter()
                .find(|d| d.from == first.statement && d.to != d.from && !d.is_artificial)
                .cloned()
        };
        if let Some(obstacle) = alone.obstacle()?.or_else(to_others) {
            let remark = Remark::missed(
                self.source[first.statement].line,
                format!("not a product: {}", self.example(&obstacle)?),
            );
            self.remark(remark.with_help(
                "a product reads no partial result, and nothing changes its operands while it runs",
            ));
        }
        Ok(None)
    }

    /// Whether the statement can be copied under another name.
    pub(super) fn has_plain_body(&self, statement: usize) -> bool {
        let mentions_instance = |expr: &polyloom_scop::Expr| {
            expr.any(&mut |part| matches!(part.kind(), ExprKind::Affine(_) | ExprKind::Holds(_)))
        };
        self.source[statement].body.as_ref().is_some_and(|body| !mentions_instance(&body.value))
            && self.footprints[statement]
                .iter()
                .all(|f| (0..f.subscripts.len()).all(|d| f.subscript(d).is_some()))
    }

    /// A legal outermost axis that is the reduction for the products, and a counter for the others.
    pub(super) fn steps(&self, group: &Group, products: &[Product]) -> Result<Option<Axis>> {
        let mut choices = Vec::new();
        for (statement, part) in &group.parts {
            let counter = |dimension| Aff::var(part.domain.space(), Dim::Set, dimension);
            let mut own = Vec::new();
            match products
                .iter()
                .find(|product| product.statement == *statement)
                .map(|product| product.reduction[0])
            {
                Some((dimension, true)) => own.push(counter(dimension)?),
                Some((dimension, false)) => own.push(counter(dimension)?.neg()),
                None => {
                    for dimension in (0..part.domain.dim(Dim::Set)).rev() {
                        own.extend([counter(dimension)?, counter(dimension)?.neg()]);
                    }
                }
            }
            choices.push((*statement, own));
        }
        choices.sort_by_key(|choice| choice.1.len());
        extend_legally(group, Axis::default(), &choices)
    }

    fn blocks(
        &mut self,
        group: &Group,
        products: &[Product],
        step: &Axis,
        sizes: &[i64],
    ) -> Result<Option<Node>> {
        let Some((&size, smaller)) = sizes.split_first() else { return Ok(None) };
        let block = step.block(size)?;
        let Some(split) = self.split(group, products, step, size)? else { return Ok(None) };
        let mut branches = Vec::new();
        for nest in split.products {
            branches.push((nest.group.filter(), self.renamed_product(nest)?));
        }
        let panel = match self.blocks(&split.panel, products, step, smaller)? {
            Some(node) => node,
            None => self.as_written(&split.panel, 0)?,
        };
        branches.insert(if split.is_panel_first { 0 } else { branches.len() }, (split.panel.filter(), panel));
        Ok(Some(group.loops(&[block], sequence(branches))?))
    }

    fn split(&self, group: &Group, products: &[Product], step: &Axis, size: i64) -> Result<Option<Split>> {
        let block = step.block(size)?;
        let mut within = Group { dependences: Vec::new(), ..group.clone() };
        within.outer.push(block.clone());
        for dependence in &group.dependences {
            within.dependences.push(dependence.tied(&block)?);
        }
        let mut beyond = std::collections::BTreeMap::new();
        for product in products.iter().filter(|product| group.parts.contains_key(&product.statement)) {
            let whole = &self.source[product.statement].domain;
            let Some(bounds) = beyond_block(whole, product, step.of(product.statement), size)? else {
                return Ok(None);
            };
            beyond.insert(product.statement, bounds);
        }
        let panel = within.restrict(|s, domain| {
            Ok(beyond.get(&s).map_or(Ok(domain.clone()), |far| domain.subtract(far)?.coalesce())?)
        })?;
        let mut nests: Vec<ProductNest> = Vec::new();
        let (mut may_be_first, mut may_be_last) = (true, true);
        for product in products.iter().filter(|product| beyond.contains_key(&product.statement)) {
            let far = group.parts[&product.statement]
                .domain
                .intersect(&beyond[&product.statement])?
                .coalesce()?
                .make_disjoint()?;
            for piece in far.basic_sets() {
                let bulk =
                    within.select(|s| s == product.statement).restrict(|_, _| Ok(piece.clone().into()))?;
                if bulk.parts.is_empty() {
                    continue;
                }
                may_be_first = may_be_first && within.dependences_between(&bulk, &panel)?.is_empty();
                may_be_last = may_be_last && within.dependences_between(&panel, &bulk)?.is_empty();
                for earlier in &nests {
                    if !within.dependences_between(&bulk, &earlier.group)?.is_empty() {
                        return Ok(None);
                    }
                }
                let nest = ProductNest { depth: Some(size), ..ProductNest::new(bulk, product.clone())? };
                if nest.obstacle()?.is_some() {
                    return Ok(None);
                }
                nests.push(nest);
            }
        }
        let is_legal = (may_be_first || may_be_last) && !nests.is_empty();
        Ok(is_legal.then_some(Split { products: nests, panel, is_panel_first: may_be_first }))
    }

    /// The nest for some instances of a statement. They read buffers that the others do not, so an
    /// expansion node gives them a statement of their own.
    pub(super) fn renamed_product(&mut self, nest: ProductNest) -> Result<Node> {
        self.renamed_product_with(nest, |_, _| Ok(()))
    }

    /// `prepare` may change the new statement before it is planned.
    pub(super) fn renamed_product_with(
        &mut self,
        nest: ProductNest,
        prepare: impl FnOnce(&mut Self, &mut Product) -> Result<()>,
    ) -> Result<Node> {
        let (old, new) = (nest.product.statement, self.statements.len());
        let source = self.source[old].clone();
        let name = fresh_name(&format!("{}_block", source.name), self.statements.iter().map(|s| &s.name));
        let id = Id::new(&name);
        let domain = source.domain.set_tuple_id(&id);
        let space = Space::map_from_domain_and_range(domain.space(), source.domain.space())?;
        let counters = (0..domain.dim(Dim::Set)).map(|d| Aff::var(domain.space(), Dim::Set, d));
        let back = MultiAff::new(&space, &counters.collect::<Result<Vec<_>, _>>()?)?;

        let mut accesses = Vec::new();
        for (access, footprint) in source.accesses.iter().zip(&self.footprints[old]) {
            let subscripts = (0..footprint.subscripts.len())
                .filter_map(|d| footprint.subscript(d))
                .map(|aff| aff.pullback(&back));
            let subscripts = subscripts.collect::<Result<Vec<_>, _>>()?;
            accesses.push(affine_access(
                access.kind,
                access.array,
                &self.arrays[access.array.0],
                &domain,
                &subscripts,
            )?);
        }
        let mut statement = Statement::new(name, domain, accesses, source.body);
        statement.line = source.line;
        self.add_statement(statement);

        let part = &nest.group.parts[&old];
        let rename =
            |axis: &Axis| -> Result<Axis> { Ok(Axis([(new, axis.of(old).pullback(&back)?)].into())) };
        let group = Group {
            parts: [(new, Part { domain: part.domain.set_tuple_id(&id), free: part.free.clone() })].into(),
            outer: nest.group.outer.iter().map(rename).collect::<Result<_>>()?,
            is_threaded: nest.group.is_threaded,
            ..Group::default()
        };
        let mut renamed = ProductNest {
            depth: nest.depth,
            tile: nest.tile,
            ..ProductNest::new(group, Product { statement: new, ..nest.product })?
        };
        prepare(self, &mut renamed.product)?;
        let expansion = back.to_map()?.reverse().into();
        Ok(Node::expansion(UnionPwMultiAff::from(back), expansion, self.product_nest(&renamed)?))
    }
}

/// Gives each statement of `choices` one of its values, such that no dependence goes backwards.
fn extend_legally(group: &Group, axis: Axis, choices: &[(usize, Vec<Aff>)]) -> Result<Option<Axis>> {
    let [(statement, values), rest @ ..] = choices else { return Ok(Some(axis)) };
    for value in values {
        let mut longer = axis.clone();
        longer.0.insert(*statement, value.clone());
        let mut decided = group.select(|s| longer.0.contains_key(&s));
        decided.dependences.retain(|d| d.from == *statement || d.to == *statement);
        if decided.allows(&longer)?
            && let Some(complete) = extend_legally(group, longer, rest)?
        {
            return Ok(Some(complete));
        }
    }
    Ok(None)
}

/// The instances whose row and column lie outside their block of steps, for each of the two that
/// stays on one side of the step throughout `domain`.
fn beyond_block(domain: &Set, product: &Product, step: &Aff, size: i64) -> Result<Option<Set>> {
    let start = step.scale_down(size)?.floor().scale(size);
    let mut bounds: Option<Set> = None;
    for side in [Side::Rows, Side::Columns] {
        let counter = Aff::var(domain.space(), Dim::Set, product.register_dimension(side))?;
        let position = if product.reduction[0].1 { counter } else { counter.neg() };
        let bound = if domain.is_subset(&position.ge_set(step)?)? {
            position.ge_set(&start.add_constant(size))?
        } else if domain.is_subset(&position.le_set(step)?)? {
            position.lt_set(&start)?
        } else {
            continue;
        };
        bounds = Some(bounds.map_or(Ok(bound.clone()), |other| other.intersect(&bound))?);
    }
    Ok(bounds)
}
