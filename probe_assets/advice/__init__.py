"""What to do after a result: the steps that several results suggest, and their command lines."""
