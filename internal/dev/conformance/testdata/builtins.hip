// AMDGPU builtins against plain C++. Small floats are encoded by searching for the nearest code.
#include "cases.h"

#define B(name) __builtin_amdgcn_##name
using f16x2 = VECTOR(f16, 2);
using bf16x2 = VECTOR(__bf16, 2);
using i16x2 = VECTOR(short, 2);
using u16x2 = VECTOR(unsigned short, 2);
using f32x2 = VECTOR(float, 2);
using f32x16 = VECTOR(float, 16);
using f16x32 = VECTOR(f16, 32);
using u32x6 = VECTOR(u32, 6);

#ifndef __HIP__
struct Format { int bits, fraction, bias; u32 largest; bool negativeZero = true; };
#ifdef HOST_gfx942
const Format FP8{8, 3, 8, 127, false}, BF8{8, 2, 16, 127, false};
#else
const Format FP8{8, 3, 7, 126}, BF8{8, 2, 15, 123};
#endif
const Format FP6{6, 3, 1, 31}, BF6{6, 2, 3, 31}, FP4{4, 1, 1, 7};

static double value(Format f, u32 code) {
  u32 magnitude = code % (1 << (f.bits - 1)), exponent = magnitude >> f.fraction, fraction = magnitude % (1 << f.fraction);
  double x = __builtin_ldexp(exponent ? fraction + (1 << f.fraction) : fraction, (exponent ? exponent : 1) - f.bias - f.fraction);
  if (magnitude > f.largest) x = fraction ? __builtin_nan("") : __builtin_inf();
  if (code >> (f.bits - 1) & 1) return magnitude || f.negativeZero ? -x : __builtin_nan("");
  return x;
}

// code rounds up beyond the given share of the gap between two values, and to even right at one half.
static u32 code(Format f, double x, double share = 0.5) {
  u32 c = 0;
  while (c < f.largest && value(f, c + 1) <= __builtin_fabs(x)) c++;
  double past = (__builtin_fabs(x) - value(f, c)) / (value(f, c + 1) - value(f, c));
  c += c < f.largest && (past > share || (past == 0.5 && share == 0.5 && c % 2));
  return x < 0 && (c || f.negativeZero) ? c | 1 << (f.bits - 1) : c;
}
static u32 insert(u32 old, u32 x, int at, int bits) { return (old & ~(((1u << bits) - 1) << at)) | x << at; }
static int dot(u32 a, u32 b, int bits, bool sign) {
  u32 sum = 0;
  for (int up = 0; up < 32; up += bits)
    sum += sign ? (int(a << up) >> (32 - bits)) * (int(b << up) >> (32 - bits)) : (a << up >> (32 - bits)) * (b << up >> (32 - bits));
  return sum;
}
static u32 sixBits(u32 t, int index) { return ((unsigned long long)R(index * 6 / 32 + 1) << 32 | R(index * 6 / 32)) >> index * 6 % 32 & 63; }
static u32 toBF16(float x) { return (AS(u32, x) + 0x7fff + (AS(u32, x) >> 16 & 1)) >> 16; }
#endif

#define SCALE float(1 << t % 4)
#define SHARE(n) (1 - R(n) * 0x1p-32)
#define SMALL(n) float(int(R(n) % 64) - 32)
#define SIX u32x6{R(0), R(1), R(2), R(3), R(4), R(5)}
#define FILL(type, count, first) ({ type v; for (int i = 0; i < count; i++) v[i] = F(first + i, 20); v; })
#define OTHER(lane) hash((t / 64 * 64 + (lane)) * 64)

