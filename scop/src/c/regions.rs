//! Finds regions: between pragmas, or as the largest runs of loops that can be modelled.

use std::collections::HashMap;
use std::ops::Range;

use polyloom_presburger::Budget;

use super::extract::{self, Extracted};
use super::flags::Flags;
use super::normal::{self, Normal, Surroundings};
use super::source_map::SourceMap;
use super::staleness::Settings;
use super::syntax::{ExprId, Function, Obstacle, Stmt, StmtKind, Storage, Symbol, SymbolId, Unit};
use super::tokens::{Pragma, Tokens};
use super::{Build, Error, Location, Model, Options, Refusal, Region, Site};

/// The most loop nests that are joined into one region without being asked.
const MAX_JOINED: usize = 12;

/// A function with deeper loops gains as much on its own, once for all its callers.
const MAX_INLINED_DEPTH: usize = 2;

/// The tokens between each pair of pragmas, and the first of the pair.
pub fn marked<'a>(
    name: &str,
    tokens: &'a Tokens<'a>,
    map: &SourceMap,
) -> Result<Vec<(Range<usize>, &'a Pragma<'a>)>, Error> {
    let misplaced = |pragma: &Pragma, cause| {
        let Location { line, column, .. } = map.locate_line(pragma.origin.line);
        Err(Error(format!("{name}:{line}:{column}: {cause}")))
    };
    let (mut pairs, mut open) = (Vec::new(), None);
    for pragma in tokens.pragmas.iter().filter(|pragma| pragma.is_marker()) {
        match (open.take(), pragma.is("scop")) {
            (None, true) => open = Some(pragma),
            (Some(first), false) => pairs.push((first.before..pragma.before, first)),
            (Some(_), true) => return misplaced(pragma, "`#pragma scop` inside another region"),
            (None, false) => return misplaced(pragma, "`#pragma endscop` without `#pragma scop`"),
        }
    }
    open.map_or(Ok(pairs), |pragma| misplaced(pragma, "`#pragma scop` without `#pragma endscop`"))
}

/// The consecutive statements inside `stmt` that are exactly these tokens.
fn statements_at<'a>(stmt: &'a Stmt, tokens: &Range<usize>) -> Option<&'a [Stmt]> {
    if stmt.tokens == *tokens {
        return Some(std::slice::from_ref(stmt));
    }
    let holds = |inner: &&Stmt| inner.tokens.start <= tokens.start && tokens.end <= inner.tokens.end;
    let StmtKind::Block(items) = &stmt.kind else {
        return statements_at(stmt.children().into_iter().find(holds)?, tokens);
    };
    let first = items.partition_point(|item| item.tokens.end <= tokens.start);
    let run = &items[first..items.partition_point(|item| item.tokens.start < tokens.end).max(first)];
    if !run.is_empty() && span(run) == *tokens {
        Some(run)
    } else {
        statements_at(run.iter().find(holds)?, tokens)
    }
}

fn span(items: &[Stmt]) -> Range<usize> {
    items.first().map_or(0, |first| first.tokens.start)..items.last().map_or(0, |last| last.tokens.end)
}

pub struct Finder<'a> {
    pub tokens: &'a Tokens<'a>,
    pub unit: &'a Unit<'a>,
    pub map: &'a SourceMap<'a>,
    pub options: &'a Options,
    /// Why nothing in this file can be modelled.
    pub foreign: Option<String>,
    /// The flags and the build that go with each list of local flags.
    pub builds: HashMap<Vec<String>, Result<(Flags, Build), String>>,
    pub settings: Settings<'a>,
    /// Whether regions are looked for.
    pub auto: bool,
    pub regions: Vec<Region>,
}

impl<'a> Finder<'a> {
    fn report(
        &mut self,
        function: Option<&Function>,
        (location, token): (Location, usize),
        marked: bool,
        model: Result<Model, Obstacle>,
    ) {
        let model = model.map_err(|obstacle| self.refusal(obstacle));
        let function = function.map(|function| function.name.to_owned()).unwrap_or_default();
        let in_header = self.tokens.place_in_header(token).map(|(header, line)| format!("{header}:{line}"));
        self.regions.push(Region { function, location, in_header, marked, model });
    }

    fn refusal(&self, Obstacle { token, mut cause, help }: Obstacle) -> Refusal {
        if let Some((header, line)) = self.tokens.place_in_header(token) {
            cause += &format!(", at {header}:{line}");
        }
        Refusal { location: self.map.locate(token), cause, help: help.map(str::to_owned) }
    }

