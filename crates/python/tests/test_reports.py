"""The sanitizer and `explain`."""

import html

import numpy as np
import pytest

import wavesmith

RACY = """@group(0) @binding(0) var<storage, read_write> total: u32;
@compute @workgroup_size(64) fn main() {
    total += 1; // <b>
}"""


def test_findings_are_objects_that_show_themselves():
    findings = wavesmith.compile(RACY).sanitize(1, total=np.zeros(1, np.uint32))
    race, event = findings[0], findings[0].events[1]
    assert (race.kind, race.variable, event.line, event.workgroup) == ("race", "total", 3, (0, 0, 0))
    assert "3 | total += 1;" in str(findings)
    assert "// &lt;b&gt;" in findings._repr_html_()


def test_a_sanitized_kernel_raises_what_is_not_suppressed(tmp_path):
    total = np.zeros(1, np.uint32)
    with pytest.raises(wavesmith.SanitizerError, match="data race on `total`") as caught:
        wavesmith.compile(RACY, sanitize=True).run(1, total=total)
    assert caught.value.findings[0].kind == "race"
    (tmp_path / "rules").write_text("race <source>:3")
    wavesmith.compile(RACY, sanitize=True, suppress=tmp_path / "rules").run(1, total=total)


def test_a_report_measures_and_leaves_the_arrays_alone(examples, tmp_path):
    kernel, y = wavesmith.compile(examples / "saxpy.wgsl", target="interp"), np.ones(128, np.float32)
    assert "lanes on" not in kernel.explain().text
    report = kernel.explain(2, x=y.copy(), y=y, a=2)
    assert "counted in 2 workgroups" in repr(report)
    assert (y == 1).all()
    report.save(tmp_path / "report.html")
    page = report._repr_html_().split('srcdoc="')[1].split('"')[0]
    assert html.unescape(page) == (tmp_path / "report.html").read_text(encoding="utf-8")
