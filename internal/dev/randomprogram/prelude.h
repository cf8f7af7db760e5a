// Lets one source build as HIP and as C++. On the host, EACH loops over a workgroup's threads.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef _Float16 f16;
typedef float f32;
typedef double f64;
typedef u16 u16x2 __attribute__((ext_vector_type(2)));
typedef i16 i16x2 __attribute__((ext_vector_type(2)));
typedef f16 f16x2 __attribute__((ext_vector_type(2)));
typedef f32 f32x2 __attribute__((ext_vector_type(2)));
typedef u32 u32x4 __attribute__((ext_vector_type(4)));
typedef u32 u32x16 __attribute__((ext_vector_type(16)));
#define AS(type, x) __builtin_bit_cast(type, x)

#ifdef __HIP__
#define FN static __attribute__((device, always_inline))
#define CALLED static __attribute__((device, noinline))
#define SHARED __attribute__((shared))
#define TABLE static __attribute__((constant))
#define PROGRAM(name) extern "C" __attribute__((global, amdgpu_flat_work_group_size(THREADS, THREADS))) void name(const u32* in, u32* out)
#define BEGIN const u32 t = __builtin_amdgcn_workitem_id_x(), group = __builtin_amdgcn_workgroup_id_x(); State s; u32 array[16]
#define EACH
#define SYNC __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")
#define ATOMIC(op, p, x) __scoped_atomic_fetch_##op(p, x, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define SHUFFLE(lane) (u32)__builtin_amdgcn_ds_bpermute((lane) % 64 * 4, s.sent)
#define READLANE(lane) (u32)__builtin_amdgcn_readlane(s.sent, (lane) % 64)
#define BALLOT() (u64)__builtin_amdgcn_ballot_w64(s.sent & 1)
#define DPP(old, control, rows, banks, zero) (u32)__builtin_amdgcn_update_dpp(old, s.sent, control, rows, banks, zero)
#define SWIZZLE(keep, set, flip) (u32)__builtin_amdgcn_ds_swizzle(s.sent, keep | set << 5 | flip << 10)
#else
#define FN static
#define CALLED static
#define SHARED
#define TABLE static
#define PROGRAM(name) static void name(const u32* in, u32* out, u32 group)
#define BEGIN static State states[THREADS]; static u32 arrays[THREADS][16]
#define EACH for (u32 t = 0; t < THREADS; t++) if (auto& s = states[t]; auto* array = arrays[t])
#define SYNC
#define ATOMIC(op, p, x) __atomic_fetch_##op(p, x, __ATOMIC_RELAXED)
#define SHUFFLE(lane) states[t / 64 * 64 + (lane) % 64].sent
#define READLANE SHUFFLE
#define BALLOT() ({ u64 mask = 0; for (u32 l = 0; l < 64; l++) mask |= u64(SHUFFLE(l) & 1) << l; mask; })
#define DPP(old, control, rows, banks, zero) \
  (!(rows >> t / 16 % 4 & banks >> t / 4 % 4 & 1) ? old : dppLane(control, t % 64) >= 0 ? SHUFFLE(dppLane(control, t % 64)) : zero ? 0 : old)
#define SWIZZLE(keep, set, flip) SHUFFLE((t & 32) + (((t & keep) | set) ^ flip))
static int dppLane(int control, int lane) {
  int n = control % 16, column = lane % 16, row = lane - column;
  if (control < 0x100) return lane / 4 * 4 + (control >> lane % 4 * 2) % 4;
  if (control < 0x110) return column + n > 15 ? -1 : lane + n;
  if (control < 0x120) return column < n ? -1 : lane - n;
  if (control < 0x130) return row + (column + 16 - n) % 16;
  return control == 0x140 ? row + 15 - column : lane / 8 * 8 + 7 - lane % 8;
}
extern "C" long read(int, void*, unsigned long);
extern "C" long write(int, const void*, unsigned long);
static void run(void (*program)(const u32*, u32*, u32)) {
  u32 in[INPUT_WORDS], out[OUTPUT_WORDS] = {};
  for (unsigned long done = 0; done < sizeof in;) {
    long n = read(0, (char*)in + done, sizeof in - done);
    if (n <= 0) __builtin_trap();
    done += n;
  }
  for (u32 group = 0; group < GROUPS; group++) program(in, out, group);
  if (write(1, out, sizeof out) != sizeof out) __builtin_trap();
}
#endif

// k0 to k2 and m0 are the same in all threads, so they live in scalar registers.
struct State { u32 u0, u1, u2, k0, k1, k2, hash, sent; u64 l0, l1, m0; f32 f0, f1, f2; f64 d0, d1; f16 h0, h1; };

