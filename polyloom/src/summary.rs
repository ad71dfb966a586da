//! The reports of a whole build, summed up.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use crate::{Error, Note, Report, Result, Status};

/// How many reasons are listed.
const MAX_REASONS: usize = 12;

/// What became of the regions of many files, and the commonest reasons why not more.
///
/// ```
/// use polyloom::{Emit, Options, Source, Summary, Target, scop::c};
///
/// let text = "int rand(void);\nvoid f(int *a) {\n#pragma scop\n  a[0] = rand();\n#pragma endscop\n}";
/// let file = Source::from_bytes("f.c", text.into(), &c::Options::default())?;
/// let log = file.optimize(Emit::C, &Options::new(Target::native()))?.report.to_json();
/// let summary = Summary::of_log("build.log", &log)?.to_string();
/// assert!(summary.starts_with("1 file, 1 region: 0 rewritten, 0 left as written, 1 refused"));
/// # Ok::<(), polyloom::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Summary(Vec<Report>);

/// The regions that share a reason.
struct Reason {
    count: usize,
    example: String,
    remedy: String,
}

/// The message without the names and numbers that differ from one region to the next.
fn kind_of(message: &str) -> String {
    const CONSTRUCTS: [&str; 9] =
        ["break", "continue", "goto", "return", "do", "volatile", "noinline", "inline", "long double"];
    let general = message.split(';').next().unwrap_or_default().split(", at ").next().unwrap_or_default();
    let part = |(position, part): (usize, &str)| match position % 2 {
        0 => part.to_owned(),
        _ if CONSTRUCTS.contains(&part) || part.starts_with('#') => format!("`{part}`"),
        _ => "`...`".to_owned(),
    };
    general.split('`').enumerate().map(part).collect()
}

/// The messages of the GNU assembler may start with `{standard input}`.
fn is_report(line: &str) -> bool {
    line.starts_with('{') && !line.starts_with("{standard input}")
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Summary {
    /// Reads one [JSON report](Report::to_json) from each line that starts with a brace. Other lines,
    /// such as the compiler's messages, are passed over. Of several reports on one text, the last counts.
    ///
    /// # Errors
    /// With the line and the column, if such a line is no report.
    pub fn of_log(name: &str, log: &str) -> Result<Self> {
        let mut reports = BTreeMap::new();
        for (line, text) in
            (1..).zip(log.trim_start_matches('\u{feff}').lines()).filter(|(_, text)| is_report(text))
        {
            let report = Report::from_json(text)
                .map_err(|(column, cause)| Error::new(format!("{name}:{line}:{column}: {cause}")))?;
            // Files in two directories may have one name.
            let functions: Vec<_> = report.regions.iter().map(|region| region.function.clone()).collect();
            reports.insert((report.file.clone(), functions), report);
        }
        Ok(Self(reports.into_values().collect()))
    }

    fn reasons(&self) -> Vec<(String, Reason)> {
        let mut reasons = HashMap::<String, Reason>::new();
        let mut add = |message: &str, example: String, remedy: &str| {
            reasons
                .entry(kind_of(message))
                .or_insert(Reason { count: 0, example, remedy: remedy.to_owned() })
                .count += 1;
        };
        for Report { file, regions, skipped } in &self.0 {
            if let Some(cause) = skipped {
                add(cause, file.clone(), "build this file with -O2 or -O3, and without that option");
            }
            for region in regions.iter().filter(|region| region.status != Status::Optimized) {
                let (note, remedy) = match region.status {
                    Status::Unchanged => (
                        region.notes.first().filter(|note| note.message == Note::TOO_LITTLE),
                        "none is needed: the compiler already does as well",
                    ),
                    _ => (
                        region.notes.first(),
                        "move this construct out of the loop, or mark the loops further in",
                    ),
                };
                let line = note.and_then(|note| note.line).filter(|_| region.in_header.is_none());
                let example = line.map_or_else(|| region.place(file), |line| format!("{file}:{line}"));
                let message = note.map_or("no recipe gains enough", |note| &note.message);
                // An error has its advice behind a semicolon.
                let advice = message
                    .split_once("; ")
                    .map(|(_, advice)| advice)
                    .filter(|it| it.ends_with("would help"));
                add(
                    message,
                    example,
                    note.and_then(|note| note.help.as_deref()).or(advice).unwrap_or(remedy),
                );
            }
        }
        let mut reasons: Vec<_> = reasons.into_iter().collect();
        reasons.sort_by(|(a, x), (b, y)| (y.count, a).cmp(&(x.count, b)));
        reasons
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let regions =
            || self.0.iter().flat_map(|report| report.regions.iter().map(move |region| (report, region)));
        let count =
            |wanted: &[Status]| regions().filter(|(_, region)| wanted.contains(&region.status)).count();
        writeln!(
            f,
            "{}, {}: {} rewritten, {} left as written, {} refused",
            counted(self.0.len(), "file"),
            counted(regions().count(), "region"),
            count(&[Status::Optimized]),
            count(&[Status::Unchanged, Status::Failed]),
            count(&[Status::Refused]),
        )?;
        let rewritten = regions().filter(|(_, region)| region.status == Status::Optimized);
        for (position, (report, region)) in rewritten.enumerate() {
            let title = if position == 0 { "\nrewritten:\n" } else { "" };
            writeln!(f, "{title}  {} in {}", region.place(&report.file), region.function)?;
        }
        for (position, (reason, Reason { count, example, remedy })) in
            self.reasons().iter().take(MAX_REASONS).enumerate()
        {
            let title = if position == 0 { "\ncommonest reasons:\n" } else { "" };
            writeln!(f, "{title}{count:6}  {reason}\n        as at {example}\n        remedy: {remedy}")?;
        }
        Ok(())
    }
}
