"""What the lessons show: small, slow-motion uses of the real front end, models and scores."""
