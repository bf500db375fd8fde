"""What makes a run stale, and what does not."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from helpers.layouts import write_vectors
from helpers.plugins import ENTRY, WEIGHTED, quick, weighted, write_plugin
from helpers.runs import job_for, records, run_here

import dabench
from dabench import files
from dabench.records import provenance

USES_HELPER = WEIGHTED.replace("self.weight *", "FACTOR *")
BY_NAME = {
    "import_module": ("import importlib; FACTOR = importlib.import_module('sub.h').FACTOR", "1"),
    "get_object": ("import hydra; FACTOR = hydra.utils.get_object(self.weight)", "sub.h.FACTOR"),
    "_target_": ("import hydra; FACTOR = hydra.utils.call(self.weight)", "{_target_: sub.h.get}"),
    "run_path": ("import runpy; FACTOR = runpy.run_path('mine/sub/h.py')['FACTOR']", "1"),
    "unforeseeable": ("FACTOR = __import__('s' + 'ub.h').h.FACTOR", "1"),
}


def marks(folder="out", **keys):
    cells = dabench.load_results(folder, **keys).cells
    return set(cells["marks"])


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def test_comments_docstrings_labels_and_moves_change_nothing():
    quick(algorithm="mine", plugins=weighted())
    edit(
        "mine/mine.py",
        "    def loss(self, batch):\n",
        '    # Why.\n    def loss(\n self, batch):\n        "Doc."\n',
    )
    edit("mine/algorithm/mine.yaml", "weight:", "label: Other\nsummary: Text.\nweight:")
    assert marks() == {""}
    shutil.move("mine", "moved")
    assert dabench.load_results("out", plugins="moved").notes == []
    assert "not checked" in dabench.load_results("out").notes[0]
    edit("moved/mine.py", "self.weight *", "self.weight +")
    assert marks(plugins="moved") == {"stale"}


def test_shipped_code_is_known_by_its_versions_alone():
    (record,) = records(quick(algorithm="dann").folder).values()
    assert record["code"] == {
        kind: {"version": "1"} for kind in ("core", "dataset", "model", "algorithm")
    } | {"measures": {}}


def test_a_raised_version_is_stale_and_never_pools(monkeypatch):
    run_here(trials=1, targets=["d"])
    monkeypatch.setattr(provenance, "CORE_VERSION", 2)
    assert run_here(trials=2, targets=["d"]) == 1
    cells = dabench.load_results("out").cells.query("target == 'd'")
    assert sorted(zip(cells["trials"], cells["marks"], strict=True)) == [
        (1, "missing"),
        (1, "missing stale"),
    ]


def test_a_subclass_is_stale_when_its_shipped_parent_is(monkeypatch):
    code = "from dabench.algorithms import CORAL\nclass Mine(CORAL): pass\n"
    folder = quick(
        algorithm="mine", plugins=weighted(code, ENTRY.replace("weight", "penalty_weight"))
    ).folder
    assert marks() == {""}
    edit(folder / "record.json", '"parent:coral":"1"', '"parent:coral":"0"')
    assert marks() == {"stale"}


@pytest.mark.parametrize(
    ("files", "edited"),
    [
        (
            {
                "mine/__init__.py": "from .inner import Mine",
                "mine/inner.py": "FACTOR = 1\n" + USES_HELPER,
            },
            "mine/inner.py",
        ),
        (
            {"mine.py": "from lib.deep import FACTOR" + USES_HELPER, "lib/deep.py": "FACTOR = 1"},
            "lib/deep.py",
        ),
        (
            {
                "mine.py": "from own.helpers.f import FACTOR" + USES_HELPER,
                "../site/own/__init__.py": "",
                "../site/own/helpers/f.py": "FACTOR = 1",
            },
            "../site/own/helpers/f.py",
        ),
        (
            {
                "mine.py": WEIGHTED.replace(
                    "return self.weight", "import late; return late.FACTOR"
                ),
                "late.py": "FACTOR = 1",
            },
            "late.py",
        ),
        (
            {
                "mine.py": "FACTOR = __import__('ot' + 'her').FACTOR" + USES_HELPER,
                "other.py": "FACTOR = 1",
            },
            "other.py",
        ),
        (
            {
                "mine.py": "import sys; sys.path.insert(0, 'far')\nfrom away import FACTOR"
                + USES_HELPER,
                "../far/away.py": "FACTOR = 1",
            },
            "../far/away.py",
        ),
        *(
            (
                {
                    "mine.py": WEIGHTED.replace("return self.weight", f"{line}; return FACTOR"),
                    "algorithm/mine.yaml": ENTRY.replace("1.0", argument),
                    "sub/h.py": "FACTOR = 1\ndef get(): return FACTOR",
                },
                "sub/h.py",
            )
            for line, argument in BY_NAME.values()
        ),
    ],
    ids=[
        *("package", "subfolder", "own package", "late import", "computed import", "sys.path"),
        *BY_NAME,
    ],
)
def test_an_edit_to_any_module_of_the_users_is_stale_and_is_trained_again(
    files, edited, monkeypatch
):
    Path("site").mkdir()
    monkeypatch.syspath_prepend("site")
    plugins = write_plugin({"algorithm/mine.yaml": ENTRY} | files)
    first = quick(algorithm="mine", plugins=plugins)
    assert (first.score > 70, marks()) == (True, {""})
    edit(Path("mine", edited), "FACTOR = 1", "FACTOR =-1")
    assert marks() == {"stale"}
    assert quick(algorithm="mine", plugins=plugins).score < 60
    assert marks() == {""}


def test_what_the_caller_imported_earlier_does_not_stand_in_for_the_file(monkeypatch):
    plugins = weighted("from callers_own import FACTOR" + USES_HELPER)
    monkeypatch.syspath_prepend(write_plugin({"callers_own.py": "FACTOR = 1"}, "site"))
    callers = __import__("callers_own")
    edit("site/callers_own.py", "= 1", "=-1")
    assert quick(algorithm="mine", plugins=plugins).score < 60
    assert __import__("callers_own") is callers


def test_an_entrys_training_keys_count():
    quick(algorithm="mine", plugins=weighted())
    edit("mine/algorithm/mine.yaml", "weight:", "trains_on: target\nweight:")
    assert marks() == {"stale"}


def test_a_rules_measure_function_counts():
    rule = "_target_: dabench.selection.rules.highest\nmeasures: [gauge.level]"
    plugins = write_plugin(
        {"selection/own.yaml": rule, "gauge.py": "def level(algorithm, data): return 1.0"}
    )
    quick(selection="own", plugins=plugins)
    assert marks(selection="own") == {""}
    edit("mine/gauge.py", "1.0", "2.0")
    assert marks(selection="own") == {"stale"}


def test_the_hash_is_of_the_code_that_ran():
    edits_itself = (
        WEIGHTED
        + """
    def before_step(self, step):
        text = open(__file__).read()
        open(__file__, "w").write(text.replace("return self.weight", "return -self.weight", 1))
