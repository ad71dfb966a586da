// Conditions on data that guard memory: past `usable`, one array cannot be read and another not written.
// A lane under a mask may touch neither, and may not divide by zero.
//
// model: must
// args: n usable density
// check: 1,0,8 9,5,8 300,293,8 300,0,8 300,300,4 2001,1003,1 2001,1999,7 2001,2001,0
#include "harness.h"
#include <sys/mman.h>
#include <unistd.h>

NOINLINE void kernel(int n, const int32_t *on, float *to, const float *from, float *other, double *wide, const float *absent) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (on[i] > 0) {
      to[i] += from[i] * 3;
      if (from[i] < 0.25)
        other[i] = to[i] / from[i];
    } else if (other[i] > 0)
      other[i] -= 1;
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++)
    wide[i] = on[i] > 0 && from[i] > 0 ? from[i] : on[i] < -1000 ? *absent : wide[i] * 2;
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++) {
    other[i] *= 0.5f;
    if (on[i] > 0)
      other[i] += to[i];
    if (other[i] < 0 && on[i] > 0)
      to[i] = other[i];
  }
#pragma endscop
}

/* So many elements, and then pages with this protection. */
static float *fenced(const char *name, size_t count, int protection) {
  size_t page = sysconf(_SC_PAGESIZE), span = 4 * 16384 / page * page;
  char *base = mmap(NULL, 2 * span, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED || mprotect(base + span, span, protection))
    h_die("mmap failed");
  return watch(name, H_F32, count, (float *)(base + span) - count);
}

int main(int argc, char **argv) {
  int n = ARG(1), usable = ARG(2), density = ARG(3);
  int32_t *on = new_i32("on", n);
  for (int i = 0; i < n; i++)
    on[i] = i < usable && (on[i] & 7) < density;
  float *to = fenced("to", usable, PROT_READ), *from = fenced("from", usable, PROT_NONE);
  float *other = new_f32("other", n);
  double *wide = new_f64("wide", n);
  RUN(kernel(n, on, to, from, other, wide, NULL));
  return 0;
}
