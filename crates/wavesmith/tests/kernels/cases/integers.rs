//! Integer arithmetic at every width.

use crate::harness::{Case, Each, cases};

cases! {
    narrow_multiply, narrow_phis, wide_integers, nothing_traps, constant_and_uniform_divisors, bit_functions,
    integer_vectors, packed_bytes, extended_arithmetic, narrow_types, remainders_and_moduli, dot_products,
    widening_keeps_the_value, wide_quotients_that_are_mostly_small,
}

/// Products whose operands fit 24 bits, and their neighbours that miss by one bit.
fn narrow_multiply() -> Case {
    Each::wgsl(
        "put((x & 0xffffff) * (y >> 8)); put(((x & 0xffffff) + (y & 0xffffff)) * (y >> 8));
         puti((i32(x) >> 8) * (i32(y) >> 8)); puti((i32(x) >> 7) * i32(y & 0xffffff));
         put((x & 0x7fff) * (y & 0x7fff)); put((x & 0xffff) * (y >> 16)); puti((i32(x) >> 16) * i32(y & 0xffff));",
    )
    .gives(|it| {
        let (x, y, low) = (i64::from(it.x), i64::from(it.y), 0xff_ffff);
        let (sx, sy) = (i64::from(it.x as i32), i64::from(it.y as i32));
        let wide =
            [(x & low) * (y >> 8), ((x & low) + (y & low)) * (y >> 8), (sx >> 8) * (sy >> 8), (sx >> 7) * (y & low)];
        let short = [(x & 0x7fff) * (y & 0x7fff), (x & 0xffff) * (y >> 16), (sx >> 16) * (y & 0xffff)];
        it.put_all(wide.into_iter().chain(short).map(|product| product as u32));
    })
}

/// 8- and 16-bit values wrap at their own width across divergent merges.
fn narrow_phis() -> Case {
    Each::ir(
        "%rounds = lshr %x, 28
         %small = trunc i8 %x
         %wide = trunc i16 %y
         block
           loop %i = 0, %small = %small, %wide = %wide
             %done = eq %i, %rounds
             break %small, %wide if %done
             block
               %negative = slt %small, 0
               %tripled = mul %small, 3
               break %tripled, %wide if %negative
               %bumped = add %small, 77
               %term = sext i16 %bumped
               %scaled = mul %wide, 259
               %sum = add %scaled, %term
               break %bumped, %sum
             end %small, %wide
             %halved = lshr %wide, 1
             %mixed = xor %halved, %wide
             %next = add %i, 1
           continue %next, %small, %mixed
         end %small, %wide
         %small = sext i32 %small
         %wide = zext i32 %wide
         put %small
         put %wide",
    )
    .gives(|it| {
        let (mut small, mut wide) = (it.x as i8, it.y as u16);
        for _ in 0..it.x >> 28 {
            if small < 0 {
                small = small.wrapping_mul(3);
            } else {
                small = small.wrapping_add(77);
                wide = wide.wrapping_mul(259).wrapping_add(small as u16);
            }
            wide ^= wide >> 1;
        }
        it.put_all([small as u32, wide.into()]);
    })
}

fn widening_keeps_the_value() -> Case {
    Each::wgsl("put(u32(i64(x) >> 32)); put(u32(u64(i32(x)) >> 32)); put(u32(vec2<i64>(vec2(x, y)).y >> 32));")
        .gives(|it| it.put_all([0, (it.x as i32 >> 31) as u32, 0]))
        .beyond_naga()
}

fn wide_integers() -> Case {
    Each::wgsl(
        "fn put64(v: u64) { put(u32(v)); put(u32(v >> 32)); }
         ---
         let a = (u64(x) << 32) | u64(y); let b = u64(y) * u64(x) + 1;
         put64(a + b); put64(a * b); put64(a >> (x & 63)); put64(u64(i64(a) >> (y & 63))); put64(a << (y & 63));
         put64(a / ((b >> (x >> 26)) | 1)); put64(u64(i64(a) % i64(u64(y | 1))));
         var sum = a;
         for (var i = 0u; i < (x & 3); i++) { if i64(sum) < i64(b) { sum -= b; } else { sum = max(sum, b) / 1000; } }
         put64(sum);",
    )
    .gives(|it| {
        let (x, y) = (u64::from(it.x), u64::from(it.y));
        let (a, b) = (x << 32 | y, y * x + 1);
        let round = |sum: u64, _| if (sum as i64) < b as i64 { sum.wrapping_sub(b) } else { sum.max(b) / 1000 };
        let shifts = [a >> (x & 63), (a as i64 >> (y & 63)) as u64, a << (y & 63)];
        let divisions = [a / (b >> (x >> 26) | 1), (a as i64 % (y | 1) as i64) as u64, (0..x & 3).fold(a, round)];
        [a.wrapping_add(b), a.wrapping_mul(b)].into_iter().chain(shifts).chain(divisions).for_each(|v| it.put64(v));
    })
}

