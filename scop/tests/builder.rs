//! What the builder accepts, assumes and refuses.

use polyloom_presburger::Set;
use polyloom_scop::builder::{ArrayRef, Builder, Value};
use polyloom_scop::{Error, Scop, Type};

/// Builds a loop of `i` from 0 to `n` over `f64 x[n]`.
fn in_loop(
    body: impl for<'b> FnOnce(&'b Builder, ArrayRef<'b>, Value<'b>, Value<'b>),
) -> Result<Scop, Error> {
    let b = Builder::new();
    let n = b.parameter("n");
    let x = b.array("x", Type::F64, [n]);
    b.for_range("i", 0, n, |i| body(&b, x, i, n));
    let scop = b.finish()?;
    scop.validate().unwrap();
    Ok(scop)
}

#[track_caller]
fn assert_equal(found: &Set, expected: &str) {
    assert!(found.is_equal(&expected.parse().unwrap()).unwrap(), "{found}");
}

/// The error must point at the line of the caller.
#[track_caller]
fn refused(cause: &str, body: impl for<'b> FnOnce(&'b Builder, ArrayRef<'b>, Value<'b>, Value<'b>)) {
    let (error, caller) = (in_loop(body).unwrap_err(), std::panic::Location::caller());
    assert!(error.cause().contains(cause), "{error}");
    assert!(error.to_string().starts_with(&format!("{}:{}:", caller.file(), caller.line())), "{error}");
}

#[test]
fn mistakes_are_reported_at_their_call() {
    refused("`x` leaves its extent, as in S0[0] for n = 1", |b, x, i, _| b.assign(x.at(i + 1), 0.0));
    refused("takes 1 subscripts, not 2", |b, x, i, _| b.assign(x.at([i, i]), 0.0));
    refused("must be affine", |b, x, i, n| b.assign(x.at(i * n), 0.0));
    refused("must be affine", |b, x, i, _| b.assign(x.at(x.at(i).cast(Type::I64)), 0.0));
    refused("must be affine", |b, x, i, _| b.when(x.at(i).gt(0.0), || ()));
    refused("expected an index", |b, x, i, _| b.assign(x.at(x.at(i)), 0.0));
    refused("expected a condition", |b, _, i, _| b.when(i, || ()));
    refused("f64 and the type i64 do not match", |b, x, i, _| b.assign(x.at(i), x.at(i) + i));
    refused("do not match", |b, x, i, _| b.assign(x.at(i), i));
    refused("expected an integer", |b, x, i, _| b.assign(x.at(i), x.at(i) % 2));
    refused("256 is no value of type u8", |b, _, _, _| b.assign(b.variable("t", Type::U8), 256));
    refused("can be assigned", |b, _, i, _| b.assign(i, 0));
    refused("before it has a value", |b, x, i, _| b.assign(x.at(i), b.variable("t", Type::F64)));
    refused("`i` is declared already", |b, _, _, n| b.for_range("i", 0, n, |_| ()));
    refused("is a keyword", |b, _, _, _| _ = b.parameter("floor"));
    refused("is not an identifier", |b, _, _, _| _ = b.parameter("a;b"));
    refused("cannot be zero", |b, _, _, n| b.for_step("j", 0, n, 0, |_| ()));
    refused("`i` has no value here", |b, _, i, _| _ = b.local_array("t", Type::F64, [i]));
    refused("no parameters meet", |b, _, _, n| b.assume(n.lt(n)));
    refused("not a known function", |b, x, i, _| _ = b.call("system", x.at(i)));
    refused("takes 2 arguments", |b, x, i, _| _ = b.call("pow", x.at(i)));
    refused("100000 operations", |_, x, i, _| _ = (0..64).fold(x.at(i), |a, _| a * a));
    refused("500 levels", |_, x, i, _| _ = (0..9999).fold(x.at(i), |a, _| a + 1));
}

#[test]
fn a_value_stays_in_its_loop_and_its_builder() {
    let error = in_loop(|b, x, _, n| {
        let mut escaped = n;
        b.for_range("j", 0, n, |j| escaped = j);
        b.for_range("j", 0, n, |_| b.assign(x.at(escaped), 0.0));
    });
    assert_eq!(error.unwrap_err().cause(), "the counter `j` has no value here");

    let (first, second) = (Builder::new(), Builder::new());
    second.array("x", Type::F64, [first.parameter("n")]);
    assert_eq!(second.finish().unwrap_err().cause(), "this value belongs to another builder");
}

#[test]
fn the_deepest_expression_fits_the_stack_of_a_thread() {
    in_loop(|b, x, i, _| {
        b.assign(x.at((0..490).fold(i, |i, _| i + 0)), (0..490).fold(x.at(i), |a, _| a + 1));
        let all = (0..490).fold(x.at(i).gt(0), |all, _| !all);
        b.assign(x.at(i), all.select(1, 2));
    })
    .unwrap();
}

#[test]
fn what_fails_for_some_parameters_is_assumed_not_to() {
    let short = in_loop(|b, x, i, _| b.assign(x.at(i), b.array("y", Type::F64, [b.parameter("m")]).at(i)));
    assert_equal(&short.unwrap().assumptions, "[n, m] -> { : n <= 0 or n <= m }");

    let unset = in_loop(|b, x, i, n| {
        let t = b.variable("t", Type::F64);
        b.when(n.gt(5), || b.assign(t, 1.0));
        b.assign(x.at(i), t);
    });
    assert_equal(&unset.unwrap().assumptions, "[n] -> { : n <= 0 or n > 5 }");

    let guarded =
        in_loop(|b, x, i, _| b.assign(x.at(i), (i.gt(0) & x.at(i - 1).lt(0)).select(x.at(i - 1), 0)));
    assert_equal(&guarded.unwrap().assumptions, "{ : }");
}

#[test]
fn steps_and_conditions_shape_the_domain() {
    let scop = in_loop(|b, x, i, n| {
        b.for_step("j", n - 1, i.max(2), -3, |j| b.when(((j - 9) / 2).ne(0), || b.assign(x.at(j), 0.0)));
    });
    let program = scop.unwrap().program;
    let expected =
        "[n] -> { S0[i, j] : 0 <= i < j < n and j > 2 and (n - 1 - j) mod 3 = 0 and (j < 8 or j > 10) }";
    assert_equal(&program.statements[0].domain, expected);
    assert!(
        program
            .schedule
            .flat_schedule()
            .unwrap()
            .is_subset(&"{ S0[i, j] -> [i, -j] }".parse().unwrap())
            .unwrap()
    );
}
