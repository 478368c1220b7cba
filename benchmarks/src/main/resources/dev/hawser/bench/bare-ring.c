// bare-ring latency|stream SIZE SECONDS: prints how many round trips or messages two processes make in a second.
// A slot holds a message and, in front of it, its number. Like the other contenders, a sender copies a payload of more
// than 64 bytes whole, and the receiver reads a word of each of its cache lines.
#define _GNU_SOURCE
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct ring {
  _Atomic uint64_t *consumed;
  char *memory;
  uint64_t next, limit;
};

static size_t size, slot_bytes, slots;
static volatile uint64_t sum;

static struct ring new_ring(void) {
  char *memory = mmap(0, 128 + slots * slot_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (memory == MAP_FAILED) exit(1);
  return (struct ring){(_Atomic uint64_t *)memory, memory + 128, 0, slots};
}

static uint64_t *slot(struct ring *ring) { return (uint64_t *)(ring->memory + (ring->next & (slots - 1)) * slot_bytes); }

static void send(struct ring *ring, const uint64_t *payload) {
  while (ring->next == ring->limit) ring->limit = atomic_load_explicit(ring->consumed, memory_order_acquire) + slots;
  uint64_t *to = slot(ring);
  if (size > 64) memcpy(to + 1, payload, size);
  to[size / 8] = to[1] = ++ring->next;
  atomic_store_explicit((_Atomic uint64_t *)to, ring->next, memory_order_release);
}

static const uint64_t *receive(struct ring *ring) {
  if ((ring->next & (slots / 4 - 1)) == 0) atomic_store_explicit(ring->consumed, ring->next, memory_order_release);
  uint64_t *from = slot(ring), words = 0;
  ring->next++;
  while (atomic_load_explicit((_Atomic uint64_t *)from, memory_order_acquire) != ring->next) {
  }
  if (from[1] != ring->next || from[size / 8] != ring->next) abort();
  for (size_t i = 8; i < size / 8; i += 8) words += from[1 + i];
  sum = words;
  return from + 1;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
  if (count != 4) return 2;
  int echo = strcmp(arguments[1], "latency") == 0;
  size = strtoul(arguments[2], 0, 10);
  slot_bytes = (size + 8 + 63) & ~63ul;
  for (slots = 4; slots * size < (size > 64 ? 1 << 20 : 1 << 16);) slots *= 2;
  struct ring out = new_ring(), back = new_ring();
  pid_t server = fork();
  if (server < 0) return 1;
  if (server == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) {
      const uint64_t *message = receive(&out);
      if (echo) send(&back, message);
    }
  }
  uint64_t *payload = memset(malloc(size), 1, size), first = 0;
  double start = 0;
  // The first period lets the two processes settle on their cores.
  for (int period = 0; period < 2; period++) {
    first = out.next;
    start = now();
    while (now() - start < (period == 0 ? 0.05 : atof(arguments[3]))) {
      for (int i = 0; i < (size > 4096 ? 1 : 1024); i++) {
        send(&out, payload);
        if (echo) receive(&back);
      }
    }
  }
  printf("%f\n", (out.next - first) / (now() - start));
  kill(server, SIGKILL);
  waitpid(server, 0, 0);
  return 0;
}