/// The documented results where other languages have none, from uniform and from varying operands.
fn nothing_traps() -> Case {
    let operations = "
        %min = xor %zero, 0x80000000 \n %minus = xor %zero, -1 \n %seven = xor %zero, 7 \n %far = xor %zero, 33
        %r = udiv %seven, %zero \n put %r \n %r = sdiv %seven, %zero \n put %r
        %r = urem %seven, %zero \n put %r \n %r = srem %min, %zero \n put %r
        %r = sdiv %min, %minus \n put %r \n %r = srem %min, %minus \n put %r
        %r = shl %seven, %far \n put %r \n %r = ashr %min, %far \n put %r
        %nan = bitcast f32 %minus \n %f = utof f32 %min \n %huge = fmul %f, 4.0 \n %low = fneg %huge
        %r = ftos i32 %nan \n put %r \n %r = ftos i32 %huge \n put %r \n %r = ftos i32 %low \n put %r
        %r = ftou i32 %nan \n put %r \n %r = ftou i32 %huge \n put %r \n %r = ftou i32 %low \n put %r";
    Each::ir(&format!(
        "region @zeros = buffer 2
         %zero = load i32 @zeros[0] {operations} \n %zero = load i32 @zeros[%at] {operations}"
    ))
    .gives(|it| {
        let (min, max) = (0x8000_0000, u32::MAX);
        it.put_all([max, max, 7, min, min, 0, 14, 0xc000_0000, 0, min - 1, min, 0, max, 0].repeat(2));
    })
    .buffer(2, &[0_u32; 128])
}

fn constant_and_uniform_divisors() -> Case {
    Each::wgsl(
        "fn divide(x: u32, d: u32) { put(x / d); put(x % d); puti(i32(x) / i32(d)); puti(i32(x) % i32(d)); }
         ---
         divide(x, 1); divide(x, 7); divide(x, 16); divide(x, 641); divide(x, 0x80000000); divide(x, 0xfffffff9);
         divide(me, 5); divide(x & 0xffff, (y & 0xff) + 1);
         for (var i = 0u; i < 8; i++) { divide(x, (inputs[i + 20] >> (4 * i)) | 2); }",
    )
    .gives(|it| {
        let constant = [1, 7, 16, 641, 0x8000_0000, 0xffff_fff9].map(|d| (it.x, d));
        let small = [(it.me, 5), (it.x & 0xffff, (it.y & 0xff) + 1)];
        let uniform: [_; 8] = std::array::from_fn(|i| (it.x, it.input(i as u32 + 20) >> (4 * i) | 2));
        for (x, d) in constant.into_iter().chain(small).chain(uniform) {
            it.put_all([x / d, x % d, (x as i32 / d as i32) as u32, (x as i32 % d as i32) as u32]);
        }
    })
}

fn bit_functions() -> Case {
    Each::wgsl(
        "let v = x >> (y & 31); let at = me % 33; let count = y % (33 - at);
         put(countOneBits(v)); put(countLeadingZeros(v)); put(countTrailingZeros(v)); put(reverseBits(v));
         put(firstLeadingBit(v)); put(firstTrailingBit(v)); puti(firstLeadingBit(i32(x) >> (y & 31)));
         put(extractBits(x, at, count)); puti(extractBits(i32(x), at, count)); put(insertBits(x, y, at, count));
         put(extractBits(x, 0, 32)); put(insertBits(x, y, 0, 32));",
    )
    .gives(|it| {
        let (v, signed, at) = (it.x >> (it.y & 31), it.x as i32 >> (it.y & 31), it.me % 33);
        let count = it.y % (33 - at);
        let highest = |v: u32| v.checked_ilog2().unwrap_or(u32::MAX);
        it.put_all([v.count_ones(), v.leading_zeros(), v.trailing_zeros(), v.reverse_bits(), highest(v)]);
        it.put_all([highest(v & v.wrapping_neg()), highest((signed ^ signed >> 31) as u32)]);
        let mask = (1_u64 << count) - 1;
        let field = u64::from(it.x) >> at & mask;
        let extended = if field > mask >> 1 { field | !mask } else { field };
        let inserted = u64::from(it.x) & !(mask << at) | (u64::from(it.y) & mask) << at;
        it.put_all([field as u32, extended as u32, inserted as u32, it.x, it.y]);
    })
}

