//! Subgroup operations. Scope 3 is the subgroup.

use crate::kernel::Kernel;

kernels! {
    votes_see_the_active_lanes: "
        %c = UGreaterThan %bool %x #1; SelectionMerge %m 0; BranchConditional %c %a %m; %a = Label
        %elected = GroupNonUniformElect %bool #3; ExpectBool %elected _ _ 1 0
        %all = GroupNonUniformAll %bool #3 %c; ExpectBool %all _ _ 1 1
        %first = GroupNonUniformBroadcastFirst %u32 #3 %x; Expect %first _ _ 2 2; Branch %m; %m = Label
        %every = GroupNonUniformAll %bool #3 %c; ExpectBool %every 0; %any = SubgroupAnyKHR %bool %c; ExpectBool %any 1
        %same = GroupNonUniformAllEqual %bool #3 #1.0,2.0; ExpectBool %same 1
        %mixed = GroupNonUniformAllEqual %bool #3 %c; ExpectBool %mixed 0
        %quad = GroupNonUniformQuadAllKHR %bool %c; ExpectBool %quad 0 0 0 0 1 1 1 1"

    ballots: "
        %odd = BitwiseAnd %u32 %x #1; %c = IEqual %bool %odd #1; %b = GroupNonUniformBallot %u32x4 #3 %c
        ExpectParts %b 0xaa 0 0 0
        %own = GroupNonUniformInverseBallot %bool #3 %b; ExpectBool %own 0 1 0 1
        %bit = GroupNonUniformBallotBitExtract %bool #3 %b #3; ExpectBool %bit 1
        %n = GroupNonUniformBallotBitCount %u32 #3 Reduce %b; Expect %n 4
        %upto = GroupNonUniformBallotBitCount %u32 #3 InclusiveScan %b; Expect %upto 0 1 1 2
        %before = GroupNonUniformBallotBitCount %u32 #3 ExclusiveScan %b; Expect %before 0 0 1 1
        %low = GroupNonUniformBallotFindLSB %u32 #3 %b; Expect %low 1; %high = GroupNonUniformBallotFindMSB %u32 #3 %b
        Expect %high 7"

    shuffles: "
        %a = GroupNonUniformShuffleXor %u32 #3 %x #5; Expect %a 5 4 7 6 1
        %b = GroupNonUniformShuffleDown %u32 #3 %x #2; Expect %b 2 3 4
        %up = GroupNonUniformShuffleUp %u32 #3 %x #2; %c = GroupNonUniformBroadcast %u32 #3 %up #7; Expect %c 5
        %d = GroupNonUniformRotateKHR %u32 #3 %x #3 #4; Expect %d 3 0 1 2 7 4 5 6
        %e = GroupNonUniformQuadBroadcast %u32 #3 %x #2; Expect %e 2 2 2 2 6
        %f = GroupNonUniformQuadSwap %u32 #3 %x #2; Expect %f 3 2 1 0 7
        %first = IEqual %bool %x #0; %g = GroupNonUniformQuadSwap %bool #3 %first #0; ExpectBool %g 0 1 0"

    reductions_and_scans: "
        %a = GroupNonUniformIAdd %u32 #3 ExclusiveScan %x; Expect %a 0 0 1 3 6
        %b = GroupNonUniformUMax %u32 #3 ClusteredReduce %x #2; Expect %b 1 1 3 3
        %v = ConvertUToF %f32 %x; %c = GroupNonUniformFAdd %f32 #3 InclusiveScan %v; Expect %c 0.0 1.0 3.0 6.0
        %other = INotEqual %bool %x #1; %d = GroupNonUniformLogicalAnd %bool #3 ExclusiveScan %other
        ExpectBool %d 1 1 0 0
        %e = GroupNonUniformLogicalXor %bool #3 Reduce %other; ExpectBool %e 1
        %f = GroupNonUniformIMul %u32x2 #3 Reduce #1,2; ExpectParts %f 1 256"
}

#[test]
fn masks_end_with_the_subgroup() {
    for (lanes, low, high) in [(8, "0xfe 0xfc", "0"), (32, "-2 -4", "0"), (64, "-2 -4", "-1")] {
        let mut kernel = Kernel::new(&format!(
            "%*mask = TypePointer Input %u32x4; %above = Variable %*mask Input; Decorate %above BuiltIn SubgroupGtMask
            %mask = Load %u32x4 %above; %low = CompositeExtract %u32 %mask 0; Expect %low {low}
            %high = CompositeExtract %u32 %mask 1; Expect %high {high}
            %all = GroupNonUniformBallotBitCount %u32 #3 Reduce #-1,-1,-1,-1; Expect %all {lanes}"
        ));
        kernel.options.subgroup_size = lanes;
        kernel.check_once();
    }
}
