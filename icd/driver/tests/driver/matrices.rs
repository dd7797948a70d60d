//! Cooperative matrices.

use half::f16;
use vk::ComponentTypeKHR as Component;

use crate::harness::*;

const HEADER: &str = "#version 460
    #extension GL_KHR_cooperative_matrix : require
    #extension GL_KHR_memory_scope_semantics : require
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #define ROWS gl_CooperativeMatrixLayoutRowMajor
    #define COLUMNS gl_CooperativeMatrixLayoutColumnMajor
    #define matrix(type, rows, columns, use) coopmat<type, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
    layout(local_size_x_id = 0) in;
";
/// The elements from one row or column to the next.
const STRIDE: u32 = 48;

/// Debian's validation layer is older than the extension.
fn open() -> Result<Gpu> {
    options().validation(false).cooperative_matrices().open()
}

/// Runs a shader in one subgroup.
fn run(gpu: &Gpu, size: u32, source: &str, buffers: &[Descriptor]) -> Result<()> {
    let shader = glsl_for("vulkan1.3", Stage::Compute, &format!("{HEADER}{source}"))?.constant(0, size);
    let set = gpu.descriptors(buffers)?;
    let pipeline = gpu.compute_in_subgroups(&shader, &[&set], size)?;
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]))
}

/// The type's name in GLSL, and the bytes of a whole number in it.
fn encode(ty: Component, value: i64) -> (&'static str, Vec<u8>) {
    match ty {
        Component::FLOAT16 => ("float16_t", f16::from_f64(value as f64).to_le_bytes().into()),
        Component::FLOAT32 => ("float", (value as f32).to_le_bytes().into()),
        Component::SINT8 => ("int8_t", vec![value as u8]),
        Component::UINT8 => ("uint8_t", vec![value as u8]),
        Component::SINT32 => ("int", (value as i32).to_le_bytes().into()),
        _ => ("uint", (value as u32).to_le_bytes().into()),
    }
}

/// Numbers whose products and sums are exact. The integers cover their range, and the addends lie near its end.
fn sample(ty: Component, index: u32) -> i64 {
    let bits = i64::from(index.wrapping_mul(2_654_435_761) >> 24);
    match ty {
        Component::SINT8 => bits - 128,
        Component::UINT8 => bits,
        Component::SINT32 => (i64::from(i32::MAX) - 100 * bits) * if index.is_multiple_of(2) { 1 } else { -1 },
        Component::UINT32 => i64::from(u32::MAX) - 3000 * bits,
        _ => bits % 15 - 7,
    }
}

/// `A * B + C`, where B is stored by columns.
fn check_product(gpu: &Gpu, size: u32, product: &vk::CooperativeMatrixPropertiesKHR) -> Result<()> {
    let (m, n, k, types) =
        (product.m_size, product.n_size, product.k_size, [product.a_type, product.b_type, product.c_type]);
    let element = |matrix: usize, line: u32, at: u32| sample(types[matrix], 5000 * matrix as u32 + line * STRIDE + at);
    let bytes = |ty, value: &dyn Fn(u32, u32) -> i64| {
        (0..16 * STRIDE).flat_map(|index| encode(ty, value(index / STRIDE, index % STRIDE)).1).collect::<Vec<u8>>()
    };
    let buffers =
        [0, 1, 2].map(|matrix| gpu.buffer(&bytes(types[matrix], &|line, at| element(matrix, line, at))).unwrap());
    let ([a, b, c], saturates) = (types.map(|ty| encode(ty, 0).0), product.saturating_accumulation != 0);
    let flags = if saturates { "gl_MatrixOperandsSaturatingAccumulation" } else { "0" };
    let source = format!(
        "layout(binding = 0) buffer A {{ {a} a[]; }}; layout(binding = 1) buffer B {{ {b} b[]; }};
         layout(binding = 2) buffer C {{ {c} c[]; }};
         void main() {{
             matrix({a}, {m}, {k}, A) left; matrix({b}, {k}, {n}, B) right; matrix({c}, {m}, {n}, Accumulator) sum;
             coopMatLoad(left, a, 0, {STRIDE}, ROWS);
             coopMatLoad(right, b, 0, {STRIDE}, COLUMNS);
             coopMatLoad(sum, c, 0, {STRIDE}, ROWS);
             coopMatStore(coopMatMulAdd(left, right, sum, {flags}), c, 0, {STRIDE}, ROWS);
         }}"
    );
    run(gpu, size, &source, &buffers.each_ref().map(Buffer::storage))?;
    let expected = bytes(types[2], &|row, column| {
        let terms = (0..k).filter(|_| row < m && column < n).map(|at| element(0, row, at) * element(1, column, at));
        match (element(2, row, column) + terms.sum::<i64>(), types[2]) {
            (sum, Component::SINT32) if saturates => sum.clamp(i32::MIN.into(), i32::MAX.into()),
            (sum, _) if saturates => sum.min(u32::MAX.into()),
            (sum, _) => sum,
        }
    });
    assert!(buffers[2].read::<u8>() == expected, "{product:?} in subgroups of {size}");
    Ok(())
}

