//! Variables, layouts, pointers and atomics.

use wavesmith_ir::{Flags, Op, Scope, Space};

use crate::kernel::Kernel;

kernels! {
    runtime_arrays_have_a_length: "
        %wide = TypeRuntimeArray %u32; Decorate %wide ArrayStride 12
        %s = TypeStruct %u32 %wide; MemberDecorate %s 0 Offset 0; MemberDecorate %s 1 Offset 16
        %*s = TypePointer StorageBuffer %s; %b = Variable %*s StorageBuffer; Decorate %b Binding 1
        %n = ArrayLength %u32 %b 1; Expect %n 20
        %p = AccessChain %*word %b #1 %x; %v = Load %u32 %p; Expect %v 104 107 110
        %far = TypeStruct %wide; MemberDecorate %far 0 Offset 400
        %*far = TypePointer StorageBuffer %far; %c = Variable %*far StorageBuffer; Decorate %c Binding 2
        %none = ArrayLength %u32 %c 0; Expect %none 0"

    matrices_follow_their_member: "
        %m = TypeMatrix %f32x2 3; %s = TypeStruct %m %m; Decorate %s Block
        MemberDecorate %s 0 Offset 0; MemberDecorate %s 0 MatrixStride 16; MemberDecorate %s 0 ColMajor
        MemberDecorate %s 1 Offset 64; MemberDecorate %s 1 MatrixStride 16; MemberDecorate %s 1 RowMajor
        %*s = TypePointer Uniform %s; %b = Variable %*s Uniform; Decorate %b Binding 1; %*f = TypePointer Uniform %f32
        %p = AccessChain %*f %b #0 %x #1; %u = Load %f32 %p; Expect %u 101 105 109
        %q = AccessChain %*f %b #1 %x #1; %v = Load %f32 %q; Expect %v 120 121 122
        %all = Load %s %b; %column = CompositeExtract %f32x2 %all 1 2; %bits = Bitcast %u32x2 %column
        ExpectParts %bits 118 122"

    vectors_in_variables_take_dynamic_indices: "
        %s = TypeStruct %u64 %u32x3 %u32; %*s = TypePointer Function %s
        %first = ConstantComposite %s #9L #1,2,3 #4; %v = Variable %*s Function %first
        %p = AccessChain %*local %v #1 %x; %old = Load %u32 %p; Expect %old 1 2 3; Store %p #50
        %all = Load %s %v; %middle = CompositeExtract %u32 %all 1 1; Expect %middle 2 50 2 2
        %last = CompositeExtract %u32 %all 2; Expect %last 4"

    an_index_stays_inside_its_array: "
        %a = TypeArray %u32 #2; %empty = TypeArray %u32 #0; %s = TypeStruct %a %empty %u32
        %*s = TypePointer Function %s
        %null = ConstantNull %s; %v = Variable %*s Function %null
        %p = AccessChain %*local %v #0 %x; Store %p #7; %q = AccessChain %*local %v #1 %x; Store %q #8
        %r = AccessChain %*local %v #2; %neighbour = Load %u32 %r; Expect %neighbour 0
        %*empty = TypePointer Function %empty; %e = Variable %*empty Function
        %t = AccessChain %*local %e %x; Store %t #9; %nothing = Load %u32 %t; Expect %nothing 0"

    tables_hold_narrow_numbers_and_booleans: "
        %s = TypeStruct %bool %u8; %a = TypeArray %s #2; %*a = TypePointer Function %a; %*s = TypePointer Function %s
        %yes = ConstantTrue %bool; %no = ConstantFalse %bool; %small = Constant %u8 3; %big = Constant %u8 200
        %s0 = ConstantComposite %s %no %small; %s1 = ConstantComposite %s %yes %big
        %table = ConstantComposite %a %s0 %s1
        %v = Variable %*a Function; Store %v %table; %p = AccessChain %*s %v %x; %e = Load %s %p
        %flag = CompositeExtract %bool %e 0; ExpectBool %flag 0 1 0
        %byte = CompositeExtract %u8 %e 1; %n = UConvert %u32 %byte; Expect %n 3 200 0"

    large_values_are_snapshots: "
        %a = TypeArray %u32 #100; %*a = TypePointer Function %a; %sevens = ConstantCompositeReplicateEXT %a #7
        %v = Variable %*a Function %sevens; %w = Variable %*a Function; %p = AccessChain %*local %v #99; Store %p %x
        %before = Load %a %v; Store %w %before; Store %p #1
        %old = CompositeExtract %u32 %before 99; Expect %old 0 1 2
        %changed = CompositeInsert %a #5 %before 0; %c = ULessThan %bool %x #2; %chosen = Select %a %c %changed %sevens
        ExpectParts %before 7 7; %first = CompositeExtract %u32 %chosen 0; Expect %first 5 5 7
        CopyMemory %v %w; %back = Load %u32 %p; Expect %back 0 1 2"

    large_values_pass_through_phis_and_calls: "
        %a = TypeArray %u32 #70; %ones = ConstantCompositeReplicateEXT %a #1; %zeros = ConstantNull %a; Branch %h
        %h = Label; %p = Phi %a %ones %entry %q %h; %q = Phi %a %zeros %entry %p %h; %i = Phi %u32 #0 %entry %n %h
        %n = IAdd %u32 %i #1; %c = ULessThanEqual %bool %n %x; LoopMerge %m %h 0; BranchConditional %c %h %m
        %m = Label; %r = FunctionCall %a %f %p; %s = FunctionCall %a %f %q
        %u = CompositeExtract %u32 %r 69; Expect %u 1 0 1 0; %v = CompositeExtract %u32 %s 69; Expect %v 0 1 0 1
        Return; FunctionEnd
        %f = Function %a 0 %signature; %given = FunctionParameter %a; %start = Label; ReturnValue %given; FunctionEnd"

    large_arrays_change_layout: "
        %spaced = TypeArray %u32 #65; Decorate %spaced ArrayStride 8; %tight = TypeArray %u32 #65
        %s = TypeStruct %spaced; MemberDecorate %s 0 Offset 4; %t = TypeStruct %tight
        %*s = TypePointer StorageBuffer %s; %b = Variable %*s StorageBuffer; Decorate %b Binding 1
        %v = Load %s %b; %w = CopyLogical %t %v; %inner = CompositeExtract %tight %w 0; ExpectParts %inner 101 103 105"

    workgroup_memory_is_zeroed_and_holds_booleans: "
        %a = TypeArray %bool #21; %*a = TypePointer Workgroup %a; %*flag = TypePointer Workgroup %bool
        %null = ConstantNull %a; %v = Variable %*a Workgroup %null
        %last = AccessChain %*flag %v #20; %unset = Load %bool %last; ExpectBool %unset 0
        %c = ULessThan %bool %x #2; %p = AccessChain %*flag %v %x; Store %p %c; ControlBarrier #2 #2 #0x108
        %y = IAdd %u32 %x #1; %q = AccessChain %*flag %v %y; %next = Load %bool %q; ExpectBool %next 1 0 0 0 0 0 0 0"

    workgroup_blocks_are_apart_without_an_explicit_layout: "
        %s = TypeStruct %u32; Decorate %s Block; MemberDecorate %s 0 Offset 0
        %*s = TypePointer Workgroup %s; %*shared = TypePointer Workgroup %u32
        %v = Variable %*s Workgroup; %w = Variable %*s Workgroup
        %p = AccessChain %*shared %v #0; Store %p #1; %q = AccessChain %*shared %w #0; Store %q #2
        %first = Load %u32 %p; Expect %first 1"

    a_block_of_built_ins_is_read_whole_or_in_parts: "
        %ids = TypeStruct %u32x3 %u32 %u32x3; Decorate %ids Block; MemberDecorate %ids 0 BuiltIn NumWorkgroups
        MemberDecorate %ids 1 BuiltIn LocalInvocationIndex; MemberDecorate %ids 2 BuiltIn WorkgroupSize
        %*ids = TypePointer Input %ids; %in = Variable %*ids Input
        %all = Load %ids %in; %own = CompositeExtract %u32 %all 1; Expect %own 0 1 2 3
        %size = CompositeExtract %u32x3 %all 2; ExpectParts %size 8 1 1
        %axis = UMod %u32 %x #3; %p = AccessChain %*input %in #2 %axis; %v = Load %u32 %p; Expect %v 8 1 1 8"

    workgroup_blocks_overlap: "
        Capability WorkgroupMemoryExplicitLayoutKHR
        %a = TypeArray %u32 #8; Decorate %a ArrayStride 4; %s = TypeStruct %a; Decorate %s Block
        MemberDecorate %s 0 Offset 0
        %t = TypeStruct %u32x2; Decorate %t Block; MemberDecorate %t 0 Offset 8
        %*s = TypePointer Workgroup %s; %*t = TypePointer Workgroup %t; %*shared = TypePointer Workgroup %u32
        %v = Variable %*s Workgroup; %w = Variable %*t Workgroup
        %p = AccessChain %*shared %v #0 %x; Store %p %x; ControlBarrier #2 #2 #0x108
        %all = Load %t %w; %pair = CompositeExtract %u32x2 %all 0; ExpectParts %pair 2 3"

    descriptors_are_chosen_by_each_invocation: "
        %a = TypeArray %block #3; %*a = TypePointer StorageBuffer %a; %b = Variable %*a StorageBuffer
        Decorate %b Binding 1
        %p = AccessChain %*word %b %x #0 #2; %v = Load %u32 %p; Expect %v 102 1102 2102 0
        %old = AtomicIAdd %u32 %p #1 #0 #5; %q = AccessChain %*word %b #1 #0 #2; %w = Load %u32 %q; Expect %w 1107
        %one = AccessChain %*block %b %x; %n = ArrayLength %u32 %one 0; Expect %n 64 64 64 0"

    variable_pointers_cross_buffers: "
        Decorate %*word ArrayStride 4; %null = ConstantNull %*word
        %a = Variable %*block StorageBuffer; Decorate %a Binding 1; %b = Variable %*block StorageBuffer
        Decorate %b Binding 2
        %**word = TypePointer Function %*word; %held = Variable %**word Function
        %p = AccessChain %*word %a #0 #3; %q = AccessChain %*word %b #0 %x; %c = ULessThan %bool %x #2
        %chosen = Select %*word %c %p %q; Store %held %chosen; %r = Load %*word %held
        %s = PtrAccessChain %*word %r #-1; %v = Load %u32 %s; Expect %v 102 102 201 202
        %apart = PtrDiff %u32 %s %r; Expect %apart -1
        %same = PtrEqual %bool %r %p; ExpectBool %same 1 1 0 0; %real = PtrNotEqual %bool %r %null; ExpectBool %real 1
        Store %r #1; %after = Load %u32 %q; Expect %after 200 201 1 1"

    // The interpreter has the second slot at 2^33.
    device_addresses_form_lists: "
        TypeForwardPointer %*node PhysicalStorageBuffer; %node = TypeStruct %*node %words
        MemberDecorate %node 0 Offset 0; MemberDecorate %node 1 Offset 8
        %*node = TypePointer PhysicalStorageBuffer %node
        %*far = TypePointer PhysicalStorageBuffer %u32; Decorate %*far ArrayStride 4
        %**node = TypePointer PhysicalStorageBuffer %*node
        %b = Variable %*block StorageBuffer; Decorate %b Binding 1; %n = ArrayLength %u32 %b 0
        %head = ConvertUToPtr %*node #0x200000000L; %tail = Bitcast %*node #16,2
        %link = AccessChain %**node %head #0; Store %link %tail 2 8; %next = Load %*node %link 2 8
        %p = AccessChain %*far %next #1 %x; %v = Load %u32 %p 2 4; Expect %v 106 107 108
        %back = SNegate %u32 %x; %q = PtrAccessChain %*far %p %back; %w = Load %u32 %q 2 4; Expect %w 106
        %address = ConvertPtrToU %u32 %p; Expect %address 24 28 32"

    atomics_give_the_old_value: "
        %b = Variable %*block StorageBuffer; Decorate %b Binding 1; %p = AccessChain %*word %b #0 %x
        %v0 = AtomicISub %u32 %p #1 #0 %x; Expect %v0 100 101
        %v1 = AtomicIIncrement %u32 %p #1 #0; %v2 = AtomicIDecrement %u32 %p #1 #0; Expect %v2 101
        %v3 = AtomicSMin %u32 %p #1 #0 #-4; %v4 = AtomicUMin %u32 %p #1 #0 %x; Expect %v4 -4
        %v5 = AtomicCompareExchange %u32 %p #1 #0 #0 #50 #1; %v6 = AtomicLoad %u32 %p #1 #0; Expect %v6 0 50 2
        AtomicStore %p #1 #0 #12; %v7 = AtomicXor %u32 %p #1 #0 #5; %v8 = AtomicExchange %u32 %p #1 #0 #0; Expect %v8 9"

    float_atomics_combine: "
        %*f = TypePointer Workgroup %f32; %zero = ConstantNull %f32; %v = Variable %*f Workgroup %zero
        %a = AtomicFAddEXT %f32 %v #2 #0 #1.5; %b = AtomicFMinEXT %f32 %v #2 #0 #20.0
        %c = AtomicFMaxEXT %f32 %v #2 #0 #-1.0
        %sum = Load %f32 %v; Expect %sum 12.0"

    builtins_place_the_invocation: "
        ExecutionModeId %main LocalSizeId #2 #2 #2; %*ids = TypePointer Input %u32x3
        %global = Variable %*ids Input; Decorate %global BuiltIn GlobalInvocationId
        %all = Load %u32x3 %global; %y = CompositeExtract %u32 %all 1; Expect %y 0 0 1 1 0 0 1 1
        %axis = UMod %u32 %x #3; %p = AccessChain %*input %global %axis; %v = Load %u32 %p; Expect %v 0 0 0 1 0 1 0 1"
}

