"""What a spec says once for all its tools: its upstream and its settings."""

from .. import ir
from ..naming import names
from ..problems import Problems
from ..runtime.errors import SetupError
from ..spec import language

# Flags of the commands themselves.
_FLAGS = names(
    "allowed_hosts allowed_origins chat_max_context chat_max_message chat_max_turns chat_rate chat_timeout "
    "conversation database_url form format help host http jwt_audience jwt_issuer jwt_jwks_url no_auth "
    "openai_base_url openai_model port read_only sql text tool user workers"
)


def check_upstream(written: language.Upstream, problems: Problems) -> ir.Upstream:
    if bool(written.command) == (written.url is not None):
        problems.add(("upstream",), "`upstream` needs either a `command` or a `url`")
    elif written.url is not None and not written.url.startswith(("http://", "https://", "${")):
        problems.add(("upstream", "url"), "`url` must start with http:// or https://")
    else:
        word, others = ("command", ("headers",)) if written.command else ("url", ("directory", "env"))
        for key in written.model_dump(exclude_defaults=True).keys() & others:
            problems.add(("upstream", key), f"`{key}` doesn't go with `{word}`", key=True)
    return ir.Upstream(**written.model_dump(exclude={"resources", "prompts"}, exclude_defaults=True))


def check_setting(name: str, spec: language.Spec, problems: Problems) -> ir.Setting:
    written = spec.settings[name]
    setting = ir.Setting(name, env=written.env or f"{spec.name}_{name}".upper(), **written.model_dump(exclude={"env"}))
    if name in _FLAGS:
        problems.add(("settings", name), f"the commands have a flag named `{name}` already", key=True)
    if written.default is not None:
        try:
            setting.read(written.default)
        except SetupError:
            problems.add(("settings", name, "default"), f"the default must be of type {written.type}")
    return setting
