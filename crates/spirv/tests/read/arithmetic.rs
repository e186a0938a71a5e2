//! Integers, composites and specialisation.

kernels! {
    booleans_serve_as_one_bit_integers: "
        %one = BitwiseAnd %u32 %x #1; %a = INotEqual %bool %one #0; %b = UGreaterThan %bool %x #1
        %c = BitwiseAnd %bool %a %b; ExpectBool %c 0 0 0 1; %d = BitwiseOr %bool %a %b; ExpectBool %d 0 1 1 1
        %e = BitwiseXor %bool %a %b; ExpectBool %e 0 1 1 0; %f = Not %bool %a; ExpectBool %f 1 0 1 0
        %g = IEqual %bool %a %b; ExpectBool %g 1 0 0 1; %h = INotEqual %bool %a %b; ExpectBool %h 0 1 1 0
        %i = ULessThan %bool %a %b; ExpectBool %i 0 0 1 0; %j = ULessThanEqual %bool %a %b; ExpectBool %j 1 0 1 1
        %k = UGreaterThan %bool %a %b; ExpectBool %k 0 1 0 0; %l = UGreaterThanEqual %bool %a %b; ExpectBool %l 1 1 0 1
        %m = ExtInst %bool %glsl UMin %a %b; ExpectBool %m 0 0 0 1
        %n = ExtInst %bool %glsl UMax %a %b; ExpectBool %n 0 1 1 1"

    remainders_take_the_right_sign: "
        %a = SMod %u32x4 #7,-7,7,-6 #3,3,-3,-3; ExpectParts %a 1 2 -2 0
        %b = SRem %u32x4 #7,-7,7,-6 #3,3,-3,-3; ExpectParts %b 1 -1 1 0
        %n = ISub %u32 %x #3; %c = SMod %u32 %n #4; Expect %c 1 2 3 0 1; %d = SMod %u32 %n %x; Expect %d -3 0 1 0 1"

    comparisons_know_their_sign: "
        %n = ISub %u32 %x #1
        %a = SGreaterThan %bool %n #0; ExpectBool %a 0 0 1; %b = UGreaterThan %bool %n #0; ExpectBool %b 1 0 1
        %c = SGreaterThanEqual %bool %n #0; ExpectBool %c 0 1 1; %d = SLessThanEqual %bool %n #0; ExpectBool %d 1 1 0
        %e = LogicalEqual %bool %a %b; ExpectBool %e 0 1 1
        %bools = TypeVector %bool 2; %both = CompositeConstruct %bools %a %b
        %any = Any %bool %both; ExpectBool %any 1 0 1; %all = All %bool %both; ExpectBool %all 0 0 1
        %picked = Select %u32x2 %both #1,2 #3,4; %second = CompositeExtract %u32 %picked 1; Expect %second 2 4 2"

    bit_fields_may_be_empty_or_whole: "
        %a = BitFieldUExtract %u32 #0xabcd #4 %x; Expect %a 0 0 0 4 12 28
        %b = BitFieldSExtract %u32 #0xabcd #4 %x; Expect %b 0 0 0 -4 -4 -4 -4 60
        %c = BitFieldInsert %u32 #0xff00 #5 #7 %x; Expect %c 0xff00 0xff80 0xfe80 0xfe80 0xfa80
        %d = BitFieldUExtract %u32 #-2 #0 #32; Expect %d -2; %e = BitFieldSExtract %u32 #-2 #0 #32; Expect %e -2
        %f = BitFieldInsert %u32 #1 #-2 #0 #32; Expect %f -2"

    bits_are_found_and_counted: "
        %a = ExtInst %u32x3 %glsl FindILsb #0,12,-1; ExpectParts %a -1 2 0
        %b = ExtInst %u32x3 %glsl FindUMsb #0,12,-1; ExpectParts %b -1 3 31
        %c = ExtInst %u32x4 %glsl FindSMsb #0,12,-1,-9; ExpectParts %c -1 3 -1 3
        %d = BitCount %u32 #0x300000007L; Expect %d 5; %e = BitReverse %u32 %x; Expect %e 0 0x80000000 0x40000000
        %f = ExtInst %u32x3 %glsl SSign #-5,0,5; ExpectParts %f -1 0 1; %g = ExtInst %u32x2 %glsl SAbs #-5,5
        ExpectParts %g 5 5
        %h = ExtInst %u32x3 %glsl SClamp #-5,0,5 #-1,-1,-1 #2,2,2; ExpectParts %h -1 0 2"

    carries_and_high_halves: "
        %pair = TypeStruct %u32 %u32
        %a = IAddCarry %pair #-1 #3; ExpectParts %a 2 1; %b = ISubBorrow %pair #1 #3; ExpectParts %b -2 1
        %c = UMulExtended %pair #-1 #3; ExpectParts %c -3 2; %d = SMulExtended %pair #-1 #3; ExpectParts %d -3 -1"

    bit_casts_regroup_low_bits_first: "
        %u8x4 = TypeVector %u8 4; %u16x4 = TypeVector %u16 4; %u16x2 = TypeVector %u16 2; %f16x2 = TypeVector %f16 2
        %word = IAdd %u32 %x #0x04030200; %bytes = Bitcast %u8x4 %word
        %turned = VectorShuffle %u8x4 %bytes %bytes 3 2 1 0
        %halves = Bitcast %u16x2 %turned; %a = Bitcast %u32 %halves; Expect %a 0x00020304 0x01020304
        %quarters = Bitcast %u16x4 #0x0004000300020001L; %b = UConvert %u32x4 %quarters; ExpectParts %b 1 2 3 4
        %double = Bitcast %f64 %quarters; %c = Bitcast %u32x2 %double; ExpectParts %c 0x20001 0x40003
        %floats = Bitcast %f16x2 #0x40003c00; %d = FConvert %f32x2 %floats; ExpectParts %d 1.0 2.0"

    integer_dot_products: "
        %a = SDot %u32 #0xff020304 #0xff010101 0; Expect %a 10; %b = UDot %u32 #0xff020304 #0xff010101 0
        Expect %b 65034
        %c = SUDot %u32 #0xff020304 #0xff010101 0; Expect %c -246; %d = SDot %u32 #1,-2,3 #4,5,6; Expect %d 12
        %e = SDotAccSat %u32 %x #1 #0x7ffffffe 0; Expect %e 0x7ffffffe 0x7fffffff 0x7fffffff
        %f = SDotAccSat %u32 %x #0xff #0x80000001 0; Expect %f 0x80000001 0x80000000 0x80000000
        %g = UDotAccSat %u32 %x #1 #-2 0; Expect %g -2 -1 -1
        %u8x4 = TypeVector %u8 4; %word = ISub %u32 %x #1; %bytes = Bitcast %u8x4 %word
        %fixed = Bitcast %u8x4 #0x01020304
        %h = SDot %u32 %bytes %fixed; Expect %h -10 0 4; %i = UDot %u32 %fixed %fixed; Expect %i 30"

    vectors_take_dynamic_indices: "
        %a = VectorExtractDynamic %u32 #5,6,7 %x; Expect %a 5 6 7
        %b = VectorInsertDynamic %u32x3 #5,6,7 #9 %x; %c = CompositeExtract %u32 %b 1; Expect %c 6 9 6 6
        %d = CompositeConstruct %u32x4 #1 #2,3 #4; %e = CompositeInsert %u32x4 #9 %d 2; ExpectParts %e 1 2 9 4
        %f = CompositeConstructReplicateEXT %u32x2 #3; ExpectParts %f 3 3"

    specialised_operations_size_arrays: "
        %n = SpecConstant %u32 3; %pair = SpecConstantComposite %u32x2 %n #4
        %doubled = SpecConstantOp %u32x2 IAdd %pair %pair; %length = SpecConstantOp %u32 CompositeExtract %doubled 0
        %a = TypeArray %u32 %length; %table = SpecConstantComposite %a #0 #1 %n #3 #4 %length
        %*a = TypePointer Private %a; %*private = TypePointer Private %u32; %v = Variable %*a Private %table
        %p = AccessChain %*private %v %x; %e = Load %u32 %p; Expect %e 0 1 3 3 4 6 0"
}
