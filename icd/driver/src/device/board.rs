//! What each of a device's queues is doing, as far as the others and the host have to know.
//!
//! Queues run side by side. Only a reproducible run and the race detector need them to take turns: a queue then works
//! for one submission or until it has to wait, and the next that can go on follows it. Who that is depends on the
//! commands alone, and not on which thread wakes first.

use std::time::Duration;

use swrast_platform::Mutex;
use swrast_settings::finding::Check;

use crate::host::{Point, monitor};

/// A queue's place among those of its device.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct QueueId(usize);

#[derive(Default)]
struct Entry {
    /// Whether a submission is pending or running.
    is_busy: bool,
    /// The semaphore or event that the queue is waiting for.
    obstacle: Option<Point>,
}

impl Entry {
    fn can_go_on(&self) -> bool {
        self.is_busy && self.obstacle.as_ref().is_none_or(Point::is_reached)
    }
}

#[derive(Default)]
struct Entries {
    queues: Vec<Entry>,
    /// The queue that has the turn, or had it last.
    turn: usize,
    turn_is_taken: bool,
}

/// One lock covers all queues. A queue signals before it says that it is idle or waiting, so whoever holds the lock and
/// finds that none can go on has missed no signal of theirs.
#[derive(Default)]
pub(crate) struct Board(Mutex<Entries>);

fn queues_take_turns() -> bool {
    let settings = swrast_settings::get();
    settings.reproducible || settings.is_checking(Check::Races)
}

impl Board {
    pub fn add_queue(&self) -> QueueId {
        let queues = &mut self.0.lock().queues;
        queues.push(Entry::default());
        QueueId(queues.len() - 1)
    }

    /// The caller notifies the monitor when a queue becomes idle.
    pub fn set_busy(&self, queue: QueueId, is_busy: bool) {
        self.0.lock().queues[queue.0].is_busy = is_busy;
    }

    pub(super) fn set_obstacle(&self, queue: QueueId, obstacle: Option<Point>) {
        self.0.lock().queues[queue.0].obstacle = obstacle;
        monitor::notify();
    }

    /// Whether every queue has done all that it can.
    pub(super) fn is_settled(&self) -> bool {
        !self.0.lock().queues.iter().any(Entry::can_go_on)
    }

    /// Whether there is work left, all of which needs a signal from outside the device.
    pub(super) fn is_stalled(&self) -> bool {
        let queues = &self.0.lock().queues;
        queues.iter().any(|queue| queue.is_busy) && !queues.iter().any(Entry::can_go_on)
    }

    /// Waits for a busy queue's turn, if queues take turns.
    pub fn take_turn(&self, queue: QueueId) {
        if !queues_take_turns() {
            return;
        }
        // A queue that could go on takes its turn soon, even if that is only to find the device lost.
        monitor::wait(Duration::MAX, &mut || {
            let Entries { queues, turn, turn_is_taken } = &mut *self.0.lock();
            let round = (1..=queues.len()).map(|step| (*turn + step) % queues.len());
            let mut ahead = round.take_while(|&other| other != queue.0);
            if *turn_is_taken || ahead.any(|other| queues[other].can_go_on()) {
                return false;
            }
            (*turn, *turn_is_taken) = (queue.0, true);
            true
        });
    }

    /// Ends the turn that the calling queue has taken.
    pub fn end_turn(&self) {
        if queues_take_turns() {
            self.0.lock().turn_is_taken = false;
            monitor::notify();
        }
    }
}
