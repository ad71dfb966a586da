use polyloom_presburger::Budget;

use super::{Calculator, Grouping, statements};

/// One line for each answer or error.
fn run(script: &str) -> Vec<String> {
    run_with(Calculator::new(), script)
}

fn run_with(mut calculator: Calculator, script: &str) -> Vec<String> {
    let lines = statements(script).map(|statement| match calculator.run(&statement) {
        Ok(answer) => answer.map(|answer| answer.value.to_string()),
        Err(error) => Some(error.to_string()),
    });
    lines.flatten().collect()
}

#[test]
fn operators_and_calls_agree() {
    let script = "S := { [i] : 0 <= i < 4 }; M := { [i] -> [i + 1] };
        M(S) - S; (M^-1 . M^3)({ [0] }) = { [2] }; dom (M * S) = S; S + S * { } >= S;
        dim_max_val(apply(S, M), 0); dim_min_val({ [i] : i < 0 }, 0); dim_min_val(S - S, 0);";
    assert_eq!(run(script), ["{ [4] }", "True", "True", "True", "4", "-infty", "NaN"]);
}

#[test]
fn an_error_is_located_and_the_script_goes_on() {
    let script = "\u{feff}# a ; in a comment\r\n{ [0] };  { A[i];\r\n  B[i] : j > 0 };\nwrap({ [0] }); T; 7";
    let expected = [
        "{ [0] }",
        "3:10: unknown identifier `j`",
        "4:1: `wrap` does not apply to these arguments (set)",
        "4:16: unknown name `T`",
        "4:20: expected `;`, found the end of the text",
    ];
    assert_eq!(run(script), expected);
}

#[test]
fn deep_nesting_is_refused() {
    for opener in
        ["(", "lexmin ", "union(1, ", "1^(", "1[", "last ", "codegen ", "schedule 1 respecting ", "1^lexmin "]
    {
        assert!(run(&opener.repeat(100_000))[0].contains("nesting"), "{opener}");
    }
}

#[test]
fn operators_group_by_precedence_or_as_in_iscc() {
    let script =
        "2 + 3 * 4; { [1] } + { [2] } * { [2] } = { [2] }; M := { [1] -> [2] }; reverse (M)({ [1] });";
    assert_eq!(run(script), ["14", "False", "{  }"]);
    let script = script.replace("reverse (M)({ [1] })", "dom (M)^-1");
    assert_eq!(
        run_with(Calculator::new().with_grouping(Grouping::LeftToRight), &script),
        ["20", "True", "{ [2] }"]
    );
}

#[test]
fn strings_lists_and_truth_values() {
    let script = r#"L' := ({ [1] }, 1 < 2); print L'; L'[1] * False + True; L' + { [1] } = L'[0];
        "a;#" + 1 + { [2] }; typeof L'; assert L'[1];
assert 1 = 2; L'[2]; print := 3; print;"#;
    let expected = [
        "({ [1] }, True)",
        "True",
        "True",
        "\"a;#1{ [2] }\"",
        "\"list\"",
        "3:1: the assertion gives False",
        "3:17: `[]`: the list has 2 elements",
        "3",
    ];
    assert_eq!(run(script), expected);
}

#[test]
fn plain_equality_compares_what_is_written() {
    assert_eq!(run("card { [0:4] } == { 5 }; card { [0:4] } == { 4 };"), ["True", "False"]);
}

#[test]
fn values_that_double_run_out_of_budget() {
    for (start, step) in [("\"ab\"", "x + x"), ("(1, 2)", "(x, x)"), ("3", "x * x")] {
        let script = format!("x := {start}; {}", format!("x := {step};").repeat(64));
        let mut calculator = Calculator::new();
        let budget = Budget::new().with_steps(100_000);
        let error = statements(&script).find_map(|statement| budget.run(|| calculator.run(&statement)).err());
        assert!(error.unwrap().is_budget_exhausted());
    }
}

#[test]
fn parameter_values_restrict_every_space() {
    let script = "S := [n] -> { A[i] : 0 <= i < n }; P := [n] -> { : n = 2 };
        S * P = [n] -> { A[0:1] : n = 2 }; P * S = S * P; dom (identity S * P) = S * P; (S % P) * P = S * P;";
    assert_eq!(run(script), ["True"; 4]);
}

