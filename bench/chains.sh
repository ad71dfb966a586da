#!/usr/bin/env bash
# Chains of stencil statements through dataflow, scheduling and loop generation, as a table.
# Usage: bench/chains.sh PEER, where PEER takes the same command line as polyloom.
set -euo pipefail
polyloom=${POLYLOOM:-target/release/polyloom}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A union with the formatted member for each statement from $1 on. The format sees its number as
# S@, and the number before as S#.
union() {
  printf '"[n] -> { '
  for ((s = $1; s < length; s++)); do
    local member=${2//@/$s}
    printf '%s; ' "${member//\#/$((s - 1))}"
  done
  printf '}"'
}

best() {
  for _ in 1 2 3; do "$@" --time 2>&1 >/dev/null; done | sed -n 's/^time_ns=//p' | sort -n | awk 'NR == 1 { printf "%.1f", $1 / 1e6 }'
}

inside='0 < i < n and 0 < j < n'
near='-1 <= x - i <= 1 and -1 <= y - j <= 1'
echo "| statements | dataflow | scheduling | loop generation |"
echo "|---|---|---|---|"
for length in 20 200; do
  pairs=$(union 1 "S#[x, y] -> S@[i, j] : $inside and 0 < x < n and 0 < y < n and $near")
  printf 'sink: %s\nmust_source: %s\nschedule_map: %s\n' "$(union 1 "S@[i, j] -> A#[x, y] : $inside and $near")" \
    "$(union 0 "S@[i, j] -> A@[i, j] : $inside")" "$(union 0 'S@[i, j] -> [@, i, j]')" >"$work/flow"
  printf 'domain: %s\nvalidity: %s\nproximity: %s\n' "$(union 0 "S@[i, j] : $inside")" "$pairs" "$pairs" >"$work/schedule"
  "$polyloom" schedule "$work/schedule" >"$work/codegen"
  printf '| %d |' "$length"
  for phase in flow schedule codegen; do
    printf ' %s (%s) |' "$(best "$polyloom" "$phase" "$work/$phase")" "$(best "$1" "$phase" "$work/$phase")"
  done
  echo
done
