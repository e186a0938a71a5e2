//! Control flow and calls.

use wavesmith_ir::{LoopHint, Op};

use crate::kernel::Kernel;

kernels! {
    // v = x < 2 ? x + 10 : 7
    phis_join_the_arms: "
        %c = ULessThan %bool %x #2; SelectionMerge %m 0; BranchConditional %c %a %m
        %a = Label; %s = IAdd %u32 %x #10; Branch %m
        %m = Label; %v = Phi %u32 %s %a #7 %entry; Expect %v 10 11 7 7"

    // do { (a, b) = (b, a); } while (++i < x)
    loop_phis_swap_at_once: "
        Branch %h
        %h = Label; %a = Phi %u32 #1 %entry %b %h; %b = Phi %u32 #2 %entry %a %h; %i = Phi %u32 #0 %entry %n %h
        %n = IAdd %u32 %i #1; %c = ULessThan %bool %n %x; LoopMerge %m %h 0; BranchConditional %c %h %m
        %m = Label; Expect %a 1 1 2 1 2; Expect %n 1 1 2 3 4"

    // switch (x) { case 1: v = 1; default: v += 10; case 2: case 3: v += 100; break; case 4: return; case 5: break; }
    cases_fall_through_the_default: "
        SelectionMerge %m 0; Switch %x %d 3 %two 1 %one 2 %two 4 %four 5 %m
        %one = Label; Branch %d
        %d = Label; %p = Phi %u32 #0 %entry #1 %one; %q = IAdd %u32 %p #10; Branch %two
        %two = Label; %r = Phi %u32 #0 %entry %q %d; %s = IAdd %u32 %r #100; Branch %m
        %four = Label; Return
        %m = Label; %v = Phi %u32 %s %two #9 %entry; Expect %v 110 111 100 100 _ 9 110"

    switches_take_wide_and_narrow_selectors: "
        %w = UConvert %u64 %x; %high = ShiftLeftLogical %u64 %w #32
        SelectionMerge %m 0; Switch %high %m 0x100000000L %a 2L %b
        %a = Label; Branch %m; %b = Label; Branch %m
        %m = Label; %v = Phi %u32 #0 %entry #1 %a #2 %b; Expect %v 0 1 0
        %negated = SNegate %u32 %x; %byte = UConvert %u8 %negated; SelectionMerge %n 0; Switch %byte %n -2 %c
        %c = Label; Branch %n
        %n = Label; %u = Phi %u32 #0 %m #1 %c; Expect %u 0 0 1 0"

    // With a label's id as a literal, these cases could also be read as two of 64 bits.
    switch_literals_may_look_like_labels: "
        SelectionMerge %m 0; Switch %x %m 0 %a %a %b 1 %b
        %a = Label; Branch %m; %b = Label; Branch %m
        %m = Label; %v = Phi %u32 #0 %entry #1 %a #2 %b; Expect %v 1 2 0"

    arms_may_meet_before_the_merge: "
        %c = ULessThan %bool %x #2; SelectionMerge %m 0; BranchConditional %c %a %b
        %a = Label; Branch %both; %b = Label; Branch %both
        %both = Label; %v = Phi %u32 #1 %a #2 %b; Branch %m
        %m = Label; Expect %v 1 1 2 2"

    // if (x < 2) v = x * 3; else return;
    values_outlive_their_arm: "
        %c = ULessThan %bool %x #2; SelectionMerge %m 0; BranchConditional %c %a %b
        %a = Label; %v = IMul %u32 %x #3; Branch %m; %b = Label; Return
        %m = Label; Expect %v 0 3 _"

    // f(n) { for (i = 0;; i++) if (i * i >= n) return i; }
    returns_leave_loops_whose_merge_is_unreachable: "
        %once = FunctionCall %u32 %f %x; %twice = FunctionCall %u32 %f %once
        Expect %once 0 1 2 2 2 3; Expect %twice 0 1 2 2 2 2; Return; FunctionEnd
        %f = Function %u32 0 %signature; %n = FunctionParameter %u32; %start = Label; Branch %h
        %h = Label; %i = Phi %u32 #0 %start %next %again; LoopMerge %never %again 0; Branch %body
        %body = Label; %square = IMul %u32 %i %i; %c = UGreaterThanEqual %bool %square %n
        SelectionMerge %on 0; BranchConditional %c %found %on
        %found = Label; ReturnValue %i; %on = Label; Branch %again
        %again = Label; %next = IAdd %u32 %i #1; Branch %h
        %never = Label; Unreachable; FunctionEnd"

    // bump(inout v) { count += 1; if (v > 1) return; v += 10; }
    calls_write_through_parameters_and_to_globals: "
        %*private = TypePointer Private %u32; %count = Variable %*private Private #5
        %*pair = TypePointer Function %u32x2; %pair = Variable %*pair Function #1,2
        %second = AccessChain %*local %pair #1; Store %second %x
        %r = FunctionCall %void %bump %second; %s = FunctionCall %void %bump %second
        %v = Load %u32 %second; Expect %v 10 11 2 3; %n = Load %u32 %count; Expect %n 7; Return; FunctionEnd
        %bump = Function %void 0 %signature; %p = FunctionParameter %*local; %start = Label
        %old = Load %u32 %count; %new = IAdd %u32 %old #1; Store %count %new
        %was = Load %u32 %p; %c = UGreaterThan %bool %was #1; SelectionMerge %m 0; BranchConditional %c %leave %m
        %leave = Label; Return
        %m = Label; %more = IAdd %u32 %was #10; Store %p %more; Return; FunctionEnd"

    lanes_meet_again_at_a_merge_but_not_on_their_way_out_of_a_loop: "
        Branch %h
        %h = Label; %i = Phi %u32 #0 %entry %next %again; %half = UDiv %u32 %x #2; %c = IEqual %bool %i %half
        LoopMerge %m %again 0; BranchConditional %c %leave %again
        %leave = Label; %together = GroupNonUniformIAdd %u32 #3 Reduce #1; Branch %m
        %again = Label; %next = IAdd %u32 %i #1; Branch %h
        %m = Label; %all = GroupNonUniformIAdd %u32 #3 Reduce #1; Expect %together 2; Expect %all 8"

    undefined_values_are_zero: "
        %u = Undef %u32x2; ExpectParts %u 0 0; %v = VectorShuffle %u32x2 #1,2 #3,4 3 -1; ExpectParts %v 4 0"
}

