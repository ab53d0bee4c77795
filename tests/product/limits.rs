//! Input at and past the stated limits, under caps on memory and processor time.

use crate::support::Workshop;

/// What a command prints on both outputs, and then its exit code.
fn capped(shop: &Workshop, megabytes: usize, command: &str) -> String {
    shop.sh(&format!(
        "ulimit -d {}; ulimit -t 120; export RAYON_NUM_THREADS=2; {command} 2>&1 && echo exit 0 || echo exit $?",
        megabytes << 10
    ))
}

#[track_caller]
fn assert_ends(said: &str, part: &str, code: i32) {
    assert!(said.contains(part) && said.ends_with(&format!("exit {code}\n")), "{part}: {said:.3000}");
}

/// A compressed section of 4 GiB of zeros: ELF's header, and a zstd frame of blocks that each repeat one byte.
fn bomb() -> Vec<u8> {
    const SIZE: u64 = 4 << 30;
    let mut bytes = [2, SIZE, 1].map(u64::to_le_bytes).concat();
    bytes.extend([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38]);
    bytes.extend([2, 0, 0x10, 0].repeat((SIZE >> 17) as usize - 1));
    bytes.extend([3, 0, 0x10, 0]);
    bytes
}

/// Points the header of the section `name` in the object `file` at [`bomb`].
fn plant_bomb(shop: &Workshop, file: &str, name: &str) {
    const COMPRESSED: u64 = 0x800;
    let index = shop.open(file).sections().find(|section| section.name == name).expect(name).index;
    let mut bytes = shop.read(file);
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    let header = u64::from_le_bytes(*bytes[0x28..].first_chunk().expect("a header")) as usize + 64 * index;
    let fields = [COMPRESSED, 0, bytes.len() as u64, bomb().len() as u64].map(u64::to_le_bytes).concat();
    bytes[header + 8..header + 40].copy_from_slice(&fields);
    shop.write(file, [bytes, bomb()].concat());
}

#[test]
fn a_section_that_decompresses_to_gigabytes_is_refused() {
    let shop = Workshop::with(&["shapes.c", "Inspected.tart"]);
    shop.write("Main.tart", "import Inspected;\n");
    shop.sh("cc -g shapes.c -o shapes; $TARTC compile Inspected.tart -o module.o; rm Inspected.tart");
    plant_bomb(&shop, "shapes", ".debug_info");
    let said = capped(&shop, 300, "$TATIN disasm shapes total");
    assert!(said.contains("call classify") && said.contains("past the limit"), "{said}");
    plant_bomb(&shop, "module.o", ".debug_tatin_ast");
    assert_ends(&capped(&shop, 300, "$TARTC check Main.tart -I module.o"), "more than the limit", 2);
}

#[test]
fn counts_larger_than_the_file_are_refused() {
    let shop = Workshop::with(&[]);
    let most = ".long 0xffffffff";
    shop.write(
        "f.s",
        format!(".section .llvm_stackmaps, \"a\"\n.long 3\n{most}\n{most}\n{most}\n.quad 0, 0, 0\n"),
    );
    shop.sh("cc -c f.s");
    assert!(capped(&shop, 300, "$TATIN roots f.o").contains("llvm_stackmaps"));
    let mut bytes = shop.read("f.o");
    // With no count of sections in the header, the first section's size is the count.
    let table = u64::from_le_bytes(*bytes[0x28..].first_chunk().unwrap()) as usize;
    bytes[0x3c..0x3e].fill(0);
    bytes[table + 32..table + 37].fill(0xff);
    shop.write("f.o", bytes);
    assert_ends(&capped(&shop, 300, "$TATIN sections f.o"), "truncated", 2);
}

#[test]
fn a_huge_source_is_not_read() {
    let shop = Workshop::with(&["shapes.c"]);
    shop.sh("cc -g shapes.c -o shapes; truncate -s 3G shapes.c Huge.tart");
    assert_ends(&capped(&shop, 300, "$TATIN disasm shapes total --source"), "shapes.c:", 0);
    shop.sh("echo > Empty.tart; $TARTC check Empty.tart");
    assert_ends(&capped(&shop, 300, "$TARTC check Huge.tart"), "at most 256 MiB", 2);
}

#[test]
fn a_name_that_demangles_without_end_stays_a_symbol() {
    let shop = Workshop::with(&[]);
    let doublings = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY".chars().map(|last| format!("S_IS{last}_S{last}_E"));
    let symbol = format!("_Z1f1AIiiE{}", doublings.collect::<String>());
    shop.write("f.s", format!(".globl {symbol}\n.type {symbol}, @function\n{symbol}: ret\n"));
    shop.sh("cc -c f.s");
    assert_ends(&capped(&shop, 300, "$TATIN functions f.o"), &symbol, 0);
}

#[test]
fn entries_nest_to_any_depth() {
    const DEPTH: usize = 100_000;
    let shop = Workshop::with(&[]);
    let abbreviations = ".byte 1,0x11,1,0,0, 2,0x39,1,3,8,0,0, 3,0x13,0,3,8,0x0b,0x0b,0,0, 0";
    let entries =
        format!(".byte 1\n.rept {DEPTH}\n.byte 2,'n',0\n.endr\n.byte 3,'t',0,8\n.fill {DEPTH}+1,1,0");
    shop.write("f.s", format!(".section .debug_abbrev\n{abbreviations}\n.section .debug_info\nunit: .long end-unit-4\n.value 4\n.long 0\n.byte 8\n{entries}\nend:\n"));
    shop.sh("cc -c f.s");
    assert_ends(&capped(&shop, 300, "$TATIN types f.o"), "n::t", 0);
    assert_ends(&capped(&shop, 300, "$TATIN verify f.o"), "0 errors", 0);
    assert_ends(&capped(&shop, 300, "$TATIN dwarf f.o --offset 0 --json > /dev/null"), "", 0);
}

#[test]
fn a_tree_for_embed_may_be_deep_but_not_endless() {
    let shop = Workshop::with(&["shapes.c"]);
    shop.sh("cc shapes.c -o shapes");
    for (depth, said, code) in [(19_000, "", 0), (2_000_000, "deep", 2)] {
        let root = r#"{"kind": "A", "children": ["#.repeat(depth) + &"]}".repeat(depth);
        shop.write("tree.json", format!(r#"{{"language": "l", "module": "m", "root": {root}}}"#));
        assert_ends(&capped(&shop, 1500, "$TATIN embed shapes --ast tree.json"), said, code);
    }
    assert_ends(&capped(&shop, 300, "$TATIN ast shapes --json | wc -c"), "", 0);
}

#[test]
fn generated_tart_compiles_and_what_is_past_a_limit_is_refused() {
    let shop = Workshop::with(&[]);
    let branches: String = (0..2_000).map(|key| format!("if n == {key} {{ n = 3; }} else ")).collect();
    for (body, said, code) in [
        ("n = 0;".into(), "", 0),
        (format!("n = n{} - 4998;", " + n".repeat(4_999)), "", 2),
        (format!("{branches}{{}}"), "", 3),
        ("n ^= 1;\n".repeat(50_001), "", 0),
        (format!("n = n{};", " + n".repeat(1_000_000)), "deep", 1),
        (format!("n = {}1;", "(".repeat(1_000_000)), "nest", 1),
    ] {
        let main = format!(
            "@EntryPoint def main(args:String[]) -> int {{\nvar n = args.size;\n{body}\nreturn n; }}"
        );
        shop.write("Main.tart", main);
        assert_ends(&capped(&shop, 2000, "$TARTC run Main.tart"), said, code);
    }
}
