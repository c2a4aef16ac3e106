from typing import Any

class Plant:
    step_s: float
    joint_names: tuple[str, ...]
    def body(self, name: str | None, key: str) -> Any: ...
