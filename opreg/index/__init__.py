"""What each file imports or includes, defines and uses, and what a reading depends on."""
