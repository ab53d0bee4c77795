//! `tatin disasm`: instructions, with names for what they refer to and optionally their source.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use anstyle::Style;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Outcome;
use super::input::{self, Input, SyntaxChoice};
use super::output::{self, Address, FAINT, GOOD, HEADING, NAME, NOTABLE, PLAIN, Page, TYPE};
use crate::inspect::sync::{SourceText, Sources, State};
use crate::inspect::{Binary, Disassembler, Instruction, Position, Role, Symbol};
use crate::standard_source::open_source;

/// Disassemble one function, or all the code
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tatin disasm a.out main --source\n  tatin disasm a.out --syntax att")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// A symbol, a demangled name, the tail of one, or an address
    function: Option<String>,
    /// Show each source line before its instructions
    #[arg(long, short = 'S')]
    source: bool,
    /// Where the source tree is now, if it has moved
    #[arg(long, value_name = "DIR", requires = "source", value_parser = input::folder())]
    source_root: Option<std::path::PathBuf>,
    #[command(flatten)]
    syntax: SyntaxChoice,
}

#[derive(Serialize)]
struct InstructionJson<'a> {
    address: Address,
    text: &'a str,
    size: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<Address>,
    #[serde(flatten)]
    source: Option<SourceJson<'a>>,
}

#[derive(Serialize)]
struct SourceJson<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
    source: Option<&'a str>,
}

struct Listing<'a> {
    binary: &'a Binary,
    args: &'a Args,
    function: Option<&'a Symbol>,
    sources: Option<Sources>,
    texts: Mutex<FxHashMap<Arc<str>, Arc<SourceText>>>,
    address_width: usize,
}

pub fn run(args: &Args) -> Outcome {
    args.input.with_binary(|binary| {
        let function = args.function.as_deref().map(|name| binary.find_function(name)).transpose()?;
        let chunks =
            function.map_or_else(|| binary.code_chunks(), |function| binary.function_ranges(function));
        if chunks.first().is_none_or(|chunk| binary.bytes_from(chunk.start).is_empty()) {
            return Err(input::about(
                binary,
                "it holds no code; if it is a debug file, open the binary instead",
            ));
        }
        if let Some(why) = args.source.then(|| binary.why_no_dwarf()).flatten() {
            output::note(&input::about(binary, &why).to_string());
        }
        let listing = Listing {
            binary,
            args,
            function,
            sources: args.source.then(|| {
                let sources = Sources::new(binary, args.source_root.as_deref());
                match function {
                    Some(function) => sources.limited_to(binary.source_files_of(function.range())),
                    None => sources,
                }
            }),
            texts: Mutex::default(),
            address_width: output::address_width(chunks.iter().map(|chunk| chunk.end).max()),
        };
        let render = |run: &[Range<u64>], page: &mut Page| listing.render(run, page);
        if args.input.json {
            output::print_json_array(&chunks, render)
        } else {
            output::print_each(&chunks, render)
        }
        .map(drop)
    })
}

impl Listing<'_> {
    fn render(&self, chunks: &[Range<u64>], page: &mut Page) {
        let mut disassembler = Disassembler::new(self.binary, self.args.syntax.chosen());
        for chunk in chunks {
            let starts_here = self.binary.functions_starting_at(chunk.start).first();
            let function = self.function.filter(|function| function.address == chunk.start).or(starts_here);
            // Naming slots reads DWARF, which a plain listing of everything does without.
            if self.function.is_some() || self.args.source {
                disassembler.name_slots_of(self.function.or(function));
            }
            if !self.args.input.json {
                self.heading(chunk, function, page);
            }
            let spans = if self.args.source { self.binary.lines_in(chunk.clone()) } else { Vec::new() };
            let (mut spans, mut shown) = (spans.iter().peekable(), None);
            disassembler.for_each(chunk.clone(), |instruction| {
                while spans.next_if(|span| span.range.end <= instruction.address).is_some() {}
                let span = spans.peek().filter(|span| span.range.contains(&instruction.address));
                let position = span.map(|span| &span.position).filter(|position| position.line != 0);
                if self.args.input.json {
                    return self.element(instruction, position, page);
                }
                if let Some(position) =
                    position.filter(|position| shown != Some((&position.file, position.line)))
                {
                    self.source_line(position, shown.is_none_or(|(file, _)| *file != position.file), page);
                    shown = Some((&position.file, position.line));
                }
                self.instruction_line(instruction, page);
            });
        }
    }

    fn heading(&self, chunk: &Range<u64>, function: Option<&Symbol>, page: &mut Page) {
        if self.function.is_none() {
            if let Some(section) =
                self.binary.section_at(chunk.start).filter(|section| section.address == chunk.start)
            {
                let member = self.binary.member_of(section).map(|member| format!(" of {member}"));
                page.end_line()
                    .styled(FAINT, format_args!("section {}{}", section.name, output::or_blank(member)))
                    .end_line();
            }
            page.plain(if function.is_some() { "\n" } else { "" });
        }
        if let Some(function) = function {
            page.styled(HEADING, function.name()).plain(":\n");
        }
    }

    fn text_of(&self, file: &Arc<str>) -> Option<Arc<SourceText>> {
        let texts = || self.texts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = texts().get(file) {
            return Some(known.clone());
        }
        let text = Arc::new(open_source(self.sources.as_ref()?, self.binary, file));
        texts().insert(file.clone(), text.clone());
        Some(text)
    }

    fn source_line(&self, position: &Position, is_new_file: bool, page: &mut Page) {
        let text = self.text_of(&position.file);
        let Some(line) = text.as_ref().and_then(|text| text.line(position.line)) else {
            let has_changed = text.is_some_and(|text| text.status.state == State::Changed);
            page.styled(FAINT, position)
                .plain(if has_changed { " (changed since the build)" } else { "" })
                .end_line();
            return;
        };
        if is_new_file {
            page.styled(FAINT, &position.file).end_line();
        }
        page.styled(GOOD, format_args!("{:>5} | {line}", position.line)).end_line();
    }

    fn instruction_line(&self, instruction: &Instruction, page: &mut Page) {
        page.plain("  ").address(instruction.address, self.address_width).plain("  ");
        paint(instruction, page);
    }

    fn element(&self, instruction: &Instruction, position: Option<&Position>, page: &mut Page) {
        let text = position.and_then(|position| self.text_of(&position.file));
        page.element(&InstructionJson {
            address: Address(instruction.address),
            text: &instruction.text,
            size: instruction.length,
            target: instruction.pieces.iter().find_map(|piece| piece.link).map(Address),
            source: self.args.source.then(|| SourceJson {
                file: position.map(|position| &*position.file),
                line: position.map(|position| position.line),
                source: text.as_ref().zip(position).and_then(|(text, position)| text.line(position.line)),
            }),
        });
    }
}

/// An instruction's text in its colours, and the end of the line.
pub fn paint(instruction: &Instruction, page: &mut Page) {
    if output::is_coloured() {
        for piece in &instruction.pieces {
            page.styled(style_of(piece.role), instruction.piece_text(piece));
        }
    } else {
        page.plain(&instruction.text);
    }
    page.plain("\n");
}

fn style_of(role: Role) -> Style {
    match role {
        Role::Plain | Role::Register => PLAIN,
        Role::Mnemonic => HEADING,
        Role::Number => TYPE,
        Role::Label => output::ADDRESS,
        Role::Symbol => NAME,
        Role::String | Role::Variable => NOTABLE,
        Role::Comment => FAINT,
    }
}
