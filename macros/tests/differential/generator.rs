//! Random nests, in the spellings that the attribute accepts and a few that it does not.

pub struct Function {
    pub element: &'static str,
    pub options: String,
    pub body: String,
}

struct Generator {
    state: u64,
    element: &'static str,
    counters: Vec<String>,
    /// Expressions of the element type that loops and `let`s have bound.
    values: Vec<String>,
    /// Those that can be assigned.
    targets: Vec<String>,
    /// The slices that an open loop has borrowed exclusively.
    borrowed: Vec<&'static str>,
    /// For each slice, the length of its rows.
    strides: [&'static str; 4],
    uses_rows: bool,
    names: usize,
}

const SLICES: [&str; 4] = ["a", "b", "c", "d"];

pub fn function(seed: u64) -> Function {
    let (counters, values, targets, borrowed) = Default::default();
    let mut it = Generator {
        state: seed,
        element: "",
        counters,
        values,
        targets,
        borrowed,
        strides: [""; 4],
        uses_rows: false,
        names: 0,
    };
    it.element = it.pick(&["f32", "f32", "f64", "f64", "i32", "u8", "u32", "i64", "i16"]);
    it.strides = [(); 4].map(|()| it.pick(&["w", "w", "w", "n", "(w + 1)", "2 * w", "80"]));
    it.uses_rows = it.one_in(4);
    let target = it.pick(&["x86-64-v4", "x86-64-v3", "x86-64-v3", "x86-64-v2", "portable"]);
    let recipe =
        it.pick(&["blocked", "blocked", "blocked", "half-packed", "unpacked", "jammed", "source-order"]);
    let threads = if it.one_in(10) { ", parallel" } else { "" };
    let depth = it.pick(&[1, 2, 2, 2, 3]);
    let body = if it.one_in(6) { it.product() } else { it.nest(depth) };
    Function {
        element: it.element,
        options: format!("target = {target:?}, recipe = {recipe:?}{threads}"),
        body,
    }
}

impl Generator {
    /// SplitMix64
    fn below(&mut self, count: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) as usize % count
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn is_float(&self) -> bool {
        self.element.starts_with('f')
    }

    fn counter(&mut self) -> String {
        if self.counters.is_empty() { "o".to_owned() } else { self.pick(&self.counters.clone()) }
    }

    fn subscript(&mut self) -> String {
        let (i, j) = (self.counter(), self.counter());
        match self.below(28) {
            0 => format!("({i} + 1)"),
            1 => format!("({i} + o)"),
            2 => format!("({i} + {j})"),
            3 => format!("({i} / 2)"),
            4 => format!("{i}.saturating_sub(1)"),
            5 => format!("({i} + 1).min(n)"),
            6 => format!("(m + p - {i})"),
            7 => format!("(2 * {i})"),
            8 => format!("(if {i} > 0 {{ {i} - 1 }} else {{ 0 }})"),
            9 => format!("({i} as i32 + o as i32 - 1) as usize"),
            10 => format!("({i} % 3)"),
            _ => i,
        }
    }

