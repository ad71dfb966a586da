//! Times the main operations on sets like those of a tiled loop nest.

use divan::Bencher;
use polyloom_presburger::{Dim, Map, Set};

const DOMAIN: &str = "[n] -> { S[i, j, k] : 0 <= k < j <= i < n }";
const TILING: &str = "{ S[i, j, k] -> [floor(i/32), floor(j/32), floor(k/32), i, j, k] }";
const EARLIER: &str =
    "[n] -> { S[i, j, k] -> S[a, b, c] : 0 <= c < b <= a < n and a, b, c << i, j, k and b = k }";
const THIN: &str =
    "{ [x, y, z] : 0 <= 1009x - 2003y + 3001z <= 2 and 1 <= 4001x + 503y - 701z <= 3 and 0 <= z <= 9999 }";

fn main() {
    divan::main();
}

fn domain() -> Set {
    DOMAIN.parse().unwrap()
}

fn earlier() -> Map {
    EARLIER.parse::<Map>().unwrap().intersect_domain(&domain()).unwrap()
}

fn tiled() -> Set {
    domain().apply(&TILING.parse().unwrap()).unwrap()
}

/// Declares a benchmark for each `name(input) => work`. The input is built once, untimed.
macro_rules! benchmarks {
    ($($name:ident($input:pat = $setup:expr) => $work:expr;)*) => {$(
        #[divan::bench]
        fn $name(bencher: Bencher) {
            let input = $setup;
            bencher.bench(|| {
                let $input = divan::black_box(&input);
                $work
            });
        }
    )*};
}

benchmarks! {
    parse(text = EARLIER) => text.parse::<Map>().unwrap();
    print(map = earlier()) => map.to_string();
    apply((set, map) = (domain(), TILING.parse::<Map>().unwrap())) => set.apply(map).unwrap();
    apply_range(map = earlier()) => map.apply_range(map).unwrap();
    is_empty(set = tiled()) => set.is_empty().unwrap();
    is_empty_thin(set = THIN.parse::<Set>().unwrap()) => set.is_empty().unwrap();
    project_out(set = tiled()) => set.project_out(Dim::Set, 3, 3).unwrap();
    lexmax(map = earlier()) => map.lexmax().unwrap();
    subtract((all, last) = (earlier(), earlier().lexmax().unwrap())) => all.subtract(last).unwrap();
    coalesce(map = earlier().apply_range(&earlier()).unwrap()) => map.coalesce().unwrap();
    gist((map, set) = (earlier(), domain())) => map.gist_domain(set).unwrap();
}
