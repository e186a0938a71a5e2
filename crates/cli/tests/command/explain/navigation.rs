//! Finding one's way in the report: what is in view, going back, passes, spills, and searches.

use serde_json::json;

use super::browser::Browser;
use super::measuring::{BUFFERS, TWO_PATHS};
use super::page::assert_shows;
use super::{WALK, report};
use crate::Folder;

const TREE_WALK: &str = include_str!("../../../../../tools/bench/kernels/tree_walk.wgsl");

#[test]
#[ignore = "needs chromium and glslc"]
fn the_report_keeps_its_reader_on_track() {
    let (folder, mut browser) = (Folder::new(), Browser::start());
    for (name, text) in [("walk.wgsl", WALK), ("tree_walk.wgsl", TREE_WALK), ("paths.wgsl", TWO_PATHS)] {
        folder.write(name, text);
    }
    let mut visit = |arguments: &str, width: u32, tours: &[fn(&mut Browser)]| {
        report(&folder, arguments);
        let size = json!({"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", size);
        for tour in tours {
            browser.open(&folder.path("report.html"));
            tour(&mut browser);
            assert_eq!(json!(browser.trouble()), json!([]), "{arguments}");
        }
    };
    for width in [1024, 480] {
        visit("tree_walk.wgsl --target x86-64-v3", width, &[the_chosen_value_stays_in_view]);
    }
    visit("tree_walk.wgsl --target x86-64-v3", 1440, &[back_returns_from_jumps, spills_lead_somewhere, finding_text]);
    visit("tree_walk.wgsl --target x86-64-v4", 1440, &[spills_lead_somewhere, a_pass_opens_at_its_changes]);
    visit("walk.wgsl --target x86-64-v3", 1440, &[the_peak_is_marked, unknown_bits_are_legible]);
    visit(&format!("paths.wgsl --target gfx1100 {BUFFERS} --set mode=0"), 1440, &[measured_lines]);
    visit("sum.comp --target x86-64-v3", 1440, &[from_glsl]);
}

/// Fails unless both ends of an element are what the window shows at their places.
#[track_caller]
fn assert_in_view(browser: &mut Browser, selector: &str) {
    let check = format!(
        "{{ const node = document.querySelector({});
            const {{ left, right, top, height }} = node.getBoundingClientRect();
            [left + 3, right - 3].every((x) => node.contains(document.elementFromPoint(x, top + height / 2))) }}",
        json!(selector)
    );
    assert_eq!(browser.evaluate(&check), true, "{selector} of {:?}", browser.texts(".current"));
}

fn the_chosen_value_stays_in_view(browser: &mut Browser) {
    browser.press("2 / l o o p Enter Enter Escape");
    let mut farthest = 0.0;
    for key in ["ArrowLeft", "ArrowLeft", "ArrowRight", "ArrowRight", "Enter", "u", "u", "Backspace", "ArrowLeft"] {
        browser.press(key);
        assert_in_view(browser, "#ir .chosen");
        farthest =
            browser.evaluate("document.querySelector('#ir .scroller').scrollLeft").as_f64().unwrap().max(farthest);
        browser.evaluate("document.querySelector('#ir .scroller').scrollLeft = 9999; scrollTo(0, 9999)");
    }
    assert!(farthest > 0.0, "no line was wider than the pane");
    browser.click("#definition button", "");
    assert_in_view(browser, "#ir .chosen");
}

fn selection(browser: &mut Browser) -> Vec<String> {
    browser.texts(".row.current")
}

/// Presses the browser's Back or Forward button.
fn traverse(browser: &mut Browser, steps: i32) {
    browser.evaluate(&format!("new Promise((done) => {{ addEventListener('popstate', done); history.go({steps}) }})"));
}

fn back_returns_from_jumps(browser: &mut Browser) {
    let mut places = vec![selection(browser)];
    browser.click(".plot[data-file=vector] .peak", "");
    places.push(selection(browser));
    browser.evaluate("document.querySelector('.plot[data-file=vector] .area').focus()");
    while browser.texts("#code .current .reload.ref").is_empty() {
        browser.press("ArrowRight");
        places.push(selection(browser));
    }
    browser.click("#code .current .reload.ref", "");
    let value = selection(browser);
    assert_shows(browser, "#ir :focus .current", "%");
    traverse(browser, -1);
    traverse(browser, 1);
    assert_eq!(selection(browser), value);
    browser.evaluate("window.moved = new Promise((done) => addEventListener('popstate', done)); 0");
    browser.press("Backspace");
    assert_eq!(Some(selection(browser)), places.pop());
    browser.evaluate("moved");
    for place in places.into_iter().rev() {
        traverse(browser, -1);
        assert_eq!(selection(browser), place);
    }
    browser.press("Backspace");
    assert_eq!(browser.evaluate("location.protocol"), "file:");
}

