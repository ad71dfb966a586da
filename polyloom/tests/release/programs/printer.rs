// A printer of one's own: the loops of a tiled transposition, as Lua.
//
// Hooks turn the statement's subscripts into expressions in the loop counters. The rest is a
// `match` over the AST.

use std::error::Error;

use polyloom_astgen::{Ast, BinaryOp, Comparison, Expr, Hooks, Site, generate_with};
use polyloom_presburger::PwAff;
use polyloom_schedule_tree::{Band, Node, ScheduleTree, Tiling};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The statement `b[target] = a[source]`.
struct Move {
    target: PwAff,
    source: PwAff,
}

impl Hooks for Move {
    type Data = String;
    type Error = Box<dyn Error>;

    fn statement(&mut self, site: &mut Site<'_>) -> Result<String> {
        Ok(format!("b[{}] = a[{}]", lua(&site.value(&self.target)?)?, lua(&site.value(&self.source)?)?))
    }
}

fn lua(expr: &Expr) -> Result<String> {
    let infix =
        |a, operator: &str, b| Ok::<_, Box<dyn Error>>(format!("({} {operator} {})", lua(a)?, lua(b)?));
    Ok(match expr {
        Expr::Int(value) => value.to_string(),
        Expr::Param(id) => id.to_string(),
        Expr::Counter(counter) => format!("c{}", counter.0),
        Expr::Neg(a) => format!("(- {})", lua(a)?),
        Expr::Binary(BinaryOp::Add, a, b) => infix(a, "+", b)?,
        Expr::Binary(BinaryOp::Sub, a, b) => infix(a, "-", b)?,
        Expr::Binary(BinaryOp::Mul, a, b) => infix(a, "*", b)?,
        // Lua rounds down, and the generator uses `Div` and `Rem` only where rounding does not matter.
        Expr::Binary(BinaryOp::Div | BinaryOp::FloorDiv, a, b) => infix(a, "//", b)?,
        Expr::Binary(BinaryOp::Rem, a, b) => infix(a, "%", b)?,
        Expr::Binary(BinaryOp::Min, a, b) => format!("math.min({}, {})", lua(a)?, lua(b)?),
        Expr::Binary(BinaryOp::Max, a, b) => format!("math.max({}, {})", lua(a)?, lua(b)?),
        Expr::Compare(Comparison::Ne, a, b) => infix(a, "~=", b)?,
        Expr::Compare(comparison, a, b) => infix(a, comparison.symbol(), b)?,
        Expr::And(a, b) => infix(a, "and", b)?,
        Expr::Or(a, b) => infix(a, "or", b)?,
        Expr::Select(test, a, b) => format!("({} and {} or {})", lua(test)?, lua(a)?, lua(b)?),
        _ => return Err(format!("no Lua for {expr}").into()),
    })
}

fn print(ast: &Ast<String>, depth: usize) -> Result<String> {
    let indent = "  ".repeat(depth);
    Ok(match ast {
        Ast::Block(parts) => parts.iter().map(|part| print(part, depth)).collect::<Result<_>>()?,
        Ast::For(scan) => {
            let upper = scan.upper.as_ref().map_or(Ok("math.huge".to_owned()), lua)?;
            let head = format!("for c{} = {}, {upper}, {} do", scan.counter.0, lua(&scan.lower)?, scan.step);
            format!("{indent}{head}\n{}{indent}end\n", print(&scan.body, depth + 1)?)
        }
        Ast::If(branch) => {
            let mut text = format!("{indent}if {} then\n", lua(&branch.condition)?);
            text += &print(&branch.then, depth + 1)?;
            if let Some(otherwise) = &branch.otherwise {
                text += &format!("{indent}else\n{}", print(otherwise, depth + 1)?);
            }
            text + &indent + "end\n"
        }
        Ast::Mark(mark) => print(&mark.body, depth)?,
        Ast::Call(call) => format!("{indent}{}\n", call.data),
        _ => return Err(format!("no Lua for {ast}").into()),
    })
}

fn transposition() -> Result<String> {
    let band = Band::new(["{ S[i, j] -> [(i)] }".parse()?, "{ S[i, j] -> [(j)] }".parse()?]);
    let domain = "[n] -> { S[i, j] : 0 <= i < n and 0 <= j < n }".parse()?;
    let tree = ScheduleTree::new(domain, Node::band(band, Node::leaf()))?;
    let tiled = tree.cursor().child(0)?.tile(&[8.into(), 8.into()], Tiling::Unshifted)?.tree();
    let mut statement = Move {
        target: "{ S[i, j] -> [(100j + i + 1)] }".parse()?,
        source: "{ S[i, j] -> [(100i + j + 1)] }".parse()?,
    };
    print(&generate_with(&tiled, &"[n] -> { : 0 < n <= 100 }".parse()?, &mut statement)?, 0)
}

fn main() -> Result<()> {
    print!("{}", transposition()?);
    Ok(())
}

#[test]
fn prints_tiled_loops() {
    expect_test::expect![[r#"
        for c0 = 0, ((n - 1) // 8), 1 do
          for c1 = 0, ((n - 1) // 8), 1 do
            for c2 = (8 * c0), math.min((n - 1), ((8 * c0) + 7)), 1 do
              for c3 = (8 * c1), math.min((n - 1), ((8 * c1) + 7)), 1 do
                b[((c2 + (100 * c3)) + 1)] = a[(((100 * c2) + c3) + 1)]
              end
            end
          end
        end
    "#]]
    .assert_eq(&transposition().unwrap());
}
