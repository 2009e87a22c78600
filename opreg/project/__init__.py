"""What makes files a project: its configuration, which files count, and its builds."""
