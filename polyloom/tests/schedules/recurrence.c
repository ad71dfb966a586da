void f(int n, double D[n][n]) {
#pragma scop
  for (int r = 1; r < n; r++) for (int c = 1; c < n; c++) D[r][c] = 0.5 * (D[r - 1][c] + D[r][c - 1]);
#pragma endscop
}
