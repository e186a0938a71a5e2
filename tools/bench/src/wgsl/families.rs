//! Kernels that each have any number of one thing.

/// How many the smaller kernel has.
pub const COUNT: usize = 1000;

/// In the parts that are repeated, `#` stands for the number of the copy, and `#-1` for that of the one before.
pub struct Family {
    pub name: &'static str,
    declaration: &'static str,
    statement: &'static str,
}

const fn family(name: &'static str, declaration: &'static str, statement: &'static str) -> Family {
    Family { name, declaration, statement }
}

pub const FAMILIES: &[Family] = &[
    family("Assignments", "", "v = v * # + data[v];"),
    family("Lets", "", "let x# = x#-1 * x#-1 + #; data[#] = x#;"),
    family("Variables", "", "var y# = vec2(v, #); v ^= y#[v];"),
    family("Branches", "", "if v > # && data[v] > 0 { v /= data[#]; }"),
    family("Chained branches", "", "if v == # { v = data[#]; } else"),
    family("Loops", "", "for (var i = 0u; i < v; i++) { v += data[i + #]; }"),
    family("Functions", "fn f#(p: ptr<function, u32>) { *p += #; }", "f#(&v);"),
    family("Constants", "const x# = x#-1 + vec2(#, 1).x;", "v ^= x#;"),
    family("Overrides", "override x# = x#-1 + 1;", "v ^= x#;"),
    family("Structs", "struct S# { a: u32, b: vec2u } var<private> s#: S#;", "s#.b.y = v;"),
];

impl Family {
    pub fn text(&self, count: usize) -> String {
        let each = |part: &str| -> String {
            (1..=count).map(|n| part.replace("#-1", &(n - 1).to_string()).replace('#', &n.to_string()) + "\n").collect()
        };
        format!(
            "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
             const x0 = 1u;
             {}
             @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) me: u32) {{
                 var v = data[me];
                 {}
                 {{ data[me] = v; }}
             }}",
            each(self.declaration),
            each(self.statement)
        )
    }
}
