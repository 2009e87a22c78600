"""Questions about a dispatcher, answered as plain records."""
