//! Damages a file at random and asks it every question. `TATIN_FUZZ_ROUNDS` and `TATIN_FUZZ_SEED` make a
//! longer or a different run.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use tatin::inspect::selection::{Program, Selection, Target};
use tatin::inspect::verify::Check;
use tatin::inspect::{Access, Binary, Syntax, diff, tree};
use tatin_formats::{record, roots};

use super::{Random, Workshop};

const PATIENCE: Duration = Duration::from_secs(if cfg!(debug_assertions) { 120 } else { 10 });
/// How many functions, globals or types of a file are looked at.
const SAMPLE: usize = 24;

/// Damages the sections whose names contain `target`, or with `""` the headers too.
pub fn survives(shop: &Workshop, file: &str, target: &str, rounds: u64) {
    let original = shop.open(file);
    survives_with(shop, file, target, rounds, |damaged| {
        if let Ok(binary) = Binary::open(damaged, Access::Read) {
            ask_everything(&Program::new(binary, None), &original);
        }
    });
}

/// As [`survives`], with `ask` to read each damaged copy.
pub fn survives_with(shop: &Workshop, file: &str, target: &str, rounds: u64, ask: impl Fn(&Path)) {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().expect(name));
    let (original, binary) = (shop.read(file), shop.open(file));
    let sections: Vec<_> = binary
        .sections()
        .filter(|section| section.has_contents() && section.size > 0 && section.name.contains(target))
        .map(|section| (&section.name[..], section.offset as usize..(section.offset + section.size) as usize))
        .collect();
    let mut regions: Vec<_> = sections.iter().map(|(_, region)| region.clone()).collect();
    if target.is_empty() {
        regions.extend([0..64, original.len().saturating_sub(2500)..original.len(), 0..original.len()]);
    }
    let first = setting("TATIN_FUZZ_SEED", 0);
    let failures = (first..first + setting("TATIN_FUZZ_ROUNDS", rounds)).filter(|&seed| {
        let (mut random, mut bytes) = (Random(seed), original.clone());
        for _ in 0..=random.below(6) {
            let region = regions[random.below(regions.len())].clone();
            edit(&mut bytes[region], &mut random);
        }
        for (name, region) in &sections {
            mend_checksums(name, &original[region.clone()], &mut bytes[region.clone()]);
        }
        let name = format!("damaged-{file}");
        shop.write(&name, bytes);
        let start = Instant::now();
        catch_unwind(AssertUnwindSafe(|| ask(&shop.path(&name)))).is_err() || start.elapsed() > PATIENCE
    });
    assert_eq!(failures.collect::<Vec<_>>(), [0; 0], "these seeds make {file} panic or crawl");
}

fn edit(region: &mut [u8], random: &mut Random) {
    // Headers, which come first, have more to go wrong than their share of the bytes.
    let reach = if random.below(4) == 0 { region.len().min(256) } else { region.len() };
    let at = random.below(reach);
    let length = [1, 1, 1, 2, 4, 8, 16][random.below(7)].min(region.len() - at);
    match random.below(6) {
        0 => region[at] ^= 1 << random.below(8),
        1 => region[at] = region[at].wrapping_add(random.below(17) as u8).wrapping_sub(8),
        2 => {
            // A value from nearby is likely to be well formed, and wrong.
            let from = at.saturating_sub(4 * random.below(32));
            region.copy_within(from..from + length, at);
        }
        _ => region[at..at + length]
            .fill([0, 1, 0x7f, 0x80, 0xff, 0xff, random.below(256) as u8][random.below(7)]),
    }
}

/// Makes the records of our own sections pass their checksums, so that the damage reaches their readers.
fn mend_checksums(section: &str, original: &[u8], damaged: &mut [u8]) {
    if section.starts_with(".debug_tatin") {
        const CHECKSUM: Range<usize> = 16..record::HEADER_SIZE;
        for record in record::records(original).flatten() {
            let bytes = &mut damaged[record.offset..record.end()];
            let mended = record.format.write(&bytes[record::HEADER_SIZE..]).expect("a small record");
            bytes[CHECKSUM].copy_from_slice(&mended[CHECKSUM]);
        }
    } else if section.starts_with(".tatin") {
        let mut at = 0;
        while let Some(&[.., a, b, c, d]) = original[at..].first_chunk::<12>() {
            let end = at + u32::from_le_bytes([a, b, c, d]) as usize;
            let checksum = roots::short_hash(&damaged[at + roots::ADDRESS_OFFSET + 4..end]);
            damaged[at + 12..at + 16].copy_from_slice(&checksum.to_le_bytes());
            at = end;
        }
    }
}

fn ask_everything(program: &Program, original: &Binary) {
    let binary = &program.binary;
    binary.summary();
    binary.code_chunks();
    binary.code_of_file("shapes.c");
    let _ = binary.find_function("clasify");
    ask_about_symbols(program);
    ask_about_dwarf(binary);
    for (index, module) in binary.modules().iter().enumerate() {
        for (_, stage) in binary.tree_stages(module) {
            tree::write_json(&mut std::io::sink(), module, stage).expect("nothing is written");
        }
        select(program, Target::Module(index));
    }
    program.sources.check_all(binary);
    binary.all_safepoints();
    binary.static_roots();
    binary.variable_coverage();
    binary.verify(&Check::ALL);
    diff::compare(original, binary);
}

fn select(program: &Program, target: Target) -> Selection {
    program.select(&target, &Selection::default(), Syntax::Intel).unwrap_or_default()
}

fn ask_about_symbols(program: &Program) {
    let binary = &program.binary;
    let functions = binary.functions();
    for function in functions.iter().step_by(functions.len() / SAMPLE + 1) {
        let middle = function.address.wrapping_add(function.size / 2);
        binary.cfg_diagram(function, &binary.cfg(function), Syntax::Att).to_svg();
        binary.function_details(function);
        binary.stages(function);
        binary.variables_at(middle);
        binary.safepoints(function).iter().take(2).for_each(|safepoint| _ = binary.stack_frame(safepoint));
        if let Some(position) = select(program, Target::instruction(middle)).position {
            select(program, Target::Place(position, None));
        }
    }
    for global in binary.globals().iter().take(SAMPLE) {
        binary.global_details(global);
    }
    for symbol in binary.globals().last().into_iter().chain(binary.imports().first()) {
        binary.references_to(symbol);
    }
}

fn ask_about_dwarf(binary: &Binary) {
    for summary in binary.types().iter().take(SAMPLE) {
        let members = binary.type_layout(summary.entry).map(|layout| layout.members).unwrap_or_default();
        members.iter().for_each(|member| _ = binary.anonymous_layout(member));
    }
    binary.types_named("shape");
    binary.entries_named("classify");
    binary.entries_at_offset(0x2d);
    for unit in binary.units().iter().take(2) {
        for (_, id) in binary.entry_subtree(unit.root).into_iter().take(400) {
            binary.entry(id);
            binary.entry_parent(id);
        }
    }
}
