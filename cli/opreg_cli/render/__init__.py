"""Results as text for people. Each function adds lines to a page."""
