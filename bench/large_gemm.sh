#!/usr/bin/env bash
# dgemm at 4096 cubed against a threaded OpenBLAS: on one thread, without -march, and on all threads.
# Usage: BLAS_LIB=/path/to/libopenblas.so.0 bench/large_gemm.sh [N [ROUNDS]]
set -euo pipefail
polyloom=${POLYLOOM:-target/release/polyloom}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE

measure() {
  local threads=$1 options=$2
  shift 2
  "$polyloom" opt "$(dirname "$0")/large_gemm.c" --strict ${options:+"$options"} -o "$work/gemm.c"
  "${CC:-cc}" "$@" "$work/gemm.c" "$BLAS_LIB" -Wl,-rpath,"$(dirname "$BLAS_LIB")" -lm -o "$work/gemm"
  printf '| `%s` | %s | ' "$*" "$threads"
  OMP_NUM_THREADS=$threads OPENBLAS_NUM_THREADS=$threads "$work/gemm" "$size" "$rounds"
}

size=${1:-4096} rounds=${2:-3}
echo "| flags | threads | GFLOP/s | BLAS | extra memory |"
echo "|---|---|---|---|---|"
measure 1 "" -O3 -march=native
measure 1 "" -O2
measure "$(nproc)" --parallel -O3 -march=native -fopenmp
