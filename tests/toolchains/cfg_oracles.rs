//! Our graphs against the compilers' own, on real C. `TATIN_ORACLE_SOURCE` names another C file to use.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::Range;

use rayon::prelude::*;
use tatin::inspect::graph::diagram::EdgeKind;
use tatin::inspect::{Binary, Cfg, Disassembler, Exit, Syntax};

use crate::support::{Workshop, hex};

/// A function as its compiler lists it, by block number.
type Listing = BTreeMap<u64, ListedBlock>;

#[derive(Default)]
struct ListedBlock {
    range: Range<u64>,
    successors: Vec<u64>,
}

#[derive(Debug, Default)]
struct Tally {
    edges: usize,
    after_no_return: usize,
    wrong: Vec<String>,
}

/// The flags for compiling and for linking.
const BUILDS: [(&str, &str); 4] =
    [("-O0 -fPIE", "-pie"), ("-O0 -fno-PIE", "-no-pie"), ("-O2 -fPIE", "-pie"), ("-O2 -fno-PIE", "-no-pie")];
const LINKERS: [&str; 3] = ["bfd", "lld", "mold"];

#[test]
fn edges_agree_with_clang() {
    compare(
        |shop, source, flags| {
            _ = shop.sh(&format!("clang-22 {flags} -w -fbasic-block-address-map -mllvm -pgo-analysis-map=br-prob -c {source} -o code.o"))
        },
        |shop, _| clang_listings(&shop.sh("llvm-readobj-22 --bb-addr-map program")),
    );
}

#[test]
fn edges_agree_with_gcc() {
    let compile = |shop: &Workshop, source: &str, flags: &str| {
        shop.write("code.s", with_block_table(&shop.sh(&format!("gcc {flags} -w -dA -S {source} -o -"))));
        shop.sh("gcc -c code.s -o code.o");
    };
    compare(compile, |_, binary| gcc_listings(binary.sections_named(".blocks")[0].1));
}

fn compare(
    compile: impl Fn(&Workshop, &str, &str) + Sync,
    listings: impl Fn(&Workshop, &Binary) -> Vec<Listing> + Sync,
) {
    let source = std::env::var("TATIN_ORACLE_SOURCE").unwrap_or_else(|_| "stb.c".into());
    BUILDS.into_par_iter().for_each(|(flags, model)| {
        let shop = Workshop::with(&["stb.c"]);
        compile(&shop, &source, flags);
        for linker in LINKERS {
            shop.sh(&format!("clang-22 {model} -fuse-ld={linker} code.o -lm -o program"));
            let (binary, mut tally) = (shop.open("program"), Tally::default());
            listings(&shop, &binary).iter().for_each(|listing| tally.add(&binary, listing));
            println!(
                "{flags} {linker}: {} edges, {} wrong, {} after calls that never return",
                tally.edges,
                tally.wrong.len(),
                tally.after_no_return
            );
            assert!(
                tally.edges > 3000 && tally.wrong.len() * 1000 <= tally.edges,
                "{flags} {linker}: {tally:#?}"
            );
            tally.wrong.iter().take(5).for_each(|edge| println!("  {edge}"));
        }
    });
}

impl Tally {
    /// The two sides cut blocks differently, so each listed block is compared with our edges out of its bytes.
    fn add(&mut self, binary: &Binary, listing: &Listing) {
        let Some(function) = listing
            .values()
            .find_map(|block| binary.function_at(block.range.start).filter(|_| !block.range.is_empty()))
        else {
            return;
        };
        let function = binary
            .find_function(function.symbol().expect("a symbol").trim_end_matches(".cold"))
            .unwrap_or(function);
        let cfg = binary.cfg(function);
        let code = |address| past_padding(binary, address);
        for block in listing.values().filter(|block| code(block.range.start) < block.range.end) {
            // An empty block that leads nowhere has no address of its own.
            let is_nowhere = |target: &&ListedBlock| {
                target.successors.is_empty() && code(target.range.start) >= target.range.end
            };
            let (optional, listed): (Vec<_>, Vec<_>) =
                block.successors.iter().map(|number| &listing[number]).partition(is_nowhere);
            let addresses = |blocks: Vec<&ListedBlock>| {
                blocks.into_iter().map(|target| code(target.range.start)).collect::<BTreeSet<u64>>()
            };
            let (optional, listed) = (addresses(optional), addresses(listed));
            let (found, never_returns) = edges_out_of(&cfg, code(block.range.start)..block.range.end);
            let found: BTreeSet<u64> = found.into_iter().map(code).collect();
            self.edges += listed.len();
            for &target in listed.symmetric_difference(&found).filter(|target| !optional.contains(target)) {
                if never_returns && listed.contains(&target) {
                    self.after_no_return += 1;
                } else {
                    let fault = if listed.contains(&target) { "missed" } else { "invented" };
                    self.wrong.push(format!(
                        "{}: {fault} {:#x} -> {target:#x}",
                        function.name(),
                        block.range.start
                    ));
                }
            }
        }
    }
}

