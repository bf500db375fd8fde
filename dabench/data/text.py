"""Texts as rows of token ids, mapped from a cache on disk. `transformers` is imported on use."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from filelock import FileLock

from dabench.errors import UserError
from dabench.files import atomic, cache_dir

PADDING = -1


def load_pretrained(kind: str, name: str, **arguments: Any) -> Any:
    try:
        import transformers
    except ImportError as error:
        raise UserError(
            'text needs the optional extra: pip install ".[text]" in dabench\'s folder'
        ) from error
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, kind).from_pretrained(
            name, trust_remote_code=False, **arguments
        )
    except (OSError, ValueError) as error:
        raise UserError(f"cannot get the encoder {name}: {str(error).splitlines()[0]}") from error


class Texts:
    def __init__(
        self, key: str, chunks: Callable[[], Iterator[list[str]]], encoder: str, length: int
    ) -> None:
        self.tokenizer, self.length = load_pretrained("AutoTokenizer", encoder), length
        self.lock = threading.Lock()  # A tokenizer keeps its settings in shared state.
        path = cache_dir("texts") / f"{key}.arrow"
        schema = pa.schema([("text", pa.large_string())])
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                with atomic(path) as scratch, pa.ipc.new_file(str(scratch), schema) as writer:
                    for chunk in chunks():
                        writer.write_batch(pa.record_batch([chunk], schema=schema))
        self.texts = pa.ipc.open_file(pa.memory_map(str(path))).read_all().column(0)

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        texts = [self.texts[row].as_py() for row in rows.tolist()]
        with self.lock:
            encoded = self.tokenizer(texts, truncation=True, max_length=self.length)["input_ids"]
        tokens = np.full((len(rows), self.length), PADDING, np.int64)
        for row, ids in zip(tokens, encoded, strict=True):
            row[: len(ids)] = ids
        return tokens
