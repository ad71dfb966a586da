//! Inputs: arguments, hoisted loads and computed invariants.

use std::collections::{HashMap, HashSet};

use polyloom_presburger::{Id, Set, Space};

use super::assumptions::{Duty, Hoist};
use super::formula::Formula;
use super::paths::{Path, Root};
use super::polynomial::{Atom, Poly};
use super::{Certainty, Extractor, Lesson, Outcome, Stop};
use crate::c::syntax::{ExprId, ExprKind, Obstacle, Storage, SymbolId};
use crate::{AccessKind, BinaryOp, Expr, ExprKind as Op, Input, InputId, Origin, Provenance, Type};

pub struct Slot {
    pub input: Input,
    /// For an argument, the C expression that the caller passes.
    pub text: Option<String>,
    is_parameter: bool,
}

/// What makes two inputs the same.
#[derive(PartialEq, Eq, Hash)]
pub enum InputKey {
    Argument(String),
    /// With the number of surveys before it, where that matters.
    Load(InputId, i64, Type, usize),
    Computed(String),
    Product(Vec<InputId>),
    Survey(usize),
}

/// Hands out identifiers that differ from each other and from the keywords of the set notation.
#[derive(Default)]
pub struct Names {
    taken: HashSet<String>,
    suffixes: HashMap<String, usize>,
    counters: HashMap<String, Id>,
}

impl Names {
    const KEYWORDS: [&str; 18] = [
        "and", "or", "not", "implies", "exists", "mod", "floor", "ceil", "floord", "ceild", "min", "max",
        "true", "false", "infty", "infinity", "nan", "rat",
    ];

    pub fn fresh(&mut self, wish: &str) -> String {
        let stem: String =
            wish.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        let mut name = stem.clone();
        while Self::KEYWORDS.contains(&&*name.to_ascii_lowercase()) || !self.taken.insert(name.clone()) {
            let suffix = self.suffixes.entry(stem.clone()).or_default();
            *suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        name
    }

    /// Counters that the user named alike keep one name.
    pub fn counter(&mut self, wish: &str) -> Id {
        if !self.counters.contains_key(wish) {
            let id = Id::new(self.fresh(wish));
            self.counters.insert(wish.to_owned(), id);
        }
        self.counters[wish].clone()
    }
}

fn nowhere() -> Set {
    Set::empty(&Space::unit())
}

impl Extractor<'_> {
    fn intern(&mut self, key: InputKey, name: &str, ty: Type, origin: Origin) -> InputId {
        *self.input_ids.entry(key).or_insert_with_key(|key| {
            let text = if let InputKey::Argument(text) = key { Some(text.clone()) } else { None };
            let input = Input::new(self.names.fresh(name), ty, origin);
            self.inputs.push(Slot { input, text, is_parameter: false });
            InputId(self.inputs.len() - 1)
        })
    }

    /// A computed input that is defined for all values of the inputs in it.
    pub(super) fn total_function(&mut self, key: InputKey, name: &str, value: Expr) -> InputId {
        self.intern(key, name, value.ty(), Origin::Computed { value, when: Set::universe(&Space::unit()) })
    }

    /// The input of the next survey. It gets its origin once the arrays have their shapes.
    pub(super) fn survey_input(&mut self, name: &str) -> InputId {
        self.intern(InputKey::Survey(self.surveys.len()), name, Type::I64, Origin::Argument)
    }

    /// The value of `text`, a C expression that names `symbol`, at the start of the region.
    pub(super) fn argument(
        &mut self,
        at: ExprId,
        symbol: SymbolId,
        text: String,
        ty: Type,
    ) -> Outcome<InputId> {
        let name = self.code[symbol].name;
        if self.has_macros && self.tokens.macros.get(name).is_some_and(|known| known.replaces_name) {
            return self.refuse_with(
                at,
                format!("`{name}` is also the name of a macro"),
                "rename one of them",
            );
        }
        if !self.is_visible(symbol) {
            let cause = format!("the `{name}` that a called function uses cannot be named here");
            return self.refuse_with(at, cause, "mark the loops inside that function instead");
        }
        Ok(self.intern(InputKey::Argument(text), name, ty, Origin::Argument))
    }

    pub(super) fn address_of(&mut self, at: ExprId, symbol: SymbolId) -> Outcome<InputId> {
        let variable = &self.code[symbol];
        if variable.register {
            let cause =
                format!("`{}` would be passed by address, but is a `register` variable", variable.name);
            return self.refuse_with(at, cause, "remove `register`");
        }
        let input = self.argument(at, symbol, format!("(void *)&{}", variable.name), Type::Pointer)?;
        self.inputs[input.0].input.provenance = match () {
            () if variable.is_private() => Provenance::Private,
            () if variable.aliased => Provenance::Unknown,
            () => Provenance::Distinct,
        };
        Ok(input)
    }

