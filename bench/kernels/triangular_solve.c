// Forward substitution, L * X = B, for many right-hand sides in place.
//
// args: n m
// bench: 1000,900
// flops: n*n*m
#include "harness.h"

NOINLINE void kernel(int n, int m, double L[n][n], double X[n][m]) {
#pragma scop
  for (int c = 0; c < m; c++)
    for (int i = 0; i < n; i++) {
      for (int k = 0; k < i; k++)
        X[i][c] -= L[i][k] * X[k][c];
      X[i][c] /= L[i][i];
    }
#pragma endscop
}

int main(int argc, char **argv) {
  int n = ARG(1), m = ARG(2);
  double *L = new_f64("L", n * n);
  void *X = new_f64("X", n * m);
  for (int i = 0; i < n; i++)
    L[i * n + i] += n + 1;
  RUN(kernel(n, m, (void *)L, X));
  return 0;
}