fn integer_vectors() -> Case {
    Each::wgsl(
        "var v = vec4i(i32(x) >> 20, i32(y) >> 20, i32(me), -5);
         v[y & 3] = 100;
         let w = select(abs(v), sign(v.wzyx), v < vec4i(0, 50, 50, 0));
         puti(w[x & 3]); puti(dot(v, w)); puti(clamp(v.x, -300, 400)); put(clamp(x, 1u << 30, 3u << 30));
         put(u32(all(v.xy > vec2i(0)))); put(u32(any(v == w)));",
    )
    .gives(|it| {
        let mut v = [it.x as i32 >> 20, it.y as i32 >> 20, it.me as i32, -5];
        v[it.y as usize & 3] = 100;
        let w = [0, 1, 2, 3].map(|i| if v[i] < [0, 50, 50, 0][i] { v[3 - i].signum() } else { v[i].abs() });
        let dot = (0..4).map(|i| v[i] * w[i]).sum();
        it.put_all([w[it.x as usize & 3], dot, v[0].clamp(-300, 400)].map(|v| v as u32));
        it.put_all([it.x.clamp(1 << 30, 3 << 30), (v[0] > 0 && v[1] > 0).into(), (0..4).any(|i| v[i] == w[i]).into()]);
    })
}

/// The dot product of the bytes of two words, each signed or not.
fn dot4(a: u32, a_signed: bool, b: u32, b_signed: bool) -> i32 {
    let bytes =
        |word: u32, signed: bool| word.to_le_bytes().map(|b| if signed { (b as i8).into() } else { i32::from(b) });
    bytes(a, a_signed).into_iter().zip(bytes(b, b_signed)).map(|(a, b)| a * b).sum()
}

fn packed_bytes() -> Case {
    Each::wgsl(
        "put(dot4U8Packed(x, y)); puti(dot4I8Packed(x, y)); puti(dot4I8Packed(x, 0x80808080u));
         put(pack4xU8(unpack4xU8(x).wzyx)); put(pack4xI8Clamp(unpack4xI8(x) * 2));",
    )
    .gives(|it| {
        let dots = [dot4(it.x, false, it.y, false), dot4(it.x, true, it.y, true), dot4(it.x, true, 0x8080_8080, true)];
        let doubled = it.x.to_le_bytes().map(|byte| (byte as i8).saturating_mul(2) as u8);
        it.put_all(dots.map(|dot| dot as u32));
        it.put_all([it.x.swap_bytes(), u32::from_le_bytes(doubled)]);
    })
}

fn dot_products() -> Case {
    Each::assembly(
        "OpCapability DotProduct
         OpCapability DotProductInput4x8BitPacked
         OpCapability DotProductInputAll
         ---
         %i32     = OpTypeInt 32 1
         %pair    = OpTypeVector %u32 2
         ---
         %acc     = OpBitcast %i32 %x
         %mixed   = OpSUDot %i32 %x %y PackedVectorFormat4x8Bit
         %signed  = OpSDotAccSat %i32 %y %y %acc PackedVectorFormat4x8Bit
         %plain   = OpUDotAccSat %u32 %y %y %x PackedVectorFormat4x8Bit
         %v       = OpCompositeConstruct %pair %x %y
         %whole   = OpUDot %u32 %v %v
         %a       = OpBitwiseXor %u32 %mixed %signed
         %b       = OpIMul %u32 %plain %3
         %c       = OpIAdd %u32 %a %b
         %result  = OpIAdd %u32 %c %whole",
    )
    .gives(|it| {
        let (x, y) = (it.x, it.y);
        let a = dot4(x, true, y, false) ^ dot4(y, true, y, true).saturating_add(x as i32);
        let b = x.saturating_add(dot4(y, false, y, false) as u32).wrapping_mul(3);
        it.put(b.wrapping_add_signed(a).wrapping_add(x.wrapping_mul(x)).wrapping_add(y.wrapping_mul(y)));
    })
}

