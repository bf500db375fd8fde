"""The hash of a class or a function that Python code passes."""

import random

import numpy as np
import pytest

from dabench.plugins.live import behaviour_hash

IMPORTS = "import functools, operator, random, re, numpy as np, torch, torch.nn.functional as F\n"
USES = "\ndef f(x): return value(x)"


def hashed(text):
    exec(IMPORTS + text, names := {"__name__": "__main__"})
    return behaviour_hash(names["f"])


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        ("def f(x):\n  if x:\n    x = x * 2\n{}x = -x\n  return x + 0", "    ", "  "),
        ("def f(x):\n  for _ in x:\n    x = x * 2\n{}x = -x\n  return x", "    ", "  "),
        ("def f(x):\n {}\n except Exception: pass", "x()\n try: f()", "try: x(); f()"),
        ("def f(x): return x.clamp({}=0)", "min", "max"),
        ("def f({}): return a - b", "a, b", "b, a"),
        ("def f(x): return x.view({})", "(1, 23)", "(12, 3)"),
        ("def f(x): return f.scale\nf.scale = {}", "1", "2"),
        ("@torch.{}()\ndef f(x): return x", "no_grad", "enable_grad"),
        ("value = {}\ndef f():\n  class A: k = value", "1", "2"),
        *(
            ("value = {}" + USES, *pair)
            for pair in [
                ("torch.mean", "torch.min"),
                ("torch.tanh", "F.gelu"),
                ("torch.Tensor.mean", "torch.Tensor.sum"),
                ("F.max_pool1d", "F.max_pool2d"),
                ("min", "max"),
                ("np.sin", "np.cos"),
                ("np.mean", "np.median"),
                ("np.add.reduce", "np.multiply.reduce"),
                ("functools.partial(torch.mean, dim=0)", "functools.partial(torch.sum, dim=0)"),
                ("torch.tensor(1).mul", "torch.tensor(2).mul"),
                ("torch.nn.Dropout(0.1).forward", "torch.nn.Dropout(0.2).forward"),
                ("operator.itemgetter(0)", "operator.itemgetter(1)"),
                ("torch.float16", "torch.float32"),
                ("torch.ones(1)", "torch.ones(1).half()"),
                ("slice(1)", "slice(2)"),
                ("re.compile('a')", "re.compile('b')"),
                ("np.random.default_rng(0)", "np.random.default_rng(1)"),
                ("[[1], [2, 3]]", "[[1, 2], [3]]"),
                ("[min, max, min]", "[min, max, max]"),
            ]
        ),
    ],
)
def test_an_edit_changes_it(text, before, after):
    assert hashed(text.format(before)) == hashed(text.format(before)) != hashed(text.format(after))


def test_layout_and_the_global_generators_do_not():
    text = "value = random.random, np.random.normal\ndef f(x):\n  if x:\n    x = value\n  return x"
    before = hashed(text)
    random.random(), np.random.normal()
    assert hashed(text.replace("  if x:\n", '  "Doc."\n  if x:\n    # Why.\n    pass\n')) == before
