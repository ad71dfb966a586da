// Times a large product against OpenBLAS in turns, and verifies a sample of its elements.
// Usage: large_gemm N ROUNDS.  bench/large_gemm.sh builds and runs it.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

static void product(int n, double C[n][n], double A[n][n], double B[n][n]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        C[i][j] += A[i][k] * B[k][j];
#pragma endscop
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static long peak_kib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

static double *matrix(size_t count) {
  double *elements = malloc(count * sizeof *elements);
  if (!elements)
    exit(2);
  for (size_t e = 0; e < count; e++)
    elements[e] = drand48() - 0.5;
  return elements;
}

static void verify(size_t n, const double *C, const double *A, const double *B) {
  for (int sample = 0; sample < 200; sample++) {
    size_t i = lrand48() % n, j = lrand48() % n;
    double expected = 0;
    for (size_t k = 0; k < n; k++)
      expected += A[i * n + k] * B[k * n + j];
    if (!(fabs(C[i * n + j] - expected) < 1e-9)) {
      fprintf(stderr, "C[%zu][%zu] is wrong\n", i, j);
      exit(1);
    }
  }
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  int n = atoi(argv[1]);
  size_t count = (size_t)n * n;
  double *A = matrix(count), *B = matrix(count), *C = matrix(count), one = 1;
  double best[2] = {INFINITY, INFINITY};
  long before = peak_kib(), extra = 0;
  for (int turn = 0; turn < 2 * atoi(argv[2]); turn++) {
    memset(C, 0, count * sizeof *C);
    double start = now();
    if (turn % 2 == 0)
      product(n, (void *)C, (void *)A, (void *)B);
    else
      dgemm_("N", "N", &n, &n, &n, &one, B, &n, A, &n, &one, C, &n);
    best[turn % 2] = fmin(best[turn % 2], now() - start);
    if (turn == 0)
      extra = peak_kib() - before;
    verify(n, C, A, B);
  }
  double operations = 2e-9 * count * n;
  printf("%.1f | %.1f | %.1f MiB |\n", operations / best[0], operations / best[1], extra / 1024.0);
}
