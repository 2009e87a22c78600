"""The `opreg` command. Private: scripts use the commands and their JSON."""

import gc

from opreg.memo import RARE_COLLECTION

# Before any other import: collecting during those takes a twentieth of a warm query.
gc.set_threshold(*RARE_COLLECTION)
