//! What holds the kernels that gain little.

use super::peaks::Peaks;
use super::roofline::Work;
use super::table::{cell, markdown};

/// A kernel that gains less gets a row.
const MAX_SPEEDUP: f64 = 2.0;
const HEADINGS: [&str; 7] =
    ["below 2x", "arithmetic", "all operations", "loads", "stores", "chain", "caches and memory"];

#[derive(Default)]
pub struct Shortfalls(Vec<Vec<String>>);

impl Shortfalls {
    /// `seconds` is the time of one run of the region. The unit that is busy for the longest is in bold.
    pub fn note(&mut self, name: &str, speedup: f64, seconds: f64, work: &Work, peaks: &Peaks) {
        if speedup >= MAX_SPEEDUP {
            return;
        }
        let (streaming, level) = work.streaming(peaks);
        let [operations, loads, stores, chain] = work.as_written.seconds(peaks);
        let times = [work.computing(peaks).0, operations, loads, stores, chain, streaming];
        let longest = times.into_iter().fold(0.0, f64::max);
        let share = |time: f64| match cell((time >= 0.005 * seconds).then_some(time / seconds)) {
            text if time == longest => format!("**{text}**"),
            text => text,
        };
        let mut row: Vec<String> = [format!("`{name}`")].into_iter().chain(times.map(share)).collect();
        *row.last_mut().expect("there are columns") += &format!(" ({level})");
        self.0.push(row);
    }

    pub fn table(self) -> String {
        markdown(&HEADINGS, self.0)
    }
}
