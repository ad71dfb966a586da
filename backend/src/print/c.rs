//! Prints a function as GNU C.
//!
//! A checked or parallel block becomes a function of its own, since only a function can have
//! `restrict` parameters and a `target` attribute.

use std::collections::{HashMap, HashSet};

use polyloom_scop::{BinaryOp, Type, UnaryOp};

use super::c_dialect::{CDialect, feature_test};
use super::c_expression::{Expressions, scalar_name, widens};
use super::c_threads::{self, Outlined};
use super::c_trace;
use super::captures::{Captures, pointer_of};
use super::comma_separated;
use crate::ir::{Block, For, Function, If, Inst, Op, Parallel, Place, SMALL_ALLOCATION, Value};
use crate::passes::{dead, unroll};

/// An expression is not inlined into another beyond this length, which also bounds its depth.
const MAX_INLINE_LENGTH: usize = 160;

pub fn declaration(function: &Function) -> String {
    let types: Vec<_> =
        function.parameters.iter().map(|p| scalar_name(function.ty(*p).scalar).to_owned()).collect();
    format!("extern int {}({});\n", function.name, parameter_list(&types))
}

pub fn definition(function: &Function, dialect: &CDialect, linkage: &str) -> String {
    let name = &function.name;
    let mut printer = Printer::new(function, dialect);
    let parameters =
        parameter_list(&function.parameters.iter().map(|it| printer.declared(*it)).collect::<Vec<_>>());
    let arguments = comma_separated(function.parameters.iter().map(|it| printer.expressions.value(*it)));
    let (before, inside) = dialect.around(function, false);
    let body = printer.body();
    let run =
        format!("__attribute__((__noinline__)) static int {name}_run({parameters}) {{\n{inside}{body}}}\n");
    // Only the tests of sizes are inlined into the caller, whose own loops so keep their registers.
    let sizes = size_tests(function);
    let tests = Printer::new(&sizes, dialect).body();
    let entry =
        format!("{linkage} int {name}({parameters}) {{\n{tests}  return {name}_run({arguments});\n}}\n");
    let entry = match &dialect.size_test {
        Some(test) => {
            format!("{entry}__extension__\nstatic int {test}({parameters}) {{\n{tests}  return 1;\n}}\n")
        }
        None => entry,
    };
    printer.preamble()
        + &printer.outlined.concat()
        + &format!("__extension__\n{before}{run}__extension__\n{entry}")
}

/// The function up to the last of its early exits that depend on integer arguments alone.
fn size_tests(function: &Function) -> Function {
    let is_on_integers = |inst: &&Inst| match inst {
        Inst::Let(_, Op::HasFeatures | Op::Threads) => false,
        Inst::Let(value, op) => {
            let mut values =
                inst.operands().into_iter().chain([*value]).map(|value| function.ty(value).scalar);
            op.is_pure() && values.all(|ty| ty.is_integer() || ty == Type::Bool)
        }
        Inst::If(exit) => {
            matches!((&exit.then.insts[..], &exit.otherwise.insts[..]), ([Inst::Return(false)], []))
        }
        _ => false,
    };
    let insts = function.body.insts.iter().take_while(is_on_integers).cloned();
    let body = Block { insts: insts.collect(), yields: Vec::new() };
    let (name, names) = (function.name.clone(), function.names.clone());
    let (parameters, types) = (function.parameters.clone(), function.types.clone());
    let comments = function.comments.clone();
    let mut tests = Function { name, names, comments, parameters, types, body, ..Function::default() };
    dead::run(&mut tests);
    tests
}

fn parameter_list(parameters: &[String]) -> String {
    if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") }
}

struct Printer<'a> {
    function: &'a Function,
    dialect: &'a CDialect,
    expressions: Expressions<'a>,
    uses: Vec<u32>,
    /// The operands of products of 16-bit lanes.
    factors: HashSet<Value>,
    /// Finished functions, each before its callers.
    outlined: Vec<String>,
    text: String,
    indent: usize,
    is_checked: bool,
    has_pin: bool,
}

impl<'a> Printer<'a> {
    fn new(function: &'a Function, dialect: &'a CDialect) -> Self {
        let mut factors = HashSet::new();
        function.body.walk(&mut |inst| match *inst {
            Inst::Let(to, Op::Binary(BinaryOp::Mul, a, b)) if function.ty(to).scalar.bytes() == 2 => {
                factors.extend([a, b])
            }
            _ => {}
        });
        Self {
            factors,
            function,
            dialect,
            expressions: Expressions::new(function, dialect.variable_prefix.clone()),
            uses: function.body.use_counts(function.types.len()),
            outlined: Vec::new(),
            text: String::new(),
            indent: 1,
            is_checked: false,
            has_pin: false,
        }
    }

