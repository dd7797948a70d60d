//! What the machine code holds, where running it cannot show that: an emulator on x86-64 has that CPU's strong order,
//! and narrow code gives the same results as wide.

use swrast_ir::{Atomic, Binary, Builder, Fence, Memory, Ordering, Pointer, Scope, StorageClasses, Type};

use crate::{Compiler, Error, Options};

/// The instructions of a routine. `body` gets a pointer that differs between lanes.
fn code(narrow: bool, memory: Memory, body: impl FnOnce(&Builder, Pointer)) -> Vec<Instruction> {
    let b = Builder::new();
    body(&b, b.pointer(b.param(0), b.shl(b.lane_index(), 2), memory));
    let compiler = Compiler::with_options(Options { narrow, ..Options::default() });
    let image = compiler.routine("test", &(), || Ok::<_, Error>((b.finish(), ()))).unwrap().code().image();
    decode(&image.bytes[image.entry..])
}

fn uniform(b: &Builder, memory: Memory) -> Pointer {
    b.pointer(b.param(1), 0, memory)
}

fn fence(ordering: Ordering, scope: Scope, storage: StorageClasses) -> Fence {
    Fence { ordering, scope, storage }
}

/// Reads a flag, and after the fence the data that it guards. The flag is used last, so that its load may be moved.
fn reading_after(fence: Fence) -> Vec<Instruction> {
    code(false, Memory::Shared, |b, pointer| {
        let flag = b.load(Type::I32, pointer);
        b.fence(fence);
        let data = b.load(Type::I32, b.advance(pointer, 64));
        b.store(pointer, b.iadd(b.shl(data, 1), flag));
    })
}

fn squaring(narrow: bool) -> Vec<Instruction> {
    code(narrow, Memory::Shared, |b, pointer| {
        let x = b.load(Type::F32, pointer);
        b.store(pointer, b.fmul(x, x));
    })
}

#[cfg(target_arch = "aarch64")]
use aarch64::{Instruction, decode};
#[cfg(target_arch = "x86_64")]
use x86_64::{Instruction, decode};

#[cfg(target_arch = "aarch64")]
mod aarch64 {
    use super::*;

    pub type Instruction = u32;

    /// The bits that an encoding fixes, and what they are, from the Arm Architecture Reference Manual.
    type Encoding = (u32, u32);
    const DMB_ISH: Encoding = (0xffff_ffff, 0xd503_3bbf);
    const LDAR: Encoding = (0xbfff_fc00, 0x88df_fc00);
    const STLR: Encoding = (0xbfff_fc00, 0x889f_fc00);
    const LDAXR: Encoding = (0xbfff_fc00, 0x885f_fc00);
    const STLXR: Encoding = (0xbfe0_fc00, 0x8800_fc00);
    const LDADDAL: Encoding = (0xbfe0_fc00, 0xb8e0_0000);
    const CASAL: Encoding = (0xbfe0_fc00, 0x88e0_fc00);
    const FMUL_4S: Encoding = (0xffe0_fc00, 0x6e20_dc00);
    /// Any load or store of a whole register at an immediate offset, scaled or not.
    const LDR_Q: Encoding = (0xfec0_0000, 0x3cc0_0000);
    const STR_Q: Encoding = (0xfec0_0000, 0x3c80_0000);

    pub fn decode(bytes: &[u8]) -> Vec<u32> {
        bytemuck::pod_collect_to_vec(bytes)
    }

