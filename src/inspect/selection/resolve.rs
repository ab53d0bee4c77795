//! Follows a target to everything that corresponds to it.

use std::ops::Range;
use std::sync::Arc;

use tatin_formats::tree::{NodeId, Span};

use super::{Listing, Program, Selection, Subject, Target};
use crate::inspect::dwarf::die::{Die, MAX_HOPS};
use crate::inspect::sync::Mention;
use crate::inspect::tree::{path_to, path_to_place, path_to_span};
use crate::inspect::{Binary, EntryId, Position, Symbol, Syntax, Variable};

/// Entries nest no deeper in any sound file.
const DEEPEST_ENTRY: usize = 1000;

pub(super) fn resolve(
    program: &Program,
    target: &Target,
    previous: &Selection,
    syntax: Syntax,
) -> Result<Selection, String> {
    let found = Selection {
        listing: previous.listing.clone(),
        layout: previous.layout.clone(),
        ..Selection::default()
    };
    let mut resolver = Resolver { program, binary: &program.binary, syntax, found };
    if let Some(listing) = &previous.listing {
        resolver.show(&listing.symbol);
    }
    resolver.found.symbol = None;
    resolver.target(target)?;
    Ok(resolver.found)
}

struct Resolver<'a> {
    program: &'a Program,
    binary: &'a Binary,
    syntax: Syntax,
    found: Selection,
}

