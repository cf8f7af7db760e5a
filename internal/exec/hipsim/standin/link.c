// The connection to the cdnasim process. It decides everything, and steers this side with commands
// that read, write and map the program's memory until it has a status to return.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "standin.h"

enum { RETURN, READ, WRITE, READ_STRING, READ_FOLDER, MAP, UNMAP, PRINT, GATHER, HOST_FUNCTION, CALLBACK };
enum { NOT_READY = 600, NOT_SUPPORTED = 801 };

// client.go says what the three words mean to each command.
typedef struct {
  uint64_t op, address, bytes, extra;
} command;

// What the last answer said of the GPU's queues: they are empty, hold work, or hold work whose end the host can see without a call.
enum { IDLE, BUSY, WATCHED };
static _Atomic int queues;
// calls counts the program's calls, so that the background thread can tell when it has fallen silent.
static _Atomic uint64_t calls, threads;
static __thread uint64_t thread;
static __thread int in_callback;
static int has_background;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int server = -1;
static const char *serving;
static request *announced;
static size_t announced_count, announced_sent;
__thread hipError_t last_error;

static void fail(const char *what) {
  fprintf(stderr, "cdnasim: %s: %s\n", serving, what);
  fflush(stdout);
  _exit(2);
}

static void transfer(void *data, size_t bytes, int sending) {
  for (char *at = data; bytes > 0;) {
    ssize_t n = sending ? send(server, at, bytes, MSG_NOSIGNAL) : recv(server, at, bytes, 0);
    if (n < 0 && errno == EINTR) continue;
    if (n < 0 && errno == EFAULT) fail("a host pointer is not valid for the bytes asked");
    if (n <= 0) fail("the simulator has gone away");
    at += n;
    bytes -= (size_t)n;
  }
}

static void send_word(uint64_t word) { transfer(&word, sizeof word, 1); }

static void send_string(char *text, size_t limit) {
  size_t bytes = strnlen(text, limit);
  send_word(bytes);
  transfer(text, bytes, 1);
}

static void send_folder(void) {
  char path[4096];
  send_string(path, getcwd(path, sizeof path) ? sizeof path : 0);
}

static void connect_to_server(void) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  const char *path = getenv("CDNASIM_SOCKET");
  if (!path || strlen(path) >= sizeof address.sun_path) fail("CDNASIM_SOCKET is not set: start the program with cdnasim exec");
  strcpy(address.sun_path, path);
  server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (server < 0 || connect(server, (struct sockaddr *)&address, sizeof address) < 0) fail("cannot reach the simulator");
}

