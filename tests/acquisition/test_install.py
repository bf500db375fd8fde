"""Downloads from a server on loopback, imports and checks."""

import hashlib
import io
import json
import shutil
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow as pa
import pytest
from helpers.layouts import write_image, write_image_tree, write_mnist
from pyarrow import parquet

from dabench.acquisition import download, install
from dabench.acquisition.base import collection
from dabench.config.registry import Registry
from dabench.errors import UserError


@pytest.fixture
def server(tmp_path):
    """Serves the files in `served`, and goes wrong in the way that a path's first part names."""
    write_image_tree(tmp_path / "source/kfold", "ab", each=2)
    shutil.make_archive("served/good", "zip", "source")
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            path = tmp_path / "served" / Path(self.path).name
            if not path.exists():
                return self.send_error(404)
            body = b"<!DOCTYPE html><p>Quota" if "html" in self.path else path.read_bytes()
            self.send_response(200)
            if "unsized" not in self.path:
                self.send_header("Content-Length", len(body))
            self.end_headers()
            return self.wfile.write(body[:999] if "short" in self.path else body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        running.url, running.asked = f"http://127.0.0.1:{running.server_port}", asked
        yield running
        running.shutdown()


def tiny(name="pacs", **changes):
    """A shipped collection with small counts, and with no source outside this machine."""
    found = collection(Registry(), name)
    small = {"counts": {"a": 4, "b": 4}, "classes": 2, "mirrors": []}
    return type(found)(replace(found.entry, arguments=found.facts | small | changes), Registry())


@pytest.mark.parametrize(
    ("path", "extra", "cause"),
    [
        ("none.zip", {}, "answered 404"),
        ("html/good.zip", {}, "HTML page"),
        ("short/good.zip", {}, "broke off short"),
        ("unsized/short/good.zip", {}, "cut short"),
        ("good.zip", {"md5": "0"}, "checksum"),
    ],
)
def test_a_failed_download_gives_its_cause_and_leaves_nothing(server, path, extra, cause):
    bad = {"url": f"{server.url}/{path}"} | extra
    with pytest.raises(UserError, match=rf"(?s){cause}.*dabench data import pacs PATH"):
        install.download(tiny(mirrors=[bad]), Path("data"))
    assert not tiny().locate(Path("data"))
    good = {
        "url": f"{server.url}/good.zip",
        "sha256": hashlib.sha256(Path("served/good.zip").read_bytes()).hexdigest(),
    }
    root = install.download(tiny(mirrors=[bad, good]), Path("data"))
    assert len(list(root.rglob("*.jpg"))) == 8


def test_an_interruption_leaves_nothing_that_counts(server, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    found = tiny(mirrors=[{"url": f"{server.url}/good.zip"}])
    for place, name in ((download, "bar"), (type(found), "census")):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(place, name, interrupt)
            install.download(found, Path("data"))
        assert not found.locate(Path("data"))
    assert found.census(install.download(found, Path("data"))).counts["b"] == {"cat": 2, "dog": 2}
    assert len(server.asked) == 2  # The whole file from the second try was used again.


def test_two_jobs_download_once(server):
    found = tiny(mirrors=[{"url": f"{server.url}/good.zip"}])
    with ThreadPoolExecutor(2) as jobs:
        assert len(set(jobs.map(lambda _: install.download(found, Path("data")), range(2)))) == 1
    assert len(server.asked) == 1


def test_mnist_is_downloaded_when_absent_even_beside_a_read_only_folder(
    server, tmp_path, monkeypatch
):
    monkeypatch.setenv("DABENCH_CACHE", str(tmp_path / "cache"))
    shutil.copytree(
        write_mnist(tmp_path / "m", compress=True) / "MNIST/raw", "served", dirs_exist_ok=True
    )
    files = [{"url": path.name} for path in Path("served").glob("*.gz")]
    found = tiny(
        "mnist",
        counts={"train": 40, "test": 40},
        classes=10,
        mirrors=[{"base": f"{server.url}/", "files": files}],
    )
    Path("data").mkdir(0o555)
    assert len(found.read(install.require(found, Path("data")))["test"][1]) == 40
    assert not list(Path("data").iterdir())


def test_a_hub_mirror_becomes_a_tree(server, monkeypatch):
    image = write_image(Path("x.jpg")).read_bytes()
    rows = [
        {"image": {"bytes": image, "path": f"{n}.jpg"}, "domain": "ab"[n % 2], "label": n // 4}
        for n in range(8)
    ]
    about = {"info": {"features": {"label": {"names": ["cat", "dog"]}}}}
    parquet.write_table(
        pa.Table.from_pylist(rows).replace_schema_metadata({"huggingface": json.dumps(about)}),
        "served/t.parquet",
    )
    monkeypatch.setattr(
        "huggingface_hub.list_repo_files", lambda **_: ["README.md", "data/t.parquet"]
    )
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_url", lambda filename, **_: f"{server.url}/{filename}"
    )
    root = install.download(tiny(mirrors=[{"hub": "some/one"}]), Path("data"))
    assert sorted(path.name for path in (root / "b/dog").iterdir()) == ["5.jpg", "7.jpg"]


@pytest.mark.parametrize("kind", ["zip", "tar", "link"])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, kind):
    if kind == "zip":
        with zipfile.ZipFile("bad.zip", "w") as archive:
            archive.writestr("../../../../../escaped", "x")
    else:
        with tarfile.open("bad.tar", "w") as archive:
            link = tarfile.TarInfo("door")
            link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
            for member in (
                [link, tarfile.TarInfo("door/escaped")]
                if kind == "link"
                else [tarfile.TarInfo(f"{tmp_path}/escaped")]
            ):
                archive.addfile(member, io.BytesIO())
    with pytest.raises(UserError, match="refused"):
        install.bring_in(tiny(), list(Path().glob("bad.*")), Path("data"), True)
    assert not list(tmp_path.rglob("escaped"))


def test_import_and_check_through_the_command(cli, capsys):
    write_image_tree(Path("mine/kfold"), ["art_painting", "cartoon", "photo", "sketch"], each=1)
    with pytest.raises(UserError, match="sketch has 2 examples, not 3,929"):
        cli("data", "import", "PACS", "mine", "data_dir=data")
    cli("data", "import", "PACS", "mine", "data_dir=data", "any_count=true")
    assert (
        len(list(Path("mine").rglob("*.jpg"))) == len(list(Path("data/PACS").rglob("*.jpg"))) == 8
    )
    with pytest.raises(UserError, match="already exists"):
        cli("data", "import", "pacs", "mine", "data_dir=data", "any_count=true")
    Path("data/PACS/photo/dog/bad.jpg").touch()
    Path("data/PACS/photo/notes.txt").touch()
    with pytest.raises(UserError, match="1 file cannot be read"):
        cli("data", "check", "pacs", "data_dir=data")
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("1,670", "notes.txt", "bad.jpg"))


