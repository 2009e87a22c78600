"""What an editor asks about a project, in no protocol's terms."""
