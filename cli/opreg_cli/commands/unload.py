import click

from opreg_cli import output
from opreg_cli.session import Session


@click.command("unload")
@click.pass_obj
def command(session: Session) -> None:
    """Forget what `load` remembered for this folder."""
    inputs = session.forget()
    with output.page() as page:
        page.paragraph(
            "Nothing was loaded."
            if inputs is None
            else f"Forgot what was loaded: {', '.join(map(session.store.shown, inputs)) or 'only options'}"
        )
