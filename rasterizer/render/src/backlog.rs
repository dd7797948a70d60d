//! The work of a wave that had no room, in submission order, with the finished jobs that have to wait behind it.
//!
//! It runs in rounds. Each takes work from the front for as long as the most that it can make fits in a budget, so the
//! rounds depend on the commands and their data, and never on the threads.

use std::collections::VecDeque;

use swrast_geometry::PIECE_BYTES;

use crate::binning::{Job, Leftover};
use crate::pass::Source;

/// The budget of a round.
const ROUND_BYTES: usize = 24 << 20;
/// A round's budget is cut so that it adds up to no more than this with all that waits.
const BACKLOG_BYTES: usize = 48 << 20;
/// The budget of the work that nothing waits in front of, however much waits behind it.
const FRONT_BYTES: usize = 8 << 20;
/// What a job costs besides its contents.
const JOB_BYTES: usize = 64 << 10;

enum Step<'a> {
    /// A job that has run, with its leftovers taken out.
    Done(Box<Job<'a>>),
    Waiting(Leftover<'a>),
}

#[derive(Default)]
pub(crate) struct Backlog<'a>(VecDeque<Step<'a>>);

impl<'a> Backlog<'a> {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Puts jobs that have run at the front, each followed by its leftovers. Those that made nothing go to `recycle`.
    pub(crate) fn put_back(&mut self, round: Vec<Job<'a>>, mut recycle: impl FnMut(Job<'a>)) {
        for mut job in round.into_iter().rev() {
            job.take_leftovers().rev().for_each(|leftover| self.0.push_front(Step::Waiting(leftover)));
            if job.is_empty() {
                job.clear();
                recycle(job);
            } else {
                self.0.push_front(Step::Done(Box::new(job)));
            }
        }
    }

    /// The first job, if no work is waiting before it.
    pub(crate) fn take_ready(&mut self) -> Option<Job<'a>> {
        match self.0.pop_front_if(|step| matches!(step, Step::Done(_)))? {
            Step::Done(job) => Some(*job),
            Step::Waiting(_) => None,
        }
    }

    /// Takes the next round from the front: new jobs with leftovers to run, and between them those that are done.
    pub(crate) fn take_round(&mut self, source: &Source, mut new_job: impl FnMut() -> Job<'a>) -> Vec<Job<'a>> {
        let held = self.0.iter().map(|step| match step {
            Step::Done(job) => JOB_BYTES + job.bytes() + job.sorted_bytes(),
            Step::Waiting(leftover) => leftover.saved_bytes(),
        });
        let budget = BACKLOG_BYTES.saturating_sub(held.sum()).min(ROUND_BYTES);
        let (mut round, mut taken, mut limit) = (Vec::<Job>::new(), 0, budget.max(FRONT_BYTES));
        while let Some(step) = self.0.pop_front() {
            let (first, rest) = match step {
                Step::Done(job) => {
                    round.push(*job);
                    limit = budget;
                    continue;
                }
                Step::Waiting(leftover) => leftover.split(source),
            };
            if let Some(rest) = rest {
                self.0.push_front(Step::Waiting(rest));
            }
            // The first work of a round always runs, however large it is.
            let needed = first.needed_bytes(source);
            if taken > 0 && taken + needed > limit {
                self.0.push_front(Step::Waiting(first));
                break;
            }
            taken += needed;
            match round.last_mut() {
                Some(job) if job.has_leftovers() && job.room() + needed <= PIECE_BYTES => job.assign(first, needed),
                _ => {
                    taken += JOB_BYTES;
                    let mut job = new_job();
                    job.assign(first, needed);
                    round.push(job);
                }
            }
        }
        round
    }
}
