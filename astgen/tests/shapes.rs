//! The shape of generated code. `UPDATE_EXPECT=1 cargo test` rewrites the snapshots.

use expect_test::{Expect, expect};
use polyloom_astgen::{Ast, Error, Hooks, Ranges, Site, generate, generate_from_map, generate_with};
use polyloom_presburger::{Budget, Set};

fn read<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

fn anything() -> Set {
    read("{ : }")
}

fn from_map(schedule: &str, options: &str) -> Result<Ast, Error> {
    generate_from_map(&read(schedule), &anything(), &read(options), &mut ())
}

#[track_caller]
fn check_map(schedule: &str, options: &str, expected: Expect) {
    expected.assert_eq(&from_map(schedule, options).unwrap().to_string());
}

#[track_caller]
fn check_tree(tree: &str, expected: Expect) {
    expected.assert_eq(&generate(&read(tree), &anything()).unwrap().to_string());
}

#[test]
fn strides() {
    check_map(
        "{ f[k] -> [k] : 4 <= k < 23 and k mod 5 = 4 }",
        "{ }",
        expect![[r#"
        for (int c0 = 4; c0 <= 19; c0 += 5)
          f(c0);
    "#]],
    );
    check_map(
        "[n] -> { S[i] -> [i] : 0 <= i <= 99 and (2i - n) mod 4 = 0 }",
        "{ }",
        expect![[r#"
            if (n % 2 == 0)
              for (int c0 = -floord(1 - n, 2) - 2 * floord(n, 4); c0 <= 99; c0 += 2)
                S(c0);
        "#]],
    );
    check_map(
        "[n] -> { A[i] -> [2i] : 0 <= i < n; B[i] -> [2i + 1] : 0 <= i < n }",
        "{ }",
        expect![[r#"
        for (int c0 = 0; c0 < n; c0 += 1) {
          A(c0);
          B(c0);
        }
    "#]],
    );
}

#[test]
fn loop_types() {
    let shifted = "[n] -> { A[i] -> [i, 0] : 0 <= i < n; B[i] -> [i + 1, 1] : 0 <= i < n }";
    check_map(
        shifted,
        "{ [t, s] -> atomic[0] }",
        expect![[r#"
        for (int c0 = 0; c0 <= n; c0 += 1) {
          if (c0 < n)
            A(c0);
          if (c0 >= 1)
            B(c0 - 1);
        }
    "#]],
    );
    check_map(
        shifted,
        "{ [t, s] -> separate[0] }",
        expect![[r#"
        {
          if (n >= 1)
            A(0);
          for (int c0 = 1; c0 < n; c0 += 1) {
            A(c0);
            B(c0 - 1);
          }
          if (n >= 1)
            B(n - 1);
        }
    "#]],
    );
    check_map(
        "[n] -> { S[i] -> [i] : n <= i < n + 3 and i < 9 }",
        "{ [t] -> unroll[0] }",
        expect![[r#"
        if (n <= 8) {
          S(n);
          if (n <= 7) {
            S(n + 1);
            if (n <= 6)
              S(n + 2);
          }
        }
    "#]],
    );
}

#[test]
fn conditions_are_hoisted_and_share_an_else() {
    let either = "[n, p] -> { A[i] -> [i] : 0 <= i < n and p > 0; B[i] -> [i] : 0 <= i < n and p <= 0 }";
    check_map(
        either,
        "{ }",
        expect![[r#"
        if (p >= 1) {
          for (int c0 = 0; c0 < n; c0 += 1)
            A(c0);
        } else {
          for (int c0 = 0; c0 < n; c0 += 1)
            B(c0);
        }
    "#]],
    );
    check_map(
        "[n, p] -> { S[i] -> [i] : 0 <= i < n and p != 3 }",
        "{ }",
        expect![[r#"
        if (p != 3)
          for (int c0 = 0; c0 < n; c0 += 1)
            S(c0);
    "#]],
    );
}

#[test]
fn full_tiles_have_literal_bounds() {
    let tree = r#"
domain: "[n, m] -> { S[i, j] : 0 <= i < n and 0 <= j < m }"
child:
  schedule: "[{ S[i, j] -> [(floor(i/4))] }, { S[i, j] -> [(floor(j/8))] }]"
  child:
    mark: "tile"
    child:
      schedule: "[{ S[i, j] -> [(i mod 4)] }, { S[i, j] -> [(j mod 8)] }]"
      options: "[n, m] -> { isolate[[a, b] -> [i, j]] : 4a + 3 < n and 8b + 7 < m }"
"#;
    check_tree(
        tree,
        expect![[r#"
        for (int c0 = 0; c0 <= floord(n - 1, 4); c0 += 1)
          for (int c1 = 0; c1 <= floord(m - 1, 8); c1 += 1) {
            // tile
            if (4 * c0 <= n - 4 && 8 * c1 <= m - 8) {
              for (int c2 = 0; c2 <= 3; c2 += 1)
                for (int c3 = 0; c3 <= 7; c3 += 1)
                  S(4 * c0 + c2, 8 * c1 + c3);
            } else {
              for (int c2 = 0; c2 < min(4, n - 4 * c0); c2 += 1)
                for (int c3 = 0; c3 < min(8, m - 8 * c1); c3 += 1)
                  S(4 * c0 + c2, 8 * c1 + c3);
            }
          }
    "#]],
    );
}

#[test]
fn counters_do_not_capture_parameters() {
    check_map(
        "[c0] -> { S[i] -> [i] : 0 <= i < c0 }",
        "{ }",
        expect![[r#"
        for (int c_0 = 0; c_0 < c0; c_0 += 1)
          S(c_0);
    "#]],
    );
}

#[test]
fn subscripts_lose_their_floors() {
    struct Subscripts(Vec<String>);
    impl Hooks for Subscripts {
        type Data = ();
        type Error = Error;

        fn statement(&mut self, site: &mut Site) -> Result<(), Error> {
            for subscript in
                ["j mod 8", "floor(j/8)", "j", "floor(j/8) mod 32", "floor((j mod 256)/8)", "j mod 3"]
            {
                self.0.push(site.value(&read(&format!("{{ S[j] -> [({subscript})] }}")))?.to_string());
            }
            self.0.push(site.condition(&read("{ S[j] : j >= 0 and j mod 8 = 7 }"))?.to_string());
            assert!(site.value(&read("{ T[j] -> [(j)] }")).is_err());
            assert!(site.value(&read("{ S[j] -> [(j/2)] }")).is_err());
            Ok(())
        }
    }
    let tree = r#"
domain: "[n] -> { S[j] : 0 <= j < n }"
child:
  schedule: "[{ S[j] -> [(floor(j/256))] }, { S[j] -> [(floor(j/8))] }, { S[j] -> [(j mod 8)] }]"
"#;
    let mut hooks = Subscripts(Vec::new());
    generate_with(&read(tree), &anything(), &mut hooks).unwrap();
    expect!["c2; c1; 8 * c1 + c2; c1 - 32 * c0; c1 - 32 * c0; 2 - (c1 - c2 + 8) % 3; (c2 + 1) % 8 == 0"]
        .assert_eq(&hooks.0.join("; "));
}

#[test]
fn a_counter_needs_room_for_its_last_increment() {
    for (last, fits) in [(i64::from(i32::MAX) - 1, true), (i32::MAX.into(), false), (5_000_000_000, false)] {
        let Ok(Ast::For(scan)) = from_map(&format!("{{ S[i] -> [i] : 0 <= i <= {last} }}"), "{ }") else {
            panic!()
        };
        assert_eq!(Ranges::new(&anything()).unwrap().enter(&scan).fits(32), fits);
    }
}

#[test]
fn what_cannot_be_generated_is_an_error() {
    let message = |schedule, options| from_map(schedule, options).unwrap_err().to_string();
    assert!(
        message("[n] -> { S[i] -> [i] : 0 <= i < n }", "{ [t] -> unroll[0] }").contains("no constant bounds")
    );
    assert!(message("{ S[i] -> [i] : 0 <= i < 1000000 }", "{ [t] -> unroll[0] }").contains("the limit is"));
    assert!(message("{ S[i] -> [i] : 0 <= i < 9 }", "{ [t] -> vectorize[0] }").contains("unknown option"));
    let (schedule, options) = (read("{ S[i] -> [i] : 0 <= i < 9999 }"), read("{ [t] -> unroll[0] }"));
    let context = anything();
    let starved =
        Budget::new().with_steps(500).run(|| generate_from_map(&schedule, &context, &options, &mut ()));
    assert!(starved.unwrap_err().is_budget_exhausted());
}

#[test]
fn an_extension_runs_even_where_a_guard_below_it_stops_the_rest() {
    let tree = r#"
domain: "{ S[i] : 0 <= i < 4 }"
child:
  schedule: "[{ S[i] -> [(i)] }]"
  child:
    extension: "{ [i] -> X[i] }"
    child:
      sequence:
      - filter: "{ X[i] }"
      - filter: "{ S[i] }"
        child:
          guard: "{ [i] : i >= 2 }"
"#;
    check_tree(
        tree,
        expect![[r#"
        for (int c0 = 0; c0 <= 3; c0 += 1) {
          X(c0);
          if (c0 >= 2)
            S(c0);
        }
    "#]],
    );
}

#[test]
fn inputs_at_the_limits_fit_the_stack() {
    let names: Vec<_> = (0..128).map(|depth| format!("x{depth}")).collect();
    let nest = format!("{{ S[{0}] -> [{0}] : 0 <= {0} <= 1 }}", names.join(", "));
    assert_eq!(from_map(&nest, "{ }").unwrap().to_string().matches("for").count(), 128);
    let unrolled = from_map("[n] -> { S[i] -> [i] : 0 <= i < n and i < 3000 }", "{ [t] -> unroll[0] }");
    assert_eq!(unrolled.unwrap().to_string().matches("S(").count(), 3000);
    let marks = format!("{{ domain: \"{{ S[] }}\"{}{}", ", child: { mark: m".repeat(254), "}".repeat(255));
    assert_eq!(generate(&read(&marks), &anything()).unwrap().to_string().matches("// m").count(), 254);
}

#[test]
fn an_inner_context_bounds_unrolling() {
    let tree = r#"
domain: "[n] -> { S[i, j] : 0 <= j <= i < n }"
child:
  schedule: "[{ S[i, j] -> [(i)] }]"
  child:
    context: "{ [i] : i <= 1 }"
    child:
      schedule: "[{ S[i, j] -> [(j)] }]"
      options: "{ unroll[0] }"
"#;
    check_tree(
        tree,
        expect![[r#"
        for (int c0 = 0; c0 < n; c0 += 1) {
          S(c0, 0);
          if (c0 >= 1)
            S(c0, 1);
        }
    "#]],
    );
}

#[test]
fn a_bound_of_the_last_iterations_does_not_stretch_all_others() {
    check_map(
        "[n, w] -> { A[t, x] -> [t, x] : 0 <= t < n and t <= x <= t + w and x <= n + w - 5;
                     B[t, x] -> [t, x] : 0 <= t < n <= t + 2 and t <= x <= n + w }",
        "{ [t, x] -> atomic[d] }",
        expect![[r#"
            for (int c0 = min(max(0, n - 2), w >= 0 && n + w >= 5 ? 0 : max(0, n - 2)); c0 <= min(n - 1, n + w); c0 += 1)
              for (int c1 = c0; c1 <= min(n + w, w + c0 + 2); c1 += 1) {
                if (c1 <= n + w - 5 && c1 <= w + c0)
                  A(c0, c1);
                if (c0 >= n - 2)
                  B(c0, c1);
              }
        "#]],
    );
}
