"""The arguments that several commands share."""

from collections.abc import Iterable
from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from chamber.errors import InputError
from chamber.files import yaml_file


def _names_and_files(names: Iterable[str], typed: str) -> list[str]:
    """Return the completions. If there are none, the shell completes the path itself."""
    if not (matching := [name for name in names if name.startswith(typed)]):
        return []
    return matching + sorted(f.name for f in Path().glob("*.y*ml") if f.name.startswith(typed))


def protocols(incomplete: str) -> list[str]:
    from chamber.protocol.loader import shipped

    return _names_and_files(shipped(), incomplete)


def rats(incomplete: str) -> list[str]:
    from chamber.sim.catalogue import MODELS

    return _names_and_files(MODELS, incomplete)


def _utf8(param: typer.CallbackParam, value: str | list[str] | None) -> str | list[str] | None:
    """Refuse bytes that are not UTF-8, because no file could store them."""
    for text in [value] if isinstance(value, str) else value or ():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InputError(
                f"{param.opts[0]} {text}: character {error.start + 1} is not UTF-8: "
                "type it again, or set the terminal to UTF-8"
            ) from None
    return value


def _protocol(name: str | None) -> str | None:
    from chamber.protocol.loader import with_suffix

    return name and with_suffix(name)


def file_option(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text, callback=yaml_file)


def subject_id(text: str, where: str = "--subject") -> str:
    """Return an id. Other commands take a subject's file, so take the id from one too."""
    from chamber.config import document
    from chamber.config.fields import Name, option

    if text.lower().endswith((".yaml", ".yml")):
        tree = document.read(Path(text))[0]
        where, text = f"{text}: id", str(tree.get("id") or "")
    return str(option(Name, text, where))


_PROTOCOL = typer.Argument(
    metavar="PROTOCOL",
    help="A protocol file, or a name from `chamber protocols`.",
    autocompletion=protocols,
    callback=_protocol,
)
Protocol = Annotated[str, _PROTOCOL]
OptionalProtocol = Annotated[str | None, _PROTOCOL]
Subject = Annotated[Path | None, file_option("The subject file. By default, a demo rat.")]
Rig = Annotated[Path | None, file_option("The rig file.")]
Rat = Annotated[
    str | None,
    typer.Option(
        metavar="NAME_OR_FILE",
        help="A model, such as mountain or pressing; a rat file; or a .tsv of presses.",
        autocompletion=rats,
    ),
]
Seed = Annotated[
    int | None, typer.Option(metavar="N", min=0, help="The random seed. By default, a new one.")
]
Sessions = Annotated[
    int, typer.Option(metavar="N", min=1, max=10_000, help="How many sessions, one after another.")
]
For = Annotated[
    str | None,
    typer.Option("--for", metavar="DURATION", help='Time limit of a session, such as "2 h".'),
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Set a protocol parameter.", callback=_utf8),
]
Data = Annotated[
    Path, typer.Option(metavar="DIR", file_okay=False, help="Where sessions are stored.")
]
OwnData = Annotated[
    Path | None,
    typer.Option(
        "--data",
        metavar="DIR",
        file_okay=False,
        help="Where sessions are stored. By default, data.",
    ),
]
Drug = Annotated[
    str | None, typer.Option(metavar="LABEL", help="The drug that the rat got.", callback=_utf8)
]
By = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Who you are. By default, your login name.", callback=_utf8),
]
Note = Annotated[
    str | None, typer.Option(metavar="TEXT", help="A note to log at the start.", callback=_utf8)
]
Weight = Annotated[
    str | None, typer.Option(metavar="MASS", help='The rat\'s weight, such as "412 g".')
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH", help="Sessions, or folders of sessions.")
]


class FileKind(Enum):
    protocol = "protocol"
    subject = "subject"
    rig = "rig"
    day = "day"


class OriginName(Enum):
    real = "real"
    emulated = "emulated"
    simulated = "simulated"


Kind = Annotated[FileKind, typer.Argument(case_sensitive=False, help="The kind of file.")]

DATA = Path("data")


class Command(TyperCommand):
    """Explains a word that is left over. It is nearly always a unit, as in `--for 20 min`."""

    allow_extra_args = True

    def invoke(self, ctx: Any) -> Any:
        if ctx.args:
            raise InputError(
                f"{' '.join(ctx.args)}: this belongs to no option. Put quotes around a value that "
                'has a space, as in --for "20 min" or --set "price=4 s"'
            )
        return super().invoke(ctx)


def make_app(help_text: str, completion: bool = False) -> typer.Typer:
    return typer.Typer(
        help=help_text,
        no_args_is_help=True,
        add_completion=completion,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def weight_g(text: str | None) -> float | None:
    from chamber.config import fields

    return None if text is None else float(fields.option(fields.Weight, text, "--weight"))


def time_limit(text: str | None) -> int | None:
    from chamber.config.fields import Duration, option

    return None if text is None else int(option(Duration, text, "--for"))
