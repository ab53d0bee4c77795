//! The root tables of LLVM, Go and OCaml, against each compiler's own listing.

use std::collections::{BTreeMap, BTreeSet};

use tatin::inspect::roots::{DeoptValue, Place, Safepoint};
use tatin::inspect::{Binary, Register, Slot};

use crate::statepoints::{self, CODE_GENERATORS};
use crate::support::{Workshop, column, hex, items, named};

fn places(safepoint: &Safepoint) -> BTreeSet<Place> {
    safepoint.roots.iter().map(|root| root.place).collect()
}

fn on_stack(offset: i64) -> Place {
    Place::Memory(Slot { register: Register::RSP, offset })
}

/// Each record of `llvm-readobj --stackmap`: its offset in its function, its deopt count and its roots.
fn llvm_records(dump: &str) -> Vec<(u64, usize, BTreeSet<Place>)> {
    let record = |text: &str| {
        let offset = text
            .lines()
            .next()
            .expect("a well-formed listing")
            .rsplit(' ')
            .next()
            .expect("a well-formed listing")
            .parse()
            .expect("a well-formed listing");
        let locations: Vec<&str> = text
            .lines()
            .filter_map(|line| line.trim().strip_prefix('#')?.split_once(": ")?.1.split(", size").next())
            .collect();
        let deopt: usize = locations[2]
            .strip_prefix("Constant ")
            .expect("a well-formed listing")
            .parse()
            .expect("a well-formed listing");
        let place = |text: &&str| {
            let numbers: Vec<i64> =
                text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect();
            match numbers[..] {
                _ if text.starts_with("Constant") => None,
                [register, offset] => {
                    Some(Place::Memory(Slot { register: Register(register as u16), offset }))
                }
                _ => Some(Place::Register(Register(numbers[0] as u16))),
            }
        };
        (offset, deopt, locations[3 + deopt..].iter().filter_map(place).collect())
    };
    dump.split("Record ID:").skip(1).map(record).collect()
}

#[test]
fn llvm_statepoints_agree_with_llvm_readobj() {
    for flags in CODE_GENERATORS {
        let shop = statepoints::compiled(flags);
        shop.sh("llvm-objcopy-22 --prefix-symbols=second_ cells.o second.o; gcc -c runtime.c; llvm-objcopy-22 --prefix-symbols=second_ runtime.o second_runtime.o");
        let listed = llvm_records(&shop.sh("llvm-readobj-22 --stackmap cells.o"));
        assert_eq!(listed.len(), 19);
        let objects = "cells.o second.o runtime.o second_runtime.o";
        let links =
            ["-no-pie", "-pie", "-pie -s", "-pie -fuse-ld=lld -Wl,-z,notext", "-no-pie -fuse-ld=mold", "-r"];
        for link in links
            .map(|flags| format!("clang-22 {flags} {objects} -o out"))
            .into_iter()
            .chain([format!("rm out; ar rc out {objects}")])
        {
            shop.sh(&link);
            let ours = shop
                .open("out")
                .all_safepoints()
                .into_iter()
                .map(|it| (it.return_address - it.function.unwrap(), it.deopt.len(), places(&it)));
            assert_eq!(ours.collect::<Vec<_>>(), [&listed[..], &listed[..]].concat(), "{flags}: {link}");
        }
    }
}

#[test]
fn llvm_roots_are_named_and_derived_pointers_have_bases() {
    for flags in CODE_GENERATORS {
        let shop = statepoints::compiled(flags);
        let roots = &shop.json("roots cells.o pair")["safepoints"][0]["roots"];
        assert_eq!(
            (column(roots, "variable"), column(roots, "type")),
            ("right, left".into(), "Cell, Cell".into()),
            "{flags}"
        );
        let binary = shop.open("cells.o");
        let first_of = |name| binary.safepoints(binary.find_function(name).unwrap()).remove(0);
        let inside = first_of("inside");
        assert!(
            inside.roots.iter().any(|root| root.base.is_some_and(|base| places(&inside).contains(&base))),
            "{inside:?}"
        );
        assert!(inside.roots.iter().all(|root| root.name.is_none()));
        assert!(matches!(first_of("sum").deopt[..], [DeoptValue::In(_), DeoptValue::Constant(7)]));
    }
}

