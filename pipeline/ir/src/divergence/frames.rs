//! The stack of the arms, blocks and loops around the code being written.
//!
//! Each entry sums up those below it, so that a jump takes the same time however deep it is.

use super::Writer;
use crate::{Function, Label};

pub(super) enum Frame<W: Writer> {
    /// The arm of a divergent branch. The other lanes wait at `resume`.
    Arm {
        resume: W::Place,
    },
    Block(Target<W>),
    Loop,
}

pub(super) struct Target<W: Writer> {
    pub label: Label,
    pub end: W::Place,
    /// What the lanes that have arrived brought along, for a divergent label.
    pub arrived: Option<Arrivals<W>>,
    pub leaks: bool,
}

pub(super) struct Arrivals<W: Writer> {
    /// Which lanes they are, if not all that entered will come.
    pub lanes: Option<W::Cell>,
    pub values: W::Arguments,
    /// Whether a jump to the label has been written yet.
    pub any_so_far: bool,
    /// Whether all lanes may have left for outer blocks. It is known once the block has been popped.
    pub may_be_none: bool,
}

/// The innermost frames of some kinds, at or around one frame.
#[derive(Clone, Copy)]
struct Innermost<Place> {
    /// The position of a loop.
    repeating: Option<usize>,
    /// A place where lanes may be waiting.
    waiting: Option<Place>,
    /// The same, with its position, but only one that some lanes leave for an outer block.
    stop: Option<(usize, Place)>,
}

struct Entry<W: Writer> {
    frame: Frame<W>,
    innermost: Innermost<W::Place>,
    /// The position of the outermost divergent block that lanes have gone to from in here.
    left_for: usize,
}

pub(super) struct Frames<W: Writer> {
    entries: Vec<Entry<W>>,
    /// For each open label, the position of its block.
    positions: Vec<usize>,
}

impl<W: Writer> Frames<W> {
    pub fn new(function: &Function) -> Self {
        Frames { entries: Vec::new(), positions: vec![0; function.label_count()] }
    }

    fn innermost(&self) -> Innermost<W::Place> {
        self.entries.last().map_or(Innermost { repeating: None, waiting: None, stop: None }, |entry| entry.innermost)
    }

    pub fn push(&mut self, frame: Frame<W>) {
        let (mut innermost, position) = (self.innermost(), self.entries.len());
        match frame {
            Frame::Arm { resume } => (innermost.waiting, innermost.stop) = (Some(resume), Some((position, resume))),
            Frame::Loop => innermost.repeating = Some(position),
            Frame::Block(Target { label, end, ref arrived, leaks }) => {
                self.positions[label.index()] = position;
                if arrived.is_some() {
                    innermost.waiting = Some(end);
                    // Lanes wait inside a jump's way only if their block leaks; else the jump takes them all.
                    innermost.stop = leaks.then_some((position, end)).or(innermost.stop);
                }
            }
        }
        self.entries.push(Entry { frame, innermost, left_for: usize::MAX });
    }

    pub fn pop(&mut self) -> Frame<W> {
        let Some(Entry { mut frame, left_for, .. }) = self.entries.pop() else { unreachable!("frames nest") };
        if let Frame::Block(Target { arrived: Some(arrived), leaks: true, .. }) = &mut frame {
            arrived.may_be_none = left_for < self.entries.len();
        }
        self.note_exit(left_for);
        frame
    }

    fn note_exit(&mut self, target: usize) {
        if let Some(entry) = self.entries.last_mut() {
            entry.left_for = entry.left_for.min(target);
        }
    }

    pub fn target(&mut self, label: Label) -> &mut Target<W> {
        match &mut self.entries[self.positions[label.index()]].frame {
            Frame::Block(target) if target.label == label => target,
            _ => unreachable!("a jump goes to an enclosing block"),
        }
    }

    /// Whether a jump from here leaves a loop.
    pub fn leaves_loop(&self, label: Label) -> bool {
        self.innermost().repeating.is_some_and(|position| position > self.positions[label.index()])
    }

    /// The innermost place where lanes may be waiting: where to go when none is active.
    pub fn next_waiting(&self) -> Option<W::Place> {
        self.innermost().waiting
    }

    /// Notes that the active lanes go to a divergent label, and gives the place where the others go on.
    pub fn leave_for(&mut self, label: Label) -> W::Place {
        let position = self.positions[label.index()];
        self.note_exit(position);
        match self.innermost().stop {
            Some((inside, place)) if inside > position => place,
            _ => self.target(label).end,
        }
    }
}