#[test]
fn dataflow_feeds_the_scheduler_and_the_loop_generator() {
    let script =
        "D := [n] -> { S[i, j] : 0 <= j <= i < n }; W := { S[i, j] -> A[i] } * D; T := { S[i, j] -> [i, j] };
        Last := last W before W under T;
        assert Last[0] = { S[i, j] -> S[i, j + 1] } * D ->* D;
        assert Last[1] = W * { S[i, 0] };
        assert any W before W under T = { S[i, j] -> S[i, k] : k > j } * D ->* D;
        Tree := schedule D minimizing Last respecting Last;
        assert any { } last W before W under Tree = Last;
        assert Last <= (map Tree << map Tree);
        assert dom Tree = D;
        codegen T * D;
        codegen { S[i] -> [i] : 0 <= i < 2 } using { [i] -> unroll[0] };
        codegen { domain: \"{ S[0] }\" };";
    let nest = "for (int c0 = 0; c0 < n; c0 += 1)\n  for (int c1 = 0; c1 <= c0; c1 += 1)\n    S(c0, c1);";
    assert_eq!(run(script), [nest, "{\n  S(0);\n  S(1);\n}", "S(0);"]);
}

#[test]
fn files_hold_values_and_scripts() {
    let folder = tempfile::tempdir().unwrap();
    let [value, script] = ["value", "script"].map(|name| folder.path().join(name).display().to_string());
    let with_files = |text: String| run_with(Calculator::new().with_files(), &text);
    for written in ["({ [1] }, \"a\")", "schedule { S[0:3] }"] {
        let lines = with_files(format!("x := {written}; write \"{value}\" x; x; read \"{value}\";"));
        assert!(lines.len() == 2 && lines[0] == lines[1], "{lines:?}");
    }
    assert!(run(&format!("read \"{value}\";"))[0].ends_with("may not use files"));

    std::fs::write(&script, "x := 2; x; x * x;").unwrap();
    assert_eq!(with_files(format!("source \"{script}\"; x + 1;")), ["2\n4", "3"]);
    std::fs::write(&script, format!("source \"{script}\";")).unwrap();
    assert!(with_files(format!("source \"{script}\";"))[0].ends_with("nested 16 deep"));
}

#[test]
fn counts_sums_bounds_and_closures_have_iscc_s_spellings() {
    let script = "P := [n] -> { [i] -> i * i : 0 <= i < n };
        card { A[0:4]; B[0:1, 0:1] }; sum P; (sum P) @ [n] -> { : n = 4 }; ub P; lb (2 * P - P); P({ [0] });
        ({ [k] -> [0:k] } . { [i] -> 2 }) @ { [4] }; { max(1, 2) } . { max(3) };
        { [i] -> [i + 1] : 0 <= i < 9 }^+ = { [i] -> [j] : 0 <= i < j <= 9 }; (pow { [i] -> [2i] })[1];
        vertices [n] -> { [i] : 0 <= 2i <= n };
transitive_closure({ [i] -> [2i] });
card { [i] : i > 0 };
{ [i] -> i^2 + j };";
    let expected = [
        "{ 9 }",
        "[n] -> { (1/3 * n^3 - 1/2 * n^2 + 1/6 * n) : n >= 1 }",
        "[n] -> { 14 : n = 4 }",
        "([n] -> { max(n^2 - 2 * n + 1) : n >= 1 }, True)",
        "([n] -> { min(0) : n >= 1 }, True)",
        "[n] -> { 0 }",
        "{ [k] -> 10 : k = 4 }",
        "{ max(3) }",
        "True",
        "False",
        "([n] -> { [(0)] : n >= 0 }, [n] -> { [(n/2)] : n >= 0 })",
        "6:1: `transitive_closure`: no exact transitive closure was found",
        "7:1: `card`: there are infinitely many points to count or to sum over",
        "8:16: unknown identifier `j`",
    ];
    assert_eq!(run(script), expected);
}

#[test]
fn a_script_for_iscc_runs() {
    for grouping in [Grouping::Precedence, Grouping::LeftToRight] {
        let run = |script: &str| run_with(Calculator::new().with_grouping(grouping), script);
        let lines = run(include_str!("tour.iscc"));
        let [triangle, strip, flow, tree, code, closure, squares, domain] = &lines[..] else {
            panic!("{lines:?}")
        };
        let checks = format!(
            "D := [n] -> {{ S[i, j] : 0 <= j <= i < n }}; Ten := [n] -> {{ : n = 10 }};
            {triangle} @ Ten; {strip}; {squares} @ Ten; {domain} = D; {flow} = ({{ S[i, j] -> S[i, j + 1] }} * D ->* D);
            {closure}[0] = {{ [i] -> [j] : 0 <= i < j <= 9 }}; {closure}[1];"
        );
        let expected = [
            "[n] -> { 55 : n = 10 }",
            "{ 4000000 }",
            "[n] -> { 285 : n = 10 }",
            "True",
            "True",
            "True",
            "True",
        ];
        assert_eq!(run(&checks), expected);
        let tree = tree.parse().unwrap();
        polyloom_scheduling::legality::check(&tree, &flow.parse().unwrap()).unwrap();
        assert_eq!(
            *code,
            polyloom_astgen::generate(&tree, &"{ : }".parse().unwrap()).unwrap().to_string().trim_end()
        );
    }
}

#[test]
fn counts_are_compared_by_their_values() {
    let script = "(card { [i] : 0 <= i < 3 }) = { 3 }; (card [n] -> { [i] : 0 <= i < n }) = [n] -> { n };
        (card [n] -> { [i] : 0 <= i < n }) = [n] -> { n : n >= 0 }; { [i] -> i^2 : 0 <= i <= 1 } = { [i] -> i : 0 <= i <= 1 }; 2^3;";
    assert_eq!(run(script), ["True", "False", "True", "True", "8"]);
}

#[test]
fn a_sum_over_a_set_is_additive() {
    let script = "F := [n] -> { n }; G := { [i] -> i }; S := { [i] : 0 <= i < 3 }; (F + G)(S) = F(S) + G(S);";
    assert_eq!(run(script), ["True"]);
}

#[test]
fn a_strided_subset_is_coalesced_away() {
    let script = "coalesce { [i] : i mod 4 = 0 and 1 <= i <= 10; [i] : 4 <= i <= 8 };
        coalesce [n] -> { [i] : i mod 32 = 0 and 0 < i < n; [i] : 8 <= i < n };
        coalesce { [i, j] : (i + j) mod 4 = 2 and i + j >= -1; [i, j] : i + j > 0 };";
    for answer in run(script) {
        assert!(answer.contains('{') && !answer.contains("mod") && !answer.contains(" or "), "{answer}");
    }
}

#[test]
fn cuts_take_over_where_branching_blows_up() {
    let script =
        "M := { [n, m] -> [i, j, k] : 0 <= i, j, k and -7m + 39i + 18j >= -4 and -9m + 10i + 6j + 7k >= -6
        and (35n - 3m - 7i - 12j + 13k) mod 16 = 0 and (13n - 20m - 11i - 12j) mod 7 <= 2 };
        L := lexmin M; L({ [5, 9] }) = lexmin M({ [5, 9] });";
    assert_eq!(Budget::new().with_steps(5_000_000).run(|| run(script)), ["True"]);
}

