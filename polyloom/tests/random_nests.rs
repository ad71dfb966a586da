//! Seeded random loop nests are optimized, compiled and run against their originals.
//!
//! `POLYLOOM_NESTS=2000` makes a long run, and `POLYLOOM_SEED` starts it elsewhere.

#![cfg(feature = "cli")]

mod sandbox;

use sandbox::{Sandbox, succeed, text};

const NESTS_IN_A_FILE: u64 = 10;
const COUNTERS: [&str; 4] = ["i", "j", "k", "l"];
/// The sizes are small, so that the cost model alone would leave most recipes untested.
const OPTIONS: [&str; 13] = [
    "",
    "--recipe blocked --parallel",
    "--tile-sizes 7,9,5",
    "--fusion max",
    "--no-pack",
    "--fusion min --target x86-64-v2",
    "--recipe blocked",
    "--recipe half-packed",
    "--recipe jammed",
    "--recipe strips",
    "--recipe plain",
    "--recipe unexpanded",
    "--recipe across-rows",
];

/// Counters stay within 0..=40, so a sum or difference of two, moved a little, stays in its row.
const PRELUDE: &str = r#"#include <stdio.h>
#include <string.h>
enum { SIDE = 132, MIDDLE = 44 };
static T storage[4][SIDE * SIDE], result;
static void run(void kernel(int, int, T (*)[SIDE], T (*)[SIDE], T (*)[SIDE], T *), int m, int n, int aliased) {
  for (int e = 0; e < 4 * SIDE * SIDE; e++) storage[e / (SIDE * SIDE)][e % (SIDE * SIDE)] = (T)(e * 37 % 101 + 1) / SCALE;
  kernel(m, n, (void *)storage[0], (void *)storage[!aliased], (void *)storage[2], storage[3]);
  unsigned long hash = 0;
  for (int e = 0; e <= 4 * SIDE * SIDE; e++) {
    T value = e < 4 * SIDE * SIDE ? storage[e / (SIDE * SIDE)][e % (SIDE * SIDE)] : result;
    unsigned long bits = 0;
    if (value == value) memcpy(&bits, &value, sizeof value);
    hash = (hash ^ hash >> 29) * 31 + bits;
  }
  printf("%lx ", hash);
}
"#;

struct Generator {
    state: u64,
    /// The scalars that are in scope.
    scalars: Vec<String>,
}

impl Generator {
    /// SplitMix64.
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    fn pick<T: ToString>(&mut self, choices: &[T]) -> String {
        choices[self.below(choices.len())].to_string()
    }

    fn subscript(&mut self, depth: usize) -> String {
        let [a, b] = [(); 2].map(|()| self.pick(&COUNTERS[..depth]));
        match self.below(16) {
            0 => format!("MIDDLE + {a} {} {b}", self.pick(&["+", "-"])),
            1 => format!("MIDDLE + {a} {}", self.pick(&["/ 2", "% 2", "* 2", "* 0"])),
            6 => format!("MIDDLE + n - {a}"),
            2..=5 => format!("MIDDLE + {a} {}", self.pick(&["- 1", "+ 1", "- 2"])),
            _ => format!("MIDDLE + {a}"),
        }
    }

    fn place(&mut self, depth: usize) -> String {
        match self.below(8) {
            0 | 1 => self.pick(&self.scalars.clone()),
            2 => format!("v[{}]", self.subscript(depth)),
            _ => format!(
                "{}[{}][{}]",
                self.pick(&["A", "B", "C"]),
                self.subscript(depth),
                self.subscript(depth)
            ),
        }
    }

    fn value(&mut self, depth: usize) -> String {
        let [a, b] = [(); 2].map(|()| self.place(depth));
        match self.below(8) {
            0 => a,
            1 => format!("({a} < {b} ? {a} : {b})"),
            2 => format!("({a} + {}) / 3", self.pick(&COUNTERS[..depth])),
            3 | 4 => format!("{a} * {b} / 64"),
            _ => format!("({a} {} {b}) / 2", self.pick(&["+", "-"])),
        }
    }

