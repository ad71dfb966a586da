//! Best times, means and Markdown tables.

use std::process::Command;

use crate::Result;
use crate::process::{Output, output};

/// A program that runs longer than this many seconds is timed once.
const LONG_RUN: f64 = 2.5;

/// Runs the commands in turns, and returns the best that `time` finds for each.
pub fn race(
    commands: &mut [Command],
    rounds: u32,
    time: impl Fn(&Output) -> Result<f64>,
) -> Result<Vec<f64>> {
    let (mut best, mut is_done) = (vec![f64::INFINITY; commands.len()], vec![false; commands.len()]);
    for _ in 0..rounds {
        for ((command, best), is_done) in commands.iter_mut().zip(&mut best).zip(&mut is_done) {
            if !*is_done {
                let run = output(command)?;
                (*best, *is_done) = (best.min(time(&run)?), run.seconds > LONG_RUN);
            }
        }
    }
    Ok(best)
}

/// The numbers in the lines of standard error that start with `key`. There must be one.
pub fn reported(run: &Output, key: &str) -> Result<Vec<f64>> {
    let numbers = run.stderr.lines().filter_map(|line| line.strip_prefix(key)).map(str::parse);
    let numbers = numbers.collect::<std::result::Result<Vec<f64>, _>>()?;
    if numbers.is_empty() { Err(format!("no `{key}` in\n{}", run.stderr).into()) } else { Ok(numbers) }
}

pub fn geometric_mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<f64> = values.into_iter().map(f64::ln).collect();
    (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

/// About three digits, or nothing.
pub fn cell(value: impl Into<Option<f64>>) -> String {
    match value.into() {
        None => String::new(),
        Some(value) => {
            format!("{value:.*}", [100.0, 10.0, 0.1, 0.01].iter().filter(|limit| value < **limit).count())
        }
    }
}

pub fn markdown(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: String = rows.into_iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
    format!("| {} |\n|{}\n{rows}", headings.join(" | "), "---|".repeat(headings.len()))
}

/// Ratios for each program `group/name`. One that does not apply is `None`.
pub struct Ratios<const N: usize> {
    pub headings: [&'static str; N],
    pub rows: Vec<(String, [Option<f64>; N])>,
}

impl<const N: usize> Ratios<N> {
    pub fn new(headings: [&'static str; N]) -> Self {
        Self { headings, rows: Vec::new() }
    }

    /// Also shows the row, as a whole table takes minutes.
    pub fn push(&mut self, name: &str, values: [Option<f64>; N]) {
        eprintln!("{name}: {}", values.map(cell).join(", "));
        self.rows.push((name.to_owned(), values));
    }

    /// The geometric mean of a column, over the programs whose names start with `prefix`.
    pub fn mean(&self, prefix: &str, column: usize) -> Option<f64> {
        geometric_mean(
            self.rows.iter().filter(|(name, _)| name.starts_with(prefix)).filter_map(|(_, row)| row[column]),
        )
    }

    /// The least value of a column, and its program, as text.
    pub fn least(&self, column: usize) -> String {
        let values = self.rows.iter().filter_map(|(name, row)| Some((name, row[column]?)));
        let least = values.min_by(|a, b| a.1.total_cmp(&b.1));
        least.map_or(String::new(), |(name, value)| format!("{} (`{name}`)", cell(value)))
    }

    fn row(name: &str, values: [Option<f64>; N]) -> Vec<String> {
        [format!("`{name}`")].into_iter().chain(values.map(cell)).collect()
    }

    fn table(&self, first: &str, rows: impl Iterator<Item = (String, [Option<f64>; N])>) -> String {
        markdown(
            &[&[first], &self.headings[..]].concat(),
            rows.map(|(name, values)| Self::row(&name, values)),
        )
    }

    pub fn by_program(&self) -> String {
        self.table("program", self.rows.iter().cloned())
    }

    /// The same with one more column, which has a text for each program.
    pub fn by_program_with(&self, heading: &str, texts: Vec<String>) -> String {
        let rows = self
            .rows
            .iter()
            .zip(texts)
            .map(|((name, values), text)| [Self::row(name, *values), vec![text]].concat());
        markdown(&[&["program"], &self.headings[..], &[heading]].concat(), rows)
    }

    pub fn by_group(&self) -> String {
        let mut groups: Vec<&str> =
            self.rows.iter().filter_map(|(name, _)| name.split_inclusive('/').next()).collect();
        groups.dedup();
        let means =
            |group: &str| (format!("{group}*"), std::array::from_fn(|column| self.mean(group, column)));
        self.table("geometric mean", groups.into_iter().map(means))
    }
}

#[test]
fn a_group_s_mean_leaves_out_what_does_not_apply() {
    let mut ratios = Ratios::new(["x", "y"]);
    ratios.push("a/one", [Some(2.0), None]);
    ratios.push("a/two", [Some(200.0), Some(0.5)]);
    ratios.push("b/one", [Some(123.4), None]);
    assert_eq!(
        ratios.by_group(),
        "| geometric mean | x | y |\n|---|---|---|\n| `a/*` | 20.0 | 0.50 |\n| `b/*` | 123 |  |\n"
    );
    assert_eq!(ratios.least(0), "2.00 (`a/one`)");
}
