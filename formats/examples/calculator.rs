//! A compiler for sums and products that stores its tree in its object file, and reads it back.
//!
//! ```text
//! echo '2 + 3 * 4' > sum.calc
//! cargo run -p tatin-formats --example calculator -- sum.calc sum.o
//! tatin ast sum.o && tatin sync sum.o
//! ```

use std::error::Error;
use std::iter::Peekable;

use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, SectionKind, SymbolFlags, SymbolKind, SymbolScope};
use tatin_formats::module::{self, Declaration, Module, ModuleInfo};
use tatin_formats::source::SourceRecord;
use tatin_formats::tree::{NodeId, Span, TreeBuilder, View};
use tatin_formats::{AST_SECTION, record};

tatin_formats::language! {
    families { Expr = Binary | Digit; }
    groups { Binary = (Add | Multiply) { left: Expr, right: Expr } }
    kinds {
        Function { name: Text, body: Expr }
        Digit { value: Number }
    }
}

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// An operation on the tree. With no catch-all arm, a new kind of `Expr` stops the build here.
fn evaluate(expr: Expr<'_>) -> u32 {
    match expr {
        Expr::Binary(Binary::Add(sum)) => evaluate(sum.left()).wrapping_add(evaluate(sum.right())),
        Expr::Binary(Binary::Multiply(product)) => {
            evaluate(product.left()).wrapping_mul(evaluate(product.right()))
        }
        Expr::Digit(digit) => digit.value(),
    }
}

/// Reads one line of digits joined by `+` and `*`. Each token is a character and its column.
struct Parser<I: Iterator> {
    tokens: Peekable<I>,
    tree: TreeBuilder,
}

impl<I: Iterator<Item = (char, u32)>> Parser<I> {
    fn operands(&mut self, operator: char) -> Result<NodeId> {
        let operand = |parser: &mut Self| if operator == '+' { parser.operands('*') } else { parser.digit() };
        let mut left = operand(self)?;
        while self.tokens.next_if(|&(token, _)| token == operator).is_some() {
            let right = operand(self)?;
            let span = self.tree.span(left).to(self.tree.span(right));
            let build = if operator == '+' { Add::build } else { Multiply::build };
            left = build(&mut self.tree, span, left, right);
        }
        Ok(left)
    }

    fn digit(&mut self) -> Result<NodeId> {
        let (token, column) = self.tokens.next().ok_or("the line ends too soon")?;
        let value = token.to_digit(10).ok_or(format!("column {column}: expected a digit"))?;
        Ok(Digit::build(&mut self.tree, Span::new(1, column, 1, column + 1), value))
    }
}

/// An object with the function `answer`, and the record of its module.
fn compile(path: &str, text: &str) -> Result<Vec<u8>> {
    let tokens = text.chars().zip(1..).filter(|(token, _)| !token.is_whitespace()).peekable();
    let mut parser = Parser { tokens, tree: TreeBuilder::new(schema().clone()) };
    let body = parser.operands('+')?;
    if let Some((_, column)) = parser.tokens.next() {
        return Err(format!("column {column}: expected `+` or `*`").into());
    }
    let span = parser.tree.span(body);
    let function = Function::build(&mut parser.tree, span, "answer", body);
    let tree = parser.tree.finish(function)?;
    let value = Expr::cast(tree.node(body)).map(evaluate).ok_or("the body is no expression")?;

    let info = ModuleInfo {
        language: "calc".into(),
        name: "answer".into(),
        sources: vec![SourceRecord::new(path, text.as_bytes())],
        declarations: vec![Declaration {
            name: "answer".into(),
            node: function,
            symbol: Some("answer".into()),
        }],
        build: None,
    };
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let records = object.add_section(Vec::new(), AST_SECTION.into(), SectionKind::Debug);
    object.append_section_data(records, &module::write(&info, Some(&tree))?, record::ALIGNMENT as u64);

    // mov eax, value; ret
    let code = [&[0xb8][..], &value.to_le_bytes(), &[0xc3]].concat();
    let text_section = object.section_id(StandardSection::Text);
    let start = object.append_section_data(text_section, &code, 16);
    object.add_symbol(Symbol {
        name: "answer".into(),
        value: start,
        size: code.len() as u64,
        kind: SymbolKind::Text,
        scope: SymbolScope::Linkage,
        weak: false,
        section: SymbolSection::Section(text_section),
        flags: SymbolFlags::None,
    });
    Ok(object.write()?)
}

/// The module in an object, with no source at hand.
fn read_back(bytes: &[u8]) -> Result<Module<'_>> {
    use object::{Object, ObjectSection};
    let object = object::read::elf::ElfFile64::<Endianness>::parse(bytes)?;
    let section = object.section_by_name(AST_SECTION).ok_or("the object has no records")?.data()?;
    Ok(module::read_section(section).next().ok_or("the section is empty")??)
}

fn stored_value(module: &Module<'_>) -> Option<u32> {
    Function::cast(module.tree.as_ref()?.root()).map(|function| evaluate(function.body()))
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [source, output] = &arguments[..] else { return Err("usage: calculator SOURCE OBJECT".into()) };
    let object = compile(&std::path::absolute(source)?.to_string_lossy(), &std::fs::read_to_string(source)?)?;
    std::fs::write(output, &object)?;
    println!(
        "{output} stores a tree whose value is {}",
        stored_value(&read_back(&object)?).ok_or("no tree")?
    );
    Ok(())
}

#[test]
fn the_tree_reads_back_from_the_object() {
    let object = compile("/sum.calc", "2 + 3 * 4\n").unwrap();
    let module = read_back(&object).unwrap();
    assert_eq!(stored_value(&module), Some(14));
    assert!(module.info.sources[0].matches(b"2 + 3 * 4\r\n"));
}
