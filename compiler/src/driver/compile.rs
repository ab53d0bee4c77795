//! Compiling one module to an object that also holds its tree.

use std::sync::Arc;

use tatin_formats::module::{self as stored, Build, Declaration, Import, ModuleInfo};
use tatin_formats::tree::{Tree, View};
use tatin_formats::{AST_SECTION, flow as stored_flow};

use super::{notes, stages};
use crate::analysis::{Analyzer, Arenas, DefKind, Naming};
use crate::codegen::{self, Section};
use crate::diagnostic::Diagnostic;
use crate::embedded::BUILD_HASH;
use crate::flow::{Contents, Data, Linkage, Unit, lower};
use crate::modules::{self, Catalog, LANGUAGE, Module, marker_symbol};

const BASELINE_CPU: &str = "x86-64";

/// The processor that code built with `options` needs.
pub(super) fn cpu(options: &codegen::Options) -> String {
    if options.native_cpu {
        format!("{BASELINE_CPU}{}", codegen::native_features())
    } else {
        BASELINE_CPU.into()
    }
}

/// Everything beside the sources that a module's bytes depend on.
pub(super) fn settings(options: &codegen::Options) -> String {
    format!("{BUILD_HASH} {} {options:?}", cpu(options))
}

/// A module that has been analysed and lowered.
pub(super) struct Analysed {
    pub diagnostics: Vec<Diagnostic>,
    pub is_sound: bool,
    pub build: Build,
    unit: Unit,
    declarations: Vec<Declaration>,
    stage_records: Vec<u8>,
}

pub(super) fn analyse(catalog: &Catalog, module: &Arc<Module>, options: &codegen::Options) -> Analysed {
    let arenas = Arenas::default();
    let (mut analyzer, root) = Analyzer::new(&arenas, catalog, module.clone());
    let lowered = lower::lower(&mut analyzer, root, options.optimize);
    let is_sound = analyzer.error_count() == 0 && !analyzer.lacks_a_module;
    let imports = analyzer.consulted().filter(|(name, _)| *name != module.name).map(|(name, found)| Import {
        module: name.to_owned(),
        interface: found.map(|found| found.interface),
        bodies: found
            .filter(|found| lowered.inlined_from.contains(&found.name))
            .map(|found| found.source.hash),
    });
    let build = Build {
        abi: BUILD_HASH.into(),
        optimized: options.optimize,
        cpu: cpu(options),
        interface: module.interface,
        imports: imports.collect(),
        notes: notes::write(&lowered.facts),
    };
    let declarations = lowered.declarations.into_iter().map(|(def, symbol)| {
        let node = if let DefKind::Variable(variable, _) = def.kind { variable.node() } else { def.node };
        Declaration { name: def.qualified_name(Naming::Unique), node: node.id(), symbol }
    });
    let stage_records =
        if options.stages && is_sound { stages::records(module, &lowered.bodies) } else { Vec::new() };
    Analysed {
        is_sound,
        build,
        unit: lowered.unit,
        declarations: declarations.collect(),
        stage_records,
        diagnostics: analyzer.diagnostics,
    }
}

impl Analysed {
    pub fn emit(mut self, module: &Module, options: &codegen::Options) -> Result<Vec<u8>, Diagnostic> {
        let failed = |cause: &dyn std::fmt::Display| {
            Diagnostic::error(format!("cannot compile `{}`: {cause}", module.name))
        };
        let marker = self.unit.symbol(&marker_symbol(&module.name));
        self.unit.define_data(
            Linkage::Exported,
            Data::constant(marker, Contents { bytes: vec![0], pointers: Vec::new() }),
        );
        let info = ModuleInfo {
            language: LANGUAGE.into(),
            name: module.name.clone(),
            sources: vec![module.source.clone()],
            declarations: self.declarations,
            build: Some(self.build),
        };
        let record = records(info, &module.tree).map_err(|cause| failed(&cause))?;
        let mut sections = vec![Section { name: AST_SECTION, bytes: &record }];
        sections.extend(
            (!self.stage_records.is_empty())
                .then_some(Section { name: stored_flow::SECTION, bytes: &self.stage_records }),
        );
        codegen::emit(self.unit, options, &sections).map_err(|cause| failed(&cause))
    }
}

/// A module's record. A large one has an outline before it, so that importing it reads no ordinary body.
fn records(mut info: ModuleInfo, tree: &Tree<'_>) -> Result<Vec<u8>, tatin_formats::Error> {
    let whole = stored::write(&info, Some(tree))?;
    let Some(outline) = (tree.size() >= stored::LARGE).then(|| modules::outline(tree)).flatten() else {
        return Ok(whole);
    };
    info.declarations.clear();
    info.sources.iter_mut().for_each(|source| source.lines.clear());
    Ok([stored::write_outline(&info, &outline)?, whole].concat())
}