#[test]
fn each_offered_product_is_exact() -> Result<()> {
    let gpu = open()?;
    gpu.matrix_products()?.iter().try_for_each(|product| check_product(&gpu, 8, product))
}

/// Each kind of product comes up in each wider size.
fn multiply_in_wide_subgroups() -> Result<()> {
    let gpu = open()?;
    let products = gpu.matrix_products()?;
    products
        .iter()
        .step_by(5)
        .zip([16, 32, 64].iter().cycle())
        .try_for_each(|(it, &size)| check_product(&gpu, size, it))
}

#[test]
fn products_are_exact_in_wide_subgroups() -> Result<()> {
    multiply_in_wide_subgroups()
}

/// Transposes through workgroup memory, and computes with the elements on the way.
fn transpose() -> Result<()> {
    let source = "layout(binding = 0) buffer D { float data[]; }; shared float tile[256];
        void main() {
            matrix(float, 16, 8, Accumulator) loaded, back;
            coopMatLoad(loaded, data, 0, 8, ROWS);
            loaded = loaded * 2.0 + matrix(float, 16, 8, Accumulator)(1.0);
            for (int i = 0; i < loaded.length(); i++) loaded[i] = -loaded[i];
            coopMatStore(loaded, tile, 0, 16, COLUMNS);
            barrier();
            coopMatLoad(back, tile, 0, 16, COLUMNS);
            coopMatStore(matrix(float, 16, 8, Accumulator)(matrix(int, 16, 8, Accumulator)(back)), data, 128, 16, COLUMNS);
        }";
    let gpu = open()?;
    for size in [8, 32] {
        let data = gpu.buffer(&(0..256).map(|index| index as f32).collect::<Vec<_>>())?;
        run(&gpu, size, source, &[data.storage()])?;
        assert_each(&data.read::<f32>()[128..], |index| -((index % 16 * 8 + index / 16) as f32 * 2.0 + 1.0));
    }
    Ok(())
}

#[test]
fn elements_keep_their_places_through_arithmetic_and_memory() -> Result<()> {
    transpose()
}

#[test]
fn the_checks_find_nothing_in_sound_matrices() -> Result<()> {
    let mut process = own_process(transpose);
    for check in ["SWRAST_CHECK_BOUNDS", "SWRAST_CHECK_RACES", "SWRAST_CHECK_UNDEFINED"] {
        process.env(check, "on");
    }
    assert_eq!(process.run()?.stderr, "");
    Ok(())
}

#[test]
fn a_tile_that_reaches_past_its_buffer_is_cut_at_the_very_element() -> Result<()> {
    let gpu = open()?;
    for layout in ["ROWS", "COLUMNS"] {
        let source = format!(
            "layout(binding = 0) buffer S {{ float source[]; }}; layout(binding = 1) buffer T {{ float target[]; }};
             void main() {{
                 matrix(float, 8, 8, A) tile;
                 coopMatLoad(tile, source, 0, 8, {layout});
                 coopMatStore(tile, target, 0, 8, {layout});
             }}"
        );
        let (source_data, target) = (gpu.buffer(&[1f32; 64])?, gpu.buffer(&[9f32; 64])?);
        let range = |buffer, floats: u64| Descriptor::buffer(vk::DescriptorType::STORAGE_BUFFER, buffer, 0, 4 * floats);
        run(&gpu, 8, &source, &[range(&source_data, 21), range(&target, 43)])?;
        assert_each(&target.read::<f32>(), |index| {
            [1.0, 0.0, 9.0][usize::from(index >= 21) + usize::from(index >= 43)]
        });
    }
    Ok(())
}
