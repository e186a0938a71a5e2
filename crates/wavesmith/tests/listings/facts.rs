//! What is saved by following memory along paths, and floats round loops.

use wavesmith::{Module, Options, Target};

use crate::listing::Listing;
use crate::{Listings, PRELUDE};

#[test]
fn a_decaying_maximum_needs_no_test_for_nan() {
    let code = Listings::wgsl(
        "var peak = 1.0;
        for (var k = 0u; k < push.n; k++) { peak = max(peak * 0.5, x[k * 64 + i]); }
        out[i] = peak;",
    );
    for x86 in code.x86() {
        x86.has("vmaxps").lacks("unord");
    }
    code.pin("decaying_maximum");
}

#[test]
fn a_running_maximum_of_f16_needs_no_test_for_nan() {
    let code = Listings::wgsl(
        "var peak = 1h;
        for (var k = 0u; k < push.n; k++) { peak = max(peak, f16(x[k * 64 + i])); }
        out[i] = f32(peak);",
    );
    for x86 in code.x86() {
        x86.has("vmaxps").lacks("unord");
    }
    code.pin("f16_maximum");
}

#[test]
fn a_sum_from_the_last_round_needs_no_quieting() {
    let code = Listings::wgsl(
        "var sum = 0.0;
        for (var k = 0u; k < push.n; k++) { sum = max(sum, 0.0) + x[k * 64 + i]; }
        out[i] = sum;",
    );
    code.gfx.has_exactly(1, "max_f32");
    code.pin("quiet_sum");
}

#[test]
fn a_sum_in_a_buffer_is_not_loaded_again() {
    let code = Listings::wgsl(
        "out[i] = 0.0;
        for (var k = 0u; k < push.n; k++) { out[i] += x[k * 64 + i]; }",
    );
    code.gfx.has_exactly(1, "_load_b32 v");
    code.pin("sum_in_buffer");
}

#[test]
fn a_kernel_that_can_be_tailored_orders_zeros_only_where_that_shows() {
    let tests_for_ties = |stored: &str| {
        let text = format!("{PRELUDE} let top = max(x[i], y[i]); out[i + push.n] = {stored}; }}");
        let listing =
            Listing::new(&Module::from_wgsl("case.wgsl", &text).unwrap(), &Options::new().target(Target::X86_64V3));
        listing.has("vmaxps").count("vcmpeqps") > 0
    };
    assert_eq!(["f32(top > 2.0)", "top"].map(tests_for_ties), [false, true]);
}
