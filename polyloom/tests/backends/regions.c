// Regions that between them use every kind of instruction, and a program that prints their results.
#include <math.h>
#include <stdint.h>
#include <stdio.h>

enum { N = 67 };

struct matrix {
  size_t rows, columns;
  double *data;
};

#define AT(m, i, j) (m)->data[(i) * (m)->columns + (j)]

static void product(struct matrix *c, const struct matrix *a, const struct matrix *b) {
#pragma scop
  for (size_t i = 0; i < c->rows; i++)
    for (size_t j = 0; j < c->columns; j++)
      for (size_t k = 0; k < a->columns; k++)
        AT(c, i, j) += AT(a, i, k) * AT(b, k, j);
#pragma endscop
}

static void decay(int n, float **to, float **from) {
#pragma scop
  for (int i = 0; i < n; i++)
    (*to)[i] = 0.75f * (*to)[i] - ((*from)[i] > 1 ? (*from)[i] : -0.5f);
#pragma endscop
}

static void blend(int n, uint8_t to[][4], uint8_t from[][4]) {
#pragma scop
  for (int i = 0; i < n; i++) {
    int cover = from[i][3], rest = 255 - cover;
    to[i][0] = (from[i][2] * cover + to[i][0] * rest + 127) / 255;
    to[i][1] = (from[i][1] * cover + to[i][1] * rest + 127) / 255;
    to[i][2] = (from[i][0] * cover + to[i][2] * rest + 127) / 255;
    to[i][3] = cover + (to[i][3] * rest + 127) / 255;
  }
#pragma endscop
}

static unsigned scramble(int n, signed char seed, int *x, const float *y) {
  unsigned hash = 1;
#pragma scop
  for (int i = 0; i < n; i++) {
    x[i] = (seed * i) / 7 + (seed - i) % 5 + (~x[i / 3] >> 2) + (int)(sqrtf(fabsf(y[i])) - fmax(y[i], 2));
    hash = (hash << 5) * 2654435761u ^ (unsigned)x[i] >> (i & 7);
  }
#pragma endscop
  return hash;
}

static void drain(int n, int *level, const uint8_t *loss) {
#pragma scop
  for (int i = 1; i < n; i++)
    level[i] = level[i - 1] - loss[i] > level[i] ? level[i - 1] - loss[i] : level[i];
#pragma endscop
}

static int sift(int n, double *x, const float *y, const uint8_t *a, const uint8_t *b, int sums[2]) {
  float top = y[0];
  int place = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    if (y[i] > 1)
      x[i] += y[i];
  for (int i = 0; i < n; i++)
    if (y[i] > top) {
      top = y[i];
      place = i;
    }
  for (int i = 0; i < 2 * n; i++)
    sums[0] += a[i] * b[i];
  for (int i = 0; i < 2 * n; i++)
    sums[1] += a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];
#pragma endscop
  return place;
}

static void show(const void *data, size_t bytes) {
  uint64_t hash = 0;
  for (size_t i = 0; i < bytes; i++)
    hash = hash * 1099511628211u + ((const uint8_t *)data)[i];
  printf("%llx\n", (unsigned long long)hash);
}

int main(void) {
  static double numbers[3][N * N];
  static float floats[2][N];
  static uint8_t pixels[2][N][4];
  static int integers[N];
  for (int i = 0; i < 3 * N * N; i++) {
    numbers[i % 3][i / 3] = floats[i % 2][i % N] = i % 29 / 7.0;
    pixels[i % 2][i % N][i / N % 4] = i * 37;
  }
  struct matrix c = {N, N, numbers[0]}, a = {N, N, numbers[1]}, b = {N, N, numbers[2]};
  product(&c, &a, &b);
  float *to = floats[0], *from = floats[1], *overlapping = to + 1;
  decay(N, &to, &from);
  decay(N - 1, &overlapping, &to);
  blend(N, pixels[0], pixels[1]);
  printf("%u\n", scramble(N, -9, integers, to));
  drain(N, integers, &pixels[1][0][0]);
  printf("%d\n", sift(N, numbers[1], floats[1], &pixels[0][0][0], &pixels[1][0][0], integers));
  show(numbers, sizeof numbers);
  show(floats, sizeof floats);
  show(pixels, sizeof pixels);
  show(integers, sizeof integers);
  return 0;
}
