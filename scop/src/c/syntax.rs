//! The typed syntax tree. Every conversion is a node, names are resolved, integer constants are
//! folded, and positions are indices of preprocessed tokens.

use std::ops::{Index, Range};

use super::pragmas::LocalFlags;
use super::types::{Record, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
    And,
    Or,
}

impl Binary {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Lt | Self::Le | Self::Gt | Self::Ge | Self::Eq | Self::Ne)
    }
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    /// The token that a message points at.
    pub token: usize,
    pub depth: u32,
}

#[derive(Debug)]
pub enum ExprKind {
    Int(i128),
    /// Exactly representable in the type of the expression.
    Float(f64),
    Variable(SymbolId),
    Deref(ExprId),
    /// The member at a byte offset.
    Member(ExprId, u64),
    /// A lane of a vector object.
    Lane(ExprId, ExprId),
    /// `&x`, and the decay of an array.
    Address(ExprId),
    /// The value of an object.
    Load(ExprId),
    Cast(ExprId),
    Unary(Unary, ExprId),
    Binary(Binary, ExprId, ExprId),
    /// A pointer plus (`Add`) or minus (`Sub`) an integer.
    Offset(Binary, ExprId, ExprId),
    Conditional(ExprId, ExprId, ExprId),
    /// `x op= y` is `x = x op y` with `x` shared, which is the same if `x` has no side effect.
    Assign(ExprId, ExprId),
    /// `x++` or `x--`, around the assignment.
    Postfix(ExprId),
    Comma(ExprId, ExprId),
    Call(SymbolId, Vec<ExprId>),
    /// One expression for each lane.
    Vector(Vec<ExprId>),
    /// Valid C that is not analysed, with a noun phrase for it.
    Unsupported(&'static str),
}

impl ExprKind {
    pub fn operands(&self) -> Vec<ExprId> {
        use ExprKind::*;
        match *self {
            Int(_) | Float(_) | Variable(_) | Unsupported(_) => Vec::new(),
            Deref(a) | Member(a, _) | Address(a) | Load(a) | Cast(a) | Unary(_, a) | Postfix(a) => {
                vec![a]
            }
            Lane(a, b) | Binary(_, a, b) | Offset(_, a, b) | Assign(a, b) | Comma(a, b) => {
                vec![a, b]
            }
            Conditional(a, b, c) => vec![a, b, c],
            Call(_, ref list) | Vector(ref list) => list.clone(),
        }
    }
}

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub tokens: Range<usize>,
}

#[derive(Debug)]
pub enum StmtKind {
    Expr(ExprId),
    /// The objects that are declared, each with the assignment that initializes it.
    Declaration(Vec<(SymbolId, Option<ExprId>)>),
    /// Also the empty statement.
    Block(Vec<Stmt>),
    If(ExprId, Box<Stmt>, Option<Box<Stmt>>),
    For(Box<Loop>),
    /// `do ... while (0);`
    Once(Box<Stmt>),
    Continue,
    Break,
    /// A label, `case` or `default`. In a block it is an item of its own.
    Label,
    /// A statement that is not analysed, with a noun phrase for it and the statement that it holds.
    Unsupported(&'static str, Option<Box<Stmt>>),
}

#[derive(Debug)]
pub struct Loop {
    pub init: Stmt,
    pub condition: Option<ExprId>,
    pub step: Option<ExprId>,
    pub body: Stmt,
}

impl Stmt {
    pub fn children(&self) -> Vec<&Stmt> {
        match &self.kind {
            StmtKind::Block(items) => items.iter().collect(),
            StmtKind::If(_, then, otherwise) => [then].into_iter().chain(otherwise).map(|s| &**s).collect(),
            StmtKind::For(the_loop) => vec![&the_loop.body],
            StmtKind::Once(body) | StmtKind::Unsupported(_, Some(body)) => vec![body],
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Automatic,
    Parameter,
    /// Static or thread storage duration, and functions.
    Static,
    Typedef,
    Enumerator(i128),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Any use but as the target of `=`.
    Read,
    Write,
    Update,
}

#[derive(Debug)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub ty: Type,
    pub storage: Storage,
    /// The tokens that can name it, unless it is hidden.
    pub scope: Range<usize>,
    pub register: bool,
    /// A pointer to it may exist.
    pub escapes: bool,
    /// Another symbol, or a cleanup function, may reach the same object; or its definition may be
    /// another symbol's, or missing.
    pub aliased: bool,
    /// A pragma may read it.
    pub observed: bool,
    /// A function that is `static`, or has its body in this translation unit.
    pub user_defined: bool,
    pub initializer: Option<ExprId>,
    /// In the order of the text. An initializer is no use.
    pub uses: Vec<(usize, Access)>,
    /// Ranges of tokens that can only be entered directly after a store to the whole variable.
    pub assigned_in: Vec<Range<usize>>,
}

impl Symbol<'_> {
    pub fn uses_in(&self, tokens: &Range<usize>) -> &[(usize, Access)] {
        let index = |token| self.uses.partition_point(|&(at, _)| at < token);
        &self.uses[index(tokens.start)..index(tokens.end.max(tokens.start))]
    }

