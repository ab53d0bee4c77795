//! The rules of `docs/architecture.md` about what each part may know.

use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.expect("an entry").path())).collect(),
        Err(_) => [path.to_owned()]
            .into_iter()
            .filter(|path| path.extension().is_some_and(|it| it == "rs"))
            .collect(),
    }
}

/// The files under `folder` whose code has one of `words`.
fn users(folder: &str, words: &[&str]) -> Vec<String> {
    let files = rust_files(&Path::new(ROOT).join(folder));
    assert!(!files.is_empty(), "{folder}");
    let uses = |file: &&PathBuf| {
        let text = std::fs::read_to_string(file).expect("a source");
        let mut code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        code.any(|line| words.iter().any(|word| line.contains(word)))
    };
    files
        .iter()
        .filter(uses)
        .map(|file| file.strip_prefix(ROOT).expect("a prefix").display().to_string())
        .collect()
}

#[track_caller]
fn assert_lacks(folder: &str, words: &[&str]) {
    assert_eq!(users(folder, words), [""; 0], "{words:?}");
}

#[test]
fn inspect_neither_paints_nor_prints_nor_compiles() {
    assert_lacks(
        "src/inspect",
        &[
            "egui",
            "eframe",
            "println!",
            "print!",
            "tatin_compiler",
            "crate::cli",
            "crate::gui",
            "Command::new",
        ],
    );
    assert_lacks("src/embed", &["egui", "crate::gui"]);
}

#[test]
fn formats_knows_no_language_and_no_browser() {
    assert_lacks("formats/src", &["Tart", "tatin_compiler", "tatin::", "egui"]);
}

#[test]
fn each_stage_of_the_compiler_uses_only_those_before_it() {
    let stages = ["syntax", "modules", "analysis", "flow", "codegen", "link", "driver"];
    for (index, stage) in stages.iter().enumerate() {
        for later in &stages[index + 1..] {
            assert_lacks(&format!("compiler/src/{stage}"), &[&format!("crate::{later}")]);
        }
    }
}

#[test]
fn outside_the_runtime_only_the_mapping_of_a_file_is_unsafe() {
    let users: Vec<_> = ["src", "formats/src", "compiler/src"]
        .iter()
        .flat_map(|folder| users(folder, &["unsafe {", "unsafe fn", "unsafe impl"]))
        .collect();
    assert_eq!(users, ["src/inspect/elf/storage.rs"]);
}