fn extended_arithmetic() -> Case {
    Each::glsl(
        "uint high, low; int signed_high, signed_low;
         put(uaddCarry(x, y, high)); put(high);
         put(usubBorrow(x, y, high)); put(high);
         umulExtended(x, y, high, low); put(low); put(high);
         imulExtended(int(x), int(y), signed_high, signed_low); put(signed_low); put(signed_high);",
    )
    .gives(|it| {
        let ((sum, carry), (difference, borrow)) = (it.x.overflowing_add(it.y), it.x.overflowing_sub(it.y));
        it.put_all([sum, carry.into(), difference, borrow.into()]);
        it.put64(u64::from(it.x) * u64::from(it.y));
        it.put64((i64::from(it.x as i32) * i64::from(it.y as i32)) as u64);
    })
}

fn narrow_types() -> Case {
    Each::glsl(
        "i8vec4 bytes = unpack8(int(x)); u16vec2 halves = unpack16(y);
         put(pack32(bytes * bytes.yzwx + int8_t(100))); put(pack32(halves.yx << uint16_t(3)));
         put(int(bytes.x >> int8_t(2))); put(int(abs(bytes.y))); put(int(min(bytes.z, bytes.w)));
         put(uint(halves.x / (halves.y | uint16_t(1)))); put(uint(uint8_t(bytes.x) < uint8_t(bytes.y)));
         put(unpack32(uint64_t(int64_t(int16_t(halves.x)) << 20)).y);",
    )
    .gives(|it| {
        let (b, h) = (it.x.to_le_bytes().map(|byte| byte as i8), [it.y as u16, (it.y >> 16) as u16]);
        let products = [0, 1, 2, 3].map(|i| b[i].wrapping_mul(b[(i + 1) % 4]).wrapping_add(100) as u8);
        it.put_all([u32::from_le_bytes(products), u32::from(h[1] << 3) | u32::from(h[0] << 3) << 16]);
        it.put_all([b[0] >> 2, b[1].wrapping_abs(), b[2].min(b[3])].map(|v| v as u32));
        it.put_all([(h[0] / (h[1] | 1)).into(), ((b[0] as u8) < b[1] as u8).into(), (h[0] as i16 >> 12) as u32]);
    })
}

/// `OpSMod` takes the divisor's sign, and `OpSRem` the dividend's.
fn remainders_and_moduli() -> Case {
    Each::assembly(
        "---
         ---
         %small   = OpShiftRightArithmetic %u32 %y %8
         %divisor = OpBitwiseOr %u32 %small %2
         %mod     = OpSMod %u32 %x %divisor
         %rem     = OpSRem %u32 %x %divisor
         %tripled = OpIMul %u32 %mod %3
         %result  = OpIAdd %u32 %tripled %rem",
    )
    .gives(|it| {
        let (x, divisor) = (i64::from(it.x as i32), i64::from(it.y as i32 >> 8 | 2));
        it.put((3 * ((x % divisor + divisor) % divisor) + x % divisor) as u32);
    })
}

/// The first workgroup's operands fit 32 bits. In the second one lane's don't, and the third divides by zero.
fn wide_quotients_that_are_mostly_small() -> Case {
    Each::ir(
        "%is_large = eq %me, 77 \n %high = select %is_large, %y, 0 \n %a = pair %x, %high
         %low = lshr %y, 9 \n %is_zero = eq %group, 2 \n %low = select %is_zero, 0, %low \n %b = pair %low, 0
         %quotient = udiv %a, %b \n %rest = urem %quotient, 1000 \n %signed = srem %a, %b
         %sum = add %quotient, %rest \n %sum = sub %sum, %signed
         %low = low %sum \n %high = high %sum
         put %low
         put %high",
    )
    .groups(3)
    .gives(|it| {
        let a = u64::from(if it.me == 77 { it.y } else { 0 }) << 32 | u64::from(it.x);
        let b = if it.me / 64 == 2 { 0 } else { u64::from(it.y >> 9) };
        let quotient = a.checked_div(b).unwrap_or(u64::MAX);
        let signed = (a as i64).checked_rem(b as i64).unwrap_or(a as i64);
        it.put64(quotient.wrapping_add(quotient % 1000).wrapping_sub(signed as u64));
    })
}
