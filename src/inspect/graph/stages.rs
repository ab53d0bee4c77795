//! The compiler's own graphs of a function, from the flow records that it stored.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tatin_formats::flow;

use super::diagram::{Diagram, DiagramBlock, Edge, EdgeKind};
use crate::inspect::elf::Bytes;
use crate::inspect::{Binary, Position, Symbol, text};

/// The name of the stage that is recovered from the code, and so is never stored.
pub const MACHINE_STAGE: &str = "machine";

/// A function after one stage or pass.
#[derive(Clone, Debug)]
pub struct Stage {
    pub name: String,
    /// The entry comes first.
    pub blocks: Vec<StageBlock>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug)]
pub struct StageBlock {
    pub label: String,
    pub lines: Vec<StageLine>,
}

#[derive(Clone, Debug)]
pub struct StageLine {
    pub text: String,
    pub position: Option<Position>,
    /// A module, and a node of its parsed tree.
    pub node: Option<(String, u32)>,
    /// The machine code that it became. Only the last stage before code generation knows.
    pub code: Vec<Range<u64>>,
}

impl Stage {
    pub fn diagram(&self, function: &Symbol) -> Diagram {
        let block = |block: &StageBlock| DiagramBlock {
            title: block.label.clone(),
            lines: block.lines.iter().map(|line| line.text.clone()).collect(),
        };
        Diagram {
            title: format!("{} ({})", function.name(), self.name),
            blocks: self.blocks.iter().map(block).collect(),
            edges: self.edges.clone(),
        }
    }
}

/// By the hash of a function's code: its section from each record with that hash on.
pub(crate) struct FlowIndex(FxHashMap<u32, Vec<Bytes>>);

impl Binary {
    /// The stored stages of a function, in the order in which the compiler made them.
    pub fn stages(&self, function: &Symbol) -> Vec<Stage> {
        let Some(record) = self.flow_record(function.address) else { return Vec::new() };
        record.stages.iter().map(|stage| convert(&record, stage, function.address)).collect()
    }

    /// The record of the function at `start`. Records of copies that the linker dropped are there too.
    pub(crate) fn flow_record(&self, start: u64) -> Option<flow::Function<'_>> {
        let (_, frames) = self.frame_records(start..start.saturating_add(1)).next()?;
        let records = self.flow_index().0.get(&frames.code_hash)?.iter();
        let mut entries = records.filter_map(|bytes| flow::functions(bytes).next()?.ok());
        let aliases = self.functions_starting_at(start);
        let entry =
            entries.find(|entry| aliases.iter().any(|alias| alias.raw_name() == entry.symbol.as_bytes()))?;
        self.readable(flow::SECTION, entry.read())
    }

    fn flow_index(&self) -> &FlowIndex {
        self.flow.get_or_init(|| {
            let mut index: FxHashMap<u32, Vec<Bytes>> = FxHashMap::default();
            let own = self.objects.iter().any(|object| object.has_section(flow::SECTION));
            for file in self.objects.iter().chain(self.debug_file().filter(|_| !own)) {
                for bytes in file.sections_named(flow::SECTION).map(|section| file.data(section)) {
                    let records = tatin_formats::record::records(bytes)
                        .filter(|it| !it.as_ref().is_ok_and(|it| it.is(tatin_formats::stages::FORMAT)));
                    for (record, entry) in records.zip(flow::functions(bytes)) {
                        if let (Some(entry), Ok(record)) = (self.readable(flow::SECTION, entry), record) {
                            index
                                .entry(entry.code_hash)
                                .or_default()
                                .push(bytes.slice(record.offset, usize::MAX));
                        }
                    }
                }
            }
            FlowIndex(index)
        })
    }
}

fn convert(record: &flow::Function<'_>, stage: &flow::Stage<'_>, start: u64) -> Stage {
    let printable = |name: &str| text::printable(name.as_bytes()).into_owned();
    let paths: Vec<std::sync::Arc<str>> =
        record.files.iter().map(|file| printable(file.path).into()).collect();
    let line = |instruction: &flow::Instruction<'_>| {
        let flow::Origin { file, line, column, node } = instruction.origin;
        let file = Some(file as usize).filter(|_| line != 0);
        StageLine {
            text: printable(instruction.text),
            position: file.map(|file| Position { file: paths[file].clone(), line, column }),
            node: file.map(|file| printable(record.files[file].module)).zip(node),
            code: Vec::new(),
        }
    };
    let block = |block: &flow::Block<'_>| StageBlock {
        label: printable(block.label),
        lines: block.instructions.iter().map(line).collect(),
    };
    let mut blocks: Vec<StageBlock> = stage.blocks.iter().map(block).collect();
    for code in &stage.code {
        let range = start.wrapping_add(code.range.start.into())..start.wrapping_add(code.range.end.into());
        blocks[code.block as usize].lines[code.instruction as usize].code.push(range);
    }
    let mut edges = Vec::new();
    for (from, block) in stage.blocks.iter().enumerate() {
        let kind = |position: usize| match (block.successors.len(), position) {
            (1, _) => EdgeKind::Jump,
            (2, 0) => EdgeKind::Taken,
            (2, _) => EdgeKind::NotTaken,
            _ => EdgeKind::Case,
        };
        let plain = block.successors.iter().enumerate().map(|(position, &to)| (to, kind(position)));
        let all = plain.chain(block.handler.map(|to| (to, EdgeKind::Unwind)));
        edges.extend(all.map(|(to, kind)| Edge { from, to: to as usize, kind, label: None }));
    }
    Stage { name: printable(stage.name), blocks, edges }
}
