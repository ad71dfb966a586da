//! A one-pass parser for GNU C that resolves names and types as it goes.
//!
//! It is tolerant in two ways. An expression that it can parse but not analyse becomes an
//! `Unsupported` node. An external declaration that it cannot parse is skipped, which leaves the
//! names in it undeclared or opaque, so that code which uses them is refused rather than misread.
//! The body of a function in a system header is parsed only if other files name it.
//! No token is read more than twice.

mod attributes;
mod declarators;
mod expressions;
mod initializers;
mod records;
mod specifiers;
mod statements;
mod typing;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use self::declarators::Declarator;
use self::specifiers::Specifiers;
use super::pragmas::{LocalFlags, Pragmas, joined};
use super::scanner::Class;
use super::syntax::{ExprId, Function, Jump, Obstacle, Stmt, StmtKind, Storage, Symbol, SymbolId, Unit};
use super::tokens::{Token, Tokens};
use super::types::{Integer, Kind, Type};

/// The deepest nesting of statements, parentheses and declarators.
const MAX_NESTING: u32 = 200;

type Parsed<T> = Result<T, Obstacle>;

/// One name space of C. Each name has a stack of meanings, with the level of their scopes.
struct Names<'a, T> {
    meanings: HashMap<&'a str, Vec<(usize, T)>>,
    declared: Vec<(usize, &'a str)>,
}

impl<'a, T> Names<'a, T> {
    fn new() -> Self {
        Self { meanings: HashMap::new(), declared: Vec::new() }
    }

    fn get(&self, name: &str) -> Option<&(usize, T)> {
        self.meanings.get(name)?.last()
    }

    fn declare(&mut self, level: usize, name: &'a str, meaning: T) {
        self.meanings.entry(name).or_default().push((level, meaning));
        self.declared.push((level, name));
    }

    /// Forgets one name of a scope deeper than `level`, and returns what it meant.
    fn pop_above(&mut self, level: usize) -> Option<T> {
        let (_, name) = self.declared.pop_if(|(declared, _)| *declared > level)?;
        Some(self.meanings.get_mut(name)?.pop()?.1)
    }
}

/// What is noted about the function that is being parsed; see [`Function`].
#[derive(Default)]
struct Notes<'a> {
    labels: HashMap<&'a str, Vec<usize>>,
    /// The first and the last `goto` to each label.
    gotos: HashMap<&'a str, [usize; 2]>,
    /// Whether it may jump to any label.
    has_computed_goto: bool,
    /// The tokens of the `switch` statements that are open, and the jumps to their cases.
    switches: Vec<usize>,
    jumps: Vec<Jump>,
    loops: Vec<Range<usize>>,
    tags: Vec<usize>,
}

impl Notes<'_> {
    /// A jump from between the first and the last to a label stays within any range that holds those two.
    fn all_jumps(&self) -> Vec<Jump> {
        let mut jumps = self.jumps.clone();
        for (name, targets) in &self.labels {
            let named = self.gotos.get(name).into_iter().flatten().copied();
            for from in named.chain(self.has_computed_goto.then_some(usize::MAX)) {
                jumps.extend(targets.iter().map(|&to| Jump { from, to }));
            }
        }
        jumps.sort_by_key(|jump| jump.to);
        jumps
    }
}

struct Parser<'a> {
    tokens: &'a Tokens<'a>,
    /// For each opening bracket, the index of the one that closes it.
    closers: Vec<usize>,
    at: usize,
    nesting: u32,
    level: usize,
    names: Names<'a, SymbolId>,
    tags: Names<'a, Type>,
    char_type: Integer,
    /// The tokens under a `#pragma pack`, in order.
    packed: Vec<Range<usize>>,
    standard: u32,
    pragmas: Pragmas,
    /// The pragmas before earlier tokens have been searched for names.
    next_pragma_at: usize,
    /// What the declarations of each function have said about its body.
    declared_flags: HashMap<&'a str, LocalFlags>,
    notes: Notes<'a>,
    never_inlined: HashSet<&'a str>,
    unit: Unit<'a>,
}