#[test]
fn only_an_array_that_is_never_changed_is_a_table() {
    let spaces = |change: &str| {
        let kernel = Kernel::new(&format!(
            "%a = TypeArray %u32 #2; %*a = TypePointer Function %a; %table = ConstantComposite %a #1 #2
            %v = Variable %*a Function; Store %v %table; %p = AccessChain %*local %v %x; {change}; %e = Load %u32 %p"
        ));
        kernel.read().0.regions.into_iter().map(|region| region.space).collect::<Vec<_>>()
    };
    assert_eq!(spaces("Store %v %table"), [Space::Constant(vec![1, 0, 0, 0, 2, 0, 0, 0])]);
    assert_eq!(spaces("Store %p #3"), [Space::Private]);
    assert_eq!(spaces("%null = ConstantNull %a; Store %v %null"), [Space::Private]);
    assert_eq!(spaces("%copy = CopyObject %*local %p; Store %copy #3"), [Space::Private]);
}

#[test]
fn a_huge_private_array_takes_little_code_and_no_clamp() {
    let kernel = Kernel::new(
        "%a = TypeArray %u32 #32768; %*a = TypePointer Function %a; %null = ConstantNull %a
        %v = Variable %*a Function %null; %w = Variable %*a Function
        %p = AccessChain %*local %v %x; Store %p #1; %all = Load %a %v; Store %w %all",
    );
    let (function, _) = kernel.read();
    assert_eq!(function.regions.iter().map(|region| region.size).collect::<Vec<_>>(), [128 << 10; 2]);
    assert!(function.body.len() < 60);
    assert!(kernel.built(Op::UMin).is_empty());
}

