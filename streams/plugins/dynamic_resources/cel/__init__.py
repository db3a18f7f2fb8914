"""Device selectors, in the Common Expression Language."""
