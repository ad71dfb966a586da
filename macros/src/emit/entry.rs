//! The module of a nest: an inline test of the sizes, all other tests out of line, and the kernels.

use std::collections::BTreeSet;

use polyloom_presburger::{Set, Space};
use polyloom_scop::Type;

use super::sizes::Sizes;
use super::{PRELUDE, view};
use crate::invocation::Library;
use crate::kernel::Kernel;
use crate::model::{Argument, Model, Reach};
use crate::nest::{Expr, Kind, Nest, Root};
use crate::polynomial::Atom;
use crate::refusal::Result;

/// Kernels and firmware may not use vector registers, and an enclave may not ask the processor.
const HAS_VECTORS: &str =
    r#"#[cfg(all(target_arch = "x86_64", target_feature = "sse2", not(target_env = "sgx")))]"#;

pub fn module(nest: &Nest, model: &Model, kernels: &[Kernel], library: Library) -> Result<String> {
    let mut sizes = Sizes { nest, model, converted: BTreeSet::new(), parameters: BTreeSet::new() };
    let wanted =
        kernels.iter().try_fold(Set::empty(&Space::unit()), |all, kernel| all.union(&kernel.sizes))?;
    let (is_wanted, is_large) = (sizes.condition(&wanted)?, sizes.quick_test(&wanted)?);
    let is_wanted = format!("{{ {} {is_wanted} }}", sizes.definitions()?);
    let mut text =
        format!("use super::*; {} {}", run(nest, &is_large), tested(&mut sizes, kernels, &is_wanted)?);
    // Without `std`, the methods of floats come from a trait that the user's module imports.
    let imports = match library {
        Library::Std => "use ::std;",
        _ if nest.calls_math() => "use super::super::super::*;",
        _ => "",
    };
    for (position, kernel) in kernels.iter().enumerate() {
        let condition = kernel.level.map_or("", |_| HAS_VECTORS);
        text += &format!(
            "{condition} mod kernel_{position} {{ {PRELUDE} use super::super::zeroed; {imports} {} }}",
            kernel.text
        );
    }
    Ok(text)
}

/// The entry, which must not change how the nest as written is compiled. So it copies all that it hands
/// on, and lets no address of a variable escape. And it computes nothing behind its one test: the compiler
/// would share that with the nest, and keep it in registers.
fn run(nest: &Nest, is_large: &str) -> String {
    let [mut parameters, mut arguments, mut before, mut after] = [const { String::new() }; 4];
    let (mut result, mut value) = ("()", "()".to_owned());
    for (id, root) in nest.roots.iter().enumerate() {
        if nest.result == Some(id) {
            (result, value) = (nest.types.get(root.element).name, format!("copy{id}"));
            before += &format!("let mut copy{id} = 0 as {result};");
            arguments += &format!("&raw mut copy{id},");
        }
        let Some(view) = view(root, nest) else { continue };
        parameters += &format!("r{id}: {view},");
        if root.is_written && root.dimensions() == 0 {
            before += &format!("let mut copy{id} = *r{id};");
            arguments += &format!("&raw mut copy{id},");
            after += &format!("*r{id} = copy{id};");
        } else {
            arguments += &format!("r{id},");
        }
    }
    format!(
        r#"#[inline(always)]
        pub unsafe fn run({parameters}) -> Option<{result}> {{
            if !(cfg!(target_pointer_width = "64") && {is_large}) {{ return None; }}
            core::hint::cold_path();
            unsafe {{ {before} if_wanted(&({arguments}))?; {after} Some({value}) }}
        }}"#
    )
}

