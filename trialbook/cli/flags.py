"""A command's flags, which follow from the options that `Settings` declares for it."""

import argparse
from typing import Any, NoReturn

from trialbook.errors import InputError, near_spelling
from trialbook.logins import without_secrets
from trialbook.options.declaration import FIRST, Option
from trialbook.settings import options_for, other_commands_of


class Parser(argparse.ArgumentParser):
    """It only sorts words by flag. The options' own rules then judge them."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **options)
        self.flags: list[str] = []
        self.switches: list[str] = []
        self._groups = {FIRST: self.add_argument_group(FIRST)}

    def add_options(self, command: str) -> None:
        for option in options_for(command).values():
            if option.is_switch:
                self._add_switch(option)
            else:
                self._add_value(option, command)
        if command != "app":  # which has no result
            self.switch("--json", "print one JSON object instead of a summary", "output")

    def add_parameters(self, help: str) -> None:
        self._group(FIRST).add_argument(
            "-P", "--param", dest="params", action="append", metavar="NAME=VALUE", help=help
        )

    def flag(self, name: str, help: str, heading: str = FIRST, **options: Any) -> None:
        """`mlflow run -P test_data=x` arrives as --test_data, so both spellings work."""
        if name in self.flags:  # a script's own parameter comes before a shared flag
            return
        self.flags.append(name)
        action = self._group(heading).add_argument(name, help=help.replace("%", "%%"), **options)
        with_underscores = "--" + name[2:].replace("-", "_")
        if with_underscores != name:
            hidden: dict[str, Any] = options | {"dest": action.dest, "help": argparse.SUPPRESS}
            self.add_argument(with_underscores, **hidden)

    def switch(self, name: str, help: str, heading: str) -> None:
        """Add a flag with no value. For `mlflow run`, which always gives one, see `launched`."""
        self.flag(name, help, heading, action="store_true")
        self.switches.append(name)

    def refuse(self, unknown: list[str]) -> None:
        for word in unknown:
            if word.startswith("-"):
                self.error(self._why_unknown(word.partition("=")[0]))
            shown = without_secrets(word)
            self.error(f"{shown!r} is one argument too many. Quote a name that has spaces")

    def error(self, message: str) -> NoReturn:
        ending = "" if message.endswith((".", "?")) else "."
        raise InputError(f"{message[0].upper()}{message[1:]}{ending} See `{self.prog} --help`.")

    def _why_unknown(self, flag: str) -> str:
        owners = other_commands_of(flag)
        if owners:
            return f"{self.prog} has no flag {flag}, which belongs to {owners}."
        near = near_spelling(flag, self.flags)
        return f"there is no flag {flag}." + (f" Did you mean {near!r}?" if near else "")

    def _add_switch(self, option: Option) -> None:
        """There is a flag for each value but the default."""
        if option.default is not True:
            self.switch(option.flag, option.help, option.heading)
        if option.default is not False:
            self.switch(f"--no-{option.flag[2:]}", f"do not {option.help}", option.heading)

    def _add_value(self, option: Option, command: str) -> None:
        help = f"{option.help} ({option.default})" if option.default else option.help
        takes_several = option.rule.takes_several or (option.name, command) == ("time", "forecast")
        several = {"nargs": "+", "action": "extend"} if takes_several else {}
        self.flag(option.flag, help, option.heading, metavar=option.metavar, **several)

    def _group(self, heading: str) -> Any:
        if heading not in self._groups:
            self._groups[heading] = self.add_argument_group(heading)
        return self._groups[heading]


def parameters(pairs: list[str]) -> dict[str, str]:
    found = {}
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"-P {pair} has no value. Write it as -P {pair}=VALUE.")
        name, _, value = pair.partition("=")
        found[name.strip()] = value
    return found
