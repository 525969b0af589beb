import inspect

import numpy as np
import pytest

import trialbook
from trialbook.cli.main import parsers
from trialbook.settings import OPTIONS, Settings, options_for


@pytest.mark.parametrize("command", parsers()[1])
def test_a_command_and_its_function_take_the_same_options(command):
    function = getattr(trialbook, command)
    keywords = inspect.signature(function).parameters
    flags = parsers()[1][command].flags
    for name, option in options_for(command).items():
        assert name in keywords
        assert f"{name}: {option.help}" in function.__doc__
        assert option.flag in flags or f"--no-{option.flag[2:]}" in flags
    assert not (OPTIONS.keys() - options_for(command).keys()) & keywords.keys()


@pytest.mark.parametrize("option", [{"trials": 5}, {"register": "x"}, {"no_plots": True}])
def test_an_option_that_a_command_has_no_use_for_is_refused(option):
    with pytest.raises(ValueError, match="no option of check"):
        trialbook.check(**option)


def test_words_and_values_give_the_same_settings():
    typed = {"seed": "7", "test_size": "0.25", "monotone": ["a=b=1", "c=-1"], "no_plots": True}
    given = {
        "seed": np.int64(7),
        "test_size": 0.25,
        "monotone": {"a=b": 1, "c": -1},
        "plots": False,
    }
    assert Settings.of(typed) == Settings.of(given) != Settings()


def test_stored_settings_come_back():
    settings = Settings.of({"by": "city", "kind": "zip=category", "header": False, "quantile": 0.9})
    assert Settings.restored(settings.for_rerun()) == settings
