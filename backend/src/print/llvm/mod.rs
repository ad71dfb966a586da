//! Prints functions as a module of textual LLVM IR.
//!
//! A checked block becomes a function of its own, since only a function can have target features.
//! A parallel block becomes the function that `GOMP_parallel` calls.

mod operation;
mod scopes;

use std::collections::{BTreeSet, HashMap, HashSet};

use polyloom_scop::Type;

use self::operation::type_name;
use self::scopes::Metadata;
use super::captures::{Captures, pointer_of};
use super::comma_separated;
use super::recurrences::unpredictable_choices;
use crate::ir::{Block, For, Function, If, Inst, MemoryId, Parallel, Place, SMALL_ALLOCATION, Ty, Value};
use crate::passes::unroll::unrolled;

#[derive(Default)]
struct Module {
    definitions: Vec<String>,
    declarations: BTreeSet<String>,
    metadata: Metadata,
}

pub fn module<'a>(functions: impl Iterator<Item = &'a Function>) -> String {
    let mut module = Module::default();
    for function in functions {
        let function = &unrolled(function);
        let (constants, scopes) = (HashMap::new(), HashMap::new());
        Printer {
            function,
            module: &mut module,
            constants,
            scopes,
            unpredictable: unpredictable_choices(function),
            is_checked: false,
            names: 0,
            body: Body::default(),
        }
        .entry();
    }
    let declarations: String = module.declarations.iter().map(|line| format!("{line}\n")).collect();
    let mut parts = module.definitions;
    parts.extend([declarations, module.metadata.to_string()]);
    parts.join("\n")
}

/// The function that is being printed.
#[derive(Default)]
struct Body {
    allocas: String,
    text: String,
    /// The label of the open basic block, unless that is the first.
    label: Option<String>,
}

struct Printer<'a> {
    function: &'a Function,
    module: &'a mut Module,
    /// Values that have no name of their own.
    constants: HashMap<Value, String>,
    /// What follows each access to a memory in the current checked block.
    scopes: HashMap<MemoryId, String>,
    unpredictable: HashSet<Value>,
    is_checked: bool,
    /// How many temporaries, labels and functions have been numbered.
    names: usize,
    body: Body,
}

/// A parameter as its type and its name.
type Parameter = (String, String);

fn parameter_list(parameters: &[Parameter]) -> String {
    comma_separated(parameters.iter().map(|(ty, name)| format!("{ty} {name}")))
}

