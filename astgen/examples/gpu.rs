//! Maps a tiled matrix product to the blocks and threads of a GPU, and prints it as CUDA.
//!
//! The scheme is that of Verdoolaege et al., "Polyhedral Parallel Code Generation for CUDA" (TACO 2013).
//! The numbers of a block and a thread are parameters, and filters select their share of the
//! instances. Extension nodes add the copies to shared memory, and the barriers around their use.

use std::collections::HashMap;
use std::error::Error;

use polyloom_astgen::{Ast, Expr, Hooks, Site, generate_with};
use polyloom_presburger::{
    Dim, Id, Int, Map, MultiAff, MultiUnionPwAff, MultiVal, Set, Space, UnionMap, UnionSet,
};
use polyloom_schedule_tree::{Band, Cursor, Node, ScheduleTree, Tiling};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The blocks along each side of the grid, and the threads along each side of a block.
const GRID: i64 = 2;
const BLOCK: i64 = 4;
const TILE: [i64; 3] = [8, 8, 4];

/// An array, and the subscripts with which a statement reaches it.
type Access<Subscripts> = (String, Subscripts);

/// The elements of a statement at one place in the code. A barrier has none.
type Elements = Vec<Access<Vec<Expr>>>;

/// What the statements mean: the first element of each is set to the second, or gains the product of the other two.
#[derive(Default)]
struct Statements(HashMap<String, Vec<Access<MultiAff>>>);

impl Hooks for Statements {
    type Data = Elements;
    type Error = Box<dyn Error>;

    fn statement(&mut self, site: &mut Site<'_>) -> Result<Self::Data> {
        let mut elements = Vec::new();
        for (array, subscripts) in site.id().and_then(|id| self.0.get(id.name())).into_iter().flatten() {
            let subscripts =
                subscripts.affs().into_iter().map(|subscript| Ok(site.value(&subscript.into())?));
            elements.push((array.clone(), subscripts.collect::<Result<_>>()?));
        }
        Ok(elements)
    }
}

struct Kernel {
    /// The name and the extents of each array in shared memory.
    shared: Vec<(String, Vec<Int>)>,
    body: Ast<Elements>,
}

/// The instances that a block or a thread runs if two members are dealt out cyclically among `count` x `count`.
fn share(members: &MultiUnionPwAff, count: i64, numbers: &str) -> Result<UnionSet> {
    Ok(members.modulo(count)?.bind(&numbers.parse()?)?)
}

/// One band with a member for each output of `function`.
fn nest(function: &MultiAff) -> Node {
    Node::band(Band::new(function.affs().into_iter().map(Into::into)), Node::leaf())
}

/// The first two members of a band, which are parallel here.
fn parallel_members(band: &Cursor) -> Result<MultiUnionPwAff> {
    let members: Vec<_> = band.band()?.members[..2].iter().map(|member| member.schedule.clone()).collect();
    Ok(MultiUnionPwAff::new(&Space::set(2), &members)?)
}

/// Runs `name` once for each tile, in every thread.
fn barrier(tiles: &Set, name: &str) -> Result<UnionMap> {
    Ok(Map::identity(tiles.space())?.intersect_domain(tiles)?.set_tuple_id(Dim::Out, &Id::new(name)).into())
}

