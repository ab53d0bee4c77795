//! The rules of `override`, `final` and `abstract`.

use crate::analysis::{Analyzer, Def, DefKind, Modifiers, Naming};

impl<'a> Analyzer<'a> {
    /// Checks the members of a type against those that it inherits.
    pub fn check_inheritance(&mut self, def: Def<'a>) {
        for member in self.declared_in(def) {
            // Nothing has checked the members of a template.
            if def.is_in_instance() {
                self.within(member, |this| this.check_placement(member));
            }
            let methods = self.callables(&[member]);
            let mut overrides_something = methods.is_empty();
            for method in methods {
                let overridden = self.overridden(method);
                overrides_something |= !overridden.is_empty() || self.signature(method).has_error();
                if let Some(&inherited) = overridden.iter().find(|it| it.owner().is_class() && def.is_class())
                {
                    self.within(method, |this| this.check_override(method, inherited));
                }
            }
            if member.has(Modifiers::OVERRIDE) && !overrides_something {
                self.within(member, |this| this.report_lone_override(member));
            }
        }
        if def.is_struct() || (def.is_class() && !def.has(Modifiers::ABSTRACT)) {
            self.within(def, |this| this.check_complete(def));
        }
    }

    fn check_override(&mut self, method: Def<'a>, inherited: Def<'a>) {
        let replaces = method.has(Modifiers::OVERRIDE) || method.has(Modifiers::UNDEF);
        if inherited.has(Modifiers::FINAL) {
            self.error_about(inherited, format!("`{inherited}` is final, so `{method}` cannot override it"));
        } else if !replaces && !inherited.is_abstract() {
            let error =
                self.diagnostic(format!("`{method}` has the signature of `{inherited}`, which has a body"));
            self.report(
                inherited.site().label(error, "declared here").help("write `override` in place of `def`"),
            );
        }
    }

    fn report_lone_override(&mut self, member: Def<'a>) {
        let mut error = self.diagnostic(format!("`{member}` is marked `override`, but overrides nothing"));
        for &ancestor in &self.ancestors(member.owner())[1..] {
            for &near in self.members(ancestor).named(member.name) {
                error = near.site().label(error, "this has the name, but another signature");
            }
        }
        self.report(error);
    }

    fn check_complete(&mut self, def: Def<'a>) {
        let ty = self.type_of(def);
        for &ancestor in self.ancestors(def) {
            let lacking = if ancestor.is_protocol() {
                self.unmet_requirement(ty, ancestor)
                    .filter(|unmet| unmet.owner() == ancestor)
                    .into_iter()
                    .collect()
            } else {
                let mut methods = self.interface_methods(ancestor);
                methods.retain(|&method| match self.implementation(def, method) {
                    Some(found) => {
                        found == method && method.is_abstract() && (ancestor != def || def.is_in_instance())
                    }
                    None => true,
                });
                methods
            };
            for method in lacking {
                let signature = self.signature(method);
                let parameters = match method.kind {
                    DefKind::Function(_) => signature.parameter_list(Naming::Short),
                    _ => String::new(),
                };
                if !signature.has_error() {
                    let lacks =
                        format!("`{def}` does not implement {} `{method}{parameters}`", method.noun());
                    self.error_about(method, lacks);
                }
            }
        }
    }
}