/// Parses a translation unit.
pub fn parse<'a>(tokens: &'a Tokens<'a>) -> Unit<'a> {
    let own = tokens.list.iter().filter(|token| token.class == Class::Word && !token.origin.is_system);
    let wanted: HashSet<&str> = own.map(|token| token.text).collect();
    let mut parser = Parser {
        tokens,
        closers: match_brackets(tokens),
        at: 0,
        nesting: 0,
        level: 0,
        names: Names::new(),
        tags: Names::new(),
        char_type: Integer { bits: 8, signed: !tokens.macros.contains_key("__CHAR_UNSIGNED__") },
        packed: records::packed_ranges(tokens),
        standard: tokens.standard(),
        pragmas: Pragmas::default(),
        next_pragma_at: 0,
        declared_flags: HashMap::new(),
        notes: Notes::default(),
        never_inlined: HashSet::new(),
        unit: Unit::default(),
    };
    while parser.at < tokens.list.len() {
        let start = parser.at;
        parser.pragmas.advance(tokens, start);
        if let Err(obstacle) = parser.external_declaration(&wanted) {
            parser.leave_scopes(0);
            parser.skip_declaration(start);
            parser.unit.skipped.push((start..parser.at, obstacle));
        }
    }
    let redirected: HashSet<_> = tokens.pragmas.iter().flat_map(|pragma| pragma.redirects()).collect();
    let per_thread =
        tokens.pragmas.iter().filter(|pragma| pragma.words.starts_with(&["omp", "threadprivate"]));
    let per_thread: HashSet<_> = per_thread.flat_map(|pragma| &pragma.words).collect();
    for function in &mut parser.unit.functions {
        function.is_never_inlined = parser.never_inlined.contains(function.name);
    }
    for symbol in &mut parser.unit.symbols {
        symbol.is_per_thread |= symbol.storage == Storage::Static && per_thread.contains(&symbol.name);
        symbol.assigned_in.sort_by_key(|range| range.start);
        symbol.aliased |= symbol.storage == Storage::Static && redirected.contains(&symbol.name);
    }
    parser.unit
}

/// `errno` is a macro for a call of one of these.
fn is_errno(token: &Token) -> bool {
    matches!(token.text, "errno" | "__errno_location" | "__errno" | "__error")
}

fn match_brackets(tokens: &Tokens) -> Vec<usize> {
    let mut closers = vec![tokens.list.len(); tokens.list.len()];
    let mut open = Vec::new();
    for (index, token) in tokens.list.iter().enumerate() {
        match token.text {
            "(" | "[" | "{" => open.push(index),
            ")" | "]" | "}" => open.pop().into_iter().for_each(|opener| closers[opener] = index),
            _ => {}
        }
    }
    closers
}

