// Tables that read themselves. With negative cycles, or with a sum, a step changes its own row and
// column, so it matters which side of it an element is on. A sum of floats must keep its order.
//
// model: must
// args: n
// check: 1 2 47 49 97 150 211
#include "harness.h"

NOINLINE void kernel(int n, double d[n][n], uint32_t w[n][n], uint32_t t[n][n], float f[n][n]) {
#pragma scop
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        d[i][j] = d[i][j] < d[i][k] + d[k][j] ? d[i][j] : d[i][k] + d[k][j];
#pragma endscop
#pragma scop
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        w[i][j] += (w[i][k] + 1) * (w[k][j] | 1);
#pragma endscop
#pragma scop
  for (int i = n - 2; i >= 0; i--)
    for (int j = i + 1; j < n; j++) {
      t[i][j] += t[i][j - 1] >> 3;
      for (int k = i; k < j; k++)
        t[i][j] += t[i][k] * t[k + 1][j];
      t[i][j] = t[i][j] * 3 | 1;
    }
#pragma endscop
#pragma scop
  for (int i = n - 2; i >= 0; i--)
    for (int j = i + 1; j < n; j++)
      for (int k = i; k < j; k++)
        f[i][j] += f[i][k] * f[k + 1][j] * 0.01f;
#pragma endscop
}

int main(int argc, char **argv) {
  int n = ARG(1);
  void *d = new_f64("d", n * n), *w = new_u32("w", n * n), *t = new_u32("t", n * n), *f = new_f32("f", n * n);
  RUN(kernel(n, d, w, t, f));
  return 0;
}
