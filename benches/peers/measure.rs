//! Clocks, and the inputs that several areas share.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// From Debian's `python3.11-dbg`.
pub const PYTHON: &str = "/usr/bin/python3.11d";

pub fn vmlinux() -> Result<PathBuf> {
    std::env::var_os("VMLINUX").map(PathBuf::from).context("set VMLINUX to a kernel with debug information")
}

/// The shortest of some runs, which is the one that other processes disturbed least.
pub fn best_of(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    (0..runs).try_fold(Duration::MAX, |best, _| {
        let start = Instant::now();
        work().map(|()| best.min(start.elapsed()))
    })
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
