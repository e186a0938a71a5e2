#define WAVE __builtin_amdgcn_wavefrontsize()
#define RELAXED(operation, pointer, value) \
  __scoped_atomic_fetch_##operation(pointer, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)

KERNEL(reduction) {
  local ulong sums[128];
  BEGIN
  sums[local_id] = x;
  for (uint step = 64; step; step /= 2) {
    BARRIER
    if (local_id < step) sums[local_id] += sums[local_id + step];
  }
  BARRIER
  PUT(sums[0]);
}

KERNEL(lds_widths) {
  local uint4 quads[128];
  local uint words[256];
  local ushort shorts[128];
  local char bytes[128];
  BEGIN
  quads[local_id] = (uint4)(x, y, z, x >> 32);
  words[local_id] = x; words[local_id + 128] = y; shorts[local_id] = (uint)x >> 16; bytes[local_id] = z;
  BARRIER
  uint other = 127 - local_id;
  uint4 quad = quads[other];
  PUT(quad.x + quad.y ^ quad.z + quad.w); PUT(words[other] - words[other + 128]); PUT(words[other] ^ words[other + 1]);
  PUT(shorts[other]); PUT(bytes[other]);
}

KERNEL(lds_atomics) {
  local uint words[8];
  local ulong wide;
  local float total;
  BEGIN
  if (local_id < 8) { words[local_id] = local_id == 3 ? -1 : 0; wide = 0; total = 0; }
  BARRIER
  RELAXED(add, words + (x & 1), y); RELAXED(max, (local int *)words + 2, x); RELAXED(min, words + 3, x | 64);
  RELAXED(xor, words + 4, x); RELAXED(add, &wide, x); RELAXED(add, &total, (float)(x & 255));
  uint seen = 0;
  while (!__scoped_atomic_compare_exchange_n(words + 5, &seen, seen + 3, false, 0, 0, __MEMORY_SCOPE_WRKGRP)) {}
  BARRIER
  for (uint i = 0; i < 6; i++) PUT(words[i]);
  PUT(wide); PUT_FLOAT(total);
}

// The second group waits for the first, and both for their own waves, through global memory.
KERNEL(global_atomics) {
  BEGIN
  RELAXED(add, shared + (x & 1), y); RELAXED(max, (global int *)shared + 2, x); RELAXED(or, shared + 3, x & y & z & 0xff0);
  RELAXED(sub, (global ulong *)shared + 2, x); RELAXED(max, (global ulong *)shared + 3, y);
  RELAXED(add, (global float *)shared + 8, (float)(x & 255));
  shared[256 + id] = z;
  __scoped_atomic_fetch_add(shared + 9, 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
  while (__scoped_atomic_load_n(shared + 9, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE) < 256) {}
  for (uint i = 0; i < 9; i++) PUT(shared[i]);
  PUT(shared[511 - id]);
}

KERNEL(global_exchange) {
  BEGIN
  shared[id] = x;
  BARRIER
  PUT(shared[id ^ 127]);
}

KERNEL(votes) {
  BEGIN
  ulong ballot = __builtin_amdgcn_ballot_w64(x & 1);
  PUT(ballot); PUT(__builtin_amdgcn_mbcnt_hi(ballot >> 32, __builtin_amdgcn_mbcnt_lo(ballot, 0)));
  PUT32(__builtin_amdgcn_readlane(y, 17));
  PUT32(local_id % WAVE >= 5 ? __builtin_amdgcn_readfirstlane(z) : 0);
}

KERNEL(shuffles) {
  BEGIN
  int a = x, b = y;
  PUT32(__builtin_amdgcn_update_dpp(b, a, 0x1b, 15, 15, false)); PUT32(__builtin_amdgcn_update_dpp(b, a, 0x113, 15, 15, false));
  PUT32(__builtin_amdgcn_update_dpp(b, a, 0x102, 15, 15, true)); PUT32(__builtin_amdgcn_update_dpp(b, a, 0x125, 5, 3, false));
  PUT32(b + __builtin_amdgcn_update_dpp(0, a, 0x169, 15, 15, true)); PUT32(__builtin_amdgcn_update_dpp(b, a, 0x157, 15, 15, false));
  PUT32(__builtin_amdgcn_mov_dpp8(a, 001234567)); PUT32(__builtin_amdgcn_permlane16(b, a, 0x87654321, 0x0fedcba9, false, false));
  PUT32(__builtin_amdgcn_permlanex16(b, a, 0x76543210, 0xfedcba98, false, false));
  PUT32(WAVE == 64 ? __builtin_amdgcn_permlane64(a) : a); PUT32(__builtin_amdgcn_ds_swizzle(a, 0x181f));
  uint half_wave = local_id & 32;
  PUT32(__builtin_amdgcn_ds_bpermute((half_wave | b & 31) * 4, a));
  PUT32(__builtin_amdgcn_ds_permute((half_wave | local_id + 1 & 31) * 4, a));
}

KERNEL(buffers) {
  BEGIN
  __amdgpu_buffer_rsrc_t source = __builtin_amdgcn_make_buffer_rsrc((void *)in, 0, 1000, 0x31016fac);
  __amdgpu_buffer_rsrc_t target = __builtin_amdgcn_make_buffer_rsrc(shared, 0, 800, 0x31016fac);
  PUT(__builtin_amdgcn_raw_buffer_load_b32(source, id * 4, 0, 0));
  PUT(as_ulong(__builtin_amdgcn_raw_buffer_load_b64(source, id * 4 + 8, 0, 0)));
  PUT(__builtin_amdgcn_raw_buffer_load_b8(source, id * 5, 0, 0));
  __builtin_amdgcn_raw_buffer_store_b32(x, target, id * 4, 0, 0);
  PUT32(__builtin_amdgcn_raw_ptr_buffer_atomic_add_i32(1, target, id * 4, 0, 0));
}

KERNEL(matrices) {
  local float tile[256];
  BEGIN
  tile[local_id] = x & 15; tile[128 + local_id] = y & 15;
  BARRIER
  float sums[8] = {0};
  for (uint k = 0; k < 16; k++)
    for (uint j = 0; j < 8; j++) sums[j] = __builtin_fmaf(tile[local_id % 8 * 16 + k], tile[128 + k * 8 + j], sums[j]);
  for (uint j = 0; j < 8; j++) PUT((uint)sums[j]);
}