    fn header(&mut self, depth: usize) -> String {
        let (counter, is_triangular) = (COUNTERS[depth], depth > 0 && self.below(3) == 0);
        let (mut low, mut high) = (self.pick(&["0", "0", "1"]), self.pick(&["m", "n", "n - 1", "19"]));
        if is_triangular {
            let outer = self.pick(&COUNTERS[..depth]) + &self.pick(&["", " + 1"]);
            *if self.below(2) == 0 { &mut low } else { &mut high } = outer;
        }
        match self.below(12) {
            0 | 1 => format!("for (int {counter} = {high} - 1; {counter} >= {low}; {counter}--)"),
            2 => {
                format!("for (int {counter} = {low}; {counter} < {high}; {counter} += {})", 2 + self.below(2))
            }
            _ => format!("for (int {counter} = {low}; {counter} < {high}; {counter}++)"),
        }
    }

    fn statement(&mut self, depth: usize) -> String {
        let assignment =
            format!("{} {} {};", self.place(depth), self.pick(&["=", "+=", "-="]), self.value(depth));
        match self.below(14) {
            0 => format!("if ({} < {}) {assignment}", self.subscript(depth), self.subscript(depth)),
            1 => format!("if ({} > {}) {assignment}", self.place(depth), self.place(depth)),
            2 | 3 => {
                let declaration = format!("T t{} = {};", self.scalars.len(), self.value(depth));
                self.scalars.push(format!("t{}", self.scalars.len()));
                format!("{declaration} {} = {};", self.place(depth), self.scalars[self.scalars.len() - 1])
            }
            _ => assignment,
        }
    }

    fn nest(&mut self, depth: usize, height: usize) -> String {
        let (header, visible) = (self.header(depth), self.scalars.len());
        let mut body = String::new();
        for part in 0..1 + self.below(3) / 2 + self.below(4) / 3 {
            let is_loop = height > 1 && (part == 0 || self.below(2) == 0);
            let text = if is_loop { self.nest(depth + 1, height - 1) } else { self.statement(depth + 1) };
            // What is declared must come first, and anything else may.
            let is_plain = self.scalars.len() == visible;
            body.insert_str(if is_plain && self.below(2) == 0 { 0 } else { body.len() }, &text);
        }
        self.scalars.truncate(visible);
        format!("{header} {{\n{body}\n}}\n")
    }

    /// Three loops around an update that is a product, or is one only if its operands are left alone.
    fn product(&mut self) -> String {
        let mut roles = COUNTERS[..3].to_vec();
        let [row, column, step] =
            [3, 2, 1].map(|left| format!("MIDDLE + {}", roles.remove(self.below(left))));
        let mut element = |a: &str, b: &str, arrays: &[&str]| {
            let (a, b) = if self.below(4) == 0 { (b, a) } else { (a, b) };
            format!("{}[{a}][{b}]", self.pick(arrays))
        };
        let (left, right) =
            (element(&row, &step, &["A", "A", "C"]), element(&step, &column, &["B", "B", "A", "C"]));
        let target = element(&row, &column, &["C"]);
        let [before, after] =
            [(); 2].map(|()| if self.below(4) == 0 { self.statement(2) } else { String::new() });
        self.scalars.truncate(1);
        let update = match self.below(8) {
            0 => format!("{{ T d = {left} - {right}; T e = d / 64; {target} += e * d; }}"),
            1 => format!("{target} += ({left} - A[{row}][{column}]) / 64 * {right};"),
            2 => {
                format!("{} {target} += A[{row}][{step} + l] / 64 * B[{step} - l][{column}];", self.header(3))
            }
            _ => format!("{target} {} {left} / 64 * {right};", self.pick(&["+=", "-="])),
        };
        format!(
            "{} {} {{\n{before}\n{}\n{update}\n{after}\n}}\n",
            self.header(0),
            self.header(1),
            self.header(2)
        )
    }

    /// Two loops around a sum over one or two short ones.
    fn window(&mut self) -> String {
        let (outer, start, depth) = (self.header(0) + &self.header(1), self.value(2), 3 + self.below(2));
        let short = |counter| {
            format!(
                "for (int {counter} = {}; {counter} < {}; {counter}++) ",
                self.below(2),
                2 + self.below(4)
            )
        };
        let short: String = COUNTERS[2..depth].iter().map(short).collect();
        self.scalars.push("w".to_owned());
        let extra = if self.below(3) == 0 { self.statement(depth) } else { String::new() };
        let step = format!(
            "{extra} w += {}[MIDDLE + i + k][MIDDLE + j - {}] / 8;",
            self.pick(&["A", "B"]),
            COUNTERS[depth - 1]
        );
        self.scalars.truncate(1);
        let result = if self.below(4) == 0 {
            self.place(2)
        } else {
            self.pick(&["A", "C"]) + "[MIDDLE + i][MIDDLE + j]"
        };
        format!("{outer} {{\nT w = {start};\n{short}{{ {step} }}\n{result} = w;\n}}\n")
    }

