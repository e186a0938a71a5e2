//! The intermediate representation and its meaning.
//!
//! Internal to Wavesmith: this interface changes between releases. Use the `wavesmith` crate.
//!
//! The IR is scalar SSA for one invocation. A [`Body`] is one flat list of instructions in which markers bracket
//! three constructs:
//!
//! ```text
//! block ... end params      left only by `break`, which passes the params; lanes reconverge at its end
//! if c ... end              entered where c holds; never falls out of its end
//! loop(first) params ... continue(next)       repeats until a `break` leaves an enclosing block
//! ```
//!
//! So if-else is `block { if c { A; break } B; break }`, and a source-level `continue` is a break out of a block
//! around the loop's body. Every sequence but the outermost ends in a `break` or a loop. A value is visible from its
//! definition to the end of the innermost construct around it, and leaves only as a parameter. Constants and regions
//! *float*: they are visible everywhere after their definition, and may stand anywhere, even after a `break`, but
//! never between a marker and its parameters. No value is undefined.
//!
//! A pass reads one body and writes the next through a [`Builder`], which folds and numbers values as it goes.

mod annotation;
mod attributes;
mod body;
mod builder;
mod close;
mod control;
mod eval;
mod flow;
mod fold;
mod function;
mod numbering;
mod op;
mod operands;
mod rewrite;
mod shorthand;
mod text;
mod ty;
mod verify;
mod zeroing;

pub use annotation::{Annotations, Note, Semantics, Site};
pub use body::{Body, Inst, Origin, Value, ValueMap};
pub use builder::{Builder, Repertoire};
pub use close::{MAX_ARGUMENTS, ScopeError, close_scopes};
pub use control::{Label, Values};
pub use eval::{atomic_update, eval, eval_inline, float_bits, float_value, reduction_identity};
pub use flow::Flow;
pub use function::{Aliasing, DebugInfo, Function, Location, Region, Space};
pub use op::{AtomicOp, Builtin, Class, Flags, LoopHint, Op, Scope, Width};
pub use rewrite::Rewriter;
pub use text::ParseError;
pub use ty::Ty;
pub use verify::{VerifyError, verify};