    pub fn read_marked(&mut self, tokens: Range<usize>, pragma: &Pragma) {
        if tokens.is_empty() {
            return;
        }
        let location = self.map.locate_line(pragma.origin.line);
        let functions = &self.unit.functions;
        let function =
            functions.get(functions.partition_point(|function| function.tokens.end <= tokens.start));
        let function = function.filter(|function| function.tokens.contains(&tokens.start));
        let not_statements = || {
            Obstacle::new(tokens.start, "the region is not a run of whole statements in one block")
                .help("put both pragmas into the same block of a function")
        };
        let items = match function.map(|function| &function.body) {
            Some(Ok(body)) => statements_at(body, &tokens).ok_or_else(not_statements),
            Some(Err(obstacle)) => Err(obstacle.clone()),
            None => {
                let skipped = self.unit.skipped.iter().find(|(range, _)| range.contains(&tokens.start));
                Err(skipped.map_or_else(not_statements, |(_, obstacle)| obstacle.clone()))
            }
        };
        match (function, items) {
            (Some(function), Ok(items)) => {
                for (index, part) in self.parts(function, items).into_iter().enumerate() {
                    let location =
                        if index == 0 { location.clone() } else { self.map.locate(part[0].tokens.start) };
                    let model = self.model(function, part);
                    self.report(Some(function), (location, part[0].tokens.start), true, model);
                }
            }
            (_, items) => self.report(
                function,
                (location, tokens.start),
                true,
                Err(items.err().unwrap_or_else(not_statements)),
            ),
        }
    }

