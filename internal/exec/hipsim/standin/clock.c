// The program's clocks. They stand still while the simulator serves a call, and then go forward by the GPU time
// that the call waited for. Deadlines that the program works out from them are moved back to real time.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "standin.h"

#define GIGA 1000000000LL

static int (*libc_clock_gettime)(clockid_t, struct timespec *);

// state is one word, so that a signal handler can read it. If it is even, half of it is what the program's clocks
// are ahead of the real ones. If it is odd, they stand still, and half of it is the monotonic clock's reading.
static _Atomic int64_t state;
// A thread spins while it waits for a real GPU, so the clocks of CPU time count that wait too.
static _Atomic int64_t process_shift;
static __thread int64_t thread_shift, thread_paused_at;

static int real_clock(clockid_t id, struct timespec *t) {
  // Another library's constructor may ask before ours has run.
  return libc_clock_gettime ? libc_clock_gettime(id, t) : (int)syscall(SYS_clock_gettime, id, t);
}

static int64_t nanos(const struct timespec *t) { return t->tv_sec * GIGA + t->tv_nsec; }
static struct timespec from_nanos(int64_t n) { return n < 0 ? (struct timespec){0, 0} : (struct timespec){n / GIGA, n % GIGA}; }

static int64_t real_nanos(clockid_t id) {
  struct timespec t;
  real_clock(id, &t);
  return nanos(&t);
}

static int64_t shift_of(int64_t s) { return s & 1 ? (s >> 1) - real_nanos(CLOCK_MONOTONIC) : s >> 1; }

int64_t pause_clocks(void) {
  int64_t now = real_nanos(CLOCK_MONOTONIC) + shift_of(state);
  state = now * 2 + 1;
  thread_paused_at = real_nanos(CLOCK_THREAD_CPUTIME_ID);
  return now;
}

void resume_clocks(int64_t gpu_nanos) {
  int64_t change = gpu_nanos - (real_nanos(CLOCK_THREAD_CPUTIME_ID) - thread_paused_at);
  thread_shift += change;
  process_shift += change;
  state = (shift_of(state) + gpu_nanos) * 2;
}

void restart_clocks_in_child(void) {
  state = shift_of(state) * 2;
  process_shift = thread_shift = 0;
}

int clock_gettime(clockid_t id, struct timespec *t) {
  for (;;) {
    int64_t s = state, now;
    int failed = real_clock(id, t);
    if (failed || s == 0 || id < 0) return failed;
    if (id == CLOCK_PROCESS_CPUTIME_ID) now = nanos(t) + process_shift;
    else if (id == CLOCK_THREAD_CPUTIME_ID) now = nanos(t) + thread_shift;
    else if (id == CLOCK_MONOTONIC && s & 1) now = s >> 1;
    else now = nanos(t) + shift_of(s);
    *t = from_nanos(now);
    if (s == state) return 0;
  }
}

// The C library's own forms of these do not call clock_gettime by its symbol.
int gettimeofday(struct timeval *value, void *zone) {
  struct timespec t;
  clock_gettime(CLOCK_REALTIME, &t);
  if (value) *value = (struct timeval){t.tv_sec, t.tv_nsec / 1000};
  return zone ? (int)syscall(SYS_gettimeofday, NULL, zone) : 0;
}

time_t time(time_t *result) {
  struct timespec t;
  clock_gettime(CLOCK_REALTIME, &t);
  if (result) *result = t.tv_sec;
  return t.tv_sec;
}

clock_t clock(void) {
  struct timespec t;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
  return nanos(&t) / (GIGA / CLOCKS_PER_SEC);
}

int timespec_get(struct timespec *t, int base) { return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, t) == 0 ? base : 0; }

static const struct timespec *real_deadline(const struct timespec *deadline, struct timespec *moved) {
  // A deadline that stands for "never", or is not valid, passes as it is.
  if (!state || deadline->tv_sec < 0 || deadline->tv_sec > INT64_MAX / GIGA / 2 || deadline->tv_nsec < 0 || deadline->tv_nsec >= GIGA) return deadline;
  *moved = from_nanos(nanos(deadline) - shift_of(state));
  return moved;
}

// libc_function finds what a function here hides. Of the two forms of pthread_cond_timedwait, dlsym may give the obsolete one.
static void *libc_function(const char *name) {
#ifdef __GLIBC__
  void *current = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
  if (current) return current;
#endif
  return dlsym(RTLD_NEXT, name);
}

#define WITH_DEADLINE(name, parameters, ...)            \
  int name parameters {                                 \
    static int(*_Atomic hidden) parameters;             \
    struct timespec moved;                              \
    if (!hidden) hidden = libc_function(#name);         \
    return hidden(__VA_ARGS__);                         \
  }
#define UNTIL const struct timespec *until
#define MOVED real_deadline(until, &moved)

WITH_DEADLINE(clock_nanosleep, (clockid_t id, int flags, UNTIL, struct timespec *left), id, flags, flags & TIMER_ABSTIME ? MOVED : until, left)
WITH_DEADLINE(pthread_cond_timedwait, (pthread_cond_t * c, pthread_mutex_t *m, UNTIL), c, m, MOVED)
WITH_DEADLINE(pthread_cond_clockwait, (pthread_cond_t * c, pthread_mutex_t *m, clockid_t id, UNTIL), c, m, id, MOVED)
WITH_DEADLINE(pthread_mutex_timedlock, (pthread_mutex_t * m, UNTIL), m, MOVED)
WITH_DEADLINE(pthread_mutex_clocklock, (pthread_mutex_t * m, clockid_t id, UNTIL), m, id, MOVED)
WITH_DEADLINE(sem_timedwait, (sem_t * s, UNTIL), s, MOVED)
WITH_DEADLINE(sem_clockwait, (sem_t * s, clockid_t id, UNTIL), s, id, MOVED)

__attribute__((constructor)) static void find_clock(void) { libc_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime"); }