"""
    )
    run_here(
        algorithms=["mine"], plugins=[weighted(edits_itself)], datasets=["two_moons"], steps=30
    )
    runs = dabench.load_results("out").runs.sort_values("trial")
    scores = [
        100 * record["curves"]["test/target"][-1] for _, record in sorted(records("out").items())
    ]
    assert (runs["stale"].tolist(), scores[0] > 70, scores[1] < 60) == ([True, False], True, True)


@pytest.fixture
def remembers_at_once(monkeypatch):
    monkeypatch.setattr(files, "_CLOCK_TICK_NS", 0)


def test_data_that_keeps_its_size_and_time_is_still_noticed(remembers_at_once):
    path = write_vectors(Path("vectors")) / "c.npz"
    keys = {"dataset": "features", "dataset.path": "vectors", "steps": 50, "output_dir": "out"}
    assert dabench.train(**keys).score > 90
    before, arrays = path.stat(), dict(np.load(path))
    time.sleep(0.02)
    np.savez(path, x=arrays["x"], y=1 - arrays["y"])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert "stale" in marks()
    assert dabench.train(**keys).score < 10


@pytest.mark.parametrize("kind", ["model", "dataset"])
def test_a_path_counts_where_the_dataset_names_no_files(kind):
    code = """
    import numpy as np, torch
    from dabench import Dataset, Domain
    from dabench.data.tasks import Classification

    def model(shape, file): return torch.nn.Linear(shape[0], int(open(file).read()))

    class dataset(Dataset):
        task = Classification(2)
        def __init__(self, context, file):
            super().__init__(context)
            self.x = np.full((20, 2), float(open(file).read()))
        def load(self, domain, trial): return Domain(self.x, np.arange(20) % 2)
    """
    entry = f"_target_: own.{kind}\nfile: size.txt\npaths: [file]\n"
    entry += "domains: [a, b]\ndefault_target: b" * (kind == "dataset")
    plugins = write_plugin({"own.py": code, f"{kind}/own.yaml": entry, "../size.txt": "3"})
    keys = {
        "dataset": "two_moons",
        kind: "own",
        "plugins": plugins,
        "steps": 2,
        "output_dir": "out",
    }
    folder = dabench.train(**keys).folder
    assert marks() == {""}
    edit("size.txt", "3", "4")
    assert marks() == {"stale"}
    edit("size.txt", "4", "3")
    Path("mine/size.txt").write_text("3")
    assert dabench.train(**keys, **{f"{kind}.file": "mine/size.txt"}).folder == folder


def test_a_folder_of_any_files_is_hashed():
    code = """
    from pathlib import Path
    import numpy as np
    from dabench import Dataset, Domain
    from dabench.data.tasks import Classification

    class Arrays(Dataset):
        task = Classification(2)
        def files(self): return [Path("vectors")]
        def load(self, domain, trial): return Domain(**np.load(f"vectors/{domain}.npz"))
    """
    entry = "_target_: arrays.Arrays\ndomains: [a, b]\ndefault_target: b"
    plugins = write_plugin({"arrays.py": code, "dataset/arrays.yaml": entry})
    write_vectors(Path("vectors"))
    dabench.train(dataset="arrays", plugins=plugins, steps=2, output_dir="out")
    assert marks() == {""}
    write_vectors(Path("vectors"), separation=0.0)
    assert marks() == {"stale"}


@pytest.mark.parametrize("cache", ["deleted", "a file"])
def test_the_check_needs_no_cache(cache, monkeypatch):
    write_vectors(Path("vectors"))
    for keys in ({"algorithm": "mine", "plugins": weighted()}, {}):
        dabench.train(
            dataset="features", steps=2, output_dir="out", **keys, **{"dataset.path": "vectors"}
        )
    Path("a file").touch()
    monkeypatch.setenv("DABENCH_CACHE", cache)
    edit("mine/mine.py", "self.weight *", "self.weight +")
    assert dabench.load_results("out").runs["stale"].tolist() == [False, True]
    write_vectors(Path("vectors"), separation=0.0)
    assert dabench.load_results("out").runs["stale"].tolist() == [True, True]


def test_a_cut_off_fingerprint_is_taken_again(remembers_at_once, monkeypatch):
    monkeypatch.setenv("DABENCH_CACHE", "cache")
    paths = sorted(write_vectors(Path("vectors")).iterdir())
    expected = files.fingerprint(paths)
    (memo,) = Path("cache/fingerprints").iterdir()
    memo.write_text(expected[:5])
    assert files.fingerprint(paths) == expected == memo.read_text()


@pytest.mark.parametrize(("model", "version"), [("lenet", 1), ("resnet18", 2)])
def test_addas_version_is_raised_only_where_its_results_moved(model, version):
    assert (
        job_for("adda", setting="adaptation", model=model).config.algorithm.entry.version == version
    )
