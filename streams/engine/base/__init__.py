"""Small tools that know nothing of scheduling, and what a step hands back."""
