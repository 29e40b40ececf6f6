"""The OpenAPI document describes the answers that the server really gives."""

import jsonschema
from support import ADD_FACT


def test_each_answer_fits_its_declared_model_and_has_no_other_key(desk, serve):
    desk.automation(run=ADD_FACT, schedule="0 0 1 1 *", tags=["docs"], approval="ask")
    desk.automation("rule", body="", triggers=[{"event": "deploy"}], actions=[{"run": "task"}])
    desk.automation("broken", shedule="daily")
    run = desk.json("run", "task", exits=None)["run"]
    admin = serve().admin
    document = admin.get("/v1/openapi.json").json()
    for model in document["components"]["schemas"].values():
        model["additionalProperties"] = False

    def check(method, route, status="200", slug="task", **request):
        answer = admin.request(method, route.format(slug=slug, run=run), **request)
        assert str(answer.status_code)[0] == status[0], answer.text
        schema = document["paths"][route][method]["responses"][status]["content"]["application/json"]["schema"]
        assert "$ref" in schema.get("items", schema)
        assert answer.json()
        jsonschema.validate(answer.json(), schema | {"components": document["components"]})

    for route in ("automations", "automations/{slug}", "runs", "runs/{run}", "inbox", "audit"):
        check("get", f"/v1/{route}")
    check("get", "/v1/automations/{slug}", slug="broken")
    check("post", "/v1/runs/{run}/reject")
    check("post", "/v1/events", "202", json={"name": "other"})
    check("post", "/v1/automations", "4XX", json={"slug": "new", "text": "---\nshedule: daily\n---\nWork.\n"})
