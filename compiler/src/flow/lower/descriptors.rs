//! Type descriptors: after the collector's part come what reflection, type tests and dispatch read.

use super::Lowering;
use super::layout::{Layout, WORD};
use super::worklist::Job;
use crate::analysis::{Def, Known, Modifiers, Naming, Ty, TyKind};
use crate::flow::abi::DESCRIPTOR_SIZE;
use crate::flow::{Contents, Data, Linkage, Pointer, Symbol};

// `tart.reflect` reads the six words before these: the kind, whether the type is abstract, its size, its
// module's name, its describing function, and the address of its related types.
/// How many superclasses a class has.
pub(super) const DEPTH: u32 = DESCRIPTOR_SIZE + 6 * WORD;
/// The address of the descriptors of its superclasses, from `Object` down to itself.
pub(super) const ANCESTORS: u32 = DEPTH + WORD;
/// The address of its interface table. A row is an interface's descriptor and the address of its methods.
pub(super) const INTERFACES: u32 = ANCESTORS + WORD;
/// An interface's row lies at its hash, shifted right by this and masked. No two of a class's collide.
pub(super) const INTERFACE_SHIFT: u32 = INTERFACES + WORD;
pub(super) const INTERFACE_MASK: u32 = INTERFACE_SHIFT + WORD;
/// The virtual methods start here.
pub(super) const METHODS: u32 = INTERFACE_MASK + WORD;
const ROW_SIZE: u64 = 2 * WORD as u64;

/// The numbers of `tart.reflect.Type.TypeKind`.
#[derive(Clone, Copy, Default)]
enum Kind {
    #[default]
    Opaque,
    Primitive,
    Class,
    Struct,
    Interface,
    Protocol,
    Enum,
    Function,
    Tuple,
    Union,
    Address,
    NativeArray,
    Unit,
}

pub(super) fn interface_hash(interface: Ty<'_>) -> u64 {
    let hash = blake3::hash(interface.name(Naming::Unique).as_bytes());
    hash.as_bytes().first_chunk().copied().map_or(0, u64::from_le_bytes)
}

/// The shift and the mask of the smallest table in which no two of `hashes` share a row.
fn perfect_table(hashes: &[u64]) -> (u32, u64) {
    let masks = (0..20)
        .map(|bits| ((1 << bits) - 1) * ROW_SIZE)
        .filter(|mask| mask / ROW_SIZE + 1 >= hashes.len() as u64);
    let mut choices = masks.flat_map(|mask| (0..40).map(move |shift| (shift, mask)));
    let is_perfect = |&(shift, mask): &(u32, u64)| {
        let mut rows = rustc_hash::FxHashSet::default();
        hashes.iter().all(|hash| rows.insert(hash >> shift & mask))
    };
    choices.find(is_perfect).unwrap_or_default()
}

#[derive(Default)]
struct Description<'a> {
    name: String,
    kind: Kind,
    def: Option<Def<'a>>,
    describe: Option<Symbol>,
    trace: Option<Symbol>,
    supertype: Option<Ty<'a>>,
    direct_interfaces: Vec<Ty<'a>>,
    parameters: Vec<Ty<'a>>,
    superclasses: Vec<Def<'a>>,
    methods: Vec<Option<Symbol>>,
    interfaces: Vec<(Ty<'a>, Vec<Option<Symbol>>)>,
}

/// Whether the module that declares `ty` has its one descriptor. Each unit has a copy of any other.
fn has_a_home(ty: Ty<'_>) -> bool {
    let is_common =
        |element: Ty<'_>| element.is_string() || element.is_object() || COMMON_ELEMENTS.contains(&element);
    ty.composite().is_some_and(|def| !def.is_in_instance()) || ty.array_element().is_some_and(is_common)
}

