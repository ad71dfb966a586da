// C = beta * C + alpha * A * B, in plain loops:  polyloom try examples/gemm.c

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void gemm(int m, int n, int p, double alpha, double beta, double C[m][n], double A[m][p],
          double B[p][n]) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      C[i][j] *= beta;
      for (int k = 0; k < p; k++)
        C[i][j] += alpha * A[i][k] * B[k][j];
    }
#pragma endscop
}

static void *matrix(int rows, int columns, int seed) {
  double *elements = malloc(sizeof(double) * rows * columns);
  if (!elements)
    exit(1);
  for (int i = 0; i < rows * columns; i++)
    elements[i] = (i % 1009 * seed % 1009) / 1009.0 - 0.5;
  return elements;
}

int main(void) {
  int m = 1000, n = 1100, p = 1200;
  double *C = matrix(m, n, 3);
  void *A = matrix(m, p, 5), *B = matrix(p, n, 7);
  gemm(m, n, p, 1.5, 1.2, (void *)C, A, B);

  // A hash of every bit of the result.
  uint64_t hash = 0;
  for (int i = 0; i < m * n; i++) {
    uint64_t bits;
    memcpy(&bits, &C[i], sizeof bits);
    hash = (hash ^ hash >> 32 ^ bits) * 0x9e3779b97f4a7c15;
  }
  printf("%016llx\n", (unsigned long long)hash);
  free(A);
  free(B);
  free(C);
  return 0;
}
