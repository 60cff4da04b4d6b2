// A library whose own thread calls a function for ever. It keeps the block that was freed last, so
// that an interpreter cannot give the thread a state at the same address again.
#include <pthread.h>
#include <stdlib.h>

static void* volatile kept;

static void* call_for_ever(void* callback) {
  for (;;) {
    ((void (*)(void))callback)();
    for (size_t size = 200; size < 20000; size += size < 1200 ? 16 : 1024) kept = malloc(size);
  }
}

void run(void* callback) {
  pthread_t thread;
  pthread_create(&thread, 0, call_for_ever, callback);
  pthread_join(thread, 0);
}
