"""TRANSITIONAL."""


def table_by_fault(summary):
    return None
