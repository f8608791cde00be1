"""Real Half Field Offense: finds it, runs its matches and plays in them."""
