"""Every use of a private part of Faust, each with its reason. tests/pipeline/test_hooks.py guards them."""
