"""The chain from base model to map model, and grid prediction."""
