// mark: ; vector 2, unroll 2
void f(double a[restrict 2][9], double b[restrict 2][9]) {
#pragma scop
  for (int j = 1; j < 9; j++)
    for (int i = 0; i < 2; i++) a[i][j] = a[i][j - 1] / b[i][j];
#pragma endscop
}
