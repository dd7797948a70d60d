//! What Windows asks of generated code: unwind data, stacks that grow in order, and stack bounds that are true.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;

use swrast_ir::{Builder, Effect, Function, Helper, LANES, Memory, Type};
use swrast_platform::helper;
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, RtlCaptureContext, RtlCaptureStackBackTrace, RtlLookupFunctionEntry, RtlVirtualUnwind, UNW_FLAG_NHANDLER,
};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_DECOMMIT, PAGE_GUARD, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};
use windows_sys::Win32::System::Threading::GetCurrentThreadStackLimits;

use crate::{CodeSet, Compiler, Error, Options, Routine, Scratch};

const PAGE: usize = 4096;
/// Numbers of live values that give a frame of less than a page, of a few pages, and one too large for a small stack.
const TERMS: [u32; 3] = [4, 400, 560];
/// Too small for the largest frame with the room for helpers.
const SMALL_STACK: usize = 192 << 10;

/// Replaces eight words by the sum of their first odd multiples, which all live across a call of parameter 1 with
/// parameter 2.
fn spilling(terms: u32) -> Function {
    let b = Builder::new();
    let pointer = b.pointer(b.param(0), b.imul(b.lane_index(), 4), Memory::Shared);
    // This call writes below the whole frame before any spill has touched the pages on the way.
    b.call(b.param(1), &[b.param(2)], &[], &[], Effect::Writes);
    let x = b.load(Type::I32, pointer);
    let terms: Vec<_> = (1..terms).map(|n| b.imul(x, 2 * n + 1)).collect();
    let same = b.call(b.param(1), &[b.param(2)], &[x], &[Type::I32], Effect::Writes)[0];
    b.store(pointer, terms.into_iter().fold(same, |sum, term| b.iadd(sum, term)));
    b.finish()
}

/// Such a routine, widened or not, with its number of terms.
type Case = Arc<Routine<u32>>;

/// Each size of frame in each width, as compiled and as read back from a cache.
fn cases() -> &'static [Case] {
    static CASES: std::sync::OnceLock<Vec<Case>> = std::sync::OnceLock::new();
    let compiled_and_loaded = |(narrow, terms): (bool, u32)| {
        let [first, second] = [(); 2].map(|()| Compiler::with_options(Options { narrow, ..Options::default() }));
        let compiled = first.routine("spill", &(), || Ok::<_, Error>((spilling(terms), terms))).unwrap();
        let saved = CodeSet::default();
        saved.insert(compiled.code());
        let _held = second.import(&saved.to_bytes());
        [compiled, second.find("spill", &()).unwrap()]
    };
    let variants = [false, true].into_iter().flat_map(|narrow| TERMS.map(|terms| (narrow, terms)));
    CASES.get_or_init(|| variants.flat_map(compiled_and_loaded).collect())
}

fn frame_bytes(case: &Case) -> usize {
    case.code().image().stack_bytes
}

fn addresses(case: &Case) -> Range<u64> {
    let range = case.code().bytes().as_ptr_range();
    range.start as u64..range.end as u64
}

/// Runs a routine, whose helper runs `inside`.
#[inline(never)]
fn run(case: &Case, scratch: &mut Scratch, mut inside: &mut dyn FnMut()) {
    helper!(
        unsafe fn run_closure(_: *mut [u32; LANES], _: u32, closure: u64, _: u64, _: u64, _: u64) {
            // SAFETY: `run` passes the address of its closure, and waits.
            unsafe { (*(closure as *mut &mut dyn FnMut()))() }
        }
    );
    let mut words = [1u32, 2, 3, 4, 5, 6, 7, 8];
    let expected = words.map(|word| word * case.info().pow(2));
    let params = [words.as_mut_ptr() as u64, run_closure as Helper as usize as u64, &raw mut inside as u64, 0];
    // SAFETY: these are the parameters that `spilling` takes.
    unsafe { case.call(scratch, params) };
    assert_eq!(words, expected);
}

/// The return addresses of the calling function's callers, as the system finds them.
#[inline(never)]
fn back_trace() -> Vec<u64> {
    let mut frames = [null_mut(); 62];
    // SAFETY: the call writes at most that many addresses.
    let count = unsafe { RtlCaptureStackBackTrace(2, frames.len() as u32, frames.as_mut_ptr(), null_mut()) };
    frames[..count.into()].iter().map(|&frame| frame as u64).collect()
}

