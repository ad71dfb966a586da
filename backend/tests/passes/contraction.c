void f(float *restrict a, float x) {
#pragma scop
  a[0] += x * a[1];
#pragma endscop
}
