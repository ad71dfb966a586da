struct point { float x, y; };
void f(struct point *restrict p) {
#pragma scop
  p[0].x += 1; p[0].y += 2;
#pragma endscop
}