#[repr(C, align(16))]
#[derive(Clone, Copy, Default)]
struct Registers(CONTEXT);

impl Registers {
    /// The caller's registers, as a debugger finds them. `None` in code without unwind data.
    fn unwound(mut self) -> Option<Self> {
        let (mut base, at) = (0, self.0.Rip);
        // SAFETY: the calls write only to locals, and read the frame that the registers describe, which is live.
        unsafe {
            let entry = RtlLookupFunctionEntry(at, &mut base, null_mut()).as_ref()?;
            RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, at, entry, &mut self.0, &mut null_mut(), &mut 0, null_mut());
        }
        Some(self)
    }
}

/// The address, the stack pointer and the preserved registers in each of the calling function's callers.
#[inline(never)]
fn walk() -> Vec<[u64; 10]> {
    let mut here = Registers::default();
    // SAFETY: the call writes only to the local, which is aligned as it needs.
    unsafe { RtlCaptureContext(&mut here.0) };
    // Wrong unwind data could lead round a circle.
    let frames = std::iter::successors(Some(here), |frame| frame.unwound()).skip(2).take(1000);
    frames
        .map(|Registers(it)| [it.Rip, it.Rsp, it.Rbp, it.Rbx, it.Rsi, it.Rdi, it.R12, it.R13, it.R14, it.R15])
        .collect()
}

fn stack_bounds() -> Range<usize> {
    let (mut low, mut high) = (0, 0);
    // SAFETY: the call writes only to the locals.
    unsafe { GetCurrentThreadStackLimits(&mut low, &mut high) };
    low..high
}

/// Runs `body` for each case, on a new thread. Wine gives a thread at least 1 MiB, so all but `bytes` are used up first.
fn on_stacks_of(bytes: usize, body: impl Fn(&Case) + Sync) {
    fn descend(bytes: usize, body: &dyn Fn()) {
        let filler = std::hint::black_box([0u8; 16 << 10]);
        if filler.as_ptr().addr() - stack_bounds().start > bytes {
            descend(bytes, body)
        } else {
            body()
        }
        std::hint::black_box(&filler);
    }
    for case in cases() {
        let test = || if bytes == SMALL_STACK { descend(bytes, &|| body(case)) } else { body(case) };
        swrast_platform::with_stack("test", bytes, test).unwrap();
    }
}

#[test]
fn the_cases_have_small_middling_and_large_frames() {
    let sizes: Vec<_> =
        cases().iter().map(|case| [PAGE, 3 * PAGE, 4 * PAGE].partition_point(|&it| it < frame_bytes(case))).collect();
    assert_eq!(sizes, [0, 0, 2, 2, 3, 3].repeat(2));
}

#[test]
fn a_back_trace_from_a_helper_passes_the_routine_and_reaches_its_callers() {
    on_stacks_of(2 << 20, |case| {
        let (outside, mut inside) = (back_trace(), Vec::new());
        run(case, &mut Scratch::default(), &mut || inside = back_trace());
        assert!(inside.iter().any(|address| addresses(case).contains(address)), "{inside:x?}");
        assert!(outside.len() > 3 && inside.ends_with(&outside), "{inside:x?} does not end with {outside:x?}");
    });
}

#[test]
fn unwinding_recovers_the_callers_registers_on_either_stack() {
    for bytes in [2 << 20, SMALL_STACK] {
        on_stacks_of(bytes, |case| {
            let (outside, mut inside) = (walk(), Vec::new());
            run(case, &mut Scratch::default(), &mut || inside = walk());
            assert!(inside.iter().any(|frame| addresses(case).contains(&frame[0])), "{inside:x?}");
            assert!(outside.len() > 3 && inside.ends_with(&outside), "{inside:x?} does not end with {outside:x?}");
        });
    }
}

