"""Times a dispatch of one workgroup from Python: the best of many batches, with the arguments' checks."""

import timeit

import numpy as np

import wavesmith

BATCH, BATCHES = 100, 500
SAXPY = """
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
%s
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { %s { y[id.x] += a * x[id.x]; } }
"""
PUSHED, UNIFORM = "var<immediate> a: f32;", "@group(0) @binding(2) var<uniform> a: f32;"
CASES = {
    "two arrays and a push constant": SAXPY % (PUSHED, ""),
    "two arrays and a uniform": SAXPY % (UNIFORM, ""),
    # Only a kernel that may run for long has Ctrl-C watched for.
    "the first, with a loop": SAXPY % (PUSHED, "for (var round = 0.0; round < a; round += 1.0)"),
}


def microseconds(source: str) -> float:
    names = {"kernel": wavesmith.compile(source), "x": np.ones(64, np.float32), "y": np.zeros(64, np.float32)}
    times = timeit.repeat("kernel.run(1, x=x, y=y, a=1.0)", number=BATCH, repeat=BATCHES, globals=names)
    return min(times) / BATCH * 1e6


if __name__ == "__main__":
    for case, source in CASES.items():
        print(f"{microseconds(source):6.2f} us  {case}")
