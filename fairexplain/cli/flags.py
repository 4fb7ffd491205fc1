"""Making a command's flags from the keywords of the API function that it calls."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Unpack, get_args, get_origin, get_type_hints, is_typeddict

import typer
from typer.core import TyperCommand

from fairexplain.api.options import CALLS, Option, listed
from fairexplain.api.outputs import check_outputs, input_paths
from fairexplain.errors import FairexplainError

Json = Annotated[bool, Option("Print JSON.", flag="--json")]
Details = Annotated[bool, Option("Print every figure, in place of the summary.")]
DryRun = Annotated[bool, Option("Count the calls, and make none.", panel=CALLS)]
Html = Annotated[Path | None, Option("Write the report to this file.", is_output=True)]

Command = Callable[..., None]


@dataclass(frozen=True)
class Flag:
    keyword: str
    kind: Any
    default: Any
    option: Option

    @property
    def name(self) -> str:
        return self.option.flag or f"--{self.keyword.replace('_', '-')}"

    def parameter(self) -> inspect.Parameter:
        """As Typer wants it declared."""
        option, kind = self.option, self.option.cli_type or self.kind
        if option.positional:
            info = typer.Argument(help=option.help)
        else:
            has_opposite = kind is bool and self.default is not False
            names = f"{self.name}/--no-{self.name[2:]}" if has_opposite else self.name
            info = typer.Option(names, help=option.help, rich_help_panel=option.panel)
        default = None if self.default == () else self.default
        annotation = Annotated[kind | None if default is None else kind, info]  # type: ignore[valid-type]
        return inspect.Parameter(self.keyword, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    def value(self, typed: Any) -> Any:
        """An unset shell variable gives an empty one, which would pass for none."""
        if not self.option.positional and any(isinstance(each, str) and not each.strip() for each in listed(typed)):
            raise FairexplainError(f"{self.name} is empty. Give it a value, or leave it out.")
        try:
            return self.option.parse(typed) if self.option.parse else typed
        except ValueError as error:
            raise FairexplainError(f"{self.name} {error}.") from error


def flags_of(source: Any) -> Iterator[Flag]:
    """Of a function's keywords, or a TypedDict's keys: those that are annotated with an `Option`."""
    for keyword, hint in get_type_hints(source, include_extras=True).items():
        if get_origin(hint) is Unpack:
            yield from flags_of(*get_args(hint))
        elif get_origin(hint) is Annotated:
            kind, option = get_args(hint)
            if is_typeddict(source):
                default = False if kind is bool else None
            else:
                default = inspect.signature(source).parameters[keyword].default
            yield Flag(keyword, kind, default, option)


class StrictCommand(TyperCommand):
    """Click would keep the last value of an option that is given twice."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for parameter, times in Counter(given).items():
            if times > 1 and not parameter.multiple:
                raise FairexplainError(f"{parameter.opts[0]} is given twice, and takes one value.")
        return super().parse_args(ctx, args)


def command(app: typer.Typer, *sources: Any, name: str | None = None) -> Callable[[Command], Command]:
    """Adds a command with the options of `sources` and its own. It is called with those that the user gave."""

    def add(function: Command) -> Command:
        flags = [flag for source in (*sources, function) for flag in flags_of(source)]

        @wraps(function)
        def run(**typed: Any) -> None:
            given = [(flag, typed[flag.keyword]) for flag in flags if typed[flag.keyword] not in (None, flag.default)]
            if outputs := {flag.name: value for flag, value in given if flag.option.is_output}:
                inputs = [each for flag, value in given if flag.option.is_input for each in listed(value)]
                check_outputs(outputs, input_paths(inputs))
            function(**{flag.keyword: flag.value(value) for flag, value in given})

        parameters = [flag.parameter() for flag in flags]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        app.command(name, cls=StrictCommand)(run)
        return function

    return add


def take(options: dict[str, Any], source: Any) -> Any:
    """Removes from `options` those that `source` declares, and returns them."""
    return {flag.keyword: options.pop(flag.keyword) for flag in flags_of(source) if flag.keyword in options}
