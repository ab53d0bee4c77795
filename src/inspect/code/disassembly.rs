//! Instructions as text, in typed pieces that a painter can colour and link.

use std::ops::Range;

use iced_x86::{
    Formatter, FormatterOutput, FormatterTextKind, GasFormatter, IntelFormatter, Mnemonic, NumberKind,
};
use rustc_hash::FxHashMap;

use super::flow::{self, Mention};
use super::slot_names::SlotNames;
use super::thread_locals::ThreadLocals;
use super::{Decoded, Register, Slot};
use crate::inspect::{Binary, EntryId, Symbol, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    #[default]
    Intel,
    Att,
}

#[derive(Clone, Debug, Default)]
pub struct Instruction {
    pub address: u64,
    pub length: u8,
    /// The instruction, then after `;` the names of what it refers to.
    pub text: String,
    /// Runs of `text`, in order and with no gaps.
    pub pieces: Vec<Piece>,
    /// Where a direct jump goes. Calls have none.
    pub branch: Option<u64>,
    pub is_call: bool,
    /// The variable in the stack slot that it uses.
    pub variable: Option<EntryId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub range: Range<usize>,
    pub role: Role,
    /// The address that it stands for.
    pub link: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    Mnemonic,
    Register,
    Number,
    /// A place in the same function.
    Label,
    Symbol,
    String,
    Variable,
    Comment,
}

impl Instruction {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.length.into())
    }

    pub fn piece_text(&self, piece: &Piece) -> &str {
        &self.text[piece.range.clone()]
    }

    #[inline]
    fn restart(&mut self, address: u64, length: usize) {
        self.text.clear();
        self.pieces.clear();
        (self.address, self.length) = (address, length as u8);
        (self.branch, self.is_call, self.variable) = (None, false, None);
    }

    #[inline]
    fn push(&mut self, text: &str, role: Role, link: Option<u64>) {
        let start = self.text.len();
        self.text.push_str(text);
        match self.pieces.last_mut() {
            Some(last) if last.role == role && last.link == link => last.range.end = self.text.len(),
            _ => self.pieces.push(Piece { range: start..self.text.len(), role, link }),
        }
    }
}

/// Formats instructions one at a time into a reused buffer, and remembers the names that it has looked up.
pub struct Disassembler<'a> {
    formatter: Box<dyn Formatter>,
    output: Output<'a>,
    slots: Option<SlotNames>,
    thread_locals: Option<ThreadLocals<'a>>,
}

struct Output<'a> {
    binary: &'a Binary,
    line: Instruction,
    /// Jumps to here are shown as addresses.
    local: Range<u64>,
    names: FxHashMap<u64, Option<Box<str>>>,
}

impl<'a> Disassembler<'a> {
    pub fn new(binary: &'a Binary, syntax: Syntax) -> Disassembler<'a> {
        let mut formatter: Box<dyn Formatter> = match syntax {
            Syntax::Intel => Box::new(IntelFormatter::new()),
            Syntax::Att => Box::new(GasFormatter::new()),
        };
        let options = formatter.options_mut();
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_uppercase_hex(false);
        options.set_space_after_operand_separator(true);
        options.set_rip_relative_addresses(true);
        options.set_branch_leading_zeros(false);
        options.set_show_branch_size(false);
        options.set_signed_immediate_operands(true);
        let output =
            Output { binary, line: Instruction::default(), local: 0..0, names: FxHashMap::default() };
        Disassembler { formatter, output, slots: None, thread_locals: ThreadLocals::of(binary) }
    }

    /// Names stack slots after the variables of `function` from now on. This reads its DWARF.
    pub fn name_slots_of(&mut self, function: Option<&Symbol>) {
        self.slots = function.map(|function| SlotNames::of(self.output.binary, function));
    }

    pub fn for_each(&mut self, range: Range<u64>, mut visit: impl FnMut(&Instruction)) {
        let binary = self.output.binary;
        self.output.local = binary.function_at(range.start).map_or(range.clone(), Symbol::range);
        let mut sweep = binary.decode(range);
        while let Some(decoded) = sweep.next() {
            let line = &mut self.output.line;
            line.restart(decoded.ip(), decoded.len());
            line.is_call = decoded.mnemonic() == Mnemonic::Call;
            line.branch = flow::direct_target(&decoded).filter(|_| !line.is_call);
            self.formatter.format(&decoded, &mut self.output);
            self.annotate(&decoded);
            visit(&self.output.line);
            if sweep.address() != decoded.next_ip() {
                self.output.data(decoded.next_ip()..sweep.address(), &mut visit);
            }
        }
    }

    fn annotate(&mut self, decoded: &Decoded) {
        let (output, mut separator) = (&mut self.output, "  ; ");
        if let Some(used) = self.thread_locals.as_mut().and_then(|follower| follower.step(decoded)) {
            output.line.push(separator, Role::Comment, None);
            return output.line.push(&used.variable.name(), Role::Symbol, Some(used.variable.address));
        }
        for mention in output.binary.mentions(decoded) {
            if output.push_mention(decoded, mention, separator) {
                separator = ", ";
            }
        }
        let Some(slots) = &self.slots else { return };
        let on_stack =
            Slot::of(decoded).filter(|slot| matches!(slot.register, Register::RSP | Register::RBP));
        // An optimiser starts a variable's stay in a slot after the store that puts it there.
        let is_store = decoded.op0_kind() == iced_x86::OpKind::Memory && decoded.op_count() > 1;
        let stored = |slot| slots.variable_in(slot, decoded.next_ip()).filter(|_| is_store);
        if let Some((variable, offset)) =
            on_stack.and_then(|slot| slots.variable_in(slot, decoded.ip()).or_else(|| stored(slot)))
        {
            output.line.push(separator, Role::Comment, None);
            output.line.push(&variable.name, Role::Variable, None);
            if offset != 0 {
                output.line.push(&format!("+{offset}"), Role::Variable, None);
            }
            output.line.variable = Some(variable.entry);
        }
    }
}

impl Output<'_> {
    /// Data among the code, a few bytes a line.
    fn data(&mut self, range: Range<u64>, visit: &mut impl FnMut(&Instruction)) {
        const PER_LINE: usize = 8;
        for (bytes, address) in
            self.binary.bytes_in(range.clone()).chunks(PER_LINE).zip(range.step_by(PER_LINE))
        {
            self.line.restart(address, bytes.len());
            self.line.push(".byte ", Role::Mnemonic, None);
            let numbers: Vec<String> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
            self.line.push(&numbers.join(", "), Role::Number, None);
            visit(&self.line);
        }
    }

