//! A function's record in `.debug_tatin_flow`.

use cranelift_codegen::ir;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tatin_formats::flow as record;

use super::function::Machine;
use super::translate::Translation;
use crate::flow::listing::{ListedBlock, Listing};
use crate::flow::{File, Function, Position, Symbol, Unit};

pub struct Stages<'a> {
    pub passes: &'a [Listing],
    /// The graph that was translated.
    pub flow: &'a Listing,
    pub clif: Vec<ClifListing>,
}

pub struct ClifListing {
    listing: Listing,
    /// For each flow instruction, the last line that it became.
    lines: FxHashMap<usize, usize>,
}

type Files = IndexSet<File, FxBuildHasher>;

impl Stages<'_> {
    pub fn write(
        &self,
        unit: &Unit,
        function: &Function,
        machine: &Machine<'_>,
        code_hash: u32,
        roots: Vec<record::RootName<'_>>,
    ) -> Result<Vec<u8>, tatin_formats::Error> {
        let mut files = Files::default();
        let mut stages: Vec<_> =
            self.passes.iter().map(|it| stage(it, &mut files, machine, |_| None)).collect();
        stages.push(stage(self.flow, &mut files, machine, Some));
        for clif in &self.clif {
            stages.push(stage(&clif.listing, &mut files, machine, |number| clif.lines.get(&number).copied()));
        }
        let file =
            |&file: &File| record::File { path: &unit.files[file].path, module: &unit.files[file].module };
        let symbol = &unit.symbols[function.symbol].name;
        record::Function { symbol, code_hash, files: files.iter().map(file).collect(), roots, stages }.write()
    }
}

/// `line_of` gives the line of `listing` for the number of a flow instruction.
fn stage<'a>(
    listing: &'a Listing,
    files: &mut Files,
    machine: &Machine<'_>,
    line_of: impl Fn(usize) -> Option<usize>,
) -> record::Stage<'a> {
    let mut origin = |position: Position| match position.line {
        0 => record::Origin::default(),
        line => record::Origin {
            file: files.insert_full(position.file).0 as u32,
            line,
            column: position.column,
            node: (position.node != Position::NO_NODE).then_some(position.node),
        },
    };
    let block = |block: &ListedBlock| record::Block {
        label: &listing.text[block.label.clone()],
        instructions: listing.lines[block.lines.clone()]
            .iter()
            .map(|(text, position)| record::Instruction {
                text: &listing.text[text.clone()],
                origin: origin(*position),
            })
            .collect(),
        successors: block.successors.clone(),
        handler: block.handler,
    };
    let code = machine.ranges.iter().filter_map(|(range, number)| {
        let line = line_of(*number)?;
        let block = listing.blocks.partition_point(|block| block.lines.end <= line);
        let instruction = (line - listing.blocks[block].lines.start) as u32;
        Some(record::Code { range: range.clone(), block: block as u32, instruction })
    });
    record::Stage {
        name: &listing.name,
        blocks: listing.blocks.iter().map(block).collect(),
        code: code.collect(),
    }
}

/// Lists Cranelift's IR, with the names of the symbols that it numbers.
pub fn list_clif(name: &str, unit: &Unit, clif: &ir::Function, translation: &Translation) -> ClifListing {
    let numbers: FxHashMap<ir::Block, u32> = clif.layout.blocks().zip(0..).collect();
    let (mut listing, mut lines) = (Listing::new(name), FxHashMap::default());
    let dfg = &clif.dfg;
    for block in clif.layout.blocks() {
        let typed = |&value: &ir::Value| format!("{value}: {}", dfg.value_type(value));
        let parameters: Vec<_> = dfg.block_params(block).iter().map(typed).collect();
        listing.text += &match parameters.is_empty() {
            true => block.to_string(),
            false => format!("{block}({})", parameters.join(", ")),
        };
        listing.text += if clif.layout.is_cold(block) { " cold" } else { "" };
        let mut successors: Vec<u32> = clif.block_successors(block).map(|next| numbers[&next]).collect();
        // An exception table lists its handler before the normal return.
        let catches =
            clif.layout.last_inst(block).is_some_and(|last| dfg.insts[last].exception_table().is_some());
        let handler = catches.then(|| successors.remove(0));
        listing.end_label(successors, handler);

        for instruction in clif.layout.block_insts(block) {
            listing.text += &dfg.display_inst(instruction).to_string();
            if let Some(symbol) = symbol_of(clif, instruction) {
                listing.text += &format!("  ; {}", unit.symbols[symbol].name);
            }
            let number = clif.srcloc(instruction).bits() as usize;
            lines.insert(number, listing.lines.len());
            listing.end_line(translation.positions.get(number).copied().unwrap_or(Position::NONE));
        }
    }
    ClifListing { listing, lines }
}

fn symbol_of(clif: &ir::Function, instruction: ir::Inst) -> Option<Symbol> {
    let name = match clif.dfg.insts[instruction] {
        ir::InstructionData::Call { func_ref, .. } | ir::InstructionData::TryCall { func_ref, .. } => {
            &clif.dfg.ext_funcs[func_ref].name
        }
        ir::InstructionData::UnaryGlobalValue { global_value, .. } => {
            clif.global_values[global_value].symbol_name()
        }
        _ => return None,
    };
    let ir::ExternalName::User(name) = *name else { return None };
    Some(Symbol::from_u32(clif.params.user_named_funcs()[name].index))
}
