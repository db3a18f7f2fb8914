"""The pre-bind step for a Decision's `resourceClaims`."""
