//! Binaries that others built, against llvm-symbolizer and gdb, and from end to end.

use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;
use tatin::inspect::verify::{Check, Severity};
use tatin::inspect::{Binary, Disassembler, Exit, Syntax, demangle};

use crate::debian::{self, LIBC, LIBSTDCXX, PYTHON};
use crate::support::{Random, Workshop, items};

#[test]
fn inline_frames_agree_with_llvm_symbolizer() {
    const SAMPLES: usize = 3000;
    for path in [Path::new(PYTHON), Path::new(LIBSTDCXX), Path::new(LIBC), &debian::rust_libstd()] {
        let (binary, shop, mut random) = (debian::open(path), Workshop::with(&[]), Random(7));
        let functions = binary.distinct_functions();
        let pick = |_| {
            let function = functions[random.below(functions.len())];
            function.address + random.below(function.size.max(1) as usize) as u64
        };
        let addresses: Vec<u64> = (0..SAMPLES).map(pick).collect();
        shop.write(
            "addresses",
            addresses.iter().map(|address| format!("{address:#x}\n")).collect::<String>(),
        );
        let answers = shop.sh(&format!(
            "llvm-symbolizer-22 --no-demangle --output-style=JSON --obj={} < addresses",
            path.display()
        ));
        let mut inlined = 0;
        for (&address, answer) in addresses.iter().zip(answers.lines()) {
            let answer: Value = serde_json::from_str(answer).unwrap();
            let (theirs, ours) = (items(&answer["Symbol"]), binary.frames_at(address));
            let place = format!("{} at {address:#x}: {ours:#?} against {theirs:#?}", path.display());
            assert_eq!(ours.len(), theirs.len(), "{place}");
            inlined += ours.len() - 1;
            for (depth, (ours, theirs)) in
                ours.iter().zip(theirs).enumerate().filter(|(_, (_, theirs))| theirs["Line"] != 0)
            {
                let position = ours.position.as_ref().expect(&place);
                let file = Path::new(theirs["FileName"].as_str().unwrap());
                assert!(
                    theirs["Line"] == position.line
                        && theirs["Column"] == position.column
                        && file.ends_with(&*position.file),
                    "{place}"
                );
                // For the outermost frame it prints whichever alias the symbol table has.
                let name = theirs["FunctionName"].as_str().unwrap();
                let name = demangle(name).unwrap_or(name.into());
                // glibc links its functions under other names than those in its source.
                assert!(
                    depth + 1 == answer["Symbol"].as_array().unwrap().len()
                        || path == LIBC
                        || ours.function.as_ref().unwrap().ends_with(&name),
                    "{place}"
                );
            }
        }
        println!("{}: {SAMPLES} addresses, {inlined} inlined frames", path.display());
        assert_eq!(answers.lines().count(), SAMPLES);
    }
}

/// Prints the size of each type named in a file, and the place of each field in bits.
const GDB_SCRIPT: &str = r#"
import gdb, json
for name in open("names").read().splitlines():
    try:
        kind = gdb.lookup_type(name).strip_typedefs()
    except gdb.error:
        print("null")
        continue
    fields = [[field.bitpos, field.bitsize or 8 * field.type.sizeof] for field in kind.fields() if getattr(field, "bitpos", None) is not None]
    print(json.dumps([kind.sizeof, sorted(fields)]))
"#;

#[test]
fn struct_layouts_agree_with_gdb() {
    for (path, keyword) in [(PYTHON, "struct "), (LIBC, "struct "), (LIBSTDCXX, "")] {
        let (binary, shop) = (debian::open(path), Workshop::with(&[]));
        let types = binary.types();
        let unique =
            types.chunk_by(|a, b| a.name == b.name).filter(|same| same.len() == 1).map(|same| &same[0]);
        let structs: Vec<_> = unique
            .filter(|summary| matches!(summary.kind.keyword(), "struct" | "class") && summary.name.len() < 60)
            .take(400)
            .collect();
        shop.write(
            "names",
            structs.iter().map(|summary| format!("{keyword}{}\n", summary.name)).collect::<String>(),
        );
        shop.write("layouts.py", GDB_SCRIPT);
        let mut compared = 0;
        for (summary, line) in structs
            .iter()
            .zip(shop.sh(&format!("gdb -nx -batch -iex 'set auto-load off' -x layouts.py {path}")).lines())
        {
            let Some((size, theirs)) = serde_json::from_str::<Option<(u64, Vec<[u64; 2]>)>>(line).unwrap()
            else {
                continue;
            };
            let layout = binary.type_layout(summary.entry).unwrap();
            let mut ours: Vec<[u64; 2]> = layout
                .members
                .iter()
                .filter_map(|member| member.extent())
                .map(|bits| [bits.offset, bits.size])
                .collect();
            ours.sort_unstable();
            assert_eq!((layout.size, ours), (Some(size), theirs), "{} in {path}", summary.name);
            compared += 1;
        }
        println!("{path}: {compared} layouts");
        assert!(compared > 100, "{path}: only {compared} layouts were compared");
    }
}

/// `TATIN_BIG_BINARY` names one more, such as a kernel.
#[test]
fn every_function_is_decoded_and_graphed() {
    for path in [PYTHON.to_owned(), LIBC.to_owned()].into_iter().chain(std::env::var("TATIN_BIG_BINARY")) {
        let binary = debian::open(&path);
        let functions = binary.distinct_functions();
        let faults: Vec<String> =
            functions.par_iter().filter_map(|function| fault_in(&binary, function)).collect();
        println!("{path}: {} functions", functions.len());
        assert!(functions.len() > 3000);
        assert_eq!((faults, binary.damage()), (Vec::new(), Vec::new()), "{path}");
    }
}

fn fault_in(binary: &Binary, function: &tatin::inspect::Symbol) -> Option<String> {
    let (cfg, mut disassembler) = (binary.cfg(function), Disassembler::new(binary, Syntax::Intel));
    let mut is_sound = cfg.blocks.first().is_some_and(|entry| entry.address == function.address);
    for (index, block) in cfg.blocks.iter().enumerate().filter(|(_, block)| block.is_reachable) {
        disassembler.for_each(block.range(), |instruction| is_sound &= !instruction.text.contains("(bad)"));
        is_sound &= block.exit.is_some() || !cfg.edges_from(index).is_empty();
        is_sound &= !matches!(block.exit, Some(Exit::TailCall(target)) if function.range().contains(&target));
    }
    (!is_sound).then(|| function.name().into_owned())
}

#[test]
fn verify_finds_no_error_in_sound_binaries() {
    for path in [Path::new(PYTHON), Path::new(LIBC), Path::new(LIBSTDCXX), &debian::rust_libstd()] {
        let mut findings = debian::open(path).verify(&Check::ALL);
        findings.retain(|finding| finding.severity == Severity::Error);
        assert_eq!(findings, [], "{}", path.display());
    }
}
