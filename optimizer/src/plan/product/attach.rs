//! Finds the products of a group, and the statements that prepare or finish their results.

use polyloom_presburger::{Aff, Dim, PwAff};

use super::detect::Product;
use crate::plan::Planner;
use crate::plan::axis::Axis;
use crate::plan::group::{Dependence, Group};
use crate::plan::matrix::unit;
use crate::plan::strides::single_piece;
use crate::{Fusion, Remark, Result};

/// A product whose only dependences are those of its accumulators.
pub struct ProductNest {
    /// The product, the prologue and the epilogue.
    pub group: Group,
    pub product: Product,
    /// For each dimension of the product, its value in every statement of the group.
    pub axes: Vec<Axis>,
    pub prologue: Vec<usize>,
    pub epilogue: Vec<usize>,
    /// The block of the reduction, if an outer loop has made it.
    pub depth: Option<i64>,
    /// The block of the rows and of the columns, if outer loops have made it.
    pub tile: Option<i64>,
}

impl ProductNest {
    pub fn new(group: Group, product: Product) -> Result<Self> {
        let space = group.parts[&product.statement].domain.space();
        let axis = |dimension| {
            let counter = Aff::var(space, Dim::Set, dimension)?;
            let counts_down = product.reduction.contains(&(dimension, false));
            Ok(Axis([(product.statement, if counts_down { counter.neg() } else { counter })].into()))
        };
        let axes = (0..space.dim(Dim::Set)).map(axis).collect::<Result<_>>()?;
        Ok(Self { group, product, axes, prologue: Vec::new(), epilogue: Vec::new(), depth: None, tile: None })
    }

    fn parallel_dimensions(&self) -> impl Iterator<Item = usize> + '_ {
        self.product.batch.iter().chain(&self.product.rows).chain(&self.product.columns).copied()
    }

    /// A dependence between the updates of different elements.
    pub fn obstacle(&self) -> Result<Option<Dependence>> {
        for dependence in &self.group.dependences {
            for dimension in self.parallel_dimensions() {
                let axis = &self.axes[dimension];
                let pairs = dependence.forward(axis)?.union(&dependence.backward(axis)?)?;
                if !pairs.is_empty()? {
                    return Ok(Some(Dependence { pairs, ..dependence.clone() }));
                }
            }
        }
        Ok(None)
    }

    /// The least and the greatest value of a dimension's axis, where the product has instances.
    pub fn range(&self, dimension: usize) -> Result<[PwAff; 2]> {
        let domain = &self.group.parts[&self.product.statement].domain;
        let [least, greatest] = [domain.dim_min(dimension)?, domain.dim_max(dimension)?];
        let ends = if self.product.reduction.contains(&(dimension, false)) {
            [greatest.neg(), least.neg()]
        } else {
            [least, greatest]
        };
        Ok([ends[0].coalesce()?, ends[1].coalesce()?])
    }
}

impl Planner<'_> {
    pub fn pure_product(&mut self, component: &Group) -> Result<Option<ProductNest>> {
        let [statement] = component.statements().collect::<Vec<_>>()[..] else { return Ok(None) };
        let (true, Ok(product)) = (component.tiled.is_empty(), self.product(component, statement)) else {
            return Ok(None);
        };
        // An operand that is sometimes the accumulator itself cannot be copied beforehand.
        let (accesses, footprints) = (&self.source[statement].accesses, &self.footprints[statement]);
        let (write, result) = (&accesses[product.target], &footprints[product.target]);
        for (read, footprint) in accesses.iter().zip(footprints).filter(|(read, _)| read.array == write.array)
        {
            let reads = read.relation.intersect_domain(&component.parts[&statement].domain)?;
            if !footprint.same_element(result) && !reads.is_disjoint(&write.relation)? {
                return Ok(None);
            }
        }
        let nest = ProductNest::new(component.clone(), product)?;
        Ok(nest.obstacle()?.is_none().then_some(nest))
    }

    /// Takes in a statement that touches each result once, before or after its whole reduction.
    pub fn attach(
        &mut self,
        whole: &Group,
        nest: &mut ProductNest,
        neighbour: &Group,
        is_before: bool,
    ) -> Result<bool> {
        let product = &nest.product;
        let [statement] = neighbour.statements().collect::<Vec<_>>()[..] else { return Ok(false) };
        let result = &self.footprints[product.statement][product.target];
        let touch =
            self.footprints[statement].iter().filter(|f| f.array == result.array).max_by_key(|f| f.is_write);
        let wanted = self.recipe.tiles
            && self.recipe.fusion != Fusion::Min
            && whole.outer.is_empty()
            && self.interior(nest)?.is_none();
        let Some(touch) = touch.filter(|_| wanted && neighbour.depth() == nest.parallel_dimensions().count())
        else {
            return Ok(false);
        };

        let mut axes = nest.axes.clone();
        for dimension in nest.parallel_dimensions() {
            let position = result.subscripts.iter().position(|s| s.linear == unit(dimension, axes.len()));
            let Some((own, theirs)) = position.and_then(|at| result.subscript(at).zip(touch.subscript(at)))
            else {
                return Ok(false);
            };
            let Some(offset) = own.sub(axes[dimension].of(product.statement))?.as_constant() else {
                return Ok(false);
            };
            axes[dimension].0.insert(statement, theirs.add_constant(-offset.to_integer()));
        }
        // It joins the first or the last block of the reduction, so there must be one.
        let outermost = product.reduction[0].0;
        let ends = nest.range(outermost)?;
        let Some(end) = single_piece(&ends[usize::from(!is_before)]) else { return Ok(false) };
        axes[outermost].0.insert(statement, end.on_domain(neighbour.parts[&statement].domain.space())?);

        let group = whole.select(|s| s == statement || nest.group.parts.contains_key(&s));
        let parallel: Vec<Axis> = nest.parallel_dimensions().map(|d| axes[d].clone()).collect();
        let mut grown = ProductNest {
            group,
            axes,
            product: product.clone(),
            prologue: nest.prologue.clone(),
            epilogue: nest.epilogue.clone(),
            depth: None,
            tile: None,
        };
        if !neighbour.is_spanned_by(&parallel) || grown.obstacle()?.is_some() {
            return Ok(false);
        }
        if is_before {
            grown.prologue.insert(0, statement)
        } else {
            grown.epilogue.push(statement)
        }
        *nest = grown;
        self.outcome.requirements.push(ends[0].domain());
        self.remark(Remark::done(self.source[statement].line, "fused into the tiles of a product"));
        Ok(true)
    }
}
