void f(float a[restrict 8][16]) {
#pragma scop
  for (int i = 0; i < 8; i++) a[i][3] = 0;
#pragma endscop
}
