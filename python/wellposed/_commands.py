"""The library's commands and options, in Python's terms."""

import inspect
import keyword
import re
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, takewhile
from typing import Any, NamedTuple

from ._library import Kind, lib, text


class Option(NamedTuple):
    name: str
    kind: Kind
    value: str
    fallback: str
    help: str
    repeats: bool

    @property
    def keyword(self) -> str:
        return self.name.replace("-", "_") + "_" * keyword.iskeyword(self.name)

    @property
    def default(self) -> object:
        if self.kind == Kind.FLAG:
            return False
        if self.fallback and self.kind in (Kind.INTEGER, Kind.NUMBER):
            number = float(self.fallback)
            return int(number) if number.is_integer() else number
        return self.fallback or None

    @property
    def type(self) -> str:
        names = {
            Kind.FLAG: "bool",
            Kind.INTEGER: "int",
            Kind.NUMBER: "float",
            Kind.TEXT: self.value,
            Kind.CHOICE: "{" + ", ".join(map(repr, self.value.split("|"))) + "}",
            Kind.ARRAY: "array or path",
        }
        return names[self.kind] + ", or a list of them" * self.repeats


class Command(NamedTuple):
    name: str
    summary: str
    options: dict[str, Option]  # by keyword

    @property
    def takes_mixtures(self) -> bool:
        return "prior" in self.options

    def signature(self, leading: list[inspect.Parameter]) -> inspect.Signature:
        """The parameters `leading`, and every other option as a keyword."""
        defaults = {name: option.default for name, option in self.options.items()}
        if self.takes_mixtures:
            defaults["mixtures"] = None
        for parameter in leading:
            del defaults[parameter.name]
        keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=v) for name, v in defaults.items()]
        return inspect.Signature(leading + keywords)

    def docstring(self, signature: inspect.Signature, remarks: str | None) -> str:
        lines = [self.summary, "", *([remarks, ""] if remarks else []), "Parameters", "----------"]
        for name in signature.parameters:
            if option := self.options.get(name):
                lines.append(f"{name} : {option.type}")
                lines += textwrap.wrap(self.reword(option.help), 100, initial_indent="    ", subsequent_indent="    ")
        if self.takes_mixtures:
            lines += ["mixtures : list of Mixture", "    Your own laws, which prior and noise may then name."]
        return "\n".join([*lines, "", "Returns", "-------", "Result"])

    def reword(self, message: str) -> str:
        """Spells the options in one of the library's sentences as keywords."""

        def respell(match: re.Match[str]) -> str:
            name, value = match[1], match[2] or ""
            option = self.options.get(name.replace("-", "_"))
            if not option:
                return match[0]
            if option.kind == Kind.FLAG:
                return f"{option.keyword}=True{value}"
            is_value = re.search(r"^ [A-Z0-9]|:\w", value) or value[1:] in option.value.split("|")
            return f"{option.keyword}={value[1:]}" if value and is_value else f"`{option.keyword}`{value}"

        message = message.replace(f"wellposed {self.name} --help", f"help(wellposed.{self.name})")
        message = message.replace(" -o ", " --output ").replace(" (-o)", "")
        return re.sub(r"(?<![^\s(])--([a-z][a-z0-9-]*)( \w+(?::\w+)?)?", respell, message)


def entries(entry_at: Callable[[int], Any]) -> Iterator[Any]:
    """The items of one of the library's lists, which end in NULL."""
    return takewhile(bool, map(entry_at, count()))


def read_options(command: bytes) -> dict[str, Option]:
    options: dict[str, Option] = {}
    for pointer in entries(partial(lib.wp_option_at, command)):
        e = pointer.contents
        option = Option(text(e.name), Kind(e.kind), text(e.value), text(e.fallback), text(e.help), bool(e.repeats))
        options.setdefault(option.keyword, option)
    return options


def read_commands() -> dict[str, Command]:
    found = [pointer.contents for pointer in entries(lib.wp_command_at)]
    return {text(e.name): Command(text(e.name), text(e.summary), read_options(e.name)) for e in found}


COMMANDS = read_commands()
