//! Static data: global variables and string literals.

use super::Lowering;
use super::layout::scalar_type;
use crate::analysis::{Constant, Def, Expr, ExprKind, Known, Naming, Synthesized};
use crate::flow::{Base, Builder, Contents, Data, Global, Linkage, Name, Pointer, Position, Symbol, Type};

impl<'a> Lowering<'_, 'a> {
    /// The symbol of a global that some code uses.
    pub(super) fn global(&mut self, global: Def<'a>) -> Symbol {
        if let Some(&known) = self.globals.get(&global) {
            return known;
        }
        let symbol = match self.analyzer.attribute_symbol(global, Known::Extern) {
            Some(name) => self.out.unit.symbol(name),
            None if global.is_in_instance() => self.out.unit.symbol(&global.qualified_name(Naming::Unique)),
            None => self.symbol_from(global, &global.qualified_name(Naming::Unique)),
        };
        self.globals.insert(global, symbol);
        if let Some(instance) = global.outward().find(|def| def.instance.is_some()) {
            self.define_global(global);
            self.initialize_instance(instance);
        }
        symbol
    }

    pub(super) fn define_global(&mut self, global: Def<'a>) -> Option<Symbol> {
        if self.analyzer.has_attribute(global, Known::Extern) {
            return None;
        }
        let (symbol, ty) = (self.global(global), self.analyzer.variable_type(global));
        let layout = self.layout(ty);
        let mut contents = Contents { bytes: vec![0; layout.size as usize], pointers: Vec::new() };
        if let Some(value) = self.analyzer.static_value(global).filter(|value| !value.ty.has_error()) {
            self.write_static(value, 0, &mut contents);
        }
        let is_constant = self.analyzer.global_constant(global).is_some();
        let described = Global {
            name: Self::debug_name(global),
            ty: self.debug_type(ty),
            position: self.position(global.site()),
        };
        let data = Data {
            symbol,
            contents,
            align: layout.align,
            writable: !is_constant,
            references: if is_constant { Vec::new() } else { layout.references.clone() },
            global: Some(described),
        };
        self.out
            .unit
            .define_data(if global.is_in_instance() { Linkage::Comdat } else { Linkage::Exported }, data);
        Some(symbol)
    }

    fn write_static(&mut self, value: Expr<'a>, offset: u32, contents: &mut Contents) {
        let layout = self.layout(value.ty);
        let bits = match (self.analyzer.constant(value), value.kind) {
            (Some(Constant::Integer(number)), _) => number as u64,
            (Some(Constant::Float(bits)), _) if scalar_type(value.ty) == Some(Type::F32) => {
                (f64::from_bits(bits) as f32).to_bits().into()
            }
            (Some(Constant::Float(bits)), _) => bits,
            (Some(Constant::String(bytes)), _) => {
                return contents.pointers.push(Pointer { offset, target: self.string(bytes), addend: 0 });
            }
            (None, ExprKind::Aggregate(parts)) => {
                for (index, part) in parts.iter().enumerate() {
                    let at = layout
                        .offsets
                        .get(index)
                        .copied()
                        .unwrap_or_else(|| self.layout(part.ty).size * index as u32);
                    self.write_static(part, offset + at, contents);
                }
                return;
            }
            (None, _) => return,
        };
        let size = layout.size as usize;
        contents.bytes[offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }

    /// Whether some global of a module or an instance needs code to set it.
    pub(super) fn needs_initializer(&mut self, owner: Def<'a>) -> bool {
        self.analyzer.globals_in(owner).into_iter().any(|global| self.analyzer.static_value(global).is_none())
    }

    /// The function to call before `global` is used, if it is an instance's and code must set it. No order
    /// of modules says when an instance's statics are first needed, or what they need.
    pub(super) fn initializer_of(&mut self, global: Def<'a>) -> Option<Symbol> {
        let instance = global.outward().find(|def| def.instance.is_some())?;
        let name = format!("{}$initialize", instance.qualified_name(Naming::Unique));
        self.analyzer.static_value(global).is_none().then(|| self.out.unit.symbol(&name))
    }

    /// Has the statics of `instance` set once: after this module's globals, unless something uses them sooner.
    fn initialize_instance(&mut self, instance: Def<'a>) {
        let name = instance.qualified_name(Naming::Unique);
        let (once, flag) = (
            self.out.unit.symbol(&format!("{name}$initialize")),
            self.out.unit.symbol(&format!("{name}$initialized")),
        );
        if !self.defined.insert(once) || !self.needs_initializer(instance) {
            return;
        }
        let initializer = self.analyzer.synthesized(instance, Synthesized::Initializer);
        let initializer = self.function(initializer);
        let unset = Contents { bytes: vec![0], pointers: Vec::new() };
        self.out.unit.define_data(Linkage::Comdat, Data { writable: true, ..Data::constant(flag, unset) });

        let mut builder = Builder::new(once, Name::plain(&self.name_of(once)), Position::NONE, &[], &[]);
        let (first_time, done) = (builder.block(), builder.block());
        let is_set = builder.load(Type::I8, Base::Symbol(flag));
        builder.branch(is_set, done, first_time);
        builder.switch_to(first_time);
        let yes = builder.constant(Type::I8, 1);
        builder.store(flag, yes);
        builder.call(initializer, &[], &[]);
        builder.jump(done, &[]);
        builder.switch_to(done);
        builder.return_(&[]);
        self.out.unit.define_function(Linkage::Comdat, builder.finish());
        self.out.facts.initializers.push(self.name_of(once));
    }

    /// A `String` in static data.
    pub(super) fn string(&mut self, bytes: &[u8]) -> Symbol {
        if let Some(&known) = self.strings.get(bytes) {
            return known;
        }
        let symbol = self.out.unit.symbol(&format!("{}$string{}", self.out.unit.module, self.strings.len()));
        self.strings.insert(bytes.to_vec(), symbol);
        let ty = self.analyzer.string_type();
        let mut contents = Contents::default();
        contents.push_pointer(self.descriptor(ty));
        contents.push_word(bytes.len() as u64);
        contents.bytes.extend_from_slice(bytes);
        self.out.unit.define_data(Linkage::Local, Data::constant(symbol, contents));
        symbol
    }
}
