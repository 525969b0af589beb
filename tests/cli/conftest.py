import contextvars
import gc
import json
import os
import runpy
import sys
from dataclasses import dataclass

import pytest


@dataclass
class Ended:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def python_m(store, capsys, monkeypatch):
    """`python -m MODULE WORDS…`, within this process and in a fresh folder."""

    def run(module, *words):
        monkeypatch.setattr(sys, "argv", [module, *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            contextvars.copy_context().run(runpy.run_module, module, run_name="__main__")
        return Ended(stop.value.code, *capsys.readouterr())

    thresholds = gc.get_threshold()
    monkeypatch.setattr(os, "_exit", sys.exit)
    yield run
    gc.set_threshold(*thresholds)


@pytest.fixture
def command(python_m):
    return lambda *words: python_m("trialbook", *words)
