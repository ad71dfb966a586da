//! Prints a function as a module of stable Rust.
//!
//! A checked or parallel block becomes a function of its own, since only a function can have target
//! features. Memory is reached through raw pointers; `slices` adds the safe way in.

mod scalar;
mod slices;
mod vector;

use std::collections::{BTreeSet, HashMap, HashSet};

use polyloom_scop::{Scop, Type};

use self::scalar::scalar_name;
use super::captures::{Captures, pointer_of};
use super::recurrences::unpredictable_choices;
use super::{comma_separated, features};
use crate::ir::{Address, Block, For, Function, If, Inst, Linear, MemoryId, Op, Parallel, Place, Value};
use crate::passes::unroll::unrolled;

/// What these lints find is in the C source, or harmless in code that nobody edits.
const ALLOWED: &str =
    "unused, non_snake_case, unconditional_panic, invalid_nan_comparisons, unused_comparisons, clippy::all";

const THREADS: &str = r#"fn threads() -> i64 {
    static COUNT: std::sync::OnceLock<std::num::NonZeroUsize> = std::sync::OnceLock::new();
    let asked = || std::env::var("OMP_NUM_THREADS").ok()?.parse().ok();
    let found = || std::thread::available_parallelism().unwrap_or(std::num::NonZeroUsize::MIN);
    COUNT.get_or_init(|| asked().unwrap_or_else(found)).get().min(1 << 16) as i64
}
"#;

const CHOOSE: &str = r#"/// A choice without a branch. The empty instruction keeps the hint from being optimized away.
macro_rules! choose {
    ($condition:expr, $then:expr, $otherwise:expr) => {{
        let mut then = $then;
        core::arch::asm!("/* {0:r} */", inout(reg) then, options(pure, nomem, nostack, preserves_flags));
        core::hint::select_unpredictable($condition, then, $otherwise)
    }};
}
use choose;
"#;

const PARALLEL: &str = "/// Runs `work` for each worker. None may write what another reads or writes.
unsafe fn parallel(count: i64, work: &dyn Fn(i64)) {
    if count == 1 {
        return work(0);
    }
    struct Shared<'a>(&'a dyn Fn(i64));
    unsafe impl Sync for Shared<'_> {}
    let shared = &Shared(work);
    std::thread::scope(|scope| {
        for worker in 1..count {
            let run = move || {
                let whole = shared;
                whole.0(worker)
            };
            if std::thread::Builder::new().spawn_scoped(scope, run).is_err() {
                work(worker);
            }
        }
        work(0);
    });
}
";

/// The safe function, or a comment that says why there is none.
pub fn safe_function(scop: &Scop) -> String {
    slices::function(scop).unwrap_or_else(|reason| format!("// There is no safe function: {reason}.\n"))
}

pub fn module(function: &Function, safe: String) -> String {
    let function = &unrolled(function);
    let mut printer = Printer {
        function,
        constants: HashMap::new(),
        unpredictable: unpredictable_choices(function),
        support: BTreeSet::new(),
        outlined: Vec::new(),
        text: String::new(),
        indent: 2,
        is_checked: false,
    };
    let entry = printer.entry();
    let items: Vec<_> = [safe, entry].into_iter().chain(printer.outlined).chain(printer.support).collect();
    let indented = |line: &str| if line.is_empty() { "\n".to_owned() } else { format!("    {line}\n") };
    let items: String = items.join("\n").lines().map(indented).collect();
    // The raw form lets the name be a keyword.
    let name = &function.name;
    let escape = if name.contains('_') { "" } else { "r#" };
    format!(
        "/// A region of C, optimized by polyloom.\n#[allow({ALLOWED})]\npub mod {escape}{name} {{\n{items}}}\n"
    )
}

struct Printer<'a> {
    function: &'a Function,
    /// Values that are written out where they are used.
    constants: HashMap<Value, String>,
    unpredictable: HashSet<Value>,
    /// The items that the code so far relies on.
    support: BTreeSet<String>,
    outlined: Vec<String>,
    text: String,
    indent: usize,
    is_checked: bool,
}

