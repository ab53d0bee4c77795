//! How fast programs built with `tartc -O` run, beside the same programs in Go and Java.
//!
//! It needs `go`, `javac`, `java` and GNU `time`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::measure::{best_of, milliseconds, output_of};

const COMPUTING: [&str; 5] = ["NBody", "Sieve", "Sort", "Counts", "Machine"];
/// These also have a Java version.
const ALLOCATING: [&str; 3] = ["Trees", "Churn", "Words"];
const RUNS: usize = 5;

struct Outcome {
    milliseconds: f64,
    peak_megabytes: u64,
    answer: String,
}

fn source(name: &str, extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/programs").join(name).with_extension(extension)
}

fn measure(folder: &Path, command: &[&str]) -> Result<Outcome> {
    let mut answer = String::new();
    let time = best_of(RUNS, || {
        answer = output_of(
            Command::new("time").args(["-f", "%M", "-o", "peak"]).args(command).current_dir(folder),
        )?;
        Ok(())
    })?;
    let kilobytes: u64 = std::fs::read_to_string(folder.join("peak"))?.trim().parse()?;
    Ok(Outcome { milliseconds: milliseconds(time), peak_megabytes: kilobytes >> 10, answer })
}

/// Prints a row, and returns how many times as fast as Go the Tart program is.
fn race(folder: &Path, name: &str) -> Result<f64> {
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

    print!("{name:<8} Tart {:5.0} ms {:4} MB", ours.milliseconds, ours.peak_megabytes);
    for (language, peer) in &peers {
        ensure!(
            peer.answer == ours.answer,
            "{name}: {language} prints {}, and Tart {}",
            peer.answer,
            ours.answer
        );
        let ratio = peer.milliseconds / ours.milliseconds;
        print!("   {language} {:5.0} ms {:4} MB {ratio:5.2}x", peer.milliseconds, peer.peak_megabytes);
    }
    println!();
    Ok(peers[0].1.milliseconds / ours.milliseconds)
}

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let product = COMPUTING.iter().map(|name| race(folder.path(), name)).product::<Result<f64>>()?;
    println!("Geometric mean against Go: {:.2}x", product.powf(1.0 / COMPUTING.len() as f64));
    ALLOCATING.iter().try_for_each(|name| race(folder.path(), name).map(drop))
}
