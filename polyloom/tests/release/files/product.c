int printf(const char *, ...);

void product(int n, double C[n][n], double A[n][n], double B[n][n]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        C[i][j] += A[i][k] * B[k][j];
#pragma endscop
}

double A[100][100], C[100][100];

int main(void) {
  for (int i = 0; i < 100; i++)
    for (int j = 0; j < 100; j++)
      A[i][j] = 1.0 / (1 + i + 2 * j);
  product(100, C, A, A);
  for (int i = 0; i < 100; i++)
    printf("%a\n", C[i][i * 7 % 100]);
}