    /// Appends `before` and the name of `address`, if it has one.
    fn push_name(&mut self, before: &str, address: u64) -> bool {
        let name = self
            .names
            .entry(address)
            .or_insert_with(|| self.binary.describe_address(address).map(Into::into));
        let Some(name) = name else { return false };
        if !before.is_empty() {
            self.line.push(before, Role::Comment, None);
        }
        self.line.push(name, Role::Symbol, Some(address));
        true
    }

    fn push_mention(
        &mut self,
        decoded: &Decoded,
        Mention { address, operand }: Mention,
        separator: &str,
    ) -> bool {
        const SHOWN: usize = 60;
        let is_in_memory = decoded.op_kind(operand) == iced_x86::OpKind::Memory;
        // A large constant may fall inside a function by chance.
        let is_chance = !is_in_memory
            && self.binary.function_at(address).is_some_and(|function| function.address != address);
        if is_chance {
            return false;
        }
        let is_named = self.push_name(separator, address);
        let takes_address = !is_in_memory || decoded.mnemonic() == Mnemonic::Lea;
        if let Some(string) = takes_address.then(|| self.binary.string_at(address)).flatten() {
            self.line.push(if is_named { " " } else { separator }, Role::Comment, None);
            self.line.push(&text::quoted(string, SHOWN), Role::String, Some(address));
        } else if !is_named && is_in_memory && decoded.is_ip_rel_memory_operand() {
            self.line.push(separator, Role::Comment, None);
            self.line.push(&format!("{address:#x}"), Role::Number, Some(address));
        } else {
            return is_named;
        }
        true
    }
}

impl FormatterOutput for Output<'_> {
    #[inline]
    fn write(&mut self, text: &str, kind: FormatterTextKind) {
        let role = match kind {
            FormatterTextKind::Mnemonic | FormatterTextKind::Prefix => Role::Mnemonic,
            FormatterTextKind::Register => Role::Register,
            FormatterTextKind::Number => Role::Number,
            _ => Role::Plain,
        };
        self.line.push(text, role, None);
    }

    fn write_number(
        &mut self,
        decoded: &Decoded,
        _: u32,
        _: Option<u32>,
        text: &str,
        value: u64,
        width: NumberKind,
        kind: FormatterTextKind,
    ) {
        // Thread-locals lie below the thread pointer.
        if decoded.segment_prefix() == iced_x86::Register::FS
            && width == NumberKind::UInt64
            && (value as i64) < 0
        {
            return self.line.push(&format!("-{:#x}", value.wrapping_neg()), Role::Number, None);
        }
        if !matches!(kind, FormatterTextKind::LabelAddress | FormatterTextKind::FunctionAddress) {
            return self.line.push(text, Role::Number, None);
        }
        let is_local = self.local.contains(&value) && decoded.mnemonic() != Mnemonic::Call;
        if is_local || !self.push_name("", value) {
            self.line.push(if text.starts_with("0x") { "" } else { "0x" }, Role::Label, Some(value));
            self.line.push(text, Role::Label, Some(value));
        }
    }
}

impl Binary {
    /// The instructions of a function and of its cold parts, with stack slots named.
    pub fn disassemble(&self, function: &Symbol, syntax: Syntax) -> Vec<Instruction> {
        let (mut disassembler, mut instructions) = (Disassembler::new(self, syntax), Vec::new());
        disassembler.name_slots_of(Some(function));
        for range in self.function_ranges(function) {
            disassembler.for_each(range, |instruction| instructions.push(instruction.clone()));
        }
        instructions
    }
}
