void f(int m, int n, double *a, double *b) {
#pragma scop
  for (int t = 0; t < m; t++) {
    for (int x = 1; x < n - 1; x++) b[x] = a[x - 1] + a[x + 1];
    for (int x = 1; x < n - 1; x++) a[x] = b[x];
  }
#pragma endscop
}
