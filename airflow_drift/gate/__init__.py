"""Where limits come from, waivers, and the one judge."""
