import sys

import click

from opreg.analysis.plain_text import STANDARD_INPUT, read_text
from opreg.analysis.request import Request
from opreg.diagnostics import counted
from opreg.query.why.explain import explain
from opreg_cli import options, output
from opreg_cli.render.why import render_explanations, render_not_recognised
from opreg_cli.session import Session


@click.command("why")
@click.argument(
    "path", metavar="[FILE]", default=STANDARD_INPUT, type=click.Path(readable=False, allow_dash=True)
)
@options.formats()
@options.query_options
def command(session: Session, request: Request, path: str, output_format: str) -> None:
    """Explain a PyTorch error or warning.

    Reads it from FILE or standard input, with any traceback and log prefixes. With your sources as
    inputs, it also says why a kernel is not there. For any other text it says "not recognised".
    """
    if path == STANDARD_INPUT and sys.stdin and sys.stdin.isatty():
        output.notices(["paste the message, then press Ctrl-D on an empty line"])
    text = read_text(session.store, path)
    analysis, dispatcher = session.query(request)
    build = analysis.loaded if analysis.inputs.paths else None
    explanations, more = explain(text, dispatcher.base, build, analysis.findings_about)
    if more:
        output.notices([f"the text has {counted(more, 'more message')}, left unexplained"])
    if output_format == "json":
        output.report(analysis, recognised=bool(explanations), explanations=explanations)
    else:
        with output.page(analysis.title) as page:
            render_explanations(page, explanations)
            if not explanations:
                render_not_recognised(page, is_empty=not text.strip())
