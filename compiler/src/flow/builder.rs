//! Builds a function, an instruction at a time.

use cranelift_entity::PrimaryMap;

use super::{
    Base, Binary, Block, BlockData, Callee, Comparison, Convention, Conversion, Edge, Element, Flexible,
    Function, Inlined, Instruction, Name, Op, Place, Position, Scope, ScopeData, Slot, SlotData, Symbol,
    Terminator, Type, Unary, Value, Values, Variable,
};

/// Appends to a current block, at a current position, in a current scope, under a current handler.
///
/// Code may follow a terminator: it goes into a block that nothing leads to, and is dropped
/// unchecked, as is every block that only such code leads to.
pub struct Builder {
    pub function: Function,
    block: Block,
    position: Position,
    handler: Option<Block>,
}

impl Builder {
    pub fn new(
        symbol: Symbol,
        name: Name,
        position: Position,
        parameters: &[Type],
        results: &[Type],
    ) -> Self {
        let position = Position { scope: Scope::ROOT, ..position };
        let mut function = Function {
            symbol,
            name,
            position,
            convention: Convention::Tart,
            results: results.to_vec(),
            result_type: None,
            never_inline: false,
            blocks: PrimaryMap::new(),
            values: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            scopes: PrimaryMap::new(),
            promoted: Vec::new(),
        };
        function.scopes.push(ScopeData { parent: Scope::ROOT, inlined: None });
        let mut builder = Self { function, block: Block::ENTRY, position, handler: None };
        builder.block_with(parameters);
        builder
    }

    pub fn finish(self) -> Function {
        self.function
    }

    pub fn parameters(&self) -> Values {
        self.function.parameters().into()
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.values[value]
    }

    pub fn position(&self) -> Position {
        self.position
    }

    /// Sets the position of the instructions to come. The scope stays as it is.
    pub fn set_position(&mut self, position: Position) {
        self.position = Position { scope: self.position.scope, ..position };
    }

    pub fn scope(&self) -> Scope {
        self.position.scope
    }

    /// Goes back to a scope that [`Self::scope`] gave, which ends every slot declared since.
    pub fn set_scope(&mut self, scope: Scope) {
        self.position.scope = scope;
    }

    /// Opens the scope of a macro that is expanded at the current position. Backtraces and
    /// debuggers show it as a frame.
    pub fn enter_inlined(&mut self, name: Name, declared: Position) {
        self.enter_scope(Some(Box::new(Inlined { name, declared, call: self.position })));
    }

    fn enter_scope(&mut self, inlined: Option<Box<Inlined>>) {
        self.position.scope = self.function.scopes.push(ScopeData { parent: self.scope(), inlined });
    }

    /// Declares a slot, which lasts until an outer scope is set. The caller stores or zeroes its
    /// references before the next safepoint, so it computes the initial value first.
    pub fn declare(&mut self, size: u32, align: u32, references: &[u32], variable: Option<Variable>) -> Slot {
        self.enter_scope(None);
        let references = references.to_vec();
        self.function.slots.push(SlotData { size, align, references, scope: self.scope(), variable })
    }

    pub fn block(&mut self) -> Block {
        self.block_with(&[]).0
    }

    pub fn block_with(&mut self, parameters: &[Type]) -> (Block, Values) {
        let values = self.new_values(parameters);
        (self.function.blocks.push(BlockData::new(values.clone(), self.position)), values)
    }

    /// A block for a path that is rarely taken.
    pub fn cold_block(&mut self) -> Block {
        let block = self.block();
        self.function.blocks[block].cold = true;
        block
    }

    /// A block for [`Self::set_handler`], and the reference that it catches.
    pub fn handler_block(&mut self) -> (Block, Value) {
        let (block, caught) = self.block_with(&[Type::Ref]);
        self.function.blocks[block].cold = true;
        (block, caught[0])
    }

    /// Starts to fill an empty block, under the current handler.
    pub fn switch_to(&mut self, block: Block) {
        self.block = block;
        self.function.blocks[block].handler = self.handler;
    }

    pub fn handler(&self) -> Option<Block> {
        self.handler
    }

    /// Sets where the code to come throws to.
    pub fn set_handler(&mut self, handler: Option<Block>) {
        if handler != self.handler {
            self.handler = handler;
            let next = self.block();
            self.jump(next, &[]);
            self.switch_to(next);
        }
    }

    fn new_values(&mut self, types: &[Type]) -> Values {
        types.iter().map(|&ty| self.function.values.push(ty)).collect()
    }

    fn push(&mut self, op: Op, results: &[Type]) -> Values {
        let results = self.new_values(results);
        let instruction = Instruction { op, results: results.clone(), position: self.position };
        self.function.blocks[self.block].instructions.push(instruction);
        results
    }

    fn value(&mut self, ty: Type, op: Op) -> Value {
        self.push(op, &[ty])[0]
    }

