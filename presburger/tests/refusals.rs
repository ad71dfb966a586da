//! Bad input, limits and budgets.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use polyloom_presburger::limits::{MAX_DIGITS, MAX_DIMENSIONS, MAX_NESTING};
use polyloom_presburger::{Budget, Dim, ErrorKind, Id, Int, Map, Result, Set, Space, UnionMap, tick};

fn refusal(text: &str) -> String {
    text.parse::<Set>().unwrap_err().to_string()
}

#[test]
fn errors_say_where_and_why() {
    assert_eq!(refusal("{ [i] :\r\n\ti * i < 9 }"), "2:6: a product needs a constant factor");
    assert_eq!(refusal("{ [i] : i ≥ 7 }"), "1:11: unexpected character '≥'");
    assert_eq!(refusal("{ [i] -> [j] }"), "1:3: expected a set, found a map");
    assert_eq!(refusal("{ [i] : i > 0"), "1:14: expected `;` or `}`, found the end of the text");
}

#[test]
fn a_mismatch_names_both_spaces() -> Result<()> {
    let error = "{ A[i] }".parse::<Set>()?.union(&"{ B[j] }".parse()?).unwrap_err();
    assert_eq!(error.to_string(), "the spaces { A[i] } and { B[j] } do not match");
    Ok(())
}

#[test]
fn a_mismatch_in_user_data_says_so() -> Result<()> {
    let named = |id| Set::universe(&Space::named_set(&id, 1));
    let [plain, first, second] = [Id::new("S"), Id::with_user("S", 1), Id::with_user("S", 2)].map(named);
    assert_eq!(
        first.union(&second).unwrap_err().to_string(),
        "the spaces { S[i0] } and { S[i0] } do not match: two identifiers are named `S`, and each has its own user data"
    );
    let nested = first.product(&first)?.apply(&plain.product(&first)?.identity()?);
    assert!(nested.unwrap_err().to_string().ends_with("named `S`, and only one has user data"));
    Ok(())
}

#[test]
fn deep_text_is_refused_and_long_text_is_read() {
    for opener in ["(", "not ", "- ", "floor(", "2*", "exists e : ", "true implies ", "true ? 1 : "] {
        assert!(refusal(&format!("{{ [i] : {}i", opener.repeat(100_000))).contains("nesting"), "{opener}");
    }
    assert!(refusal(&format!("{{ {}", "[".repeat(100_000))).contains("nesting"));
    let (open, close) = ("floor(".repeat(MAX_NESTING - 1), ")".repeat(MAX_NESTING - 1));
    assert!(format!("{{ [i] : {open}i{close} > 0 }}").parse::<Set>().is_ok());
    assert!(format!("{{ [i] : {}0 > 0 }}", "i + ".repeat(100_000)).parse::<Set>().is_ok());
}

