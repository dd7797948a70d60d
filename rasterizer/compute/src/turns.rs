//! Runs workgroups one at a time in a fixed order, and still lets them wait for each other.
//!
//! A workgroup that has been in one loop for long calls [`pause`], and the next one gets a turn. A routine cannot be
//! left half done, so each paused workgroup keeps a thread. Only the thread whose turn it is runs, and turns end by a
//! count of iterations, so the order depends on nothing but the shader and its data.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::mpsc::{Sender, channel};
use std::thread::Scope;

use swrast_ir::LANES;
use swrast_platform::Mutex;

thread_local! {
    /// What ends this thread's turn, while it runs workgroups that take turns.
    static END_TURN: Cell<Option<*const dyn Fn()>> = const { Cell::new(None) };
}

swrast_platform::helper!(
    /// The [`swrast_ir::Helper`] that a shader which may be waiting calls now and then.
    ///
    /// # Safety
    /// Any arguments will do.
    pub unsafe fn pause(_: *mut [u32; LANES], _: u32, _: u64, _: u64, _: u64, _: u64) {
        if let Some(end_turn) = END_TURN.get() {
            // SAFETY: a `Participant` keeps the closure alive for as long as it is set.
            unsafe { (*end_turn)() };
        }
    }
);

/// Runs items, given an iterator over the numbers of those that fall to it.
pub(crate) type Body<'a> = &'a (dyn Fn(&mut dyn Iterator<Item = usize>) + Sync);

struct Turns<'a> {
    body: Body<'a>,
    count: usize,
    state: Mutex<State>,
}

struct State {
    /// The first item that has not begun.
    next: usize,
    /// How many more threads may be started.
    spare_threads: usize,
    /// What wakes each paused thread, in the order of their turns.
    paused: VecDeque<Sender<()>>,
}

/// Runs the items below `count` in order, with at most `most_at_once` of them begun and unfinished.
pub(crate) fn take(count: usize, most_at_once: usize, body: Body) {
    let state = State { next: 0, spare_threads: most_at_once.saturating_sub(1), paused: VecDeque::new() };
    let turns = Turns { body, count, state: Mutex::new(state) };
    std::thread::scope(|scope| turns.take_part(scope));
}

/// A thread's part in the turns. However that ends, the next thread gets its turn.
struct Participant<'a>(&'a Mutex<State>);

impl Drop for Participant<'_> {
    fn drop(&mut self) {
        END_TURN.set(None);
        self.0.lock().wake_next();
    }
}

impl State {
    fn wake_next(&mut self) {
        if let Some(next) = self.paused.pop_front() {
            // Its thread holds the other end until it has been woken.
            let _ = next.send(());
        }
    }
}

impl Turns<'_> {
    fn take_part<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let end_turn = || self.end_turn(scope);
        let _participant = Participant(&self.state);
        // SAFETY: only the lifetime changes, and the participant takes the pointer back before the closure goes.
        END_TURN.set(Some(unsafe { std::mem::transmute::<&dyn Fn(), &'static dyn Fn()>(&end_turn) }));
        (self.body)(&mut std::iter::from_fn(|| {
            let mut state = self.state.lock();
            state.next += 1;
            Some(state.next - 1).filter(|&item| item < self.count)
        }));
    }

    /// Lets a new item begin if one may, and otherwise the one that has been paused longest go on.
    fn end_turn<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let (wake, woken) = channel();
        let mut state = self.state.lock();
        state.paused.push_back(wake);
        let may_begin = state.next < self.count && state.spare_threads > 0;
        // The new thread needs the lock for its first item. If the system gives no thread, the others go on.
        if may_begin && swrast_platform::thread::spawn_in(scope, "swrast-turn", move || self.take_part(scope)).is_ok() {
            state.spare_threads -= 1;
        } else {
            state.wake_next();
        }
        drop(state);
        // The sender is dropped only after it has sent.
        let _ = woken.recv();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_begin_in_order_and_paused_ones_go_round() {
        let steps = Mutex::new(String::new());
        take(4, 3, &|items| {
            for item in items {
                // Item 1 is done in its first turn, and each other takes three.
                for turn in 0..if item == 1 { 1 } else { 3 } {
                    if turn > 0 {
                        // SAFETY: any arguments will do.
                        unsafe { pause(std::ptr::null_mut(), 0, 0, 0, 0, 0) };
                    }
                    *steps.lock() += &item.to_string();
                }
            }
        });
        assert_eq!(*steps.lock(), "0123023023");
    }
}
