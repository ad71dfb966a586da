use polyloom_presburger::{Id, Set};
use polyloom_schedule_tree::Tiling;
use polyloom_scop::{Scop, c};

use super::{Arrow, Picture, View};

fn scop(loops: &str) -> Scop {
    let text =
        format!("void f(int n, double a[n], double b[n]) {{\n#pragma scop\n{loops}\n#pragma endscop\n}}");
    let file = c::SourceFile::from_bytes("f.c", text.into(), &c::Options::default()).unwrap();
    file.regions()[0].model.as_ref().unwrap().scop.clone()
}

#[test]
fn a_set_is_sliced_and_projected() {
    let set =
        "[n] -> { [i, j, k, l] : 10^30 <= i < 10^30 + n and j = 2 and 0 <= k <= i - 10^30 and 0 <= l < 5 }";
    let view = View::new().with_axes("k", "i").with_value("n", 2).with_value("j", 2);
    let mut points = Picture::of_set(&set.parse().unwrap(), &view).unwrap().points;
    points.sort();
    assert_eq!(points, [[0, 0], [0, 1], [1, 1]]);
}

#[test]
fn a_statement_has_its_arrows_and_outermost_tiles() {
    let scop =
        scop("for (int t = 0; t < n; t++) for (int x = 1; x < 5; x++) { b[x] = a[x - 1]; a[x] = b[x]; }");
    let tiled = r#"{ domain: "{ S0[t, x] }", child: { schedule: "[{ S0[t, x] -> [(t)] }, { S0[t, x] -> [(x)] }]" } }"#;
    let band = tiled.parse::<polyloom_schedule_tree::ScheduleTree>().unwrap().cursor().child(0).unwrap();
    let outer = band.tile(&[2.into(), 4.into()], Tiling::Unshifted).unwrap();
    let both = outer.child(0).unwrap().tile(&[2.into(), 2.into()], Tiling::Unshifted).unwrap().tree();

    let picture = Picture::of_statement(&scop, "S0", Some(&both), &View::new().with_value("n", 3)).unwrap();
    assert_eq!(picture.regions.iter().map(Vec::len).collect::<Vec<_>>(), [6, 2, 3, 1]);
    let count = |kind, step: [i64; 2]| {
        let fits = |[from, to]: &[[i64; 2]; 2]| [to[0] - from[0], to[1] - from[1]] == step;
        picture.arrows.iter().filter(|(pair, other)| **other == kind && fits(pair)).count()
    };
    assert_eq!((count(Arrow::IndirectFlow, [0, 1]), count(Arrow::Overwrite, [1, 0])), (9, 8));
    assert_eq!(picture.arrows.len(), 17);
}

#[test]
fn each_cell_has_a_dot_and_those_outside_are_faint() {
    let svg = super::set(&"{ [i, j] : 0 <= j <= i < 3 }".parse().unwrap(), &View::new()).unwrap();
    assert_eq!((svg.matches("<circle").count(), svg.matches(r#"r="1.2""#).count()), (9, 3));
}

#[test]
fn names_stay_text() {
    let set = "{ [0, 0] }".parse::<Set>().unwrap().set_tuple_id(&Id::new("</text>&\0"));
    assert!(super::set(&set, &View::new()).unwrap().contains(">&lt;/text&gt;&amp;\u{fffd}</text>"));
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let refusal = |set: &str, view| super::set(&set.parse().unwrap(), &view).unwrap_err().to_string();
    let square = "[n] -> { [i, j] : 0 <= i, j < n }";
    let sized = |n: i64| View::new().with_value("n", n);
    assert_eq!(refusal(square, View::new()), "the parameter `n` needs a value");
    assert_eq!(
        refusal(square, sized(3).with_value("k", 1)),
        "`k` is no parameter or dimension of [n] -> { [i, j] }"
    );
    assert_eq!(refusal(square, sized(0)), "there is no point to draw");
    assert_eq!(refusal(square, sized(129)), "`i` runs from 0 to 128, but a side may have at most 128 points");
    assert_eq!(refusal(square, sized(3).with_axes("i", "k")), "`k` is none of the dimensions `i`, `j`");
    assert_eq!(refusal("{ [0:9] }", View::new()), "a picture needs two dimensions without a value");
}

#[test]
fn values_for_which_the_model_is_not_exact_are_refused() {
    let scop = scop("for (int i = 0; i < 4; i++) for (int j = 0; j < 4; j++) a[i * n + j] += 1;");
    let draw = |n| super::statement(&scop, "S0", None, &View::new().with_value("n", n));
    assert!(draw(4).is_ok() && draw(3).unwrap_err().to_string().starts_with("the model assumes"));
}

#[test]
fn too_many_arrows_are_refused() {
    let scop = scop("for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[(int)b[j]] = a[j];");
    let error = super::statement(&scop, "S0", None, &View::new().with_value("n", 128)).unwrap_err();
    assert_eq!(error.to_string(), "a picture may have at most 50000 arrows");
}
