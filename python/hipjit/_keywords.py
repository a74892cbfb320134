"""Checks the keywords of a tuned kernel's call. Any word joins the key, so a mistake could pass unseen."""

import difflib
import itertools
from collections import UserDict
from collections.abc import Callable, Iterable, Set
from typing import Any

# A plain kernel's keywords, which a tuned one would launch without.
_OF_PLAIN_KERNELS = {"shared_bytes", "cluster", "cooperative"}
_LAUNCH_SETTINGS = ["stream", "device", "grid", "block", *_OF_PLAIN_KERNELS]


def check_against_name(given: Set[str], name: str, fields: Set[str], axes: Set[str]) -> None:
    if clashes := axes & given:
        raise TypeError(f"{min(clashes)} is an axis of the space, so a call cannot give it")
    if misplaced := (given & _OF_PLAIN_KERNELS) - fields:
        raise TypeError(f"a tuned kernel takes no {min(misplaced)}=; its launch gives (grid, block, shared_bytes)")
    if missing := fields - axes - given:
        others = f"; the call has {', '.join(sorted(given))}" if given else ""
        raise TypeError(f"{name} needs the keyword {min(missing)}, which is no axis of the space{others}")


def refuse_unused_settings(
    not_in_name: Set[str], launch: Callable[[Any], object], candidates: Iterable[dict[str, Any]]
) -> None:
    """Raises for a keyword that looks like a setting of the launch, as `strem` does, unless `launch` reads it."""
    alike = {each: difflib.get_close_matches(each, _LAUNCH_SETTINGS, n=1, cutoff=0.8) for each in not_in_name}
    unused = {each for each in not_in_name if alike[each]}

    class Watched(UserDict[str, Any]):
        def __getitem__(self, key: str) -> Any:
            unused.discard(key)
            return self.data[key]

    for candidate in itertools.islice(candidates, 256):
        if not unused:
            return
        launch(Watched(candidate))
    if unused:
        (setting,) = alike[min(unused)]
        hint = "did you mean stream=?" if setting == "stream" else f"a call of a tuned kernel cannot set {setting}"
        raise TypeError(f"neither the kernel's name nor its launch uses the keyword {min(unused)}; {hint}")
