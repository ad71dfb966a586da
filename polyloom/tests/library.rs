//! The builder, the stages and threads, through the facade.

mod sandbox;

use polyloom::presburger::{Budget, Map, Set};
use polyloom::{Builder, Options, Plan, Scop, Target, Type};
use sandbox::Sandbox;

fn options() -> Options {
    Options::new(Target::named("x86-64-v2").unwrap())
}

/// Four kinds of nest, each with several constants.
fn program(number: i64) -> Scop {
    let b = Builder::new();
    let n = b.parameter("n");
    let [x, y] = ["x", "y"].map(|name| b.array(name, Type::F32, [n, n]));
    b.for_range("i", 1, n, |i| {
        b.for_range("j", 1, n, |j| match number % 4 {
            0 => b.assign(x.at([j, i]), y.at([i, j]) + number),
            1 => b.assign(x.at([j, i]), x.at([j - 1, i]) * number),
            2 => b.assign(x.at((0, i)), x.at((0, i)) + y.at([j, i]) * number),
            _ => b.when(j.le(i), || b.assign(x.at([i, j]), y.at([i - 1, j]) - number)),
        });
    });
    b.finish().unwrap()
}

#[test]
fn eight_threads_get_what_one_does() {
    let triangle: Set = "[n] -> { S[i, j] : 0 <= j <= i < n }".parse().unwrap();
    let (programs, options) = ((0..8).map(program).collect::<Vec<_>>(), options());
    let work = |number: usize| {
        let access: Map = format!("{{ S[i, j] -> A[i + {number}j] }}").parse().unwrap();
        let last = access.intersect_domain(&triangle).unwrap().reverse().lexmax().unwrap();
        let compiled = polyloom::optimize("f", &programs[number], &options).unwrap();
        let (tree, ast) = (compiled.plan().tree(), compiled.plan().ast().unwrap());
        [
            format!("{last}{tree}{ast}{:?}", compiled.report()),
            compiled.to_c(),
            compiled.to_rust(),
            compiled.to_llvm(),
        ]
    };
    let (serial, start) = ((0..8).map(work).collect::<Vec<_>>(), std::sync::Barrier::new(8));
    std::thread::scope(|scope| {
        for (number, expected) in serial.iter().enumerate() {
            let (work, start) = (&work, &start);
            scope.spawn(move || {
                start.wait();
                assert_eq!(work(number), *expected);
            });
        }
    });
    assert!(serial.windows(2).all(|pair| pair[0][1] != pair[1][1]));
}

#[test]
fn built_operations_mean_what_they_mean_in_rust() {
    let b = Builder::new();
    let (n, flag) = (b.parameter("n"), b.scalar("flag", Type::Bool));
    let (ints, reals) = (b.array("ints", Type::I64, (n, 4)), b.array("reals", Type::F32, [n]));
    let (bytes, sum) = (b.local_array("bytes", Type::U8, [n]), b.variable("sum", Type::F32));
    b.for_range("i", 0, n, |i| b.assign(bytes.at(i), i.cast(Type::U8) * 37 + 200));
    b.assign(sum, 0.1);
    b.for_step("i", n - 1, -1, -1, |i| {
        let byte = bytes.at(i).cast(Type::I64);
        b.assign(ints.at((i, 0)), (i - 5) / 3 * 100 + (i - 5) % 3);
        b.assign(ints.at((i, 1)), (!byte << 2 ^ i).min(-300) / (i + 1));
        b.assign(ints.at((i, 2)), (i.gt(0) & bytes.at(i - 1).gt(99) | !flag).select(i * i, -1));
        b.assign(ints.at((i, 3)), byte.le(128).cast(Type::I64) + i.min(n - i));
        b.assign(sum, sum + b.call("sqrt", i.cast(Type::F32)).max(1.5));
        b.assign(reals.at(i), -sum / 3);
    });
    let scop = b.finish().unwrap();

    let (mut expected, mut sum) = (String::new(), 0.1_f32);
    let byte = |i: i64| i64::from((i as u8).wrapping_mul(37).wrapping_add(200));
    for i in (0..11_i64).rev() {
        sum += (i as f32).sqrt().max(1.5);
        expected += &format!(
            "{} {} {} {} {:x}\n",
            (i - 5) / 3 * 100 + (i - 5) % 3,
            (!byte(i) << 2 ^ i).min(-300) / (i + 1),
            if i > 0 && byte(i - 1) > 99 { i * i } else { -1 },
            i64::from(byte(i) <= 128) + i.min(11 - i),
            (-sum / 3.0).to_bits()
        );
    }
    let main = r#"
        int printf(const char *, ...);
        int main(void) {
          long v[11][4];
          union { float real; unsigned bits; } r[11];
          if (!f(11, 1, v, r) || f(11, 1, v, v)) return 1;
          for (int i = 10; i >= 0; i--) printf("%ld %ld %ld %ld %x\n", v[i][0], v[i][1], v[i][2], v[i][3], r[i].bits);
        }"#;
    let code = polyloom::optimize("f", &scop, &options()).unwrap().to_c() + main;
    assert_eq!(Sandbox::with(&[("main.c", &code)]).build_and_run("main.c"), expected);
}

#[test]
fn each_stage_refuses_what_is_wrong() {
    let refusal = |change: fn(&mut Scop, &mut Options), name: &str| {
        let (mut scop, mut options) = (program(1), options());
        change(&mut scop, &mut options);
        polyloom::optimize(name, &scop, &options).unwrap_err()
    };
    assert!(refusal(|_, options| options.budget = Budget::new().with_steps(10), "f").is_budget_exhausted());
    for (error, cause) in [
        (refusal(|scop, _| scop.program.arrays.clear(), "f"), "access 0 of `S0`: it has no array"),
        (refusal(|_, options| options.optimizer.tile_sizes = vec![0], "f"), "a tile size"),
        (refusal(|_, options| options.optimizer.target.vector_bits = 0, "f"), "`vector_bits` must be"),
        (refusal(|_, _| (), "int"), "is a keyword"),
    ] {
        assert!(error.to_string().contains(cause), "{error}");
        assert!(std::error::Error::source(&error).is_some());
    }

    let plan = Plan::new(&program(1), &options()).unwrap();
    let outer = plan.tree().cursor().child(0).unwrap();
    plan.with_tree(outer.insert_mark("parallel".into()).unwrap().tree()).unwrap();
    let halves = ["{ S0[i, j] : i < 4 }", "{ S0[i, j] : i >= 4 }"].map(|half| half.parse().unwrap());
    plan.with_tree(outer.insert_set(halves.clone()).unwrap().tree()).unwrap();
    for (edited, cause) in [
        (outer.child(0).unwrap().insert_mark("parallel".into()), "at the same time"),
        (outer.insert_filter(halves[0].clone()), "a filter drops"),
        (outer.insert_context("[n] -> { : n = 4 }".parse().unwrap()), "no context"),
        (outer.child(0).unwrap().delete(), "unordered"),
    ] {
        let error = plan.with_tree(edited.unwrap().tree()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn values_can_cross_threads() {
    use polyloom::{backend, optimizer, scop};
    fn is_plain<T: Clone + std::fmt::Debug + Send + Sync + 'static>() {}
    is_plain::<(Plan, polyloom::Compiled, polyloom::Source, polyloom::Output, Options, polyloom::Error)>();
    is_plain::<(Scop, scop::Error, scop::json::Document, scop::jscop::Region, scop::c::SourceFile)>();
    is_plain::<(optimizer::Optimized, optimizer::Error, backend::Kernel, backend::Error)>();
}
