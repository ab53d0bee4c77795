//! Prints a function's flow graph. Every build prints every function, so this avoids `fmt`.

use super::listing::Listing;
use super::{
    Base, Binary, Block, Callee, Comparison, Convention, Conversion, Edge, Function, Instruction, Op, Place,
    Symbol, Terminator, Type, Unary, Unit, Value,
};

impl Function {
    pub fn listing(&self, unit: &Unit, stage: &str) -> Listing {
        let mut printer = Printer { unit, function: self, listing: Listing::new(stage) };
        for (block, data) in self.blocks.iter() {
            printer.put(block);
            if !data.parameters.is_empty() {
                printer.put("(").list(data.parameters.iter().map(|&value| Typed(value))).put(")");
            }
            if data.cold {
                printer.put(" cold");
            }
            let handler = data.reachable_handler();
            if let Some(handler) = handler {
                printer.put(" catch ").put(handler);
            }
            let successors = data.terminator.edges().map(|edge| edge.block.as_u32()).collect();
            printer.listing.end_label(successors, handler.map(Block::as_u32));
            for instruction in &data.instructions {
                printer.put(instruction).listing.end_line(instruction.position);
            }
            printer.put(&data.terminator).listing.end_line(data.position);
        }
        printer.listing
    }
}

struct Printer<'a> {
    unit: &'a Unit,
    function: &'a Function,
    listing: Listing,
}

trait Print {
    fn print(self, out: &mut Printer<'_>);
}

impl Printer<'_> {
    fn put(&mut self, item: impl Print) -> &mut Self {
        item.print(self);
        self
    }

    fn list(&mut self, items: impl IntoIterator<Item: Print>) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            self.put(if index == 0 { "" } else { ", " }).put(item);
        }
        self
    }

    fn values(&mut self, values: &[Value]) -> &mut Self {
        self.list(values.iter().copied())
    }

    fn constant(&mut self, ty: Type, bits: u64) -> &mut Self {
        match ty {
            Type::Ref => self.put("null"),
            Type::F32 => self.put(&*format!("{:?}", f32::from_bits(bits as u32))),
            Type::F64 => self.put(&*format!("{:?}", f64::from_bits(bits))),
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => self.put(ty.signed(bits)),
        }
    }
}

impl Print for &str {
    fn print(self, out: &mut Printer<'_>) {
        out.listing.text.push_str(self);
    }
}

impl Print for i64 {
    fn print(self, out: &mut Printer<'_>) {
        out.put(itoa::Buffer::new().format(self));
    }
}

impl Print for u32 {
    fn print(self, out: &mut Printer<'_>) {
        out.put(itoa::Buffer::new().format(self));
    }
}

impl Print for Value {
    fn print(self, out: &mut Printer<'_>) {
        out.put("v").put(self.as_u32());
    }
}

impl Print for Block {
    fn print(self, out: &mut Printer<'_>) {
        out.put("b").put(self.as_u32());
    }
}

impl Print for Symbol {
    fn print(self, out: &mut Printer<'_>) {
        out.listing.text.push_str(&out.unit.symbols[self].name);
    }
}

/// A value where it is defined.
struct Typed(Value);

impl Print for Typed {
    fn print(self, out: &mut Printer<'_>) {
        let ty = out.function.values[self.0];
        out.put(self.0).put(":").put(ty.name());
    }
}

impl Type {
    pub const fn name(self) -> &'static str {
        match self {
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Ref => "ref",
        }
    }
}

impl Print for Place {
    fn print(self, out: &mut Printer<'_>) {
        let function = out.function;
        out.put("[");
        match self.base {
            Base::Slot(slot) => match &function.slots[slot].variable {
                Some(variable) => out.put(&*variable.name),
                None => out.put("slot").put(slot.as_u32()),
            },
            Base::Symbol(symbol) => out.put(symbol),
            Base::Raw(value) | Base::Object(value) => out.put(value),
            Base::Element(object, bytes) | Base::Interior(object, bytes) => {
                out.put(object).put("+").put(bytes)
            }
        };
        if self.offset != 0 {
            out.put(if self.offset > 0 { "+" } else { "" }).put(i64::from(self.offset));
        }
        out.put("]");
    }
}

