import click

from opreg.lint.catalog import all_rules
from opreg.lint.selection import named_by
from opreg_cli import completion, options, output
from opreg_cli.render.rules import render_rule, render_rules


@click.command("rules")
@click.argument("name", default="all", shell_complete=completion.selectors)
@options.formats()
def command(name: str, output_format: str) -> None:
    """List the lint rules, or explain one.

    NAME is a rule, a group, or a glob such as 'duplicate-*'.
    """
    known = all_rules()
    rules = [known[each] for each in sorted(named_by([name], known))]
    if output_format == "json":
        output.write_json({"version": output.JSON_VERSION, "torch": None, "inputs": [], "rules": rules})
        return
    with output.page() as page:
        if len(rules) == 1:
            render_rule(page, rules[0])
        else:
            render_rules(page, rules)
