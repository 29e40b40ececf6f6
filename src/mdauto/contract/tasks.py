"""What a built-in task asks of its contract. Each task's entry is among the `x-choices` of `with` in schema.json.

Beside its options, an entry may have `x-needs`, the keys that its contract must set, each with an example, and
`x-implies`, values that hold where the contract sets none.
"""

import json
from typing import Any

from mdauto.contract.faults import Faults
from mdauto.contract.reading import INVALID
from mdauto.contract.schema import task_schemas


def complete(data: dict[str, Any], lines: dict[tuple[str, ...], int], faults: Faults) -> None:
    """Fill in the defaults of the contract's task, and report what the task needs and the contract lacks."""
    name = data.get("uses")
    if name is None and "with" in data:
        faults.add(lines["with",], "`with` holds a built-in task's options, but there is no `uses`", "Add `uses`.")
    if name in (None, INVALID):
        return
    task = task_schemas()[name]
    for key, example in task.get("x-needs", {}).items():
        if not data.get(key):
            fix = f"Add it, like `{key}: {json.dumps(example)}`."
            faults.add(lines["uses",], f"the task {name} needs `{key}`", fix)
    for key, value in task.get("x-implies", {}).items():
        stated = data.get(key, value)
        data[key] = value | stated if isinstance(stated, dict) else stated
    if data.get("with") is not INVALID:
        defaults = {key: option["default"] for key, option in task["properties"].items() if "default" in option}
        data["with"] = defaults | data.get("with", {})