    fn body(&mut self) -> String {
        for unused in
            self.function.parameters.iter().filter(|value| self.uses[value.0] == 0).collect::<Vec<_>>()
        {
            self.line(format!("(void){};", self.expressions.value(*unused)));
        }
        self.block(&self.function.body, &[]);
        std::mem::take(&mut self.text)
    }

    fn preamble(&mut self) -> String {
        let name = &self.function.name;
        let mut text = self.dialect.definitions(self.function);
        let dots = self.expressions.dot_definitions(!self.dialect.target_attribute.is_empty());
        for scalar in self.expressions.element_types.clone() {
            let element = self.expressions.element_type(scalar);
            text += &format!(
                "__extension__ typedef {} {element} __attribute__((__may_alias__));\n",
                scalar_name(scalar)
            );
        }
        for ty in self.expressions.vector_types.clone() {
            let attributes =
                format!("__vector_size__({}), __aligned__({}), __may_alias__", ty.bytes(), ty.scalar.bytes());
            let (scalar, vector) = (scalar_name(ty.scalar), self.expressions.ty(ty));
            text += &format!("__extension__ typedef {scalar} {vector} __attribute__(({attributes}));\n");
        }
        text += &(self.expressions.extreme_definitions() + &dots);
        if self.dialect.traced_as.is_some() {
            text += &c_trace::definitions(name);
        }
        if self.has_pin {
            let head = format!("#define {name}_pin(a)");
            text += &format!(
                "#ifdef __clang__\n{head} (void)a\n#else\n{head} __asm__(\"\" : \"+v\"(a))\n#endif\n"
            );
        }
        if self.expressions.has_shuffle {
            let head = format!("#define {name}_shuffle(mask, a, b, ...)");
            text += &format!("#ifdef __clang__\n{head} __builtin_shufflevector(a, b, __VA_ARGS__)\n");
            text += &format!("#else\n{head} __builtin_shuffle(a, b, (mask){{__VA_ARGS__}})\n#endif\n");
        }
        self.function.body.walk(&mut |inst| match inst {
            Inst::Let(_, Op::HasFeatures) => text += &feature_test(self.function),
            Inst::Let(_, Op::Threads) => text += &c_threads::definitions(name),
            _ => {}
        });
        text
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{:1$}{2}\n", "", 2 * self.indent, line.as_ref());
    }

    fn declared(&mut self, value: Value) -> String {
        format!("{} {}", self.expressions.ty(self.function.ty(value)), self.expressions.value(value))
    }

    fn initialize(&mut self, value: Value, text: &str) {
        let declared = self.declared(value);
        self.line(format!("{declared} = {text};"));
    }

