//! Each of `tatin`'s commands beside its fastest peer, as whole processes, with both answers checked.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tatin::inspect::{Access, Binary, Syntax};

use crate::measure::{PYTHON, best_of, milliseconds, output_of, vmlinux};

const TATIN: &str = env!("CARGO_BIN_EXE_tatin");
const KERNEL_FUNCTION: &str = "tcp_sendmsg_locked";

/// Prints the seconds that recovering one function's graph takes once the file is loaded, and its blocks.
const ANGR: &str = "
import angr, sys, time
project = angr.Project(sys.argv[1], auto_load_libs=False)
symbol = project.loader.find_symbol(sys.argv[2])
first = symbol.rebased_addr
start = time.perf_counter()
cfg = project.analyses.CFGFast(regions=[(first, first + symbol.size)], function_starts=[first], symbols=False, force_complete_scan=False)
print(time.perf_counter() - start, len(cfg.graph))
";

struct Outcome {
    time: Duration,
    megabytes: u64,
    output: String,
}

fn timed(words: &[&str], runs: usize) -> Result<Outcome> {
    let (output, memory) = (tempfile::NamedTempFile::new()?, tempfile::NamedTempFile::new()?);
    let run = |command: &mut Command| {
        let status =
            command.stdout(std::fs::File::create(&output)?).stderr(std::process::Stdio::null()).status();
        status.with_context(|| format!("cannot run {command:?}")).map(drop)
    };
    run(Command::new("/usr/bin/time")
        .args(["--quiet", "--format=%M", "--output"])
        .arg(memory.path())
        .args(words))?;
    Ok(Outcome {
        time: best_of(runs, || run(Command::new(words[0]).args(&words[1..])))?,
        megabytes: std::fs::read_to_string(&memory)?.trim().parse::<u64>()? / 1024,
        output: String::from_utf8_lossy(&std::fs::read(&output)?).into_owned(),
    })
}

fn compare(
    job: &str,
    goal: u32,
    ours: &[&str],
    peer: &[&str],
    agree: impl Fn(&str, &str) -> bool,
) -> Result<()> {
    let (mine, theirs) = (timed(&[&[TATIN], ours].concat(), 9)?, timed(peer, 2)?);
    ensure!(agree(&mine.output, &theirs.output), "{job}: the answers differ");
    row(job, goal, &mine, peer[0], &theirs);
    Ok(())
}

fn row(job: &str, goal: u32, mine: &Outcome, peer: &str, theirs: &Outcome) {
    let ratio = theirs.time.as_secs_f64() / mine.time.as_secs_f64();
    let verdict = if ratio < goal.into() { " missed" } else { "" };
    let [ours, theirs] =
        [mine, theirs].map(|it| format!("{:>9.1}{:>7}", milliseconds(it.time), it.megabytes));
    println!("{job:<34}{ours}  {peer:<19}{theirs}{ratio:>7.1}x{goal:>5}x{verdict}");
}

/// The number that starts each line which passes `wanted`.
fn addresses(listing: &str, wanted: impl Fn(&str) -> bool) -> BTreeSet<u64> {
    let address = |line: &str| {
        u64::from_str_radix(
            line.split_whitespace().next()?.trim_start_matches("0x").trim_end_matches(':'),
            16,
        )
        .ok()
    };
    listing.lines().filter(|line| wanted(line)).filter_map(address).collect()
}

fn same_instructions(ours: &str, theirs: &str) -> bool {
    let (ours, theirs) = (
        addresses(ours, |line| line.starts_with("  0x")),
        addresses(theirs, |line| line.contains(": ") && line.contains('\t')),
    );
    // LLVM prints `lock` on a line of its own.
    !ours.is_empty() && ours.is_subset(&theirs) && (theirs.len() - ours.len()) * 100 < ours.len()
}

fn rust_file(pattern: &str) -> Result<String> {
    Ok(output_of(Command::new("sh").args(["-c", &format!("ls \"$(rustc --print sysroot)\"/{pattern}")]))?
        .trim()
        .to_owned())
}

