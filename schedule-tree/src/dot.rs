//! From a tree to a Graphviz graph.

use crate::write::parts;
use crate::{Band, Kind, LoopType, Member, Node, ScheduleTree};

/// The characters in a line of a box, unless one constraint has more.
const LINE_WIDTH: usize = 56;

impl ScheduleTree {
    /// The tree in Graphviz's language, for `dot -Tsvg`: a box for each node but the leaves.
    ///
    /// ```
    /// let tree: polyloom_schedule_tree::ScheduleTree = r#"domain: "{ S[i] : 0 <= i < 4 }""#.parse()?;
    /// assert!(tree.to_dot().starts_with("digraph"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_dot(&self) -> String {
        let mut graph = Graph { text: String::new(), boxes: 0 };
        graph.add(self.root());
        format!(
            "digraph schedule {{\n  ordering=out; ranksep=0.25;\n  \
             node [shape=plain, fontname=\"Helvetica\", fontsize=11];\n  \
             edge [color=\"#6b7280\", arrowsize=0.6];\n{}}}\n",
            graph.text
        )
    }
}

struct Graph {
    text: String,
    boxes: usize,
}

impl Graph {
    /// Adds a subtree, and returns the number of its top box.
    fn add(&mut self, node: &Node) -> usize {
        let number = self.boxes;
        self.boxes += 1;
        self.text += &format!("  n{number} [label=<{}>];\n", table(node.kind()));
        for child in node.children().iter().filter(|child| !matches!(child.kind(), Kind::Leaf)) {
            let below = self.add(child);
            self.text += &format!("  n{number} -> n{below};\n");
        }
        number
    }
}

fn table(kind: &Kind) -> String {
    let body = |value: &dyn ToString| lines(parts(&value.to_string()).1);
    let (title, colour, cells) = match kind {
        Kind::Domain(set) => ("domain", "#e5e7eb", vec![body(set)]),
        Kind::Context(set) => ("context", "#e5e7eb", vec![body(set)]),
        Kind::Guard(set) => ("guard", "#fde2e2", vec![body(set)]),
        Kind::Band(band) if band.permutable => ("permutable band", "#dbeafe", band_cells(band)),
        Kind::Band(band) => ("band", "#dbeafe", band_cells(band)),
        Kind::Sequence => ("sequence", "#dcfce7", Vec::new()),
        Kind::Set => ("set", "#dcfce7", Vec::new()),
        Kind::Filter(set) => ("filter", "#dcfce7", vec![body(set)]),
        Kind::Extension(map) => ("extension", "#ede9fe", vec![body(map)]),
        Kind::Expansion { expansion, .. } => ("expansion", "#ede9fe", vec![body(expansion)]),
        Kind::Mark(id) => ("mark", "#fef3c7", vec![id.name().chars().map(escaped).collect()]),
        Kind::Leaf => ("leaf", "#e5e7eb", Vec::new()),
    };
    let rows: String =
        cells.iter().map(|cell| format!(r#"<tr><td align="left" balign="left">{cell}</td></tr>"#)).collect();
    format!(
        r##"<table border="0" cellborder="1" cellspacing="0" cellpadding="4" color="#9ca3af"><tr><td bgcolor="{colour}"><b>{title}</b></td></tr>{rows}</table>"##
    )
}

fn band_cells(band: &Band) -> Vec<String> {
    let isolated = band.isolate.iter().map(|set| lines(&format!("isolate {}", parts(&set.to_string()).1)));
    band.members.iter().map(member_cell).chain(isolated).collect()
}

fn member_cell(member: &Member) -> String {
    let name = |loop_type| LoopType::NAMED.iter().find(|named| named.0 == loop_type).map(|named| named.1);
    let flags = [
        member.coincident.then(|| "coincident".to_owned()),
        name(member.loop_type).map(str::to_owned),
        name(member.isolated_loop_type).map(|name| format!("{name} where isolated")),
    ];
    let flags = flags.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let function = lines(parts(&member.schedule.to_string()).1);
    if flags.is_empty() { function } else { format!(r##"{function}<font color="#6b7280">{flags}</font>"##) }
}

/// Markup with a line for each piece of `text`, and further lines where a piece is long.
fn lines(text: &str) -> String {
    let mut markup = String::new();
    for piece in text.split("; ") {
        let mut width = 0;
        for constraint in piece.split_inclusive(" and ") {
            if width > 0 && width + constraint.len() > LINE_WIDTH {
                markup += "<br/>    ";
                width = 0;
            }
            width += constraint.len();
            markup.extend(constraint.chars().map(escaped));
        }
        markup += "<br/>";
    }
    markup
}

/// A label is XML, in which Graphviz also expands `\N` and the like.
fn escaped(character: char) -> String {
    match character {
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '\\' => r"\\".into(),
        '\0'..' ' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.into(),
        _ => character.into(),
    }
}
