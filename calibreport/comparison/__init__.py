"""Current against candidate: from two logs to one choice. docs/architecture.md has the steps."""
