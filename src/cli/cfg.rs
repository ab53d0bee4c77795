//! `tatin cfg`: a function's control-flow graph, as text, JSON, DOT or SVG.

use serde::Serialize;
use serde_json::{Value, json};

use super::input::{Input, SyntaxChoice};
use super::output::{self, Address, FAINT, HEADING, NOTABLE, Page, counted, or_blank};
use super::{Outcome, disasm};
use crate::inspect::graph::diagram::{Diagram, Edge, EdgeKind};
use crate::inspect::graph::stages::{MACHINE_STAGE, Stage};
use crate::inspect::{Binary, Cfg, Disassembler, Exit, Symbol};

/// Show a function's control-flow graph
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tatin cfg a.out main\n  tatin cfg a.out main --format svg > main.svg\n  tatin cfg Main.tart main --stage flow"
)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// A symbol, a demangled name, the tail of one, or an address
    function: String,
    /// `machine`, or a stage that the compiler stored, such as `flow`
    #[arg(long, default_value = MACHINE_STAGE)]
    stage: String,
    /// How the graph is written
    #[arg(long, value_enum, default_value = "text", conflicts_with = "json")]
    format: Format,
    #[command(flatten)]
    syntax: SyntaxChoice,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Dot,
    Svg,
}

pub fn run(args: &Args) -> Outcome {
    args.input.with_binary(|binary| {
        let function = binary.find_function(&args.function)?;
        let draw = |diagram: Diagram| {
            output::print(if args.format == Format::Dot { diagram.to_dot() } else { diagram.to_svg() })
        };
        if args.stage != MACHINE_STAGE {
            let stage = stored_stage(binary, function, &args.stage)?;
            return match args.format {
                _ if args.input.json => output::print_json(&stage_json(function, &stage)),
                Format::Text => stage_text(function, &stage).print(),
                Format::Dot | Format::Svg => draw(stage.diagram(function)),
            };
        }
        let cfg = binary.cfg(function);
        anyhow::ensure!(!cfg.blocks.is_empty(), "the file holds no code for {}", function.name());
        match args.format {
            _ if args.input.json => machine_json(binary, function, &cfg),
            Format::Text => machine_text(binary, function, &cfg, args).print(),
            Format::Dot | Format::Svg => draw(binary.cfg_diagram(function, &cfg, args.syntax.chosen())),
        }
    })
}

fn stored_stage(binary: &Binary, function: &Symbol, name: &str) -> anyhow::Result<Stage> {
    let stages = binary.stages(function);
    let names: Vec<&str> = stages.iter().map(|stage| &stage.name[..]).chain([MACHINE_STAGE]).collect();
    let advice = if stages.len() <= 1 { "; `tartc --stages` stores them all" } else { "" };
    let missing =
        anyhow::anyhow!("{} has no stage `{name}`, only {}{advice}", function.name(), names.join(", "));
    stages.into_iter().find(|stage| stage.name == name).ok_or(missing)
}

fn exit_target(exit: Option<Exit>) -> Option<u64> {
    match exit? {
        Exit::TailCall(target) => Some(target),
        Exit::NoReturn(target) => target,
        _ => None,
    }
}

#[derive(Serialize)]
struct BlockJson<'a> {
    address: Address,
    size: u64,
    successors: Vec<Address>,
    edges: Vec<EdgeJson<'a>>,
    exit: Option<&'static str>,
    callee: Option<String>,
    cold: bool,
    reachable: bool,
    dominator: Option<Address>,
    loop_header: Option<Address>,
    loop_depth: u32,
}

#[derive(Serialize)]
struct EdgeJson<'a> {
    to: Address,
    kind: EdgeKind,
    cases: &'a [i64],
    back: bool,
}

