"""Tables from tables: catalogues, scores, the papers' statistics, transfer and the audit."""
