//! Kernels that each have any number of one thing.

pub enum Source {
    Glsl(String),
    /// For what GLSL can't say, or nests too deeply.
    Ir(String),
}

pub struct Family {
    pub name: &'static str,
    /// How many the smaller kernel has.
    pub count: usize,
    pub source: fn(usize) -> Source,
}

const fn wide(name: &'static str, source: fn(usize) -> Source) -> Family {
    Family { name, count: 300, source }
}

/// Ten times this is within the limits on nesting, at a few constructs for each level.
const fn deep(name: &'static str, source: fn(usize) -> Source) -> Family {
    Family { name, count: 100, source }
}

/// A line of `text`, with `n` for `#`.
fn numbered(text: &str, n: usize) -> String {
    text.replace("#-1", &(n - 1).to_string()).replace('#', &n.to_string()) + "\n"
}

fn each(count: usize, text: &str) -> String {
    (1..=count).map(|n| numbered(text, n)).collect()
}

/// `v` differs between lanes and `u` does not.
fn glsl(declarations: &str, body: &str) -> Source {
    Source::Glsl(format!(
        "#version 450
         #extension GL_KHR_shader_subgroup_arithmetic : require
         #extension GL_KHR_shader_subgroup_shuffle : require
         layout(local_size_x = 64) in;
         layout(binding = 0) readonly buffer Source {{ uint from[]; }};
         layout(binding = 1) buffer Target {{ uint to[]; }};
         shared uint cells[64];
         {declarations}
         void main() {{
             uint me = gl_LocalInvocationIndex, v = from[me], u = from[64];
             {body}
             to[me] = v;
         }}"
    ))
}

fn repeated(count: usize, statement: &str) -> Source {
    glsl("", &each(count, statement))
}

fn in_loop(count: usize, statement: &str) -> Source {
    glsl("", &format!("for (uint i = 0; i < u; i++) {{ {} }}", each(count, statement)))
}

/// Each value is needed both before and after `between`, so no order of instructions shortens its life.
fn live(count: usize, between: &str) -> Source {
    glsl("", &[&each(count, "v = v * v + #; uint a# = v;"), between, &each(count, "v = (v ^ a#) * 3;")].concat())
}

fn nested(count: usize, open: &str, close: &str) -> Source {
    let closes = String::from_iter((1..=count).rev().map(|n| numbered(close, n)));
    Source::Ir(format!(
        "workgroup 64
         region @data = buffer 0
         %me = builtin local_x
         %at = shl %me, 2
         %v = load i32 @data[%at]
         block ^all
         {}break\n{closes}end",
        each(count, open)
    ))
}

const STEP: &str = "(uint v) { if (v % 3 == 0) { to[v] = 1; return v / 3; } return v * v + 1; }";

pub const FAMILIES: &[Family] = &[
    wide("live values", |n| live(n, "")),
    wide("live values across a loop", |n| live(n, "while (v > u) { v = from[v]; }")),
    wide("live values across a barrier", |n| live(n, "cells[me] = v; barrier(); v = cells[63 - me];")),
    wide("loop variables", |n| {
        let round = format!("while (v > u) {{ {} }}", each(n, "a# ^= v; v = a# * 3;"));
        glsl("", &[each(n, "uint a# = #u;"), round, each(n, "v = (v ^ a#) * 3;")].concat())
    }),
    wide("live booleans", |n| {
        glsl("", &(each(n, "v = v * v + 1; bool a# = v < #;") + &each(n, "v = a# ? v + # : v * 3;")))
    }),
    wide("branches", |n| repeated(n, "if (v % 5 == 1) { to[v] = #; v += 3; } else { v = v * v + #; }")),
    wide("uniform branches", |n| repeated(n, "if (from[#] > u) { to[v] = #; v += 3; } else { v = v * v + #; }")),
    wide("returns", |n| repeated(n, "v = v * v + 1; if (v == #) { to[me] = #; return; }")),
    wide("switch cases", |n| {
        glsl("", &format!("switch (v) {{ {} }}", each(n, "case #u: v = from[v * u + #]; break;")))
    }),
    wide("loops", |n| repeated(n, "while (v > u + #) { v = from[v]; }")),
    wide("uniform loops", |n| repeated(n, "for (uint i = 0; i < u; i++) { v = v * v + from[i + #]; }")),
    wide("loops that return", |n| repeated(n, "while (v > u) { v = from[v]; if (v == #) { return; } } v *= 3;")),
    wide("loops in a loop", |n| in_loop(n, "while (v > i) { v = from[v]; } if (v == #) { break; } v *= 3;")),
    wide("breaks", |n| in_loop(n, "v = v * v + i; if (v == #) { break; }")),
    wide("continues", |n| in_loop(n, "v = v * v + i; if (v == #) { continue; }")),
    wide("barriers", |n| repeated(n, "cells[me] = v; barrier(); v += cells[(me + #) % 64];")),
    wide("barriers in a loop", |n| in_loop(n, "cells[me] = v; barrier(); v += cells[(me + #) % 64];")),
    wide("barriers in branches", |n| {
        repeated(n, "if (u > #) { cells[me] = v; barrier(); v += cells[(me + #) % 64]; }")
    }),
    wide("calls", |n| glsl(&format!("uint step_once{STEP}"), &each(n, "v = step_once(v + #);"))),
    wide("functions", |n| glsl(&each(n, &format!("uint step#{STEP}")), &each(n, "v = step#(v + #);"))),
    wide("accesses", |n| repeated(n, "to[me + 64 * #] = from[me + 64 * #] + to[me + #];")),
    wide("gathers and scatters", |n| repeated(n, "v = from[v + #]; to[v] = #;")),
    wide("subgroup operations", |n| repeated(n, "v = subgroupAdd(v) ^ subgroupShuffleXor(v + #, 1u);")),
    wide("variables and branches", |n| {
        let branches = each(n, "if (from[me + #] > u) { a# = from[v + #]; to[a#] = v; }");
        glsl("", &[each(n, "uint a# = #u;"), branches, each(n, "v = (v ^ a#) * 3;")].concat())
    }),
    deep("nested calls", |n| {
        let chain = each(n, "uint f#(uint v) { return f#-1(v * v + #) ^ v; }");
        glsl(&format!("uint f0{STEP} {chain}"), &format!("v = f{n}(v);"))
    }),
    deep("else if", |n| glsl("", &(each(n, "if (v == from[#]) { to[v] = #; } else") + "{ v = 1; }"))),
    deep("nested branches", |n| {
        nested(
            n,
            "%v = load i32 @data[%v]\n%c = ult %v, #\nblock\nif %c",
            "end\nstore @data[%at], #\nbreak\nend\nbreak",
        )
    }),
    deep("nested loops", |n| {
        let open = "block\nloop %v# = %v\n%v = load i32 @data[%v#]\n%c = ult %v, #\nbreak if %c\nblock";
        nested(n, open, "end\nstore @data[%at], %v#\n%next = add %v#, 4\ncontinue %next\nend\nbreak")
    }),
    deep("exits from nested branches", |n| {
        let open = "%v = load i32 @data[%v]\n%c = eq %v, #\nbreak ^all if %c\n%c = ult %v, 9999\nblock\nif %c";
        nested(n, open, "end\nstore @data[%at], #\nbreak\nend\nbreak")
    }),
];
