//! Tart's node kinds, declared once for the `parsed` and the `rewritten` tree.
//!
//! Types are expressions, since only name lookup can tell `a[b]` the element from `A[B]` the instance: a
//! union is an `Or`, `T[]` an `Index` with no arguments, and `Q(T)` a `Call`. Parentheses leave no node.
//! Stored libraries depend on this declaration, so a change needs a new record version and a migration.

tatin_formats::language! {
    families {
        /// What a module, namespace or type holds.
        Member = Declaration | ModifierGroup | StaticIf;
        Declaration = Variable | Function | Property | TypeDeclaration | Enum | Namespace | Alias;
        /// An expression stands as a statement with no node around it.
        Statement = Expr | Variable | Assign | CompoundAssign | While | DoWhile | ForIn | For | Try | With
            | Return | Break | Continue | Throw | SugarStatement;
        /// What only the `parsed` tree has among statements.
        SugarStatement = Repeat | Guarded;
        Expr = Name | Literal | Binary | Logical | Test | Unary | Step | Call | Index | Select | Optional | Tuple
            | ArrayLiteral | Block | If | Switch | Match | Closure | Super | TypeForm | SugarExpr;
        /// The expressions that can only be types.
        TypeForm = Primitive | AddressOf | FunctionType | Qualified | TypeVariable;
        /// What only the `parsed` tree has among expressions.
        SugarExpr = Chain | NegatedTest;
        ChainStep = CallStep | IndexStep | SelectStep | OptionalStep;
        /// A test, or variables that are bound if it passes.
        Condition = Expr | Variable;
    }

    groups {
        /// A `Method` with an empty name is a call operator. A `Macro` always has a body.
        Function = (Method | Macro) {
            name: Text,
            header: Header,
            template_parameters: List<TemplateParameter>,
            signature: Signature,
            body: Option<Block>,
        }
        TypeDeclaration = (Class | Struct | Interface | Protocol) {
            name: Text,
            header: Header,
            template_parameters: List<TemplateParameter>,
            bases: List<Expr>,
            imports: List<Import>,
            members: List<Member>,
        }
        /// `parameter` is the setter's, where it names one.
        Accessor = (Getter | Setter) { header: Header, parameter: Option<Parameter>, body: Option<Block> }
        /// `text` is the token as written, quotes included. The lexer has checked it.
        Literal = (Integer | Float | Char | Str | Bool | Null) { text: Text }
        /// The operators that a program can overload.
        Binary = (Add | Subtract | Multiply | Divide | Remainder | BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight
            | Equal | NotEqual | Less | Greater | LessEqual | GreaterEqual
            | PossiblyLess | PossiblyGreater | PossiblyLessEqual | PossiblyGreaterEqual) { left: Expr, right: Expr }
        Logical = (And | Or) { left: Expr, right: Expr }
        Test = (Is | Isa | In) { left: Expr, right: Expr }
        /// Rewritten to a `Not` of an `Is` or an `In`.
        NegatedTest = (IsNot | NotIn) { left: Expr, right: Expr }
        Unary = (Not | Negate | Complement) { operand: Expr }
        Step = (PreIncrement | PreDecrement | PostIncrement | PostDecrement) { operand: Expr }
    }

    kinds {
        Module { imports: List<Import>, members: List<Member> }
        /// `path` is dotted, with no spaces.
        Import { path: Text, alias: Option<Text>, namespace: Flag }

        /// What precedes a declaration. Its span is the declared name's, or the keyword's if there is none,
        /// while the declaration's own span runs from its first attribute or modifier to its end.
        Header { doc: Option<Text>, attributes: List<Attribute>, modifiers: List<Modifier> }
        /// `value` is a name, or a selection, instance or call, nested and never a `Chain`.
        Attribute { value: Expr }
        /// A modifier's keyword. `override` and `undef` are held as modifiers too.
        Modifier { name: Text }
        ModifierGroup { modifiers: List<Modifier>, members: List<Member> }
        StaticIf { condition: Expr, then: List<Member>, otherwise: List<Member> }

        /// A local has no header. Several values make a `Tuple`, here as wherever a comma list stands.
        Variable { header: Option<Header>, is_let: Flag, binders: List<Binder>, value: Option<Expr> }
        Binder { name: Text, ty: Option<Expr> }
        /// An indexer is a property named `[]`, and the only one with parameters.
        Property { name: Text, header: Header, parameters: List<Parameter>, ty: Expr, accessors: List<Accessor> }
        Signature { parameters: List<Parameter>, result: Option<Expr> }
        Parameter {
            name: Option<Text>,
            ty: Option<Expr>,
            default: Option<Expr>,
            /// Written with `...`.
            variadic: Flag,
            /// Written with `*`.
            expanded: Flag,
            /// Written after `;`.
            keyword_only: Flag,
        }
        /// `pattern` is a `TypeVariable`, or the type of an explicit specialisation.
        TemplateParameter { pattern: Expr, default: Option<Expr> }
        Enum { name: Text, header: Header, base: Option<Expr>, constants: List<Enumerator> }
        Enumerator { name: Text, header: Header, value: Option<Expr> }
        Namespace { name: Text, header: Header, imports: List<Import>, members: List<Member> }
        Alias { name: Text, header: Header, ty: Expr }

        /// `a = b = e` has the targets `a` and `b`.
        Assign { targets: List<Expr>, value: Expr }
        /// `x += e` holds the `Add` of `x` and `e`.
        CompoundAssign { operation: Binary }
        While { condition: Condition, body: Block }
        DoWhile { body: Block, condition: Condition }
        /// Rewritten to `while true`.
        Repeat { body: Block }
        ForIn { binders: List<Binder>, sequence: Expr, body: Block }
        For { variables: Option<Variable>, condition: Option<Expr>, step: Option<Statement>, body: Block }
        Try { body: Block, catches: List<Catch>, otherwise: Option<Block>, finally: Option<Block> }
        Catch { attributes: List<Attribute>, name: Option<Text>, ty: Option<Expr>, body: Block }
        /// Each binding is a `let` of one name.
        With { bindings: List<Variable>, body: Block }
        Return { value: Option<Expr> }
        Break {}
        Continue {}
        Throw { value: Option<Expr> }
        /// `break if c` and its kin, rewritten to an `If`.
        Guarded { jump: Statement, condition: Expr }

        Name { name: Text }
        Super {}
        /// `a.b().c` as written. It is rewritten so that each step holds its receiver. A type in a place
        /// where only a type can stand is nested from the start.
        Chain { head: Expr, steps: List<ChainStep> }
        CallStep { arguments: List<Argument> }
        IndexStep { arguments: List<Expr> }
        SelectStep { name: Text }
        OptionalStep {}
        Call { callee: Expr, arguments: List<Argument> }
        /// `text` is the value as written, which `Debug.stringify` needs when the source is gone.
        Argument { keyword: Option<Text>, value: Expr, text: Text }
        Index { base: Expr, arguments: List<Expr> }
        Select { base: Expr, name: Text }
        Optional { base: Expr }
        Tuple { elements: List<Expr> }
        ArrayLiteral { elements: List<Expr> }
        /// Empty statements leave no node.
        Block { statements: List<Statement> }
        /// `otherwise` is a `Block` or an `If`.
        If { condition: Condition, then: Block, otherwise: Option<Expr> }
        Switch { subject: Expr, cases: List<Case> }
        /// `case *` has no labels.
        Case { labels: List<Expr>, body: Block }
        Match { subject: Expr, arms: List<Arm>, otherwise: Option<Block> }
        Arm { name: Text, ty: Expr, body: Block }
        Closure { signature: Signature, body: Block }

        /// The keyword as written, such as `int` or `void`.
        Primitive { name: Text }
        /// `T^`.
        AddressOf { target: Expr }
        FunctionType { is_static: Flag, signature: Signature }
        Qualified { qualifier: Text, ty: Expr }
        /// `relation` is `:`, `<:` or `>:` before a `bound`, or `(?)` for a qualifier.
        TypeVariable { name: Text, relation: Option<Text>, bound: Option<Expr>, variadic: Flag }
    }
}
