//! The pragmas that are known, and how far each reaches.
//!
//! What a pragma does to a function is said in flags, as `-fwrapv` for `#pragma GCC optimize("wrapv")`.
//! A pragma that is not known may reach the function around it and all that follows.

use super::syntax::{LocalFlags, Obstacle};
use super::tokens::{Pragma, Tokens};

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    /// It changes no code, or the parser follows it.
    Inert,
    /// A hint for the loop after it, which stays with the original.
    Hint,
    /// A directive of OpenMP or OpenACC for the statement or declaration after it.
    Directive,
    GccOptions,
    FloatingPoint,
    ClangAttribute,
    Unknown,
}

const OPENMP: &str = "parallel for simd loop sections section single master masked critical atomic barrier \
    flush ordered task taskloop taskwait taskgroup taskyield threadprivate cancel cancellation scan";

fn meaning(pragma: &Pragma, unit: &Tokens) -> Meaning {
    let is_off = |name| !unit.macros.contains_key(name);
    match pragma.words[..] {
        [] | ["scop" | "endscop" | "once" | "message" | "region" | "endregion" | "mark" | "warning", ..] => {
            Meaning::Inert
        }
        ["comment" | "ident" | "push_macro" | "pop_macro" | "weak" | "redefine_extname", ..]
        | ["pack" | "ms_struct" | "scalar_storage_order", ..]
        | ["STDC", "CX_LIMITED_RANGE", ..]
        | ["GCC", "diagnostic" | "visibility" | "system_header" | "poison" | "warning" | "dependency", ..]
        | ["clang", "diagnostic" | "system_header" | "assume_nonnull" | "deprecated" | "final", ..] => {
            Meaning::Inert
        }
        ["GCC", "ivdep" | "unroll" | "novector", ..]
        | ["clang", "loop", ..]
        | ["unroll" | "nounroll" | "unroll_and_jam" | "ivdep" | "vector" | "novector" | "simd", ..]
        | ["loop_count", ..] => Meaning::Hint,
        // Without OpenMP, its loop directives are no more than hints.
        ["omp", "parallel", "for", ..] | ["omp", "for" | "simd", ..] if is_off("_OPENMP") => Meaning::Hint,
        ["omp", "declare", "simd" | "reduction", ..] => Meaning::Directive,
        ["omp", name, ..] if is_off("_OPENMP") || OPENMP.split_whitespace().any(|known| known == name) => {
            Meaning::Directive
        }
        ["acc", ..] if is_off("_OPENACC") => Meaning::Directive,
        ["GCC", "push_options" | "pop_options" | "reset_options" | "optimize" | "target", ..] => {
            Meaning::GccOptions
        }
        ["STDC", "FP_CONTRACT" | "FENV_ACCESS" | "FENV_ROUND", ..]
        | ["clang", "fp", ..]
        | ["float_control", ..] => Meaning::FloatingPoint,
        ["clang", "attribute", "pop"] | ["clang", "attribute", "push", .., "=", "function", ")"] => {
            Meaning::ClangAttribute
        }
        _ => Meaning::Unknown,
    }
}

impl<'a> Pragma<'a> {
    pub fn is_hint(&self, unit: &Tokens) -> bool {
        meaning(self, unit) == Meaning::Hint
    }

    /// Whether it may stand among the statements of a region, which run in another function.
    pub fn is_harmless_in_region(&self, unit: &Tokens) -> bool {
        matches!(meaning(self, unit), Meaning::Inert | Meaning::Hint | Meaning::FloatingPoint)
    }

    /// Whether it is a loop directive of OpenMP that computes what the plain loop does, as long as the
    /// variables that the loop writes hold nothing before it or after it.
    pub fn only_spreads_loop(&self, unit: &Tokens) -> bool {
        const CLAUSES: [&str; 12] = [
            "simd",
            "private",
            "firstprivate",
            "shared",
            "default",
            "schedule",
            "collapse",
            "safelen",
            "simdlen",
            "aligned",
            "order",
            ",",
        ];
        let (["omp", "parallel", "for", clauses @ ..] | ["omp", "simd", clauses @ ..]) = &self.words[..]
        else {
            return false;
        };
        let mut depth = 0;
        let mut is_known = |word: &&str| {
            depth += i32::from(*word == "(") - i32::from(*word == ")");
            depth > 0 || *word == ")" || CLAUSES.contains(word)
        };
        meaning(self, unit) == Meaning::Directive && clauses.iter().all(&mut is_known)
    }

