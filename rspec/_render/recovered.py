from .recovery import state_json, state_text

__all__ = ["state_json", "state_text"]
