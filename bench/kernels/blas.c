// Times the BLAS product of row-major matrices.  Usage: blas dgemm|sgemm M N P
#include "harness.h"

typedef void gemm(const char *, const char *, int *, int *, int *, void *, void *, int *, void *,
                  int *, void *, void *, int *, size_t, size_t);
gemm dgemm_, sgemm_;

int main(int argc, char **argv) {
  int m = ARG(2), n = ARG(3), p = ARG(4), is_double = argv[1][0] == 'd';
  enum h_type type = is_double ? H_F64 : H_F32;
  void *C = watch("C", type, (size_t)m * n, NULL);
  void *A = watch("A", type, (size_t)m * p, NULL);
  void *B = watch("B", type, (size_t)p * n, NULL);
  void *one = is_double ? (void *)&(double){1} : (void *)&(float){1};
  RUN((is_double ? dgemm_ : sgemm_)("N", "N", &n, &m, &p, one, B, &n, A, &p, one, C, &n, 1, 1));
  return 0;
}
