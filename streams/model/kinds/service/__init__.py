"""Service, whose selector says which pods are spread together by default."""
