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
use crate::ir::{Address, Block, For, Function, If, Inst, Linear, MemoryId, Op, Parallel, Place, Ty, Value};
use crate::passes::unroll::unrolled;

/// What these lints find is in the C source, or harmless in code that nobody edits.
const ALLOWED: &str =
    "unused, non_snake_case, unconditional_panic, invalid_nan_comparisons, unused_comparisons, clippy::all";

/// A loop that carries so many values was unrolled and jammed.
const MANY_ACCUMULATORS: usize = 4;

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

/// The entry, then what it relies on, and then the loops.
fn items(function: &Function, is_embedded: bool) -> Vec<String> {
    // With 32 registers only the edges of a product would be unrolled, which is not worth the build time.
    let is_wide = is_embedded && function.features.iter().any(|feature| feature == "avx512f");
    let function = &if is_wide { function.clone() } else { unrolled(function) };
    let mut printer = Printer {
        function,
        is_embedded,
        constants: HashMap::new(),
        unpredictable: unpredictable_choices(function),
        support: BTreeSet::new(),
        outlined: Vec::new(),
        text: String::new(),
        indent: 2,
        is_checked: false,
    };
    [printer.entry()].into_iter().chain(printer.support).chain(printer.outlined).collect()
}

pub fn embedded(function: &Function) -> String {
    items(function, true).join("\n")
}

pub fn module(function: &Function, safe: String) -> String {
    let items = [vec![safe], items(function, false)].concat();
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
    /// Whether the code is for [`embedded_rust`](crate::embedded_rust).
    is_embedded: bool,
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
        let head = match self.is_embedded {
            true => "#[inline(never)]\npub unsafe".to_owned(),
            false => format!("#[unsafe(export_name = \"{}\")]\npub unsafe extern \"C\"", self.function.name),
        };
        format!(
            "/// Runs the region and returns 1, or changes nothing and returns 0.\n///\n/// # Safety\n\
             /// The original loops must have defined behaviour for these arguments.\n\
             {head} fn raw({}) -> i32 {{\n    unsafe {{\n{}    }}\n}}\n",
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
        let memory = self.memory(address.memory);
        let (start, offset) = match &address.subscripts[..] {
            [row, column] => {
                (format!("(*{memory}.as_ptr().offset(({}) as isize))", self.linear(row)), column)
            }
            flat => (memory, &flat[0]),
        };
        format!("{start}.wrapping_offset(({}) as isize)", self.linear(offset))
    }

    fn block(&mut self, block: &Block) {
        let end = block.insts.iter().position(|inst| matches!(inst, Inst::Return(_)));
        block.insts.iter().take(end.map_or(usize::MAX, |last| last + 1)).for_each(|inst| self.inst(inst));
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
            Inst::Let(value, Op::Allocate(bytes)) if self.is_embedded => {
                let (name, bytes) = (self.value(*value), self.value(*bytes));
                self.line(format!("let Some(mut {name}) = zeroed({bytes} as usize) else {{ return 0 }};"));
                self.line(format!("let {name} = AsMut::<[u8]>::as_mut(&mut {name}).as_mut_ptr();"));
            }
            // The buffer is dropped at the end of the block.
            Inst::Free(_) if self.is_embedded => {}
            // The row might not be in the table.
            Inst::Prefetch(address) if self.function.has_row_table(address.memory) => {}
            Inst::Let(value, Op::Any(mask)) => {
                let (declared, test) = (self.declared(*value), self.any(*mask));
                self.line(format!("let {declared} = {test};"));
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
                let place = match ty.is_vector() {
                    true => self.vector_at(ty, address),
                    false => format!("*{}", self.element(address)),
                };
                self.line(format!("{place} = {};", self.value(*value)));
            }
            Inst::Masked(access) => self.masked(access),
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
        let (function, counter) = (self.function, self.value(scan.counter));
        for carried in &scan.carried {
            self.line(format!("let mut {} = {};", self.value(carried.result), self.value(carried.initial)));
        }
        self.line(format!("let mut {counter} = {};", self.linear(&scan.lower)));
        // Stable Rust has no pragmas for loops, so what LLVM should leave alone is hidden from it.
        let steers = self.is_embedded && !self.function.features.is_empty();
        let carried =
            |test: fn(Ty) -> bool| scan.carried.iter().filter(move |it| test(function.ty(it.result)));
        let mut upper = self.linear(&scan.upper);
        // It would unroll a short loop around a register tile or a long loop, for seconds of build time.
        let mut is_large = carried(Ty::is_vector).count() >= MANY_ACCUMULATORS;
        scan.body
            .walk(&mut |inst| is_large |= matches!(inst, Inst::For(it) if it.upper.as_constant().is_none()));
        if steers && is_large && scan.upper.as_constant().is_some() {
            self.line(format!("let {counter}_last = core::hint::black_box({upper});"));
            upper = format!("{counter}_last");
        }
        self.line(format!("while {counter} <= {upper} {{"));
        self.indent += 1;
        // It would vectorize and unroll the few iterations beside a vector loop.
        if steers && scan.is_short {
            self.line("core::arch::asm!(\"\", options(nomem, nostack, preserves_flags));");
        }
        // It would gather the operands of independent sums into vectors, which is slower.
        let sums = || carried(|ty| ty.scalar.is_float() && !ty.is_vector());
        for sum in sums().filter(|_| steers && sums().count() >= MANY_ACCUMULATORS) {
            let operands = format!(
                "inout(xmm_reg) {}, options(pure, nomem, nostack, preserves_flags)",
                self.value(sum.result)
            );
            self.line(format!("core::arch::asm!(\"/* {{0}} */\", {operands});"));
        }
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
            // A reference tells the compiler that no store changes the table.
            let (ty, load, pointee) = match self.function.has_row_table(memory) {
                true => (format!("&[*mut {element}]"), "*", format!("&[*mut {element}]")),
                false => (format!("*mut {element}"), "", element),
            };
            parameters.push(format!("{name}: {ty}"));
            let pointer = pointer_of(self.function, memory).filter(|_| !self.is_checked);
            arguments.push(
                pointer.map_or(name, |pointer| format!("{load}{}.cast::<{pointee}>()", self.value(pointer))),
            );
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

#[cfg(test)]
mod tests {
    use polyloom_scop::{Target, Version, c};

    /// `t[i]` gets a register for the inner loop, which is loaded before anything is stored.
    #[test]
    fn a_buffer_has_values_before_its_first_store() {
        let text = "void f(int n, float *restrict a, float *restrict b) {
            #pragma scop
            {
              float t[1000];
              for (int i = 0; i < 1000; i++) for (int j = 0; j < 100; j++) { t[i] = a[j]; a[j] = b[i]; }
              for (int i = 0; i < 1000; i++) b[i] = t[999 - i];
            }
            #pragma endscop
            }";
        let file = c::SourceFile::from_bytes("f.c", text.into(), &c::Options::default()).unwrap();
        let scop = &file.regions()[0].model.as_ref().unwrap().scop;
        let version = Version::new("original", scop.assumptions.clone(), scop.program.clone());
        let rust =
            crate::lower(scop, &[version], &crate::Options::new("f", Target::native())).unwrap().to_rust();
        let first_use = rust.lines().find(|line| line.contains("_t.wrapping_offset")).unwrap();
        assert!(first_use.trim_start().starts_with("let ") && rust.contains("= calloc("), "{rust}");
    }
}
