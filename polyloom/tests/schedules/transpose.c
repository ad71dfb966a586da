void f(int n, float A[n][n], float B[n][n]) {
#pragma scop
  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) B[i][j] = A[j][i];
#pragma endscop
}
