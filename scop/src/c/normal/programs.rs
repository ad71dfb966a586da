//! Random functions of C that spell loops, arrays and jumps in all the ways that the reader knows.
//!
//! They compute with unsigned data and stay inside their arrays, so none has undefined behaviour.

/// Elements on either side of the pointers `a` and `b`.
pub const MARGIN: usize = 6000;
/// The entries of `t` and of `r`, and the distance between the rows.
pub const ENTRIES: usize = 64;
/// Values of `n`, `m` and `mode`.
pub const SIZES: [[i32; 3]; 6] = [[0, 0, 0], [1, 3, 1], [4, 0, 2], [5, 6, 1], [7, 2, 0], [6, 7, 3]];

pub const PRELUDE: &str = "
void *memset(void *, int, unsigned long), *memcpy(void *, const void *, unsigned long);
void *memmove(void *, const void *, unsigned long);
__attribute__((noreturn)) void abort(void);
typedef struct { unsigned x, y; } pair;
typedef struct { unsigned *cells; int width; } grid;
static inline unsigned dot(int len, const unsigned *x, const unsigned *y) { unsigned sum = 0; while (len-- > 0) sum += *x++ * *y++; return sum; }
static inline unsigned peek(grid g, int y, int x) { if (x < 0) abort(); return g.cells[y * g.width + x]; }
static inline void poke(grid *g, int y, int x, unsigned value) { if (value % 5 == 0) return; g->cells[y * g->width + x] = value; }
static inline pair turned(pair v, unsigned by) { pair w = { v.y + by, v.x }; return w; }
static inline int limit(int v, int low, int high) { if (v < low) return low; return v > high ? high : v; }
";

/// What the element at a position of `a`, `b` or the rows holds at first, counted through all three.
pub fn element(position: usize) -> u32 {
    (position as u32).wrapping_mul(2_654_435_761) >> 7
}

pub fn entry(position: usize) -> i32 {
    (position / 2 + position % 3) as i32
}

/// `void name(int n, int m, int mode, unsigned *a, unsigned *b, const int *t, unsigned **r)`, with one region.
pub fn function(name: &str, seed: u64) -> String {
    let mut writer =
        Writer { state: seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1, counters: Vec::new(), labels: 0 };
    let region: String = (0..=writer.below(2)).map(|_| writer.nest()).collect();
    let results = ["b[-1] += k;", "b[-2] += p - a;", "b[-3] += s;", "b[-4] += v.x - v.y;", "b[-5] += i0;"];
    let results: String = results.into_iter().filter(|_| writer.below(3) == 0).collect();
    format!(
        "void {name}(int n, int m, int mode, unsigned *a, unsigned *b, const int *t, unsigned **r) {{
  int k = mode, i0 = 0, i1 = 0, i2 = 0; unsigned s = 1, *p = a; const unsigned *q = b; pair v = {{ 1, 2 }}; grid g = {{ a, m }};
#pragma scop
{region}#pragma endscop
  {results}
}}
"
    )
}

struct Writer {
    state: u64,
    /// Each lies between 0 and 31.
    counters: Vec<String>,
    labels: usize,
}

impl Writer {
    fn below(&mut self, count: usize) -> usize {
        self.state ^= self.state << 13;
        self.state ^= self.state >> 7;
        self.state ^= self.state << 17;
        (self.state >> 20) as usize % count
    }

    fn one_of(&mut self, choices: &[&str]) -> String {
        choices[self.below(choices.len())].to_owned()
    }

    fn counter(&mut self) -> String {
        let position = self.below(self.counters.len().max(1));
        self.counters.get(position).cloned().unwrap_or("1".to_owned())
    }

    fn subscript(&mut self) -> String {
        let (i, j) = (self.counter(), self.counter());
        match self.below(12) {
            0..=2 => format!("{i} * m + {j}"),
            3 => format!("{i} + {j} + 1"),
            4 => format!("{j} + 1 + {i} * n"),
            5 => format!("{i} * (mode - 2)"),
            6 => "k".to_owned(),
            7 => format!("t[{i}] * m + {j}"),
            8 => format!("limit({i} - 2, 0, n)"),
            _ => i,
        }
    }