impl Resolver<'_> {
    fn target(&mut self, target: &Target) -> Result<(), String> {
        match target {
            Target::Address(address) => self.address(*address)?,
            Target::Code(ranges) => self.code(ranges.clone())?,
            Target::Place(position, word) => {
                self.place(self.program.named(position.clone()), word.as_deref())
            }
            Target::Node(module, node) => self.node(*module, *node, None),
            Target::Span(module, span) => {
                let tree = self.binary.modules().get(*module).and_then(|stored| stored.tree.as_ref());
                if let Some(node) = tree.and_then(|tree| path_to_span(tree.root(), *span).pop()) {
                    self.node(*module, node, Some(*span));
                }
            }
            Target::Module(module) => self.module(*module),
            Target::Entry(entry) => self.entry(*entry),
            Target::Section(index) => {
                let section = self.binary.sections().nth(*index).filter(|section| section.is_loaded());
                self.found.address = section.map(|section| section.address);
                (self.found.subject, self.found.section) = (Subject::Bytes, Some(*index));
            }
            Target::Query(query) => self.target(&self.program.interpret(query.trim())?)?,
            Target::Bookmark(bookmark) => {
                self.target(&bookmark.function(self.program).unwrap_or(Target::Start))?;
                if let Some(detail) = bookmark.detail(self.program, &self.found) {
                    self.found = resolve(self.program, &detail, &self.found, self.syntax)?;
                }
            }
            Target::Start => self.program.first_function().into_iter().for_each(|it| self.function(it)),
        }
        if self.found.section.is_none() {
            let own = self.found.address.and_then(|address| self.binary.section_at(address));
            self.found.section =
                own.and_then(|own| self.binary.sections().position(|other| std::ptr::eq(own, other)));
        }
        Ok(())
    }

    /// Puts a function on show.
    fn show(&mut self, function: &Symbol) -> Arc<Listing> {
        let shown =
            self.found.listing.clone().filter(|listing| {
                listing.syntax == self.syntax && listing.index_at(function.address).is_some()
            });
        let listing = shown.unwrap_or_else(|| Arc::new(Listing::new(self.program, function, self.syntax)));
        (self.found.symbol, self.found.listing) = (Some(listing.symbol.clone()), Some(listing.clone()));
        listing
    }

    fn address(&mut self, address: u64) -> Result<(), String> {
        let binary = self.binary;
        let address = binary.stub_target(address).or_else(|| binary.got_entry(address)).unwrap_or(address);
        if let Some(function) = binary.function_at(address) {
            if function.address != address {
                return self.target(&Target::instruction(address));
            }
            self.function(function);
        } else if let Some(global) = binary.symbol_at(address) {
            self.global(global);
            self.found.address = Some(address);
        } else {
            binary.section_at(address).ok_or_else(|| format!("nothing is loaded at {address:#x}"))?;
            (self.found.subject, self.found.address) = (Subject::Bytes, Some(address));
        }
        Ok(())
    }

    fn function(&mut self, function: &Symbol) {
        let listing = self.show(function);
        (self.found.subject, self.found.address) = (Subject::Function, Some(function.address));
        self.set_position(listing.declared().cloned());
        self.set_entry(listing.details.as_ref().map(|details| details.entry));
        self.prefer_declaration(&listing.symbol);
    }

    fn global(&mut self, global: &Symbol) {
        let details = self.binary.global_details(global);
        (self.found.subject, self.found.symbol) = (Subject::Global, Some(global.clone()));
        self.set_position(details.entry.and_then(|entry| self.binary.declaration_of(entry)));
        self.set_entry(details.entry);
        self.set_layout(details.type_entry);
        self.prefer_declaration(global);
    }

    /// A module's index knows a symbol's node better than a line and column do.
    fn prefer_declaration(&mut self, symbol: &Symbol) {
        let spelling = symbol.symbol();
        let mut indexed = self.binary.modules().iter().enumerate().flat_map(|(module, stored)| {
            let own = stored
                .info
                .declarations
                .iter()
                .filter(|it| it.symbol.is_some() && it.symbol.as_deref() == spelling.as_deref());
            own.map(move |declaration| (module, declaration.node))
        });
        if let Some((module, node)) = indexed.next() {
            let start = self.set_node(module, node);
            self.found.position = self.found.position.take().or(start);
        }
        self.found.span = None;
    }

    fn code(&mut self, ranges: Vec<Range<u64>>) -> Result<(), String> {
        let Some(first) = ranges.first().map(|range| range.start) else { return Ok(()) };
        let Some(function) = self.binary.function_at(first) else { return self.address(first) };
        let listing = self.show(function);
        self.set_code(ranges);
        self.found.subject = Subject::Code;
        let indices: Vec<usize> =
            self.found.code.iter().flat_map(|range| listing.indices_in(range)).collect();
        let mut origins = indices.iter().map(|&index| &listing.origins[index]);
        // A block that begins with inlined code is still best shown in the function's own source.
        let position = origins.clone().find_map(|origin| {
            origin.call_site.clone().filter(|_| indices.len() > 1).or(origin.position.clone())
        });
        self.set_position(position.clone());
        if let Some(position) = position {
            self.found.lines.extend(origins.by_ref().filter_map(|origin| origin.line_in(&position.file)));
            self.found.lines.sort_unstable();
            self.found.lines.dedup();
        }
        if let [only] = indices[..] {
            let entry = listing.instructions[only].variable;
            self.found.variable =
                listing.variables.iter().find(|variable| Some(variable.entry) == entry).cloned();
        } else {
            self.found.span = None;
        }
        Ok(())
    }

    fn place(&mut self, position: Position, word: Option<&str>) {
        self.found.subject = Subject::Line;
        self.code_of_span(&position.file, Span::new(position.line, 0, position.line, u32::MAX));
        if self.found.symbol.is_none() && position.line != 0 {
            self.show_function_near(&position);
        }
        self.set_position(Some(position.clone()));
        let Some(listing) = self.found.listing.clone() else { return };
        // Of namesakes, the one declared last before this line is the one in scope.
        let line_of = |variable: &Variable| {
            let declared = self.program.named(variable.declared.clone()?);
            (declared.file == position.file && declared.line <= position.line).then_some(declared.line)
        };
        let is_live = |variable: &Variable| variable.scope.iter().any(|range| self.found.touches(range));
        let namesakes = listing.variables.iter().filter(|variable| Some(variable.name.as_str()) == word);
        let visible =
            namesakes.filter_map(|variable| Some((is_live(variable), line_of(variable)?, variable)));
        let variable = visible
            .filter(|&(is_live, line, _)| is_live || line == position.line || self.found.code.is_empty());
        if let Some((.., variable)) =
            variable.max_by_key(|&(is_live, line, _)| (line == position.line, is_live, line))
        {
            self.variable(variable);
        }
    }

    /// For a line with no code, shows the function that it is in, if it is in one.
    fn show_function_near(&mut self, position: &Position) {
        let code = self.program.code_of(&position.file);
        let next = code.partition_point(|span| span.position.line < position.line);
        let same_line =
            code[next..].chunk_by(|a, b| a.position.line == b.position.line).next().unwrap_or_default();
        let own = same_line.iter().take(64).find(|span| self.binary.frames_at(span.range.start).len() == 1);
        let is_around = |function: &&Symbol| {
            let declared = self.binary.function_details(function).and_then(|details| details.declared);
            declared.is_some_and(|declared| declared.line <= position.line)
        };
        if let Some(function) =
            own.and_then(|span| self.binary.function_at(span.range.start)).filter(is_around)
        {
            self.show(function);
        }
    }

    fn variable(&mut self, variable: &Variable) {
        (self.found.subject, self.found.variable) = (Subject::Variable, Some(variable.clone()));
        self.set_entry(Some(variable.entry));
        self.set_layout(variable.type_entry);
    }

    fn module(&mut self, module: usize) {
        (self.found.subject, self.found.module) = (Subject::Module, Some(module));
        let tree = self.binary.modules().get(module).and_then(|stored| stored.tree.as_ref());
        self.found.node = tree.map(|tree| (module, vec![tree.root().id()]));
        let file = self.program.sources.name_of_mention(Mention { module, file: 0 });
        self.found.position = file.map(|file| Position { file, line: 0, column: 0 });
    }

    /// `part` is a stretch within the node, if that is all that is meant.
    fn node(&mut self, module: usize, node: NodeId, part: Option<Span>) {
        self.found.subject = Subject::Node;
        let Some(mut start) = self.set_node(module, node) else { return };
        if let Some(part) = part {
            (self.found.span, start.line, start.column) = (Some(part), part.line, part.column);
        }
        let declarations = &self.binary.modules()[module].info.declarations;
        let spelling = declarations.iter().find(|it| it.node == node).and_then(|it| it.symbol.as_deref());
        if let Some(symbol) = spelling.and_then(|spelling| self.binary.find_symbol(spelling).ok()) {
            let path = self.found.node.take();
            if self.address(symbol.address).is_ok() {
                self.found.node = path;
            }
        } else if let Some(span) = self.found.span {
            self.code_of_span(&start.file, span);
            self.found.lines = (span.line..=span.end_line.min(span.line.saturating_add(10_000))).collect();
        }
        self.found.position = Some(start);
    }

    fn entry(&mut self, id: EntryId) {
        let Some(entry) = self.binary.entry(id) else { return };
        self.set_entry(Some(id));
        let path = self.found.entries.clone();
        let code_of = |id: &EntryId| {
            self.binary.entry(*id).filter(|it| !it.tag.ends_with("_unit"))?.ranges.first().cloned()
        };
        let function =
            path.iter().rev().find_map(code_of).and_then(|range| self.binary.function_at(range.start));
        let listing = function.map(|function| self.show(function));
        let variable =
            listing.as_ref().and_then(|listing| listing.variables.iter().find(|it| it.entry == id));
        let own_address =
            entry.attributes.iter().filter(|it| it.name.ends_with("location")).find_map(|it| it.address);
        self.found.subject = Subject::Entry;
        if let Some(variable) = variable {
            self.variable(variable);
            self.found.address =
                variable.locations.first().map(|it| &it.range).or(variable.scope.first()).map(|it| it.start);
        } else if let Some(global) = own_address.and_then(|address| self.binary.global_at(address)) {
            self.global(global);
            self.found.address = Some(global.address);
        } else if let Some(function) =
            function.filter(|_| entry.tag.ends_with("subprogram") && !entry.ranges.is_empty())
        {
            self.function(function);
        } else if listing.is_some() && !entry.ranges.is_empty() {
            self.set_code(entry.ranges);
        } else if entry.tag.ends_with("_type") || entry.tag.ends_with("typedef") {
            self.found.subject = Subject::Type;
            self.set_layout(Some(id));
        } else if entry.tag.ends_with("member") || entry.tag.ends_with("enumerator") {
            self.set_layout(self.binary.entry_parent(id));
        }
        if self.found.position.is_none() {
            let inlined = listing
                .iter()
                .flat_map(|it| &it.details)
                .flat_map(|it| &it.inlined)
                .find(|call| call.entry == id);
            let in_code = || self.found.address.and_then(|address| self.binary.position_at(address));
            let unit_file = || {
                let name = entry.name.as_deref().filter(|_| entry.tag.ends_with("_unit"))?;
                let file = self
                    .binary
                    .unit_source_files(id)
                    .into_iter()
                    .find(|it| it.path.ends_with(name.trim_start_matches("./")))?;
                Some(Position { file: file.path, line: 0, column: 0 })
            };
            let position =
                inlined.and_then(|call| call.call_site.clone()).or_else(|| self.binary.declaration_of(id));
            self.set_position(position.or_else(in_code).or_else(unit_file));
        }
        self.found.entries = path;
    }

    /// Selects the code that came from a stretch of a file, with that of the calls inlined there.
    fn code_of_span(&mut self, file: &Arc<str>, span: Span) {
        let holds = |position: &Position| match position.column {
            0 => (span.line..=span.end_line).contains(&position.line),
            column => span.contains(position.line, column),
        };
        let all = self.program.code_of(file);
        let on_lines = all[all.partition_point(|it| it.position.line < span.line)..]
            .iter()
            .take_while(|it| it.position.line <= span.end_line);
        let mut ranges: Vec<Range<u64>> =
            on_lines.filter(|it| holds(&it.position)).map(|it| it.range.clone()).collect();
        ranges.sort_by_key(|range| range.start);
        let inlined_here = |listing: &Listing| -> Vec<Range<u64>> {
            let calls = listing.details.iter().flat_map(|details| &details.inlined);
            let here = calls
                .filter(|call| call.call_site.as_ref().is_some_and(|site| site.file == *file && holds(site)));
            here.flat_map(|call| call.ranges.clone()).collect()
        };
        let is_in = |listing: &Listing, range: &Range<u64>| listing.index_at(range.start).is_some();
        let shown = self
            .found
            .listing
            .clone()
            .filter(|it| ranges.iter().any(|range| is_in(it, range)) || !inlined_here(it).is_empty());
        let mut others: Vec<(&Symbol, u64)> =
            ranges.iter().filter_map(|it| Some((self.binary.function_at(it.start)?, it.start))).collect();
        others.dedup_by_key(|(function, _)| function.address);
        // A function's own copy of a line comes before the copies inlined into its callers.
        let own = others
            .iter()
            .take(64)
            .find(|&&(_, address)| self.binary.frames_at(address).len() == 1)
            .or(others.first());
        let Some(function) = shown.as_ref().map(|it| &it.symbol).or(own.map(|&(function, _)| function))
        else {
            return;
        };
        let listing = self.show(function);
        self.found.elsewhere =
            others.iter().map(|&(_, address)| address).filter(|&it| listing.index_at(it).is_none()).collect();
        ranges.retain(|range| is_in(&listing, range));
        let marker = ranges.first().map(|range| range.start);
        ranges.extend(inlined_here(&listing));
        self.set_code(ranges);
        self.found.address = self.found.address.or(marker);
    }

    fn set_code(&mut self, mut ranges: Vec<Range<u64>>) {
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            kept.end = if joins { kept.end.max(next.end) } else { kept.end };
            joins
        });
        self.found.address = ranges.first().map(|range| range.start);
        self.found.code = ranges;
        self.set_entry(self.found.address.and_then(|address| self.binary.entries_at_address(address).pop()));
    }

    /// Also finds the node there.
    fn set_position(&mut self, position: Option<Position>) {
        self.found.position = position.map(|position| self.program.named(position));
        let Some(position) = &self.found.position else { return };
        self.found.lines = vec![position.line];
        for mention in self.program.sources.mentions(&position.file) {
            let Some(tree) = &self.binary.modules()[mention.module].tree else { continue };
            let path = path_to_place(tree.root(), mention.file, position.line, position.column);
            self.found.span = path
                .last()
                .map(|&node| tree.node(node).span())
                .filter(|it| it.contains(position.line, position.column));
            let path = if path.is_empty() { vec![tree.root().id()] } else { path };
            (self.found.module, self.found.node) = (Some(mention.module), Some((mention.module, path)));
            return;
        }
    }

    /// Returns where the node starts, or the nearest node above it that has a place.
    fn set_node(&mut self, module: usize, node: NodeId) -> Option<Position> {
        let tree = self.binary.modules().get(module)?.tree.as_ref()?;
        let path = path_to(tree.root(), node);
        self.found.span = path.iter().rev().map(|&node| tree.node(node).span()).find(|span| span.line != 0);
        (self.found.module, self.found.node) = (Some(module), Some((module, path)));
        let span = self.found.span?;
        let file = self.program.sources.name_of_mention(Mention { module, file: span.file })?;
        Some(Position { file, line: span.line, column: span.column })
    }

    fn set_entry(&mut self, entry: Option<EntryId>) {
        let ancestors = std::iter::successors(entry, |&entry| self.binary.entry_parent(entry));
        self.found.entries = ancestors.take(DEEPEST_ENTRY).collect();
        self.found.entries.reverse();
    }

    fn set_layout(&mut self, ty: Option<EntryId>) {
        let layout = ty.and_then(|ty| self.binary.type_layout(element_type(self.binary, ty)));
        self.found.layout = layout.map(Arc::new).or(self.found.layout.take());
    }
}

/// The type behind any pointers, arrays and qualifiers, which is the one worth laying out.
fn element_type(binary: &Binary, ty: EntryId) -> EntryId {
    let wraps = |die: &Die<'_>| {
        matches!(
            die.tag(),
            gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type | gimli::DW_TAG_array_type
        )
    };
    let is_qualifier =
        |die: &Die<'_>| matches!(die.tag(), gimli::DW_TAG_const_type | gimli::DW_TAG_volatile_type);
    let inner = |die: &Die<'_>| {
        Some(Some(*die).filter(is_qualifier).or_else(|| die.unaliased().filter(wraps))?.type_of()?.id())
    };
    let chain = std::iter::successors(Some(ty), |&ty| inner(&binary.debug().die(ty)?));
    chain.take(MAX_HOPS).last().unwrap_or(ty)
}
