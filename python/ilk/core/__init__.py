"""What every family shares: the extension, argument checks, progress and model files."""