    /// The value of an object that the region does not change.
    pub(super) fn invariant_object(&mut self, object: ExprId) -> Outcome<InputId> {
        let code = self.code;
        let is_pointer = code[object].ty.pointee().is_some();
        let ty = if is_pointer { Type::Pointer } else { self.scalar_type(object, &code[object].ty)? };
        if let ExprKind::Variable(symbol) = code[object].kind {
            let variable = &code[symbol];
            let is_initial = self.definition_of(symbol)?.is_none();
            if is_initial && self.is_argument(symbol) {
                let text = format!("{}{}", if is_pointer { "(void *)" } else { "" }, variable.name);
                let input = self.argument(object, symbol, text, ty)?;
                let is_unchanged_parameter =
                    || variable.storage == Storage::Parameter && !variable.is_written_in(&(0..usize::MAX));
                if is_pointer && variable.ty.restrict && is_unchanged_parameter() {
                    self.inputs[input.0].input.provenance = Provenance::Distinct;
                }
                return Ok(input);
            }
            if !is_initial || self.normal.written.contains(&symbol) {
                let cause = format!("`{}` changes inside the region, and not by a fixed step", variable.name);
                return self.refuse_with(object, cause, "compute it from the loop counters");
            }
        }
        let what = if is_pointer { "pointer" } else { "value" };
        const HELP: &str = "load it into a local variable before the region, or start the region further in";
        if self.must_stay(object) {
            let cause = format!("this {what} may be overwritten, or data decides whether it is loaded");
            return self.refuse_with(object, cause, HELP);
        }
        let path = self.path(object, false)?;
        let Some((base, offset)) = self.fixed_address(&path) else {
            return self.refuse_with(
                object,
                format!("this {what} is loaded from an address that varies"),
                HELP,
            );
        };
        let base_name = &self.inputs[base.0].input.name;
        let name = match code[object].kind {
            ExprKind::Member(..) => {
                format!("{base_name}_{}", self.tokens.list[code[object].token].text)
            }
            _ => format!("{base_name}_value"),
        };
        let surveys = if self.has_learned(Lesson::LoadedAgain(object)) { self.surveys.len() } else { 0 };
        // A declared object can always be read, unless it may be weak.
        let when = if code.root_variable(object).is_some_and(|symbol| !code[symbol].aliased) {
            Set::universe(&Space::unit())
        } else {
            nowhere()
        };
        let input = self.intern(
            InputKey::Load(base, offset, ty, surveys),
            &name,
            ty,
            Origin::Load { base, offset, when },
        );
        self.oblige(Duty::Provide(Hoist { expr: object, input, root: Some(path.root) }));
        Ok(input)
    }

    /// A path as a pointer and a constant. One such as `rows[k]`, in which only arguments occur,
    /// becomes an argument itself: computed in integers, an address cannot fault or overflow.
    fn fixed_address(&mut self, path: &Path) -> Option<(InputId, i64)> {
        let Root::Input(base) = path.root else { return None };
        if let Some(offset) = path.constant_offset() {
            return Some((base, offset));
        }
        let bytes = path.bytes()?.plus((-path.offset).into());
        let as_integer =
            |input: InputId| Some(format!("(unsigned long){}", self.inputs[input.0].text.as_ref()?));
        let mut sum = as_integer(base)?;
        for (monomial, coefficient) in bytes.terms() {
            sum += &format!(" + {}ul", coefficient.rem_euclid(1 << 64));
            for atom in monomial {
                let Atom::Input(factor) = atom else { return None };
                sum += &format!(" * {}", as_integer(factor)?);
            }
        }
        let name = format!("{}_at", self.inputs[base.0].input.name);
        let key = InputKey::Argument(format!("(void *)({sum})"));
        Some((self.intern(key, &name, Type::Pointer, Origin::Argument), path.offset))
    }

    /// An integer that is invariant but not affine, as a parameter.
    pub(super) fn computed(&mut self, expr: ExprId) -> Outcome<Poly> {
        if self.must_stay(expr) {
            return self.refuse(expr, "data decides whether this is evaluated");
        }
        let outer = std::mem::replace(&mut self.invariant, true);
        let value = self.value(expr, 0);
        self.invariant = outer;
        let value = value?;
        let (key, ty) = (InputKey::Computed(format!("{value:?}")), value.ty());
        if !ty.is_integer() || matches!(value.kind(), Op::Input(_)) {
            return self.refuse(expr, "this is not a computed integer");
        }
        let input = self.intern(key, "invariant", ty, Origin::Computed { value, when: nowhere() });
        self.oblige(Duty::Provide(Hoist { expr, input, root: None }));
        self.parameter(input)
    }

