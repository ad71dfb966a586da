// Cholesky factorization of the lower triangle, column by column.
//
// model: must
// args: n
// check: 1 2 3 7 31 32 33 64 97 127 129 257
// shapes: 4 12 40 150
// bench: 1400
// flops: n*n*n/3
#include "harness.h"

NOINLINE void kernel(int n, double L[n][n]) {
#pragma scop
  for (int j = 0; j < n; j++) {
    for (int k = 0; k < j; k++)
      L[j][j] -= L[j][k] * L[j][k];
    L[j][j] = sqrt(L[j][j]);
    for (int i = j + 1; i < n; i++) {
      for (int k = 0; k < j; k++)
        L[i][j] -= L[i][k] * L[j][k];
      L[i][j] /= L[j][j];
    }
  }
#pragma endscop
}

int main(int argc, char **argv) {
  int n = ARG(1);
  double *L = new_f64("L", n * n);
  for (int i = 0; i < n; i++)
    L[i * n + i] += n + 1;
  RUN(kernel(n, (void *)L));
  return 0;
}
