- id: opreg
  name: opreg
  description: Find faults in PyTorch operator registrations.
  entry: opreg lint
  language: python
  # Registrations collide across files, so every run checks the whole project.
  pass_filenames: false
  types_or: [c++, cuda, header, objective-c++, python, toml, yaml]
