"""Reads the files in config/, merges them, and validates the result."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from spmm_study import StudyError
from spmm_study.config import schema, yaml_errors

Settings = dict[str, Any]

CONFIG = Path("config/config.yaml")
STUDIES = Path("config/studies")
BUILDS = Path("config/builds.yaml")
STUDY_KEYS = ("timing", "calibration", "generated", "experiments")


class Loader(yaml.SafeLoader):  # type: ignore[misc]
    """A YAML loader that reads 1e-3 as a number, and rejects duplicate keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        for index, key in enumerate(keys):
            if any(key.value == earlier.value for earlier in keys[:index]):
                problem = f"the key {key.value} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^\d+(\.\d*)?[eE][-+]?\d+$"), list("0123456789")
)


def read_yaml(path: Path) -> Settings:
    try:
        content = yaml.load(path.read_bytes(), Loader)
    except OSError as error:
        raise StudyError(f"{path} cannot be read: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise StudyError(yaml_errors.message(path, error)) from None
    if not isinstance(content, dict | None):
        raise StudyError(f"{path} should hold lines of the form `key: value`.")
    return content or {}


def merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> Settings:
    """Lays `over` on `base`: mappings are merged, other values replace, and null removes."""
    merged = dict(base)
    for key, value in over.items():
        if isinstance(value, Mapping):
            below = merged.get(key)
            merged[key] = merge(below if isinstance(below, Mapping) else {}, value)
        elif value is None and key in merged:
            del merged[key]
        else:
            merged[key] = value
    return merged


def check_config(config: Mapping[str, Any], configfiles: Sequence[Path] = ()) -> Settings:
    """Validates Snakemake's config, and returns it in plain types."""
    plain = merge({}, config)
    typed = (*STUDY_KEYS, "platforms", "redraw")
    plain |= {key: _typed(plain[key]) for key in typed if key in plain}
    schema.check(plain, schema.read("config"), "the configuration", [CONFIG, *configfiles])
    return plain


def _typed(value: Any) -> Any:
    """`--config` leaves true, false and null as text, and numbers too inside lists and mappings."""
    if isinstance(value, dict):
        return {key: item if key == "partition" else _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, str) and re.fullmatch(
        r"\d+(\.\d+)?(e-?\d+)?|true|false|yes|no|null", value
    ):
        return yaml.load(value, Loader)
    return value


def read_builds() -> Settings:
    content = read_yaml(BUILDS)
    schema.check(content, schema.read("builds"), str(BUILDS), [BUILDS])
    variants: Settings = content["builds"]
    return variants


def read_study(config: Settings, variants: Settings, configfiles: Sequence[Path] = ()) -> Settings:
    """Reads the study that the config names, and applies the config's overrides to it."""
    changes = {key: config[key] for key in STUDY_KEYS if key in config}
    study = merge(_read_with_ancestors(config["study"]), changes)
    where = f"the study {config['study']} ({STUDIES / config['study']}.yaml"
    where += " with the configuration's changes)" if changes else ")"
    files = [STUDIES / f"{config['study']}.yaml", CONFIG, *configfiles]
    schema.check(study, schema.for_study(variants), where, files)
    return study


def _read_with_ancestors(name: object, children: tuple[object, ...] = ()) -> Settings:
    known = sorted(path.stem for path in STUDIES.glob("*.yaml"))
    if name not in known:
        raise StudyError(f"There is no study {name!r} in {STUDIES}. {schema.choices(name, known)}")
    if name in children:
        raise StudyError(f"The study {name} extends itself. Remove an `extends` in {STUDIES}.")
    study = read_yaml(STUDIES / f"{name}.yaml")
    parent = study.pop("extends", None)
    return (
        study if parent is None else merge(_read_with_ancestors(parent, (*children, name)), study)
    )


def as_list(value: Any) -> list[Any]:
    """Converts to a list, since one value will do wherever the config expects a list."""
    return [] if value is None else value if isinstance(value, list) else [value]
