"""The `aateam` command."""
