//! `tatin verify` on sound programs and on planted faults, and `roots` on our own tables.

use tatin::inspect::Binary;
use tatin::inspect::roots::{Place, Safepoint};
use tatin_formats::roots::{ADDRESS_OFFSET, FRAMES_SECTION, Frames, Root};

use crate::support::roots::{functions_with_errors, is_needed};
use crate::support::{Random, Workshop, column, damage, items};

fn sample(name: &str, flags: &str) -> Workshop {
    let shop = Workshop::with(&[]);
    shop.sh(&format!(
        "$TARTC build '{}/samples/{name}/Main.tart' {flags} -o program",
        env!("CARGO_MANIFEST_DIR")
    ));
    shop
}

/// Rewrites the record of the function at `start` in place. Its backtrace lines go, to make room.
fn edit_record(
    binary: &Binary,
    file: &mut [u8],
    start: u64,
    edit: impl FnOnce(&mut Frames<'_>),
) -> Option<()> {
    let (section, data) = binary.sections_named(FRAMES_SECTION)[0];
    let mut record = Frames::read(data).flatten().find(|record| record.address(section.address) == start)?;
    let room = record.table.write().len();
    record.table.places.clear();
    record.table.sites.iter_mut().for_each(|site| site.place = None);
    edit(&mut record.table);
    let mut bytes = Some(record.table.write()).filter(|bytes| bytes.len() <= room)?;
    bytes[ADDRESS_OFFSET..][..4].copy_from_slice(&record.distance.to_le_bytes());
    bytes.resize(room, 0);
    file[section.offset as usize + record.offset..][..room].copy_from_slice(&bytes);
    Some(())
}

fn set_roots(frames: &mut Frames<'_>, safepoint: &Safepoint, offsets: impl Iterator<Item = i64>) {
    let mut head = None;
    for offset in offsets {
        frames.roots.push(Root { offset: offset as i32, next: head });
        head = Some(frames.roots.len() as u32 - 1);
    }
    let offset = (safepoint.return_address - safepoint.owner()) as u32;
    frames.sites.iter_mut().filter(|site| site.offset == offset).for_each(|site| site.roots = head);
}

/// Each round takes one root from every function, which leaves less to learn from neighbours than one at a time would.
#[test]
fn removing_a_needed_root_is_caught() {
    let (mut removed, mut escaped, mut random) = (0, Vec::new(), Random(1));
    for (name, flags) in [("shapes", ""), ("json", ""), ("json", "-O")] {
        let shop = sample(name, flags);
        assert_eq!(shop.json("verify program").to_string(), "[]", "{name} {flags}");
        let binary = shop.open("program");
        let safepoints: Vec<_> =
            binary.all_safepoints().into_iter().filter(|safepoint| !safepoint.roots.is_empty()).collect();
        for _ in 0..2 {
            let (mut file, mut mutated) = (shop.read("program"), Vec::new());
            for function in safepoints.chunk_by(|a, b| a.owner() == b.owner()) {
                let safepoint = &function[random.below(function.len())];
                let place = safepoint.roots[random.below(safepoint.roots.len())].place;
                let kept = safepoint
                    .roots
                    .iter()
                    .filter(|root| root.place != place)
                    .filter_map(|root| root.place.offset());
                if is_needed(&binary, safepoint, place)
                    && edit_record(&binary, &mut file, safepoint.owner(), |frames| {
                        set_roots(frames, safepoint, kept)
                    })
                    .is_some()
                {
                    mutated.push((safepoint, place));
                }
            }
            shop.write("mutant", file);
            let caught = functions_with_errors(&shop.open("mutant"));
            removed += mutated.len();
            mutated.retain(|(safepoint, _)| !caught.contains(&safepoint.owner()));
            escaped.extend(mutated.iter().map(|(safepoint, place)| {
                format!("{name} {flags}: {place} at {:#x}", safepoint.return_address)
            }));
        }
    }
    println!("caught {} of {removed}; escaped: {escaped:?}", removed - escaped.len());
    assert!(removed > 200 && escaped.len() * 20 <= removed);
}

#[test]
fn faults_in_a_table_are_caught() {
    let shop = sample("shapes", "");
    let binary = shop.open("program");
    // A function that takes no slot's address, and fills some root's slot only after its first call.
    let subject = binary.functions().iter().find_map(|function| {
        let (safepoints, code) =
            (binary.safepoints(function), binary.disassemble(function, Default::default()));
        let first = safepoints
            .first()
            .filter(|_| !code.iter().any(|it| it.text.starts_with("lea") && it.text.contains("rsp")))?;
        let is_later = |place: &Place| first.roots.iter().all(|root| root.place != *place);
        let later = safepoints.get(1)?.roots.iter().map(|root| root.place).find(is_later)?;
        Some((first.clone(), later.offset()?))
            .filter(|_| binary.cfg(function).block_at(first.call_address()) == Some(0))
    });
    let (safepoint, unwritten) = &subject.unwrap();
    let lowest = 16 - safepoint.frame_size.unwrap() as i64;
    type Fault<'a> = &'a dyn Fn(&mut Frames<'_>);
    let faults: [(Fault<'_>, &str); 6] = [
        (&|frames| frames.sites.iter_mut().for_each(|site| site.offset += 1), "follows no call"),
        (&|frames| set_roots(frames, safepoint, [lowest - 8].into_iter()), "outside the frame"),
        (&|frames| set_roots(frames, safepoint, [4096].into_iter()), "outside the frame"),
        (&|frames| set_roots(frames, safepoint, [*unwritten].into_iter()), "never written"),
        (&|frames| frames.sites.clear(), "has no entry"),
        (&|frames| frames.frame_size += 16, "a frame of"),
    ];
    for (fault, words) in faults {
        let mut file = shop.read("program");
        edit_record(&binary, &mut file, safepoint.owner(), fault).unwrap();
        shop.write("mutant", file);
        let run = shop.tatin("verify mutant --only roots,unwind");
        assert!(run.code == Some(1) && run.stdout.contains(words), "{words}: {}", run.stdout);
    }
}

#[test]
fn our_roots_have_names_and_our_stages_print() {
    let shop = sample("shapes", "--stages");
    assert_eq!(shop.json("info program")["languages"][0], "Tart");
    assert_eq!(column(&shop.json("types program Polygon")[0]["members"], "type"), "void^, geo.Point[]");
    let roots = shop.json("roots program main");
    assert!(
        items(&roots["safepoints"])
            .iter()
            .any(|safepoint| column(&safepoint["roots"], "named_by").contains("record"))
    );
    assert!(shop.text("roots program main --frames").contains("return address"));
    for stage in ["lowered", "flow", "ssa"] {
        assert!(!items(&shop.json(&format!("cfg program main --stage {stage}"))["blocks"]).is_empty());
    }
    assert!(shop.tatin("cfg program main --stage nonesuch").stderr.contains("flow"));
}

#[test]
fn a_damaged_record_of_ours_is_an_error_and_causes_no_panic() {
    let shop = sample("shapes", "");
    let at = shop.open("program").sections_named(tatin_formats::AST_SECTION)[0].0.offset as usize + 100;
    let mut file = shop.read("program");
    file[at] ^= 1;
    shop.write("mutant", file);
    assert_eq!(shop.tatin("verify mutant --only ast").code, Some(1));
    damage::survives(&shop, "program", "tatin", 2);
}

#[test]
fn a_wrong_unwind_rule_is_caught() {
    let shop = Workshop::with(&["shapes.c"]);
    shop.sh("cc -O2 -S shapes.c; cc shapes.s -o sound; sed '/^total:/,/cfi_endproc/s/cfi_def_cfa_offset 32/cfi_def_cfa_offset 40/' shapes.s > wrong.s; cc wrong.s -o wrong");
    assert_eq!(shop.json("verify sound").to_string(), "[]");
    let run = shop.tatin("verify wrong");
    assert!(run.code == Some(1) && run.stdout.contains("error[unwind] in total"), "{}", run.stdout);
    shop.write("leaf.s", ".type f, @function; f: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 24; pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc\n");
    shop.sh("cc -c leaf.s");
    assert_eq!(shop.tatin("verify leaf.o").code, Some(1));
    assert_eq!(shop.tatin("verify sound --only roots").code, Some(2));
}

#[test]
fn what_sound_toolchains_leave_is_only_a_warning() {
    let shop = Workshop::with(&[]);
    let function = |name: &str, body: &str| {
        format!(
            ".globl {name}; .type {name}, @function; {name}: .cfi_startproc; {body}; .cfi_endproc; .size {name}, .-{name}\n"
        )
    };
    let hoisted_epilogue = "push %rbx; .cfi_def_cfa_offset 16; sub $16, %rsp; .cfi_def_cfa_offset 32; call main; add $16, %rsp; \
        test %eax, %eax; je 1f; test %edx, %edx; je 1f; .cfi_def_cfa_offset 16; pop %rbx; .cfi_def_cfa_offset 8; ret; \
        1: .cfi_def_cfa_offset 16; pop %rbx; .cfi_def_cfa_offset 8; jmp main";
    let late_rule =
        "push $1; mov %esi, %edi; .cfi_def_cfa_offset 16; call main; pop %rax; .cfi_def_cfa_offset 8; ret";
    shop.write(
        "rules.s",
        function("main", hoisted_epilogue)
            + &function("arguments", late_rule)
            + &function("landing_pad", "nop; .cfi_def_cfa_offset 64; call main; ud2")
            + &function(
                "inline_assembly",
                "push %rbx; .cfi_def_cfa_offset 16; pushfq; popfq; call main; ud2",
            ),
    );
    // Two copies of one inline function, of one size, with their instructions in different orders.
    for (file, first, second) in [("a", "mov $1, %eax", "inc %eax"), ("b", "inc %eax", "mov $1, %eax")] {
        let body = format!(".loc 1 1; {first}; .loc 1 2; {second}; ret");
        let section =
            format!(".file 1 \"{file}.c\"\n.section .text.shared, \"axG\", @progbits, shared, comdat\n");
        shop.write(&format!("{file}.s"), section + &function("shared", &body));
    }
    shop.sh("cc -c rules.s; cc -z noexecstack rules.o a.s b.s -o program");
    let findings = shop.json("verify program");
    assert_eq!(column(&findings, "function"), "main, arguments, inline_assembly, shared");
    assert_eq!(column(&findings, "severity"), "warning, warning, warning, warning");
}

#[test]
fn gcc_may_end_a_location_inside_vzeroupper() {
    let shop = Workshop::with(&[]);
    let code = "typedef float V __attribute__((vector_size(32))); void use(int);
        void f(V *v, int *p) { *v += *v; int seen = *p; use(seen + 1); use(0); }";
    shop.write("f.c", code);
    shop.sh("cc -g -O3 -mavx2 -c f.c");
    assert!(shop.text("disasm f.o f").contains("vzeroupper"));
    assert_eq!(shop.json("verify f.o").to_string(), "[]");
}

#[test]
fn planted_dwarf_faults_are_caught() {
    let faults = [
        (r"0,/\t# DW_AT_type$/s//+1/", "where no entry starts"),
        (r"0,/0x30\t# DW_AT_data_member_location/s//0xf0/", "read past the object"),
        (r"0,/\(\.LBE[0-9]*-\.LBB[0-9]*\)\t# DW_AT_high_pc/s//\1+4096/", "outside its parent"),
        (r"s/^\(\t.uleb128 .LVL[0-9]*\)\(-[^\t]*\t# Location list begin\)/\1+1\2/", "location changes"),
        (
            r"s/^\tmovl\t$-1, %eax/\t.byte 0xb8\n\t.loc 1 53 1\n\t.byte 0xff\n\t.loc 1 54 1\n\tincl %eax\n\t.byte 0/",
            "row for line",
        ),
    ];
    let shop = Workshop::with(&["shapes.c"]);
    shop.sh("cc -g -O2 -dA -S shapes.c; cc shapes.s -o sound");
    assert_eq!(shop.json("verify sound").to_string(), "[]");
    assert!(column(&shop.json("verify sound --coverage"), "function").contains("classify"));
    for (edit, words) in faults {
        shop.sh(&format!("sed '{edit}' shapes.s > wrong.s; cc wrong.s -o wrong"));
        let run = shop.tatin("verify wrong --only dwarf");
        assert!(run.code == Some(1) && run.stdout.contains(words), "{words}: {}", run.stdout);
    }
}

#[test]
fn our_own_code_has_no_findings() {
    let shop = Workshop::with(&["LargeValues.tart"]);
    let rules = concat!(env!("CARGO_MANIFEST_DIR"), "/compiler/tests/language/rules");
    for command in ["build LargeValues.tart -O", &format!("lib '{rules}'"), &format!("lib '{rules}' -O")] {
        shop.sh(&format!("$TARTC {command} -o out"));
        assert_eq!(shop.json("verify out").to_string(), "[]", "{command}");
    }
}