#[test]
fn sizes_are_limited() {
    assert!(refusal(&format!("{{ [{}] }}", "9".repeat(MAX_DIGITS + 1))).contains("digits"));
    assert!(refusal("{ [2^4000000000] }").contains("digits"));
    assert!(refusal(&format!("{{ [{}*] }}", "*, ".repeat(MAX_DIMENSIONS))).contains("variables"));
    assert_eq!(Space::set(1).add_dims(Dim::Set, usize::MAX).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn odd_names_cannot_change_the_printed_set() -> Result<()> {
    let params = ["and", "a b", "i0", "0 or true"].map(Id::new);
    let space = Space::named_set(&Id::new("S]; T["), 1).align_params(&Space::from_params(params));
    let set = Set::universe(&space).equate(Dim::Param, 3, Dim::Set, 0)?;
    assert!(set.to_string().parse::<Set>()?.reset_space(&space)?.is_equal(&set)?);
    Ok(())
}

/// Far more work than any budget here allows.
fn endless() -> ErrorKind {
    "{ [i] : 0 <= i < 2^60 and i mod 3 < 2 }"
        .parse::<Set>()
        .and_then(|line| line.points())
        .unwrap_err()
        .kind()
}

#[test]
fn each_limit_of_a_budget_ends_the_work() {
    assert_eq!(Budget::new().with_steps(1000).run(endless), ErrorKind::OutOfSteps);
    assert_eq!(Budget::new().with_deadline(Instant::now()).run(endless), ErrorKind::DeadlinePassed);
    assert_eq!(
        Budget::new().with_cancel_flag(Arc::new(AtomicBool::new(true))).run(endless),
        ErrorKind::Cancelled
    );
    let inner = Budget::new().with_steps(u64::MAX);
    assert_eq!(Budget::new().with_steps(1000).run(|| inner.run(endless)), ErrorKind::OutOfSteps);
}

#[test]
fn whatever_piles_up_exhausts_the_memory() -> Result<()> {
    let names: Vec<String> = (0..60).map(|var| format!("x{var}")).collect();
    let clauses: Vec<String> = names.chunks(3).map(|three| format!("{} > 0", three.join(", "))).collect();
    let twenty: Set = format!("{{ [{}] : {} }}", names.join(", "), clauses.join(" or ")).parse()?;
    let forty: Set = (0..40)
        .map(|at| format!("{{ [{at}] }}").parse::<Set>())
        .try_fold("{ [-1] }".parse::<Set>()?, |all, one| all.union(&one?))?;
    let repeated =
        |start: &Set, step: fn(&Set) -> Result<Set>| (0..64).try_fold(start.clone(), |set, _| step(&set));
    let cases: [(&str, &dyn Fn() -> Result<()>); 6] = [
        ("new disjuncts", &|| twenty.complement().map(drop)),
        ("shared disjuncts", &|| repeated(&forty, |set| set.union(set)).map(drop)),
        ("products", &|| repeated(&forty, |set| set.flat_product(set)).map(drop)),
        ("columns", &|| forty.flat_product(&forty)?.add_dims(Dim::Set, 4000).map(drop)),
        ("points", &|| "{ [i] : 0 <= i < 2^60 and i mod 3 < 2 }".parse::<Set>()?.points().map(drop)),
        ("digits", &|| {
            (0..64).try_fold(Int::from(3), |power, _| tick(1).map(|()| &power * &power)).map(drop)
        }),
    ];
    for (what, work) in cases {
        assert_eq!(
            Budget::new().with_memory(1 << 20).run(work).unwrap_err().kind(),
            ErrorKind::OutOfMemory,
            "{what}"
        );
    }
    Ok(())
}

#[test]
fn memory_that_was_dropped_is_free_again() -> Result<()> {
    let square: Set = "{ [i, j] : 0 <= i, j < 100 }".parse()?;
    let work = || (0..20).map(|_| Ok(square.points()?.len() + square.complement()?.n_basic_set())).sum();
    assert_eq!(Budget::new().with_memory(4 << 20).run::<Result<usize>>(work)?, 20 * 10_004);
    Ok(())
}

#[test]
fn a_huge_box_is_refused_before_its_points_are_listed() -> Result<()> {
    let square: Set = "{ [i, j] : 0 <= i, j < 1000000 }".parse()?;
    let refusal = Budget::new().with_steps(10_000_000).run(|| square.points()).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::OutOfMemory);
    Ok(())
}

#[test]
fn steps_are_counted_alike_on_every_run_and_thread() -> Result<()> {
    let map: Map = "[n] -> { [i] -> [j, k] : 3j >= i and 5k >= j + n and k >= 0 }".parse()?;
    let before = Budget::steps_taken();
    _ = map.lexmin()?;
    let needed = Budget::steps_taken() - before;
    let ends_within = |steps| {
        std::thread::scope(|scope| {
            scope.spawn(|| Budget::new().with_steps(steps).run(|| map.lexmin().is_ok())).join().unwrap()
        })
    };
    assert!(ends_within(needed) && !ends_within(needed - 1));
    Ok(())
}

#[test]
fn text_as_people_save_it_is_read() -> Result<()> {
    let saved: UnionMap = "\u{feff}[n = 0:9] ->\r\n{\tS[i] -> [i] # the schedule\r\n\r\n}\r\n".parse()?;
    assert!(saved.is_equal(&"[n] -> { S[i] -> [i] : 0 <= n <= 9 }".parse()?)?);
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn serde_uses_the_notation() {
    let set: Set = serde_json::from_str(r#""{ [i] : i > 0 }""#).unwrap();
    assert_eq!(serde_json::to_string(&set).unwrap(), r#""{ [i] : i >= 1 }""#);
    assert!(serde_json::from_str::<Set>(r#""{ [i] : }}""#).is_err());
}

#[test]
fn refused_work_leaves_later_budgets_their_limits() {
    use polyloom_presburger::{Budget, Int, tick};

    let small = Budget::new().with_steps(100);
    Budget::new().with_steps(1000).run(|| {
        assert!(small.run(|| tick(u64::MAX)).is_err());
        assert!(small.run(|| tick(50)).is_ok());
        assert!(small.run(|| tick(101)).is_err());
    });
    let power = Budget::new().with_memory(1 << 20).run(|| Int::from(3).budgeted_pow(1 << 30));
    assert!(power.is_err_and(|error| error.is_budget_exhausted()));
}
