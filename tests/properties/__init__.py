"""What must hold over any history of events.

A history is made from a seed alone. pytest tries the same few seeds each time. To try fresh ones, or to see one:

    python -m tests.properties --seconds 600
    python -m tests.properties SEED | moorline replay --explain -
"""
