//! Gives a picture its measures and colours, and writes it as SVG.

use std::collections::{BTreeSet, HashMap};

use super::plane::{Axis, Cell};
use super::{Arrow, Picture};

const INK: &str = "#1f2937";
const FAINT: &str = "#6b7280";
const SHADES: [&str; 6] = ["#93c5fd", "#fcd34d", "#86efac", "#f9a8d4", "#c4b5fd", "#fdba74"];
/// Each kind of arrow with its name in the document, its colour and its legend.
const ARROWS: [(Arrow, &str, &str, &str); 4] = [
    (Arrow::Flow, "flow", "#1d4ed8", "value flows"),
    (Arrow::IndirectFlow, "indirect", "#0f766e", "value flows through another statement"),
    (Arrow::Overwrite, "overwrite", "#c2410c", "element is overwritten"),
    (Arrow::Pair, "pair", "#1d4ed8", "maps to"),
];
/// A generous width for a character, and the height of a line, at the size of all text.
const CHARACTER: f64 = 7.5;
const LINE: f64 = 18.0;

/// Where the cells are on the page.
struct Grid {
    /// The middle of the first cell.
    origin: [f64; 2],
    pitch: f64,
}

impl Grid {
    fn at(&self, [right, up]: Cell) -> [f64; 2] {
        [self.origin[0] + self.pitch * right as f64, self.origin[1] - self.pitch * up as f64]
    }

    fn radius(&self) -> f64 {
        (self.pitch / 9.0).max(2.0)
    }
}

impl Picture {
    pub(super) fn to_svg(&self) -> String {
        let [across, upwards] = &self.plane.axes;
        let pitch = (720 / across.cells.max(upwards.cells)).clamp(10, 32) as f64;
        let top = if self.plane.caption.is_empty() { 1.5 * LINE } else { 3.0 * LINE };
        let left = LINE + label_width(upwards);
        let (right, bottom) =
            (left + pitch * (across.cells + 1) as f64, top + pitch * (upwards.cells + 1) as f64);
        let grid = Grid { origin: [left + pitch, bottom - pitch], pitch };

        let mut body = text([LINE / 2.0, LINE], r#"font-weight="bold""#, &self.plane.caption);
        body += &self.shading(&grid);
        body += &self.frame(&grid, [left, top, right, bottom]);
        let (mut width, mut height) = (right + LINE + text_width(&across.name), bottom + 1.5 * LINE);
        for (kind, name, colour, legend) in ARROWS {
            let pairs = self.arrows.iter().filter(|(_, other)| **other == kind);
            let paths: String = pairs.map(|(pair, _)| arrow(&grid, *pair)).collect();
            if !paths.is_empty() {
                body +=
                    &arrow_group(name, colour, pitch, &format!("{paths}<path d=\"M{left} {height}h22\"/>\n"));
                body += &text([left + 30.0, height + 4.0], "", legend);
                (width, height) = (width.max(left + 30.0 + text_width(legend)), height + LINE);
            }
        }
        body += &self.dots(&grid);
        let width =
            width.max(LINE + text_width(&self.plane.caption)).max(left + text_width(&upwards.name)).ceil();
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
             font-family=\"sans-serif\" font-size=\"12\" fill=\"{INK}\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}</svg>\n"
        )
    }