#[test]
fn atomic_volatile_and_coherent_loads_are_marked() {
    let is_volatile = |load: &str| {
        let kernel = Kernel::new(&format!("%p = AccessChain %*word %out #0 %x; {load}"));
        kernel.built(Op::Load)[0].flags.has(Flags::VOLATILE)
    };
    assert!(!is_volatile("%v = Load %u32 %p 2 4"));
    assert!(is_volatile("%v = Load %u32 %p 1"));
    assert!(is_volatile(
        "%inner = TypeStruct %u32; MemberDecorate %inner 0 Volatile; %outer = TypeStruct %inner
        %*outer = TypePointer StorageBuffer %outer; %b = Variable %*outer StorageBuffer; %v = Load %outer %b"
    ));
    assert!(is_volatile("%v = Load %u32 %p 0x30 #1"));
    assert!(is_volatile("%v = AtomicLoad %u32 %p #1 #0"));
    assert!(is_volatile("%v = Load %u32 %p; Decorate %out Volatile"));
    assert!(is_volatile("%v = Load %u32 %p; MemberDecorate %block 0 Coherent"));
    assert!(is_volatile(
        "%v = Load %u32 %p; Decorate %group Coherent; %group = DecorationGroup; GroupDecorate %group %out"
    ));
}

#[test]
fn pointers_stay_volatile_as_values() {
    let is_volatile = |code: &str| {
        let loads = Kernel::new(&format!("%low = ULessThan %bool %x #3; {code}")).built(Op::Load);
        loads[0].flags.has(Flags::VOLATILE)
    };
    let buffer = "%p = AccessChain %*word %out #0 %x; %q = AccessChain %*word %out #0 #0
        %chosen = Select %*word %low %p %q; %v = Load %u32 %chosen";
    assert!(!is_volatile(buffer));
    for decoration in ["Decorate %out Volatile", "Decorate %out Coherent", "MemberDecorate %block 0 Coherent"] {
        assert!(is_volatile(&format!("{buffer}; {decoration}")), "{decoration}");
    }
    let shared = "%*cell = TypePointer Workgroup %u32; %p = Variable %*cell Workgroup; %q = Variable %*cell Workgroup
        %chosen = Select %*cell %low %p %q; %v = Load %u32 %chosen";
    assert!(!is_volatile(shared) && is_volatile(&format!("{shared}; Decorate %q Volatile")));
    let address = "%*far = TypePointer PhysicalStorageBuffer %block; %*item = TypePointer PhysicalStorageBuffer %u32
        %far = ConvertUToPtr %*far #64L; %p = AccessChain %*item %far #0 %x; %q = AccessChain %*item %far #0 #0
        %chosen = Select %*item %low %p %q; %v = Load %u32 %chosen";
    assert!(!is_volatile(address) && is_volatile(&format!("{address}; MemberDecorate %block 0 Volatile")));
    let call = "%p = AccessChain %*word %out #0 %x; %none = FunctionCall %void %read %p; Return; FunctionEnd
        %read = Function %void 0 %signature; %from = FunctionParameter %*word; %start = Label
        %v = Load %u32 %from; Return; FunctionEnd";
    assert!(!is_volatile(call) && is_volatile(&format!("{call}; Decorate %from Volatile")));
}

