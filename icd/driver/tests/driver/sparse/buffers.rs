//! Buffers with holes, and blocks that are at several addresses.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::*;

const WORDS: u32 = BLOCK as u32 / 4;

fn contents(gpu: &Gpu, buffer: &Buffer) -> Result<Vec<u32>> {
    let copy = gpu.zeroed_buffer(buffer.size())?;
    gpu.run(|cmd| cmd.copy_buffer(buffer, &copy, &[vk::BufferCopy::default().size(buffer.size() as u64)]))?;
    Ok(copy.read())
}

#[test]
fn transfers_reach_bound_blocks_alone_and_aliases_show_them() -> Result<()> {
    let gpu = sparse_gpu()?;
    let (buffer, memory) = (gpu.sparse_buffer(4 * BLOCK as usize)?, memory(&gpu, 2)?);
    gpu.bind_bytes(&buffer, BLOCK..2 * BLOCK, Some((&memory, BLOCK)))?;
    gpu.run(|cmd| cmd.fill(&buffer, 0..4 * BLOCK, 7).barrier().update(&buffer, BLOCK - 4, &[8u32, 9]))?;
    let block = |index: u32| if index.is_multiple_of(WORDS) { 9 } else { 7 };
    assert_each(&contents(&gpu, &buffer)?, |index| if index / WORDS == 1 { block(index) } else { 0 });

    gpu.bind_bytes(&buffer, 3 * BLOCK..4 * BLOCK, Some((&memory, BLOCK)))?;
    gpu.bind_bytes(&buffer, BLOCK..2 * BLOCK, None)?;
    assert_each(&contents(&gpu, &buffer)?, |index| if index / WORDS == 3 { block(index) } else { 0 });
    Ok(())
}

#[test]
fn mapped_memory_keeps_its_bytes_when_it_is_bound_and_stays_coherent() -> Result<()> {
    let gpu = sparse_gpu()?;
    let (buffer, memory) = (gpu.sparse_buffer(BLOCK as usize)?, memory(&gpu, 64)?);
    // SAFETY: the memory is host-visible, the words are within it, and the device is idle whenever they are used.
    unsafe {
        let words = gpu.device().map_memory(memory.handle(), 0, vk::WHOLE_SIZE, Default::default())?.cast::<u32>();
        let block = words.add(40 * WORDS as usize);
        block.write_volatile(11);
        gpu.bind_bytes(&buffer, 0..BLOCK, Some((&memory, 40 * BLOCK)))?;
        block.add(1).write_volatile(12);
        gpu.run(|cmd| cmd.fill(&buffer, 8..12, 13))?;
        assert_eq!(contents(&gpu, &buffer)?[..4], [11, 12, 13, 0]);
        assert_eq!(block.add(2).read_volatile(), 13);
    }
    Ok(())
}

#[test]
fn no_write_is_lost_while_memory_is_being_bound() -> Result<()> {
    const BLOCKS: u64 = 256;
    let gpu = sparse_gpu()?;
    let (buffer, memory) = (gpu.sparse_buffer((BLOCKS * BLOCK) as usize)?, memory(&gpu, BLOCKS)?);
    // SAFETY: the memory is host-visible and has so many words, which only the thread below touches until it ends.
    let words = unsafe {
        let start = gpu.device().map_memory(memory.handle(), 0, vk::WHOLE_SIZE, Default::default())?;
        std::slice::from_raw_parts(start.cast::<AtomicU32>(), BLOCKS as usize * WORDS as usize)
    };
    let (rounds, is_bound) = (AtomicU32::new(0), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_bound.load(Relaxed) {
                words.iter().step_by(WORDS as usize).for_each(|word| _ = word.fetch_add(1, Relaxed));
                rounds.fetch_add(1, Relaxed);
            }
        });
        while rounds.load(Relaxed) == 0 {
            std::thread::yield_now();
        }
        let bound = gpu.bind_bytes(&buffer, 0..BLOCKS * BLOCK, Some((&memory, 0)));
        is_bound.store(true, Relaxed);
        bound
    })?;
    assert_each(&contents(&gpu, &buffer)?, |index| if index % WORDS == 0 { rounds.load(Relaxed) } else { 0 });
    Ok(())
}

