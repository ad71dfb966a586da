// The most that one core can do, for `cargo xtask bench peaks`.
//
//   gcc -O2 -march=native -DVECTOR_BYTES=32 -Ibench/kernels bench/peaks.c && ./a.out BYTES...
//
// Each line has a name and a rate, in operations on single elements or in bytes a second. For each argument, it
// reads and updates a buffer of that size.
#include "harness.h"

typedef double f64 __attribute__((vector_size(VECTOR_BYTES)));
typedef float f32 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t i32 __attribute__((vector_size(VECTOR_BYTES)));

// Enough independent chains to fill every unit, and few enough for 16 registers.
enum { CHAINS = 12, STEPS = 20000 };
static const double SECONDS = 0.1;

// The value is in a register, and the compiler knows nothing of it, so it can neither fold nor drop an operation.
#ifdef __x86_64__
#define OPAQUE(x) __asm__ volatile("" : "+v"(x))
#else
#define OPAQUE(x) __asm__ volatile("" : "+w"(x))
#endif
#define UNROLLED _Pragma("GCC unroll 16")

// GNU C has no minimum of vectors. Written for each lane, it becomes one instruction.
#define LESSER(type)                                                           \
  static inline type lesser_##type(type a, type b) {                           \
    type least;                                                                \
    _Pragma("GCC unroll 1") for (size_t lane = 0; lane < sizeof a / sizeof a[0]; lane++) \
      least[lane] = a[lane] < b[lane] ? a[lane] : b[lane];                     \
    return least;                                                              \
  }
LESSER(f64)
LESSER(f32)
LESSER(i32)

// Sets x to `step`, in so many chains. Values stay far from overflow and from the subnormal numbers.
#define ARITHMETIC(name, type, chains, operations, step)                       \
  static NOINLINE double name##_##type(void *unused, size_t bytes) {           \
    type all[chains], a = (type){0} + 1, b = a + 2;                            \
    OPAQUE(a);                                                                 \
    OPAQUE(b);                                                                 \
    UNROLLED for (int chain = 0; chain < chains; chain++) all[chain] = b;      \
    for (int i = 0; i < STEPS; i++)                                            \
      UNROLLED for (int chain = 0; chain < chains; chain++) {                  \
        type x = all[chain];                                                   \
        x = step;                                                              \
        OPAQUE(x);                                                             \
        all[chain] = x;                                                        \
      }                                                                        \
    return (double)operations * STEPS * chains * (sizeof a / sizeof a[0]);     \
  }