#[test]
fn memory_semantics_become_fences() {
    let fences = |text: &str| {
        let kernel = Kernel::new(&format!("%p = AccessChain %*word %out #0 %x; {text}"));
        kernel.built(Op::Fence).iter().map(|fence| fence.scope()).collect::<Vec<_>>()
    };
    assert_eq!(fences("ControlBarrier #2 #2 #0x108; %v = AtomicIAdd %u32 %p #1 #0 #1"), []);
    assert_eq!(fences("ControlBarrier #3 #3 #0x108"), [Scope::Subgroup]);
    assert_eq!(fences("ControlBarrier #3 #2 #0x108"), [Scope::Subgroup, Scope::Workgroup]);
    assert_eq!(fences("MemoryBarrier #1 #0x48; MemoryBarrier #1 #0x108"), [Scope::Device, Scope::Workgroup]);
    assert_eq!(fences("AtomicStore %p #5 #0x44 #1"), [Scope::Device]);
    assert_eq!(fences("%v = AtomicIAdd %u32 %p #2 #0x48 #1"), [Scope::Workgroup; 2]);
}

#[test]
fn a_fence_acquires_unless_it_only_releases() {
    let acquiring = |text: &str| {
        let kernel = Kernel::new(&format!("%p = AccessChain %*word %out #0 %x; {text}"));
        kernel.built(Op::Fence).iter().map(|fence| fence.acquires()).collect::<Vec<_>>()
    };
    assert_eq!(acquiring("%v = AtomicIAdd %u32 %p #1 #0x48 #1"), [false, true]);
    assert_eq!(
        acquiring("MemoryBarrier #1 #0x44; MemoryBarrier #1 #0x48; MemoryBarrier #1 #0x40"),
        [false, true, true]
    );
}
