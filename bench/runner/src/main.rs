//! Starts the benchmark.

fn main() -> anyhow::Result<()> {
    #[cfg(target_os = "linux")]
    return swrast_bench::run();
    #[cfg(not(target_os = "linux"))]
    anyhow::bail!("the benchmark runs only on Linux")
}