    /// Prints the block, and assigns what it yields to `results`.
    fn block(&mut self, block: &Block, results: &[Value]) {
        // These print each operand once, where the operand's definition would be evaluated anyway.
        // What is yielded is not: it would move to the end, and keep its operands in registers.
        let mut absorbed = HashSet::new();
        let mut negations = HashSet::new();
        // The operands of shuffles and of widenings, and whether each is of the second kind.
        let mut reshaped = HashMap::new();
        for inst in &block.insts {
            if let Inst::Let(to, Op::Unary(UnaryOp::Neg, _)) = inst {
                negations.insert(*to);
            }
            match inst {
                Inst::Let(to, Op::Cast(from)) if widens(self.function.ty(*to), self.function.ty(*from)) => {
                    reshaped.insert(*from, true);
                }
                Inst::Let(_, Op::Shuffle(a, b, _)) => reshaped.extend([(*a, false), (*b, false)]),
                Inst::Let(
                    _,
                    Op::Binary(..)
                    | Op::Unary(..)
                    | Op::Cast(_)
                    | Op::Compare(..)
                    | Op::Call(..)
                    | Op::Build(_),
                )
                | Inst::If(_) => absorbed.extend(inst.operands()),
                Inst::Store(_, value) => absorbed.extend([*value]),
                // gcc sees a minimum or an absolute value only in one expression.
                Inst::Let(to, Op::Select(condition, a, b)) if !self.function.ty(*to).is_vector() => {
                    absorbed.extend(
                        [*a, *b].into_iter().filter(|side| negations.contains(side)).chain([*condition]),
                    );
                }
                _ => {}
            }
        }
        for inst in &block.insts {
            let Inst::Let(value, op) = inst else {
                self.effect(inst);
                continue;
            };
            if matches!(op, Op::Allocate(_)) {
                self.line(format!(
                    "long long {}_stack[{}];",
                    self.expressions.value(*value),
                    SMALL_ALLOCATION / 8
                ));
            }
            let text = self.expressions.op(*value, op);
            // A compiler may fuse a product into a sum only within one expression.
            let is_rounded = (self.dialect.rounds_products || self.function.rounds_products)
                && matches!(op, Op::Binary(BinaryOp::Mul, ..))
                && self.function.ty(*value).scalar.is_float();
            let is_reshaped = reshaped.get(value).is_some_and(|is_widened| match op {
                Op::Shuffle(_, _, picks) => {
                    *is_widened || (0..).zip(picks).all(|(lane, pick)| pick % picks.len() as u32 == lane)
                }
                _ => false,
            });
            let is_factor = matches!(op, Op::Splat(_)) && self.factors.contains(value);
            let fits = text.len() <= MAX_INLINE_LENGTH
                && absorbed.contains(value)
                && self.uses[value.0] == 1
                && !is_rounded
                && !is_factor;
            if matches!(op, Op::Int(_) | Op::Float(_)) || (op.is_pure() && fits) {
                self.expressions.inlined.insert(*value, text);
            } else {
                self.initialize(*value, &text);
            }
            // gcc would load a vector anew for each user, which is slow where it straddles two cache lines.
            // And it would merge a blend or a widening with a shuffle, and then find no instruction.
            // For a constant factor it would put several shifts and sums in the place of one instruction.
            let is_shared_load = matches!(op, Op::Load(_)) && self.uses[value.0] > 1;
            if is_shared_load || is_reshaped || is_factor {
                self.pin(*value);
            }
        }
        for (result, value) in results.iter().zip(&block.yields) {
            self.line(format!("{} = {};", self.expressions.value(*result), self.expressions.value(*value)));
        }
    }

    /// Keeps a vector in a register, as it is.
    fn pin(&mut self, vector: Value) {
        if self.is_checked && self.function.has_register(self.function.ty(vector)) {
            self.has_pin = true;
            self.line(format!("{}_pin({});", self.function.name, self.expressions.value(vector)));
        }
    }

    fn nested(&mut self, block: &Block, results: &[Value]) {
        self.indent += 1;
        self.block(block, results);
        self.indent -= 1;
    }

    fn effect(&mut self, inst: &Inst) {
        match inst {
            Inst::Let(..) => {}
            Inst::Store(address, value) => {
                let element = self.expressions.element(address, self.function.ty(*value));
                self.line(format!("{element} = {};", self.expressions.value(*value)));
            }
            Inst::Masked(access) => {
                let call = self.expressions.masked(access);
                if access.is_store { self.line(call + ";") } else { self.initialize(access.value, &call) }
            }
            Inst::Prefetch(address) => {
                self.line(format!("__builtin_prefetch({}, 0);", self.expressions.pointer(address)));
            }
            Inst::Declare(id) => {
                let memory = &self.function.memories[id.0];
                if let Place::Stack(count) = memory.place {
                    self.line(format!(
                        "{} {}[{count}] = {{0}};",
                        scalar_name(memory.element),
                        self.expressions.memory(*id)
                    ));
                } else if let Some(pointer) = pointer_of(self.function, *id) {
                    let (element, name) =
                        (self.expressions.element_type(memory.element), self.expressions.memory(*id));
                    self.line(format!(
                        "{element} *{name} = ({element} *){};",
                        self.expressions.value(pointer)
                    ));
                }
            }
            Inst::Free(pointer) => {
                let pointer = self.expressions.value(*pointer);
                self.line(format!("if ({pointer} != (void *){pointer}_stack) __builtin_free({pointer});"));
            }
            Inst::For(scan) => self.scan(scan),
            Inst::If(branch) => self.branch(branch),
            Inst::Checked(body) => {
                let Outlined { name, arguments, .. } = self.outline(body);
                self.line(format!("{name}({});", arguments.join(", ")));
            }
            Inst::Parallel(parallel) => self.parallel(parallel),
            Inst::Return(ran) => {
                if *ran {
                    self.trace("the fast code ran");
                }
                self.line(format!("return {};", u8::from(*ran)));
            }
        }
    }

    fn trace(&mut self, message: &str) {
        if let Some(place) = &self.dialect.traced_as {
            self.line(c_trace::statement(&self.function.name, place, message));
        }
    }