fn edges_out_of(cfg: &Cfg, range: Range<u64>) -> (Vec<u64>, bool) {
    let (mut targets, mut never_returns) = (Vec::new(), false);
    for (index, block) in cfg
        .blocks
        .iter()
        .enumerate()
        .filter(|(_, block)| block.address < range.end && range.start < block.range().end)
    {
        if block.range().end > range.end {
            targets.push(range.end);
            continue;
        }
        never_returns |= matches!(block.exit, Some(Exit::NoReturn(_)));
        let leaves =
            |kind, target: u64| !(range.start + 1..range.end).contains(&target) || kind == EdgeKind::Case;
        targets.extend(
            cfg.edges_from(index)
                .iter()
                .map(|edge| (edge.kind, cfg.blocks[edge.to].address))
                .filter(|&(kind, target)| leaves(kind, target))
                .map(|(_, target)| target),
        );
    }
    (targets, never_returns)
}

fn past_padding(binary: &Binary, mut address: u64) -> u64 {
    if !matches!(binary.bytes_from(address), [0x90 | 0x66 | 0x0f, ..]) {
        return address;
    }
    Disassembler::new(binary, Syntax::Intel).for_each(address..address + 64, |instruction| {
        if instruction.address == address
            && (instruction.text.contains("nop") || instruction.text == "xchg ax, ax")
        {
            address = instruction.range().end;
        }
    });
    address
}

fn clang_listings(dump: &str) -> Vec<Listing> {
    let function = |text: &str| {
        let (blocks, analysis) = text.split_once("PGO BB entries [").expect("successors");
        fn values<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
            text.lines().filter_map(move |line| line.trim().strip_prefix(key))
        }
        let numbers = |text| values(text, "ID: ").map(|number| number.parse::<u64>().expect("a number"));
        let base = values(blocks, "Base Address: ").map(hex).next().expect("an address");
        let ranges = values(blocks, "Offset: ")
            .zip(values(blocks, "Size: "))
            .map(|(offset, size)| base + hex(offset)..base + hex(offset) + hex(size));
        let successors = analysis.split("Successors [").skip(1).map(|list| numbers(list).collect());
        numbers(blocks)
            .zip(ranges.zip(successors).map(|(range, successors)| ListedBlock { range, successors }))
            .collect()
    };
    dump.split("Function {").skip(1).map(function).collect()
}

/// Adds a section of words to gcc's assembly. For each block: its function, number, start, end and successors.
fn with_block_table(assembly: &str) -> String {
    let (mut code, mut table) = (String::new(), String::from(".section .blocks,\"\",@progbits\n"));
    let (mut function, mut open) = (0, None::<u64>);
    for line in assembly.lines() {
        let number =
            line.strip_prefix("# BLOCK ").and_then(|rest| rest.split([',', ' ']).next()?.parse().ok());
        if let Some(ended) = open.take_if(|_| number.is_some() || line == "\t.cfi_endproc") {
            writeln!(code, ".Lend{function}_{ended}:").expect("a string takes any text");
        }
        function += usize::from(line.ends_with("@function") && !line.contains(".cold"));
        writeln!(code, "{line}").expect("a string takes any text");
        if let Some(number) = number {
            writeln!(code, ".Lstart{function}_{number}:").expect("a string takes any text");
            open = Some(number);
        }
        if let (Some(list), Some(number)) = (line.strip_prefix("# SUCC:"), open) {
            let successors: Vec<&str> = list.split(' ').filter(|word| word.parse::<u64>().is_ok()).collect();
            writeln!(
                table,
                ".quad {function}, {number}, .Lstart{function}_{number}, .Lend{function}_{number}, {}",
                successors.len()
            )
            .expect("a string takes any text");
            successors
                .iter()
                .for_each(|successor| writeln!(table, ".quad {successor}").expect("a string takes any text"));
        }
    }
    code + &table
}

fn gcc_listings(table: &[u8]) -> Vec<Listing> {
    let words: Vec<u64> = table.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect();
    let (mut functions, mut rest) = (BTreeMap::<u64, Listing>::new(), &words[..]);
    while let [function, number, start, end, count, tail @ ..] = rest {
        let successors;
        (successors, rest) = tail.split_at(*count as usize);
        functions
            .entry(*function)
            .or_default()
            .insert(*number, ListedBlock { range: *start..*end, successors: successors.to_vec() });
    }
    functions.into_values().collect()
}
