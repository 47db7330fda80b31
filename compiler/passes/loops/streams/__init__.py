"""The loop vectorizer behind `form-streams`."""