impl Print for &Edge {
    fn print(self, out: &mut Printer<'_>) {
        out.put(self.block);
        if !self.arguments.is_empty() {
            out.put("(").values(&self.arguments).put(")");
        }
    }
}

impl Print for &Instruction {
    fn print(self, out: &mut Printer<'_>) {
        if !self.results.is_empty() {
            out.list(self.results.iter().map(|&value| Typed(value))).put(" = ");
        }
        match self.op {
            Op::Constant(bits) => out.constant(out.function.values[self.results[0]], bits),
            Op::Unary(op, value) => out.put(op).put(value),
            Op::Binary(op, left, right) => out.put(op).values(&[left, right]),
            Op::Compare(op, left, right) => out.put(op).values(&[left, right]),
            Op::Convert(op, value) => out.put(op).put(value),
            Op::Select(condition, then, otherwise) => {
                out.put("select ").values(&[condition, then, otherwise])
            }
            Op::Address(place) => out.put("address ").put(place),
            Op::Load { from, immutable } => out.put(if immutable { "immutable " } else { "" }).put(from),
            Op::Store { to, value } => out.put(to).put(" = ").put(value),
            Op::Copy { to, from, count, ref element } => {
                out.put("copy ").list([to, from]).put(", ").put(element.size);
                count.into_iter().fold(out, |out, count| out.put(" * ").put(count))
            }
            Op::Zero { to, size } => out.put("zero ").put(to).put(", ").put(size),
            Op::CompareAndSwap { place, expected, new } => {
                out.put("compare_and_swap ").put(place).put(", ").values(&[expected, new])
            }
            Op::CheckNull(value) => out.put("check_null ").put(value),
            Op::Allocate { descriptor, size, flexible } => {
                out.put("allocate ").put(descriptor).put(", ").put(size);
                flexible
                    .into_iter()
                    .fold(out, |out, it| out.put(" + ").put(it.element_size).put(" * ").put(it.count))
            }
            Op::Call { convention, callee, ref arguments } => {
                out.put(if convention == Convention::Tart { "call " } else { "call_c " });
                match callee {
                    Callee::Direct(symbol) => out.put(symbol),
                    Callee::Indirect(address) => out.put(address),
                };
                out.put(" (").values(arguments).put(")")
            }
        };
    }
}

impl Print for &Terminator {
    fn print(self, out: &mut Printer<'_>) {
        match self {
            Terminator::Jump(edge) => out.put("jump ").put(edge),
            Terminator::Branch(condition, edges) => out.put("branch ").put(*condition).put(", ").list(edges),
            Terminator::Switch { value, keys, edges } => {
                let ty = out.function.values[*value];
                out.put("switch ").put(*value);
                edges.iter().enumerate().fold(out, |out, (index, edge)| match keys.get(index) {
                    Some(&key) => out.put(", ").constant(ty, key).put(": ").put(edge),
                    None => out.put(", else ").put(edge),
                })
            }
            Terminator::Return(values) if values.is_empty() => out.put("return"),
            Terminator::Return(values) => out.put("return ").values(values),
            Terminator::Throw(value) => out.put("throw ").put(*value),
            Terminator::Unreachable => out.put("unreachable"),
        };
    }
}

macro_rules! mnemonics {
    ($($kind:ident { $($variant:ident $text:literal)* })*) => {$(
        impl Print for $kind {
            fn print(self, out: &mut Printer<'_>) {
                out.put(match self { $(Self::$variant => concat!($text, " ")),* });
            }
        }
    )*};
}

mnemonics! {
    Unary { Negate "neg" Not "not" Sqrt "sqrt" LeadingZeros "clz" TrailingZeros "ctz" }
    Binary {
        Add "add" Subtract "sub" Multiply "mul" Divide "div" Remainder "rem" UnsignedDivide "udiv"
        UnsignedRemainder "urem" And "and" Or "or" Xor "xor" ShiftLeft "shl" ShiftRight "shr"
        UnsignedShiftRight "ushr"
    }
    Comparison { Equal "eq" NotEqual "ne" Less "lt" LessOrEqual "le" UnsignedLess "ult" UnsignedLessOrEqual "ule" }
    Conversion { Signed "convert" Unsigned "uconvert" Bits "bits" }
}
