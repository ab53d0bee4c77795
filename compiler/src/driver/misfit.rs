//! Whether code that was compiled earlier can be linked now.

use rayon::prelude::*;
use tatin_formats::module::{Build, Import};

use super::compile;
use crate::codegen;
use crate::embedded::BUILD_HASH;
use crate::modules::{Catalog, Module};

/// Why it cannot.
pub(super) enum Misfit {
    Compiler,
    Processor,
    /// Another module, and what has become of it.
    Other(String, &'static str),
}

impl std::fmt::Display for Misfit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Compiler => out.write_str("another version of tartc compiled it"),
            Self::Processor => out.write_str("it was compiled for another processor"),
            Self::Other(module, what) => write!(out, "`{module}` {what}"),
        }
    }
}

impl Misfit {
    /// Of the code of `module` that `build` describes.
    pub fn of(catalog: &Catalog, module: &Module, build: &Build, options: &codegen::Options) -> Option<Self> {
        if build.abi != BUILD_HASH {
            return Some(Self::Compiler);
        }
        // The compiler's hash covers the standard library.
        let imports: Vec<_> = build.imports.iter().filter(|it| !Catalog::is_standard(&it.module)).collect();
        imports.par_iter().filter(|it| it.interface.is_some()).for_each(|it| catalog.prepare(&it.module));
        let changed = imports
            .into_iter()
            .find_map(|it| Some(Self::Other(it.module.clone(), change_in(catalog, module, it)?)));
        changed.or_else(|| (build.cpu != compile::cpu(options)).then_some(Self::Processor))
    }

    /// Of the code that its library has. An object that `ld -r` has merged is linked whole or not at all.
    pub fn in_library(catalog: &Catalog, module: &Module, options: &codegen::Options) -> Option<Self> {
        let packaged = module.packaged.as_ref().filter(|_| !module.is_standard)?;
        let fits = |name: &str| {
            let other = catalog.find(name).ok().flatten();
            other.is_some_and(|other| {
                let code = other.packaged.as_ref().filter(|it| it.library.path == packaged.library.path);
                code.is_some_and(|code| Self::of(catalog, &other, &code.build, options).is_none())
            })
        };
        Self::of(catalog, module, &packaged.build, options).or_else(|| {
            let replaced = packaged.library.merged_with(&module.name).find(|name| !fits(name))?;
            Some(Self::Other(replaced.to_owned(), "is replaced, and shares its object"))
        })
    }
}

fn change_in(catalog: &Catalog, user: &Module, import: &Import) -> Option<&'static str> {
    match (catalog.find(&import.module), import.interface) {
        (Ok(None), None) => None,
        (Ok(None), Some(_)) => Some("is gone"),
        // A library keeps the meaning that its names had, unless a source has joined their own package.
        (Ok(Some(now)), None) => {
            let is_sibling =
                now.packaged.is_none() && !user.package().is_empty() && now.package() == user.package();
            (user.packaged.is_none() || is_sibling && now.name == import.module).then_some("is new")
        }
        (Ok(Some(now)), Some(then))
            if now.interface == then && import.bodies.is_none_or(|hash| hash == now.source.hash) =>
        {
            None
        }
        _ => Some("has changed"),
    }
}
