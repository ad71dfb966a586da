// Recurrences along rows and wavefronts whose operands are narrower than their results.
//
// model: must
// args: m n
// check: 1,1 2,9 8,8 9,17 16,33 23,70 130,1100
#include "harness.h"

NOINLINE void kernel(int m, int n, int32_t score[m][n], uint32_t sums[m][n], double mean[m][n], const int8_t *a,
                     const int8_t *b, const uint8_t pixel[m][n], const int16_t gain[m][n]) {
#pragma scop
  for (int i = 1; i < m; i++)
    for (int j = 1; j < n; j++) {
      int32_t gap = (score[i - 1][j] > score[i][j - 1] ? score[i - 1][j] : score[i][j - 1]) - 2;
      int32_t pair = score[i - 1][j - 1] + (a[i] >> 6 == b[j] >> 6 ? 3 : -1);
      score[i][j] = gap > pair ? gap : pair;
    }
#pragma endscop
#pragma scop
  for (int i = 1; i < m; i++)
    for (int j = 1; j < n; j++)
      sums[i][j] = pixel[i][j] * gain[i][j - 1] + sums[i][j - 1] + sums[i - 1][j] - sums[i - 1][j - 1];
#pragma endscop
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = n - 2; j >= 0; j--)
      mean[i][j] = (mean[i][j + 1] + pixel[i][j] + gain[i][j + 1]) / 3 + b[j];
#pragma endscop
}

int main(int argc, char **argv) {
  int m = ARG(1), n = ARG(2);
  void *score = new_i32("score", m * n), *sums = new_u32("sums", m * n), *mean = new_f64("mean", m * n);
  void *a = new_u8("a", m), *b = new_u8("b", n), *pixel = new_u8("pixel", m * n), *gain = new_u16("gain", m * n);
  RUN(kernel(m, n, score, sums, mean, a, b, pixel, gain));
  return 0;
}
