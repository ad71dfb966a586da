void f(float *restrict a) {
#pragma scop
  float t = a[0] * 2; t = a[1]; a[2] = t;
#pragma endscop
}
