// Times the BLAS product of row-major matrices. Without arguments, it names the library.
// Usage: blas dgemm|sgemm NN|NT|TN|TT M N P [CALLS]
#include "harness.h"

typedef void gemm(const char *, const char *, int *, int *, int *, void *, void *, int *, void *,
                  int *, void *, void *, int *, size_t, size_t);
gemm dgemm_, sgemm_;
char *openblas_get_config(void);

int main(int argc, char **argv) {
  if (argc == 1)
    return puts(openblas_get_config()) < 0;
  int m = ARG(3), n = ARG(4), p = ARG(5), calls = argc > 6 ? ARG(6) : 1, is_double = argv[1][0] == 'd';
  const char *form_of_a = argv[2], *form_of_b = argv[2] + 1;
  int pitch_of_a = *form_of_a == 'N' ? p : m, pitch_of_b = *form_of_b == 'N' ? n : p;
  enum h_type type = is_double ? H_F64 : H_F32;
  void *C = watch("C", type, (size_t)m * n, NULL);
  void *A = watch("A", type, (size_t)m * p, NULL);
  void *B = watch("B", type, (size_t)p * n, NULL);
  void *one = is_double ? (void *)&(double){1} : (void *)&(float){1};
  gemm *product = is_double ? dgemm_ : sgemm_;
  // BLAS counts by columns, so it computes the transpose of C from the operands in the other order.
  RUN(for (int call = 0; call < calls; call++)
          product(form_of_b, form_of_a, &n, &m, &p, one, B, &pitch_of_b, A, &pitch_of_a, one, C, &n, 1, 1));
  return 0;
}
