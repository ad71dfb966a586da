#!/usr/bin/env bash
# Draws columns of ratios from Markdown as an SVG bar chart on a log scale. Bars start at 1.
# Usage: bench/chart.sh FILE.md COLUMN... >chart.svg
# It takes the first table that has all those headings, or with TABLE=N the Nth. The first column
# names the rows, and ROWS is a regular expression that picks some. A cell without a number gets no bar.
set -euo pipefail
[[ $# -ge 2 ]] || { echo "usage: $0 FILE.md COLUMN..." >&2; exit 2; }

COLUMNS_WANTED=$(printf '%s\n' "${@:2}") LC_ALL=C awk -F'|' '
function plain(text) { gsub(/`|\*\*|^[ \t]+|[ \t\r]+$/, "", text); return text }
function escaped(text) { gsub(/&/, "\\&amp;", text); gsub(/</, "\\&lt;", text); return text }
function x(ratio) { return left + WIDTH * log(ratio / low) / log(high / low) }
function label(at, y, attributes, text) { printf "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", at, y, attributes, escaped(text) }
function box(at, y, width, height, colour) { printf "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"/>\n", at, y, width, height, colour }
# The number at this step of the scale ... 0.5, 1, 2, 5, 10 ..., where 1 is step 0.
function tick(step,    place) { place = (step % 3 + 3) % 3; return (place == 2 ? 5 : place + 1) * 10 ^ ((step - place) / 3) }

BEGIN {
  WIDTH = 520; BAR = 11; CHARACTER = 7
  columns = split(ENVIRON["COLUMNS_WANTED"], wanted, "\n")
  skip = ENVIRON["TABLE"] ? ENVIRON["TABLE"] - 1 : 0
  colours = split("#2563eb #f59e0b #10b981 #ec4899 #8b5cf6", colour, " ")
  least = most = 1
}

!/^\|/ { if (chosen) exit; line = 0; next }
++line == 1 {
  found = 0
  for (c = 1; c <= columns; c++)
    for (f = 3; f <= NF; f++)
      if (plain($f) == wanted[c]) { field[c] = f; found++; break }
  chosen = found == columns && skip-- == 0
}
chosen && line > 2 && plain($2) ~ ENVIRON["ROWS"] {
  name[++rows] = plain($2)
  if (length(name[rows]) > longest) longest = length(name[rows])
  for (c = 1; c <= columns; c++) {
    cell = plain($field[c]); gsub(/,/, "", cell)
    if (!match(cell, /^[0-9]+(\.[0-9]+)?/) || (value = substr(cell, 1, RLENGTH)) + 0 <= 0) continue
    ratio[rows, c] = value
    if (value + 0 < least) least = value + 0
    if (value + 0 > most) most = value + 0
  }
}

END {
  if (!rows) { print "no table has rows under those headings" >"/dev/stderr"; exit 1 }
  for (first = 0; tick(first) > least; first--) ;
  for (last = 1; tick(last) < most; last++) ;
  low = tick(first); high = tick(last)
  left = 20 + CHARACTER * longest; top = 34; pitch = BAR * columns + 7; bottom = top + pitch * rows
  width = left + WIDTH + 50; height = bottom + 28
  printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#1f2937\">\n", width, height, width, height
  box(0, 0, width, height, "white")
  for (step = first; step <= last; step++) {
    box(x(tick(step)) - 0.5, top - 4, 1, bottom - top + 4, step ? "#e5e7eb" : "#6b7280")
    label(x(tick(step)), bottom + 16, "text-anchor=\"middle\"", tick(step) "×")
  }
  legend = left
  for (c = 1; c <= columns; c++) {
    fill = colour[(c - 1) % colours + 1]
    box(legend, 10, BAR, BAR, fill)
    label(legend + BAR + 5, 20, "", wanted[c])
    legend += 3 * BAR + CHARACTER * length(wanted[c])
    for (r = 1; r <= rows; r++) {
      if (!((r, c) in ratio)) continue
      start = x(1); end = x(ratio[r, c]); y = top + pitch * (r - 1) + BAR * (c - 1)
      if (end < start) { swap = start; start = end; end = swap }
      box(start, y, end - start < 1 ? 1 : end - start, BAR - 1, fill)
      label(end + 4, y + BAR - 2, "font-size=\"10\"", ratio[r, c])
    }
  }
  for (r = 1; r <= rows; r++) label(left - 10, top + pitch * (r - 0.5), "text-anchor=\"end\"", name[r])
  print "</svg>"
}' <"$1"
