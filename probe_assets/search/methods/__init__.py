"""Search methods. Each proposes candidates, and is told how they fared."""
