"""The API in other people's processes: a plain script, and a Jupyter kernel."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
from helpers.layouts import write_image_tree
from helpers.paths import ROOT
from nbclient import NotebookClient

DEFINITION = """
import dabench

def scaled(loss):
    return FACTOR * loss

FACTOR = 1

class MyAlgorithm(dabench.Algorithm):
    def loss(self, batch):
        return scaled(self.task.loss(self(batch.x), batch.y))
"""
SWEEP = """
keys = {"datasets": "two_moons", "steps": 30, "trials": 1, "output_dir": "out", "rerun": "stale"}
results = dabench.run_sweep("demo", algorithms=["erm", MyAlgorithm], **keys)
erm, own = results.cells.query("target == 'Avg'")["mean"]
print(erm == own)
"""
UNTOUCHED = """
import ctypes, gc, logging, random, signal, sys, warnings
import numpy as np, torch, sklearn, torch._dynamo
from hydra import initialize
from hydra.core.global_hydra import GlobalHydra
from PIL import Image, ImageFile

def state():
    block = np.empty(2**27, np.uint8)  # glibc maps a block this large, unless it was told not to.
    on_heap = block.ctypes.data < libc.sbrk(0) if libc else None
    return repr([
        on_heap, sys.argv, sys.path, sys.meta_path, gc.isenabled(), gc.get_freeze_count(),
        ImageFile.LOAD_TRUNCATED_IMAGES, Image.MAX_IMAGE_PIXELS, signal.getsignal(signal.SIGTERM),
        torch.get_num_threads(), torch.get_rng_state().tolist(), torch.is_grad_enabled(),
        torch.get_default_dtype(), torch.backends.cudnn.deterministic, random.getstate(),
        np.random.get_state()[1].tolist(), logging.getLogger().handlers,
        id(GlobalHydra.instance().hydra),
        [one for one in warnings.filters if "Bomb" in str(one)],
    ])

libc = ctypes.CDLL(None) if sys.platform == "linux" else None
if libc:
    libc.sbrk.restype = ctypes.c_void_p
initialize(None, version_base="1.3")
torch.set_grad_enabled(False)
torch.set_default_dtype(torch.float64)
before = state()
keys = {"dataset.path": "photos", "dataset.size": 16, "model": "small_cnn", "steps": 2}
dabench.load_model(dabench.train(dataset="folder", threads=3, **keys).folder)
"""


def test_a_script_needs_no_guard_and_finds_its_process_as_it_was():
    write_image_tree(Path("photos"), "ab")
    Path("script.py").write_text(DEFINITION + UNTOUCHED + SWEEP + "print(state() == before)")
    done = subprocess.run(
        [sys.executable, "script.py", "--its", "own"], capture_output=True, text=True
    )
    assert (done.stdout.split(), done.stderr) == (["True", "True"], "")


def test_a_notebook_sweeps_its_own_class_and_notices_an_edit():
    sources = [DEFINITION, SWEEP, "FACTOR = -1", SWEEP]
    sources += [
        "run = dabench.train(dataset='two_moons', algorithm=MyAlgorithm, steps=2)",
        "print(dabench.load_model(run.folder).classes)",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, timeout=120).execute()
    printed = [
        "".join(output["text"] for output in cell.outputs).strip() for cell in notebook.cells
    ]
    assert printed == ["", "True", "", "False", "", "['0', '1']"]


def test_the_manuals_code_runs():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names = {"__name__": "manual"}
    exec("".join(blocks), names)
    assert set(names["results"].cells["algorithm"]) == {"ERM", "WorstRisk"}
    assert names["run"].score > 95