/// Makes all tests, and calls the widest kernel that the processor can run. Sizes that gain nothing are
/// turned away first, by a function that has no registers to save.
fn tested(sizes: &mut Sizes, kernels: &[Kernel], is_wanted: &str) -> Result<String> {
    let (nest, model) = (sizes.nest, sizes.model);
    let tests: String = tests(sizes)?.iter().map(|test| format!("if !({test}) {{ return None; }}")).collect();
    let [mut names, mut types, mut tables, mut arguments] = [const { String::new() }; 4];
    for (id, root) in nest.roots.iter().enumerate() {
        let result = (nest.result == Some(id)).then(|| format!("*mut {}", nest.types.get(root.element).name));
        if let Some(view) = result.or(view(root, nest)) {
            names += &format!("r{id},");
            types += &format!("{view},");
        }
        if root.has_row_table() {
            let rows = model.tests.reaches.iter().filter(|reach| reach.root == id);
            let (mut last, mut negated_first) = ("(-1_i64)".to_owned(), "(-i64::MAX)".to_owned());
            for (greatest, negated) in
                rows.filter_map(|reach| Some((&reach.greatest, reach.negated.as_ref()?)))
            {
                last += &format!(".max({})", sizes.greatest(greatest)?);
                negated_first += &format!(".max({})", sizes.greatest(negated)?);
            }
            tables += &format!(
                "let table{id} = r{id}.table(-{negated_first}, {last})?; let table{id} = &table{id}[..];"
            );
        }
    }
    for (position, argument) in model.arguments.iter().enumerate() {
        arguments += &match *argument {
            Argument::Parameter(_) => {
                sizes.parameters.insert(position);
                format!("p{position},")
            }
            Argument::Scalar(root) => format!("{} as _,", sizes.number(root)),
            Argument::Memory(root) if nest.roots[root].has_row_table() => {
                format!("(&raw const table{root}).cast_mut().cast(),")
            }
            Argument::Memory(root) if nest.roots[root].dimensions() == 0 => format!("r{root}.cast(),"),
            Argument::Memory(root) => format!("r{root}.first.cast(),"),
        };
    }
    let definitions = sizes.definitions()?;
    let unsigned =
        sizes.converted.iter().filter(|root| nest.types.get(nest.roots[**root].element).ty == Type::U64);
    let fit: String = unsigned.map(|root| format!("i64::try_from(r{root}).ok()?;")).collect();
    let call = |(position, kernel): (usize, &Kernel)| {
        let (condition, test) = kernel
            .level
            .map_or(("", String::new()), |level| (HAS_VECTORS, format!("x86::level() >= {level} &&")));
        format!("{condition} if {test} kernel_{position}::raw({arguments}) != 0 {{ return Some(()); }}")
    };
    let calls: String = kernels.iter().enumerate().map(call).collect();
    Ok(format!(
        "#[cold] #[inline(never)]
        unsafe fn if_wanted(views: &({types})) -> Option<()> {{
            let ({names}) = *views;
            if {is_wanted} {{ unsafe {{ tested(views) }} }} else {{ None }}
        }}

        #[cold] #[inline(never)]
        unsafe fn tested(views: &({types})) -> Option<()> {{
            let ({names}) = *views;
            {fit} {definitions} {tests}
            unsafe {{ {tables} {calls} }}
            None
        }}"
    ))
}

fn tests(sizes: &mut Sizes) -> Result<BTreeSet<String>> {
    let (wanted, mut tests) = (&sizes.model.tests, BTreeSet::new());
    for (size, limit) in &wanted.limits {
        tests.insert(format!("{}.unsigned_abs() <= {limit}", sizes.atom(size)?));
    }
    let is_strided = |root: &Root| root.is_touched && root.dimensions() > 0 && !root.has_row_table();
    let grids = sizes.nest.roots.iter().enumerate().filter(|(_, root)| is_strided(root));
    tests.extend(grids.map(|(id, _)| format!("r{id}.is_row_major")));
    for value in &wanted.non_negative {
        tests.insert(format!("{} >= 0", sizes.polynomial(value)?));
    }
    for Reach { root, dimension, greatest, .. } in &wanted.reaches {
        tests.insert(format!(
            "{} < {}",
            sizes.greatest(greatest)?,
            sizes.atom(&Atom::Extent(*root, *dimension))?
        ));
    }
    let float = |expr: &Expr| {
        let ty = sizes.nest.type_of(expr).name;
        match &expr.kind {
            Kind::Load(root) => sizes.number(*root),
            Kind::Float(digits) if digits.ends_with("inf") => {
                digits.replace("inf", &format!("{ty}::INFINITY"))
            }
            Kind::Float(digits) => format!("{}_{ty}", digits.trim_end_matches('.')),
            _ => unreachable!("only literals and roots are tested"),
        }
    };
    tests.extend(wanted.ordered.iter().map(|[a, b]| format!("{} <= {}", float(a), float(b))));
    Ok(tests)
}
