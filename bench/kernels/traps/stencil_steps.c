// Stencils whose sweeps share a vector loop. A later sweep reads a window behind the stores of an earlier one:
// one that is lopsided, has no centre, or is wider than a vector. Nothing before a row's start may be read.
//
// model: must
// args: steps h w
// check: 0,5,13 1,1,1 1,3,12 2,4,13 3,5,16 5,6,19 7,9,41 5,8,77 4,35,300 3,131,1031 67,7,2100
#include "harness.h"

NOINLINE void lopsided(int steps, int n, float *a, float *b) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int x = 3; x < n - 1; x++)
      b[x] = 0.5f * a[x - 3] - 0.25f * a[x + 1];
    for (int x = 1; x < n - 2; x++)
      a[x] = 0.5f * b[x - 1] + 0.25f * b[x + 2];
  }
#pragma endscop
}

NOINLINE void wide(int steps, int n, uint64_t a[2][n]) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int x = 5; x < n - 5; x++)
      a[(t + 1) % 2][x] = a[t % 2][x - 5] + (a[t % 2][x - 1] ^ a[t % 2][x + 2]) - a[t % 2][x + 5];
#pragma endscop
}

NOINLINE void corners(int steps, int h, int w, double u[h][w], double v[h][w]) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int y = 1; y < h - 1; y++)
      for (int x = 1; x < w - 1; x++) {
        double above = u[y - 1][x - 1] + u[y - 1][x + 1];
        v[y][x] = 0.25 * (above + u[y + 1][x - 1] + u[y + 1][x + 1]);
      }
    for (int y = 1; y < h - 1; y++)
      for (int x = 1; x < w - 1; x++)
        u[y][x] = 0.25 * (v[y - 1][x + 1] + v[y][x - 1] + v[y + 1][x - 1] + v[y + 1][x + 1]);
  }
#pragma endscop
}

NOINLINE void fields(int steps, int h, int w, float e[h][w], float f[h][w], float g[h][w]) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int x = 0; x < w; x++)
      e[0][x] = t;
    for (int y = 1; y < h; y++)
      for (int x = 0; x < w; x++)
        e[y][x] -= 0.5f * (g[y][x] - g[y - 1][x]);
    for (int y = 0; y < h; y++)
      for (int x = 1; x < w; x++)
        f[y][x] -= 0.5f * (g[y][x] - g[y][x - 1]);
    for (int y = 0; y < h - 1; y++)
      for (int x = 0; x < w - 1; x++)
        g[y][x] -= 0.75f * (f[y][x + 1] - f[y][x] + e[y + 1][x] - e[y][x]);
  }
#pragma endscop
}

int main(int argc, char **argv) {
  int steps = ARG(1), h = ARG(2), w = ARG(3);
  void *a = new_f32("a", h * w), *b = new_f32("b", h * w), *c = new_u64("c", 2 * h * w);
  void *u = new_f64("u", h * w), *v = new_f64("v", h * w);
  void *e = new_f32("e", h * w), *f = new_f32("f", h * w), *g = new_f32("g", h * w);
  RUN(lopsided(steps, h * w, a, b); wide(steps, h * w, c); corners(steps, h, w, u, v); fields(steps, h, w, e, f, g));
  return 0;
}
