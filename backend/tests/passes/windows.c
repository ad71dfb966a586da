// mark: lockstep 4
void f(double *restrict a, double *restrict b) {
#pragma scop
  for (int i = 5; i < 69; i++) {
    b[i] = a[i] * 2;
    a[i - 4] = b[i - 5] + b[i - 3];
  }
#pragma endscop
}
