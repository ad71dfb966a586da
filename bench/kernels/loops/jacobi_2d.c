// A five-point stencil that alternates between two grids.
//
// model: must
// args: steps h w
// check: 0,5,5 2,1,1 2,2,9 1,3,3 7,13,11 5,31,33 33,34,66 17,129,67 3,19,1031
// shapes: 10,8,8 20,100,100 20,2000,6 1,1000,1000
// bench: 40,2000,2000
// flops: 8*steps*h*w
#include "harness.h"

NOINLINE void kernel(int steps, int h, int w, double U[h][w], double V[h][w]) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int y = 1; y < h - 1; y++)
      for (int x = 1; x < w - 1; x++)
        V[y][x] = (U[y - 1][x] + U[y + 1][x] + U[y][x - 1] + U[y][x + 1]) * 0.25;
    for (int y = 1; y < h - 1; y++)
      for (int x = 1; x < w - 1; x++)
        U[y][x] = (V[y - 1][x] + V[y + 1][x] + V[y][x - 1] + V[y][x + 1]) * 0.25;
  }
#pragma endscop
}

int main(int argc, char **argv) {
  int steps = ARG(1), h = ARG(2), w = ARG(3);
  void *U = new_f64("U", h * w);
  void *V = new_f64("V", h * w);
  RUN(kernel(steps, h, w, U, V));
  return 0;
}