    fn value(&mut self, depth: usize) -> String {
        match self.below(if depth == 0 { 8 } else { 14 }) {
            0..=2 => format!("b[{}]", self.subscript()),
            3 => format!("a[{}]", self.subscript()),
            4 => self.one_of(&["s", "v.x", "v.y", "*q", "q[1]", "3u"]),
            5 => format!("(unsigned){}", self.counter()),
            6 => format!("r[{}][{}]", self.counter(), self.counter()),
            7 => format!("peek(g, {}, {})", self.counter(), self.counter()),
            8 => format!(
                "dot({}, b + {}, &b[{}])",
                self.one_of(&["n", "m", "3"]),
                self.subscript(),
                self.counter()
            ),
            9 => format!("({} ? {} : {})", self.condition(), self.value(depth - 1), self.value(depth - 1)),
            _ => format!(
                "({} {} {})",
                self.value(depth - 1),
                self.one_of(&["+", "*", "-", "^"]),
                self.value(depth - 1)
            ),
        }
    }

    fn condition(&mut self) -> String {
        match self.below(7) {
            0 | 1 => format!("{} % 3 != 0", self.value(0)),
            2 => format!("{} < {} + 1", self.counter(), self.counter()),
            3 => format!("{} * mode - 1 < 3", self.counter()),
            4 => format!("t && {} != 2", self.counter()),
            5 => format!("b[{}] != 0", self.counter()),
            _ => self.one_of(&["mode", "n > m", "!(mode & 1)"]),
        }
    }

    fn simple(&mut self) -> String {
        match self.below(22) {
            0..=5 => format!(
                "a[{}] {} {};",
                self.subscript(),
                self.one_of(&["=", "+=", "+=", "^="]),
                self.value(2)
            ),
            6 | 7 => format!("s {} {};", self.one_of(&["=", "+=", "+="]), self.value(1)),
            8 => format!("*p++ = {};", self.value(1)),
            9 => "s += *q++;".to_owned(),
            10 => self.one_of(&["k++;", "k -= 2;", "k += mode;", "k = 1;", "p += 2;", "p = a + n;", "q--;"]),
            11 => format!("q = b + {};", self.subscript()),
            12 => format!("r[{}][{}] += {};", self.counter(), self.counter(), self.value(1)),
            13 => format!("v = turned(v, {});", self.value(0)),
            14 => format!(
                "{{ unsigned u = {}; poke(&g, {}, {}, u); }}",
                self.value(1),
                self.counter(),
                self.counter()
            ),
            15 => format!("((pair *)a)[{}] = v;", self.counter()),
            16 => format!("memset(a + {}, {}, m * sizeof *a);", self.subscript(), self.one_of(&["0", "255"])),
            17 => self.one_of(&["memcpy(a, b, n * m * sizeof *a);", "memmove(a + 1, a, n * sizeof *a);"]),
            18 => format!("k = {};", self.counter()),
            _ => format!(
                "{{ unsigned u = {}; a[{}] += u * {}; }}",
                self.value(1),
                self.subscript(),
                self.value(0)
            ),
        }
    }

    fn block(&mut self, may_continue: bool) -> String {
        (0..=self.below(5) / 2).map(|_| self.statement(may_continue) + "\n").collect()
    }

    fn statement(&mut self, may_continue: bool) -> String {
        match self.below(20) {
            0..=6 if self.counters.len() < 3 => self.nest(),
            7 if self.counters.len() < 3 => format!("if ({}) {{ {} }}", self.condition(), self.nest()),
            8 => format!("if ({}) {{ {} }} else {{ {} }}", self.condition(), self.simple(), self.simple()),
            9 => format!("if ({}) {{ {} {} }}", self.condition(), self.simple(), self.simple()),
            10 if may_continue => format!("if ({}) continue;", self.condition()),
            11 => {
                let tested =
                    if self.below(2) == 0 { "mode".to_owned() } else { format!("{} & 3", self.value(0)) };
                let [a, b, c] = [(); 3].map(|()| self.simple());
                format!(
                    "switch ({tested}) {{ case 0: {a} break; case 2: {b} /* fall through */ default: {c} }}"
                )
            }
            12 => {
                self.labels += 1;
                let label = format!("past{}", self.labels);
                format!(
                    "if ({}) goto {label};\n{}\n{label}: {}",
                    self.condition(),
                    self.simple(),
                    self.simple()
                )
            }
            _ => self.simple(),
        }
    }

