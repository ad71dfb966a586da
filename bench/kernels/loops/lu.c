// Right-looking LU factorization in place, without pivoting.
//
// model: must
// args: n
// check: 1 2 3 7 31 32 33 64 97 127 129 257
// shapes: 4 12 40 150
// bench: 1400
// flops: 2*n*n*n/3
#include "harness.h"

NOINLINE void kernel(int n, double A[n][n]) {
#pragma scop
  for (int k = 0; k < n; k++) {
    for (int i = k + 1; i < n; i++)
      A[i][k] /= A[k][k];
    for (int i = k + 1; i < n; i++)
      for (int j = k + 1; j < n; j++)
        A[i][j] -= A[i][k] * A[k][j];
  }
#pragma endscop
}

int main(int argc, char **argv) {
  int n = ARG(1);
  double *A = new_f64("A", n * n);
  for (int i = 0; i < n; i++)
    A[i * n + i] += n + 1;
  RUN(kernel(n, (void *)A));
  return 0;
}
