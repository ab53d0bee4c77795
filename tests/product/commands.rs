//! The commands that read a binary, on a small C program.

use serde_json::json;

use crate::support::{Workshop, address, column, items, named};

fn shapes(flags: &str) -> Workshop {
    let shop = Workshop::with(&["shapes.c"]);
    shop.sh(&format!("cc {flags} shapes.c -o shapes"));
    shop
}

#[test]
fn info_and_lists() {
    let shop = shapes("-g");
    let info = shop.json("info shapes");
    assert!(
        info["kind"].as_str().unwrap().ends_with("executable")
            && items(&info["tables"]).contains(&json!("dwarf"))
    );
    assert_eq!(column(&shop.json("functions shapes ssif"), "name"), "classify");
    assert_eq!(named(&shop.json("sections shapes"), ".text")["flags"], "r-x");
    assert_eq!(column(&shop.json("modules shapes"), "name"), "shapes.c");
}

#[test]
fn an_unbounded_table_ends_where_an_entry_is_no_instruction() {
    let shop = Workshop::with(&[]);
    let code =
        "f: .cfi_startproc; lea table(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax
        one: ret; two: ret; .cfi_endproc; .size f, .-f
        other: .cfi_startproc; .cfi_def_cfa_offset 64; mov $0xcccccccc, %eax; ud2; .cfi_endproc";
    let table = ".section .rodata; table: .long one-table, two-table, other+1-table";
    shop.write("f.s", format!(".globl f; .type f, @function; {code}\n{table}\n"));
    shop.sh("cc -shared -nostdlib -z noexecstack -s f.s -o f.so");
    assert_eq!(shop.text("cfg f.so f").matches("  case ").count(), 2);
}

#[test]
fn a_case_that_cannot_happen_does_not_lead_into_another_functions_cold_part() {
    let shop = Workshop::with(&[]);
    let function =
        |name: &str, code: &str| format!(".type {name}, @function; {name}: {code}; .size {name}, .-{name}\n");
    let dispatch =
        "lea table(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax; one: ret; two: ret";
    let code = function("f", dispatch) + &function("g", "jmp g.cold") + &function("g.cold", "ud2");
    shop.write("f.s", code + ".section .rodata; table: .long one-table, g.cold-table, two-table\n");
    shop.sh("cc -c f.s");
    let graph = shop.text("cfg f.o f");
    assert!(graph.contains("case 0") && !graph.contains("case 1") && graph.contains("case 2"), "{graph}");
}

#[test]
fn a_stripped_file_does_not_miss_its_shared_debug_file() {
    let shop = Workshop::with(&[]);
    shop.write("f.s", ".section .gnu_debugaltlink; .asciz \"absent.debug\"; .quad 1\n");
    shop.sh("cc -c f.s");
    assert!(shop.text("info f.o").contains("no debug information"));
}

#[test]
fn thread_locals_are_followed_in_every_model() {
    assert!(shapes("").text("disasm shapes main").contains("fs:[-0x4]  ; per_thread"));
    let shop = Workshop::with(&[]);
    shop.write(
        "f.c",
        "__thread long shown = 1, other; static __thread int hidden, second;
        void set(int n) { shown = n; } long *where(void) { return &shown; } long unrelated(void) { return other; }
        int bump(void) { return second += hidden++; } int main(void) { return 0; }",
    );
    let shared = "-fPIC -shared";
    for flags in ["", "-no-pie", "-c", "-fPIC", shared, &format!("{shared} -ftls-model=initial-exec")] {
        shop.sh(&format!("cc -O2 {flags} f.c -o out"));
        for (variable, users) in
            [("shown", &["set", "where"][..]), ("other", &["unrelated"]), ("hidden", &["bump"])]
        {
            let found = column(&shop.json(&format!("xrefs out {variable}")), "function");
            let mut found: Vec<_> = found.split(", ").collect();
            found.dedup();
            assert_eq!(found, users, "{variable} with {flags}");
        }
    }
}

