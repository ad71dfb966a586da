//! What is known at a point of the generated code, and the questions that can be asked there.
//!
//! Answers are sound, not complete: "implied" and "empty" are proofs, their opposites only mean
//! that none was found. Generated code is right whichever way an unproved question is answered,
//! so a query that runs out of budget just says no, and the caller's next `tick` reports it.

use num_integer::Integer;
use polyloom_presburger::{Budget, Int, Optimum, Result, Solver};
use smallvec::SmallVec;

use super::{Conjunction, Constraint, Linear, Relation, Var, Variables};

/// The budget steps after which the search for an integer point gives up.
const INTEGER_EFFORT: u64 = 2000;

/// A stack of facts. They enter a simplex tableau only once a question needs it.
#[derive(Default)]
pub(crate) struct Context {
    pub variables: Variables,
    facts: Conjunction,
    /// The number of facts before each group that was assumed at once.
    marks: Vec<usize>,
    /// Tableaux of ever more facts. They end at marks, so that they outlive the facts after those.
    tableaux: Vec<Tableau>,
}

#[derive(Clone, Default)]
struct Tableau {
    solver: Solver,
    /// What each variable of the solver stands for.
    columns: SmallVec<[Var; 16]>,
    fact_count: usize,
}

impl Context {
    pub fn facts(&self) -> &[Constraint] {
        &self.facts
    }

    pub fn assume<'a>(&mut self, facts: impl IntoIterator<Item = &'a Constraint>) {
        let count = self.facts.len();
        self.facts.extend(facts.into_iter().filter(|fact| fact.truth() != Some(true)).cloned());
        if self.facts.len() > count {
            self.marks.push(count);
        }
    }

    /// Forgets all but the first `count` facts.
    pub fn truncate(&mut self, count: usize) {
        self.facts.truncate(count);
        while self.marks.pop_if(|mark| *mark >= count).is_some() {}
        while self.tableaux.pop_if(|tableau| tableau.fact_count > count).is_some() {}
    }

    /// Runs `work` with further facts.
    pub fn assuming<'a, T>(
        &mut self,
        facts: impl IntoIterator<Item = &'a Constraint>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let count = self.facts.len();
        self.assume(facts);
        let result = work(self);
        self.truncate(count);
        result
    }

    pub fn is_empty(&mut self) -> bool {
        let is_thorough = self.has_floors();
        let ask = |Tableau { solver, .. }: &mut Tableau, _: &mut Variables| {
            let has_no_integer_point = || Budget::new().with_steps(INTEGER_EFFORT).run(|| solver.is_empty());
            Ok(solver.is_rationally_empty() || (is_thorough && has_no_integer_point().unwrap_or(false)))
        };
        self.ask(ask).unwrap_or(false)
    }

    /// Whether no point satisfies `constraints` as well.
    pub fn excludes<'a>(&mut self, constraints: impl IntoIterator<Item = &'a Constraint>) -> bool {
        self.assuming(constraints, Self::is_empty)
    }

    pub fn implies(&mut self, constraint: &Constraint) -> bool {
        if let Some(truth) = constraint.truth() {
            return truth;
        }
        if self.facts.iter().rev().any(|fact| fact.plainly_implies(constraint)) {
            return true;
        }
        match constraint.relation {
            Relation::Zero => constraint.halves().all(|half| self.implies(&half)),
            Relation::NonNegative if self.can_decrease(&constraint.expr) => false,
            Relation::NonNegative => {
                self.ask_about(&constraint.expr, Solver::rationally_implies).unwrap_or(false)
                    || ((self.has_floors() || constraint.expr.has_floor())
                        && self.excludes([&constraint.opposite()]))
            }
            Relation::MultipleOf(_) => {
                let can_fix_residues = |fact: &Constraint| !fact.is_inequality() || fact.expr.has_floor();
                (constraint.expr.has_floor() || self.facts.iter().any(can_fix_residues)) && {
                    let negations = self.variables.negations(constraint);
                    self.excludes(&negations)
                }
            }
        }
    }

    pub fn is_non_negative(&mut self, expr: &Linear) -> bool {
        self.implies(&Constraint::non_negative(expr.clone()))
    }

    /// The rational minimum, rounded up.
    pub fn least(&mut self, expr: &Linear) -> Optimum<Int> {
        if self.can_decrease(expr) {
            return Optimum::Unbounded;
        }
        let least = self.ask_about(expr, Solver::rational_minimum).unwrap_or(Optimum::Unbounded);
        least.map(|least| least.numer().div_ceil(least.denom()))
    }

    /// An upper bound of `expr`, if one is found.
    pub fn greatest(&mut self, expr: &Linear) -> Option<Int> {
        match self.least(&expr.negated()) {
            Optimum::Finite(least) => Some(-least),
            Optimum::Empty => Some(Int::ZERO),
            Optimum::Unbounded => None,
        }
    }

    /// Drops the constraints that the facts and the other constraints imply, the last ones first.
    pub fn gist(&mut self, mut constraints: Conjunction) -> Conjunction {
        for position in (0..constraints.len()).rev() {
            let candidate = constraints.remove(position);
            if !self.assuming(&constraints, |context| context.implies(&candidate)) {
                constraints.insert(position, candidate);
            }
        }
        constraints
    }

    /// Whether the rational relaxation is likely to differ from the integer points.
    fn has_floors(&self) -> bool {
        self.facts.iter().any(|fact| fact.modulus().is_some() || fact.expr.has_floor())
    }

    /// Whether some variable can plainly move for ever in the direction that lowers `expr`.
    fn can_decrease(&self, expr: &Linear) -> bool {
        let hides = |other: &Linear, var: Var| other.vars().any(|floor| floor.is_floor() && floor >= var);
        expr.terms.iter().any(|(var, coefficient)| {
            let stops = |fact: &Constraint| {
                let own = fact.expr.coefficient(*var);
                own.is_some_and(|own| !fact.is_inequality() || own.is_negative() == coefficient.is_negative())
                    || hides(&fact.expr, *var)
            };
            !hides(expr, *var) && !self.facts.iter().rev().any(stops)
        })
    }

    /// Asks the tableau of all facts; `None` if the budget runs out.
    fn ask<T>(&mut self, question: impl FnOnce(&mut Tableau, &mut Variables) -> Result<T>) -> Option<T> {
        let answer = self
            .load()
            .and_then(|()| question(self.tableaux.last_mut().expect("just loaded"), &mut self.variables));
        if answer.is_err() {
            self.tableaux.clear();
        }
        answer.ok()
    }

    fn ask_about<T>(
        &mut self,
        expr: &Linear,
        question: impl FnOnce(&mut Solver, &[(usize, Int)], &Int) -> Result<T>,
    ) -> Option<T> {
        self.ask(|tableau, variables| {
            // The definition of a floor restricts nothing, so it can stay in the tableau.
            let terms = tableau.terms(expr, variables)?;
            question(&mut tableau.solver, &terms, &expr.constant)
        })
    }

    fn load(&mut self) -> Result<()> {
        while self.tableaux.last().is_none_or(|tableau| tableau.fact_count < self.facts.len()) {
            let mut tableau = self.tableaux.last().cloned().unwrap_or_default();
            let next_mark = self.marks.partition_point(|mark| *mark <= tableau.fact_count);
            let end = self.marks.get(next_mark).copied().unwrap_or(self.facts.len());
            for fact in &self.facts[tableau.fact_count..end] {
                tableau.add(fact, &mut self.variables)?;
            }
            tableau.fact_count = end;
            self.tableaux.push(tableau);
        }
        Ok(())
    }
}

