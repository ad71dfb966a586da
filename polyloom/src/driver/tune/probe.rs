//! Code around a region that notes its sizes and its time, whichever version runs it.

use std::collections::BTreeMap;
use std::io;

use polyloom_presburger::{Aff, Dim, Set};
use polyloom_schedule_tree::ScheduleTree;
use polyloom_scop::c::Replacement;
use polyloom_scop::{Access, AccessKind, Array, ArrayId, Body, Expr, ExprKind, Input, InputId, Origin};
use polyloom_scop::{Program, Provenance, Scop, Statement, Storage, Type};

use crate::options::within;
use crate::pipeline::Caller;
use crate::source::c_file::Site;
use crate::{Plan, Result};

/// The file that defines the two functions that probes call.
pub const RUNTIME: &str = include_str!("probe.c");
/// Names the file to which a program adds its times.
pub const TIMES_VARIABLE: &str = "POLYLOOM_TIMES";

/// The calls of one region at one list of sizes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Calls {
    pub count: i64,
    /// Those in which no generated code ran.
    pub declined: i64,
    pub nanoseconds: i64,
}

/// By the number of a probe, and the values of its sizes.
pub type Times = BTreeMap<(usize, Vec<i64>), Calls>;

pub fn read_times(text: &str) -> io::Result<Times> {
    let mut times = Times::new();
    for line in text.lines() {
        let numbers = line.split(' ').map(str::parse).collect::<Result<Vec<i64>, _>>().unwrap_or_default();
        let [probe, count, declined, nanoseconds, sizes @ ..] = &numbers[..] else {
            return Err(io::Error::other(format!("the program wrote damaged times: {line:?}")));
        };
        let calls = times.entry((*probe as usize, sizes.to_vec())).or_default();
        calls.count += count;
        calls.declined += declined;
        calls.nanoseconds += nanoseconds;
    }
    Ok(times)
}

pub struct Probe {
    pub size_names: Vec<String>,
    definition: String,
    /// The functions that start the clock, let every call pass, note that the source runs, and stop the clock.
    functions: [String; 4],
}

/// A region with the inputs of `scop` and one more, an array in which it stores the values of `sizes`.
/// Sizes may be loaded or computed, and the backend knows when that is safe.
fn storing(scop: &Scop, sizes: &[(String, Aff)], name: &str) -> Result<Scop> {
    let mut inputs = scop.inputs.clone();
    let storage = Storage::Memory { base: InputId(inputs.len()), offset: 0, pitch: 8 };
    inputs.push(Input::new(name, Type::Pointer, Origin::Argument));
    inputs.last_mut().expect("it was just added").provenance = Provenance::Private;
    let mut statements = Vec::new();
    for (index, (_, size)) in sizes.iter().enumerate() {
        let domain: Set = format!("{{ S{index}[] }}").parse()?;
        let element = format!("{{ S{index}[] -> {name}[{index}] }}").parse()?;
        let write = Access::affine(AccessKind::Write, ArrayId(0), &element, &domain)?;
        let mut value = Aff::zero(domain.space());
        for (position, id) in size.domain_space().param_ids().iter().enumerate() {
            let factor = size.coefficient(Dim::Param, position);
            value = value.add(&Aff::param(domain.space(), id).scale(factor))?;
        }
        let body = Body::new(0, Expr::new(Type::I64, ExprKind::Affine(value.into())));
        statements.push(Statement::new(format!("S{index}"), domain, vec![write], Some(body)));
    }
    let tree = ScheduleTree::from_domain(statements.iter().map(|one| one.domain.clone()).collect());
    let program = Program::new(vec![Array::new(name, Type::I64, vec![None], storage)], statements, tree);
    Ok(Scop::new(inputs, scop.context.clone(), scop.assumptions.clone(), program))
}

/// A type of C that holds every value of `ty`.
fn wide_type(ty: Type) -> &'static str {
    match ty {
        Type::Pointer => "void *",
        Type::U64 => "unsigned long",
        _ if ty.is_float() => "double",
        _ => "long",
    }
}

impl Probe {
    /// Its calls are recorded under `number`.
    pub fn new(site: &Site, number: usize) -> Result<Self> {
        let (scop, name) = (&site.model.scop, format!("{}_probe", site.name));
        let (size_names, storing) = within(&site.options.budget, || {
            let sizes = polyloom_optimizer::sizes(scop)?;
            let storing = storing(scop, &sizes, &format!("{name}_sizes"))?;
            Ok((sizes.into_iter().map(|(name, _)| name).collect::<Vec<_>>(), storing))
        })?;
        let mut options = site.options.clone();
        (options.c.traced_as, options.c.size_test) = (None, None);
        let store =
            Plan::of_valid(&storing, &options).lower_for(&format!("{name}_store"), Caller::HasTheLoops)?;

        let given = scop.inputs.iter().filter(|input| matches!(input.origin, Origin::Argument)).enumerate();
        let (parameters, arguments): (Vec<_>, String) =
            given.map(|(at, input)| (format!("{} a{at}", wide_type(input.ty)), format!("a{at}, "))).unzip();
        let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
        let functions = ["start", "pass", "decline", "stop"].map(|verb| format!("{name}_{verb}"));
        let ([start, pass, decline, stop], count) = (&functions, size_names.len());
        let definition = format!(
            "{}
extern long polyloom_probe_now(void);
extern void polyloom_probe_record(int, const long *, int, long, int);
static __thread struct {{ long sizes[{count} + 1], start; int is_modelled, declined; }} {name};
__attribute__((__noinline__)) static int {start}({parameters}) {{
  {name}.is_modelled = {name}_store({arguments}{name}.sizes);
  {name}.declined = 0;
  {name}.start = polyloom_probe_now();
  return 0;
}}
static int {pass}({parameters}) {{ return 1; }}
static int {decline}({parameters}) {{ {name}.declined = 1; return 0; }}
static void {stop}(char *unused) {{
  if ({name}.is_modelled)
    polyloom_probe_record({number}, {name}.sizes, {count}, {name}.start, {name}.declined);
}}
",
            store.kernel().to_static_c()
        );
        Ok(Self { size_names, definition, functions })
    }

    /// What goes before the region's generated code, and what goes behind it. With a test of sizes, neither sees
    /// the address of a local variable, which would slow down the source.
    pub fn around<'a>(&'a self, site: &Site<'a>) -> [Replacement<'a>; 2] {
        let [start, pass, decline, stop] = &self.functions;
        [
            Replacement::new(site.model, start, &self.definition).with_size_test(pass).with_cleanup(stop),
            Replacement::new(site.model, decline, "").with_size_test(decline),
        ]
    }
}