    fn scan(&mut self, scan: &For) {
        for carried in &scan.carried {
            self.initialize(carried.result, &self.expressions.value(carried.initial));
        }
        if let Some(comment) = self.function.comments.get(&scan.counter) {
            self.line(format!("/* {comment} */"));
        }
        // C89 has no declaration in the first clause.
        let counter = self.expressions.value(scan.counter);
        self.line(format!("long long {counter};"));
        if scan.is_short {
            self.text += "#pragma GCC unroll 1\n";
        } else if unroll::pays(scan, self.function) {
            self.text += &format!("#pragma GCC unroll {}\n", unroll::STEPS_AT_ONCE);
        }
        let (lower, upper) = (self.expressions.linear(&scan.lower), self.expressions.linear(&scan.upper));
        self.line(format!("for ({counter} = {lower}; {counter} <= {upper}; {counter} += {}) {{", scan.step));
        self.indent += 1;
        if scan.is_short {
            // Keeps the compiler from building vector versions that would hardly ever run.
            self.line("__asm__(\"\");");
        }
        for carried in &scan.carried {
            // The variable is assigned at the end, so only a value that is handed on needs a copy.
            let variable = self.expressions.value(carried.result);
            if scan.body.yields.contains(&carried.current) {
                self.initialize(carried.current, &variable);
            } else {
                self.expressions.inlined.insert(carried.current, variable);
            }
        }
        self.indent -= 1;
        self.nested(&scan.body, &scan.carried.iter().map(|carried| carried.result).collect::<Vec<_>>());
        self.line("}");
    }

    fn branch(&mut self, branch: &If) {
        for result in &branch.results {
            let declared = self.declared(*result);
            self.line(format!("{declared};"));
        }
        // clang warns of a test for equality in two pairs of parentheses.
        let condition = self.expressions.value(branch.condition);
        let bare = condition.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        self.line(format!("if ({}) {{", bare.unwrap_or(&condition)));
        if let (Some(cause), [Inst::Return(false)]) =
            (self.function.comments.get(&branch.condition), &branch.then.insts[..])
        {
            self.indent += 1;
            self.trace(&format!("the source ran, as {cause}"));
            self.indent -= 1;
        }
        self.nested(&branch.then, &branch.results);
        if !branch.otherwise.insts.is_empty() || !branch.results.is_empty() {
            self.line("} else {");
            self.nested(&branch.otherwise, &branch.results);
        }
        self.line("}");
    }

    fn parallel(&mut self, parallel: &Parallel) {
        let [worker, count] = [parallel.worker, parallel.count].map(|value| self.expressions.value(value));
        let part = self.outline(&parallel.body);
        let (definition, statement) = c_threads::team(&self.function.name, &part, &worker, &count);
        self.outlined.push(definition);
        self.line(statement);
    }

    /// Defines a function that runs `body`.
    fn outline(&mut self, body: &Block) -> Outlined {
        let captures = Captures::of(body, self.function);
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for value in captures.values {
            if !self.expressions.inlined.contains_key(&value) {
                parameters.push(self.declared(value));
                arguments.push(self.expressions.value(value));
            }
        }
        for memory in captures.memories {
            let (element, name) = (
                self.expressions.element_type(self.function.memories[memory.0].element),
                self.expressions.memory(memory),
            );
            parameters.push(format!("{element} *__restrict__ {name}"));
            let pointer = pointer_of(self.function, memory).filter(|_| !self.is_checked);
            arguments.push(
                pointer.map_or(name, |pointer| format!("({element} *){}", self.expressions.value(pointer))),
            );
        }

        let outer = (
            std::mem::take(&mut self.text),
            std::mem::replace(&mut self.indent, 1),
            std::mem::replace(&mut self.is_checked, true),
        );
        // gcc can take an address that it derived itself for a null pointer, overlook the stores
        // after it, and drop the call. This tells it beforehand that the function writes memory.
        self.line("__asm__(\"\" ::: \"memory\");");
        self.block(body, &[]);
        let name = format!("{}_part{}", self.function.name, self.outlined.len());
        let mut text = "__extension__\n".to_owned();
        if captures.widest > 32 {
            text += "#ifdef __clang__\n__attribute__((__min_vector_width__(512)))\n#endif\n";
        }
        let (before, inside) = self.dialect.around(self.function, true);
        text += &format!(
            "{before}__attribute__((__noinline__)) static void {name}({}) {{\n{inside}{}}}\n",
            parameter_list(&parameters),
            self.text
        );
        self.outlined.push(text);
        (self.text, self.indent, self.is_checked) = outer;
        Outlined { name, parameters, arguments }
    }
}
