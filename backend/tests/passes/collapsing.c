void f(int m, int n, float *restrict sum, float a[restrict m][n]) {
#pragma scop
  for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) sum[0] += a[i][j];
#pragma endscop
}
