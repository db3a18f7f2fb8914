"""An answer as lines for people, the same in a terminal and on the page. It loads no engine."""
