"""`weather-day-plan`: a plan for today, from the Open-Meteo forecast in the contract's sources."""

import json
from pathlib import Path
from typing import NamedTuple

from mdauto.errors import AutoError
from mdauto.tasks import own_page
from mdauto.tasks.protocol import Context, Result

_TASK = "weather-day-plan"
_VARIABLES = ("temperature_2m", "precipitation_probability", "wind_speed_10m", "uv_index", "weather_code")
_PARTS = {"Morning": range(7, 12), "Afternoon": range(12, 18), "Evening": range(18, 22)}
# Each sky, by the highest WMO weather code that it covers.
_SKIES = {1: "clear", 2: "partly cloudy", 3: "overcast", 48: "fog", 57: "drizzle", 67: "rain", 77: "snow"}
_SKIES |= {82: "showers", 86: "snow showers", 99: "thunderstorm"}
_PLEASANT_CELSIUS = 20


class Hour(NamedTuple):
    hour: int
    celsius: float
    rain: float | None  # the chance, in percent; not every weather model gives each of these
    wind: float | None  # km/h
    uv: float | None
    code: float | None


def run(context: Context) -> Result:
    page, options, day = own_page.target(context, _TASK), context["with"], context["date"]
    try:
        hours = _waking_hours(own_page.read(Path(context["fetched"][0]["file"])), day)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        fix = f"Its address in `sources` must ask Open-Meteo for `hourly={','.join(_VARIABLES)}`."
        raise AutoError(f"The answer is not a forecast for {day}: {error}.", fix) from None
    plan = _plan(options["place"], day, hours, options["units"] == "imperial")
    own_page.write(page, _TASK, "Day plan", plan)
    return Result(plan)


def _waking_hours(answer: str, day: str) -> list[Hour]:
    forecast = json.loads(answer)
    hourly, units = forecast["hourly"], forecast.get("hourly_units", {})
    if (units.get("temperature_2m", "°C"), units.get("wind_speed_10m", "km/h")) != ("°C", "km/h"):
        raise ValueError("it is not in °C and km/h, which `units` under `with` converts")
    hours = [
        Hour(int(moment[11:13]), float(celsius), *(None if value is None else float(value) for value in rest))
        for moment, celsius, *rest in zip(hourly["time"], *(hourly[name] for name in _VARIABLES), strict=True)
        if moment.startswith(day) and celsius is not None
    ]
    if waking := [each for each in hours if any(each.hour in part for part in _PARTS.values())]:
        return waking
    raise ValueError("it has no hour of that day")


def _temperatures(hours: list[Hour], imperial: bool) -> str:
    degrees = [round(each.celsius * 1.8 + 32 if imperial else each.celsius) for each in hours]
    span = f"{min(degrees)} to {max(degrees)}" if min(degrees) < max(degrees) else str(degrees[0])
    return f"{span} °{'F' if imperial else 'C'}"


def _row(name: str, hours: list[Hour], imperial: bool) -> str:
    rain, wind, code = (
        max((value for each in hours if (value := getattr(each, key)) is not None), default=None)
        for key in ("rain", "wind", "code")
    )
    sky = next((words for highest, words in _SKIES.items() if code is not None and code <= highest), "")
    factor, unit = (0.621, "mph") if imperial else (1, "km/h")
    cells = ("" if rain is None else f"{rain:.0f}%", "" if wind is None else f"{wind * factor:.0f} {unit}")
    return f"| {name} | {sky} | {_temperatures(hours, imperial)} | {' | '.join(cells)} |"


def _advice(hours: list[Hour]) -> list[str]:
    concerns = {
        "Stay in if you can: thunderstorms": [each for each in hours if (each.code or 0) >= 95],
        "Take an umbrella: rain or snow is likely": [each for each in hours if (each.rain or 0) >= 50],
        "Watch for ice: it freezes": [each for each in hours if each.celsius <= 0],
        "Carry water: it is hot": [each for each in hours if each.celsius >= 30],
        "Expect strong wind": [each for each in hours if (each.wind or 0) >= 40],
        "Use sunscreen: UV is high": [each for each in hours if (each.uv or 0) >= 6],
    }
    return [f"{what} between {at[0].hour:02}:00 and {at[-1].hour + 1:02}:00." for what, at in concerns.items() if at]


def _discomfort(hour: Hour) -> float:
    storm = 100 * ((hour.code or 0) >= 95)
    return storm + (hour.rain or 0) + (hour.wind or 0) / 2 + 2 * abs(hour.celsius - _PLEASANT_CELSIUS)


def _plan(place: str, day: str, hours: list[Hour], imperial: bool) -> str:
    warnings = _advice(hours) or ["Nothing to plan around."]
    parts = {name: [each for each in hours if each.hour in part] for name, part in _PARTS.items()}
    lines = [
        f"{own_page.plain(place)} on {day}: {_temperatures(hours, imperial)}. {warnings[0]}\n",
        *(f"- {warning}" for warning in warnings[1:]),
        f"- The best hour to be outside starts at {min(hours, key=_discomfort).hour:02}:00.\n",
        "| | Sky | Temperature | Chance of rain | Wind |\n|---|---|---|---|---|",
        *(_row(name, part, imperial) for name, part in parts.items() if part),
        "\nWeather data by [Open-Meteo](https://open-meteo.com/), CC BY 4.0.",
    ]
    return "\n".join(lines)
