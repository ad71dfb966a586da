//! What was done to each region, as data, as JSON, and in the style of rustc.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use polyloom_optimizer::Remark;
use polyloom_scop::c::Refusal;
use serde::{Deserialize, Serialize};

/// Of the JSON.
const VERSION: u32 = 1;

/// What became of a region. See [`Report`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// Fast code runs in its place whenever the run-time checks pass.
    Optimized,
    /// It was modelled, and no better order was found.
    Unchanged,
    /// It was modelled, but the budget ran out or no safe code could be made.
    Failed,
    /// It could not be modelled.
    Refused,
}

/// One thing that was done, or one reason why not. See [`Report`] for an example.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// The line that it is about, unless that is the whole region.
    pub line: Option<u32>,
    /// The column, if it is about one construct.
    pub column: Option<u32>,
    /// Whether it explains what was not done.
    pub missed: bool,
    /// What happened.
    pub message: String,
    /// What the user could change.
    pub help: Option<String>,
    #[serde(skip)]
    pub(crate) width: usize,
}

impl Note {
    /// Why an unmarked region stays as written although a recipe is ahead.
    pub(crate) const TOO_LITTLE: &str = "it would gain too little for its code";

    pub(crate) fn done(message: String) -> Self {
        Self { line: None, column: None, missed: false, message, help: None, width: 0 }
    }

    pub(crate) fn missed(message: String) -> Self {
        Self { missed: true, ..Self::done(message) }
    }

    pub(crate) fn of_refusal(refusal: &Refusal) -> Self {
        let Refusal { location, cause, help, .. } = refusal;
        let (line, column, width) = (Some(location.line), Some(location.column), location.bytes.len());
        Self { line, column, width, help: help.clone(), ..Self::missed(cause.clone()) }
    }

    pub(crate) fn of_remark(remark: &Remark) -> Self {
        let line = (remark.line > 0).then_some(remark.line);
        Self {
            line,
            missed: remark.is_missed,
            help: remark.help.clone(),
            ..Self::done(remark.message.clone())
        }
    }
}

/// Prints as one line, such as `line 12: tiled (help: ...)`.
impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.iter().try_for_each(|line| write!(f, "line {line}: "))?;
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " (help: {help})"))
    }
}

/// The part of a [`Report`] that is about one region. See there for an example.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RegionReport {
    /// The C function around it, or else its own name.
    pub function: String,
    /// The line at which it starts.
    pub line: u32,
    /// The column at which it starts.
    pub column: u32,
    /// If it lies in a file that is included at that line: the file and the line there, as `a.h:12`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_header: Option<String>,
    /// Whether the user asked for it, as by pragmas.
    pub marked: bool,
    /// What became of it.
    pub status: Status,
    /// What was done, and why not more.
    pub notes: Vec<Note>,
}

impl RegionReport {
    /// Whether the user asked for this region, and it could not be handled.
    fn is_warning(&self) -> bool {
        self.marked && matches!(self.status, Status::Refused | Status::Failed)
    }

    /// Where it is, if the report is about `file`.
    pub(crate) fn place(&self, file: &str) -> String {
        self.in_header.clone().unwrap_or_else(|| format!("{file}:{}", self.line))
    }

    fn title(&self) -> String {
        let place = if self.function.is_empty() { String::new() } else { format!(" in `{}`", self.function) };
        let place = place + &self.in_header.as_ref().map_or(String::new(), |header| format!(" at {header}"));
        match self.status {
            Status::Optimized => format!("optimized a region{place}"),
            Status::Refused => format!("a region{place} cannot be modelled, and stays as written"),
            Status::Unchanged | Status::Failed => format!("a region{place} stays as written"),
        }
    }

    /// The lines that the notes are about, then the notes that are about none.
    fn render(&self, level: Level, path: &str, lines: &[&str]) -> String {
        let mut numbers: Vec<u32> = self.notes.iter().filter_map(|note| note.line).collect();
        if numbers.is_empty() {
            numbers.push(self.line);
        }
        numbers.sort_unstable();
        numbers.dedup();
        // Only the main file is at hand to quote.
        numbers.retain(|_| self.in_header.is_none());
        let mut group = annotate_snippets::Group::with_title(level.primary_title(self.title()));
        for number in numbers {
            let line = lines.get((number as usize).wrapping_sub(1)).copied().unwrap_or_default();
            let mut snippet = Snippet::source(line).line_start(number as usize).path(path);
            let mut notes = self.notes.iter().filter(|note| note.line == Some(number)).peekable();
            if notes.peek().is_none() {
                snippet = snippet.annotation(AnnotationKind::Primary.span(span(line, None, 0)));
            }
            for note in notes {
                let span = span(line, note.column, note.width);
                snippet = snippet.annotation(AnnotationKind::Primary.span(span).label(&note.message));
            }
            group = group.element(snippet);
        }
        let unquoted = self.notes.iter().filter(|note| note.line.is_none() || self.in_header.is_some());
        group = group.elements(unquoted.map(|note| match note.line.filter(|_| note.column.is_none()) {
            Some(line) => Level::NOTE.message(format!("line {line}: {}", note.message)),
            None => Level::NOTE.message(&note.message),
        }));
        let helps: std::collections::BTreeSet<_> =
            self.notes.iter().filter_map(|note| note.help.as_ref()).collect();
        group = group.elements(helps.into_iter().map(|help| Level::HELP.message(help)));
        Renderer::plain().render(&[group]) + "\n\n"
    }
}