    /// Cuts a run of statements at each declaration that later code needs. The original statements
    /// end up in braces of their own, which such a declaration must stay out of.
    fn parts(&self, function: &Function, items: &'a [Stmt]) -> Vec<&'a [Stmt]> {
        let (mut parts, mut end) = (Vec::new(), items.len());
        for (index, item) in items.iter().enumerate().rev() {
            let StmtKind::Declaration(declared) = &item.kind else {
                continue;
            };
            let later = items[end - 1].tokens.end..usize::MAX;
            let is_needed = |symbol| {
                let symbol: &Symbol = &self.unit[symbol];
                symbol.storage != Storage::Automatic
                    || symbol.escapes && !matches!(symbol.ty.kind, super::types::Kind::Array(..))
                    || !symbol.uses_in(&later).is_empty()
            };
            let next_tag = function.tags.get(function.tags.partition_point(|&tag| tag < item.tokens.start));
            if declared.is_empty()
                || declared.iter().any(|d| is_needed(d.0))
                || next_tag.is_some_and(|tag| item.tokens.contains(tag))
            {
                parts.push(&items[index + 1..end]);
                end = index;
            }
        }
        parts.push(&items[..end]);
        parts.into_iter().rev().filter(|part| !part.is_empty()).collect()
    }

    fn model(&mut self, function: &'a Function<'a>, items: &[Stmt]) -> Result<Model, Obstacle> {
        let tokens = span(items);
        if let Some(cause) = &self.foreign {
            return Err(Obstacle::new(tokens.start, cause.clone()));
        }
        let (flags, mut build) = self.build(function, tokens.start)?;
        let leading = self.tokens.pragmas_before(tokens.start..tokens.start + 1);
        let directive =
            leading.iter().find(|pragma| items.len() == 1 && pragma.only_spreads_loop(self.tokens));
        self.check_surroundings(function, &tokens, directive)?;
        build.has_threads = directive.is_some_and(|pragma| pragma.words[1] == "parallel");
        let site = match self.site(&tokens) {
            Err(obstacle) if self.auto => return Err(obstacle),
            site => site.map_err(|obstacle| self.refusal(obstacle)),
        };
        let has_macros = !self.options.rewrites_unit;
        let max_inlined_depth = if self.auto { MAX_INLINED_DEPTH } else { usize::MAX };
        let around = Surroundings {
            tokens: self.tokens,
            unit: self.unit,
            function,
            flags: &flags,
            has_macros,
            max_inlined_depth,
        };
        let normal = normal::normalize(around, items, &tokens)?;
        if directive.is_some() {
            self.check_shared_variables(&normal, &tokens)?;
        }
        let model = |skips: &[ExprId]| {
            let budget = Budget::new().with_steps(self.options.steps);
            let Extracted { scop, arguments, joins_products, skips } =
                budget.run(|| extract::extract(around, &normal, tokens.clone(), skips))?;
            let mut build = build.clone();
            build.rounds_products = joins_products;
            // In the user's file, the copy of a variable that has no value yet would draw a warning.
            let mut stand_ins =
                super::stand_ins::of((self.tokens, self.unit, function), tokens.start, &scop, &arguments);
            stand_ins.retain(|_| self.options.rewrites_unit);
            Ok::<_, Obstacle>((
                Model { scop, build, usual: None, arguments, stand_ins, site: site.clone() },
                skips,
            ))
        };
        let (general, skips) = model(&[])?;
        let usual = (!skips.is_empty()).then(|| model(&skips).ok()).flatten();
        Ok(Model {
            usual: usual.filter(|(_, left)| left.len() < skips.len()).map(|(usual, _)| Box::new(usual)),
            ..general
        })
    }

    fn build(&mut self, function: &Function, token: usize) -> Result<(Flags, Build), Obstacle> {
        let compiler = &self.options.compiler;
        let known = self.builds.entry(function.flags.clone()?).or_insert_with_key(|local| {
            let flags = compiler.flags().with_local(local)?;
            Build::of(compiler, self.tokens, &flags, local).map(|build| (flags, build))
        });
        known.clone().map_err(|cause| Obstacle::new(token, cause))
    }

    /// Each thread of a loop may have its own copy of a variable. That makes no difference to one that
    /// the loop only reads, or uses as scratch.
    fn check_shared_variables(&self, normal: &Normal, tokens: &Range<usize>) -> Result<(), Obstacle> {
        let crosses =
            |symbol: &&SymbolId| normal.live_in.contains(symbol) || normal.live_out.contains(symbol);
        let is_per_thread =
            |symbol: &&Symbol| symbol.is_per_thread || symbol.observed && symbol.storage == Storage::Static;
        // Stores into these need not go by their names.
        let is_copied = |symbol: &&Symbol| {
            let pragmas = self.tokens.pragmas_before(tokens.clone());
            (symbol.ty.is_aggregate() || symbol.escapes)
                && pragmas.iter().any(|it| it.privatizes(symbol.name))
        };
        let written = normal.written.iter().find(crosses).map(|symbol| &self.unit[*symbol]);
        let used = || {
            self.unit
                .symbols
                .iter()
                .filter(|symbol| is_per_thread(symbol) || is_copied(symbol))
                .find(|symbol| normal.names(symbol.name))
        };
        written.or_else(used).map_or(Ok(()), |symbol| {
            let cause = format!("each thread may have its own `{}`", symbol.name);
            Err(Obstacle::new(tokens.start, cause).help("declare it inside the loop"))
        })
    }

    fn check_surroundings(
        &self,
        function: &Function,
        tokens: &Range<usize>,
        directive: Option<&Pragma>,
    ) -> Result<(), Obstacle> {
        let refuse = |cause: &str, help| Obstacle::new(tokens.start, cause).help(help);
        if function.external_inline {
            return Err(refuse(
                "an `inline` function that is not `static` cannot call generated code",
                "make it `static inline`",
            ));
        }
        // The original would go on from there with variables that the fast code has not stored.
        if let Some(jump) =
            function.jumps.iter().find(|jump| tokens.contains(&jump.to) && jump.from >= tokens.end)
        {
            return Err(Obstacle::new(jump.to, "a `goto` after the region leads back into it")
                .help("start the region after this label"));
        }
        let pragmas = self.tokens.pragmas_before(tokens.clone());
        let is_known = |pragma: &Pragma| {
            pragma.is_harmless_in_region(self.tokens) || directive.is_some_and(|it| std::ptr::eq(it, pragma))
        };
        if let Some(pragma) = pragmas.iter().find(|pragma| !is_known(pragma)) {
            let cause =
                format!("`#pragma {}` applies to this statement", pragma.words.first().unwrap_or(&""));
            return Err(Obstacle::new(pragma.before, cause)
                .help("remove the pragma, or mark a region inside its statement"));
        }
        Ok(())
    }

    /// Where text can be added around these statements.
    fn site(&self, tokens: &Range<usize>) -> Result<Site, Obstacle> {
        let refuse = |cause: &str, help| Obstacle::new(tokens.start, cause).help(help);
        let pragmas = self.tokens.pragmas_before(tokens.clone());
        // Nothing may come between a hint and its loop.
        let has_hint = pragmas.iter().any(|pragma| {
            pragma.before == tokens.start
                && (pragma.is_hint(self.tokens) || pragma.only_spreads_loop(self.tokens))
        });
        let (list, last) = (&self.tokens.list, tokens.end - 1);
        let (start, end) = match (self.options.rewrites_unit, has_hint) {
            (true, true) => (Some(list[tokens.start - 1].end), Some(list[last].end)),
            (true, false) => (Some(list[tokens.start].start), Some(list[last].end)),
            (false, true) => (self.map.after(tokens.start - 1), self.map.after(last)),
            (false, false) => (self.map.before(tokens.start), self.map.after(last)),
        };
        match (start, end) {
            (Some(start), Some(end)) if start < end => {
                let settings = self.settings.of_region(self.tokens, &(start..end), list[tokens.start].start);
                Ok(Site { statements: start..end, line: list[tokens.start].origin.line, settings })
            }
            _ if self.map.renumbered_at.is_some() => Err(refuse(
                "a `#line` directive hides where this is in the file",
                "remove the `#line` directives, or build with `polyloom cc`",
            )),
            _ => Err(refuse(
                "the region starts or ends inside a macro or an included file",
                "put its first and last statement on lines of their own in this file, or build with `polyloom cc`",
            )),
        }
    }

    pub fn discover(&mut self, function: &'a Function<'a>) {
        match &function.body {
            Ok(body) => self.discover_inside(function, body),
            Err(obstacle) => {
                if self.tokens.list[function.tokens.start..]
                    .iter()
                    .take(function.tokens.len())
                    .any(|t| matches!(t.text, "for" | "while"))
                {
                    self.report(
                        Some(function),
                        (self.map.locate(function.tokens.start), function.tokens.start),
                        false,
                        Err(obstacle.clone()),
                    );
                }
            }
        }
    }

    fn discover_inside(&mut self, function: &'a Function<'a>, stmt: &'a Stmt) {
        match &stmt.kind {
            StmtKind::Block(items) => self.discover_among(function, items),
            _ => stmt
                .children()
                .into_iter()
                .for_each(|child| self.discover_among(function, std::slice::from_ref(child))),
        }
    }

    /// Models each loop nest alone, looks inside those that fail, and joins neighbours that succeed.
    fn discover_among(&mut self, function: &'a Function<'a>, items: &'a [Stmt]) {
        let mut run: Vec<(usize, Model)> = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let has_loop = item.loop_depth() > 0;
            if !has_loop && run.is_empty() || matches!(item.kind, StmtKind::Declaration(_)) {
                continue;
            }
            // The arms of an `if` are cases of their own, with their own assumptions.
            if has_loop && !item.is_loop() {
                self.join(function, items, std::mem::take(&mut run));
                self.look_inside(function, item);
                continue;
            }
            match self.model(function, std::slice::from_ref(item)) {
                Ok(model) if has_loop => run.push((index, model)),
                Ok(_) => {}
                Err(obstacle) => {
                    self.join(function, items, std::mem::take(&mut run));
                    self.look_past(function, item, obstacle);
                }
            }
            if run.len() == MAX_JOINED {
                self.join(function, items, std::mem::take(&mut run));
            }
        }
        self.join(function, items, run);
    }