#[test]
fn what_specialisation_makes_dead_is_never_built() {
    let mut kernel = Kernel::new(
        "%n = SpecConstant %u32 1; Decorate %n SpecId 3; %c = SpecConstantOp %bool UGreaterThan %n #4
        SelectionMerge %m 0; BranchConditional %c %a %m
        %a = Label; ControlBarrier #2 #2 #0x108; Branch %m; %m = Label",
    );
    assert!(kernel.built(Op::Barrier).is_empty());
    kernel.options.specialisations = vec![(3, 2), (9, 0), (3, 5)];
    assert_eq!(kernel.built(Op::Barrier).len(), 1);
    assert!(kernel.built(Op::If).is_empty());
}

#[test]
fn a_loop_keeps_its_hint_and_carries_only_variables_that_live_around_it() {
    let kernel = Kernel::new(
        "%i = Variable %*local Function #0; %scratch = Variable %*local Function; %fixed = Variable %*local Function #3
        Branch %h; %h = Label; LoopMerge %m %body 1; Branch %body
        %body = Label; %old = Load %u32 %i; %step = Load %u32 %fixed; Store %scratch %step; %by = Load %u32 %scratch
        %new = IAdd %u32 %old %by; Store %i %new; %c = ULessThan %bool %new %x; BranchConditional %c %h %m; %m = Label",
    );
    assert_eq!(kernel.built(Op::Loop)[0].loop_hint(), LoopHint::Unroll);
    assert_eq!(kernel.built(Op::Param).len(), 1);
    assert!(kernel.read().0.regions.is_empty());
}