impl Tableau {
    fn add(&mut self, fact: &Constraint, variables: &mut Variables) -> Result<()> {
        let remainder = fact.modulus().map(|modulus| variables.remainder(&fact.expr, modulus));
        let expr = remainder.as_ref().unwrap_or(&fact.expr);
        if fact.is_inequality() {
            return self.add_inequality(expr, variables);
        }
        let terms = self.terms(expr, variables)?;
        self.solver.add_equality(&terms, &expr.constant)
    }

    fn add_inequality(&mut self, expr: &Linear, variables: &Variables) -> Result<()> {
        let terms = self.terms(expr, variables)?;
        self.solver.add_inequality(&terms, &expr.constant)
    }

    fn terms(&mut self, expr: &Linear, variables: &Variables) -> Result<SmallVec<[(usize, Int); 8]>> {
        let mut terms = SmallVec::new();
        for (var, coefficient) in &expr.terms {
            terms.push((self.column(*var, variables)?, coefficient.clone()));
        }
        Ok(terms)
    }

    fn column(&mut self, var: Var, variables: &Variables) -> Result<usize> {
        if let Some(column) = self.columns.iter().position(|other| *other == var) {
            return Ok(column);
        }
        let column = self.solver.add_variable();
        self.columns.push(var);
        if var.is_floor() {
            for expr in variables.floor_of(var).definition(var) {
                self.add_inequality(&expr, variables)?;
            }
        }
        Ok(column)
    }
}
