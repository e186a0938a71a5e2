//! What a kernel is said to need, and where its instructions are said to come from.

use wavesmith_ir::{Aliasing, Location, Op, Space, Ty};
use wavesmith_spirv::{BindingKind, Scalar, SpecConstant, describe, words_from_bytes};

use crate::kernel::Kernel;

pub const BINDINGS: &str = r#"
    %a = Variable %*block StorageBuffer; Decorate %a DescriptorSet 1; Decorate %a Binding 0; Decorate %a NonWritable
    %b = Variable %*block StorageBuffer; Decorate %b Binding 7; %c = Variable %*block StorageBuffer
    Decorate %c Binding 7
    Name %b "first"; Name %c "second"; Name %block "Block"; MemberName %block 0 "data"
    %off = SpecConstantFalse %bool; %d = Variable %*block StorageBuffer; Decorate %d Binding 3
    %p = AccessChain %*word %a #0 %x; %q = AccessChain %*word %b #0 %x; %r = AccessChain %*word %c #0 #0
    CopyMemory %q %p; CopyMemory %r %p; SelectionMerge %m 0; BranchConditional %off %dead %m
    %dead = Label; %n = ArrayLength %u32 %d 0; Branch %m; %m = Label"#;

#[test]
fn used_bindings_come_first_and_number_the_slots() {
    let (function, interface) = Kernel::new(BINDINGS).read();
    let listed: Vec<_> = interface.bindings.iter().map(|b| (b.set, b.binding, b.used, b.written)).collect();
    assert_eq!(listed, [(0, 7, true, true), (1, 0, true, false), (0, 0, false, false), (0, 3, false, false)]);
    assert_eq!(interface.bindings[0].names, ["first", "second", "data", "Block"]);
    let spaces: Vec<_> = function.regions.into_iter().map(|region| region.space).collect();
    assert_eq!(
        spaces,
        [Space::Buffer { slot: 1, aliasing: Aliasing::Apart }, Space::Buffer { slot: 0, aliasing: Aliasing::Apart }]
    );
}

#[test]
fn a_description_counts_every_mention() {
    let interfaces = describe(&Kernel::new(BINDINGS).words).unwrap();
    let listed: Vec<_> = interfaces[0].used_bindings().iter().map(|b| (b.set, b.binding, b.written)).collect();
    assert_eq!(listed, [(0, 3, true), (0, 7, true), (1, 0, false)]);
}

#[test]
fn a_buffer_block_is_storage() {
    let kernel = Kernel::new(
        "%old = TypeStruct %u32; Decorate %old BufferBlock; %*old = TypePointer Uniform %old
        %a = Variable %*old Uniform; Decorate %a Binding 1; %*uniform = TypePointer Uniform %block
        %b = Variable %*uniform Uniform; Decorate %b Binding 2",
    );
    let kinds: Vec<_> = kernel.read().1.bindings.iter().map(|binding| binding.kind).collect();
    assert_eq!(kinds, [BindingKind::Storage, BindingKind::Storage, BindingKind::Uniform]);
}

pub const PUSH: &str = r#"
    %i16 = TypeInt 16 1; %inner = TypeStruct %i16; MemberDecorate %inner 0 Offset 2; MemberName %inner 0 "depth"
    %pair = TypeArray %inner #2; Decorate %pair ArrayStride 4
    %s = TypeStruct %u32x2 %pair; MemberDecorate %s 0 Offset 0; MemberDecorate %s 1 Offset 8; MemberName %s 1 "levels"
    %*s = TypePointer PushConstant %s; %*pushed = TypePointer PushConstant %u32; %push = Variable %*s PushConstant
    %p = AccessChain %*pushed %push #0 %x; %v = Load %u32 %p; Expect %v 0x03020100 0x07060504"#;

#[test]
fn push_constants_are_listed_and_read() {
    let mut kernel = Kernel::new(PUSH);
    let (_, interface) = kernel.read();
    let listed: Vec<_> =
        interface.push_constants.iter().map(|c| format!("{} {} {:?}", c.name, c.scalar, c.offsets)).collect();
    assert_eq!(listed, ["0 u32 [0, 4]", "levels[0].depth i16 [10]", "levels[1].depth i16 [14]"]);
    assert_eq!(interface.push_size, 16);
    kernel.push = (0..16).collect();
    kernel.check();
}