/// Nearly every module uses arrays of these, of `String` or of `Object`, so `Array`'s own module has their
/// descriptors and tables.
const COMMON_ELEMENTS: [Ty<'static>; 6] = [Ty::UINT8, Ty::CHAR, Ty::INT32, Ty::INT64, Ty::UINT64, Ty::DOUBLE];

impl<'a> Lowering<'_, 'a> {
    pub(super) fn descriptor(&mut self, ty: Ty<'a>) -> Symbol {
        let home = ty.def().filter(|_| has_a_home(ty));
        if home.is_none_or(|def| self.is_own(def.module)) {
            self.work.request(Job::Descriptor(ty));
        }
        if let Some(&known) = self.descriptors.get(&ty) {
            return known;
        }
        let name = format!("{}$type", ty.name(Naming::Unique));
        let symbol = match home {
            Some(def) => self.symbol_from(def, &name),
            None => self.out.unit.symbol(&name),
        };
        self.descriptors.insert(ty, symbol);
        symbol
    }

    /// The descriptor of a class that this unit allocates. With `-O` the unit gets a copy of another
    /// module's, and of the small methods in it, so that calls on the new object can be devirtualised.
    pub(super) fn allocated_descriptor(&mut self, ty: Ty<'a>) -> Symbol {
        if let Some(class) =
            ty.composite().filter(|class| self.optimize && self.is_foreign(ty) && !class.is_in_instance())
        {
            let is_throwable = |base: &Def<'a>| base.library_name() == Some("tart.core.Throwable");
            if !self.analyzer.class_chain(class).iter().any(is_throwable) {
                self.work.request(Job::Descriptor(ty));
            }
        }
        self.descriptor(ty)
    }

    fn is_foreign(&self, ty: Ty<'a>) -> bool {
        has_a_home(ty) && ty.def().is_some_and(|def| !self.is_own(def.module))
    }

    pub(super) fn define_common_arrays(&mut self) {
        if self.root.module.name == "tart.core.Array" {
            for element in
                [self.analyzer.string_type(), self.analyzer.object_type()].into_iter().chain(COMMON_ELEMENTS)
            {
                let array = self.analyzer.array_type(element);
                self.descriptor(array);
            }
        }
    }

    pub(super) fn define_descriptor(&mut self, ty: Ty<'a>) {
        let kind = match ty.kind() {
            TyKind::Composite(def) if def.is_class() => Kind::Class,
            TyKind::Composite(def) if def.is_struct() => Kind::Struct,
            TyKind::Composite(def) if def.is_interface() => Kind::Interface,
            TyKind::Composite(_) => Kind::Protocol,
            TyKind::Enum(..) => Kind::Enum,
            TyKind::Void
            | TyKind::Null
            | TyKind::Bool
            | TyKind::Char
            | TyKind::Integer(_)
            | TyKind::Float
            | TyKind::Double => Kind::Primitive,
            TyKind::StaticFn(..) => Kind::Function,
            TyKind::Tuple(_) => Kind::Tuple,
            TyKind::Union(_) => Kind::Union,
            TyKind::Address(_) => Kind::Address,
            TyKind::NativeArray(..) => Kind::NativeArray,
            TyKind::Value(_) => Kind::Unit,
            TyKind::FlexibleArray(_) | TyKind::TypeLiteral(_) => Kind::Opaque,
            TyKind::Error | TyKind::Never | TyKind::Open | TyKind::Unsized | TyKind::Variable(..) => return,
        };
        let mut parameters = ty.def().map_or_else(|| ty.parts(), |def| def.arguments().to_vec());
        if ty.union().is_some() {
            parameters.sort_by_key(|&member| member == Ty::VOID || member == Ty::NULL);
        }
        let supertype = Some(ty.without_enum()).filter(|&base| base != ty);
        let mut description = Description {
            name: ty.name(Naming::Reflected),
            kind,
            def: ty.def(),
            supertype,
            parameters,
            ..Description::default()
        };
        let mut layout = self.layout(ty);
        if let Some(def) = ty.composite() {
            if def.is_in_instance() {
                self.analyzer.check_inheritance(def);
            }
            description.describe = self.description(def);
            let interfaces = self.analyzer.bases(def).iter().filter(|base| base.is_interface());
            description.direct_interfaces = interfaces.map(|&base| self.analyzer.type_of(base)).collect();
            if def.is_class() {
                layout = self.object_layout(def);
                self.describe_class(def, &mut description);
            }
        }
        let symbol = self.descriptor(ty);
        let linkage = match ty.composite().filter(|_| has_a_home(ty)) {
            Some(class) if !self.is_own(class.module) => {
                self.out.inlined_from.insert(class.module.name.clone());
                // All but `Object`, which comes last.
                for &base in self.analyzer.class_chain(class).iter().rev().skip(1) {
                    let methods = self.analyzer.interface_methods(base);
                    methods.into_iter().for_each(|method| self.offer_for_inlining(method));
                }
                Linkage::InlineOnly
            }
            Some(_) => Linkage::Exported,
            None => Linkage::Comdat,
        };
        self.write_descriptor(symbol, linkage, &layout, &description);
    }

    fn describe_class(&mut self, class: Def<'a>, description: &mut Description<'a>) {
        let chain = self.analyzer.class_chain(class);
        description.superclasses = chain[1..].iter().rev().copied().collect();
        description.supertype = chain.get(1).map(|&base| self.analyzer.type_of(base));
        let declared: Vec<_> = chain.iter().flat_map(|&class| self.analyzer.declared_in(class)).collect();
        let tracer = declared
            .into_iter()
            .find(|&member| member.is_function() && self.analyzer.has_attribute(member, Known::TraceMethod));
        description.trace = tracer.map(|method| self.trace_entries(method));
        // No object has an abstract class's tables.
        if class.has(Modifiers::ABSTRACT) {
            return;
        }
        description.methods =
            self.analyzer.vtable(class).methods.iter().map(|&method| self.table_entry(method)).collect();
        for &interface in self.analyzer.ancestors(class).iter().filter(|ancestor| ancestor.is_interface()) {
            let required = self.analyzer.interface_methods(interface).into_iter();
            let methods = required
                .map(|method| {
                    self.analyzer.implementation(class, method).and_then(|found| self.table_entry(found))
                })
                .collect();
            description.interfaces.push((self.analyzer.type_of(interface), methods));
        }
    }

    /// The runtime's `TraceEntries` for a `@TraceMethod`.
    fn trace_entries(&mut self, method: Def<'a>) -> Symbol {
        let symbol = self.out.unit.symbol(&format!("{}$trace", self.analyzer.function_symbol(method)));
        if self.defined.insert(symbol) {
            let mut entries = Contents::default();
            for function in
                [method].into_iter().chain(self.analyzer.library_functions("tart.gc.Collector", "trace"))
            {
                entries.push_pointer(self.c_address(function));
            }
            self.out.unit.define_data(Linkage::Comdat, Data::constant(symbol, entries));
        }
        symbol
    }

    /// The descriptor of a closure, whose class has the one method `code` and implements `function`.
    pub(super) fn closure_descriptor(
        &mut self,
        name: &str,
        code: Symbol,
        linkage: Linkage,
        function: Ty<'a>,
        layout: &Layout,
    ) -> Symbol {
        let object = self.analyzer.object_type();
        let mut description =
            Description { name: name.to_owned(), kind: Kind::Class, ..Description::default() };
        if let Some(root) = object.composite() {
            self.describe_class(root, &mut description);
            (description.superclasses, description.supertype) = (vec![root], Some(object));
        }
        description.direct_interfaces = vec![function];
        description.interfaces.push((function, vec![Some(code)]));
        let symbol = self.out.unit.symbol(&format!("{}$type", self.name_of(code)));
        self.write_descriptor(symbol, linkage, layout, &description);
        symbol
    }

    /// The descriptor of the cells of that layout. Only the collector and heap walkers see one.
    pub(super) fn cell_descriptor(&mut self, layout: &Layout) -> Symbol {
        let references = blake3::hash(format!("{:?}", layout.references).as_bytes());
        let symbol =
            self.out.unit.symbol(&format!("tart.cell[{},{}]$type", layout.size, &references.to_hex()[..8]));
        if let Some(root) = self.analyzer.object_type().composite().filter(|_| self.defined.insert(symbol)) {
            let mut description =
                Description { name: "captured variable".into(), kind: Kind::Class, ..Description::default() };
            self.describe_class(root, &mut description);
            description.superclasses = vec![root];
            self.write_descriptor(symbol, Linkage::Comdat, layout, &description);
        }
        symbol
    }

    fn write_descriptor(
        &mut self,
        symbol: Symbol,
        linkage: Linkage,
        layout: &Layout,
        description: &Description<'a>,
    ) {
        let hashes: Vec<_> =
            description.interfaces.iter().map(|&(interface, _)| interface_hash(interface)).collect();
        let (shift, mask) = perfect_table(&hashes);

        // The tables follow the virtual methods, in the same symbol.
        let mut tables = Contents::default();
        let start = METHODS + description.methods.len() as u32 * WORD;
        let here = |tables: &Contents| start + tables.bytes.len() as u32;
        let point = |contents: &mut Contents, to: u32| {
            contents.pointers.push(Pointer {
                offset: contents.bytes.len() as u32,
                target: symbol,
                addend: to as i32,
            });
            contents.push_word(0);
        };
        let related = here(&tables);
        tables.push_pointer(description.supertype.map(|ty| self.descriptor(ty)));
        tables.push_word(description.direct_interfaces.len() as u64);
        tables.push_word(description.parameters.len() as u64);
        description
            .direct_interfaces
            .iter()
            .chain(&description.parameters)
            .for_each(|&ty| tables.push_pointer(self.descriptor(ty)));
        let ancestors = here(&tables);
        for &class in &description.superclasses {
            let ty = self.analyzer.type_of(class);
            tables.push_pointer(self.descriptor(ty));
        }
        tables.push_pointer(symbol);
        let mut rows = vec![None; (mask / ROW_SIZE + 1) as usize];
        for ((interface, methods), hash) in description.interfaces.iter().zip(hashes) {
            rows[((hash >> shift & mask) / ROW_SIZE) as usize] =
                Some((self.descriptor(*interface), here(&tables)));
            methods.iter().for_each(|&method| tables.push_pointer(method));
        }
        let interfaces = here(&tables);
        for row in rows {
            tables.push_pointer(row.map(|(interface, _)| interface));
            match row {
                Some((_, methods)) => point(&mut tables, methods),
                None => tables.push_word(0),
            }
        }

        let mut rest = Contents::default();
        rest.push_word(description.kind as u64);
        rest.push_word(description.def.is_some_and(|def| def.has(Modifiers::ABSTRACT)).into());
        rest.push_word(layout.size.into());
        rest.push_pointer(description.def.map(|def| self.string(def.module.name.as_bytes())));
        rest.push_pointer(description.describe);
        point(&mut rest, related);
        rest.push_word(description.superclasses.len() as u64);
        point(&mut rest, ancestors);
        point(&mut rest, interfaces);
        rest.push_word(shift.into());
        rest.push_word(mask);
        description.methods.iter().for_each(|&method| rest.push_pointer(method));
        rest.append(tables);
        let contents =
            layout.shape().descriptor(self.string(description.name.as_bytes()), description.trace, rest);
        self.out.unit.define_data(linkage, Data::constant(symbol, contents));
    }
}
