"""What must hold over any history of events.

A history is made from a seed alone. MOORLINE_TEST_HISTORIES sets how many each property tries. To see one:

    python -m tests.properties SEED | moorline replay --explain -
"""