/// For each function of `go build -gcflags=-S`: by the offset of each call, the `rsp` offsets of its roots.
fn go_listing(listing: &str) -> BTreeMap<&str, BTreeMap<u64, BTreeSet<Place>>> {
    let mut symbols: BTreeMap<&str, Vec<Vec<&str>>> = BTreeMap::new();
    let mut current = "";
    for line in listing.lines() {
        match line.strip_prefix('\t') {
            Some(body) => symbols.entry(current).or_default().push(body.split('\t').collect()),
            None => current = line.split(' ').next().filter(|name| !symbols.contains_key(name)).unwrap_or(""),
        }
    }
    let bitmap = |symbol: &str, index: usize| -> (i64, Vec<i64>) {
        let rows = symbols[symbol.trim_end_matches("(SB)")]
            .iter()
            .flat_map(|row| row[0][7..row[0].len().min(54)].split(' ').take_while(|byte| byte.len() == 2));
        let bytes: Vec<u8> = rows.map(|byte| hex(byte) as u8).collect();
        let bits = usize::from(bytes[4]) + 256 * usize::from(bytes[5]);
        let is_set = |bit: &usize| {
            bytes.get(8 + index * bits.div_ceil(8) + bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 != 0)
        };
        (bits as i64, (0..bits).filter(is_set).map(|bit| bit as i64).collect())
    };
    let calls = |lines: &Vec<Vec<&str>>| {
        let operand = |operation, prefix| {
            lines
                .iter()
                .filter(|line| line.get(1) == Some(&operation))
                .find_map(|line| line[2].strip_prefix(prefix))
        };
        let (arguments, locals) = (operand("FUNCDATA", "$0, ")?, operand("FUNCDATA", "$1, ")?);
        let header = operand("TEXT", "").filter(|header| !header.contains("WRAPPER"))?;
        let frame: i64 = header.rsplit('$').next()?.split('-').next()?.parse().ok()?;
        let (mut index, mut calls) = (0, BTreeMap::new());
        for line in lines.iter().filter(|line| line.len() == 3) {
            if let Some(value) = line[2].strip_prefix("$1, $").filter(|_| line[1] == "PCDATA") {
                index = value.parse::<i64>().ok()?.max(0) as usize;
            } else if line[1] == "CALL" {
                let frame = if line[2].contains("morestack") { 0 } else { frame };
                let ((bits, live), (_, passed)) = (bitmap(locals, index), bitmap(arguments, index));
                let live = live.into_iter().filter(|_| frame > 8).map(|bit| frame - 8 - 8 * (bits - bit));
                calls.insert(
                    hex(line[0].split(' ').next()?),
                    live.chain(passed.into_iter().map(|bit| frame + 8 + 8 * bit)).map(on_stack).collect(),
                );
            }
        }
        Some(calls)
    };
    symbols
        .iter()
        .filter(|(name, _)| !name.is_empty())
        .filter_map(|(name, lines)| Some((*name, calls(lines)?)))
        .collect()
}

fn go_calls(binary: &Binary, name: &str) -> Option<BTreeMap<u64, BTreeSet<Place>>> {
    let function =
        binary.functions().iter().find(|function| function.symbol().is_some_and(|symbol| symbol == name))?;
    let instructions = binary.disassemble(function, Default::default());
    let call = |end| {
        instructions
            .iter()
            .find(|instruction| instruction.range().end == end)
            .expect("a well-formed listing")
            .address
            - function.address
    };
    Some(
        binary
            .safepoints(function)
            .iter()
            .map(|safepoint| (call(safepoint.return_address), places(safepoint)))
            .collect(),
    )
}

#[test]
fn go_maps_agree_with_its_listing() {
    let shop = Workshop::with(&["roots.go"]);
    let listing = shop.sh("go build -gcflags=-S -gcflags=fmt=-S -o plain roots.go 2>&1");
    let listing = go_listing(&listing);
    shop.sh("go build -ldflags='-s -w' -o stripped roots.go; go build -ldflags=-linkmode=external -o external roots.go");
    shop.sh("go build -buildmode=pie -o pie roots.go");
    for program in ["plain", "stripped", "external", "pie"] {
        let (binary, mut compared) = (shop.open(program), 0);
        for (name, listed) in &listing {
            let Some(ours) = go_calls(&binary, name) else { continue };
            assert_eq!(ours.len(), listed.len(), "{name} in {program}");
            ours.iter()
                .zip(listed)
                .for_each(|(ours, listed)| assert_eq!(ours, listed, "{name} in {program}"));
            compared += listed.len();
        }
        println!("{program}: {compared} safepoints");
        assert!(compared > 500);
    }
    let roots = shop.json("roots plain main.build");
    assert_eq!(column(&roots["safepoints"][2]["roots"], "variable"), "right, left");
    assert_eq!(column(&named(&roots["statics"], "main.registry")["references"], "field"), ".first");
    assert!(items(&roots["statics"]).iter().all(|root| root["name"] != "main.plain"));
    assert_eq!(
        column(&shop.json("roots plain label")["safepoints"][1]["stack_objects"], "variable"),
        "scratch"
    );
    assert_eq!(shop.text("cfg stripped main.pick").matches("  case ").count(), 8);
    for program in ["plain", "stripped"] {
        assert!(shop.text(&format!("verify {program}")).contains("0 errors"));
    }
}