    /// Two loops that walk along rows, around conditions on data, searches and recurrences.
    fn rows(&mut self) -> String {
        let (headers, mut body) = (self.header(0) + &self.header(1), String::new());
        for _ in 0..1 + self.below(3) {
            let [a, b, c, d] = [(); 4].map(|()| {
                let shift =
                    if self.below(6) == 0 { self.pick(&["- 1", "+ 1", "* 2"]) } else { String::new() };
                format!("{}[MIDDLE + i][MIDDLE + j {shift}]", self.pick(&["A", "B", "C"]))
            });
            body += &match self.below(8) {
                0 => format!("if ({a} > {b}) {c} += {d} / 2;"),
                1 => format!(
                    "if ({a} > {b}) {{ {c} = {d}; if ({d} < {a}) {b} -= {c}; }} else {d} = {a} * {c} / 64;"
                ),
                2 => format!("{c} = {a} > {b} && {d} > s ? {d} / 3 : v[MIDDLE + i];"),
                3 => format!("if ({a} {} s) {{ s = {a}; v[MIDDLE + i] = j; }}", self.pick(&[">", "<=", "<"])),
                4 | 5 => format!("C[MIDDLE + i][MIDDLE + j] = (C[MIDDLE + i][MIDDLE + j - 1] + {a}) / 3;"),
                6 => format!(
                    "A[MIDDLE + i][MIDDLE + j] = (A[MIDDLE + i - 1][MIDDLE + j + 1] + A[MIDDLE + i][MIDDLE + j - 2] + {a}) / 4;"
                ),
                _ => format!("v[MIDDLE + i] += {a} * {b} / 64;"),
            };
        }
        format!("{headers} {{\n{body}\n}}\n")
    }

    fn region(&mut self) -> String {
        match self.below(10) {
            7.. => self.rows(),
            6 => self.window(),
            0 | 1 => self.product(),
            2 => self.nest(0, 2) + &self.nest(0, 2),
            3 => self.nest(0, 1) + &self.nest(0, 2),
            _ => self.nest(0, 3),
        }
    }
}

fn program(seed: u64) -> String {
    let mut generator = Generator { state: seed, scalars: vec!["s".to_owned()] };
    let element = generator.pick(&[
        "unsigned\n#define SCALE 1",
        "float\n#define SCALE 101",
        "double\n#define SCALE 101",
    ]);
    let (mut kernels, mut calls) = (String::new(), String::new());
    for number in 0..NESTS_IN_A_FILE {
        let (region, after) = (generator.region(), generator.pick(&["", "result = s;"]));
        kernels += &format!(
            "void kernel{number}(int m, int n, T A[][SIDE], T B[][SIDE], T C[][SIDE], T *v) {{\nT s = 1;\n"
        );
        kernels += &format!("#pragma scop\n{region}#pragma endscop\n{after}\n}}\n");
        for arguments in ["0, 3, 0", "1, 1, 0", "7, 5, 0", "23, 40, 0", "39, 33, 0", "17, 16, 1"] {
            calls += &format!("run(kernel{number}, {arguments});");
        }
        calls += &format!("puts(\"kernel{number}\");\n");
    }
    format!("#define T {element}\n{PRELUDE}{kernels}int main(void) {{\n{calls}}}\n")
}

#[test]
fn random_nests_compute_the_same_bits() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    let first = setting("POLYLOOM_SEED", 0);
    for seed in first..first + setting("POLYLOOM_NESTS", 130) / NESTS_IN_A_FILE {
        let (source, options) = (program(seed), OPTIONS[seed as usize % OPTIONS.len()]);
        let options = if cfg!(target_arch = "x86_64") {
            options
        } else {
            options.trim_end_matches(" --target x86-64-v2")
        };
        let sandbox = Sandbox::with(&[("in.c", &source)]);
        let report = text(
            &succeed(&mut sandbox.polyloom(&format!("opt in.c -o out.c --strict --report text {options}")))
                .stderr,
        );
        let context = format!("seed {seed} with `{options}`:\n{source}\n{report}");
        for trouble in ["rejected", "` failed", "no loops", "no schedule", "internal error"] {
            assert!(!report.contains(trouble), "{trouble}: {context}");
        }
        assert_eq!(sandbox.build_and_run("out.c"), sandbox.build_and_run("in.c"), "{context}");
    }
}
