"""Taking in what a child said: its report, and what it wrote to `$AUTO_RESULT`."""

import json
import re
from typing import Any, NoReturn

from mdauto import files, limits, markup
from mdauto.errors import RunFailure
from mdauto.run.run import RESULT, Run
from mdauto.run.sources import settling
from mdauto.vocabulary import Reason
from mdauto.workspace.scratch.checkout import Checkout

_MAX_DEPTH = 32


def take_report(run: Run, report: str) -> None:
    content = run.mask.text(report).replace("\r\n", "\n").replace("\0", "\ufffd").encode()
    if len(content) > limits.REPORT_BYTES:
        megabytes = limits.REPORT_BYTES // limits.MB
        run.note(f"The report was cut at {megabytes} MB. `auto show {run.id} --steps` names the whole transcript.")
    run.outcome.report = content[: limits.REPORT_BYTES].decode(errors="ignore").strip("\n")
    run.receipt.summary = None if run.contract.output_format == "json" else summary_of(run.outcome.report)
    keeps_pages = (run.contract.wiki_targets or run.contract.repos) and not run.contract.render
    run.receipt.brief = bool(run.outcome.report.strip()) and not keeps_pages


def summary_of(report: str) -> str | None:
    """Return the first line of prose, else the first heading."""
    opening = re.sub(r"(?ms)\A---\n\w+:.*?^---$|<!--.*?-->|^(```|~~~).*?(?:^\1|\Z)", "", report[:4000])
    lines = [line for line in opening.splitlines() if re.search(r"\w", line)]
    prose = [line for line in lines if not re.match(r"\s*(#{1,6}\s|\|)", line)]
    return markup.one_line(markup.words_of((prose or lines or [""])[0])) or None


def take_result(run: Run, checkout: Checkout) -> None:
    """Read $AUTO_RESULT into the receipt. Raises RunFailure if it is unsound, or says that the run failed."""
    content = files.read_regular(checkout.root / RESULT, limits.RESULT_BYTES + 1)
    if not content or not content.strip():
        return
    if len(content) > limits.RESULT_BYTES:
        raise RunFailure(Reason.LOGIC, f"$AUTO_RESULT is over {limits.RESULT_BYTES // limits.MB} MB.")
    result = _parse("$AUTO_RESULT", markup.decode(content))
    if not isinstance(result, dict) or _depth(result) > _MAX_DEPTH:
        raise RunFailure(Reason.LOGIC, f"$AUTO_RESULT must be a JSON object, nested at most {_MAX_DEPTH} deep.")
    result = run.mask.data(result)
    if summary := result.get("summary"):
        run.receipt.summary = markup.one_line(summary if isinstance(summary, str) else json.dumps(summary))
    for key in ("metrics", "memory"):
        value = result.get(key)
        if not isinstance(value, dict | None):
            raise RunFailure(Reason.LOGIC, f"`{key}` in $AUTO_RESULT must be a JSON object.")
        if len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()) > limits.MEMORY_BYTES:
            raise RunFailure(Reason.LOGIC, f"`{key}` in $AUTO_RESULT is over {limits.MEMORY_BYTES // limits.KB} KB.")
        setattr(run.receipt, key, value)
    if str(result.get("status")).strip().lower() in ("failed", "fail", "failure", "error"):
        raise RunFailure(Reason.LOGIC, (summary and run.receipt.summary) or "The run reported that it failed.")
    if result.get("left"):
        settling.give_back(run, result["left"])


def take_json_report(run: Run) -> None:
    """Check a JSON report against its schema, and render it. Raises RunFailure if it does not fit."""
    report = run.outcome.report.strip()
    fenced = re.fullmatch(
        r"(`{3,})(?:json)?[ \t]*\n(.*)\n\1", report, re.S | re.I
    )  # models fence it, whatever is asked
    source = fenced[2] if fenced else report
    document = _parse("The report", source)
    if run.contract.output_schema is not None:
        from jsonschema import Draft202012Validator
        from jsonschema.exceptions import best_match

        try:
            misfit = best_match(Draft202012Validator(run.contract.output_schema).iter_errors(document))
        except RecursionError:
            raise RunFailure(Reason.LOGIC, "The report or `output_schema` is nested too deeply to check.") from None
        if misfit:
            raise RunFailure(
                Reason.LOGIC, f"The report does not fit `output_schema`: at {misfit.json_path}, {misfit.message[:300]}"
            )
    if run.contract.render == "digest":
        _attach_digest(run, document)
    else:
        run.outcome.report = markup.fenced(source, "json")
    run.outcome.json_report = f"{source}\n"


def _attach_digest(run: Run, document: Any) -> None:
    from mdauto.tasks.digest import ITEMS_METRIC, attachment_name, facts, layout

    outcome, receipt = run.outcome, run.receipt
    try:
        if _depth(document) > _MAX_DEPTH:
            raise facts.InvalidDigest("it is nested too deeply")
        digest = facts.checked(run.mask.data(document), title=run.contract.title, date=receipt.date)
    except facts.InvalidDigest as unfit:
        raise RunFailure(Reason.LOGIC, f"The digest did not pass its check: {unfit}.") from None
    outcome.attachments[attachment_name(run.id)] = layout.as_html(digest).encode()
    outcome.report = layout.as_markdown(digest)
    receipt.summary = receipt.summary or markup.one_line(digest.headline)
    receipt.metrics = (receipt.metrics or {}) | {ITEMS_METRIC: len(digest.items)}


def _parse(what: str, source: str) -> Any:
    def refuse(word: str) -> NoReturn:
        raise ValueError(f"{word} is not a JSON number")

    def finite(digits: str) -> float:
        return float(digits) if abs(float(digits)) != float("inf") else refuse(digits)

    try:
        return json.loads(source, parse_constant=refuse, parse_float=finite)
    except (ValueError, RecursionError) as error:
        raise RunFailure(Reason.LOGIC, f"{what} is not JSON: {error}.") from None


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while level := [item for node in level if isinstance(node, dict | list) for item in _children(node)]:
        depth += 1
    return depth


def _children(node: dict[str, Any] | list[Any]) -> list[Any]:
    return list(node.values()) if isinstance(node, dict) else node
