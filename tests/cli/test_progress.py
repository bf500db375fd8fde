"""What `train` shows while it runs, and when it diverges."""

import re
import sys

import pytest
from helpers.plugins import weighted

from dabench import progress

TERMS = """
from dabench import Algorithm

class Mine(Algorithm):
    def __init__(self, setup, weight):
        super().__init__(setup)

    def before_step(self, step):
        self.weight = float("nan") if step >= 25 else 0.5

    def update(self, batch):
        risk = self.task.loss(self(batch.x), batch.y)
        penalty = self.weight * risk
        return {"loss": self.minimise(risk + penalty), "risk": risk, "penalty": penalty}
"""


@pytest.fixture
def train(cli):
    keys = ["dataset=two_moons", "dataset.examples=300", "algorithm=mine", "eval_every=20"]
    return lambda *more: cli("train", *keys, f"plugins={weighted(TERMS)}", *more)


def test_each_term_is_printed_and_the_first_to_go_nan_is_named(train):
    printed = train("steps=60")
    line = re.search(r"step +20  loss (\S+)  risk (\S+)  penalty (\S+)  \S+ (\S+)", printed.err)
    loss, risk, penalty, percent = map(float, line.groups())
    assert (loss, penalty) == pytest.approx((1.5 * risk, 0.5 * risk), rel=1e-3)
    assert percent > 50
    assert "`loss` and `penalty` stopped being finite at step 25." in printed.out


def test_a_slow_run_reports_to_a_log_between_checkpoints(train, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    assert re.search(r"^steps: 7 of 9, .*, about \d:\d\d:\d\d left$", train("steps=9").err, re.M)


def test_a_terminal_gets_a_bar_with_the_rate_and_the_time_left(train, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    printed = train("steps=9")
    assert re.search(r"9/9 [\d,.]+/s 0:00:00", re.sub(r"\x1b\[[\d;?]*\w", "", printed.err))
    assert "\x1b" not in printed.out
