void f(int n, double A[n][n], double *v) {
#pragma scop
  for (int j = 0; j < n; j++) { double s = 0; for (int i = 0; i < n; i++) s += A[i][j]; v[j] += s; }
#pragma endscop
}
