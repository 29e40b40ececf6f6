summary: Today's plan from Open-Meteo's forecast, with what to take and when to go out.
questions:
  latitude: {ask: "What is the latitude, in degrees north?", example: "52.52", pattern: '-?(90(\.0+)?|[0-8]?[0-9](\.[0-9]+)?)'}
  longitude: {ask: "And the longitude, in degrees east?", example: "13.41", pattern: '-?(180(\.0+)?|(1[0-7]|[0-9])?[0-9](\.[0-9]+)?)'}
  place: {ask: "What is the place called?", example: Berlin, default: ""}
  units: {ask: "Units, metric or imperial?", example: imperial, default: metric, pattern: metric|imperial}
  notify: {ask: "Which secret holds the Apprise URL to tell?", example: PHONE_URL, default: "", pattern: '[A-Za-z_]\w*'}
  api_url: {ask: "Where is the service?", example: "https://api.open-meteo.com", default: "https://api.open-meteo.com", pattern: 'https?://\S+', advanced: true}
contract:
  title: Weather day plan
  schedule: daily 06:30
  run: '"$AUTO_PYTHON" <script>'
  env: {LATITUDE: <latitude>, LONGITUDE: <longitude>, PLACE: <place>, UNITS: <units>, API_URL: <api_url>}
  wiki_targets: [<page>]
  promote: {max_shrink: 100%}
  notify: <notify>
  timeout: 2m
  success: <page> has today's date, the temperatures, and what to plan around.
  tags: [weather]
body: |
  Replaces <page> with a plan for 07:00 to 22:00 today, in the place's own time. Earlier plans stay in `outputs/`.
  Open-Meteo needs no key for non-commercial use. It is sent the coordinates, which are also committed in this file.

  ## Runbook

  - If Open-Meteo is down, the last plan stays, with its date, and the run is tried again.
  - HTTP 400: correct `LATITUDE` and `LONGITUDE` under `env`. South and west are negative.
  - The wrong day: set `timezone` to the place's. The thresholds for warnings are in `advice` in <script>.
