void f(double *restrict a, double *restrict b) {
#pragma scop
  a[0] += b[0]; a[1] += b[1];
#pragma endscop
}
