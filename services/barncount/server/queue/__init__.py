"""Redis carries only work and notifications. Wiping it loses nothing."""
