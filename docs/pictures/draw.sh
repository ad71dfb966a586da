#!/usr/bin/env bash
# Redraws the pictures from the commands that the manual shows for them.
set -euo pipefail
cd "$(dirname "$0")/../.."
polyloom() {
  "${POLYLOOM:-target/release/polyloom}" "$@"
}

polyloom plot examples/stencil.c --at steps=8,n=18 --axes x,t --tile-sizes 4 -o docs/pictures/stencil.svg
echo '[n] -> { [i, j] : 0 <= j <= i < n and (i + j) mod 2 = 0; [i, j] : i >= 0 and j >= 5 and 2i + j <= n }' |
  polyloom plot - --at n=12 -o docs/pictures/set.svg
polyloom codegen examples/rows.yaml --dot | dot -Tsvg -o docs/pictures/tree.svg