    /// Whether a clause may give each thread its own copy of the variable.
    pub fn privatizes(&self, name: &str) -> bool {
        let mut clauses = self.words.iter().enumerate().filter(|(_, word)| word.ends_with("private"));
        clauses.any(|(at, _)| {
            let mut listed = self.words[at..].iter().take_while(|word| **word != ")");
            self.words[..at].ends_with(&["default", "("]) || listed.any(|word| *word == name)
        })
    }

    /// How many loops below it must stay as they are. `None` if no call may be put anywhere below it.
    pub fn loops_bound(&self, unit: &Tokens) -> Option<usize> {
        let is_off = !unit.macros.contains_key("_OPENMP");
        match self.words[..] {
            ["omp", ..]
                if !is_off && self.words.iter().any(|word| matches!(*word, "simd" | "ordered" | "none")) =>
            {
                None
            }
            ["omp", "parallel", "for", ..] | ["omp", "for", ..] => {
                let collapse = self.words.windows(4).find(|words| words[0] == "collapse");
                collapse.map_or(Some(1), |words| words[2].parse().ok().filter(|_| words[3] == ")"))
            }
            ["omp", "parallel" | "single" | "master" | "section" | "critical", ..] => Some(0),
            ["omp" | "acc", ..] => None,
            _ => (!self.is_hint(unit)).then_some(0),
        }
    }

    /// The words that may name a variable which it reads or writes. `private` does neither.
    pub fn mentions(&self, unit: &Tokens) -> Vec<&'a str> {
        let (mut words, mut is_private) = (Vec::new(), false);
        if meaning(self, unit) != Meaning::Inert {
            let clauses = self.words.iter().skip_while(|word| **word != "(");
            let name = self.words.iter().take_while(|word| **word != "(").last();
            for (&word, before) in clauses.clone().zip(name.into_iter().chain(clauses)) {
                is_private = word == "(" && *before == "private" || is_private && word != ")";
                words.extend((!is_private).then_some(word));
            }
        }
        words
    }

    /// The symbols whose definition it may change.
    pub fn redirects(&self) -> &[&'a str] {
        if self.is("weak") || self.is("redefine_extname") { &self.words[1..] } else { &[] }
    }

    fn obstacle(&self) -> Obstacle {
        let name: Vec<_> = self.words.iter().copied().take_while(|word| *word != "(").take(3).collect();
        Obstacle::new(self.before, format!("`#pragma {}` may change what this means", name.join(" ")))
    }
}

/// The flags that the arguments of `optimize` or `target` stand for, in a pragma or an attribute.
pub fn flags_of<'a>(name: &str, arguments: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let texts = arguments.into_iter().filter(|word| !matches!(*word, "(" | ")" | ","));
    let flag = |option: &str| match option.as_bytes() {
        _ if name == "target" => format!("-m{option}"),
        [b'-', ..] => option.to_owned(),
        [b'O', ..] => format!("-{option}"),
        [b'0'..=b'9'] | [b's'] => format!("-O{option}"),
        _ => format!("-f{option}"),
    };
    texts.flat_map(|text| text.trim_matches('"').split(',')).map(str::trim).map(flag).collect()
}

#[derive(Clone, Default)]
struct FloatingPoint {
    forbids_fusing: bool,
    accesses_environment: Option<Obstacle>,
    other: Option<Obstacle>,
}

/// The pragmas in force at some point of a unit.
#[derive(Clone, Default)]
pub struct Pragmas {
    /// How many have been passed.
    passed: usize,
    options: Vec<String>,
    saved_options: Vec<Vec<String>>,
    floating: FloatingPoint,
    saved_floating: Vec<FloatingPoint>,
    attributes: Vec<Obstacle>,
    unknown: Option<Obstacle>,
}