    fn nest(&mut self) -> String {
        let (depth, outer) = (self.counters.len(), self.counter());
        let (i, end) = (format!("i{depth}"), self.one_of(&["n", "m", "n", "m", "4", "t[5]"]));
        let form = self.below(16);
        self.counters.push(if form == 10 { format!("(int)(e{depth} - b)") } else { i.clone() });
        let body = self.block(!matches!(form, 7 | 8 | 15));
        let text = match form {
            0..=3 => format!("for ({i} = 0; {i} < {end}; {i}++) {{\n{body}}}"),
            4 => format!("for (int {i} = {end}; {i} >= 1; --{i}) {{\n{body}}}"),
            5 => format!("for ({i} = {outer}; {i} <= {end}; {i} += 2) {{\n{body}}}"),
            6 => format!("for ({i} = {end}; {i}-- > 0;) {{\n{body}}}"),
            7 => format!("{i} = 0; while ({i} != {end}) {{\n{body}{i}++; }}"),
            8 => format!("{i} = 0; do {{\n{body}}} while (++{i} < {end});"),
            9 => format!("for (unsigned char {i} = 1; {i} <= {end}; {i}++) {{\n{body}}}"),
            10 => format!("for (unsigned *e{depth} = b; e{depth} < b + {end}; e{depth}++) {{\n{body}}}"),
            11 if depth == 1 => format!("for ({i} = t[{outer}]; {i} < t[{outer} + 2]; {i}++) {{\n{body}}}"),
            12 => format!("for ({i} = 0;; {i}++) {{ if ({i} >= {end}) break;\n{body}}}"),
            13 => format!("for ({i} = 0, k = 0; {i} < {end} && {i} < 5; {i}++, k += m) {{\n{body}}}"),
            14 => format!("for (int {i} = 0; {i} < n * m / 8; {i}++) {{\n{body}}}"),
            _ => {
                let step = |shift| format!("s += b[{i} + {shift}] * a[{outer} * m + {i} + {shift}];");
                let (rolled, unrolled) = (step(0), [0, 1, 2].map(step).concat());
                format!(
                    "for ({i} = 0; {i} + 2 < {end}; {i} += 3) {{ {unrolled} }} for (; {i} < {end}; {i}++) {rolled}"
                )
            }
        };
        self.counters.pop();
        text + "\n"
    }
}

/// A `main` that prints a digest of memory after each of the functions `f0` up to `count`, at each of the sizes.
pub fn driver(count: usize) -> String {
    let (length, rows) = (2 * MARGIN, ENTRIES * ENTRIES);
    let calls: String = (0..count).map(|number| format!("f{number}, ")).collect();
    let sizes: String = SIZES.map(|[n, m, mode]| format!("{{ {n}, {m}, {mode} }}, ")).concat();
    let entries: String = (0..ENTRIES).map(|position| format!("{}, ", entry(position))).collect();
    format!(
        "int printf(const char *, ...);
static void (*const functions[])(int, int, int, unsigned *, unsigned *, const int *, unsigned **) = {{ {calls} }};
static const int sizes[][3] = {{ {sizes} }}, entries[] = {{ {entries} }};
static unsigned all[2 * {length} + {rows}], *table[{ENTRIES}];
int main(void) {{
  for (unsigned number = 0; number < {count} * sizeof sizes / sizeof *sizes; number++) {{
    const int *size = sizes[number % (sizeof sizes / sizeof *sizes)];
    unsigned digest = 0, at;
    for (at = 0; at < sizeof all / sizeof *all; at++) all[at] = at * 2654435761u >> 7;
    for (at = 0; at < {ENTRIES}; at++) table[at] = all + 2 * {length} + at * 27 % {ENTRIES} * {ENTRIES};
    functions[number / (sizeof sizes / sizeof *sizes)](size[0], size[1], size[2], all + {MARGIN}, all + 3 * {MARGIN}, entries, table);
    for (at = 0; at < sizeof all / sizeof *all; at++) digest = digest * 31 + all[at];
    printf(\"%u\\n\", digest);
  }}
  return 0;
}}
"
    )
}
