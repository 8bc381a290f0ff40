"""The entities that Home Assistant makes of the unit's topics."""

from collections.abc import Iterator
from typing import Any

_OF_STATUS, _OF_HEALTH = {"state_topic": "~/status"}, {"state_topic": "~/health"}
# By component and id. A template that gives None leaves the entity unknown.
ENTITIES: dict[tuple[str, str], dict[str, str]] = {
    ("binary_sensor", "problem"): _OF_STATUS
    | {"device_class": "problem", "value_template": "{{ 'ON' if value_json.problems else 'OFF' }}"},
    ("binary_sensor", "running"): _OF_STATUS
    | {"device_class": "running", "value_template": "{{ 'ON' if value_json.running else 'OFF' }}"},
    ("sensor", "worst_problem"): _OF_STATUS
    | {"value_template": "{{ value_json.problems[0].message[:250] if value_json.problems else 'no problems' }}"},
    ("sensor", "captures"): _OF_STATUS
    | {"state_class": "total_increasing", "value_template": "{{ value_json.captures }}"},
    ("sensor", "days_left"): _OF_STATUS
    | {"device_class": "duration", "unit_of_measurement": "d", "value_template": "{{ value_json.days_left }}"},
    ("sensor", "board_temperature"): _OF_HEALTH
    | {"device_class": "temperature", "unit_of_measurement": "°C", "value_template": "{{ value_json.temperature_c }}"},
    ("image", "skyline"): {"image_topic": "~/picture", "content_type": "image/jpeg"},
}


def announcements(prefix: str, name: str, root: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each entity's topic and config."""
    device = {"identifiers": [f"skyseam_{name}"], "name": name, "model": "skyseam"}
    for (component, entity), config in ENTITIES.items():
        named = {"name": entity.replace("_", " ").capitalize(), "unique_id": f"skyseam_{name}_{entity}"}
        shared = {"~": root, "availability_topic": "~/link", "device": device}
        yield f"{prefix}/{component}/skyseam_{name}/{entity}/config", config | named | shared
