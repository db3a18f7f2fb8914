"""Records, summaries and answers, laid out for people."""
