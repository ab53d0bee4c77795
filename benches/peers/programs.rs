//! How fast programs built with `tartc -O` run, beside the same programs in Go and Java.
//!
//! It needs `go`, `javac`, `java` and GNU `time`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::measure::{best_of, milliseconds, output_of};

const COMPUTING: [&str; 5] = ["NBody", "Sieve", "Sort", "Counts", "Machine"];
/// These also have a Java version.
const ALLOCATING: [&str; 3] = ["Trees", "Churn", "Words"];
const RUNS: usize = 3;

/// Times are the least of some runs, in milliseconds.
struct Outcome {
    wall: f64,
    cpu: f64,
    peak_megabytes: f64,
    answer: String,
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:5.0} ms {:5.0} ms CPU {:4.0} MB", self.wall, self.cpu, self.peak_megabytes)
    }
}

fn source(name: &str, extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/programs").join(name).with_extension(extension)
}

fn measure(folder: &Path, command: &[&str]) -> Result<Outcome> {
    let mut outcome = Outcome { wall: 0.0, cpu: f64::MAX, peak_megabytes: 0.0, answer: String::new() };
    let wall = best_of(RUNS, || {
        let mut timed = Command::new("time");
        outcome.answer =
            output_of(timed.args(["-f", "%U %S %M", "-o", "usage"]).args(command).current_dir(folder))?;
        let usage = std::fs::read_to_string(folder.join("usage"))?;
        let figures = usage.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        let [user, system, kilobytes] = figures[..] else { bail!("`time` printed {usage}") };
        outcome.cpu = outcome.cpu.min((user + system) * 1e3);
        outcome.peak_megabytes = outcome.peak_megabytes.max(kilobytes / 1024.0);
        Ok(())
    })?;
    Ok(Outcome { wall: milliseconds(wall), ..outcome })
}

/// Prints a line for each language, and returns Go's wall and CPU times over Tart's.
fn race(folder: &Path, name: &str) -> Result<[f64; 2]> {
    let build = |tool: &str, flags: &[&str], extension| {
        output_of(Command::new(tool).args(flags).arg(source(name, extension)).current_dir(folder))
    };
    build(env!("CARGO_BIN_EXE_tartc"), &["build", "-O", "-o", "in-tart"], "tart")?;
    build("go", &["build", "-o", "in-go"], "go")?;
    let ours = measure(folder, &["./in-tart"])?;
    let mut peers = vec![("Go", measure(folder, &["./in-go"])?)];
    if ALLOCATING.contains(&name) {
        build("javac", &["-d", "."], "java")?;
        peers.push(("Java", measure(folder, &["java", "-XX:+UseSerialGC", name])?));
    }

    println!("{name:<8} Tart {ours}");
    let ratios = |peer: &Outcome| [peer.wall / ours.wall, peer.cpu / ours.cpu];
    for (language, peer) in &peers {
        ensure!(
            peer.answer == ours.answer,
            "{name}: {language} prints {}, and Tart {}",
            peer.answer,
            ours.answer
        );
        let [wall, cpu] = ratios(peer);
        println!("{language:>13} {peer}   {wall:.2}x, {cpu:.2}x in CPU time");
    }
    Ok(ratios(&peers[0].1))
}

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let ratios = COMPUTING.iter().map(|name| race(folder.path(), name)).collect::<Result<Vec<_>>>()?;
    let mean =
        |clock: usize| ratios.iter().map(|it| it[clock]).product::<f64>().powf(1.0 / ratios.len() as f64);
    println!("Geometric mean against Go: {:.2}x, {:.2}x in CPU time", mean(0), mean(1));
    ALLOCATING.iter().try_for_each(|name| race(folder.path(), name).map(drop))
}
