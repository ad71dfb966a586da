//! Each kind of merge, and unions that only look as if they merged.

use polyloom_presburger::{Result, Set};

fn disjuncts_left(text: &str) -> Result<usize> {
    let set: Set = text.parse()?;
    let coalesced = set.coalesce()?;
    assert!(set.n_basic_set() > 1 && coalesced.is_equal(&set)?, "{set} became {coalesced}");
    Ok(coalesced.n_basic_set())
}

#[test]
fn each_kind_of_pair_merges() -> Result<()> {
    for (kind, text) in [
        ("subset", "{ [i, j] : 0 <= i, j <= 9; [i, j] : 0 < i and 0 < j and i + j < 9 }"),
        ("adjacent", "[n] -> { [i, j] : 0 <= i, j < n and (i < j or i >= j) }"),
        ("overlap", "{ [i, j] : 0 <= j <= 5 and (0 <= i <= 6 or 3 <= i <= 9) }"),
        ("layer", "[n] -> { [i, j] : 0 < i < n and 0 <= j <= i; [0, 0] : n > 0 }"),
        ("wrapped layer", "{ [i, j] : 0 < i <= 5 and 0 <= j <= 5; [0, j] : 1 <= j <= 4 }"),
        ("two layers", "[n] -> { [0, j] : 0 <= j <= n; [1, j] : 1 <= j <= n + 1 }"),
        ("corner", "{ [i, j] : 0 <= i <= 3 and 0 <= j <= 7 and j >= 2 - 2i; [0, j] : 0 <= j <= 1 }"),
        ("stride", "{ [i] : i mod 2 = 0 and (0 <= i <= 4 or 6 <= i <= 14) }"),
        ("point on a stride", "{ [i] : i mod 3 = 1 and 0 <= i <= 7; [10] }"),
        ("residues", "[n] -> { [i] : 0 <= i < n and (i mod 5 = 4 or i mod 5 = 0) }"),
        ("ranges of residues", "{ [i] : i mod 3 <= 1 or (i + 1) mod 3 <= 1 }"),
        ("floor fixed by bounds", "{ [i] : 2 <= i <= 8 and i mod 3 <= 1; [i] : 0 <= i <= 1 }"),
        ("floor on a face", "{ [i, j] : 0 < j <= 9 and (i + j) mod 4 >= 2; [i, 0] : i mod 4 >= 2 }"),
    ] {
        assert_eq!(disjuncts_left(text)?, 1, "{kind}");
    }
    Ok(())
}

#[test]
fn a_missing_point_prevents_a_merge() -> Result<()> {
    for text in [
        "{ [i] : 0 <= i <= 4 or 6 <= i <= 9 }",
        "{ [i] : i mod 2 = 0 and (0 <= i <= 4 or 8 <= i <= 14) }",
        "{ [i, 0] : 0 <= i <= 2; [0, j] : 0 <= j <= 2 }",
        "{ [i, j] : 0 < i <= 5 and j >= 0; [0, j] : j <= 4 }",
    ] {
        assert_eq!(disjuncts_left(text)?, 2, "{text}");
    }
    Ok(())
}