impl Pragmas {
    /// Passes the pragmas before `token`, which stand between declarations.
    pub fn advance(&mut self, unit: &Tokens, token: usize) {
        while let Some(pragma) = unit.pragmas.get(self.passed).filter(|pragma| pragma.before <= token) {
            self.follow(pragma, unit);
            self.passed += 1;
        }
    }

    /// Passes the body of a function, up to the token `end`. Returns the flags of all its parts together.
    pub fn advance_over_body(&mut self, unit: &Tokens, end: usize) -> LocalFlags {
        let (outside, mut flags) = (self.floating.clone(), self.flags());
        while let Some(pragma) = unit.pragmas.get(self.passed).filter(|pragma| pragma.before < end) {
            self.follow(pragma, unit);
            self.passed += 1;
            flags = joined(flags, self.flags());
        }
        // C ends these with their block.
        self.floating = outside;
        flags
    }

    /// What a function that is declared here keeps for its definition.
    pub fn flags_of_declaration(&self) -> LocalFlags {
        self.attributes.last().map_or_else(|| Ok(self.options.clone()), |obstacle| Err(obstacle.clone()))
    }

    fn flags(&self) -> LocalFlags {
        let FloatingPoint { forbids_fusing, accesses_environment, other } = &self.floating;
        if let Some(obstacle) = self.unknown.iter().chain(accesses_environment).chain(other).next() {
            return Err(obstacle.clone());
        }
        let contraction = forbids_fusing.then(|| "-ffp-contract=off".to_owned());
        joined(self.flags_of_declaration(), Ok(contraction.into_iter().collect()))
    }

    fn follow(&mut self, pragma: &Pragma, unit: &Tokens) {
        match (meaning(pragma, unit), &pragma.words[..]) {
            (Meaning::Inert | Meaning::Hint | Meaning::Directive, _) => {}
            (Meaning::GccOptions, [_, "push_options", ..]) => self.saved_options.push(self.options.clone()),
            (Meaning::GccOptions, [_, "pop_options", ..]) => {
                self.options = self.saved_options.pop().unwrap_or_else(|| self.options.clone());
            }
            (Meaning::GccOptions, [_, "reset_options", ..]) => self.options.clear(),
            // clang passes over these, so for it they give no instructions.
            (Meaning::GccOptions, [_, "target", ..]) if unit.macros.contains_key("__clang__") => {}
            (Meaning::GccOptions, [_, name, arguments @ ..]) => {
                self.options.extend(flags_of(name, arguments.iter().copied()));
            }
            (Meaning::FloatingPoint, _) => self.follow_floating(pragma),
            (Meaning::ClangAttribute, [.., "pop"]) => _ = self.attributes.pop(),
            (Meaning::ClangAttribute, _) => self.attributes.push(pragma.obstacle()),
            _ => _ = self.unknown.get_or_insert_with(|| pragma.obstacle()),
        }
    }

    fn follow_floating(&mut self, pragma: &Pragma) {
        let state = &mut self.floating;
        match pragma.words[..] {
            // `DEFAULT` may mean either, and not to fuse is always allowed.
            ["STDC", "FP_CONTRACT", switch] => state.forbids_fusing = switch != "ON",
            ["clang", "fp", "contract", "(", switch, ")"] => state.forbids_fusing = switch == "off",
            ["STDC", "FENV_ACCESS", switch] => {
                state.accesses_environment = (switch == "ON").then(|| pragma.obstacle());
            }
            ["float_control", "(", "pop", ")"] => *state = self.saved_floating.pop().unwrap_or(state.clone()),
            ["float_control", "(", "push", ")"] => self.saved_floating.push(state.clone()),
            _ => {
                self.saved_floating.extend(pragma.words.contains(&"push").then(|| state.clone()));
                state.other = Some(pragma.obstacle());
            }
        }
    }
}

/// The flags of both, each once.
pub fn joined(first: LocalFlags, second: LocalFlags) -> LocalFlags {
    let mut flags = first?;
    for flag in second? {
        if !flags.contains(&flag) {
            flags.push(flag);
        }
    }
    Ok(flags)
}