fn kernel() -> Result<Kernel> {
    let domain = "[n, m] -> { update[i, j, k] : 0 <= i, j < n and 0 <= k < m }".parse()?;
    let loops = "{ update[i, j, k] -> [i, j, k] }".parse::<MultiAff>()?;
    let tree = ScheduleTree::new(domain, nest(&loops))?;
    let tile_band = tree.cursor().child(0)?.tile(&TILE.map(Int::from), Tiling::Indices)?;
    let tile_of = loops.scale_down_multi_val(&MultiVal::new(&Space::set(3), TILE.map(Int::from))?)?.floor();

    let own_tiles = share(&parallel_members(&tile_band)?, GRID, "{ [bx, by] }")?;
    let point_band = tile_band.insert_filter(own_tiles)?.descendant(&[0, 0])?;
    let instances = point_band.prefix_schedule()?.as_map()?.reverse();
    let tiles = instances.domain()?;
    let mut here =
        point_band.insert_filter(share(&parallel_members(&point_band)?, BLOCK, "{ [tx, ty] }")?)?;

    let (mut shared, mut statements) = (Vec::new(), Statements::default());
    let mut update = vec![("C".to_owned(), "{ update[i, j, k] -> C[i, j] }".parse()?)];
    for (array, subscripts) in [("A", "i, k"), ("B", "k, j")] {
        let read: MultiAff = format!("{{ update[i, j, k] -> [{subscripts}] }}").parse()?;
        let footprint = instances.apply_range(&read.to_map()?)?;
        let fitted = footprint.range_box_hull()?.ok_or("a tile reads no box of fixed size")?;
        let (copy, load) = (format!("shared_{array}"), Id::new(format!("load_{array}")));
        update.push((copy.clone(), read.sub(&fitted.offset.pullback(&tile_of)?)?));

        // A load is a pair of a tile and an element, and the threads share the places in the box.
        let (tile, element) =
            (MultiAff::domain_map(footprint.space())?, MultiAff::range_map(footprint.space())?);
        let place = element.sub(&fitted.offset.pullback(&tile)?)?.set_domain_tuple_id(&load)?;
        let loads = footprint.domain_map()?.set_tuple_id(Dim::In, &load).reverse();
        let own_loads =
            UnionMap::from(loads).intersect_range(&share(&place.clone().into(), BLOCK, "{ [tx, ty] }")?)?;
        here = here.graft_before(own_loads, nest(&place))?;

        let source = (array.to_owned(), element.set_domain_tuple_id(&load)?);
        statements.0.insert(load.to_string(), vec![(copy.clone(), place), source]);
        shared.push((copy, fitted.size));
    }
    statements.0.insert("update".to_owned(), update);
    here = here.graft_before(barrier(&tiles, "loaded")?, Node::leaf())?;
    here = here.graft_after(barrier(&tiles, "used")?, Node::leaf())?;

    let context = format!(
        "[n, m, bx, by, tx, ty] -> {{ : n, m > 0 and 0 <= bx, by < {GRID} and 0 <= tx, ty < {BLOCK} }}"
    );
    Ok(Kernel { shared, body: generate_with(&here.tree(), &context.parse()?, &mut statements)? })
}

fn element((array, subscripts): &Access<Vec<Expr>>) -> String {
    match (array.as_str(), &subscripts[..]) {
        ("A", [row, column]) => format!("A[({row}) * m + ({column})]"),
        ("B" | "C", [row, column]) => format!("{array}[({row}) * n + ({column})]"),
        _ => subscripts.iter().fold(array.clone(), |text, subscript| format!("{text}[{subscript}]")),
    }
}

fn print(ast: &Ast<Elements>, depth: usize) -> Result<String> {
    let indent = "  ".repeat(depth);
    let braced = |head: String, body| {
        Ok::<_, Box<dyn Error>>(format!("{indent}{head} {{\n{}{indent}}}\n", print(body, depth + 1)?))
    };
    Ok(match ast {
        Ast::Block(statements) => {
            statements.iter().map(|statement| print(statement, depth)).collect::<Result<_>>()?
        }
        Ast::For(scan) => {
            let (counter, upper) =
                (Expr::Counter(scan.counter), scan.upper.as_ref().ok_or("a loop has no end")?);
            braced(
                format!(
                    "for (int {counter} = {}; {counter} <= {upper}; {counter} += {})",
                    scan.lower, scan.step
                ),
                &scan.body,
            )?
        }
        Ast::If(branch) => {
            let otherwise =
                branch.otherwise.as_ref().map(|body| braced("else".to_owned(), body)).transpose()?;
            braced(format!("if ({})", branch.condition), &branch.then)? + &otherwise.unwrap_or_default()
        }
        Ast::Call(call) => match &call.data.iter().map(element).collect::<Vec<_>>()[..] {
            [target, source] => format!("{indent}{target} = {source};\n"),
            [target, left, right] => format!("{indent}{target} += {left} * {right};\n"),
            _ => format!("{indent}__syncthreads();\n"),
        },
        _ => return Err("the tree has no other kind of node".into()),
    })
}

