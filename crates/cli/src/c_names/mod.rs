//! Names that C and C++ accept beside the C library's headers.
//!
//! The lists hold the names that glibc's standard and common POSIX headers declare, and that its libraries export. The
//! script `generate` writes them. No rule could stand in for them, since `saxpy` must keep its name, and an object that
//! defined `exp` would silently replace the library's for the whole program.

/// Words that C or C++ keep for themselves, and `main`.
const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t \
    char32_t class compl concept const const_cast consteval constexpr constinit continue contract_assert co_await \
    co_return co_yield decltype default delete do double dynamic_cast else enum explicit export extern false float \
    for friend goto if inline int linux long main mutable namespace new noexcept not not_eq nullptr operator or or_eq \
    private protected public register reinterpret_cast requires restrict return short signed sizeof static \
    static_assert static_cast struct switch template this thread_local throw true try typedef typeid typename typeof \
    typeof_unqual union unix unsigned using virtual void volatile wchar_t while xor xor_eq _Accum _Alignas _Alignof \
    _Atomic _BitInt _Bool _Complex _Countof _Decimal32 _Decimal64 _Decimal128 _Float16 _Float32 _Float32x _Float64 \
    _Float64x _Float128 _Fract _Generic _Imaginary _Nonnull _Noreturn _Nullable _Pragma _Sat _Static_assert \
    _Thread_local";
/// The library's macros without parameters, which replace a name wherever it stands.
const MACROS: &str = include_str!("macros.txt");
/// The library's other names, which only a function can clash with.
const GLOBALS: &str = include_str!("globals.txt");
/// Likewise C++'s namespace, what the linker defines, and the variables of the header's own function.
const OTHER_GLOBALS: &str = "std nullptr_t _edata _end _etext _fini _init _start arguments scratch y z";
/// In C++, a member can't have the name of a type that its struct uses.
const MEMBER_TYPES: &str = "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t";

fn is_listed(name: &str, lists: &[&str]) -> bool {
    lists.iter().any(|list| list.split_ascii_whitespace().any(|word| word == name))
}

/// The nearest thing to `name` that the languages themselves accept.
pub fn identifier(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.is_empty() || name.starts_with(|c: char| c.is_ascii_digit()) {
        format!("_{name}")
    } else if is_listed(&name, &[KEYWORDS]) {
        format!("{name}_")
    } else {
        name
    }
}

/// The nearest name that a function may have.
pub fn function(name: &str) -> String {
    avoiding(name, &[MACROS, GLOBALS, OTHER_GLOBALS])
}

/// The nearest name that a struct's member may have.
pub fn member(name: &str) -> String {
    avoiding(name, &[MACROS, MEMBER_TYPES])
}

fn avoiding(name: &str, lists: &[&str]) -> String {
    let name = identifier(name);
    // Compilers and libraries name their inner workings like `__x` and `_X`, and no list could hold them all.
    let is_inner = name.strip_prefix('_').is_some_and(|rest| {
        let is_capitals = rest.starts_with(char::is_uppercase) && !rest.contains(char::is_lowercase);
        is_capitals || rest.starts_with('_') && rest.contains(char::is_alphanumeric)
    });
    if is_inner {
        format!("k{name}")
    } else if is_listed(&name, lists) {
        format!("{name}_")
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_becomes_an_identifier() {
        let names = ["blur", "3x3-blur.v2", "main", "double", "", "größe"].map(identifier);
        assert_eq!(names, ["blur", "_3x3_blur_v2", "main_", "double_", "_", "gr__e"]);
    }

    #[test]
    fn a_member_avoids_only_what_would_break_it() {
        let names = ["printf", "time", "NULL", "errno", "__LINE__", "_Time", "N"];
        assert_eq!(names.map(function), ["printf_", "time_", "NULL_", "errno_", "k__LINE__", "_Time", "N"]);
        assert_eq!(names.map(member), ["printf", "time", "NULL_", "errno_", "k__LINE__", "_Time", "N"]);
    }
}
