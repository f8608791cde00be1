"""Generated stubs of the aateam.v1 protocol."""