    /// The low bits of `bits`, as any type. Zero is every type's default value.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.value(ty, Op::Constant(ty.wrap(bits)))
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.constant(Type::I64, value as u64)
    }

    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() })
    }

    pub fn null(&mut self) -> Value {
        self.constant(Type::Ref, 0)
    }

    pub fn unary(&mut self, op: Unary, operand: Value) -> Value {
        self.value(self.type_of(operand), Op::Unary(op, operand))
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.value(self.type_of(left), Op::Binary(op, left, right))
    }

    /// For `>` and `>=`, swap the operands.
    pub fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Value {
        self.value(Type::I8, Op::Compare(comparison, left, right))
    }

    pub fn convert(&mut self, conversion: Conversion, to: Type, operand: Value) -> Value {
        if self.type_of(operand) == to { operand } else { self.value(to, Op::Convert(conversion, operand)) }
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.value(self.type_of(then), Op::Select(condition, then, otherwise))
    }

    /// The raw address of a place, a function or a descriptor.
    pub fn address(&mut self, place: impl Into<Place>) -> Value {
        self.value(Type::I64, Op::Address(place.into()))
    }

    /// A reference to an object in static data.
    pub fn static_object(&mut self, symbol: Symbol) -> Value {
        self.value(Type::Ref, Op::Address(symbol.into()))
    }

    /// A place as the two values of a [`Base::Interior`].
    pub fn interior(&mut self, place: Place) -> [Value; 2] {
        match place.base {
            Base::Slot(_) | Base::Symbol(_) | Base::Raw(_) => [self.null(), self.address(place)],
            Base::Object(object) => [object, self.int(place.offset.into())],
            Base::Element(object, bytes) | Base::Interior(object, bytes) => {
                let offset = self.int(place.offset.into());
                [object, self.binary(Binary::Add, bytes, offset)]
            }
        }
    }

    pub fn load(&mut self, ty: Type, from: impl Into<Place>) -> Value {
        self.value(ty, Op::Load { from: from.into(), immutable: false })
    }

    pub fn load_immutable(&mut self, ty: Type, from: impl Into<Place>) -> Value {
        self.value(ty, Op::Load { from: from.into(), immutable: true })
    }

    pub fn store(&mut self, to: impl Into<Place>, value: Value) {
        self.push(Op::Store { to: to.into(), value }, &[]);
    }

    /// Copies `count` elements (an `I64`), or one.
    pub fn copy(&mut self, to: Place, from: Place, count: Option<Value>, element: Element) {
        self.push(Op::Copy { to, from, count, element: Box::new(element) }, &[]);
    }

    pub fn zero(&mut self, to: impl Into<Place>, size: u32) {
        self.push(Op::Zero { to: to.into(), size }, &[]);
    }

    pub fn compare_and_swap(&mut self, place: Place, expected: Value, new: Value) -> Value {
        self.value(Type::I8, Op::CompareAndSwap { place, expected, new })
    }

    pub fn check_null(&mut self, reference: Value) {
        self.push(Op::CheckNull(reference), &[]);
    }

    /// `size` is that of the class's [`super::ObjectShape`].
    pub fn allocate(&mut self, descriptor: Symbol, size: u32, flexible: Option<Flexible>) -> Value {
        self.value(Type::Ref, Op::Allocate { descriptor, size: size.next_multiple_of(8), flexible })
    }

    /// Calls a Tart function by name.
    pub fn call(&mut self, function: Symbol, arguments: &[Value], results: &[Type]) -> Values {
        self.call_with(Convention::Tart, Callee::Direct(function), arguments, results)
    }

    pub fn call_with(
        &mut self,
        convention: Convention,
        callee: Callee,
        arguments: &[Value],
        results: &[Type],
    ) -> Values {
        self.push(Op::Call { convention, callee, arguments: arguments.into() }, results)
    }

    fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        (block.terminator, block.position) = (terminator, self.position);
        let unreachable = self.block();
        self.switch_to(unreachable);
    }

    pub fn jump(&mut self, block: Block, arguments: &[Value]) {
        self.terminate(Terminator::Jump(Edge::new(block, arguments)));
    }

    pub fn branch(&mut self, condition: Value, then: impl Into<Edge>, otherwise: impl Into<Edge>) {
        self.terminate(Terminator::Branch(condition, [then.into(), otherwise.into()]));
    }

    /// Only the low bits of each key count.
    pub fn switch(&mut self, value: Value, cases: &[(u64, Block)], default: Block) {
        let ty = self.type_of(value);
        let keys = cases.iter().map(|&(key, _)| ty.wrap(key)).collect();
        let edges = cases.iter().map(|&(_, block)| block).chain([default]).map(Edge::from).collect();
        self.terminate(Terminator::Switch { value, keys, edges });
    }

    pub fn return_(&mut self, values: &[Value]) {
        self.terminate(Terminator::Return(values.into()));
    }

    pub fn throw(&mut self, throwable: Value) {
        self.terminate(Terminator::Throw(throwable));
    }

    pub fn unreachable(&mut self) {
        self.terminate(Terminator::Unreachable);
    }
}