fn machine_json(binary: &Binary, function: &Symbol, cfg: &Cfg) -> Outcome {
    let address = |block: usize| Address(cfg.blocks[block].address);
    let mut page = Page::default();
    for (index, block) in cfg.blocks.iter().enumerate() {
        let edges = cfg.edges_from(index);
        page.element(&BlockJson {
            address: address(index),
            size: block.size,
            // Both arms of a branch may lead to one block.
            successors: edges.chunk_by(|a, b| a.to == b.to).map(|same| address(same[0].to)).collect(),
            edges: edges
                .iter()
                .map(|edge| EdgeJson {
                    to: address(edge.to),
                    kind: edge.kind,
                    cases: &edge.cases,
                    back: edge.is_back,
                })
                .collect(),
            exit: block.exit.map(Exit::name),
            callee: exit_target(block.exit).and_then(|target| binary.describe_address(target)),
            cold: block.is_cold,
            reachable: block.is_reachable,
            dominator: block.dominator.map(address),
            loop_header: block.loop_header.map(address),
            loop_depth: block.loop_depth,
        });
    }
    let (name, blocks) = (json!(function.name()), page.0.trim_start_matches(','));
    output::print(format!(
        "{{\"function\": {name}, \"stage\": \"{MACHINE_STAGE}\", \"blocks\": [{blocks}\n]}}\n"
    ))
}

fn machine_text(binary: &Binary, function: &Symbol, cfg: &Cfg, args: &Args) -> Page {
    let (mut page, mut disassembler) = (Page::default(), Disassembler::new(binary, args.syntax.chosen()));
    disassembler.name_slots_of(Some(function));
    let loops =
        cfg.blocks.iter().enumerate().filter(|(index, block)| block.loop_header == Some(*index)).count();
    let counts =
        [counted(cfg.blocks.len(), "block"), counted(cfg.edges.len(), "edge"), counted(loops, "loop")];
    page.styled(HEADING, function.name()).plain(": ").plain(&counts.join(", ")).end_line();
    for (index, block) in cfg.blocks.iter().enumerate() {
        page.end_line().styled(NOTABLE, cfg.block_title(index)).end_line();
        disassembler.for_each(block.range(), |instruction| disasm::paint(instruction, page.indent(2)));
        for edge in cfg.edges_from(index) {
            let cases = or_blank(edge.label().map(|label| format!(" {label}")));
            page.plain("  -> ").address(cfg.blocks[edge.to].address, 1);
            page.styled(
                FAINT,
                format_args!("  {}{cases}{}", edge.kind.name(), if edge.is_back { ", back" } else { "" }),
            )
            .end_line();
        }
    }
    page
}

fn stage_json(function: &Symbol, stage: &Stage) -> Value {
    let blocks = stage.blocks.iter().zip(successors(stage)).enumerate().map(|(index, (block, edges))| {
        let instructions = block.lines.iter().map(|line| {
            json!({
                "text": line.text,
                "file": line.position.as_ref().map(|position| &*position.file),
                "line": line.position.as_ref().map(|position| position.line),
                "addresses": line.code.iter().map(|range| Address(range.start)).collect::<Vec<_>>(),
            })
        });
        let successors: Vec<usize> = edges.iter().map(|edge| edge.to).collect();
        json!({"index": index, "label": block.label, "instructions": instructions.collect::<Value>(), "successors": successors})
    });
    json!({"function": function.name(), "stage": stage.name, "blocks": blocks.collect::<Value>()})
}

fn stage_text(function: &Symbol, stage: &Stage) -> Page {
    let mut page = Page::default();
    page.styled(HEADING, function.name())
        .plain(&format!(" at stage {}: {}", stage.name, counted(stage.blocks.len(), "block")))
        .end_line();
    for block in &stage.blocks {
        page.end_line().styled(NOTABLE, &block.label).end_line();
        for line in &block.lines {
            let origin = line.position.as_ref().map(|position| format!("  ; line {}", position.line));
            page.indent(2).plain(&line.text).styled(FAINT, or_blank(origin)).end_line();
        }
    }
    page
}

/// The edges that leave each block.
fn successors(stage: &Stage) -> Vec<Vec<&Edge>> {
    let mut leaving = vec![Vec::new(); stage.blocks.len()];
    stage.edges.iter().for_each(|edge| leaving[edge.from].push(edge));
    leaving
}
