void f(int n, float *restrict sum, float *restrict a) {
#pragma scop
  for (int i = 0; i < n; i++) sum[0] += a[i];
#pragma endscop
}