    fn element_of(&mut self, slices: &[&'static str]) -> Option<String> {
        let free: Vec<_> = slices.iter().copied().filter(|slice| !self.borrowed.contains(slice)).collect();
        let slice = *free.get(self.below(free.len().max(1)))?;
        let stride = self.strides[SLICES.iter().position(|known| *known == slice)?];
        let (row, column) = (self.subscript(), self.subscript());
        Some(match self.below(10) {
            0..3 if self.uses_rows => format!("rows[{row}][{column}]"),
            0..2 => format!("{slice}[{column}]"),
            2 if self.one_in(2) => format!("{slice}[{row} * {stride}..][{column}]"),
            _ => format!("{slice}[{row} * {stride} + {column}]"),
        })
    }

    fn leaf(&mut self) -> String {
        match self.below(12) {
            0 => "s".to_owned(),
            1 => format!("{}{}", self.below(7), self.element),
            2 => format!("({} as {})", self.counter(), self.element),
            3..7 if !self.values.is_empty() => self.pick(&self.values.clone()),
            _ => self.element_of(&["a", "a", "b", "b", "c", "d"]).unwrap(),
        }
    }

    fn condition(&mut self) -> String {
        let sign = self.pick(&["<", "<=", ">", "!=", "=="]);
        match self.below(7) {
            0 | 1 => format!("({}) {sign} {}", self.subscript(), self.pick(&["n", "m", "2", "p + 1"])),
            2 => format!("({} {} {})", self.condition(), self.pick(&["&&", "||"]), self.condition()),
            _ => format!("{} {sign} {}", self.leaf(), self.leaf()),
        }
    }

    fn value(&mut self, depth: usize) -> String {
        if depth == 0 || self.one_in(5) {
            return self.leaf();
        }
        let (a, b, element) = (self.value(depth - 1), self.value(depth - 1), self.element);
        match (self.below(20), self.is_float()) {
            (0, _) => format!("(if {} {{ {a} }} else {{ {b} }})", self.condition()),
            (1, _) => format!("({a} as {} as {element})", self.pick(&["u8", "i32", "f32", "i64", "u16"])),
            (2, true) => format!("{a}.{}()", self.pick(&["abs", "sqrt", "floor", "round", "sin"])),
            (3, true) => format!("({a} / {b})"),
            (4, true) => format!("{a}.clamp(-1.5, s)"),
            (5, true) => format!("{a}.mul_add({b}, s)"),
            // The sign of a zero is not specified.
            (6, true) => format!("({a}.{}({b}) + 0.0)", self.pick(&["min", "max"])),
            (2, false) => {
                format!("({a} {} {})", self.pick(&["/", "%", ">>", "<<"]), self.pick(&["3", "2", "7", "s"]))
            }
            (3, false) => format!("({a} {} {b})", self.pick(&["&", "|", "^"])),
            (4, false) => format!("{a}.{}({b})", self.pick(&["min", "max"])),
            (5, false) if element.starts_with('u') => {
                format!("{a}.{}({b})", self.pick(&["abs_diff", "saturating_add", "saturating_sub"]))
            }
            (5, false) => format!("{a}.abs()"),
            (6, false) => {
                format!("((({a} as u8) as i32 * 3 - ({b} as u8) as i32).clamp(0, 300) as {element})")
            }
            (7..16, false) => format!("{a}.wrapping_{}({b})", self.pick(&["add", "sub", "mul"])),
            _ => format!("({a} {} {b})", self.pick(&["+", "-", "*"])),
        }
    }

    fn assignment(&mut self) -> String {
        let own = (!self.targets.is_empty() && !self.one_in(3)).then(|| self.pick(&self.targets.clone()));
        let target = own.or_else(|| self.element_of(&["c", "c", "d"]).filter(|_| !self.one_in(10)));
        let (target, value) = (target.unwrap_or("*total".to_owned()), self.value(2));
        match self.below(4) {
            0 | 1 => format!("{target} = {value};"),
            2 if !self.is_float() => format!("{target} = ({target}).wrapping_add({value});"),
            _ => format!("{target} += {value};"),
        }
    }

    fn statement(&mut self, depth: usize) -> String {
        match self.below(12) {
            0..7 if depth > 0 => self.nest(depth),
            7 => format!("if {} {{ {} }}", self.condition(), self.assignment()),
            8 => format!(
                "if {} {{ {} }} else {{ {} }}",
                self.condition(),
                self.assignment(),
                self.assignment()
            ),
            9 if self.one_in(2) => format!("if {} {{ continue; }} {}", self.condition(), self.assignment()),
            10 | 11 => {
                let (name, value) =
                    (self.name("x"), if depth > 0 { self.reduction() } else { self.value(1) });
                self.values.push(name.clone());
                if self.one_in(3) {
                    self.targets.push(name.clone());
                }
                format!("let mut {name}: {} = {value}; ", self.element) + &self.assignment()
            }
            _ => self.assignment(),
        }
    }

    fn adapters(&mut self) -> String {
        let all = [".rev()", ".step_by(2)", ".step_by(3)", ".skip(1)", ".skip(o)", ".take(m)"];
        (0..self.pick(&[0, 0, 0, 0, 1, 1, 2])).map(|_| self.pick(&all)).collect()
    }

    /// A pattern and an iterator. It brings the pattern's names into scope.
    fn iteration(&mut self, may_write: bool) -> (String, String) {
        let (i, x, y, outer) = (self.name("i"), self.name("x"), self.name("y"), self.counter());
        let (size, adapters) = (self.pick(&["n", "m", "p", "n", "m", "3usize"]), self.adapters());
        let source = self.pick(&[
            "a[..n]".to_owned(),
            format!("b[{outer} * w..][..m]"),
            format!("a[{outer}..{outer} + p]"),
            "b[1..=m]".to_owned(),
        ]);
        let written =
            Some(self.pick(&["c", "d"])).filter(|slice| may_write && !self.borrowed.contains(slice));
        let form = self.below(14);
        self.counters.push(i.clone());
        if form < 5 {
            let value = if form < 3 { x.clone() } else { format!("{x}[{}]", self.below(2)) };
            self.values.push(value);
        }
        match (form, written) {
            (0 | 1, Some(slice)) => {
                self.borrowed.push(slice);
                self.targets.push(format!("*{y}"));
                (
                    format!("({i}, ({y}, &{x}))"),
                    format!("{slice}[o..].iter_mut().zip(&{source}){adapters}.enumerate()"),
                )
            }
            (0..3, _) => (format!("({i}, {x})"), format!("{source}.iter().copied().enumerate(){adapters}")),
            (3, _) => (
                format!("({i}, {x})"),
                format!("{source}.windows({}){adapters}.enumerate()", self.pick(&["2", "p"])),
            ),
            (4, _) => {
                let (method, size) =
                    (self.pick(&["chunks", "chunks_exact", "chunks_exact"]), self.pick(&["2", "3", "p"]));
                (format!("({i}, {x})"), format!("a[..m].{method}({size}).enumerate(){adapters}"))
            }
            (5, _) => (i, format!("(1usize..{size} - 1){adapters}")),
            (6, _) => (i, format!("(0usize..={outer}.min(m)){adapters}")),
            (7, _) => (i, format!("({outer} + 1..{size}){adapters}")),
            _ => (i, format!("(0usize..{size}){adapters}")),
        }
    }

    fn scoped(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer = (self.counters.clone(), self.values.clone(), self.targets.clone(), self.borrowed.clone());
        let text = write(self);
        (self.counters, self.values, self.targets, self.borrowed) = outer;
        text
    }

    fn reduction(&mut self) -> String {
        self.scoped(|this| {
            let ((pattern, items), term, element) = (this.iteration(false), this.value(1), this.element);
            match this.below(3) {
                0 => format!("{items}.fold(s, |sum, {pattern}| sum - {term})"),
                1 if !this.is_float() => {
                    format!("{items}.fold(s, |sum, {pattern}| sum.wrapping_add({term}))")
                }
                _ => format!("{items}.map(|{pattern}| {term}).sum::<{element}>()"),
            }
        })
    }

    fn nest(&mut self, depth: usize) -> String {
        self.scoped(|this| {
            let (pattern, items) = this.iteration(true);
            let body: Vec<_> = (0..this.pick(&[1, 1, 2])).map(|_| this.statement(depth - 1)).collect();
            format!("for {pattern} in {items} {{ {} }}", body.join(" "))
        })
    }

    /// Random statements are hardly ever a product, which gets packing and register tiles.
    fn product(&mut self) -> String {
        let mut loops = ["for i in 0..n", "for j in 0..m", "for k in 0..p"];
        loops.swap(0, self.below(3));
        loops.swap(1, 1 + self.below(2));
        let mut operands = [
            "c[i * w + j]",
            self.pick(&["a[i * w + k]", "a[k * n + i]"]),
            self.pick(&["b[k * m + j]", "b[j * p + k + o]"]),
        ];
        if self.uses_rows {
            let position = self.below(3);
            operands[position] = ["rows[i][j]", "rows[i][k]", "rows[k][j]"][position];
        }
        let [c, a, b] = operands;
        let update = if self.is_float() {
            format!("{c} += {a} * {b}")
        } else {
            format!("{c} = {c}.wrapping_add({a}.wrapping_mul({b}))")
        };
        format!("{} {{ {update}; }} }} }}", loops.join(" { "))
    }
}
