//! Atomics in compute shaders: those that lanes share, and additions that each thread collects by itself.

use crate::harness::*;

#[test]
fn atomics_lose_no_update_across_workgroups() -> Result<()> {
    let source = "
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer B { uint next; int least; uint bits; uint spun; uint tickets[]; };
        layout(binding = 1, r32ui) uniform uimage2D counts;
        void main() {
            uint i = gl_GlobalInvocationID.x;
            tickets[atomicAdd(next, 1)] = i;
            atomicMin(least, 100 - int(i));
            atomicXor(bits, i * i);
            for (uint seen = 0, old; (old = atomicCompSwap(spun, seen, seen + 2)) != seen; seen = old) {}
            imageAtomicAdd(counts, ivec2(i % 4, 0), i);
        }";
    const COUNT: u32 = 32 * 500;
    let gpu = gpu()?;
    let buffer = gpu.zeroed_buffer(4 * (4 + COUNT as usize))?;
    let counts = gpu.texture(ImageInfo::new(Format::R32_UINT, 4, 1), &[0u32; 4])?;
    dispatch(&gpu, source, &[buffer.storage(), counts.storage()], [COUNT / 32, 1, 1])?;
    let mut words = buffer.read::<u32>();
    assert_eq!(
        words[..4],
        [COUNT, 101u32.wrapping_sub(COUNT), (0..COUNT).fold(0, |bits, i| bits ^ (i * i)), 2 * COUNT]
    );
    words[4..].sort_unstable();
    assert_each(&words[4..], |index| index);
    assert_each(&counts.read::<u32>()?, |column| (column..COUNT).step_by(4).sum());
    Ok(())
}

#[test]
fn some_lanes_of_a_subgroup_reserve_ranges_that_do_not_overlap() -> Result<()> {
    let source = "
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer B { uint next; uint owners[]; };
        void main() {
            uint i = gl_GlobalInvocationID.x, length = i % 4;
            if (i % 5 == 0) return;
            for (uint start = atomicAdd(next, length), n = 0; n < length; n++) owners[start + n] = i;
        }";
    const COUNT: u32 = 64 * 300;
    let owners = (0..COUNT).filter(|i| i % 5 != 0).flat_map(|i| std::iter::repeat_n(i, i as usize % 4));
    let (gpu, expected) = (gpu()?, owners.collect::<Vec<_>>());
    let buffer = gpu.zeroed_buffer(4 + size_of_val(&expected[..]))?;
    dispatch(&gpu, source, &[buffer.storage()], [COUNT / 64, 1, 1])?;
    let mut words = buffer.read::<u32>();
    words[1..].sort_unstable();
    assert_eq!(words[0] as usize, expected.len());
    assert!(words[1..] == expected);
    Ok(())
}

#[test]
fn histograms_of_any_size_gain_every_addition_within_their_bounds() -> Result<()> {
    let source = "
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer B { uint limit; int debt; uint bins[]; };
        void main() {
            uint i = gl_GlobalInvocationID.x;
            atomicAdd(bins[i * 7 % limit], i);
            atomicAdd(debt, -3);
        }";
    let gpu = gpu()?;
    for (bins, workgroups) in [(10, 1), (10, 2000), (3000, 1), (3000, 2000), (100_000, 2000)] {
        let mut expected: Vec<u32> = [bins + 5].into_iter().chain(0..=bins).collect();
        let buffer = gpu.buffer(&expected)?;
        for _ in 0..2 {
            dispatch(&gpu, source, &[buffer.storage()], [workgroups, 1, 1])?;
            for i in 0..64 * workgroups {
                expected[1] = expected[1].wrapping_sub(3);
                if let Some(bin) = expected.get_mut(2 + (i * 7 % (bins + 5)) as usize) {
                    *bin = bin.wrapping_add(i);
                }
            }
        }
        assert!(buffer.read::<u32>() == expected, "{bins} bins, {workgroups} workgroups");
    }
    Ok(())
}

#[test]
fn an_invocation_sees_its_own_addition_by_any_way_of_looking() -> Result<()> {
    let declarations = "
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer A { uint cells[]; };
        layout(binding = 0) buffer Twin { uint twins[]; };
        layout(binding = 1) buffer B { uint seen[]; };";
    let gpu = gpu()?;
    for look in ["cells[i]", "atomicAdd(cells[i], 0)", "atomicMax(cells[i], 0)", "twins[i]"] {
        let main = format!("uint i = gl_GlobalInvocationID.x; atomicAdd(cells[i], i); seen[i] = {look};");
        let (cells, seen) = (gpu.buffer(&[100u32; 256])?, gpu.zeroed_buffer(4 * 256)?);
        let source = format!("{declarations} void main() {{ {main} }}");
        dispatch(&gpu, &source, &[cells.storage(), seen.storage()], [4, 1, 1])?;
        assert_each(&seen.read::<u32>(), |index| 100 + index);
    }
    Ok(())
}
