//! The operands of image instructions. What the instructions read is tested through the driver.

use crate::harness::*;

#[test]
fn a_gather_takes_four_offsets_from_either_operand() {
    let decorations = "OpDecorate %texture DescriptorSet 0\nOpDecorate %texture Binding 1";
    let declarations = "%image = OpTypeImage %uint 2D 0 0 0 1 Unknown\n%sampled = OpTypeSampledImage %image
        %texture_pointer = OpTypePointer UniformConstant %sampled
        %texture = OpVariable %texture_pointer UniformConstant
        %vec2 = OpTypeVector %float 2\n%uvec2 = OpTypeVector %uint 2\n%uvec4 = OpTypeVector %uint 4
        %four = OpTypeArray %uvec2 %c4\n%origin = OpConstantNull %vec2
        %near = OpConstantComposite %uvec2 %c0 %c1\n%far = OpConstantComposite %uvec2 %c2 %c4
        %offsets = OpConstantComposite %four %near %far %far %near";
    let code = |operands: &str| {
        let main = format!(
            "%handle = OpLoad %sampled %texture\n%texels = OpImageGather %uvec4 %handle %origin %c0 {operands}
            %second = OpCompositeExtract %uint %texels 1\nOpStore %own %second\nOpReturn"
        );
        translate(&assembly(decorations, declarations, &main)).unwrap().0.to_string()
    };
    let constant = code("ConstOffsets %offsets");
    assert_ne!(constant, code(""));
    assert_eq!(constant, code("Offsets %offsets"));
}