pub fn run() -> Result<()> {
    println!(
        "{:<34}{:>9}{:>7}  {:<19}{:>9}{:>7}{:>8}{:>6}",
        "job", "ms", "MB", "peer", "ms", "MB", "faster", "goal"
    );
    let (driver, libstd) =
        (rust_file("lib/librustc_driver-*.so")?, rust_file("lib/rustlib/*/lib/libstd-*.so")?);
    compare("list functions", 2, &["functions", &driver], &["nm", "-C", &driver], |ours, theirs| {
        let (ours, theirs) = (
            addresses(ours, |_| true),
            addresses(theirs, |line| matches!(line.get(17..19), Some("t " | "T "))),
        );
        theirs.intersection(&ours).count() * 1000 >= theirs.len() * 999
    })?;
    compare(
        "disassemble everything",
        5,
        &["disasm", PYTHON],
        &["llvm-objdump-22", "-d", "--no-show-raw-insn", PYTHON],
        same_instructions,
    )?;
    compare(
        "verify DWARF",
        2,
        &["verify", &libstd, "--only", "dwarf"],
        &["llvm-dwarfdump-22", "--verify", &libstd],
        |ours, theirs| ours.contains("0 errors") && theirs.contains("No errors"),
    )?;
    graphs()?;
    on_kernel(&vmlinux()?.to_string_lossy())
}

fn on_kernel(kernel: &str) -> Result<()> {
    let start = Binary::open(kernel.as_ref(), Access::Map)?.find_function(KERNEL_FUNCTION)?.address;
    let (start, inside) = (format!("{start:#x}"), format!("{:#x}", start + 900));
    let gdb = ["gdb", "-nx", "-batch", "-ex", &format!("info address {KERNEL_FUNCTION}"), kernel];
    compare(
        "find a function's DWARF",
        3,
        &["dwarf", kernel, "--name", KERNEL_FUNCTION],
        &gdb,
        |ours, theirs| ours.contains(&start) && theirs.contains(&start),
    )?;
    // pahole stops at the first definition, and `task_struct` is in the very first unit.
    for name in ["tcp_sock", "task_struct"] {
        let pahole = ["pahole", "--format_path=dwarf", "-C", name, kernel];
        compare(&format!("layout of {name}"), 10, &["types", kernel, name], &pahole, |ours, theirs| {
            ours.split(' ').nth(2).is_some_and(|size| theirs.contains(&format!("size: {size},")))
        })?;
    }
    compare(
        "address to inline frames",
        2,
        &["dwarf", kernel, "--address", &inside],
        &["llvm-symbolizer-22", "--obj", kernel, &inside],
        |ours, theirs| {
            let mut functions = theirs.trim().lines().step_by(2);
            theirs.contains(KERNEL_FUNCTION)
                && functions.all(|function| ours.contains(&format!("{function} at ")))
        },
    )?;
    let objdump = [
        "llvm-objdump-22",
        "-S",
        "-l",
        "--no-show-raw-insn",
        &format!("--disassemble-symbols={KERNEL_FUNCTION}"),
        kernel,
    ];
    compare(
        "one function with source lines",
        2,
        &["disasm", kernel, KERNEL_FUNCTION, "--source"],
        &objdump,
        |ours, theirs| {
            let own_code = ours.split(".cold:").next().unwrap_or_default();
            own_code.contains("tcp.c:") && same_instructions(own_code, theirs)
        },
    )
}

fn graphs() -> Result<()> {
    let (binary, dot) = (Binary::open(PYTHON.as_ref(), Access::Map)?, tempfile::NamedTempFile::new()?);
    let function = binary.find_function("sre_ucs1_match")?;
    let cfg = binary.cfg(function);
    std::fs::write(&dot, binary.cfg_diagram(function, &cfg, Syntax::Intel).to_dot())?;
    let job = format!("binary to SVG, {} blocks", cfg.blocks.len());
    compare(
        &job,
        30,
        &["cfg", PYTHON, "sre_ucs1_match", "--format", "svg"],
        &["dot", "-Tplain", &dot.path().to_string_lossy()],
        |ours, theirs| ours.contains("</svg>") && theirs.matches("\nnode ").count() == cfg.blocks.len(),
    )?;
    const LARGEST: &str = "_PyEval_EvalFrameDefault";
    let mine = timed(&[TATIN, "cfg", PYTHON, LARGEST, "--json"], 9)?;
    let blocks = mine.output.matches("\"successors\"").count();
    let job = format!("recover a CFG of {blocks} blocks");
    let Ok(python) = std::env::var("ANGR_PYTHON") else {
        println!(
            "{job:<34}{:>9.1}{:>7}  set ANGR_PYTHON to a Python that has angr",
            milliseconds(mine.time),
            mine.megabytes
        );
        return Ok(());
    };
    let mut theirs = timed(&[&python, "-c", ANGR, PYTHON, LARGEST], 0)?;
    let (seconds, nodes) = theirs.output.trim().split_once(' ').context("angr gave no answer")?;
    ensure!(nodes.parse::<usize>()? >= blocks * 9 / 10, "angr found only {nodes} blocks");
    theirs.time = Duration::from_secs_f64(seconds.parse()?);
    row(&job, 100, &mine, "angr, once loaded", &theirs);
    Ok(())
}