fn spills_lead_somewhere(browser: &mut Browser) {
    let count_before =
        |text: &str, word: &str| -> Option<u32> { text.split_once(word)?.0.rsplit(' ').next()?.parse().ok() };
    let mut in_findings = 0;
    for (number, why) in (1..).zip(browser.texts("#findings .why")).filter(|(_, why)| why.contains("That takes")) {
        in_findings += count_before(&why, " spill").unwrap_or(0);
        browser.click(&format!("#findings li:nth-child({number}) button"), "");
        assert_in_view(browser, "#code .linked.cursor:is(.stores, .reloads) .number");
        if !browser.texts("#ir .chosen").is_empty() {
            assert_shows(browser, "#value dd", "spilled to");
        }
    }
    let in_plots: u32 = browser.texts(".plot .spill").iter().map(|text| text[4..].parse::<u32>().unwrap()).sum();
    assert!(in_findings > 1 && in_plots == in_findings, "{in_plots} and {in_findings}");
    assert!(browser.texts("#figures div").contains(&format!("spills{in_findings}")));
}

fn finding_text(browser: &mut Browser) {
    for (pane, keys, shown) in [
        ("3", "s p i l l", "#code .current .chip"),
        ("2", "g a t h e r", "#ir .current .chip"),
        ("2", "c o u n t", "#ir .current .text"),
        ("1", "r e l o a d", "#code .current .chip"),
    ] {
        browser.press(&format!("{pane} Home / {keys} Escape"));
        assert_shows(browser, shown, &keys.replace(' ', ""));
    }
    browser.press("/ r e l o a d");
    assert_in_view(browser, "#code .current .reload");
}

fn a_pass_opens_at_its_changes(browser: &mut Browser) {
    let is_changed = "#ir .cursor:is(.added, .removed, .moved)";
    let passes = browser.texts("#pass option");
    for (index, _) in passes.iter().enumerate().filter(|(_, text)| text.contains(['+', '−', '↑'])) {
        browser.evaluate(&format!(
            "{{ const menu = document.querySelector('#pass');
                menu.focus(); menu.value = {index}; menu.dispatchEvent(new Event('change')) }}"
        ));
        assert_in_view(browser, &format!("{is_changed} .number"));
        let count = browser.text("#next-change");
        browser.press("n");
        assert!(browser.text("#next-change") != count || count == "1/1 ↓", "{count}");
        browser.click("#next-change", "");
        assert_in_view(browser, &format!("{is_changed} .number"));
        browser.press("Home");
        assert_eq!(browser.texts("#ir-0.current").len(), 1);
    }
}

fn the_peak_is_marked(browser: &mut Browser) {
    let peak = browser.text(".plot[data-file=vector] .peak").replace("peak", "needs");
    assert_shows(browser, ".plot[data-file=vector] p", &format!("{peak},"));
    browser.click(".plot[data-file=vector] .peak", "");
    let here = browser.evaluate("document.querySelector('.plot[data-file=vector] .area').ariaValueText");
    assert_eq!(here, format!("{} in registers, 0 in memory", &peak["needs ".len()..]));
}

/// WCAG asks for a contrast of 4.5.
fn unknown_bits_are_legible(browser: &mut Browser) {
    browser.click("#source .text", "0xff0u");
    browser.click("#variables button", "node");
    let contrast = "{
        const linear = (byte) => (byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
        const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map(linear)
            .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
        const [text, panel] = ['.bits .unknown', '#value-panel'].map((name) => getComputedStyle(document.querySelector(name)));
        const ratio = light(text.color) / light(panel.backgroundColor);
        text.opacity * Math.max(ratio, 1 / ratio) }";
    for _ in ["one theme", "the other"] {
        assert!(browser.evaluate(contrast).as_f64().unwrap() >= 4.5);
        browser.press("t");
    }
}

fn measured_lines(browser: &mut Browser) {
    browser.press("1 Home h");
    assert_shows(browser, "#source .current .text", "% 61");
    assert_eq!(browser.text("#source .current .lanes"), "25%");
    let share = browser.text("#source .current .share");
    assert_shows(browser, "#value dd", &format!("{share} of the instructions, with 25% of the lanes on"));
    browser.press("h");
    assert_shows(browser, "#source .current .text", "i < next[0]");
    browser.click("#source .text", "next[node * node]");
    assert_shows(browser, "#value dd", "never ran");
}

fn from_glsl(browser: &mut Browser) {
    browser.click("#source .text", "atomicAdd");
    assert_shows(browser, "#source .keyword", "#version");
    assert_shows(browser, "#ir .linked", "atomic");
    browser.press("3 Home / l o c k Escape");
    assert_shows(browser, "#source .linked", "atomicAdd");
}
