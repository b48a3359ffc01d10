"""Everything that runs in an installation. It needs the `server` extra."""
