//! Builds what travels inside `tartc`: the runtime, as one object, and the standard library's sources.

use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use unicode_general_category::get_general_category;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Unicode's general categories, in the order of `tart.text.Character.Category`.
const CATEGORIES: &str =
    "Cn Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Cs Co";

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let rustc = env::var("RUSTC")?;
    let mut hasher = DefaultHasher::new();
    Command::new(&rustc).arg("--version").output()?.stdout.hash(&mut hasher);
    hash_files(&["build.rs", "runtime"], &mut hasher)?;

    // Any edit to the compiler runs this script, and few of them touch the runtime.
    let (stamp, runtime_hash) = (out.join("runtime.stamp"), hasher.finish().to_string());
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&runtime_hash) {
        fs::write(out.join("categories.rs"), category_runs()?)?;
        build_runtime(&rustc, &out)?;
        fs::write(stamp, runtime_hash)?;
    }

    let mut table = String::from("&[\n");
    for path in files_under(Path::new("std"))? {
        writeln!(table, "({:?}, include_str!({:?})),", path.strip_prefix("std")?, path.canonicalize()?)?;
    }
    fs::write(out.join("std.rs"), table + "]")?;

    hash_files(&["src", "std", "../formats/src", "../Cargo.lock"], &mut hasher)?;
    println!("cargo::rustc-env=TATIN_BUILD_HASH={:016x}", hasher.finish());
    Ok(())
}

/// In sorted order. A published crate has no workspace around it, so `path` may be absent.
fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(path.exists().then(|| path.to_owned()).into_iter().collect());
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.extend(files_under(&entry?.path())?);
    }
    files.sort();
    Ok(files)
}

fn hash_files(roots: &[&str], hasher: &mut DefaultHasher) -> Result<()> {
    for root in roots.iter().map(Path::new).filter(|root| root.exists()) {
        println!("cargo::rerun-if-changed={}", root.display());
        for path in files_under(root)? {
            (&path, fs::read(&path)?).hash(hasher);
        }
    }
    Ok(())
}

/// A Rust array with `first code point << 8 | category` for each run of one category.
fn category_runs() -> Result<String> {
    let (mut table, mut last) = (String::from("["), "");
    for code in 0..=u32::from(char::MAX) {
        let name = char::from_u32(code).map_or("Cs", |it| get_general_category(it).abbreviation());
        if std::mem::replace(&mut last, name) != name {
            let number =
                CATEGORIES.split(' ').position(|it| it == name).ok_or("an unknown general category")?;
            write!(table, "{:#x},", code << 8 | number as u32)?;
        }
    }
    Ok(table + "]")
}

fn build_runtime(rustc: &str, out: &Path) -> Result<()> {
    let options = "runtime/lib.rs --crate-name=tart_runtime --edition=2024 --crate-type=staticlib -Dwarnings \
        --target=x86_64-unknown-linux-gnu -Copt-level=3 -Cpanic=abort -Clto=fat -Ccodegen-units=1 \
        -Cforce-unwind-tables=yes -Crelocation-model=pie --emit=link,obj --out-dir";
    run(Command::new(rustc).args(options.split(' ')).arg(out))?;
    // The debug information of `core` would be most of the object, and slow every link.
    let (built, stripped) = (out.join("tart_runtime.o"), out.join("runtime.o"));
    run(Command::new("cc").args(["-r", "-nostdlib", "-Wl,--strip-debug", "-o"]).args([stripped, built]))
}

fn run(command: &mut Command) -> Result<()> {
    let status = command.status().map_err(|cause| format!("cannot run {command:?}: {cause}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}
