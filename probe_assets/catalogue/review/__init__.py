"""A catalogue in the forms that review tools read, one file a tool."""
