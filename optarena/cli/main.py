"""The `optarena` command, and its exit statuses."""

from collections.abc import Mapping
from typing import Any

import click

from optarena.errors import InputError, suggestion
from optarena.plugin.registry import Registered, registry
from optarena.plugin.specs import CommandSpec
from optarena.usercode.references import CodeRef
from optarena.version import __version__

GATE_FAILED, BAD_INPUT, RUNS_FAILED, INTERRUPTED = 1, 2, 3, 130

_COMMANDS = {
    "run": ("run:run", "Run a suite and print the comparison."),
    "init": ("init:init", "Write a bundled suite to ./suite.yaml."),
    "list-optimizers": ("listing:list_optimizers", "List the installed optimizers."),
    "list-problems": ("listing:list_problems", "List the installed problems."),
    "describe": ("describe:describe", "Show an optimizer's or problem's options."),
    "report": ("report:report", "Write report.html for one or more results folders."),
    "export": ("export:export", "Export results as CSV, or for COCO or IOHprofiler."),
    "baseline": ("gate:baseline", "Write a baseline file from results."),
    "check": ("gate:check", "Fail if results are worse than a baseline."),
    "plugins": ("plugins:plugins", "List the plugins, with any load errors."),
    "new-plugin": ("plugins:new_plugin", "Write a working plugin package."),
}


def _words(spec: CommandSpec) -> str:
    return " ".join(spec.name.casefold().split())


def _why_hidden(offer: Registered[CommandSpec]) -> str:
    """Why a plugin's command cannot be reached, or an empty string."""
    words = _words(offer.spec)
    if (first := words.split()[0]) in _COMMANDS:
        return f"the built-in command {first!r}"
    for other in registry().commands.offers():
        if _words(other.spec).startswith(f"{words} "):
            return f"the group that holds {other.spec.name!r}"
        if _words(other.spec) == words and other.spec.name > offer.spec.name:
            return f"{other.spec.name!r}, which differs only in case or spacing"
    return ""


def plugin_faults() -> list[str]:
    """A line for each broken plugin, each contested name and each hidden command."""
    hidden = [
        f"command {offer.spec.name!r} of the plugin {offer.plugin} is hidden by {why}; rename it"
        for offer in registry().commands.offers()
        if (why := _why_hidden(offer))
    ]
    return registry().faults() + hidden


def warn_of_faults() -> None:
    """Name each of the plugins' faults on standard error."""
    for fault in plugin_faults():
        click.echo(f"warning: {fault}", err=True)


def _added_commands() -> dict[str, CommandSpec]:
    offers = registry().commands.offers()
    return {_words(offer.spec): offer.spec for offer in offers if not _why_hidden(offer)}


class LazyGroup(click.Group):
    """Commands given as specs. A name of several words makes a group of its first word."""

    prefix = ""
    """The words that lead to this group, each followed by a space."""

    def specs(self) -> Mapping[str, CommandSpec]:
        """This group's commands, by the words that follow its own."""
        return {
            name.removeprefix(self.prefix): spec
            for name, spec in _added_commands().items()
            if name.startswith(self.prefix)
        }

    def list_commands(self, ctx: click.Context) -> list[str]:
        """The first words, in order."""
        return list(dict.fromkeys(name.split()[0] for name in self.specs()))

    def load(self, spec: CommandSpec) -> click.Command:
        """Import a plugin's command."""
        offer = registry().commands.find(spec.name)
        if spec.unavailable:
            raise InputError(f"{spec.name} is unavailable: {spec.unavailable}")
        command: click.Command = offer.load()
        return command

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """The command or group for a word."""
        name, words = cmd_name.casefold(), self.list_commands(ctx)
        if name in (specs := self.specs()):
            return self.load(specs[name])
        if name in words:
            group = LazyGroup(name)
            group.prefix = f"{self.prefix}{name} "
            return group
        if ctx.resilient_parsing:
            return None
        raise click.UsageError(f"No such command {cmd_name!r}; {suggestion(name, words)}", ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands without importing them."""
        with formatter.section("Commands"):
            formatter.write_dl([(name, spec.summary) for name, spec in self.specs().items()])


class _Main(LazyGroup):
    def specs(self) -> Mapping[str, CommandSpec]:
        own = {
            name: CommandSpec(name=name, target=f"optarena.cli.{target}", summary=summary)
            for name, (target, summary) in _COMMANDS.items()
        }
        return own | _added_commands()

    def load(self, spec: CommandSpec) -> click.Command:
        return CodeRef(spec.target).load() if spec.name in _COMMANDS else super().load(spec)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(INTERRUPTED)


@click.group(
    cls=_Main, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(__version__, prog_name="optarena", message="%(prog)s %(version)s")
def main() -> None:
    """Compare optimizers under matched evaluation budgets."""
