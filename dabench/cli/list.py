"""Shows the datasets, algorithms, models, selection rules and sweeps that exist."""

from dabench.cli import arguments
from dabench.config import yamlfile
from dabench.config.registry import KINDS, Entry, Registry
from dabench.errors import unknown
from dabench.sweep.file import sweep_files

KEYS = arguments.PLUGINS
SECTIONS = [*(f"{kind}s" for kind in KINDS), "sweeps"]


def main(rest: list[str]) -> None:
    words, given = arguments.parse(rest, KEYS)
    registry = Registry.with_plugins(given.get("plugins"))
    sections = [word.lower().removesuffix("s") + "s" for word in words] or SECTIONS
    for section in set(sections) - set(SECTIONS):
        raise unknown("list", section, SECTIONS)
    print("\n\n".join(_section(section, registry) for section in sections))


def _section(section: str, registry: Registry) -> str:
    if section == "sweeps":
        files = sweep_files(registry).items()
        lines = {name: yamlfile.read_as_text(path).get("summary", "") for name, path in files}
    else:
        lines = {entry.name: _summary(entry) for entry in registry.entries(section[:-1])}
    width = max(map(len, lines))
    return "\n".join([section, *(f"  {name:<{width}}  {text}" for name, text in lines.items())])


def _summary(entry: Entry) -> str:
    domains = entry.get("domains") or []
    settings = entry.get("settings", []) if entry.kind == "algorithm" else []
    extra = ", ".join(map(str, domains or settings))
    return str(entry.get("summary", "")) + (f" [{extra}]" if extra else "")
