"""The desktop window: a shell, and one module a page."""
