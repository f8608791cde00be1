"""Shows a recording as a web page or an animation."""
