/* Linked into the programs that `polyloom tune` times. It sums up the calls of each region by their sizes, and
 * at the end adds a line for each to the file $POLYLOOM_TIMES: the probe, the calls, those that generated code
 * declined, the nanoseconds, and the sizes. It is C89, as it is compiled with the user's flags. */
#undef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Sizes that find no free slot among so many neighbours are not timed. */
enum { SLOTS = 1 << 14, NEIGHBOURS = 32 };

static struct slot {
  long *sizes;
  int probe, count;
  long calls, declined, nanoseconds;
} slots[SLOTS];
static char is_locked;

long polyloom_probe_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec;
}

static struct slot *slot_for(int probe, const long *sizes, int count) {
  size_t bytes = count * sizeof *sizes;
  unsigned long hash = probe;
  int i;
  for (i = 0; i < count; i++)
    hash = (hash + 1) * 0x9e3779b97f4a7c15UL + sizes[i];
  hash = (hash * 0x9e3779b97f4a7c15UL) >> 40;
  for (i = 0; i < NEIGHBOURS; i++) {
    struct slot *slot = &slots[(hash + i) % SLOTS];
    if (!slot->sizes) {
      slot->sizes = malloc(bytes + 1);
      if (!slot->sizes)
        return NULL;
      memcpy(slot->sizes, sizes, bytes);
      slot->probe = probe;
      slot->count = count;
    }
    if (slot->probe == probe && !memcmp(slot->sizes, sizes, bytes))
      return slot;
  }
  return NULL;
}

void polyloom_probe_record(int probe, const long *sizes, int count, long start, int declined) {
  long nanoseconds = polyloom_probe_now() - start;
  struct slot *slot;
  while (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE))
    continue;
  slot = slot_for(probe, sizes, count);
  if (slot) {
    slot->calls += 1;
    slot->declined += declined;
    slot->nanoseconds += nanoseconds;
  }
  __atomic_clear(&is_locked, __ATOMIC_RELEASE);
}

__attribute__((__destructor__)) static void write_times(void) {
  const char *path = getenv("POLYLOOM_TIMES");
  FILE *file = path ? fopen(path, "a") : NULL;
  struct slot *slot;
  int i;
  if (!file)
    return;
  /* Lines that are written whole stay apart from those of a forked process. */
  setvbuf(file, NULL, _IOLBF, BUFSIZ);
  for (slot = slots; slot < slots + SLOTS; slot++)
    if (slot->calls) {
      fprintf(file, "%d %ld %ld %ld", slot->probe, slot->calls, slot->declined, slot->nanoseconds);
      for (i = 0; i < slot->count; i++)
        fprintf(file, " %ld", slot->sizes[i]);
      fputc('\n', file);
    }
  fclose(file);
}
