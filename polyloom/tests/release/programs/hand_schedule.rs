// Schedules a matrix product by hand: splits and tiles a band, and copies each tile of an operand
// into a buffer. The checker proves the result before it becomes code.
//
//     cargo run -p polyloom --example hand_schedule

use polyloom::presburger::{Set, UnionPwAff};
use polyloom::schedule_tree::{Band, Node, Tiling};
use polyloom::scop::{
    Access, AccessKind, Array, ArrayId, Body, Expr, ExprKind, LoopMark, Program, Statement, Storage,
};
use polyloom::{Builder, Options, Plan, Result, Target, Type};

/// `C += A * B`. Its one statement is `S0[i, j, k]`, which reads `C`, `A` and `B` in this order.
fn product() -> Result<Plan> {
    let b = Builder::new();
    let n = b.parameter("n");
    let [result, left, right] = ["C", "A", "B"].map(|name| b.array(name, Type::F64, [n, n]));
    b.for_range("i", 0, n, |i| {
        b.for_range("j", 0, n, |j| {
            b.for_range("k", 0, n, |k| {
                b.assign(result.at([i, j]), result.at([i, j]) + left.at([i, k]) * right.at([k, j]));
            });
        });
    });
    Plan::new(&b.finish()?, &Options::new(Target::native()))
}

fn band(members: &str) -> Result<Node> {
    Ok(Node::band(Band::new(UnionPwAff::parse_list(members)?), Node::leaf()))
}

/// Runs all rows against one tile of `B` after another, which is copied to a buffer of `side` × `side`.
fn schedule(mut program: Program, side: u32) -> Result<Program> {
    let order = band("[{ S0[i, j, k] -> [(k)] }, { S0[i, j, k] -> [(j)] }, { S0[i, j, k] -> [(i)] }]")?;
    let outer = program.schedule.cursor().child(0)?.replace(order)?.split(2)?;
    let tiles = outer.tile(&[32.into(), 32.into()], Tiling::default())?;
    let rows = tiles.child(0)?.sink()?;
    let columns = rows.child(0)?.split(1)?.child(0)?;
    let rows = columns.insert_mark(LoopMark::Vector(4).to_id())?.parent()?.parent()?;

    // For each pair of tile numbers, the extension adds the instances of the copy that fill the buffer.
    let copies = "[n] -> { [row, column] -> copy[j, k] :
        0 <= j, k < n and floor(k/32) = row and floor(j/32) = column }";
    let fill = band("[{ copy[j, k] -> [(k)] }, { copy[j, k] -> [(j)] }]")?;
    program.schedule = rows.graft_before(copies.parse()?, fill)?.tree();

    let (operand, buffer) = (program.array_id("B").expect("it was declared"), ArrayId(program.arrays.len()));
    let extent = Some(format!("{{ [({side})] }}").parse()?);
    program.arrays.push(Array::new("tile", Type::F64, vec![extent; 2], Storage::Local));

    let domain: Set = "[n] -> { copy[j, k] : 0 <= j, k < n }".parse()?;
    let accesses = vec![
        Access::affine(AccessKind::Read, operand, &"{ copy[j, k] -> B[k, j] }".parse()?, &domain)?,
        Access::affine(
            AccessKind::Write,
            buffer,
            &"{ copy[j, k] -> tile[k mod 32, j mod 32] }".parse()?,
            &domain,
        )?,
    ];
    let store_what_is_read = Body::new(1, Expr::new(Type::F64, ExprKind::Load(0)));
    program.statements.push(Statement::new("copy", domain, accesses, Some(store_what_is_read)));

    let update = &mut program.statements[0];
    let element = "{ S0[i, j, k] -> tile[k mod 32, j mod 32] }".parse()?;
    update.accesses[2] = Access::affine(AccessKind::Read, buffer, &element, &update.domain)?;
    Ok(program)
}

fn main() -> Result<()> {
    let written = product()?;
    let plan = written.with_program(schedule(written.program().clone(), 32)?)?;
    println!("{}\n{}\n{}", plan.tree(), plan.ast()?, plan.lower("product")?.to_c());
    Ok(())
}

#[test]
fn the_code_computes_the_product() -> Result<(), Box<dyn std::error::Error>> {
    let written = product()?;
    let plan = written.with_program(schedule(written.program().clone(), 32)?)?;
    assert!(plan.ast()?.to_string().contains("copy("));
    let main = "
        double C[70][70], A[70][70], B[70][70];
        int main(void) {
          for (int i = 0; i < 70; i++) for (int j = 0; j < 70; j++) A[i][j] = i + j % 7, B[i][j] = i % 5 - j;
          if (!product(70, C, A, B)) return 1;
          for (int i = 0; i < 70; i++) for (int j = 0; j < 70; j++) {
            for (int k = 0; k < 70; k++) C[i][j] -= A[i][k] * B[k][j];
            if (C[i][j] != 0) return 2;
          }
        }";
    let folder = tempfile::tempdir()?;
    let (source, program) = (folder.path().join("main.c"), folder.path().join("main"));
    std::fs::write(&source, plan.lower("product")?.to_c() + main)?;
    assert!(std::process::Command::new("cc").arg(source).arg("-o").arg(&program).status()?.success());
    assert_eq!(std::process::Command::new(program).status()?.code(), Some(0));
    Ok(())
}

#[test]
fn a_buffer_that_is_too_small_is_refused() -> Result<()> {
    let written = product()?;
    let error = written.with_program(schedule(written.program().clone(), 31)?).unwrap_err();
    assert!(error.to_string().contains("`tile` leaves its extent"), "{error}");
    Ok(())
}
