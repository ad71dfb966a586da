#!/usr/bin/env bash
# The engine against isl: the set operations of bench/sets, the chains of bench/chains.sh, and bench/cliffs.py.
# Usage: bench/isl.sh [ROUNDS].  It needs Polly's isl (libpolly-22-dev) or else the system's (libisl-dev).
set -euo pipefail
here=$(dirname "$0")
polyloom=${POLYLOOM:-target/release/polyloom}
rounds=${1:-5}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

llvm=${LLVM_DIR:-/usr/lib/llvm-22}
isl=(-lisl)
[[ ! -f $llvm/lib/libPollyISL.a ]] || isl=(-I"$llvm/include/polly" "$llvm/lib/libPollyISL.a")
for peer in sets trees; do
  "${CC:-cc}" -O2 "$here/isl/$peer.c" "${isl[@]}" -lm -o "$work/$peer"
done

# A line "SIDE CASE NANOSECONDS" for each statement of a script.
timings() {
  "$2" calc --time "$3" 2>&1 >/dev/null | awk -F= -v side="$1" '$1 == "time_ns" { print side, ++n, $2 }'
}

echo "| sets | cases | isl's time over ours, in total | geometric mean |"
echo "|---|---|---|---|"
for name in compiler random hard; do
  for ((round = 0; round < rounds; round++)); do
    timings ours "$polyloom" "$here/sets/$name.calc"
    timings isl "$work/sets" "$here/sets/$name.calc"
  done >"$work/times"
  # Each case counts with its best time, and with at least a microsecond.
  awk -v name="$name" '
    { time = $3 < 1000 ? 1000 : $3; if (!(($1, $2) in best) || time < best[$1, $2]) best[$1, $2] = time; cases = $2 }
    END {
      for (c = 1; c <= cases; c++) {
        ours += best["ours", c]; isl += best["isl", c]; logs += log(best["isl", c] / best["ours", c])
      }
      printf "| `%s` | %d | %.1f | %.1f |\n", name, cases, isl / ours, exp(logs / cases)
    }' "$work/times"
done
echo
"$here/chains.sh" "$work/trees"
echo
"$here/cliffs.py" --polyloom "$polyloom" --peers "$work/sets" "$work/trees"
