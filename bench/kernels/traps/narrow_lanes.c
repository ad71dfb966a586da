// Bytes and shorts at the ends of their ranges, in arrays that end at an inaccessible page. Narrow lanes may lose
// no bit that counts, and a load of every third element may not run past the last.
//
// model: must
// args: rows n
// check: 1,1 3,15 8,16 9,33 24,400 17,1001
#include "harness.h"
#include <sys/mman.h>
#include <unistd.h>

NOINLINE void kernel(int rows, int n, uint8_t a[rows][n], int16_t s[rows][n], const uint8_t *rgb, const float *pairs,
                     uint32_t sums[3][rows], uint8_t *gray, int16_t *mixed, float *odd) {
#pragma scop
  for (int r = 0; r < rows; r++)
    for (int i = 0; i < n; i++)
      sums[0][r] += s[r][i] * s[0][i];
  for (int r = 0; r < rows; r++)
    for (int i = 0; i < n; i++)
      sums[1][r] += abs(a[r][i] - a[0][i]);
  for (int r = 0; r < rows; r++)
    for (int i = 0; i < n; i++)
      sums[2][r] += (a[r][i] - a[0][i]) * (a[r][i] - a[0][i]);
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++) {
    gray[i] = (200 * rgb[3 * i] + 57 * rgb[3 * i + 1]) >> 8;
    mixed[i] = rgb[3 * i] - 128 > s[0][i] ? (rgb[3 * i + 1] - 200) >> 3 : (300 * rgb[3 * i] + s[0][i]) >> 4;
  }
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++)
    odd[i] = pairs[2 * i] > 0.1 ? pairs[2 * i] : pairs[2 * i] >= 0.5 ? 1 : -1;
#pragma endscop
}

static void *at_page_end(const char *name, enum h_type type, size_t count) {
  size_t page = sysconf(_SC_PAGESIZE), bytes = count * h_width[type], span = (bytes + page - 1) / page * page;
  char *base = mmap(NULL, span + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED || mprotect(base, span, PROT_READ | PROT_WRITE))
    h_die("mmap failed");
  return watch(name, type, count, base + span - bytes);
}

int main(int argc, char **argv) {
  int rows = ARG(1), n = ARG(2);
  void *a = at_page_end("a", H_U8, rows * n), *rgb = at_page_end("rgb", H_U8, 3 * n - 1);
  int16_t *s = at_page_end("s", H_U16, rows * n);
  float *pairs = at_page_end("pairs", H_F32, 2 * n - 1);
  for (int i = 0; i < n && i < 4; i++)
    s[i] = -32768, pairs[2 * i] = 0.1f;
  void *sums = new_u32("sums", 3 * rows), *gray = new_u8("gray", n), *mixed = new_u16("mixed", n), *odd = new_f32("odd", n);
  RUN(kernel(rows, n, a, (void *)s, rgb, pairs, sums, gray, mixed, odd));
  return 0;
}
