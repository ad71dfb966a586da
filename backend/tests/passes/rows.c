void f(int n, int i, float **a) {
#pragma scop
  for (int j = 0; j < n; j++) a[i][j] += 1;
#pragma endscop
}