    /// The names of the instructions that have one of these encodings, in order.
    fn among(code: &[u32], encodings: &[(&'static str, Encoding)]) -> Vec<&'static str> {
        let name = |word: &u32| encodings.iter().find(|(_, (mask, bits))| word & mask == *bits).map(|entry| entry.0);
        code.iter().filter_map(name).collect()
    }

    fn ordered(code: &[u32]) -> Vec<&'static str> {
        let exclusive = [("ldaxr", LDAXR), ("stlxr", STLXR)];
        let single = [("ldaddal", LDADDAL), ("casal", CASAL)];
        among(code, &[&[("dmb", DMB_ISH), ("ldar", LDAR), ("stlr", STLR)][..], &exclusive, &single].concat())
    }

    #[test]
    fn arithmetic_is_two_neon_instructions() {
        assert_eq!(among(&squaring(false), &[("fmul", FMUL_4S)]), ["fmul"; 2]);
    }

    #[test]
    fn a_fence_for_the_device_stands_between_the_accesses() {
        for ordering in [Ordering::Acquire, Ordering::Release, Ordering::AcquireRelease] {
            for storage in [StorageClasses::BUFFER, StorageClasses::IMAGE] {
                let code = reading_after(fence(ordering, Scope::Device, storage));
                let accesses = among(&code, &[("load", LDR_Q), ("dmb", DMB_ISH), ("store", STR_Q)]);
                assert_eq!(accesses, ["load", "load", "dmb", "load", "load", "store", "store"]);
            }
        }
    }

    #[test]
    fn a_fence_within_one_thread_costs_nothing() {
        for (scope, storage) in [(Scope::Workgroup, StorageClasses::all()), (Scope::Device, StorageClasses::WORKGROUP)]
        {
            assert_eq!(ordered(&reading_after(fence(Ordering::AcquireRelease, scope, storage))), [""; 0]);
        }
    }

    #[test]
    fn atomic_loads_acquire_and_atomic_stores_release() {
        for ty in [Type::I32, Type::F32, Type::I64] {
            let copy = |b: &Builder, pointer: Pointer| b.store(b.advance(pointer, 64), b.load(ty, pointer));
            assert_eq!(ordered(&code(false, Memory::Atomic, copy)), ["ldar", "stlr"]);
            assert_eq!(
                ordered(&code(false, Memory::Atomic, |b, _| copy(b, uniform(b, Memory::Atomic)))),
                ["ldar", "stlr"]
            );
            assert_eq!(ordered(&code(false, Memory::Shared, copy)), [""; 0]);
        }
    }

    #[test]
    fn read_modify_writes_acquire_and_release() {
        let (pair, has_lse) = (&["ldaxr", "stlxr"][..], swrast_platform::has_large_system_extensions());
        let cases = [
            (Atomic::Apply(Binary::IAdd), if has_lse { &["ldaddal"] } else { pair }),
            (Atomic::Exchange, pair),
            (Atomic::Apply(Binary::Or), if has_lse { &["ldar", "casal"] } else { &["ldar", "ldaxr", "stlxr"][..] }),
        ];
        for (op, expected) in cases {
            let change = |b: &Builder, pointer: Pointer| _ = b.atomic(op, pointer, &[b.lane_index()]);
            assert_eq!(ordered(&code(false, Memory::Shared, change)), expected);
            assert_eq!(ordered(&code(false, Memory::Exclusive, change)), [""; 0]);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86_64 {
    pub use iced_x86::Instruction;
    use iced_x86::{Decoder, DecoderOptions, Mnemonic, OpKind};
    use swrast_platform::InstructionSet;

    use super::*;

    pub fn decode(bytes: &[u8]) -> Vec<Instruction> {
        let code = Decoder::new(64, bytes, DecoderOptions::NONE).into_iter();
        code.take_while(|instruction| instruction.mnemonic() != Mnemonic::Ret).collect()
    }

    fn has_avx2() -> bool {
        InstructionSet::detect() == Some(InstructionSet::Avx2)
    }

    /// The displacements of the loads, in order.
    fn loads(code: &[Instruction]) -> Vec<u32> {
        let reads =
            |instruction: &&Instruction| (1..instruction.op_count()).any(|n| instruction.op_kind(n) == OpKind::Memory);
        code.iter().filter(reads).map(Instruction::memory_displacement32).collect()
    }

    #[test]
    fn arithmetic_is_one_wide_instruction_or_two_narrow_ones() {
        for narrow in [false, true] {
            let products =
                squaring(narrow).into_iter().filter(|it| matches!(it.mnemonic(), Mnemonic::Mulps | Mnemonic::Vmulps));
            let are_wide: Vec<bool> = products.map(|product| product.op0_register().is_ymm()).collect();
            assert_eq!(are_wide, if has_avx2() && !narrow { &[true][..] } else { &[false; 2] });
        }
    }

    #[test]
    fn a_fence_costs_no_instruction_but_keeps_loads_in_order() {
        let [with, without] = [Scope::Device, Scope::Workgroup]
            .map(|scope| reading_after(fence(Ordering::Acquire, scope, StorageClasses::BUFFER)));
        assert!(with.iter().all(|instruction| instruction.mnemonic() != Mnemonic::Mfence));
        assert!(loads(&with).is_sorted(), "{:?}", loads(&with));
        // Widening does move the load where it may.
        assert_eq!(loads(&without).is_sorted(), !has_avx2());
    }

    #[test]
    fn an_atomic_load_stays_before_later_loads() {
        let code = code(false, Memory::Atomic, |b, pointer| {
            let flag = b.load(Type::I32, pointer);
            let data = b.load(Type::I32, Pointer { memory: Memory::Shared, ..b.advance(pointer, 64) });
            b.store(pointer, b.iadd(b.shl(data, 1), flag));
        });
        assert!(loads(&code).is_sorted(), "{:?}", loads(&code));
    }

    #[test]
    fn only_shared_memory_takes_locked_instructions() {
        for (memory, locks) in [(Memory::Shared, 1), (Memory::Exclusive, 0)] {
            let add = |b: &Builder, _| _ = b.atomic(Atomic::Apply(Binary::IAdd), uniform(b, memory), &[b.lane_index()]);
            assert_eq!(code(false, memory, add).iter().filter(|it| it.has_lock_prefix()).count(), locks);
        }
    }
}