/// The bytes of `line` to underline: from a column on, or else all but the blanks around it.
fn span(line: &str, column: Option<u32>, width: usize) -> Range<usize> {
    let Some(column) = column else {
        let start = line.len() - line.trim_start().len();
        return start..start + line.trim().len();
    };
    let start = line.char_indices().nth(column as usize - 1).map_or(line.len(), |(at, _)| at);
    start..line.ceil_char_boundary(start + width)
}

/// What was done to the regions of a file.
///
/// ```
/// use polyloom::{Emit, Options, Source, Target, scop::c};
///
/// let text = "void f(int *p) {\n#pragma scop\n  for (;;) p[0]++;\n#pragma endscop\n}";
/// let file = Source::from_bytes("f.c", text.into(), &c::Options::default())?;
/// let report = file.optimize(Emit::C, &Options::new(Target::native()))?.report;
/// assert_eq!(report.regions[0].status, polyloom::Status::Refused);
/// assert_eq!(report.regions[0].notes[0].line, Some(3));
/// assert!(report.warnings(file.bytes()).contains("^^^ this loop has no condition"));
/// # Ok::<(), polyloom::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The name of the file.
    pub file: String,
    /// In the order of the file.
    pub regions: Vec<RegionReport>,
    /// Why the wrapper did not look for regions in it.
    pub skipped: Option<String>,
}

impl Report {
    pub(crate) fn new(file: &str, regions: Vec<RegionReport>) -> Self {
        Self { file: file.to_owned(), regions, skipped: None }
    }

    /// All of it for people to read, with lines quoted from `source`.
    pub fn to_text(&self, source: &[u8]) -> String {
        match &self.skipped {
            Some(cause) => format!("note: {} stays as written: {cause}\n", self.file),
            None => self.render(source, |_| true),
        }
    }

    /// The same for those marked regions alone that were refused or failed.
    pub fn warnings(&self, source: &[u8]) -> String {
        self.render(source, RegionReport::is_warning)
    }

    /// All of it as one line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::json!({ "version": VERSION, "file": self.file, "skipped": self.skipped, "regions": self.regions }).to_string()
    }

    /// The inverse of [`to_json`](Self::to_json). The error has a column.
    pub(crate) fn from_json(line: &str) -> Result<Self, (usize, String)> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let located = |error: serde_json::Error| {
            (error.column(), error.to_string().replace(&format!(" at line 1 column {}", error.column()), ""))
        };
        match serde_json::from_str(line).map_err(located)? {
            Header { version: VERSION } => serde_json::from_str(line).map_err(located),
            Header { version } => {
                Err((1, format!("the report has version {version}, and only {VERSION} is known")))
            }
        }
    }

    /// How many regions were optimized.
    pub fn optimized(&self) -> usize {
        self.regions.iter().filter(|region| region.status == Status::Optimized).count()
    }

    /// Records that the optimized code was not used after all.
    pub(crate) fn withdraw(&mut self, cause: &str) {
        for region in self.regions.iter_mut().filter(|region| region.status == Status::Optimized) {
            (region.status, region.notes) = (Status::Failed, vec![Note::missed(cause.to_owned())]);
        }
    }

    fn render(&self, source: &[u8], wanted: impl Fn(&RegionReport) -> bool) -> String {
        let text = String::from_utf8_lossy(source).replace("\r\n", "\n");
        let lines: Vec<&str> = text.trim_start_matches('\u{feff}').split(['\n', '\r']).collect();
        let level = |region: &RegionReport| if region.is_warning() { Level::WARNING } else { Level::NOTE };
        let regions = self.regions.iter().filter(|region| wanted(region));
        regions.map(|region| region.render(level(region), &self.file, &lines)).collect()
    }
}