/// The frame size and the roots of each descriptor in `ocamlopt -S`, by label.
fn ocaml_listing(assembly: &str) -> BTreeMap<String, (u64, BTreeSet<Place>)> {
    const REGISTERS: [u16; 10] = [0, 3, 5, 4, 1, 2, 8, 9, 12, 13];
    let descriptor = |text: &str| {
        let words: Vec<i64> =
            text.lines().skip(1).map_while(|line| line.strip_prefix("\t.word\t")?.parse().ok()).collect();
        let place = |&word: &i64| {
            if word % 2 == 0 {
                on_stack(word)
            } else {
                Place::Register(Register(REGISTERS[word as usize / 2]))
            }
        };
        (
            text.lines().next().expect("a well-formed listing").to_owned(),
            (words[0] as u64 & !3, words[2..].iter().map(place).collect()),
        )
    };
    assembly
        .split_once("frametable:")
        .expect("a well-formed listing")
        .1
        .split("\t.quad\t")
        .skip(2)
        .map(descriptor)
        .collect()
}

#[test]
fn ocaml_frame_tables_agree_with_its_assembly() {
    let shop = Workshop::with(&["roots.ml"]);
    shop.sh("ocamlopt -g -S roots.ml -o plain; strip plain -o stripped; ocamlopt -g roots.ml -ccopt -static -ccopt -no-pie -o static; strip static -o bare");
    shop.sh("ocamlopt -g -S -c roots.ml; as --keep-locals roots.s -o labelled.o");
    let labels = shop.sh("nm labelled.o");
    let offset =
        |label: &str| hex(&labels.lines().find(|line| line.ends_with(&format!(" {label}"))).unwrap()[..16]);
    let listed: BTreeMap<u64, _> = ocaml_listing(&shop.sh("cat roots.s"))
        .into_iter()
        .map(|(label, descriptor)| (offset(&label), descriptor))
        .collect();
    assert!(
        listed.len() > 10
            && listed.values().any(|(_, roots)| roots.contains(&Place::Register(Register::RAX)))
    );
    for (program, symbols) in
        [("roots.o", "roots.o"), ("plain", "plain"), ("stripped", "plain"), ("bare", "static")]
    {
        let bound =
            |name: &str| hex(&shop.sh(&format!("nm {symbols} | grep 'camlRoots[._]*code_{name}'"))[..16]);
        let code = bound("begin")..=bound("end");
        let own = shop
            .open(program)
            .all_safepoints()
            .into_iter()
            .filter(|safepoint| code.contains(&safepoint.return_address));
        let ours: BTreeMap<u64, _> =
            own.map(|it| (it.return_address - code.start(), (it.frame_size.unwrap(), places(&it)))).collect();
        assert_eq!(ours, listed, "{program}");
    }
    named(&shop.json("roots plain")["statics"], "camlRoots");
}

#[test]
fn verify_finds_ocamls_wrong_rule_for_an_allocation_inside_try() {
    let shop = Workshop::with(&["roots.ml"]);
    shop.sh("ocamlopt -g roots.ml -o program");
    let run = shop.tatin("verify program --json");
    let findings: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    let errors = items(&findings).iter().filter(|finding| finding["severity"] == "error");
    let functions: Vec<&str> =
        errors.map(|error| error["function"].as_str().unwrap().trim_end_matches(char::is_numeric)).collect();
    assert_eq!(
        (run.code, functions),
        (
            Some(1),
            vec!["camlRoots__guarded_", "camlStdlib__int_of_string_opt_", "camlStdlib__float_of_string_opt_"]
        )
    );
}
