"""A refused form, as an error page gives it back."""

from typing import NamedTuple
from urllib.parse import quote

from fastapi import Request

from mdauto.server.web import access


class Field(NamedTuple):
    name: str
    value: str

    @property
    def is_typed(self) -> bool:
        """Whether it looks like a person's words, and so is shown. The other fields are kept unseen."""
        is_free_text = self.name in ("text", "reason", "answer", "sentence")
        return bool(self.value) and (is_free_text or any(map(str.isspace, self.value)))


class KeptForm(NamedTuple):
    address: str
    fields: list[Field]
    can_be_resent: bool  # only its login was at fault


def kept_form(request: Request) -> KeptForm:
    """Return the form of a request that a page of ours sent. Any other request has one with no fields."""
    sent = access.form_of(request)
    if request.url.path == "/logout" or "csrf" not in dict(sent):
        return KeptForm("", [], False)
    address = "/" + quote(request.scope["path"].lstrip("/"), errors="replace")
    address += f"?{request.url.query}" if request.url.query else ""
    fields = [Field(name, value) for name, value in sent if name != "csrf"]
    return KeptForm(address, fields, getattr(request.state, "login_has_ended", False))
