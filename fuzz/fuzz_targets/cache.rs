//! Damage to saved code never gives other code, and no bytes make the reader panic, even with a right checksum.

#![no_main]

use std::sync::LazyLock;

use swrast_ir::{Builder, Memory};
use swrast_jit::{CodeSet, Compiler, Error, Options};

/// The length and the checksum before each entry.
const FRAME_BYTES: usize = 36;

/// A saved cache of one small routine.
static SAVED: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let b = Builder::new();
    b.store(b.pointer(b.param(0), 0, Memory::Exclusive), b.lane_index());
    let routine = compiler().routine("fuzz", &(), || Ok::<_, Error>((b.finish(), 7u32))).unwrap();
    let set = CodeSet::default();
    set.insert(routine.code());
    set.to_bytes()
});

fn compiler() -> Compiler {
    Compiler::with_options(Options::default())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    compiler().import(bytes);

    let mut damaged = SAVED.clone();
    damaged.iter_mut().zip(bytes).for_each(|(byte, change)| *byte ^= change);
    let imported = compiler().import(&damaged).to_bytes();
    assert_eq!(imported, if damaged == *SAVED { &SAVED[..] } else { &[] });

    let payload = &damaged[FRAME_BYTES..];
    let checksum = blake3::Hasher::new().update(&swrast_jit::build_id()).update(payload).finalize();
    compiler().import(&[&SAVED[..4], checksum.as_bytes(), payload].concat()).to_bytes();
});