impl<'a> Parser<'a> {
    fn look(&self, ahead: usize) -> &'a str {
        self.tokens.list.get(self.at + ahead).map_or("", |token| token.text)
    }

    fn peek(&self) -> &'a str {
        self.look(0)
    }

    fn class(&self) -> Option<Class> {
        self.tokens.list.get(self.at).map(|token| token.class)
    }

    fn bump(&mut self) -> &'a str {
        let text = self.peek();
        self.at += 1;
        text
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.at += usize::from(found);
        found
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        let found = match self.peek() {
            "" => "the end of the file".to_owned(),
            text => format!("`{text}`"),
        };
        Err(Obstacle::new(self.at, format!("expected {what}, found {found}")))
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn word(&mut self) -> Parsed<&'a str> {
        if self.class() == Some(Class::Word) { Ok(self.bump()) } else { self.expected("a name") }
    }

    /// Moves past the brackets that open here, and returns the tokens between them.
    fn skip_brackets(&mut self, opener: &str) -> Parsed<Range<usize>> {
        self.expect(opener)?;
        let inside = self.at..self.closers[self.at - 1];
        self.at = inside.end + 1;
        Ok(inside)
    }

    /// Skips brackets, and assumes the worst of every variable that is named between them.
    fn skip_opaque(&mut self, opener: &str) -> Parsed<()> {
        let inside = self.skip_brackets(opener)?;
        if self.level == 0 {
            return Ok(());
        }
        for token in inside {
            let text = self.tokens.list[token].text;
            self.notes.has_computed_goto |= text == "goto";
            if let Some(symbol) = self.lookup(text) {
                self.unit.symbols[symbol.0].escapes = true;
                self.unit.symbols[symbol.0].uses.push((token, super::syntax::Access::Update));
            }
        }
        Ok(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            let cause = format!("the code is nested more than {MAX_NESTING} levels deep");
            return Err(Obstacle::new(self.at, cause));
        }
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        result
    }

    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let level = self.level;
        self.level += 1;
        let result = parse(self);
        self.leave_scopes(level);
        result
    }

    fn leave_scopes(&mut self, level: usize) {
        self.level = level;
        while let Some(symbol) = self.names.pop_above(level) {
            self.unit.symbols[symbol.0].scope.end = self.at;
        }
        while self.tags.pop_above(level).is_some() {}
    }

    fn lookup(&self, name: &str) -> Option<SymbolId> {
        self.names.get(name).map(|&(_, symbol)| symbol)
    }

    fn declare(&mut self, name: &'a str, token: usize, ty: Type, storage: Storage) -> SymbolId {
        if let (0, Some(earlier)) = (self.level, self.lookup(name)) {
            // The first declaration may have had the extent, and may have been `static`.
            if !matches!(ty.kind, Kind::Array(_, super::types::Extent::Unknown)) {
                self.unit.symbols[earlier.0].ty = ty;
            }
            self.unit.symbols[earlier.0].storage = storage;
            return earlier;
        }
        let symbol = SymbolId(self.unit.symbols.len());
        self.unit.symbols.push(Symbol::new(name, token, ty, storage));
        self.names.declare(self.level, name, symbol);
        symbol
    }

    /// Leaves nothing known of a symbol but whether it names a type.
    fn forget(&mut self, symbol: SymbolId) {
        let symbol = &mut self.unit.symbols[symbol.0];
        (symbol.ty, symbol.aliased) = (Type::unknown(), true);
        if symbol.storage != Storage::Typedef {
            symbol.storage = Storage::Static;
        }
    }

    /// Moves to what is probably the end of the external declaration that starts at `start`, and
    /// forgets what it may have declared, anew or again.
    fn skip_declaration(&mut self, start: usize) {
        self.at = start;
        let mut previous = "";
        loop {
            let text = self.bump();
            let is_affected = |symbol: &SymbolId| match self.unit[*symbol].storage {
                Storage::Typedef | Storage::Enumerator(_) => self.unit[*symbol].scope.start >= start,
                _ => true,
            };
            if let Some(symbol) = self.lookup(text).filter(is_affected) {
                self.forget(symbol);
            }
            if matches!(text, "(" | "[" | "{") {
                self.at = self.closers[self.at - 1] + 1;
            } else if self.look(0) == "(" {
                let unread = Obstacle::new(start, "a declaration of this function cannot be read");
                self.declared_flags.insert(text, Err(unread));
            }
            if matches!(text, "" | ";") || text == "{" && matches!(previous, "(" | "") {
                return;
            }
            previous = text;
        }
    }

    fn external_declaration(&mut self, wanted: &HashSet<&str>) -> Parsed<()> {
        let start = self.at;
        if self.eat(";") {
            return Ok(());
        }
        if self.eat("asm") || self.eat("_Static_assert") {
            self.skip_brackets("(")?;
            return self.expect(";");
        }
        let specifiers = self.specifiers()?;
        if self.eat(";") {
            return Ok(());
        }
        let first_symbol = self.unit.symbols.len();
        let declarator = self.declarator(&specifiers)?;
        let is_function = matches!(declarator.ty.kind, Kind::Function(_));
        if !is_function || self.peek() != "{" && !self.starts_type() {
            return self.init_declarators(&specifiers, declarator).map(drop);
        }
        let symbol = self.declare_declarator(&specifiers, &declarator)?;
        let external_inline = specifiers.inline && !specifiers.is_static;
        // The C library defines some of its functions in headers, as inline wrappers.
        self.unit.symbols[symbol.0].user_defined |=
            !external_inline || !self.tokens.list[start].origin.included;
        self.level = 1;
        for &parameter in &declarator.parameters {
            self.names.declare(1, self.unit[parameter].name, parameter);
        }
        let has_prototype = self.peek() == "{";
        while self.peek() != "{" {
            self.old_style_parameters()?;
        }
        let tokens = start..self.closers[self.at] + 1;
        let name = self.unit[symbol].name;
        let inside = self.pragmas.advance_over_body(self.tokens, tokens.end);
        let flags = joined(self.declared_flags[name].clone(), inside);
        if !self.tokens.list[start].origin.is_system || wanted.contains(name) {
            self.notes = Notes::default();
            let body = self.statement();
            let notes = std::mem::take(&mut self.notes);
            self.unit.functions.push(Function {
                name,
                symbol,
                flags,
                tokens: tokens.clone(),
                parameters: has_prototype.then_some(declarator.parameters),
                body,
                is_static: specifiers.is_static,
                is_never_inlined: false,
                external_inline,
                symbols: first_symbol..self.unit.symbols.len(),
                jumps: notes.all_jumps(),
                names_errno: self.tokens.list.iter().take(tokens.end).skip(start).any(is_errno),
                loops: notes.loops,
                tags: notes.tags,
            });
        }
        self.at = tokens.end;
        self.leave_scopes(0);
        Ok(())
    }

    fn old_style_parameters(&mut self) -> Parsed<()> {
        if !self.starts_type() {
            return self.expected("`{`");
        }
        let specifiers = self.specifiers()?;
        loop {
            self.parameter(&specifiers)?;
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn declare_declarator(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator<'a>,
    ) -> Parsed<SymbolId> {
        let Some((name, token)) = declarator.name else {
            return self.expected("a name");
        };
        let is_function = matches!(declarator.ty.kind, Kind::Function(_));
        let storage = if specifiers.typedef {
            Storage::Typedef
        } else if self.level == 0 || specifiers.is_static || specifiers.external || is_function {
            Storage::Static
        } else {
            Storage::Automatic
        };
        let redeclares = self.level > 0 && (specifiers.external || is_function);
        let is_own = |outer: SymbolId| self.unit[outer].user_defined;
        let hides_definition = self.lookup(name).is_some_and(is_own);
        let hides_alias = self.lookup(name).is_some_and(|outer| self.unit[outer].aliased);
        let attributes = &declarator.attributes;
        if is_function {
            let earlier = self.declared_flags.remove(name).unwrap_or(Ok(Vec::new()));
            let own = joined(self.pragmas.flags_of_declaration(), attributes.local_flags());
            self.declared_flags.insert(name, joined(earlier, own));
            self.never_inlined.extend(attributes.noinline.then_some(name));
        }
        let id = self.declare(name, token, declarator.ty.clone(), storage);
        let symbol = &mut self.unit.symbols[id.0];
        symbol.register = specifiers.register;
        symbol.aliased |= attributes.alias || attributes.cleanup || attributes.opaque;
        symbol.aliased |= redeclares && (!is_function || hides_alias);
        symbol.escapes |= attributes.cleanup;
        symbol.never_returns |= attributes.noreturn;
        symbol.is_per_thread |= specifiers.is_per_thread;
        symbol.user_defined |= is_function && (specifiers.is_static || hides_definition);
        Ok(id)
    }

    /// The rest of a declaration, from after its first declarator.
    fn init_declarators(
        &mut self,
        specifiers: &Specifiers,
        mut declarator: Declarator<'a>,
    ) -> Parsed<Vec<(SymbolId, Option<ExprId>)>> {
        let mut declared = Vec::new();
        loop {
            let symbol = self.declare_declarator(specifiers, &declarator)?;
            let inferred = specifiers.inferred && declarator.ty.depth == 0 && !declarator.attributes.opaque;
            let assignment = if self.eat("=") { Some(self.initializer(symbol, inferred)?) } else { None };
            declared.push((symbol, assignment));
            if !self.eat(",") {
                self.expect(";")?;
                return Ok(declared);
            }
            declarator = self.declarator(specifiers)?;
        }
    }

    fn local_declaration(&mut self) -> Parsed<Stmt> {
        let start = self.at;
        let specifiers = self.specifiers()?;
        let declared = if self.eat(";") {
            Vec::new()
        } else {
            let declarator = self.declarator(&specifiers)?;
            self.init_declarators(&specifiers, declarator)?
        };
        Ok(Stmt { kind: StmtKind::Declaration(declared), tokens: start..self.at })
    }
}
