"""Work on files: predicting, and scoring against sensor depth."""
