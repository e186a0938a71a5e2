// Each of 256 invocations, in groups of 128, has three 64-bit inputs and puts out up to 32 results.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

#define KERNEL(name) \
  kernel __attribute__((reqd_work_group_size(128, 1, 1))) void name( \
      global ulong *out, global const ulong *restrict in, global uint *shared)
#define BEGIN \
  uint local_id = __builtin_amdgcn_workitem_id_x(), group = __builtin_amdgcn_workgroup_id_x(); \
  uint id = group * 128 + local_id, count = 0; \
  ulong x = in[id], y = in[256 + id], z = in[512 + id];
#define PUT(value) out[id * 32 + count++] = (value)
#define PUT32(value) PUT((uint)(value))
#define PUT16(value) PUT((ushort)(value))
#define PUT_HALF(value) { half v = (value); PUT(v != v ? 0x7e00 : as_ushort(v)); }
#define PUT_FLOAT(value) { float v = (value); PUT(v != v ? 0x7fc00000 : as_uint(v)); }
#define PUT_DOUBLE(value) { double v = (value); PUT(v != v ? 0x7ff8000000000000 : as_ulong(v)); }
#define BARRIER \
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
  __builtin_amdgcn_s_barrier(); \
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max
