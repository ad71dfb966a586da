//! `polyloom tune`, and builds that read its file. The programs bring a clock of their own, so nothing is timed.

mod sandbox;

use sandbox::{Sandbox, succeed, text};

const KERNEL: &str = "struct shape { int rows, columns; };
void sums(const struct shape *s, double *restrict sum, const double *restrict a) {
  for (int j = 0; j < s->columns; j++)
    for (int i = 1; i < s->rows; i++)
      sum[j] += a[i * s->columns + j];
}
";

/// A call takes 2 ms, or 1 ms in a program whose name is in `$FAST`.
const MAIN: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
struct shape { int rows, columns; };
void sums(const struct shape *, double *, const double *);
static long step = 2000000, now;
int clock_gettime(clockid_t clock, struct timespec *t) {
  now += step;
  t->tv_sec = now / 1000000000, t->tv_nsec = now % 1000000000;
  return 0;
}
static int is_in(const char *variable, const char *path) {
  return getenv(variable) && strstr(getenv(variable), strrchr(path, '/') + 1);
}
int main(int argc, char **argv) {
  static double sum[100], a[100 * 100];
  struct shape s = { atoi(argv[1]), atoi(argv[2]) };
  if (is_in("FAST", argv[0])) step /= 2;
  for (int i = 0; i < 100 * 100; i++) a[i] = 1.0 / (i + 3);
  if (s.rows) sums(&s, sum, a);
  if (!getenv("SILENT")) printf("%a %a %d\n", sum[0], sum[1], is_in("WRONG", argv[0]));
  return 0;
}
"#;

const FILE: &str = "polyloom-tuned.toml";

fn project() -> Sandbox {
    Sandbox::with(&[("sums.c", KERNEL), ("main.c", MAIN)])
}

fn tune(sandbox: &Sandbox, run: &str) -> std::process::Command {
    let mut command = sandbox.polyloom("tune sums.c --recipes 1 --rounds 2 --run");
    command.args([run, "--", "-O2", "main.c"]);
    command
}

#[track_caller]
fn refusal(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", text(&output.stderr));
    text(&output.stderr)
}

/// The report on `sums.c` in a build with these flags.
fn report(sandbox: &Sandbox, options: &str, flags: &str) -> String {
    let mut build = sandbox.polyloom(&format!("cc cc {flags} sums.c main.c -o program"));
    text(&succeed(build.env("POLYLOOM_FLAGS", format!("--report text --tuned {FILE} {options}"))).stderr)
}

/// Whether generated code runs at these sizes, and what the program prints.
fn run(sandbox: &Sandbox, sizes: &str) -> (bool, String) {
    let mut program = sandbox.command(sandbox.path().join("program").to_str().unwrap(), sizes);
    let output = succeed(program.env("POLYLOOM_TRACE", "1"));
    (text(&output.stderr).contains("sums.c:3: the fast code ran"), text(&output.stdout))
}

#[test]
fn a_winner_runs_at_its_sizes_and_the_cost_model_decides_at_others() {
    let sandbox = project();
    succeed(&mut sandbox.polyloom("cc cc -O2 sums.c main.c -o program"));
    let sizes = ["90 80", "91 80", "2 2", "2 3"];
    let before = sizes.map(|sizes| run(&sandbox, sizes));
    assert_eq!(before.clone().map(|run| run.0), [true, true, false, false]);

    // The first challenger is the source where the cost model chose a recipe, and else the best recipe.
    for sizes in ["90 80", "2 2"] {
        let printed = text(&succeed(tune(&sandbox, sizes).env("FAST", "challenger-1 tuned")).stdout);
        assert!(printed.contains("2.00ms  the cost model's choice\n"), "{printed}");
        assert!(printed.contains("1.00ms  the winner\n"), "{printed}");
    }
    let notes = report(&sandbox, "", "-O2");
    assert!(notes.contains("the source won when it was timed at s_columns=80,s_rows=90"), "{notes}");
    let after = sizes.map(|sizes| run(&sandbox, sizes));
    assert_eq!(after.clone().map(|run| run.0), [false, true, true, false]);
    assert_eq!(after.map(|run| run.1), before.map(|run| run.1));

    // A lead that does not last is none, and the new result replaces the old.
    let printed = text(&succeed(tune(&sandbox, "90 80").env("FAST", "challenger-1")).stdout);
    assert!(printed.contains("the cost model's choice, kept"), "{printed}");
    assert_eq!(sandbox.read(FILE).matches("[[winner]]").count(), 2);
    report(&sandbox, "", "-O2");
    assert!(run(&sandbox, "90 80").0);
}