    /// The axes, their names and their numbers.
    fn frame(&self, grid: &Grid, [left, top, right, bottom]: [f64; 4]) -> String {
        let [across, upwards] = &self.plane.axes;
        let mut out =
            format!("<path d=\"M{left} {top}V{bottom}H{right}\" fill=\"none\" stroke=\"{FAINT}\"/>\n");
        out += &text([right + 6.0, bottom + 4.0], r#"font-style="italic""#, &across.name);
        out += &text([left - 4.0, top - 8.0], r#"font-style="italic""#, &upwards.name);
        for (cell, label) in labels(across, (label_width(across) + CHARACTER) / grid.pitch) {
            out += &text([grid.at([cell, 0])[0], bottom + 15.0], r#"text-anchor="middle""#, &label);
        }
        for (cell, label) in labels(upwards, LINE / grid.pitch) {
            out += &text([left - 6.0, grid.at([0, cell])[1] + 4.0], r#"text-anchor="end""#, &label);
        }
        out
    }

    /// A dot for each point, and a faint one for each other cell.
    fn dots(&self, grid: &Grid) -> String {
        let inside: BTreeSet<Cell> = self.points.iter().copied().collect();
        let [across, upwards] = &self.plane.axes;
        let cells = (0..across.cells).flat_map(|right| (0..upwards.cells).map(move |up| [right, up]));
        let dot = |cell| {
            let [x, y] = grid.at(cell);
            match inside.contains(&cell) {
                true => format!("<circle cx=\"{x}\" cy=\"{y}\" r=\"{:.1}\"/>\n", grid.radius()),
                false => format!("<circle cx=\"{x}\" cy=\"{y}\" r=\"1.2\" fill=\"#9ca3af\"/>\n"),
            }
        };
        cells.map(dot).collect()
    }

    /// Each region takes the first shade that no earlier one next to it has.
    fn shading(&self, grid: &Grid) -> String {
        let mut shades: HashMap<Cell, usize> = HashMap::new();
        let mut out = String::new();
        for (number, region) in self.regions.iter().enumerate().filter(|(_, region)| !region.is_empty()) {
            let around = region.iter().flat_map(|[x, y]| (0..9).map(move |k| [x + k / 3 - 1, y + k % 3 - 1]));
            let taken: BTreeSet<usize> = around.filter_map(|cell| shades.get(&cell).copied()).collect();
            let shade =
                (0..SHADES.len()).find(|shade| !taken.contains(shade)).unwrap_or(number % SHADES.len());
            shades.extend(region.iter().map(|&cell| (cell, shade)));
            let corners = hull(region).into_iter().map(|cell| grid.at(cell)).map(|[x, y]| format!("{x} {y}"));
            out += &format!(
                "<path d=\"M{}Z\" fill=\"{colour}\" stroke=\"{colour}\" stroke-width=\"{:.1}\" \
                 stroke-linejoin=\"round\" stroke-linecap=\"round\" opacity=\"0.5\"/>\n",
                corners.collect::<Vec<_>>().join("L"),
                0.42 * grid.pitch,
                colour = SHADES[shade],
            );
        }
        out
    }
}

/// The corners of the convex hull, by Andrew's monotone chain.
fn hull(cells: &[Cell]) -> Vec<Cell> {
    let turns_left =
        |a: Cell, b: Cell, c: Cell| (b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0]);
    let chain = |cells: &mut dyn Iterator<Item = &Cell>| {
        let mut corners: Vec<Cell> = Vec::new();
        for &cell in cells {
            while matches!(corners[..], [.., a, b] if !turns_left(a, b, cell)) {
                corners.pop();
            }
            corners.push(cell);
        }
        corners
    };
    let sorted: BTreeSet<Cell> = cells.iter().copied().collect();
    let mut corners = chain(&mut sorted.iter());
    corners.pop();
    corners.extend(chain(&mut sorted.iter().rev()));
    corners
}

/// An arrow from the rim of one dot to that of another. It bends if there are cells in its way, but by
/// less than a cell. A long one is faint, so that many of them do not hide the rest.
fn arrow(grid: &Grid, [from, to]: [Cell; 2]) -> String {
    let steps = [to[0] - from[0], to[1] - from[1]];
    let is_blocked = (2..=steps[0].abs().max(steps[1].abs())).any(|k| steps[0] % k == 0 && steps[1] % k == 0);
    let (start, end) = (grid.at(from), grid.at(to));
    let length = (steps[0] as f64).hypot(steps[1] as f64);
    let bend = if is_blocked { (1.6 / length).min(0.2) } else { 0.0 };
    let control = [
        start[0].midpoint(end[0]) + bend * (end[1] - start[1]),
        start[1].midpoint(end[1]) - bend * (end[0] - start[0]),
    ];
    let rim = |[x, y]: [f64; 2]| {
        let part = 1.4 * grid.radius() / (control[0] - x).hypot(control[1] - y);
        format!("{:.1} {:.1}", x + part * (control[0] - x), y + part * (control[1] - y))
    };
    let way = if is_blocked { format!("Q{:.1} {:.1} ", control[0], control[1]) } else { "L".to_owned() };
    let opacity = if length > 2.5 { r#" opacity="0.3""# } else { "" };
    format!("<path d=\"M{}{way}{}\"{opacity}/>\n", rim(start), rim(end))
}

fn arrow_group(name: &str, colour: &str, pitch: f64, paths: &str) -> String {
    format!(
        "<marker id=\"{name}\" viewBox=\"0 0 6 4\" refX=\"5\" refY=\"2\" markerWidth=\"6\" markerHeight=\"4\" \
         orient=\"auto\"><path d=\"M0 0L6 2L0 4Z\" fill=\"{colour}\"/></marker>\n\
         <g fill=\"none\" stroke=\"{colour}\" stroke-width=\"{:.2}\" marker-end=\"url(#{name})\">\n{paths}</g>\n",
        (pitch / 30.0).max(0.5)
    )
}

/// Cells at round coordinates, at least `spacing` cells apart, with those coordinates.
fn labels(axis: &Axis, spacing: f64) -> impl Iterator<Item = (i64, String)> {
    let step = [1, 2, 5, 10, 20, 50].into_iter().find(|&step| step as f64 >= spacing).unwrap_or(100);
    let coordinates = (0..axis.cells).map(|cell| (cell, &axis.first + cell));
    coordinates
        .filter(move |(_, value)| (value % step).is_zero())
        .map(|(cell, value)| (cell, value.to_string()))
}

fn label_width(axis: &Axis) -> f64 {
    text_width(&axis.first.to_string()).max(text_width(&(&axis.first + axis.cells - 1).to_string()))
}

fn text_width(content: &str) -> f64 {
    CHARACTER * content.chars().count() as f64
}

fn text([x, y]: [f64; 2], attributes: &str, content: &str) -> String {
    let escaped = content.chars().map(|character| match character {
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        // XML has no way to write most of these.
        '\0'..' ' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.into(),
        _ => String::from(character),
    });
    format!("<text x=\"{x}\" y=\"{y}\" {attributes}>{}</text>\n", escaped.collect::<String>())
}