    fn look_inside(&mut self, function: &'a Function<'a>, item: &'a Stmt) {
        let pragmas = self.tokens.pragmas_before(item.tokens.start..item.tokens.start + 1);
        let bound = pragmas
            .iter()
            .map(|pragma| pragma.loops_bound(self.tokens))
            .try_fold(0, |most, it| Some(it?.max(most)));
        let Some(bound) = bound else { return };
        // Nothing may come between the loops that a directive binds.
        let mut inner = item;
        for _ in 1..bound {
            let Some(mut body) = inner.children().pop() else { return };
            while let (StmtKind::Block(_), &[only]) = (&body.kind, &body.children()[..]) {
                body = only;
            }
            inner = body;
        }
        if bound == 0 || inner.is_loop() {
            self.discover_inside(function, inner);
        }
    }

    fn look_past(&mut self, function: &'a Function<'a>, item: &'a Stmt, obstacle: Obstacle) {
        let (first, cause) = (self.regions.len(), self.map.locate(obstacle.token));
        self.look_inside(function, item);
        let is_told = |region: &Region| region.model.as_ref().is_err_and(|refusal| refusal.location == cause);
        if item.is_loop() && !self.regions[first..].iter().any(is_told) {
            self.report(
                Some(function),
                (self.map.locate(item.tokens.start), item.tokens.start),
                false,
                Err(obstacle),
            );
        }
    }

    fn join(&mut self, function: &'a Function<'a>, items: &'a [Stmt], mut run: Vec<(usize, Model)>) {
        if let [(first, _), .., (last, _)] = run[..]
            && let whole = &items[first..=last]
            && matches!(self.parts(function, whole)[..], [part] if part.len() == whole.len())
            && let Ok(model) = self.model(function, whole)
        {
            run = vec![(first, model)];
        }
        for (index, model) in run {
            self.report(
                Some(function),
                (self.map.locate(items[index].tokens.start), items[index].tokens.start),
                false,
                Ok(model),
            );
        }
    }
}