// map places a shared file at a device address, so that one pointer serves the host and the kernels.
static void map(const command *c) {
  char path[4096] = {0};
  if (c->extra >= sizeof path) fail("a path is too long");
  transfer(path, c->extra, 0);
  void *wanted = (void *)c->address;
  int file = open(path, O_RDWR | O_CLOEXEC);
  void *got = mmap(wanted, c->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (got != wanted && got != MAP_FAILED) munmap(got, c->bytes);
  close(file);
  send_word(got == wanted);
}

// print writes a kernel's output to the program's own stream. It flushes, since a failed assertion may abort next.
static void print(FILE *stream, size_t bytes) {
  char text[4096];
  for (size_t part; bytes > 0; bytes -= part) {
    part = bytes < sizeof text ? bytes : sizeof text;
    transfer(text, part, 0);
    fwrite(text, 1, part, stream);
  }
  fflush(stream);
}

// gather sends a kernel's arguments, given a pointer to each. That saves two round trips for every argument.
static void gather(void **pointers, size_t count, size_t total) {
  uint32_t *sizes = malloc(count * sizeof *sizes + 1);
  char *data = calloc(total + 1, 1), *at = data + 1;
  if (!sizes || !data) fail("out of memory");
  transfer(sizes, count * sizeof *sizes, 0);
  for (size_t i = 0; i < count; at += sizes[i++]) {
    if (pointers[i]) memcpy(at, pointers[i], sizes[i]);
    else data[0] = 1;
  }
  transfer(data, total + 1, 1);
  free(sizes);
  free(data);
}

// call_back runs a function that the program put in a stream. Its time is the program's own.
static void call_back(const command *c) {
  uint64_t gpu_nanos;
  transfer(&gpu_nanos, sizeof gpu_nanos, 0);
  in_callback = 1;
  resume_clocks((int64_t)gpu_nanos);
  if (c->op == HOST_FUNCTION) ((hipHostFn_t)c->address)((void *)c->bytes);
  else ((hipStreamCallback_t)c->address)((hipStream_t)c->extra, (hipError_t)0, (void *)c->bytes);
  pause_clocks();
  in_callback = 0;
  send_word(0);
}

static hipError_t exchange(request r, int64_t now, int64_t *gpu_nanos) {
  if (!thread) thread = ++threads;
  r.thread = thread, r.nanos = (uint64_t)now;
  transfer(&r, sizeof r, 1);
  for (;;) {
    command c;
    transfer(&c, sizeof c, 0);
    char *at = (char *)c.address;
    switch (c.op) {
      case RETURN:
        *gpu_nanos += (int64_t)c.bytes;
        queues = (int)c.extra;
        return (hipError_t)c.address;
      case READ: transfer(at, c.bytes, 1); break;
      case WRITE: transfer(at, c.bytes, 0); break;
      case READ_STRING: send_string(at, c.bytes); break;
      case READ_FOLDER: send_folder(); break;
      case MAP: map(&c); break;
      case UNMAP: munmap(at, c.bytes); break;
      case PRINT: print(c.address ? stderr : stdout, c.bytes); break;
      case GATHER: gather((void **)at, c.bytes, c.extra); break;
      case HOST_FUNCTION:
      case CALLBACK: call_back(&c); break;
      default: fail("the simulator sent an unknown command");
    }
  }
}

static void start_background(void);

static hipError_t converse(const request *r) {
  int saved = errno;
  pthread_mutex_lock(&lock);
  int64_t now = pause_clocks(), gpu_nanos = 0;
  serving = r->name;
  if (server < 0) connect_to_server();
  while (announced_sent < announced_count) (void)exchange(announced[announced_sent++], now, &gpu_nanos);
  hipError_t status = exchange(*r, now, &gpu_nanos);
  if (queues == WATCHED && !has_background) start_background();
  resume_clocks(gpu_nanos);
  pthread_mutex_unlock(&lock);
  errno = saved;
  return status;
}

// The GPU only runs within calls. A program may wait for a callback or for pinned memory without making one,
// so this thread makes them for it once it has been silent for a while.
static void *background(void *unused) {
  for (;;) {
    uint64_t seen = calls;
    nanosleep(&(struct timespec){0, 50000000}, NULL);
    while (queues == WATCHED && calls == seen) (void)converse(&(request){"cdnasimCatchUp", {0}});
  }
  return unused;
}

static void start_background(void) {
  sigset_t all, before;
  pthread_t id;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  has_background = pthread_create(&id, NULL, background, NULL) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

hipError_t forward(const request *r) {
  if (in_callback) {
    fprintf(stderr, "cdnasim: %s: a stream's callback must not call HIP\n", r->name);
    return last_error = (hipError_t)NOT_SUPPORTED;
  }
  calls++;
  hipError_t status = converse(r);
  if (status != 0 && (int)status != NOT_READY) last_error = status;
  return status;
}

// finish runs what is still queued when the program ends, or closes a library that has kernels.
__attribute__((destructor)) static void finish(void) {
  if (queues != IDLE && !in_callback) (void)FORWARD("cdnasimFinish", 0);
}

void announce(const request *r) {
  pthread_mutex_lock(&lock);
  serving = r->name;
  if (announced_count % 256 == 0) announced = realloc(announced, (announced_count + 256) * sizeof *r);
  if (!announced) fail("out of memory");
  announced[announced_count++] = *r;
  pthread_mutex_unlock(&lock);
}

// retract forgets a fat binary whose library is being closed, since another may come to lie at its address.
void retract(const void *binary) {
  if (in_callback) return;  // The callback has called exit, and this thread holds the lock.
  finish();
  pthread_mutex_lock(&lock);
  size_t kept = 0, sent = 0;
  for (size_t i = 0; i < announced_count; i++) {
    if (announced[i].words[0] == WORD(binary)) continue;
    sent += i < announced_sent;
    announced[kept++] = announced[i];
  }
  int known = sent < announced_sent;
  announced_count = kept;
  announced_sent = sent;
  pthread_mutex_unlock(&lock);
  if (known) announce(&(request){"__hipUnregisterFatBinary", {0, WORD(binary)}});
}

// A forked child gets a connection, and so a GPU, of its own.
static void after_fork(void) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  if (server >= 0) close(server);
  server = -1;
  announced_sent = 0;
  queues = IDLE;
  has_background = 0;
  restart_clocks_in_child();
}

__attribute__((constructor)) static void start(void) { pthread_atfork(NULL, NULL, after_fork); }
