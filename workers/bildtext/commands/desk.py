"""The commands that serve the review desk and manage its editors."""

import sys
from typing import Annotated

import typer

from bildtext import logs
from bildtext.commands.terminal import print_message
lazy from bildtext.desk.editors import Editors, get_editors_path
lazy from bildtext.desk.server import load_editors, serve_desk
lazy from bildtext.language.spacy_models import disable_torch
lazy from bildtext.local.scrape_targets import find_target_registrar
lazy from bildtext.local.stack import exit_on_address_change, find_running_stack, resolve_connection_settings
lazy from bildtext.settings import load_settings
lazy from bildtext.stream import preflight


def desk(
    host: Annotated[str | None, typer.Option(help="Default: 127.0.0.1. A non-loopback address needs editors.")] = None,
    port: Annotated[int | None, typer.Option(help="Default: 8400.")] = None,
) -> None:
    """Serve the review page and the HTTP API."""
    logs.configure_logging(as_json=not sys.stderr.isatty())
    settings = load_settings(desk_host=host, desk_port=port)
    is_external_cluster = bool(settings.kafka)
    if not is_external_cluster and find_running_stack(settings.home):
        settings = resolve_connection_settings(settings)
        exit_on_address_change(settings, ("kafka", "redis", "triton"))
    logs.register_settings_secrets(settings)
    editor_accounts = load_editors(settings)
    if is_external_cluster:
        preflight.check_servers(settings, "kafka", "redis", "triton")
    if settings.triton:
        disable_torch()
    serve_desk(settings, editor_accounts, register_target=find_target_registrar(settings))


editors = typer.Typer(no_args_is_help=True, help="Manage the accounts that may sign in to the desk.")


def _open_editors() -> Editors:
    """Return the editor accounts in the file that the settings name, which need not exist yet."""
    return Editors(get_editors_path(load_settings()))


@editors.command()
def add(
    name: Annotated[str, typer.Argument(help="The name that records show for the editor.", show_default=False)],
    password_stdin: Annotated[bool, typer.Option("--password-stdin", help="Read the password from stdin.")] = False,
) -> None:
    """Add an editor, or change a password."""
    editor_accounts = _open_editors()
    is_first_editor = not editor_accounts.file.exists()
    if password_stdin:
        password = sys.stdin.readline().rstrip("\r\n")
    else:
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    editor_accounts.set_password(name, password)
    restart_hint = " A desk that is running asks for passwords after a restart." if is_first_editor else ""
    print_message(f"Saved {name} in {editor_accounts.file}.{restart_hint}")


@editors.command()
def remove(name: str) -> None:
    """Remove an editor. The account stops working immediately."""
    _open_editors().remove_editor(name)


@editors.command("list")
def list_editors() -> None:
    """Print the editors' names."""
    for name in _open_editors().read_hashes():
        print(name)