    pub fn is_written_in(&self, tokens: &Range<usize>) -> bool {
        self.uses_in(tokens).iter().any(|&(_, access)| access != Access::Read)
    }

    /// Whether nothing but its name can reach it.
    pub fn is_private(&self) -> bool {
        matches!(self.storage, Storage::Automatic | Storage::Parameter) && !self.escapes
    }
}

/// A cause for leaving code alone.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub token: usize,
    pub cause: String,
    pub help: Option<&'static str>,
}

impl Obstacle {
    pub fn new(token: usize, cause: impl Into<String>) -> Self {
        Self { token, cause: cause.into(), help: None }
    }

    pub fn help(self, help: &'static str) -> Self {
        Self { help: Some(help), ..self }
    }
}

#[derive(Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    pub tokens: Range<usize>,
    pub body: Result<Stmt, Obstacle>,
    /// What pragmas and attributes add to the flags of the file.
    pub flags: LocalFlags,
    /// An inline definition with external linkage, which may not name a `static` function.
    pub external_inline: bool,
    /// The symbols that it declares.
    pub symbols: Range<usize>,
    /// The tokens of its labels and `case`s.
    pub labels: Vec<usize>,
    pub has_goto: bool,
    pub names_errno: bool,
    pub loops: Vec<Range<usize>>,
    /// The tokens at which it declares a tag or an enumeration.
    pub tags: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct Unit<'a> {
    pub exprs: Vec<Expr>,
    pub symbols: Vec<Symbol<'a>>,
    pub records: Vec<Record<'a>>,
    /// The functions whose bodies were wanted.
    pub functions: Vec<Function<'a>>,
    /// The external declarations that were skipped.
    pub skipped: Vec<(Range<usize>, Obstacle)>,
    /// The tokens of the calls that were written out, and hold a floating-point product.
    pub inlined_products: Vec<usize>,
}

impl Index<ExprId> for Unit<'_> {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0]
    }
}

impl<'a> Index<SymbolId> for Unit<'a> {
    type Output = Symbol<'a>;

    fn index(&self, id: SymbolId) -> &Symbol<'a> {
        &self.symbols[id.0]
    }
}

impl Unit<'_> {
    pub fn constant(&self, id: ExprId) -> Option<i128> {
        match self[id].kind {
            ExprKind::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The variable of which an lvalue is a part.
    pub fn root_variable(&self, mut id: ExprId) -> Option<SymbolId> {
        loop {
            match self[id].kind {
                ExprKind::Variable(symbol) => return Some(symbol),
                ExprKind::Member(whole, _) | ExprKind::Lane(whole, _) => id = whole,
                _ => return None,
            }
        }
    }
}
