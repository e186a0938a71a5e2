// These run on each invocation's inputs, and again, as NAME_uniform, on inputs that the scalar unit can work on.
#define BOTH(name) \
  KERNEL(name) { BEGIN name##_body(out + id * 32, x, y, z); } \
  KERNEL(name##_uniform) { \
    BEGIN \
    _Pragma("nounroll") for (uint i = 0; i < 128; i++) { \
      uint at = __builtin_amdgcn_readfirstlane(group * 128 + i); \
      ulong results[32] = {0}; \
      name##_body(results, in[at], in[256 + at], in[512 + at]); \
      if (i == local_id) _Pragma("unroll") for (uint j = 0; j < 32; j++) out[id * 32 + j] = results[j]; \
    } \
  }
#define BODY(name) \
  static __attribute__((always_inline)) void name##_body(ulong *out, ulong x, ulong y, ulong z); \
  BOTH(name) \
  static void name##_body(ulong *out, ulong x, ulong y, ulong z)
#define TAKE(type, cast) uint id = 0, count = 0; type a = cast(x), b = cast(y), c = cast(z);
#define HALF(bits) as_half((ushort)(bits))
#define FLOAT(bits) as_float((uint)(bits))
// Arithmetic makes a signalling NaN quiet, so that minimum and maximum are defined.
#define QUIET(value) __builtin_elementwise_canonicalize(value)

BODY(integers) {
  TAKE(uint, )
  PUT(a + b + c); PUT(a - b); PUT(a * b); PUT((ulong)a * b >> 32); PUT32((long)(int)a * (int)b >> 32);
  PUT((a & 0xffffff) * (b & 0xffffff) + c); PUT32((uint)((int)(a << 8) >> 8) * (uint)((int)(b << 8) >> 8));
  PUT(MIN(a, b)); PUT32(MAX((int)a, (int)b)); PUT(MAX(MAX(a, b), c)); PUT32(MIN(MAX((int)a, -5), 1000));
  PUT(MIN(MAX(a, b), c)); PUT(__builtin_elementwise_add_sat(a, b)); PUT32(__builtin_elementwise_sub_sat((int)a, (int)b));
  PUT((int)a < 0 ? -a : a); PUT((a << 3) + b); PUT((a + b) << 5); PUT((a ^ b) + c); PUT(a < b ? c : 7);
  PUT((int)a >= (int)b && b != c);
}

BODY(bits) {
  TAKE(uint, )
  PUT(a << b); PUT(a >> b); PUT32((int)a >> b); PUT((a & b) | (~a & c)); PUT(a ^ b ^ c); PUT(a | b | c); PUT(~(a ^ b));
  PUT(a >> 7 & 0x1ff); PUT32((int)(a << 5) >> 20); PUT(__builtin_popcount(a) + b); PUT32(a ? __builtin_clz(a) : -1);
  PUT32(a ? __builtin_ctz(a) : -1); PUT(__builtin_bitreverse32(a)); PUT(__builtin_bswap32(a));
  PUT(__builtin_rotateright32(a, b)); PUT((a & 0xffff) | b << 16); PUT32((char)a); PUT(a & ~b); PUT(a | 1u << b);
}

BODY(longs) {
  TAKE(ulong, )
  PUT(a + b); PUT(a - b); PUT(a * b + c); PUT(a << b); PUT(a >> b); PUT((long)a >> b); PUT(MIN(a, b));
  PUT(MAX((long)a, (long)b)); PUT((ulong)((long)(int)a * (int)b) + c); PUT(__builtin_popcountl(a));
  PUT(a ? __builtin_clzl(a) : 64); PUT(a ? __builtin_ctzl(a) : 64); PUT(a == b); PUT(a & 0xffffff00ul); PUT(a | ~b);
  PUT(a + 0xffffffff80000001ul); PUT(__builtin_bitreverse64(a));
}

BODY(shorts) {
  TAKE(ushort, )
  PUT16(a + b); PUT16(a - b); PUT16((uint)a * b + c); PUT16(a << (b & 15)); PUT16((short)a >> (b & 15)); PUT(MIN(a, b));
  PUT16(MAX((short)a, (short)b)); PUT((short)a < (short)b); PUT(__builtin_elementwise_add_sat(a, b));
  ushort2 p = as_ushort2((uint)x), q = as_ushort2((uint)y);
  PUT(as_uint(p + q.yx)); PUT(as_uint(p * q + (ushort2)3)); PUT(as_uint(p >> q));
  PUT(as_uint(MIN(as_short2(p), as_short2(q)))); PUT(as_uint(p - (ushort2)(1, 2)));
}

BODY(quotients) {
  TAKE(uint, )
  b = MAX(b, 1u); y = MAX(y, 1ul);
  int d = b == -1 ? 3 : b;
  PUT(a / b); PUT(a % b); PUT32((int)a / d); PUT32((int)a % d); PUT(a / 7); PUT(x / y); PUT(x % y);
  PUT((a & 0xffff) / ((b & 0xff) | 1));
}

BODY(dots) {
  TAKE(uint, )
  PUT(__builtin_amdgcn_udot4(a, b, c, false)); PUT32(__builtin_amdgcn_sudot4(true, a, true, b, c, false));
  PUT32(__builtin_amdgcn_sudot4(true, a, false, b, c, true)); PUT(__builtin_amdgcn_udot8(a, b, c, false));
  PUT(__builtin_amdgcn_sad_u8(a, b, c));
}

BODY(floats) {
  TAKE(float, FLOAT)
  PUT_FLOAT(a + b); PUT_FLOAT(a - __builtin_fabsf(b)); PUT_FLOAT(-a * b); PUT_FLOAT(__builtin_fmaf(a, b, -c));
  PUT_FLOAT(__builtin_fmaf(a, 3.25f, b)); PUT_FLOAT(__builtin_fmaf(b, c, 1.75f)); PUT_FLOAT(MIN(QUIET(a), QUIET(b)) + 0.0f);
  PUT_FLOAT(MIN(MAX(a * c, 0.0f), 1.0f) + 0.0f); PUT_FLOAT(__builtin_floorf(a)); PUT_FLOAT(__builtin_ceilf(a));
  PUT_FLOAT(__builtin_truncf(a)); PUT_FLOAT(__builtin_rintf(a)); PUT_FLOAT(__builtin_copysignf(a, b));
  PUT(a < b); PUT(!(a >= c)); PUT(a == b); PUT(__builtin_isnormal(a)); PUT(__builtin_isinf(b) != 0);
}

BODY(float_quotients) {
  TAKE(float, FLOAT)
  PUT_FLOAT(a / b); PUT_FLOAT(b / c); PUT_FLOAT(c / a); PUT_FLOAT(1.0f / a); PUT_FLOAT(__builtin_sqrtf(a));
}

BODY(doubles) {
  TAKE(double, as_double)
  PUT_DOUBLE(a + b); PUT_DOUBLE(-a * __builtin_fabs(b)); PUT_DOUBLE(__builtin_fma(a, b, c)); PUT_DOUBLE(a * 3.0 + 0.5);
  PUT_DOUBLE(MAX(QUIET(a), QUIET(b)) + 0.0); PUT_DOUBLE(__builtin_floor(a)); PUT_DOUBLE(__builtin_rint(a)); PUT(a <= b);
  PUT_DOUBLE(a / b); PUT_DOUBLE(b / c); PUT_DOUBLE(c / a); PUT_DOUBLE(__builtin_sqrt(a));
}

BODY(halves) {
  TAKE(half, HALF)
  PUT_HALF(a + b); PUT_HALF(a * -b); PUT_HALF(a / b); PUT_HALF(__builtin_floorf16(a)); PUT(a > b);
  PUT_HALF(__builtin_fmaf16(a, 2.0h, c));
  half2 p = as_half2((uint)x), q = as_half2((uint)y), sum = p + q.yx, product = -p * (half2)(2.0h, 3.0h);
  PUT_HALF(sum.x); PUT_HALF(sum.y); PUT_HALF(product.x); PUT_HALF(product.y);
  PUT_FLOAT(__builtin_fmaf(p.y, -(float)q.x, FLOAT(z))); PUT_FLOAT(__builtin_fmaf(__builtin_fabsf(a), 2.0f, b));
}

BODY(conversions) {
  TAKE(float, FLOAT)
  PUT_FLOAT((int)x); PUT_FLOAT((uint)x); PUT_FLOAT((long)x); PUT_FLOAT(x); PUT_FLOAT((uchar)(x >> 16)); PUT_DOUBLE((int)x);
  PUT_DOUBLE(x); PUT_DOUBLE(a); PUT_FLOAT(as_double(x)); PUT_HALF(a); PUT_FLOAT(HALF(x)); PUT_HALF((short)x);
  PUT32(__builtin_fabsf(a) < 2e9f ? (int)a : 0); PUT(a >= 0 && a < 4e9f ? (uint)a : 0);
  PUT(__builtin_fabsf(a) < 9e18f ? (long)a : 0); PUT(__builtin_fabs(as_double(x)) < 9e18 ? (long)as_double(x) : 0);
}

BODY(exponents) {
  TAKE(float, FLOAT)
  PUT_FLOAT(__builtin_ldexpf(a, (char)y)); PUT_DOUBLE(__builtin_ldexp(as_double(x), (char)y));
  PUT_FLOAT(__builtin_ldexpf(__builtin_amdgcn_frexp_mantf(a), __builtin_amdgcn_frexp_expf(a)));
  PUT32(__builtin_amdgcn_frexp_expf(a)); PUT32(__builtin_amdgcn_frexp_exp(as_double(x)));
}

BODY(transcendentals) {
  TAKE(float, (uchar))
  a = (a + 1) / 64;
  PUT_FLOAT(__builtin_amdgcn_exp2f(a) * 2); PUT_FLOAT(__builtin_amdgcn_logf(a) * 2); PUT_FLOAT(__builtin_amdgcn_rsqf(a) * 2);
  PUT_FLOAT(__builtin_amdgcn_sinf(a) + 4); PUT_FLOAT(__builtin_amdgcn_cosf(a) + 4); PUT_FLOAT(__builtin_amdgcn_fractf(a));
}

BODY(branches) {
  TAKE(uint, (uchar))
  uint steps = 0;
  for (a++; a != 1 && steps < 20; steps++) {
    if (a & 1) { a = 3 * a + 1; if (a % 5 == b % 5) break; } else a /= 2;
  }
  PUT(steps); PUT(a);
  switch (c & 3) {
  case 0: PUT(a / (b + 1)); break;
  case 1: PUT(a * b); break;
  default: PUT(x);
  }
}

static __attribute__((noinline)) ulong mix(ulong a, ulong b) { return a * 31 + (b >> 3); }
KERNEL(calls) { BEGIN PUT(mix(mix(x, y), z)); }

constant uint primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
KERNEL(tables) {
  BEGIN
  PUT(primes[x & 7]); PUT(primes[group + 2]);
  uint16 vector;
  for (uint i = 0; i < 16; i++) vector[i] = x >> i;
  vector[in[512] & 15] = 5;
  PUT(vector[y & 15]);
}

KERNEL(scratch) {
  BEGIN
  uint words[50];
  uchar bytes[40];
  for (uint i = 0; i < 50; i++) words[i] = x >> i;
  for (uint i = 0; i < 40; i++) bytes[i] = y >> i;
  words[(uint)z % 50] = 9;
  PUT(words[(uint)y % 50]); PUT((char)bytes[(uint)x % 40]);
}

KERNEL(widths) {
  BEGIN
  global const uchar *bytes = (global const uchar *)(in + id);
  PUT(bytes[1]); PUT((char)bytes[2051]); PUT(((global const short *)bytes)[2049]);
  uint4 wide = ((global const uint4 *)in)[id];
  PUT(wide.x ^ wide.y + wide.z ^ wide.w);
  PUT(as_uint((ushort2)(((global const ushort *)in)[z & 63], ((global const ushort *)in)[y & 63])));
  global ulong *next = out + id * 32 + count;
  ((global uchar *)next)[1] = x >> 16; ((global ushort *)next)[3] = y; *(global uint4 *)(next + 1) = wide.wzyx;
}