/// A profiler stops a thread anywhere. The frame is made up, as it is before each instruction.
#[test]
fn every_instruction_of_a_routine_unwinds_to_its_caller() {
    use iced_x86::{Decoder, DecoderOptions, Mnemonic};
    const CALLER: [u64; 2] = [0x1111, 0x2222];
    let stack = std::hint::black_box([0, 0, 0, 0, CALLER[0], CALLER[1], 0]);
    let frame = stack[4..].as_ptr() as u64;
    for case in cases() {
        let entry = case.code().image().entry;
        let (code, start) = (&case.code().bytes()[entry..], addresses(case).start + entry as u64);
        let (mut rsp, mut rbp) = (frame + 8, CALLER[0]);
        for (n, instruction) in Decoder::with_ip(64, code, start, DecoderOptions::NONE).into_iter().enumerate() {
            let registers = Registers(CONTEXT { Rip: instruction.ip(), Rsp: rsp, Rbp: rbp, ..CONTEXT::default() });
            let Registers(caller) = registers.unwound().unwrap();
            assert_eq!([caller.Rbp, caller.Rip, caller.Rsp], [CALLER[0], CALLER[1], frame + 16], "instruction {n}");
            match instruction.mnemonic() {
                Mnemonic::Push => rsp = frame,
                Mnemonic::Mov if n == 1 => rbp = frame,
                Mnemonic::Sub if n == 2 => rsp = frame - 32,
                Mnemonic::Mov if instruction.op0_register() == iced_x86::Register::RSP => rsp = frame,
                Mnemonic::Pop => (rsp, rbp) = (frame + 8, CALLER[0]),
                Mnemonic::Ret => break,
                _ => {}
            }
        }
        assert_eq!(rsp, frame + 8);
    }
}

#[test]
fn a_freed_routine_leaves_no_unwind_data() {
    // SAFETY: the call only looks the address up.
    let is_known = |address| unsafe { !RtlLookupFunctionEntry(address, &mut 0, null_mut()).is_null() };
    // Another test's routine may take the address at once, but not every time.
    let is_forgotten = |_| {
        let compiler = Compiler::with_options(Options::default());
        let case = compiler.routine("spill", &(), || Ok::<_, Error>((spilling(2), 2))).unwrap();
        let address = addresses(&case).end - 1;
        assert!(is_known(address));
        drop((case, compiler));
        !is_known(address)
    };
    assert!((0..10).any(is_forgotten));
}

/// Leaves the stack as Windows gives it to a new thread, with nothing committed below one guard page. Wine commits all.
#[inline(never)]
fn shrink_stack() {
    /// What the calls below and their unoptimised callers may still use.
    const KEPT: usize = PAGE;
    let bounds = stack_bounds();
    let limit = (std::ptr::from_ref(&bounds).addr() - KEPT) / PAGE * PAGE;
    let (bottom, guard) = (bounds.start + PAGE, limit - PAGE);
    // SAFETY: the pages are below all that this thread uses, and the limit in its environment block says so again.
    unsafe {
        assert_ne!(VirtualFree(bottom as *mut c_void, guard - bottom, MEM_DECOMMIT), 0);
        assert!(!VirtualAlloc(guard as *const c_void, PAGE, MEM_COMMIT, PAGE_READWRITE | PAGE_GUARD).is_null());
        std::arch::asm!("mov gs:[0x10], {}", in(reg) limit);
    }
}

#[test]
fn a_frame_of_many_pages_runs_on_a_stack_that_has_only_a_guard_page() {
    on_stacks_of(2 << 20, |case| {
        // The first run allocates, which takes stack.
        let (mut scratch, own_stack) = (Scratch::default(), stack_bounds());
        run(case, &mut scratch, &mut || assert_eq!(stack_bounds(), own_stack));
        shrink_stack();
        run(case, &mut scratch, &mut || ());
    });
}

#[test]
fn a_helper_on_the_spare_stack_can_have_a_large_frame_and_catch_a_panic() {
    on_stacks_of(SMALL_STACK, |case| {
        let (own_stack, mut seen) = (stack_bounds(), None);
        run(case, &mut Scratch::default(), &mut || {
            let large = std::hint::black_box([1u8; 10 * PAGE]);
            let caught = std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(7))).unwrap_err();
            seen = Some((stack_bounds(), large.as_ptr().addr(), caught.downcast_ref::<i32>().copied()));
        });
        let (bounds, local, caught) = seen.unwrap();
        assert!(bounds.contains(&local));
        assert_eq!((bounds != own_stack, caught), (frame_bytes(case) > 4 * PAGE, Some(7)));
        assert_eq!(stack_bounds(), own_stack);
    });
}
