"""Python modules that pass a wrapper on and hold no seed. A reader follows one only if it is told to."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from opreg.analysis.sources.contents import Contents
from opreg.readers import python
from opreg.source.text import UnreadableFileError


class Relays:
    def __init__(self) -> None:
        self._by_user: dict[str, set[str]] = defaultdict(set)
        self._own_leads: dict[str, Sequence[str]] = {}
        """Those of seeded modules that no relay is needed to find."""

    def of(self, path: str) -> tuple[str, ...]:
        return tuple(sorted(self._by_user.get(path, ())))

    def extend(self, leads: Mapping[str, Sequence[str]], contents: Contents) -> set[str]:
        """Takes in the leads of some modules, and gives the files that have gained a relay."""
        seeded, gained = contents.holding(python.REGISTRATION_SEEDS), set()
        for module, words in leads.items():
            relays = {module, *self.of(module)} - seeded
            own = self._own_leads.setdefault(module, words) if module in seeded else ()
            # A lead that starts with a dot is a method of PyTorch's, not a wrapper's name.
            names = [word for word in words if word not in own and not word.startswith(".")]
            for user in contents.holding(names) - {module}:
                new = relays - self._by_user[user] - {user}
                if new and _may_import(user, module, names, contents):
                    self._by_user[user] |= new
                    gained.add(user)
        return gained


def _may_import(user: str, module: str, leads: list[str], contents: Contents) -> bool:
    folder, file = posixpath.split(module)
    name = re.escape(python.module_name(module))
    # A lead that is no wrapper's own name stands in for one, which can then be any word.
    attributes = "|".join(lead if lead.isidentifier() and lead != name else r"\w" for lead in leads)
    forms = [rf"{name}(?:\s+(?:import|as)\b|\.(?:{attributes}))"]
    if file == "__init__.py" and user.startswith(folder):
        forms.append(r"from\s*\.+\s*import")
    try:
        return bool(re.search("|".join(forms).encode(errors="replace"), contents.content(user)))
    except UnreadableFileError:
        return False
