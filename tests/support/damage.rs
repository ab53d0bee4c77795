//! Damages a file at random and asks it every question. `TATIN_FUZZ_ROUNDS` and `TATIN_FUZZ_SEED` make a
//! longer or a different run.

use std::time::{Duration, Instant};

use tatin::inspect::verify::Check;
use tatin::inspect::{Access, Binary, Syntax};

use super::{Random, Workshop};

/// Damages the sections whose names contain `target`, or with `""` the headers too.
pub fn survives(shop: &Workshop, file: &str, target: &str, rounds: u64) {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().expect(name));
    let (original, binary) = (shop.read(file), shop.open(file));
    let sections = binary
        .sections()
        .filter(|section| section.has_contents() && section.size > 0 && section.name.contains(target));
    let mut regions: Vec<_> =
        sections.map(|section| section.offset as usize..(section.offset + section.size) as usize).collect();
    if target.is_empty() {
        regions.extend([0..64, original.len().saturating_sub(2500)..original.len(), 0..original.len()]);
    }
    let first = setting("TATIN_FUZZ_SEED", 0);
    let failures = (first..first + setting("TATIN_FUZZ_ROUNDS", rounds)).filter(|&seed| {
        let (mut random, mut bytes) = (Random(seed), original.clone());
        for _ in 0..=random.below(6) {
            let region = &regions[random.below(regions.len())];
            let at = region.start + random.below(region.len());
            let fill =
                [0, 1, 0x7f, 0x80, 0xff, 0xff, random.below(256) as u8, bytes[at] ^ 1 << random.below(8)]
                    [random.below(8)];
            bytes[at..]
                .iter_mut()
                .take([1, 1, 1, 2, 4, 8, 16][random.below(7)])
                .for_each(|byte| *byte = fill);
        }
        shop.write("damaged", bytes);
        let start = Instant::now();
        let outcome = std::panic::catch_unwind(|| {
            Binary::open(&shop.path("damaged"), Access::Read).map(|binary| ask_everything(&binary)).is_ok()
        });
        outcome.is_err() || start.elapsed() > Duration::from_secs(60)
    });
    assert_eq!(failures.collect::<Vec<_>>(), [0; 0], "these seeds make {file} panic or crawl");
}

fn ask_everything(binary: &Binary) {
    const SAMPLE: usize = 24;
    binary.summary();
    binary.source_files();
    binary.code_chunks();
    binary.code_of_file("shapes.c");
    let _ = binary.find_function("clasify");
    let functions = binary.functions();
    for function in functions.iter().step_by(functions.len() / SAMPLE + 1) {
        binary.disassemble(function, Syntax::Intel);
        binary.cfg_diagram(function, &binary.cfg(function), Syntax::Att).to_svg();
        binary.function_details(function);
        binary.stages(function);
        binary.frames_at(function.address.wrapping_add(function.size / 2));
        binary.variables_at(function.address.wrapping_add(function.size / 2));
        binary.safepoints(function).iter().take(2).for_each(|safepoint| _ = binary.stack_frame(safepoint));
    }
    for global in binary.globals().iter().take(SAMPLE) {
        binary.global_details(global);
    }
    for symbol in binary.globals().last().into_iter().chain(binary.imports().first()) {
        binary.references_to(symbol);
    }
    for summary in binary.types().iter().take(SAMPLE) {
        let members = binary.type_layout(summary.entry).map(|layout| layout.members).unwrap_or_default();
        members.iter().for_each(|member| _ = binary.anonymous_layout(member));
    }
    binary.types_named("shape");
    binary.entries_named("classify");
    binary.entries_at_offset(0x2d);
    for unit in binary.units().iter().take(2) {
        binary
            .entry_subtree(unit.root)
            .into_iter()
            .take(400)
            .for_each(|(_, id)| _ = (binary.entry(id), binary.entry_parent(id)));
    }
    binary.all_safepoints();
    binary.variable_coverage();
    binary.verify(&Check::ALL);
}
