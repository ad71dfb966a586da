//! The corners of isl's notation, and that every type reads what it prints.

use std::fmt::Display;
use std::str::FromStr;

use polyloom_presburger::{
    Error, Id, Map, MultiId, MultiPwAff, MultiUnionPwAff, MultiVal, Point, Result, Set, Space, UnionSet,
};

#[test]
fn tuples_hold_conditions() -> Result<()> {
    for (text, meaning) in [
        ("(i : i > 0; -i : i <= 0)", "[o] : o = max(i, -i)"),
        ("((2i) : i > 0 or i < -3), 1", "[2i, 1] : i > 0 or i < -3"),
        ("(i : i > 0) + 1, j = (i : i < 9)", "[i + 1, i] : 0 < i < 9"),
        (
            "(i : i > 0; 1 : i < 5)",
            "[o] : (i <= 0 and o = 1) or (0 < i < 5 and o = i + 1) or (i >= 5 and o = i)",
        ),
        ("(i : exists e : i = 3e; 1; 1)", "[o] : (i mod 3 = 0 and o = i + 2) or (i mod 3 > 0 and o = 2)"),
        ("(i : i > 0):5", "[o] : 0 < i <= o <= 5"),
        ("(0:i)", "[o] | 0 <= o <= i"),
        ("(0 : false)", "[o] : false"),
    ] {
        let map: Map = format!("{{ [i] -> [{text}] }}").parse()?;
        assert!(map.is_equal(&format!("{{ [i] -> {meaning} }}").parse()?)?, "{text}: {map}");
    }
    assert_eq!(
        "{ [i] -> [(i : 3; 2)] }".parse::<Map>().unwrap_err().to_string(),
        "1:16: expected a condition, found an expression"
    );
    Ok(())
}

#[test]
fn the_forms_of_polylib_and_omega_are_read() -> Result<()> {
    for (text, meaning) in [
        ("# an interval\r\n2 3\r\n1 1 0\r\n1 -1 5\r\n", "{ [0:5] }"),
        ("2\n1 3\n0 1 -7\n\n1 3\n1 -1 0", "{ [7]; [:0] }"),
        ("2 5 1 0 1 1\n0 1 -2 0 0\n1 -1 0 1 5", "[p0] -> { [i] : i mod 2 = 0 and i <= p0 + 5 }"),
        ("{ Sym=[n] [i] : i < n }", "[n] -> { [i] : i < n }"),
    ] {
        assert!(text.parse::<Set>()?.is_equal(&meaning.parse()?)?, "{text}");
    }
    assert!("1 4 1 1 0 0\n0 1 -2 0".parse::<Map>()?.is_equal(&"{ [i] -> [2i] }".parse()?)?);
    assert_eq!("2 3\n1 1 0\n1 -1".parse::<UnionSet>().unwrap_err().to_string(), "3:5: expected a number");
    Ok(())
}

#[track_caller]
fn assert_prints_back<T: FromStr<Err = Error> + Display>(texts: &[&str]) {
    for text in texts {
        assert_eq!(text.parse::<T>().unwrap().to_string(), *text);
    }
}

#[test]
fn every_type_prints_what_it_read() {
    assert_prints_back::<MultiPwAff>(&[
        "{ [i] -> A[((i) : i >= 1; (-i) : i <= -1), (2)] }",
        "[n] -> { [A[((n/2) : n >= 1)] -> B[(0 : false)]] }",
        "{ [i] -> A[] : i >= 1 }",
    ]);
    assert_prints_back::<MultiUnionPwAff>(&[
        "[n] -> T[U[{ A[i] -> [(n)] }] -> V[{ A[i] -> [(1)]; B[] -> [(0)] }, {  }]]",
        "T[]",
        "(T[] : { A[i] : i >= 1 })",
        "[n] -> (T[] : { : n >= 1 })",
    ]);
    assert_prints_back::<MultiVal>(&["{ A[1/2, -3] }", "[n] -> { [A[1] -> []] }"]);
    assert_prints_back::<MultiId>(&["[a] -> { A[B[a] -> [b]] }"]);
    assert_prints_back::<Space>(&["[n] -> { [i] -> A[j] }", "[n] -> { : }"]);
    assert_prints_back::<Point>(&["[n] -> { A[1, 2] : n = 3 }"]);
}

#[test]
fn an_identifier_may_be_a_parameter_already() -> Result<()> {
    let tuple: MultiId = "[a] -> { [a, b, b] }".parse()?;
    assert_eq!(tuple.elements(), ["a", "b", "b"].map(Id::new));
    assert_eq!(tuple.to_string().parse::<MultiId>()?, tuple);
    Ok(())
}

#[test]
fn a_text_of_another_type_is_refused() {
    assert!("{ [i] : i > 0 }".parse::<Space>().is_err() && "{ [0:1] }".parse::<Point>().is_err());
    assert!("[n] -> { [n] }".parse::<MultiVal>().is_err() && "{ [a, 1] }".parse::<MultiId>().is_err());
    assert!("{ [i] -> [i] }".parse::<MultiId>().is_err());
    assert!("{ [i] -> [j] }".parse::<MultiPwAff>().is_err() && "{ : }".parse::<MultiPwAff>().is_err());
}
