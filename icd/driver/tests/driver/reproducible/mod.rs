//! `SWRAST_REPRODUCIBLE`: programs that race with themselves, or read clocks, give the same bytes on every run.

mod host;
mod independence;
mod order;

use crate::harness::*;

/// What `body` prints in a reproducible process of its own, which has to be the same for each of the thread counts.
fn one_result(threads: &[u32], body: impl FnOnce() -> Result<()>) -> Result<String> {
    let mut process = own_process(body);
    process.env("SWRAST_REPRODUCIBLE", "on").env("SWRAST_TIMEOUT", "120");
    let mut run = |count: &u32| process.env("SWRAST_THREADS", count.to_string()).run().map(|printed| printed.stdout);
    let first = run(&threads[0])?;
    for count in &threads[1..] {
        assert_eq!(run(count)?, first, "with {count} threads");
    }
    Ok(first)
}
