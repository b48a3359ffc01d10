"""Redis only carries work and news. Wiping it loses nothing."""
