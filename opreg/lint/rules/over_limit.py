"""A file is larger, or nested deeper, than opreg reads.

The limits keep a damaged or hostile file from exhausting time or memory, and the message names the one that
was passed. Split the file with `include`, or flatten it.

An operator with more alternatives than lint checks, in `#if` arms or targets, gets a note.
"""

from opreg.lint.rule import RuleSpec

RULE = RuleSpec("refused", "error")
