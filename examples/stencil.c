// Smooths a line in place, again and again:  polyloom try examples/stencil.c

#include <stdio.h>

void smooth(int steps, int n, double u[n]) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int x = 1; x < n - 1; x++)
      u[x] = 0.25 * (u[x - 1] + u[x + 1]) + 0.5 * u[x];
#pragma endscop
}

int main(void) {
  enum { N = 100000 };
  static double u[N];
  for (int x = 0; x < N; x++)
    u[x] = x % 1009;
  smooth(400, N, u);

  double sum = 0;
  for (int x = 0; x < N; x++)
    sum += u[x] * (x % 7);
  printf("%a\n", sum);
  return 0;
}
