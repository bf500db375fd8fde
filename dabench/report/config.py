"""The keys of `report`."""

from dataclasses import dataclass

from dabench.config.keys import key

FORMATS = ("terminal", "markdown", "latex", "csv", "json", "html")


@dataclass(frozen=True)
class ReportConfig:
    """Which tables to make, and how to print them."""

    selection: list[str] = key(list, "The rules to print tables for.")
    format: str = key("terminal", "How to print.", FORMATS)
    spread: str = key(
        "std", "The ±: sample deviation, or the published standard error.", ("std", "sem")
    )
    winners: bool = key(False, "Also print each cell's winning run and how to replay it.")
    published: bool = key(False, "Also print the published figures, and our differences.")
    baseline: str | None = key(None, "Also compare each row with this one, in pairs.")
    budget: bool = key(False, "Also print each row's compute and its score by number of draws.")
