//! The C programs of `bench/kernels`: their header comments, their builds, and the check of their results.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::process::{Output, clang, command, entries, on_all_cores, output};

const FOLDER: &str = "bench/kernels";
/// A build that neither fuses nor reorders, so that every bit is determined.
const EXACT: &str = "gcc -O2 -march=native -ffp-contract=off";

pub struct Kernel {
    /// `group/name`.
    pub name: String,
    pub path: PathBuf,
    text: String,
}

/// The way from a source to the compiler.
#[derive(Clone, Copy)]
pub enum Route {
    Direct,
    /// Without its pragmas, through `polyloom cc`.
    Wrapper,
    /// Through `polyloom opt` with these options.
    Opt(&'static str),
    Llvm,
    Rust,
}

/// The programs in these groups, or in all if there is none.
pub fn kernels(groups: &[&str]) -> Result<Vec<Kernel>> {
    let mut all = Vec::new();
    for folder in entries(FOLDER)?.iter().filter(|path| path.is_dir()) {
        if groups.is_empty() || groups.iter().any(|group| folder.ends_with(group)) {
            for path in entries(folder)? {
                let name = path.strip_prefix(FOLDER)?.with_extension("").display().to_string();
                all.push(Kernel {
                    name,
                    text: String::from_utf8_lossy(&fs::read(&path)?).into_owned(),
                    path,
                });
            }
        }
    }
    Ok(all)
}

/// The arguments for a size such as `7,13,11`, or `-`.
pub fn arguments(size: &str) -> impl Iterator<Item = &str> {
    size.split(',').filter(|argument| *argument != "-")
}

/// The command that runs a program at a size. A program that hangs fails.
pub fn at_size(program: &Path, size: &str) -> Command {
    let mut run = command("timeout 600");
    run.arg(program).args(arguments(size));
    run
}

impl Kernel {
    /// The words of all lines `// key: ...`.
    pub fn header(&self, key: &str) -> Vec<&str> {
        let prefix = format!("// {key}:");
        self.text
            .lines()
            .filter_map(|line| line.strip_prefix(&prefix))
            .flat_map(str::split_whitespace)
            .collect()
    }

    /// The value of a formula in the names of the arguments.
    pub fn evaluate(&self, formula: &str, size: &str) -> Result<u64> {
        let arguments = self.header("args").into_iter().zip(size.split(','));
        Ok(output(command("sh -c").arg(format!("echo $(({formula}))")).envs(arguments))?
            .stdout
            .trim()
            .parse()?)
    }

    fn flags(&self) -> Vec<String> {
        let defines = self.header("defines").into_iter().map(|define| format!("-D{define}"));
        // A copy of the program must find what lies beside it.
        let beside = self.path.parent().map(|folder| format!("-I{}", folder.display()));
        defines.chain([format!("-I{FOLDER}")]).chain(beside).collect()
    }

    /// `polyloom opt` on the program, for a build with `compiler`.
    pub fn opt(&self, polyloom: &Path, compiler: &str) -> Command {
        let mut opt = Command::new(polyloom);
        opt.arg("opt").arg(&self.path).args(self.flags()).env("CC", compiler);
        opt.args((self.header("model") == ["must"]).then_some("--strict"));
        opt
    }

    /// Builds `program`, beside which it leaves other files. Returns the seconds that the last command took.
    pub fn build(&self, polyloom: &Path, route: Route, compiler: &str, program: &Path) -> Result<f64> {
        let flags = self.flags();
        let [source, llvm, rust, module] =
            ["c", "ll", "rs", "a"].map(|ending| program.with_extension(ending));
        let opt = |options: &str| {
            let mut opt = self.opt(polyloom, compiler);
            opt.args(options.split_whitespace());
            opt
        };
        let mut build = command(compiler);
        match route {
            Route::Direct => _ = build.arg(&self.path),
            Route::Wrapper => {
                fs::write(&source, self.text.replace("#pragma scop", "").replace("#pragma endscop", ""))?;
                build = Command::new(polyloom);
                build.arg("cc").args(compiler.split_whitespace()).arg(&source);
            }
            Route::Opt(options) => {
                output(opt(options).arg("-o").arg(&source))?;
                build.arg(&source);
            }
            Route::Llvm => {
                output(opt("--contract --emit llvm -o").arg(&llvm).arg("--host").arg(&source))?;
                output(
                    command(&format!("{} -c -O3 -march=native -fPIC", clang()))
                        .arg(&llvm)
                        .arg("-o")
                        .arg(&module),
                )?;
                build.args([&source, &module]);
            }
            Route::Rust => {
                output(opt("--contract --emit rust -o").arg(&rust).arg("--host").arg(&source))?;
                let rustc = "rustc --edition=2021 --crate-type=staticlib -Copt-level=3 -Ctarget-cpu=native -Cpanic=abort";
                output(command(rustc).arg(&rust).arg("-o").arg(&module))?;
                build.args([&source, &module]);
            }
        }
        Ok(output(build.arg("-std=gnu11").args(&flags).arg("-o").arg(program).args(["-lm", "-pthread"]))?
            .seconds)
    }

    /// Fails unless the program prints the same before and after `polyloom opt`, at each size.
    pub fn check(&self, polyloom: &Path, sizes: &[&str]) -> Result {
        let folder = tempfile::tempdir()?;
        let [before, after] = ["before", "after"].map(|name| folder.path().join(name));
        self.build(polyloom, Route::Direct, EXACT, &before)?;
        self.build(polyloom, Route::Opt(""), EXACT, &after)?;
        if sizes.is_empty() {
            return Err(format!("{} names no size", self.name).into());
        }
        sizes.iter().try_for_each(|size| self.compare(&before, &after, size).map(drop))
    }

    /// Runs two builds once. They must print the same. Returns the seconds of each whole run.
    pub fn compare(&self, before: &Path, after: &Path, size: &str) -> Result<[f64; 2]> {
        let (expected, found) = (output(&mut at_size(before, size))?, output(&mut at_size(after, size))?);
        self.expect_same(size, &expected, &found)?;
        Ok([expected.seconds, found.seconds])
    }

    pub fn expect_same(&self, size: &str, expected: &Output, found: &Output) -> Result {
        if expected.stdout.is_empty() || expected.stdout != found.stdout {
            return Err(format!(
                "{} at {size}: expected\n{}found\n{}",
                self.name, expected.stdout, found.stdout
            )
            .into());
        }
        Ok(())
    }
}

pub fn check_all(polyloom: &Path) -> Result {
    let all = kernels(&[])?;
    on_all_cores(&all, |kernel| kernel.check(polyloom, &kernel.header("check")))?;
    println!("kernels: {} programs print the same", all.len());
    Ok(())
}