    /// An integer input as an atom. From now on the context knows the range of its type.
    pub(super) fn parameter(&mut self, input: InputId) -> Outcome<Poly> {
        let poly = Poly::from(Atom::Input(input));
        let is_unit = self.has_learned(Lesson::UnitStride(self.inputs[input.0].input.name.clone()));
        let slot = &mut self.inputs[input.0];
        if let (false, Some((low, high))) =
            (std::mem::replace(&mut slot.is_parameter, true), slot.input.ty.range())
        {
            let bounds = [Formula::at_most(&low.into(), &poly), Formula::at_most(&poly, &high.into())];
            self.context = self.restrict(&self.context, &bounds)?;
        }
        if is_unit {
            self.oblige(Duty::Holds(Formula::Zero(poly.plus(-1))));
            return Ok(1.into());
        }
        Ok(poly)
    }

    /// An input with the value of an invariant polynomial of degree one.
    pub(super) fn as_input(&mut self, poly: &Poly) -> Option<InputId> {
        let mut sum = None;
        for (monomial, coefficient) in poly.terms() {
            let mut term = super::expressions::constant(Type::U64, coefficient.rem_euclid(1 << 64));
            match monomial[..] {
                [Atom::Input(input)] if *poly == Atom::Input(input).into() => return Some(input),
                [Atom::Input(input)] => {
                    let factor = super::expressions::convert(self.input_value(input), Type::U64);
                    term = Expr::new(Type::U64, Op::Binary(BinaryOp::Mul, term, factor));
                }
                [] => {}
                _ => return None,
            }
            sum = Some(
                sum.map_or(term.clone(), |sum| Expr::new(Type::U64, Op::Binary(BinaryOp::Add, sum, term))),
            );
        }
        let value = super::expressions::convert(sum?, Type::I64);
        Some(self.total_function(InputKey::Computed(format!("{value:?}")), "stride", value))
    }

    /// The factors of an input that stands for a product.
    pub(super) fn factors(&self, product: InputId) -> Option<&[InputId]> {
        self.input_ids.iter().find_map(|(key, input)| match key {
            InputKey::Product(factors) if *input == product => Some(&factors[..]),
            _ => None,
        })
    }

    /// The polynomial with a parameter for each product of parameters; `None` if other products remain.
    pub(super) fn linear(&mut self, poly: &Poly) -> Outcome<Option<Poly>> {
        let as_input = |atom: &Atom| {
            if let Atom::Input(input) = atom { Some(*input) } else { None }
        };
        if poly
            .terms()
            .any(|(monomial, _)| monomial.len() > 1 && monomial.iter().any(|a| as_input(a).is_none()))
        {
            return Ok(None);
        }
        let mut terms = Vec::new();
        for (mut monomial, coefficient) in poly.terms() {
            if monomial.len() > 1 {
                monomial = vec![Atom::Input(self.product(monomial.iter().filter_map(as_input).collect())?)];
            }
            terms.push((monomial, coefficient));
        }
        Ok(Some(terms.into_iter().collect()))
    }

    /// The exact product, on the assumption that the factors are too small for it to overflow.
    fn product(&mut self, factors: Vec<InputId>) -> Outcome<InputId> {
        let most = Poly::from(1 << (62 / factors.len()));
        let mut bounds = Vec::new();
        let mut value: Option<Expr> = None;
        for &factor in &factors {
            let poly = Poly::from(Atom::Input(factor));
            bounds.extend([Formula::at_most(&most.neg(), &poly), Formula::at_most(&poly, &most)]);
            let factor = super::expressions::convert(self.input_value(factor), Type::I64);
            value = Some(match value {
                Some(value) => Expr::new(Type::I64, Op::Binary(BinaryOp::Mul, value, factor)),
                None => factor,
            });
        }
        let value = value.unwrap_or_else(|| Expr::new(Type::I64, Op::Int(1)));
        let when = self.set_of(&Formula::All(bounds), &Space::unit())?.gist(&self.context)?;
        self.assumptions = self.assumptions.intersect(&when)?;
        let names: Vec<_> =
            factors.iter().rev().map(|factor| self.inputs[factor.0].input.name.as_str()).collect();
        let name = names.join("_times_");
        let input =
            self.intern(InputKey::Product(factors), &name, Type::I64, Origin::Computed { value, when });
        self.parameter(input)?;
        Ok(input)
    }

    pub(super) fn input_value(&self, input: InputId) -> Expr {
        Expr::new(self.inputs[input.0].input.ty, Op::Input(input))
    }