impl Printer<'_> {
    fn entry(&mut self) {
        let mut parameters = Vec::new();
        for &value in &self.function.parameters {
            let (ty, name) = (self.function.ty(value), self.value(value));
            parameters.push(match ty.scalar {
                // C passes a truth value as an `int`.
                Type::Bool => {
                    self.line(format!("{name} = icmp ne i32 {name}.int, 0"));
                    format!("i32 {name}.int")
                }
                Type::I8 | Type::I16 => format!("{} signext {name}", type_name(ty)),
                Type::U8 | Type::U16 => format!("{} zeroext {name}", type_name(ty)),
                _ => self.typed(value),
            });
        }
        self.block(&self.function.body);
        self.line("unreachable");
        let head = format!("i32 @{}({}) nounwind", self.function.name, parameters.join(", "));
        self.define(&head, Body::default());
    }

    /// Finishes the current function, and goes on with `outer`.
    fn define(&mut self, head: &str, outer: Body) {
        let Body { allocas, text, .. } = std::mem::replace(&mut self.body, outer);
        self.module.definitions.push(format!("define {head} {{\nentry:\n{allocas}{text}}}\n"));
    }

    fn number(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.body.text += &format!("  {}\n", line.as_ref());
    }

    /// Prints an instruction, and returns the name of its result.
    fn temporary(&mut self, instruction: impl AsRef<str>) -> String {
        let name = format!("%t{}", self.number());
        self.line(format!("{name} = {}", instruction.as_ref()));
        name
    }

    fn start(&mut self, label: &str) {
        self.body.text += &format!("{label}:\n");
        self.body.label = Some(label.to_owned());
    }

    fn label(&self) -> String {
        self.body.label.clone().unwrap_or_else(|| "entry".to_owned())
    }

    /// Declares an external function, and returns the instruction that calls it.
    fn call(&mut self, result: &str, name: &str, arguments: &[(&str, &str)], attributes: &str) -> String {
        let types = comma_separated(arguments.iter().map(|argument| argument.0));
        self.module.declarations.insert(format!("declare {result} @{name}({types}) nounwind{attributes}"));
        let arguments = comma_separated(arguments.iter().map(|(ty, value)| format!("{ty} {value}")));
        format!("call {result} @{name}({arguments})")
    }

    fn call_for_effect(&mut self, name: &str, arguments: &[(&str, &str)]) {
        let call = self.call("void", name, arguments, "");
        self.line(call);
    }

    /// Defines `pointer.heap`, which is null for a small size. Returns the instruction that gives the pointer.
    fn allocate(&mut self, pointer: Value, bytes: Value) -> String {
        let (pointer, bytes, before, number) =
            (self.value(pointer), self.value(bytes), self.label(), self.number());
        let [large, after] = ["large", "allocated"].map(|name| format!("{name}{number}"));
        self.body.allocas += &format!("  {pointer}.stack = alloca [{SMALL_ALLOCATION} x i8], align 16\n");
        let is_small = self.temporary(format!("icmp sle i64 {bytes}, {SMALL_ALLOCATION}"));
        self.line(format!("br i1 {is_small}, label %{after}, label %{large}"));
        self.start(&large);
        let call = self.call("ptr", "malloc", &[("i64", &bytes)], "");
        let heap = self.temporary(call);
        self.line(format!("br label %{after}"));
        self.start(&after);
        self.line(format!("{pointer}.heap = phi ptr [ null, %{before} ], [ {heap}, %{large} ]"));
        format!("select i1 {is_small}, ptr {pointer}.stack, ptr {pointer}.heap")
    }

    fn value(&self, value: Value) -> String {
        self.constants.get(&value).cloned().unwrap_or_else(|| format!("%v{}", value.0))
    }

    fn typed(&self, value: Value) -> String {
        format!("{} {}", type_name(self.function.ty(value)), self.value(value))
    }

    fn memory(&self, memory: MemoryId) -> String {
        format!(
            "%{}.{}",
            self.function.memories[memory.0].name.trim_start_matches(char::is_numeric),
            memory.0
        )
    }

    fn block(&mut self, block: &Block) {
        block.insts.iter().for_each(|inst| self.inst(inst));
    }

    fn inst(&mut self, inst: &Inst) {
        match inst {
            Inst::Let(value, op) => self.operation(*value, op),
            Inst::Store(address, value) => {
                let target = self.access(address);
                self.line(format!("store {}, {target}", self.typed(*value)));
            }
            Inst::Masked(access) => self.masked(access),
            Inst::Prefetch(address) => {
                let pointer = self.element(address);
                let arguments = [("ptr", &pointer[..]), ("i32", "0"), ("i32", "3"), ("i32", "1")];
                self.call_for_effect("llvm.prefetch.p0", &arguments);
            }
            Inst::Declare(id) => {
                let memory = &self.function.memories[id.0];
                if let Place::Stack(count) = memory.place {
                    let (name, element) = (self.memory(*id), type_name(Ty::scalar(memory.element)));
                    self.body.allocas += &format!("  {name} = alloca [{count} x {element}], align 16\n");
                    let bytes = (count * memory.element.bytes()).to_string();
                    let arguments = [("ptr", &name[..]), ("i8", "0"), ("i64", &bytes), ("i1", "false")];
                    self.call_for_effect("llvm.memset.p0.i64", &arguments);
                } else if let Some(pointer) = pointer_of(self.function, *id) {
                    self.line(format!(
                        "{} = getelementptr i8, ptr {}, i64 0",
                        self.memory(*id),
                        self.value(pointer)
                    ));
                }
            }
            Inst::Free(pointer) => {
                self.call_for_effect("free", &[("ptr", &format!("{}.heap", self.value(*pointer)))])
            }
            Inst::For(scan) => self.scan(scan),
            Inst::If(branch) => self.branch(branch),
            Inst::Checked(body) if self.is_checked => self.block(body),
            Inst::Checked(body) => self.checked(body),
            Inst::Parallel(parallel) => self.parallel(parallel),
            Inst::Return(ran) => {
                self.line(format!("ret i32 {}", u8::from(*ran)));
                let label = format!("returned{}", self.number());
                self.start(&label);
            }
        }
    }

    fn scan(&mut self, scan: &For) {
        let (lower, upper) = (self.linear(&scan.lower), self.linear(&scan.upper));
        let counter = self.value(scan.counter);
        self.counted(&counter, [&lower, &upper, &scan.step.to_string()], |this, before, latch| {
            // The yielded values may be constants, which are known only once the body is printed.
            let head = std::mem::take(&mut this.body.text);
            this.block(&scan.body);
            let body = std::mem::replace(&mut this.body.text, head);
            let mut results = Vec::new();
            for (carried, next) in scan.carried.iter().zip(&scan.body.yields) {
                let (ty, initial) = (type_name(this.function.ty(*next)), this.value(carried.initial));
                let phi = format!("phi {ty} [ {initial}, %{before} ], [ {}, %{latch} ]", this.value(*next));
                this.line(format!("{} = {phi}", this.value(carried.current)));
                results.push(format!("{} = {phi}", this.value(carried.result)));
            }
            this.body.text += &body;
            results
        });
    }

    /// A loop with its test at the bottom. `body` gets the labels of the blocks from which the loop
    /// is entered and repeated, and returns the instructions that go first after the loop.
    fn counted(
        &mut self,
        counter: &str,
        [lower, upper, step]: [&str; 3],
        body: impl FnOnce(&mut Self, &str, &str) -> Vec<String>,
    ) {
        let (number, before) = (self.number(), self.label());
        let [head, latch, done] = ["loop", "latch", "done"].map(|role| format!("{role}{number}"));
        let runs = self.temporary(format!("icmp sle i64 {lower}, {upper}"));
        self.line(format!("br i1 {runs}, label %{head}, label %{done}"));
        self.start(&head);
        self.line(format!("{counter} = phi i64 [ {lower}, %{before} ], [ {counter}.next, %{latch} ]"));
        let results = body(self, &before, &latch);
        self.line(format!("br label %{latch}"));
        self.start(&latch);
        self.line(format!("{counter}.next = add nsw i64 {counter}, {step}"));
        let again = self.temporary(format!("icmp sle i64 {counter}.next, {upper}"));
        self.line(format!("br i1 {again}, label %{head}, label %{done}"));
        self.start(&done);
        results.into_iter().for_each(|phi| self.line(phi));
    }

    fn branch(&mut self, branch: &If) {
        let number = self.number();
        let [then, otherwise, join] = ["then", "else", "join"].map(|role| format!("{role}{number}"));
        self.line(format!("br {}, label %{then}, label %{otherwise}", self.typed(branch.condition)));
        let ends = [(then, &branch.then), (otherwise, &branch.otherwise)].map(|(label, block)| {
            self.start(&label);
            self.block(block);
            self.line(format!("br label %{join}"));
            (self.label(), &block.yields)
        });
        self.start(&join);
        for (position, result) in branch.results.iter().enumerate() {
            let sides =
                ends.iter().map(|(label, yields)| format!("[ {}, %{label} ]", self.value(yields[position])));
            let ty = type_name(self.function.ty(*result));
            self.line(format!("{} = phi {ty} {}", self.value(*result), comma_separated(sides)));
        }
    }

    /// The values and then the memories that a block needs from outside.
    fn parameters(&self, captures: &Captures) -> Vec<Parameter> {
        let values = captures.values.iter().filter(|value| !self.constants.contains_key(value));
        let values = values.map(|value| (type_name(self.function.ty(*value)), self.value(*value)));
        values.chain(captures.memories.iter().map(|id| ("ptr".to_owned(), self.memory(*id)))).collect()
    }

    /// Defines a function that runs `body`, and returns its name.
    fn outline(&mut self, body: &Block, captures: &Captures, parameters: &[Parameter]) -> String {
        let name = format!("@{}.part{}", self.function.name, self.number());
        let outer = std::mem::take(&mut self.body);
        self.block(body);
        self.line("ret void");
        let mut head = format!("internal void {name}({}) noinline nounwind", parameter_list(parameters));
        if !self.function.features.is_empty() {
            // LLVM would load the lanes of a column with a gather, which takes twice as long.
            let features = self.function.features.join(",+");
            head += &format!(" \"target-features\"=\"+{features},+prefer-no-gather\"");
            head += &format!(" \"min-legal-vector-width\"=\"{}\"", 8 * captures.widest);
        }
        self.define(&head, outer);
        name
    }

    fn checked(&mut self, body: &Block) {
        let captures = Captures::of(body, self.function);
        let mut parameters = self.parameters(&captures);
        self.scopes = self.module.metadata.add_domain(body, self.function);
        self.is_checked = true;
        let name = self.outline(body, &captures, &parameters);
        self.is_checked = false;
        for (parameter, memory) in parameters.iter_mut().rev().zip(captures.memories.iter().rev()) {
            parameter.1 = pointer_of(self.function, *memory).map_or("null".to_owned(), |p| self.value(p));
        }
        self.line(format!("call void {name}({})", parameter_list(&parameters)));
    }

    /// The runtime may grant fewer threads than there are workers, so they take workers in turn.
    fn parallel(&mut self, parallel: &Parallel) {
        let mut captures = Captures::of(&parallel.body, self.function);
        captures.values.extend([parallel.worker, parallel.count]);
        let parameters = self.parameters(&captures);
        let part = self.outline(&parallel.body, &captures, &parameters);
        let (worker, count) = (self.value(parallel.worker), self.value(parallel.count));
        let shared: Vec<_> = parameters.iter().filter(|parameter| parameter.1 != worker).collect();
        let frame = format!("%frame{}", self.number());
        // Only scalars enter, so a slot of eight bytes holds any of them.
        let slot =
            |this: &mut Self, at: usize| this.temporary(format!("getelementptr i64, ptr {frame}, i64 {at}"));

        let outer = std::mem::take(&mut self.body);
        for (position, (ty, name)) in shared.iter().enumerate() {
            let slot = slot(self, position);
            self.line(format!("{name} = load {ty}, ptr {slot}"));
        }
        let [first, step] = ["omp_get_thread_num", "omp_get_num_threads"].map(|query| {
            let wide = self.ask_runtime(query);
            self.temporary(wide)
        });
        let last = self.temporary(format!("sub i64 {count}, 1"));
        self.counted(&worker, [&first, &last, &step], |this, _, _| {
            this.line(format!("call void {part}({})", parameter_list(&parameters)));
            Vec::new()
        });
        self.line("ret void");
        let thread = format!("{part}.thread");
        self.define(&format!("internal void {thread}(ptr {frame}) nounwind"), outer);

        // Even a team of one takes a microsecond to start.
        let number = self.number();
        let [alone, team, join] = ["alone", "team", "join"].map(|role| format!("{role}{number}"));
        let is_alone = self.temporary(format!("icmp eq i64 {count}, 1"));
        self.line(format!("br i1 {is_alone}, label %{alone}, label %{team}"));
        self.start(&alone);
        let first = |(ty, name): &Parameter| {
            (ty.clone(), if *name == worker { "0".to_owned() } else { name.clone() })
        };
        self.line(format!(
            "call void {part}({})",
            parameter_list(&parameters.iter().map(first).collect::<Vec<_>>())
        ));
        self.line(format!("br label %{join}"));

        self.start(&team);
        self.body.allocas += &format!("  {frame} = alloca [{} x i64], align 8\n", shared.len());
        for (position, (ty, name)) in shared.iter().enumerate() {
            let slot = slot(self, position);
            self.line(format!("store {ty} {name}, ptr {slot}"));
        }
        let threads = self.temporary(format!("trunc i64 {count} to i32"));
        let arguments = [("ptr", &thread[..]), ("ptr", &frame), ("i32", &threads), ("i32", "0")];
        self.call_for_effect("GOMP_parallel", &arguments);
        self.line(format!("br label %{join}"));
        self.start(&join);
    }

    /// The instruction that gives what an OpenMP function returns, as an index.
    fn ask_runtime(&mut self, query: &str) -> String {
        let call = self.call("i32", query, &[], "");
        format!("sext i32 {} to i64", self.temporary(call))
    }
}
