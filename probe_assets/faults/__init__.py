"""Every kind of perturbation, defined once for search, replay, export and training."""