def test_terra_incognita_is_built_from_its_annotations():
    images = [
        {"id": f"i{n}", "file_name": f"i{n}.jpg", "location": place}
        for n, place in enumerate([38, 38, 43, 7])
    ]
    for image in images:
        write_image(Path("raw/eccv_18_all_images_sm", image["file_name"]))
    labels = [("i0", 1), ("i0", 2), ("i1", 3), ("i2", 1), ("i3", 1)]
    notes = {
        "images": images,
        "annotations": [{"image_id": i, "category_id": c} for i, c in labels],
    }
    notes["categories"] = [
        {"id": n, "name": name} for n, name in enumerate(["cat", "dog", "car"], 1)
    ]
    Path("raw/eccv_18_annotation_files").mkdir()
    Path("raw/eccv_18_annotation_files/train_annotations.json").write_text(json.dumps(notes))
    root = install.bring_in(
        tiny("terra_incognita", counts={"location_38": 2, "location_43": 1}),
        [Path("raw")],
        Path("data"),
        False,
    )
    assert sorted(str(path.relative_to(root)) for path in root.rglob("*.jpg")) == [
        *("location_38/cat/i0.jpg", "location_38/dog/i0.jpg", "location_43/cat/i2.jpg")
    ]


def test_domain_net_keeps_only_what_its_lists_name():
    write_image_tree(Path("raw"), "ab", each=3)
    for domain in "ab":
        shutil.make_archive(f"given/{domain}", "zip", "raw", domain)
        for number, part in enumerate(("train", "test")):
            Path(f"given/{domain}_{part}.txt").write_text(
                f"{domain}/cat/{number}.jpg 0\n{domain}/dog/{number}.jpg 1\n"
            )
    root = install.bring_in(tiny("domain_net"), [Path("given")], Path("data"), False)
    assert {path.name for path in root.rglob("*.jpg")} == {"0.jpg", "1.jpg"}
