// Searches for extremes in data that is random (0), rising (1), constant (2), or full of NaNs and zeros of
// both signs (3). Ties must go to the same element, and a temporary must end with its last value.
//
// model: must
// args: n pattern
// check: 1,0 16,0 17,1 33,2 1000,0 1000,1 1025,1 1000,2 1000,3 5003,0 5003,3
#include "harness.h"

NOINLINE void kernel(int n, const float *x, const int32_t *k, float *values, int32_t *places) {
  float top = x[0], low = x[0], size = 0, last = 0, peak = -0.0f;
  int first = 0, latest = 0, best = k[0], at = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    if (x[i] > top) {
      top = x[i];
      first = i;
    }
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++)
    low = low < x[i] ? low : x[i];
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++) {
    last = fabsf(x[i]);
    if (last >= size) {
      size = last;
      latest = i;
    }
  }
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++)
    if (k[i] < best) {
      best = k[i];
      at = i;
    }
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++)
    if (x[i] > peak)
      peak = x[i];
#pragma endscop
  values[4] = peak;
  values[0] = top, values[1] = low, values[2] = size, values[3] = last;
  places[0] = first, places[1] = latest, places[2] = best, places[3] = at;
}

int main(int argc, char **argv) {
  int n = ARG(1), pattern = ARG(2);
  float *x = new_f32("x", n), *values = new_f32("values", 5);
  int32_t *k = new_i32("k", n), *places = new_i32("places", 4);
  for (int i = 0; i < n && pattern > 0; i++) {
    x[i] = pattern == 1 ? (i < 700 ? i : 0) : pattern == 2 ? 1 : k[i] > 97 ? NAN : k[i] % 2 ? 0.0f : -0.0f;
    k[i] = pattern == 1 ? -i : k[i] / 50;
  }
  RUN(kernel(n, x, k, values, places));
  return 0;
}
