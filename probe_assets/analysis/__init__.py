"""Tables from tables: scores, the papers' statistics, transfer and the audit."""
