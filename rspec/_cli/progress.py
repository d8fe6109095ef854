from .streams import working

__all__ = ["working"]
