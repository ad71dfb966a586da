// The programs of the tutorial.

#[test]
fn write_a_program() -> Result<(), polyloom::Error> {
    use polyloom::{Builder, Options, Target, Type};

    let b = Builder::new();
    let (m, n) = (b.parameter("m"), b.parameter("n"));
    let scale = b.scalar("scale", Type::F64);
    let matrix = b.array("matrix", Type::F64, [m, n]);
    let sums = b.array("sums", Type::F64, [n]);
    let sum = b.variable("sum", Type::F64);
    b.for_range("j", 0, n, |j| {
        b.assign(sum, 0.0);
        b.for_range("i", 0, m, |i| b.assign(sum, sum + matrix.at([i, j])));
        b.assign(sums.at(j), scale * sum);
    });
    let scop = b.finish()?;

    let compiled = polyloom::optimize("column_sums", &scop, &Options::new(Target::native()))?;
    println!("{}", compiled.plan().ast()?);
    for note in compiled.report() {
        println!("{note}");
    }
    let rust = compiled.to_rust();
    assert!(rust.contains(
        "pub fn run(m_0: i64, n_1: i64, scale_2: f64, matrix_3: &[f64], sums_4: &mut [f64]) -> bool"
    ));
    Ok(())
}

#[test]
fn mistakes() -> Result<(), polyloom::Error> {
    use polyloom::{Builder, Type};

    let shifted = |own_length: bool| {
        let b = Builder::new();
        let n = b.parameter("n");
        let to = b.array("to", Type::I32, [n]);
        let from = b.array("from", Type::I32, [if own_length { b.parameter("m") } else { n }]);
        b.for_range("i", 0, n, |i| b.assign(to.at(i), from.at(i + 1)));
        b.finish()
    };
    assert!(shifted(true)?.assumptions.is_equal(&"[n, m] -> { : n <= 0 or n < m }".parse()?)?);
    assert_eq!(
        shifted(false).unwrap_err().cause(),
        "subscript 0 of `from` leaves its extent, as in S0[0] for n = 1"
    );
    Ok(())
}

#[test]
fn choose_the_order_yourself() -> Result<(), polyloom::Error> {
    use polyloom::optimizer::{dependences, transform::Checked};
    use polyloom::schedule_tree::{Band, Node};
    use polyloom::{Builder, Options, Plan, Target, Type};

    let b = Builder::new();
    let n = b.parameter("n");
    let grid = b.array("grid", Type::F32, [n, n]);
    b.for_range("i", 1, n, |i| {
        b.for_range("j", 0, n - 1, |j| b.assign(grid.at([i, j]), grid.at([i, j]) + grid.at([i - 1, j + 1])));
    });
    let plan = Plan::new(&b.finish()?, &Options::new(Target::native()))?;

    // The source has a band for each loop. One band of both can be tiled.
    let both = Band::new(["{ S0[i, j] -> [(i)] }".parse()?, "{ S0[i, j] -> [(j)] }".parse()?]);
    let band = plan.tree().cursor().child(0)?.replace(Node::band(both, Node::leaf()))?;

    // Square tiles would need each other's results.
    let square = band.tile(&[32.into(), 32.into()], Default::default())?;
    let error = plan.with_tree(square.tree()).unwrap_err();
    assert!(error.to_string().starts_with("the schedule reverses the dependence S0["));

    // Skewed ones do not. `Checked` tests each step as it is made.
    let checked = Checked::new(dependences(plan.scop())?.all()?);
    let skewed = checked.tile(&checked.skew(&band, 1, 0, 1)?, &[32, 32])?;
    let code = plan.with_tree(skewed.tree())?.lower("wavefront")?.to_c();
    assert!(code.contains("int wavefront("));
    Ok(())
}

#[test]
fn files() -> Result<(), polyloom::Error> {
    use polyloom::scop::c;
    use polyloom::{Emit, Options, Source, Target};

    let text = "
void product(int n, float C[n][n], float A[n][n], float B[n][n]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        C[i][j] += A[i][k] * B[k][j];
#pragma endscop
}";
    let (reading, options) = (c::Options::default(), Options::new(Target::native()));
    let source = Source::from_bytes("product.c", text.into(), &reading)?;
    let saved = source.optimize(Emit::Scop, &options)?;
    print!("{}", saved.report.to_text(source.bytes()));

    let loops = Source::from_bytes("product.scop", saved.text, &reading)?.optimize(Emit::Ast, &options)?;
    assert!(String::from_utf8_lossy(&loops.text).contains("pack_B("));
    Ok(())
}
