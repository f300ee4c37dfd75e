"""The chart's objects as data, and what a kubelet would make of a pod's."""

import json
import math
import re
from pathlib import Path
from typing import Any

import yaml

from . import CHART, output_of
from .programs import program

Object = dict[str, Any]


def render(*options: str | Path, values: Object | None = None, namespace: str = "hall-a") -> list[Object]:
    """Give the chart's objects. Raises CheckError, with Helm's message, if the values are refused."""
    command = [program("helm"), "template", "site", CHART, "--namespace", namespace, *options, "--values", "-"]
    return list(filter(None, yaml.safe_load_all(output_of(*command, input=json.dumps(values or {})))))


def pods_of(objects: list[Object]) -> dict[str, Object]:
    """Give the template of each role's pods."""
    specs = [own.get("spec", {}) for own in objects]
    specs += [spec["jobTemplate"]["spec"] for spec in specs if "jobTemplate" in spec]
    templates = [spec["template"] for spec in specs if "template" in spec]
    return {own["metadata"]["labels"]["app.kubernetes.io/component"]: own for own in templates}


def variables_of(container: Object, index: int = 0) -> dict[str, str]:
    """Give a container's variables. `index` is its pod's, in an indexed Job."""
    variables: dict[str, str] = {}
    for variable in container["env"]:
        source = variable.get("valueFrom", {})
        if "resourceFieldRef" in source:
            value = str(math.ceil(float(container["resources"]["limits"]["cpu"])))
        elif "fieldRef" in source:
            value = str(index)
        else:
            value = re.sub(r"\$\((\w+)\)", lambda found: variables.get(found[1], found[0]), variable["value"])
        variables[variable["name"]] = value
    return variables


def files_of(volume: Object, objects: list[Object], secrets: dict[str, dict[str, str]]) -> dict[str, str]:
    """Give the text of each file in a volume of a ConfigMap or of projected Secrets. Any other has none."""
    if "configMap" in volume:
        name = volume["configMap"]["name"]
        return next(own["data"] for own in objects if own["kind"] == "ConfigMap" and own["metadata"]["name"] == name)
    files = {}
    for source in volume.get("projected", {}).get("sources", ()):
        texts = secrets[source["secret"]["name"]]
        items = source["secret"].get("items")
        files |= {item["path"]: texts[item["key"]] for item in items} if items else texts
    return files