impl Printer<'_> {
    fn entry(&mut self) -> String {
        let mut parameters = Vec::new();
        for &value in &self.function.parameters {
            // C passes a truth value as an `int`.
            if self.function.ty(value).scalar == Type::Bool {
                self.line(format!("let {0} = {0} != 0;", self.value(value)));
                parameters.push(format!("{}: i32", self.value(value)));
            } else {
                parameters.push(self.declared(value));
            }
        }
        self.block(&self.function.body);
        format!(
            "/// Runs the region and returns 1, or changes nothing and returns 0.\n///\n/// # Safety\n\
             /// The original loops must have defined behaviour for these arguments.\n\
             #[unsafe(export_name = \"{}\")]\npub unsafe extern \"C\" fn raw({}) -> i32 {{\n    unsafe {{\n{}    }}\n}}\n",
            self.function.name,
            parameters.join(", "),
            self.text
        )
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{:1$}{2}\n", "", 4 * self.indent, line.as_ref());
    }

    fn needs(&mut self, item: &str) {
        self.support.insert(item.to_owned());
    }

    /// Declares a function of the C library, which `std` links.
    fn needs_external(&mut self, signature: &str) {
        self.needs(&format!("unsafe extern \"C\" {{\n    fn {signature};\n}}\n"));
    }

    fn has_feature(&self, feature: &str) -> bool {
        self.function.features.iter().any(|known| known == feature)
    }

    fn value(&self, value: Value) -> String {
        self.constants.get(&value).cloned().unwrap_or_else(|| format!("v{}", value.0))
    }

    fn tuple(&self, values: &[Value]) -> String {
        match &values.iter().map(|value| self.value(*value)).collect::<Vec<_>>()[..] {
            [only] => only.clone(),
            all => format!("({})", all.join(", ")),
        }
    }

    fn declared(&mut self, value: Value) -> String {
        format!("{}: {}", self.value(value), self.type_name(self.function.ty(value)))
    }

    fn memory(&self, memory: MemoryId) -> String {
        format!("m{}_{}", memory.0, self.function.memories[memory.0].name)
    }

    fn linear(&self, form: &Linear) -> String {
        match form.as_constant() {
            Some(constant) => format!("{constant}_i64"),
            None => form.to_text(|value| self.value(value)),
        }
    }

    /// The offset wraps, since the element whose subscripts are zero need not exist.
    fn element(&self, address: &Address) -> String {
        format!(
            "{}.wrapping_offset(({}) as isize)",
            self.memory(address.memory),
            self.linear(&address.subscripts[0])
        )
    }

    fn block(&mut self, block: &Block) {
        block.insts.iter().for_each(|inst| self.inst(inst));
    }

    /// Prints a block whose value is what it yields.
    fn nested(&mut self, block: &Block) {
        self.indent += 1;
        self.block(block);
        if !block.yields.is_empty() {
            self.line(self.tuple(&block.yields));
        }
        self.indent -= 1;
    }

    fn inst(&mut self, inst: &Inst) {
        match inst {
            // Only code with target features is known to be for x86.
            Inst::Let(value, Op::Select(condition, a, b))
                if self.unpredictable.contains(value) && !self.function.features.is_empty() =>
            {
                self.needs(CHOOSE);
                let (declared, operands) = (self.declared(*value), self.tuple(&[*condition, *a, *b]));
                self.line(format!("let {declared} = choose!{operands};"));
            }
            Inst::Let(value, op) => {
                let ty = self.function.ty(*value);
                let text = if ty.is_vector() { self.vector(ty, op) } else { self.scalar(ty.scalar, op) };
                if matches!(op, Op::Int(_) | Op::Float(_)) {
                    self.constants.insert(*value, text);
                } else {
                    let declared = self.declared(*value);
                    self.line(format!("let {declared} = {text};"));
                }
            }
            Inst::Store(address, value) => {
                let ty = self.function.ty(*value);
                let (pointer, value) = (self.element(address), self.value(*value));
                if ty.is_vector() {
                    let name = self.type_name(ty);
                    self.line(format!("{pointer}.cast::<{name}>().write_unaligned({value});"));
                } else {
                    self.line(format!("*{pointer} = {value};"));
                }
            }
            // Stable Rust has this hint for x86 only.
            Inst::Prefetch(_) if self.function.features.is_empty() => {}
            Inst::Prefetch(address) => {
                self.needs(vector::ARCH);
                self.line(format!("_mm_prefetch::<_MM_HINT_T0>({}.cast());", self.element(address)));
            }
            Inst::Declare(id) => {
                let memory = &self.function.memories[id.0];
                if let Place::Stack(count) = memory.place {
                    let (name, element) = (self.memory(*id), scalar_name(memory.element));
                    self.line(format!("let mut {name} = [0_{element}; {count}];"));
                    self.line(format!("let {name} = {name}.as_mut_ptr();"));
                } else if let Place::Pointer(pointer) = memory.place {
                    let (name, element) = (self.memory(*id), scalar_name(memory.element));
                    self.line(format!("let {name} = {} as *mut {element};", self.value(pointer)));
                }
            }
            Inst::Free(pointer) => {
                self.needs_external("free(block: *mut core::ffi::c_void)");
                self.line(format!("free({}.cast());", self.value(*pointer)));
            }
            Inst::For(scan) => self.scan(scan),
            Inst::If(branch) => self.branch(branch),
            Inst::Checked(body) => {
                let call = self.outline(body);
                self.line(format!("{call};"));
            }
            Inst::Parallel(parallel) => self.parallel(parallel),
            Inst::Return(ran) => self.line(format!("return {};", u8::from(*ran))),
        }
    }

    fn scan(&mut self, scan: &For) {
        let counter = self.value(scan.counter);
        for carried in &scan.carried {
            self.line(format!("let mut {} = {};", self.value(carried.result), self.value(carried.initial)));
        }
        self.line(format!("let mut {counter} = {};", self.linear(&scan.lower)));
        self.line(format!("while {counter} <= {} {{", self.linear(&scan.upper)));
        self.indent += 1;
        for carried in &scan.carried {
            self.line(format!("let {} = {};", self.value(carried.current), self.value(carried.result)));
        }
        self.block(&scan.body);
        for (carried, next) in scan.carried.iter().zip(&scan.body.yields) {
            self.line(format!("{} = {};", self.value(carried.result), self.value(*next)));
        }
        self.line(format!("{counter} += {};", scan.step));
        self.indent -= 1;
        self.line("}");
    }

    fn branch(&mut self, branch: &If) {
        let (head, end) = match branch.results[..] {
            [] => (String::new(), "}"),
            _ => (format!("let {} = ", self.tuple(&branch.results)), "};"),
        };
        self.line(format!("{head}if {} {{", self.value(branch.condition)));
        self.nested(&branch.then);
        if !branch.otherwise.insts.is_empty() || !branch.results.is_empty() {
            self.line("} else {");
            self.nested(&branch.otherwise);
        }
        self.line(end);
    }

    fn parallel(&mut self, parallel: &Parallel) {
        self.needs(PARALLEL);
        let call = self.outline(&parallel.body);
        self.line(format!(
            "parallel({}, &|{}| {call});",
            self.value(parallel.count),
            self.value(parallel.worker)
        ));
    }

    /// Defines a function that runs `body`, and returns its call.
    fn outline(&mut self, body: &Block) -> String {
        let captures = Captures::of(body, self.function);
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for value in captures.values {
            if !self.constants.contains_key(&value) {
                parameters.push(self.declared(value));
                arguments.push(self.value(value));
            }
        }
        for memory in captures.memories {
            let (element, name) =
                (scalar_name(self.function.memories[memory.0].element), self.memory(memory));
            parameters.push(format!("{name}: *mut {element}"));
            let pointer = pointer_of(self.function, memory).filter(|_| !self.is_checked);
            arguments.push(pointer.map_or(name, |pointer| format!("{}.cast()", self.value(pointer))));
        }

        let outer = (std::mem::take(&mut self.text), self.indent, self.is_checked);
        (self.indent, self.is_checked) = (2, true);
        self.block(body);
        let name = format!("part{}", self.outlined.len());
        let mut text = "#[inline(never)]\n".to_owned();
        if !self.function.features.is_empty() {
            let features: Vec<_> = self.function.features.iter().map(|f| features::rust_name(f)).collect();
            text += &format!("#[target_feature(enable = \"{}\")]\n", features.join(","));
        }
        text += &format!(
            "unsafe fn {name}({}) {{\n    unsafe {{\n{}    }}\n}}\n",
            parameters.join(", "),
            self.text
        );
        self.outlined.push(text);
        (self.text, self.indent, self.is_checked) = outer;
        format!("{name}({})", comma_separated(arguments))
    }
}