CASE(f32_fp8, 0, B(cvt_f32_fp8)(R(0), 1), value(FP8, R(0) >> 8))
CASE(f32_bf8, 0, B(cvt_f32_bf8)(R(0), 2), value(BF8, R(0) >> 16))
CASE(pk_f32_fp8, 0, B(cvt_pk_f32_fp8)(R(0), true)[1], value(FP8, R(0) >> 24))
CASE(pk_fp8, 0, u32(B(cvt_pk_fp8_f32)(F(0, 200), F(1, 0.03), R(2), true)), insert(R(2), code(FP8, F(0, 200)) | code(FP8, F(1, 0.03)) << 8, 16, 16))
CASE(pk_bf8, 0, u32(B(cvt_pk_bf8_f32)(-F(0, 5e4), F(1, 1e-4), R(2), false)), insert(R(2), code(BF8, -F(0, 5e4)) | code(BF8, F(1, 1e-4)) << 8, 0, 16))
CASE(sr_fp8, 0, u32(B(cvt_sr_fp8_f32)(F(0, 200), R(1), R(2), 1)), insert(R(2), code(FP8, F(0, 200), SHARE(1)), 8, 8))
CASE(sr_bf8, 0, u32(B(cvt_sr_bf8_f32)(F(0, 200), R(1), R(2), 2)), insert(R(2), code(BF8, F(0, 200), SHARE(1)), 16, 8))
CASE(bf16, 0, AS(u32, (bf16x2{__bf16(F(0, 9)), __bf16(ANY(1))})), toBF16(F(0, 9)) | toBF16(ANY(1)) << 16)

CDNA4(scaled_f32_fp8, 0, B(cvt_scalef32_f32_fp8)(R(0), SCALE, 1), value(FP8, R(0) >> 8) * SCALE)
CDNA4(scaled_f16_bf8, 0, B(cvt_scalef32_f16_bf8)(f16x2{}, R(0), 0.5f, 2, true)[1], f16(value(BF8, R(0) >> 16) / 2))
CDNA4(scaled_pk_bf16_fp8, 0, float(B(cvt_scalef32_pk_bf16_fp8)(R(0), SCALE, true)[0]), value(FP8, R(0) >> 16) * SCALE)
CDNA4(scaled_pk_f32_fp4, 0, B(cvt_scalef32_pk_f32_fp4)(R(0), SCALE, 2)[1], value(FP4, R(0) >> 20) * SCALE)
CDNA4(scaled_pk_f16_fp4, 0, B(cvt_scalef32_pk_f16_fp4)(R(0), SCALE, 1)[0], value(FP4, R(0) >> 8) * SCALE)
CDNA4(scaled_pk_fp8, 0, AS(u32, B(cvt_scalef32_pk_fp8_f32)(AS(i16x2, R(2)), F(0, 400), 0, SCALE, true)), insert(R(2), code(FP8, F(0, 400) / SCALE), 16, 16))
CDNA4(scaled_pk_bf8_f16, 0, AS(u32, B(cvt_scalef32_pk_bf8_f16)(AS(i16x2, R(2)), (f16x2{0, f16(F(0, 99))}), SCALE, false)), insert(R(2), code(BF8, f16(F(0, 99)) / SCALE) << 8, 0, 16))
CDNA4(scaled_pk_fp4, 0, B(cvt_scalef32_pk_fp4_f32)(R(2), F(0, 16), F(1, 4), SCALE, 1), insert(R(2), code(FP4, F(0, 16) / SCALE) | code(FP4, F(1, 4) / SCALE) << 4, 8, 8))
CDNA4(scaled_pk_fp4_bf16, 0, B(cvt_scalef32_pk_fp4_bf16)(R(2), (bf16x2{__bf16(SMALL(0)), 0}), SCALE, 2), insert(R(2), code(FP4, SMALL(0) / SCALE), 16, 8))
CDNA4(scaled_sr_fp8, 0, u32(B(cvt_scalef32_sr_fp8_f32)(R(2), F(0, 400), R(1), SCALE, 2)), insert(R(2), code(FP8, F(0, 400) / SCALE, SHARE(1)), 16, 8))
// clang-22 drops the old value of this one, so only the new byte is compared.
CDNA4(scaled_sr_fp4, 0, B(cvt_scalef32_sr_pk_fp4_f32)(0, (f32x2{F(0, 6), 0}), R(1), SCALE, 3) >> 24, code(FP4, F(0, 6) / SCALE, SHARE(1)))
CDNA4(scaled_f32_fp6, 0, B(cvt_scalef32_pk32_f32_fp6)(SIX, SCALE)[t % 32], value(FP6, sixBits(t, t % 32)) * SCALE)
CDNA4(scaled_f16_bf6, 0, B(cvt_scalef32_pk32_f16_bf6)(SIX, SCALE)[21], value(BF6, sixBits(t, 21)) * SCALE)
CDNA4(scaled_fp6_f32, 0, B(cvt_scalef32_2xpk16_fp6_f32)(FILL(f32x16, 16, 0), FILL(f32x16, 16, 16), SCALE)[5] >> 26, code(FP6, F(31, 20) / SCALE))
CDNA4(scaled_bf6_f16, 0, B(cvt_scalef32_pk32_bf6_f16)(FILL(f16x32, 32, 0), SCALE)[3] >> 6 & 63, code(BF6, f16(F(17, 20)) / SCALE))