#[test]
fn a_winner_follows_its_region_and_is_otherwise_ignored_with_the_reason() {
    let sandbox = project();
    succeed(tune(&sandbox, "2 2").env("FAST", "challenger-1 tuned"));
    let stored = sandbox.read(FILE);
    let recipe = stored.lines().find(|line| line.starts_with("recipe")).unwrap();
    let expect = |source: &str, file: &str, options: &str, flags: &str, expected: &str| {
        std::fs::write(sandbox.path().join("sums.c"), source).unwrap();
        std::fs::write(sandbox.path().join(FILE), file).unwrap();
        let notes = report(&sandbox, options, flags);
        assert!(notes.contains(expected), "{expected}\n{notes}");
        assert_eq!(notes.contains("ignored"), !notes.contains(" won "), "{notes}");
    };
    let (moved, changed) = (format!("/* A comment. */\n\n{KERNEL}"), KERNEL.replace("+=", "-="));
    let edited = format!("\u{feff}{}", stored.replace('\n', "\r\n"));
    expect(&moved, &edited, "", "-O2 -g", "won when it was timed at s_columns=2,s_rows=2");
    expect(&changed, &stored, "", "-O2", "the loops of `sums` have changed");
    expect(KERNEL, &stored, "", "-O3", "-O2, 128-bit vectors");
    expect(KERNEL, &stored, "--no-tile", "-O2", "an option makes one recipe run at all sizes");
    for (old, new, reason) in [
        ("target = \"", "target = \"0", "they were timed for another target"),
        ("release = \"", "release = \"9", "timed them"),
        (recipe, "recipe = 'unpacked'", "it is not proposed for this region"),
        ("s_rows", "rows", "the region has other sizes"),
        ("s_rows = 2", "s_rows = 5000000000", "it cannot run at these sizes"),
    ] {
        expect(KERNEL, &stored.replace(old, new), "", "-O2", reason);
    }

    std::fs::write(sandbox.path().join(FILE), &stored).unwrap();
    for (emit, expected) in [("c", " won when"), ("llvm", "they were timed as C")] {
        let mut opt =
            sandbox.polyloom(&format!("opt sums.c --auto --report text --tuned {FILE} --emit {emit}"));
        assert!(text(&succeed(opt.env("CC", "cc -O2")).stderr).contains(expected), "{emit}");
    }
}

#[test]
fn dependency_files_stay_the_compiler_s_and_a_cache_sees_new_winners() {
    let sandbox = project();
    let launcher = if sandbox.command("ccache", "--version").output().is_ok() { "ccache" } else { "" };
    let compile = || {
        let mut command = sandbox.polyloom(&format!("cc {launcher} cc -O2 -MD -c sums.c"));
        command.env("CCACHE_DIR", sandbox.path().join("cache"));
        succeed(command.env("POLYLOOM_FLAGS", format!("--tuned {FILE}")));
        (std::fs::read(sandbox.path().join("sums.o")).unwrap(), sandbox.read("sums.d"))
    };
    succeed(&mut sandbox.command("cc", "-O2 -MD -c sums.c"));
    let dependencies = sandbox.read("sums.d");
    std::fs::write(sandbox.path().join(FILE), "version = 1").unwrap();
    let untuned = compile();
    succeed(&mut tune(&sandbox, "90 80"));
    assert!(compile() == untuned, "a choice that is kept changes nothing");
    succeed(tune(&sandbox, "2 2").env("FAST", "challenger-1 tuned"));
    let tuned = compile();
    assert!(tuned.0 != untuned.0 && compile() == tuned);
    assert_eq!([tuned.1, untuned.1], [dependencies.clone(), dependencies]);
}

#[test]
fn nothing_is_stored_without_times_and_equal_results() {
    let sandbox = project();
    let mut wrong = tune(&sandbox, "90 80");
    assert!(refusal(wrong.env("WRONG", "compared")).contains("the results differ, first in line 1"));
    assert!(refusal(tune(&sandbox, "90 80").env("SILENT", "1")).contains("the program prints nothing"));
    assert!(refusal(&mut tune(&sandbox, "0 0")).contains("no region ran for 100 microseconds"));
    assert!(refusal(tune(&sandbox, "90 80").arg("-Os")).contains("`-Os` does not ask for speed"));
    assert!(
        refusal(&mut sandbox.polyloom("tune sums.c --recipe plain")).contains("one recipe run at all sizes")
    );
    assert!(refusal(&mut sandbox.polyloom("tune sums.c")).contains("building the original program failed"));
    assert!(!sandbox.path().join(FILE).exists());
}

#[test]
fn a_damaged_file_is_refused_with_its_place_and_is_not_overwritten() {
    let sandbox = project();
    let entry = "[[winner]]\nfile = ''\nfunction = ''\nmodel = ''\ntarget = ''\nbuild = ''\nrelease = ''\nrecipe = ''\n";
    for (content, expected) in [
        (String::new(), "1:1: missing field `version`"),
        ("version = 2\nnew = 1".to_owned(), "1:11: only version 1 is known"),
        ("version = 1\n\n  speed = 3".to_owned(), "3:3: unknown field `speed`"),
        ("version = 1\n<<<<<<< ours".to_owned(), "2:"),
        (format!("version = 1\n{entry}"), "2:1: missing field `sizes`"),
        (format!("version = 1\n{entry}sizes = {{ n = 'x' }}"), "10:15: invalid type"),
        (format!("version = 1\n{entry}sizes = {{ n = -9000000000000 }}"), "2:1: a size must be within"),
        (format!("version = 1\n{entry}sizes = {{}}\n{entry}sizes = {{}}"), "11:1: this region has a winner"),
    ] {
        std::fs::write(sandbox.path().join(FILE), &content).unwrap();
        for mut command in [sandbox.polyloom(&format!("opt sums.c --tuned {FILE}")), tune(&sandbox, "90 80")]
        {
            let message = refusal(&mut command);
            assert!(message.starts_with(&format!("error: {FILE}:{expected}")), "{message}");
        }
        assert_eq!(sandbox.read(FILE), content);
    }
    assert!(refusal(&mut sandbox.polyloom("opt sums.c --tuned none.toml")).contains("cannot read none.toml"));
}
