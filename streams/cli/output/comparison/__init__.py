"""The report of `moorline diff` for people. `wording` says it once, and `text` and `page` lay it out."""
