// The connection to the cdnasim process. It decides everything, and steers this side with commands
// that read, write and map the program's memory until it has a status to return.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "standin.h"

enum { RETURN, READ, WRITE, READ_STRING, READ_FOLDER, MAP, UNMAP, PRINT };

typedef struct {
  uint64_t op, address, bytes, path_bytes;
} command;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int server = -1;
static const char *serving;
static request *announced;
static size_t announced_count, announced_sent;
__thread hipError_t last_error;

static void fail(const char *what) {
  fprintf(stderr, "cdnasim: %s: %s\n", serving, what);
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
  if (c->path_bytes >= sizeof path) fail("a path is too long");
  transfer(path, c->path_bytes, 0);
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

static hipError_t exchange(const request *r) {
  transfer((void *)r, sizeof *r, 1);
  for (;;) {
    command c;
    transfer(&c, sizeof c, 0);
    char *at = (char *)c.address;
    switch (c.op) {
      case RETURN: return (hipError_t)c.address;
      case READ: transfer(at, c.bytes, 1); break;
      case WRITE: transfer(at, c.bytes, 0); break;
      case READ_STRING: send_string(at, c.bytes); break;
      case READ_FOLDER: send_folder(); break;
      case MAP: map(&c); break;
      case UNMAP: munmap(at, c.bytes); break;
      case PRINT: print(c.address ? stderr : stdout, c.bytes); break;
      default: fail("the simulator sent an unknown command");
    }
  }
}

hipError_t forward(const request *r) {
  int saved = errno;
  pthread_mutex_lock(&lock);
  serving = r->name;
  if (server < 0) connect_to_server();
  while (announced_sent < announced_count) (void)exchange(&announced[announced_sent++]);
  hipError_t status = exchange(r);
  pthread_mutex_unlock(&lock);
  if (status != 0) last_error = status;
  errno = saved;
  return status;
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
}

__attribute__((constructor)) static void start(void) { pthread_atfork(NULL, NULL, after_fork); }
