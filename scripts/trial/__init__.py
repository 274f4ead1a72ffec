"""The models and converters of the field trial."""
