//! Parametric optima with large determinants and many floors: against enumeration, in few steps.

use polyloom_presburger::{Budget, Dim, Int, Map, Result, Set};
use proptest::prelude::*;

fn in_steps<T>(steps: u64, work: impl FnOnce() -> Result<T>) -> Result<T> {
    Budget::new().with_steps(steps).run(work)
}

/// The points of a bounded map with one input, in lexicographic order.
fn pairs(map: &Map) -> Result<Vec<Vec<Int>>> {
    Ok(map.wrap().points()?.iter().map(|point| point.coordinates(Dim::Set).to_vec()).collect())
}

/// Checks the optima of a map from `-12 <= i <= 12`, and the inputs that have none.
fn check(map: &str) -> Result<()> {
    let (map, window): (Map, Set) = (map.parse()?, "{ [i] : -12 <= i <= 12 }".parse()?);
    let all = pairs(&map.intersect_domain(&window)?)?;
    let images = || all.chunk_by(|a, b| a[0] == b[0]);
    let least = in_steps(2_000_000, || map.lexmin())?.intersect_domain(&window)?;
    assert!(pairs(&least)?.iter().eq(images().map(|image| &image[0])), "{map}");
    let (greatest, rest) = in_steps(2_000_000, || map.partial_lexmax(&window))?;
    assert!(pairs(&greatest)?.iter().eq(images().filter_map(<[_]>::last)), "{map}");
    let without_image = (-12..=12).map(Int::from).filter(|i| all.iter().all(|pair| pair[0] != *i));
    assert!(
        rest.points()?.iter().map(|point| point.coordinates(Dim::Set)[0].clone()).eq(without_image),
        "{map}"
    );
    Ok(())
}

/// An affine expression in `i`, `x` and `y`.
fn affine(largest: i64) -> impl Strategy<Value = String> {
    prop::array::uniform4(-largest..=largest).prop_map(|[a, b, c, d]| format!("{a}*i + {b}*x + {c}*y + {d}"))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn oblique_cuts(a in affine(40), b in affine(40), width in 0..400) {
        check(&format!("{{ [i] -> [x, y] : 0 <= {a} <= {width} and {b} >= 0 and -15 <= x, y <= 15 }}"))?;
    }

    #[test]
    fn remainders(a in affine(4), b in affine(3), modulus in 2..20, c in affine(3), stride in 1..4) {
        check(&format!("{{ [i] -> [x, y] : ({a}) mod {modulus} = {b} and ({c}) mod {stride} = 0 and -15 <= x, y <= 15 }}"))?;
    }

    #[test]
    fn huge_coefficients_in_a_small_box(rows in prop::collection::vec(prop::array::uniform5(-1i64 << 50..1 << 50), 4..7)) {
        let inequality = |[a, b, c, d, e]: &[i64; 5]| format!("{a}*x + {b}*y + {c}*z + {d}*w + {e} >= 0 and ");
        let cuts: String = rows.iter().map(inequality).collect();
        let set: Set = format!("{{ [x, y, z, w] : {cuts} -3 <= x, y, z, w <= 3 }}").parse()?;
        let holds = |point: &[i64; 4]| rows.iter().all(|row| row.iter().zip(point).map(|(a, x)| a * x).sum::<i64>() + row[4] >= 0);
        let least = (0..7 * 7 * 7 * 7).map(|at| [343, 49, 7, 1].map(|step| at / step % 7 - 3)).find(holds);
        let found = set.lexmin()?.sample_point()?.map(|point| point.coordinates(Dim::Set).to_vec());
        prop_assert_eq!(found, least.map(|point| point.map(Int::from).to_vec()));
    }

    #[test]
    fn thin_slabs(a in affine(9), b in affine(9), c in affine(5), widths in [0..12, 0..12]) {
        let [first, second] = widths;
        check(&format!("{{ [i] -> [x, y] : exists e : 0 <= {a} + 7e <= {first} and 0 <= {b} <= {second} and {c} >= e and -9 <= x, y <= 9 }}"))?;
    }
}

#[test]
fn the_determinant_of_a_wedge_does_not_matter() -> Result<()> {
    let wedge: Map = "{ [i] -> [x, y] : 1000y <= x and 3000y >= i - x }".parse()?;
    let least = in_steps(2_000, || wedge.lexmin())?;
    let expected = "{ [i] -> [i - 3000*floor(i/4000), floor(i/4000)] : i mod 4000 < 1000;
        [i] -> [1000*floor(i/4000) + 1000, floor(i/4000)] : i mod 4000 = 1000;
        [i] -> [1000*floor(i/4000) + 1000, floor(i/4000) + 1] : i mod 4000 > 1000 }";
    assert!(least.is_equal(&expected.parse()?)?);
    Ok(())
}

#[test]
fn the_layout_of_a_convolution_is_inverted_without_cases() -> Result<()> {
    let matrix: Map = "{ [o, ch, a, b] -> [row, col] : exists y, x : row = 100o + 10y + x and
        col = 196ch + 14*(y + a) + x + b and 0 <= y, x < 10 and 0 <= a, b < 5 and 0 <= o < 4 and 0 <= ch < 3 }"
        .parse()?;
    let diagonals: Map =
        "{ [row, col] -> [v, lane] : (row - col + v) mod 512 = 0 and (lane - col + v) mod 1024 = 0
        and 0 <= row < 400 and 0 <= col < 588 and 0 <= v < 512 and 0 <= lane < 1024 }"
            .parse()?;
    let inverse = matrix.apply_range(&diagonals)?.reverse();
    let last = in_steps(5_000, || inverse.lexmax())?;
    assert_eq!(last.n_basic_map(), 1);
    // No two weights share a place, so the maximum is the inverse itself.
    let some: Set = "{ [v, lane] : v = 17 or lane = 313 }".parse()?;
    let expected = pairs(&inverse.intersect_domain(&some)?)?;
    assert!(expected.len() > 20 && pairs(&last.intersect_domain(&some)?)? == expected);
    Ok(())
}
