- id: opreg
  name: opreg
  description: Find faults in PyTorch operator registrations.
  entry: opreg lint
  language: python
  # Registrations collide across files, so every run checks the whole project.
  pass_filenames: false
  # pre-commit would skip a commit that only deletes files, or changes a kind that it does not know.
  always_run: true
