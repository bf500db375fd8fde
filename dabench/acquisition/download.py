"""Fetches one file, and says truly why when it cannot."""

import hashlib
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import requests

from dabench.errors import UserError
from dabench.progress import bar

TIMEOUT = 60
_DRIVE = "https://drive.usercontent.google.com/download?id={}&export=download&confirm=t"


def files_of(mirror: dict[str, Any]) -> list[dict[str, Any]]:
    """The files of one of a collection's `mirrors`, each with a `url` and a `name`."""
    if "hub" in mirror:
        return _hub_files(mirror)
    files = []
    for file in mirror.get("files", [mirror]):
        base = mirror.get("base", "")
        url = _DRIVE.format(file["drive"]) if "drive" in file else base + file["url"]
        name = file.get("name") or Path(unquote(urlsplit(url).path)).name or "download"
        files.append(file | {"url": url, "name": name})
    return files


def _hub_files(mirror: dict[str, Any]) -> list[dict[str, Any]]:
    from huggingface_hub import hf_hub_url, list_repo_files

    where = {"repo_id": mirror["hub"], "repo_type": "dataset", "revision": mirror.get("revision")}
    try:
        files = mirror.get("files") or [
            {"url": name} for name in list_repo_files(**where) if name.endswith(".parquet")
        ]
    except Exception as error:  # The client raises its transport's own errors.
        raise UserError(f"{mirror['hub']}: {str(error).splitlines()[0]}") from error
    return [
        file | {"url": hf_hub_url(filename=file["url"], **where), "name": Path(file["url"]).name}
        for file in files
    ]


def fetch(file: dict[str, Any], folder: Path) -> Path:
    """A file that is already there was fetched whole, and is not fetched again."""
    url, path = file["url"], folder / file["name"]
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.part")
    try:
        _transfer(url, partial, file["name"])
        for method in ("md5", "sha256"):
            if method in file:
                with partial.open("rb") as stream:
                    found = hashlib.file_digest(stream, method).hexdigest()
                if found != file[method]:
                    raise UserError(f"{url} has the {method} checksum {found}, not {file[method]}")
        return partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _transfer(url: str, path: Path, name: str) -> None:
    received, expected = 0, None
    try:
        headers = {"Accept-Encoding": "identity"}
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
            if not response.ok:
                raise UserError(f"{url} answered {response.status_code} {response.reason}")
            expected = int(response.headers.get("Content-Length", 0)) or None
            with path.open("wb") as stream, bar(name, expected, in_bytes=True) as advance:
                for chunk in response.iter_content(2**16):
                    if not received and re.match(rb"(?i)\s*<(!doctype|html)", chunk):
                        raise UserError(
                            f"{url} sent an HTML page, not the file; it may need a browser, "
                            "or be past its quota"
                        )
                    received += stream.write(chunk)
                    advance(len(chunk))
    except requests.RequestException as error:
        if not expected and not received:
            raise UserError(f"{url} could not be reached ({type(error).__name__})") from error
        whole = f" of {expected:,}" if expected else ""
        raise UserError(f"{url} broke off short, after {received:,}{whole} bytes") from error
    if not received:
        raise UserError(f"{url} sent an empty file")
