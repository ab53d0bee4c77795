//! Files that are broken, or that name things they should not.

use tatin_compiler::driver::{self, Options};

use crate::support::{Workshop, damage};

#[test]
fn a_file_that_cannot_be_opened_gets_one_line() {
    let shop = Workshop::with(&["shapes.c"]);
    shop.sh("cc shapes.c -o whole; head -c 3000 whole > cut; head -c 10 whole > stub; : > empty; mkfifo pipe; mkdir folder");
    let causes = [
        ("cut", "truncated"),
        ("stub", "truncated"),
        ("shapes.c", "not an ELF"),
        ("absent", "No such file"),
        ("empty", "empty"),
        ("pipe", "not a regular"),
        ("folder", "not a regular"),
    ];
    for (file, cause) in causes {
        for command in ["info", "functions", "disasm", "roots", "verify"] {
            let run = shop.tatin(&format!("{command} {file} --json"));
            assert_eq!((run.code, &run.stdout[..], run.stderr.lines().count()), (Some(2), "", 1));
            assert!(run.stderr.contains(file) && run.stderr.contains(cause), "{}", run.stderr);
        }
    }
}

#[test]
fn pipes_and_devices_that_dwarf_names_are_not_read() {
    let shop = Workshop::with(&[]);
    shop.write(
        "f.c",
        "#line 1 \"pipe\"\nint f(void) { return 1; }\n#line 1 \"/dev/zero\"\nint g(void) { return 2; }\n",
    );
    shop.sh("cc -g -gsplit-dwarf -c f.c; rm f.dwo; mkfifo pipe f.dwo f.o.dwp");
    let run = shop.tatin("disasm f.o --source");
    assert!(
        run.code == Some(0) && run.stdout.contains("pipe:1") && run.stdout.contains("/dev/zero:1"),
        "{}",
        run.stdout
    );
}

#[test]
fn escapes_in_names_stay_text() {
    let shop = Workshop::with(&[]);
    shop.write("f.c", "const char *s = \"\\033[2J\";\nint AAAAAAAA(void) { return *s; } /* \u{1b}[2J */\n");
    shop.sh("cc -g -c f.c");
    let mut bytes = shop.read("f.o");
    while let Some(at) = bytes.windows(8).position(|window| window == b"AAAAAAAA") {
        bytes[at..at + 8].copy_from_slice(b"\x1b[2J\"<a\xff");
    }
    shop.write("f.o", bytes);
    for command in [
        "functions f.o -d",
        "globals f.o",
        "disasm f.o -S",
        "dwarf f.o --offset 0",
        "xrefs f.o s",
        "cfg f.o 0x0 --format svg",
        "cfg f.o 0x0 --format dot",
    ] {
        let text = shop.text(command);
        assert!(text.contains("[2J") && !text.contains('\u{1b}'), "{command}: {text}");
        assert!(!(command.ends_with("svg") && text.contains("<a\\")), "{text}");
    }
}

#[test]
fn a_type_that_points_to_itself_ends() {
    let shop = Workshop::with(&[]);
    let abbreviations =
        ".byte 1,0x11,1,0,0, 2,0x34,0,3,8,0x49,0x13,2,0x18,0,0, 3,0x26,0,0x49,0x13,0x47,0x13,0,0, 0";
    let entries = ".byte 1,2\n.asciz \"g\"\n.long loop-unit\n.byte 9,3\n.quad g\nloop: .byte 3\n.long loop-unit, loop-unit\n.byte 0";
    let data = ".data\n.globl g\n.type g,@object\n.size g,8\ng: .quad 1";
    shop.write("f.s", format!("{data}\n.section .debug_abbrev\n{abbreviations}\n.section .debug_info\nunit: .long end-unit-4\n.value 4\n.long 0\n.byte 8\n{entries}\nend:\n"));
    shop.sh("cc -c f.s");
    assert_eq!(shop.json("globals f.o")[0]["type"], "const ?");
    assert!(shop.text("dwarf f.o --offset 0").contains("DW_TAG_const_type"));
}

#[test]
fn random_damage_to_c_causes_no_panic() {
    let shop = Workshop::with(&["shapes.c"]);
    shop.sh("cc -g -O2 shapes.c -o linked; cc -gdwarf-4 -O2 -c shapes.c -o object; ar rc archive object");
    for (file, target) in [("linked", ""), ("linked", "debug"), ("object", ""), ("archive", "")] {
        damage::survives(&shop, file, target, 40);
    }
}

#[test]
fn random_damage_to_our_sections_causes_no_panic() {
    let shop = Workshop::with(&["Inspected.tart"]);
    shop.sh("$TARTC compile Inspected.tart --stages -o object");
    for target in [".debug_tatin_ast", ".debug_tatin_flow", ".tatin."] {
        damage::survives(&shop, "object", target, 8);
    }
}

#[test]
fn random_damage_to_a_library_causes_no_panic_in_the_compiler() {
    let shop = Workshop::with(&["Inspected.tart"]);
    shop.sh("mkdir source; mv Inspected.tart source; $TARTC lib source -o library.a; rm -r source");
    shop.write("Main.tart", "import Inspected;\n");
    damage::survives_with(&shop, "library.a", ".debug_tatin_ast", 20, |damaged| {
        // Another processor makes the compiler go through the whole tree.
        let options = Options {
            search: vec![damaged.to_owned()],
            native_cpu: true,
            no_cache: true,
            cache_folder: Some(concat!(env!("CARGO_TARGET_TMPDIR"), "/cache/tartc").into()),
            ..Options::default()
        };
        let outcome = driver::check(&[shop.path("Main.tart")], &options);
        outcome.diagnostics.iter().for_each(|diagnostic| _ = diagnostic.render(false));
        driver::document(Some(damaged), &shop.path("pages"), &options);
    });
}
