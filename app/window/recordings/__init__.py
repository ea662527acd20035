"""The Recordings page: list, replay, export and delete runs."""
