// C = alpha*A*B + beta*C with sizes known only at run time.
//
// model: must
// args: m n p
// check: 0,5,3 1,1,1 2,3,5 7,13,11 31,33,32 64,64,64 97,101,103 17,23,1025 1031,19,37 5,8209,3
// check: 67,4111,41 255,257,513
// shapes: 3,3,3 16,16,16 70,70,70 1,500,500 500,4,500 500,500,2
// bench: 900,1000,800
// flops: 2*m*n*p
// blas: dgemm NN m,n,p
#include "harness.h"

NOINLINE void kernel(int m, int n, int p, double alpha, double beta, double C[][n], double A[][p],
                     double B[][n]) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      C[i][j] *= beta;
      for (int k = 0; k < p; k++)
        C[i][j] += alpha * A[i][k] * B[k][j];
    }
#pragma endscop
}

int main(int argc, char **argv) {
  int m = ARG(1), n = ARG(2), p = ARG(3);
  void *C = new_f64("C", m * n);
  void *A = new_f64("A", m * p);
  void *B = new_f64("B", p * n);
  RUN(kernel(m, n, p, 1.5, 1.2, C, A, B));
  return 0;
}