// Nothing below is undefined or left to the implementation. tidy makes a NaN quiet. Where a NaN's bits would
// show, it becomes a number, because a compiler may put any NaN in place of another.
#define HELPER template <class T> FN T
HELPER tidy(T x) { return x != x ? T(__builtin_nanf("")) : x; }
HELPER number(T x) { return x != x ? T(777) : x; }
FN u32 bits(f16 x) { return AS(u16, number(x)); }
FN u32 bits(f32 x) { return AS(u32, number(x)); }
FN u32 bits(u32 x) { return x; }
FN u32 bits(u64 x) { return u32(x) + 3 * u32(x >> 32); }
FN u32 bits(f64 x) { return bits(AS(u64, number(x))); }
HELPER least(T a, T b) { return a < b ? a : b; }
HELPER most(T a, T b) { return a > b ? a : b; }
HELPER quotient(T a, T b) { return b == 0 || b == T(-1) ? a : a / b; }
HELPER rest(T a, T b) { return b == 0 || b == T(-1) ? a : a % b; }
template <class T, class F> FN T whole(F x) { return x > (T(-1) < 0 ? -1 : 0) * 0.49 * f64(~0ull >> (64 - 8 * sizeof(T))) && x < 0.49 * f64(~0ull >> (64 - 8 * sizeof(T))) ? T(x) : T(1); }
template <class T> FN u32 packed(T x) { return bits(x.x) * 5 + bits(x.y); }
FN u32 pick(u32 a, u32 b, u32 index) { u32x16 v = {a, b, a + b, a ^ b, 1, a * 3, 7, ~b, a - b, 9, b, a, 2, b + 5, a | b, 4}; v[b % 16] = a + 1; return v[index % 16]; }

TABLE const u32 primes[8] = {2, 3, 5, 7, 65521, 16777213, 2147483647, 4294967291};
CALLED u32 exchange(u32* p, u32 x) { u32 old = *p; *p = old * 3 + x; return old; }
CALLED u32 gcd(u32 a, u32 b) { while (b) { u32 r = a % b; a = b; b = r; } return a; }
CALLED u32 blend(u32 a, u32 b) { u32 local[4] = {a, b, a ^ b, a + b}; return exchange(&local[a % 4], b) + local[b % 4]; }
CALLED u32 descend(u32 depth, u32 x) { return depth ? blend(descend(depth - 1, x * 7 + 1), x) : x; }

// The output holds 16 words for each thread, then the targets of contended atomics.
#define MINE (out + (group * THREADS + t) * 16)
#define TOTALS (out + GROUPS * THREADS * 16)
#define INPUT(n) in[(group * THREADS + t) * 8 + n]
#define START                                                                                    \
  BEGIN;                                                                                         \
  SHARED u32x4 slots[THREADS];                                                                   \
  SHARED u64 shared[8];                                                                          \
  EACH {                                                                                         \
    s = {INPUT(0), INPUT(1), INPUT(2), in[group], in[group + 9], in[group + 21], 0, 0,           \
         u64(INPUT(3)) << 32 | INPUT(4), INPUT(5), u64(in[group + 30]) << 32 | in[3],            \
         tidy(AS(f32, INPUT(6))), i32(INPUT(7)) * 0x1p-27f, f32(t) - 50.25f,                     \
         i32(INPUT(0)) * 0x1.3p-20, tidy(AS(f64, u64(INPUT(6)) << 32 | INPUT(1))),               \
         tidy(AS(f16, u16(INPUT(2)))), f16(i8(INPUT(3)) * 0.37f)};                               \
    for (u32 i = 0; i < 16; i++) array[i] = s.u0 * i + t;                                        \
    slots[t] = u32x4{t, s.u1, s.u2, group};                                                      \
    if (t < 8) shared[t] = 0;                                                                    \
  }                                                                                              \
  SYNC
#define SLOT ((u32*)&slots[t])
#define FINISH                                                                                   \
  SYNC;                                                                                          \
  EACH {                                                                                         \
    for (u32 i = 0; i < 16; i++) s.hash = s.hash * 31 + array[i] + SLOT[i % 4];                  \
    *(u32x4*)(MINE + 4) = u32x4{s.u0, s.u1, s.u2, s.hash};                                       \
    *(u32x4*)(MINE + 8) = u32x4{bits(s.l0), bits(s.l1), bits(s.d0), bits(s.d1)};                 \
    *(u32x4*)(MINE + 12) = u32x4{bits(s.f0), bits(s.f1) + bits(s.f2), bits(s.h0) << 16 | bits(s.h1), bits(shared[t % 8])}; \
  }
