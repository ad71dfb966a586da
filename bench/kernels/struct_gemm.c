// gemm on matrix structs in the style of uBLAS: the sizes and the storage are fields.
//
// args: m n p
// bench: 800,840,780
// flops: 2*m*n*p
// blas: dgemm NN m,n,p
#include "harness.h"

struct storage {
  size_t size;
  double *data;
};

struct matrix {
  size_t size1, size2;
  struct storage store;
};

#define AT(M, r, c) ((M)->store.data[(r) * (M)->size2 + (c)])

NOINLINE void kernel(double alpha, double beta, struct matrix *C, const struct matrix *A,
                     const struct matrix *B) {
#pragma scop
  for (size_t i = 0; i < C->size1; i++)
    for (size_t j = 0; j < C->size2; j++) {
      AT(C, i, j) *= beta;
      for (size_t k = 0; k < A->size2; k++)
        AT(C, i, j) += alpha * AT(A, i, k) * AT(B, k, j);
    }
#pragma endscop
}

int main(int argc, char **argv) {
  int m = ARG(1), n = ARG(2), p = ARG(3);
  void *C = new_f64("C", m * n);
  void *A = new_f64("A", m * p);
  void *B = new_f64("B", p * n);
  struct matrix c = {m, n, {m * n, C}}, a = {m, p, {m * p, A}}, b = {p, n, {p * n, B}};
  RUN(kernel(1.5, 1.2, &c, &a, &b));
  return 0;
}
