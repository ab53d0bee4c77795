//! `tatin sync`, on programs built through `tatin cc`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Workshop, items};

const MAIN: &str = "#include \"sub/limit.h\"\n\nint one(void)\n{\n    return 1;\n}\n\nint main(void)\n{\n    return one() > LIMIT;\n}\n";

fn project() -> Workshop {
    let workshop = Workshop::with(&[]);
    workshop.sh("mkdir -p 'mý src/sub' && echo '#define LIMIT 3' > 'mý src/sub/limit.h'");
    workshop.write("mý src/main.c", MAIN);
    workshop.sh("cd 'mý src' && $TATIN cc cc -g -c main.c && cc main.o -o ../app");
    workshop
}

/// The exit status, and the state and changed declarations of one file.
pub fn verdict(workshop: &Workshop, arguments: &str, file: &str) -> (i32, Value, Value) {
    let run = workshop.tatin(&format!("sync {arguments} --json"));
    let files: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr));
    let matching: Vec<_> = items(&files)
        .iter()
        .filter(|it| it["path"].as_str().is_some_and(|path| path.ends_with(file)))
        .collect();
    assert_eq!(matching.len(), 1, "{files}");
    (run.code.expect("a status"), matching[0]["state"].clone(), matching[0]["changed"].clone())
}

#[test]
fn only_content_counts() {
    let workshop = project();
    workshop.write("mý src/main.c", format!("\u{feff}{}", MAIN.replace('\n', "\r\n")));
    assert_eq!(verdict(&workshop, "app --strict", "main.c"), (0, json!("current"), json!([])));
    workshop.sh("cd 'mý src/sub' && cp -p limit.h old && sed -i s/3/4/ limit.h && touch -r old limit.h");
    assert_eq!(verdict(&workshop, "app", "limit.h"), (1, json!("changed"), json!([])));
}

#[test]
fn an_edit_names_its_function_and_an_insertion_blames_no_neighbour() {
    let workshop = project();
    workshop.write("mý src/main.c", MAIN.replace("return 1", "return 2"));
    assert_eq!(verdict(&workshop, "app", "main.c"), (1, json!("changed"), json!(["one"])));
    workshop
        .write("mý src/main.c", MAIN.replace("int main", "int two(void)\n{\n    return 1;\n}\n\nint main"));
    assert_eq!(verdict(&workshop, "app", "main.c"), (1, json!("changed"), json!([])));
}

#[test]
fn a_source_root_stands_for_the_whole_tree() {
    let workshop = project();
    workshop.sh("cp -r 'mý src' copy && rm copy/sub/limit.h");
    assert_eq!(verdict(&workshop, "app --source-root copy", "limit.h").1, "missing");
    workshop.sh("mv 'mý src' moved");
    assert_eq!(verdict(&workshop, "app", "main.c").1, "missing");
    assert_eq!(
        verdict(&workshop, "app --source-root moved", "moved/sub/limit.h"),
        (0, json!("current"), json!([]))
    );
}

#[test]
fn a_library_without_its_tree_is_packaged_and_a_pipe_is_not_opened() {
    let workshop = project();
    workshop.sh("ar rc lib.a 'mý src/main.o' && cd 'mý src' && rm main.c && mkfifo main.c");
    assert_eq!(verdict(&workshop, "lib.a", "main.c").1, "missing");
    workshop.sh("rm -r 'mý src'");
    assert_eq!(verdict(&workshop, "lib.a", "main.c"), (0, json!("packaged"), json!([])));
}

#[test]
fn a_tart_library_is_packaged_only_if_all_its_sources_are_absent() {
    let workshop = Workshop::with(&[]);
    workshop.sh("mkdir -p src/geo app");
    workshop.write("src/geo/most.tart", "def most(n:int) -> int { return Math.max(n, 3); }");
    workshop.write("src/geo/unused.tart", "def unused {}");
    workshop.write("app/Main.tart", "@EntryPoint def main { geo.most(1); }");
    workshop.sh("$TARTC lib src -o geo.a; $TARTC build app/Main.tart -I geo.a -o main");
    assert_eq!(verdict(&workshop, "geo.a --strict", "core/Math.tart"), (0, json!("packaged"), json!([])));
    workshop.sh("rm src/geo/most.tart");
    assert_eq!(verdict(&workshop, "main", "most.tart"), (1, json!("missing"), json!([])));
    workshop.sh("rm -r src");
    assert_eq!(verdict(&workshop, "main --strict", "most.tart"), (0, json!("packaged"), json!([])));
}

#[test]
fn unrecorded_files_fail_only_when_strict_and_no_record_is_no_answer() {
    let workshop = project();
    workshop.sh("echo 'int other(void) { return 0; }' > other.c && cc -g -c other.c && cc other.o 'mý src/main.o' -o both");
    assert_eq!(verdict(&workshop, "both", "other.c"), (0, json!("unrecorded"), json!([])));
    assert_eq!(verdict(&workshop, "both --strict", "other.c").0, 1);
    let run = workshop.tatin("sync other.o --json");
    assert_eq!((run.code, &run.stdout[..]), (Some(2), ""));
}

#[test]
fn watching_reports_each_new_answer() {
    let workshop = project();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tatin"));
    let mut watcher = command
        .args(["sync", "--watch", "--json"])
        .arg(workshop.path("app"))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut reports = BufReader::new(watcher.stdout.take().unwrap()).lines();
    let first = reports.next().unwrap().unwrap();
    workshop.write("mý src/main.c", "edited");
    let second = reports.next().unwrap().unwrap();
    watcher.kill().unwrap();
    watcher.wait().unwrap();
    assert!(
        !first.contains(r#""state":"changed""#) && second.contains(r#""state":"changed""#),
        "{first}\n{second}"
    );
}
