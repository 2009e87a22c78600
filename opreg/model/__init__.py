"""What every reader produces, and every rule reads: declarations, their conditions, and assumptions."""
