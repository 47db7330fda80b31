"""The passes between the frontend and the backend. A file directly in one of these directories is a pass."""