    /// Widens the condition under which an input is provided, to cover `instances`.
    ///
    /// The instances are those of the original only under the assumptions so far, which are tested
    /// after the loads. So they become part of the condition.
    pub(super) fn provide(&mut self, hoist: Hoist, instances: &Set, certainty: Certainty) -> Outcome<()> {
        self.hoists.push(hoist);
        let (Origin::Load { when, .. } | Origin::Computed { when, .. }) =
            &self.inputs[hoist.input.0].input.origin
        else {
            return Ok(());
        };
        let needed = instances.params()?.intersect(&self.assumptions)?;
        if needed.intersect(&self.context)?.is_subset(when)? {
            return Ok(());
        }
        let wider = when.union(&needed)?.coalesce()?.gist(&self.context)?.drop_unused_params();
        let mut seen = HashSet::new();
        let mut pending = self.parameters_of(&wider);
        while let Some(input) = pending.pop() {
            if seen.insert(input) {
                pending.extend(self.prerequisites(input));
            }
        }
        let is_sure = match certainty {
            Certainty::Guarded => {
                self.is_witnessed(instances)?.map_err(|lesson| Stop::Again(vec![lesson]))?
            }
            _ => certainty == Certainty::Sure,
        };
        let follows_survey =
            self.surveys.iter().any(|survey| survey.input > hoist.input && seen.contains(&survey.input));
        if is_sure
            && follows_survey
            && hoist.root.is_some()
            && !self.has_learned(Lesson::LoadedAgain(hoist.expr))
        {
            return Err(Stop::Again(vec![Lesson::LoadedAgain(hoist.expr)]));
        }
        if !is_sure || seen.contains(&hoist.input) {
            return Err(Stop::Again(vec![Lesson::Stays(hoist.expr)]));
        }
        if let Origin::Load { when, .. } | Origin::Computed { when, .. } =
            &mut self.inputs[hoist.input.0].input.origin
        {
            *when = wider;
        }
        Ok(())
    }

    pub(super) fn parameters_of(&self, set: &Set) -> Vec<InputId> {
        let position = |id: &Id| self.inputs.iter().position(|slot| slot.input.name == id.name());
        set.drop_unused_params().space().param_ids().iter().filter_map(position).map(InputId).collect()
    }

    /// The inputs that must be known before this one.
    pub(super) fn prerequisites(&self, input: InputId) -> Vec<InputId> {
        match &self.inputs[input.0].input.origin {
            _ if self.surveys.iter().any(|survey| survey.input == input) => {
                (0..input.0).map(InputId).collect()
            }
            Origin::Argument | Origin::Survey(_) => Vec::new(),
            Origin::Load { base, when, .. } => [vec![*base], self.parameters_of(when)].concat(),
            Origin::Computed { value, when } => {
                let mut inputs = self.parameters_of(when);
                value.any(&mut |part| {
                    inputs.extend(if let Op::Input(input) = part.kind() { Some(*input) } else { None });
                    false
                });
                inputs
            }
        }
    }

    /// Takes back the loads that the region visibly overwrites: the run-time test would only fail.
    pub(super) fn check_hoists(&self) -> Outcome<Vec<Lesson>> {
        let accesses = self.drafts.iter().flat_map(|draft| &draft.accesses);
        let writes: Vec<_> = accesses.filter(|access| access.kind != AccessKind::Read).collect();
        let mut overwritten = Vec::new();
        for hoist in &self.hoists {
            polyloom_presburger::tick(writes.len() as u64)?;
            let Origin::Load { base, offset, .. } = self.inputs[hoist.input.0].input.origin else {
                continue;
            };
            let is_member = matches!(self.code[hoist.expr].kind, ExprKind::Member(..));
            let mut same_base = writes.iter().filter(|write| Some(write.path.root) == hoist.root);
            if same_base.any(|write| match write.path.constant_offset() {
                Some(written) => written == offset || write.path.root != Root::Input(base),
                None => !is_member || write.path.offset == offset,
            }) {
                overwritten.push(Lesson::Stays(hoist.expr));
            }
        }
        Ok(overwritten)
    }

    /// Whether the name of `symbol` means it at the start of the region.
    pub(super) fn is_visible(&self, symbol: SymbolId) -> bool {
        let (variable, start) = (&self.code[symbol], self.region.start);
        let own = &self.function.symbols;
        let first = if own.contains(&symbol.0) { symbol.0 + 1 } else { own.start };
        let later = &self.code.unit.symbols[first..own.end];
        variable.scope.contains(&start)
            && !later.iter().any(|other| other.name == variable.name && other.scope.contains(&start))
    }

    pub(super) fn obstacle_at_start(&self, cause: impl Into<String>) -> Obstacle {
        Obstacle::new(self.region.start, cause)
    }
}