#define FOR_ANY(type)                                                          \
  ARITHMETIC(multiply_add, type, CHAINS, 1, x * a + b)                         \
  ARITHMETIC(add, type, CHAINS, 1, x + a)                                      \
  ARITHMETIC(add_min, type, CHAINS, 2, lesser_##type(x + a, b))
FOR_ANY(f64)
FOR_ANY(f32)
FOR_ANY(i32)
// Some dividers are faster for a divisor of one, and none of these quotients is a round number.
ARITHMETIC(divide, f64, CHAINS, 1, (b + 0.1) / x)
ARITHMETIC(divide, f32, CHAINS, 1, (b + 0.1f) / x)

// The instructions for products of shorts and for masked stores. Other processors get plain operations.
#if defined __AVX512BW__ && VECTOR_BYTES == 64
#include <immintrin.h>
#define DOT(a, b) (i32)_mm512_madd_epi16((__m512i)a, (__m512i)b)
#define MASKED_STORE(at, mask, x) _mm512_mask_storeu_epi32(at, _mm512_movepi32_mask((__m512i)mask), (__m512i)x)
#elif defined __AVX2__ && VECTOR_BYTES == 32
#include <immintrin.h>
#define DOT(a, b) (i32)_mm256_madd_epi16((__m256i)a, (__m256i)b)
#define MASKED_STORE(at, mask, x) _mm256_maskstore_epi32((int *)(at), (__m256i)mask, (__m256i)x)
#else
#define DOT(a, b) (a * b + (a >> 16) * b)
#define MASKED_STORE(at, mask, x)                                              \
  for (size_t lane = 0; lane < sizeof x / sizeof x[0]; lane++)                 \
    if (mask[lane])                                                            \
      (*(at))[lane] = x[lane]
#endif
ARITHMETIC(dot, i32, CHAINS, 2, DOT(x, a) + b)

static NOINLINE double masked_store(void *unused, size_t bytes) {
  static i32 row[CHAINS];
  i32 x = {1}, mask = {-1, 0, -1};
  OPAQUE(x);
  OPAQUE(mask);
  for (int i = 0; i < STEPS; i++) {
    UNROLLED for (int at = 0; at < CHAINS; at++) MASKED_STORE(row + at, mask, x);
    __asm__ volatile("" : : "r"(row) : "memory");
  }
  return (double)STEPS * sizeof row;
}

// What a stencil's loads of its neighbours can do.
static NOINLINE double straddle(void *unused, size_t bytes) {
  typedef f64 unaligned __attribute__((aligned(8)));
  static f64 row[CHAINS + 1];
  for (int i = 0; i < STEPS; i++)
    UNROLLED for (int at = 0; at < CHAINS; at++) {
      f64 x = *(volatile unaligned *)((double *)(row + at) + 1);
      OPAQUE(x);
    }
  return (double)STEPS * CHAINS * sizeof(f64);
}

// What a sum that must keep its order can do.
static NOINLINE double chain_f64(void *unused, size_t bytes) {
  double x = 0, a = 1;
  OPAQUE(a);
  for (int i = 0; i < STEPS; i++) {
    x += a;
    OPAQUE(x);
  }
  return STEPS;
}

// Memory gives more to several streams, and some caches to one.
#define STREAMS(name, streams, use)                                            \
  static NOINLINE double name##_##streams(void *buffer, size_t bytes) {        \
    size_t length = bytes / sizeof(f64) / streams, passes = 1 + (8 << 20) / bytes; \
    for (size_t pass = 0; pass < passes; pass++)                               \
      for (f64 *at = buffer; at < (f64 *)buffer + length; at += 8)             \
        UNROLLED for (int stream = 0; stream < streams; stream++)              \
          UNROLLED for (int i = 0; i < 8; i++) {                               \
            volatile f64 *element = at + stream * length + i;                  \
            f64 x = *element;                                                  \
            OPAQUE(x);                                                         \
            use;                                                               \
          }                                                                    \
    return (double)bytes * passes;                                             \
  }
STREAMS(read, 1, )
STREAMS(read, 4, )
STREAMS(update, 1, *element = x)
STREAMS(update, 4, *element = x)

// The best rate of a function that returns how much it did.
static double best(double work(void *, size_t), void *buffer, size_t bytes) {
  double rate = 0, began = h_now();
  for (int runs = 0; runs < 3 || h_now() < began + SECONDS; runs++) {
    double start = h_now(), amount = work(buffer, bytes);
    rate = fmax(rate, amount / (h_now() - start));
  }
  return rate;
}

#define SHOW(name) printf(#name " %g\n", best(name, NULL, 0));
#define SHOW_ANY(type) SHOW(multiply_add_##type) SHOW(add_##type) SHOW(add_min_##type)

int main(int argc, char **argv) {
  SHOW_ANY(f64) SHOW_ANY(f32) SHOW_ANY(i32) SHOW(divide_f64) SHOW(divide_f32) SHOW(chain_f64)
  SHOW(dot_i32) SHOW(masked_store) SHOW(straddle)
  for (int level = 1; level < argc; level++) {
    // Whole steps for each stream. An odd number of them keeps the streams in different sets of a cache.
    size_t unit = 4 * 8 * sizeof(f64), bytes = (ARG(level) / unit | 1) * unit;
    void *buffer = aligned_alloc(unit, bytes);
    if (!buffer)
      h_die("out of memory");
    memset(buffer, 1, bytes);
    printf("read_%d %g\n", level, fmax(best(read_1, buffer, bytes), best(read_4, buffer, bytes)));
    printf("update_%d %g\n", level, fmax(best(update_1, buffer, bytes), best(update_4, buffer, bytes)));
    free(buffer);
  }
  return 0;
}
