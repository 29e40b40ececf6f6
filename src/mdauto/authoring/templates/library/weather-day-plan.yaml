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
  uses: weather-day-plan
  with: {place: <place>, units: <units>}
  sources:
    # Three days, since today here may be yesterday or tomorrow there.
    - "<api_url>/v1/forecast?latitude=<latitude>&longitude=<longitude>&timezone=auto&past_days=1&forecast_days=2\
      &hourly=temperature_2m,precipitation_probability,wind_speed_10m,uv_index,weather_code"
  wiki_targets: [<page>]
  notify: <notify>
  timeout: 2m
  success: <page> has today's date, the temperatures, and what to plan around.
  tags: [weather]
body: |
  Replaces <page> with a plan for 07:00 to 22:00 today, in the place's own time. Earlier plans stay in `outputs/`.
  Open-Meteo needs no key for non-commercial use. It is sent the coordinates, which are also committed in this file.

  ## Runbook

  - If Open-Meteo is down, the last plan stays, with its date, and the run is tried again.
  - HTTP 400: correct `latitude` and `longitude` in the address under `sources`. South and west are negative.
  - The wrong day: set `timezone` to the place's.