script_name: weather_day_plan
script: |
  """Write a plan for today from Open-Meteo's hourly forecast."""

  import json
  import os
  import re
  import sys
  from pathlib import Path
  from typing import Any, NamedTuple

  import httpx

  SECONDS = 20
  TRY_AGAIN = 75
  MARK = "generated_by: weather-day-plan"
  VARIABLES = ("temperature_2m", "precipitation_probability", "wind_speed_10m", "uv_index", "weather_code")
  PARTS = {"Morning": range(7, 12), "Afternoon": range(12, 18), "Evening": range(18, 22)}
  # Each sky, by the highest WMO weather code that it covers.
  SKIES = {1: "clear", 2: "partly cloudy", 3: "overcast", 48: "fog", 57: "drizzle", 67: "rain", 77: "snow"}
  SKIES |= {82: "showers", 86: "snow showers", 99: "thunderstorm"}
  PLEASANT_CELSIUS = 20


  class Hour(NamedTuple):
      hour: int
      celsius: float
      rain: float | None  # the chance, in percent; not every weather model gives each of these
      wind: float | None  # km/h
      uv: float | None
      code: float | None


  def forecast(day: str) -> list[Hour]:
      query = {"latitude": os.environ["LATITUDE"], "longitude": os.environ["LONGITUDE"], "timezone": "auto"}
      query |= {"hourly": ",".join(VARIABLES), "start_date": day, "end_date": day}
      answer = httpx.get(f"{os.environ['API_URL'].rstrip('/')}/v1/forecast", params=query, timeout=SECONDS)
      if answer.status_code >= 500 or answer.status_code == 429:
          raise httpx.TransportError(f"HTTP {answer.status_code}")
      if answer.status_code != 200:
          sys.exit(f"Open-Meteo refused with HTTP {answer.status_code}: {answer.text[:300]}")
      hourly = answer.json()["hourly"]
      hours = [
          Hour(int(moment[11:13]), float(celsius), *(None if value is None else float(value) for value in rest))
          for moment, celsius, *rest in zip(hourly["time"], *(hourly[name] for name in VARIABLES), strict=True)
          if moment.startswith(day) and celsius is not None
      ]
      if waking := [each for each in hours if any(each.hour in part for part in PARTS.values())]:
          return waking
      raise ValueError(f"it has no hour of {day}")


  def temperatures(hours: list[Hour]) -> str:
      in_fahrenheit = os.environ.get("UNITS") == "imperial"
      degrees = [round(each.celsius * 1.8 + 32 if in_fahrenheit else each.celsius) for each in hours]
      span = f"{min(degrees)} to {max(degrees)}" if min(degrees) < max(degrees) else str(degrees[0])
      return f"{span} °{'F' if in_fahrenheit else 'C'}"


  def row(name: str, hours: list[Hour]) -> str:
      rain, wind, code = (
          max((value for each in hours if (value := getattr(each, key)) is not None), default=None)
          for key in ("rain", "wind", "code")
      )
      sky = next((words for highest, words in SKIES.items() if code is not None and code <= highest), "")
      factor, unit = (0.621, "mph") if os.environ.get("UNITS") == "imperial" else (1, "km/h")
      cells = ("" if rain is None else f"{rain:.0f}%", "" if wind is None else f"{wind * factor:.0f} {unit}")
      return f"| {name} | {sky} | {temperatures(hours)} | {' | '.join(cells)} |"


  def advice(hours: list[Hour]) -> list[str]:
      concerns = {
          "Stay in if you can: thunderstorms": [each for each in hours if (each.code or 0) >= 95],
          "Take an umbrella: rain or snow is likely": [each for each in hours if (each.rain or 0) >= 50],
          "Watch for ice: it freezes": [each for each in hours if each.celsius <= 0],
          "Carry water: it is hot": [each for each in hours if each.celsius >= 30],
          "Expect strong wind": [each for each in hours if (each.wind or 0) >= 40],
          "Use sunscreen: UV is high": [each for each in hours if (each.uv or 0) >= 6],
      }
      return [f"{what} between {at[0].hour:02}:00 and {at[-1].hour + 1:02}:00." for what, at in concerns.items() if at]


  def discomfort(hour: Hour) -> float:
      storm = 100 * ((hour.code or 0) >= 95)
      return storm + (hour.rain or 0) + (hour.wind or 0) / 2 + 2 * abs(hour.celsius - PLEASANT_CELSIUS)


  def plan(day: str, hours: list[Hour]) -> str:
      warnings = advice(hours) or ["Nothing to plan around."]
      parts = {name: [each for each in hours if each.hour in part] for name, part in PARTS.items()}
      lines = [
          f"{plain(os.environ.get('PLACE', 'Weather'))} on {day}: {temperatures(hours)}. {warnings[0]}\n",
          *(f"- {warning}" for warning in warnings[1:]),
          f"- The best hour to be outside starts at {min(hours, key=discomfort).hour:02}:00.\n",
          "| | Sky | Temperature | Chance of rain | Wind |\n|---|---|---|---|---|",
          *(row(name, part) for name, part in parts.items() if part),
          "\nWeather data by [Open-Meteo](https://open-meteo.com/), CC BY 4.0.",
      ]
      return "\n".join(lines)


  def publish(context: dict[str, Any], title: str, report: str) -> None:
      """Replace the target page, unless a person wrote it."""
      if not context["wiki_targets"] or not re.fullmatch(r"[^*?]+\.md", context["wiki_targets"][0]):
          sys.exit("Name one page under `wiki_targets`.")
      page = Path(context["wiki_targets"][0])
      if page.exists() and MARK not in page.read_text(encoding="utf-8", errors="replace"):
          sys.exit(f"{page} was not written by this script, so it is left alone. Name another under `wiki_targets`.")
      page.parent.mkdir(parents=True, exist_ok=True)
      page.write_text(f"---\ntitle: {title}\n{MARK}\n---\n# {title}\n\n{report}\n", encoding="utf-8")
      sys.stdout.buffer.write(report.encode())


  def plain(text: str) -> str:
      return re.sub(r"[\\`*_\[\]<>&|~$#]", r"\\\g<0>", " ".join(text.split()))


  def main() -> None:
      context = json.loads(Path(os.environ["AUTO_CONTEXT"]).read_bytes())
      try:
          hours = forecast(context["date"])
      except httpx.TransportError as error:
          print(f"Open-Meteo could not be reached: {error!r}", file=sys.stderr)
          sys.exit(TRY_AGAIN)
      except (ValueError, LookupError, TypeError, AttributeError) as error:
          sys.exit(f"The answer is not a forecast: {error!r}")
      publish(context, "Day plan", plan(context["date"], hours))


  if __name__ == "__main__":
      main()
