"""Every use of a private part of Faust or aiokafka, each with its reason.

Both are pinned to exact versions because of this package. tests/pipeline/test_hooks.py fails if an upgrade removes
something that is overridden or read here.
"""
