// mark: vector 4
void f(float *restrict a, float *restrict b, float *restrict c) {
#pragma scop
  for (int i = 0; i < 4; i++) {
    if (c[i] > 0) a[i] += b[i];
    if (c[i] < -1) a[i] *= 2;
  }
#pragma endscop
}