#[test]
fn globals_are_decoded_through_their_types() {
    let globals = shapes("-g").json("globals shapes");
    let value = |name| named(&globals, name)["value"].as_str().unwrap();
    assert_eq!(
        value("unit"),
        "{tag = 'u', area = 1.5, sides = 4, depth = -3, colour = GREEN, next = &unit, {radius = 7, corners = {7, 0, 0}}, measure = &perimeter, last = 0}"
    );
    assert_eq!(
        [value("greeting"), value("counter"), value("per_thread")],
        [r#""hello, \"world\"\n""#, "0", "9"]
    );
    assert_eq!(named(&globals, "corners")["type"], "point[2]");
}

#[test]
fn layouts_have_holes_and_bit_fields() {
    let shop = shapes("-g");
    let shape = &shop.json("types shapes shape")[0];
    assert_eq!(column(&shape["members"], "offset"), "0, 8, 16, 16, 20, 24, 32, 40, 48");
    assert_eq!(column(&shape["holes"], "bit_size"), "56, 20, 56");
    assert_eq!(named(&shape["members"], "depth")["bit_offset"], 133);
    assert_eq!(named(&shape["members"], "measure")["type"], "int (*)(const struct shape *)");
    assert_eq!(named(&shop.json("types shapes"), "point")["size"], 8);
}

#[test]
fn equal_definitions_merge_and_different_ones_do_not() {
    let shop = Workshop::with(&[]);
    for (file, member) in [("a", "int"), ("b", "int"), ("c", "float")] {
        shop.write(&format!("{file}.c"), format!("struct s {{ {member} x; }} {file};\n"));
    }
    shop.sh("cc -g -shared a.c b.c c.c -o lib.so");
    assert_eq!((items(&shop.json("types lib.so s")).len(), items(&shop.json("types lib.so")).len()), (2, 2));
}

#[test]
fn disassembly_names_things_and_shows_source() {
    let shop = shapes("-g");
    let listing = shop.text("disasm shapes classify --source");
    for expected in
        ["call puts@plt", "; \"ten\"", "; counter", "; weight", "47 |     case 11: return bump(weight);"]
    {
        assert!(listing.contains(expected), "{expected} in {listing}");
    }
    assert!(shop.text("disasm shapes total --syntax att").contains("push %rbp"));
}

#[test]
fn graphs_have_cases_loops_and_calls_that_do_not_return() {
    let shop = shapes("-O2");
    let blocks = &shop.json("cfg shapes classify")["blocks"];
    assert!(items(blocks).iter().any(|block| column(&block["edges"], "cases").contains("[12,13]")));
    assert!(items(blocks).iter().any(|block| block["callee"] == "fail" && block["successors"] == json!([])));
    assert!(shop.text("cfg shapes total").contains(", 1 loop\n"));
    assert!(shop.text("cfg shapes total --format dot").starts_with("digraph"));
    assert!(shop.text("cfg shapes total --format svg").contains("</svg>"));
}

#[test]
fn a_jump_through_a_pointer_is_marked_not_guessed() {
    let shop = Workshop::with(&[]);
    shop.write("f.c", "int (*table[4])(void);\nint dispatch(int at) { return at < 4 ? table[at]() : 0; }\n");
    shop.sh("cc -O2 -c f.c");
    assert!(column(&shop.json("cfg f.o dispatch")["blocks"], "exit").contains("unresolved jump"));
}

#[test]
fn references_and_inline_frames() {
    let shop = shapes("-g");
    assert_eq!(column(&shop.json("xrefs shapes perimeter"), "global"), "unit");
    assert_eq!(column(&shop.json("xrefs shapes puts"), "function"), "classify");
    let references = shop.json("xrefs shapes counter");
    let write = items(&references).iter().find(|reference| reference["kind"] == "write").unwrap();
    let there = shop.json(&format!("dwarf shapes --address {:#x}", address(&write["address"])));
    assert_eq!(
        [column(&there["frames"], "function"), column(&there["frames"], "line")],
        ["bump, classify", "35, 47"]
    );
    assert!(named(&there["variables"], "weight")["location"].as_str().unwrap().starts_with("[rbp-"));
    let entry = &shop.json("dwarf shapes --name total")[0];
    assert_eq!(shop.json(&format!("dwarf shapes --offset {}", entry["offset"]))[0], *entry);
    assert!(column(&entry["children"], "name").starts_with("points, count, sum"));
}

#[test]
fn a_stripped_file_still_has_functions_and_says_what_is_missing() {
    let shop = shapes("-O2");
    let classify = shop.json("functions shapes classify")[0].clone();
    let graph = column(&shop.json("cfg shapes classify")["blocks"], "successors");
    shop.sh("strip shapes");
    let name = format!("sub_{:x}", address(&classify["address"]));
    assert_eq!(named(&shop.json("functions shapes"), &name)["size"], classify["size"]);
    assert_eq!(column(&shop.json(&format!("cfg shapes {name}"))["blocks"], "successors"), graph);
    let run = shop.tatin("types shapes");
    assert!(run.code == Some(2) && run.stderr.contains("without -g"), "{}", run.stderr);
}

#[test]
fn names_that_miss_or_are_ambiguous() {
    let shop = shapes("-g");
    let run = shop.tatin("disasm shapes clasify --json");
    assert!(run.code == Some(1) && run.stdout.is_empty() && run.stderr.contains("did you mean `classify`"));
    let run = shop.tatin("functions shapes nothing --json");
    assert_eq!((run.code, &run.stdout[..]), (Some(1), "[]\n"));
    shop.sh("for n in a b; do echo \"static int twin(void) { return 1; } int $n(void) { return twin(); }\" > $n.c; done; cc -shared a.c b.c -o lib.so");
    let run = shop.tatin("cfg lib.so twin");
    assert!(run.code == Some(2) && run.stderr.matches("  twin").count() == 2, "{}", run.stderr);
}

#[test]
fn a_closed_pipe_is_quiet() {
    assert_eq!(
        shapes("-static")
            .sh("($TATIN disasm shapes; echo $? >&2) 2>status | head -c 1 >/dev/null; cat status"),
        "0\n"
    );
}

#[test]
fn a_table_is_found_through_copies_and_spills_of_its_address() {
    let shop = Workshop::with(&[]);
    let prologue = "lea table(%rip), %rax; mov %rax, %rbx; mov %rbx, -8(%rsp); xor %ebx, %ebx";
    let wait = "1: dec %esi; jne 1b\n".repeat(8);
    let dispatch = "mov -8(%rsp), %rcx; and $3, %edi; jmp *(%rcx,%rdi,8); 2: ret; 3: ud2";
    shop.write("f.s", format!(".type f,@function\nf: {prologue}\n{wait}{dispatch}\n.size f,.-f\n.data\ntable: .quad 2b, 3b, 2b, 2b\n"));
    shop.sh("cc -c f.s");
    let graph = shop.text("cfg f.o f");
    assert!(graph.contains("case 0, 2, 3") && graph.contains("case 1\n"), "{graph}");
}

#[test]
fn a_slip_on_the_command_line_is_named() {
    let shop = shapes("-g");
    for (arguments, advice) in [
        ("disassm shapes", "did you mean `disasm`?"),
        ("fucntions", "did you mean `functions`?"),
        ("objdump shapes", "neither a command nor a file"),
        ("shapes info", "tatin info shapes"),
        ("shapes main", "--goto main"),
        ("disasm shapes main --source --source-root nowhere", "not a folder"),
        ("shapes --source-root nowhere", "not a folder"),
    ] {
        let run = shop.tatin(arguments);
        assert!(run.code == Some(2) && run.stderr.contains(advice), "{arguments}: {}", run.stderr);
    }
}
