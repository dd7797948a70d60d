//! Puts off the loads from workgroup memory that nothing has written since the last barrier.
//!
//! Tiled shaders fill their tiles, pass a barrier, and then load from them many times up to the next. Such a load has no
//! earlier write to race with, and matters only if a write follows before that barrier. So it is only listed. The list
//! is dropped at the barrier, and is taken through the shadow before any write and any other change to the order.

use swrast_state::races::{Class, Operation};

use super::access::{self, Call};
use super::window::Window;
use crate::Row;

/// A list this long is taken through the shadow, which bounds its memory.
const MAX_LOADS: usize = 1 << 14;

pub(super) struct DeferredLoad {
    site: u32,
    subgroup: u32,
    mask: u32,
    size: u32,
    base: u64,
    offsets: Row,
}

impl Window {
    /// Notes an access, or lists it for later.
    #[inline(always)]
    pub fn note(&mut self, call: &Call) {
        let access = &self.accesses[call.site];
        let (is_local, operation) = (access.class == Class::Workgroup, access.operation);
        let may_wait = is_local
            && operation == Operation::Load
            && self.order.is_behind_barrier(Class::Workgroup, self.last_local_write)
            && !self.habits[Class::Workgroup as usize].has_private;
        if may_wait && self.deferred.len() < MAX_LOADS {
            let Call { site, subgroup, mask, base, size, rows } = *call;
            let (site, subgroup) = (site as u32, subgroup as u32);
            return self.deferred.push(DeferredLoad { site, subgroup, mask, size, base, offsets: rows[0] });
        }
        if !self.deferred.is_empty() && (is_local || operation.is_atomic()) {
            self.note_deferred_loads();
            if self.is_stopped {
                return;
            }
        }
        access::note(self, call);
        if is_local && operation != Operation::Load {
            self.last_local_write = self.order.now;
        }
    }

    /// Takes the listed loads through the shadow. That may meet a limit.
    #[inline(never)]
    pub fn note_deferred_loads(&mut self) {
        let mut loads = std::mem::take(&mut self.deferred);
        for DeferredLoad { site, subgroup, mask, size, base, offsets } in loads.drain(..) {
            if !self.is_stopped {
                let (site, subgroup) = (site as usize, subgroup as usize);
                access::note(self, &Call { site, subgroup, mask, base, size, rows: &[offsets; 4] });
            }
        }
        self.deferred = loads;
    }
}