CASE(sdot2, 0, B(sdot2)(AS(i16x2, R(0)), AS(i16x2, R(1)), 0, false), dot(R(0), R(1), 16, true))
CASE(udot2, 0, B(udot2)(AS(u16x2, R(0)), AS(u16x2, R(1)), 0, false), u32(dot(R(0), R(1), 16, false)))
CASE(sdot4, 0, B(sdot4)(R(0), R(1), t, false), dot(R(0), R(1), 8, true) + int(t))
CASE(udot4_clamped, 0, B(udot4)(R(0), R(1), 0xffff0000, true), __builtin_fmin(dot(R(0), R(1), 8, false) + 4294901760.0, 4294967295.0))
CASE(sdot8, 0, B(sdot8)(R(0), R(1), t, false), dot(R(0), R(1), 4, true) + int(t))
CASE(fdot2, 0, B(fdot2)((f16x2{f16(SMALL(0)), f16(SMALL(1))}), (-f16x2{f16(SMALL(2)), 3}), t, false), t - SMALL(0) * SMALL(2) - SMALL(1) * 3)
CDNA4(fdot2_bf16, 0, B(fdot2_f32_bf16)((bf16x2{__bf16(SMALL(0)), 2}), (bf16x2{__bf16(SMALL(1)), __bf16(SMALL(2))}), t, false), t + SMALL(0) * SMALL(1) + 2 * SMALL(2))

CASE(row_broadcast, 0, u32(B(update_dpp)(7u, R(0), 0x142, 0xa, 0xf, false)), t & 16 ? OTHER(t % 64 / 16 * 16 - 1) : 7)
CASE(row_share, 0, u32(B(update_dpp)(7u, R(0), 0x155, 0xf, 0xf, false)), OTHER(t % 64 / 16 * 16 + 5))
CASE(wave_shift, 0, u32(B(update_dpp)(7u, R(0), 0x138, 0xf, 0xf, true)), t % 64 ? OTHER(t % 64 - 1) : 0)
CDNA4(swap16, 0, B(permlane16_swap)(t, R(0), false, false)[0], t & 16 ? OTHER(t % 64 - 16) : t)
CDNA4(swap32, 0, B(permlane32_swap)(R(0), t, false, false)[1], t & 32 ? t : OTHER(t % 64 + 32))

CDNA4(bitop3, 0, u32(B(bitop3_b32)(R(0), R(1), R(2), 0xca)), (R(0) & R(1)) | (~R(0) & R(2)))
CASE(med3, 0, B(fmed3f)(F(0, 2), F(1, 2), 0.5f), __builtin_fmax(__builtin_fmin(F(0, 2), F(1, 2)), __builtin_fmin(__builtin_fmax(F(0, 2), F(1, 2)), 0.5)))
CASE(clamp, 0, B(fmed3f)(F(0, 2) * F(1, 2), 0, 1), __builtin_fmax(0, __builtin_fmin(1, F(0, 2) * F(1, 2))))
CASE(fast_exp, 3e-7, __builtin_exp2f(F(0, 120)), __builtin_exp2(F(0, 120)))
CASE(fast_log, 3e-7, __builtin_logf(ANY(0)), __builtin_log(ANY(0)))
CASE(round_toward_zero, 0, AS(u32, B(cvt_pkrtz)(F(0, 1) + 3, 0)), (AS(u32, F(0, 1) + 3) >> 13) - (112 << 10))