#[test]
fn a_shader_never_sees_what_it_wrote_to_a_hole() -> Result<()> {
    let source = "#extension GL_EXT_buffer_reference : require
        #extension GL_ARB_sparse_texture2 : require
        layout(local_size_x = 4) in;
        layout(binding = 0) volatile buffer B { uint b[]; };
        layout(binding = 1, r32ui) volatile uniform uimageBuffer texels;
        layout(buffer_reference) volatile buffer P { uint p[]; };
        layout(binding = 2) buffer R { P pointer; uint seen[4][6]; };
        void main() {
            uint lane = gl_LocalInvocationIndex;
            int i = int(lane) * 16384;
            b[i] = 1;
            pointer.p[i + 1] = 2;
            imageStore(texels, i + 2, uvec4(3));
            atomicAdd(b[i + 3], 4);
            imageAtomicAdd(texels, i + 4, 5);
            seen[lane] = uint[](b[i], b[i + 1], b[i + 2], atomicAdd(b[i + 3], 1), imageAtomicAdd(texels, i + 4, 1), b[i + 4]);
        }";
    let gpu = sparse_gpu()?;
    let (buffer, memory, results) =
        (gpu.sparse_buffer(4 * BLOCK as usize)?, memory(&gpu, 2)?, gpu.buffer(&[9u32; 26])?);
    gpu.bind_bytes(&buffer, BLOCK..3 * BLOCK, Some((&memory, 0)))?;
    results.write(0, &[buffer.address()]);
    let texels = Descriptor::texel_buffer(vk::DescriptorType::STORAGE_TEXEL_BUFFER, &buffer.view(Format::R32_UINT)?);
    dispatch(&gpu, source, &[buffer.storage(), texels, results.storage()], [1; 3])?;
    assert_eq!(results.read::<u32>()[2..], [[0; 6], [1, 2, 3, 4, 5, 6], [1, 2, 3, 4, 5, 6], [0; 6]].concat());
    Ok(())
}

#[test]
fn a_binding_outside_its_resource_or_memory_is_refused() -> Result<()> {
    let gpu = direct_options().sparse().open()?;
    let (buffer, memory) = (gpu.sparse_buffer(2 * BLOCK as usize)?, memory(&gpu, 2)?);
    assert!(gpu.bind_bytes(&buffer, BLOCK..3 * BLOCK, Some((&memory, 0))).is_err());
    assert!(gpu.bind_bytes(&buffer, 0..2 * BLOCK, Some((&memory, BLOCK))).is_err());
    assert!(gpu.bind_bytes(&buffer, 4096..4096 + BLOCK, Some((&memory, 0))).is_err());
    let image = partial(&gpu, ImageInfo::new(Format::R32_UINT, 256, 128))?;
    assert!(gpu.bind_texels(&image, [128, 128, 0], [128, 128, 1], Some((&memory, 0))).is_err());
    gpu.bind_bytes(&buffer, 0..2 * BLOCK, Some((&memory, 0)))
}

#[test]
fn addresses_are_reserved_as_buffers_need_them() -> Result<()> {
    let mut process = own_process(|| {
        let gpu = direct_options().sparse().open()?;
        let source = "layout(binding = 0) volatile buffer B { uint b[]; };
                      layout(binding = 1) buffer R { uint seen; };
                      void main() { b[b.length() - 1] = 1; seen = b[b.length() - 1]; }";
        let mut buffers = Vec::new();
        for blocks in [1, 1, 5, 100, 1000] {
            let (buffer, seen) = (gpu.sparse_buffer(blocks * BLOCK as usize)?, gpu.buffer(&[9u32])?);
            dispatch(&gpu, source, &[buffer.storage(), seen.storage()], [1; 3])?;
            assert_eq!(seen.read::<u32>(), [0], "a hole in {blocks} blocks");
            buffers.push(buffer);
        }
        let maps = std::fs::read_to_string("/proc/self/maps")?;
        let range =
            |line: &str| line.split(['-', ' ']).take(2).map(|it| u64::from_str_radix(it, 16).unwrap()).collect();
        let largest = maps.lines().map(range).map(|ends: Vec<u64>| ends[1] - ends[0]).max();
        assert!(largest < Some(1 << 34), "{maps}");
        Ok(())
    });
    process.run().map(drop)
}

#[test]
fn large_resources_with_little_bound_take_little_memory() -> Result<()> {
    let mut process = own_process(|| {
        let gpu = direct_options().sparse().open()?;
        let (memory, before) = (memory(&gpu, 2)?, Resident::read().now);
        let buffer = gpu.sparse_buffer(1 << 32)?;
        gpu.bind_bytes(&buffer, (1 << 32) - BLOCK..1 << 32, Some((&memory, 0)))?;
        // It has 32 GiB, and its last block is far beyond what 32 bits reach.
        let volume = partial(&gpu, ImageInfo::new(Format::R32_UINT, 2048, 2048).depth(2048))?;
        gpu.bind_texels(&volume, [2016, 2016, 2032], [32, 32, 16], Some((&memory, BLOCK)))?;
        let results = gpu.buffer(&[9u32; 2])?;
        gpu.run(|cmd| cmd.clear_color(&volume, vk::ClearColorValue { uint32: [5; 4] }))?;
        let source = "layout(binding = 0, r32ui) readonly uniform uimage3D volume;
                      layout(binding = 1) buffer B { uint b[2]; };
                      void main() { b = uint[](imageLoad(volume, ivec3(2047)).x, imageLoad(volume, ivec3(1023)).x); }";
        dispatch(&gpu, source, &[volume.storage(), results.storage()], [1; 3])?;
        assert_eq!(results.read::<u32>(), [5, 0]);
        let grown = Resident::read().now.saturating_sub(before);
        assert!(grown < 48 << 10, "{grown} KiB");
        Ok(())
    });
    process.run().map(drop)
}
