"""What methods are made of: extractors, feature tables, searches, tasks and models."""
