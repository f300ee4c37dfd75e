"""`facestream user` and `facestream audit`."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from facestream.accounts import accounts
from facestream.accounts.accounts import Account, Role, Token
from facestream.cli.options import Config, Data, Format, FormatOption, Models
from facestream.cli.terminal import say, show, show_table
from facestream.features import FEATURES
from facestream.reports import phrases
from facestream.session.audit_reading import AuditEntry, read_audit
from facestream.session.opening import open_site
from facestream.session.session import Session
from facestream.settings import load_settings
from facestream.times import wall_clock

user = typer.Typer(name="user", help="Manage the console's accounts and API tokens.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME")]


@user.command()
def add(
    name: Name,
    role: Annotated[Role, typer.Option(case_sensitive=False)] = Role.VIEWER,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Add an account. Its password is asked for, or read from standard input."""
    with _opened(data, config, create=True) as session:
        accounts.check_new_name(session, name)
        account = accounts.add_account(session, name, role, _new_password())
    show(f"Added {account.name} to {session.settings.place}, as {account.role}.")


@user.command("list")
def list_(data: Data = None, models: Models = None, config: Config = None) -> None:
    """List the accounts and their tokens."""
    with _opened(data, config) as session:
        listed = accounts.list_accounts(session)
        tokens = accounts.list_tokens(session)
    if not listed:
        say(f"There is no account in {session.settings.place}. Add one with 'facestream user add NAME --role admin'.")
        return
    show_table(("Account", "Role"), ((account.name, account.role) for account in listed))
    if tokens:
        rows = ((token.id, token.account, token.label, phrases.moment(token.created)) for token in tokens)
        show_table(("Token", "Account", "Label", "Made"), rows)
    for account in listed:
        _tell_of_lower_tokens(account, tokens)


@user.command()
def role(
    name: Name,
    role: Annotated[Role, typer.Argument(case_sensitive=False)],
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Change an account's role. A demotion lowers its tokens too, but a promotion does not raise them."""
    with _opened(data, config) as session:
        account = accounts.set_role(session, name, role)
        tokens = accounts.list_tokens(session)
    show(f"{account.name} is now {role}.")
    _tell_of_lower_tokens(account, tokens)


@user.command()
def password(name: Name, data: Data = None, models: Models = None, config: Config = None) -> None:
    """Set a new password. It ends the account's logins and tokens, and lifts its lock, but not an address's."""
    with _opened(data, config) as session:
        account = accounts.find_account(session, name)
        ended = accounts.set_password(session, name, _new_password())
    show(f"{account.name} has a new password.")
    for own in ended:
        say(f"The token {own.id} ({own.label}) has ended. 'facestream user token' makes a new one.")


@user.command()
def remove(name: Name, data: Data = None, models: Models = None, config: Config = None) -> None:
    """Remove an account, with its logins and tokens."""
    with _opened(data, config) as session:
        accounts.remove_account(session, name)
    show(f"Removed {name}.")


@user.command()
def token(
    name: Name,
    label: Annotated[str, typer.Option(metavar="TEXT", help="What it is for.")] = "API",
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Print a new API token, which acts as the account, and never rises above its present role."""
    with _opened(data, config) as session:
        made, secret = accounts.add_token(session, name, label)
    print(secret)
    say(f"It cannot be shown again. 'facestream user revoke {made.id}' ends it.")


@user.command()
def revoke(
    token: Annotated[str, typer.Argument(metavar="TOKEN", help="Its id, as 'facestream user list' gives it.")],
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """End an API token."""
    with _opened(data, config) as session:
        accounts.revoke_token(session, token)
    show(f"Revoked {token}.")


def audit(
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="List at most N entries.")] = 50,
    account: Annotated[str | None, typer.Option(metavar="NAME", help="Only what this account did.")] = None,
    person: Annotated[str | None, typer.Option(metavar="ID", help="Only what concerns this person.")] = None,
    form: FormatOption = Format.TABLE,
    data: Data = None,
    models: Models = None,
    config: Config = None,
) -> None:
    """Show who looked at, searched for, exported, corrected or erased whom, the newest first."""
    with _opened(data, config) as session:
        entries = read_audit(session, limit, account=account, person=person).entries
    if form is Format.JSON:
        print(json.dumps([asdict(entry) | {"time": entry.time.isoformat()} for entry in entries], indent=1))
    elif entries:
        show_table(("Time", "Account", "Via", "Action", "People", "Detail"), map(_row, entries))
    else:
        say("The audit log has no such entry.")


def _tell_of_lower_tokens(account: Account, tokens: list[Token]) -> None:
    for own in tokens:
        if own.account == account.name and own.role is not account.role:
            say(f"The token {own.id} ({own.label}) keeps the role {own.role}. A new one would have {account.role}.")


def _row(entry: AuditEntry) -> tuple[str, ...]:
    if entry.everyone:
        people = "everyone"
    elif len(entry.people) <= 2:
        people = " ".join(entry.people)
    else:
        people = phrases.counted(len(entry.people), "person", "people")
    failure = f"failed: {entry.failure}" if entry.failure else ""
    detail = "; ".join(filter(None, (entry.detail, failure)))
    return phrases.moment(entry.time), entry.account, entry.via, entry.action, people, detail


@contextmanager
def _opened(data: Path | None, config: Path | None, *, create: bool = False) -> Iterator[Session]:
    with closing(open_site(load_settings(config, data=data), wall_clock, FEATURES, create=create)) as site:
        yield site.session


def _new_password() -> str:
    """Ask for a password twice on a terminal, or else read one line of standard input."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.buffer.readline().decode("utf-8-sig", "replace").rstrip("\r\n")
