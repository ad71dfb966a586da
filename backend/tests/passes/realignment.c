// mark: vector 4
void f(double *restrict a, double *restrict b) {
#pragma scop
  for (int i = 0; i < 64; i++) a[i] = b[i] + b[i + 1] + b[i + 2];
#pragma endscop
}
