"""Taking what looks like a secret out of a job. A contract is committed, so it only ever names one."""

import re

from mdauto.authoring.importers.job import Job

_NAME = r"(?:\w*(?:secret|token|passw(?:or)?d|passphrase|credentials?|api_?key)|(?:\w+_)?(?:key|pass|pwd|pat|auth|dsn))"
_SECRET_NAME = re.compile(rf"{_NAME}(?:_\w+)?", re.I)
_VALUE = r"""(?:(?<=')[^'\n]+(?=')|(?<=")[^"$`\n]+(?=")|[^\s'"$`;&|<>(){}]+)"""
_PATH = r"(?:~|/[a-z]+|/Users)/"  # where a secret is kept is no secret
# In each, the one group is the secret.
_ANYWHERE = (
    r"\b((?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[a-z]-|AIza|hf_)(?=[\w-]*[0-9A-Z])[\w-]{16,})",
    r"\b(AKIA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]+\.[\w-]+)",
    r"(?<!\d)(\d{8,10}:[\w-]{35})",
    r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----)",
    r"://[^\s/:@]*:([^\s/@$]+)@",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|hc-ping\.com)/([\w/-]{8,})",
    r"(?i)\b(?:bearer|authorization: *(?:basic|token)) +((?=\S*\d)[\w.~+/=-]{8,})",
    rf"""(?i)\b{_NAME}["']? *[:=] *["']?((?=[^\s'"]*\d)[\w.~+-][\w.~+/=-]{{11,}})""",
)
_IN_A_COMMAND = (
    rf"""(?i)\b{_NAME}=(?!["']?{_PATH})["']?({_VALUE})""",
    rf"""(?i)--(?:password|token|secret|api-key) +["']?({_VALUE})""",
    rf"""\b(?:mysql|mariadb|sshpass)[\w-]*\b[^|;&]*? -p["']?({_VALUE})""",
    r"""\bcurl\b[^|;&]*? (?:-u|--user) +["']?[^\s:'"]+:([^\s'"$]+)""",
)
_RANDOM_LOOKING = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z0-9+_=]{24,}")


def replace_with_names(job: Job, slug: str) -> None:
    """Put a variable's name wherever the job holds a secret's value, and list the names under `secrets`."""
    found = {name: value for name, value in job.variables.items() if _is_secret(name, value)}
    job.variables = {name: value for name, value in job.variables.items() if name not in found}
    # Secrets are stored by name for the whole workspace, so those that had none are named after their automation.
    stem = f"SECRET_{slug.upper().replace('-', '_')}"
    job.prompt = _with_names(job.prompt, found, stem, is_command=False)
    job.run = job.run and _with_names(job.run, found, stem, is_command=True)
    job.secrets = list(dict.fromkeys([*job.secrets, *found]))
    job.notes += [f"The value of {name} is not copied. Store it with `auto secret set {name}`." for name in job.secrets]


def masked(text: str) -> str:
    """Return the text with `***` for all that looks like a secret."""
    for pattern in (*_ANYWHERE, *_IN_A_COMMAND):
        text = re.sub(pattern, lambda found: found[0].replace(found[1], "***"), text)
    return text


def _is_secret(name: str, value: str) -> bool:
    is_named_so = _SECRET_NAME.fullmatch(name) and not re.match(_PATH, value)
    return bool(
        value and (is_named_so or "WEBHOOK" in name or masked(value) != value or _RANDOM_LOOKING.fullmatch(value))
    )


def _with_names(text: str, found: dict[str, str], stem: str, *, is_command: bool) -> str:
    """Return the text with a reference for each secret, and add the new secrets to `found`."""

    def replace(match: re.Match[str]) -> str:
        value, before = match[1], match.string[: match.start(1)]
        name = next((name for name in found if found[name] == value), f"{stem}_{len(found) + 1}")
        found[name] = value
        reference = _shell_reference(name, before) if is_command else f"${name}"
        return match.string[match.start() : match.start(1)] + reference + match.string[match.end(1) : match.end()]

    known = [f"({re.escape(value)})" for value in found.values() if len(value) >= 6]
    for pattern in (*known, *_ANYWHERE, *(_IN_A_COMMAND if is_command else ())):
        text = re.sub(pattern, replace, text)
    return text


def _shell_reference(name: str, before: str) -> str:
    """Return a reference that the shell expands as one word, whichever quote is open at the end of `before`."""
    open_quote = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^'"]|(?s:(['"]).*)""", r"\1", before)
    return {"'": f"'\"${{{name}}}\"'", '"': f"${{{name}}}"}.get(open_quote, f'"${{{name}}}"')
