"""Finds the ROS packages that a description refers to, with or without ROS."""

from pathlib import Path

from xacrodoc.packages import PackageFinder, PackageNotFoundError


def find_package(name: str, description: Path) -> Path:
    """By the package.xml above the description or through ROS, and failing that by its folder's name."""
    finder = PackageFinder()
    finder.walk_up_from(description)
    try:
        return Path(finder.get_path(name))
    except PackageNotFoundError:
        for folder in description.parents:
            if (folder / name).is_dir():
                return folder / name
    raise ValueError(
        f"the package {name!r} was not found; put a folder of that name in one above {description.name}, "
        "or add its place to ROS_PACKAGE_PATH"
    )


def resolve(address: str, description: Path) -> str:
    """The path for a package:// or file:// address. Any other is returned as it is."""
    if not address.startswith("package://"):
        return address.removeprefix("file://")
    name, _, rest = address.removeprefix("package://").partition("/")
    return str(find_package(name, description) / rest)