#[test]
fn folds_have_iscc_s_arithmetic() {
    let script = "F := [n] -> { [i] -> max(i, n) : 0 <= i <= 9 }; P := { [i] -> i^2 : 5 <= i <= 19 };
        At := [n] -> { [i] : n = 3 and (i = 1 or i = 6 or i = 12 or i = 20) };
        (F + P) @ At; (P + F) == (F + P); 2 * F; F * -1;
        F({ [0:3] }); ({ [k] -> [0:k] } . F)[0]; { [i] -> min(0) }({ [7] });";
    let expected = [
        "[n] -> { [i] -> max(3) : n = 3 and i = 1; [i] -> max(42) : n = 3 and i = 6; [i] -> max(144) : n = 3 and i = 12 }",
        "True",
        "[n] -> { [i] -> max(2 * n, 2 * i) : 0 <= i <= 9 }",
        "[n] -> { [i] -> min(-n, -i) : 0 <= i <= 9 }",
        "([n] -> { max(3, n) }, True)",
        "[n] -> { [k] -> max(n, k) : 0 <= k <= 9; [k] -> max(9, n) : k >= 10 }",
        "({ min(0) }, True)",
    ];
    assert_eq!(run(script), expected);
}

#[test]
fn empty_braces_are_also_zero() {
    let script = "P := { [i] -> i^2 : i > 0 }; F := { max(3) };
        P + { } = P; { } - P = -1 * P; P * { } = { }; P - P = { }; sum { } = { }; F . { } == F; { } . F == F; F + { } == F;";
    assert_eq!(run(script), ["True"; 8]);
}

#[test]
fn poly_drops_floors() {
    let script = "poly { [i] -> floor(i/2)^2 - i * floor(i/3) } = { [i] -> -1/12 * i^2 };
        poly [n] -> { floor((n + 1)/2) * n : n >= 0 } = [n] -> { n^2/2 : n >= 0 };";
    assert_eq!(run(script), ["True"; 2]);
}

#[test]
fn coefficients_and_solutions_are_dual() {
    let script = "coefficients { [0:1]; [5:6] } = { coefficients[[c] -> [i]] : c >= 0 and c + 6i >= 0 };
        S := [n, m] -> { A[i, j] : 0 <= 2i <= j + 1 <= n; B[i, i + m] }; solutions coefficients S = S;
        solutions { [a, b] };
        coefficients { [i] : i mod 2 = 0 };";
    let expected = [
        "True",
        "True",
        "3:9: `solutions`: { [a, b] } is not `[[constant, parameters] -> [dimensions]]`",
        "4:9: `coefficients`: only a set without floors and existentials has a dual",
    ];
    assert_eq!(run(script), expected);
}

#[test]
fn tables_and_powers_take_few_steps() {
    let within = |steps, script| Budget::new().with_steps(steps).run(|| run(script));
    assert_eq!(within(200_000, "sum ({ [i] -> i } @ { [1:2000] });"), ["{ 2001000 }"]);
    assert_eq!(
        within(1000, "{ -1 }^1000000000001; 1^1000000000000; { 1/2 }^10;"),
        ["{ -1 }", "1", "{ 1/1024 }"]
    );
    for script in ["2^1000000000;", "{ 1/2 }^1000000000;"] {
        assert!(within(1000, script)[0].ends_with("budget is exhausted"));
    }
    assert!(within(1000, "[a, b, c] -> { a + b + c }^257;")[0].ends_with("degree 256"));
}
