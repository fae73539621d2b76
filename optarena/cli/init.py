"""`init`."""

from pathlib import Path

import click

from optarena.errors import InputError, suggestion

# A wheel has the suites inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parents[1]
_FOLDER = _PACKAGE / "suites" if (_PACKAGE / "suites").is_dir() else _PACKAGE.parent / "suites"


def _suites() -> dict[str, Path]:
    return {file.stem: file for file in sorted(_FOLDER.glob("*.yaml"))}


@click.command(epilog="\n  ".join(["\b\nThe bundled suites:", *_suites()]))
@click.argument("bundled_suite", default="quickstart")
def init(bundled_suite: str) -> None:
    """Write BUNDLED_SUITE, by default the quickstart, to ./suite.yaml."""
    suites = _suites()
    name = bundled_suite.casefold().removesuffix(".yaml")
    if name not in suites:
        raise InputError(f"{bundled_suite!r} is not a bundled suite; {suggestion(name, suites)}")
    try:
        with Path("suite.yaml").open("xb") as file:
            file.write(suites[name].read_bytes())
    except OSError as error:
        raise InputError(f"suite.yaml: {error.strerror}; move it, or use another folder") from None
    click.echo("Wrote suite.yaml. Run it with: optarena run suite.yaml")
