//! The report in a browser, used with the mouse and the keyboard.

use serde_json::json;

use super::browser::Browser;
use super::{TARGETS, WALK, refs, report};
use crate::Folder;

const MARKUP: &str = "</script><img src=x onerror=alert(1)><!--<script>&amp;`<b>`";

/// One browser serves them all, since it is slow to start.
#[test]
#[ignore = "needs chromium"]
fn the_report_works_in_chromium() {
    let (folder, mut browser) = (Folder::new(), Browser::start());
    folder.write("walk.wgsl", WALK);
    let mut visit = |arguments: &str, tour: fn(&mut Browser)| {
        report(&folder, arguments);
        browser.open(&folder.path("report.html"));
        tour(&mut browser);
        assert_eq!(json!(browser.trouble()), json!([]), "{arguments}");
    };
    for tour in [with_the_mouse, with_the_keyboard, passes_and_drawings, rows_outlast_a_resize] {
        visit("walk.wgsl --target x86-64-v4", tour);
    }
    for target in TARGETS {
        visit(&format!("walk.wgsl --target {target}"), every_pass);
    }
    visit("scene.wgsl --target x86-64-v3", spills);

    folder.write("<i>.wgsl", WALK.replace("not this sum", MARKUP));
    visit("<i>.wgsl --target x86-64-v4", |browser| {
        assert!(browser.text("#source-11 .text").ends_with(MARKUP));
        assert_eq!(browser.text("#path"), "<i>.wgsl");
        has_no_markup(browser);
    });
    folder.write("names.spv", with_markup_for_names(&refs::bare_module()));
    visit("names.spv --target x86-64-v4", |browser| {
        assert!(browser.text("#findings [aria-current]").contains("</script><img src=x onerror=alert(1)>"));
        assert!(browser.texts("#ir .name").iter().any(|name| name.contains(MARKUP)));
        has_no_markup(browser);
    });
}

