"""Applications: each goes from a user's own file to an answer and a picture."""
