//! The image instructions that WGSL can't spell, and tables. The library's tests have the formats and the filters.
//!
//! Every image here is 4x4 with two layers, and has a second level from word 32 on.

use wavesmith_ir::Op;
use wavesmith_spirv::BindingKind;

use crate::kernel::Kernel;

kernels! {
    texel_buffers_are_read_written_and_measured: "
        %image = TypeImage %u32 5 0 0 0 2 33; %*image = TypePointer UniformConstant %image
        %texels = Variable %*image UniformConstant; Decorate %texels Binding 1
        %t = Load %image %texels; %size = ImageQuerySize %u32 %t; Expect %size 4
        %before = ImageRead %u32x4 %t %x; %red = CompositeExtract %u32 %before 0; Expect %red 100 101 102 103 0 0
        %next = IAdd %u32 %x #2; ImageWrite %t %next %x
        %after = ImageRead %u32 %t %x; Expect %after 100 101 0 1 0 0"
    atomics_reach_only_texels_inside: "
        %image = TypeImage %u32 1 0 1 0 2 33; %*image = TypePointer UniformConstant %image
        %*texel = TypePointer Image %u32; %counts = Variable %*image UniformConstant; Decorate %counts Binding 1
        %at = CompositeConstruct %u32x3 %x #1 #1; %texel = ImageTexelPointer %*texel %counts %at #0
        %old = AtomicIAdd %u32 %texel #1 #0 #1000; Expect %old 120 121 122 123 0 0
        %again = AtomicCompareExchange %u32 %texel #1 #0 #0 #7 #1121; Expect %again 1120 1121 1122 1123 0
        %t = Load %image %counts; %now = ImageRead %u32 %t %at; Expect %now 1120 7 1122 1123 0"
    an_image_is_chosen_from_an_array_and_passed_on: "
        %image = TypeImage %u32 1 0 0 0 1 33; %three = TypeArray %image #3; %*three = TypePointer UniformConstant %three
        %*image = TypePointer UniformConstant %image; %*held = TypePointer Function %image
        %all = Variable %*three UniformConstant; Decorate %all Binding 1; %takes = TypeFunction %u32x4 %image
        %held = Variable %*held Function; %one = AccessChain %*image %all %x; %t = Load %image %one
        %texel = FunctionCall %u32x4 %fetch %t; %red = CompositeExtract %u32 %texel 0; Expect %red 135 1135 2135 0
        %first = AccessChain %*image %all #0; %f = Load %image %first; %is_low = ULessThan %bool %x #2
        %either = Select %image %is_low %f %t; Store %held %either; %kept = Load %image %held
        %other = ImageFetch %u32x4 %kept #1,0; %second = CompositeExtract %u32 %other 0; Expect %second 101 101 2101 0
        Return; FunctionEnd
        %fetch = Function %u32x4 0 %takes; %given = FunctionParameter %image; %start = Label
        %fetched = ImageFetch %u32x4 %given #0,1 10 #1 #1,0; ReturnValue %fetched; FunctionEnd"
    a_combined_sampler_projects_and_gathers_at_four_offsets: "
        %image = TypeImage %u32 1 0 0 0 1 33; %both = TypeSampledImage %image; %*both = TypePointer UniformConstant %both
        %picture = Variable %*both UniformConstant; Decorate %picture Binding 1
        %four = TypeArray %u32x2 #4; %offsets = ConstantComposite %four #0,0 #2,0 #0,2 #-5,1
        %s = Load %both %picture
        %projected = ImageSampleProjExplicitLod %u32x4 %s #1.2,0.6,2.0 2 #0.0; ExpectParts %projected 106 0 0 1
        %gathered = ImageGather %u32x4 %s #0.5,0.5 #0 32 %offsets; ExpectParts %gathered 105 107 113 108
        %t = Image %image %s; %size = ImageQuerySizeLod %u32x2 %t #1; ExpectParts %size 2 2
        %levels = ImageQueryLevels %u32 %t; Expect %levels 2"
    a_sampler_joins_a_cube: "
        %image = TypeImage %f32 3 1 0 0 1 0; %both = TypeSampledImage %image; %sampler = TypeSampler
        %*image = TypePointer UniformConstant %image; %*sampler = TypePointer UniformConstant %sampler
        %cube = Variable %*image UniformConstant; Decorate %cube Binding 1
        %state = Variable %*sampler UniformConstant; Decorate %state Binding 2
        %t = Load %image %cube; %f = Load %sampler %state; %s = SampledImage %both %t %f
        %lit = ImageSampleDrefExplicitLod %f32 %s #1.0,0.1,0.2 #0.0 4 #0.1,0.0,0.0 #0.0,0.1,0.0; Expect %lit 1.0
        %shaded = ImageDrefGather %f32x4 %s #1.0,0.1,0.2 #0.5; ExpectParts %shaded 0.0 0.0 0.0 0.0"
}

/// A long array of buffers, reached through a variable pointer too, and an array of images that has no length.
pub const TABLES: &str = "
    %many = TypeArray %block #1200; %*many = TypePointer StorageBuffer %many
    %buffers = Variable %*many StorageBuffer; Decorate %buffers Binding 1
    %image = TypeImage %f32 1 0 0 0 1 0; %both = TypeSampledImage %image; %*both = TypePointer UniformConstant %both
    %any = TypeRuntimeArray %both; %*any = TypePointer UniformConstant %any
    %pictures = Variable %*any UniformConstant; Decorate %pictures Binding 2
    %word = AccessChain %*word %buffers %x #0 %x; %own = AccessChain %*word %out #0 %x; %is_low = ULessThan %bool %x #2
    %either = Select %*word %is_low %word %own; %value = Load %u32 %either; %old = AtomicIAdd %u32 %word #1 #0 %value
    %one = AccessChain %*both %pictures %old; %s = Load %both %one
    %colour = ImageSampleExplicitLod %f32x4 %s #0.5,0.5 2 #0.0; ExpectParts %colour 0.0";

#[test]
fn a_long_array_is_one_binding_and_no_chain() {
    let kernel = Kernel::new(TABLES);
    let (_, interface) = kernel.read();
    let tables = interface.used_bindings()[1..].iter().map(|table| (table.kind, table.is_table, table.length));
    let expected = [(BindingKind::Storage, true, Some(1200)), (BindingKind::CombinedImageSampler, true, None)];
    assert_eq!(Vec::from_iter(tables), expected);
    assert!(!interface.uses_device_addresses);
    assert_eq!(kernel.built(Op::Atomic).len(), 1);
}
