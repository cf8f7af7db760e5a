// CASE(name, relative tolerance, GPU expression, host expression) gives one double for each thread t.
// CDNA4 is a case for gfx950 alone. The host program writes all results in order.
typedef unsigned u32;
typedef _Float16 f16;
#define VECTOR(type, n) type __attribute__((ext_vector_type(n)))
#define AS(type, x) __builtin_bit_cast(type, x)
enum { THREADS = 512 };

#ifdef __HIP__
#define FN static __attribute__((device))
#define CASE(name, tolerance, gpu, host) \
  extern "C" __attribute__((global)) void case_##name(double* out) { u32 t = __builtin_amdgcn_workitem_id_x(); out[t] = gpu; }
#else
#define FN static
int main() {}
extern "C" long write(int, const void*, unsigned long);
#define CASE(name, tolerance, gpu, host)            \
  static long case_##name = [] {                    \
    double out[THREADS];                            \
    for (u32 t = 0; t < THREADS; t++) out[t] = host; \
    return write(1, out, sizeof out);               \
  }();
#endif

#ifdef __gfx942__
#define CDNA4(...)
#else
#define CDNA4 CASE
#endif

FN u32 hash(u32 x) { x = (x + 1) * 2654435761u; x = (x ^ x >> 15) * 2246822519u; return x ^ x >> 13; }
#define R(n) hash(t * 64 + (n))
// A float in (-limit, limit), and a positive float or double of any exponent.
#define F(n, limit) (int(R(n)) * 0x1p-31f * float(limit))
#define ANY(n) AS(float, R(n) % 0x7f800000)
#define ANY64(n) AS(double, (unsigned long long)(R(n) % 0x7ff00000) << 32 | R(n + 1))
