"""Open-loop load on a server. docs/performance.md says what is measured."""
