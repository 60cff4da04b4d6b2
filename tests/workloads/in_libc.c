// Works for ever in the C library, in two threads, and in functions that the compiler splits or clones.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int values[2000];
static volatile long counter;

static int compare(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

__attribute__((noinline)) void sorting(void) {
  for (unsigned i = 0; i < 2000; i++) values[i] = i * 2654435761u >> 12;
  qsort(values, 2000, sizeof *values, compare);
  counter++;
}

__attribute__((noinline)) void releasing(void) {
  for (int i = 0; i < 20000; i++) {
    void* volatile block = malloc(24);
    free(block);
  }
}

// GCC calls this function `cloned.constprop.0`.
__attribute__((noinline)) static void cloned(long turns, long step) {
  for (long i = 0; i < turns; i++) counter += step;
}

__attribute__((cold, noinline)) void seldom(void) { cloned(100000, 3); counter++; }

// GCC moves the call of `seldom` to `split.cold`.
__attribute__((noinline)) void split(int is_rare) {
  if (is_rare) seldom();
  counter++;
}

void* printing(void* unused) {
  char text[64];
  for (int i = 0;; i++) snprintf(text, sizeof text, "%f", i * 0.1);
  return unused;
}

int main(int count, char** arguments) {
  pthread_t thread;
  pthread_create(&thread, NULL, printing, arguments);
  for (;;) {
    sorting();
    releasing();
    split(count);
  }
}
