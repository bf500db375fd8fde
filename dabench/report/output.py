"""Writes a report to a file, or its runs to a folder of DomainBed's logs."""

from pathlib import Path

from dabench.config.keys import Key
from dabench.errors import UserError
from dabench.files import atomic
from dabench.records.archive import PACKED
from dabench.records.domainbed_log import LOG
from dabench.records.folder import RECORD
from dabench.records.ledger import LEDGER
from dabench.report.report import Report

KEY = {"output": Key(str, None, "Write to this file, whose suffix sets the format by default.")}
_FORMATS = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".json": "json", ".html": "html"}


def format_of(path: Path) -> str:
    """The format that a file's suffix stands for."""
    return _FORMATS.get(path.suffix.lower(), "terminal")


def write(report: Report, path: Path) -> None:
    """Write it in its config's format, and add what there is to say to its notes."""
    if report.config.format == "domainbed":
        from dabench.report.domainbed_logs import write as write_logs

        report.notes += write_logs(report.groups, path)
        return
    if path.is_dir():
        raise UserError(f"output={path} is a folder; name a file")
    if path.name in (RECORD, PACKED, LEDGER, LOG):
        raise UserError(f"runs are stored under the name {path.name}; choose another for output")
    text = report.render() + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path.resolve()) as scratch:
        scratch.write_text(text, encoding="utf-8")
