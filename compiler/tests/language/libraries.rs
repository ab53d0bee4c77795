//! Importing from libraries, staleness, and the cache.

use std::fs;
use std::process::Command;

use tatin_compiler::driver::{self, Options, Outcome};

use crate::support::{Mode, Project, assert_succeeded, options, rendered, run};

const POINT: &str = "/// A place.
class Point {
  static let SIDES = 4;
  var x:int;
  var label:String;
  def construct(x:int) { self.x = x; label = \"p\" + x; }
  def moved(by:int) -> Point { return Point(x + by); }
  def pair[%T](other:T) -> (Point, T) { return self, other; }
  macro shown(value:int) -> String { return label + \" \" + Debug.stringify(value); }
}
";
const LINE: &str = "class Line {
  let end = Point(2).moved(3);
  def length -> int { return end.x * Point.SIDES; }
}
";
const MAIN: &str = "import geo.Line;
@EntryPoint def main {
  let line = Line();
  tart.io.Console.cout.write(line.length(), \" \", line.end.pair(true)[1], \" \", line.end.shown(1 + 1));
}
";
const OUTPUT: &str = "20 True p5 1 + 1";

/// A project with `geo.a` built from `src`, and the options that import it.
fn project() -> (Project, Options) {
    let project =
        Project::new(&[("src/geo/Point.tart", POINT), ("src/geo/Line.tart", LINE), ("app/Main.tart", MAIN)]);
    assert_succeeded(&driver::library(&project.path("src"), &project.path("geo.a"), &options()));
    let options = Options { search: vec![project.path("geo.a")], ..options() };
    (project, options)
}

/// Each module, and the first word of where its code came from.
fn provenance(outcome: &Outcome) -> String {
    assert_succeeded(outcome);
    outcome.explanation.iter().map(|line| line.split(" (").next().unwrap()).collect::<Vec<_>>().join(", ")
}

fn tool(project: &Project, command: &[&str]) {
    assert!(
        Command::new(command[0])
            .args(&command[1..])
            .current_dir(project.path(""))
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn a_library_is_whole_without_its_source() {
    let (project, options) = project();
    fs::remove_dir_all(project.path("src")).unwrap();
    let outcome = project.build(&options);
    assert_eq!(provenance(&outcome), "Main: source, geo.Line: library, geo.Point: library");
    assert_eq!(rendered(&outcome), "");
    for mode in Mode::ALL {
        assert_eq!(
            project.output(&Options { optimize: mode.options().optimize, ..options.clone() }, mode),
            OUTPUT
        );
    }
}

#[test]
fn line_ends_and_times_are_not_changes() {
    let (project, options) = project();
    project.write("src/geo/Point.tart", format!("\u{feff}{}", POINT.replace('\n', "\r\n")));
    assert!(provenance(&project.build(&Options { frozen: true, ..options })).ends_with("geo.Point: library"));
}

#[test]
fn an_edit_that_keeps_size_and_time_is_used_with_a_note() {
    let (project, options) = project();
    let source = project.path("src/geo/Point.tart");
    let time = source.metadata().unwrap().modified().unwrap();
    project.write("src/geo/Point.tart", POINT.replace("x + by", "x * by"));
    fs::File::open(&source).unwrap().set_modified(time).unwrap();
    for point in ["source", "cache"] {
        let outcome = project.build(&options);
        assert!(provenance(&outcome).ends_with(&format!("geo.Line: library, geo.Point: {point}")));
        assert!(rendered(&outcome).starts_with("note: `geo.Point` in "), "{}", rendered(&outcome));
    }
    assert_eq!(run(&project.path("main"), Mode::Plain).output, "24 True p6 1 + 1");
    let frozen = project.build(&Options { frozen: true, ..options });
    assert!(!frozen.succeeded && rendered(&frozen).starts_with("error: `geo.Point` in "));
}

#[test]
fn sources_are_found_after_the_whole_tree_has_moved_and_a_copy_does_not_reach_back() {
    let (project, options) = project();
    project.write("src/geo/Point.tart", POINT.replace("= 4", "= 5"));
    fs::create_dir_all(project.path("copy")).unwrap();
    fs::copy(project.path("geo.a"), project.path("copy/geo.a")).unwrap();
    let copy = Options { search: vec![project.path("copy/geo.a")], ..options };
    assert_eq!(project.output(&copy, Mode::Plain), OUTPUT);
    fs::rename(project.path("src"), project.path("copy/src")).unwrap();
    assert_eq!(project.output(&copy, Mode::Plain), "25 True p5 1 + 1");
}

#[test]
fn a_module_whose_import_changed_is_rebuilt_from_its_tree() {
    let edits = [
        ("var x:int;", "var before:int = 9; var x:int;", OUTPUT),
        ("SIDES = 4", "SIDES = 3", "15 True p5 1 + 1"),
        ("moved(by:int)", "moved(by:int8)", OUTPUT),
    ];
    for (old, new, output) in edits {
        let (project, mut options) = project();
        fs::remove_dir_all(project.path("src")).unwrap();
        project.write("newer/geo/Point.tart", POINT.replace(old, new));
        options.search.push(project.path("newer"));
        let outcome = project.build(&options);
        assert_eq!(
            outcome.explanation[1],
            "geo.Line: source (from its stored tree: `geo.Point` has changed)"
        );
        assert_eq!(run(&project.path("main"), Mode::Stress).output, output);
    }
}

#[test]
fn a_module_that_no_longer_compiles_is_named_with_its_import() {
    let (project, options) = project();
    fs::remove_file(project.path("src/geo/Line.tart")).unwrap();
    project.write("src/geo/Point.tart", POINT.replace("moved", "shifted"));
    let outcome = project.build(&options);
    let said = rendered(&outcome);
    assert!(
        !outcome.succeeded && said.contains("no longer compiles, now that `geo.Point` has changed"),
        "{said}"
    );
    assert!(said.contains("`geo.Line` in ") && said.contains("Line.tart):2:"), "{said}");
}

#[test]
fn only_what_an_edit_affects_is_compiled_again() {
    let (project, _) = project();
    for optimize in [false, true] {
        let options = Options { search: vec![project.path("src")], optimize, ..options() };
        let after = |text: &str| {
            project.write("src/geo/Point.tart", text);
            provenance(&project.build(&options))
        };
        assert_eq!(after(POINT), "Main: source, geo.Line: source, geo.Point: source");
        assert_eq!(after(POINT), "Main: cache, geo.Line: cache, geo.Point: cache");
        // With -O, `moved` has been inlined.
        let users = if optimize { "source" } else { "cache" };
        assert!(
            after(&POINT.replace("x + by", "by + x + 1"))
                .ends_with(&format!("geo.Line: {users}, geo.Point: source"))
        );
        assert_eq!(run(&project.path("main"), Mode::Plain).output, "24 True p6 1 + 1");
        assert!(after(&POINT.replace("label + \" \"", "\"\"")).starts_with("Main: source"));
        assert_eq!(run(&project.path("main"), Mode::Plain).output, "20 True 1 + 1");
    }
}

#[test]
fn a_new_module_that_hides_another_is_noticed() {
    let main = "@EntryPoint def main { tart.io.Console.cout.write(Math.max(1, 2)); }";
    let project = Project::new(&[("app/Main.tart", main)]);
    assert_eq!(project.output(&options(), Mode::Plain), "2");
    project.write("app/Math.tart", "namespace Math { def max(a:int, b:int) -> int { return 9; } }");
    assert_eq!(project.output(&options(), Mode::Plain), "9");
}

#[test]
fn a_program_cannot_change_what_a_name_means_in_a_library() {
    let (project, options) = project();
    project.write("app/Point.tart", "class Point {}");
    assert_eq!(project.output(&Options { frozen: true, ..options.clone() }, Mode::Plain), OUTPUT);
    project.write("src/geo/Line.tart", LINE.replace('3', "4"));
    assert_eq!(project.output(&options, Mode::Plain), "24 True p6 1 + 1");
}

#[test]
fn code_that_was_compiled_against_a_library_is_not_reused_with_its_source() {
    let project = Project::new(&[
        ("src/geo/most.tart", "def most[%T](value:T) -> int { return Math.max(value, 3); }"),
        ("app/Math.tart", "namespace Math { def max(a:int, b:int) -> int { return 9; } }"),
        ("app/Main.tart", "@EntryPoint def main { tart.io.Console.cout.write(geo.most(1)); }"),
    ]);
    assert_succeeded(&driver::library(&project.path("src"), &project.path("geo.a"), &options()));
    for (search, output) in [("geo.a", "3"), ("src", "9")] {
        assert_eq!(
            project.output(&Options { search: vec![project.path(search)], ..options() }, Mode::Plain),
            output
        );
    }
}

#[test]
fn a_module_that_has_joined_the_sources_of_a_library_is_found_there() {
    let (project, options) = project();
    project.write("src/geo/Line.tart", LINE.replace("Point.SIDES", "sides()"));
    project.write("src/geo/sides.tart", "def sides -> int { return 3; }");
    let said = rendered(&project.build(&options));
    assert!(said.contains("`geo.sides` in ") && said.contains("sides.tart is new"), "{said}");
    assert_eq!(project.output(&options, Mode::Plain), "15 True p5 1 + 1");
}

#[test]
fn a_new_module_in_its_own_package_makes_a_library_stale() {
    let (project, options) = project();
    project.write("src/geo/Line.tart", LINE.replace("Point.SIDES", "Math.max(1, 4)"));
    assert_succeeded(&driver::library(&project.path("src"), &project.path("geo.a"), &options));
    project.write("src/geo/Math.tart", "namespace Math { def max(a:int, b:int) -> int { return 9; } }");
    assert_eq!(project.output(&options, Mode::Plain), "45 True p5 1 + 1");
    assert!(!project.build(&Options { frozen: true, ..options }).succeeded);
}

#[test]
fn a_merged_object_is_replaced_whole_when_a_part_is_stale() {
    let (project, _) = project();
    tool(&project, &["ld", "-r", "--whole-archive", "geo.a", "-o", "merged.o"]);
    project.write("src/geo/Line.tart", LINE.replace('3', "4"));
    let options = Options { search: vec![project.path("merged.o")], ..options() };
    assert_eq!(project.output(&options, Mode::Plain), "24 True p6 1 + 1");
}

#[test]
fn a_damaged_program_in_the_cache_is_linked_again() {
    let (project, options) = project();
    let build = || driver::build_to_run(&[project.path("app/Main.tart")], &options).1.unwrap().path;
    fs::write(build(), "").unwrap();
    assert_eq!(run(&build(), Mode::Plain).output, OUTPUT);
}

#[test]
fn a_name_means_the_same_when_its_code_is_copied_out_of_an_object_or_a_library() {
    let project = Project::new(&[
        ("base/Math.tart", "namespace Math { def max(a:int, b:int) -> int { return 9; } }"),
        ("src/plain.tart", "def plain -> int { return Math.max(1, 2); }"),
        ("src/generic.tart", "def generic[%T](value:T) -> int { return Math.max(value, 2); }"),
        ("app/Main.tart", "@EntryPoint def main { tart.io.Console.cout.write(plain(), generic(1)); }"),
    ]);
    let with = |names: &[&str]| Options {
        search: names.iter().map(|name| project.path(name)).collect(),
        optimize: true,
        ..options()
    };
    assert_succeeded(&driver::library(&project.path("base"), &project.path("base.a"), &options()));
    assert_succeeded(&driver::library(&project.path("src"), &project.path("src.a"), &with(&["base.a"])));
    let (source, object) = (project.path("src/generic.tart"), project.path("generic.o"));
    assert_succeeded(&driver::compile(&source, &object, None, &with(&["base.a"])));
    assert_eq!(project.output(&with(&["base.a", "generic.o", "src.a"]), Mode::Plain), "99");
    project.write("src/plain.tart", "def plain -> int { return Math.max(1, 2) - 1; }");
    assert_eq!(project.output(&with(&["base.a", "generic.o", "src.a"]), Mode::Plain), "89");
}

#[test]
fn pages_are_made_from_a_library_alone() {
    let (project, options) = project();
    fs::remove_dir_all(project.path("src")).unwrap();
    assert_succeeded(&driver::document(Some(&project.path("geo.a")), &project.path("html"), &options));
    let page = |name: &str| fs::read_to_string(project.path("html").join(name)).unwrap();
    assert!(page("index.html").contains("<a href=\"./geo.Point.html\">Point</a><td><p>A place.</p>"));
    assert!(
        page("geo.Point.html")
            .contains("<b>pair</b>[%T](other:T) -&gt; (<a href=\"./geo.Point.html#Point\">Point</a>, T)")
    );
}

#[test]
fn a_large_module_is_imported_from_its_outline_and_rebuilt_from_its_whole_tree() {
    let filler = format!("def filler(n:int) {{\n{}}}\n", "if false { n = n * n + n; }\n".repeat(5_000));
    let (project, mut options) = project();
    project.write("src/geo/Line.tart", [LINE, &filler].concat());
    assert_succeeded(&driver::library(
        &project.path("src"),
        &project.path("geo.a"),
        &crate::support::options(),
    ));
    fs::remove_dir_all(project.path("src")).unwrap();
    let library = tatin_compiler::modules::Library::open(&project.path("geo.a")).unwrap();
    let sizes = [library.outline("geo.Line"), library.record("geo.Line").ok()]
        .map(|it| it.unwrap().tree.unwrap().size());
    assert!(sizes[0] * 100 < sizes[1], "{sizes:?}");
    for optimize in [false, true] {
        assert_eq!(
            project.output(&Options { optimize, frozen: true, ..options.clone() }, Mode::Plain),
            OUTPUT
        );
    }
    project.write("newer/geo/Point.tart", POINT.replace("= 4", "= 3"));
    options.search.push(project.path("newer"));
    assert_eq!(project.output(&options, Mode::Plain), "15 True p5 1 + 1");
}

#[test]
fn the_same_inputs_give_the_same_bytes() {
    let ((one, options), (other, _)) = (project(), project());
    assert!(fs::read(one.path("geo.a")).unwrap() == fs::read(other.path("geo.a")).unwrap());
    let build = |no_cache| {
        assert_succeeded(&one.build(&Options { no_cache, ..options.clone() }));
        fs::read(one.path("main")).unwrap()
    };
    assert!(build(false) == build(false) && build(false) == build(true));
}

#[test]
fn builds_may_run_at_once() {
    let (project, _) = project();
    let options = Options { search: vec![project.path("src")], ..options() };
    let outputs = ["a", "b", "c", "d"].map(|name| project.path(name));
    std::thread::scope(|scope| {
        for output in &outputs {
            scope.spawn(|| {
                assert_succeeded(&driver::build(&[project.path("app/Main.tart")], output, &options))
            });
        }
    });
    outputs.iter().for_each(|output| assert_eq!(run(output, Mode::Plain).output, OUTPUT));
}

#[test]
fn objects_can_be_linked_archived_merged_and_compressed() {
    let (project, _) = project();
    let sources = Options { search: vec![project.path("src")], ..options() };
    for name in ["Point", "Line"] {
        let (object, depfile) = (project.path(&format!("{name}.o")), project.path("rule.d"));
        assert_succeeded(&driver::compile(
            &project.path(&format!("src/geo/{name}.tart")),
            &object,
            Some(&depfile),
            &sources,
        ));
    }
    assert!(
        fs::read_to_string(project.path("rule.d"))
            .unwrap()
            .lines()
            .next()
            .unwrap()
            .ends_with("src/geo/Point.tart")
    );
    fs::remove_dir_all(project.path("src")).unwrap();
    tool(&project, &["ar", "rcs", "own.a", "Point.o", "Line.o"]);
    tool(&project, &["ld", "-r", "Point.o", "Line.o", "-o", "merged.o"]);
    tool(&project, &["objcopy", "--compress-debug-sections", "geo.a", "small.a"]);
    for given in [&["Point.o", "Line.o"][..], &["own.a"], &["merged.o"], &["small.a"]] {
        let inputs: Vec<_> = ["app/Main.tart"].iter().chain(given).map(|name| project.path(name)).collect();
        let outcome = driver::build(&inputs, &project.path("main"), &options());
        assert!(provenance(&outcome).ends_with("geo.Line: library, geo.Point: library"), "{given:?}");
        assert_eq!(run(&project.path("main"), Mode::Stress).output, OUTPUT);
    }
}

#[test]
fn an_unusable_library_is_named_with_the_module_and_the_cause() {
    let (project, options) = project();
    let whole = fs::read(project.path("geo.a")).unwrap();
    let record = whole.windows(4).position(|window| window == b"TMOD").unwrap();
    let edited = |at: usize| [&whole[..at], &[whole[at] ^ 0x40], &whole[at + 1..]].concat();
    tool(&project, &["strip", "-g", "geo.a"]);
    let cases = [
        (fs::read(project.path("geo.a")).unwrap(), "stripped"),
        (edited(record + 100), "checksum"),
        (edited(record + 4), "format version 65"),
        (whole[..record].to_vec(), "cut short"),
    ];
    for (bytes, cause) in cases {
        project.write("geo.a", bytes);
        let outcome = project.build(&options);
        let said = rendered(&outcome);
        assert!(outcome.is_unanswerable && outcome.diagnostics.len() == 1, "{said}");
        assert!(said.contains("geo.a") && said.contains("`geo.Line`") && said.contains(cause), "{said}");
    }
}

#[test]
fn a_library_is_finished_again_for_this_processor() {
    let count = "def count(n:uint64) -> uint64 { return BitTricks.leadingZeroes(n); }";
    let main = "@EntryPoint def main { tart.io.Console.cout.write(count(1)); }";
    let project = Project::new(&[("src/count.tart", count), ("app/Main.tart", main)]);
    assert_succeeded(&driver::library(&project.path("src"), &project.path("count.a"), &options()));
    fs::remove_dir_all(project.path("src")).unwrap();
    for native_cpu in [false, true] {
        let options =
            Options { search: vec![project.path("count.a")], native_cpu, frozen: true, ..options() };
        assert_eq!(project.output(&options, Mode::Plain), "63");
        let listing = Command::new("objdump")
            .arg("--disassemble=count(uint64)")
            .arg(project.path("main"))
            .output()
            .unwrap();
        let has_lzcnt = String::from_utf8(listing.stdout).unwrap().contains("lzcnt");
        assert_eq!(has_lzcnt, native_cpu && std::arch::is_x86_feature_detected!("lzcnt"));
    }
}

#[test]
fn a_failed_build_leaves_the_old_output_and_no_source_is_overwritten() {
    let (project, options) = project();
    assert_eq!(project.output(&options, Mode::Plain), OUTPUT);
    project.write("app/Main.tart", "@Extern(\"nowhere\") def f; @EntryPoint def main { f(); }");
    assert!(rendered(&project.build(&options)).contains("nowhere"));
    assert_eq!(run(&project.path("main"), Mode::Plain).output, OUTPUT);
    let main = project.path("app/Main.tart");
    assert!(driver::build(std::slice::from_ref(&main), &main, &options).is_unanswerable);
}

#[test]
fn separate_programs_can_be_checked_together() {
    let project = Project::new(&[("a/Main.tart", "def f { one(); }"), ("b/Main.tart", "def f { other(); }")]);
    let files = ["a/Main.tart", "b/Main.tart"].map(|name| project.path(name));
    assert_succeeded(&driver::check_syntax(&files));
    let messages: Vec<_> =
        driver::check(&files, &options()).diagnostics.into_iter().map(|it| it.message).collect();
    assert_eq!(messages, ["cannot find `one` here", "cannot find `other` here"]);
}

#[test]
fn a_program_has_exactly_one_entry_point() {
    for (main, cause) in
        [("", "no entry point"), ("@EntryPoint def a {} @EntryPoint def b {}", "`Main.a`, `Main.b`")]
    {
        assert!(rendered(&Project::new(&[("app/Main.tart", main)]).build(&options())).contains(cause));
    }
}

#[test]
fn overloads_share_a_comment_and_overrides_inherit_one() {
    let (project, options) = project();
    project.write("art/Brush.tart", "interface Brush {\n/// Paints with a `Pen`.\ndef paint;\n}");
    project.write(
        "art/Pen.tart",
        "class Pen : Brush {\ndef paint {}\n/// Fills.\ndef fill {}\ndef fill(n:int) {}\n}",
    );
    assert_succeeded(&driver::document(Some(&project.path("art")), &project.path("html"), &options));
    let page = fs::read_to_string(project.path("html/Pen.html")).unwrap();
    assert!(page.contains("Paints with a <a href=\"./Pen.html#Pen\"><code>Pen</code></a>."), "{page}");
    assert_eq!(page.matches("<section").count(), 3, "{page}");
}
