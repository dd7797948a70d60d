//! What divergent control flow is written in.

use super::State;
use crate::{Loop, Node, Region, Uniformity, Value};

/// Writes code in which all lanes take the same branches. Values are those of the function that is being read.
/// Places, arms and loops nest: each ends before the one that was begun before it.
pub trait Writer: Sized {
    /// A set of lanes.
    type Mask: Copy;
    /// A variable that holds a mask.
    type Cell: Copy;
    /// Variables for the parameters of a label.
    type Arguments: Clone;
    /// How many cells were in use at some point.
    type Mark;
    /// A point further on that code can jump to.
    type Place: Copy;
    /// An open arm.
    type Arm;
    /// An open loop.
    type Header;

    /// The state, which the writer keeps so that its instructions can see the mask.
    fn state(&mut self) -> &mut State<Self>;
    /// What is the same in all the lanes, or `None` where branches are to be written as they are.
    fn uniformity(&self) -> Option<&Uniformity>;

    /// Writes some of the instructions that `nodes` starts with, at least one, and gives their number.
    fn instructions(&mut self, nodes: &[Node]) -> usize;
    /// Writes a subgroup loop, by [`write_region`](super::write_region) for its body.
    fn subgroups(&mut self, count: u32, index: Value, body: Region);

    /// Makes a place whose jumps carry values for `params`.
    fn begin_place(&mut self, params: &[Value]) -> Self::Place;
    /// Goes on at that place, with `params` defined. The code before it has ended with a jump.
    fn end_place(&mut self, place: Self::Place, params: &[Value]);
    /// Jumps, with `args` for the place's `params`.
    fn jump(&mut self, place: Self::Place, params: &[Value], args: &[Value]);
    /// Jumps if a mask is empty.
    fn leave_if_none(&mut self, mask: Self::Mask, place: Self::Place);
    /// Jumps to one place if a mask has a lane, and to another if not.
    fn branch_on_any(&mut self, mask: Self::Mask, if_any: Self::Place, if_none: Self::Place);
    /// Starts code that only runs if a uniform condition holds. `leaves_loop` says that it seldom will.
    fn begin_arm(&mut self, condition: Value, leaves_loop: bool) -> Self::Arm;
    /// Goes on where the condition has failed.
    fn end_arm(&mut self, arm: Self::Arm);
    /// Starts an iteration, with the loop's parameters defined.
    fn begin_loop(&mut self, inner: &Loop) -> Self::Header;
    /// Ends the loop, with the way back to its start if it `repeats`.
    fn end_loop(&mut self, inner: &Loop, header: Self::Header, repeats: bool);

    /// The lanes in which a `Bool` is true.
    fn mask_of(&mut self, condition: Value) -> Self::Mask;
    /// All lanes, or none.
    fn constant_mask(&mut self, all: bool) -> Self::Mask;
    /// The lanes that are in both masks.
    fn and(&mut self, a: Self::Mask, b: Self::Mask) -> Self::Mask;
    /// The lanes of `a` that are not in `b`.
    fn and_not(&mut self, a: Self::Mask, b: Self::Mask) -> Self::Mask;
    /// The lanes that are in either mask.
    fn or(&mut self, a: Self::Mask, b: Self::Mask) -> Self::Mask;
    /// The other lanes.
    fn not(&mut self, a: Self::Mask) -> Self::Mask;

    /// The cell for the running lanes.
    fn running_cell(&self) -> Self::Cell;
    /// A cell for a mask that is needed, unchanged, after the region `during`.
    fn keep(&mut self, mask: Self::Mask, during: Region) -> Self::Cell;
    /// A cell that starts empty, and changes while the region `during` runs.
    fn hold_no_lanes(&mut self, during: Region) -> Self::Cell;
    /// What a cell holds.
    fn get(&mut self, cell: Self::Cell) -> Self::Mask;
    /// Changes what a cell holds.
    fn set(&mut self, cell: Self::Cell, mask: Self::Mask);
    /// Variables for `params` that start as zero, and change while the region `during` runs.
    fn hold_arguments(&mut self, params: &[Value], during: Region) -> Self::Arguments;
    /// Writes `args` to those variables: in all lanes, or in `only` some.
    fn deliver(&mut self, arguments: &Self::Arguments, args: &[Value], only: Option<Self::Mask>);
    /// Defines `params` as what those variables hold.
    fn receive(&mut self, params: &[Value], arguments: &Self::Arguments);
    /// Notes which cells and variables are in use.
    fn mark_cells(&self) -> Self::Mark;
    /// Frees those that were made since.
    fn release_cells(&mut self, mark: Self::Mark);
}
