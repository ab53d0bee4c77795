//! Calls, throws, and the crossings between Tart and C.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;

use super::{ClifValues, Translator, UNREACHABLE, clif_type};
use crate::flow::abi::{Entry, Mutator};
use crate::flow::{Callee, Convention, Symbol, Type, Value};

/// Tart uses Cranelift's `Tail`, in which a handler expects no register to survive.
pub fn convention(convention: Convention) -> CallConv {
    match convention {
        Convention::Tart => CallConv::Tail,
        Convention::C | Convention::Leaf => CallConv::SystemV,
    }
}

pub fn signature(call_conv: CallConv, parameters: &[Type], results: &[Type]) -> ir::Signature {
    let list = |types: &[Type]| types.iter().map(|&ty| ir::AbiParam::new(clif_type(ty))).collect();
    ir::Signature { params: list(parameters), returns: list(results), call_conv }
}

/// The fields that a function which C calls saves from the mutator, and restores.
const SAVED_ON_ENTRY: [(usize, usize); 2] = [
    (offset_of!(Mutator, entry), offset_of!(Entry, previous)),
    (offset_of!(Mutator, exit), offset_of!(Entry, exit)),
];

impl Translator<'_> {
    pub(super) fn external_name(&mut self, symbol: Symbol) -> ir::ExternalName {
        let name = ir::UserExternalName::new(0, symbol.as_u32());
        ir::ExternalName::User(self.cursor.func.declare_imported_user_function(name))
    }

    fn import(&mut self, symbol: Symbol, signature: ir::Signature) -> ir::FuncRef {
        let key = (symbol, signature);
        if let Some(&function) = self.functions.get(&key) {
            return function;
        }
        let (name, signature) =
            (self.external_name(symbol), self.cursor.func.import_signature(key.1.clone()));
        let data = ir::ExtFuncData { name, signature, colocated: true, patchable: false };
        let function = self.cursor.func.import_function(data);
        self.functions.insert(key, function);
        function
    }

    /// Calls a function that does not throw. It is a safepoint only if the caller has made it one.
    pub(super) fn call_helper(
        &mut self,
        convention: CallConv,
        symbol: Symbol,
        arguments: &[ir::Value],
        results: &[Type],
    ) -> ClifValues {
        let mut signature = signature(convention, &[], results);
        let parameter = |&value: &ir::Value| ir::AbiParam::new(self.cursor.func.dfg.value_type(value));
        signature.params.extend(arguments.iter().map(parameter));
        let function = self.import(symbol, signature);
        let call = self.cursor.ins().call(function, arguments);
        self.cursor.func.dfg.inst_results(call).into()
    }

    pub(super) fn call(&mut self, kind: Convention, callee: Callee, arguments: &[Value], results: &[Value]) {
        let (parameters, result_types) = (self.function.types_of(arguments), self.function.types_of(results));
        let signature = signature(convention(kind), &parameters, &result_types);
        let arguments = self.values(arguments);
        let callee = match callee {
            _ if kind == Convention::C && parameters.iter().any(|ty| ty.is_float()) => {
                let address = match callee {
                    Callee::Direct(symbol) => self.symbol_address(symbol),
                    Callee::Indirect(address) => self.value(address),
                };
                self.set_mutator(offset_of!(Mutator, callee), address);
                Ok(self.import(self.target.imports.call_with_floats, signature.clone()))
            }
            Callee::Direct(symbol) => Ok(self.import(symbol, signature.clone())),
            Callee::Indirect(address) => Err(self.value(address)),
        };
        let signature = match callee {
            Ok(function) => self.cursor.func.dfg.ext_funcs[function].signature,
            Err(_) => self.cursor.func.import_signature(signature),
        };
        if kind != Convention::Leaf {
            self.safepoint();
        }
        if kind == Convention::C {
            let stack = self.cursor.ins().get_stack_pointer(types::I64);
            self.set_mutator(offset_of!(Mutator, exit), stack);
        }

        let handler = self.function.blocks[self.block].handler.filter(|_| kind != Convention::Leaf);
        let returned: ClifValues = if let Some(handler) = handler {
            let next = self.new_block(false);
            let dfg = &mut self.cursor.func.dfg;
            let passed: SmallVec<[_; 8]> = (0..results.len() as u32).map(BlockArg::TryCallRet).collect();
            let normal = dfg.block_call(next, &passed);
            let caught = dfg.block_call(self.blocks[handler.as_u32() as usize], &[BlockArg::TryCallExn(0)]);
            let table =
                ir::ExceptionTableData::new(signature, normal, [ir::ExceptionTableItem::Default(caught)]);
            let table = dfg.exception_tables.push(table);
            let returned =
                result_types.iter().map(|&ty| dfg.append_block_param(next, clif_type(ty))).collect();
            match callee {
                Ok(function) => self.cursor.ins().try_call(function, &arguments, table),
                Err(address) => self.cursor.ins().try_call_indirect(address, &arguments, table),
            };
            self.cursor.goto_bottom(next);
            returned
        } else {
            let call = match callee {
                Ok(function) => self.cursor.ins().call(function, &arguments),
                Err(address) => self.cursor.ins().call_indirect(signature, address, &arguments),
            };
            self.cursor.func.dfg.inst_results(call).into()
        };
        results.iter().zip(returned).for_each(|(&result, value)| self.define(result, value));
    }

    pub(super) fn throw(&mut self, throwable: Value) {
        self.call(Convention::Tart, Callee::Direct(self.target.imports.throw), &[throwable], &[]);
        self.cursor.ins().trap(UNREACHABLE);
    }

    pub(super) fn mutator(&mut self, field: usize) -> ir::Value {
        let mutator = self.symbol_address(self.target.imports.mutator);
        self.cursor.ins().load(types::I64, MemFlagsData::trusted(), mutator, field as i32)
    }

    pub(super) fn set_mutator(&mut self, field: usize, value: ir::Value) {
        let mutator = self.symbol_address(self.target.imports.mutator);
        self.cursor.ins().store(MemFlagsData::trusted(), value, mutator, field as i32);
    }

    /// Tells the stack walker where the Tart frames go on, beyond the C frames that called this one.
    pub(super) fn link_entry(&mut self) {
        let record = self.stack_slot(size_of::<Entry>() as u32, 8);
        self.entry_record = Some(record);
        for (field, copy) in SAVED_ON_ENTRY {
            let value = self.mutator(field);
            self.cursor.ins().stack_store(types::I64, value, record, copy as i32);
        }
        let frame = self.cursor.ins().get_frame_pointer(types::I64);
        self.cursor.ins().stack_store(types::I64, frame, record, offset_of!(Entry, frame) as i32);
        let address = self.cursor.ins().stack_addr(types::I64, record, 0);
        self.set_mutator(offset_of!(Mutator, entry), address);
    }

    pub(super) fn unlink_entry(&mut self) {
        let Some(record) = self.entry_record else { return };
        for (field, copy) in SAVED_ON_ENTRY {
            let value = self.cursor.ins().stack_load(types::I64, types::I64, record, copy as i32);
            self.set_mutator(field, value);
        }
    }
}
