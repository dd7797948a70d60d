//! `VK_KHR_shader_untyped_pointers`.

use crate::harness::*;

/// Runs `main` in eight invocations, with the untyped variable `%data` for a buffer of these words and `%i` for the
/// invocation's index. The variables `%left` and `%right` are blocks of workgroup memory.
fn run(decorations: &str, main: &str, words: &[u32]) -> Result<Vec<u32>> {
    let text = format!(
        r#"; target: vulkan1.3
        OpCapability Shader
        OpCapability Int8
        OpCapability Int16
        OpCapability StorageBuffer8BitAccess
        OpCapability StorageBuffer16BitAccess
        OpCapability VariablePointers
        OpCapability WorkgroupMemoryExplicitLayoutKHR
        OpCapability UntypedPointersKHR
        OpCapability VulkanMemoryModel
        OpCapability CooperativeMatrixKHR
        OpExtension "SPV_KHR_cooperative_matrix"
        OpExtension "SPV_KHR_workgroup_memory_explicit_layout"
        OpExtension "SPV_KHR_untyped_pointers"
        OpMemoryModel Logical Vulkan
        OpEntryPoint GLCompute %main "main" %data %index %left %right
        OpExecutionMode %main LocalSize 8 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %data DescriptorSet 0
        OpDecorate %data Binding 0
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %late Block
        OpMemberDecorate %late 0 Offset 6
        OpDecorate %shared Block
        OpMemberDecorate %shared 0 Offset 0
        OpDecorate %words ArrayStride 4
        OpDecorate %eight ArrayStride 4
        OpDecorate %shorts ArrayStride 2
        OpDecorate %bytes ArrayStride 1
        OpDecorate %pointer ArrayStride 8
        {decorations}
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %ushort = OpTypeInt 16 0
        %uchar = OpTypeInt 8 0
        %float = OpTypeFloat 32
        {}
        %words = OpTypeRuntimeArray %uint
        %shorts = OpTypeRuntimeArray %ushort
        %bytes = OpTypeRuntimeArray %uchar
        %eight = OpTypeArray %uint %c8
        %block = OpTypeStruct %words
        %late = OpTypeStruct %shorts
        %shared = OpTypeStruct %eight
        %matrix = OpTypeCooperativeMatrixKHR %float %c3 %c8 %c8 %c2
        %pointer = OpTypeUntypedPointerKHR StorageBuffer
        %local = OpTypeUntypedPointerKHR Workgroup
        %to_ushort = OpTypePointer StorageBuffer %ushort
        %input = OpTypePointer Input %uint
        %index = OpVariable %input Input
        %data = OpUntypedVariableKHR %pointer StorageBuffer %block
        %left = OpUntypedVariableKHR %local Workgroup %shared
        %right = OpUntypedVariableKHR %local Workgroup %shared
        %main = OpFunction %void None %function
        %entry = OpLabel
        %i = OpLoad %uint %index
        %own = OpUntypedAccessChainKHR %pointer %words %data %i
        {main}
        OpReturn
        OpFunctionEnd"#,
        [0, 1, 2, 3, 4, 8, 32, 36, 72].map(|value| format!("%c{value} = OpConstant %uint {value}\n")).concat(),
    );
    let extensions = [
        c"VK_KHR_shader_untyped_pointers",
        vk::KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_NAME,
        vk::KHR_COOPERATIVE_MATRIX_NAME,
    ];
    let gpu = newer_options(&extensions)
        .features::<NewerFeatures<1_000_387_000>>()
        .features::<vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR>()
        .features::<vk::PhysicalDeviceCooperativeMatrixFeaturesKHR>()
        .open()?;
    let buffer = gpu.buffer(words)?;
    let set = gpu.descriptors(&[buffer.storage()])?;
    let pipeline = gpu.compute(&assemble(Stage::Compute, &text)?, &[&set])?;
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]))?;
    Ok(buffer.read())
}

#[test]
fn each_access_brings_its_own_type() -> Result<()> {
    // The high half of each word is read through a cast, and goes into the low byte. All add to the last word.
    let main = "
        %high = OpUntypedAccessChainKHR %pointer %shorts %own %c1
        %typed = OpBitcast %to_ushort %high
        %half = OpLoad %ushort %typed
        %byte = OpUConvert %uchar %half
        OpStore %own %byte
        %last = OpUntypedPtrAccessChainKHR %pointer %uint %data %c4
        %old = OpAtomicIAdd %uint %last %c2 %c0 %i";
    let words = Vec::from_iter((0..9).map(|index| (0x140 + index) << 16 | 0xabcd));
    let expected = |index| if index < 8 { (0x140 + index) << 16 | (0xab40 + index) } else { 0x148_abcd + 28 };
    assert_each(&run("", main, &words)?, expected);
    Ok(())
}

#[test]
fn lengths_follow_the_given_block_and_differences_count_bytes() -> Result<()> {
    let main = "
        %is_low = OpULessThan %bool %i %c2
        %chosen = OpSelect %pointer %is_low %data %own
        %distance = OpPtrDiff %uint %chosen %data
        %length = OpUntypedArrayLengthKHR %uint %late %data 0
        %sum = OpIAdd %uint %distance %length
        OpStore %own %sum";
    assert_each(&run("", main, &[0; 8])?, |index| (32 - 6) / 2 + if index < 2 { 0 } else { 4 * index });
    Ok(())
}

#[test]
fn a_sized_copy_moves_any_number_of_bytes_and_stays_in_its_buffer() -> Result<()> {
    // Invocation `i` copies `i` bytes to byte 8 * (i + 1). The buffer ends in the middle of the last one's.
    let main = "
        %next = OpIAdd %uint %i %c1
        %target = OpUntypedPtrAccessChainKHR %pointer %uint %data %next
        OpCopyMemorySized %target %data %i";
    let words = run("", main, &[&[0x0403_0201, 0x0807_0605][..], &[0; 15]].concat())?;
    assert_each(&bytemuck::cast_slice::<_, u8>(&words)[8..], |at| if at % 8 < at / 8 { at as u8 % 8 + 1 } else { 0 });
    Ok(())
}

#[test]
fn only_the_blocks_that_say_so_share_workgroup_memory() -> Result<()> {
    let main = "
        %first = OpUntypedAccessChainKHR %local %eight %left %i
        %second = OpUntypedAccessChainKHR %local %shared %right %c0 %i
        OpStore %first %i
        OpStore %second %c72
        %found = OpLoad %uint %first
        OpStore %own %found";
    assert_each(&run("", main, &[0; 8])?, |index| index);
    assert_each(&run("OpDecorate %left Aliased\nOpDecorate %right Aliased", main, &[0; 8])?, |_| 72);
    Ok(())
}

#[test]
fn the_stride_of_a_cooperative_matrix_counts_bytes() -> Result<()> {
    // Rows of nine words are loaded, and stored after them as columns of eight.
    let main = "
        %tile = OpCooperativeMatrixLoadKHR %matrix %data %c0 %c36
        %target = OpUntypedAccessChainKHR %pointer %words %data %c72
        OpCooperativeMatrixStoreKHR %target %tile %c1 %c32";
    let words = Vec::from_iter((0..72 + 64).map(|index| (index as f32).to_bits()));
    assert_each(&run("", main, &words)?[72..], |at| ((at % 8 * 9 + at / 8) as f32).to_bits());
    Ok(())
}
