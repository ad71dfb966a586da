void f(float *restrict a) {
#pragma scop
  float t = a[0] * 2; a[2] = t; t = a[1]; a[3] = t;
#pragma endscop
}
