// Shorts that are read backwards or with gaps, so that their lanes cross the halves of a register.
//
// model: must
// args: n
// check: 0 1 15 16 17 33 100 1031
#include "harness.h"

NOINLINE void kernel(int n, uint16_t *back, uint16_t *gaps, uint16_t *low, const uint16_t *a, const uint32_t *wide) {
#pragma scop
  for (int i = 0; i < n; i++)
    back[i] = a[n - 1 - i] * 3 + a[i];
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++)
    gaps[i] = a[3 * i] - a[2 * i + 1];
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++)
    low[i] = wide[i] >> 5;
#pragma endscop
}

int main(int argc, char **argv) {
  int n = ARG(1);
  void *back = new_u16("back", n), *gaps = new_u16("gaps", n), *low = new_u16("low", n);
  void *a = new_u16("a", 3 * n), *wide = new_u32("wide", n);
  RUN(kernel(n, back, gaps, low, a, wide));
  return 0;
}
