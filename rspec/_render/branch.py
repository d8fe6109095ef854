from .tree import Branch

__all__ = ["Branch"]
