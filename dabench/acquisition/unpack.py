"""Unpacks archives, and Hugging Face's Parquet files, without ever leaving the given folder."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import orjson

from dabench.errors import UserError, note

_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".parquet")


def is_archive(path: Path) -> bool:
    """Whether `unpack` takes this file."""
    return path.is_file() and path.name.lower().endswith(_SUFFIXES)


def unpack(archive: Path, into: Path) -> None:
    """Unpack an archive or a Parquet file into a folder, and nowhere else."""
    note(f"unpacking {archive.name}")
    admit = _gate(archive, shutil.disk_usage(into).free)
    try:
        if archive.suffix.lower() == ".parquet":
            _parquet(archive, into, admit)
        elif archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                for info in zipped.infolist():
                    admit(info.filename, info.file_size)
                zipped.extractall(into)
        else:
            with tarfile.open(archive) as tarred:
                for member in tarred:
                    admit(member.name, member.size)
                    tarred.extract(member, into, filter="data")
    except tarfile.FilterError as error:
        raise UserError(f"{archive} is refused: {error}") from error
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise UserError(f"{archive} is damaged or cut short, or is not an archive") from error


def _gate(archive: Path, room: int) -> Callable[[str, int], None]:
    def admit(name: str, size: int) -> None:
        nonlocal room
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise UserError(f"{archive} is refused: '{name}' would be written outside its folder")
        if (room := room - size) < 0:
            raise UserError(f"{archive} unpacks to more than the disk has free")

    return admit


def _parquet(file: Path, into: Path, admit: Callable[[str, int], None]) -> None:
    """Rows of `image`, `domain` and `label` become DOMAIN/CLASS/IMAGE."""
    import pyarrow as pa
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(file)
        about = orjson.loads((table.schema_arrow.metadata or {}).get(b"huggingface", b"{}"))
        features = about.get("info", {}).get("features", {})
        rows = (row for batch in table.iter_batches(64) for row in batch.to_pylist())
        for number, row in enumerate(rows):
            name = PurePosixPath(row.get("image_path") or row["image"].get("path") or "").name
            folder = f"{_named(row, 'domain', features)}/{_named(row, 'label', features)}"
            if not name or (into / folder / name).exists():
                name = f"{file.stem}_{number:07}.jpg"
            admit(f"{folder}/{name}", len(row["image"]["bytes"]))
            (into / folder).mkdir(parents=True, exist_ok=True)
            (into / folder / name).write_bytes(row["image"]["bytes"])
    except (pa.ArrowException, KeyError, IndexError, TypeError) as error:
        raise UserError(f"{file} is not a table of image, domain and label: {error}") from error


def _named(row: dict[str, Any], column: str, features: dict[str, Any]) -> str:
    names = features.get(column, {}).get("names")
    return str(names[row[column]] if names else row[column])
