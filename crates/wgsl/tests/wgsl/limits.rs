//! The limits are the real ones, and input that is at them needs little stack.

use wavesmith_wgsl::{ErrorKind, limits};

use crate::{kernel, translate};

/// Half of what Rust gives a thread. An optimised build needs far less.
const STACK_BYTES: usize = 1 << 20;

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn fits(text: &str) {
    let text = kernel(text);
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || translate(&text).map(drop));
    thread.unwrap().join().unwrap().unwrap();
}

fn is_limit(limit: usize, text: impl Fn(usize) -> String) {
    fits(&text(limit));
    let error = translate(&kernel(&text(limit + 1))).unwrap_err();
    assert!(error.kind() == ErrorKind::TooLarge && error.to_string().contains(&limit.to_string()), "{error}");
}

fn nested(count: usize, open: &str, inside: &str, close: &str) -> String {
    [&open.repeat(count), inside, &close.repeat(count)].concat()
}

#[test]
fn nesting() {
    for (open, close) in [("{", "}"), ("if true {", "}"), ("for (; false;) {", "}"), ("switch 1 { default {", "}}")] {
        let deepest = format!("_ = {};", nested(limits::BRACKETS, "abs(", "1", ")"));
        is_limit(limits::BRACES, |count| nested(count - 1, open, &deepest, close));
    }
    is_limit(limits::BRACKETS, |count| format!("var a = array(0); _ = {};", nested(count, "a[", "0", "]")));
    is_limit(limits::BRACKETS, |count| format!("var a: {};", nested(count, "array<", "u32", ", 1>")));
    is_limit(limits::TYPE_DEPTH, |count| {
        each(count, |n| format!("const c{} = array(c{n});", n + 1)) + &format!("const c0 = 1; --- var a = c{count};")
    });
    is_limit(limits::TYPE_DEPTH, |count| {
        let structs = each(count, |n| format!("struct S{} {{ a: S{n} }}", n + 1));
        let view = format!("let p = bufferView<S{count}>(&bytes, 0); *p = *p;");
        format!("{structs} alias S0 = u32; var<workgroup> bytes: buffer<4>; --- {view}")
    });
}

#[test]
fn counts() {
    is_limit(limits::NAME_BYTES, |count| format!("var {}: u32;", "a".repeat(count)));
    is_limit(limits::PARAMETERS, |count| {
        format!("fn f({}) {{}} --- f({});", each(count, |n| format!("a{n}: u32,")), "1,".repeat(count))
    });
    is_limit(limits::MEMBERS, |count| {
        format!("struct S {{ {} }} --- var s: S;", each(count, |n| format!("a{n}: u32,")))
    });
    is_limit(limits::CASES, |count| format!("switch 1 {{ case {} default {{}} }}", each(count, |n| format!("{n},"))));
    is_limit(limits::ARGUMENTS, |count| format!("let a = 1; var b = array({});", "a,".repeat(count)));
    is_limit(limits::ENTRY_POINTS, |count| each(count - 1, |n| format!("@fragment fn f{n}() {{}}")) + "---");
    is_limit(limits::VARIABLES, |count| {
        each(count, |n| format!("var<private> a{n}: u32;")) + "---" + &each(count, |n| format!("_ = &a{n};"))
    });
    fits("alias A = array<u32, 0x3fffffff>; ---");
    assert_eq!(translate("alias A = array<u32, 0x40000000>;").unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn chains_have_no_limit() {
    const LONG: usize = 20_000;
    fits(&format!("var a = 1; a = {}a;", "a + ".repeat(LONG)));
    fits(&format!("var a = true; a = {}a;", "a && ".repeat(LONG)));
    fits(&format!("var a = 1; a = {}a;", "-~".repeat(LONG)));
    fits(&format!("var a = vec2f(); a = a{};", ".yx".repeat(LONG)));
    fits(&format!("var a = true; {} {{}}", "if a {} else ".repeat(LONG)));
    fits(&(each(LONG, |n| format!("fn f{n}() {{ f{}(); }}", n + 1)) + &format!("fn f{LONG}() {{}} --- f0();")));
}

#[test]
fn a_constant_that_doubles_takes_linear_time() {
    fits(&(each(28, |n| format!("const c{} = array(c{n}, c{n});", n + 1)) + "const c0 = 1; --- var a = c28;"));
}

#[test]
fn copies_of_functions_that_double_are_refused() {
    let level = |n| {
        let (inner, padding) = (n + 1, "_ = -x;".repeat(200));
        format!(
            "struct S{n} {{ a: S{inner}, b: S{inner} }}
             fn f{n}(p: ptr<function, S{n}>, x: i32) {{ {padding} f{inner}(&p.a, x); f{inner}(&p.b, x); }}"
        )
    };
    let text = each(28, level) + "alias S28 = u32; fn f28(p: ptr<function, u32>, x: i32) {} --- var s: S0; f0(&s, 1);";
    let error = translate(&kernel(&text)).unwrap_err();
    assert!(error.kind() == ErrorKind::TooLarge && error.to_string().contains("copies of functions"), "{error}");
}
