//! The most that one core can do, as `bench/peaks.c` finds it.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use super::table::{cell, markdown};
use crate::Result;
use crate::process::{command, output};

/// The operations in `bench/peaks.c`, and what the tables call them.
const OPERATIONS: [(&str, &str); 6] = [
    ("multiply_add", "multiply-adds"),
    ("dot", "multiply-adds of shorts"),
    ("add", "additions"),
    ("add_min", "additions and minima"),
    ("divide", "divisions"),
    ("chain", "additions that wait for each other"),
];

pub struct Peaks {
    /// For each name that the program prints, operations on single elements or bytes in a second.
    pub rates: HashMap<String, f64>,
    /// The bytes of each, innermost first. Level 1 is the first, and the level behind the last is memory.
    pub caches: Vec<u64>,
}

/// The numbers behind `key = ` in a target file.
fn values(target: &str, key: &str) -> Vec<u64> {
    let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    target.split(&format!("{key} = ")).skip(1).filter_map(number).collect()
}

pub fn operation_name(operation: &str) -> &'static str {
    OPERATIONS.iter().find(|known| known.0 == operation).expect("it is one of the operations").1
}

impl Peaks {
    pub fn measure(polyloom: &Path, rounds: u32) -> Result<Self> {
        let target = output(Command::new(polyloom).arg("target"))?.stdout;
        let (caches, bits) = (values(&target, "bytes"), values(&target, "vector_bits"));
        let (Some(last), [bits]) = (caches.last(), &bits[..]) else {
            return Err(format!("this is no target:\n{target}").into());
        };
        let folder = tempfile::tempdir()?;
        let program = folder.path().join("peaks");
        let mut build = command("gcc -O3 -march=native -Ibench/kernels bench/peaks.c -lm");
        build.args((*bits == 512).then_some("-mprefer-vector-width=512"));
        output(build.arg(format!("-DVECTOR_BYTES={}", bits / 8)).arg("-o").arg(&program))?;

        // Well beyond the level before, and well within a cache that other cores share.
        let within = |level: usize| match level {
            0 => caches[0] / 2,
            _ => (caches[level] / 2).min(4 * caches[level - 1]),
        };
        let buffers = (0..caches.len()).map(within).chain([(8 * last).clamp(256 << 20, 2 << 30)]);
        let mut run = Command::new(&program);
        run.args(buffers.map(|bytes| bytes.to_string()));
        let mut rates = HashMap::new();
        for _ in 0..rounds {
            for (name, rate) in output(&mut run)?.stdout.lines().filter_map(|line| line.split_once(' ')) {
                let best: &mut f64 = rates.entry(name.to_owned()).or_default();
                *best = best.max(rate.parse()?);
            }
        }
        Ok(Self { rates, caches })
    }

    pub fn memory(&self) -> usize {
        self.caches.len() + 1
    }

    pub fn level_name(&self, level: usize) -> String {
        if level == self.memory() { "memory".to_owned() } else { format!("L{level}") }
    }

    pub fn tables(&self) -> String {
        let billions = |name: String| cell(self.rates.get(&name).map(|rate| rate / 1e9));
        let operation = |(key, name): (&str, &str)| {
            [name.to_owned()]
                .into_iter()
                .chain(["f64", "f32", "i32"].map(|ty| billions(format!("{key}_{ty}"))))
                .collect()
        };
        let level = |level| {
            vec![
                self.level_name(level),
                billions(format!("read_{level}")),
                billions(format!("update_{level}")),
            ]
        };
        format!(
            "{}\n{}\nIn L1, vectors that are one element off their alignment load at {} GB/s, and stores under a mask run at {} GB/s.",
            markdown(&["billions a second", "`double`", "`float`", "`int`"], OPERATIONS.map(operation)),
            markdown(&["GB/s", "read", "read and written back"], (1..=self.memory()).map(level)),
            billions("straddle".to_owned()),
            billions("masked_store".to_owned()),
        )
    }
}
