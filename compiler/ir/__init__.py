"""IR construction and editing utilities, shared by the frontend, the passes and the backend."""
