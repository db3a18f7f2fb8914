"""The answers of `moorline why`: as JSON, from engines and their history, and as lines for people."""
