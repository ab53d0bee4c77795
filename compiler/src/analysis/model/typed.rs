//! The `typed` tree: statements are expressions, names point at definitions, and every conversion is spelt out.

use tatin_formats::tree::Node;

use super::{Def, Ty, handle};
use crate::analysis::Analyzer;
use crate::analysis::expressions::Open;
use crate::modules::Module;

/// A place in some module's source.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub module: &'a Module,
    pub node: Node<'a>,
}

/// An expression. A macro's argument is shared by each of its uses.
pub type Expr<'a> = &'a ExprData<'a>;

#[derive(Clone, Copy)]
pub struct ExprData<'a> {
    pub kind: ExprKind<'a>,
    pub ty: Ty<'a>,
    pub site: Site<'a>,
}

#[derive(Clone, Copy)]
pub enum ExprKind<'a> {
    /// Stands for code whose fault has been reported.
    Error,
    /// Waits for its expected type. None is left in a finished body.
    Open(Open<'a>),
    Constant(Constant<'a>),
    /// Zero in every part: `void()`, `null` or any type's default value.
    Default,

    Local(Local<'a>),
    Global(Def<'a>),
    Field(Expr<'a>, Def<'a>),
    TupleElement(Expr<'a>, usize),
    /// Of a native or flexible array.
    Element {
        array: Expr<'a>,
        index: Expr<'a>,
        checked: bool,
    },
    Dereference(Expr<'a>),

    /// Of a flexible array.
    Length(Expr<'a>),
    AddressOf(Expr<'a>),
    /// The address that C can call a function by.
    FunctionAddress(Def<'a>),
    /// The address of a type's descriptor.
    Descriptor(Ty<'a>),
    Unary(Unary, Expr<'a>),
    /// Both operands have the result's type, but for a shift's count and an address's step.
    Binary(Binary, Expr<'a>, Expr<'a>),
    Compare(Comparison, Expr<'a>, Expr<'a>),
    /// From one number type to another.
    Convert(Expr<'a>),
    /// The same bits as another type.
    Reinterpret(Expr<'a>),
    /// Whether a reference is not null, and is to an object of that class or interface.
    InstanceOf(Expr<'a>, Ty<'a>),
    /// Into a union with a tag, from one of its members.
    Wrap(Expr<'a>),
    /// Whether a union with a tag holds that member.
    Holds(Expr<'a>, Ty<'a>),
    /// The member that a union with a tag is known to hold.
    Unwrap(Expr<'a>),
    /// The struct or native array in an optional, where it lies. `failure` runs if there is none.
    Present {
        optional: Expr<'a>,
        failure: Expr<'a>,
    },
    /// A tuple, an array or a native array, by its type.
    Aggregate(&'a [Expr<'a>]),
    /// A new object or struct. With no constructor it is left zeroed.
    Construct(Option<Def<'a>>, &'a [Expr<'a>]),
    Closure(&'a Body<'a>),
    /// `dispatch` is off for a call through `super`.
    Call {
        function: Def<'a>,
        receiver: Option<Expr<'a>>,
        arguments: &'a [Expr<'a>],
        dispatch: bool,
    },
    /// Through a `static fn` value.
    CallAddress(Expr<'a>, &'a [Expr<'a>]),
    Intrinsic(Intrinsic<'a>, &'a [Expr<'a>]),

    /// Declares a variable for the rest of the enclosing block.
    Let(Local<'a>, Expr<'a>),
    Assign(Expr<'a>, Expr<'a>),
    /// Has the value of its last expression, unless its type is `void`.
    Block(&'a [Expr<'a>]),
    If(Expr<'a>, Expr<'a>, Expr<'a>),
    Switch {
        value: Expr<'a>,
        cases: &'a [Case<'a>],
        default: Expr<'a>,
    },
    /// Repeats until an `Exit` leaves it.
    Loop(Expr<'a>),
    /// What an `Exit` can leave: a loop, one round of it, or the expansion of a macro.
    Labeled {
        label: Label,
        body: Expr<'a>,
        expansion_of: Option<Def<'a>>,
    },
    Exit(Label, Expr<'a>),
    Throw(Expr<'a>),
    /// `otherwise` runs, unguarded, if `body` ran to its end.
    Try {
        body: Expr<'a>,
        caught: Local<'a>,
        handler: Expr<'a>,
        otherwise: Expr<'a>,
    },
    Finally {
        body: Expr<'a>,
        cleanup: Expr<'a>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Constant<'a> {
    /// Of an integer type, `char`, `bool` or an enum.
    Integer(i128),
    /// The bits of a `double`, which holds a `float` exactly.
    Float(u64),
    String(&'a [u8]),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unary {
    Negate,
    Complement,
    Not,
    Sqrt,
    LeadingZeros,
    TrailingZeros,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

/// What needs the layout of a type, and so is left to lowering.
#[derive(Clone, Copy)]
pub enum Intrinsic<'a> {
    SizeOf(Ty<'a>),
    /// `(count)`: an object of the expression's type.
    AllocateFlexible,
    /// `(to, from, count)`, where the first two are places.
    Copy,
    /// `(place, expected, new)`.
    CompareAndSwap,
}

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub keys: &'a [i128],
    pub body: Expr<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Label(pub u32);

handle!(
    /// A parameter, a local variable or a temporary.
    Local,
    LocalData
);

pub struct LocalData<'a> {
    /// Empty for a temporary.
    pub name: &'a str,
    pub ty: Ty<'a>,
    pub assignable: bool,
    /// The value of a `let` whose initialiser is constant.
    pub constant: Option<Constant<'a>>,
    pub site: Site<'a>,
}

/// The code of a function or a closure.
pub struct Body<'a> {
    pub receiver: Option<Local<'a>>,
    pub parameters: &'a [Local<'a>],
    pub result: Ty<'a>,
    /// What `return` exits.
    pub label: Label,
    pub code: Expr<'a>,
}

impl<'a> ExprData<'a> {
    /// Whether it names storage.
    pub fn is_place(&self) -> bool {
        match self.kind {
            ExprKind::Local(_) | ExprKind::Global(_) | ExprKind::Dereference(_) => true,
            ExprKind::Field(base, _) => base.ty.is_reference() || base.is_place(),
            ExprKind::TupleElement(base, _)
            | ExprKind::Unwrap(base)
            | ExprKind::Present { optional: base, .. }
            | ExprKind::Element { array: base, .. } => base.is_place(),
            _ => false,
        }
    }

    /// False only for a constant, a variable, or a field of one.
    pub fn may_have_effects(&self) -> bool {
        match self.kind {
            ExprKind::Constant(_) | ExprKind::Default | ExprKind::Local(_) | ExprKind::Global(_) => false,
            ExprKind::Field(base, _) => base.may_have_effects(),
            _ => true,
        }
    }

    /// The expressions directly within this one, a closure's code included.
    pub fn children(&self) -> smallvec::SmallVec<[Expr<'a>; 4]> {
        use ExprKind as K;
        use smallvec::smallvec;
        match self.kind {
            K::Error
            | K::Open(_)
            | K::Constant(_)
            | K::Default
            | K::Local(_)
            | K::Global(_)
            | K::FunctionAddress(_)
            | K::Descriptor(_) => smallvec![],
            K::Field(only, _)
            | K::TupleElement(only, _)
            | K::Dereference(only)
            | K::Length(only)
            | K::AddressOf(only)
            | K::Unary(_, only)
            | K::Convert(only)
            | K::Reinterpret(only)
            | K::InstanceOf(only, _)
            | K::Wrap(only)
            | K::Holds(only, _)
            | K::Unwrap(only)
            | K::Let(_, only)
            | K::Loop(only)
            | K::Labeled { body: only, .. }
            | K::Exit(_, only)
            | K::Throw(only) => smallvec![only],
            K::Closure(body) => smallvec![body.code],
            K::Element { array: first, index: second, .. }
            | K::Present { optional: first, failure: second }
            | K::Binary(_, first, second)
            | K::Compare(_, first, second)
            | K::Assign(first, second)
            | K::Finally { body: first, cleanup: second } => smallvec![first, second],
            K::If(first, second, third) | K::Try { body: first, handler: second, otherwise: third, .. } => {
                smallvec![first, second, third]
            }
            K::Aggregate(all) | K::Construct(_, all) | K::Intrinsic(_, all) | K::Block(all) => all.into(),
            K::Call { receiver, arguments, .. } => {
                receiver.into_iter().chain(arguments.iter().copied()).collect()
            }
            K::CallAddress(callee, arguments) => {
                [callee].into_iter().chain(arguments.iter().copied()).collect()
            }
            K::Switch { value, cases, default } => {
                [value].into_iter().chain(cases.iter().map(|case| case.body)).chain([default]).collect()
            }
        }
    }
}

/// Makers of expressions, which place them at the current site.
impl<'a> Analyzer<'a> {
    pub(in crate::analysis) fn make(&self, kind: ExprKind<'a>, ty: Ty<'a>) -> Expr<'a> {
        self.alloc(ExprData { kind, ty, site: self.context.site })
    }

    pub(in crate::analysis) fn poison(&self) -> Expr<'a> {
        self.make(ExprKind::Error, Ty::ERROR)
    }

    pub(in crate::analysis) fn default_value(&self, ty: Ty<'a>) -> Expr<'a> {
        self.make(ExprKind::Default, ty)
    }

    pub(in crate::analysis) fn nothing(&self) -> Expr<'a> {
        self.default_value(Ty::VOID)
    }

    pub(in crate::analysis) fn integer(&self, value: impl Into<i128>, ty: Ty<'a>) -> Expr<'a> {
        self.make(ExprKind::Constant(Constant::Integer(value.into())), ty)
    }

    pub(in crate::analysis) fn boolean(&self, value: bool) -> Expr<'a> {
        self.integer(value, Ty::BOOL)
    }

    pub(in crate::analysis) fn string(&mut self, text: impl AsRef<[u8]>) -> Expr<'a> {
        let ty = self.string_type();
        self.make(ExprKind::Constant(Constant::String(self.slice(text.as_ref()))), ty)
    }

    pub(in crate::analysis) fn read(&self, local: Local<'a>) -> Expr<'a> {
        self.make(ExprKind::Local(local), local.ty)
    }

    pub(in crate::analysis) fn reinterpret(&self, value: Expr<'a>, ty: Ty<'a>) -> Expr<'a> {
        self.make(ExprKind::Reinterpret(value), ty)
    }

    pub(in crate::analysis) fn compare(&self, op: Comparison, left: Expr<'a>, right: Expr<'a>) -> Expr<'a> {
        self.make(ExprKind::Compare(op, left, right), Ty::BOOL)
    }

    pub(in crate::analysis) fn store(&self, place: Expr<'a>, value: Expr<'a>) -> Expr<'a> {
        self.make(ExprKind::Assign(place, value), Ty::VOID)
    }

    pub(in crate::analysis) fn local(&self, name: &'a str, ty: Ty<'a>, assignable: bool) -> Local<'a> {
        Local(self.alloc(LocalData { name, ty, assignable, constant: None, site: self.context.site }))
    }

    /// Adds to `steps` the declaration of a temporary that holds `value`, and gives a read of it.
    pub(in crate::analysis) fn temporary(&self, value: Expr<'a>, steps: &mut Vec<Expr<'a>>) -> Expr<'a> {
        match value.kind {
            ExprKind::Constant(_) | ExprKind::Default | ExprKind::Error => value,
            ExprKind::Local(local) if !local.assignable && !local.ty.has_assignable_parts() => value,
            _ => {
                let local = self.local("", value.ty, false);
                steps.push(self.make(ExprKind::Let(local, value), Ty::VOID));
                self.read(local)
            }
        }
    }

    /// Runs `steps`, and then has the value of `last`.
    pub(in crate::analysis) fn sequence(&self, mut steps: Vec<Expr<'a>>, last: Expr<'a>) -> Expr<'a> {
        if steps.is_empty() {
            return last;
        }
        steps.push(last);
        self.make(ExprKind::Block(self.slice(&steps)), last.ty)
    }

    /// Runs `steps`, and has no value.
    pub(in crate::analysis) fn statements(&self, steps: &[Expr<'a>]) -> Expr<'a> {
        let finishes = steps.iter().all(|step| step.ty != Ty::NEVER);
        self.make(ExprKind::Block(self.slice(steps)), if finishes { Ty::VOID } else { Ty::NEVER })
    }

    /// An `if` whose branches have one type, or do not finish.
    pub(in crate::analysis) fn choose(
        &self,
        test: Expr<'a>,
        then: Expr<'a>,
        otherwise: Expr<'a>,
    ) -> Expr<'a> {
        self.make(
            ExprKind::If(test, then, otherwise),
            if then.ty == Ty::NEVER { otherwise.ty } else { then.ty },
        )
    }

    pub(in crate::analysis) fn label(&mut self) -> Label {
        self.next_id += 1;
        Label(self.next_id)
    }

    pub(in crate::analysis) fn exit(&mut self, label: Label, value: Expr<'a>) -> Expr<'a> {
        self.used_labels.insert(label);
        self.make(ExprKind::Exit(label, value), Ty::NEVER)
    }

    /// `body`, which has no value, such that an exit to `label` continues after it.
    pub(in crate::analysis) fn labeled(&mut self, label: Label, body: Expr<'a>) -> Expr<'a> {
        if self.used_labels.remove(&label) {
            self.make(ExprKind::Labeled { label, body, expansion_of: None }, Ty::VOID)
        } else {
            body
        }
    }
}
