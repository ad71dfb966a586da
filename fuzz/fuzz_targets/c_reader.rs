//! The C reader must not panic or hang, must only insert text, and must make consistent models.

#![no_main]

use libfuzzer_sys::fuzz_target;
use polyloom_scop::c::{Options, Replacement, SourceFile};
use polyloom_scop::{InputId, Origin, Scop};

/// Bytes above 127 stand for these, which takes the fuzzer past the parser quickly.
const PHRASES: [&str; 64] = [
    "for (int i = 0; i < n; i++) ",
    "for (int j = i; j >= 0; j -= 2) ",
    "for (u = 1; u != s->size; u++) ",
    "for (k = 0; k < m; k++) ",
    "if (",
    ") ",
    " else ",
    "{ ",
    "} ",
    "a[",
    "b[i][",
    "s->data[",
    "v[",
    "]",
    " = ",
    " += ",
    "; ",
    "i",
    "j",
    "k",
    "u",
    "n",
    "m",
    "t",
    " * n + ",
    " / 3",
    " % 4",
    " < ",
    " ? ",
    " : ",
    "continue; ",
    "int w = ",
    "while (k < n) ",
    "do ",
    "while (--k); ",
    "for (k = a[i]; k < a[i + 1]; k++) ",
    "for (int *e = a; e != a + n; e++) ",
    "for (int j = i; j < i + 8 && j < n; j++) ",
    "for (int i = 0; i < n; i += 8) ",
    "switch (m) { case 1: ",
    "default: ",
    "break; ",
    "goto out; ",
    "out: ",
    "return 0; ",
    "*p++",
    "p",
    "p = a + ",
    "k++",
    "k += n; ",
    "rows[i][",
    "z[",
    "pairs[",
    "pair q = pairs[i]; ",
    ".x",
    "sum(n, a + ",
    "swapped(pairs[i])",
    "memset(a, 0, n * m * sizeof *a); ",
    "memmove(a, p, 4 * n); ",
    "int l[n]; ",
    " != 0",
    " * ",
    " + ",
    " && ",
];

const PROLOGUE: &str = "typedef float v4 __attribute__((vector_size(16)));
struct s { unsigned long size; float *data; }; int g;
typedef struct { int x; char y; } pair;
void *memset(void *, int, unsigned long), *memmove(void *, const void *, unsigned long);
static int sum(int n, int *a) { int all = 0; while (n-- > 0) all += *a++; return all; }
static pair swapped(pair p) { return (pair){ p.y, p.x }; }
int f(int n, unsigned m, int *a, double b[n][n], struct s *s, v4 v, int **rows, float _Complex *z, pair *pairs) {
int *p = a, k; unsigned char u; float t;\n";

fn check(scop: &Scop) {
    if let Err(error) = polyloom_presburger::Budget::new().with_steps(5_000_000).run(|| scop.validate()) {
        assert!(error.is_budget_exhausted(), "{error}");
    }
    for (position, input) in scop.inputs.iter().enumerate() {
        if let Origin::Load { base, when, .. } = &input.origin {
            assert!(*base < InputId(position));
            for id in when.drop_unused_params().space().param_ids() {
                assert!(scop.inputs[..position].iter().any(|earlier| earlier.name == id.name()));
            }
        }
    }
    for statement in &scop.program.statements {
        assert!(statement.accesses[statement.body.as_ref().unwrap().target].is_write());
        for access in &statement.accesses {
            assert_eq!(access.subscripts.len(), scop.program.arrays[access.array.0].rank());
            assert!(access.relation.domain().unwrap().space().has_equal_tuples(statement.domain.space()));
        }
    }
}

fuzz_target!(|data: &[u8]| {
    let Some((mode, data)) = data.split_first() else { return };
    let spell = |&byte: &u8| match byte {
        128.. => PHRASES[usize::from(byte) % PHRASES.len()].to_owned(),
        _ => char::from(byte).to_string(),
    };
    let body: String = data.iter().map(spell).collect();
    let text = match mode % 4 {
        0 => String::from_utf8_lossy(data).into_owned(),
        1 => format!("{PROLOGUE}{body}\nreturn k; }}"),
        _ => format!("{PROLOGUE}#pragma scop\n{body}\n#pragma endscop\nreturn k; }}"),
    };
    let mut options = Options::default();
    (options.auto, options.steps) = (true, 1_000_000);
    let Ok(file) = SourceFile::from_preprocessed("fuzz.c", text.clone().into(), &text, &options) else {
        return;
    };
    let models: Vec<_> = file.regions().iter().filter_map(|region| region.model.as_ref().ok()).collect();
    models.iter().for_each(|model| check(&model.scop));
    let output = file
        .rewrite(&models.iter().map(|model| Replacement::new(model, "g", "int g();")).collect::<Vec<_>>());
    let mut rest = output.iter();
    assert!(text.bytes().all(|byte| rest.any(|&other| other == byte)));
});
