MEMBERS: dict[str, tuple[str, ...]]
