//! A trait that the attribute cannot see may take a call from a standard method.

mod compiler;

const PARAMETERS: &str = "a: &[f32], c: &mut [f32], v: &Vec<f32>, w: &mut Vec<f32>, mut owned: Vec<f32>,
    array: [f32; 3], boxed: Box<[f32]>, k: &[i32], rows: &[&[f32]]";
const ARGUMENTS: &str = "&DATA, &mut DATA.clone(), &DATA.into(), &mut DATA.into(), DATA.into(),
    DATA, DATA.into(), &[-1, 2, -3], &[&DATA]";

/// Runs `nest`, which adds to `total`, with and without the attribute. Another file has a trait with `method` for
/// `ty`. Returns whether optimized code ran.
fn is_optimized(ty: &str, method: &str, nest: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let signature = method.split_once('{').unwrap().0;
    let rival = format!("pub trait Rival {{ {signature}; }} impl{ty} {{ {method} }}");
    std::fs::write(folder.path().join("rival.rs"), rival).unwrap();
    let function =
        format!("({PARAMETERS}) -> f32 {{ let mut total = 0.0f32; {nest} total + c[0] + w[0] + owned[0] }}");
    let text = format!(
        "mod rival; use rival::Rival;
        const DATA: [f32; 3] = [-1.0, 4.0, -9.0];
        fn observe(has_run: bool) {{ print!(\"{{has_run}}\") }}
        fn written{function}
        #[polyloom_macros::optimize(recipe = \"plain\", target = \"portable\", observe = observe)]
        fn optimized{function}
        fn main() {{ assert_eq!(optimized({ARGUMENTS}), written({ARGUMENTS})); }}"
    );
    let (is_built, messages) = compiler::compile(folder.path(), &text, "-Aunused --error-format=short");
    assert!(is_built, "{nest}\n{messages}");
    let has_run: bool = compiler::run(folder.path()).parse().unwrap_or(false);
    assert_eq!(messages.contains("left as written"), !has_run, "{nest}\n{messages}");
    has_run
}

const ABS: &str = "fn abs(&self) -> f32 { 7.0 }";
const ITER: &str = "fn iter(&self) -> std::slice::Iter<'static, f32> { [7.0].as_slice().into_iter() }";
const LEN: &str = "fn len(&self) -> usize { 1 }";
const FILL: &str = "fn fill(&mut self, _: f32) {}";

#[test]
fn a_call_that_a_trait_takes_runs_as_written() {
    for (ty, method, nest) in [
        (" Rival for f32", ABS, "for x in a { total += x.abs(); }"),
        (" Rival for f32", ABS, "total = a.iter().map(|x| x.abs()).sum();"),
        (" Rival for f32", ABS, "for i in 0..3 { total += (&a[i]).abs(); }"),
        ("<T> Rival for T", ABS, "for x in c.iter_mut() { *x = x.abs(); }"),
        (" Rival for &f32", "fn max(self, _: f32) -> f32 { 7.0 }", "for x in a { total += x.max(0.0); }"),
        (" Rival for i32", "fn pow(&self, _: u8) -> i32 { 7 }", "for x in k { total += x.pow(2) as f32; }"),
        ("<T> Rival for Vec<T>", ITER, "for x in v.iter() { total += x; }"),
        ("<T> Rival for Vec<T>", ITER, "for x in w.iter() { total += x; }"),
        ("<T> Rival for Vec<T>", ITER, "for x in owned.iter() { total += x; }"),
        ("<T> Rival for &mut Vec<T>", ITER, "for x in w.iter() { total += x; }"),
        (" Rival for Box<[f32]>", ITER, "for x in boxed.iter() { total += x; }"),
        (" Rival for &[f32]", ITER, "for row in rows { for x in row.iter() { total += x; } }"),
        (" Rival for [f32; 3]", LEN, "for i in 0..array.len() { total += a[i]; }"),
        ("<T> Rival for T", LEN, "for i in 0..c.len() { total += a[i]; }"),
        (" Rival for Vec<f32>", FILL, "for _ in 0..3 { w.fill(2.0); }"),
        (" Rival for Vec<f32>", FILL, "for _ in 0..3 { owned.fill(2.0); }"),
        (
            " Rival for [f32]",
            "fn len_mut(&self) -> usize { 1 }",
            "for i in 0..a.len_mut() { total += a[i]; }",
        ),
        (" Rival for [f32]", "fn for_each(&self, _: impl FnMut(f32)) {}", "a.for_each(|x| total += x);"),
    ] {
        assert!(!is_optimized(ty, method, nest), "{nest}");
    }
}

#[test]
fn a_trait_that_comes_too_late_changes_nothing() {
    for (ty, method, nest) in [
        (" Rival for f32", ABS, "for x in a { total += (*x).abs(); }"),
        (" Rival for f64", ABS, "for x in a { total += x.abs(); }"),
        (" Rival for f32", "fn abs(self) -> f32 { 7.0 }", "for x in a { total += x.abs(); }"),
        (
            " Rival for f32",
            ABS,
            "for (x, y) in a.iter().zip(k) { total += x.max((*y as u8).into()) + *y.max(&0) as f32; }",
        ),
        ("<T> Rival for Vec<T>", ITER, "for x in v[..].iter() { total += x; }"),
        (" Rival for [f32]", ITER, "for (x, y) in w.iter().zip(boxed.iter()) { total += x * y; }"),
        ("<T> Rival for Vec<T>", LEN, "for i in 0..v.len().min(w.len()).min(owned.len()) { total += a[i]; }"),
        (" Rival for [f32]", FILL, "for _ in 0..3 { c.fill(2.0); w.fill(3.0); }"),
    ] {
        assert!(is_optimized(ty, method, nest), "{nest}");
    }
}

/// A trait for arrays, which comes before the methods that they get through `Deref`.
mod of_ndarray {
    use ndarray::{Array2, ArrayView1};

    // The attribute reads this file, but does not look into a macro.
    macro_rules! unseen {
        ($($item:item)*) => { $($item)* };
    }

    unseen! {
        trait Rival {
            fn row(&self, at: usize) -> ArrayView1<'_, f32>;
            fn fill(&mut self, _: f32) {}
        }

        impl Rival for Array2<f32> {
            fn row(&self, at: usize) -> ArrayView1<'_, f32> {
                self.column(at)
            }
        }

        impl Rival for ndarray::Array1<f32> {
            fn row(&self, _: usize) -> ArrayView1<'_, f32> {
                self.view()
            }
        }
    }

    #[test]
    #[expect(deprecated)]
    #[polyloom_macros::optimize(recipe = "plain", target = "portable")]
    fn a_call_that_a_trait_takes_runs_as_written() {
        let matrix: Array2<f32> = ndarray::array![[1.0, 2.0], [3.0, 4.0]];
        let mut sums: ndarray::Array1<f32> = ndarray::array![0.0, 0.0];
        for i in 0..matrix.nrows() {
            sums[i] += matrix.row(i)[1];
        }
        for _ in 0..2 {
            sums.fill(9.0);
        }
        assert_eq!(sums.to_vec(), [3.0, 4.0]);
    }
}
