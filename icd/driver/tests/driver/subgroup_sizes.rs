//! Subgroups of 16, 32 and 64 invocations.

use crate::harness::*;

const SIZES: [u32; 4] = [8, 16, 32, 64];
/// It leaves the last subgroup of each size partly empty.
const INVOCATIONS: u32 = 100;

/// Runs `body` in one workgroup, with `i` and `results[i]` in scope.
fn run(gpu: &Gpu, size: Option<u32>, body: &str) -> Result<Vec<[u32; 4]>> {
    let extensions = ["ballot", "arithmetic", "shuffle", "shuffle_relative", "vote", "clustered"]
        .map(|name| format!("#extension GL_KHR_shader_subgroup_{name} : require\n"))
        .concat();
    let source = format!(
        "{extensions} layout(local_size_x = {INVOCATIONS}) in; layout(binding = 0) buffer R {{ uvec4 results[]; }};
         shared uint cells[{INVOCATIONS}];
         void main() {{ uint i = gl_LocalInvocationIndex; {body} }}"
    );
    let (results, shader) = (gpu.buffer(&[[0u32; 4]; INVOCATIONS as usize])?, glsl(Stage::Compute, &source)?);
    let set = gpu.descriptors(&[results.storage()])?;
    let pipeline =
        size.map_or_else(|| gpu.compute(&shader, &[&set]), |it| gpu.compute_in_subgroups(&shader, &[&set], it))?;
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]))?;
    Ok(results.read())
}

/// The invocations in the subgroup of `i`.
fn members(i: u32, size: u32) -> std::ops::Range<u32> {
    i / size * size..INVOCATIONS.min((i / size + 1) * size)
}

const BUILT_INS: &str = "results[i] = uvec4(gl_SubgroupSize, gl_SubgroupInvocationID, gl_SubgroupID, gl_NumSubgroups);";

#[test]
fn the_built_ins_follow_the_required_size() -> Result<()> {
    let gpu = gpu()?;
    for size in SIZES {
        assert_each(&run(&gpu, Some(size), BUILT_INS)?, |i| [size, i % size, i / size, INVOCATIONS.div_ceil(size)]);
    }
    Ok(())
}

#[test]
fn the_setting_changes_the_default_and_what_the_device_reports() -> Result<()> {
    let mut process = own_process(|| {
        let (gpu, mut subgroups) = (gpu()?, vk::PhysicalDeviceSubgroupProperties::default());
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
        // SAFETY: the chain is valid.
        unsafe { gpu.instance().get_physical_device_properties2(gpu.physical_device(), &mut properties) };
        assert_eq!(subgroups.subgroup_size, 32);
        assert_each(&run(&gpu, None, BUILT_INS)?, |i| [32, i % 32, i / 32, 4]);
        assert_each(&run(&gpu, Some(8), BUILT_INS)?, |i| [8, i % 8, i / 8, 13]);
        Ok(())
    });
    assert_eq!(process.env("SWRAST_SUBGROUP_SIZE", "32").run()?.stderr, "");
    Ok(())
}

#[test]
fn operations_in_a_branch_take_in_just_the_invocations_that_are_in_it() -> Result<()> {
    // Whole runs of eight stay out, and single invocations too.
    let (gpu, takes_part) = (gpu()?, |i: &u32| !(i / 8).is_multiple_of(3) && i % 5 != 1);
    let body = "if (i / 8 % 3 != 0 && i % 5 != 1) {
        uvec4 ballot = subgroupBallot(i % 2 == 0);
        results[i] = uvec4(subgroupExclusiveAdd(i), subgroupMax(i) << 8 | subgroupBroadcastFirst(i), ballot.xy);
    }";
    for size in SIZES {
        assert_each(&run(&gpu, Some(size), body)?, |i| {
            let active: Vec<u32> = members(i, size).filter(takes_part).collect();
            let ballot: u64 = active.iter().filter(|&it| it % 2 == 0).map(|it| 1 << (it % size)).sum();
            let below = active.iter().filter(|&&it| it < i).sum();
            match takes_part(&i) {
                true => [below, active[active.len() - 1] << 8 | active[0], ballot as u32, (ballot >> 32) as u32],
                false => [0; 4],
            }
        });
    }
    Ok(())
}

/// A scan by shuffles, a loop that peels one invocation off at a time, and an exchange through memory.
fn cooperate() -> Result<()> {
    let body = "uint sum = i, turn = 0, lane = gl_SubgroupInvocationID;
        for (uint step = 1; step < gl_SubgroupSize; step *= 2) {
            uint earlier = subgroupShuffleUp(sum, step);
            if (lane >= step) sum += earlier;
        }
        while (!subgroupElect()) turn++;
        cells[i] = 3 * i;
        subgroupBarrier();
        uint first = cells[i - lane];
        subgroupBarrier();
        cells[i] = 0;
        results[i] = uvec4(sum, turn, first, subgroupClusteredAdd(i, 8));";
    let gpu = gpu()?;
    for size in SIZES {
        let expected = |i| [(i / size * size..=i).sum(), i % size, 3 * (i - i % size), members(i, 8).sum()];
        assert_each(&run(&gpu, Some(size), body)?, expected);
    }
    Ok(())
}

#[test]
fn the_invocations_of_a_wide_subgroup_run_in_step() -> Result<()> {
    cooperate()
}

#[test]
fn the_checks_find_nothing_in_sound_wide_subgroups() -> Result<()> {
    let mut process = own_process(cooperate);
    for check in ["SWRAST_CHECK_BOUNDS", "SWRAST_CHECK_RACES", "SWRAST_CHECK_UNDEFINED"] {
        process.env(check, "on");
    }
    assert_eq!(process.run()?.stderr, "");
    Ok(())
}

#[test]
fn a_subgroup_barrier_orders_as_many_invocations_as_the_subgroup_has() -> Result<()> {
    let body = "cells[i] = i; subgroupBarrier(); if (i < 96) results[i].x = cells[i ^ 16];";
    let mut process = own_process(|| run(&gpu()?, None, body).map(drop));
    process.env("SWRAST_CHECK_RACES", "on");
    assert!(process.env("SWRAST_SUBGROUP_SIZE", "16").run()?.stderr.contains("race"));
    assert_eq!(process.env("SWRAST_SUBGROUP_SIZE", "32").run()?.stderr, "");
    Ok(())
}
