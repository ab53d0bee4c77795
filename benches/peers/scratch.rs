//! A folder to generate programs in, with a cache of its own.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use crate::measure::{best_of, output_of};

pub const TARTC: &str = env!("CARGO_BIN_EXE_tartc");

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Result<Self> {
        Ok(Self(tempfile::tempdir()?))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> Result<()> {
        Ok(std::fs::write(self.path().join(name), text)?)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path()).env("XDG_CACHE_HOME", self.path().join("cache"));
        command
    }

    /// `$TARTC` and `$TATIN` are set.
    pub fn sh(&self, script: &str) -> Result<String> {
        output_of(
            self.command("sh")
                .args(["-ec", script])
                .env("TARTC", TARTC)
                .env("TATIN", env!("CARGO_BIN_EXE_tatin")),
        )
    }

    /// With no shell, whose own start would be much of a short run.
    pub fn time_alone(&self, runs: usize, program: &str, arguments: &str) -> Result<Duration> {
        best_of(runs, || output_of(self.command(program).args(arguments.split(' '))).map(drop))
    }

    pub fn time(&self, runs: usize, script: &str) -> Result<Duration> {
        best_of(runs, || self.sh(script).map(drop))
    }

    /// The time of one command, and its peak memory in MB.
    pub fn time_and_memory(&self, runs: usize, command: &str) -> Result<(Duration, f64)> {
        let time = self.time(runs, &format!("exec > output; /usr/bin/time -q -f %M -o peak {command}"))?;
        Ok((time, self.sh("cat peak")?.trim().parse::<f64>()? / 1024.0))
    }
}