fn main() -> Result<()> {
    let Kernel { shared, body } = kernel()?;
    println!("#define floord(a, b) (((a) < 0 ? (a) - (b) + 1 : (a)) / (b))\n");
    println!("// Launch with <<<dim3({GRID}, {GRID}), dim3({BLOCK}, {BLOCK})>>>, for positive n and m.");
    println!("__global__ void product(int n, int m, float *C, const float *A, const float *B) {{");
    println!("  int bx = blockIdx.x, by = blockIdx.y, tx = threadIdx.x, ty = threadIdx.y;");
    for (array, extents) in shared {
        println!("  __shared__ float {array}[{}][{}];", extents[0], extents[1]);
    }
    println!("{}}}", print(&body, 1)?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    type Cell = (String, Vec<i64>);

    /// The statements of one thread, each as its cells, in runs between barriers.
    fn phases(kernel: &Kernel, parameters: [i64; 6]) -> Vec<Vec<Vec<Cell>>> {
        let names = ["n", "m", "bx", "by", "tx", "ty"];
        let values: Vec<_> = names.into_iter().zip(parameters.map(Int::from)).collect();
        let mut trace: Vec<Vec<Cell>> = Vec::new();
        let record = |call: &polyloom_astgen::Call<Elements>, _: &[Int], values: &polyloom_astgen::Values| {
            let value = |subscript| values.evaluate(subscript).unwrap().to_i64().unwrap();
            trace.push(
                call.data.iter().map(|(array, at)| (array.clone(), at.iter().map(value).collect())).collect(),
            );
        };
        kernel.body.run(&values, record).unwrap();
        trace.split(Vec::is_empty).map(<[_]>::to_vec).collect()
    }

    fn square(side: i64) -> impl Iterator<Item = (i64, i64)> {
        (0..side * side).map(move |at| (at / side, at % side))
    }

    /// Runs one block. It fails on a read of what was never set, and on a race between two barriers.
    fn run_block(kernel: &Kernel, [n, m, bx, by]: [i64; 4], memory: &mut HashMap<Cell, i64>) {
        memory.retain(|(array, _), _| !array.starts_with("shared"));
        let threads: Vec<_> = square(BLOCK).map(|(tx, ty)| phases(kernel, [n, m, bx, by, tx, ty])).collect();
        assert!(threads.iter().all(|thread| thread.len() == threads[0].len()), "a thread misses a barrier");
        for phase in 0..threads[0].len() {
            let statements = || {
                threads
                    .iter()
                    .enumerate()
                    .flat_map(|(thread, own)| own[phase].iter().map(move |cells| (thread, cells)))
            };
            let writers: HashMap<_, _> = statements().map(|(thread, cells)| (&cells[0], thread)).collect();
            for (thread, cells) in statements() {
                assert!(
                    cells.iter().all(|cell| writers.get(cell).is_none_or(|writer| *writer == thread)),
                    "a race"
                );
                let value = match &cells[..] {
                    [_, source] => memory[source],
                    _ => memory[&cells[0]] + memory[&cells[1]] * memory[&cells[2]],
                };
                memory.insert(cells[0].clone(), value);
            }
        }
        for (array, extents) in &kernel.shared {
            let is_inside = |at: &[i64]| at.iter().zip(extents).all(|(at, extent)| *at >= 0 && *extent > *at);
            assert!(memory.keys().all(|(name, at)| name != array || is_inside(at)));
        }
    }

    #[test]
    fn blocks_and_threads_compute_the_product() {
        let kernel = kernel().unwrap();
        assert_eq!(kernel.shared[0].1, [8, 4]);
        assert_eq!(print(&kernel.body, 0).unwrap().matches("__syncthreads").count(), 2);
        let (a, b) = (|i: i64, k: i64| 3 * i - k * k + 1, |k: i64, j: i64| 7 * k + j * j - 5);
        for (n, m) in [(1, 1), (3, 5), (8, 4), (13, 2), (21, 9)] {
            let mut memory = HashMap::new();
            for (i, k) in (0..n).flat_map(|i| (0..m).map(move |k| (i, k))) {
                memory.extend([
                    (("A".to_owned(), vec![i, k]), a(i, k)),
                    (("B".to_owned(), vec![k, i]), b(k, i)),
                ]);
            }
            memory.extend(square(n).map(|(i, j)| (("C".to_owned(), vec![i, j]), i - j)));
            square(GRID).for_each(|(bx, by)| run_block(&kernel, [n, m, bx, by], &mut memory));
            for (i, j) in square(n) {
                let expected = i - j + (0..m).map(|k| a(i, k) * b(k, j)).sum::<i64>();
                assert_eq!(memory[&("C".to_owned(), vec![i, j])], expected, "n = {n}, m = {m}");
            }
        }
    }
}
