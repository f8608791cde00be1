"""Gathers the commands, and turns a user's mistake into one line."""

import importlib
import pkgutil
import sys
from typing import NoReturn

import typer

from aateam_cli import commands
from aateam_core.errors import AateamError

_EXTRAS = {"torch": "train", "onnx": "train", "ray": "ray"}


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Play well beside teammates that the agent has never met.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"auto_envvar_prefix": "AATEAM"},
    )
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        app.command(module.name.replace("_", "-"))(command)
    return app


def main() -> None:
    try:
        sys.exit(build_app()(prog_name="aateam", standalone_mode=False))
    except typer.TyperException as error:
        _fail(error.format_message(), error.exit_code)
    except AateamError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        extra = _EXTRAS[error.name]
        _fail(f"This needs the {extra!r} extra. In aateam's folder, run: pip install '.[{extra}]'")


def _fail(message: str, exit_code: int = 1) -> NoReturn:
    print(message if message.startswith("Usage:") else f"aateam: {message}", file=sys.stderr)
    sys.exit(exit_code)
