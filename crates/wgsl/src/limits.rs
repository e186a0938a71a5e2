//! The sizes past which a module is refused. The three on nesting bound all recursion.

/// The text's size.
pub const TEXT_BYTES: usize = 1 << 24;
/// The size of one name.
pub const NAME_BYTES: usize = 1 << 16;
/// Braces inside one another, with the function's own.
pub const BRACES: usize = 127;
/// Parentheses, square brackets and template lists inside one another.
pub const BRACKETS: usize = 255;
/// Arrays and structs inside one another.
pub const TYPE_DEPTH: usize = 255;
/// The size of a type.
pub const TYPE_BYTES: usize = u32::MAX as usize;
/// A function's parameters.
pub const PARAMETERS: usize = 255;
/// A struct's members.
pub const MEMBERS: usize = 16_383;
/// The values that one `switch` names.
pub const CASES: usize = 16_383;
/// The arguments of a call, which one SPIR-V instruction must hold.
pub const ARGUMENTS: usize = 65_532;
/// The entry points of a module.
pub const ENTRY_POINTS: usize = 1024;
/// The variables at module scope.
pub const VARIABLES: usize = 32_768;
/// The operations that are written more than once: in the copies of a function for each kind of pointer that it is
/// given, and for each scalar of an access through a buffer view.
pub const COPIED_OPERATIONS: usize = 1 << 20;
