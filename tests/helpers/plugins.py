"""Plug-in folders, written in a few lines."""

from pathlib import Path
from textwrap import dedent

from helpers.runs import dotted

WEIGHTED = """
from dabench import Algorithm

class Mine(Algorithm):
    def __init__(self, setup, weight):
        super().__init__(setup)
        self.weight = weight

    def loss(self, batch):
        return self.weight * self.task.loss(self(batch.x), batch.y)
"""
ENTRY = "_target_: mine.Mine\nsettings: [generalization, adaptation]\nweight: 1.0\n"
QUICK = {"dataset": "two_moons", "steps": 20, "eval_every": 10, "dataset.examples": 300}


def write_plugin(files, folder="mine"):
    """`files` has each file's text, by its path in the folder."""
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
    return folder


def weighted(code=WEIGHTED, entry=ENTRY, folder="mine", **others):
    """ERM with a weight on its loss, as the algorithm `mine`. `others` are further modules."""
    files = {"mine.py": code, "algorithm/mine.yaml": entry}
    return write_plugin(files | {f"{name}.py": text for name, text in others.items()}, folder)


def quick(**given):
    """A short run on the two moons, through the Python API."""
    import dabench

    return dabench.train(**QUICK | {"output_dir": "out", "device": "cpu"} | dotted(given))
