//! The commands that have no peer, on files of many kinds. `MORE_FILES` adds others, with `:` between them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::measure::{PYTHON, milliseconds};
use crate::scratch::Scratch;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// From Debian's `libstdc++6-12-dbg`.
const CPP_ARCHIVE: &str = "/usr/lib/x86_64-linux-gnu/debug/libstdc++.a";

/// Each may answer no, or that nothing is recorded.
const QUESTIONS: [&str; 9] = [
    "info $FILE",
    "functions $FILE",
    "globals $FILE",
    "types $FILE",
    "xrefs $FILE main",
    "roots $FILE",
    "sync $FILE",
    "verify $FILE",
    "diff $FILE $FILE",
];

fn questions(scratch: &Scratch, file: &Path) -> Result<()> {
    println!("{}, {:.1} MB", file.display(), file.metadata()?.len() as f64 / 1e6);
    let runs = if file.metadata()?.len() < 50 << 20 { 3 } else { 1 };
    for question in QUESTIONS {
        let command = question.replace("$FILE", &shlex::try_quote(&file.to_string_lossy())?);
        let (time, peak) = scratch.time_and_memory(runs, &format!("$TATIN {command} || [ $? -le 2 ]"))?;
        println!(
            "  {:<12}{:>9.0} ms{peak:>7.0} MB",
            question.split(' ').next().unwrap_or_default(),
            milliseconds(time)
        );
    }
    Ok(())
}

fn writers(scratch: &Scratch) -> Result<()> {
    scratch.sh(&format!(
        "cp {PYTHON} python; cp '{ROOT}'/tests/programs/stb.c '{ROOT}'/tests/programs/shapes.c ."
    ))?;
    scratch.sh("cc shapes.c -o small")?;
    let mut jobs = vec![
        "$TATIN embed small --source shapes.c".to_owned(),
        "touch python; $TATIN embed python --source shapes.c".to_owned(),
        format!("$TARTC doc '{ROOT}/samples/shapes' -o pages"),
        "$TARTC doc --std -o pages".to_owned(),
    ];
    for (compiler, source) in ["gcc", "clang-22"].into_iter().flat_map(|it| [(it, "shapes.c"), (it, "stb.c")])
    {
        jobs.extend(
            ["", "$TATIN cc ", "$TATIN cc --ast "]
                .map(|launcher| format!("{launcher}{compiler} -g -c {source}")),
        );
    }
    for job in jobs {
        println!("{:<60}{:>9.0} ms", job.replace(ROOT, "."), milliseconds(scratch.time(3, &job)?));
    }
    Ok(())
}

pub fn run() -> Result<()> {
    let scratch = Scratch::new()?;
    scratch.sh(&format!("$TARTC build '{ROOT}/samples/json/Main.tart' -o json"))?;
    let mut files = vec![scratch.path().join("json"), PYTHON.into(), CPP_ARCHIVE.into()];
    files.extend(
        std::env::var_os("MORE_FILES").iter().flat_map(std::env::split_paths).collect::<Vec<PathBuf>>(),
    );
    files.iter().try_for_each(|file| questions(&scratch, file))?;
    writers(&scratch)
}