fn with_markup_for_names(module: &[u8]) -> Vec<u8> {
    let words = Vec::from_iter(module.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    let mut text = MARKUP.as_bytes().to_vec();
    text.resize((text.len() + 1).next_multiple_of(4), 0);
    let mut renamed = module[..20].to_vec();
    for (op, inst) in wavesmith::internal::spirv_instructions(&words) {
        let is_name = op == Some(spirv::Op::Name);
        let head = [(2 + text.len() as u32 / 4) << 16 | spirv::Op::Name as u32, *inst.get(1).unwrap_or(&0)];
        renamed.extend(if is_name { &head } else { inst }.iter().flat_map(|word| word.to_le_bytes()));
        renamed.extend(if is_name { &text[..] } else { &[] });
    }
    renamed
}

fn has_no_markup(browser: &mut Browser) {
    browser.press("1 Enter 2 ArrowDown [ [");
    assert_eq!(browser.texts("img, #path *, main script, .row b"), [""; 0]);
}

#[track_caller]
pub fn assert_shows(browser: &mut Browser, selector: &str, words: &str) {
    let texts = browser.texts(selector);
    assert!(texts.iter().any(|text| text.contains(words)), "`{words}` is not in {selector}: {texts:#?}");
}

/// The value that the selected line of IR reads first.
fn first_operand(browser: &mut Browser) -> String {
    browser.texts("#ir .current .ref").into_iter().skip(1).find(|name| name.starts_with('%')).unwrap()
}

fn with_the_mouse(browser: &mut Browser) {
    browser.click("#source .text", "return sqrt(sum)");
    assert_shows(browser, "#code .linked", "vsqrtps");
    assert!(browser.texts("#code .linked .gutter, #ir .linked .gutter").iter().all(|line| line == "5"));

    browser.click("#code .text", "vsqrtps");
    assert_shows(browser, "#source .linked", "return sqrt(sum)");
    browser.click("#ir .linked .gutter", "5");
    let (user, operand) = (browser.text("#ir .current .text"), first_operand(browser));
    assert!(user.contains(&format!("= sqrt {operand}")), "{user}");

    browser.click("#ir .current .ref", &operand);
    let definition = browser.text("#ir .current .text");
    assert!(definition.starts_with("loop ") && definition.contains(&format!("{operand} = 0.0")), "{definition}");
    assert_shows(browser, "#value h3", &format!("{operand}sumf32phi"));
    assert_shows(browser, "#value dd", "varying: may differ in every lane");
    assert_shows(browser, "#value dd", "in zmm");
    assert_shows(browser, "#uses li", &format!("= sqrt {operand}"));
    assert_eq!(browser.texts("#incoming li")[0], "0.0  on entry");
    browser.click("#incoming button", "from the last round");
    assert_shows(browser, "#ir .current", "= fadd");

    browser.click("#source .text", "0xff0u");
    browser.click("#variables button", "node");
    assert_shows(browser, "#value .bits", "00000000 00000000 0000???? ????0000");
    browser.click("#findings button", "atomic on visits");
    assert_shows(browser, "#ir .current .unused", "%");
    assert_shows(browser, "#value h3", "unused");
    assert_shows(browser, "#source .linked", "atomicAdd");
}

fn with_the_keyboard(browser: &mut Browser) {
    browser.press("1 Home ArrowDown ArrowDown ArrowDown ArrowDown Enter");
    assert_shows(browser, "#source .current", "return sqrt(sum)");
    assert_shows(browser, "#code :focus .linked.cursor", "vsqrtps");

    browser.press("2 ArrowRight ArrowRight");
    let (user, operand) = (browser.text("#ir .current"), first_operand(browser));
    assert_eq!(browser.text("#ir .chosen"), operand);
    browser.press("Enter");
    assert_shows(browser, "#ir :focus .current", &format!("{operand} = 0.0"));
    browser.press("Backspace");
    assert_eq!(browser.text("#ir .current"), user);
    browser.press("u");
    assert!(browser.text("#ir .current") != user && browser.text("#ir .chosen") == operand);

    browser.press("3 / l o c k Escape");
    assert_shows(browser, "#code :focus .current", "lock");
    browser.press("f ArrowDown");
    assert_eq!(browser.text("#findings [aria-current]"), browser.text("#findings li:nth-child(2) :focus"));
}

fn passes_and_drawings(browser: &mut Browser) {
    let ask = "document.querySelector('#pass').selectedOptions[0].text";
    while !browser.evaluate(ask).as_str().unwrap().starts_with("after workgroups") {
        assert!(browser.evaluate(ask) != "after read");
        browser.press("[");
    }
    browser.press("2 Home");
    assert_shows(browser, "#ir .added", "builtin lane");
    assert_shows(browser, "#ir .removed", "builtin local_x");
    browser.press("c");
    assert_eq!(browser.texts("#ir .added, #ir .removed").len(), 0);

    assert_shows(browser, "#flow .node", "over workgroups");
    assert!(browser.text("#flow .node.divergent").contains("line 11"));
    browser.click("#flow .node.divergent", "divergent");
    assert_shows(browser, "#ir .current", "if %");
    assert_eq!(browser.texts(".plot b"), ["general", "vector", "mask"]);

    let background = "getComputedStyle(document.body).backgroundColor";
    let [light, dark] = ["light", "dark"].map(|value| {
        browser.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": value}]}),
        );
        browser.evaluate(background)
    });
    browser.press("t");
    assert!(light != dark && browser.evaluate(background) == light);
}

fn rows_outlast_a_resize(browser: &mut Browser) {
    browser.evaluate(
        "window.row = document.querySelector('#source .row'); row.closest('.scroller').style.maxHeight = '50%'",
    );
    browser.await_frame();
    assert_eq!(browser.evaluate("row.isConnected"), true);
}

/// The selected line stays linked to IR, whichever pass is shown.
fn every_pass(browser: &mut Browser) {
    browser.click("#source .text", "return sqrt(sum)");
    while browser.evaluate("document.querySelector('#pass').value") != "0" {
        // A pass opens at its first change, and Enter goes back to what is linked.
        browser.press("1 Enter");
        assert_shows(browser, "#ir .linked", "= sqrt");
        browser.press("[");
    }
    assert_shows(browser, "#ir .linked", "= sqrt");
}

fn spills(browser: &mut Browser) {
    browser.click(".plot[data-file=vector] .area", "");
    browser.press("Home ArrowRight");
    assert_shows(browser, "#code .current .chip", "spill");
    browser.click("#code .current .chip", "spill");
    assert_shows(browser, "#value dd", "spilled to vector slot");

    // The last line of IR has no instructions, but the machine code follows it all the same.
    browser.press("3 Home");
    assert_shows(browser, "#code .text", "; entry");
    browser.press("2 End");
    assert_eq!(browser.texts("#code .linked").len(), 0);
    assert_shows(browser, "#code .text", "; exit");
}
