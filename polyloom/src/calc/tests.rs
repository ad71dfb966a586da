use super::{Calculator, statements};

/// One line for each answer or error.
fn run(script: &str) -> Vec<String> {
    let mut calculator = Calculator::new();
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
    for opener in ["(", "lexmin ", "union(1, ", "1^("] {
        assert!(run(&opener.repeat(100_000))[0].contains("nesting"), "{opener}");
    }
}
