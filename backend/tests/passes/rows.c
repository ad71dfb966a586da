void f(float **restrict a, float *restrict sums) {
#pragma scop
  for (int i = 0; i < 9; i++)
    for (int j = 0; j < 9; j++) sums[j] += a[i][j];
#pragma endscop
}
