#!/usr/bin/env bash
# The programs of bench/kernels against gcc, clang, Polly and BLAS, on one thread, as a Markdown table.
# Usage: [CLANG=clang-22] [BLAS_LIB=/path/to/libopenblas.so.0] [ROUNDS=3] bench/kernels.sh [NAME]...
# A rival that is not installed leaves its column empty.
set -euo pipefail
kernels=$(dirname "$0")/kernels
polyloom=${POLYLOOM:-target/release/polyloom}
clang=${CLANG:-clang}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
export OPENBLAS_NUM_THREADS=1 BLIS_NUM_THREADS=1 MKL_NUM_THREADS=1
[[ $# != 0 ]] || set -- dgemm sgemm struct_gemm lu cholesky triangular_solve jacobi_2d

# Each compiler under "COLUMN-VARIANT". Plain tiling often beats Polly's own gemm, so both are tried.
declare -A rivals=([compiler-gcc]=gcc)
if command -v "$clang" >/dev/null; then
  rivals[compiler-clang]=$clang
  if "$clang" -mllvm -polly -x c -c /dev/null -o "$work/probe.o" 2>/dev/null; then
    rivals[polly-default]="$clang -mllvm -polly"
    rivals[polly-tiling]="$clang -mllvm -polly -mllvm -polly-vectorizer=stripmine
      -mllvm -polly-invariant-load-hoisting -mllvm -polly-pattern-matching-based-opts=false"
  fi
fi

# Usage: build PROGRAM COMPILER ARGUMENTS..., where COMPILER may be several words.
build() {
  $2 -std=gnu11 -O3 -march=native -I "$kernels" -o "$work/$1" "${@:3}" -lm
}

# A line of the kernel's header comment.
field() {
  sed -n "s|^// $1: ||p" "$source" | tr , ' '
}

# Prints "COLUMN SECONDS" for the best run of a program within a tenth of a second.
measure() {
  KERNEL_SECONDS=0.1 "$work/$1" "${@:2}" 2>&1 >/dev/null | sed -n "s/^time_s=/${1%-*} /p"
}

[[ -z ${BLAS_LIB:-} ]] || build blas gcc "$kernels/blas.c" "$BLAS_LIB" -Wl,-rpath,"$(dirname "$BLAS_LIB")"
echo "| kernel | GFLOP/s | times the compiler | times Polly | of BLAS |"
echo "|---|---|---|---|---|"
for name; do
  source=$kernels/$name.c
  read -ra sizes < <(field bench)
  "$polyloom" opt --strict -I "$kernels" "$source" -o "$work/fast.c"

  build before gcc -ffp-contract=off "$source"
  build after gcc -ffp-contract=off "$work/fast.c"
  for program in before after; do "$work/$program" "${sizes[@]}" >"$work/$program.out" 2>/dev/null; done
  cmp -s "$work/before.out" "$work/after.out" || { echo "$name: the results differ" >&2; exit 1; }

  build ours gcc "$work/fast.c"
  for rival in "${!rivals[@]}"; do build "$rival" "${rivals[$rival]}" "$source"; done
  routine=$(field blas | cut -d' ' -f1)
  for ((round = 0; round < ${ROUNDS:-3}; round++)); do
    for program in ours "${!rivals[@]}"; do measure "$program" "${sizes[@]}"; done
    [[ -z $routine || -z ${BLAS_LIB:-} ]] || measure blas "$routine" "${sizes[@]}"
  done >"$work/times"

  flops=$(read -r $(field args) <<<"${sizes[*]}" && echo $(($(field flops))))
  awk -v name="$name" -v flops="$flops" '
    function ratio(column, format) { return column in best ? sprintf(format, best[column] / best["ours"]) : "" }
    !($1 in best) || $2 < best[$1] { best[$1] = $2 }
    END {
      printf "| `%s` | %.1f | %s | %s | %s |\n", name, flops / best["ours"] / 1e9,
        ratio("compiler", "%.1f"), ratio("polly", "%.1f"), ratio("blas", "%.2f")
    }' "$work/times"
done
