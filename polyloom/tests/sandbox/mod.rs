//! A temporary directory in which to run `polyloom` and the C compiler.

#![allow(dead_code, reason = "each test program uses a part")]

use std::process::{Command, Output};

pub const POLYLOOM: &str = env!("CARGO_BIN_EXE_polyloom");

pub struct Sandbox(tempfile::TempDir);

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[track_caller]
pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}\n{}", text(&output.stderr));
    output
}

impl Sandbox {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        for (name, content) in files {
            let path = sandbox.0.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        sandbox
    }

    /// Adds a shell script that can be run.
    pub fn with_script(self, name: &str, commands: &str) -> Self {
        // Written by a child: a file that this process has open cannot be run after another thread forks.
        let write = format!("printf '#!/bin/sh\\n%s\\n' \"$0\" >{name}; chmod +x {name}");
        succeed(self.command("sh", "-c").args([&write, commands]));
        self
    }

    pub fn path(&self) -> &std::path::Path {
        self.0.path()
    }

    pub fn read(&self, name: &str) -> String {
        text(&std::fs::read(self.0.path().join(name)).unwrap())
    }

    /// `arguments` are separated by blanks.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command.env_remove("CC").env_remove("POLYLOOM_CC").env_remove("POLYLOOM_FLAGS");
        command
    }

    pub fn polyloom(&self, arguments: &str) -> Command {
        self.command(POLYLOOM, arguments)
    }

    /// What a program in the directory prints.
    pub fn run(&self, program: &str) -> String {
        text(&succeed(&mut self.command(self.0.path().join(program).to_str().unwrap(), "")).stdout)
    }

    /// What a C file prints, when it is built without fused multiply-adds.
    pub fn build_and_run(&self, source: &str) -> String {
        succeed(&mut self.command("cc", &format!("-O2 -ffp-contract=off {source} -o program -lm")));
        self.run("program")
    }
}