#[test]
fn specialisation_sets_the_workgroup_size() {
    let mut kernel = Kernel::new(
        r#"%width = SpecConstant %u32 1; Decorate %width SpecId 4; %size = SpecConstantComposite %u32x3 %width #2 #1
        Decorate %size BuiltIn WorkgroupSize; %named = SpecConstant %u32 1; Decorate %named SpecId 4
        Name %named "WIDTH""#,
    );
    kernel.options.specialisations = vec![(4, 16)];
    let (_, interface) = kernel.read();
    assert_eq!(interface.workgroup_size, [16, 2, 1]);
    let scalar = Scalar { ty: Ty::I32, signed: false };
    assert_eq!(interface.spec_constants, [SpecConstant { id: 4, name: "WIDTH".into(), scalar, default: 1 }]);
    assert_eq!(describe(&kernel.words).unwrap()[0].workgroup_size, [1, 2, 1]);
}

#[test]
fn entry_points_are_chosen_by_name_and_other_stages_do_no_harm() {
    let mut kernel = Kernel::new(
        r#"EntryPoint GLCompute %other "other"; ExecutionMode %other LocalSize 3 1 1; EntryPoint Fragment %paint "paint"
        %image = TypeImage %f32 1 0 0 0 1 0; %*image = TypePointer UniformConstant %image
        %texture = Variable %*image UniformConstant; Return; FunctionEnd
        %other = Function %void 0 %signature; %a = Label; Return; FunctionEnd
        %paint = Function %void 0 %signature; %b = Label; %t = Load %image %texture; Kill; FunctionEnd"#,
    );
    let names: Vec<_> = describe(&kernel.words).unwrap().into_iter().map(|interface| interface.entry).collect();
    assert_eq!(names, ["main", "other"]);
    assert!(kernel.try_read().unwrap_err().message().ends_with("choose one of: main, other"));
    kernel.options.entry = Some("other".into());
    assert_eq!(kernel.read().1.workgroup_size, [3, 1, 1]);
    kernel.options.entry = Some("paint".into());
    assert!(kernel.try_read().unwrap_err().message().contains("Fragment"));
}

pub const LINES: &str = r#"
    %info = ExtInstImport "NonSemantic.Shader.DebugInfo.100"; %printf = ExtInstImport "NonSemantic.DebugPrintf"
    %a.comp = String "a.comp"; Source 2 450 %a.comp "one~tw"; SourceContinued "o~"
    %b.comp = String "b.comp"; %text = String "three"; %source = ExtInst %void %info 35 %b.comp %text
    Start
    %total = Variable %*local Function; Name %total "total"; Name %product "product"
    Line %a.comp 2 5; %sum = IAdd %u32 %x #1; Store %total %sum; %shown = ExtInst %void %printf 1 %text %sum
    %line = ExtInst %void %info 103 %source #1 #1 #3 #4; %product = IMul %u32 %sum %x"#;

#[test]
fn instructions_keep_their_line_and_name() {
    let (function, interface) = Kernel::new(LINES).read();
    let origin = |op| {
        let origin = function.body.origins[function.body.insts.iter().position(|inst| inst.op == op).unwrap()];
        let Location { file, line, column } = function.debug.locations[origin.location as usize];
        let names = &function.debug.names;
        format!("{} at {}:{line}:{column}", names[origin.name as usize], names[file as usize])
    };
    assert_eq!([origin(Op::Add), origin(Op::Mul)], ["total at a.comp:2:5", "product at b.comp:1:3"]);
    let sources: Vec<_> = interface.sources.iter().map(|source| (&*source.file, &*source.text)).collect();
    assert_eq!(sources, [("a.comp", "one\ntwo\n"), ("b.comp", "three")]);
}

#[test]
fn bytes_come_in_either_order() {
    let words = Kernel::new("").words;
    for order in [u32::to_le_bytes, u32::to_be_bytes] {
        assert_eq!(words_from_bytes(&words.iter().copied().flat_map(order).collect::<Vec<_>>()).unwrap(), words);
    }
}

#[test]
fn a_binding_is_restrict_only_if_all_its_variables_are() {
    let aliasing = |decorations: &str| {
        let (function, _) = Kernel::new(&format!("{decorations}; {BINDINGS}")).read();
        Vec::from_iter(function.regions.iter().filter_map(|region| match region.space {
            Space::Buffer { aliasing, .. } => Some(aliasing),
            _ => None,
        }))
    };
    assert_eq!(aliasing("Decorate %a Restrict; Decorate %b Restrict"), [Aliasing::Restrict, Aliasing::Apart]);
    assert_eq!(aliasing("MemberDecorate %block 0 Restrict"), [Aliasing::Restrict; 2]);
    assert_eq!(aliasing("Decorate %c Aliased"), [Aliasing::Apart, Aliasing::Aliased]);
}
