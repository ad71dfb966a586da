//! What SLP makes of typical code, as LLVM IR. The random programs in `fuzzing` check its results.

use polyloom_presburger::{Set, Space};
use polyloom_scop::{Target, Version, c};

use super::Settings;
use crate::passes::{dead, fields, flatten, forward};
use crate::{Options, lower, print};

const AVX2: Settings = Settings { vector_bytes: 32, reassociate: false, store_roots: true };

struct Outcome {
    llvm: String,
    remarks: String,
}

impl Outcome {
    #[track_caller]
    fn has(&self, count: usize, text: &str) -> &Self {
        assert_eq!(self.llvm.matches(text).count(), count, "{text} in\n{}\n{}", self.llvm, self.remarks);
        self
    }
}

fn vectorize(parameters: &str, region: &str, settings: Settings) -> Outcome {
    let text = format!(
        "typedef float float4 __attribute__((vector_size(16)));\nstruct point {{ float x, y; }};\n\
         float4 f({parameters}) {{\nfloat4 r = {{0}};\n#pragma scop\n{region}\n#pragma endscop\nreturn r;\n}}\n"
    );
    let file = c::SourceFile::from_bytes("test.c", text.into(), &c::Options::default()).unwrap();
    let scop = &file.regions()[0].model.as_ref().unwrap().scop;
    let version = Version::new("original", Set::universe(&Space::unit()), scop.program.clone());
    let options = Options::new("f", Target::named("x86-64-v3").unwrap());
    let mut function = lower::function(scop, &[version], &options, &mut Vec::new()).unwrap();
    forward::run(&mut function).unwrap();
    dead::run(&mut function);
    fields::run(&mut function);
    let remarks = super::run(&mut function, settings).unwrap().join("\n");
    flatten::run(&mut function);
    dead::run(&mut function);
    function.verify().unwrap();
    Outcome { llvm: print::llvm::module([&function].into_iter()), remarks }
}

/// `statement` with each number below `count` in the place of `#`.
fn repeated(count: usize, statement: &str) -> String {
    (0..count).map(|lane| statement.replace('#', &lane.to_string())).collect()
}

#[test]
fn lanes_of_a_vector_variable_are_roots_without_stores() {
    let literal = "float x = a[0] * b[0], y = a[1] * b[1]; *twice = y + y;
                   r = (float4){x, y, a[2] * b[2], a[3] * b[3]};";
    for store_roots in [true, false] {
        let settings = Settings { store_roots, ..AVX2 };
        let sums = repeated(4, "r[#] = a[#] + b[#];");
        vectorize("float4 a, float4 b", &sums, settings).has(1, "fadd <4 x float>").has(0, "fadd float");
        vectorize("float4 a, float4 b, float *twice", literal, settings)
            .has(1, "fmul <4 x float>")
            .has(0, "fmul float")
            .has(1, "extractelement");
        vectorize("float *p, float *a", &repeated(4, "p[#] += a[#];"), settings)
            .has(store_roots.into(), "fadd <4 x float>");
    }
}

#[test]
fn a_bundle_that_feeds_itself_is_split() {
    let region = "float s0 = a[0] + b[0], s1 = a[1] + b[1], between = s1 * b[2];
                  float s2 = a[2] + between, s3 = a[3] + b[3];
                  out[0] = s0; out[1] = s1; out[2] = s2; out[3] = s3;";
    vectorize("float *out, float *a, float *b", region, AVX2)
        .has(0, "<4 x float>")
        .has(2, "fadd <2 x float>")
        .has(1, "fmul float");
}

#[test]
fn scalar_users_get_extracts() {
    let region = "for (int i = 0; i < n; i++) {
        double p0 = a[i][0] * b[i][0]; out[i][0] = p0; *total += p0;
        double p1 = a[i][1] * b[i][1]; out[i][1] = p1; side[i] = p1 - out[i][2];
        out[i][2] = a[i][2] * b[i][2]; out[i][3] = a[i][3] * b[i][3];
    }";
    let parameters = "int n, double out[][4], double *side, double *total, double a[][4], double b[][4]";
    vectorize(parameters, region, AVX2)
        .has(1, "fmul <4 x double>")
        .has(0, "fmul double")
        .has(2, "extractelement");
}

#[test]
fn permuted_lanes_are_shuffled_and_signs_alternate() {
    let region = "z[0] = a[0] - b[1]; z[1] = a[1] + b[0]; z[2] = a[2] - b[3]; z[3] = a[3] + b[2];";
    vectorize("float *z, float *a, float *b", region, AVX2)
        .has(1, "<i32 1, i32 0, i32 3, i32 2>")
        .has(1, "fadd <4 x float>")
        .has(0, "load float");
}

#[test]
fn iterations_over_structs_fill_a_vector() {
    let region = "for (int i = 0; i < n; i++) { p[i].x += q[i].y; p[i].y += q[i].x; }";
    vectorize("int n, struct point *p, struct point *q", region, AVX2).has(2, "fadd <8 x float>");
}

#[test]
fn iterations_that_depend_on_each_other_stay_apart() {
    let region = "for (int i = 1; i < n; i++) { p[i].x += p[i - 1].x; p[i].y += p[i - 1].y; }";
    vectorize("int n, struct point *p", region, AVX2).has(1, "fadd <2 x float>").has(1, "fadd");
}

#[test]
fn lanes_are_as_narrow_as_their_values() {
    let blend = |rest: &str| {
        let channels = repeated(3, "d[i][#] = (s[i][#] * c + d[i][#] * rest + 127) / 255;");
        let region = format!(
            "for (int i = 0; i < n; i++) {{
               int c = s[i][3], rest = {rest}; {channels} d[i][3] = c + (d[i][3] * rest + 127) / 255;
             }}"
        );
        vectorize("int n, unsigned char d[][4], unsigned char s[][4]", &region, AVX2)
    };
    // The short body is repeated once.
    blend("255 - c").has(2, "udiv <16 x i16>");
    blend("c").has(0, "udiv <16 x i16>").has(1, "div <8 x i32>");
}

#[test]
fn floats_are_summed_in_lanes_only_on_request() {
    let region = format!("*sum = 1{};", repeated(8, " + a[#] * b[#]"));
    for reassociate in [false, true] {
        vectorize("float *sum, float *a, float *b", &region, Settings { reassociate, ..AVX2 })
            .has(reassociate.into(), "fmul <8 x float>");
    }
}

#[test]
fn the_report_says_what_does_not_pay() {
    let outcome = vectorize("float *p, float *a", "p[0] = a[0] / 3; p[1] = a[9] - 1;", AVX2);
    outcome.has(0, "x float>");
    assert!(outcome.remarks.starts_with("leaves some of the stores to `p` scalar: 2 lanes would cost"));
}
