//! What a variable's declaration says holds however the variable is reached.

use crate::harness::{Case, Each, cases};

cases! {
    a_block_is_zeroed_through_its_alias, workgroup_variables_are_apart, a_variable_pointer_polls,
    a_variable_pointer_starts_as_declared, built_ins_in_a_block,
}

/// Each workgroup leaves something for the next to find.
fn a_block_is_zeroed_through_its_alias() -> Case {
    Each::assembly(
        "OpCapability WorkgroupMemoryExplicitLayoutKHR
         OpExtension \"SPV_KHR_workgroup_memory_explicit_layout\"
         OpDecorate %Cell Block \n OpMemberDecorate %Cell 0 Offset 0
         OpDecorate %zeroed Aliased \n OpDecorate %view Aliased
         ---
         %Cell = OpTypeStruct %u32 \n %Cellptr = OpTypePointer Workgroup %Cell \n %cellptr = OpTypePointer Workgroup %u32
         %null = OpConstantNull %Cell
         %zeroed = OpVariable %Cellptr Workgroup %null
         %view = OpVariable %Cellptr Workgroup
         ---
         %cell = OpAccessChain %cellptr %view %0 \n %result = OpLoad %u32 %cell \n OpStore %cell %8 Volatile",
    )
    .size(1)
    .groups(40)
    .gives(|it| it.put(0))
}

/// naga marks a struct as a block wherever it is used, if a buffer has it as its type, and wgpu gives the driver that.
fn workgroup_variables_are_apart() -> Case {
    Case::wgsl(
        "enable wgpu_binding_array;
         struct Pair { x: u32, y: u32 }
         @group(0) @binding(0) var<storage, read_write> pairs: binding_array<Pair, 1>;
         var<workgroup> a: Pair;
         var<workgroup> b: Pair;
         @compute @workgroup_size(1) fn main() { a.x = 1; b.x = 2; pairs[0].x = a.x; pairs[0].y = b.x; }",
    )
    .buffer(0, &[0_u32; 2])
    .expect(0, |_| vec![1, 2])
}

/// The first invocation waits for the last, which is in another subgroup.
fn a_variable_pointer_polls() -> Case {
    Each::assembly(
        "OpCapability VariablePointersStorageBuffer
         OpDecorate %flags DescriptorSet 0 \n OpDecorate %flags Binding 2
         OpDecorate %flags Volatile \n OpDecorate %flags Coherent
         ---
         %flags = OpVariable %blockptr StorageBuffer
         ---
         %raised = OpAccessChain %wordptr %flags %0 %0 \n %other = OpAccessChain %wordptr %flags %0 %1
         %differ = OpINotEqual %bool %x %y \n %flag = OpSelect %wordptr %differ %raised %other
         OpSelectionMerge %end None \n OpSwitch %me %end 0 %wait 127 %raise
         %wait = OpLabel \n OpBranch %poll
         %poll = OpLabel \n %seen = OpLoad %u32 %flag \n %again = OpIEqual %bool %seen %0
         OpLoopMerge %waited %poll None \n OpBranchConditional %again %poll %waited
         %waited = OpLabel \n OpBranch %end
         %raise = OpLabel \n OpStore %raised %8 \n OpBranch %end
         %end = OpLabel \n %result = OpPhi %u32 %0 %entry %seen %waited %0 %raise",
    )
    .size(128)
    .groups(1)
    .gives(|it| it.put(if it.me == 0 { 8 } else { 0 }))
    .buffer(2, &[0_u32; 2])
}

fn a_variable_pointer_starts_as_declared() -> Case {
    Each::assembly(
        "OpCapability VariablePointers
         OpDecorate %other DescriptorSet 0 \n OpDecorate %other Binding 2
         ---
         %other = OpVariable %blockptr StorageBuffer
         %holderptr = OpTypePointer Private %blockptr
         %holder = OpVariable %holderptr Private %other
         ---
         %held = OpLoad %blockptr %holder \n %word = OpAccessChain %wordptr %held %0 %1 \n %result = OpLoad %u32 %word",
    )
    .gives(|it| it.put(5))
    .buffer(2, &[4_u32, 5])
}

fn built_ins_in_a_block() -> Case {
    Each::assembly(
        "OpDecorate %Place Block
         OpMemberDecorate %Place 0 BuiltIn NumWorkgroups \n OpMemberDecorate %Place 1 BuiltIn LocalInvocationIndex
         ---
         %Place = OpTypeStruct %triple %u32 \n %Placeptr = OpTypePointer Input %Place \n %partptr = OpTypePointer Input %u32
         %place = OpVariable %Placeptr Input
         ---
         %whole = OpLoad %Place %place \n %groups = OpCompositeExtract %u32 %whole 0 0
         %part = OpAccessChain %partptr %place %1 \n %local = OpLoad %u32 %part \n %result = OpIMul %u32 %groups %local",
    )
    .gives(|it| it.put(it.me % 64 * 2))
}
